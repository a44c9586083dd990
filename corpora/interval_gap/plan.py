"""Turns each case into a meter-day."""

from datetime import date, datetime, time, timedelta
from random import Random

from corpora import names
from corpora.document import DEFAULT_SEED, stream
from corpora.interval_gap.cases import CASES, Case, Hole
from corpora.interval_gap.model import Gap, MeterDay

_REGIONS = ("NORTH-01", "COAST-03", "VALLEY-02", "METRO-05")
_SEGMENTS = ("residential, profile class 1", "residential, profile class 2", "small commercial, profile class 3")
_NOTES = (
    "Routine day for this feeder; no tickets are open.",
    "Field crew reports a locked gate at the site.",
    "The meter next door failed last month and its data was lost.",
    "Retailer has asked twice when the day will be final.",
    "Collector firmware is due an upgrade next quarter.",
)
# Watts drawn in each three hours of the day.
_LOAD = (500, 450, 1300, 900, 850, 1400, 2300, 1100)


def meter_days(seed: int = DEFAULT_SEED) -> list[MeterDay]:
    """The corpus's meter-days. They hold no prose, so they are the same under every bank."""
    rng = stream(seed, "interval_gap", "facts")
    numbers = rng.sample(range(1, len(CASES) + 1), len(CASES))
    days = [
        _meter_day(case, number, (15, 30)[index % 2], rng)
        for index, (case, number) in enumerate(zip(CASES, numbers, strict=True))
    ]
    return sorted(days, key=lambda day: day.service_point)


def _meter_day(case: Case, number: int, minutes: int, rng: Random) -> MeterDay:
    flow_date = date(2026, 3, 9) + timedelta(rng.randrange(12))
    first_run = datetime.combine(flow_date + timedelta(1), time(6))
    per_hour = 60 // minutes
    load = [_LOAD[n // (3 * per_hour)] * rng.randint(70, 130) // (100 * per_hour) for n in range(24 * per_hour)]
    if case.zero_reads:
        start, length = rng.randint(1, 10) * per_hour, rng.randint(5, 11) * per_hour
        load[start : start + length] = [0] * length

    # Each feature gets three hours to itself, so none overlap.
    spare, *blocks = (range(n * 3 * per_hour, (n + 1) * 3 * per_hour) for n in rng.sample(range(8), 8))
    gaps = [_gap(hole, block, first_run, rng) for hole, block in zip(case.holes, blocks, strict=False)]
    return MeterDay(
        service_point=f"SP-{number:04}",
        meter=f"MTR-{rng.randint(100000, 999999)}",
        region=rng.choice(_REGIONS),
        segment=rng.choice(_SEGMENTS),
        contact=names.contact(rng),
        operational_note=rng.choice(_NOTES),
        flow_date=flow_date,
        interval_minutes=minutes,
        watt_hours=tuple(load),
        estimated=spare[: rng.randint(2, 4) if case.estimates else 0],
        gaps=tuple(sorted(gaps, key=lambda gap: gap.intervals.start)),
        close=first_run + timedelta(hours=case.close),
        recovery_lag=timedelta(hours=case.lag),
        expected_on_file=case.expected_on_file,
        close_on_file=case.close_on_file,
        runs=tuple(first_run + timedelta(hours=8 * run) for run in range(5)),
    )


def _gap(hole: Hole, block: range, first_run: datetime, rng: Random) -> Gap:
    if hole.flag == "absent":
        # Only the end of a row can be left out without shifting the cells that follow.
        intervals = block[-rng.randint(1, len(block) - 1) :]
    else:
        length = rng.randint(1, len(block) // 2 + 1)
        intervals = block[rng.randint(0, len(block) - length) :][:length]
    heals_at = None
    if hole.heals_by is not None:
        heals_at = first_run + timedelta(hours=hole.heals_by, minutes=-15 * rng.randint(1, 31))
    return Gap(intervals, hole.flag, hole.fate, heals_at, hole.flag == "Q" and not hole.unexplained, hole.misleading)
