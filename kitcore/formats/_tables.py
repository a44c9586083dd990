"""Delimited text and JSON lines, as rows of text. Which row is a header is for `layout` to find."""

from __future__ import annotations

import csv
import io
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime, time, timedelta
from decimal import Decimal
from sys import intern

from ..types import Broken, DocumentError, Header, Number, Table, plain
from ._limits import check_size

Rows = Iterator[tuple[int, Sequence[str]]]
_DELIMITERS = ",;\t|"
_HINT = re.compile(r'"?sep=(.)"?[,;\t]*\r?\n', re.IGNORECASE)
_NEM12 = re.compile(r'\s*"?(?:100"?[,;\t]"?NEM1|200"?[,;\t].*\s+"?300"?[,;\t])')
_COLUMN_NAME = re.compile(r"[^\W\d][^:.!?]{0,60}\.?")
_SAMPLE = 40
_MOST_OPEN_QUOTES = 100


def _sample(text: str, delimiter: str) -> list[list[str]]:
    head = text[:100_000]
    rows = (row for row in csv.reader(io.StringIO(head, newline=""), delimiter=delimiter) if row)
    return [row for _, row in zip(range(_SAMPLE), rows, strict=False)]


def _delimiter(text: str) -> str:
    """The one that cuts the most rows to one width. Decimal commas and prose miss the header, so they lose."""

    def score(delimiter: str) -> tuple[bool, int, int]:
        rows = _sample(text, delimiter)
        widths = Counter(len(row) for row in rows if len(row) > 1)
        # Stacked tables differ in width, so each width that a row of names has counts.
        named = {len(row) for row in rows if len(row) > 1 and not any(map(_is_data, row))}
        fitting = sum(widths[width] for width in named or widths)
        return bool(named), fitting, max(named or widths, default=0)

    return max((mark for mark in _DELIMITERS if mark in text[:100_000]), key=score, default=",")


def _is_data(cell: str) -> bool:
    return len(cell) > 80 or bool(re.search(r"^\s*\d(?!\d?:\d\d\s*$|\d{0,2}\s*$)|[;\t|]", cell))


def looks_like_a_table(text: str) -> bool:
    """For text with no file name to go by. A page with a small table in it is not one."""
    if _NEM12.match(text[:2000]) or _HINT.match(text):
        return True
    if text.lstrip().startswith(('{"', '{ "')):
        return text.lstrip().partition("\n")[0].rstrip().endswith("}")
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


def from_text(text: str, name: str = "", suffix: str = "") -> Table:
    text = text.lstrip("\ufeff")
    check_size(max(text.count("\n"), text.count("\r")) - 1)
    is_json = suffix in (".jsonl", ".ndjson", ".json") or re.match(r'\s*\{\s*"', text)
    return _table(name, _json_rows(text) if is_json else _delimited_rows(text))


def _table(name: str, rows: Iterable[tuple[int, Sequence[str]]]) -> Table:
    kept, cells = [], 0
    for count, row in enumerate(rows):
        check_size(count // 2, cells := cells + len(row[1]))  # a JSON line can come with its own header
        if any(row[1]) or isinstance(row[1], Broken):
            kept.append(row)
    return Table(name, kept)


def _delimited_rows(text: str) -> Rows:
    hint = _HINT.match(text)
    text = text[hint.end() :] if hint else text
    delimiter = hint[1] if hint and hint[1] in _DELIMITERS else _delimiter(text)
    check_size(0, text.count(delimiter))
    lines, tidy = io.StringIO(text, newline="").readlines(), not text.isascii()
    position = number = open_quotes = 0
    while position < len(lines):
        start = position
        rest = (lines[index] for index in range(start, len(lines)))
        reader = csv.reader(rest, delimiter=delimiter, strict=True, skipinitialspace=True)
        try:
            for row in reader:
                position, number = start + reader.line_num, number + 1
                # Interned, since a meter file repeats a few thousand values millions of times.
                yield number, tuple(map(intern, map(str.strip, map(plain, row) if tidy else row)))
        except csv.Error:
            # Starting again on the next line keeps an open quote from swallowing the rows below it.
            open_quotes += start + reader.line_num > position + 1
            if open_quotes > _MOST_OPEN_QUOTES:
                raise DocumentError("has quotation marks that do not pair up; export it again") from None
            position, number = position + 1, number + 1
            yield number, _loosely(lines[position - 1], delimiter)


def _loosely(line: str, delimiter: str) -> Sequence[str]:
    if len(line) > csv.field_size_limit():
        return Broken(
            line.split(delimiter), f"has a cell longer than the limit of {csv.field_size_limit():,} characters"
        )
    cells = [plain(cell).strip() for cell in next(csv.reader([line], delimiter=delimiter))]
    return Broken(cells, "has a quotation mark that is not closed") if line.count('"') % 2 else cells


def _json_lines(text: str) -> list[str]:
    """One array of objects counts as a line for each."""
    if text.lstrip().startswith("["):
        with suppress(ValueError, RecursionError):
            return list(map(json.dumps, json.loads(text)))
    return re.split(r"\r\n?|\n", text)


def _json_rows(text: str) -> Rows:
    names = None
    for number, line in enumerate(_json_lines(text), 1):
        if not line.strip():
            continue
        try:
            value = json.loads(line, parse_float=Decimal)
            if not isinstance(value, dict):
                raise ValueError
            cells = dict(_flat(value, ""))
        except (ValueError, ArithmeticError, RecursionError):
            yield number, Broken((), "is not a JSON object on one line")
            continue
        if not any(cells.values()):
            yield number, Broken((), "has no values")
            continue
        if names != list(cells):
            yield number, Header(names := list(cells))
        yield number, list(cells.values())


def from_values(rows: Iterable[Iterable[tuple[object, object]]]) -> Table:
    """Rows of Python values, each with its column's name. They are numbered from 1."""

    def numbered() -> Rows:
        header = None
        for number, row in enumerate(rows, 1):
            cells = [cell for name, value in row for cell in _flat(value, str(name))]
            names = [name for name, _ in cells]
            if names != header:
                header = names
                yield number, Header(names)
            yield number, [text for _, text in cells]

    return _table("", numbered())


def _flat(value: object, path: str) -> Iterator[tuple[str, str]]:
    """A list of objects becomes numbered columns, and a list of values becomes paragraphs."""
    if isinstance(value, list) and any(isinstance(item, dict | list) for item in value):
        value = dict(enumerate(value, 1))
    if isinstance(value, dict):
        for name, item in value.items():
            yield from _flat(item, f"{path} {str(name)[:80]}".strip())
    else:
        yield path, "\n\n".join(map(cell_text, value)) if isinstance(value, list) else cell_text(value)


def cell_text(value: object) -> str:
    if isinstance(value, str):
        return plain(value).strip()
    if value is None or (isinstance(value, float | datetime) and value != value):  # NaN and NaT mark a blank
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        value = Decimal(f"{value:.15g}")  # as a spreadsheet shows it, without binary noise
    if isinstance(value, int | Decimal):
        return Number(f"{value:f}" if isinstance(value, Decimal) and abs(value.adjusted()) < 30 else value)
    if isinstance(value, datetime):
        # A workbook holds times as fractions of a day, so they come back a little off.
        moment = (value + timedelta(milliseconds=500)).replace(microsecond=0) if value.year < 9999 else value
        return str(moment.date() if moment.time() == time() and not moment.tzinfo else moment)
    if isinstance(value, time | timedelta):
        span = value if isinstance(value, timedelta) else datetime.combine(datetime.min, value) - datetime.min
        return "{:02}:{:02}".format(*divmod(round(span.total_seconds() / 60), 60))
    return str(value)
