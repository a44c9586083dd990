"""`Kit`, which wires the parts to the engine, and the two one-call forms of it."""

from __future__ import annotations

from collections.abc import AsyncIterator, Collection
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager
from typing import Any, Generic, Self, Unpack, overload

import anyio
from typing_extensions import TypeVar

from . import registry
from ._calibration import Calibration, MadeWith, Oversight
from ._inbox import Inbox, Skipping
from ._options import Options, Settings, as_moment, check, model_entries
from ._otel import OtelSink
from ._setting import Setting, is_knowable
from ._shelf import Kept, Shelf
from ._sources import Jobs, Sources, as_copies
from .engine import Cascade, Job, Parser, Pipeline, Sink, Tracer, fan_out
from .extract import RecordPages, SchemaCase, SchemaParser
from .formats import Loader, Source, frame_rows, is_frame
from .layout import UseCaseParser
from .providers import Allowance, open_readers, stand_in, trusted
from .rulebooks import rulebooks
from .store import Ledger, Terms, digest
from .traces import TraceFile
from .types import AnyUseCase, ConfigError, Model, Result, reader_name

DEFAULT_CONCURRENCY = 16
# A batch job holds only the calls that are waiting together.
BATCH_CONCURRENCY = 10_000
AnswerT = TypeVar("AnswerT", default=Any)


class Kit(Generic[AnswerT]):
    """One concurrency cap, budget, cache and history for many reads. Use it with `async with`."""

    _only_new = False

    def __init__(self, *, schema: type[AnswerT] | None = None, **settings: Unpack[Settings]) -> None:
        options: Options = {**settings, "schema": schema}
        del settings
        check(options)
        self._entries = model_entries(options)
        # A host's logger may print the locals of every frame in a traceback. `Model` keeps the key out of its repr.
        options.pop("api_key", None)
        self._options = options
        usual = BATCH_CONCURRENCY if options.get("batch") else DEFAULT_CONCURRENCY
        self._concurrency = options.get("concurrency") or usual
        self._loader = Loader(as_of=as_moment(options.get("as_of")), encoding=options.get("encoding"))
        self._parser = self._make_parser()
        self._calibration = self._load_calibration()
        self._exits = AsyncExitStack()
        self._open: Pipeline | None = None
        self._inbox: Inbox | None = None

    def _make_parser(self) -> Parser:
        options, given = self._options, self._options.get("rulebook")
        each_row, send_contacts = bool(options.get("each_row")), bool(options.get("send_contacts"))
        self._usecases: list[AnyUseCase]
        if options["schema"] is not None:
            case = SchemaCase(options["schema"])
            self._usecases = [case]
            self._rulebooks = rulebooks(self._usecases, given)
            return SchemaParser(case, self._rulebooks[case.name], each_row, send_contacts)
        chosen, installed = registry.chosen(options.get("usecase")), registry.installed
        self._usecases = chosen or list(installed().values())
        # A shared rulebook may have tables for use cases that this Kit does not read.
        self._rulebooks = rulebooks([*installed().values(), *chosen] if given else self._usecases, given)
        pages = RecordPages(self._usecases, self._rulebooks, send_contacts) if options.get("extract") else None
        return UseCaseParser(self._usecases, self._rulebooks, forced=len(chosen) == 1, pages=pages)

    def _load_calibration(self) -> Calibration | None:
        path = self._options.get("calibration")
        if path is None:
            return None
        calibration = Calibration.load(path)
        calibration.check(self._made_with(calibration.made_with))
        return calibration

    def _made_with(self, names: Collection[str | None]) -> dict[str, MadeWith]:
        named = [usecase for usecase in self._usecases if usecase.name in names]
        return {
            each.name: MadeWith.of(each, self._rulebooks[each.name], self._entries, self._options) for each in named
        }

    async def __aenter__(self) -> Self:
        return await self._start()

    async def _start(self, budget: Allowance | None = None, tracer: Tracer | None = None) -> Self:
        """A worker is given the budget and the tracer of the run that it is part of."""
        if self._open is not None:
            raise ConfigError("This Kit is already open.")
        options, dry = self._options, self._options.get("dry_run") is not None
        calibration = self._calibration
        cap = anyio.Semaphore(self._concurrency, fast_acquire=True)
        async with AsyncExitStack() as exits:
            opening = open_readers(self._entries, options, self._concurrency, budget)
            self._readers = await exits.enter_async_context(opening)
            trust = calibration.trust if calibration else None
            readers = trusted(self._entries, self._readers, trust, options.get("examples"))
            cascade = Cascade(readers, cap, stand_in(self._entries, trust, options.get("examples")))
            oversight = Oversight(options.get("audit") or 0, calibration.made_with if calibration else None)
            tracer = tracer or Tracer([] if dry else self._sinks(exits))
            terms = Terms(dry, bool(options.get("defer_reporting")), self._only_new, self._recipe())
            ledger = self._ledger = await Ledger.open(options.get("state"), terms)
            exits.push_async_callback(ledger.close)
            self._open = Pipeline(self._loader, self._parser, cascade, self._rulebooks, ledger, tracer, oversight)
            self._inbox = self._inbox_of(self._open, terms)
            self._exits = exits.pop_all()
        return self

    def _inbox_of(self, pipeline: Pipeline, terms: Terms) -> Inbox | None:
        """Where unchanged files can be skipped."""
        cases, entries, options = self._usecases, self._entries, self._options
        if options.get("state") is None or terms.dry or terms.only_new or not is_knowable(cases, entries):
            return None
        setting = Setting(cases, entries, options, self._rulebooks, self._loader, self._calibration, terms.recipe)
        return Inbox(pipeline, self._ledger, {case.name: case for case in cases}, setting, terms.deferred)

    def _recipe(self) -> str:
        """All but the page that shapes a filled schema. While it is the same, a stored page is not sent again."""
        parser = self._parser
        if not isinstance(parser, SchemaParser):
            return ""
        readers = [
            (each.name, each.api_base) if isinstance(each, Model) else reader_name(each) for each in self._entries
        ]
        return digest(
            repr((parser.case.form.whole.model_json_schema(), readers, parser.rulebook, parser.send_contacts))
        )

    def _sinks(self, exits: AsyncExitStack) -> list[Sink]:
        trace = self._options.get("trace")
        file = None if trace is None or callable(trace) else TraceFile(trace)
        sinks: list[Sink] = [trace] if callable(trace) else []
        for sink in (file, OtelSink.of_host()):
            if sink is not None:
                exits.callback(sink.close)
                sinks.append(sink.write)
        return sinks

    async def __aexit__(self, *exc_info: object) -> None:
        self._open = None
        with anyio.CancelScope(shield=True):
            await self._exits.aclose()

    @property
    def _pipeline(self) -> Pipeline:
        if self._open is None:
            raise ConfigError("Open the Kit first: `async with kitcore.Kit(...) as kit:`.")
        return self._open

    async def read(self, source: Source) -> Result[AnswerT]:
        """Read one document. A `Path` is a file, a `str` is text, and docs/api.md lists the other sources."""
        pipeline = self._pipeline
        jobs = await pipeline.prepare(source, list)
        if len(jobs) > 1:
            name = jobs[0].source.rpartition("#")[0]
            raise ConfigError(f"{name} holds {len(jobs)} records, and read returns one result. Use read_many.")
        job = await pipeline.read(jobs[0])
        return await pipeline.hand_over(job, await pipeline.finish(job))

    def read_many(self, sources: Sources) -> AbstractAsyncContextManager[AsyncIterator[Result[AnswerT]]]:
        """Read documents concurrently. Results come as they finish, and leaving the block cancels the rest."""
        if self._options["schema"] is not None and is_frame(sources):
            sources = frame_rows(sources)  # a schema describes one text, so many results means one for each row
        jobs = Skipping(sources, self._inbox) if self._inbox else Jobs(sources, self._prepare, as_copies)
        absent = Jobs(self._absent(), self._prepare, as_copies)
        # More jobs than the cap are under way, so that those waiting for an earlier snapshot leave no reader idle.
        return fan_out(self._pipeline, jobs, absent, window=4 * self._concurrency)

    async def _absent(self) -> AsyncIterator[Source]:
        async for record in self._ledger.absent(self._usecases):
            yield record

    async def _prepare(self, sources: AsyncIterator[Source], shelf: Shelf) -> AsyncIterator[tuple[Source, Kept[Job]]]:
        pipeline = self._pipeline
        async for source in sources:
            yield source, await pipeline.prepare(source, shelf.keep)


@overload
async def read(source: Source, *, schema: type[AnswerT], **settings: Unpack[Settings]) -> Result[AnswerT]: ...
@overload
async def read(source: Source, *, schema: None = None, **settings: Unpack[Settings]) -> Result: ...
async def read(source: Source, *, schema: Any = None, **settings: Unpack[Settings]) -> Result:
    """Read one document. A `Path` is a file, a `str` is text, and docs/api.md lists the other sources."""
    kit = Kit(schema=schema, **settings)
    del settings  # it may hold a key
    async with kit:
        return await kit.read(source)


@asynccontextmanager
async def read_many(
    sources: Sources, *, schema: type[AnswerT] | None = None, **settings: Unpack[Settings]
) -> AsyncIterator[AsyncIterator[Result[AnswerT]]]:
    """`async with read_many(paths) as results: async for result in results: ...`"""
    kit = Kit(schema=schema, **settings)
    del settings  # it may hold a key
    async with kit, kit.read_many(sources) as results:
        yield results
