"""One stored observation, and its JSON columns as objects."""

from __future__ import annotations

import hashlib
from datetime import UTC, datetime
from typing import Any, NamedTuple

from pydantic import BaseModel, TypeAdapter, ValidationError
from pydantic_core import from_json, to_json

from ..engine import Carried
from ..types import (
    AnyUseCase,
    Change,
    DocumentError,
    Doubt,
    Notice,
    Origin,
    Reading,
    Record,
    Result,
    Untyped,
    explain,
    instant,
)

READINGS = TypeAdapter(list[Reading])
DOUBTS = TypeAdapter(list[Doubt])


class Correction(BaseModel):
    """A person's label for a passage, or their acceptance of a warning on one version of one run."""

    usecase: str
    id: str
    author: str
    at: datetime
    question: str | None = None
    subject: str | None = None
    text: str | None = None
    label: str | None = None
    old_label: str | None = None
    old_reader: str | None = None
    accepted: str | None = None
    record_hash: str | None = None


class News(NamedTuple):
    """What storing a snapshot did. It depends on the order of arrival, so it is no part of the verdict."""

    changed: bool
    revised: list[Change]
    notices: list[Notice]


NEWS = TypeAdapter(News)


class Row(NamedTuple):
    """The columns of `observations`. Those from `verdict` on are computed from the ones before."""

    entity: str
    usecase: str
    run_key: str
    source: str
    receipt: str
    stored_at: str
    rulebook: str
    record: str
    readings: str
    doubts: str
    origin: str
    verdict: str = ""
    carried: str = ""
    status: str = ""
    urgency: int = 0
    changed: int = 0
    next_run: str | None = None
    latest: int = 0
    news: str = ""

    def fields(self, usecase: AnyUseCase | None) -> dict[str, Any]:
        """Its part of a `Result`. Without its use case, the answer and record are plain data."""
        verdict: dict[str, Any] = from_json(self.verdict)
        record = (usecase.record if usecase else Untyped).model_validate_json(self.record)
        return verdict | {
            "answer": (usecase.answer if usecase else Untyped).model_validate_json(to_json(verdict["answer"])),
            "record": record.model_copy(update=verdict["fills"]),
            **from_json(self.origin),
            "readings": READINGS.validate_json(self.readings),
            "changed": bool(self.changed),
        }

    def result(self, usecase: AnyUseCase | None) -> Result:
        return Result(**self.fields(usecase), source=self.source, usecase=self.usecase, id=self.entity)

    def state(self, usecase: AnyUseCase) -> Carried:
        if (kind := usecase.state) is None:
            return Carried()
        stored = from_json(self.carried)

        def load(state: object) -> BaseModel | None:
            try:
                return None if state is None else kind.model_validate_json(to_json(state))
            except ValidationError as error:
                raise DocumentError(
                    f"its stored state does not fit {kind.__name__} ({explain(error)}). Recompute the history"
                ) from None

        others = [(Doubt(code=code, reason=reason), load(state)) for (code, reason), state in stored["others"]]
        return Carried(load(stored["state"]), others)


COLUMNS = ", ".join(Row._fields)


def dump(value: object) -> str:
    return to_json(value, by_alias=False).decode()


def dump_origin(record: Record) -> str:
    origin = Origin.of(record)
    return dump({"evidence": origin.evidence, "reader": origin.reader})


def dump_carried(carried: Carried) -> str:
    others = [((doubt.code, doubt.reason), state) for doubt, state in carried.others]
    return dump({"state": carried.state, "others": others})


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def time_key(moment: datetime | None) -> str:
    """Text that sorts in time order."""
    return instant(moment).replace(tzinfo=None).isoformat(timespec="microseconds") + "Z" if moment else ""


def now() -> datetime:
    return datetime.now(UTC).replace(microsecond=0)
