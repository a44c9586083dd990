"""The use-case interface. `parse`, `build`, `ask` and `decide` do no I/O and read no clock."""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from datetime import date, datetime
from enum import IntEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Generic, Literal, TypeAlias, TypeVar
from zoneinfo import ZoneInfo

from pydantic import BaseModel, BeforeValidator, ConfigDict, field_validator

from ._document import Document
from ._errors import DocumentError
from ._evidence import Doubt, Notice
from ._question import Labels, Passage, Question
from ._record import Record

if TYPE_CHECKING:
    from ..layout import Fields, Layout, Survey


def _as_text(value: object) -> object:
    """TOML has its own numbers, dates and booleans, and a cell has only text."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, date):
        return value.isoformat()
    return str(value) if isinstance(value, int | float) else value


_Text = Annotated[str, BeforeValidator(_as_text)]


class Rulebook(BaseModel):
    """A use case's thresholds. These keys say how files are spelled, and every rulebook has them."""

    model_config = ConfigDict(frozen=True, extra="forbid")
    date_order: Literal["dmy", "mdy"] | None = None
    decimal_mark: Literal[".", ","] | None = None
    timezone: str | None = None
    # By field: its column, the value that it has in every row, and the sign with which its amounts are written.
    columns: dict[str, str] = {}
    constants: dict[str, _Text] = {}
    sign: dict[str, Literal["positive", "negative"]] = {}
    # By field: whether the rows of one record each hold a share of it, or repeat it.
    combine: dict[str, Literal["sum", "same"]] = {}
    # By a mapped field or part: a column, and the values of it in whose rows alone that is read.
    only_rows: dict[str, dict[str, list[_Text]]] = {}
    # By a column's heading or field: what its words mean, and the values whose rows are left out.
    translate: dict[str, dict[str, _Text]] = {}
    skip_rows: dict[str, list[_Text]] = {}
    ignore_columns: list[str] = []
    # Words that change nothing beside a value.
    harmless_words: list[str] = []

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, name: str | None) -> str | None:
        try:
            return name and ZoneInfo(name).key
        except (KeyError, ValueError, OSError):
            raise ValueError(f"{name!r} is not an IANA time zone, such as Europe/Vienna") from None


class Urgency(IntEnum):
    NONE = 0
    WATCH = 1
    SOON = 2
    NOW = 3


RecordT = TypeVar("RecordT", bound=Record)
AnswerT = TypeVar("AnswerT", bound=BaseModel)


@dataclass(frozen=True, slots=True)
class Alternative(Generic[AnswerT]):
    """What the rules would give if something uncertain were otherwise. Fields that differ go to review."""

    code: str
    reason: str
    answer: AnswerT
    state: BaseModel | None = None
    # The advice to give if a person rules that it is so.
    action: str = ""
    urgency: int | None = None
    once: str | None = None


@dataclass(slots=True)
class Decision(Generic[AnswerT]):
    """What the rules make of one record. docs/usecases.md describes each field."""

    answer: AnswerT
    _: KW_ONLY
    steps: list[str] = field(default_factory=list)
    warnings: list[Notice] = field(default_factory=list)
    doubts: list[Doubt] = field(default_factory=list)
    alternatives: list[Alternative[AnswerT]] = field(default_factory=list)
    action: str = ""
    urgency: int = Urgency.NONE
    state: BaseModel | None = None
    next_run: datetime | None = None
    once: str | None = None
    fills: Mapping[str, Any] = field(default_factory=dict)

    def warn(self, code: str, message: str, *otherwise: Decision[AnswerT]) -> None:
        """Add a warning. It gives `review` on the fields in which any of the other decisions differs."""
        self.warnings.append(Notice(code=code, message=message))
        for other in otherwise:
            advice = (other.action, other.urgency, other.once)
            self.alternatives.append(Alternative(code, message, other.answer, other.state, *advice))


class UseCase(ABC, Generic[RecordT, AnswerT]):
    """One kind of document. Set `name`, `record`, `answer` and `questions`, and write `ask` and `decide`."""

    name: ClassVar[str]
    record: type[RecordT]
    answer: type[AnswerT]
    questions: ClassVar[Sequence[Question[Any]]] = ()
    rulebook: ClassVar[type[Rulebook]] = Rulebook
    # A monitor names the class of the state that it carries from run to run.
    state: ClassVar[type[BaseModel] | None] = None
    # Its fields' names, if the record's class does not say enough.
    layout: ClassVar[Layout | None] = None
    # Where its `rulebook.toml`, its `picture.html` and its `sample` folder are, if it has them.
    folder: ClassVar[Path | None] = None
    # Answer fields that move with the calendar alone, and so do not count as a change.
    drifting: ClassVar[frozenset[str]] = frozenset()

    def recognises(self, doc: Document) -> bool:
        """By default: the document has a label or column for each required field of the record."""
        from ..layout import layout_of

        return layout_of(self).recognises(doc)

    def parse(self, doc: Document, rulebook: Any) -> Iterable[RecordT | DocumentError]:
        """By default: a record from each table row, or one from the `Label: value` lines.

        Raise `DocumentError` to fail the document, or yield one to fail a row alone.
        """
        from ..layout import layout_of

        return layout_of(self).records(doc, rulebook, self.build)

    def survey(self, doc: Document, rulebook: Any) -> Survey:
        """What `parse` makes of a table's columns, for `kitcore inspect`. A file that lacks fields has one too."""
        from ..layout import layout_of

        return layout_of(self).survey(doc, rulebook)

    def build(self, fields: Fields, rulebook: Any) -> RecordT:
        """The record, from what a page, a table's rows or a model's copy say. By default they fill its class."""
        return fields.fill(self.record)

    def run_time(self, record: RecordT) -> datetime | None:
        """The moment that the record describes. A monitor's records are judged in this order."""
        return None

    def issued(self, record: RecordT) -> datetime | None:
        """When this copy of its run was made. Of two copies the later counts, and without this they go to review."""
        return None

    def series(self, record: RecordT) -> tuple[str, str] | None:
        """Its entity's series, such as a meter, and its position there as text that sorts, such as a day."""
        return None

    def absent(self, before: RecordT, after: RecordT) -> Iterable[RecordT]:
        """Stand-ins for the entities that should lie between two neighbours in a series.

        If `after` is of another series, then that has gone on while the series of `before` has stopped.
        """
        return ()

    @abstractmethod
    def ask(self, record: RecordT) -> Iterable[Passage]:
        """The prose that matters. Nothing else leaves the machine."""

    @abstractmethod
    def decide(self, record: RecordT, labels: Labels, rulebook: Any, carried: Any) -> Decision[AnswerT]:
        """The verdict. It is also called with other labels and states, to find what a doubt could change."""

    def picture(self, runs: Sequence[Any]) -> str | None:
        """An HTML fragment for the board, from an entity's results up to the one shown. Escape all text in it.

        By default it is the Jinja template `picture.html` in the use case's folder, which is given `runs`.
        """
        from ..layout import render

        if self.folder is None or not (self.folder / "picture.html").exists():
            return None
        return render(self.folder / "picture.html", runs=runs)


AnyUseCase: TypeAlias = UseCase[Any, Any]
UseCaseRef: TypeAlias = str | os.PathLike[str] | AnyUseCase | type[AnyUseCase]
