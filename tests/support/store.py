"""Snapshots, readers and databases for the tests of the store and of Ray."""

import json
import os
import sqlite3
import uuid
from contextlib import closing, contextmanager
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import pytest

import kitcore

ROOT = Path(__file__).parents[2]
DATA = ROOT / "corpora" / "data"
MONITORS = ("ptp_watch", "interval_gap")
GOLD = {
    DATA / name / line["file"]: line
    for name in MONITORS
    for line in map(json.loads, (DATA / name / "gold.jsonl").read_text().splitlines())
}
FILES = sorted(GOLD)
LABELS = {(r["question"], r["text"]): r["label"] for line in GOLD.values() for r in line["readings"]}
MONDAY = datetime(2026, 1, 5, 7, tzinfo=UTC)
# What depends on when and in which order snapshots arrived.
ARRIVAL = {"receipt", "stored_at", "news", "seal"}


class Gold:
    """Gives the corpus's gold label, else the label that a note starts with, and is otherwise unsure."""

    def __init__(self):
        self.asked = []

    async def read(self, passages):
        self.asked += [passage.text for passage in passages]
        labels = [LABELS.get((p.question.name, p.text), p.text.partition(":")[0]) for p in passages]
        return [
            kitcore.Reading(label=label if label in passage.question.labels else None)
            for label, passage in zip(labels, passages, strict=True)
        ]


def promise(run, note=None, *, id="P-1", **changes):
    """Week `run` of a promise that is overdue from the first."""
    run_at = MONDAY + timedelta(weeks=run - 1)
    figures = {"promised_amount": 900, "promised_by": date(2026, 1, 2), "credited": 0, "dispute_flag": False}
    notes = [{"on": run_at.date(), "text": note}] if note else []
    fields = figures | {"id": id, "run_at": run_at, "run_number": run, "generation": 1, "notes": notes}
    return kitcore.load_usecase("ptp_watch").record(**fields | changes)


def meter(run, missing, *, point="M-1"):
    """Run `run` of a meter-day with so many intervals missing."""
    return kitcore.load_usecase("interval_gap").record(
        service_point=point,
        channel="E1",
        flow_date=date(2026, 1, 4),
        run_at=MONDAY + timedelta(hours=8 * (run - 1)),
        run_number=run,
        expected=48,
        close=MONDAY + timedelta(days=400),
        flags="M" * missing + "A" * (48 - missing),
    )


async def read_all(sources, state=None, **options):
    async with kitcore.read_many(sources, state=state, **{"model": Gold()} | options) as results:
        return [result async for result in results]


async def read(source, state, **options):
    return await kitcore.read(source, state=state, **{"model": Gold()} | options)


def codes(result):
    return [warning.code for warning in result.warnings]


def sql(state, statement):
    """The rows as dicts, through a connection that is not kitcore's."""
    if str(state).startswith("postgres"):
        import psycopg

        db = psycopg.connect(state, autocommit=True)
    else:
        db = sqlite3.connect(state, isolation_level=None)
    with closing(db):
        cursor = db.execute(statement)
        names = [column[0] for column in cursor.description or ()]
        return [dict(zip(names, row, strict=True)) for row in cursor.fetchall()] if names else []


def stored(state):
    rows = sql(state, "SELECT * FROM observations ORDER BY entity, usecase, run_key")
    return [{name: value for name, value in row.items() if name not in ARRIVAL} for row in rows]


@contextmanager
def postgres_schema():
    """The URL of an empty schema, which is dropped afterwards."""
    if not (url := os.environ.get("KITCORE_TEST_POSTGRES")):
        pytest.skip("KITCORE_TEST_POSTGRES names no PostgreSQL server; `.ci/postgres start` prints one")
    pytest.importorskip("psycopg", reason="the extra `postgres` is not installed")
    name = f"kitcore_test_{uuid.uuid4().hex}"
    sql(url, f"CREATE SCHEMA {name}")
    try:
        yield f"{url}{'&' if '?' in url else '?'}options=-csearch_path%3D{name}"
    finally:
        sql(url, f"DROP SCHEMA {name} CASCADE")
