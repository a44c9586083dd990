"""The levels that kitcore aims at, and the published figures that they were set from."""

from collections.abc import Mapping
from decimal import Decimal
from typing import NamedTuple

import corpora
from kitcore.evaluation import Rate

from .graders import ERRORS
from .records import Part

ALL = "all four"


class Target(NamedTuple):
    """The level is a ceiling for an error, and a floor for anything else."""

    usecase: str
    figure: str
    percent: float

    def __str__(self) -> str:
        return f"at {'most' if self.figure in ERRORS else 'least'} {self.percent}%"

    def measured(self, parts: Mapping[str, Part]) -> Rate | None:
        names = corpora.USECASES if self.usecase == ALL else [self.usecase]
        rates = [parts[name].figures[self.figure] for name in names if name in parts]
        return Rate.count(sum(r.n for r in rates), sum(r.of for r in rates)) if len(rates) == len(names) else None

    def met(self, rate: Rate) -> bool:
        excess = 100 * rate.n - self.percent * rate.of
        return excess <= 0 if self.figure in ERRORS else excess >= 0


TARGETS = (
    *(Target("option_clock", figure, 98) for figure in ("status", "expiries")),
    *(Target("ptp_watch", figure, 97) for figure in ("band", "escalation", "consecutive_broken_runs")),
    Target("ptp_watch", "top_driver", 90),
    Target("credit_refund", "lines", 85),
    Target("credit_refund", "cells invented", 2),
    Target("credit_refund", "lines sent to review", 25),
    *(Target("interval_gap", figure, 100) for figure in ("status", "missing_intervals", "raise_chase")),
    Target("interval_gap", "unrecoverable", 90),
    *(Target(usecase, "wrong with status ok", 2) for usecase in corpora.USECASES),
    Target(ALL, "sent to review", 25),
)
# On prose that no example was written from: percent wholly right, to review, and wrong with status ok.
LEVELS = {"embedded": (92, 25, 1), "encoder": (96, 10, 1)}
WEEK_LEVELS = {"embedded": (None, 20, 1)}
# The encoder's accuracy. The last is that of a fully tuned BERT, as published.
INTENT_LEVELS = {
    "Banking77, ten a label": 87,
    "CLINC150, ten a label": 91,
    "HWU64, ten a label": 85,
    "Banking77, all 10,003": 93.66,
}


class Reference(NamedTuple):
    """A reference kit's own published headline figure, and its mean tokens a document."""

    share: float
    input_tokens: int
    output_tokens: int


REFERENCE = {
    "option_clock": Reference(50 / 50, 3268, 1025),
    "ptp_watch": Reference(0.767, 1795, 2335),
    "credit_refund": Reference(169 / 257, 2290, 158),
    "interval_gap": Reference(0.808, 2468, 1400),
}
REFERENCE_COST = Decimal("2.18")
# Each recorded run should cost at most one part in so many of that.
COST_PARTS = {"smollm3": 10} | {f"{name}-smollm3{kind}": 50 for kind in ("", "-trusted") for name in LEVELS}
