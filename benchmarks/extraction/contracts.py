"""A contract's expiry, counted by code from the start and the term that a model quotes."""

import json
import re
from datetime import date, timedelta
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, Field, computed_field

from kitcore.usecases.option_clock.rules import add_months


class Term(BaseModel):
    """The initial term of a contract."""

    start: date | None = Field(description="The day on which the term starts, or else the contract's date.")
    length: int | None = Field(
        description="How many units the initial term lasts. Null if it is not given as a length."
    )
    unit: Literal["days", "months", "years"] | None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def expiry(self) -> date | None:
        if self.start is None or self.length is None or self.unit is None:
            return None
        if self.unit == "days":
            return self.start + timedelta(self.length)
        return add_months(self.start, self.length * (12 if self.unit == "years" else 1))


def shortest(folder: Path, count: int) -> list[tuple[Path, date | None]]:
    """The shortest contracts whose expiry is labelled: with a date, or as having none."""
    rows = [json.loads(line) for line in (folder / "gold.jsonl").read_text(encoding="utf-8").splitlines()]
    labels = {
        folder / row["file"]: row["answer"]["expiration_date"] for row in rows if "expiration_date" in row["answer"]
    }
    paths = sorted(labels, key=lambda path: path.stat().st_size)[:count]
    return [(path, date.fromisoformat(labels[path]) if re.match(r"\d", labels[path] or "") else None) for path in paths]


def count(contracts: list[tuple[Path, date | None]], outcomes: list[dict[str, Any]]) -> dict[str, int]:
    """A term may end on its anniversary or on the day before, so one day either way is right."""
    names = ("documents", "with_an_expiry", "right", "right_with_an_expiry", "failed", "ok", "wrong_and_on_the_page")
    counts = dict.fromkeys(names, 0)
    for (_, expiry), outcome in zip(contracts, outcomes, strict=True):
        counts["documents"] += 1
        counts["with_an_expiry"] += expiry is not None
        counts["ok"] += outcome["status"] == "ok"
        if outcome["answer"] is None:
            counts["failed"] += 1
            continue
        given = outcome["answer"]["expiry"]
        right = abs((date.fromisoformat(given) - expiry).days) <= 1 if given and expiry else given == expiry
        counts["right"] += right
        counts["right_with_an_expiry"] += right and expiry is not None
        counts["wrong_and_on_the_page"] += not right and set(outcome["doubts"]) <= {"weak_model"}
    return counts
