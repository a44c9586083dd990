"""Makes the user's object from a placed copy."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from pydantic import ValidationError

from ..types import DocumentError, explain
from ._copy import NUMBERS, Leaf, Tree, Trouble, leaves, mapped, tree_of
from ._form import Form


def validated(copy: Tree, form: Form) -> tuple[Tree, Any]:
    """The copy in the reading that the schema takes, and the answer.

    Code's conversions are tried first. A user's own parser may expect the text as written instead, and of something
    ambiguous only the other meaning may be valid.
    """
    failure = None
    altered: tuple[Tree, Any] | None = None
    for reading in (_as_placed, _as_written, _other_meaning):
        tried = mapped(copy, reading)
        try:
            answer = form.validate(mapped(tried, lambda leaf: leaf.value))
        except ValidationError as error:
            failure = failure or error
            continue
        unlike = _unlike_the_page(mapped(copy, _other_meaning) if reading is _other_meaning else copy, answer, form)
        if not unlike:
            return tried, answer
        altered = altered or (_marked(tried, unlike), answer)
    if altered is None:
        assert failure is not None
        raise DocumentError(f"the values do not fit the schema ({explain(failure)})")
    return altered


def _as_placed(leaf: Leaf) -> Leaf:
    return leaf


def _as_written(leaf: Leaf) -> Leaf:
    return replace(leaf, value=leaf.copied) if leaf.has_parser and leaf.quote else leaf


def _other_meaning(leaf: Leaf) -> Leaf:
    return replace(leaf, value=leaf.rivals[0], rivals=(leaf.value, *leaf.rivals[1:])) if leaf.rivals else leaf


def _unlike_the_page(copy: Tree, answer: Any, form: Form) -> list[Leaf]:
    """The figures that a user's parser has made into something other than the page has."""
    dumped = form.dump(answer)  # a computed field that raises fails here, where the next reader can still be asked
    parsed = [(path, leaf) for path, leaf in leaves(copy) if leaf.has_parser and leaf.quote]
    if not parsed:
        return []
    given = {path: leaf.copied for path, leaf in leaves(tree_of(dumped, form.shape.root, form.shape))}
    return [leaf for path, leaf in parsed if path in given and _differs(leaf, given[path])]


def _differs(leaf: Leaf, given: Any) -> bool:
    if leaf.kind in NUMBERS:
        try:
            return float(given) != float(leaf.value)
        except (TypeError, ValueError):
            return False  # the user's serializer writes it in a form of its own
    return leaf.kind == "date" and given not in (leaf.value, leaf.copied)


def _marked(copy: Tree, unlike: list[Leaf]) -> Tree:
    places = {(leaf.name, leaf.quote) for leaf in unlike}
    marked: Tree = mapped(
        copy, lambda leaf: replace(leaf, trouble=Trouble.ALTERED) if (leaf.name, leaf.quote) in places else leaf
    )
    return marked
