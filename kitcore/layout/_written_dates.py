"""Every date and time in running text, with each thing that it could mean."""

from __future__ import annotations

import re
from collections.abc import Iterator
from datetime import date, time
from typing import NamedTuple

_MONTH_NAMES = (
    "january jan januar jänner janvier janv enero ene gennaio gen januari janeiro",
    "february feb februar février fevrier févr febrero febbraio februari fevereiro fev",
    "march mar märz maerz mrz mars marzo maart mrt março",
    "april apr avril avr abril abr aprile",
    "may mai mayo maggio mei maio",
    "june jun juni juin junio giugno junho",
    "july jul juli juillet juil julio luglio julho",
    "august aug août aout agosto augustus",
    "september sep sept septembre septiembre settembre setembro",
    "october oct oktober okt octobre octubre ottobre outubro",
    "november nov novembre noviembre novembro",
    "december dec dezember dez décembre decembre déc diciembre dic dicembre dezembro",
)
_MONTHS = {name: number for number, names in enumerate(_MONTH_NAMES, 1) for name in names.split()}
_ANY_MONTH = "|".join(sorted(_MONTHS, key=len, reverse=True))
_ENGLISH_MONTH = "|".join([*(name for names in _MONTH_NAMES for name in names.split()[:2]), "sept"])
_ORDINAL = r"(?:st|nd|rd|th|er|º)?"
_DASH = "\\-\u2010-\u2013"
_DATE = re.compile(
    rf"(?<![^\W\u2e80-\ud7ff])(?:(?=\d)(?<!\d[.,])(?:"
    rf"(?P<y1>\d{{4}})(?P<s1>[{_DASH}/.])(?P<m1>\d\d?|{_ENGLISH_MONTH})(?P=s1)(?P<d1>\d\d?)"
    r"|(?P<y2>\d{4}) ?[年년] ?(?P<m2>\d\d?) ?[月월] ?(?P<d2>\d\d?) ?[日일]"
    r"|(?P<y3>(?:19|20)\d\d)(?P<m3>[01]\d)(?P<d3>[0-3]\d)\b(?![.,]\d)"
    rf"|(?P<a>\d\d?)(?P<s2>[{_DASH}/.]) ?(?P<b>\d\d?)(?P=s2) ?(?P<y4>\d{{4}}|\d\d(?![.,]\d))"
    rf"|(?P<d5>\d\d?){_ORDINAL}\.?(?:\s+day)?(?:\s+(?:of|de))?(?:\s{{0,3}}|[{_DASH}/])(?P<m5>{_ANY_MONTH})(?![^\W\d])"
    rf"(?:\.?,?(?:\s+de)?(?:\s{{0,3}}|[{_DASH}/])(?P<y5>\d{{4}})|(?:[{_DASH}/]| ?'| ?)(?P<yy5>\d\d)(?![:.,]\d))?"
    rf")|(?=[adfjmnos])(?P<m6>{_ENGLISH_MONTH})\.?(?:\s{{1,3}}(?:the )?|-)(?P<d6>\d\d?){_ORDINAL}"
    r"(?:(?:\s?,\s{0,3}|\s{1,3}|-)(?P<y6>\d{4}))?"
    r")(?!\d)",
    re.IGNORECASE,
)
_TIME = re.compile(
    r"(?<![\d:.])(?P<h>\d\d?)(?::(?P<m>\d\d)(?::(?P<s>\d\d))?|(?= ?[ap]\.?m\b))(?: ?(?P<half>[ap])\.?m\b)?(?!\d)",
    re.IGNORECASE,
)
# A year of two digits up to this is in the present century.
_LAST_SHORT_YEAR = 68


class WrittenDate(NamedTuple):
    """`readings` has the date under each order that gives one, such as "dmy". A date with no year has `day_month`."""

    span: tuple[int, int]
    readings: dict[str, date]
    day_month: tuple[int, int] | None = None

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
    if len(year) == len(a) == 2 and match["s2"] != "/":
        readings["ymd"] = _date(a, int(b), int(year))
    return WrittenDate(match.span(), {order: day for order, day in readings.items() if day})


def _named(match: re.Match[str]) -> WrittenDate:
    """A date whose own form shows which part is which."""
    parts = {name[0]: text for name, text in match.groupdict().items() if text and name[0] in "ymd"}
    month = int(parts["m"]) if parts["m"].isdigit() else _MONTHS.get(parts["m"].lower(), 0)
    if "y" in parts:
        day = _date(parts["y"], month, int(parts["d"]))
        return WrittenDate(match.span(), {"": day} if day else {})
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


def shown_order(dates: list[WrittenDate]) -> str | None:
    """The order of day and month, if the dates that can be read in one way alone all agree on it."""
    orders = {next(iter(written.readings)) for written in dates if len(written.readings) == 1} - {""}
    return orders.pop() if len(orders) == 1 else None


def written_times(text: str) -> Iterator[tuple[tuple[int, int], time]]:
    for match in _TIME.finditer(text):
        hour, minute, second = (int(match[part] or 0) for part in "hms")
        if match["half"] and 1 <= hour <= 12:
            hour = hour % 12 + (12 if match["half"].lower() == "p" else 0)
        if hour < 24 and minute < 60 and second < 60:
            yield match.span(), time(hour, minute, second)
