"""One reader's seat in a cascade: its calls go under the concurrency cap and through a memo, and are checked."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import anyio
from pydantic import BaseModel

from ..types import (
    LOCAL_READERS,
    NO_USAGE,
    UNSURE,
    ConfigError,
    DocumentError,
    Doubt,
    Filling,
    KitError,
    Notice,
    Passage,
    Reading,
    Report,
    Usage,
    reader_name,
)
from ._memo import Memo

T = TypeVar("T")


@dataclass(slots=True)
class Bill:
    """What one document has run up so far, with every reader."""

    usage: Usage = NO_USAGE
    warnings: list[Notice] = field(default_factory=list)

    def add(self, spent: Report[Any] | KitError) -> None:
        self.usage += spent.usage
        self.warnings += spent.warnings


class Seat:
    def __init__(self, reader: Any, cap: anyio.Semaphore) -> None:
        self.reader = reader
        self.name = reader_name(reader)
        self.weak = bool(getattr(reader, "weak", False))
        # Whether what it is given stays on this machine. A reader that does not say so may send it anywhere.
        self.local = self.name in LOCAL_READERS or bool(getattr(reader, "local", False))
        self._cap = cap
        # An answer is kept with its doubts, since they hold for every document that shares it.
        self._memo: Memo[Any, Report[Any]] = Memo(lambda report: not _is_failure(report.value))

    async def read(self, passages: Sequence[Passage], bill: Bill) -> tuple[list[Reading], list[Doubt]]:
        keys = [(passage.question, passage.subject, passage.text) for passage in passages]
        by_key = dict(zip(keys, passages, strict=True))

        async def ask(wanted: list[Any]) -> list[Report[Reading]]:
            report = await self._read([by_key[key] for key in wanted])
            bill.add(report)
            return [Report(reading, doubts=report.doubts) for reading in report.value]

        reports = await self._memo.get(by_key, ask)
        doubts = [doubt for report in reports.values() for doubt in report.doubts]
        return [reports[key].value for key in keys], doubts

    async def _read(self, passages: list[Passage]) -> Report[list[Reading]]:
        try:
            async with self._cap:
                report = _as_report(await self.reader.read(passages))
        except Exception as error:
            return self._failure([Reading(error=self._why(error))] * len(passages), error)
        readings = list(report.value)
        if len(readings) != len(passages) or not all(isinstance(reading, Reading) for reading in readings):
            raise ConfigError(f"{self.name}.read must return one kitcore.Reading for each passage, in order.")
        return replace(report, value=list(map(_checked, readings, passages)))

    async def fill(self, schema: type[BaseModel], text: str, bill: Bill) -> Report[Filling]:
        async def ask(_: object) -> list[Report[Any]]:
            report = await self._fill(schema, text)
            bill.add(report)
            return [Report(report.value, doubts=report.doubts)]

        key = (schema, hashlib.sha256(text.encode()).digest())
        report = (await self._memo.get([key], ask))[key]
        if isinstance(report.value, DocumentError):
            raise report.value
        return report

    async def _fill(self, schema: type[BaseModel], text: str) -> Report[Filling | DocumentError]:
        try:
            async with self._cap:
                return _as_report(await self.reader.fill(schema, text))
        except Exception as error:
            return self._failure(error if isinstance(error, DocumentError) else DocumentError(self._why(error)), error)

    def _why(self, error: Exception) -> str:
        why = why_it_failed(error)
        return why if isinstance(error, DocumentError) else f"{self.name} raised {why}"

    def _failure(self, value: T, error: Exception) -> Report[T]:
        if isinstance(error, DocumentError):
            return Report(value, usage=error.usage, warnings=error.warnings)
        return Report(value)


def why_it_failed(error: Exception) -> str:
    """A bug in a use case or a reader costs one document. Misuse, a broken store and the like are raised again."""
    if isinstance(error, DocumentError):
        return str(error)
    if isinstance(error, KitError):
        raise error
    return f"{type(error).__name__}: {error}"


def _as_report(answer: T | Report[T]) -> Report[T]:
    return answer if isinstance(answer, Report) else Report(answer)


def _is_failure(answer: object) -> bool:
    return bool(answer.error) if isinstance(answer, Reading) else isinstance(answer, DocumentError)


def _checked(reading: Reading, passage: Passage) -> Reading:
    if reading.label == UNSURE:
        return Reading(reader=reading.reader)
    for label in filter(None, (reading.label, *reading.candidates)):
        if label not in passage.question.labels:
            return Reading(error=f"{label!r} is not a label of {passage.question.name}")
    return reading
