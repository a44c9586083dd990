"""The engine's side of the store. Without `state=`, the same store runs in memory for the monitors."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Sequence
from contextlib import nullcontext
from functools import partial
from typing import Any, Generic, NamedTuple, TypeVar, cast

import anyio
import anyio.lowlevel
import anyio.to_thread

from ..engine import Snapshot
from ..types import AnyUseCase, Notice, Passage, PathLike, Reading, Record, Result, StoreError
from ._database import Database, connect, is_url
from ._rows import now, time_key
from ._timeline import Book, Timeline
from .batcher import Batcher

# Bounds how long one commit keeps other processes waiting.
LARGEST_BATCH = 128
T = TypeVar("T")


class _Step(NamedTuple, Generic[T]):
    """Work on one entity's rows."""

    entity: str
    run: Callable[[Database], T]


class Ledger:
    def __init__(self, durable: Database | None, dry: bool) -> None:
        self._durable, self._dry = durable, dry
        self._memory: Database | None = None
        self._books: dict[str, Book] = {}
        self._commits, self._lookups = self._batcher(write=True), self._batcher(write=False)

    def _batcher(self, *, write: bool) -> Batcher[_Step[Any], Any]:
        # A limiter of its own keeps a host's busy thread pool from holding the store up.
        work, limiter = partial(self._together, write=write), anyio.CapacityLimiter(1)
        return Batcher(lambda steps: anyio.to_thread.run_sync(work, steps, limiter=limiter), most=LARGEST_BATCH)

    @classmethod
    async def open(cls, state: PathLike | None, *, dry: bool = False) -> Ledger:
        """A dry run looks readings up in the store and writes to memory."""
        if state is None or (dry and not is_url(state) and not os.path.exists(state)):
            return cls(None, dry)
        if not dry and os.path.isfile(state) and not os.access(state, os.W_OK):
            raise StoreError(f"Cannot use {state}. It is read-only. Give write access to it and its folder.")
        return cls(await anyio.to_thread.run_sync(connect, state), dry)

    def close(self) -> None:
        for db in filter(None, (self._durable, self._memory)):
            db.close()

    def keeps(self, usecase: AnyUseCase) -> bool:
        return self._durable is not None or usecase.state is not None

    async def recall(
        self, usecase: AnyUseCase, record: Record, passages: Sequence[Passage], readers: Collection[str]
    ) -> dict[Passage, Reading]:
        """Stored readings that need not be paid for again."""
        if self._durable is None or not readers:
            return {}
        timeline, run_key = Timeline(self._durable, usecase, record.id), time_key(usecase.run_time(record))
        known = await self._lookups(_Step(record.id, lambda _: timeline.known(run_key, readers)))
        keys = {passage: (passage.question.name, passage.subject, passage.text) for passage in passages}
        return {passage: known[key].of(passage) for passage, key in keys.items() if key in known}

    async def observe(self, snapshot: Snapshot) -> dict[str, Any]:
        """The fields of the snapshot's `Result`, once they are committed."""
        usecase, entity = snapshot.usecase, snapshot.record.id
        if usecase.name not in self._books:
            # Kept in a commit of its own, so that batches of different entities share no row.
            self._books[usecase.name] = await self._write(_Step("", partial(Book.keep, snapshot.rulebook)))
        book = self._books[usecase.name]
        return await self._write(_Step(entity, lambda db: Timeline(db, usecase, entity).observe(snapshot, book)))

    async def hand_over(self, result: Result, receipt: str) -> Result:
        """Note that the caller is being given a once-only action, or tell them that somebody already was.

        This comes last of all, so an action that was stored and then lost with its process is still new next time.
        """
        if not (once := result.once):
            return result
        assert result.id is not None
        key = (result.id, result.usecase, once)

        def claim(db: Database) -> Any:
            values = (*key, now().isoformat(), receipt)
            db.run("INSERT INTO reported VALUES (?, ?, ?, ?, ?) ON CONFLICT DO NOTHING", values)
            return db.run("SELECT reported_at, receipt FROM reported WHERE (entity, usecase, action) = (?, ?, ?)", key)

        with anyio.CancelScope(shield=True):
            [(when, holder)] = await self._write(_Step(result.id, claim))
        if holder == receipt:
            return result if result.changed else result.model_copy(update={"changed": True})
        notice = Notice(code="already_reported", message=f"The {once} was reported at {when}; do not issue it again.")
        return result.model_copy(update={"already_reported": True, "warnings": [*result.warnings, notice]})

    async def _write(self, step: _Step[T]) -> T:
        if self._durable is not None and not self._dry:
            await anyio.lowlevel.checkpoint_if_cancelled()
            # Once in a batch it will be stored, so its caller must learn of that.
            with anyio.CancelScope(shield=True):
                return cast(T, await self._commits(step))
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
