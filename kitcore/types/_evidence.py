"""What a stage returns beside its output: where it found things, what it doubts, and what it spent."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict

WHOLE_ANSWER = "answer"
_Number = TypeVar("_Number", int, Decimal)


@dataclass(frozen=True, slots=True)
class Quote:
    """Text as the document has it. `start` and `end` are offsets in its text, and a table's cell has none."""

    text: str
    start: int | None = None
    end: int | None = None
    place: str = ""


class Notice(BaseModel):
    """A warning. Programs match on `code`."""

    model_config = ConfigDict(frozen=True)
    code: str
    message: str


class Doubt(BaseModel):
    """A reason why `field`, a dotted path in the answer, may be wrong.

    `otherwise` gives the record's values, by dotted path, if the doubt went the other way. The rules are then run
    both ways, and the doubt counts only if the answer moves. Without `otherwise` it always counts.
    """

    model_config = ConfigDict(frozen=True)
    field: str = WHOLE_ANSWER
    reason: str
    code: str
    quote: Quote | None = None
    otherwise: dict[str, Any] | None = None

    @property
    def id(self) -> str:
        """What a person's ruling refers to. It is the same for every field that one cause puts in doubt."""
        cause = f"{self.code} {self.reason} {self.quote.text if self.quote else ''} {list(self.otherwise or ())}"
        return hashlib.sha256(cause.encode(errors="replace")).hexdigest()[:8]


def unread_content(things: Sequence[str]) -> list[Doubt]:
    """What a person would see in the file, and kitcore passed over, could change any answer."""
    if not things:
        return []
    listed = ", ".join(things[:5])
    if len(things) > 5:
        listed += f" and {len(things) - 5} more"
    reason = f"Not read: {listed}. Move whatever matters into the text or cells, and remove the rest."
    return [Doubt(code="unread_content", reason=reason)]


class Usage(BaseModel):
    """Sums over the requests that reported a figure; `None` if none did. `unpriced` counts those with no cost."""

    model_config = ConfigDict(frozen=True)
    calls: int = 0
    input_tokens: int | None = 0
    cached_tokens: int | None = 0
    output_tokens: int | None = 0
    reasoning_tokens: int | None = 0
    cost: Decimal | None = Decimal(0)
    unpriced: int = 0

    def __add__(self, other: Usage) -> Usage:
        # The zeros of "no call" must not turn an unknown into a figure.
        if other is NO_USAGE or other == NO_USAGE:
            return self
        if self is NO_USAGE or self == NO_USAGE:
            return other
        return Usage(**{name: _known_sum(value, getattr(other, name)) for name, value in self})


def _known_sum(a: _Number | None, b: _Number | None) -> _Number | None:
    return b if a is None else a if b is None else a + b


NO_USAGE = Usage()
