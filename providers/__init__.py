"""The readers. litellm is loaded only when a litellm model is asked for, and numpy only for a reader that needs it."""

from __future__ import annotations

from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any

from kitcore.types import Model, ModelRef, PageReader, Reader

from .identity import identity_of, taught_texts
from .llm import open_models
from .llm.budget import Allowance
from .local import local_reader
from .remembering import remembering
from .trust import Trust, stand_in, trusted

__all__ = ["Allowance", "Trust", "identity_of", "open_readers", "remembering", "stand_in", "taught_texts", "trusted"]


@asynccontextmanager
async def open_readers(
    entries: Sequence[ModelRef], options: Mapping[str, Any], concurrency: int, budget: Allowance | None = None
) -> AsyncIterator[list[Reader | PageReader]]:
    """The cascade's readers, in order. "none" has none."""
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
            elif not isinstance(entry, str):
                readers.append(entry)
            elif entry != "none":
                readers.append(local_reader(entry, options.get("examples")))
        yield readers
