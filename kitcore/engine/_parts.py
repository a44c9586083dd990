"""What the engine is handed: a loader, a parser and a ledger. `Kit` chooses them."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any, NamedTuple, Protocol

from pydantic import BaseModel

from ..types import (
    AnyUseCase,
    Document,
    DocumentError,
    Doubt,
    Filling,
    Notice,
    Passage,
    Reading,
    Record,
    Result,
    Rulebook,
    Usage,
)


class Loader(Protocol):
    """Turns what a caller passes, such as a path or an upload, into a document."""

    def name(self, source: object, number: int) -> str:
        """What results and errors call the source."""

    def is_slow(self, source: object) -> bool:
        """Whether loading and parsing it would hold up the event loop."""

    def load(self, source: object, name: str) -> Document:
        """Raises `DocumentError` if it cannot be read."""


class Found(NamedTuple):
    """One thing that a document holds: a record, a page for a model to fill one from, or a row that failed.

    `guard` is applied to the record's passages before any reader sees them. It masks personal details, and gives
    each passage its quote.
    """

    usecase: AnyUseCase | None
    content: Record | Unparsed | DocumentError
    guard: Callable[[Sequence[Passage]], Sequence[Passage]] = tuple


class Copier(Protocol):
    """A page reader as the cascade lends it, with its bill and doubts kept by the cascade."""

    @property
    def name(self) -> str: ...
    @property
    def weak(self) -> bool: ...
    async def fill(self, schema: type[BaseModel], text: str) -> Filling: ...


class Attempt(NamedTuple):
    """One reader's go at a page. If it is `in_doubt`, the next reader has a go too."""

    found: Found
    in_doubt: bool


class Unparsed(Protocol):
    """A page that no parser knows, for a model to fill a record from."""

    @property
    def doc(self) -> Document: ...

    @property
    def place(self) -> str:
        """Where it is in its document, if it is not the whole of it."""

    async def fill(self, reader: Copier) -> Attempt:
        """The record that this reader's copy gives. Raises `DocumentError` if it gives none."""


class Unreadable(DocumentError):
    """A whole document failed, though its use case may be known."""

    usecase: AnyUseCase | None = None


class Parser(Protocol):
    def parse(self, doc: Document | Record) -> Iterable[Found]:
        """Raises `DocumentError` if the whole document fails. What it found until then is dropped."""


class Trail(NamedTuple):
    """Where a record came from."""

    source: str
    # Its absolute path, if it is a file.
    file: str = ""
    # The `digest` of its text.
    page: str = ""
    # What the ledger may keep it under, so that its file can be skipped while nothing changes.
    seal: str = ""


class Snapshot(NamedTuple):
    """All that a verdict is made from, apart from the entity's past."""

    usecase: AnyUseCase
    rulebook: Rulebook
    record: Record
    readings: Sequence[Reading]
    doubts: Sequence[Doubt]
    trail: Trail
    # Names the record within its run. It is the same if the work is retried.
    receipt: str
    warnings: Sequence[Notice]
    usage: Usage
    # The other records that this read has for the same run of the entity.
    copies: Sequence[tuple[Trail, Record]]


class Ledger(Protocol):
    """Keeps each entity's snapshots, so that one is judged in the light of those before it."""

    def keeps(self, usecase: AnyUseCase) -> bool:
        """Whether this use case's snapshots go to `observe`. The others are judged alone."""

    async def recall(
        self, usecase: AnyUseCase, record: Record, passages: Sequence[Passage], readers: Collection[str]
    ) -> dict[Passage, Reading]:
        """What these readers, or a person, made of the same passages at an earlier run."""

    async def recall_page(self, usecase: AnyUseCase, trail: Trail) -> Record | None:
        """The record that the same readers filled from this page at an earlier run."""

    async def observe(self, snapshot: Snapshot) -> dict[str, Any]:
        """Stores and judges the snapshot, and gives the fields of its `Result`."""

    async def note(self, result: Result, trail: Trail, receipt: str) -> None:
        """Keeps a file's failure, and drops those of its earlier reads."""

    async def hand_over(self, result: Result, receipt: str) -> Result:
        """Notes that the caller is being given the result's once-only action, or says that somebody already was."""
