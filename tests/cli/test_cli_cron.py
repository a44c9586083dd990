"""The documented cron line, stopped in every way. A re-poll may be printed twice, but is never lost."""

import os
import random
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from kitcore import History

CRON = ("read", "inbox", "--state", "desk.db", "--cache", "replies.db", "--changed")
COMMAND = (sys.executable, "-m", "kitcore", *CRON)


def stalled(count):
    """Two files in which so many meters lack the same day. Gives the ids that need a re-poll."""
    Path("inbox").mkdir()
    for hour in ("06", "14"):
        days = (
            f"200,NMI{n:07},E1,1,E1,N1,M,kWh,30,\n300,20260302,{'0,' * 48}N,,,20260303{hour}0000,\n"
            for n in range(count)
        )
        Path(f"inbox/{hour}.csv").write_text(f"100,NEM12,20260303{hour}00,MDP,RET\n{''.join(days)}900\n")
    return {f"NMI{n:07}/E1/2026-03-02" for n in range(count)}


def re_polls(table):
    rows = table.split("\n\n")
    return [re.search(r"NMI\S+\d", row)[0] for row in rows if "Re-poll now" in row and "already_reported" not in row]


def owed():
    with History("desk.db") as history:
        return {result.id for result in history.owed()}


def stored_runs():
    try:
        with History("desk.db") as history:
            return history.count()
    except Exception:
        return 0


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_stopped_at_random_points_every_re_poll_is_printed_at_least_once():
    wanted, printed, rng = stalled(600), set(), random.Random(15)

    def start(**streams):
        return subprocess.Popen(COMMAND, text=True, stderr=subprocess.DEVNULL, **{"stdout": subprocess.PIPE} | streams)

    for stop in (signal.SIGKILL, signal.SIGTERM):  # while it is storing
        enough = stored_runs() + rng.randrange(1, 200)
        with start() as run:
            while stored_runs() < min(enough, 600) and run.poll() is None:
                time.sleep(0.02)
            run.send_signal(stop)
            printed.update(re_polls(run.stdout.read()))

    # While it is printing. The table is larger than a pipe holds, so it cannot have finished.
    for stop in rng.sample([signal.SIGKILL, signal.SIGTERM, "head"], 3):
        with start() as run:
            printed.update(re_polls(run.stdout.read(rng.randrange(1, 20_000))))
            if stop == "head":
                run.stdout.close()
            else:
                run.send_signal(stop)
            assert run.wait() != 0
        assert owed() == wanted
    with open("/dev/full", "w") as full, start(stdout=full) as run:
        assert run.wait() == 2

    assert printed < wanted == owed()
    # Two runs that overlap print each one once between them.
    with open("a.txt", "w") as a, open("b.txt", "w") as b, start(stdout=a), start(stdout=b):
        pass
    assert sorted(re_polls(Path("a.txt").read_text()) + re_polls(Path("b.txt").read_text())) == sorted(wanted)
    assert not owed()


def test_an_action_is_owed_until_it_is_written_though_its_file_has_gone(cli, monkeypatch):
    wanted = stalled(2)
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", lambda _: (_ for _ in ()).throw(OSError(28, "No space left on device")))
        assert cli(*CRON, "--out", "list.csv").code == 2
    for path in Path("inbox").iterdir():
        path.unlink()
    rows = cli(*CRON, "--format", "jsonl").rows
    assert {row["id"] for row in rows} == wanted and not any(row["already_reported"] for row in rows)
    assert cli(*CRON, "--format", "jsonl").rows == []


def test_the_board_uses_up_neither_an_action_nor_a_change(cli, sample):
    from kitcore.board._app import open_app

    wanted = stalled(3)
    Path("inbox/promise.txt").write_text((sample("ptp_watch") / "PTP-201-run1.txt").read_text())
    with open_app(["inbox"], None, {"state": "desk.db", "model": "none"}):
        pass
    run = cli(*CRON)
    assert set(re_polls(run.out)) == wanted and "PTP-201" in run.out
    assert "PTP-201" not in cli(*CRON).out and not owed()


def test_the_runs_own_files_are_no_documents(cli):
    stalled(1)
    for _ in range(2):
        run = cli("read", "inbox", "--state", "inbox/desk.db", "--out", "inbox/list.csv", "--trace", "inbox/t.jsonl")
        assert (run.code, run.err) == (0, "") and "2 results" in run.out


def test_a_failure_is_listed_until_its_file_is_mended(cli, sample):
    Path("inbox").mkdir()
    Path("inbox/a.txt").write_text("Dear all, the office is shut on Friday.")
    assert cli(*CRON).code == 1
    assert "1 document could not be read" in cli("history", "--state", "desk.db").out
    assert "unrecognised" in cli("history", "--failed", "--state", "desk.db").out
    Path("inbox/a.txt").write_text((sample("ptp_watch") / "PTP-201-run1.txt").read_text())
    assert cli(*CRON).code == 0
    assert "Nothing failed" in cli("history", "--failed", "--state", "desk.db").out
