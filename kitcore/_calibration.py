"""`calibration=` and `audit=`: thresholds that `kitcore eval` certified, and the checks that keep that true."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, Field, ValidationError

from .engine import AUDIT
from .providers import Trust, identity_of
from .store import code_digest, digest
from .types import AnyUseCase, ConfigError, Doubt, ModelRef, PathLike, Record, Rulebook

_AUDITED = Doubt(code=AUDIT, reason="Nothing is in doubt. This result was chosen at random, for a person to check.")
_UNCERTIFIED = Doubt(code="uncertified", reason="The calibration was made without any document of this use case.")


class MadeWith(BaseModel, frozen=True):
    """Hashes of what shapes one use case's verdicts."""

    readers: str
    examples: str
    rules: str

    @classmethod
    def of(
        cls, usecase: AnyUseCase, rulebook: Rulebook, entries: Sequence[ModelRef], options: Mapping[str, Any]
    ) -> Self:
        readers, examples = identity_of(entries, usecase.questions, options.get("examples"))
        switches = [name for name in ("extract", "each_row", "send_contacts") if options.get(name)]
        rules = [code_digest(usecase), rulebook.model_dump(mode="json"), switches]
        return cls(readers=_hash(readers), examples=_hash(examples), rules=_hash(rules))


def _hash(data: object) -> str:
    return digest(json.dumps(data, sort_keys=True, default=str))


class Calibration(BaseModel, frozen=True):
    """Thresholds, with the test that they passed: `wrong` of `trials` entities had a wrong verdict with status ok."""

    v: Literal[1] = 1
    certainty: float = Field(ge=0, le=1)
    second_opinion: bool
    max_error: float
    confidence: float
    trials: int
    wrong: int
    made_with: dict[str, MadeWith]

    @property
    def trust(self) -> Trust:
        return Trust(self.certainty, self.second_opinion)

    def save(self, path: PathLike) -> None:
        Path(path).write_text(f"{self.model_dump_json(indent=1)}\n", encoding="utf-8")

    @classmethod
    def load(cls, path: PathLike) -> Self:
        try:
            return cls.model_validate_json(Path(path).read_text(encoding="utf-8-sig"))
        except OSError as error:
            raise ConfigError(f"Cannot read the calibration {path}: {error.strerror}.") from None
        except (ValidationError, UnicodeError):
            raise ConfigError(f"{path} is not a version 1 calibration. `kitcore eval --save` makes one.") from None

    def check(self, now: Mapping[str, MadeWith]) -> None:
        """The rate says nothing of any other setup."""
        for name, then in self.made_with.items():
            if name not in now:
                raise ConfigError(f"The calibration was made for {name}, which this run does not read.")
            changed = [part for part, value in then if value != getattr(now[name], part)]
            if changed:
                raise ConfigError(
                    f"The calibration was made with other {' and '.join(changed)} than this run has for {name}."
                    " Use the same options, or make it again with `kitcore eval --max-error RATE --save FILE`."
                )


@dataclass(frozen=True)
class Oversight:
    """The doubts that a run's own settings add to a record. `certified` names the use cases of its calibration."""

    audit: float = 0
    certified: Collection[str] | None = None

    def __call__(self, usecase: AnyUseCase, record: Record) -> list[Doubt]:
        if self.certified is not None and usecase.name not in self.certified:
            return [_UNCERTIFIED]
        return [_AUDITED] if self.audit and _lot(record) < self.audit else []


def _lot(record: Record) -> float:
    """A number from 0 to 1 that is as good as random, and the same whenever the record is read."""
    drawn = hashlib.sha256(record.model_dump_json().encode()).digest()
    return int.from_bytes(drawn[:6]) / 2**48
