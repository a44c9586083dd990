"""The engine's side of the store. Without `state=`, the same store runs in memory for the monitors."""

from __future__ import annotations

import os
from collections.abc import AsyncIterator, Callable, Collection, Iterable, Sequence
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar, cast

import anyio
import anyio.lowlevel
import anyio.to_thread

from ..engine import Snapshot, Trail
from ..types import PERSON, AnyUseCase, Notice, Passage, PathLike, Reading, Record, Result, StoreError
from ._arrival import Arrival, Terms
from ._catalogue import Catalogue, Report
from ._database import Database, connect, is_url
from ._rivals import Copy, stamp_of
from ._rows import READINGS, storable, time_key
from ._rules import Book, code_digest
from ._series import absent_records
from ._timeline import Timeline
from .batcher import Batcher

# Bounds how long one commit keeps other processes waiting.
LARGEST_BATCH = 128
T = TypeVar("T")


class _Step(NamedTuple, Generic[T]):
    """Work on one entity's rows."""

    entity: str
    run: Callable[[Database], T]


class Ledger:
    def __init__(self, durable: Database | None, terms: Terms) -> None:
        self._durable, self._terms = durable, terms
        self._memory: Database | None = None
        self._books: dict[str, Book] = {}
        self._failed_files = Catalogue(durable).failed_files() if durable else set()
        self._stored_files = Catalogue(durable).files() if durable and terms.only_new else set()
        self._commits, self._lookups = self._batcher(write=True), self._batcher(write=False)

    def _batcher(self, *, write: bool) -> Batcher[_Step[Any], Any]:
        # A limiter of its own keeps a host's busy thread pool from holding the store up.
        work, limiter = partial(self._together, write=write), anyio.CapacityLimiter(1)
        return Batcher(lambda steps: anyio.to_thread.run_sync(work, steps, limiter=limiter), most=LARGEST_BATCH)

    @classmethod
    async def open(cls, state: PathLike | None, terms: Terms) -> Ledger:
        dry = terms.dry
        durable = None
        if state is not None and (not dry or is_url(state) or os.path.exists(state)):
            if not dry and os.path.isfile(state) and not os.access(state, os.W_OK):
                raise StoreError(f"Cannot use {state}. It is read-only. Give write access to it and its folder.")
            durable = await anyio.to_thread.run_sync(connect, state)
        return cls(durable, terms)

    def close(self) -> None:
        for db in filter(None, (self._durable, self._memory)):
            db.close()

    def keeps(self, usecase: AnyUseCase) -> bool:
        return self._durable is not None or usecase.state is not None

    async def recall(
        self, usecase: AnyUseCase, record: Record, passages: Sequence[Passage], readers: Collection[str]
    ) -> dict[Passage, Reading]:
        """What these readers or a person have already made of passages in this run or the one before."""
        if self._durable is None or not readers:
            return {}
        run_key = time_key(usecase.run_time(record))
        rows = await self._lookups(_Step(record.id, lambda db: Timeline(db, usecase, record.id).up_to(run_key)))
        stored = [each for row in reversed(rows) for each in READINGS.validate_json(row.readings) if each.settled]
        paid = {(each.question, each.subject, each.text): each for each in stored if each.reader in readers}
        corrected = {(each.slot, each.text): each for each in stored if each.reader == PERSON}
        known = {}
        for passage in passages:
            reading = corrected.get((passage.slot, passage.text))
            reading = reading or paid.get((passage.question.name, passage.subject, passage.text))
            if reading and reading.label in passage.question.labels:
                known[passage] = reading.of(passage)
        return known

    async def recall_page(self, usecase: AnyUseCase, trail: Trail) -> Record | None:
        if self._durable is None or not self._terms.recipe:
            return None
        rows = await self._lookups(_Step("", lambda db: Catalogue(db).of_page(usecase.name, trail.page)))
        for row in rows:
            known = row.provenance
            is_own = Copy.stored(row).key == Copy.key_of(trail)
            # A reader that failed or was passed over may do better now.
            was_whole = not any(warning.code in ("model_failed", "reader_skipped") for warning in known.warnings)
            if is_own and was_whole and known.recipe == self._terms.recipe:
                return cast(Record, row.parsed(usecase))
        return None

    async def observe(self, snapshot: Snapshot) -> dict[str, Any]:
        """The fields of the snapshot's `Result`, once they are committed."""
        usecase, entity = snapshot.usecase, snapshot.record.id
        if usecase.name not in self._books:
            code_digest(usecase)  # taken now, while the files are still those that were loaded
            # Kept in a commit of its own, so that batches of different entities share no row.
            self._books[usecase.name] = await self._write(_Step("", partial(Book.keep, snapshot.rulebook)))
        book = self._books[usecase.name]

        def store(db: Database) -> dict[str, Any]:
            timeline = Timeline(db, usecase, entity)
            return Arrival(timeline, snapshot, book, self._terms).store()

        return await self._write(_Step(entity, store))

    async def note(self, result: Result, trail: Trail, receipt: str) -> None:
        has_failed = result.status == "failed"
        if self._durable is None or self._terms.dry or not trail.file or not (has_failed or self._failed_files):
            return
        file, read = storable(trail.file), receipt.partition(".")[0]
        if (file, stamp_of(trail.file)) in self._stored_files:
            return
        # A folder that could not be opened is mended once a file in it is read.
        for path in self._failed_files.intersection([file, *map(str, Path(file).parents)]):
            self._failed_files.discard(path)
            await self._write(_Step(path, partial(_drop_failures, path, read)))
        if has_failed and os.path.lexists(trail.file):
            await self._write(_Step(file, lambda db: Catalogue(db).add_failure(result, file, read)))
            self._failed_files.add(file)

    async def absent(self, usecases: Iterable[AnyUseCase]) -> AsyncIterator[Record]:
        """Stand-ins for the entities that no file has held, though their neighbours in a series are stored."""
        if self._durable is None or self._terms.dry:
            return
        for usecase in usecases:
            for record in await anyio.to_thread.run_sync(absent_records, self._durable, usecase):
                yield record

    async def hand_over(self, result: Result, receipt: str) -> Result:
        """Note that the caller is being given a once-only action, or tell them that somebody already was.

        This comes last of all, so an action that was stored and then lost with its process is still new next time.
        """
        if not result.once:
            return result
        with anyio.CancelScope(shield=True):
            report = await self._claim(result, receipt)
        if report.receipt != receipt:
            return as_reported(result, report)
        return result if result.changed else result.model_copy(update={"changed": True})

    async def _claim(self, result: Result, receipt: str) -> Report:
        claim = _Step(result.id or "", lambda db: Catalogue(db).claim(result, receipt))
        if self._durable is None or not self._terms.deferred:
            return await self._write(claim)
        earlier: Report | None = await self._lookups(_Step("", lambda db: Catalogue(db).report_of(result)))
        # The claim in memory keeps this run from giving the action twice.
        return earlier or self._in_memory(claim)

    async def _write(self, step: _Step[T]) -> T:
        if self._durable is None or self._terms.dry:
            return self._in_memory(step)
        await anyio.lowlevel.checkpoint_if_cancelled()
        # Once in a batch it will be stored, so its caller must learn of that.
        with anyio.CancelScope(shield=True):
            outcome = await self._commits(step)
        return cast(T, outcome)

    def _in_memory(self, step: _Step[T]) -> T:
        db = self._memory = self._memory or connect(None)
        with db.transaction():
            return step.run(db)

    def _together(self, steps: Sequence[_Step[Any]], *, write: bool) -> list[Any]:
        db = self._durable
        assert db is not None
        try:
            with db.transaction(*(step.entity for step in steps)) if write else nullcontext():
                return [step.run(db) for step in steps]
        except StoreError:
            raise
        except Exception as error:
            # One document's trouble must not cost the others their commit.
            return [error] if len(steps) == 1 else [self._together([step], write=write)[0] for step in steps]


def _drop_failures(file: str, read: str, db: Database) -> None:
    Catalogue(db).drop_failures(file, but_of=read)


def as_reported(result: Result, report: Report) -> Result:
    message = f"The {result.once} was reported at {report.at}; do not issue it again."
    warnings = [*result.warnings, Notice(code="already_reported", message=message)]
    return result.model_copy(update={"already_reported": True, "warnings": warnings})
