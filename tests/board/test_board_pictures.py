import re

import kitcore
from tests.support.board import Says, sample, store


def picture(usecase, sources, label):
    runs = sorted(store(sources, model=Says(label)), key=lambda run: run.run_at)
    return kitcore.load_usecase(usecase).picture(runs)


def test_the_timeline_shows_whether_an_extension_counts():
    register = [sample("option_clock", "OPT-101.txt")]
    paid, unpaid = picture("option_clock", register, "paid"), picture("option_clock", register, None)
    assert "12 months: perfected" in paid and "Expiry 2027-08-10" in paid
    assert "12 months: not perfected" in unpaid and "Expiry 2026-08-10" in unpaid


def test_the_ladder_puts_each_run_on_its_rung():
    drawn = picture("ptp_watch", [sample("ptp_watch", "PTP-201-run1.txt")], "NO_REASON_RECORDED")
    assert re.search(r"collector call</th><td><span[^>]*>broken &times;1", drawn) and drawn.count("broken") == 1


def test_the_worksheet_links_cells_to_notes_and_escapes_them():
    [result] = store([sample("credit_refund", "AR-301.md")], model=Says("hold"))
    line = result.answer.lines["CR-01"]
    usecase = kitcore.load_usecase("credit_refund")
    assert '<a href="#ref-N02">N02</a>' in usecase.picture([result])
    odd = line.model_copy(update={"payee": line.payee.model_copy(update={"source": '"><i>'})})
    answer = result.answer.model_copy(update={"lines": {"<i>": odd}})
    assert "<i>" not in usecase.picture([result.model_copy(update={"answer": answer})])


def test_the_grid_places_each_gap():
    drawn = picture("interval_gap", [sample("interval_gap", "SP-401-run3.txt")], None)
    assert "Intervals 15 to 18: not received" in drawn and "Intervals 37 to 38: quarantined" in drawn
