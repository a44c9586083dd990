import json
import os
import re
from decimal import Decimal

import pytest

from benchmarks import preflight, published, records
from benchmarks import run as command
from benchmarks.corpus import bundled

PTP = ("--usecase", "ptp_watch", "--limit", 3)
OWN = """
from pydantic import BaseModel
import kitcore

class Order(kitcore.Record):
    boxes: int

class Freight(BaseModel):
    pallet: bool

class Pallets(kitcore.UseCase):
    name, record, answer = "pallets", Order, Freight

    def ask(self, record):
        return []

    def decide(self, record, labels, rulebook, carried):
        return kitcore.Decision(Freight(pallet=record.boxes > 9))

usecase = Pallets()
"""


def write_gold(folder, *lines):
    (folder / "gold.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))


def load(tmp_path, name):
    return records.load(name, tmp_path / "results")


def test_a_plain_run_names_its_reader_shows_floors_and_writes_nothing(bench, tmp_path):
    status, out = bench("--provider", "any", *PTP)
    assert status == 0
    assert all(text in out for text in ("Reader: embedded", "embedded (live)", "floor: ", "KITCORE_MODEL"))
    assert len(out.splitlines()) < 16
    assert list(tmp_path.iterdir()) == []


def test_any_means_the_model_in_dot_env(bench, tmp_path):
    del os.environ["KITCORE_MODEL"]  # the fixture puts it back
    (tmp_path / ".env").write_text("KITCORE_MODEL=none\n")
    assert "Reader: none" in bench(*PTP)[1]


def test_a_recording_resumes_rescoring_makes_no_call_and_an_edited_tape_is_noticed(bench, fake, tmp_path):
    args = (*fake.args, *PTP, "--skip-preflight", "--record", "mine")
    assert bench(*args)[0] == 0
    calls, usage = len(fake.requests), load(tmp_path, "mine").record.usecases["ptp_watch"].usage
    assert (usage.calls, usage.input_tokens, usage.output_tokens) == (calls, 1000 * calls, 20 * calls)
    assert (usage.cost, usage.reference_cost) == (None, calls * Decimal("0.00056"))
    assert calls and bench(*args)[0] == 0
    assert bench("--rescore") == (0, "mine: recomputed, and the same\n")
    assert len(fake.requests) == calls

    tape = tmp_path / "results/tapes/mine.jsonl"
    tape.write_text(tape.read_text().replace("DISPUTE_OPEN", "TERMS_AGREED"))
    status, out = bench("--rescore")
    assert status == 1 and "DIFFERS" in out
    tape.unlink()
    assert bench("--rescore")[0] == 1


def test_with_no_model_a_recorded_run_is_shown_and_replayed(bench, fake, monkeypatch):
    bench(*fake.args, *PTP, "--skip-preflight", "--record", "mine")
    monkeypatch.setattr(command, "REPLAYED", ("mine", 3))
    calls = len(fake.requests)
    out = bench("--provider", "none", "--details", *PTP)[1]
    assert "mine (recorded)" in out and re.search(rf"mine \(replayed\) .* {1000 * calls:,} ", out)
    assert len(fake.requests) == calls


def test_rebuild_publishes_the_use_cases_that_a_tape_holds_whole(bench, fake, tmp_path, monkeypatch):
    bench(*fake.args, *PTP, "--skip-preflight", "--tape", tape := tmp_path / "t.jsonl")
    whole = records.Settings(
        models=("hosted_vllm/fake",), limit=3, tape=str(tape), usecases=("ptp_watch", "credit_refund")
    )
    monkeypatch.setattr(published, "PLAN", {"taped": whole})
    assert "credit_refund is not whole" in bench("--rebuild", "taped")[1]
    assert list(load(tmp_path, "taped").record.usecases) == ["ptp_watch"]
    assert "wrote" not in bench("--rebuild", "taped")[1]
    assert bench("--rescore")[0] == 0


def test_direct_sends_rules_page_and_state_and_its_control_sends_no_state(bench, fake, tmp_path):
    bench(*fake.args, *PTP, "--skip-preflight", "--arm", "direct", "--record", "direct")
    pages = [request["messages"][-1]["content"] for request in fake.requests]
    assert ['"consecutive_broken_runs": 7' in page for page in pages] == [False, True, True]
    assert all("Promised amount" in page and "@example.com" not in page for page in pages)
    assert "climbs one rung" in fake.requests[0]["messages"][0]["content"]
    # The fake counts 7 broken runs, which the rules refute wherever no note could change the count.
    assert any("consecutive_broken_runs" in row.review for row in load(tmp_path, "direct").rows)
    assert bench("--rescore")[0] == 0
    fake.requests.clear()
    bench(*fake.args, *PTP, "--skip-preflight", "--arm", "stateless")
    assert ["none known" in request["messages"][-1]["content"] for request in fake.requests] == [True] * 3


def test_a_failed_preflight_stops_a_paid_run(bench, fake, monkeypatch):
    monkeypatch.setattr(preflight, "SEPARATED", 0.01)
    status, out = bench(*fake.args, *PTP)
    assert (status, fake.requests) == (1, []) and "keywords alone" in out


def test_compare_names_identical_arms_and_refuses_a_false_trend(bench):
    for name, arm in (("a", "all-unstated"), ("b", "no-reader"), ("c", "all-unstated")):
        bench("--arm", arm, "--limit", 2, "--usecase", "credit_refund", "--record", name)
    out = bench("--compare", "a", "b")[1]
    assert "identical answers on all 2" in out and "Not a trend: the runs differ in arm" in out
    assert "The guards agree. Left its band: nothing" in bench("--compare", "a", "c")[1]


def test_a_users_own_use_case_is_scored_and_a_failed_row_is_wrong(bench, tmp_path):
    (tmp_path / "pallets.py").write_text(OWN)
    (tmp_path / "orders.csv").write_text("id,boxes\nA,12\nB,many\nC,2\nD,3\n")
    wanted = {"D": True, "C": False, "B": True, "A": True}
    write_gold(tmp_path, *({"file": "orders.csv", "id": key, "answer": {"pallet": v}} for key, v in wanted.items()))
    assert bench("--provider", "none", "--usecase", "pallets.py", "--corpus", ".", "--record", "own")[0] == 0
    assert [(row.correct, row.status) for row in load(tmp_path, "own").rows] == [
        (False, "ok"),
        (True, "ok"),
        (False, "failed"),
        (True, "ok"),
    ]


def test_a_mixed_folder_is_split_by_use_case_and_an_unrecognised_file_still_counts(bench, tmp_path):
    lines = [{"file": "menu.txt", "answer": {"status": "live"}}]
    (tmp_path / "menu.txt").write_text("Soup of the day")
    for corpus in (bundled("option_clock"), bundled("interval_gap")):
        name, gold = next(iter(corpus.gold.items()))
        (tmp_path / name).write_text(corpus.text(name), encoding="utf-8")
        lines.append({"file": name, "answer": {"status": gold.answer["status"]}})
    write_gold(tmp_path, *lines)
    assert bench("--provider", "none", "--corpus", tmp_path, "--record", "mixed")[0] == 0
    parts = load(tmp_path, "mixed").record.usecases
    assert {name: part.figures["unanswered"].n for name, part in parts.items()} == {
        "unrecognised": 1,
        "option_clock": 0,
        "interval_gap": 0,
    }


def test_banking77_is_read_from_a_folder_and_only_its_figures_are_kept(bench, tmp_path):
    things = {"lost_card": "my card went missing", "fees": "why was I charged a fee"}
    rows = [
        f"{text} {when},{label}" for label, text in things.items() for when in "today again abroad now twice".split()
    ]
    (tmp_path / "train.csv").write_text("\n".join(["text,category", *rows]))
    (tmp_path / "test.csv").write_text("text,category\nmy card went missing at noon,lost_card\n")
    assert bench("--usecase", "banking77", "--corpus", tmp_path, "--record", "bank")[0] == 0
    assert load(tmp_path, "bank").record.usecases["banking77"].figures["documents"].n == 1
    assert [path.name for path in (tmp_path / "results/runs/bank").iterdir()] == ["run.json"]
    assert tmp_path.name not in (tmp_path / "results/runs/bank/run.json").read_text()


@pytest.mark.parametrize(
    ("args", "gold", "message"),
    [
        (["--corpus", "."], None, "has no gold.jsonl"),
        (["--corpus", "."], "{", "line 1"),
        (["--corpus", "."], '{"file": "gone.txt", "answer": {"a": 1}}', "gone.txt, which is not in that folder"),
        (["--usecase", "nope"], None, "has no bundled corpus"),
        (["--usecase", "banking77", "--corpus", "."], None, "must be Banking77's file"),
        (["--arm", "direct"], None, "needs a litellm model"),
        (["--record", "../up"], None, "cannot name a run"),
        (["--compare", "a", "b"], None, "No run is named a"),
        (["--rescore"], None, "holds no run records"),
    ],
)
def test_misuse_gets_a_clear_error(bench, tmp_path, args, gold, message):
    if gold:
        (tmp_path / "gold.jsonl").write_text(gold)
    status, out = bench(*args)
    assert status == 2 and message in out
