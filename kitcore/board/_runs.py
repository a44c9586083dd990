"""Recorded benchmark runs, arranged for the Runs pages. results/README.md states the format."""

from __future__ import annotations

import itertools
import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel

from .. import DocumentError, StoreError
from ..formats import Loader
from ..privacy import masked, withheld
from ..worklist import leaves


class Rate(BaseModel):
    n: int
    of: int
    low: float | None = None
    high: float | None = None


class Part(BaseModel):
    corpus_hash: str
    figures: dict[str, Rate]
    usage: dict[str, float | None]


class Run(BaseModel):
    v: Literal[1]
    settings: dict[str, Any]
    usecases: dict[str, Part]


class Misread(BaseModel):
    """A reading that was wrong or unsure."""

    question: str
    subject: str | None = None
    text: str
    label: str | None
    sure: bool
    expected: str | None


class Row(BaseModel):
    usecase: str
    file: str
    status: str
    correct: bool
    answer: dict[str, Any] | None = None
    gold: dict[str, Any] = {}
    review: list[str] = []
    misread: list[Misread] = []


class Difference(NamedTuple):
    """A document of two runs, with fields as (path, first run, second run, gold)."""

    a: Row
    b: Row
    fields: list[tuple[str, Any, Any, Any]]

    @classmethod
    def of(cls, a: Row, b: Row, *, every: bool = False) -> Difference:
        """Without `every`, only the fields that differ, are wrong or are in doubt."""
        left, right, gold = (dict(leaves(side)) if side else {} for side in (a.answer, b.answer, a.gold))
        cells = [(path, left.get(path), right.get(path), gold.get(path)) for path in gold | left | right]
        doubted = {*a.review, *b.review}
        telling = [cell for cell in cells if cell[0] in doubted or not cell[1] == cell[2] == cell[3]]
        return cls(a, b, cells if every or not telling else telling)


def recorded(results: Path) -> tuple[dict[str, Run], list[str]]:
    """The runs by name, those of most use cases first, and the names of those that cannot be read."""
    runs, unreadable = {}, []
    for path in sorted(results.glob("runs/*/run.json")):
        try:
            runs[path.parent.name] = Run.model_validate_json(path.read_bytes())
        except (OSError, ValueError):
            unreadable.append(path.parent.name)
    return dict(sorted(runs.items(), key=lambda item: -len(item[1].usecases))), unreadable


def recorded_traces(results: Path) -> dict[str, Path]:
    found = sorted(results.glob("runs/*/traces/*.jsonl.gz"))
    return {f"{path.parent.parent.name}/{path.name.removesuffix('.jsonl.gz')}": path for path in found}


def differences(results: Path, a: str, b: str) -> tuple[int, list[Difference]]:
    """How many documents both runs recorded, and those on which their answers or statuses differ."""
    first, second = (_rows(results / "runs" / name / "documents.jsonl") for name in (a, b))
    shared = [(row, second[key]) for key, row in first.items() if key in second]
    differing = [
        Difference.of(one, other) for one, other in shared if (one.answer, one.status) != (other.answer, other.status)
    ]
    return len(shared), differing


def closest_pair(results: Path, runs: Mapping[str, Run]) -> tuple[str, str] | None:
    """The two runs to offer first: those that read the most of the same corpora."""

    def shared(pair: tuple[str, str]) -> int:
        one, other = (runs[name] for name in pair)
        if any(one.settings.get(key) != other.settings.get(key) for key in ("probe", "limit")):
            return 0
        hashes = [{(name, part.corpus_hash) for name, part in run.usecases.items()} for run in (one, other)]
        return len(hashes[0] & hashes[1])

    listed = [name for name in runs if (results / "runs" / name / "documents.jsonl").exists()]
    return max(itertools.combinations(listed if len(listed) > 1 else runs, 2), key=shared, default=None)


def document(results: Path, run: Run, a: str, b: str, key: tuple[str, str], loader: Loader) -> dict[str, Any] | None:
    """One document of two runs, with its text and its expected readings where its corpus lies beside the records."""
    first, second = (_rows(results / "runs" / name / "documents.jsonl").get(key) for name in (a, b))
    if first is None or second is None:
        return None
    text = ""
    expected: list[Any] = []
    # A probe or a corpus of the user's own may hold other text under the same name.
    if not (run.settings.get("probe") or run.settings.get("corpus")):
        corpora = (results.parent / "corpora" / "data").resolve()
        path = (corpora / key[0] / key[1]).resolve()
        with suppress(OSError, ValueError, DocumentError):
            if path.is_relative_to(corpora):
                doc = loader.load(path, key[1])
                text = masked(doc.text, withheld(doc))
                lines = map(json.loads, (corpora / key[0] / "gold.jsonl").read_bytes().splitlines())
                expected = next((line.get("readings", []) for line in lines if line["file"] == key[1]), [])
    return {"difference": Difference.of(first, second, every=True), "text": text, "expected": expected}


def _rows(path: Path) -> dict[tuple[str, str], Row]:
    try:
        lines = path.read_bytes().splitlines() if path.exists() else []
        return {(row.usecase, row.file): row for row in map(Row.model_validate, map(json.loads, lines))}
    except (OSError, ValueError):
        raise StoreError(f"{path} is damaged. Record the run again.") from None
