"""`python -m benchmarks.speed`: runs the parts, and prints each row as soon as it is measured."""

import argparse
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import anyio

from . import __doc__ as about
from . import calls, features, inbox, stalls, start, tables
from .bench import HEADING, Bench

# Those that import litellm come last: collecting its objects' garbage would count as the others' stalls and time.
PARTS = {
    "start": start.rows,
    "stalls": stalls.rows,
    "interrupt": stalls.interrupt,
    "features": features.rows,
    "table": tables.promises,
    "nem12": tables.nem12,
    "inbox": inbox.unchanged,
    "ray": inbox.on_ray,
    "documents": calls.documents,
    "calls": calls.cpu,
    "throughput": calls.throughput,
}


async def _run(parts: Sequence[str], scale: float) -> None:
    print(HEADING, flush=True)
    with TemporaryDirectory() as folder:
        bench = Bench(Path(folder), scale)
        for part in parts:
            async for row in PARTS[part](bench):
                print(row, flush=True)


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=about)
    parser.add_argument("--only", action="append", choices=PARTS, help="run this part alone; may be repeated")
    parser.add_argument("--scale", type=float, default=1, metavar="FRACTION", help="shrink every size, as with 0.1")
    given = parser.parse_args(argv)
    if not 0 < given.scale <= 1:
        parser.error("--scale is a fraction above 0 and at most 1.")
    chosen = [part for part in PARTS if part in (given.only or PARTS)]
    anyio.run(_run, chosen, given.scale)


if __name__ == "__main__":
    main()
