"""The date and total of till receipts, by kitcore and by stock instructor."""

import datetime
import hashlib
import json
from decimal import Decimal
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import BaseModel, Field

import kitcore
from kitcore.layout import Figures

RULEBOOK = {"date_order": "dmy"}


class Receipt(BaseModel):
    """A till receipt."""

    date: datetime.date
    total: Decimal = Field(description="The final amount to pay, after tax and rounding.")
    tendered: Decimal | None = Field(description="The cash or card amount that the customer handed over.")
    change: Decimal | None = Field(description="The change given back.")

    @kitcore.check("total")
    def balances(self) -> Any:
        """What was tendered, less the change, is the total."""
        if self.tendered is None:
            return NotImplemented
        return self.tendered - abs(self.change or Decimal(0)) == self.total


class Labelled(NamedTuple):
    path: Path
    answer: dict[str, str]
    not_on_page: list[str]
    image: Path | None

    def has_date(self, date: str) -> bool:
        """The labels are as printed, so they are compared by value."""
        written = Figures(self.answer.get("date", "")).only_date()
        return written is not None and datetime.date.fromisoformat(date) in (
            written.dates("dmy") or written.dates(None)
        )

    def has_total(self, total: str) -> bool:
        return Decimal(total) in Figures(self.answer.get("total", ""), decimal_mark=".").only_number()


def labelled(folder: Path) -> list[Labelled]:
    """In the order of their names' hashes. The first hundred without an image are scored, and never developed on."""
    rows = [json.loads(line) for line in (folder / "gold.jsonl").read_text(encoding="utf-8").splitlines()]
    rows.sort(key=lambda row: hashlib.sha256(row["file"].encode()).hexdigest())
    return [
        Labelled(folder / row["file"], row["answer"], row["not_on_page"], row.get("image") and folder / row["image"])
        for row in rows
    ]


def count(receipts: list[Labelled], outcomes: list[dict[str, Any]]) -> dict[str, int]:
    counts = dict.fromkeys(("documents", "right", "ok", "review", "failed", "wrong_ok", "wrong_total_ok"), 0)
    for receipt, outcome in zip(receipts, outcomes, strict=True):
        answer = outcome["answer"]
        right_total = answer is not None and receipt.has_total(str(answer["total"]))
        right = right_total and receipt.has_date(answer["date"])
        counts["documents"] += 1
        counts["right"] += right
        counts[outcome["status"]] += 1
        counts["wrong_ok"] += outcome["status"] == "ok" and not right
        counts["wrong_total_ok"] += outcome["status"] == "ok" and not right_total
    return counts
