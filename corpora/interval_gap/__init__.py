"""Twenty-four meter-days, each seen at five runs eight hours apart.

`meter_days` gives the model behind them, and `snapshots` shows a meter-day on any other schedule.
"""

from collections.abc import Iterator, Sequence
from datetime import datetime

from corpora.bank import Bank
from corpora.document import Document, flagged
from corpora.interval_gap import gold, page
from corpora.interval_gap.model import Gap, MeterDay
from corpora.interval_gap.plan import meter_days

__all__ = ["Gap", "MeterDay", "documents", "meter_days", "snapshots"]


def documents(seed: int, bank: Bank) -> Iterator[Document]:
    for day in meter_days(seed):
        yield from snapshots(day, day.runs, bank)


def snapshots(day: MeterDay, times: Sequence[datetime], bank: Bank) -> Iterator[Document]:
    """The feed at each of these times, in order, with no re-poll made."""
    # Drawn once, so that a reason keeps its text from run to run.
    reasons = {gap: page.reason(gap.label, gap.misleading, bank) for gap in day.gaps if gap.label}
    for run, (at, (answer, tags)) in enumerate(zip(times, gold.walk(day, times), strict=True), 1):
        shown = {gap: reasons[gap] for gap in day.open_gaps(at) if gap in reasons}
        text, readings = page.render(day, times, run, shown)
        yield Document(
            file=f"{day.service_point}-R{run}.txt",
            id=day.service_point,
            text=text,
            answer=answer,
            readings=readings,
            tags=tags | flagged(**{"wording:misleading": any(line.misleading for line in shown.values())}),
            facts={"run": run, "run_time": at},
        )
