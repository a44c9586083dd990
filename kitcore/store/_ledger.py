"""The engine's side of the store. Without `state=`, the monitors have the same store in a temporary database."""

from __future__ import annotations

import os
import threading
from collections.abc import AsyncIterator, Callable, Collection, Iterable, Iterator, Sequence
from functools import partial
from typing import Any, Generic, NamedTuple, TypeVar, cast

import anyio
import anyio.lowlevel
import anyio.to_thread

from ..engine import Snapshot, Trail
from ..types import PERSON, AnyUseCase, Notice, Passage, PathLike, Reading, Record, Result, StoreError
from ._arrival import Terms, store
from ._catalogue import Catalogue, Report
from ._database import Database, connect, is_url
from ._rivals import Copy, stamp_of
from ._rows import Row, storable, time_key
from ._rules import Book, code_digest
from ._seals import lacked_a_reader, sealed_rows
from ._series import Survey
from ._timeline import Timeline
from .batcher import Batcher

# Bounds how long one commit keeps other processes waiting.
LARGEST_BATCH = 128
T = TypeVar("T")
Item = TypeVar("Item")


class _Step(NamedTuple, Generic[T]):
    """Work on one entity's rows."""

    entity: str
    run: Callable[[Database], T]


class Ledger:
    """Whatever arrives together is one batch, for a worker thread."""

    def __init__(self, durable: Database | None, terms: Terms) -> None:
        self._durable, self._terms = durable, terms
        self._scratch: Database | None = None
        self._reader: Database | None = None
        self._opening = threading.Lock()
        self._books: dict[str, Book] = {}
        self._failed_files: set[str] = set()
        self._stored_files: set[tuple[str, tuple[int, int] | None]] = set()
        # A limiter of its own keeps a host's busy thread pool from holding the store up.
        writer = anyio.CapacityLimiter(1)
        self._arrivals = _batcher(self._store, writer, may_wait=durable is not None)
        self._commits = _batcher(self._commit, writer, may_wait=durable is not None)
        self._lookups = _batcher(self._look_up, anyio.CapacityLimiter(1), may_wait=True)

    @classmethod
    async def open(cls, state: PathLike | None, terms: Terms) -> Ledger:
        if state is None or (terms.dry and not is_url(state) and not os.path.exists(state)):
            return cls(None, terms)
        if not terms.dry and os.path.isfile(state) and not os.access(state, os.W_OK):
            raise StoreError(f"Cannot use {state}. It is read-only. Give write access to it and its folder.")
        durable = await anyio.to_thread.run_sync(connect, state)
        ledger = cls(durable, terms)
        ledger._failed_files = await anyio.to_thread.run_sync(Catalogue(durable).failed_files)
        if terms.only_new:
            ledger._stored_files = await anyio.to_thread.run_sync(Catalogue(durable).files)
        return ledger

    async def close(self) -> None:
        """In a thread, since SQLite then writes out its log, or frees a large temporary file."""
        with anyio.CancelScope(shield=True):
            for db in filter(None, (self._reader, self._durable, self._scratch)):
                await anyio.to_thread.run_sync(db.close, limiter=anyio.CapacityLimiter(1))

    def keeps(self, usecase: AnyUseCase) -> bool:
        return self._durable is not None or usecase.state is not None

    async def recall(
        self, usecase: AnyUseCase, record: Record, passages: Sequence[Passage], readers: Collection[str]
    ) -> dict[Passage, Reading]:
        """What these readers or a person have already made of passages in this run or the one before."""
        if self._durable is None or not readers:
            return {}
        run_key = time_key(usecase.run_time(record))
        rows = await self._lookups(lambda db: Timeline(db, usecase, record.id).up_to(run_key))
        stored = [each for row in reversed(rows) for each in row.stored_readings if each.settled]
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
        rows = await self._lookups(lambda db: Catalogue(db).of_page(usecase.name, trail.page))
        for row in rows:
            known = row.provenance
            is_own = Copy.stored(row).key == Copy.key_of(trail)
            if is_own and not lacked_a_reader(known.warnings) and known.recipe == self._terms.recipe:
                return cast(Record, row.parsed(usecase))
        return None

    async def sealed(self, file: str, key: str, *, is_small: bool) -> Sequence[Row]:
        """The rows that reading the file again would leave as they are, if all of its rows are such."""
        assert self._durable is not None
        if self._failures_of(storable(file)):
            return ()
        if self._reader is None:
            await anyio.to_thread.run_sync(self._open_reader, self._durable)
        assert self._reader is not None
        # A thread would cost several times what the lookup does.
        if is_small and self._reader is not self._durable:
            return sealed_rows(self._reader, key)
        return await anyio.to_thread.run_sync(sealed_rows, self._reader, key)

    def _open_reader(self, durable: Database) -> None:
        with self._opening:
            self._reader = self._reader or durable.for_reading()

    def _failures_of(self, file: str) -> set[str]:
        """A folder that could not be opened is mended once a file in it is read."""
        found = set()
        while self._failed_files:
            if file in self._failed_files:
                found.add(file)
            file, name = os.path.split(file)
            if not name:
                break
        return found

    async def observe(self, snapshot: Snapshot) -> dict[str, Any]:
        """The fields of the snapshot's `Result`, once they are committed."""
        usecase = snapshot.usecase
        if usecase.name not in self._books:
            code_digest(usecase)  # taken now, while the files are still those that were loaded
            # Kept in a commit of its own, so that batches of different entities share no row.
            self._books[usecase.name] = await self._write(_Step("", partial(Book.keep, snapshot.rulebook)))
        return await _see_through(self._arrivals, snapshot)

    async def note(self, result: Result, trail: Trail, receipt: str) -> None:
        has_failed = result.status == "failed"
        if self._durable is None or self._terms.dry or not trail.file or not (has_failed or self._failed_files):
            return
        file, read = storable(trail.file), receipt.partition(".")[0]
        if (file, stamp_of(trail.file)) in self._stored_files:
            return
        for path in self._failures_of(file):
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
            survey = Survey(self._durable, usecase)
            while await anyio.to_thread.run_sync(survey.advance):
                pass
            for record in survey.absent.values():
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
        if self._durable is None or not self._terms.deferred:
            return await self._write(_Step(result.id or "", lambda db: Catalogue(db).claim(result, receipt)))

        def claim_for_this_run(db: Database) -> Report:
            """It is not reported yet, but this run must not give it twice."""
            return Catalogue(db).report_of(result) or Catalogue(self._temporary()).claim(result, receipt)

        return cast(Report, await self._lookups(claim_for_this_run))

    async def _write(self, step: _Step[T]) -> T:
        return cast(T, await _see_through(self._commits, step))

    def _temporary(self) -> Database:
        with self._opening:
            self._scratch = self._scratch or connect(None)
        return self._scratch

    def _written_to(self) -> Database:
        return self._temporary() if self._durable is None or self._terms.dry else self._durable

    def _store(self, snapshots: Sequence[Snapshot]) -> list[dict[str, Any]]:
        db, stored = self._written_to(), []
        with db.transaction(*(seen.record.id for seen in snapshots)):
            for distinct in _of_distinct_entities(snapshots):
                stored += store(db, distinct, self._books, self._terms)
        return stored

    def _commit(self, steps: Sequence[_Step[Any]]) -> list[Any]:
        db = self._written_to()
        with db.transaction(*(step.entity for step in steps)):
            return [step.run(db) for step in steps]

    def _look_up(self, queries: Sequence[Callable[[Database], Any]]) -> list[Any]:
        assert self._durable is not None
        return [query(self._durable) for query in queries]


def _batcher(
    work: Callable[[Sequence[Item]], list[T]], limiter: anyio.CapacityLimiter, *, may_wait: bool
) -> Batcher[Item, T]:
    """`may_wait` is for a disk, a server or another process. Without it, a lone item is not worth a thread."""

    def attempt(items: Sequence[Item]) -> Sequence[T | Exception]:
        try:
            return work(items)
        except StoreError:
            raise
        except Exception as error:
            # One document's trouble must not cost the others their commit.
            return [error] if len(items) == 1 else [attempt([item])[0] for item in items]

    async def run(items: Sequence[Item]) -> Sequence[T | Exception]:
        if len(items) == 1 and not may_wait and limiter.available_tokens:
            return attempt(items)
        return await anyio.to_thread.run_sync(attempt, items, limiter=limiter)

    return Batcher(run, most=LARGEST_BATCH)


async def _see_through(write: Batcher[Item, T], item: Item) -> T:
    """Once in a batch it will be stored, so its caller must learn of that."""
    await anyio.lowlevel.checkpoint_if_cancelled()
    with anyio.CancelScope(shield=True):
        outcome = await write(item)
    return outcome  # noqa: RET504 (a type checker takes the scope to swallow errors)


def _of_distinct_entities(snapshots: Sequence[Snapshot]) -> Iterator[list[Snapshot]]:
    """The snapshots in order, cut wherever one must see what another has stored."""
    distinct: dict[str, Snapshot] = {}
    for seen in snapshots:
        folded = seen.record.id.casefold()
        if folded in distinct:
            yield list(distinct.values())
            distinct = {}
        distinct[folded] = seen
    yield list(distinct.values())


def _drop_failures(file: str, read: str, db: Database) -> None:
    Catalogue(db).drop_failures(file, but_of=read)


def as_reported(result: Result, report: Report) -> Result:
    message = f"The {result.once} was reported at {report.at}; do not issue it again."
    warnings = [*result.warnings, Notice(code="already_reported", message=message)]
    return result.model_copy(update={"already_reported": True, "warnings": warnings})
