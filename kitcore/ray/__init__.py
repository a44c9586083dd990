"""`read_many` on Ray's workers. This needs the extra `ray`; docs/scale.md describes it."""

from __future__ import annotations

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.util import find_spec
from typing import Unpack

from .._options import Options
from .._sources import Jobs, Sources
from ..engine import fan_out
from ..types import ConfigError, Result

__all__ = ["read_many"]


@asynccontextmanager
async def read_many(
    sources: Sources, *, address: str = "local", workers: int | None = None, **options: Unpack[Options]
) -> AsyncIterator[AsyncIterator[Result]]:
    """As `kitcore.read_many`. `address` is a Ray cluster's, or "local" to start one on this machine.

    If this process is already connected to Ray, that cluster is used and left running.
    `workers` is by default the cluster's CPU count, and never more than `concurrency`.
    """
    if not address:
        raise ConfigError('The Ray address is empty. Give a cluster\'s, or "local".')
    if workers is not None and (not isinstance(workers, int) or workers < 1):
        raise ConfigError(f"workers must be a whole number of at least 1, not {workers!r}.")
    if find_spec("ray") is None:
        raise ConfigError("Reading on Ray needs the package ray. Install kitcore with its extra `ray`.")
    from ._driver import Driver

    driver = Driver(options)
    del options  # it may hold a key
    rounds = [Jobs(each, driver.prepare, driver.as_copies) for each in (sources, driver.absent())]
    async with driver.running(address, workers), fan_out(driver, *rounds, window=driver.window) as results:
        yield results
