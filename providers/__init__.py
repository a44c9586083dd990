"""The readers. litellm is loaded only when a litellm model is asked for."""

from __future__ import annotations

from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any

from kitcore.types import Model, ModelRef, PageReader, Reader


@asynccontextmanager
async def open_readers(
    entries: Sequence[ModelRef], options: Mapping[str, Any], concurrency: int
) -> AsyncIterator[list[Reader | PageReader]]:
    """The cascade's readers, in order."""
    async with AsyncExitStack() as exits:
        remote = []
        if models := [entry for entry in entries if isinstance(entry, Model)]:
            from .llm import open_models

            remote = await exits.enter_async_context(open_models(models, options, concurrency))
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
