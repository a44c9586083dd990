"""Dates, times and amounts in any spelling that has one meaning. Nothing is guessed, and no word is dropped.

Any other text raises `ValueError`, which is a `Leftover` if a value stands in it beside other words.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta, timezone, tzinfo
from decimal import Decimal
from functools import lru_cache
from typing import TYPE_CHECKING
from zoneinfo import ZoneInfo

from ._currencies import CURRENCY
from ._written_dates import ENGLISH_MONTH, MONTHS

if TYPE_CHECKING:
    from ..types import Document, Rulebook

_MONTH = f"(?:{ENGLISH_MONTH})"
_DATE = re.compile(
    r"(?<![\w])(?=(?:[a-z]{3,9}+[.,]{0,2}[- ]){0,2}\d)"  # most words have no digit near them, and are passed at once
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]{0,6}\.?,? )?(?:"
    rf"(?P<y1>\d{{4}})(?P<s1>[-/.])(?P<m1>\d\d?|{_MONTH})(?P=s1)(?P<d1>\d\d?)"
    r"|(?P<a>\d\d?)(?P<s2>[-/.])(?P<b>\d\d?)(?P=s2)(?P<y2>\d{4}|\d\d)"
    rf"|(?P<d3>\d\d?)(?:st|nd|rd|th|\.)?(?: of)?[-/ ]?(?P<m3>{_MONTH})(?:\.?,?[-/ ]?(?P<y3>\d{{4}})|[-/](?P<yy>\d\d))"
    rf"|(?P<m4>{_MONTH})\.?[- ](?P<d4>\d\d?)(?:st|nd|rd|th)?,?[- ](?P<y4>\d{{4}})"
    r")(?!\d)",
    re.IGNORECASE,
)
_COMPACT = re.compile(r"((?:19|20)\d\d)(\d\d)(\d\d)(?!\d)")
_TIME = re.compile(
    r"(?:T|,?\s++(?:(?:at|@|-+) +)?)(?P<h>\d\d?)"
    r"(?:[:.h](?P<m>\d\d)(?::(?P<s>\d\d)(?:[.,](?P<f>\d{1,9}))?)?(?!,?\d)|(?= ?[ap]\.?m\b))"
    r"(?: ?(?P<half>[ap])\.?m\b\.?)?",
    re.IGNORECASE,
)
_ZONE = re.compile(
    r" ?\(?(?:(?:UTC|GMT)? ?(?P<sign>[+-])(?P<h>\d\d?)(?::?(?P<m>\d\d))?(?!\d)|(?P<area>[A-Z][a-z]+(?:/[\w+-]+)+)"
    r"|(?P<name>(?i:Z|UTC|GMT|local(?: time)?)|[A-Z]{1,3}[SDE]?T)\b)\)?"
)
# Only abbreviations with one meaning: CST, IST and BST each have several.
_OFFSETS = {"Z": 0, "UTC": 0, "GMT": 0, "WET": 0, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "JST": 9, "AWST": 8}
_OFFSETS |= {"AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13}
_OFFSETS |= {"EST": -5, "EDT": -4, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}
_MONEY = re.compile(
    rf"(?P<open>[(-]? ?)(?P<before>{CURRENCY}?) ?(?P<minus>-?)"
    r"(?P<number>\d(?:[\d.,']|[ ](?=\d{3}(?!\d)))*|[.,]\d+)"
    rf" ?(?P<after>{CURRENCY}?)(?P<close>[)-]?)(?P<remark>\s+\(.*\)|\s+--? .*| [A-Z]{{3}})?"
)
_BRACKETED_CURRENCY = re.compile(rf"\({CURRENCY}\)")
# "$ -" is how the accounting format of a spreadsheet shows zero.
_ZERO = re.compile(r"nil|zero|[$€£¥] *-", re.IGNORECASE)
_GROUPED = re.compile(r"\d+|[1-9]\d{0,2}(?:([.,' ])\d{3})(?:\1\d{3})*|[1-9]\d?(?:,\d\d)+,\d{3}")
_UNGROUPED = str.maketrans("", "", ".,' ")
_EXPONENT = re.compile(r"-?\d(?:[.,]\d{1,20})?[Ee][+-]?\d\d?")
_COUNT = re.compile(r"#?(\d{1,9})(?:\.0{1,2})?(\s*[(A-Za-z].*|\s+--? .*)?")
_WORD = re.compile(r"(?P<figure>[^\W\d_]{0,12}+-?\d[^\W_]*+)|(?P<word>[^\W\d_]++|[?~<>\u00b1\u2248])(?:'s\b)?")
# What a monitor's page puts after its time, as in "(run 3 of the weekly watch)".
_RUN_LABEL = re.compile(
    r"\b(?:(?:scheduled |weekly )?run (?:no\.? |number |#)?\d+|\d+(?:st|nd|rd|th) (?:scheduled |weekly )?run)"
    r"(?: of (?:\d+|(?:the|this) (?:weekly |daily )?(?:watch|meter-day|monitor|schedule|series)))?|\blocal(?: time)?",
    re.IGNORECASE,
)
_UNREAD_TIME = re.compile(r"[T ,]*(?:at )?\d")
_TIME_ELSEWHERE = re.compile(r"\d:\d\d|\d ?[ap]\.?m\b|noon|midnight", re.IGNORECASE)
_THREE_DECIMALS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_TERM_FILLER = re.compile(r"\b(?:term|period)\b")
_POINT_DECIMAL = re.compile(r"(?<![\d.])\d+\.\d\d(?![\d.])")
_SMALL = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen".split()
_SMALL += "sixteen seventeen eighteen nineteen".split()
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety".split()
NUMBER_WORDS = {word: n for n, word in enumerate(_SMALL)} | {word: 10 * n for n, word in enumerate(_TENS, 2)}
_SPELLED = {f"{ten}-{_SMALL[n]}": NUMBER_WORDS[ten] + n for ten in _TENS for n in range(1, 10)}
_SPELLED |= NUMBER_WORDS | {"a": 1}
_TERM = re.compile(
    rf"(?<![\w.,-])(\d{{1,3}}(?:\.\d\d?)?|(?:(?:{'|'.join(_TENS)})[- ])?[a-z]++)"
    r"(?: \((\d{1,3})\))?[ -]?(?:calendar )?(months?|mos?\b|mths?|years?|yrs?)"
)


class Ambiguous(ValueError):
    """A date that only the rulebook's `date_order` can settle."""


class Leftover(ValueError):
    """A value with a remark beside it. `value` is text that can be read whole."""

    def __init__(self, value: str, remark: str) -> None:
        self.value, self.remark = value, remark.strip(" \t\n,;:.-")
        super().__init__(f"{quoted(self.remark)} stands beside {quoted(value)}, and is no part of it")


@dataclass(frozen=True, slots=True)
class Spelling:
    """The rulebook's settings for what a file leaves open."""

    date_order: str | None = None
    decimal_mark: str | None = None
    zone: tzinfo | None = None
    # The text in which other amounts may show that a comma groups thousands.
    context: str = ""
    # Words that change nothing beside a value.
    harmless: frozenset[str] = frozenset()

    @classmethod
    def of(cls, doc: Document, rulebook: Rulebook) -> Spelling:
        zone = ZoneInfo(rulebook.timezone) if rulebook.timezone else None
        cells = (cell for table in doc.tables for _, row in table.rows[:200] for cell in row)
        harmless = frozenset(words_in(" ".join(rulebook.harmless_words)))
        return cls(rulebook.date_order, rulebook.decimal_mark, zone, doc.text[:20_000] or " ".join(cells), harmless)

    def knows(self, text: str, vocabulary: Collection[str] = ()) -> bool:
        """Whether each word is in the vocabulary or is harmless. In a vocabulary, `#` stands for any figure."""
        return not text or all(word in vocabulary or word in self.harmless for word in words_in(text))


def words_in(text: str) -> list[str]:
    """In lower case and with no possessive ending. Whatever has a digit in it is `#`, and a sign of doubt is a word."""
    return ["#" if figure else word.casefold() for figure, word in _WORD.findall(text)]


def quoted(text: str) -> str:
    return repr(text if len(text) <= 60 else text[:57] + "...")


def _leave_nothing(value: str, rest: str) -> None:
    if rest and _WORD.search(rest):
        raise Leftover(value, rest)


def _date(match: re.Match[str], spelling: Spelling) -> date:
    if match.re is _COMPACT:
        return _real(int(match[1]), int(match[2]), int(match[3]), match[0])
    if match["a"]:
        a, b, year, order = int(match["a"]), int(match["b"]), match["y2"], spelling.date_order
        if order is None:
            if len(year) == 2 or (a != b and 0 < a <= 12 and 0 < b <= 12):
                raise Ambiguous(f'{quoted(match[0])} is ambiguous; set date_order = "dmy" or "mdy" in the rulebook')
            order = "dmy" if a > 12 else "mdy"
        day, month = (a, b) if order == "dmy" else (b, a)
    else:
        year = match["y1"] or match["y3"] or match["y4"] or match["yy"]
        name = match["m1"] or match["m3"] or match["m4"]
        month = int(name) if name.isdigit() else MONTHS.get(name.casefold(), 0)
        day = int(match["d1"] or match["d3"] or match["d4"])
    return _real(int(year) + (2000 if len(year) == 2 else 0), month, day, match[0])


def _real(year: int, month: int, day: int, text: str) -> date:
    try:
        if 1900 <= year <= 2200:
            return date(year, month, day)
    except ValueError:
        pass
    raise ValueError(f"{quoted(text)} is not a possible date")


def find_dates(text: str, spelling: Spelling) -> Iterator[tuple[date | ValueError, tuple[int, int]]]:
    """Each date in running text, or the reason why it cannot be read, with its span."""
    for match in _DATE.finditer(text):
        try:
            yield _date(match, spelling), match.span()
        except ValueError as error:
            yield error, match.span()


def split_moment(text: str, spelling: Spelling) -> tuple[date | datetime, str] | None:
    """The date, with its time and zone if it has them, that the text starts with, and the rest of the text."""
    match = _DATE.match(text) or _COMPACT.match(text)
    if not match:
        return None
    day = _date(match, spelling)
    time = _TIME.match(text, match.end())
    if not time:
        return day, text[match.end() :]
    hour, minute, second = int(time["h"]), int(time["m"] or 0), int(time["s"] or 0)
    if time["half"] and 1 <= hour <= 12:
        hour = hour % 12 + (12 if time["half"].casefold() == "p" else 0)
    if minute > 59 or second > 59 or (hour, minute, second) > (24, 0, 0):
        raise ValueError(f"{quoted(text[: time.end()])} is not a possible time")
    micro = int(time["f"].ljust(6, "0")[:6]) if time["f"] else 0
    if hour == 24:
        day, hour = day + timedelta(1), 0
    parts = (day.year, day.month, day.day, hour, minute, second, micro)
    zone = _ZONE.match(text, time.end())
    return datetime(*parts, _zone(zone, datetime(*parts), spelling)), text[(zone or time).end() :]


def _zone(match: re.Match[str] | None, moment: datetime, spelling: Spelling) -> tzinfo | None:
    name = (match["name"] or "").upper() if match else "LOCAL"
    if match is None or name.startswith("LOCAL"):
        return _fixed(spelling.zone, moment)
    if name in _OFFSETS:
        return timezone(timedelta(hours=_OFFSETS[name])) if _OFFSETS[name] else UTC
    if name and spelling.zone and spelling.zone.tzname(moment) == name:
        return _fixed(spelling.zone, moment)
    try:
        if match["area"]:
            return _fixed(ZoneInfo(match["area"]), moment)
        if match["sign"]:
            return timezone(int(match["sign"] + "1") * timedelta(hours=int(match["h"]), minutes=int(match["m"] or 0)))
    except (KeyError, ValueError, OSError):
        pass
    raise ValueError(
        f"{quoted(match[0].strip())} is not one known time zone; write an offset, or set timezone in the rulebook"
    )


def _fixed(zone: tzinfo | None, moment: datetime) -> tzinfo | None:
    """A fixed offset survives JSON unchanged, so a stored record equals the one that was parsed."""
    return zone and timezone(zone.utcoffset(moment) or timedelta())


def parse_date(text: str, spelling: Spelling) -> date:
    """A time of day may follow it."""
    return _whole_date(text, spelling.date_order)


@lru_cache(maxsize=1024)  # the records of a run share few dates
def _whole_date(text: str, order: str | None) -> date:
    spelling = Spelling(order)
    found = list(find_dates(text, spelling))
    compact = _COMPACT.match(text)
    if not found and compact:
        found = [(_date(compact, spelling), compact.span())]
    if len({day for day, _ in found}) != 1:
        raise ValueError(f"{quoted(text)} {'holds more than one date' if found else 'is not a date'}")
    day, (start, end) = found[0]
    if isinstance(day, ValueError):
        raise day
    time = _TIME.match(text, end)
    if time:
        end = (_ZONE.match(text, time.end()) or time).end()
    _leave_nothing(text[start:end], text[:start] + text[end:])
    return day


def parse_moment(text: str, spelling: Spelling) -> datetime:
    """A date alone means the start of that day."""
    return _whole_moment(text, spelling.date_order, spelling.zone)


@lru_cache(maxsize=1024)
def _whole_moment(text: str, order: str | None, zone: tzinfo | None) -> datetime:
    moment, rest = split_moment(text, Spelling(order, zone=zone)) or (None, "")
    remark = _RUN_LABEL.sub("", rest)
    if moment is None or _UNREAD_TIME.match(remark):
        raise ValueError(f"{quoted(text)} is not a date and time")
    if not isinstance(moment, datetime):
        if _TIME_ELSEWHERE.search(rest):
            raise ValueError(f"{quoted(text)} is not a date and time; put the time right after the date")
        midnight = datetime(moment.year, moment.month, moment.day)
        moment = midnight.replace(tzinfo=_fixed(zone, midnight))
    _leave_nothing(text.removesuffix(rest), remark)
    return moment


def comparable(**moments: datetime | None) -> None:
    """Raise unless all of these times have a zone, or none has."""
    given = {name: moment.tzinfo is None for name, moment in moments.items() if moment is not None}
    if len(set(given.values())) > 1:
        bare = next(name for name, naive in given.items() if naive)
        raise ValueError(f"{bare} has no time zone but other times do; add it, or set timezone in the rulebook")


def parse_amount(text: str, spelling: Spelling) -> Decimal:
    text = text.strip()
    if _ZERO.fullmatch(text):
        return Decimal(0)
    if _EXPONENT.fullmatch(text):
        return Decimal(f"{Decimal(text.replace(',', '.')):f}")
    match = _MONEY.fullmatch(text)
    if not match and spelling.harmless:
        text = _less_harmless_ending(text, spelling)
        match = _MONEY.fullmatch(text)
    if not match or (match["open"].startswith("(") != (match["close"] == ")")):
        raise ValueError(f"{quoted(text)} is not an amount")
    sign, before, minus, number, after, close, remark = match.groups()
    mark = spelling.decimal_mark or _decimal_mark(number, before + after, spelling)
    whole, _, fraction = number.partition(mark)
    if not _GROUPED.fullmatch(whole or "0") or not (fraction or "0").isdigit() or len(number) > 40:
        setting = f" with decimal_mark {mark!r}" if spelling.decimal_mark else ""
        raise ValueError(f"{quoted(text)} is not an amount{setting}")
    if remark:
        _leave_nothing(text[: match.start("remark")], _BRACKETED_CURRENCY.sub("", remark))
    value = Decimal(f"{whole.translate(_UNGROUPED)}.{fraction}")
    return -value if sign.strip() or minus or close else value


def _less_harmless_ending(text: str, spelling: Spelling) -> str:
    words = text.split(" ")
    while len(words) > 1 and words[-1].casefold() in spelling.harmless:
        words.pop()
    return " ".join(words)


def _decimal_mark(number: str, currency: str, spelling: Spelling) -> str:
    point, comma = number.rfind("."), number.rfind(",")
    last, other = (",", ".") if comma > point else (".", ",")
    if other in number:
        return last
    if number.count(last) > 1:
        return other
    if not _THREE_DECIMALS.fullmatch(number):
        return last
    is_point_currency = currency.upper() in ("$", "US$", "USD", "£", "GBP")
    if last == "," and (is_point_currency or _POINT_DECIMAL.search(spelling.context)):
        return "."
    raise ValueError(f'{quoted(number)} is ambiguous; set decimal_mark = "." or "," in the rulebook')


def parse_count(text: str) -> int:
    text = text.strip()
    match = _COUNT.fullmatch(text)
    if _EXPONENT.fullmatch(text):
        number = parse_amount(text, Spelling())
        if number >= 0 and number == int(number):
            return int(number)
    elif match:
        _leave_nothing(match[1], match[2] or "")
        return int(match[1])
    elif text.casefold() in _SPELLED:
        return _SPELLED[text.casefold()]
    raise ValueError(f"{quoted(text)} is not a whole number")


def parse_months(text: str) -> int:
    """`18 months`, `one year`, `1 year 6 months`, or a bare number of months."""
    lowered = text.casefold()
    if re.fullmatch(r"\d{1,3}(?:\.0+)?", lowered.strip()) or _EXPONENT.fullmatch(lowered.strip()):
        return parse_count(lowered)
    terms: list[Decimal] = []
    rest, position, follows_years = "", 0, False
    for match in _TERM.finditer(lowered):
        said, is_years = match[1].replace(" ", "-"), match[3][0] == "y"
        if not said[0].isdigit() and said not in _SPELLED:
            continue
        if match[2] and int(match[2]) != _SPELLED.get(said):
            raise ValueError(f"{quoted(text)} gives one number in words and another in figures")
        months = Decimal(_SPELLED.get(said, said)) * (12 if is_years else 1)
        between = lowered[position : match.start()]
        if follows_years and not is_years and between.strip(", ") in ("", "and", "&", "+"):
            terms[-1] += months
        else:
            terms.append(months)  # "1 year (12 months)" says it twice, and both must agree
            rest += between.replace("+", "plus")
        position, follows_years = match.end(), is_years
    if len(set(terms)) != 1 or terms[0] % 1 or re.search(r"\d ?(?:day|week)|half", lowered.split(",")[0]):
        raise ValueError(f"{quoted(text)} is not a whole number of months")
    _leave_nothing(str(int(terms[0])), _TERM_FILLER.sub("", rest + lowered[position:]))
    return int(terms[0])
