"""Every date and time in running text, with each thing that it could mean."""

from __future__ import annotations

import re
from collections.abc import Iterator
from datetime import date, time
from typing import NamedTuple

_MONTH_NAMES = (
    "january jan januar jänner janvier janv enero ene gennaio gen januari janeiro",
    "february feb februar février fevrier févr febrero febbraio februari fevereiro fev",
    "march mar mär märz maerz mrz mars marzo maart mrt março",
    "april apr avril avr abril abr aprile",
    "may mai mayo maggio mag mei maio",
    "june jun juni juin junio giugno giu junho",
    "july jul juli juillet juil julio luglio lug julho",
    "august aug août aout agosto ago augustus",
    "september sep sept septembre septiembre settembre setembro set",
    "october oct oktober okt octobre octubre ottobre ott outubro out",
    "november nov novembre noviembre novembro",
    "december dec dezember dez décembre decembre déc diciembre dic dicembre dezembro",
)
MONTHS = {name: number for number, names in enumerate(_MONTH_NAMES, 1) for name in names.split()}
_ANY_MONTH = "|".join(sorted(MONTHS, key=len, reverse=True))
_IN_ENGLISH = [names.partition(" ")[0] for names in _MONTH_NAMES]
ENGLISH_MONTH = "|".join(dict.fromkeys([*_IN_ENGLISH, "sept", *(name[:3] for name in _IN_ENGLISH)]))
_ORDINAL = r"(?:st|nd|rd|th|er|º)?"
_DASH = "\\-\u2010-\u2013"
_DATE = re.compile(
    rf"(?<![^\W\u2e80-\ud7ff])(?:(?=\d)(?<!\d[.,])(?:"
    rf"(?P<y1>\d{{4}})(?P<s1>[{_DASH}/.])(?P<m1>\d\d?|{ENGLISH_MONTH}|mai)(?P=s1)(?P<d1>\d\d?)"
    r"|(?P<y2>\d{4}) ?[年년] ?(?P<m2>\d\d?) ?[月월] ?(?P<d2>\d\d?) ?[日일]"
    r"|(?P<y3>(?:19|20)\d\d)(?P<m3>[01]\d)(?P<d3>[0-3]\d)\b(?![.,]\d)"
    rf"|(?P<a>\d\d?)(?P<s2>[{_DASH}/.]) ?(?P<b>\d\d?)(?P=s2) ?(?P<y4>\d{{4}}|\d\d(?![.,]\d))"
    rf"|(?P<d5>\d\d?){_ORDINAL}\.?(?:\s+day)?(?:\s+(?:of|de))?(?:\s{{0,3}}|[{_DASH}/])(?P<m5>{_ANY_MONTH})(?![^\W\d])"
    rf"(?:\.?,?(?:\s+del?)?(?:\s{{0,3}}|[{_DASH}/])(?P<y5>\d{{4}})(?![.,]\d)"
    rf"|(?:[{_DASH}/]| ?'| ?)(?P<yy5>\d\d)(?![:.,]\d))?"
    rf")|(?=[adfjmnos])(?P<m6>{ENGLISH_MONTH}|mai)\.?(?:\s{{1,3}}(?:the )?|[-/])(?P<d6>\d\d?){_ORDINAL}"
    r"(?![.,]\d{1,3}(?!\d))(?:(?:\s?,\s{0,3}|\s{1,3}|[-/])(?P<y6>\d{4})(?![.,]\d)|,? '(?P<yy6>\d\d))?"
    r")(?!\d)",
    re.IGNORECASE,
)
_TIME = re.compile(
    r"(?<![\d:.])(?P<h>\d\d?)(?:(?:[:h]|\.(?=\d\d ?(?:[ap]\.?m|uhr)\b))(?P<m>\d\d)(?::(?P<s>\d\d))?|(?= ?[ap]\.?m\b))"
    r"(?: ?(?:(?P<half>[ap])\.?m|uhr)\b)?(?!\d)",
    re.IGNORECASE,
)
_LOOSE_YEAR = re.compile(r" \d\d$|[^,\s]\s*\n\s*\d{4}$")
# A year of two digits up to this is in the present century.
_LAST_SHORT_YEAR = 49


class WrittenDate(NamedTuple):
    """`readings` has the date under each order that gives one, such as "dmy".

    One with no year has `day_month`. It has both if its year may be the next figure on the page, as in "5 Mar 76".
    """

    span: tuple[int, int]
    readings: dict[str, date]
    day_month: tuple[int, int] | None = None
    # What parts its figures, if their order is open.
    separator: str = ""

    def dates(self, order: str | None) -> list[date]:
        """What it may mean where the order of day and month is known to be this, or is not known."""
        if order and "" not in self.readings:
            return [self.readings[order]] if order in self.readings else []
        return list(dict.fromkeys(self.readings.values()))


def written_dates(text: str) -> Iterator[WrittenDate]:
    for match in _DATE.finditer(text):
        written = _numeric(match) if match["a"] else _named(match)
        if written.readings or written.day_month:
            yield written


def _numeric(match: re.Match[str]) -> WrittenDate:
    a, b, year = match["a"], match["b"], match["y4"]
    readings = {"dmy": _date(year, int(b), int(a)), "mdy": _date(year, int(a), int(b))}
    if len(year) == len(a) == 2 and match["s2"] not in "/.":
        readings["ymd"] = _date(a, int(b), int(year))
    return WrittenDate(match.span(), {order: day for order, day in readings.items() if day}, separator=match["s2"])


def _named(match: re.Match[str]) -> WrittenDate:
    """A date whose own form shows which part is which."""
    parts = {name[0]: text for name, text in match.groupdict().items() if text and name[0] in "ymd"}
    month = int(parts["m"]) if parts["m"].isdigit() else MONTHS.get(parts["m"].lower(), 0)
    if "y" in parts:
        day = _date(parts["y"], month, int(parts["d"]))
        if day is None:
            return WrittenDate(match.span(), {})
        is_loose = _LOOSE_YEAR.search(match[0])
        return WrittenDate(match.span(), {"": day}, (day.day, day.month) if is_loose else None)
    is_a_word = parts["m"].islower() and len(parts["m"]) <= 3  # as in "clause 5 may"
    if is_a_word or not _date("2000", month, int(parts["d"])):
        return WrittenDate(match.span(), {})
    return WrittenDate(match.span(), {}, (int(parts["d"]), month))


def _date(year: str, month: int, day: int) -> date | None:
    number = int(year)
    if len(year) == 2:
        number += 2000 if number <= _LAST_SHORT_YEAR else 1900
    try:
        return date(number, month, day) if 1800 <= number <= 2200 else None
    except ValueError:
        return None


def shown_orders(dates: list[WrittenDate]) -> dict[str, str]:
    """For each separator, the order of day and month on which all dates that can be read in one way alone agree."""
    orders: dict[str, set[str]] = {}
    for written in dates:
        if written.separator and len(written.readings) == 1:
            orders.setdefault(written.separator, set()).update(written.readings)
    return {separator: found.pop() for separator, found in orders.items() if len(found) == 1}


def written_times(text: str) -> Iterator[tuple[tuple[int, int], time]]:
    for match in _TIME.finditer(text):
        hour, minute, second = (int(match[part] or 0) for part in "hms")
        if match["half"] and 1 <= hour <= 12:
            hour = hour % 12 + (12 if match["half"].lower() == "p" else 0)
        if hour < 24 and minute < 60 and second < 60:
            yield match.span(), time(hour, minute, second)
