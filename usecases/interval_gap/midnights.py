"""Gives the interval that ends at midnight to the day that it belongs to."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta

from kitcore.layout import Date, Group, Row
from kitcore.types import DocumentError


def with_midnights(groups: Iterable[Group]) -> list[Group]:
    """A day's last interval ends at 00:00. Some files give that row its own day's date, and some the next day's."""
    kept: list[Group] = []
    last: dict[tuple[str, ...], Group] = {}
    for group in groups:
        first, before = group.rows[0], last.get(name := series_of(group))
        index = first.plan.own.get("flow_date")
        if index is not None and before and _ends_at_midnight(first) and not any(map(_ends_at_midnight, before.rows)):
            with suppress(DocumentError):
                days = [group.fields({}).value(Date, each.rows[0].get("flow_date"), "") for each in (before, group)]
                if days[1] - days[0] == timedelta(1):
                    cells = [*first.cells[:index], before.rows[0].get("flow_date"), *first.cells[index + 1 :]]
                    before.rows.append(replace(group.rows.pop(0), cells=cells))
        if group.rows:
            kept.append(group)
            last[name] = group
    return kept


def series_of(group: Group) -> tuple[str, ...]:
    return tuple(map(group.rows[0].get, ("service_point", "channel", "run_at")))


def _ends_at_midnight(row: Row) -> bool:
    found = row.plan.parts.get("interval", {}).get(0, {})
    return (
        "end" in found
        and "start" not in found
        and bool(re.fullmatch(r"(?:0?0|24):00(?::00)?", row.cells[found["end"]]))
    )
