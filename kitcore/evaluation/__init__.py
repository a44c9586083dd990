"""Scores a setup against labelled documents, and certifies an error rate. docs/evaluate.md describes it.

_gold       a folder's gold.jsonl, and where an answer differs from it
_rehearsal  reads the documents once, and judges them again under other thresholds
_certify    the order of thresholds, and the exact test that each must pass
_report     what comes back
"""

from .._calibration import Calibration
from ._audits import Audits, audits
from ._certify import CERTAINTIES, Point, certified, trials_needed
from ._evaluate import evaluate
from ._gold import GOLD, Difference, Gold, paired, parse_gold, read_gold, wrong_fields
from ._rates import Rate
from ._report import Evaluation, Mistake

__all__ = [
    "CERTAINTIES",
    "GOLD",
    "Audits",
    "Calibration",
    "Difference",
    "Evaluation",
    "Gold",
    "Mistake",
    "Point",
    "Rate",
    "audits",
    "certified",
    "evaluate",
    "paired",
    "parse_gold",
    "read_gold",
    "trials_needed",
    "wrong_fields",
]
