"""What a column holds, going by its values alone."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from enum import StrEnum

from ._values import Ambiguous, Spelling, split_moment

BLANK = re.compile(r"[-?.]*|n/?a|null|none|nil|unknown|tb[acd]|(?:none|not) (?:on file|recorded|stated)", re.IGNORECASE)
YES = frozenset(("y", "yes", "true", "t", "x", "set", "1", "\u2713", "\u2714"))
NO = frozenset(("n", "no", "false", "f", "not set", "0"))
_WHOLE = re.compile(r"-?(?:0|[1-9]\d{0,8})")
_SYMBOL = r"(?:[A-Z]{0,2}[$€£¥])"
_AMOUNT = re.compile(
    rf"[(-]?(?:{_SYMBOL} ?|[A-Z]{{3}} )?-?\d{{1,12}}(?:[.,' ]\d{{2,3}})*(?:[.,]\d+)? ?(?:{_SYMBOL}|[A-Z]{{2,3}})?[)-]?"
)
EXPONENT = re.compile(r"-?\d(?:[.,]\d+)?[Ee][+-]\d\d?")
_TERM = re.compile(r"(?:\w+[ -]?)?(?:months?|mos?|years?|yrs?|weeks?)", re.IGNORECASE)
_PLAIN = Spelling()
_SAMPLE = 200


class Holds(StrEnum):
    NOTHING = "nothing"
    DATES = "dates"
    AMOUNTS = "amounts"
    NUMBERS = "whole numbers"
    TERMS = "lengths of time"
    FLAGS = "yes or no"
    WORDS = "words"
    SENTENCES = "sentences"
    IDENTIFIERS = "identifiers"


def holds_of(values: Sequence[str]) -> Holds:
    """The kind of most of these distinct values. One sentence in ten makes a column of remarks."""
    kinds = Counter(map(_kind, values[:_SAMPLE]))
    if not kinds:
        return Holds.NOTHING
    if set(values[:3]) == {"0", "1"}:
        return Holds.FLAGS
    if kinds[Holds.SENTENCES] * 10 >= kinds.total():
        return Holds.SENTENCES
    if kinds[Holds.AMOUNTS]:
        kinds[Holds.AMOUNTS] += kinds.pop(Holds.NUMBERS, 0)
    if kinds[Holds.WORDS]:
        kinds[Holds.WORDS] += kinds.pop(Holds.FLAGS, 0)
    return kinds.most_common(1)[0][0]


def _kind(text: str) -> Holds:
    if _is_date(text):
        return Holds.DATES
    if _WHOLE.fullmatch(text):
        return Holds.NUMBERS
    if text.casefold() in YES or text.casefold() in NO:
        return Holds.FLAGS
    if not text.isdecimal() and (_AMOUNT.fullmatch(text) or EXPONENT.fullmatch(text)):
        return Holds.AMOUNTS
    words = text.split(maxsplit=12)
    if len(words) == 1 and any(map(str.isdecimal, text)) and not _TERM.fullmatch(text):
        return Holds.IDENTIFIERS
    if len(words) > 3 and not _is_title(text, words):
        return Holds.SENTENCES
    return Holds.TERMS if _TERM.fullmatch(text) else Holds.WORDS


def _is_title(text: str, words: Sequence[str]) -> bool:
    """A name or a title has a capital on each of its longer words, but is not all capitals."""
    longer = [word for word in words if len(word) > 3]
    return len(words) < 9 and len(longer) > 1 and not text.isupper() and not any(word[0].islower() for word in longer)


def _is_date(text: str) -> bool:
    try:
        found = split_moment(text, _PLAIN)
    except Ambiguous:
        return len(text.split()) < 4
    except ValueError:
        return False
    return found is not None and not found[1].strip()
