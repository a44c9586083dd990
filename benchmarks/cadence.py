"""What a schedule costs, with no model call: rungs lost to a skipped week, and intervals lost at the close."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime, timedelta
from random import Random
from typing import Any

import kitcore
from corpora.bank import Bank
from corpora.interval_gap import MeterDay, meter_days, snapshots
from kitcore.evaluation import Rate

from .arms import Oracle, Setup, reader
from .corpus import bundled
from .scoring import Row, rows

_RUNGS = ("NONE", "REMINDER", "COLLECTOR_CALL", "ACCOUNT_MANAGER", "CREDIT_HOLD_REVIEW")
# Hours between runs, the runs that are skipped (the first is 0), and whether to chase on first sight.
SCHEDULES = {
    "every 4 hours": (4, (), False),
    "every 8 hours": (8, (), False),
    "every 12 hours": (12, (), False),
    "every 24 hours": (24, (), False),
    "every 8 hours, second run skipped": (8, (1,), False),
    "every 8 hours, second to fourth skipped": (8, (1, 2, 3), False),
    "every 8 hours, chase on first sight": (8, (), True),
    "every 24 hours, chase on first sight": (24, (), True),
}


def _lost(days: Iterable[MeterDay], repolls: Mapping[str, datetime]) -> Rate:
    """Of the intervals missing at the first run, those that settle as estimates."""
    pairs = [(day.lost_at_close(repolls.get(day.service_point)), day.missing(day.runs[0])) for day in days]
    return Rate.count(sum(lost for lost, _ in pairs), sum(missing for _, missing in pairs))


def lost_by_arm(found: Sequence[Row]) -> Rate:
    """What is lost if the desk re-polls when these answers to the bundled corpus first say so."""
    chased = {row.file: bool(row.answer and row.answer.get("raise_chase")) for row in found}
    days = [day for day in meter_days() if f"{day.service_point}-R1.txt" in chased]
    runs = ((day.service_point, run, at) for day in days for run, at in reversed(list(enumerate(day.runs, 1))))
    return _lost(days, {point: at for point, run, at in runs if chased[f"{point}-R{run}.txt"]})


async def schedule(hours: int, skipped: Sequence[int], first_sight: bool) -> dict[str, Rate]:
    days, bank, pages = meter_days(), Bank("main", Random(0)), []
    for day in days:
        # Runs go on for as long as the corpus watches a meter-day, or until its close if that is later.
        count = (max(day.close, day.runs[-1]) - day.runs[0]) // timedelta(hours=hours) + 1
        times = [day.runs[0] + timedelta(hours=hours * run) for run in range(count)]
        pages += [page.text for run, page in enumerate(snapshots(day, times, bank)) if run not in skipped]
    rulebook = {"cadence_hours": hours, "chase_on_first_sight": first_sight}
    async with kitcore.read_many(pages, usecase="interval_gap", model="none", rulebook=rulebook) as stream:
        results: list[Any] = [result.raise_for_status() async for result in stream]
    repolls = {result.record.service_point: result.run_at for result in results if result.answer.raise_chase}
    return {"intervals lost at close": _lost(days, repolls), "re-polls": Rate.count(len(repolls), len(days))}


async def _skipped_week(run: int) -> dict[str, Rate]:
    corpus = bundled("ptp_watch")
    corpus = corpus.only(name for name, gold in corpus.gold.items() if gold.facts["run"] != run)
    outcomes = await reader(corpus, Setup({"model": Oracle(corpus)}))
    after = rows(corpus.only(name for name, gold in corpus.gold.items() if gold.facts["run"] == run + 1), outcomes)
    behind = [
        row
        for row in after
        if not row.answer or _RUNGS.index(row.answer["escalation"]) < _RUNGS.index(row.gold["escalation"])
    ]
    return {
        "on a lower rung": Rate.count(len(behind), len(after)),
        "of those, sent to review": Rate.among(row.status == "review" for row in behind),
    }


async def probe() -> dict[str, dict[str, dict[str, Rate]]]:
    schedules = {name: await schedule(*each) for name, each in SCHEDULES.items()}
    days = meter_days()
    never = {"intervals lost at close": _lost(days, {}), "re-polls": Rate.count(0, len(days))}
    return {
        "ptp_watch": {f"run {run} skipped, at run {run + 1}": await _skipped_week(run) for run in (1, 2)},
        "interval_gap": schedules | {"never re-poll": never},
    }
