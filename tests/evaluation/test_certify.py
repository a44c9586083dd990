"""The statistics, and how answers are compared."""

import random
from datetime import date, datetime
from decimal import Decimal

import pytest
from pydantic import BaseModel, Field
from scipy.stats import binomtest

from kitcore.evaluation import Point, Rate, certified, trials_needed, wrong_fields


def point(certainty, trials, wrong):
    counts = {"ok": trials, "review": 0, "wrong_ok": wrong, "trials": trials, "wrong": wrong}
    return Point(certainty=certainty, second_opinion=True, **counts)


@pytest.mark.parametrize(("n", "of"), [(0, 7), (8, 10), (50, 50), (3, 384)])
def test_the_interval_is_wilsons(n, of):
    rate = Rate.count(n, of)
    assert (rate.low, rate.high) == pytest.approx(tuple(binomtest(n, of).proportion_ci(method="wilson")), abs=1e-4)


@pytest.mark.parametrize(("rate", "wrong"), [(0.01, 0), (0.02, 0), (0.02, 3), (0.05, 40)])
def test_the_trials_needed_are_the_fewest_that_pass_an_exact_test(rate, wrong):
    needed = trials_needed(rate, wrong)
    chances = [binomtest(wrong, trials, rate, alternative="less").pvalue for trials in (needed - 1, needed)]
    assert chances[0] > 0.05 >= chances[1]


def test_the_search_skips_levels_that_are_too_small_and_stops_at_the_first_failure():
    curve = [point(0.999, 20, 0), point(0.99, 400, 1), point(0.9, 500, 3), point(0.8, 510, 9), point(0.5, 2000, 10)]
    assert certified(curve, 0.02).certainty == 0.9
    assert certified(curve[:1], 0.02) is None


def test_a_certificate_is_wrong_at_most_one_time_in_twenty():
    """Each band of confidence is as likely, and the true rate passes 5% at the third level."""
    chances, rng, false, given = [0.01, 0.04, 0.103, 0.06, 0.06], random.Random(0), 0, 0
    for _ in range(1000):
        curve, trials, wrong = [], 0, 0
        for level, chance in enumerate(chances):
            trials += 150
            wrong += sum(rng.random() < chance for _ in range(150))
            curve.append(point(1 - level / 10, trials, wrong))
        found = certified(curve, 0.05)
        given += found is not None
        false += found is not None and curve.index(found) >= 2
    assert given > 500 and 0 < false <= 50


class Line(BaseModel):
    amount: Decimal
    code: str = Field(default="007", alias="Code")


class Bill(BaseModel):
    issued: date = date(2026, 3, 4)
    at: datetime = datetime(2026, 3, 4, 9)
    paid: bool = True
    weight: float = 2.0
    lines: list[Line] = [Line(amount="420.00")]
    by_name: dict[str, int] = {"a": 1, "b": 2}
    note: str | None = None


@pytest.mark.parametrize(
    ("gold", "wrong"),
    [
        ({"issued": "2026-03-04T00:00:00", "at": "2026-03-04 09:00", "weight": "2", "note": None}, []),
        ({"lines": [{"amount": 420, "Code": "007"}]}, []),
        ({"lines": [{"amount": "420.0", "code": "7"}]}, ["lines.0.code"]),
        ({"lines": [{"amount": "420.01"}], "issued": "2026-04-03"}, ["lines.0.amount", "issued"]),
        ({"lines": [], "paid": 1, "weight": None, "nope": None}, ["lines", "paid", "weight", "nope"]),
        ({"by_name": {"a": 1}}, ["by_name.b"]),
    ],
)
def test_values_are_compared_as_their_kind_and_nothing_may_be_made_up(gold, wrong):
    assert [each.field for each in wrong_fields(Bill(), gold)] == wrong
