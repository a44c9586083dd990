"""Any litellm model as a reader.

reader → prompt → call (retries, with flow and budget) → instructor → wire (one request, under guard) → repair
"""

from __future__ import annotations

from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from typing import TYPE_CHECKING, Any

import anyio
import anyio.to_thread

from kitcore.types import Limits, Model

from .budget import Budget, shared
from .cache import Cache
from .runtime import litellm_in_use

if TYPE_CHECKING:
    from .reader import ModelReader


@asynccontextmanager
async def open_models(
    models: Sequence[Model], options: Mapping[str, Any], concurrency: int
) -> AsyncIterator[list[ModelReader]]:
    """The models share one budget and one cache."""
    limits, dry_run = options.get("limits") or Limits(), options.get("dry_run")
    async with AsyncExitStack() as exits:
        await exits.enter_async_context(litellm_in_use())
        from .call import Caller
        from .reader import ModelReader

        cache = await anyio.to_thread.run_sync(Cache, options.get("cache"), dry_run is not None)
        exits.callback(cache.close)
        budget = shared.get() or Budget(limits, cache)
        yield [ModelReader(Caller(model, limits, budget, concurrency), cache, dry_run) for model in models]
