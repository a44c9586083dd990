"""What a caller gets back."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from decimal import Decimal
from typing import Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, SerializeAsAny, model_validator

from ._errors import ConfigError, DocumentError
from ._question import Reading

Status = Literal["ok", "review", "failed"]
_Number = TypeVar("_Number", int, Decimal)


class Notice(BaseModel):
    """A warning. Programs match on `code`."""

    model_config = ConfigDict(frozen=True)
    code: str
    message: str


class Doubt(BaseModel):
    """A field of the answer that may be wrong, as a dotted path, with the reason."""

    model_config = ConfigDict(frozen=True)
    field: str
    reason: str
    code: str


def unread_content(things: Sequence[str]) -> list[Doubt]:
    """What a person would see in the file, and kitcore passed over, could change any answer."""
    if not things:
        return []
    listed = ", ".join(things[:5]) + (f" and {len(things) - 5} more" if len(things) > 5 else "")
    reason = f"Not read: {listed}. Move whatever matters into the text or cells, and remove the rest."
    return [Doubt(field="answer", code="unread_content", reason=reason)]


class Change(BaseModel):
    """A field that moved in the verdict of the run at `run_at`."""

    field: str
    old: Any
    new: Any
    run_at: datetime | None = None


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
        if not (self.calls and other.calls):
            return self if self.calls else other
        return Usage(**{name: _known_sum(value, getattr(other, name)) for name, value in self})


def _known_sum(a: _Number | None, b: _Number | None) -> _Number | None:
    return b if a is None else a if b is None else a + b


NO_USAGE = Usage()


class Untyped(BaseModel):
    """An answer or record read back from JSON whose class is not at hand."""

    model_config = ConfigDict(extra="allow")


class Result(BaseModel):
    """One record's verdict with its evidence and its bill. docs/api.md describes each field."""

    v: int = 1
    source: str
    usecase: str | None = None
    id: str | None = None
    run_at: datetime | None = None
    status: Status
    answer: SerializeAsAny[BaseModel] | None = None
    action: str = ""
    urgency: int = 0
    steps: list[str] = []
    review: list[Doubt] = []
    warnings: list[Notice] = []
    record: SerializeAsAny[BaseModel] | None = None
    readings: list[Reading] = []
    usage: Usage = NO_USAGE
    error: str | None = None
    changed: bool = True
    changes: list[Change] = []
    revised: list[Change] = []
    once: str | None = None
    already_reported: bool = False

    def raise_for_status(self) -> Result:
        """Raise `DocumentError` if there is no answer."""
        if self.status == "failed":
            raise DocumentError(self.error)
        return self

    @model_validator(mode="before")
    @classmethod
    def _revive(cls, data: Any) -> Any:
        """Give a result that was read back from JSON its answer and record classes."""
        if not isinstance(data, dict) or not isinstance(data.get("answer"), dict):
            return data
        from ._registry import named

        types: dict[str, type[BaseModel]] = {"answer": Untyped, "record": Untyped}
        with suppress(ConfigError):
            if name := data.get("usecase"):
                types = {"answer": named(name).answer, "record": named(name).record}
        return data | {
            key: model.model_validate(data[key]) for key, model in types.items() if data.get(key) is not None
        }
