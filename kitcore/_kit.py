"""`Kit`, and the two one-call forms of it."""

from __future__ import annotations

import importlib
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager
from datetime import date, datetime
from functools import partial
from typing import Self, Unpack

import anyio

from . import _registry
from ._cascade import Cascade
from ._errors import ConfigError
from ._fanout import Sources, fan_out, prepare, prepare_each
from ._pipeline import Pipeline, Source
from ._result import Result
from ._settings import Options, check, model_entries
from ._trace import Tracer

DEFAULT_CONCURRENCY = 16


class Kit:
    """One concurrency cap, budget, cache and history for many reads. Use it with `async with`."""

    def __init__(self, **options: Unpack[Options]) -> None:
        check(options)
        self._entries = model_entries(options)
        # A host's logger may print the locals of every frame in a traceback. `Model` keeps the key out of its repr.
        options.pop("api_key", None)
        self._options = options
        self._concurrency = options.get("concurrency") or DEFAULT_CONCURRENCY
        self._as_of = as_moment(options.get("as_of"))
        self._chosen = _registry.chosen(options.get("usecase"))
        self._usecases = [] if options.get("schema") else self._chosen or list(_registry.installed().values())
        # A shared rulebook may have tables for use cases that this Kit does not read.
        everything = [*_registry.installed().values(), *self._chosen] if options.get("rulebook") else self._usecases
        self._rulebooks = _registry.rulebooks(everything, options.get("rulebook"))
        self._exits = AsyncExitStack()
        self._open: Pipeline | None = None

    async def __aenter__(self) -> Self:
        from .store import Ledger

        if self._open is not None:
            raise ConfigError("This Kit is already open.")
        options, dry = self._options, self._options.get("dry_run") is not None
        cap = anyio.Semaphore(self._concurrency, fast_acquire=True)
        async with AsyncExitStack() as exits:
            providers = importlib.import_module("kitcore.providers")
            readers, page_reader = await exits.enter_async_context(providers.open_readers(self._entries, options, cap))
            tracer = Tracer(None if dry else options.get("trace"))
            exits.callback(tracer.close)
            ledger = await Ledger.open(options.get("state"), dry=dry)
            exits.callback(ledger.close)
            self._open = Pipeline(
                usecases=self._usecases,
                forced=len(self._chosen) == 1,
                rulebooks=self._rulebooks,
                cascade=Cascade(readers, cap),
                page_reader=page_reader,
                ledger=ledger,
                tracer=tracer,
                schema=options.get("schema"),
                extract=bool(options.get("extract")),
                as_of=self._as_of,
            )
            self._exits = exits.pop_all()
        return self

    async def __aexit__(self, *exc_info: object) -> None:
        self._open = None
        with anyio.CancelScope(shield=True):
            await self._exits.aclose()

    @property
    def _pipeline(self) -> Pipeline:
        if self._open is None:
            raise ConfigError("Open the Kit first: `async with kitcore.Kit(...) as kit:`.")
        return self._open

    async def read(self, source: Source) -> Result:
        """Read one document: a `Path` is a file, a `str` is text, and a record is taken as it is."""
        pipeline = self._pipeline
        jobs = await prepare(pipeline, source)
        if len(jobs) > 1:
            name = jobs[0].source.rpartition("#")[0]
            raise ConfigError(f"{name} holds {len(jobs)} records, and read returns one result. Use read_many.")
        [job] = jobs
        return await pipeline.hand_over(job, await pipeline.finish(job, await pipeline.read(job)))

    def read_many(self, sources: Sources) -> AbstractAsyncContextManager[AsyncIterator[Result]]:
        """Read documents concurrently. Results come as they finish, and leaving the block cancels the rest."""
        # More jobs than the cap are under way, so that those waiting for an earlier snapshot leave no reader idle.
        return fan_out(self._pipeline, sources, partial(prepare_each, self._pipeline), 4 * self._concurrency)


async def read(source: Source, **options: Unpack[Options]) -> Result:
    """Read one document: a `Path` is a file, a `str` is text, and a record is taken as it is."""
    kit = Kit(**options)
    del options  # it may hold a key
    async with kit:
        return await kit.read(source)


@asynccontextmanager
async def read_many(sources: Sources, **options: Unpack[Options]) -> AsyncIterator[AsyncIterator[Result]]:
    """`async with read_many(paths) as results: async for result in results: ...`"""
    kit = Kit(**options)
    del options  # it may hold a key
    async with kit, kit.read_many(sources) as results:
        yield results


def as_moment(given: str | date | datetime | None, name: str = "as_of") -> datetime | None:
    from .layout._values import Spelling, parse_moment

    if given is None or isinstance(given, datetime):
        return given
    if given in ("now", "today"):
        return datetime.now().astimezone().replace(microsecond=0)
    try:
        return parse_moment(str(given), Spelling())
    except ValueError:
        raise ConfigError(f"{name} is {given!r}. Write it as 2026-08-20, 2026-08-20T14:00+10:00 or now.") from None
