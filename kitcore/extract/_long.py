"""Reads a page whole or, if the reader cannot take it, in parts whose copies are then merged. Nothing is cut."""

from __future__ import annotations

import re

from ..engine import Copier
from ..layout import check_whole
from ..privacy import Span, masked
from ..types import Document, DocumentError, Rulebook, TooLong
from ._copy import Tree
from ._form import Form
from ._merge import merged
from ._place import Placer

SHORTEST_PART = 400
# From the most natural to the least: a paragraph, a line, a sentence, a word.
_BREAKS = [re.compile(pattern) for pattern in (r"\f|\n[ \t\r]*\n", r"\n", r"[.!?]\s|。", r"\s")]


async def copy_page(reader: Copier, form: Form, doc: Document, hidden: list[Span], rulebook: Rulebook) -> Tree:
    """The reader's copy of the page, without its `hidden` spans, with each value placed."""
    check_whole(doc.text)
    placer, whole = Placer(doc, rulebook), (0, len(doc.text))
    todo, copies = [whole], []
    refused = float("inf")
    while todo:
        span = todo.pop()
        length, is_part = span[1] - span[0], span != whole
        if length >= refused:
            todo += reversed(_halves(doc, span))
            continue
        try:
            filling = await reader.fill(form.part if is_part else form.whole, masked(doc.text, hidden, *span))
        except TooLong as error:
            if length < SHORTEST_PART:
                raise DocumentError(str(error)) from None
            refused = length
            todo.append(span)
            continue
        try:
            copies.append(placer.place(form.tree(filling, part=is_part), span))
        except ValueError as error:
            raise DocumentError(str(error)) from None
    return merged(copies) if len(copies) > 1 else copies[0]


def _halves(doc: Document, span: Span) -> list[Span]:
    """Cut at the most natural break in the middle third."""
    start, end = span
    middle, third = (start + end) // 2, (end - start) // 3
    low, high = start + third, end - third
    cuts = [offset for offset, _ in doc.places if low <= offset <= high]
    for pattern in _BREAKS:
        cuts = cuts or [match.end() for match in pattern.finditer(doc.text, low, high)]
    cut = min(cuts, key=lambda offset: abs(offset - middle), default=middle)
    return [(start, cut), (cut, end)]
