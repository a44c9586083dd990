"""Puts passages to each reader in turn, under the concurrency cap, and pays for none twice."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import anyio

from ._errors import ConfigError, KitError, Outage
from ._question import UNSURE, Passage, Question, Reader, Reading

REMEMBERED = 4096
Key = tuple[Question[Any], str | None, str]
_NO_READING = Reading(sure=False, reader="none")


def reader_name(reader: object) -> str:
    return str(getattr(reader, "name", type(reader).__name__))


def placed(reading: Reading, passage: Passage, **changes: Any) -> Reading:
    """The reading, with the passage that it is of."""
    where = {"question": passage.question.name, "ref": passage.ref, "subject": passage.subject, "text": passage.text}
    return Reading(**vars(reading) | where | changes)


class Cascade:
    def __init__(self, readers: Sequence[Reader], cap: anyio.Semaphore) -> None:
        self._stages = [_Stage(reader, cap) for reader in readers]
        # The readers whose stored readings are worth looking up before asking again.
        self.paid = {stage.name for stage in self._stages if getattr(stage.reader, "paid", False)}

    async def read(self, passages: Sequence[Passage]) -> list[Reading]:
        best: list[Reading | None] = [None] * len(passages)
        for stage in self._stages:
            todo = [i for i, reading in enumerate(best) if reading is None or not reading.sure]
            if not todo:
                break
            try:
                readings = await stage.read([passages[i] for i in todo])
            except Outage:
                if stage is self._stages[-1]:
                    raise
                continue
            for i, reading in zip(todo, readings, strict=True):
                best[i] = stage.merge(best[i], reading, passages[i])
        return [reading or placed(_NO_READING, passage) for reading, passage in zip(best, passages, strict=True)]


@dataclass(slots=True)
class _Flight:
    done: anyio.Event = field(default_factory=anyio.Event)
    readings: dict[Key, Reading] = field(default_factory=dict)


class _Stage:
    def __init__(self, reader: Reader, cap: anyio.Semaphore) -> None:
        self.reader, self.name, self._cap = reader, reader_name(reader), cap
        self._weak = bool(getattr(reader, "weak", False))
        self._known: OrderedDict[Key, Reading] = OrderedDict()
        self._flights: dict[Key, _Flight] = {}

    def merge(self, before: Reading | None, reading: Reading, passage: Passage) -> Reading:
        """The better of an earlier reader's unsure reading and this reader's."""
        name = reading.reader or self.name
        if reading.settled and not self._weak:
            return placed(reading, passage, reader=name)
        if before is None or before.label is None:
            error = reading.error or (before.error if before else None)
            return placed(reading, passage, reader=name, sure=False, error=error)
        if not reading.sure or reading.label is None:
            return placed(before, passage, error=reading.error)
        # A weak model settles a doubt only by agreeing with the earlier reader's best guess.
        if reading.label == before.label:
            return placed(reading, passage, reader=name)
        candidates = before.candidates and tuple(dict.fromkeys((*before.candidates, reading.label)))
        return placed(before, passage, candidates=candidates)

    async def read(self, passages: Sequence[Passage]) -> list[Reading]:
        keys = [(passage.question, passage.subject, passage.text) for passage in passages]
        got = {key: self._known[key] for key in keys if key in self._known}
        while wanted := {key: passage for key, passage in zip(keys, passages, strict=True) if key not in got}:
            theirs = {key: self._flights[key] for key in wanted if key in self._flights}
            if mine := {key: passage for key, passage in wanted.items() if key not in theirs}:
                got |= await self._fly(mine)
            for key, flight in theirs.items():
                await flight.done.wait()
                # Another document's failure or cancellation may be its own, so ask again for what it left.
                if (reading := flight.readings.get(key)) is not None and not reading.error:
                    got[key] = reading
            got |= {key: self._known[key] for key in wanted if key not in got and key in self._known}
            if failed := {k: wanted[k] for k, flight in theirs.items() if k not in got and k in flight.readings}:
                got |= await self._fly(failed)
        return [got[key] for key in keys]

    async def _fly(self, passages: dict[Key, Passage]) -> dict[Key, Reading]:
        flight = _Flight()
        self._flights |= dict.fromkeys(passages, flight)
        try:
            async with self._cap:
                flight.readings = dict(zip(passages, await self._call(list(passages.values())), strict=True))
        finally:
            for key in passages:
                if self._flights.get(key) is flight:
                    del self._flights[key]
            flight.done.set()
        self._known.update((key, reading) for key, reading in flight.readings.items() if not reading.error)
        while len(self._known) > REMEMBERED:
            self._known.popitem(last=False)
        return flight.readings

    async def _call(self, passages: list[Passage]) -> list[Reading]:
        try:
            readings = list(await self.reader.read(passages))
        except KitError:
            raise
        except Exception as error:
            return [Reading(error=f"{self.name} raised {type(error).__name__}: {error}")] * len(passages)
        if len(readings) != len(passages) or not all(isinstance(reading, Reading) for reading in readings):
            raise ConfigError(f"{self.name}.read must return one kitcore.Reading for each passage, in order.")
        return [_checked(reading, passage) for reading, passage in zip(readings, passages, strict=True)]


def _checked(reading: Reading, passage: Passage) -> Reading:
    if reading.label == UNSURE:
        return Reading(reader=reading.reader)
    for label in filter(None, (reading.label, *reading.candidates)):
        if label not in passage.question.labels:
            return Reading(error=f"{label!r} is not a label of {passage.question.name}")
    return reading
