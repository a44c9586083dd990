"""Delimited text and JSON lines, as rows of text. Which row is a header is for `layout` to find."""

from __future__ import annotations

import csv
import io
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime, time, timedelta
from decimal import Decimal
from enum import Enum
from itertools import chain, islice
from typing import Any

from ..spool import spooled
from ..types import Broken, DocumentError, Header, Number, Table, plain
from ._decode import PIECE, decode, whole_text
from ._limits import MOST_CELLS, check_size

Rows = Iterator[tuple[int, Sequence[str]]]
_DELIMITERS = ",;\t|"
_HINT = re.compile(r'"?sep=(.)"?[,;\t]*\r?\n', re.IGNORECASE)
_NEM12 = re.compile(r'\s*"?(?:100"?[,;\t]"?NEM1|200"?[,;\t].*\s+"?300"?[,;\t])')
_COLUMN_NAME = re.compile(r"[^\W\d][^:.!?]{0,60}\.?")
_JSON = re.compile(r'\s*+(?:\[\s*+)?\{\s*+"')
_NOT_JSON = (ValueError, ArithmeticError, RecursionError)
_SAMPLE = 40
_USUAL_WIDTH = 16
_MOST_OPEN_QUOTES = 100


def _sample(text: str, delimiter: str) -> list[list[str]]:
    head = text[:100_000]
    rows = (row for row in csv.reader(io.StringIO(head, newline=""), delimiter=delimiter) if row)
    return [row for _, row in zip(range(_SAMPLE), rows, strict=False)]


def _delimiter(text: str) -> str:
    """The one that cuts the most rows to one width. Decimal commas and prose miss the header, so they lose."""

    def score(delimiter: str) -> tuple[bool, int, bool, int]:
        rows = _sample(text, delimiter)
        widths = Counter(len(row) for row in rows if len(row) > 1)
        # Stacked tables differ in width, so each width that a row of names has counts.
        named = {len(row) for row in rows if len(row) > 1 and not any(map(_is_data, row))}
        fitting = sum(widths[width] for width in named or widths)
        # With no header, commas that every row has beside another delimiter are decimal commas.
        return bool(named), fitting, not named and delimiter != ",", max(named or widths, default=0)

    return max((mark for mark in _DELIMITERS if mark in text[:100_000]), key=score, default=",")


def _is_data(cell: str) -> bool:
    return len(cell) > 80 or bool(re.search(r"^\s*\d(?!\d?:\d\d\s*$|\d{0,2}\s*$)|[;\t|]", cell))


def looks_like_a_table(text: str) -> bool:
    """For text with no file name to go by. A page with a small table in it is not one."""
    if _NEM12.match(text[:2000]) or _HINT.match(text):
        return True
    if _JSON.match(text):
        first_line = text.lstrip().partition("\n")[0]
        return len(text) >= PIECE or first_line.rstrip().endswith("}") or text.rstrip().endswith(("]", "}"))
    head = text[:4000].splitlines()[:10]
    if not any(mark in line for line in head for mark in _DELIMITERS) or any(
        line.startswith(("--", "==", "##", "|")) for line in head
    ):
        return False
    rows = _sample(text, _delimiter(text))
    for index, row in enumerate(rows[:8]):
        names = [cell for cell in row if cell]
        # In a sentence a space follows the comma.
        wanted = 4 if any(name.startswith(" ") for name in names) else 2
        if len(names) >= wanted and all(_COLUMN_NAME.fullmatch(name.strip()) for name in names[:2]):
            below = [len(each) for each in rows[index + 1 :]]
            if len(names) == 2:
                return index == 0 and set(below) == {2}
            return len(row) in below[:3] and 2 * sum(width > 1 for width in below) > len(below)
    return False


def from_text(start: str, rest: Iterable[str], suffix: str) -> Table:
    """The text comes in pieces of whole lines."""
    start = start.lstrip("\ufeff")
    is_json = suffix in (".jsonl", ".ndjson", ".json") or _JSON.match(start)
    return _table(_json_rows(start, rest) if is_json else _delimited_rows(start, rest))


def _table(rows: Rows) -> Table:
    filled = (row for row in rows if any(row[1]) or isinstance(row[1], Broken))
    first = list(islice(filled, _SAMPLE))
    width = max((len(cells) for _, cells in first), default=0)
    table = Table("", spooled(chain(first, filled), weight=1 + width // _USUAL_WIDTH))
    check_size(len(table.rows))
    return table


def _lines(start: str, rest: Iterable[str]) -> Iterator[str]:
    return chain.from_iterable(io.StringIO(piece, newline="") for piece in chain([start], rest))


def _delimited_rows(start: str, rest: Iterable[str]) -> Rows:
    hint = _HINT.match(start)
    start = start[hint.end() :] if hint else start
    delimiter = hint[1] if hint and hint[1] in _DELIMITERS else _delimiter(start)
    lines = _lines(start, rest)
    # The lines of the row in hand.
    taken: list[str] = []

    def take(line: str) -> str:
        if len(line) > MOST_CELLS:
            check_size(0, line.count(delimiter))
        taken.append(line)
        return line

    number = open_quotes = 0
    while True:
        try:
            for row in csv.reader(map(take, lines), delimiter=delimiter, strict=True, skipinitialspace=True):
                number += 1
                cells = row if all(map(str.isascii, taken)) else map(plain, row)
                taken.clear()
                yield number, tuple(map(str.strip, cells))
            return
        except csv.Error:
            line, *swallowed = taken
            taken.clear()
        if swallowed:  # by an open quote, so they are read again
            lines = chain(swallowed, lines)
            open_quotes += 1
        if open_quotes > _MOST_OPEN_QUOTES:
            raise DocumentError("has quotation marks that do not pair up; export it again")
        number += 1
        yield number, _loosely(line, delimiter)


def _loosely(line: str, delimiter: str) -> Sequence[str]:
    if len(line) > csv.field_size_limit():
        return Broken(
            line.split(delimiter), f"has a cell longer than the limit of {csv.field_size_limit():,} characters"
        )
    cells = [plain(cell).strip() for cell in next(csv.reader([line], delimiter=delimiter))]
    return Broken(cells, "has a quotation mark that is not closed") if line.count('"') % 2 else cells


def _json_value(text: str) -> object:
    with suppress(*_NOT_JSON):
        return json.loads(text, parse_float=Decimal)
    return None


def _json_items(start: str, rest: Iterable[str]) -> Iterator[tuple[int, object]]:
    """Each line's value, or None where it has none. One array counts as a line for each of its objects."""
    if not isinstance(_json_value(start.lstrip().partition("\n")[0]), dict):
        start, rest = whole_text(start, rest), ()
        whole = _json_value(start)
        if whole is not None:
            return enumerate(whole if isinstance(whole, list) else [whole], 1)
    return ((number, _json_value(line)) for number, line in enumerate(_lines(start, rest), 1) if line.strip())


def _json_rows(start: str, rest: Iterable[str]) -> Rows:
    names = None
    for number, value in _json_items(start, rest):
        try:
            if not isinstance(value, dict):
                raise ValueError
            cells = dict(_flat(value, ""))
        except _NOT_JSON:
            yield number, Broken((), "is not a JSON object on one line")
            continue
        if not any(cells.values()):
            yield number, Broken((), "has no values")
            continue
        if names != list(cells):
            names = list(cells)
            yield number, Header(names)
        yield number, list(cells.values())


def from_values(rows: Iterable[Iterable[tuple[object, object]]]) -> Table:
    """Rows of Python values, each with its column's name. They are numbered from 1."""

    def numbered() -> Rows:
        header = None
        for number, row in enumerate(rows, 1):
            cells = [cell for name, value in row for cell in _flat(value, _column_name(name))]
            names = [name for name, _ in cells]
            if names != header:
                header = names
                yield number, Header(names)
            yield number, [text for _, text in cells]

    return _table(numbered())


def _column_name(name: object) -> str:
    """pandas names a column under several levels of headings by a tuple."""
    return " ".join(filter(None, map(cell_text, name))) if isinstance(name, tuple) else str(cell_text(name))


def _flat(value: object, path: str) -> Iterator[tuple[str, str]]:
    """A list of objects becomes numbered columns, and a list of values becomes paragraphs."""
    if not isinstance(value, str):
        value = _native(value)
    if isinstance(value, list) and any(isinstance(item, Mapping | list | tuple) for item in value):
        value = dict(enumerate(value, 1))
    if isinstance(value, Mapping):
        for name, item in value.items():
            yield from _flat(item, f"{path} {str(name)[:80]}".strip())
    elif isinstance(value, list):
        yield path, "\n\n".join(filter(None, (cell_text(_native(item)) for item in value)))
    else:
        yield path, cell_text(value)


def _native(value: Any) -> object:
    """What numpy, pandas and other libraries hold, as Python's own types."""
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, tuple | set | frozenset):
        return list(value) if isinstance(value, tuple) else sorted(value, key=str)
    if isinstance(value, bytes):
        return decode(value)
    if type(value).__name__ == "NAType":  # pandas' blank, which refuses to be compared
        return None
    if not hasattr(type(value), "tolist"):
        return value
    kind = getattr(getattr(value, "dtype", None), "kind", "")
    if kind in ("M", "m"):  # in nanoseconds, these would become whole numbers
        return value.astype(f"{kind}8[us]").tolist()
    if kind == "f":  # by way of text, so that a short float gains no digits
        return value.astype(str).astype(float).tolist()
    return value.tolist()


def cell_text(value: object) -> str:
    if isinstance(value, str):
        return plain(value).strip()
    if value is None or (isinstance(value, float | datetime | Decimal) and value != value):  # NaN and NaT mark a blank
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        # As a spreadsheet shows it, without binary noise. A whole one may be an id, and keeps every digit.
        value = int(value) if value.is_integer() and abs(value) < 2**53 else Decimal(f"{value:.15g}")
    if isinstance(value, int | Decimal):
        return Number(f"{value:f}" if isinstance(value, Decimal) and abs(value.adjusted()) < 400 else value)
    if isinstance(value, datetime):
        # A workbook holds times as fractions of a day, so they come back a little off.
        moment = (value + timedelta(milliseconds=500)).replace(microsecond=0) if value.year < 9999 else value
        return str(moment.date() if moment.time() == time() and not moment.tzinfo else moment)
    if isinstance(value, time | timedelta):
        span = value if isinstance(value, timedelta) else datetime.combine(datetime.min, value) - datetime.min
        return "{:02}:{:02}".format(*divmod(round(span.total_seconds() / 60), 60))
    return str(value)
