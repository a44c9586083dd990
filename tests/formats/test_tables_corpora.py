"""Each corpus, exported in the shapes that desks use, gives the answers of its documents."""

import json
from datetime import datetime, timedelta
from functools import cache
from pathlib import Path

import pytest

import kitcore
from tests.support.tables import Listener, as_csv, read_all, save

DATA = Path(__file__).parents[2] / "corpora" / "data"


def option_row(r):
    trigger = {"occurred": "the event", "not_occurred": "not occurred", "not_applicable": None}[r.trigger_status]
    return {
        "Register": r.id,
        "Rights holder": r.rights_holder,
        "As of": r.register_as_of,
        "Grant date": next(iter(r.grant_dates), None),
        "Grant date 2": next(iter(r.grant_dates[1:]), None),
        "Clock basis": r.clock_basis,
        "Triggering event": trigger,
        "Trigger date": r.trigger_date,
        "Initial term (months)": r.initial_term_months,
        "Suspensions": "; ".join(f"{each.start} to {each.end}" for each in r.suspensions),
        "Status": r.register_status,
        "Notes": r.clerk_note,
    }


def extension_rows(r):
    for e in r.extensions:
        yield {
            "Months": e.months,
            "Perfected by": e.perfected_by,
            "Exercised": e.exercised,
            "Payment": e.payment,
            "Notice": e.notice,
        }


def options_wide(records):
    def numbered(r):
        return {f"Ext {n} {k}": v for n, row in enumerate(extension_rows(r), 1) for k, v in row.items()}

    return {"Options": [option_row(r) | numbered(r) for r in records]}


def options_long(records):
    return {"Options": [option_row(r) | row for r in records for row in list(extension_rows(r)) or [{}]]}


def options_two_tables(records):
    extensions = [{"Register": r.id} | row for r in records for row in extension_rows(r)]
    return {"Options": list(map(option_row, records)), "Extensions": extensions}


def promise_row(r):
    return {
        "arrangement_id": r.id,
        "run_date": r.run_at.isoformat(),
        "run_number": r.run_number,
        "generation": r.generation,
        "promised_amount": r.promised_amount,
        "promised_by": r.promised_by,
        "paid_to_date": r.credited,
        "disputed": r.dispute_flag,
        "renegotiated": r.renegotiated,
    }


def promises_with_notes(records):
    return {"Book": [promise_row(r) | {"notes": "\n".join(f"{n.on} {n.text}" for n in r.notes)} for r in records]}


def promises_two_tables(records):
    notes = [{"arrangement_id": r.id, "date": n.on, "comment": n.text} for r in records for n in r.notes]
    return {"Book": list(map(promise_row, records)), "Calls": notes}


def credit_rows(r):
    for c in r.credits:
        status = "open" if c.open else "closed"
        yield {
            "Account": r.id,
            "Run staged": r.run_at.isoformat(),
            "Credit": c.ref,
            "Amount": c.amount,
            "Status": status,
        }


def note_rows(r):
    return [{"Account": r.id, "Note ID": n.id, "Recorded": n.recorded.isoformat(), "Note": n.text} for n in r.notes]


def accounts_two_tables(records):
    return {
        "Credits": [row for r in records for row in credit_rows(r)],
        "Notes": [row for r in records for row in note_rows(r)],
    }


def accounts_one_table(records):
    return {"All": [row for r in records for row in (*credit_rows(r), *note_rows(r))]}


def day_row(r):
    return {
        "Service point": r.service_point,
        "Channel": r.channel,
        "Flow date": r.flow_date,
        "Snapshot": r.run_at,
        "Run no": r.run_number,
        "Interval length": r.interval_minutes,
        "Intervals expected": r.expected or "not on file",
        "Settlement close": r.close,
        "Recovery lag (hours)": r.lag_hours,
    }


def clock(r, index):
    return f"{datetime.min + timedelta(minutes=index * r.interval_minutes):%H:%M}"


def days_long(records):
    def reason(r, index):
        return next((each.text for each in r.reasons if each.first <= index <= each.last), None)

    rows = [
        day_row(r) | {"Time": clock(r, index), "kWh": 0, "Quality": flag, "Reason": reason(r, index)}
        for r in records
        for index, flag in enumerate(r.flags)
        if flag != "-"
    ]
    return {"Intervals": rows}


def days_wide(records):
    def cells(r):
        return {clock(r, index): "" if flag == "-" else f"0.25 {flag}" for index, flag in enumerate(r.flags)}

    key = ("Service point", "Flow date", "Snapshot")
    reasons = [
        {name: day_row(r)[name] for name in key}
        | {"From": clock(r, each.first), "To": clock(r, each.last), "Reason": each.text}
        for r in records
        for each in r.reasons
    ]
    days = {f"{n} minutes": [day_row(r) | cells(r) for r in records if r.interval_minutes == n] for n in (15, 30)}
    return days | {"Reasons": reasons}


SHAPES = {
    "option_clock": (options_wide, options_long, options_two_tables),
    "ptp_watch": (promises_with_notes, promises_two_tables),
    "credit_refund": (accounts_two_tables, accounts_one_table),
    "interval_gap": (days_wide, days_long),
}
# A workbook of every interval would take long to write, and shows nothing that the other two do not.
CASES = [
    (usecase, shape, suffix)
    for usecase, shapes in SHAPES.items()
    for shape in shapes
    for suffix in ("csv", "xlsx")
    if (shape, suffix) != (days_long, "xlsx")
]
FROM_DOCUMENTS = {}


@cache
def readings(usecase):
    lines = (DATA / usecase / "gold.jsonl").read_text(encoding="utf-8").splitlines()
    return [reading for line in lines for reading in json.loads(line)["readings"]]


async def from_documents(usecase):
    if usecase not in FROM_DOCUMENTS:
        FROM_DOCUMENTS[usecase] = await read_all(DATA / usecase, Listener(readings(usecase)))
    return FROM_DOCUMENTS[usecase]


def verdicts(results):
    return {(result.id, result.run_at): (result.status, result.answer, result.error) for result in results}


def with_header(rows):
    names = list(dict.fromkeys(name for row in rows for name in row))
    return [names, *([row.get(name) for name in names] for row in rows)]


@pytest.mark.parametrize(("usecase", "shape", "suffix"), CASES)
async def test_an_export_gives_the_answers_of_the_documents(tmp_path, usecase, shape, suffix):
    expected = await from_documents(usecase)
    sheets = {name: with_header(rows) for name, rows in shape([result.record for result in expected]).items()}
    path = save(tmp_path / f"export.{suffix}", sheets if suffix == "xlsx" else as_csv(*sheets.values()))
    results = await read_all(path, Listener(readings(usecase)))
    assert len(results) == len(expected) >= 50
    assert verdicts(results) == verdicts(expected)


@pytest.mark.parametrize("usecase", SHAPES)
async def test_records_give_the_same_answers_as_objects_and_as_json_lines(tmp_path, usecase):
    expected = await from_documents(usecase)
    records = [result.record for result in expected]
    async with kitcore.read_many(records, model=Listener(readings(usecase))) as results:
        assert verdicts([result async for result in results]) == verdicts(expected)
    path = save(tmp_path / "records.jsonl", "\n".join(record.model_dump_json() for record in records))
    assert verdicts(await read_all(path, Listener(readings(usecase)))) == verdicts(expected)
