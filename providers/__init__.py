"""The readers. The engine finds this package by name, and litellm is loaded only when a litellm model is asked for."""

from __future__ import annotations

from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager

import anyio

from kitcore._pipeline import PageReader
from kitcore._question import Reader
from kitcore._settings import Model, ModelRef, Options


@asynccontextmanager
async def open_readers(
    entries: Sequence[ModelRef], options: Options, cap: anyio.Semaphore
) -> AsyncIterator[tuple[list[Reader], PageReader | None]]:
    """The cascade's readers, and the first of them that can read a whole page."""
    async with AsyncExitStack() as exits:
        remote = []
        if models := [entry for entry in entries if isinstance(entry, Model)]:
            from .llm import open_models

            remote = await exits.enter_async_context(open_models(models, options, cap))
        readers: list[Reader] = []
        waiting = iter(remote)
        for entry in entries:
            if isinstance(entry, Model):
                readers.append(next(waiting))
            elif entry == "embedded":
                from .embedded import EmbeddedReader

                readers.append(EmbeddedReader(options.get("examples")))
            elif not isinstance(entry, str):
                readers.append(entry)
        yield readers, next(iter(remote), None)
