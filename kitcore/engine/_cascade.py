"""Asks each reader in turn. What one leaves in doubt, or fails on, goes to the next."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

import anyio
import anyio.lowlevel
from pydantic import BaseModel

from ..types import (
    BudgetError,
    DocumentError,
    Doubt,
    Filling,
    KitError,
    Notice,
    PageReader,
    Passage,
    ProviderError,
    Reader,
    Reading,
    Report,
)
from ._parts import Found, Unparsed
from ._seat import Bill, Seat, why_it_failed

# More passages than this in one step would hold up the event loop.
MOST_AT_ONCE = 500
_NO_READING = Reading(sure=False, reader="none")


class Cascade:
    def __init__(
        self, readers: Sequence[Reader | PageReader], cap: anyio.Semaphore, stand_in: Reader | None = None
    ) -> None:
        """If none of the readers is local, `stand_in` reads the questions that must stay on this machine."""
        seats = [Seat(reader, cap) for reader in readers]
        self._labellers = [seat for seat in seats if isinstance(seat.reader, Reader)]
        self._fillers = [seat for seat in seats if isinstance(seat.reader, PageReader)]
        needs_one = stand_in is not None and not any(seat.local for seat in self._labellers)
        self._stand_ins = [Seat(stand_in, cap)] if needs_one else []
        # The readers whose stored readings are worth looking up before asking again.
        self.paid = {seat.name for seat in seats if getattr(seat.reader, "paid", False)}

    async def read(self, passages: Sequence[Passage]) -> Report[list[Reading]]:
        """The best reading of each passage."""
        bill = Bill()
        readings: list[Reading] = []
        doubts: list[Doubt] = []
        for start in range(0, len(passages), MOST_AT_ONCE):
            if start:
                await anyio.lowlevel.checkpoint()
            readings += await self._read(passages[start : start + MOST_AT_ONCE], bill, doubts)
        return Report(readings, usage=bill.usage, doubts=doubts, warnings=bill.warnings)

    async def _read(self, passages: Sequence[Passage], bill: Bill, doubts: list[Doubt]) -> list[Reading]:
        best: dict[int, Reading] = {}
        sent_to: dict[int, tuple[str, ...]] = {}
        for seat in (*self._labellers, *self._stand_ins):
            allowed = (i for i, passage in enumerate(passages) if self._may_read(seat, passage))
            unsure = [i for i in allowed if i not in best or not best[i].sure]
            if not unsure:
                continue
            try:
                readings, raised = await seat.read([passages[i] for i in unsure], bill)
            except (ProviderError, BudgetError) as error:
                _pass_on(error, seat, self._labellers, bill)
                continue
            doubts += raised
            for i, reading in zip(unsure, readings, strict=True):
                best[i] = _better(best.get(i), reading, passages[i], seat)
                if not seat.local:
                    sent_to[i] = (*sent_to.get(i, ()), seat.name)
        best |= {i: best[i].model_copy(update={"sent_to": names}) for i, names in sent_to.items()}
        return [best.get(i) or _NO_READING.of(passage) for i, passage in enumerate(passages)]

    def _may_read(self, seat: Seat, passage: Passage) -> bool:
        return seat.local if passage.question.local else seat not in self._stand_ins

    async def fill(self, page: Unparsed) -> Report[Found]:
        """The first record that is not in doubt, or else the last that any reader gave."""
        best: Found | None = None
        failures: list[str] = []
        bill = Bill()
        doubts: list[Doubt] = []
        for seat in self._fillers:
            filler = _Filler(seat, bill, seat.name, seat.weak)
            try:
                best, in_doubt = await page.fill(filler)
            except (ProviderError, BudgetError) as error:
                _pass_on(error, seat, self._fillers, bill)
                continue
            except Exception as error:
                failures.append(why_it_failed(error))
                continue
            doubts = filler.doubts
            if not in_doubt and not doubts:
                break
        if best is None:
            best = Found(None, DocumentError(" ".join(dict.fromkeys(failures))))
        else:
            bill.warnings += [Notice(code="model_failed", message=failure) for failure in failures]
        return Report(best, usage=bill.usage, doubts=doubts, warnings=bill.warnings)


@dataclass(slots=True)
class _Filler:
    """A seat as the `Copier` of one page, which may take several calls."""

    seat: Seat
    bill: Bill
    name: str
    weak: bool
    doubts: list[Doubt] = field(default_factory=list)

    async def fill(self, schema: type[BaseModel], text: str) -> Filling:
        report = await self.seat.fill(schema, text, self.bill)
        self.doubts += report.doubts
        return report.value


def _pass_on(error: KitError, seat: Seat, seats: Sequence[Seat], bill: Bill) -> None:
    """An error that would stop the run does so only when no reader is left to stand in."""
    bill.add(error)
    if seat is seats[-1]:
        error.usage = bill.usage
        raise error
    bill.warnings.append(Notice(code="reader_skipped", message=f"The next reader stood in for {seat.name}. {error}"))


def _better(before: Reading | None, reading: Reading, passage: Passage, seat: Seat) -> Reading:
    """The better of an earlier reader's unsure reading and this reader's."""
    name = reading.reader or seat.name
    if reading.settled and not seat.weak:
        return reading.of(passage, reader=name)
    if before is None or before.label is None:
        error = reading.error or (before.error if before else None)
        return reading.of(passage, reader=name, sure=False, error=error)
    if reading.label is None:
        return before.of(passage, error=reading.error)
    # A weak model settles a doubt only by agreeing with the earlier reader's best guess.
    if reading.sure and reading.label == before.label:
        return reading.of(passage, reader=name)
    # The doubt stays, and a label that either reader left open is open. With no candidates, all of them are.
    left_open = (*before.candidates, reading.label, *reading.candidates) if before.candidates else ()
    return before.of(passage, candidates=tuple(dict.fromkeys(left_open)), error=reading.error)
