"""`python -m benchmarks.intents FOLDER`: the local readers on people's own messages, and a test of certificates.

FOLDER holds `banking77`, `clinc150` and `hwu64`, which results/README.md describes. A message is one passage and
its label is the answer, so the readers are asked directly.
"""

import argparse
import csv
import random
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import anyio
from pydantic import BaseModel

from kitcore import ConfigError, KitError, Passage, Question
from kitcore.evaluation import CERTAINTIES, Point, Rate, certified
from kitcore.providers.local import local_reader
from kitcore.providers.opinion import Opinion

from .records import RESULTS

FILE = "intents.json"
SHOTS, SAMPLES = 10, 200
RATES = (0.01, 0.02, 0.05)
Labelled = list[tuple[str, str]]


class Certificates(BaseModel):
    """Of the random samples: how many were certified, and how many of those were false on the whole set."""

    given: int
    false: int
    # The mean share of the whole set that is ok. A sample with no certificate counts as none.
    automated: float


class Scores(BaseModel):
    right: Rate
    unsure: Rate
    wrong_among_sure: Rate
    out_of_scope_sure: Rate | None = None
    sample_size: int
    certificates: dict[str, Certificates]


class Intents(BaseModel):
    """By task, and then by reader."""

    v: int = 1
    tasks: dict[str, dict[str, Scores]] = {}


def rows(path: Path) -> Labelled:
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            return [(row["text"], row.get("label") or row["category"]) for row in csv.DictReader(file)]
    except (OSError, KeyError, UnicodeError):
        raise ConfigError(f"{path} must be a CSV file with the columns text, and label or category.") from None


def few(train: Labelled) -> Labelled:
    """Banking77 comes with no small split, so one is drawn."""
    taken: Counter[str] = Counter()
    chosen = []
    for text, label in random.Random(0).sample(train, len(train)):
        taken[label] += 1
        if taken[label] <= SHOTS:
            chosen.append((text, label))
    return chosen


def certificates(question: Question[str], opinions: Sequence[Opinion], truth: Sequence[str]) -> dict[str, Certificates]:
    """Each sample is drawn with replacement and is as large as the set, so the set's own error is the true rate."""
    # For each message: the strictest level at which it is sure, and whether it is wrong.
    messages = []
    for opinion, label in zip(opinions, truth, strict=True):
        sure_at = (certainty for certainty in CERTAINTIES if opinion.is_sure(question, certainty))
        messages.append((next(sure_at, -1), opinion.reading(question).label != label))
    whole = {point.certainty: point for point in _curve(messages)}
    rng = random.Random(0)
    curves = [_curve(rng.choices(messages, k=len(messages))) for _ in range(SAMPLES)]
    found = {}
    for rate in RATES:
        passed = (certified(curve, rate) for curve in curves)
        true = [whole[point.certainty] for point in passed if point]
        false = sum(point.wrong > rate * point.trials for point in true)
        automated = sum(point.ok for point in true) / SAMPLES / len(messages)
        found[f"{rate:.0%}"] = Certificates(given=len(true), false=false, automated=round(automated, 3))
    return found


def _curve(messages: Sequence[tuple[float, bool]]) -> list[Point]:
    counts = Counter(messages)
    curve, ok, wrong = [], 0, 0
    for certainty in CERTAINTIES:
        ok += counts[certainty, False] + counts[certainty, True]
        wrong += counts[certainty, True]
        totals = {"ok": ok, "review": len(messages) - ok, "wrong_ok": wrong, "trials": ok, "wrong": wrong}
        curve.append(Point(certainty=certainty, second_opinion=True, **totals))
    return curve


async def score(name: str, question: Question[str], test: Labelled, out_of_scope: Labelled) -> Scores:
    reader = local_reader(name, None)
    opinions = await reader.opinions([Passage(question, text) for text, _ in test])
    truth = [label for _, label in test]
    pairs = [(opinion.reading(question), label) for opinion, label in zip(opinions, truth, strict=True)]
    strays = await reader.read([Passage(question, text) for text, _ in out_of_scope])
    return Scores(
        right=Rate.among(reading.label == label for reading, label in pairs),
        unsure=Rate.among(not reading.settled for reading, _ in pairs),
        wrong_among_sure=Rate.among(reading.label != label for reading, label in pairs if reading.settled),
        out_of_scope_sure=Rate.among(reading.settled for reading in strays) if strays else None,
        sample_size=len(test),
        certificates=certificates(question, opinions, truth),
    )


async def measure(folder: Path, results: Path, only: Sequence[str]) -> None:
    banking = rows(folder / "banking77" / "train.csv")
    tasks = {
        "HWU64, ten a label": ("hwu64", rows(folder / "hwu64" / "train_10shot.csv")),
        "Banking77, ten a label": ("banking77", few(banking)),
        "CLINC150, ten a label": ("clinc150", rows(folder / "clinc150" / "train_10shot.csv")),
        "Banking77, all 10,003": ("banking77", banking),
        "Banking77, label names alone": ("banking77", []),
    }
    path = results / FILE
    found = Intents.model_validate_json(path.read_bytes()) if path.exists() else Intents()
    for task, (name, train) in tasks.items():
        if only and not any(words in task for words in only):
            continue
        test = rows(folder / name / "test.csv")
        out_of_scope = rows(folder / name / "oos_test.csv") if name == "clinc150" else []
        labels = {label: label.replace("_", " ") for _, label in test}
        question = Question("intent", "What is wanted?", labels=labels, neutral=min(labels), examples=train)
        for reader in ("encoder", "embedded") if train else ("encoder",):
            scores = found.tasks.setdefault(task, {})[reader] = await score(reader, question, test, out_of_scope)
            print(f"{task}, {reader}: {scores.right}", flush=True)
        path.write_text(f"{found.model_dump_json(indent=1)}\n", encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.intents", description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--results", type=Path, default=RESULTS, metavar="DIR", help=f"where {FILE} is written")
    parser.add_argument(
        "--only", action="append", default=[], metavar="WORDS", help="the tasks with these in their name"
    )
    args = parser.parse_args()
    try:
        anyio.run(measure, args.folder, args.results, args.only)
    except (KitError, OSError) as error:
        parser.exit(2, f"Error: {error}\n")


if __name__ == "__main__":
    main()
