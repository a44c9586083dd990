"""Reads a page whole or, if the reader cannot take it, in parts whose copies are then merged. Nothing is cut."""

from __future__ import annotations

import re
from dataclasses import replace
from decimal import Decimal

from ..layout import check_whole
from ..privacy import Span, masked
from ..types import Document, DocumentError, PageReader, Rulebook, TooLong
from ._copy import NUMBERS, Leaf, Tree, leaves
from ._form import Form
from ._place import NOT_ON_PAGE, Placer

RIVAL = "rival"
SHORTEST_PART = 400
# From the most natural to the least: a paragraph, a line, a sentence, a word.
_BREAKS = [re.compile(pattern) for pattern in (r"\f|\n[ \t\r]*\n", r"\n", r"[.!?]\s|。", r"\s")]


async def copy_page(reader: PageReader, form: Form, doc: Document, hidden: list[Span], rulebook: Rulebook) -> Tree:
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
            copies.append(placer.place(form.tree(filling, part=is_part), span))  # type: ignore[arg-type]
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


def merged(copies: list[Tree]) -> Tree:
    """One copy from those of the parts. What no part states is null, or left to its default."""
    objects = [copy for copy in copies if isinstance(copy, dict)]
    if objects:
        keys = dict.fromkeys(key for copy in objects for key in copy)
        fields = {key: merged([copy[key] for copy in objects if key in copy]) for key in keys}
        return {key: field for key, field in fields.items() if not _takes_its_default(field)}
    lists = [copy for copy in copies if isinstance(copy, list)]
    if lists:
        return _joined(lists)
    return _agreed([copy for copy in copies if isinstance(copy, Leaf)])


def _takes_its_default(field: Tree) -> bool:
    return isinstance(field, Leaf) and field.value is None and field.default is not None


def _joined(lists: list[list[Tree]]) -> list[Tree]:
    """An item that an earlier part gave is the same one, unless it has figures that stand in a place of their own."""
    items: list[Tree] = []
    earlier: set[object] = set()
    for part in lists:
        items += [item for item in part if _identity(item) not in earlier and not _is_blank(item)]
        earlier.update(map(_identity, part))
    return items


def _identity(item: Tree) -> object:
    return tuple((path, _gist(leaf), leaf.quote if leaf.kind in NUMBERS else None) for path, leaf in leaves(item))


def _is_blank(item: Tree) -> bool:
    """A small model fills a list with blanks where its part has no item."""
    return all(leaf.value in (None, "") for _, leaf in leaves(item))


def _agreed(stated: list[Leaf]) -> Leaf:
    given = [leaf for leaf in stated if leaf.value not in (None, "")]
    # What a part's copy made up is no rival to what the page bears out.
    found = [leaf for leaf in given if leaf.trouble != NOT_ON_PAGE] or given[:1] or stated
    first = min(found, key=lambda leaf: bool(leaf.trouble))
    rivals = {_gist(leaf): leaf.value for leaf in found if _gist(leaf) != _gist(first)}
    return replace(first, rivals=tuple(rivals.values()), trouble=RIVAL) if given and rivals else first


def _gist(leaf: Leaf) -> object:
    """What two spellings of one value have in common."""
    if leaf.kind == "decimal" and leaf.quote:
        return Decimal(leaf.value)
    return "".join(leaf.value.casefold().split()) if isinstance(leaf.value, str) else leaf.value
