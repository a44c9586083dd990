"""Whether a name in a notice line is the rights holder's."""

import re
from difflib import SequenceMatcher
from functools import lru_cache

_WORD = re.compile(r"[^\W_]+(?:'(?!s\b)[^\W_]+)?|&")
_SAME = {"ltd": "limited", "inc": "incorporated", "corp": "corporation", "co": "company", "&": "and"}
_LEGAL_FORMS = frozenset("limited incorporated corporation company llc llp lp plc gmbh pty sa bv ag".split())
# Words that many firms share, so that sharing one says nothing.
_TRADE = _LEGAL_FORMS | frozenset(
    "the of and books press media publishing publishers literary estate trust rights pictures films film screen "
    "studios group partners house holdings editions productions entertainment agency mr mrs ms dr".split()
)
BY_ROLE = re.compile(
    r"\b(?:rights?[- ]?holders?|holder|grantor|licensor|owner|proprietor|author|publisher|rh|r/h)\b", re.IGNORECASE
)


def _words(name: str) -> list[str]:
    return [_SAME.get(word, word) for word in _WORD.findall(name.casefold())]


@lru_cache(maxsize=1024)
def _split(name: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """A name's own words, and its legal form."""
    words = _words(name.split("(")[0].replace(".", "") or name)
    words = words[words[:1] == ["the"] :]
    end = len(words)
    while end > 1 and words[end - 1] in _LEGAL_FORMS:
        end -= 1
    return tuple(words[:end]), tuple(words[end:])


def same(a: str, b: str) -> bool:
    """Equal but for case, punctuation, and a legal form that is abbreviated or left off."""
    (own_a, form_a), (own_b, form_b) = _split(a), _split(b)
    return own_a == own_b and (form_a == form_b or not form_a or not form_b)


def alike(text: str, holder: str) -> bool:
    """Whether the text has one of the holder's distinctive words, or a misspelling of one."""
    marks = set(_split(holder)[0]) - _TRADE or set(_split(holder)[0])
    return any(
        SequenceMatcher(None, word, mark).ratio() > 0.8 for word in _words(text) for mark in marks if len(mark) > 1
    )


def mentions(text: str, holder: str) -> list[tuple[int, int]]:
    """The spans that name the holder in full or in short. "Harbour Films" does not name "Harbour Books"."""
    own, form = _split(holder)
    found = list(_WORD.finditer(text))
    words = [_SAME.get(match[0].casefold(), match[0].casefold()) for match in found]
    spans, start, parts = [], 0, {*own, *form}
    while start < len(words):
        end = start
        while end < len(words) and words[end] in parts:
            end += 1
        if end == start:
            start += 1
            continue
        first, last = start, end - 1
        while first < last and words[first] in ("and", "of", "the"):
            first += 1
        while last > first and words[last] in ("and", "of", "the"):
            last -= 1
        distinctive = not _TRADE.issuperset(words[first : last + 1]) or tuple(words[first : first + len(own)]) == own
        after = (
            words[last + 1]
            if last + 1 < len(words) and text[found[last].end() : found[last + 1].start()] == " "
            else ""
        )
        runs_on = after in _TRADE - {"and", "of", "the", "rights"} and found[last + 1][0][0].isupper()
        if distinctive and not runs_on:
            spans.append((found[first].start(), found[last].end()))
        start = end
    return spans
