"""One source's way to its results.

    prepare   Load the source, parse it into records, and have each use case choose (`ask`) its passages of prose.
    read      Have the readers label those passages. A page that no parser knows is first filled into a record.
              Only this stage waits on a model.
    finish    Run the rules, by way of the ledger if the use case has a history.

Each stage takes a frozen `Job` and returns it with what the stage found.
"""

from __future__ import annotations

import itertools
import os
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from typing import Any, TypeVar

import anyio.lowlevel
import anyio.to_thread

from ..types import (
    NO_USAGE,
    AnyUseCase,
    ConfigError,
    Document,
    DocumentError,
    Doubt,
    Notice,
    Origin,
    Passage,
    Reading,
    Record,
    Report,
    Result,
    Rulebook,
    Usage,
)
from ._cascade import Cascade
from ._judge import judge
from ._parts import Found, Ledger, Loader, Parser, Snapshot, Trail, Unparsed, Unreadable
from ._seat import why_it_failed
from ._trace import Span, Tracer

BATCH = 256
# Judging more would hold up the event loop.
QUICK_READINGS = 64
T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Job:
    """One record on its way to a result. It has a `record`, a `page` to fill one from, or an `error`."""

    trail: Trail
    span: Span
    usecase: AnyUseCase | None = None
    record: Record | None = None
    page: Unparsed | None = None
    error: str | None = None
    run_at: datetime | None = None
    passages: Sequence[Passage] = ()
    readings: Sequence[Reading] = ()
    doubts: Sequence[Doubt] = ()
    warnings: Sequence[Notice] = ()
    usage: Usage = NO_USAGE
    copies: Sequence[tuple[Trail, Record]] = ()
    # Whether the ledger keeps its use case's records, so that they bear on each other.
    is_kept: bool = False
    # The fields of its `Result`, if its file was skipped.
    outcome: dict[str, Any] | None = None

    @property
    def source(self) -> str:
        return self.trail.source

    @property
    def receipt(self) -> str:
        return f"{self.span.tracer.run_id}/{self.span.doc_id}"

    @property
    def entity(self) -> tuple[str, str] | None:
        """Jobs that share this are judged in order. Those with no history have none, and finish in any order."""
        if self.is_kept and self.usecase and self.record:
            return self.usecase.name, self.record.id.casefold()
        return None

    def plus(self, report: Report[Any], **changes: Any) -> Job:
        doubts, warnings = (*self.doubts, *report.doubts), (*self.warnings, *report.warnings)
        return replace(self, usage=self.usage + report.usage, doubts=doubts, warnings=warnings, **changes)

    def failed(self, error: Exception) -> Job:
        """Raises the error again if it is one that stops the run."""
        return replace(self, error=why_it_failed(error))


class Pipeline:
    def __init__(
        self,
        loader: Loader,
        parser: Parser,
        cascade: Cascade,
        rulebooks: Mapping[str, Rulebook],
        ledger: Ledger,
        tracer: Tracer,
        oversight: Callable[[AnyUseCase, Record], Sequence[Doubt]] = lambda usecase, record: (),
    ) -> None:
        self.loader = loader
        self.parser = parser
        self.cascade = cascade
        self.rulebooks = rulebooks
        self.ledger = ledger
        self.tracer = tracer
        # The doubts that the run's own settings add, such as an audit.
        self.oversight = oversight
        self.numbers = itertools.count(1)

    async def prepare(self, source: object, keep: Callable[[Iterable[Job]], T], number: int | None = None) -> T:
        """A job for each record of the source, as `keep` collects them: in a list, say, or on disk.

        `number` is the source's place in the run, if the caller keeps that count.
        """
        cancelled = threading.Event()
        work = partial(self._prepare, source, keep, number or next(self.numbers), cancelled)
        if not self.loader.is_slow(source):
            await anyio.lowlevel.checkpoint()
            return work()
        try:
            return await anyio.to_thread.run_sync(work, abandon_on_cancel=True)
        finally:
            cancelled.set()

    def _prepare(
        self, source: object, keep: Callable[[Iterable[Job]], T], number: int, cancelled: threading.Event
    ) -> T:
        file = os.path.abspath(source) if isinstance(source, os.PathLike) else ""
        whole = Job(Trail(self.loader.name(source, number), file), Span(self.tracer, str(number), "document"))
        try:
            return keep(self._jobs(source, whole, cancelled))
        except Unreadable as error:
            return keep([replace(whole, usecase=error.usecase).failed(error)])
        except Exception as error:
            return keep([whole.failed(error)])

    def _jobs(self, source: object, whole: Job, cancelled: threading.Event) -> Iterator[Job]:
        if isinstance(source, Record):  # it is taken as it is
            yield from (self._job(whole.trail, whole.span, found) for found in self.parser.parse(source))
            return
        with whole.span.child("load"):
            doc = self.loader.load(source, whole.source)
        count = 0
        for batch in _batches(self.parser, doc, whole.span):
            alone = count == 0 and len(batch) == 1
            for found in batch:
                count += 1
                place = _place(found) or ("" if alone else str(count))
                span = whole.span if alone else Span(self.tracer, f"{whole.span.doc_id}.{count}", "document")
                trail = Trail(f"{whole.source}#{place}" if place else whole.source, whole.trail.file, doc.digest)
                yield self._job(trail, span, found)
            if cancelled.is_set():
                return

    def _job(self, trail: Trail, span: Span, found: Found) -> Job:
        is_kept = found.usecase is not None and self.ledger.keeps(found.usecase)
        return _with_found(Job(trail, span, is_kept=is_kept), found)

    async def read(self, job: Job) -> Job:
        if job.page is not None:
            with job.span.child("read"):
                filled = await self._fill(job, job.page)
            job = _with_found(job.plus(filled, page=None), filled.value)
        if job.error or not job.passages:
            return job
        try:
            with job.span.child("read") as span:
                span.fields["passages"] = len(job.passages)
                return await self._read_passages(job)
        except DocumentError as error:
            return job.failed(error)

    async def _fill(self, job: Job, page: Unparsed) -> Report[Found]:
        known = job.usecase and await self.ledger.recall_page(job.usecase, job.trail)
        return Report(Found(job.usecase, known)) if known else await self.cascade.fill(page)

    async def _read_passages(self, job: Job) -> Job:
        assert job.usecase is not None and job.record is not None
        known = await self.ledger.recall(job.usecase, job.record, job.passages, self.cascade.paid)
        if known:
            report = await self.cascade.read([passage for passage in job.passages if passage not in known])
            fresh = iter(report.value)
            readings = [known.get(passage) or next(fresh) for passage in job.passages]
        else:
            report = await self.cascade.read(job.passages)
            readings = report.value
        errors = sorted({reading.error for reading in readings if reading.error and not reading.settled})
        failures = [Notice(code="model_failed", message=error) for error in errors]
        return job.plus(replace(report, warnings=[*report.warnings, *failures]), readings=readings)

    async def finish(self, job: Job) -> Result:
        fields = job.outcome or {}
        if not job.error and not fields:
            try:
                with job.span.child("decide"):
                    fields = await self._decide(job)
            except Exception as error:
                job = job.failed(error)
        if job.error:
            fields = {"status": "failed", "error": f"{job.source}: {job.error}"}
        usecase = job.usecase.name if job.usecase else None
        job.span.fields["usecase"] = usecase
        job.span.end(fields["status"])

        identity = {"source": job.source, "usecase": usecase, "id": job.record and job.record.id, "run_at": job.run_at}
        fields = identity | fields
        fields["warnings"] = [*fields.get("warnings", ()), *dict.fromkeys(job.warnings)]
        fields["usage"] = job.usage
        result = Result(**fields)
        await self.ledger.note(result, job.trail, job.receipt)
        return result

    async def _decide(self, job: Job) -> dict[str, Any]:
        assert job.usecase is not None and job.record is not None
        rulebook = self.rulebooks[job.usecase.name]
        doubts = [doubt for index, doubt in enumerate(job.doubts) if doubt not in job.doubts[:index]]
        doubts += [doubt for doubt in self.oversight(job.usecase, job.record) if doubt not in doubts]
        if self.ledger.keeps(job.usecase):
            grounds = (job.usecase, rulebook, job.record, job.readings, doubts)
            snapshot = Snapshot(*grounds, job.trail, job.receipt, job.warnings, job.usage, job.copies)
            return await self.ledger.observe(snapshot)
        work = partial(judge, job.usecase, job.record, job.readings, rulebook, doubts=doubts)
        is_slow = len(job.readings) > QUICK_READINGS
        verdict = await anyio.to_thread.run_sync(work, abandon_on_cancel=True) if is_slow else work()
        return verdict.conclusion() | verdict.grounds()

    async def hand_over(self, job: Job, result: Result) -> Result:
        """The last step before the caller has the result."""
        return await self.ledger.hand_over(result, job.receipt)


def _batches(parser: Parser, doc: Document, span: Span) -> Iterator[list[Found]]:
    """What the parser finds, in timed parts, so that a large table is never held whole."""
    with span.child("parse"):
        parsed = iter(parser.parse(doc))
        batch = list(itertools.islice(parsed, BATCH))
    yield batch
    while len(batch) == BATCH:
        with span.child("parse"):
            batch = list(itertools.islice(parsed, BATCH))
        yield batch


def _place(found: Found) -> str:
    return Origin.of(found.content).place if isinstance(found.content, Record) else found.content.place


def _with_found(job: Job, found: Found) -> Job:
    """The job, with what was found for it. A record is asked for its passages."""
    usecase, content = found.usecase or job.usecase, found.content
    if isinstance(content, DocumentError):
        return replace(job, usecase=usecase).failed(content)
    if not isinstance(content, Record):
        return replace(job, usecase=usecase, page=content, trail=job.trail._replace(page=content.doc.digest))
    assert usecase is not None
    try:
        with job.span.child("ask"):
            passages = found.guard(_passages(usecase, content))
            run_at = usecase.run_time(content)
    except Exception as error:
        return replace(job, usecase=usecase, record=content).failed(error)
    origin = Origin.of(content)
    noticed = Report(content, doubts=origin.doubts, warnings=origin.warnings)
    return job.plus(noticed, usecase=usecase, record=content, passages=passages, run_at=run_at)


def _passages(usecase: AnyUseCase, record: Record) -> list[Passage]:
    passages = list(usecase.ask(record))
    if len({passage.slot for passage in passages}) < len(passages):
        raise ConfigError(f"{usecase.name}.ask gave two passages one question, subject and ref.")
    unlisted = {passage.question for passage in passages}.difference(usecase.questions)
    if unlisted:
        raise ConfigError(f"{usecase.name}.questions must list {unlisted.pop()}.")
    return passages
