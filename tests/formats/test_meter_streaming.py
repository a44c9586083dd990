"""A large meter file is read a meter at a time, and gives what a small one does."""

import gc
import random
import tracemalloc
from datetime import date, datetime, timedelta

import pytest

from kitcore import spool
from kitcore.formats import Loader
from kitcore.usecases.interval_gap import columns, days, plan, series, usecase
from kitcore.usecases.interval_gap.schema import Rules
from tests.support.tables import as_csv, read_all, save

HOURS = [datetime(2026, 6, 1) + timedelta(hours=n) for n in range(48)]
RULES = Rules(cadence_hours=8, chase_on_first_sight=False, settlement_days=5, recovery_lag_hours=8, gone_for_good=())


@pytest.fixture(autouse=True)
def small_buffers(monkeypatch):
    monkeypatch.setattr(spool, "IN_MEMORY", 10)
    monkeypatch.setattr(spool, "CHUNK", 4)
    monkeypatch.setattr("kitcore.usecases.interval_gap.rows.BATCH", 200)
    monkeypatch.setattr(series, "MOST_WAITING", 200)
    monkeypatch.setattr(columns, "MOST_TEXTS", 30)
    monkeypatch.setattr(plan, "SAMPLED_ROWS", 100)


def value(meter, time):
    """Each meter lacks as many of its first day's hours as its number's last digit."""
    return "" if time.day == 1 and 5 <= time.hour < 5 + meter % 10 else f"0.{meter % 10}{time:%d%H}"


def long_form(meters):
    rows = [[f"M{n}", f"{time:%F %R}", value(n, time)] for n in range(meters) for time in HOURS]
    return [["Meter", "Start", "kWh"], *rows]


def by_time(meters):
    head, *rows = long_form(meters)
    return [head, *sorted(rows, key=lambda row: row[1])]


def shuffled(meters):
    head, *rows = long_form(meters)
    return [head, *random.Random(1).sample(rows, len(rows))]


def wide(meters):
    rows = [
        [f"M{n}", f"{day[0]:%F}", *(value(n, t) for t in day)]
        for day in (HOURS[:24], HOURS[24:])
        for n in range(meters)
    ]
    return [["Meter", "Date", *(f"{hour:02}:00" for hour in range(24))], *rows]


def stacked(meters):
    tables = (
        [["Meter", f"M{n}"], ["Start", "kWh", "Unit"], *([f"{t:%F %R}", value(n, t), "kWh"] for t in HOURS)]
        for n in range(meters)
    )
    return [["Interval report"], *(row for table in tables for row in [[], *table])]


def nem12(meters):
    rows = [["100", "NEM12", "202606030600", "A", "B"]]
    for meter, day, *values in wide(meters)[1:]:
        rows += [["200", meter, "1", "1", "1", "N1", "S", "kWh", "60", ""], ["300", day.replace("-", ""), *values, "A"]]
    return [*rows, ["900"]]


def missing(results):
    assert {result.status for result in results} == {"ok"}, [(result.error, result.review) for result in results]
    return sorted((result.id, result.answer.missing_intervals) for result in results)


@pytest.mark.parametrize("form", [long_form, by_time, shuffled, wide, stacked, nem12])
async def test_any_order_of_rows_gives_each_meter_its_own_days(tmp_path, form):
    results = await read_all(save(tmp_path / "m.csv", as_csv(form(12))))
    assert missing(results) == sorted((f"M{n}/1/2026-06-0{d}", n % 10 * (d == 1)) for n in range(12) for d in (1, 2))


@pytest.mark.parametrize("form", [long_form, by_time, wide, nem12])
def test_no_more_than_its_name_is_held_for_each_meter(tmp_path, form):
    def held(meters):
        doc = Loader().load(save(tmp_path / "m.csv", as_csv(form(meters))), "m.csv")
        tracemalloc.start()
        try:
            records = usecase.parse(doc, RULES)
            next(records)
            gc.collect()
            return tracemalloc.get_traced_memory()[0]
        finally:
            tracemalloc.stop()

    held(10)  # fills the caches
    assert (held(60) - held(10)) / 50 < 1500


async def test_a_channel_whose_rows_come_after_all_the_others_is_told_apart():
    head, *rows = long_form(6)
    both = [[*head, "Suunta"], *([*row, "in"] for row in rows), *([*row, "out"] for row in rows[-48:])]
    assert missing(await read_all(as_csv(both)))[-2:] == [("M5/out/2026-06-01", 5), ("M5/out/2026-06-02", 0)]


async def test_a_number_for_each_row_is_not_taken_for_the_meter():
    rows = [[7_000_000 + n, f"FI6400{row[0]}", *row[1:]] for n, row in enumerate(long_form(6)[1:])]
    assert len(missing(await read_all(as_csv([["Rivi", "Paikka", "Start", "kWh"], *rows])))) == 12


async def test_a_rival_column_is_weighed_for_each_meter():
    rows = [[*row, "0.5"] for row in by_time(3)[1:]]
    results = await read_all(as_csv([["Meter", "Start", "Yksi", "Toinen"], *rows]))
    assert {result.id for result in results if result.review} == {"M1/1/2026-06-01", "M2/1/2026-06-01"}


async def test_each_of_many_bad_nem12_records_keeps_its_row():
    rows = nem12(1)
    results = await read_all(as_csv([*rows[:-1], *[["300", "June", "1", "A"]] * 20, rows[-1]]))
    assert {r.source.partition("#")[2] for r in results if r.error} == {f"row {n}" for n in range(6, 26)}


def test_the_limit_on_absent_days_grows_with_the_file(monkeypatch):
    monkeypatch.setattr(days, "MOST_ABSENT_DAYS", 0)
    absences, first = days.Absences(), date(2026, 7, 1)
    assert all(len(list(absences.between([first, first + timedelta(30)]))) == 29 for _ in range(3))
    ((_, refusal),) = absences.between([first, first + timedelta(300)])
    assert "absent days in a file" in str(refusal)
