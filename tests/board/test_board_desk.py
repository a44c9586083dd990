"""The board beside a scheduled read: it keeps nothing in memory, and every doubt can be settled and undone."""

import html
import io
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import anyio
import openpyxl
import pytest

import kitcore
from kitcore.cli import main
from tests.board.test_board_pages import OPTION, PROMISE, Tickets, ids, label, marks, text, tickets
from tests.support.board import Says, promise, sample, store
from tests.support.copier import Copier
from tests.support.invoices import WRONG, write_invoice

INVOICE = "/document?usecase=Invoice&id=inbox/march.txt"


def press(client, url, form_with, **fields):
    """Posts the page's form that holds this text, as a browser would."""
    form = next(form for form in re.findall(r"<form method.*?</form>", client.get(url).text, re.S) if form_with in form)
    given = {name: html.unescape(value) for name, value in re.findall(r'<input[^>]* name="(\w+)" value="([^"]*)', form)}
    return client.post(html.unescape(re.search(r'action="([^"]+)', form)[1]), data=given | fields)


def cron(folder="inbox"):
    async def read():
        async with kitcore.read_many(Path(folder), state="desk.db", model="none") as results:
            return [result async for result in results]

    return anyio.run(read)


def test_what_a_scheduled_read_adds_fails_on_or_mends_shows_at_once(board, tmp_path):
    (inbox := tmp_path / "inbox").mkdir()
    client = board(inbox, state="desk.db")
    for name in ("a.txt", "b.txt"):
        (inbox / name).write_text("Dear all, the office is shut on Friday.")
    cron()
    assert "2 could not be read" in client.get("/").text
    assert "1 could not be read" in client.post("/", data={"dismiss": "inbox/b.txt"}).text
    (inbox / "b.txt").unlink()
    promise(inbox, "No answer.", "a.txt")
    cron()
    assert "could not be read" not in client.get("/").text
    assert "Cash Position" in client.get(PROMISE).text


def test_opening_the_board_with_other_settings_leaves_what_the_scheduled_read_stored(board, tmp_path):
    (inbox := tmp_path / "inbox").mkdir()
    (inbox / "a.csv").write_text("Nr,Tag,Betrag,Bis,Erhalten,Streit\nP1,2026-08-03,500,2026-07-30,0,no\n")
    promise(inbox, "They are disputing the invoice.")
    names = ("id", "run_at", "promised_amount", "promised_by", "credited", "dispute_flag")
    columns = dict(zip(names, ("Nr", "Tag", "Betrag", "Bis", "Erhalten", "Streit"), strict=True))
    store(inbox / "a.csv", state="desk.db", rulebook={"ptp_watch": {"columns": columns}})
    store(inbox / "promise.txt", state="desk.db", model="none")
    client = board(inbox, state="desk.db", model="embedded")
    assert "could not be read" not in client.get("/").text and "no reading" in client.get(PROMISE).text


def test_a_late_payment_can_be_ruled_out_and_the_ruling_undone(board):
    client, url = board(sample("option_clock", "OPT-103.txt"), model="embedded"), OPTION.replace("101", "103")
    assert "It goes the other way" in client.get(url).text
    assert "check: review → ok" in press(client, url, 'name="doubt"', way="1").text
    assert "Nothing is waiting" in client.get("/review").text
    assert "check: ok → review" in press(client, url, 'data-key="u"', undo="1").text
    assert client.post(url, data={"undo": "1"}).status_code == 409


def test_a_page_follows_the_latest_run_after_a_correction(board):
    client = board(sample("ptp_watch", "PTP-201-run1.txt"))
    assert "run=" not in " ".join(re.findall(r'<form method="post" action="([^"]+)', client.get(PROMISE).text))


def test_no_message_shows_a_labels_internal_name(board):
    client = board(*(sample("ptp_watch", f"PTP-201-run{run}.txt") for run in (1, 2, 3)))
    for page in (label(client, PROMISE, "DISPUTE_OPEN"), client.get("/"), client.get("/review")):
        assert not re.search(r"\b(?!KITCORE)[A-Z]+_[A-Z_]+\b|BROKEN", text(page.text))


def test_the_worklist_is_exported_as_xlsx_and_searched_in_any_case(board, tmp_path):
    client = board(tickets(tmp_path, [("ÉCOLE-1", "a"), ("other", "b")]), usecase=Tickets)
    assert ids(client.get("/?q=école")) == ["ÉCOLE-1"]
    _, *rows = openpyxl.load_workbook(io.BytesIO(client.get("/worklist.xlsx?q=école").content)).active.values
    assert [row[0] for row in rows] == ["ÉCOLE-1"]


def test_a_new_use_case_shows_its_sample(board):
    with pytest.raises(SystemExit):
        main(["new", "parcel_returns"])
    assert ids(board(usecase="parcel_returns.py").get("/"))
    with pytest.raises(kitcore.ConfigError, match="no sample"):
        board(usecase=Tickets)


def test_every_passage_that_was_sent_is_on_record_with_the_bill(board, tmp_path):
    class SureOfOne(Says):
        async def read(self, passages):
            readings = [kitcore.Reading(label="paid" if "paid" in p.question.labels else None) for p in passages]
            return kitcore.Report(readings, usage=kitcore.Usage(calls=1, cost="0.25"))

    for _ in range(2):
        store([sample("credit_refund", "AR-301.md")], model=["none", SureOfOne(None)], state="desk.db")
    page = text(board(state="desk.db").get("/document?usecase=credit_refund&id=AR-301").text)
    assert "5 of 5 passages went to a model" in page and "2 model calls, $0.5000" in page


def test_two_tabs_pay_once_and_a_second_start_still_traces(board, tmp_path):
    model, path = Says("DISPUTE_OPEN"), promise(tmp_path, "They contest it.")
    client = board(path, model=model, trace="t.jsonl")
    with ThreadPoolExecutor(2) as tabs:
        assert [page.status_code for page in tabs.map(lambda _: client.post(PROMISE, data={"again": 1}), "ab")] == [
            200
        ] * 2
    assert len(model.seen) == 1
    before = Path("t.jsonl").read_text()
    board(path, trace="t.jsonl")
    assert Path("t.jsonl").read_text().startswith(before) and Path("t.jsonl").read_text() != before


def test_a_failure_in_another_row_is_no_success(board, tmp_path):
    client = board(tickets(tmp_path, [("T1", "a"), ("", "b")]), usecase=Tickets, model=Says("calm"))
    page = client.post("/document?usecase=tickets&id=T1", data={"again": "1"})
    assert page.status_code == 409 and "failed for 1 of 2 records" in page.text


def test_a_schemas_values_are_marked_corrected_and_checked_again(board, tmp_path):
    write_invoice(tmp_path)
    schema, model = kitcore.registry.load_schema("invoice.py:Invoice"), Copier(WRONG)
    client = board("inbox", schema=schema, model=model, state="desk.db")
    assert not model.texts
    for _ in range(2):
        assert ids(client.post("/", data={"read": "1"})) == ["inbox/march.txt"]
    assert len(model.texts) == 1
    assert marks(client.get(INVOICE)) == ["9 March 2026", "Rope", "420.00", "Shackles", "80.50", "100.00"]

    assert press(client, INVOICE, 'value="total"', text="a lot").status_code == 409
    assert "The lines add up" not in text(press(client, "/review", 'value="total"', text="500.50").text)
    assert client.post(INVOICE, data={"path": "total", "was": "100.00", "text": "100.00"}).status_code == 409
    assert "check: review → ok" in press(client, INVOICE, 'value="vendor"').text

    plain = board("inbox", state="desk.db").get(INVOICE).text
    assert 'value="500.50"' in plain and "Confirm" not in plain and "--schema" in plain
