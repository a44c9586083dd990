"""One person's changes to one entity. Each gives the entity's latest result, with what moved in `revised`."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any

from ..engine import Ruling
from ..types import AnyUseCase, Change, ConfigError, Doubt, Reading, Result
from ._corrections import Correction, value_at
from ._doubts import OpenDoubt, open_doubts
from ._rows import Row, now, time_key
from ._timeline import Timeline


class Editor:
    """Use it inside one transaction. `run_at` narrows the runs that are meant."""

    def __init__(self, timeline: Timeline, author: str, run_at: datetime | None = None) -> None:
        if not author.strip():
            raise ConfigError("A correction needs its author.")
        self.timeline, self._author, self._run_at = timeline, author, run_at
        self._revised: list[Change] = []

    def label(self, label: str | None, is_meant: Callable[[Reading], bool]) -> Result:
        rows = self.timeline.rows()
        runs = [list(filter(is_meant, row.stored_readings)) for row in rows_at(rows, self._run_at)]
        readings, label = _one_passage(self.timeline.usecase, runs, label)
        last, refs = readings[-1], {reading.ref for reading in readings}
        stored = (reading for row in rows for reading in row.stored_readings)
        twins = {reading.ref for reading in stored if _words(reading) == _words(last)} - refs
        where = {"question": last.question, "subject": last.subject, "text": last.text}
        was = {"old_label": last.label, "old_reader": last.reader, "old_reading": last}
        self._add(label=label, refs=sorted(refs), twins=sorted(twins), **where, **was)
        return self._done()

    def settle(self, doubt: str, way: int) -> Result:
        found = [(row, each) for row, each in self._open() if doubt in (each.id, each.code)]
        if not found:
            raise ConfigError(f"{self.timeline.entity} has no open doubt {doubt!r}. It may have been settled already.")
        ids = list(dict.fromkeys(each.id for _, each in found))
        if len(ids) > 1:
            raise ConfigError(f"Several open doubts have the code {doubt}. Name one by its id: {', '.join(ids)}.")
        if len(found) > 1:
            times = ", ".join(str(each.run_at) for _, each in found)
            raise ConfigError(f"Several runs have that doubt. Name one with run_at or --run-at: {times}.")
        [(row, meant)] = found
        if not 0 <= way <= len(meant.ways):
            raise ConfigError(f"That doubt has {len(meant.ways)} other way(s), and no way {way}.")
        self._rule(row, meant.id, meant.code, meant.reason, way)
        return self._done()

    def accept(self, code: str) -> Result:
        found = {(row, each.id): each.reason for row, each in self._open() if each.code == code}
        for row in rows_at(self.timeline.rows(), self._run_at):
            found |= {(row, each.id): each.reason for each in _warned(row) if each.code == code}
        if not found:
            raise ConfigError(f"No stored run of {self.timeline.entity} has the warning {code!r}.")
        turned = {(each.record_hash, each.doubt) for each in self.timeline.corrections.standing if each.overruled}
        for (row, doubt), reason in found.items():
            if (row.figures, doubt) not in turned:
                self._rule(row, doubt, code, reason, Ruling.STANDS)
        return self._done()

    def set_value(self, row: Row, path: str, old: Any, edits: Mapping[str, Any]) -> Result:
        """`path` is the value's in the answer, and `edits` is the change to the record."""
        copied = value_at(row.parsed(self.timeline.usecase), f"values.{path}")
        value = edits.get(f"values.{path}")
        self._add(path=path, page=row.page, copied=copied, value=value, old_value=old, edits=edits)
        return self._done()

    def undo(self, number: int | None) -> Result:
        corrections = self.timeline.corrections
        standing = [each for each in corrections.standing if number in (None, each.number)]
        if not standing:
            raise ConfigError(
                f"{self.timeline.entity} has no such correction to undo. It may have been undone already."
            )
        corrections.undo(standing[-1], self._author, now())
        return self._done()

    def _open(self) -> Iterator[tuple[Row, OpenDoubt]]:
        self._revised += self.timeline.replay_all()  # a ruling is on a doubt as today's code words it
        rows = self.timeline.rows()
        meant = {row.run_key for row in rows_at(rows, self._run_at)}
        for previous, row in zip([None, *rows], rows, strict=False):
            if row.run_key in meant:
                yield from ((row, doubt) for doubt in open_doubts(self.timeline, row, previous))

    def _rule(self, row: Row, doubt: str, code: str, reason: str, way: int) -> None:
        outcome = {"overruled": code} if way else {"accepted": code}
        run_at = row.result(None).run_at
        self._add(doubt=doubt, reason=reason, way=way, run_at=run_at, record_hash=row.figures, **outcome)

    def _add(self, **what: Any) -> None:
        timeline = self.timeline
        correction = Correction(
            usecase=timeline.usecase.name, id=timeline.entity, author=self._author, at=now(), **what
        )
        timeline.corrections.add(correction)

    def _done(self) -> Result:
        return self.timeline.result(self._revised + self.timeline.replay_all())


def rows_at(rows: Sequence[Row], run_at: datetime | None) -> Sequence[Row]:
    """The rows of one run, or of one day (in UTC) if no time is given."""
    if run_at is None:
        return rows
    wanted = time_key(run_at)
    exact = [row for row in rows if row.run_key == wanted]
    if exact or not wanted.endswith("T00:00:00.000000Z"):
        return exact
    return [row for row in rows if row.run_key[:10] == wanted[:10]]


def _warned(row: Row) -> list[Doubt]:
    """A run's warnings as doubts. One that is harmless now, or hidden behind another, may count later."""
    stated = {(doubt.code, doubt.reason): doubt for doubt in row.record_doubts}
    warnings = row.result(None).warnings
    return [stated.get((each.code, each.message), Doubt(code=each.code, reason=each.message)) for each in warnings]


def _words(reading: Reading) -> tuple[str | None, ...]:
    return reading.question, reading.subject, reading.text


def _one_passage(usecase: AnyUseCase, runs: list[list[Reading]], label: str | None) -> tuple[list[Reading], str]:
    """The one passage that can take this label, as each run has it, and the label as its question spells it."""
    labels = {q.name: {str(name).casefold(): str(name) for name in q.labels} for q in usecase.questions}
    named = [reading for run in runs for reading in run if reading.question in labels]
    if not named:
        raise ConfigError("No stored reading matches.")
    if label is not None:
        runs = [[each for each in run if label.casefold() in labels.get(each.question, ())] for run in runs]
    fitting = [reading for run in runs for reading in run]
    if not fitting:
        known = ", ".join(dict.fromkeys(name for reading in named for name in labels[reading.question].values()))
        raise ConfigError(f"{label!r} is not a label here. The labels are: {known}.")
    if len(set(map(_words, fitting))) > 1 or any(len(run) > 1 for run in runs):
        raise ConfigError(f"Several readings match. Name one of: {'; '.join(dict.fromkeys(map(_named, fitting)))}.")
    own, chosen = labels[fitting[-1].question], label or fitting[-1].label
    if not chosen:
        raise ConfigError(f"That passage has no label to confirm. Give one of: {', '.join(own.values())}.")
    return fitting, own[chosen.casefold()]


def _named(reading: Reading) -> str:
    where = f"ref {reading.ref}, question {reading.question}"
    return f"{where}, subject {reading.subject}" if reading.subject else where
