"""What one cell of a meter table holds: a time, a reading or a flag."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from enum import Enum, auto
from functools import lru_cache
from itertools import product
from typing import NamedTuple

from kitcore.layout import Spelling, split_moment, written_dates

_VOCABULARY = {
    "A": "a actual ok valid validated measured good",
    "E": "e estimated estimate",
    "M": "m n missing null absent",
    "Q": "q s quarantined substitute substituted",
    "F": "f final",
}
FLAGS = {word: flag for flag, words in _VOCABULARY.items() for word in words.split()}
# Units are written alike in every language. One after a slash belongs to a price.
UNIT = re.compile(
    r"(?<![a-z/])(?<!per )(?:[kmg]?wh|[km]?v?arh|[km]vah|kilowatt.hours?|m3|m³|therms?|[mg]j)(?![a-z])", re.I
)
MONEY = re.compile(r"[$€£¥%]|/ ?[km]?wh|\b(?:usd|eur|gbp|aud|cad|nzd|chf)\b", re.IGNORECASE)
# The international code of a register, such as 1-1:1.29.0.
OBIS = re.compile(r"\d{1,3}-\d{1,3}:\d{1,3}\.\d{1,3}\.\d{1,3}(?:[*.]\d{1,3})?")
_BLANK = re.compile(r"-*|#?n/?a|nan", re.IGNORECASE)
# Those that are short enough to list, in any case.
BLANKS = frozenset(
    "".join(letters)
    for word in ("", "-", "--", "---", "----", "na", "n/a", "#na", "#n/a", "nan")
    for letters in product(*zip(word, word.upper(), strict=True))
)
_READING = re.compile(rf"([-+]?[\d.,' ]*\d(?:e[-+]?\d+)?|-+|n/?a)?(?: ?{UNIT.pattern})?[\s/|(]*(.*?)\)?", re.IGNORECASE)
_WITH_METHOD = re.compile(r"([aefs])\d\d")
_CLOCK = re.compile(
    r"(\d\d?)(?:[:h](\d\d)(?::\d\d(?:\.\d+)?)?|(?= ?[ap]\.?m))(?: ?([ap])\.?m\.?| ?[^\W\d]{1,4})?", re.IGNORECASE
)
_COMPACT = re.compile(r"((?:19|20)\d{6})[T ]?(\d\d)(\d\d)(?:\d\d)?(Z|[+-]\d{4})?")
_EPOCH = re.compile(r"(1[2-9]\d{6}00)(?:000)?")
_BETWEEN = re.compile(r"\s+\D{1,6}\s+|\s*[-/~\uff5e\u301c]\s*")
_LIKE_AN_OFFSET = re.compile(r"\S+ \d\d?:\d\d-\d\d?:\d\d")
_ORDERED = re.compile(r"(?<![\d./-])(\d\d?)([-/.])(\d\d?)\2(\d{4}|\d\d)(?!\d)")
_WORD = re.compile(r"[A-Za-z]{3}")
_EITHER_ORDER = (Spelling("dmy"), Spelling("mdy"))
_LONGEST = 80
_MINUTE = timedelta(minutes=1)
Point = datetime | date | timedelta


class Kind(Enum):
    BLANK = auto()
    NUMBER = auto()
    MONEY = auto()
    TEXT = auto()
    DATE = auto()
    CLOCK = auto()
    MOMENT = auto()


TIMES = (Kind.DATE, Kind.CLOCK, Kind.MOMENT)


class When(NamedTuple):
    """A date, a time of day or both. `minutes` is its length if it is a range, and otherwise 0."""

    at: Point
    minutes: int = 0


@lru_cache(maxsize=4096)
def kind_of(text: str) -> Kind:
    if _BLANK.fullmatch(text):
        return Kind.BLANK
    if len(text) > _LONGEST or not any(map(str.isdigit, text)):
        return Kind.TEXT
    found = in_either_order(text)
    if found is None:
        has_value, word = reading(text)
        if has_value and (not word or flag_of(word)):
            return Kind.NUMBER
        return Kind.MONEY if MONEY.search(text) else Kind.TEXT
    if isinstance(found.at, timedelta):
        return Kind.CLOCK
    return Kind.MOMENT if isinstance(found.at, datetime) else Kind.DATE


def reading(text: str) -> tuple[bool, str]:
    """Whether the cell has a number, and the word that it has beside or in place of one."""
    match = _READING.fullmatch(text[:_LONGEST])
    if _BLANK.fullmatch(text):
        return False, ""
    if not match:
        return False, text
    return any(map(str.isdigit, match[1] or "")), match[2]


def flag_of(word: str) -> str | None:
    """With a method number, as in E52, an E is NEM12's forward estimate."""
    word = word.casefold()
    method = _WITH_METHOD.fullmatch(word)
    if method:
        return "M" if method[1] == "e" else FLAGS[method[1]]
    return FLAGS.get(word)


def in_either_order(text: str) -> When | None:
    """For telling what kind of cell it is, before the order of day and month is known."""
    for spelling in _EITHER_ORDER:
        with suppress(ValueError):
            return when(text, spelling)
    return None


def when(text: str, spelling: Spelling) -> When:
    """A time with no zone is left with none, since only its day can say which of two hours it is in."""
    whole = _point(text, spelling)
    if whole is not None and not _LIKE_AN_OFFSET.fullmatch(text):
        return When(whole)
    for between in _BETWEEN.finditer(text[:_LONGEST]):
        first = _point(text[: between.start()], spelling)
        last = _point(text[between.end() :], spelling) if isinstance(first, datetime | timedelta) else None
        if first is not None and last is not None and (whole is None or minutes_between(first, last)):
            return When(first, minutes_between(first, last))
    if whole is None:
        raise ValueError(f"{text[:40]!r} is not a date or time")
    return When(whole)


def _point(text: str, spelling: Spelling) -> Point | None:
    clock = _CLOCK.fullmatch(text)
    if clock:
        hour, minute = int(clock[1]), int(clock[2] or 0)
        if clock[3]:
            hour = hour % 12 + (12 if clock[3].casefold() == "p" else 0)
        return timedelta(hours=hour, minutes=minute) if minute < 60 and (hour, minute) <= (24, 0) else None
    epoch = _EPOCH.fullmatch(text)
    if epoch:
        return datetime.fromtimestamp(int(epoch[1]), UTC)
    compact = _COMPACT.fullmatch(text)
    if compact:
        text = f"{compact[1]} {compact[2]}:{compact[3]}{compact[4] or ''}"
    elif not text.isascii() or _WORD.search(text):
        text = _with_month_in_figures(text)
    try:
        found = split_moment(text, Spelling(spelling.date_order))
    except ValueError:
        found = split_moment(text, spelling)  # the rulebook's zone may know an abbreviation
    return found[0] if found and not found[1].strip() else None


def _with_month_in_figures(text: str) -> str:
    """A date may name its month in another language, after the name of its day."""
    written = next(written_dates(text), None)
    if written is None or "" not in written.readings or any(map(str.isdigit, text[: written.span[0]])):
        return text
    is_after_a_word = len(text[: written.span[0]].split()) <= 1
    return f"{written.readings['']}{text[written.span[1] :]}" if is_after_a_word else text


def minute_of(point: Point) -> int:
    """On the clock, counted from midnight."""
    if isinstance(point, timedelta):
        return point // _MINUTE
    return point.hour * 60 + point.minute if isinstance(point, datetime) else 0


def minutes_between(start: Point, end: Point) -> int:
    """The length of an interval, or 0 if none is so long. Some files end each a minute or a second early."""
    minutes = (minute_of(end) - minute_of(start)) % 1440
    if minutes % 5 == 4:
        minutes += 1
    return minutes if minutes and 60 % minutes == 0 else 0


def order_shown(text: str) -> str | None:
    """The order of day and month, if the text has a date that can be read in only one."""
    match = _ORDERED.search(text)
    if not match:
        return None
    if int(match[3]) > 12:
        return "mdy"
    may_start_with_its_year = match[2] == "-" and len(match[4]) == 2
    return "dmy" if int(match[1]) > 12 and not may_start_with_its_year else None
