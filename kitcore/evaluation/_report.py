"""What `evaluate` gives back. docs/evaluate.md describes each field."""

from __future__ import annotations

from pydantic import BaseModel

from .._calibration import Calibration
from ..types import ConfigError, PathLike, Reading, Status, Usage
from ._audits import Audits
from ._certify import Point
from ._gold import Difference
from ._rates import Rate


class Mistake(BaseModel):
    """A document whose answer is not the gold's, with what the readers made of its passages."""

    file: str
    id: str | None
    status: Status
    error: str | None
    fields: list[Difference]
    readings: list[Reading]


class Evaluation(BaseModel):
    v: int = 1
    documents: int
    right: int
    review: int
    wrong_ok: int
    failed: int
    rates: dict[str, Rate]
    usage: Usage
    # What the other levels of the curve cost on top of that.
    curve_usage: Usage
    mistakes: list[Mistake]
    curve: list[Point]

    max_error: float | None = None
    calibration: Calibration | None = None
    # Why there is no calibration, and the entities with status ok that would give one.
    refusal: str | None = None
    needed: int | None = None

    audits: Audits | None = None

    @property
    def certified(self) -> bool:
        return self.calibration is not None

    def save(self, path: PathLike) -> None:
        """Write the file for `calibration=`."""
        if self.calibration is None:
            raise ConfigError(self.refusal or "There is no calibration to save. Give max_error=.")
        self.calibration.save(path)
