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
    return any(hasattr(type(source), method) for method in ("iter_rows", "itertuples", "sink_csv"))


def from_mapping(row: Mapping[Any, Any]) -> Table:
    return from_values([row.items()])


def from_frame(frame: Any) -> Table:
    frame = _collected(frame)
    rows, columns = frame.shape
    check_size(rows, rows * columns)
    return from_values(_rows(frame))


def frame_rows(frame: Any) -> Iterator[Mapping[Any, Any]]:
    return map(_as_mapping, _rows(_collected(frame)))


def _as_mapping(cells: Iterable[tuple[Any, Any]]) -> Mapping[Any, Any]:
    """Two columns may have one name, and neither may be lost."""
    row: dict[Any, Any] = {}
    for name, value in cells:
        row[f"{name} ({len(row) + 1})" if name in row else name] = value
    return row


def _collected(frame: Any) -> Any:
    return frame.collect() if hasattr(type(frame), "collect") else frame


def _rows(frame: Any) -> Iterator[Iterable[tuple[Any, Any]]]:
    if hasattr(type(frame), "iter_rows"):
        columns = [column.to_list() for column in frame.iter_columns()]
    else:
        # A named index is a column that `set_index` moved aside, and it is usually the record's id.
        named = [name for name in frame.index.names if name is not None and name not in frame.columns]
        frame = frame.reset_index(named) if named else frame
        columns = [column.tolist() for _, column in frame.items()]
    for index, kind in enumerate(frame.dtypes):
        if str(kind).lower() == "float32":  # widened as it is, 0.1 would become 0.100000001490116
            columns[index] = list(map(_single_precision, columns[index]))
    names = list(frame.columns)
    return (zip(names, row, strict=True) for row in zip(*columns, strict=True))


def _single_precision(value: object) -> object:
    import numpy

    return numpy.float32(value) if isinstance(value, float) else value
