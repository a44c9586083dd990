import json
import os
import re
from pathlib import Path

import pytest

from tests.support.board import register

STATE = "--state", "desk.db"


@pytest.fixture
def runs(sample):
    return sorted(sample("ptp_watch").iterdir())


def test_changed_shows_only_what_moved(cli, runs):
    cli("read", *runs[:2], *STATE)
    moved = cli("read", *runs, *STATE, "--changed", "--format", "jsonl")
    assert [row["source"] for row in moved.rows] == [str(runs[2])]
    assert "3 unchanged" in cli("read", *runs, *STATE, "--changed").words


def test_history_lists_what_is_overdue(cli, runs):
    cli("read", *runs, *STATE)
    assert "No run is overdue" in cli("history", *STATE, "--as-of", "2026-09-15").out
    assert "PTP-201, ptp_watch, 2026-09-14" in cli("history", *STATE, "--as-of", "2026-10-01").out
    assert "PTP-201" not in cli("history", *STATE, "--as-of", "2026-10-01", "--usecase", "option_clock").out
    assert [row["id"] for row in cli("history", *STATE, "--all", "--format", "jsonl").rows] == ["PTP-201"]


def test_history_shows_one_entity_with_its_readings(cli, runs):
    cli("read", *runs, *STATE)
    assert "Reading (ref 2026-09-14, question collector): no label" in cli("history", "PTP-2", *STATE).words
    rows = cli("history", "PTP-201", *STATE, "--format", "jsonl").rows
    assert [row["answer"]["consecutive_broken_runs"] for row in rows] == [1, 2, 3]


def test_recompute_applies_a_rulebook(cli, runs):
    cli("read", *runs, *STATE)
    Path("rules.toml").write_text("large_promise = 100\n")
    run = cli("history", *STATE, "--recompute", "--rulebook", "rules.toml")
    assert "2026-08-31 07:00 UTC: escalation COLLECTOR_CALL -> ACCOUNT_MANAGER" in run.words
    assert "No verdict moved" in cli("history", *STATE, "--recompute", "--rulebook", "rules.toml").out


def test_a_correction_is_signed_recomputed_and_exported(cli, runs):
    cli("read", *runs, *STATE)
    os.environ["LOGNAME"] = "night-shift"
    run = cli("correct", "PTP-201", "dispute_open", "--run-at", "2026-09-14", *STATE)
    assert "night-shift changed collector from no label to DISPUTE_OPEN" in run.words
    assert "escalation CREDIT_HOLD_REVIEW -> COLLECTOR_CALL" in run.words
    cli("correct", "PTP-201", "--confirm", "--ref", "2026-09-14", "--author", "lead", *STATE)
    assert "lead confirmed collector as DISPUTE_OPEN" in cli("history", "PTP-201", *STATE).words
    assert "Wrote 1 example" in cli("correct", "--export", "more.jsonl", *STATE).out
    assert json.loads(Path("more.jsonl").read_text())["label"] == "DISPUTE_OPEN"


def test_an_accepted_warning_no_longer_asks_for_review(cli, runs):
    [row] = cli("read", runs[2], *STATE, "--format", "jsonl").rows
    assert "missed_run" in {doubt["code"] for doubt in row["review"]}
    cli("correct", "PTP-201", "NO_REASON_RECORDED", *STATE)
    assert "accepted missed_run" in cli("correct", "PTP-201", "--accept", "missed_run", *STATE).words
    assert cli("history", "PTP-201", *STATE, "--format", "jsonl").rows[0]["status"] == "ok"


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        (("correct",), "Give an ID"),
        (("correct", "PTP-201"), "--confirm"),
        (("correct", "PTP-201", "AWAITING_PO", "--confirm"), "one of"),
        (("correct", "PTP-201", "AWAITING_PO"), "Several readings"),
        (("correct", "PTP-201", "SLEEPY"), "The labels are"),
        (("history", "NOBODY"), "no entity"),
        (("history", "--rulebook", "rules.toml"), "--recompute"),
    ],
)
def test_misuse_changes_nothing(cli, runs, arguments, says):
    cli("read", *runs, *STATE)
    before = cli("history", "PTP-201", *STATE).out
    run = cli(*arguments, *STATE)
    assert run.code == 2 and says in run.err
    assert cli("history", "PTP-201", *STATE).out == before


def test_a_missing_state_file_is_not_made(cli):
    assert cli("history", *STATE).code == 2 and not Path("desk.db").exists()


def test_a_doubt_is_listed_ruled_on_undone_and_its_entity_forgotten(cli, tmp_path):
    state = ("--state", "desk.db")
    cli("read", register(tmp_path, "OPT-103.txt"), *state)
    doubt = re.search(r"Doubt (\w+) \(late_act", cli("history", "OPT-103", *state).out)[1]
    assert "status live -> lapsed" in cli("correct", "OPT-103", "--overrule", doubt, *state).words
    assert "Undone by" in cli("correct", "OPT-103", "--undo", 1, *state).words
    assert "Pruned 0 of 1" in cli("prune", "--before", "2030-01-01", *state).out
    assert "review -> ok" in cli("correct", "OPT-103", "--accept", doubt, *state).words
    assert "Would prune 1 of 1" in cli("prune", "--before", "2030-01-01", "--dry-run", *state).out
    assert cli("forget", "OPT-103", *state).code == 0 and cli("history", "OPT-103", *state).code == 2
