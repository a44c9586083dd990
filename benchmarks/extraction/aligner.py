"""The aligner alone: a reader hands kitcore a known value, and the status shows whether it was found."""

import random
import re
import time
from datetime import date
from decimal import Decimal
from pathlib import Path
from typing import Any

from pydantic import BaseModel

import kitcore
from kitcore.formats import Loader

from .receipts import RULEBOOK, Labelled

PAGES, PAGE_CHARACTERS = 200, 3000


class Company(BaseModel):
    value: str


class Total(BaseModel):
    value: Decimal


class Day(BaseModel):
    value: date


class Many(BaseModel):
    phrases: list[str]
    amounts: list[Decimal]
    dates: list[date]


class _Hands:
    def __init__(self, values: dict[str, Any]) -> None:
        self._values = values

    async def fill(self, schema: type[BaseModel], text: str) -> dict[str, Any]:
        return self._values


async def _is_ok(text: str, schema: type[BaseModel], value: str) -> bool:
    result = await kitcore.read(kitcore.Document(text), schema=schema, model=_Hands({"value": value}))
    return result.status == "ok"


def _squeezed(text: str) -> str:
    return "".join(text.casefold().split())


def _numbers(text: str) -> set[Decimal]:
    """Every run of figures, read without the aligner, so that its faults cannot choose their own test."""
    numerals = re.findall(r"\d[\d,]*(?:\.\d+)?|\.\d+", text)
    return {Decimal(each.replace(",", "")) for each in numerals} | {
        Decimal(each.replace(",", ".")) for each in re.findall(r"\d+,\d\d\b", text)
    }


def _with_a_digit_changed(total: str, page: str, rng: random.Random) -> str | None:
    places = [match.start() for match in re.finditer(r"\d", total)]
    changed = [f"{total[:at]}{digit}{total[at + 1 :]}" for at in places for digit in range(10)]
    absent = [each for each in changed if _numbers(each).isdisjoint(_numbers(page))]
    return rng.choice(absent) if absent else None


async def on_receipts(receipts: list[Labelled]) -> dict[str, int]:
    counts = dict.fromkeys(("true_values", "found", "false_values", "false_ok"), 0)
    rng = random.Random(0)
    companies = [receipt.answer["company"] for receipt in receipts if "company" in receipt.answer]
    for receipt in receipts:
        page = receipt.path.read_text(encoding="utf-8")
        others = [name for name in rng.sample(companies, 20) if _squeezed(name) not in _squeezed(page)]
        false = {"company": others[0], "total": _with_a_digit_changed(receipt.answer.get("total", ""), page, rng)}
        for name, schema in (("company", Company), ("total", Total)):
            if name in receipt.answer and name not in receipt.not_on_page:
                counts["true_values"] += 1
                counts["found"] += await _is_ok(page, schema, receipt.answer[name])
            if false[name]:
                counts["false_values"] += 1
                counts["false_ok"] += await _is_ok(page, schema, str(false[name]))
    return counts


async def on_images(receipts: list[Labelled]) -> dict[str, dict[str, int]]:
    """What becomes of each labelled value when the page comes from OCR: the best that any model could do with it."""
    schemas = {"company": Company, "date": Day, "total": Total}
    counts = {name: dict.fromkeys(("ok", "found_but_doubted", "not_found"), 0) for name in schemas}
    for receipt in receipts:
        page = Loader().load(receipt.image, str(receipt.image))
        for name, schema in schemas.items():
            reader = _Hands({"value": receipt.answer[name]})
            result = await kitcore.read(page, schema=schema, model=reader, rulebook=RULEBOOK)
            found = "found_but_doubted" if result.evidence else "not_found"
            counts[name]["ok" if result.status == "ok" else found] += 1
    return counts


async def on_a_long_page(contracts: Path) -> dict[str, float]:
    """A hundred values from all over 200 pages of contracts, through `kitcore.read`."""
    text = "".join(path.read_text(encoding="utf-8") for path in sorted((contracts / "docs").iterdir()))
    text, rng = text[: PAGES * PAGE_CHARACTERS], random.Random(0)

    def sample(pattern: str, count: int) -> list[str]:
        return rng.sample(sorted(set(re.findall(pattern, text))), count)

    values = {
        "phrases": [phrase.upper() for phrase in sample(r"(?<= )[A-Z][a-z]+ [A-Z][a-z]+(?= )", 50)],
        "amounts": sample(r"\$\d+(?:,\d{3})*(?:\.\d\d)?(?= )|(?<=\()\d+(?=\) days)", 25),
        "dates": sample(r"\b(?:January|February|March|April|May|June|July|August|October|December) \d\d?, \d{4}", 25),
    }
    started = time.process_time()
    result = await kitcore.read(kitcore.Document(text), schema=Many, model=_Hands(values))
    seconds = time.process_time() - started
    return {"characters": len(text), "values": 100, "found": len(result.evidence), "cpu_seconds": round(seconds, 2)}
