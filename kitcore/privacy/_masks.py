"""Putting masks into a text, and comparing texts that were masked differently."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from difflib import SequenceMatcher

from ._shapes import Span, shapes

MASK = "[withheld]"
Finder = Callable[[str], Iterable[Span]]
_MASKS = re.compile(r"\[withheld\](?:[\s,.()+-]{0,3}\[withheld\])+")
_TOKEN = re.compile(r"\[withheld\]|\w+|\S")
_MOST_HIDDEN = 16


def masked(text: str, spans: Iterable[Span], start: int = 0, end: int | None = None) -> str:
    """`text[start:end]`, with one mark for each run of these spans."""
    end = len(text) if end is None else end
    pieces: list[str] = []
    position = start
    for first, last in sorted(spans):
        if last <= position or first >= end:
            continue
        if first >= position or not pieces:
            pieces += [text[position:first], MASK]
        position = last
    return "".join([*pieces, text[position:end]])


def same_passage(old: str, new: str) -> bool:
    """Whether two texts could be one passage, masked by different rules. Outside the masks, every word must agree."""
    if old == new:
        return True
    if MASK not in old and MASK not in new:
        return False
    ours, theirs = _tokens(old), _tokens(new)
    for change, start, end, other_start, other_end in SequenceMatcher(None, ours, theirs, False).get_opcodes():
        if change == "equal":
            continue
        one, other = ours[start:end], theirs[other_start:other_end]
        beside_a_mask = MASK in ours[max(start - 1, 0) : end + 1]
        if not (_hides(one, other, beside_a_mask) or _hides(other, one, beside_a_mask)):
            return False
    return True


def _tokens(text: str) -> list[str]:
    return _TOKEN.findall(_MASKS.sub(MASK, masked(text, shapes(text))))


def _hides(mask: Sequence[str], words: Sequence[str], beside_a_mask: bool) -> bool:
    if len(words) > _MOST_HIDDEN:
        return False
    if mask:
        return list(mask) == [MASK] and bool(words)
    # One mask took more of a name than the other. A word such as "never" is no part of a name.
    return beside_a_mask and not any(word.isalpha() and word.islower() and len(word) > 1 for word in words)
