"""Parsers read a page in plain punctuation, with wrapped lines joined. This finds what they read in the document."""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from functools import cached_property
from itertools import accumulate

from ..types import Document, Quote, plain
from ._fields import Value

_WIDE_GAP = re.compile(r"\s\s+")


def _line_starts(text: str) -> list[int]:
    return [0, *accumulate(map(len, text.splitlines(keepends=True)))]


class PlainText:
    """A document's text in plain punctuation."""

    def __init__(self, doc: Document) -> None:
        self._doc, self.text = doc, plain(doc.text)
        self._starts = _line_starts(self.text)

    def line_start(self, number: int) -> int:
        return self._starts[number] if number < len(self._starts) else len(self.text)

    def quote(self, start: int, end: int) -> Quote:
        """What the document has at these offsets of the plain text."""
        if self.text is self._doc.text:
            return self._doc.quote(start, end)
        return self._doc.quote(self._offset(start), self._offset(end))

    def last(self, text: str, start: int, end: int) -> Value:
        """The text, quoted from the last place between these offsets that has it."""
        at = self.text.rfind(text, start, end) if text else -1
        return Value(text, self.quote(at, at + len(text)) if at >= 0 else None)

    @cached_property
    def _written_starts(self) -> list[int]:
        return _line_starts(self._doc.text)

    def _offset(self, position: int) -> int:
        number = bisect_right(self._starts, position) - 1
        if number + 1 >= len(self._written_starts):
            return len(self._doc.text)
        start, end = self._written_starts[number : number + 2]
        line, column = self._doc.text[start:end], position - self._starts[number]
        if line.isascii() and "\x1b" not in line:
            return start + column
        return start + bisect_left(range(len(line)), column, key=lambda length: len(plain(line[:length])))


class Cursor:
    """Quotes one section's values. Take them in the order of the page, so that equal ones are told apart."""

    def __init__(self, page: PlainText, first_line: int, lines: int) -> None:
        self._page = page
        self._start, self._stop = page.line_start(first_line), page.line_start(first_line + lines)
        # The section with one space between words. Many sections are never quoted from, so it waits for `take`.
        self._joined = ""
        # After each gap that joining narrowed: where the joined text goes on, and where the page does.
        self._resumes: list[int] = []
        self._on_page: list[int] = []
        self._at = 0
        # The stretch of the page that the last value was found after. At first it is the heading.
        self._passed = (0, 0)
        self._end = page.line_start(max(first_line - 2, 0))

    def take(self, text: str) -> Value:
        """The text, with its quote if the section has it in any spacing."""
        if not self._resumes:
            self._join()
        wanted = " ".join(text.split())
        at = self._joined.find(wanted, self._at)
        if at < 0:
            at = self._joined.find(wanted)
        if at < 0 or not wanted:
            return Value(text)
        self._at = at + len(wanted)
        start, end = self._offset(at), self._offset(self._at - 1) + 1
        self._passed, self._end = (self._end, start), end
        return Value(text, self._page.quote(start, end))

    def before(self, text: str) -> Value:
        """Text that stands just before the value last taken, as a note's date or id does."""
        return self._page.last(text, *self._passed)

    def whole(self) -> Quote | None:
        start, text = self._stripped()
        return self._page.quote(start, start + len(text)) if text else None

    def _stripped(self) -> tuple[int, str]:
        text = self._page.text[self._start : self._stop].lstrip()
        return self._stop - len(text), text.rstrip()

    def _join(self) -> None:
        start, text = self._stripped()
        self._joined = " ".join(text.split())
        self._resumes, self._on_page = [0], [start]
        if len(self._joined) < len(text):
            for gap in _WIDE_GAP.finditer(text):
                kept = start + gap.start() - self._on_page[-1]
                self._resumes.append(self._resumes[-1] + kept + 1)
                self._on_page.append(start + gap.end())

    def _offset(self, position: int) -> int:
        index = bisect_right(self._resumes, position) - 1
        return self._on_page[index] + position - self._resumes[index]
