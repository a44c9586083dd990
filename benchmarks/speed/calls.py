"""Beside stock instructor and pydantic-ai, against a loopback provider in a process of its own."""

import itertools
import statistics
import time
from collections.abc import Iterable, Sequence
from functools import partial
from importlib.util import find_spec

import anyio

from .. import fake, peers
from ..fake import Provider, invoices, marker, tickets
from . import inputs
from .bench import WIDTH, Bench, Row, Rows, Skipped, Work, read_all


async def _peer(read: peers.Peer, texts: Sequence[str]) -> int:
    waiting = iter(texts)

    async def work() -> None:
        for text in waiting:
            await read(text)

    async with anyio.create_task_group() as tasks:
        for _ in range(WIDTH):
            tasks.start_soon(work)
    return len(texts)


def _traced(bench: Bench, provider: Provider, sources: Iterable[object], **options: object) -> Work:
    return partial(read_all, list(sources), model=provider.model(), trace=bench.folder / "trace.jsonl", **options)


def _labels(bench: Bench, provider: Provider, texts: Iterable[str]) -> Work:
    return _traced(bench, provider, (tickets.document("usecase", text) for text in texts), usecase=tickets.Tickets)


async def documents(bench: Bench) -> Rows:
    count, pages = bench.size(1_152), inputs.documents()
    batches = iter([list(itertools.islice(pages, count)) for _ in range(1 + bench.rounds)])

    async def ours() -> int:
        return await read_all(iter(next(batches)), model="embedded")

    with fake.serving() as provider:
        sample = list(itertools.islice(pages, bench.size(192)))
        times = await bench.cpu_ms(ours, partial(_peer, peers.instructor(provider, tickets.Verdict), sample))
    embedded, theirs = (1000 / each for each in times)
    yield Row("Documents a CPU second, embedded / instructor at one call each", embedded, theirs, "/s", least=8)


async def cpu(bench: Bench) -> Rows:
    numbers = range(bench.size(192))
    with fake.serving() as provider:
        texts = [f"Parcel {n} came late. {marker(chunks=40)}" for n in numbers]
        stock = partial(_peer, peers.instructor(provider, tickets.Verdict), texts)
        ours, theirs = await bench.cpu_ms(_labels(bench, provider, texts), stock)
        yield Row("CPU a label call, traced / instructor", ours, theirs, "ms", most=1.1)

        pages = [invoices.page(n) for n in numbers]
        stock = partial(_peer, peers.instructor(provider, invoices.Invoice), pages)
        ours, theirs = await bench.cpu_ms(_traced(bench, provider, pages, schema=invoices.Invoice), stock)
        yield Row("CPU a schema= call, traced, each value quoted / instructor", ours, theirs, "ms", most=1.1)

        measure = "CPU a guarded stream of 40 chunks / pydantic-ai"
        if find_spec("pydantic_ai") is None:
            yield Skipped(measure, "pydantic-ai is not installed. Use `uv run --group peers`.")
            return
        stock = partial(_peer, peers.pydantic_ai(provider, tickets.Ticket, stream=True), texts)
        ours, theirs = await bench.cpu_ms(_traced(bench, provider, texts, schema=tickets.Ticket), stock)
        yield Row(measure, ours, theirs, "ms", most=1)


async def throughput(bench: Bench) -> Rows:
    async def row(measure: str, work: Work, delays: Sequence[float], least: float | None) -> Row:
        started = time.perf_counter()
        rate = await work() / (time.perf_counter() - started)
        return Row(measure, rate, WIDTH / statistics.mean(delays), "/s", least=least)

    def texts(delays: Sequence[float]) -> list[str]:
        return [f"Parcel {n} came late. {marker(delay=delay)}" for n, delay in enumerate(delays)]

    even = [0.2] * (bench.size(50) * WIDTH)
    one_slow = [5 * bench.scale, *even[1:]]
    with fake.serving() as provider:
        peer = peers.instructor(provider, tickets.Verdict)
        await _labels(bench, provider, ["The first call loads code."])()
        await peer("So does this.")
        yield await row("Calls at concurrency 16 and 200 ms / ideal", _labels(bench, provider, texts(even)), even, 0.9)
        yield await row(
            "The same with one slow reply / ideal", _labels(bench, provider, texts(one_slow)), one_slow, 0.9
        )
        yield await row("The same for stock instructor / ideal", partial(_peer, peer, texts(even)), even, None)
