"""`python -m benchmarks.faults`: many documents through a faulty provider, then each fault beside the peers."""

import argparse
import random
import sys
import time
from collections import Counter
from collections.abc import Awaitable, Callable
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import anyio

import kitcore
from kitcore import traces

from . import fake, peers
from .fake import Provider, marker, script, tickets
from .fake.protocols import OUTPUT
from .screen import Screen

FAULTY_SHARE, CONCURRENCY = 0.3, 64
MIXED = [*script.REPAIRABLE, *script.ENDLESS, *script.INVALID, *script.PASSING, *script.HOPELESS]
# Every client gets the same limit on silence. One that has not finished after PATIENCE seconds has hung.
SILENCE, PATIENCE = 3, 30
LIMITS = kitcore.Limits(first_event=SILENCE, idle=SILENCE, deadline=2 * SILENCE)


async def soak(provider: Provider, protocol: str, kind: str, count: int) -> tuple[dict[str, object], bool]:
    """Each document has its own right answer and token count, so a mix-up of two cannot pass."""
    chance, tag = random.Random(count), f"soak-{protocol}-{kind}-"
    faulty = set(chance.sample(range(count), round(count * FAULTY_SHARE)))
    faults = [chance.choice(MIXED) if n in faulty else "none" for n in range(count)]
    labels = [chance.choice(["refund", "replace"]) for _ in range(count)]
    documents = (
        tickets.document(
            kind, marker(tag=f"{tag}{n}", fault=faults[n], times=1, label=labels[n], tokens=1000 + n, delay=0.2)
        )
        for n in range(count)
    )
    # Wider than beside the peers, since a reply waits its turn among 64 on one event loop.
    limits = kitcore.Limits(first_event=10, idle=10, deadline=20)
    options = tickets.KINDS[kind].copy()
    options |= {"model": provider.model(protocol), "limits": limits, "concurrency": CONCURRENCY}
    seen, wrong, unanswered, started = Counter[int](), 0, set(), time.perf_counter()
    with TemporaryDirectory() as folder:
        trace = Path(folder, "trace.jsonl")
        with anyio.move_on_after(120 + count) as patience:
            async with kitcore.read_many(documents, trace=trace, **options) as results:
                async for result in results:
                    n = int("".join(filter(str.isdigit, result.source))) - 1
                    answer: Any = result.answer
                    seen[n] += 1
                    if result.status != "ok":
                        unanswered.add(n)
                    elif (answer.label, getattr(answer, "ref", f"{tag}{n}")) != (labels[n], f"{tag}{n}"):
                        wrong += 1
        usage = traces.summarise(trace).usage
    log = provider.log(tag)
    reported = [entry["tokens"] for entry in log if entry.get("tokens")]
    hopeless = {n for n, fault in enumerate(faults) if fault in script.HOPELESS}
    bad = {
        "lost": count - len(seen),
        "twice": seen.total() - len(seen),
        "wrong": wrong,
        "hung": int(patience.cancelled_caught),
        "unanswered without cause": len(unanswered - hopeless),
    }
    ours, theirs = (
        (usage.calls, usage.input_tokens, usage.output_tokens),
        (len(log), sum(reported), OUTPUT * len(reported)),
    )
    figures: dict[str, object] = {"documents": count, "with a fault": len(faulty), **bad}
    figures |= {"refused by the provider": len(hopeless), "most requests open": max(entry["open"] for entry in log)}
    figures |= {"trace: requests, tokens in, out": ours, "server: the same": theirs}
    return figures | {"seconds": round(time.perf_counter() - started)}, not any(bad.values()) and ours == theirs


async def _outcome(provider: Provider, tag: str, fault: str, read: Callable[[str], Awaitable[Any]]) -> str:
    """The fault strikes the first request only, unless no retry could help."""
    times = None if fault in script.HOPELESS or fault in script.FATAL else 1
    outcome = "hang"
    with anyio.move_on_after(PATIENCE):
        try:
            outcome = (
                "right" if (await read(marker(tag=f"{tag}.", fault=fault, times=times))).label == "refund" else "WRONG"
            )
        except Exception as error:
            outcome = "KEY SHOWN" if fake.KEY in str(error) else "error"
    return f"{outcome}, {len(provider.log(f'{tag}.'))}"


async def beside_peers(provider: Provider) -> list[list[str]]:
    async def ours(text: str) -> Any:
        result = await kitcore.read(text, schema=tickets.Ticket, model=provider.model(), limits=LIMITS)
        return result.raise_for_status().answer

    clients: dict[str, peers.Peer] = {"kitcore": ours}
    for name, make in {"instructor": peers.instructor, "pydantic-ai": peers.pydantic_ai}.items():
        clients[name] = make(provider, tickets.Ticket, timeout=SILENCE)
        clients[f"{name}, streamed"] = make(provider, tickets.Ticket, timeout=SILENCE, stream=True)
    faults, cells = [*MIXED, *script.FATAL], {}

    async def fill(number: int, name: str, fault: str) -> None:
        cells[name, fault] = await _outcome(provider, f"peer{number}-{fault}", fault, clients[name])

    for number, name in enumerate(clients):
        await fill(number, name, "none")
        # Runaway streams take much CPU, which could push other requests past their time limits.
        for group in ([f for f in faults if f in script.ENDLESS], [f for f in faults if f not in script.ENDLESS]):
            async with anyio.create_task_group() as tasks:
                for fault in group:
                    tasks.start_soon(fill, number, name, fault)
    rows = [[fault, *(cells[name, fault] for name in clients)] for fault in ("none", *faults)]
    return [["fault", *clients], *rows]


async def _main(count: int, with_peers: bool) -> bool:
    screen = Screen()
    with fake.serving() as provider:
        runs = {f"{p}, {kind}": await soak(provider, p, kind, count) for p in fake.MODELS for kind in tickets.KINDS}
        names = next(iter(runs.values()))[0]
        rows = [[name, *(str(figures[name]) for figures, _ in runs.values())] for name in names]
        screen.table(f"Mixed faults at concurrency {CONCURRENCY}", [["", *runs], *rows])
        if with_peers:
            screen.table("Each fault: the outcome, and the requests made", await beside_peers(provider))
    return all(passed for _, passed in runs.values())


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.faults", description=__doc__.partition(": ")[2])
    parser.add_argument("--documents", type=int, default=2000, metavar="N")
    parser.add_argument("--no-peers", action="store_true")
    args = parser.parse_args()
    if args.documents < 1:
        parser.error("--documents must be at least 1.")
    if not (args.no_peers or find_spec("pydantic_ai")):
        parser.error("The peers are not installed. Use `uv run --group peers`, or --no-peers.")
    return int(not anyio.run(_main, args.documents, not args.no_peers))


if __name__ == "__main__":
    sys.exit(main())
