"""Results as a worklist: in order of urgency, and as CSV or XLSX in which no text can run as a formula."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterable, Iterator, Mapping
from datetime import date, datetime
from decimal import Decimal
from typing import IO, Any

from pydantic import BaseModel
from pydantic_core import to_json, to_jsonable_python

from .types import ConfigError, Result

__all__ = ["leaves", "priority", "write_csv", "write_xlsx"]

_FIRST = ("id", "usecase", "run_at", "urgency", "status", "action")
_LAST = ("why", "review", "warnings", "error", "changed", "source", "v")
_URGENCY = ("none", "watch", "soon", "now")
# What a terminal would obey, or XML cannot hold.
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_FORMULA = re.compile(r"\s*[=+\-@\uff1d\uff0b\uff0d\uff20]|\t")
_LONGEST_CELL, _MOST_ROWS = 32_767, 1_048_575


def priority(result: Result) -> tuple[object, ...]:
    """A sort key: failures, then the most urgent, and within one urgency those to review first."""
    when = result.run_at.isoformat() if result.run_at else ""
    return result.status != "failed", -result.urgency, result.status != "review", result.id or "", when, result.source


def leaves(value: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    """Each single value of plain data, with the dotted path that evidence and doubts go by."""
    if not value or not isinstance(value, dict | list):
        yield path, value
        return
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        yield from leaves(item, f"{path}.{key}" if path else str(key))


def write_csv(results: Iterable[Result], file: IO[str]) -> None:
    """Open the file with `newline=""`. Text that a spreadsheet would run gets a leading apostrophe."""

    def cell(value: object) -> object:
        if isinstance(value, str):
            return f"'{value}" if _FORMULA.match(value) else value
        if isinstance(value, Decimal):
            return f"{value:f}"
        return str(value).lower() if isinstance(value, bool) else value

    csv.writer(file).writerows(map(cell, row) for row in _table(results))


def write_xlsx(results: Iterable[Result], file: IO[bytes]) -> None:
    """One sheet, in which numbers and dates keep their types and text is typed as text."""
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.styles import Font
    from openpyxl.utils import get_column_letter

    header, *rows = _table(results)
    if len(rows) > _MOST_ROWS:
        raise ConfigError(f"A sheet holds {_MOST_ROWS:,} rows, and this worklist has {len(rows):,}. Use CSV.")
    book = Workbook(write_only=True)
    sheet = book.create_sheet("Worklist")
    sheet.freeze_panes, sheet.auto_filter.ref = "B2", f"A1:{get_column_letter(len(header))}{len(rows) + 1}"
    for number, column in enumerate(zip(header, *rows[:200], strict=True), 1):
        sheet.column_dimensions[get_column_letter(number)].width = min(60, 3 + max(len(str(v)) for v in column))

    def cell(value: Any, *, bold: bool = False) -> Any:
        if isinstance(value, datetime) and value.tzinfo:
            value = value.isoformat(" ")  # a sheet's times have no zone
        if not isinstance(value, str):
            return value
        note = " [cut to fit a cell]"
        text = WriteOnlyCell(sheet, value if len(value) <= _LONGEST_CELL else value[: _LONGEST_CELL - len(note)] + note)
        text.data_type = "s"
        if _FORMULA.match(value):
            text.quotePrefix = True  # so that it is still text after an edit
        if bold:
            text.font = Font(bold=True)
        return text

    sheet.append([cell(name, bold=True) for name in header])
    for row in rows:
        sheet.append([cell(value) for value in row])
    book.save(file)


def _table(results: Iterable[Result]) -> list[list[Any]]:
    """The header, then the rows in the order given. The answers' columns are those of every use case present."""
    rows = [row for result in results for row in _rows(result)]
    middle = dict.fromkeys(name for row in rows for name in row if name not in _FIRST + _LAST)
    header = [*_FIRST, *middle, *_LAST]
    return [list(map(_plain, header)), *([_plain(row.get(name)) for name in header] for row in rows)]


def _rows(result: Result) -> Iterator[dict[str, Any]]:
    """An answer with items, such as an account's credits or an invoice's lines, has a row for each."""
    row = {
        **result.model_dump(include={*_FIRST, "error", "changed", "source", "v"}),
        "urgency": _URGENCY[max(0, min(result.urgency, 3))],
        "why": " ".join(result.steps),
        "review": " ".join(f"{doubt.field}: {doubt.reason}" for doubt in result.review),
        "warnings": " ".join(f"{warning.code}: {warning.message}" for warning in result.warnings),
    }
    is_list = isinstance(result.answer, list)
    cells = {"answer": result.answer} if is_list else _cells(result.answer or {}, "answer")
    listed = {path: _items(value) for path, value in cells.items() if _items(value)}
    row |= {path: value for path, value in cells.items() if path not in listed and not is_list}
    for path, items in listed.items():
        for key, item in items.items():
            yield row | {path: key} | _cells(item, path)
    if not listed:
        yield row


def _items(value: object) -> Mapping[Any, Any]:
    """The models of a mapping or list, by key or index. Without their class, those of a list are mappings."""
    if isinstance(value, Mapping) and all(isinstance(item, BaseModel) for item in value.values()):
        return value
    if isinstance(value, list | tuple) and all(isinstance(item, BaseModel | Mapping) for item in value):
        return dict(enumerate(value))
    return {}


def _cells(value: object, path: str) -> dict[str, Any]:
    if isinstance(value, BaseModel):
        fields = type(value).model_fields
        given = {name: item for name, item in value if name not in fields or not fields[name].exclude}
        value = given | {name: getattr(value, name) for name in type(value).model_computed_fields}
    elif not isinstance(value, Mapping) or _items(value):
        return {path: value}
    return {name: leaf for key, item in value.items() for name, leaf in _cells(item, f"{path}.{key}").items()}


def _plain(value: object) -> object:
    if not isinstance(value, str | date | Decimal):
        value = to_jsonable_python(value, fallback=str)
    if isinstance(value, list | dict):
        value = to_json(value).decode()
    if not isinstance(value, str):
        return value
    return _CONTROL.sub("\ufffd", str.__str__(value).replace("\r\n", "\n")) or None
