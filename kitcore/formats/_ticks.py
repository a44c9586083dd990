"""A value that is given by tick boxes, as the words that were ticked."""

from __future__ import annotations

import re

# With the forms that Wingdings symbols take in Unicode.
_TICKED = "☒☑⊠⌧\U0001f5f7\U0001f5f9\u2bbd✓✔\U0001f5f8"
_EMPTY = "☐□◻❑❒❏❐⬜\U0001f78e\U0001f78f\U0001f790"
_BOX = re.compile(f"([{_TICKED}{_EMPTY}])")
# After a label's colon, or in a cell.
_VALUE = re.compile(r"(?<=[:|])[^:|\n]+")
_CHOICE = re.compile(r"[^\s.,;]+(?: [^\s.,;]+){0,2}")


def with_ticks_read(text: str) -> str:
    """ "☐ no ☒ yes" becomes "yes", as does a lone "☒". Anything less plain stays as it is."""
    return _VALUE.sub(_read, text) if _BOX.search(text) else text


def _read(value: re.Match[str]) -> str:
    pieces = [piece.strip(" \t\xa0/") for piece in _BOX.split(value[0])]
    words, boxes = pieces[::2], pieces[1::2]
    ticked = [index for index, box in enumerate(boxes) if box in _TICKED]
    if len(boxes) == 1 and not any(words):
        return " yes " if ticked else " no "
    choices = words[:-1] if words[0] else words[1:]
    is_plain = not (words[0] and words[-1]) and all(map(_CHOICE.fullmatch, choices))
    if len(boxes) > 1 and len(ticked) == 1 and is_plain:
        return f" {choices[ticked[0]]} "
    return value[0]
