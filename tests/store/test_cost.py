"""Costs, counted and never timed."""

import gc
import sqlite3
from collections import Counter

import pytest

import kitcore
from tests.support.store import Gold, meter, promise, read_all


@pytest.fixture
def work(monkeypatch):
    """Counts SQLite's statements, and the instructions that they run, which grow with every row visited."""
    counted, connect = Counter(), sqlite3.connect

    def counting(*args, **options):
        db = connect(*args, **options)
        db.set_trace_callback(lambda statement: counted.update([statement.split()[0]]))
        db.set_progress_handler(lambda: counted.update(["instructions"]), 1)
        return db

    monkeypatch.setattr(sqlite3, "connect", counting)
    return counted


@pytest.mark.parametrize("note", ["AWAITING_PO: week {}", "unsure in week {}"])
async def test_the_400th_observation_costs_what_the_2nd_does(tmp_path, work, note):
    class Counted(type(kitcore.load_usecase("ptp_watch"))):
        def decide(self, *args):
            work["decide"] += 1
            return super().decide(*args)

    reader, costs = Gold(), {}
    reader.paid = True
    async with kitcore.Kit(state=tmp_path / "desk.db", model=reader, usecase=Counted) as kit:
        for run in range(1, 401):
            work.clear()
            # Doubt in every run would be slow to test, and thirty in a row reach the bound on carried doubt.
            result = await kit.read(promise(run, note.format(run) if run <= 30 or run > 390 else None))
            costs[run] = Counter(work)
    assert result.answer.consecutive_broken_runs == 400
    assert costs[400].pop("decide") <= costs[30 if "unsure" in note else 2]["decide"]
    del costs[2]["decide"]
    assert 0 < costs[400].pop("instructions") <= 1.15 * costs[2].pop("instructions")
    assert costs[400] == costs[2]


async def test_documents_that_arrive_together_share_a_commit(tmp_path, work):
    await read_all((promise(1, id=f"P-{n}") for n in range(300)), tmp_path / "desk.db")
    assert 0 < work["COMMIT"] < 30


async def test_a_stream_keeps_nothing_of_the_documents_behind_it(tmp_path):
    stream = (meter(run, 4, point=f"M-{n}") for n in range(750) for run in (1, 2))
    alive, done = [], 0
    async with kitcore.read_many(stream, state=tmp_path / "desk.db", model="none", concurrency=1) as results:
        async for _ in results:
            if (done := done + 1) in (200, 1400):
                gc.collect()
                alive.append(len(gc.get_objects()))
    assert alive[1] - alive[0] < 600


async def test_without_state_history_leaves_memory_and_is_not_lost():
    """Its first run has long been on disk when an entity's second comes."""
    padded = (promise(1, id=f"P-{n}", log=["x" * 20_000]) for n in range(200))
    async with kitcore.Kit(model="none") as kit:
        async with kit.read_many(padded) as results:
            assert len([result async for result in results]) == 200
        run = kit._ledger._scratch.run
        [(pages,)], [(size,)], [(cached_kib,)] = (run(f"PRAGMA {n}") for n in ("page_count", "page_size", "cache_size"))
        assert pages * size > -1024 * cached_kib
        assert run("PRAGMA journal_mode = DELETE") == [("delete",)]  # one that is only in memory would refuse
        assert (await kit.read(promise(2, id="P-0"))).answer.consecutive_broken_runs == 2


async def test_snapshots_that_arrive_together_share_their_lookups(work):
    await read_all([promise(run, id=f"P-{n}") for n in range(150) for run in (1, 2)])
    assert 0 < work["SELECT"] < 60
