"""A filled schema: its values beside its page, with each one marked where it was found."""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from .. import Document, Doubt, Quote, Result
from ..privacy import masked, withheld
from ..store import Correction
from ..worklist import leaves
from ._desk import Desk


class Value(NamedTuple):
    number: int
    path: str
    text: str
    quote: Quote | None
    doubts: list[str]
    # Who set or confirmed it.
    author: str | None
    can_be_set: bool


class Stretch(NamedTuple):
    """A piece of the page, with the values that were found in it."""

    text: str
    values: list[Value]


def is_filled(run: Result) -> bool:
    return run.record is not None and dict(run.record).keys() == {"id", "values"}


def typed(given: Any) -> str:
    """A value as a person would type it."""
    if isinstance(given, bool):
        return str(given).lower()
    return "" if given is None else str(given)


def view(desk: Desk, run: Result, doc: Document | None, corrections: Sequence[Correction]) -> dict[str, Any]:
    values = values_of(desk, run, corrections)
    return {"rows": values, "page": _stretches(doc, values) if doc else []}


def values_of(desk: Desk, run: Result, corrections: Sequence[Correction] = ()) -> list[Value]:
    def plain(**how: Any) -> Mapping[str, Any]:
        return dict(leaves(run.model_dump(mode="json", include={"answer"}, by_alias=False, **how)["answer"]))

    # A validator may have changed a value, and what a person types goes through it again.
    copied = dict(leaves(dict(run.record or ())["values"]))
    settable = plain(round_trip=True) if run.usecase in desk.usecases else {}  # it leaves computed fields out
    page = desk.history.trail(run).page
    authors = {each.path: each.author for each in corrections if each.page == page and not each.undone_at}
    return [
        Value(
            number=number,
            path=path,
            text=typed(copied.get(path, leaf)),
            quote=run.evidence.get(path),
            doubts=[_worded(doubt) for doubt in run.review if doubt.field == path],
            author=authors.get(path),
            can_be_set=path in settable and not isinstance(leaf, list | dict),
        )
        for number, (path, leaf) in enumerate(plain().items())
    ]


def _worded(doubt: Doubt) -> str:
    """A check's reason says what should be so."""
    return f"This does not hold: {doubt.reason}" if doubt.code == "check_failed" else doubt.reason


def _stretches(doc: Document, values: Sequence[Value]) -> list[Stretch]:
    """The page, cut wherever a quote starts or ends. Two values may share a stretch."""
    spans = [(v.quote.start, v.quote.end, v) for v in values if v.quote and v.quote.start is not None and v.quote.end]
    # A contact detail that a value was found in has been sent, so it is shown.
    hidden = [span for span in withheld(doc) if not any(start < span[1] and span[0] < end for start, end, _ in spans)]
    cuts = sorted({0, len(doc.text), *(edge for start, end, _ in spans for edge in (start, end))})
    return [
        Stretch(masked(doc.text, hidden, left, right), [v for start, end, v in spans if start <= left < end])
        for left, right in itertools.pairwise(cuts)
    ]
