"""What a placed copy gives its record: the quotes, and a doubt for each value that the page does not settle."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from ..layout import quoted
from ..privacy import MASK
from ..types import Doubt, Notice, Quote
from ._copy import Leaf, Tree, leaves

WITHHELD = Notice(code="withheld", message="Contact details were not sent to the model. send_contacts sends them.")


def evidence_of(copy: Tree) -> dict[str, Quote]:
    return {path: leaf.quote for path, leaf in leaves(copy) if leaf.quote}


def doubt_of(path: str, leaf: Leaf) -> Doubt | None:
    if leaf.trouble is None:
        return None
    code, reason = leaf.trouble.value
    if MASK in str(leaf.copied):
        reason = "it is a contact detail, which was withheld from the model. Set send_contacts to have it read."
    copied = leaf.quote.text if leaf.quote and leaf.rivals else str(leaf.copied)
    either = " or ".join(quoted(str(value)) for value in (leaf.value, *leaf.rivals))
    reason = reason.format(copied=quoted(copied), either=either)
    return Doubt(field=path, code=code, reason=f"{path}: {reason}", quote=leaf.quote)


def narrowed(doubts: Sequence[Doubt], evidence: Mapping[str, Quote]) -> list[Doubt]:
    """A document's doubts. One about a stretch of its text counts only for the values that were found there."""
    kept = []
    for doubt in doubts:
        if doubt.quote is None or doubt.quote.start is None:
            kept.append(doubt)
            continue
        touched = [path for path, quote in evidence.items() if _overlap(quote, doubt.quote)]
        kept += [doubt.model_copy(update={"field": path}) for path in touched]
    return kept


def _overlap(a: Quote, b: Quote) -> bool:
    return (a.start or 0) < (b.end or 0) and (b.start or 0) < (a.end or 0)
