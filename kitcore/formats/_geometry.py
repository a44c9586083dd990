"""Pieces of text with their positions, from a PDF or from OCR, as lines in the order that a person reads them."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import combinations
from statistics import median
from typing import NamedTuple

from ._content import Content, joined

# The parsers take this many spaces for the edge of a cell.
_CELL_GAP = 3
_WIDEST_LINE = 300


class Piece(NamedTuple):
    """Words on one line with no wide gap among them. `top` is less than `bottom`."""

    content: Content
    left: float
    top: float
    right: float
    bottom: float

    @property
    def height(self) -> float:
        return self.bottom - self.top

    @property
    def middle(self) -> float:
        return (self.top + self.bottom) / 2


Stack = list[Piece]


def lines_of(pieces: Sequence[Piece]) -> list[Content]:
    """Columns of prose are read one after another. Anything else is read across, so that a row stays whole."""
    if not pieces:
        return []
    stacks = _stacks(pieces)
    columns = [stack for stack in stacks if _is_prose(stack)]
    if not any(_side_by_side(one, other) for one, other in combinations(columns, 2)):
        return _across(pieces)
    return [line for region in _regions(stacks) for line in _across(region)]


def _stacks(pieces: Sequence[Piece]) -> list[Stack]:
    """Runs of pieces that the file draws one under another."""
    stacks = [[pieces[0]]]
    left, right = pieces[0].left, pieces[0].right
    for piece in pieces[1:]:
        last = stacks[-1][-1]
        is_near = -last.height / 2 < piece.middle - last.middle < 2.5 * max(last.height, piece.height)
        if is_near and piece.left < right and left < piece.right:
            stacks[-1].append(piece)
            left, right = min(left, piece.left), max(right, piece.right)
        else:
            stacks.append([piece])
            left, right = piece.left, piece.right
    return stacks


def _is_prose(stack: Stack) -> bool:
    """Unlike a column of labels or of goods, many of its lines go on from the one before."""
    texts = [piece.content.text for piece in stack]
    running_on = sum(text[:1].islower() for text in texts)
    return len(texts) >= 3 and median(len(text.split()) for text in texts) >= 4 and 4 * running_on >= len(texts)


def _side_by_side(one: Stack, other: Stack) -> bool:
    return one[0].top < other[-1].bottom and other[0].top < one[-1].bottom


def _regions(stacks: list[Stack]) -> list[Stack]:
    """Cuts between columns where it can, and else under whatever is topmost."""
    regions: list[Stack] = []
    while stacks:
        columns = _cut(stacks, "left", "right")
        if len(columns) > 1 and sum(any(map(_is_prose, column)) for column in columns) > 1:
            return [*regions, *(region for column in columns for region in _regions(column))]
        top, *rest = _cut(stacks, "top", "bottom")
        if sum(map(_is_prose, top)) > 1 and rest:
            regions += _regions(top)
        elif sum(map(_is_prose, top)) > 1:  # no clean cut, so the file's own order is the best guide
            regions += [stack for stack in stacks if stack in top]
        else:
            regions.append([piece for stack in top for piece in stack])
        stacks = [stack for band in rest for stack in band]
    return regions


def _cut(stacks: list[Stack], start: str, end: str) -> list[list[Stack]]:
    """The groups between which nothing lies, from left to right or from top to bottom."""
    extents = [
        (min(getattr(piece, start) for piece in stack), max(getattr(piece, end) for piece in stack), index)
        for index, stack in enumerate(stacks)
    ]
    groups: list[list[int]] = []
    reach = float("-inf")
    for first, last, index in sorted(extents):
        if first >= reach:
            groups.append([])
        groups[-1].append(index)
        reach = max(reach, last)
    return [[stacks[index] for index in sorted(group)] for group in groups]


def _across(pieces: Sequence[Piece]) -> list[Content]:
    rows: list[list[Piece]] = []
    for piece in sorted(pieces, key=lambda each: each.middle):
        if rows and piece.middle - rows[-1][0].middle < min(piece.height, rows[-1][0].height) / 2:
            rows[-1].append(piece)
        else:
            rows.append([piece])
    margin = min(piece.left for piece in pieces)
    letter = median((piece.right - piece.left) / len(piece.content.text) for piece in pieces)
    letter = max(letter, (max(piece.left for piece in pieces) - margin) / _WIDEST_LINE, 0.01)
    return [_line(sorted(row, key=lambda each: each.left), margin, letter) for row in rows]


def _line(row: list[Piece], margin: float, letter: float) -> Content:
    """Each cell is spaced out to its position, so that a value stays under its heading when others are blank."""
    parts: list[Content] = []
    length = 0
    last = None
    for piece in row:
        spaces = round((piece.left - margin) / letter) - length
        if last and piece.content.text == last.content.text and piece.left - last.left < letter / 2:
            continue  # bold, made by drawing it twice
        if last:
            is_apart = piece.left - last.right > min(piece.height, last.height) / 2
            spaces = max(spaces, _CELL_GAP) if is_apart else 1
        parts += [Content(" " * spaces), piece.content]
        length += spaces + len(piece.content.text)
        last = piece
    return joined(parts, "")
