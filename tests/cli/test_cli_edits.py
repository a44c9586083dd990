"""A user edits their own use case after runs are stored. Each command is a new process, as the edit needs."""

import json
import subprocess
import sys
from pathlib import Path

MONITOR = """
from datetime import datetime

class Seen(BaseModel):
    times: int

class Watched(Answer):
    times: int

class Watch(Desk):
    answer, state = Watched, Seen

    def run_time(self, record):
        return datetime(2026, 3, 9)

    def decide(self, record, labels, rulebook, carried):
        decision = super().decide(record, labels, rulebook, None)
        decision.state = Seen(times=carried.times + 1 if carried else 1)
        decision.answer = Watched(**dict(decision.answer), times=decision.state.times)
        return decision

usecase = Watch()
"""
KNOWN = ("--state", "desk.db", "--usecase", "desk.py", "--format", "jsonl")


def run(*args):
    done = subprocess.run([sys.executable, "-m", "kitcore", *args, *KNOWN], capture_output=True, text=True, check=True)
    return {row["id"]: row for row in map(json.loads, done.stdout.splitlines())}, done.stdout.count("\n")


def edit(old, new):
    Path("desk.py").write_text(Path("desk.py").read_text().replace(old, new))


def test_a_verdict_that_edited_rules_no_longer_give_is_not_ok(desk):
    desk(("A", "5", ""), ("B", "50", ""))
    run("read", "slips.jsonl")
    edit("balance=record.balance", "balance=min(record.balance, 10)")
    rows, _ = run("history", "--all")
    assert (rows["A"]["status"], rows["B"]["status"], rows["B"]["review"][0]["code"]) == (
        "ok",
        "review",
        "rules_changed",
    )
    rows, _ = run("read", "slips.jsonl", "--changed")
    assert [(id, row["status"], row["answer"]["balance"]) for id, row in rows.items()] == [("B", "ok", "10")]


def test_a_use_case_that_becomes_a_monitor_keeps_each_snapshot_once(desk):
    desk(("A", "5", ""))
    run("read", "slips.jsonl")
    edit("usecase = Desk()", MONITOR)
    assert run("history", "A")[0]["A"]["status"] == "review"
    assert run("history", "--recompute")[0]["A"]["answer"]["times"] == 1
    run("read", "slips.jsonl")
    rows, count = run("history", "A")
    assert (count, rows["A"]["status"], rows["A"]["answer"]["times"]) == (1, "ok", 1)
