"""How `store.sql` and `results.jsonl` were made: `python write.py desk.db`, here, with the first release installed.

Never make them again. Every later release must open what that one stored.
"""

import asyncio
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import kitcore


async def read(state):
    async with kitcore.read_many(Path("inbox"), state=state) as results:
        async for result in results:
            result.raise_for_status()


def main(state):
    asyncio.run(read(state))
    with kitcore.History(state) as history:
        history.correct("PTP-201", "DISPUTE_OPEN", run_at="2026-09-14", author="desk 4")
        history.correct("PTP-303", "BANK_IN_FLIGHT", author="desk 4")
        history.correct("SP-401", "RECOVERABLE", author="desk 4")
        history.correct("OPT-101", "paid", author="desk 7")
        history.correct("AR-301", "hold", ref="N01", question="disposition", author="desk 7")
        history.accept("PTP-303", "missed_run", author="desk 4")
        history.accept("PTP-302", "unclear_log", author="desk 4")
        history.accept("OPT-103", "late_act", author="desk 7")
        runs = [run for latest in history.worklist() for run in history.runs(latest.id)]
    if not state.startswith("postgres"):
        Path("results.jsonl").write_text("".join(run.model_dump_json() + "\n" for run in runs))
        with closing(sqlite3.connect(state)) as db:
            Path("store.sql").write_text("\n".join(db.iterdump()) + "\n")


if __name__ == "__main__":
    main(sys.argv[1])
