"""Lays out one snapshot of a meter-day."""

from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from functools import partial

from corpora import document
from corpora.bank import Bank, Line
from corpora.document import Reading
from corpora.interval_gap.model import Gap, MeterDay

_section = partial(document.section, rule=64)
_MINUTE = "%Y-%m-%d %H:%M"
_UNKNOWN = "not on file"


def reason(label: str, misleading: bool, bank: Bank) -> Line:
    return bank.labelled("quarantine", label, lambda line: line.misleading == misleading)


def _fields(fields: Mapping[str, object]) -> list[str]:
    return [f"{label} : {value}" for label, value in fields.items()]


def _hours(span: timedelta) -> float:
    return span / timedelta(hours=1)


def _grid(day: MeterDay, at: datetime) -> list[str]:
    cells = [f"{wh / 1000:.3f} {'E' if n in day.estimated else 'A'}" for n, wh in enumerate(day.watt_hours)]
    for gap in day.open_gaps(at):
        for n in gap.intervals:
            cells[n] = "" if gap.flag == "absent" else f"0.000 {gap.flag}"
    width = 60 // day.interval_minutes
    rows = (" ".join(cells[hour * width : (hour + 1) * width]).rstrip() for hour in range(24))
    header = " ".join(f":{minute:02}" for minute in range(0, 60, day.interval_minutes))
    return [f"Hour {header}", *(f"{hour:02} {row}" for hour, row in enumerate(rows) if row)]


def _span(day: MeterDay, gap: Gap) -> str:
    ends = sorted({gap.intervals[0], gap.intervals[-1]})
    return "-".join("{:02}:{:02}".format(*divmod(n * day.interval_minutes, 60)) for n in ends)


def _position(day: MeterDay, times: Sequence[datetime], run: int) -> dict[str, str]:
    at = times[run - 1]
    if not day.close_on_file:
        window = "UNKNOWN"
    elif at < day.close:
        window = f"IN WINDOW -- {_hours(day.close - at):.2f} hours until close"
    else:
        window = f"CLOSED -- {_hours(at - day.close):.2f} hours ago"
    clock = " / ".join(sorted({f"{time:%H:%M}" for time in times}))
    return {
        "Snapshot taken": f"{at:{_MINUTE}} (scheduled run {run} of this meter-day)",
        "Watch cadence": f"every {_hours(times[1] - times[0]):g} hours ({clock} local)" if times[1:] else "once",
        "Previous scheduled run": f"{times[run - 2]:{_MINUTE}}" if run > 1 else "none",
        "Settlement window": window,
    }


def render(day: MeterDay, times: Sequence[datetime], run: int, reasons: dict[Gap, Line]) -> tuple[str, list[Reading]]:
    point = {
        "Service point": day.service_point,
        "Meter": day.meter,
        "Channel": "E1 -- kWh delivered",
        "Interval length": f"{day.interval_minutes} minutes",
        "Intervals expected": day.expected if day.expected_on_file else _UNKNOWN,
        "Flow date (meter-day read)": day.flow_date,
        "Network region": day.region,
        "Market segment": day.segment,
    }
    terms = {
        "Settlement close": f"{day.close:{_MINUTE}} local" if day.close_on_file else _UNKNOWN,
        "Re-poll recovery lag on file": f"{_hours(day.recovery_lag):.2f} hours",
        "Estimation policy": "whatever has not arrived by the close is billed on an estimate",
    }
    sections = [
        _section("Synthetic Record", "Made-up test data. No meter, site or customer on this page exists."),
        _section("Service Point", *_fields(point)),
        _section(
            "Settlement Terms", *_fields(terms), "Rule G-1 Ask the meter again, once, when a gap stops shrinking."
        ),
        _section("Completeness Position", *_fields(_position(day, times, run))),
        _section(
            "Interval Register",
            "Flags: A actual, M not received, Q quarantined, E earlier substitute. Values are kWh.",
            *_grid(day, times[run - 1]),
            "Quarantine reasons raised against this meter-day",
            *([f"{_span(day, gap)} Q {line.text}" for gap, line in reasons.items()] or ["none"]),
        ),
        _section("Customer Contact", *_fields(day.contact)),
        _section("Operational Notes", day.operational_note),
    ]
    return "".join(sections), [Reading("quarantine", line.text, None, line.label) for line in reasons.values()]
