"""Cuts a page into blocks around its passages."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from .. import Document, Reading
from ..privacy import masked, secrets_of, withheld

Span = tuple[int, int]


class Piece(NamedTuple):
    text: str
    marked: bool = False


@dataclass
class Block:
    """Whole lines, with the readings of the passages in them."""

    pieces: list[Piece]
    readings: list[Reading] = field(default_factory=list)
    folded: bool = False


def passages(readings: Iterable[Reading]) -> dict[tuple[str, str], list[Reading]]:
    """Readings by ref and text, since one span may be put to several questions."""
    found: dict[tuple[str, str], list[Reading]] = {}
    for reading in readings:
        found.setdefault((reading.ref, reading.text), []).append(reading)
    return found


def blocks(doc: Document | None, readings: Sequence[Reading]) -> tuple[list[Block], list[Block]]:
    """The page, and a block for each passage that is not in it."""
    text, grouped = doc.text if doc else "", passages(readings)
    hidden = [*withheld(doc), *secrets_of(doc).spans(text)] if doc else []
    spans: dict[tuple[str, str], Span] = {}
    for key, [reading, *_] in grouped.items():
        if text and reading.quote and reading.quote.start is not None and reading.quote.end is not None:
            spans[key] = reading.quote.start, reading.quote.end

    def piece(start: int, end: int | None = None, *, marked: bool = False) -> Piece:
        return Piece(masked(text, hidden, start, end), marked)

    page: list[Block] = []
    done = line_end = 0
    for key, (start, end) in sorted(spans.items(), key=lambda item: item[1]):
        if not page or start >= line_end:
            if page:
                page[-1].pieces.append(piece(done, line_end))
            done = text.rfind("\n", 0, start) + 1
            page += [Block([piece(line_end, done)]), Block([])]
        page[-1].pieces += [piece(done, start), piece(start, end, marked=True)]
        page[-1].readings += grouped[key]
        done, line_end = end, text.find("\n", end) + 1 or len(text)
    if page:
        page[-1].pieces.append(piece(done, line_end))
    page.append(Block([piece(line_end)]))
    apart = [Block([Piece(key[1], marked=True)], found) for key, found in grouped.items() if key not in spans]
    return [
        part for block in page for part in (_folded(block) if spans else [block]) if any(p.text for p in part.pieces)
    ], apart


def _folded(block: Block) -> list[Block]:
    """A long stretch with no passage is folded, but for the lines that lead up to the next one."""
    lines = block.pieces[0].text.splitlines(keepends=True)
    if block.readings or len(lines) < 14:
        return [block]
    cut = next((i + 1 for i in range(len(lines) - 3, len(lines) - 9, -1) if not lines[i].strip()), len(lines) - 4)
    return [Block([Piece("".join(lines[:cut]))], folded=True), Block([Piece("".join(lines[cut:]))])]
