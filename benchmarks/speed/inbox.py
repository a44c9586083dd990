"""A folder of documents read with `--state`: again when nothing has changed, and on Ray."""

from importlib.util import find_spec

from . import inputs
from .bench import Bench, Row, Rows, Skipped
from .process import Cost, cost_of, read_command

FILES = 20_000


def _read(bench: Bench, state: str, *flags: object) -> Cost:
    return cost_of(read_command(bench.folder / "inbox", "--state", bench.folder / state, *flags))


def _first_read(bench: Bench) -> Cost:
    if bench.first_read is None:
        inputs.inbox(bench.folder / "inbox", bench.size(FILES))
        bench.first_read = _read(bench, "inbox.db")
    return bench.first_read


async def unchanged(bench: Bench) -> Rows:
    first = _first_read(bench)
    again = _read(bench, "inbox.db")
    measure = f"CPU for an unchanged inbox of {bench.size(FILES):,} files / its first read"
    yield Row(measure, again.cpu_seconds, first.cpu_seconds, "s", most=0.2)


async def on_ray(bench: Bench) -> Rows:
    measure = f"CPU of all Ray's processes, two workers, {bench.size(FILES):,} files / one process"
    if find_spec("ray") is None:
        yield Skipped(measure, "the extra `ray` is not installed.")
        return
    alone = _first_read(bench)
    spread = _read(bench, "ray.db", "--ray", "local", "--workers", 2)
    yield Row(measure, spread.cpu_seconds, alone.cpu_seconds, "s", most=1.4)
