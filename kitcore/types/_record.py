"""A record, and where it came from."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import TypeVar

from pydantic import BaseModel, ConfigDict, PrivateAttr

from ._evidence import Doubt, Notice, Quote

RecordT = TypeVar("RecordT", bound="Record")


@dataclass(frozen=True, slots=True, eq=False)
class Origin:
    """What the stage that made a record found out about it.

    It travels on the record, outside its fields, so a `parse` that copies another's records cannot lose a doubt.
    """

    place: str = ""
    # By the dotted path of a field of the record.
    evidence: Mapping[str, Quote] = field(default_factory=dict)
    doubts: Sequence[Doubt] = ()
    warnings: Sequence[Notice] = ()
    # The model that filled the record, if code did not.
    reader: str | None = None
    # Finds the record's personal details in a text, where they are not simply its document's contact values.
    secrets: Callable[[str], Iterable[tuple[int, int]]] | None = None

    @staticmethod
    def of(record: Record) -> Origin:
        # pydantic's attribute look-up for a private name takes twenty times as long.
        return (record.__pydantic_private__ or {}).get("_origin") or _UNKNOWN

    def attach(self, record: RecordT) -> RecordT:
        """A copy of the record that has this origin."""
        copy = record.model_copy()
        copy._origin = self
        return copy


_UNKNOWN = Origin()


class Record(BaseModel):
    """What could be read from one document or row. `id` names the entity across runs."""

    model_config = ConfigDict(frozen=True)
    id: str
    _origin: Origin | None = PrivateAttr(None)

    def __eq__(self, other: object) -> bool:
        """Equal figures are one record, wherever each was found."""
        return type(other) is type(self) and vars(other) == vars(self)


def instant(moment: datetime) -> datetime:
    """A time that can be ordered against any other. One with no zone is taken as UTC."""
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
