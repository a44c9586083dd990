"""Finds credit references in a note, however they are typed: CR-01, cr 1, CR01, CR-01/02."""

import re
from functools import lru_cache
from typing import NamedTuple

_REFERENCE = re.compile(r"([A-Za-z]+)[-_ #]?(\d{1,18})")


class Mention(NamedTuple):
    name: str
    start: int
    end: int


@lru_cache(maxsize=1024)
def canonical(ref: str) -> str:
    match = _REFERENCE.fullmatch(ref)
    return f"{match[1].casefold()}{int(match[2])}" if match else ref.casefold()


@lru_cache(maxsize=256)
def _pattern(prefix: str) -> re.Pattern[str]:
    # A bare number is a reference only where it follows one and keeps its leading zero.
    return re.compile(
        rf"\b(?:{prefix}s?[-_. ]{{0,3}}#?|credit (?:#|no\.? ?|(?=0)))(\d{{1,18}})"
        r"((?:(?:/|, ?| ?& ?| and )-?0\d\b(?![-/:.]\d))*)\b",
        re.I,
    )


@lru_cache(maxsize=4096)
def mentions(text: str, like: str) -> tuple[Mention, ...]:
    """Every reference in the text of the same family as `like`, by its canonical name."""
    if not (match := _REFERENCE.fullmatch(like)):
        found = re.finditer(rf"(?<![\w-]){re.escape(like)}(?![\w]|[-/.,]\d)", text, re.IGNORECASE)
        return tuple(Mention(like.casefold(), *each.span()) for each in found)
    prefix = match[1].casefold()
    return tuple(
        Mention(f"{prefix}{int(number)}", *each.span())
        for each in _pattern(prefix).finditer(text)
        for number in (each[1], *re.findall(r"\d+", each[2]))
    )
