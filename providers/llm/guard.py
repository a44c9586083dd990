"""Tells a reply that has run away from one that is long or repetitive for good reason."""

from __future__ import annotations

import re

BLANKS = 128
DIGITS = 96
# A list may rightly repeat one item hundreds of times, while prose and strings do not.
PROSE_LOOP = 800
ANY_LOOP = 8000
_STEP = 24
_QUOTE = re.compile(r'(?<!\\)(?:\\\\)*"')


class Channel:
    """One growing text of a stream. What the model copies from `source` is never a loop."""

    __slots__ = ("_checked", "_source", "text")

    def __init__(self, source: str) -> None:
        self.text, self._source, self._checked = "", source, 0

    def add(self, delta: str) -> str | None:
        """Why the stream should be stopped, if it should."""
        self.text = text = self.text + delta
        if len(text) - self._checked < _STEP:
            return None
        self._checked = len(text)
        if self._is_run(BLANKS, text[-BLANKS:].isspace()):
            return "endless whitespace"
        if self._is_run(PROSE_LOOP, text[-PROSE_LOOP:].isdigit()) or (
            self._is_run(DIGITS, text[-DIGITS:].isdigit()) and _outside_strings(text)
        ):
            return "endless digits"
        if (unit := _unit(text, PROSE_LOOP)) and self._is_run(PROSE_LOOP, not _is_list(text, unit)):
            return "a loop"
        return "a loop" if self._is_run(ANY_LOOP, bool(_unit(text, ANY_LOOP))) else None

    def _is_run(self, length: int, looks_like_one: bool) -> bool:
        if not looks_like_one or len(self.text) < length:
            return False
        # Half the run is enough to find in the source, where line breaks are not escaped.
        sample = self.text[-length // 2 :]
        copied = sample in self._source or sample[2:-2].replace("\\n", "\n").replace('\\"', '"') in self._source
        return not copied or len(self.text) > 2 * len(self._source) + length


def _unit(text: str, length: int) -> str:
    """The piece that the last `length` characters repeat at least four times, if there is one."""
    if len(text) < length:
        return ""
    tail = text[-length:]
    period = tail.find(tail[: length // 2], 1)
    return tail[:period] if 0 < period <= length // 4 and tail[period:] == tail[:-period] else ""


def _outside_strings(text: str) -> bool:
    return len(_QUOTE.findall(text.rpartition("</think>")[2])) % 2 == 0


def _is_list(text: str, unit: str) -> bool:
    answer = text.rpartition("</think>")[2]
    in_json = "[" in answer and "{" in answer and "<think>" not in answer
    return in_json and "," in unit and (bool(_QUOTE.search(unit)) or _outside_strings(answer))
