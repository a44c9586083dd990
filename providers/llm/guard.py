"""Tells a reply that has run away from one that is long or repetitive for good reason."""

from __future__ import annotations

import re
from collections import Counter
from functools import cached_property

BLANKS = 128
DIGITS = 96
# The lengths over which a loop is looked for. The longer one finds a long piece that repeats.
SHORT_LOOP, LONG_LOOP = 800, 4000
_STEP = 24
_QUOTE = re.compile(r'(?<!\\)(?:\\\\)*"')
_KEY = re.compile(r'"[^"]*"\s*:')
_WORD = re.compile(r"\w+")


class Channel:
    """One growing text of a stream. What the model copies from `source` is never a loop."""

    def __init__(self, source: str) -> None:
        self.text = ""
        self._source = source
        self._checked = 0

    def add(self, delta: str) -> str | None:
        """Why the stream should be stopped, if it should."""
        self.text = text = self.text + delta
        if len(text) - self._checked < _STEP:
            return None
        self._checked = len(text)
        if text[-BLANKS:].isspace() and self._is_made_up(BLANKS):
            return "endless whitespace"
        if text[-DIGITS:].isdigit() and _outside_strings(text) and self._is_made_up(DIGITS):
            return "endless digits"
        if text[-SHORT_LOOP:].isdigit() and self._is_made_up(SHORT_LOOP):
            return "endless digits"
        for length in (SHORT_LOOP, LONG_LOOP):
            unit = _unit(text, length)
            if unit:
                is_loop = self._outruns_the_page(unit) if _is_list(text, unit) else self._is_made_up(length)
                return "a loop" if is_loop else None
        return None

    def _is_made_up(self, length: int) -> bool:
        """Whether there are so many characters, and the last of them are no copy of the source."""
        if len(self.text) < length:
            return False
        # Half the run is enough to find in the source, where line breaks are not escaped.
        sample = self.text[-length // 2 :]
        copied = sample in self._source or sample[2:-2].replace("\\n", "\n").replace('\\"', '"') in self._source
        return not copied or len(self.text) > 2 * len(self._source) + length

    def _outruns_the_page(self, unit: str) -> bool:
        """A list may rightly repeat an item as often as the page has its values, or else once for each line."""
        values = _WORD.findall(_KEY.sub(" ", _whole_item(unit)).casefold())
        mentions = max((self._words[value] for value in values), default=0) or self._source.count("\n")
        allowed = max(2 * mentions, len(self._source) // len(unit)) + SHORT_LOOP // len(unit)
        return len(self.text) > allowed * len(unit) and self.text.endswith(self.text[-len(unit) :] * allowed)

    @cached_property
    def _words(self) -> Counter[str]:
        return Counter(_WORD.findall(self._source.casefold()))


def _unit(text: str, length: int) -> str:
    """The piece that the last `length` characters repeat at least four times, if there is one."""
    if len(text) < length:
        return ""
    tail = text[-length:]
    period = tail.find(tail[: length // 2], 1)
    return tail[:period] if 0 < period <= length // 4 and tail[period:] == tail[:-period] else ""


def _whole_item(unit: str) -> str:
    """The piece may start anywhere in an item. This turns it so that no key is cut in two."""
    start = unit.find("{") if "{" in unit else unit.find(",")
    return unit[start:] + unit[:start]


def _outside_strings(text: str) -> bool:
    return len(_QUOTE.findall(text.rpartition("</think>")[2])) % 2 == 0


def _is_list(text: str, unit: str) -> bool:
    answer = text.rpartition("</think>")[2]
    in_json = "[" in answer and "{" in answer and "<think>" not in answer
    return in_json and "," in unit and (bool(_QUOTE.search(unit)) or _outside_strings(answer))
