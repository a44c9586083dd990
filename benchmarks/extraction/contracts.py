"""A contract's expiry, counted by code from the start and the term that a model quotes."""

import json
import re
from datetime import date, timedelta
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, Field, computed_field

from kitcore.usecases.option_clock.rules import add_months

OPENING, CLAUSES = 700, 900
_OF_THE_TERM = re.compile(
    r"\b(?:term|agreement)\b.{0,120}\b(?:commenc|continu|expir|remain|effective).{0,200}(?:\byears?\b|\bmonths\b|\d{4})",
    re.IGNORECASE,
)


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


def dated(folder: Path, count: int) -> list[tuple[Path, date]]:
    """The first contracts, by name, whose expiry is labelled with a date."""
    rows = [json.loads(line) for line in (folder / "gold.jsonl").read_text(encoding="utf-8").splitlines()]
    labels = {folder / row["file"]: row["answer"].get("expiration_date") or "" for row in rows}
    paths = sorted(path for path, label in labels.items() if re.fullmatch(r"\d{4}-\d\d-\d\d", label))
    return [(path, date.fromisoformat(labels[path])) for path in paths[:count]]


def excerpt(path: Path) -> str:
    """The opening, and the first sentences that may give the term. A whole contract is slow on a CPU."""
    text = " ".join(path.read_text(encoding="utf-8").split())
    sentences = re.split(r"(?<=[a-z)]\.) ", text[OPENING:])
    chosen = "\n".join(sentence for sentence in sentences if _OF_THE_TERM.search(sentence))
    return f"{text[:OPENING]}\n{chosen[:CLAUSES]}"


def count(contracts: list[tuple[Path, date]], outcomes: list[dict[str, Any]]) -> dict[str, int]:
    """A term may end on its anniversary or on the day before, so one day either way is right."""
    counts = dict.fromkeys(("documents", "right", "wrong", "no_expiry", "ok", "wrong_and_on_the_page"), 0)
    for (_, expiry), outcome in zip(contracts, outcomes, strict=True):
        given = (outcome["answer"] or {}).get("expiry")
        counts["documents"] += 1
        counts["ok"] += outcome["status"] == "ok"
        if given is None:
            counts["no_expiry"] += 1
        elif abs((date.fromisoformat(given) - expiry).days) <= 1:
            counts["right"] += 1
        else:
            counts["wrong"] += 1
            counts["wrong_and_on_the_page"] += set(outcome["doubts"]) <= {"weak_model"}
    return counts
