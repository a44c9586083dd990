import os
import re
import runpy
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import kitcore
from tests.support.desk import promise, read_all

TUTORIAL = (Path(__file__).parents[2] / "docs" / "usecases.md").read_text(encoding="utf-8")


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", TUTORIAL, re.DOTALL)


def test_new_writes_a_use_case_whose_test_passes_and_can_fail(cli):
    assert cli("new", "parcel-returns").code == 0
    test = runpy.run_path(str(Path("test_parcel_returns.py").resolve()))["test_the_sample_gives_the_expected_answers"]
    test()
    sample = Path("parcel_returns_sample/returns.csv")
    sample.write_text(sample.read_text().replace("2026-01-05", "2026-03-05"))
    with pytest.raises(AssertionError):
        test()


async def test_it_loads_by_object_and_by_entry_point(cli):
    cli("new", "parcels")
    text = "Return: R-9\nDelivered: 2026-03-02\nReturned: 2026-03-04\nPrice: 5.00\n"
    result = await kitcore.read(text, usecase=runpy.run_path("parcels.py")["usecase"])
    assert (result.status, result.action) == ("ok", "Refund 5.00.")

    Path("parcels-1.dist-info").mkdir()
    Path("parcels-1.dist-info/METADATA").write_text("Name: parcels\nVersion: 1\n")
    Path("parcels-1.dist-info/entry_points.txt").write_text("[kitcore.usecases]\nparcels = parcels:usecase\n")
    Path("one.txt").write_text(text)
    out = subprocess.check_output([sys.executable, "-m", "kitcore", "read", "one.txt"], text=True)
    assert "R-9, parcels" in out and "Refund 5.00." in out


@pytest.mark.parametrize("name", ["mine", "json", "ptp_watch", "class", "../up", "9lives", ""])
def test_new_never_overwrites_or_shadows(cli, name):
    Path("test_mine.py").write_text("my work")
    assert cli("new", name).code == 2
    assert os.listdir() == ["test_mine.py"] and Path("test_mine.py").read_text() == "my work"


def test_the_tutorial_prints_what_it_shows(cli):
    del os.environ["KITCORE_MODEL"]
    Path("tickets.csv").write_text(blocks("csv")[0])
    Path("repairs.py").write_text("\n".join(blocks("python")[:3]))
    command, _, shown = blocks("console")[0].partition("\n")
    assert cli(*shlex.split(command)[2:]).out == shown


def test_the_monitor_of_the_reference_counts_and_notices_a_gap(cli):
    Path("repairs.py").write_text("\n".join(blocks("python")))
    seen = []
    for day in (6, 7, 10):
        Path("t.txt").write_text(f"Ticket: T-3\nOpened: 2026-03-02\nChecked on: 2026-05-{day:02}\n")
        [row] = cli("read", "t.txt", "--usecase", "repairs.py", "--state", "s.db", "--format", "jsonl").rows
        seen.append((row["answer"]["times_overdue"], row["status"]))
    assert seen == [(1, "ok"), (2, "ok"), (3, "review")]
    assert "T-3" in cli("history", "--state", "s.db", "--as-of", "2026-05-20").out


async def test_the_subclass_of_a_built_in_use_case_changes_only_its_own_rule(tmp_path):
    [source] = blocks("py")
    (tmp_path / "key_accounts.py").write_text(source)
    runs = [promise(run) for run in (1, 2, 3)]
    _, second, third = await read_all(runs, usecase=tmp_path / "key_accounts.py")
    assert second.action.startswith("Hand to the account manager") and third.action.startswith("Ask the sales director")
    others = await read_all(runs, usecase=tmp_path / "key_accounts.py", rulebook={"key_ids": []})
    assert others[-1].action.startswith("Review for a credit hold")
