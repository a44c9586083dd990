"""Rebuilding the corpora: determinism, other banks and seeds, and the command."""

import json
import os
import subprocess
import sys
from pathlib import Path
from random import Random

import pytest

import corpora
from corpora.__main__ import main
from corpora.bank import PROSE, Bank

ROOT = Path(corpora.__file__).parents[1]
each_usecase = pytest.mark.parametrize("usecase", corpora.USECASES)


def gold(files):
    return [json.loads(line) for line in files["gold.jsonl"].splitlines()]


def without_prose(files):
    """All that a bank must leave alone."""
    for row in gold(files):
        lines = files[row["file"]].splitlines()
        yield {
            **row,
            "readings": [(r["question"], r["subject"], r["label"]) for r in row["readings"]],
            "tags": [tag for tag in row["tags"] if not tag.startswith("wording:")],
            "page": [blank(line, [r["text"] for r in row["readings"]]) for line in lines],
        }


def blank(line, texts):
    for text in sorted(texts, key=len, reverse=True):
        line = line.replace(text, "")
    return line


@pytest.fixture
def thin_bank(tmp_path):
    """One line a label, no misleading reason, and nothing at all for payments, notices or credits."""
    for topic in ("collector", "quarantine", "stray"):
        rows = [json.loads(line) for line in (PROSE / "main" / f"{topic}.jsonl").read_bytes().splitlines()]
        kept = {row["label"]: row for row in rows if not row.get("misleading")}
        (tmp_path / f"{topic}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in kept.values()))
    for topic in ("payment", "notice", "refund"):
        (tmp_path / f"{topic}.jsonl").touch()
    return str(tmp_path)


@pytest.mark.parametrize("hash_seed", ["1", "4242"])
def test_rebuild_matches_the_committed_data(hash_seed):
    env = os.environ | {"PYTHONHASHSEED": hash_seed}
    done = subprocess.run([sys.executable, "-m", "corpora", "--check"], cwd=ROOT, env=env, capture_output=True)
    assert done.returncode == 0, done.stdout + done.stderr


@each_usecase
def test_another_bank_changes_only_the_wording(usecase, thin_bank):
    original = corpora.build(usecase)
    for bank in ("unseen", thin_bank):
        swapped = corpora.build(usecase, bank)
        assert swapped != original
        assert list(without_prose(swapped)) == list(without_prose(original))


@each_usecase
@pytest.mark.parametrize("bank", ["main", "unseen"])
def test_readings_stand_on_the_page_with_no_placeholder_left(usecase, bank):
    files = corpora.build(usecase, bank)
    for row in gold(files):
        page = files[row["file"]]
        assert "{" not in page
        assert all(reading["text"] in page for reading in row["readings"])


@each_usecase
def test_another_seed_gives_other_facts_of_the_same_size(usecase):
    original, other = gold(corpora.build(usecase)), gold(corpora.build(usecase, seed=7))
    assert len(other) == len(original)
    assert [row["answer"] for row in other] != [row["answer"] for row in original]


def test_no_line_repeats_until_its_pool_is_used_up():
    rows = [json.loads(line) for line in (PROSE / "main" / "stray.jsonl").read_bytes().splitlines()]
    size = sum(row["label"] == "harmless" for row in rows)
    bank = Bank("main", Random(0))
    for _ in range(2):
        assert len({bank.labelled("stray", "harmless").text for _ in range(size)}) == size


def test_check_notices_changed_and_extra_files(tmp_path):
    out = ["--out", str(tmp_path)]
    assert main([*out, "--check"]) == 1
    assert main([*out, "--seed", "7"]) == main(out) == main([*out, "--check"]) == 0
    (tmp_path / "ptp_watch" / "PTP-0001-R1.txt").write_text("changed")
    assert main([*out, "--check"]) == 1
    extra = tmp_path / "ptp_watch" / "mine.txt"
    extra.write_text("kept")
    assert main(out) == 0
    assert extra.exists()
    assert main([*out, "--check"]) == 1


@pytest.mark.parametrize("argv", [["--bank", "unseen"], ["--seed", "7"], ["--check", "--bank", "nonesuch"]])
def test_the_command_refuses_an_unknown_bank_or_to_overwrite_the_committed_data(argv):
    with pytest.raises(SystemExit, match="2"):
        main(argv)


def test_an_unknown_use_case_is_refused():
    with pytest.raises(ValueError, match="option_clock"):
        corpora.build("nonesuch")
