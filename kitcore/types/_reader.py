"""What a reader is. The built-in ones use nothing more than this."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Generic, Protocol, TypeAlias, TypeVar, runtime_checkable

from pydantic import BaseModel

from ._evidence import NO_USAGE, Doubt, Notice, Usage
from ._question import Passage, Reading

T_co = TypeVar("T_co", covariant=True)
# A schema's values: an instance of any model with those fields, or plain data.
Filling: TypeAlias = BaseModel | Mapping[str, Any] | Sequence[Any]


@dataclass(frozen=True, slots=True)
class Report(Generic[T_co]):
    """An answer, with what it cost and what speaks against it. A reader may return one in place of a bare answer."""

    value: T_co
    _: KW_ONLY
    usage: Usage = NO_USAGE
    doubts: Sequence[Doubt] = ()
    warnings: Sequence[Notice] = ()


@runtime_checkable
class Reader(Protocol):
    """Labels one document's passages, in order. docs/models.md has the optional `name`, `weak` and `paid`."""

    async def read(self, passages: Sequence[Passage]) -> Sequence[Reading] | Report[Sequence[Reading]]: ...


@runtime_checkable
class PageReader(Protocol):
    """Copies a schema's values from a page. It raises `TooLong` to be given less, or else `DocumentError`."""

    async def fill(self, schema: type[BaseModel], text: str) -> Filling | Report[Filling]: ...


def reader_name(reader: object) -> str:
    return str(getattr(reader, "name", type(reader).__name__))
