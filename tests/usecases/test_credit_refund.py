import asyncio
import re
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import kitcore
from tests.support.desk import account, codes, read

SAID = {
    "pay out": "release",
    "freeze": "hold",
    "fees only": "offset_only",
    "keep": "retain",
    "to her": "student",
    "to the firm": "payer",
    "to the school": "department",
    "recalculating": "open",
    "recalculated": "closed",
    "stop everything": "stops_or_redirects",
    "hmm": None,
}
NOTHING = ("unstated", None)


def cells(result, ref="CR-01"):
    line = result.answer.lines[ref]
    return (line.disposition.value, line.disposition.source), (line.payee.value, line.payee.source)


@pytest.mark.parametrize(
    ("notes", "disposition", "payee"),
    [
        ([], NOTHING, NOTHING),
        (["Can CR-01 go? Not on file."], NOTHING, NOTHING),
        (["CR-02 pay out to her"], NOTHING, NOTHING),
        (["CR-01 pay out to her"], ("release", "N01"), ("student", "N01")),
        (
            ["CR-01 keep, to the firm", "CR-01 fees only", "CR-01 was mentioned"],
            ("offset_only", "N02"),
            ("payer", "N01"),
        ),
        ([("2026-04-09T10:00Z", "CR-01 freeze"), "CR-01 pay out"], ("hold", "N01"), NOTHING),
        ([("2026-04-20T12:00Z", "CR-01 freeze"), ("2026-04-20T12:01Z", "CR-01 pay out")], ("hold", "N01"), NOTHING),
        (
            [("2026-04-20T13:30+02:00", "CR-01 keep"), ("2026-04-20T08:00-05:00", "CR-01 freeze")],
            ("retain", "N01"),
            NOTHING,
        ),
        (["CR-01 recalculating", "CR-01 pay out to the school"], ("hold", "N01"), ("department", "N02")),
        (["CR-01 recalculating", "CR-01 still recalculating", "CR-01 freeze"], ("hold", "N02"), NOTHING),
        (["CR-01 recalculating", "CR-01 recalculated"], NOTHING, NOTHING),
        (["CR-01 recalculating", "CR-01 pay out", "CR-01 recalculated"], ("release", "N02"), NOTHING),
        (["CR-01 recalculated", "CR-01 recalculating"], ("hold", "N02"), NOTHING),
        (["CR-01 recalculating", ("2026-04-20T12:01Z", "CR-01 recalculated")], ("hold", "N01"), NOTHING),
        (["CR-01 recalculating", "CR-02 recalculated"], ("hold", "N01"), NOTHING),
        *(([f"{typed} keep"], ("retain", "N01"), NOTHING) for typed in ("cr 1", "CR01", "credit 01", "CR-02/01")),
    ],
)
async def test_time_precedence_and_adjustments(notes, disposition, payee):
    result = await read(account(*notes), SAID)
    assert (result.status, cells(result)) == ("ok", (disposition, payee))


async def test_a_note_about_two_credits_is_read_for_each():
    labels = {("disposition", "CR-01", "split"): "hold", ("payee", "CR-02", "split"): "payer"}
    result = await read(account("A split decision on CR-01 and CR-02."), labels)
    assert (cells(result), cells(result, "CR-02")) == ((("hold", "N01"), NOTHING), (NOTHING, ("payer", "N01")))


async def test_closed_credits_and_late_notes_are_not_read():
    credits = [("CR-01", "900.00", "open"), ("CR-02", "900.00", "closed at an earlier run")]
    result = await read(account("CR-02 keep", ("2026-05-01T08:00Z", "CR-01 keep"), credits=credits), SAID)
    assert (list(result.answer.lines), result.readings) == (["CR-01"], [])


async def test_each_line_shows_its_amount_against_the_threshold():
    text = account(credits=[("CR-01", "3,000.00", "open"), ("CR-02", "3,000.01", "open")])
    lines = (await read(text)).answer.lines.values()
    assert [(line.amount, line.needs_countersignature) for line in lines] == [(3000, False), (Decimal("3000.01"), True)]
    unstated = await read(re.sub("Countersignature.*", "", text), rulebook={"countersign_above": 10})
    assert unstated.answer.lines["CR-01"].needs_countersignature


@pytest.mark.parametrize(("charges", "warned"), [("4,000.00", set()), ("4,000.01", {"charges_exceed_credits"})])
async def test_charges_above_credits_warn(charges, warned):
    result = await read(account(charges=charges))
    assert (result.status, codes(result)) == ("ok", warned)


@pytest.mark.parametrize(
    ("notes", "status"),
    [
        (["stop everything"], "review"),
        ([("2026-05-01T08:00Z", "stop everything")], "ok"),
        (["She asked where to park."], "ok"),
        (["CR-09 pay out"], "review"),
        ([("2026-04-02T08:00Z", "CR-01 keep"), ("2026-04-02T08:00Z", "CR-01 pay out")], "review"),
        (["CR-01 hmm"], "review"),
    ],
)
async def test_what_goes_to_review(notes, status):
    assert (await read(account(*notes), SAID)).status == status


async def test_notes_may_be_a_table():
    table = "| id | recorded | by | note |\n|--|--|--|--|\n| N07 | 2026-04-02T08:00Z | Z. Mockridge | CR-01 keep |\n"
    assert cells(await read(account() + table, SAID)) == (("retain", "N07"), NOTHING)


@pytest.mark.parametrize("heading", ["Account notes", "Diary"])
async def test_notes_in_an_unknown_form_do_not_pass_for_silence(heading):
    result = await read(account().replace("Account notes", heading) + "2 April 2026, Zed wrote that CR-01 is frozen")
    assert result.status == "failed" and "Account notes" in result.error


@settings(max_examples=50, deadline=None, derandomize=True, database=None)
@given(
    st.lists(
        st.tuples(st.integers(10, 25), st.sampled_from(["CR-01", "CR-02"]), st.sampled_from(list(SAID)[:9])),
        max_size=9,
        unique_by=lambda note: note[0],
    )
)
def test_any_notes_in_any_order(notes):
    result = asyncio.run(read(account(*((f"2026-04-{day}T12:00Z", f"{ref} {said}") for day, ref, said in notes)), SAID))
    for credit in ("CR-01", "CR-02"):
        own = [(day, SAID[said], f"N{n:02}") for n, (day, ref, said) in enumerate(notes, 1) if ref == credit]

        def latest(*labels, own=own):
            return max((note for note in own if note[0] <= 20 and note[1] in labels), default=(0, *NOTHING))[1:]

        state, source = latest("open", "closed")
        disposition = ("hold", source) if state == "open" else latest("release", "hold", "offset_only", "retain")
        assert cells(result, credit) == (disposition, latest("student", "payer", "department"))


THREE = [(f"CR-0{n}", "10.00", "open") for n in (1, 2, 3)]


@pytest.mark.parametrize(
    ("named", "held"),
    [
        *((said, "123") for said in ("CR-01 to CR-03", "CR-01 through 03", "CR-01-03", "CR-01, 02, and 03")),
        *((said, "12") for said in ("CR 1 & 2", "CR-01 or 02", "CR-01 to 02", "CR-01 to CR-02")),
        ("what went from CR-01 to CR-03", "13"),
        ("CR-01/02,03", "123"),
        ("it, as we moved the balance of CR-01 to CR-03", "13"),
        ("CR-01 - CR-03 is another matter", "13"),
        *((said, "1") for said in ("CR-01 and 2 weeks on", "CR-01 & 2 others", "CR-01 to 03 April")),
        ("CR-01 to 03/05", "1"),
    ],
)
async def test_credits_named_in_a_range_or_a_list(named, held):
    lines = (await read(account(f"Sit on {named}.", credits=THREE), {"Sit on": "hold"})).answer.lines
    assert "".join(ref[-1] for ref, line in lines.items() if line.disposition.value == "hold") == held


@pytest.mark.parametrize("note", ["CR-03 went in May. Stop all further refunds.", "Hold everything, not just CR-01."])
async def test_a_stop_that_reaches_past_the_credits_that_it_names_gives_review(note):
    text = account(note, credits=[*THREE[:2], ("CR-03", "10.00", "closed")])
    assert (await read(text, {"CR-0": "stops_or_redirects"})).review[0].code == "unattributed_stop"


async def test_text_cut_off_from_its_note_by_a_heading_gives_review():
    assert (await read(account("Rang the sponsor.\n\n**Update**\nSit on CR-01."))).review[0].code == "unread_text"


async def test_a_notes_heading_and_author_do_not_change_what_it_says():
    text = account("Hold CR-01 for the sponsor.").replace("N01", "N01 - phone call")
    result = await read(text.replace("Z. Mockridge", "Sponsor Hold Process"), {"Hold CR-01 for the sponsor": "hold"})
    assert result.answer.lines["CR-01"].disposition.source == "N01"


async def test_a_reference_in_several_parts_and_a_status_that_says_both():
    assert list((await read(account(credits=[("CR-2026-001", "10.00", "open")]))).answer.lines) == ["CR-2026-001"]
    assert (await read(account(credits=[("CR-01", "10.00", "paid in, open")]))).status == "review"


@pytest.mark.parametrize(
    ("columns", "cells", "values"),
    [
        ("Note", "Good to go", ["release", "release"]),
        ("Date entered,Note", "2026-03-20 09:00,Good to go: CR-01 and CR-02", ["unstated", "unstated"]),
        ("Active,Note", "N,Good to go", []),
    ],
)
async def test_a_note_in_each_credits_row(columns, cells, values):
    rows = "".join(f"A-1,2026-03-12 14:00,CR-0{n},10.00,{cells}\n" for n in (1, 2))
    result = await read(f"Account,Run date,Credit,Amount,{columns}\n{rows}", {"Good to go": "release"})
    assert [line.disposition.value for line in result.answer.lines.values()] == values


@pytest.mark.parametrize(
    "named",
    [
        *("CR-01 and 2", "CR-01, 2 and 3", "CR-01 plus #2", "CR-01 to 3", "CR-01 up to and including CR-03"),
        *("CR-01..CR-03", "what is between CR-01 and CR-03", "the ones from CR-01 to CR-03", "CR-01 onwards"),
        *(
            "CR-01 and two",
            "CR-01 - 2",
            "CR-01 & all others",
            "CR-01 and the other two",
            "CR-01 and all remaining credits",
        ),
    ],
)
async def test_credits_that_code_cannot_list_are_not_released_unread(named):
    result = await read(account("CR-02 pay out", f"Sit on {named}.", credits=THREE), SAID | {"Sit on": "hold"})
    assert result.status == "review" and {doubt.code for doubt in result.review} == {"unlisted_credits"}


async def test_a_long_range_may_pass_over_numbers_that_no_credit_has():
    credits = [(ref, "10.00", "open") for ref in ("CR-01", "CR-20", "CR-40")]
    result = await read(account("CR-20 pay out", "freeze CR-01 to CR-40", credits=credits), SAID)
    assert (result.status, cells(result, "CR-20")[0]) == ("ok", ("hold", "N02"))


@pytest.mark.parametrize("note", ["stop everything", "freeze CR-01 and 2"])
async def test_ruled_the_other_way_a_stop_holds_the_credits(tmp_path, note):
    await read(account("CR-02 pay out to her", note), SAID, state=tmp_path / "s.db")
    with kitcore.History(tmp_path / "s.db") as history:
        [doubt] = history.doubts("AR-550172")
        settled = history.settle("AR-550172", doubt.id, way=1, author="desk")
    assert (settled.status, settled.action, cells(settled, "CR-02")[0]) == ("ok", "Hold CR-01, CR-02.", ("hold", "N02"))
