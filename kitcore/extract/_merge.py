"""One copy from those of a long page's parts."""

from __future__ import annotations

import re
from dataclasses import replace
from decimal import Decimal

from ._copy import Leaf, Tree, Trouble, leaves, mapped

_MONEY = re.compile(r"\d[.,]\d\d(?![.,]?\d)")


def merged(copies: list[Tree]) -> Tree:
    objects = [copy for copy in copies if isinstance(copy, dict)]
    if objects:
        keys = dict.fromkeys(key for copy in objects for key in copy)
        return {key: merged([copy[key] for copy in objects if key in copy]) for key in keys}
    lists = [copy for copy in copies if isinstance(copy, list)]
    if lists:
        return _joined(lists)
    return _agreed([copy for copy in copies if isinstance(copy, Leaf)])


def _joined(lists: list[list[Tree]]) -> list[Tree]:
    """A sum of money in a place of its own makes a new item. Any other item may be one that an earlier part gave."""
    items: list[Tree] = []
    facts: list[set[object]] = []
    for part in lists:
        earlier = len(items)
        for item in part:
            own = _facts(item)
            if not own:
                continue  # a small model fills a list with blanks where its part has no item
            same = next((i for i in range(earlier) if own <= facts[i] or facts[i] <= own), None)
            if same is None:
                items.append(item)
                facts.append(own)
            elif facts[same] < own:
                items[same], facts[same] = item, own
            elif _counted(item) - _counted(items[same]):
                items[same] = mapped(items[same], _maybe_twice)
    return items


def _facts(item: Tree) -> set[object]:
    stated = ((path, leaf) for path, leaf in leaves(item) if leaf.value not in (None, ""))
    return {(path, _gist(leaf), leaf.quote if _is_money(leaf) else None) for path, leaf in stated}


def _is_money(leaf: Leaf) -> bool:
    return leaf.kind in ("decimal", "float") or (leaf.kind == "text" and bool(_MONEY.search(str(leaf.value))))


def _counted(item: Tree) -> set[object]:
    """The places of its dates and counts. With those, a second mention may be a second event, unlike a name's."""
    return {leaf.quote for _, leaf in leaves(item) if leaf.quote and leaf.kind != "text"}


def _maybe_twice(leaf: Leaf) -> Leaf:
    return replace(leaf, trouble=leaf.trouble or Trouble.TWICE) if leaf.quote and leaf.kind != "text" else leaf


def _agreed(stated: list[Leaf]) -> Leaf:
    # A zero that is not on the page is how some models say that their part is silent.
    given = [leaf for leaf in stated if leaf.value not in (None, "") and not (leaf.trouble and _gist(leaf) == 0)]
    if not given:
        return stated[0]
    first = min(given, key=lambda leaf: leaf.trouble is not None)
    rivals = {_gist(leaf): leaf.value for leaf in given if _gist(leaf) != _gist(first)}
    if not rivals:
        return first
    if first.inferred and first.kind == "text" and len(first.value.split()) > 3:  # each sums up its own part
        return replace(first, value=" ".join([first.value, *rivals.values()]))
    return replace(first, rivals=tuple(rivals.values()), trouble=Trouble.RIVAL)


def _gist(leaf: Leaf) -> object:
    """What two spellings of one value have in common."""
    if leaf.kind == "decimal" and re.fullmatch(r"-?\d+(?:\.\d+)?", str(leaf.value)):
        return Decimal(leaf.value)
    return "".join(leaf.value.casefold().split()) if isinstance(leaf.value, str) else leaf.value
