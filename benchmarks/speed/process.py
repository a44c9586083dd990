"""Runs the `kitcore` command, and watches what it and every process that it starts use."""

import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import psutil

ROOT = Path(__file__).parents[2]
_BETWEEN_LOOKS = 0.05


class Cost(NamedTuple):
    cpu_seconds: float
    peak_mb: float


def kitcore_command(*arguments: object) -> list[str]:
    return [sys.executable, "-m", "kitcore", *map(str, arguments)]


def read_command(path: Path, *flags: object) -> list[str]:
    return kitcore_command("read", path, "--model", "embedded", "--format", "jsonl", *flags)


@contextmanager
def running(
    command: list[str], checkout: Path = ROOT, stdout: int = subprocess.DEVNULL, stderr: int | None = None
) -> Iterator[subprocess.Popen[bytes]]:
    """`python -m` finds kitcore in the working folder first, so `checkout` chooses the version."""
    with subprocess.Popen(command, cwd=checkout, stdout=stdout, stderr=stderr) as process:
        try:
            yield process
        finally:
            process.terminate()


def cpu_seconds(process: psutil.Process) -> float:
    times = process.cpu_times()
    return float(times.user + times.system)


def cost_of(command: list[str], checkout: Path = ROOT) -> Cost:
    """By looking often. The system's own totals miss Ray's workers, and count this process's memory as the child's."""
    used: dict[int, float] = {}
    peak = 0
    with running(command, checkout) as process:
        watched = psutil.Process(process.pid)
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                peak = max(peak, watched.memory_info().rss)
                for each in (watched, *watched.children(recursive=True)):
                    used[each.pid] = cpu_seconds(each)
            time.sleep(_BETWEEN_LOOKS)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return Cost(sum(used.values()), peak / 2**20)
