import asyncio
import re
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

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
