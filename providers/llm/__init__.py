"""Any litellm model as a reader.

reader     what to ask, behind the reply cache
call       the attempts: instructor builds each request and validates its response, and tenacity repeats
seam       send(Request) -> Reply, which is  pacing(budget(meter(tape(wire or batch))))  or a dry run
"""

from __future__ import annotations

from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from typing import TYPE_CHECKING, Any

import anyio.to_thread

from kitcore.types import Limits, Model

from ..litellm_internals import litellm_in_use
from .budget import Allowance, Budget
from .cache import Cache

if TYPE_CHECKING:
    from .reader import ModelReader


@asynccontextmanager
async def open_models(
    models: Sequence[Model], options: Mapping[str, Any], concurrency: int, budget: Allowance | None
) -> AsyncIterator[list[ModelReader]]:
    """The models share one cache and one budget, which is their own unless one is given."""
    limits = options.get("limits") or Limits()
    dry_run = options.get("dry_run")
    async with litellm_in_use(preload=f"{__name__}.assembly"), AsyncExitStack() as exits:
        from .assembly import Run, reader_of

        cache = await anyio.to_thread.run_sync(Cache, options.get("cache"), dry_run is not None)
        exits.callback(cache.close)
        run = Run(limits, budget or Budget(limits, cache), cache, concurrency, dry_run, options.get("batch"))
        yield [reader_of(model, run, exits) for model in models]
