"""What a person sees while a long run goes on, and how they stop it."""

import io
import signal
import subprocess
import sys

import kitcore
from kitcore.cli._progress import Progress

SAMPLE = kitcore.load_usecase("ptp_watch").folder / "sample"
ENDLESS = """
import sys
import kitcore

class Endless(type(kitcore.load_usecase("ptp_watch"))):
    name = "endless"

    def parse(self, doc, rulebook):
        print("parsing", file=sys.stderr, flush=True)
        while True:
            pass

usecase = Endless()
"""


async def test_progress_counts_files_and_then_records():
    files, shown, seen = sorted(SAMPLE.glob("*.txt")), Progress(), []

    def watched():
        for file in shown.counting(files):
            seen.append(shown.__rich__())
            yield file

    async with kitcore.read_many(watched()) as shown.results:
        async for _ in shown.results:
            shown.done += 1
    count = len(files)
    assert seen == [f"File {number} of {count}" for number in range(1, count + 1)]
    assert shown.__rich__() == f"{count} of {count} records read"


def test_progress_is_drawn_on_a_terminal(monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys, "stderr", screen := Terminal())
    with Progress().live():
        pass
    assert "Starting" in screen.getvalue()


def test_ctrl_c_does_not_wait_for_the_parser(tmp_path):
    (tmp_path / "endless.py").write_text(ENDLESS)
    (tmp_path / "a.csv").write_text("a,b\n1,2\n")
    command = [sys.executable, "-m", "kitcore", "read", tmp_path / "a.csv", "--usecase", tmp_path / "endless.py"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as run:
        try:
            assert run.stderr.readline() == "parsing\n"
            run.send_signal(signal.SIGINT)
            assert run.wait(60) == 130
        finally:
            run.kill()
