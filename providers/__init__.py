"""The readers. litellm is loaded only when a litellm model is asked for."""

from __future__ import annotations

from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any

from kitcore.types import Model, ModelRef, PageReader, Reader

from .llm import open_models
from .llm.budget import Allowance

__all__ = ["Allowance", "open_readers"]


@asynccontextmanager
async def open_readers(
    entries: Sequence[ModelRef], options: Mapping[str, Any], concurrency: int, budget: Allowance | None = None
) -> AsyncIterator[list[Reader | PageReader]]:
    """The cascade's readers, in order."""
    async with AsyncExitStack() as exits:
        remote = []
        models = [entry for entry in entries if isinstance(entry, Model)]
        if models:
            remote = await exits.enter_async_context(open_models(models, options, concurrency, budget))
        readers: list[Reader | PageReader] = []
        waiting = iter(remote)
        for entry in entries:
            if isinstance(entry, Model):
                readers.append(next(waiting))
            elif entry == "embedded":
                from .embedded import EmbeddedReader

                readers.append(EmbeddedReader(options.get("examples")))
            elif not isinstance(entry, str):
                readers.append(entry)
        yield readers
