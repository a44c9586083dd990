"""Makes a meter-day from its fields."""

import re
from collections.abc import Callable
from datetime import date, datetime, time, timedelta

from kitcore.layout import Fields, find_dates
from kitcore.monitor import run_number
from kitcore.types import DocumentError, Doubt, Notice

from .schema import MeterDay, Rules

Build = Callable[[Fields, Rules], MeterDay]
_LAG = re.compile(r"(?<!\d)(\d++(?:[.,]\d++)?) ?(h|m|d|$)", re.IGNORECASE)


def build(fields: Fields, rulebook: Rules) -> MeterDay:
    number = run_number(" ".join(fields.all("run_at")))
    if number:
        fields.settled["run_number"] = number
    for name in ("service_point", "channel"):
        if fields.text(name) and name not in fields.settled:
            fields.settled[name] = code_in(fields.text(name))
    interval_minutes(fields)
    lag = fields.text("lag_hours")
    lag_hours = _minutes(lag, "Re-poll recovery lag") / 60 if any(map(str.isdigit, lag)) else None
    for reason in fields.parts.get("reasons", ()):
        reason.settled["text"] = fields.mask(reason.text("text"))
    _weigh_close(fields)
    return fields.fill(MeterDay, lag_hours=lag_hours, follows_a_run=fields.text("previous_run")[:1].isdigit())


def code_in(text: str) -> str:
    """An explanation may follow a meter's or a channel's code."""
    return re.split(r"\s-\s|--|\(|,", text)[0].strip()


def interval_minutes(fields: Fields) -> int | None:
    text = fields.text("interval_minutes")
    if text.startswith("PT") or "h" in text.casefold().partition("min")[0]:
        minutes = _minutes(text, "Interval length")
        if minutes % 1 or not minutes:
            raise DocumentError(f"Interval length: {text[:60]!r} is not a whole number of minutes")
        fields.settled["interval_minutes"] = int(minutes)
    length: int | None = fields.read(MeterDay, "interval_minutes")
    return length


def _minutes(text: str, name: str) -> float:
    parts = _LAG.findall(text.partition("(")[0].strip())
    if not parts or ":" in text:
        raise DocumentError(f"{name}: {text[:60]!r} is not a length of time")
    units = {"m": 1, "h": 60, "d": 1440, "": 60}
    return sum(float(number.replace(",", ".")) * units[unit.casefold()] for number, unit in parts)


def _weigh_close(fields: Fields) -> None:
    stated, close = " ".join(fields.all("close")), fields.read(MeterDay, "close")
    if not stated or not close:
        return
    on_the_day = close.date() == fields.read(MeterDay, "run_at").date() and close.time() == time.min
    dates = {day for day, _ in find_dates(stated, fields.spelling)} - {fields.read(MeterDay, "flow_date")}
    if on_the_day and not re.search(r"\d[:h]\d\d|[ap]\.?m\b", stated, re.IGNORECASE):
        reason = "The close is on the snapshot's day but has no time, so the window may be open."
        _doubt_close(fields, reason, close + timedelta(1))
    elif len(dates) > 1:
        others = [day for day in dates if isinstance(day, date) and day != close.date()]
        other = datetime.combine(max(others), close.timetz()) if others else None
        _doubt_close(fields, "The close has two dates. The first is used.", other)


def _doubt_close(fields: Fields, reason: str, other: datetime | None) -> None:
    if fields.read(MeterDay, "expected"):
        otherwise = {"close": other.isoformat()} if other else None
        fields.doubts.append(Doubt(field="status", code="unclear_close", reason=reason, otherwise=otherwise))
    else:
        fields.warnings.append(Notice(code="unclear_close", message=reason))
