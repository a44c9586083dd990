"""Readers that keep every answer, failures too, so that documents can be judged again and again for one bill."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel

from kitcore.types import NO_USAGE, DocumentError, Filling, PageReader, Passage, Question, Reader, Reading, Report

from .opinion import Advisor, Opinion
from .trust import Wrapper

Key = tuple[Question[Any], str | None, str]


def remembering(reader: Reader | PageReader) -> Any:
    if isinstance(reader, Advisor):
        return _Advisor(reader)
    return _Reader(reader) if isinstance(reader, Reader) else _Filler(reader)


def _key(passage: Passage) -> Key:
    return passage.question, passage.subject, passage.text


class _Filler(Wrapper):
    def __init__(self, reader: Any) -> None:
        super().__init__(reader)
        self._pages: dict[tuple[type[BaseModel], str], Report[Filling] | DocumentError] = {}
        if isinstance(reader, PageReader):
            self.fill = self._fill

    async def _fill(self, schema: type[BaseModel], text: str) -> Report[Filling]:
        known = self._pages.get((schema, text))
        if isinstance(known, DocumentError):
            raise known
        if known is not None:
            return known
        try:
            answer = await self.reader.fill(schema, text)
        except DocumentError as error:
            self._pages[schema, text] = type(error)(str(error), usage=NO_USAGE)
            raise
        report = answer if isinstance(answer, Report) else Report(answer)
        self._pages[schema, text] = Report(report.value, doubts=report.doubts)
        return report


class _Reader(_Filler):
    def __init__(self, reader: Reader) -> None:
        super().__init__(reader)
        self._known: dict[Key, Report[Reading]] = {}

    async def read(self, passages: Sequence[Passage]) -> Report[Sequence[Reading]]:
        new = [passage for passage in passages if _key(passage) not in self._known]
        report: Report[Sequence[Reading]] = Report([])
        if new:
            failure = Report(Reading(error=f"{self.name} failed on this passage."))
            try:
                answer = await self.reader.read(new)
            except Exception:
                self._known.update(dict.fromkeys(map(_key, new), failure))
                raise
            report = answer if isinstance(answer, Report) else Report(answer)
            if len(report.value) != len(new):
                return report  # the engine says what is wrong with it
            for passage, reading in zip(new, report.value, strict=True):
                self._known[_key(passage)] = Report(reading, doubts=report.doubts)
        found = [self._known[_key(passage)] for passage in passages]
        doubts = [doubt for each in found for doubt in each.doubts]
        return Report([each.value for each in found], usage=report.usage, doubts=doubts, warnings=report.warnings)


class _Advisor(Wrapper):
    def __init__(self, reader: Advisor) -> None:
        super().__init__(reader)
        self.is_well_taught = reader.is_well_taught
        self._known: dict[Key, Opinion] = {}

    async def opinions(self, passages: Sequence[Passage]) -> list[Opinion]:
        new = [passage for passage in passages if _key(passage) not in self._known]
        if new:
            self._known.update(zip(map(_key, new), await self.reader.opinions(new), strict=True))
        return [self._known[_key(passage)] for passage in passages]
