"""Finds credit references in a note, however they are typed: CR-01, cr 1, CR01, CR-01/02, CR-01 to 04."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

_REFERENCE = re.compile(r"([A-Za-z]+)[-_ #]?(\d{1,18})")
# "From CR-01 to CR-03" is likely a move, which names two credits. Those between are then only possible.
_MOVED = re.compile(
    r"\b(?:from |(?:mov|transfer|chang|appl|add|correct|link|repost|(?:re)?alloc)[a-z]* [^.,;:]*)$", re.I
)
# What shows a number to be a date, an amount or a count.
NOT_A_FIGURE = (
    r"(?![-/:.]\d|,\d{3}|%| (?:other|more|day|week|(?-i:May)\b)"
    r"| (?:jan|feb|mar|apr|jun|jul|aug|sep|oct|nov|dec)(?:uary|ruary|ch|il|e|y|ust|t|t?ember|ober)?\b)"
)
LONGEST_RANGE = 500


class Mention(NamedTuple):
    name: str
    start: int
    end: int
    # Whether it lies between the ends of a range.
    is_inner: bool = False


@lru_cache(maxsize=1024)
def canonical(ref: str) -> str:
    match = _REFERENCE.fullmatch(ref)
    return f"{match[1].casefold()}{int(match[2])}" if match else ref.casefold()


def number_of(ref: str) -> int | None:
    match = _REFERENCE.fullmatch(ref)
    return int(match[2]) if match else None


@lru_cache(maxsize=256)
def _pattern(prefix: str) -> re.Pattern[str]:
    # A bare number is a reference only where it follows one, and keeps its leading zero or is joined by a sign.
    return re.compile(
        rf"\b(?:{prefix}s?[-_. ]{{0,3}}#?|credit (?:#|no\.? ?|(?=0)))(\d{{1,18}})"
        rf"((?:(?:(?:, ?|,? (?:and|or) |, & | ?\+ ?)-?0\d|(?:/| ?& ?)-?\d\d?)\b{NOT_A_FIGURE})*)\b"
        rf"(?:(?: (?:to|through|thru) |-| - (?=[\w-]+(?:[.,;]|$)))"
        rf"(?:{prefix}[-_. ]?|(?=0))(\d{{1,18}})\b{NOT_A_FIGURE})?",
        re.I,
    )


def _found(text: str, prefix: str) -> Iterator[Mention]:
    match = _pattern(prefix).search(text)
    while match:
        numbers, end = list(map(int, re.findall(r"\d+", f"{match[1]} {match[2]}"))), match.end(2)
        inner = range(0)
        if match[3] and _is_range(match, prefix, int(match[3]) - numbers[-1]):
            inner = range(numbers[-1] + 1, int(match[3]))
            numbers, end = [*numbers, *inner, int(match[3])], match.end()
        for number in numbers:
            yield Mention(f"{prefix}{number}", match.start(), end, number in inner)
        match = _pattern(prefix).search(text, end)


def _is_range(match: re.Match[str], prefix: str, length: int) -> bool:
    text = match.string
    # The end of a range of two is a reference of its own, if it has the prefix.
    shortest = 2 if prefix in text[match.end(2) : match.end()].casefold() else 1
    return shortest <= length <= LONGEST_RANGE and not _MOVED.search(text[max(match.start() - 50, 0) : match.start()])


@lru_cache(maxsize=4096)
def mentions(text: str, like: str) -> tuple[Mention, ...]:
    """Every reference in the text of the same family as `like`, by its canonical name."""
    match = _REFERENCE.fullmatch(like)
    if not match:
        found = re.finditer(rf"(?<![\w-]){re.escape(like)}(?![\w]|[-/.,]\d)", text, re.IGNORECASE)
        return tuple(Mention(like.casefold(), *each.span()) for each in found)
    return tuple(_found(text, match[1].casefold()))
