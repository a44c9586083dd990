"""Finds stored passages in the page that they came from, and cuts the page into blocks around them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from .. import Document, Reading
from .._privacy import MASK
from .._text import plain

_WORD = re.compile(r"[^\W_]+")
_GAP = r"[\W_]*+"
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
    text, grouped = _shown(doc) if doc else "", passages(readings)
    spans: dict[tuple[str, str], Span] = {}
    # Longest first, so that a short passage is not found inside a longer one.
    for ref, passage in sorted(grouped, key=lambda pair: -len(pair[1])):
        if span := _find(text, passage, ref, list(spans.values())):
            spans[ref, passage] = span

    page: list[Block] = []
    done = line_end = 0
    for key, (start, end) in sorted(spans.items(), key=lambda item: item[1]):
        if not page or start >= line_end:
            if page:
                page[-1].pieces.append(Piece(text[done:line_end]))
            done = text.rfind("\n", 0, start) + 1
            page += [Block([Piece(text[line_end:done])]), Block([])]
        page[-1].pieces += [Piece(text[done:start]), Piece(text[start:end], marked=True)]
        page[-1].readings += grouped[key]
        done, line_end = end, text.find("\n", end) + 1 or len(text)
    if page:
        page[-1].pieces.append(Piece(text[done:line_end]))
    page.append(Block([Piece(text[line_end:])]))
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


def _shown(doc: Document) -> str:
    """The text with one mark for each contact section, and contact values masked elsewhere."""
    hidden = doc._contacts.lines
    lines = enumerate(plain(doc.text).splitlines())
    return doc.mask("\n".join(MASK if i in hidden else line for i, line in lines if not {i, i - 1} <= hidden))


def _find(text: str, passage: str, ref: str, taken: Sequence[Span]) -> Span | None:
    """By words alone, because a parser joins wrapped lines and drops quotes, and a mask stands for unknown text."""
    passage = plain(passage).strip()
    parts = [_GAP.join(words) for part in passage.split(MASK) if (words := _WORD.findall(part))]
    if not parts or not text:
        return None
    # Atomic groups keep the search linear however many masks there are.
    body = parts[0] + "".join(rf"(?>.{{1,300}}?\b{part})" for part in parts[1:])
    head, tail = (
        re.escape(edge[0]) if (edge := re.search(pattern, passage)) else ""
        for pattern in (rf"\A(?:{re.escape(MASK)}|\W)+", rf"(?:{re.escape(MASK)}|\W){{1,20}}\Z")
    )
    matches = re.finditer(rf"(?:{head})?(?<![^\W_]){body}(?![^\W_])(?:{tail})?", text, re.DOTALL)
    free = [m.span() for m in matches if not any(m.start() < end and start < m.end() for start, end in taken)]
    # Of equal passages, take the one that follows its own ref most closely.
    refs = [m.end() for m in re.finditer(rf"(?<!\w){re.escape(ref)}(?!\w)", text)] if ref else []
    return min(free, key=lambda s: min((s[0] - at for at in refs if at <= s[0]), default=len(text)), default=None)
