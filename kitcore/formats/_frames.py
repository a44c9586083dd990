"""A mapping as a row, and a pandas or polars frame as a table. Neither library is imported."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Protocol, TypeGuard

from ..types import Table
from ._limits import check_size
from ._tables import from_values


class Frame(Protocol):
    @property
    def columns(self) -> Any: ...
    @property
    def shape(self) -> Any: ...


def is_frame(source: object) -> TypeGuard[Frame]:
    # Asked of the class, since a frame answers to the name of any column.
    return hasattr(type(source), "iter_rows") or hasattr(type(source), "itertuples")


def from_mapping(row: Mapping[Any, Any]) -> Table:
    return from_values([row.items()])


def from_frame(frame: Any) -> Table:
    rows, columns = frame.shape
    check_size(rows, rows * columns)
    return from_values(_rows(frame))


def frame_rows(frame: Any) -> Iterator[dict[str, Any]]:
    return map(dict, _rows(frame))


def _rows(frame: Any) -> Iterator[Iterable[tuple[Any, Any]]]:
    if hasattr(type(frame), "iter_rows"):
        rows = frame.iter_rows()
    else:
        # A named index is a column that `set_index` moved aside, and it is usually the record's id.
        frame = frame.reset_index() if any(name is not None for name in frame.index.names) else frame
        rows = frame.astype(object).where(frame.notna(), None).itertuples(index=False, name=None)
    names = list(frame.columns)
    return (zip(names, row, strict=True) for row in rows)
