"""`python -m benchmarks.speed`: kitcore beside its peers, each as a ratio taken in one run. Keep the machine idle."""

import argparse
import itertools
import json
import statistics
import subprocess
import sys
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import anyio

import kitcore

from . import fake, peers, stream
from .corpus import ROOT
from .fake import Provider, marker, tickets
from .screen import Screen

ROUNDS, WIDTH, CALLS = 5, 16, 320
Work = Callable[[], Awaitable[int]]


class Row(NamedTuple):
    """`most` and `least` bound the ratio of `ours` to `base`."""

    measure: str
    ours: float
    base: float
    unit: str
    most: float | None = None
    least: float | None = None

    def cells(self) -> list[str]:
        ratio = self.ours / self.base
        reach = f"at most {self.most}" if self.most else f"at least {self.least}" if self.least else ""
        met = (self.least or 0) <= ratio <= (self.most or ratio)
        figures = (f"{figure:,.{0 if figure >= 100 else 2}f} {self.unit}" for figure in (self.ours, self.base))
        return [self.measure, *figures, f"{ratio:.2f}", reach and f"{reach}: {'met' if met else 'NOT MET'}"]


async def _kitcore(sources: Iterable[Any], **options: Any) -> int:
    async with kitcore.read_many(sources, concurrency=WIDTH, **options) as results:
        return sum([bool(result.raise_for_status()) async for result in results])


async def _peer(read: peers.Peer, texts: Sequence[str]) -> int:
    async def work(share: Sequence[str]) -> None:
        for text in share:
            await read(text)

    async with anyio.create_task_group() as tasks:
        for start in range(WIDTH):
            tasks.start_soon(work, texts[start::WIDTH])
    return len(texts)


async def _cpu_ms(*works: Work) -> list[float]:
    """Each work's median CPU time an item. They take turns, and a first round that loads code is left out."""
    times: list[list[float]] = [[] for _ in works]
    for _ in range(1 + ROUNDS):
        for work, taken in zip(works, times, strict=True):
            started = time.process_time()
            count = await work()
            taken.append(1000 * (time.process_time() - started) / count)
    return [statistics.median(taken[1:]) for taken in times]


@dataclass
class Bench:
    provider: Provider
    folder: Path

    def _calls(self, kind: str, texts: Iterable[str]) -> Work:
        options = tickets.KINDS[kind] | {"model": self.provider.model(), "trace": self.folder / "trace.jsonl"}
        return partial(_kitcore, [tickets.document(kind, text) for text in texts], **options)

    async def calls(self) -> AsyncIterator[Row]:
        texts = [f"Parcel {n} came late. {marker(chunks=40)}" for n in range(CALLS)]
        short = partial(_peer, peers.instructor(self.provider, tickets.Verdict), texts)
        ours, theirs = await _cpu_ms(self._calls("usecase", texts), short)
        yield Row("CPU a short call, traced / instructor", ours, theirs, "ms", most=1.25)
        long = partial(_peer, peers.pydantic_ai(self.provider, tickets.Ticket, stream=True), texts)
        ours, theirs = await _cpu_ms(self._calls("schema", texts), long)
        yield Row("CPU a guarded stream of 40 chunks / pydantic-ai", ours, theirs, "ms", most=1.0)

    async def documents(self) -> AsyncIterator[Row]:
        pages, meters, serial = stream.documents(), stream.documents(["interval_gap"]), itertools.count()
        sample = list(itertools.islice(pages, 384))
        batches = iter([list(itertools.islice(each, 1920)) for each in (pages, pages, meters) * (1 + ROUNDS)])

        async def read(*, stored: bool) -> int:
            state = self.folder / f"{next(serial)}.db" if stored else None
            return await _kitcore(iter(next(batches)), model="embedded", state=state)

        peer = partial(_peer, peers.instructor(self.provider, tickets.Verdict), sample)
        times = await _cpu_ms(partial(read, stored=False), *[partial(read, stored=True)] * 2, peer)
        plain, stored, meter, theirs = (1000 / each for each in times)
        yield Row("Documents a CPU second, embedded / instructor", plain, theirs, "/s", least=5)
        yield Row("The same with state= / without", stored, plain, "/s", least=0.5)
        yield Row("Meter snapshots alone with state= / all four", meter, stored, "/s")

    async def lag(self) -> AsyncIterator[Row]:
        texts, worst = list(itertools.islice(stream.documents(), 3840)), 0.0

        async def tick() -> None:
            nonlocal worst
            while True:
                before = time.perf_counter()
                await anyio.sleep(0.01)
                worst = max(worst, time.perf_counter() - before - 0.01)

        async with anyio.create_task_group() as tasks:
            tasks.start_soon(tick)
            await _kitcore(texts, model="embedded")
            tasks.cancel_scope.cancel()
        yield Row("A timer's worst delay during a run / a second", 1000 * worst, 1000, "ms")

    async def throughput(self) -> AsyncIterator[Row]:
        peer = peers.instructor(self.provider, tickets.Verdict)
        await self._calls("usecase", ["The first call loads code."])()
        await peer("So does this.")
        for name, first, ours in (
            ("Throughput at 200 ms replies / ideal", 0.2, True),
            ("The same with one 5 s reply / ideal", 5, True),
            ("Stock instructor at 200 ms replies / ideal", 0.2, False),
        ):
            delays = [first, *[0.2] * (50 * WIDTH - 1)]
            texts = [f"{n} {marker(delay=delay)}" for n, delay in enumerate(delays)]
            work = self._calls("usecase", texts) if ours else partial(_peer, peer, texts)
            started = time.perf_counter()
            rate = await work() / (time.perf_counter() - started)
            yield Row(name, rate, WIDTH / statistics.mean(delays), "/s", least=0.9 if ours else None)

    async def start(self) -> AsyncIterator[Row]:
        page = min((ROOT / "corpora" / "data" / "credit_refund").glob("*.md"))
        timed = "import time; t = time.perf_counter(); import {}; print(time.perf_counter() - t)"
        rounds = []
        for _ in range(ROUNDS):
            started = time.perf_counter()
            _python("-m", "kitcore", "read", str(page), "--model", "embedded")
            cold = time.perf_counter() - started
            rounds.append([cold, *(float(_python("-c", timed.format(name))) for name in ("kitcore", "litellm"))])
        cold, ours, theirs = map(statistics.median, zip(*rounds, strict=True))
        yield Row("import kitcore / import litellm", ours, theirs, "s", most=0.1)
        yield Row("A cold `kitcore read` / import litellm", cold, theirs, "s", most=1.0)

    async def scale(self) -> AsyncIterator[Row]:
        few, many = (json.loads(_python("-m", stream.__name__, str(count))) for count in (10_000, 100_000))
        yield Row("Time, 100,000 documents / 10,000", many["seconds"], few["seconds"], "s", most=11)
        yield Row("Peak memory, the same", many["memory"], few["memory"], "MB", most=1.25)


PARTS = ("start", "scale", "lag", "documents", "calls", "throughput")


def _python(*arguments: str) -> str:
    return subprocess.run([sys.executable, *arguments], check=True, stdout=subprocess.PIPE, text=True, cwd=ROOT).stdout


async def _main(parts: Sequence[str]) -> None:
    screen, rows = Screen(), []
    with fake.serving() as provider, TemporaryDirectory() as folder:
        for part in parts:
            print(f"Timing {part}", file=sys.stderr)
            rows += [row.cells() async for row in getattr(Bench(provider, Path(folder)), part)()]
    screen.table("Speed", [["measure / baseline", "kitcore", "baseline", "ratio", "reach"], *rows])


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__.partition(": ")[2])
    parser.add_argument("--only", action="append", choices=PARTS, help="may be repeated")
    parts = parser.parse_args().only or PARTS
    if "calls" in parts and not find_spec("pydantic_ai"):
        parser.error("The peers are not installed. Use `uv run --group peers`.")
    anyio.run(_main, parts)


if __name__ == "__main__":
    main()
