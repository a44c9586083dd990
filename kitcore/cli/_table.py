"""Results for a person to read: what to do, why, and what is in doubt."""

from __future__ import annotations

import textwrap
from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import datetime, time
from typing import Any

from pydantic_core import to_jsonable_python

from ..engine import doubt_of
from ..monitor import instant
from ..types import Change, Reading, Result, Urgency
from ..worklist import leaves, priority
from ._notes import with_notes
from ._terminal import console, one_line

_COLUMN, _WIDEST = 8, 120
_MOST_DOUBTS, _MOST_FIELDS, _LONGEST_QUOTE = 3, 3, 300
_URGENCY = (("-", "dim"), ("watch", "cyan"), ("soon", "yellow"), ("now", "bold red"))
_STATUS = {"ok": "green", "review": "yellow", "failed": "bold red"}
# A paragraph and its style.
Line = tuple[str, str]


def print_worklist(results: Iterable[Result]) -> None:
    """A row for each entity's latest run, most urgent first. Its earlier runs follow in brief, as their day is past."""
    results, notes = with_notes(results)
    rows: list[list[Result]] = []
    latest: dict[tuple[str | None, str | None], list[Result]] = {}
    for result in sorted(results, key=lambda r: instant(r.run_at).timestamp() if r.run_at else 0, reverse=True):
        row = latest.get((result.usecase, result.id))
        if result.status == "failed" or result.run_at is None or (row and row[0].run_at == result.run_at):
            rows.append([result])
        elif row:
            row.append(result)
            # The later run takes this action as done, so it must not sink to that run's urgency.
            if result.once and not result.already_reported:
                rows.append([result.model_copy(update={"action": f"{result.action} (A later run is listed too.)"})])
        else:
            rows.append(latest.setdefault((result.usecase, result.id), [result]))
    rows.sort(key=lambda row: priority(row[0]))
    _print((first, [*_verdict(first), *(line for run in rest for line in _earlier(run))]) for first, *rest in rows)
    for note in notes:
        console().print(one_line(note), style="yellow")


def print_runs(results: Sequence[Result]) -> None:
    """Every run in full, in the order given, with the readings that `kitcore correct` can change."""
    _print((result, [*_verdict(result, full=True), *map(_reading, result.readings)]) for result in results)


def _print(rows: Iterable[tuple[Result, list[Line]]]) -> None:
    """Laid out here because a rich table measures every cell first, which takes minutes for a large run."""
    from rich.text import Text

    out, margin = console(), " " * 2 * _COLUMN
    width = max(20, min(out.width, _WIDEST) - len(margin))
    wrapper, whole = (textwrap.TextWrapper(width, break_on_hyphens=False, break_long_words=b) for b in (True, False))
    for number, (result, lines) in enumerate(rows):
        if not number:
            out.print(f"{'WHEN':{_COLUMN}}{'STATUS':{_COLUMN}}WHAT TO DO, AND WHY", style="bold", soft_wrap=True)
        word, style = _URGENCY[max(Urgency.NONE, min(result.urgency, Urgency.NOW))]
        text = Text.assemble((f"{word:{_COLUMN}}", style), (f"{result.status:{_COLUMN}}", _STATUS[result.status]))
        title = ", ".join(filter(None, (result.id or result.source, result.usecase, when(result.run_at))))
        # An id or a path stays whole, so that it can be copied.
        wrapped = [(part, "bold") for part in whole.wrap(one_line(title))]
        wrapped += [(part, style) for line, style in lines for part in wrapper.wrap(one_line(line))]
        for index, (part, style) in enumerate(wrapped):
            text.append(margin if index else "").append(part, style).append("\n")
        out.print(text, soft_wrap=True)


def _verdict(result: Result, *, full: bool = False) -> Iterator[Line]:
    if result.error:
        yield result.error if result.id else result.error.removeprefix(f"{result.source}: "), "red"
    yield result.action, ""
    if result.answer is not None and (full or not result.steps):
        yield from _answer(result)
    if result.steps:
        yield "Why: " + " ".join(result.steps), "dim"
    if result.changes:
        yield "Since the previous run: " + "; ".join(map(moved, result.changes)) + ".", "dim"
    yield from _doubts(result)
    yield from _warnings(result, said={doubt.reason for doubt in result.review})


def _answer(result: Result) -> Iterator[Line]:
    answer = result.model_dump(mode="json", include={"answer"}, by_alias=False)["answer"]
    if result.steps or not result.reader:
        yield (
            "Answer: " + ", ".join(f"{path} {shown_value(leaf)}" for path, leaf in leaves(answer)),
            "dim" if result.action else "",
        )
        return
    # A schema's values are all that there is to read, so each field and each item of a list has a line.
    doubted = {doubt.field for doubt in result.review}
    for path, value in _parts(answer):
        found = dict(leaves(value))
        marks = {name: " (?)" for name in found if ".".join(filter(None, (path, name))) in doubted}
        text = ", ".join(f"{name} {shown_value(leaf)}{marks.get(name, '')}".lstrip() for name, leaf in found.items())
        yield f"{path}: {text}", "yellow" if marks else ""


def _parts(answer: Any) -> Iterator[tuple[str, Any]]:
    for name, value in answer.items() if isinstance(answer, dict) else [("", answer)]:
        if value and isinstance(value, list):
            yield from ((f"{name}.{index}".removeprefix("."), item) for index, item in enumerate(value))
        else:
            yield name or "answer", value


def _earlier(result: Result) -> Iterator[Line]:
    status = " (review)" if result.status == "review" else ""
    yield f"Earlier, {when(result.run_at)}{status}: {result.action or ' '.join(result.steps)}", "dim"
    yield from _warnings(result)


def _warnings(result: Result, said: Collection[str] = ()) -> Iterator[Line]:
    return ((f"Warning ({w.code}): {w.message}", "yellow") for w in result.warnings if w.message not in said)


def _doubts(result: Result) -> Iterator[Line]:
    fields: dict[str, list[str]] = {}
    for doubt in result.review:
        fields.setdefault(doubt.reason, []).append(doubt.field)
    codes, quoted = {warning.message: f" ({warning.code})" for warning in result.warnings}, set[str]()
    listed = [reason for number, reason in enumerate(fields) if number < _MOST_DOUBTS or reason in codes]
    for reason in listed:
        names = fields[reason]
        more = f" and {len(names) - _MOST_FIELDS} more" if len(names) > _MOST_FIELDS else ""
        yield f"Check{codes.get(reason, '')}: {reason} In doubt: {', '.join(names[:_MOST_FIELDS])}{more}.", "yellow"
        text = next((r.text for r in result.readings if not r.settled and doubt_of(r).reason == reason), None)
        if text and text not in quoted:
            quoted.add(text)
            yield f'"{text}"' if len(text) <= _LONGEST_QUOTE else f'"{text[:_LONGEST_QUOTE]}..."', "italic"
    if len(fields) > len(listed):
        yield f"{len(fields) - len(listed)} more to check; --format csv lists them all.", "yellow"


def _reading(reading: Reading) -> Line:
    where = {"ref": reading.ref, "question": reading.question, "subject": reading.subject}
    how = f"{reading.label or 'no label'}{'' if reading.settled else ', unsure'}, by {reading.reader}"
    named = ", ".join(f"{name} {value}" for name, value in where.items() if value)
    return f'Reading ({named}): {how}. "{reading.text}"', "dim" if reading.settled else "yellow"


def shown_value(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "none" if value in (None, [], {}) else str(to_jsonable_python(value))


def moved(change: Change) -> str:
    if isinstance(change.old, dict) or isinstance(change.new, dict):
        return f"{change.field} {'is gone' if change.new is None else 'is new'}"
    return f"{change.field} {shown_value(change.old)} -> {shown_value(change.new)}"


def when(moment: datetime | None) -> str:
    if moment is None:
        return ""
    return f"{moment:%Y-%m-%d}" if moment.time() == time() else f"{moment:%Y-%m-%d %H:%M %Z}".rstrip()
