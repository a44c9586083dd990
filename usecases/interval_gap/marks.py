"""What a value and the flags beside it say of an interval."""

import re
from collections.abc import Sequence
from decimal import Decimal
from typing import NamedTuple

from kitcore.privacy import Secrets
from kitcore.types import Notice

from .cells import BLANKS, flag_of, reading
from .lanes import Lane

_WORST_FIRST = "FQMEA"
_SAYS_NO = ("", "0", "no", "n", "f", "false", "-")
_NUMBER = re.compile(r"-?[\d.,]*\d(?:[eE][-+]?\d+)?")
_WITH_EXPONENT = re.compile(r"-?\d(?:[.,]\d+)?[eE][-+]?\d\d?")
# What loggers and exports write where they have no reading.
_PLACEHOLDER = re.compile(
    r"(?:-9,?9,?9[9,]*|9,?9,?9,?9[9,]*|-?3276[78]|65535|-?214748364[78]|4294967295)(?:[.,][09]+)?"
)


class Mark(NamedTuple):
    """An interval's flag, or "-" if nothing came. With `doubt`, it may be the `other` flag."""

    flag: str
    doubt: Notice | None = None
    other: str = "M"


NOTHING, ACTUAL = Mark("-"), Mark("A")


def gist(text: str) -> str:
    """One text for all ordinary numbers, as their size has no bearing on a mark."""
    return "1" if _NUMBER.fullmatch(text) and not _is_a_placeholder(text) else text


def _is_a_placeholder(text: str) -> bool:
    figures = f"{Decimal(text.replace(',', '.')):f}" if _WITH_EXPONENT.fullmatch(text) else text
    return bool(_PLACEHOLDER.fullmatch(figures))


def value_mark(text: str, label: str) -> Mark:
    has_value, word = reading(text)
    flag = flag_of(word)
    if flag:
        return Mark(flag)
    if word and has_value:
        return Mark("A", _unknown(word, label, "read"))
    if word:
        return Mark("-", _unknown(word, label, "missing"), "A")
    if _is_a_placeholder(text):
        message = f"Intervals with no flag hold {text}, which may mean no reading. They count as read."
        return Mark("A", Notice(code="placeholder_value", message=message))
    return ACTUAL if has_value else NOTHING


def mark_of(lane: Lane, text: str, words: Sequence[str]) -> Mark:
    """The flag decides, never the value. Of several the worst counts."""
    value = value_mark(text, lane.label_of(lane.value)) if lane.value else NOTHING
    flags, doubts = list[str](), list[Notice]()
    for column, word in zip(lane.flags, words, strict=True):
        is_for_the_day, label = column in lane.day_flags, lane.label_of(column)
        flag = flag_of(word) if column.role == "interval_flag" and word not in column.unsure else None
        if column.role == "interval_substitute":
            flag = None if word.casefold() in _SAYS_NO else "M"
        elif word not in BLANKS and not flag:
            doubts.append(_unknown(word, label, "read" if lane.value or flags else "missing"))
        elif not flag and column.flags_all and not is_for_the_day:
            message = f"Some values have no flag in {label!r}, though others have. They count as read."
            doubts.append(Notice(code="unknown_flag", message=message))
        # A day's flag does not speak for a cell that is blank or has its own.
        if flag and (value is ACTUAL or not is_for_the_day):
            flags.append(flag)
    flag = min(flags, key=_WORST_FIRST.index, default=value.flag)
    if flag in "AE" and doubts:
        return Mark(flag, doubts[0])
    if any(words) and doubts and not flags and not lane.value:
        return Mark("-", doubts[0], "A")
    return Mark(flag) if flags else value


def _unknown(word: str, label: str, counted: str) -> Notice:
    shown = Secrets().mask(word) if len(word) <= 24 else "a remark"
    message = (
        f"{shown!r} in {label!r} is not a known flag, and its intervals count as {counted}. In the rulebook, "
        "translate it to A, E, M, Q or F, or list the column in ignore_columns."
    )
    return Notice(code="unknown_flag", message=message)
