"""Each run's answer and tags, from the meter-day model."""

from collections.abc import Iterable, Iterator
from datetime import datetime

from corpora.document import flagged
from corpora.interval_gap.model import MeterDay


def _status(day: MeterDay, at: datetime, earlier: int | None) -> str:
    if not day.context_complete:
        return "CONTEXT_INCOMPLETE"
    if at >= day.close:
        return "SETTLED"
    if not day.missing(at):
        return "COMPLETE"
    if earlier is None:
        return "BASELINE"
    return "HEALING" if day.missing(at) < earlier else "STALLED"


def walk(day: MeterDay, times: Iterable[datetime]) -> Iterator[tuple[dict[str, object], set[str]]]:
    earlier, chased = None, False
    for at in times:
        status = _status(day, at, earlier)
        counted = day.open_gaps(at) if day.context_complete else []
        missing = sum(len(gap.intervals) for gap in counted)
        lost = sum(len(gap.intervals) for gap in counted if status == "SETTLED" or gap.label == "UNRECOVERABLE")
        chase = status == "STALLED" and not chased
        present = round(100 * (day.expected - missing) / day.expected, 2)
        answer: dict[str, object] = {
            "status": status,
            "missing_intervals": missing,
            "unrecoverable": lost,
            "raise_chase": chase,
            "completeness_pct": present if day.context_complete else None,
        }
        tags = flagged(
            memory=status in ("HEALING", "STALLED"),
            chase=chase,
            already_chased=status == "STALLED" and chased,
            cannot_land=chase and at + day.recovery_lag > day.close,
            closed=status == "SETTLED",
            at_close=status == "SETTLED" and at == day.close,
        )
        yield answer, tags | _page_tags(day, at)
        earlier, chased = missing, chased or chase


def _page_tags(day: MeterDay, at: datetime) -> set[str]:
    gaps = day.open_gaps(at)
    return {f"{day.interval_minutes}_minute"} | flagged(
        zero_reads=0 in day.watt_hours,
        expected_not_on_file=not day.expected_on_file,
        close_not_on_file=not day.close_on_file,
        e_flags=day.estimated,
        absent_cells=any(gap.flag == "absent" for gap in gaps),
        q_without_reason=any(gap.flag == "Q" and not gap.explained for gap in gaps),
        unrecoverable_reason=any(gap.label == "UNRECOVERABLE" for gap in gaps),
    )
