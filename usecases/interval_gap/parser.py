"""Gathers a meter-day's fields from a page."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from kitcore.layout import Fields, Page, entries, unquote
from kitcore.types import DocumentError

from .builder import interval_minutes
from .schema import MeterDay, Reason

_HEADER = re.compile(r"\W*(?:hour|hr|time)\b((?:[\s|]*:\d\d)+)[\s|]*", re.IGNORECASE)
_ROW = re.compile(r"[\s|]*([01]?\d|2[0-4])(?::00|:)?(?:[\s|]+(.*))?")
_NO_VALUE = re.compile(r"(?<![\w.])(?:null|nan|n/a|none|\?)(?=[ \t]+[AEMQ]\b)", re.IGNORECASE)
_FLAGGED = re.compile(r"\d[.,]\d++ ?[AEMQ]\b")
_NOTES = re.compile(r"\W*(?:operational|operator|analyst) (?:note|remark|comment)s?\W*(?::|\(|$)", re.IGNORECASE)
_CELLS = re.compile(r"(?:(?:-?\.?\d[\d.,]*+|-++|n/a)(?:[ \t]*+[A-Za-z?](?![A-Za-z]))?|[A-Za-z](?![A-Za-z])|[\s|]++)*+")
_CELL = re.compile(r"((?:-?\.?\d[\d.,]*|-+|n/a)[ \t]*([A-Za-z?](?![A-Za-z/]))?|([A-Za-z]))")
_REASON = re.compile(
    r"(\d\d?):(\d\d)(?:\s*(?:-+|to)\s*(\d\d?):(\d\d))?[\s:|-]*(?:\(?([Qq])\)?(?=[\s:|-]|$))?[\s:|-]*(.*)"
)
_EMPTY_CELL = re.compile(r"(?<=\|) *(?=\|)")
Span = tuple[int, int]


class _Listed(NamedTuple):
    span: Span
    text: str
    continues: bool = False


def read(page: Page) -> Fields:
    rows: list[tuple[int, str]] = []
    columns, prose = 0, []
    # The grid is known by its form, and reasons count only beside it, so no other section's prose can be sent.
    for name, section in page.sections:
        if name == "reasons" or (name is None and "quarantin" in section.title.casefold()):
            prose += [*section.lines, ""]
        elif name == "register" or (name != "notes" and any(map(_HEADER.fullmatch, section.lines))):
            for line in section.lines:
                header = _HEADER.fullmatch(line)
                row = _ROW.fullmatch(_with_dashes(line))
                if header:
                    columns = header[1].count(":")
                elif row and _CELLS.fullmatch(row[2] or ""):
                    rows.append((int(row[1]), _flags(row[1], row[2] or "")))
                elif row and not _REASON.match(line.strip()) and re.match(r"-?\d+(?:[.,]\d| [AEMQ]\b)", row[2] or ""):
                    raise DocumentError(f"Interval Register, hour {row[1]}: cannot read {line.strip()[:60]!r}")
                elif (
                    line.lstrip("| ")[:1].isdigit()
                    and len(_FLAGGED.findall(line)) > 1
                    and not _REASON.match(line.strip())
                ):
                    raise DocumentError(f"Interval Register: cannot read {line.strip()[:60]!r}")
                else:
                    prose.append(line)
            prose.append("")
    fields = page.named(page.pairs(skip=("notes", "reasons")))
    if not rows and not columns:
        raise DocumentError("Interval Register: is missing")
    for name, title in (("expected", "Intervals expected"), ("close", "Settlement close")):
        if not fields.has(MeterDay, name):
            raise DocumentError(f"{title}: is missing; write 'not on file' if it is not known")
    length = interval_minutes(fields)
    columns = columns or (60 // length if length else max(len(flags) for _, flags in rows))
    if columns > 60:
        raise DocumentError(f"Interval Register: has {columns} cells an hour, and at most 60 fit")
    flags, minutes = _grid(rows, max(columns, 1), fields.read(MeterDay, "expected"))
    fields.settled["flags"], fields.parts["reasons"] = flags, []
    listed = _reasons(prose)
    if not listed:
        return fields
    cursor = page.cursor()
    for span, text, continues in listed:
        found = reason(span, unquote(text), minutes)
        if found:
            part = fields.part(text=cursor.take(found.text))
            part.settled = dict(found) | {"continues": continues}
            fields.parts["reasons"].append(part)
    return fields


def _with_dashes(line: str) -> str:
    """A dash for each cell that has no value."""
    return _NO_VALUE.sub("-", _EMPTY_CELL.sub(" - ", line) if "|" in line else line)


def _reasons(prose: Sequence[str]) -> list[_Listed]:
    """The list ends at an unmarked heading: a timed line after it, unless flagged Q, is somebody's note."""
    found: list[_Listed] = []
    ended = False
    # A line that starts somebody's notes is a heading, whatever else it holds.
    lines = (each for line in prose for each in (("", "Notes", "") if _NOTES.match(line) else (line,)))
    for head, text in entries(lines, _flagged_line):
        if head is not None and (head[1] or not ended):
            found.append(_Listed(head[0], text))
        elif head is None and found and not ended and text[:1].islower() and not found[-1].text.endswith((".", '"')):
            found[-1] = found[-1]._replace(text=f"{found[-1].text} {text}")  # a blank line in the middle of a sentence
        elif head is None and found and not ended:
            is_heading = len(text.split()) <= 4 and not text.endswith((".", "!"))
            found[-1], ended = found[-1]._replace(continues=not is_heading), True
    return found


def _flagged_line(line: str) -> tuple[tuple[Span, bool], str] | None:
    found, match = reason_line(line), _REASON.fullmatch(line.strip("| "))
    return ((found[0], bool(match[5])), found[1]) if found and match else None


def _flags(hour: str, cells: str) -> str:
    flags = ""
    for cell, after, alone in _CELL.findall(cells):
        flag = (after or alone).upper()
        if flag not in ("A", "E", "M", "Q") and (flag or any(map(str.isdigit, cell))):
            raise DocumentError(f"Interval Register, hour {hour}: {cell.strip()!r} has no flag of A, E, M or Q")
        flags += flag or "-"
    return flags


def _grid(rows: Sequence[tuple[int, str]], columns: int, expected: int | None) -> tuple[str, list[int]]:
    """Each interval's flag, and the minute of the day at which it starts."""
    by_hour: dict[int, list[str]] = {hour: [] for hour in range(24)}
    for hour, flags in rows:
        if hour not in by_hour or len(flags) > columns:
            raise DocumentError(f"Interval Register, hour {hour:02}: does not fit a day of {columns} cells an hour")
        by_hour[hour].append(flags)
    twice = [hour for hour, copies in by_hour.items() if len(copies) > 1]
    # An hour comes twice only on the day that the clocks go back.
    if twice and (len(rows) - len({hour for hour, _ in rows}) > 1 or expected != 25 * columns):
        raise DocumentError(f"Interval Register, hour {twice[0]:02}: is listed twice")
    hours = [(hour, flags) for hour, copies in by_hour.items() for flags in copies or [""]]
    minutes = [hour * 60 + column * 60 // columns for hour, _ in hours for column in range(columns)]
    return "".join(flags.ljust(columns, "-") for _, flags in hours), minutes


def reason_line(line: str) -> tuple[Span, str] | None:
    match = _REASON.fullmatch(line.strip("| "))
    if not match:
        return None
    start = int(match[1]) * 60 + int(match[2])
    end = int(match[3]) * 60 + int(match[4]) if match[3] else start
    return (start, end if end >= start or end else 24 * 60), match[6]


def times(minutes: Iterable[int]) -> str:
    return "-".join(f"{minute // 60:02}:{minute % 60:02}" for minute in dict.fromkeys(minutes))


def reason(span: Span, text: str, minutes: Sequence[int]) -> Reason | None:
    ref = times(span)
    if span[1] < span[0] or span[0] >= 24 * 60:
        raise DocumentError(f"Quarantine reason {ref}: is not a possible range of times")
    covered = [index for index, minute in enumerate(minutes) if span[0] <= minute <= span[1]]
    return Reason(ref=ref, first=covered[0], last=covered[-1], text=text) if covered and text else None
