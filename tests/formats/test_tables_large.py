"""Tables with more rows than stay in memory, and numbers as spreadsheets save them."""

import gc
from datetime import date
from decimal import Decimal

import pytest

import kitcore
from kitcore import spool
from kitcore.formats import Loader
from kitcore.layout import Row, records
from kitcore.layout._values import parse_months
from kitcore.rulebooks import rulebooks
from kitcore.types import Origin, Record, Rulebook
from tests.support.tables import read_all

PROMISE = "Arrangement,Run date,Promised amount,Promised by,Credited"
CREDITS = "Account,Refund run,Credit,Amount"


def lines(*rows):
    return "\n".join(rows) + "\n"


def causes(results):
    assert not [result.error for result in results if result.error]
    return {result.id: {doubt.code for doubt in result.review} for result in results}


def parse(name, text):
    usecase = kitcore.load_usecase(name)
    return iter(usecase.parse(Loader().load(text, "a.csv"), rulebooks([usecase], None)[name]))


@pytest.fixture
def little_memory(monkeypatch):
    monkeypatch.setattr(spool, "IN_MEMORY", 8)
    monkeypatch.setattr(spool, "CHUNK", 2)
    monkeypatch.setattr("kitcore.layout._store._BATCH", 4)
    monkeypatch.setattr("kitcore.layout._survey.MOST_CELLS", 4)


def test_an_account_gets_its_rows_from_all_over_a_file_that_is_not_held(little_memory):
    def rows_held():
        gc.collect()
        return sum(type(each) is Row for each in gc.get_objects())

    credits = [f"A{n},2026-03-12,CR-{turn},5.00" for turn in (1, 2) for n in range(200)]
    notes = [f"A{n},N{n},2026-03-02,Hold CR-1." for n in reversed(range(200))]
    before = rows_held()
    accounts = parse("credit_refund", lines(CREDITS, *credits, "", "Account,Note id,Recorded,Note", *notes))
    first = next(accounts)
    assert rows_held() - before < 200
    found = [(each.id, [c.ref for c in each.credits], [n.id for n in each.notes]) for each in (first, *accounts)]
    assert found == [(f"A{n}", ["CR-1", "CR-2"], [f"N{n}"]) for n in range(200)]


def test_the_last_row_can_settle_how_the_first_is_read(little_memory):
    rows = [f"P{n};2026-08-24;1.2{n:02};03/08/2026;0" for n in range(30)]
    first = next(parse("ptp_watch", lines(PROMISE.replace(",", ";"), *rows, "Z;2026-08-24;12,50;25/08/2026;0")))
    assert (first.promised_amount, first.promised_by) == (1200, date(2026, 8, 3))


async def test_a_status_that_first_shows_late_in_the_file_is_doubted(little_memory):
    statuses = ["Open", "Broken", "Active", "Late", "Pending", "Open", "Open", "Open", "Open", "Written off"]
    rows = [f"P{n},2026-08-24,500.00,2026-08-20,0,{status}" for n, status in enumerate(statuses)]
    found = causes(await read_all(lines(f"{PROMISE},Status", *rows)))
    assert found == {f"P{n}": set() for n in range(9)} | {"P9": {"unread_column"}}


async def test_credits_marked_cr_are_credits_above_a_line_that_is_no_total():
    rows = ["A1,2026-03-12,CR-1,250.00 CR", "A2,2026-03-12,CR-2,30.00 CR", "A3,2026-03-12,CR-3,5.00 CR", "A4,,,"]
    results = await read_all(lines(CREDITS, *rows))
    assert [credit.amount for result in results[:3] for credit in result.record.credits] == [250, 30, 5]


@pytest.mark.parametrize(("mark", "delimiter"), [(".", ","), (",", ";")])
async def test_numbers_with_exponents(mark, delimiter):
    text = lines(PROMISE, "P1,2026-08-24,1.25E+03,2026-08-20,2.5e+2").replace(",", delimiter).replace(".", mark)
    (result,) = await read_all(text)
    assert (result.status, result.record.promised_amount, result.record.credited) == ("ok", 1250, Decimal(250))


async def test_amounts_with_exponents_show_their_signs():
    text = lines(CREDITS, "A1,2026-03-12,CR-1,-1.25E+03", "A2,2026-03-12,CR-2,4.00E+02")
    assert "mixed_signs" in causes(await read_all(text))["A2"]


async def test_a_rounded_id_is_not_sure():
    rows = [f"{name},2026-08-24,500.00,2026-08-20,0" for name in ("1.23457E+11", "123456789012", "12E45")]
    found = causes(await read_all(lines(PROMISE, *rows)))
    assert found == {"1.23457E+11": {"rounded_id"}, "123456789012": set(), "12E45": set()}


async def test_two_records_that_were_rounded_to_one_id_say_so():
    rows = [f"1.23457E+11,2026-08-24,{amount},2026-08-20,0" for amount in (5, 6)]
    (result,) = await read_all(lines(PROMISE, *rows))
    assert "a spreadsheet has rounded" in result.error


async def test_a_rounded_reference_and_an_account_whose_notes_may_have_lost_its_id():
    credits = ["123456789012,2026-03-12,CR-1,5.00", "A2,2026-03-12,3.1E+11,5.00", "A3,2026-03-12,CR-3,5.00"]
    notes = ["Account,Note id,Recorded,Note", "1.23457E+11,N1,2026-03-02,Hold CR-1."]
    *accounts, stray = await read_all(lines(CREDITS, *credits, "", *notes))
    assert causes(accounts) == {"123456789012": {"rounded_id"}, "A2": {"rounded_id"}, "A3": set()}
    assert stray.status == "failed"


def test_a_long_number_in_any_text_field_may_be_an_id():
    class Parcel(Record):
        barcode: str

    doc = Loader().load(lines("Id,Barcode", "a,5.01235E+12", "b,1.25E+03", "c,5012345678900"), "a.csv")
    doubts = [[doubt.code for doubt in Origin.of(parcel).doubts] for parcel in records(doc, Parcel, Rulebook())]
    assert doubts == [["rounded_id"], [], []]


@pytest.mark.parametrize("first", ["P1,2026-08-03,NaN,2026-07-30,0", "P1,last Monday,500,2026-07-30,0"])
@pytest.mark.parametrize("step", [1, -1])
async def test_a_run_after_one_that_failed_is_in_doubt_until_that_is_mended(tmp_path, first, step):
    async def read(row):
        rows = [row, "P2,2026-08-10,500,2026-07-30,0", "P1,2026-08-10,500,2026-07-30,0"]
        (tmp_path / "a.csv").write_text(lines(PROMISE, *rows[::step]))
        async with kitcore.read_many(tmp_path / "a.csv", state=tmp_path / "desk.db") as results:
            found = [result async for result in results]
        return {result.id: result for result in found if result.run_at and result.run_at.day == 10}

    latest = await read(first)
    assert ([doubt.code for doubt in latest["P1"].review], latest["P2"].status) == (["unread_run"], "ok")
    mended = (await read("P1,2026-08-03,500,2026-07-30,0"))["P1"]
    assert (mended.status, mended.answer.consecutive_broken_runs) == ("ok", 2)


def test_a_term_in_months_may_have_an_exponent():
    assert parse_months("1.2E+01") == 12
    with pytest.raises(ValueError, match="whole number"):
        parse_months("1.25E+01")
