"""One document's way through the stages: load, parse, ask, read, decide."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias

from pydantic import BaseModel

from ._cascade import Cascade
from ._document import Document
from ._errors import ConfigError, DocumentError, KitError
from ._judge import judge
from ._question import Passage, Reading
from ._result import Doubt, Notice, Result, unread_content
from ._trace import Span, Tally, Tracer, current
from ._usecase import AnyUseCase, Record, Rulebook

if TYPE_CHECKING:
    from .store import Ledger

Source: TypeAlias = str | Path | Document | Record
LONGEST_PASSAGE = 20_000


class PageReader(Protocol):
    """A reader that can fill any schema from a whole page. It raises `DocumentError` if it cannot."""

    async def fill(self, schema: type[BaseModel], text: str) -> BaseModel: ...


@dataclass(slots=True)
class Job:
    """One record on its way to a result. It has a record and passages, or a page for a model, or an error."""

    source: str
    tally: Tally
    span: Span
    usecase: AnyUseCase | None = None
    record: Record | None = None
    run_at: datetime | None = None
    passages: Sequence[Passage] = ()
    page: Document | None = None
    error: str | None = None
    doubts: list[Doubt] = field(default_factory=list)

    @property
    def receipt(self) -> str:
        return f"{self.tally.tracer.run_id}/{self.tally.doc_id}"

    @property
    def entity(self) -> tuple[str, str] | None:
        """What a monitor's history is kept under."""
        return (self.usecase.name, self.record.id) if self.usecase and self.usecase.state and self.record else None


@dataclass
class Pipeline:
    usecases: Sequence[AnyUseCase]
    forced: bool
    rulebooks: Mapping[str, Rulebook]
    cascade: Cascade
    page_reader: PageReader | None
    ledger: Ledger
    tracer: Tracer
    schema: type[BaseModel] | None
    extract: bool
    as_of: datetime | None
    _numbers: Iterator[int] = field(default_factory=lambda: itertools.count(1))

    def prepare(self, source: Source, number: int = 0) -> list[Job]:
        """Everything before the model: no waiting, and trouble becomes a job's `error`."""
        from .formats import load, source_name
        from .layout._origin import origin_of
        from .layout._rows import as_page

        number = number or next(self._numbers)
        job, doc = self._job(source_name(source, number), str(number)), None
        try:
            if isinstance(source, Record):
                job.usecase = self._owner(source)
                return [self._asked(job, source, Document())]
            with job.tally.span("load"):
                doc = load(source, job.source, self.as_of)
            if self.schema is not None:
                job.page = as_page(doc) if doc.tables else doc
                return [job]
            with job.tally.span("parse"):
                found = self._parse(job, doc)
        except Exception as error:
            _failed(job, error)
            if doc and doc._unread:  # it may hold what is missing
                job.error = f"{job.error}. {unread_content(doc._unread)[0].reason}"
            return [job]
        if job.page is not None:
            return [job]
        jobs = []
        for index, item in enumerate(found, 1):
            each = job if len(found) == 1 else self._job(f"{job.source}#{index}", f"{number}.{index}", job.usecase)
            each.doubts += unread_content(doc._unread)
            if (origin := origin_of(item, doc)).place:
                each.source = f"{job.source}#{origin.place}"
                each.tally.warnings += origin.warnings
                each.doubts += origin.doubts
            try:
                jobs.append(
                    _failed(each, item) if isinstance(item, Exception) else self._asked(each, item, origin.doc or doc)
                )
            except Exception as error:
                jobs.append(_failed(each, error))
        return jobs

    def _job(self, source: str, doc_id: str, usecase: AnyUseCase | None = None) -> Job:
        tally = Tally(self.tracer, doc_id)
        return Job(source, tally, tally.span("document"), usecase)

    def _owner(self, record: Record) -> AnyUseCase:
        for usecase in self.usecases:
            if isinstance(record, usecase.record):
                return usecase
        raise ConfigError(f"No use case has the record {type(record).__name__}. Pass usecase=.")

    def _parse(self, job: Job, doc: Document) -> list[Record | DocumentError]:
        if self.forced:
            matches = list(self.usecases)
        else:
            matches = [
                usecase for usecase in self.usecases if usecase.recognises(_mapped(doc, self.rulebooks[usecase.name]))
            ]
        if len(matches) > 1:
            raise DocumentError(f"could be {' or '.join(usecase.name for usecase in matches)}; name the use case")
        job.usecase = usecase = matches[0] if matches else None
        if self.extract and doc.text and (usecase is None or (self.forced and not usecase.recognises(doc))):
            job.page = doc
            return []
        if usecase is None:
            names = ", ".join(usecase.name for usecase in self.usecases)
            raise DocumentError(f"unrecognised: it has the headings or columns of none of {names}")
        if not (found := list(usecase.parse(doc, self.rulebooks[usecase.name]))):
            raise DocumentError("holds no records")
        return found

    def _asked(self, job: Job, record: Record, doc: Document) -> Job:
        assert job.usecase is not None
        with job.tally.span("ask"):
            job.record, job.run_at = record, job.usecase.run_time(record)
            mask = cache(doc.mask)  # one text is often put to several questions
            job.passages = [_guarded(passage, mask) for passage in job.usecase.ask(record)]
            if len({(p.question.name, p.ref, p.subject) for p in job.passages}) < len(job.passages):
                raise ConfigError(f"{job.usecase.name}.ask gave two passages one question, subject and ref.")
            if stray := {p.question for p in job.passages}.difference(job.usecase.questions):
                raise ConfigError(f"{job.usecase.name}.questions must list {stray.pop()}.")
        return job

    async def read(self, job: Job) -> Sequence[Reading] | BaseModel:
        """The readings, or the filled schema. This is the only stage that waits on a model."""
        token = current.set(job.tally)
        try:
            if job.page is not None and (filled := await self._read_page(job, job.page)) is not None:
                return filled
            if job.error or not job.passages:
                return []
            with job.tally.span("read") as span:
                span.fields["passages"] = len(job.passages)
                known = await self.ledger.recall(job, self.cascade.paid)
                fresh = iter(await self.cascade.read([p for i, p in enumerate(job.passages) if i not in known]))
                return [known[i] if i in known else next(fresh) for i in range(len(job.passages))]
        except DocumentError as error:
            _failed(job, error)
            return []
        finally:
            current.reset(token)

    async def _read_page(self, job: Job, doc: Document) -> BaseModel | None:
        assert self.page_reader is not None
        _check_whole(doc.sendable)
        if doc.sendable != doc.text:
            job.tally.warnings.append(Notice(code="withheld", message="A contact section was not sent to the model."))
        job.tally.doubts += unread_content(doc._unread)
        with job.tally.span("read"):
            if self.schema is not None:
                filled = await self.page_reader.fill(self.schema, doc.sendable)
                if self.schema.model_fields and not filled.model_fields_set:
                    reason = "The model filled in nothing, so every field has its default."
                    job.tally.doubts.append(Doubt(field="answer", code="empty_answer", reason=reason))
                return filled
            from ._extract import extract

            job.usecase, record, job.doubts = await extract(self, job.usecase, doc)
        self._asked(job, record, doc)
        return None

    async def finish(self, job: Job, read: Sequence[Reading] | BaseModel) -> Result:
        fields: dict[str, Any] = {"status": "ok", "answer": read}
        if job.tally.doubts:
            job.doubts += job.tally.doubts
            fields |= {"status": "review", "review": job.doubts}
        if not job.error and not isinstance(read, BaseModel):
            try:
                with job.tally.span("decide"):
                    fields = await self._decide(job, read)
            except Exception as error:
                _failed(job, error)
        if job.error:
            fields = {"status": "failed", "error": f"{job.source}: {job.error}"}
        if job.tally.warnings:
            fields["warnings"] = [*fields.get("warnings", ()), *dict.fromkeys(job.tally.warnings)]
        name = job.usecase.name if job.usecase else None
        job.span.fields["usecase"] = name
        job.span.end(fields["status"])
        identity = {"source": job.source, "usecase": name, "id": job.record and job.record.id, "run_at": job.run_at}
        return Result(**identity | fields, usage=job.tally.usage)

    async def hand_over(self, job: Job, result: Result) -> Result:
        """The last step before the caller has the result."""
        return await self.ledger.hand_over(result, job.receipt)

    async def _decide(self, job: Job, readings: Sequence[Reading]) -> dict[str, Any]:
        assert job.usecase is not None and job.record is not None
        rulebook = self.rulebooks[job.usecase.name]
        if errors := {reading.error for reading in readings if reading.error and not reading.settled}:
            job.tally.warnings += [Notice(code="model_failed", message=error) for error in sorted(errors)]
        if self.ledger.keeps(job.usecase):
            return await self.ledger.observe(job, readings, rulebook)
        verdict = judge(job.usecase, job.record, readings, rulebook, doubts=job.doubts)
        record = job.record.model_copy(update=verdict.decision.fills) if verdict.decision.fills else job.record
        return verdict.fields() | {"record": record, "readings": readings}


def _mapped(doc: Document, rulebook: Rulebook) -> Document:
    """The document as recognition should see it: a mapped column also goes by its field's name."""
    if not rulebook.columns:
        return doc
    from ._text import key

    seen = replace(doc)
    vars(seen)["labels"] = doc.labels | {
        key(name) for name, column in rulebook.columns.items() if key(column) in doc.labels
    }
    return seen


def _guarded(passage: Passage, mask: Callable[[str], str]) -> Passage:
    """Every passage goes through here before any reader sees it."""
    if len(passage.text) > LONGEST_PASSAGE:
        raise DocumentError(f"{passage.ref or 'a passage'} is longer than the limit of {LONGEST_PASSAGE:,} characters")
    _check_whole(masked := mask(passage.text))
    return passage if masked == passage.text else replace(passage, text=masked)


def _check_whole(text: str) -> None:
    """Sending such text would fail like a network fault, and be retried."""
    try:
        text.encode()
    except UnicodeEncodeError:
        raise DocumentError("holds half of a character (a lone surrogate); decode or export it again") from None


def _failed(job: Job, error: Exception) -> Job:
    """A bug in a use case costs one document, while misuse and a broken store stop the run."""
    if isinstance(error, KitError) and not isinstance(error, DocumentError):
        raise error
    job.error = str(error) if isinstance(error, DocumentError) else f"{type(error).__name__}: {error}"
    job.passages = ()
    return job
