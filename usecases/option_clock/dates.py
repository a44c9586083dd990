"""Reads the dates that start and stop the clock: the grant, the triggering event and suspensions."""

import re
from collections.abc import Iterator
from datetime import date
from typing import Any

from kitcore.layout import Fields, find_dates, read_value
from kitcore.types import DocumentError

from . import terms

_BRACKETS = re.compile(r"\([^()]*\)")
# What stands before a date of the paperwork, and not of the grant.
_CLERICAL = re.compile(r"\b(?:filed|received|scanned|indexed|logged)(?: on)?:? $", re.I)
_SOURCE = re.compile(r"\b(?:dated|of|copy|recorded|executed|\w*signed|letter|e-?mail)(?: on)? $", re.I)
_HAPPENED = r"(?:occurred|happened|taken place|took place)"
_NOT_YET = re.compile(
    rf"(?:\bnot|n't|\bnever|\bnot_)(?: (?:yet|to|have|actually|\w+ed|as)){{0,4}} ?{_HAPPENED}|\byet to (?:occur|happen)"
    rf"|\b(?:no (?:evidence|record|sign)[^,;\n]{{0,60}}|has not,.{{0,30}}){_HAPPENED}|^not yet \w+ed\b"
    r"|\boccurred\s*:\s*(?:(?:no|not|pending|tb[acd]|expected|n/a)\b|-+$)",
    re.I | re.M,
)
_AWAITED = re.compile(
    r"(?:^|[:,;(-] ?)(?:still )?(?:pending|awaited|outstanding|not yet|tb[acd]|expected|anticipated|scheduled|planned)"
    r"(?: (?:on|for|by|in|as))?(?= *(?:$|[.,;:()\d-]|of ))",
    re.I | re.M,
)
_OCCURRED = re.compile(
    rf"(?<!ould have )(?<!due to have )(?<!pected to have )\b{_HAPPENED}\b[:\s]*(?:on\s+)?(.*)", re.I
)
# The date first, or after another word for the event's being over.
_DATE_FIRST = re.compile(r"^(?:(?:date|satisfied|met|completed)(?: on)?:? (\d.*)|(\d[^()]*)\(occurred\))$", re.I | re.M)
_YEARLESS = re.compile(r"\W*\d[\d -]{0,8}(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)", re.I)
_YES, _NO = (
    re.compile(r"(?:y|yes|true|1|met|done|complete|satisfied)$", re.I),
    re.compile(r"(?:n|no|false|0|open|unmet|not (?:met|satisfied))$", re.I),
)


def _spans(fields: Fields, name: str, text: str) -> Iterator[tuple[date, int]]:
    with read_value(name):
        for value, (start, _) in find_dates(text, fields.spelling):
            if isinstance(value, ValueError):
                raise value
            yield value, start


def _dates(fields: Fields, name: str, text: str) -> list[date]:
    """A date in brackets belongs to a remark, unless there is no other."""
    return [day for day, _ in _spans(fields, name, _BRACKETS.sub("", text))] or [
        day for day, _ in _spans(fields, name, text)
    ]


def grants(fields: Fields, text: str) -> tuple[list[date], bool]:
    """The dates given for the grant, and whether a source in brackets seems to give another."""
    name = "Option Granted (option_granted_date)"
    found: list[date] = []
    for line in _BRACKETS.sub("", text).splitlines():
        dates = list(_spans(fields, name, line))
        if not dates and re.search(r"\d{4}", line):
            raise DocumentError(f"{name}: {line.strip()[:60]!r} is not a date")
        found += [
            day for index, (day, at) in enumerate(dates) if not ((index or found) and _follows(_CLERICAL, line, at))
        ]
    others = {
        day
        for remark in _BRACKETS.findall(text)
        for day, (at, _) in find_dates(remark, fields.spelling)
        if not _follows(_CLERICAL, remark, at) and not _follows(_SOURCE, remark, at)
    }
    return found, not others <= set(found)


def _follows(words: re.Pattern[str], text: str, at: int) -> bool:
    return bool(words.search(text[max(at - 20, 0) : at]))


def trigger(fields: Fields) -> dict[str, Any]:
    name = "Triggering Event (trigger_date)"
    pending = {"trigger_status": "not_occurred", "trigger_date": None}
    # A column for the status outranks one for the date, which may be only the date expected.
    stated, dated = fields.text("trigger_status"), fields.text("trigger_date")
    if _NO.match(stated or dated) or _NOT_YET.search(stated) or _AWAITED.match(stated):
        return pending
    lines = fields.all("triggering_event")
    for cell in (stated, dated):
        lines.append("occurred" if _YES.match(cell) else f"occurred: {cell}" if re.search(r"\d", cell) else cell)
    if _NOT_YET.search(text := "\n".join(lines).strip()):
        if re.search(r"^occurred:? *\d", text, re.I | re.M):
            raise DocumentError(f"{name}: says both that the event occurred and that it has not")
        return pending
    if not (awaited := _AWAITED.search(text)):
        text = _DATE_FIRST.sub(r"occurred: \1\2", text)
    said = _OCCURRED.findall(text.replace("occurred\noccurred", "occurred"))
    if len(dates := set(_dates(fields, name, "\n".join(said)))) > 1:
        raise DocumentError(f"{name}: holds more than one date")
    if dates or (said and not awaited):
        return {"trigger_status": "occurred", "trigger_date": dates.pop() if dates else None}
    if awaited:
        return pending
    if not terms.NO_VALUE.match(text) and terms.basis(fields.text("clock_basis")) == "triggering_event":
        raise DocumentError(f"{name}: says neither 'occurred: DATE' nor 'not occurred'")
    return {"trigger_status": "not_applicable", "trigger_date": None}


def suspension_lines(fields: Fields, text: str) -> list[str]:
    """One suspension a line. A line with no figure in it is a wrapped cause."""
    dated = len(list(find_dates(text, fields.spelling)))
    if terms.NO_VALUE.match(text) and (not dated or (dated == 1 and re.search(r"\bas (?:of|at)\b", text))):
        return []
    lines = [line for line in re.split(r"[\n;]", text) if re.search(r"\d[-/. ]\w|\d{4}", line)]
    if not lines:
        raise DocumentError("Suspension: has no dates")
    return [line for i, line in enumerate(lines) if not i or _may_be_one(fields, line)]


def _may_be_one(fields: Fields, line: str) -> bool:
    """A line with a figure, below a suspension, may instead be the rest of its cause or a date of the paperwork."""
    dated = len(list(find_dates(line, fields.spelling)))
    return bool(_YEARLESS.match(line)) or dated > 1 or (dated == 1 and not line.startswith("notified"))


def suspension(fields: Fields, line: str) -> dict[str, date | None]:
    dates = _dates(fields, "Suspension", re.sub(r"\((?=ended|lifted|until|to )", "", line))
    ongoing = len(dates) == 1 and re.search(r"ongoing|continuing|to date|present|open|onwards?", line, re.I)
    if len(dates) != 2 and not ongoing:
        raise DocumentError(f"Suspension: {line[:60]!r} is not 'START to END'")
    return {"start": dates[0], "end": None if ongoing else dates[1]}
