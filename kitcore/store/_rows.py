"""One stored observation, and its JSON columns as objects."""

from __future__ import annotations

import hashlib
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any, NamedTuple

from pydantic import BaseModel, TypeAdapter, ValidationError
from pydantic_core import from_json, to_json

from ..engine import Carried
from ..types import (
    AnyUseCase,
    Change,
    DocumentError,
    Doubt,
    Labels,
    Notice,
    Origin,
    Quote,
    Reading,
    Record,
    Result,
    Untyped,
    Usage,
    explain,
    instant,
)

READINGS = TypeAdapter(list[Reading])
DOUBTS = TypeAdapter(list[Doubt])
_PLAIN_ANSWER: TypeAdapter[Any] = TypeAdapter(Untyped | list[Untyped])
# The code of the warning on a record that stands in for one that no file held.
ABSENT = "absent"


class News(NamedTuple):
    """What storing a snapshot did. It depends on the order of arrival, so it is no part of the verdict."""

    changed: bool
    revised: list[Change]
    notices: list[Notice]


NEWS = TypeAdapter(News)


class Provenance(BaseModel):
    """The column `origin`: what is known of where a record came from."""

    evidence: dict[str, Quote] = {}
    reader: str | None = None
    warnings: list[Notice] = []
    file: str = ""
    # The file's size and time of change, as they were when it was read.
    stamp: tuple[int, int] | None = None
    # Under `schema=`, a digest of all but the page that shapes the record: the schema, the readers and their settings.
    recipe: str = ""


class Row(NamedTuple):
    """The columns of `observations`. Those from `verdict` on are computed from the ones before."""

    entity: str
    usecase: str
    run_key: str
    folded: str
    source: str
    receipt: str
    stored_at: str
    rulebook: str
    record: str
    # What rulings are tied to. It is the record's first digest, and lasts for as long as the figures agree.
    figures: str
    doubts: str
    origin: str
    page: str
    rivals: str
    usage: str
    readings: str = ""
    # Whether it is news that nobody has had yet.
    owed: int = 0
    verdict: str = ""
    carried: str = ""
    status: str = ""
    urgency: int = 0
    changed: int = 0
    next_run: str | None = None
    once: str | None = None
    waiting: int = 0
    rules: str = ""
    latest: int = 0
    news: str = ""
    # Set while the row is just as a read of its own file left it.
    seal: str = ""

    @property
    def provenance(self) -> Provenance:
        return Provenance.model_validate_json(self.origin)

    @property
    def stands_in(self) -> bool:
        return ABSENT in self.origin and any(warning.code == ABSENT for warning in self.provenance.warnings)

    @property
    def record_doubts(self) -> list[Doubt]:
        return DOUBTS.validate_json(self.doubts)

    @property
    def stored_readings(self) -> list[Reading]:
        return READINGS.validate_json(self.readings)

    def parsed(self, usecase: AnyUseCase) -> Record:
        """Its record, with its origin. Raises `ValidationError` if the class has changed too much."""
        known = self.provenance
        origin = Origin(
            evidence=known.evidence, doubts=self.record_doubts, warnings=known.warnings, reader=known.reader
        )
        record: Record = usecase.record.model_validate_json(self.record)
        return origin.attach(record)

    def fields(self, usecase: AnyUseCase | None, known: Provenance | None = None) -> dict[str, Any]:
        """Its part of a `Result`. Where the use case is absent or no longer fits, answer and record are plain data."""
        verdict: dict[str, Any] = from_json(self.verdict)
        known = known or self.provenance
        # A person's ruling or value may have changed the record that was judged.
        judged = to_json(verdict["record"]) if "record" in verdict else self.record
        typed = usecase and _typed(usecase, verdict["answer"], judged, filled=bool(known.recipe))
        answer, record = typed or (
            _PLAIN_ANSWER.validate_python(verdict["answer"]),
            Untyped.model_validate_json(judged),
        )
        unquoted = verdict.get("unquoted", ())
        return verdict | {
            "answer": answer,
            "record": record.model_copy(update=verdict["fills"]) if verdict["fills"] else record,
            "evidence": {path: quote for path, quote in known.evidence.items() if path not in unquoted},
            "reader": known.reader,
            "readings": self.stored_readings,
            "changed": bool(self.changed),
        }

    def result(self, usecase: AnyUseCase | None) -> Result:
        known = self.provenance
        fields = self.fields(usecase, known)
        warnings = [Notice(**warning) for warning in fields["warnings"]]
        fields["warnings"] = warnings + [each for each in known.warnings if each not in warnings]
        usage = Usage.model_validate_json(self.usage)
        return Result(**fields, source=self.source, usecase=self.usecase, id=self.entity, usage=usage)

    def state(self, usecase: AnyUseCase) -> Carried:
        kind = usecase.state
        if kind is None:
            return Carried()
        stored = from_json(self.carried)
        others = [(Doubt(code=code, reason=reason), _state(kind, state)) for (code, reason), state in stored["others"]]
        return Carried(_state(kind, stored["state"]), others)


COLUMNS = ", ".join(Row._fields)
# A column's empty list.
NONE = "[]"


def _state(kind: type[BaseModel], state: object) -> BaseModel | None:
    try:
        return None if state is None else kind.model_validate_json(to_json(state))
    except ValidationError as error:
        raise DocumentError(
            f"its stored state does not fit {kind.__name__} ({explain(error)}). Recompute the history"
        ) from None


def _typed(usecase: AnyUseCase, answer: Any, record_json: str | bytes, *, filled: bool) -> tuple[Any, BaseModel] | None:
    try:
        record = usecase.record.model_validate_json(record_json)
        if filled:  # a schema's validators expect the page's values, and not their own output
            return usecase.decide(record, Labels({}), None, None).answer, record
        return usecase.answer.model_validate_json(to_json(answer), by_name=True), record
    except ValidationError:
        return None


def dump(value: object) -> str:
    return to_json(value, by_alias=False).decode()


def dump_carried(carried: Carried) -> str:
    others = [((doubt.code, doubt.reason), state) for doubt, state in carried.others]
    return dump({"state": carried.state, "others": others})


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def storable(name: str) -> str:
    """A file's name may hold bytes that are not text."""
    return name.encode(errors="backslashreplace").decode()


def time_key(moment: datetime | None) -> str:
    """Text that sorts in time order."""
    return _time_key(moment, moment.fold) if moment else ""


@lru_cache(maxsize=256)
def _time_key(moment: datetime, fold: int) -> str:
    """`fold` tells apart the two times in the hour that a clock repeats, which compare as equal."""
    return instant(moment).replace(tzinfo=None).isoformat(timespec="microseconds") + "Z"


def now() -> datetime:
    return datetime.now(UTC).replace(microsecond=0)
