"""Makes a meter-day from its fields, and says which of its reader's warnings put the answer in doubt."""

import re
from collections.abc import Callable
from datetime import time

from kitcore.layout import Fields, find_dates
from kitcore.monitor import run_number
from kitcore.types import DocumentError, Doubt, Notice

from .schema import MeterDay, Rules

Build = Callable[[Fields, Rules], MeterDay]
_LAG = re.compile(r"(?<!\d)(\d++(?:[.,]\d++)?) ?(h|m|d|$)", re.IGNORECASE)
_UNCLEAR_COUNT = ("mixed_channels", "unclear_length", "placeholder_value", "unclear_copy")


def build(fields: Fields, rulebook: Rules) -> MeterDay:
    number = run_number(" ".join(fields.all("run_at")))
    if number:
        fields.settled["run_number"] = number
    for name in ("service_point", "channel"):  # an explanation may follow the code
        if fields.text(name):
            fields.settled[name] = re.split(r"\s-\s|--|\(|,", fields.text(name))[0].strip()
    interval_minutes(fields)
    lag = fields.text("lag_hours")
    lag_hours = _minutes(lag, "Re-poll recovery lag") / 60 if any(map(str.isdigit, lag)) else None
    for reason in fields.parts.get("reasons", ()):
        reason.settled["text"] = fields.mask(reason.text("text"))
    _weigh(fields, [*_unclear_close(fields), *fields.warnings])
    return fields.fill(MeterDay, lag_hours=lag_hours, follows_a_run=fields.text("previous_run")[:1].isdigit())


def interval_minutes(fields: Fields) -> int | None:
    text = fields.text("interval_minutes")
    if "h" in text.casefold().partition("min")[0]:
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


def _unclear_close(fields: Fields) -> list[Notice]:
    stated, close = " ".join(fields.all("close")), fields.read(MeterDay, "close")
    if not stated or not close:
        return []
    on_the_day = close.date() == fields.read(MeterDay, "run_at").date() and close.time() == time.min
    if on_the_day and not re.search(r"\d[:h]\d\d|[ap]\.?m\b", stated, re.IGNORECASE):
        message = "The close is on the snapshot's day but has no time, so the window may be open."
        return [Notice(code="unclear_close", message=message)]
    dates = {day for day, _ in find_dates(stated, fields.spelling)}
    if len(dates - {fields.read(MeterDay, "flow_date")}) > 1:
        return [Notice(code="unclear_close", message="The close has two dates. The first is used.")]
    return []


def _weigh(fields: Fields, noticed: list[Notice]) -> None:
    fields.warnings = []
    for notice in noticed:
        if notice.code in _UNCLEAR_COUNT or (notice.code == "unread_row" and _has_a_gap(fields)):
            fields.doubts.append(Doubt(field="missing_intervals", code=notice.code, reason=notice.message))
        elif notice.code == "unclear_close" and fields.read(MeterDay, "expected"):
            fields.doubts.append(Doubt(field="status", code=notice.code, reason=notice.message))
        else:
            fields.warnings.append(notice)


def _has_a_gap(fields: Fields) -> bool:
    expected, close, flags = (fields.read(MeterDay, name) for name in ("expected", "close", "flags"))
    if expected is None or close is None:
        return False
    return bool(max(expected, len(flags) - flags.count("-")) > flags.count("A") + flags.count("E"))
