"""What a caller gets back."""

from __future__ import annotations

from contextlib import suppress
from datetime import datetime
from typing import Any, Generic, Literal, Self

from pydantic import BaseModel, ConfigDict, SerializeAsAny, model_validator
from typing_extensions import TypeVar

from ._errors import ConfigError, DocumentError
from ._evidence import NO_USAGE, Doubt, Notice, Quote, Usage
from ._question import Reading

Status = Literal["ok", "review", "failed"]
AnswerT = TypeVar("AnswerT", default=Any)


class Change(BaseModel):
    """A field that moved in the verdict of the run at `run_at`."""

    field: str
    old: Any
    new: Any
    run_at: datetime | None = None


class Untyped(BaseModel):
    """An answer or record read back from JSON whose class is not at hand."""

    model_config = ConfigDict(extra="allow")


class Result(BaseModel, Generic[AnswerT]):
    """One record's verdict with its evidence and its bill. docs/api.md describes each field."""

    v: int = 1
    source: str
    usecase: str | None = None
    id: str | None = None
    run_at: datetime | None = None
    status: Status
    answer: AnswerT | None = None
    action: str = ""
    urgency: int = 0
    steps: list[str] = []
    review: list[Doubt] = []
    warnings: list[Notice] = []
    record: SerializeAsAny[BaseModel] | None = None
    evidence: dict[str, Quote] = {}
    reader: str | None = None
    readings: list[Reading] = []
    usage: Usage = NO_USAGE
    error: str | None = None
    changed: bool = True
    changes: list[Change] = []
    revised: list[Change] = []
    once: str | None = None
    already_reported: bool = False

    def raise_for_status(self) -> Self:
        """Raise `DocumentError` if there is no answer."""
        if self.status == "failed":
            raise DocumentError(self.error or "There is no answer.")
        return self

    @model_validator(mode="before")
    @classmethod
    def _revive(cls, data: Any) -> Any:
        """Give a result that was read back from JSON its answer and record classes."""
        if not isinstance(data, dict) or not any(isinstance(data.get(key), dict) for key in ("answer", "record")):
            return data
        from ..registry import named

        classes: dict[str, type[BaseModel]] = {"answer": Untyped, "record": Untyped}
        with suppress(ConfigError):
            usecase = named(data.get("usecase") or "")
            classes = {"answer": usecase.answer, "record": usecase.record}
        if cls is not Result:  # `Result[Invoice]` names the answer's class itself
            del classes["answer"]
        return data | {
            key: model.model_validate(data[key]) for key, model in classes.items() if isinstance(data.get(key), dict)
        }
