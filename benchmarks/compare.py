"""Paired tests between runs, and trends between runs whose guards agree."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import kitcore

from .records import Run
from .scoring import Row


class Paired(NamedTuple):
    documents: int
    only_a: int
    only_b: int
    identical: bool

    @property
    def p(self) -> float:
        """McNemar's exact test, two-sided."""
        from scipy.stats import binomtest

        split = self.only_a + self.only_b
        return float(binomtest(self.only_a, split).pvalue) if split else 1.0


def paired(a: Sequence[Row], b: Sequence[Row], usecase: str) -> Paired:
    """Over the documents that both runs have with the same gold."""
    theirs = {row.file: row for row in b if row.usecase == usecase}
    pairs = [(x, y) for x in a if x.usecase == usecase and (y := theirs.get(x.file)) and x.gold == y.gold]
    return Paired(
        len(pairs),
        sum(x.correct and not y.correct for x, y in pairs),
        sum(y.correct and not x.correct for x, y in pairs),
        all(x.answer == y.answer for x, y in pairs),
    )


def _guards(run: Run, usecase: str) -> dict[str, object]:
    settings = run.record.settings.model_dump(exclude={"usecases", "tape", "corpus"})
    return settings | run.record.usecases[usecase].model_dump(include={"corpus_hash", "prompt_hash"})


def _trend(a: Run, b: Run, usecase: str) -> str:
    ours, theirs = _guards(a, usecase), _guards(b, usecase)
    if apart := [guard for guard in ours if ours[guard] != theirs[guard]]:
        return f"Not a trend: the runs differ in {', '.join(apart)}."
    before, after = (run.record.usecases[usecase].figures for run in (a, b))
    left = [
        f"{name} went from {old} to {after[name]}"
        for name, old in before.items()
        if name in after and not old.low <= round(after[name].share, 4) <= old.high
    ]
    return f"The guards agree. Left its band: {'; '.join(left) or 'nothing'}."


def describe(a: Run, b: Run) -> Iterator[str]:
    first, second = a.record.name, b.record.name
    if not (shared := [usecase for usecase in a.record.usecases if usecase in b.record.usecases]):
        raise kitcore.ConfigError(f"{first} and {second} have no use case in common.")
    for usecase in shared:
        test = paired(a.rows, b.rows, usecase)
        if not test.documents:
            yield f"{usecase}: no document is in both runs."
        elif test.identical:
            yield f"{usecase}: {first} and {second} give identical answers on all {test.documents} documents."
        else:
            yield (
                f"{usecase}: of {test.documents} documents, {test.only_a} are right only in {first} "
                f"and {test.only_b} only in {second}. Exact McNemar p = {test.p:.3g}."
            )
        yield f"  {_trend(a, b, usecase)}"
