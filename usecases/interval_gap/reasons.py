"""The quarantine reasons that a table gives for a day: beside their intervals, or with times of their own."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from kitcore.layout import Count, Fields, unquote

from . import parser
from .cells import TIMES
from .plan import Plan
from .schema import Reason

_CLOCK = re.compile(r"\d\d?:\d\d")
_NEXT_REASON = re.compile(r"\s?[|;]\s?(?=\d\d?:\d\d)|\n")
# A reason's cells by their fields, and the interval of its row if that is one.
Entry = tuple[Mapping[str, str], int | None]


def entries_in(plan: Plan, cells: Sequence[str], index: int | None) -> Iterator[Entry]:
    # In a table of reasons alone, the times are theirs.
    times = (
        [] if plan.lanes else [each for each in plan.columns.all if each.kind in TIMES and each.role not in plan.own]
    )
    for columns in plan.reasons.values():
        entry = {name: cells[column.index] for name, column in columns.items() if cells[column.index]}
        if "text" in entry or "code" in entry:
            yield {"span": " ".join(cells[column.index] for column in times)} | entry, index


def reasons_of(entries: Iterable[Entry], minutes: Sequence[int], fields: Fields) -> tuple[Reason, ...]:
    """`minutes` has the time at which each interval starts."""
    found: list[Reason] = []
    for entry, index in entries:
        text = entry.get("text", "")
        code = fields.value(Count, entry["code"], "reason code") if "code" in entry else None
        if "first" in entry:
            first, last = (fields.value(Count, entry.get(name, entry["first"]), name) for name in ("first", "last"))
            found.append(Reason(ref=f"{first}-{last}", first=first, last=last, text=fields.mask(text), code=code))
        elif index is not None:
            text, first = fields.mask(" ".join(text.split())), index
            if found and (found[-1].text, found[-1].code, found[-1].last) == (text, code, index - 1):
                first = found.pop().first
            ref = parser.times([*minutes[first : first + 1], *minutes[index : index + 1]])
            found.append(Reason(ref=ref, first=first, last=index, text=text, code=code))
        else:
            timed = (parser.reason(span, fields.mask(unquote(said)), minutes) for span, said in _listed(entry))
            found += [reason.model_copy(update={"code": code}) for reason in timed if reason]
    return tuple(dict.fromkeys(found))


def _listed(entry: Mapping[str, str]) -> list[tuple[parser.Span, str]]:
    """A reason with no times is for all of the day's quarantined intervals."""
    text = entry.get("text", "")
    span = "-".join(time for name in ("span", "start", "end") for time in _CLOCK.findall(entry.get(name, "")))
    lines = [f"{span} {' '.join(text.split())}"] if span else _NEXT_REASON.split(text)
    listed: list[tuple[parser.Span, str]] = []
    for line in filter(None, map(str.strip, lines)):
        opened = parser.reason_line(line)
        if opened or not listed:
            listed.append(opened or ((0, 24 * 60), line))
        else:
            listed[-1] = listed[-1][0], f"{listed[-1][1]} {line}"
    return listed
