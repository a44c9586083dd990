"""One PDF page's characters as pieces of text. pdfium's own lines fuse some cells, and hide their distances."""

from __future__ import annotations

import ctypes
import math
from collections.abc import Iterator
from typing import Any

import pypdfium2.raw as pdfium

from ._content import RAISED, Unsure, without_note_marks
from ._geometry import Piece

Box = tuple[float, float, float, float]
# As shares of the line's height.
_WORD_GAP = 0.15
_CELL_GAP = 0.5
_HYPHENS = {2: "-", 0xFFFE: "-"}
_WHITE = 250


def upright(box: Box, turns: int) -> Box:
    """pdfium's left, bottom, right and top, as the left, top, right and bottom of text that runs that way."""
    left, bottom, right, top = box
    match turns:
        case 0:
            return left, -top, right, -bottom
        case 1:
            return -top, -right, -bottom, -left
        case 2:
            return -right, bottom, -left, top
    return bottom, left, top, right


class _Run:
    """The piece that is being gathered."""

    def __init__(self, index: int, turns: int, box: Box) -> None:
        self.index, self.last_index, self.turns = index, index, turns
        self.left, self.top, self.right, self.bottom = box
        self.text = ""

    def takes(self, box: Box, spaces: int) -> bool:
        left, top, _, bottom = box
        height = max(self.bottom - self.top, bottom - top)
        on_the_line = min(bottom, self.bottom) - max(top, self.top) > 0.4 * min(bottom - top, self.bottom - self.top)
        # A typed space may be as wide as a letter, and stretched to justify the line.
        return on_the_line and -height < left - self.right < height * (_CELL_GAP + 0.5 * min(spaces, 2))

    def add(self, character: str, box: Box, spaces: int, index: int) -> None:
        left, top, right, bottom = box
        height = self.bottom - self.top
        if self.text and (spaces or left - self.right > _WORD_GAP * height):
            self.text += " "
        if bottom - top < 0.85 * height and bottom < self.bottom - 0.2 * height:
            character = character.translate(RAISED)
        elif bottom - top > height:
            self.top, self.bottom = top, bottom
        self.text += character
        self.right, self.last_index = max(right, self.right), index


class PageText:
    def __init__(self, page: Any, rules: list[Box]) -> None:
        """`rules` are the page's thin lines, one of which may strike out some words."""
        self._page, self._rules = page, rules
        self._text = page.get_textpage()
        self._pixels: Any = None

    def pieces(self) -> dict[int, list[Piece]]:
        """By the quarter turns that the text makes."""
        found: dict[int, list[Piece]] = {}
        for run in self._runs():
            if not self._is_invisible(run):
                found.setdefault(run.turns, []).append(self._piece(run))
        return found

    def _runs(self) -> Iterator[_Run]:
        handle, rect = self._text.raw, pdfium.FS_RECTF()
        run = None
        spaces = 0
        for index in range(self._text.count_chars()):
            code = pdfium.FPDFText_GetUnicode(handle, index)
            character = _HYPHENS.get(code) or chr(min(code, 0x10FFFF))
            if character.isspace():
                spaces += not pdfium.FPDFText_IsGenerated(handle, index)
                continue
            pdfium.FPDFText_GetLooseCharBox(handle, index, rect)
            box = rect.left, rect.bottom, rect.right, rect.top
            if run is None or not run.takes(upright(box, run.turns), spaces):
                if run:
                    yield run
                turns = round(pdfium.FPDFText_GetCharAngle(handle, index) / (math.pi / 2)) % 4
                run = _Run(index, turns, upright(box, turns))
            run.add(character if character >= " " else "\ufffd", upright(box, run.turns), spaces, index)
            spaces = 0
        if run:
            yield run

    def _piece(self, run: _Run) -> Piece:
        # pdfium gives a character beyond the basic plane as two halves.
        content = without_note_marks(run.text.encode("utf-16", "surrogatepass").decode("utf-16", "replace"))
        why = None
        if "\ufffd" in content.text or pdfium.FPDFText_HasUnicodeMapError(self._text.raw, run.last_index) == 1:
            why = "The font does not say which characters these are"
        elif any(_strikes(upright(rule, run.turns), run) for rule in self._rules):
            why = "A line is drawn through this text"
        if why:
            content = content._replace(unsure=[Unsure(0, len(content.text), why)])
        return Piece(content, run.left, run.top, run.right, run.bottom)

    def _is_invisible(self, run: _Run) -> bool:
        """White on white. A scan's own layer of text is unseen too, but stands for what the picture shows."""
        colour = [ctypes.c_uint() for _ in range(4)]
        pdfium.FPDFText_GetFillColor(self._text.raw, run.index, *colour)
        if min(part.value for part in colour[:3]) < _WHITE:
            return False
        if self._pixels is None:
            self._pixels = self._page.render(scale=min(1, 2000 / max(self._page.get_size())), grayscale=True)
        convert = self._pixels.get_posconv(self._page)
        first, last = self._text.get_charbox(run.index, loose=True), self._text.get_charbox(run.last_index, loose=True)
        corners = [convert.to_bitmap(*corner) for box in (first, last) for corner in (box[:2], box[2:])]
        xs, ys = ([max(each, 0) for each in axis] for axis in zip(*corners, strict=True))
        area = self._pixels.to_numpy()[min(ys) : max(ys) + 1, min(xs) : max(xs) + 1]
        return bool(area.size == 0 or (area >= _WHITE).mean() > 0.98)


def _strikes(rule: Box, run: _Run) -> bool:
    left, top, right, bottom = rule
    height = run.bottom - run.top
    if not run.top + 0.4 * height < (top + bottom) / 2 < run.bottom - 0.3 * height or bottom - top > height / 4:
        return False
    return min(right, run.right) - max(left, run.left) > height / 2
