"""Records and answers by dotted path."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any, TypeVar

from pydantic import BaseModel
from pydantic_core import to_json

from ..types import (
    Origin,
    Record,
)

RecordT = TypeVar("RecordT", bound=Record)


def changed(record: RecordT, values: Mapping[str, Any]) -> RecordT:
    """The record with other values at these dotted paths. Raises `ValidationError` if they do not fit."""
    data = record.model_dump(mode="json", by_alias=False, round_trip=True)
    for path, value in values.items():
        set_at(data, path, value)
    return Origin.of(record).attach(type(record).model_validate_json(to_json(data), by_name=True))


def set_at(holder: Any, path: str, value: Any) -> None:
    """Changes plain data in place."""
    *steps, last = path.split(".")
    for step in steps:
        holder = holder[_index(holder, step)]
    holder[_index(holder, last)] = value


def _index(holder: object, step: str) -> Any:
    return int(step) if isinstance(holder, list) else step


def differences(a: Any, b: Any, path: str = "") -> Iterator[tuple[str, Any, Any]]:
    """The leaves at which two answers differ, as (dotted path, a's value, b's value)."""
    left, right = (vars(x) if isinstance(x, BaseModel) else x for x in (a, b))
    if left is right or left == right:
        return
    if isinstance(left, dict) and isinstance(right, dict):
        for key in {**left, **right}:
            yield from differences(left.get(key), right.get(key), f"{path}.{key}" if path else str(key))
    else:
        yield path, a, b
