"""How long a host's event loop, or a person who presses Ctrl-C, waits while something large is read."""

import itertools
import signal
import subprocess
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import anyio
import psutil

from . import inputs
from .bench import Bench, Row, Rows, Skipped, read_all
from .process import cost_of, cpu_seconds, read_command, running

_TICK = 0.005
_INTERRUPTED = 130


async def _worst_stall(sources: Iterable[Any]) -> float:
    worst = 0.0

    async def tick() -> None:
        nonlocal worst
        while True:
            before = time.perf_counter()
            await anyio.sleep(_TICK)
            worst = max(worst, time.perf_counter() - before - _TICK)

    async with anyio.create_task_group() as tasks:
        tasks.start_soon(tick)
        await anyio.sleep(_TICK)
        await read_all(sources, model="embedded")
        await anyio.sleep(2 * _TICK)
        tasks.cancel_scope.cancel()
    return worst


async def rows(bench: Bench) -> Rows:
    await read_all(itertools.islice(inputs.documents(), 40), model="embedded")  # loads the code and the weights
    count, charges, notes = bench.size(20_000), bench.size(20_000), bench.size(2_000)
    cases: dict[str, Path | str] = {
        f"a table of {count:,} rows": inputs.promises_csv(bench.folder, count),
        f"a page of {charges:,} lines": inputs.account(notes=10, charges=charges),
        f"an account of {notes:,} notes": inputs.account(notes),
    }
    for name, source in cases.items():
        yield Row(f"The loop's worst stall, {name} / a second", await _worst_stall([source]), 1, "s", most=0.1)


def _seconds_to_exit(path: Path, after_cpu_seconds: float) -> float | None:
    """`None` if the run ended by itself."""
    with running(read_command(path), stderr=subprocess.DEVNULL) as process:
        watched = psutil.Process(process.pid)
        while process.poll() is None and cpu_seconds(watched) < after_cpu_seconds:
            time.sleep(_TICK)
        pressed = time.perf_counter()
        process.send_signal(signal.SIGINT)
        status = process.wait()
    return time.perf_counter() - pressed if status == _INTERRUPTED else None


async def interrupt(bench: Bench) -> Rows:
    if signal.getsignal(signal.SIGINT) == signal.SIG_IGN:  # as in a background job, whose children would inherit that
        signal.signal(signal.SIGINT, signal.default_int_handler)
    count = bench.size(200_000)
    start_up = cost_of(read_command(inputs.promises_csv(bench.folder, 1))).cpu_seconds
    path = inputs.promises_csv(bench.folder, count)
    waits = [_seconds_to_exit(path, start_up + later * bench.scale) for later in (0.2, 2, 6)]
    measure = f"From Ctrl-C to exit, a table of {count:,} rows, worst of three / a second"
    worst = max(filter(None, waits), default=None)
    yield Skipped(measure, "every run ended first.") if worst is None else Row(measure, worst, 1, "s", most=1)
