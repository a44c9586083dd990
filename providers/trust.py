"""No model is believed on its word: the thresholds that a label must pass, and a local reader's second opinion."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import anyio.to_thread

from kitcore.types import (
    UNSURE,
    Model,
    ModelRef,
    PageReader,
    Passage,
    PathLike,
    Question,
    Reader,
    Reading,
    Report,
    reader_name,
)

from .local import local_reader
from .opinion import CERTAINTY, Advisor, doubt_allowed


@dataclass(frozen=True)
class Trust:
    """A label is sure at this `certainty`. With `second_opinion`, a litellm model's is not if ruled out locally."""

    certainty: float = CERTAINTY
    second_opinion: bool = True


def trusted(
    entries: Sequence[ModelRef], readers: Sequence[Any], trust: Trust | None, examples: PathLike | None
) -> list[Any]:
    """The entries' readers, held to `trust`. With none, the defaults hold and a user's own reader is left alone."""
    level = trust or Trust()
    local = [reader for reader in readers if isinstance(reader, Advisor)]
    advisor = None
    if level.second_opinion and any(isinstance(entry, Model) for entry in entries):
        advisor = local[-1] if local else local_reader("embedded", examples)

    found: list[Any] = []
    for entry, reader in zip((entry for entry in entries if entry != "none"), readers, strict=True):
        if isinstance(reader, Advisor):
            found.append(AtCertainty(reader, level.certainty))
        elif isinstance(entry, Model):
            found.append(Doubted(reader, level.certainty, advisor, by_confidence=True))
        elif trust and isinstance(reader, Reader):
            found.append(Doubted(reader, level.certainty, None, by_confidence=False))
        else:
            found.append(reader)
    return found


def stand_in(entries: Sequence[ModelRef], trust: Trust | None, examples: PathLike | None) -> Reader | None:
    """The reader of local questions, where the entries name no local reader. "none" alone asks for no reader at all."""
    if all(entry == "none" for entry in entries) or any(entry in ("embedded", "encoder") for entry in entries):
        return None
    return AtCertainty(local_reader("embedded", examples), (trust or Trust()).certainty)


class Wrapper:
    """A reader in all but `read`."""

    def __init__(self, reader: Any) -> None:
        self.reader = reader
        self.name = reader_name(reader)
        self.weak = getattr(reader, "weak", False)
        self.paid = getattr(reader, "paid", False)
        self.local = getattr(reader, "local", False)
        if isinstance(reader, PageReader):
            self.fill = reader.fill


class AtCertainty(Wrapper):
    """A local reader, at a given threshold."""

    def __init__(self, reader: Advisor, certainty: float) -> None:
        super().__init__(reader)
        self._certainty = certainty

    async def read(self, passages: Sequence[Passage]) -> list[Reading]:
        pairs = zip(await self.reader.opinions(passages), passages, strict=True)
        return [opinion.reading(passage.question, self._certainty) for opinion, passage in pairs]


class Doubted(Wrapper):
    """A reader whose label is unsure if its confidence is too low, or if the advisor rules it out.

    With `by_confidence`, a low confidence is the only reason that the reader has for doubting a label that has one.
    So a looser threshold can make that label sure.
    """

    def __init__(self, reader: Reader, certainty: float, advisor: Advisor | None, *, by_confidence: bool) -> None:
        super().__init__(reader)
        self._by_confidence = by_confidence
        self._certainty = certainty
        self._advisor = advisor
        self._worth_hearing: dict[Question[Any], bool] = {}

    async def read(self, passages: Sequence[Passage]) -> Report[Sequence[Reading]]:
        answer = await self.reader.read(passages)
        report = answer if isinstance(answer, Report) else Report(answer)
        readings = list(report.value)
        if len(readings) != len(passages) or not all(isinstance(reading, Reading) for reading in readings):
            return report  # the engine says what is wrong with it
        labelled = [i for i, reading in enumerate(readings) if reading.label not in (None, UNSURE)]
        advice = await self._advice([passages[i] for i in labelled])
        for i in labelled:
            readings[i] = self._checked(readings[i], passages[i], advice.get(passages[i], ()))
        return replace(report, value=readings)

    def _checked(self, reading: Reading, passage: Passage, possible: tuple[str, ...]) -> Reading:
        sure = reading.sure
        if reading.confidence is not None:
            confident = round(1 - reading.confidence, 9) <= doubt_allowed(
                passage.question, reading.label, self._certainty
            )
            sure = confident and (sure or self._by_confidence)
        ruled_out = bool(possible) and reading.label not in possible
        if sure and not ruled_out:
            return reading if reading.sure else reading.model_copy(update={"sure": True, "candidates": ()})
        candidates = reading.candidates
        if ruled_out and (sure or candidates):  # otherwise every label is open already
            candidates = tuple(dict.fromkeys((str(reading.label), *candidates, *possible)))
        return reading.model_copy(update={"sure": False, "candidates": candidates})

    async def _advice(self, passages: Sequence[Passage]) -> dict[Passage, tuple[str, ...]]:
        """The labels that the advisor leaves possible, where it is worth hearing and rules any out."""
        if self._advisor is None:
            return {}
        for question in {passage.question for passage in passages}.difference(self._worth_hearing):
            self._worth_hearing[question] = await anyio.to_thread.run_sync(self._advisor.is_well_taught, question)
        heard = [passage for passage in passages if self._worth_hearing[passage.question]]
        opinions = await self._advisor.opinions(heard)
        return {passage: opinion.possible() for passage, opinion in zip(heard, opinions, strict=True)}
