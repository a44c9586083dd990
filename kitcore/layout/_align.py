"""Finds a value on a page."""

from __future__ import annotations

import re
import unicodedata
from bisect import bisect_left, bisect_right, insort
from collections.abc import Iterable, Iterator
from functools import cached_property

from ..privacy import MASK, Finder, Span
from ..types import Document, Quote, plain

# A run of ASCII, or any other character with its accents. Folding changes the length of only the latter.
_PIECE = re.compile(r"[!-~]+(?![\u0300-\u036f])|\S[\u0300-\u036f]*")
_WORD = re.compile(r"[^\W_]+")
_MASKS = re.compile(re.escape(MASK))
_AMOUNT = re.compile(r"\d[\d,]*\.\d\d")
# A mark inside a number, a reference or a word. A number may still be taken without its prefix, as from "INV-12".
_JOINT = re.compile(r"\d[.,/-]\d|[^\W_]-[^\W\d_]")
# Thai, and the scripts from here on, such as Chinese, put no space between words.
_UNSPACED = re.compile("[\u0e00-\u0eff\u2e80-\ud7ff]")


def _folded(text: str) -> str:
    """Without case, spacing or typography."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", plain(text))
    return "".join(text.casefold().split())


class _Squeezed:
    """A text in folded form, which can say where each of its characters came from."""

    def __init__(self, text: str) -> None:
        self._spans: list[Span] = []
        self._starts: list[int] = []
        pieces, length = [], 0
        for match in _PIECE.finditer(text):
            piece = match[0].lower() if match[0].isascii() else _folded(match[0])
            if piece:
                self._spans.append(match.span())
                self._starts.append(length)
                pieces.append(piece)
                length += len(piece)
        self.text = "".join(pieces)
        self._starts.append(length)

    def span(self, start: int, end: int) -> Span:
        return self._source(start)[0], self._source(end - 1)[1]

    def _source(self, position: int) -> Span:
        index = bisect_right(self._starts, position) - 1
        first, last = self._spans[index]
        if last - first != self._starts[index + 1] - self._starts[index]:
            return first, last
        at = first + position - self._starts[index]
        return at, at + 1


class Aligner:
    """One page, indexed as it is asked. `secrets` finds what was masked in its passages.

    A passage that is among `quotes`, the values that were already found on the page, is not looked for again.
    """

    def __init__(self, doc: Document, secrets: Finder | None = None, quotes: Iterable[Quote] = ()) -> None:
        self._doc, self._text, self._secrets = doc, doc.text, secrets
        self._taken: set[Span] = set()
        self._quoted: dict[str, list[Span]] = {}
        for quote in quotes:
            if quote.start is not None and quote.end is not None:
                insort(self._quoted.setdefault(" ".join(quote.text.split()), []), (quote.start, quote.end))

    @cached_property
    def _squeezed(self) -> _Squeezed:
        return _Squeezed(self._text)

    def text(self, value: str) -> list[Span]:
        """Where the page has this text as whole words, in any case and spacing."""
        wanted = _folded(value)
        if not wanted:
            return []
        pattern = re.escape(wanted)
        spans = self._search(pattern, wanted)
        if not spans and re.search(r",\s", value):
            # An address that runs over several lines is usually copied with commas between them.
            lines = [re.escape(_folded(part)) for part in re.split(r",\s", value)]
            spans = self._search(",?".join(lines), wanted)
        return spans

    def _search(self, pattern: str, wanted: str) -> list[Span]:
        squeezed = self._squeezed
        spans = (squeezed.span(*match.span()) for match in re.finditer(pattern, squeezed.text) if match[0])
        return [span for span in spans if self._stands_alone(span, wanted)]

    def _stands_alone(self, span: Span, wanted: str) -> bool:
        """Unlike "Larch" in "Larchmont", "INV-1" in "INV-1/2", or "refundable" in "non-refundable"."""
        start, end = span
        before, found, after = self._text[max(start - 2, 0) : start], self._text[start:end], self._text[end : end + 20]
        follows_currency = before[-1:].isalpha() and _AMOUNT.fullmatch(wanted)
        precedes_amount = found[-1].isalpha() and _AMOUNT.match(after)
        if _is_one_word(before[-1:], found[0]) and not follows_currency:
            return False
        if _is_one_word(found[-1], after[:1]) and not precedes_amount:
            return False
        return not _JOINT.fullmatch(before + found[0]) and not _JOINT.fullmatch(found[-1] + after[:2])

    def passage(self, text: str, ref: str = "") -> Quote | None:
        """The place of a passage that a parser took from this page. No two passages are given the same place."""
        if not self._text or not text.strip():
            return None
        span = self._take(self._quoted.get(text, []), ref)
        for search in (self._exactly, self._by_words):
            span = span or self._take([found for found in search(text) if found not in self._taken], ref)
        return self._doc.quote(*span) if span else None

    def _take(self, spans: list[Span], ref: str) -> Span | None:
        while spans:
            span = spans.pop(self._nearest_after(ref, spans) if len(spans) > 1 else 0)
            if span not in self._taken:
                self._taken.add(span)
                return span
        return None

    def _exactly(self, text: str) -> Iterator[Span]:
        start = self._text.find(text)
        while start >= 0:
            yield start, start + len(text)
            start = self._text.find(text, start + len(text))

    def _by_words(self, text: str) -> Iterator[Span]:
        """A parser joins wrapped lines, drops quotation marks and masks personal details."""
        wanted = [word for word, _ in _words(text, [match.span() for match in _MASKS.finditer(text)])]
        if not wanted:
            return
        tail = text[len(text.rstrip(".!?)")) :]
        rarest = min(range(len(wanted)), key=lambda index: len(self._positions.get(wanted[index], ())))
        for position in self._positions.get(wanted[rarest], ()):
            found = self._words[max(position - rarest, 0) : position - rarest + len(wanted)]
            if [word for word, _ in found] == wanted:
                start, end = found[0][1][0], found[-1][1][1]
                yield start, end + len(tail) if self._text.startswith(tail, end) else end

    @cached_property
    def _words(self) -> list[tuple[str, Span]]:
        return _words(self._text, self._secrets(self._text) if self._secrets else ())

    @cached_property
    def _positions(self) -> dict[str, list[int]]:
        positions: dict[str, list[int]] = {}
        for position, (word, _) in enumerate(self._words):
            positions.setdefault(word, []).append(position)
        return positions

    def _nearest_after(self, ref: str, spans: list[Span]) -> int:
        """Of equal passages, the right one follows its own ref most closely. This is its index."""
        following = []
        for start, end in self._exactly(ref) if ref else ():
            index = bisect_left(spans, (end,))
            if index < len(spans):
                following.append((spans[index][0] - start, index))
        return min(following)[1] if following else 0


def _words(text: str, hidden: Iterable[Span]) -> list[tuple[str, Span]]:
    """Each word with its place. A run of hidden text counts as one word, whatever it says."""
    words: list[tuple[str, Span]] = []
    position = 0
    for start, end in [*sorted(hidden), (len(text), len(text))]:
        words += [(match[0].casefold(), match.span()) for match in _WORD.finditer(text, position, max(start, position))]
        position = max(position, end)
        if start < end:
            first = words.pop()[1][0] if words and words[-1][0] == MASK else start
            words.append((MASK, (first, position)))
    return words


def _is_one_word(left: str, right: str) -> bool:
    return left.isalnum() and right.isalnum() and not _UNSPACED.search(left + right)
