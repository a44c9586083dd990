"""Fixed-sequence testing: thresholds are tried from strict to loose, and the first that fails ends the search.

A wrong certificate needs the first level that is truly too loose to pass its own test. So every test can use the
whole of the 5%, however many levels there are.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Sequence

from pydantic import BaseModel

from ..providers import Trust
from ._rates import shows_at_most

CERTAINTIES = (0.999, 0.998, 0.995, 0.99, 0.98, 0.97, 0.95, 0.9, 0.85, 0.8, 0.7, 0.6, 0.5, 0.3, 0)
# The search starts where this many errors would not end it, or one unlucky document could.
SPARE_ERRORS = 2
_MOST_TRIALS = 10**12


class Point(BaseModel, frozen=True):
    """The documents under one level. `trials` counts the entities with a verdict that is ok, and `wrong` of those
    have a wrong one."""

    certainty: float
    second_opinion: bool
    ok: int
    review: int
    wrong_ok: int
    trials: int
    wrong: int


def levels(*, with_litellm: bool) -> list[Trust]:
    """From strict to loose. Doing without the second opinion is the last step."""
    found = [Trust(certainty) for certainty in CERTAINTIES]
    return [*found, Trust(0, second_opinion=False)] if with_litellm else found


def trials_needed(max_error: float, wrong: int = 0) -> int:
    """The fewest trials that certify this rate, if so many of them are wrong."""
    return bisect_left(range(_MOST_TRIALS), True, key=lambda trials: shows_at_most(max_error, wrong, trials))


def tested(curve: Sequence[Point], max_error: float) -> Sequence[Point]:
    """The levels in the order of their tests. Where it starts depends on no gold answer."""
    most = max((point.trials for point in curve), default=0)
    enough = max(trials_needed(max_error), min(trials_needed(max_error, SPARE_ERRORS), most // 2))
    start = next((index for index, point in enumerate(curve) if point.trials >= enough), len(curve))
    return curve[start:]


def certified(curve: Sequence[Point], max_error: float) -> Point | None:
    """The loosest level at which, with 95% confidence, at most this share of trials is wrong."""
    passed = None
    for point in tested(curve, max_error):
        if not shows_at_most(max_error, point.wrong, point.trials):
            break
        passed = point
    return passed


def shortfall(curve: Sequence[Point], max_error: float) -> tuple[int | None, str]:
    """Where nothing is certified: how many trials it needs, if any number would do, and why."""
    rate = f"{100 * max_error:g}%"
    order = tested(curve, max_error)
    if not order:
        needed, most = trials_needed(max_error), max(point.trials for point in curve)
        return needed, (
            f"Too few labels to certify {rate}. That needs at least {needed:,} entities with status ok and none"
            f" wrong. These documents give at most {most:,}."
        )
    first = order[0]
    found = (
        f"{first.wrong:,} of {first.trials:,} entities with status ok are wrong at the strictest level that has enough"
    )
    if first.wrong >= max_error * first.trials:
        return (
            None,
            f"Cannot certify {rate}: {found}. More labels will not help. Mend the mistakes, or change the reader.",
        )
    needed = first.trials
    while not shows_at_most(max_error, needed * first.wrong // first.trials, needed):
        needed += needed // 10 + 1
    return needed, f"Too few labels to certify {rate}: {found}. At that rate it needs about {needed:,} such entities."
