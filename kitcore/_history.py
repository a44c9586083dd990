"""A desk's side of the store: look at what is there, and correct it."""

from __future__ import annotations

import itertools
import json
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import date, datetime
from pathlib import Path
from typing import Any, Self

from pydantic_core import to_jsonable_python

from . import registry
from ._options import as_moment
from .engine import Trail
from .extract import Filled, SchemaCase
from .rulebooks import rulebooks
from .store import (
    Book,
    Catalogue,
    Correction,
    Editor,
    Filter,
    OpenDoubt,
    Row,
    Timeline,
    as_reported,
    code_digest,
    connect,
    holding_up,
    is_url,
    now,
    revisions,
    rows_at,
    time_key,
    unreported,
    value_at,
)
from .types import (
    AnyUseCase,
    ConfigError,
    Doubt,
    Notice,
    PathLike,
    Reading,
    Result,
    StoreError,
    UseCaseRef,
)
from .worklist import leaves

When = str | date | datetime | None
_BATCH = 500
_RULES_CHANGED = Doubt(
    code="rules_changed",
    reason="The use case has been edited, and no longer gives this verdict. `kitcore history --recompute` renews it.",
)


class History:
    """An existing state file. `usecase` adds use cases that are not installed, or picks one where ids collide.

    `schema` does the same for what was read with `schema=`.
    """

    def __init__(
        self, state: PathLike, *, usecase: UseCaseRef | Sequence[UseCaseRef] | None = None, schema: Any = None
    ) -> None:
        if not is_url(state) and not os.path.exists(state):
            raise StoreError(f"{state} does not exist. `kitcore read --state FILE` makes it.")
        chosen = registry.chosen(usecase)
        if schema is not None:
            chosen.append(SchemaCase(schema))
        self._chosen = {found.name: found for found in chosen}
        self._usecases = {**registry.installed(), **self._chosen}
        self._code = {name: code_digest(found) for name, found in self._usecases.items()}
        self._db = connect(state)
        self._catalogue = Catalogue(self._db)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc_info: object) -> None:
        self.close()

    def close(self) -> None:
        self._db.close()

    def runs(self, id: str, *, usecase: str | None = None) -> list[Result]:
        """One entity's results, oldest first. The start of an id will do if only one entity has it."""
        return self._results(self._catalogue.runs(*self._find(id, usecase)))

    def worklist(self, *, limit: int | None = None, offset: int = 0, **filters: Any) -> list[Result]:
        """Each entity's latest result, most urgent first. The filters are those of `count`."""
        return self._results(self._catalogue.latest(_filter(**filters), limit, offset))

    def count(
        self,
        *,
        usecase: str | None = None,
        status: str | None = None,
        changed: bool = False,
        waiting: bool = False,
        search: str | None = None,
        overdue_at: When = None,
    ) -> int:
        """How many entities match. `waiting` is `review` with a doubt still to settle. `search` is a part of the id."""
        return self._catalogue.count(Filter(usecase, status, changed, waiting, search, as_moment(overdue_at)))

    def overdue(self, as_of: When = None) -> list[Result]:
        """The latest result of each open entity whose next run should have come by `as_of`, by default now."""
        return self.worklist(overdue_at=as_of or now())

    def usecases(self) -> list[str]:
        """The names of the use cases and schemas that have a stored run."""
        return self._catalogue.usecases()

    def can_judge(self, result: Result) -> bool:
        """Whether its use case or schema is at hand, which `doubts` and every correction need."""
        return result.usecase in self._usecases

    def trail(self, result: Result) -> Trail:
        """The file that this run was read from, and the digest of its text, as far as they are known."""
        rows = self._catalogue.runs(result.id or "", result.usecase or "")
        own = (
            Trail(row.source, row.provenance.file, row.page) for row in rows if row.run_key == time_key(result.run_at)
        )
        return next(own, Trail(result.source))

    def failures(self) -> list[Result]:
        """What failed the last time that its file was read."""
        return self._catalogue.failures()

    def dismiss(self, source: str) -> None:
        """Drop a failure from the list, as when its file has been dealt with by hand."""
        with self._db.transaction(source):
            self._catalogue.dismiss(source)

    def owed(self) -> list[Result]:
        """The results whose once-only action nobody has had yet."""
        rows = [row for row in self._catalogue.owed() if not self._chosen or row.usecase in self._chosen]
        results = []
        for row, result in zip(rows, self._results(rows), strict=True):
            warnings = [*result.warnings, unreported(row)] if row.once else result.warnings
            results.append(result.model_copy(update={"changed": True, "warnings": warnings}))
        return results

    def checked(self, result: Result) -> Result:
        """The result, with `already_reported` set if its action has been reported since it was handed over."""
        report = result.once and not result.already_reported and self._catalogue.report_of(result)
        return as_reported(result.model_copy(update={"changed": False}), report) if report else result

    def mark_reported(self, results: Iterable[Result]) -> None:
        """Say that somebody now has these results. It goes with `defer_reporting=True`."""
        news = (result for result in results if result.status != "failed" and (result.changed or result.once))
        for batch in iter(lambda: list(itertools.islice(news, _BATCH)), []):
            with self._db.transaction(*(result.id or "" for result in batch)):
                for result in batch:
                    self._catalogue.deliver(result)

    def doubts(self, id: str, *, run_at: When = None, usecase: str | None = None) -> list[OpenDoubt]:
        """What `settle` can rule on to bring a run, by default the latest, out of review."""
        timeline = self._timeline(id, usecase)
        rows = timeline.rows()
        meant = rows_at(rows, as_moment(run_at, "run_at"))
        if not meant:
            raise ConfigError(f"{timeline.entity} has no run at {run_at}.")
        return holding_up(timeline, self._renewed(timeline, rows[: rows.index(meant[-1]) + 1]))

    def correct(
        self,
        id: str,
        label: str | None = None,
        *,
        author: str,
        ref: str | None = None,
        question: str | None = None,
        subject: str | None = None,
        run_at: When = None,
        usecase: str | None = None,
    ) -> Result:
        """Give a reading its right label, or with no label confirm it. The keywords must single out one passage.

        Returns the entity's latest result, with every verdict that moved in `revised`.
        """

        def is_meant(reading: Reading) -> bool:
            wanted = ((ref, reading.ref), (question, reading.question), (subject, reading.subject))
            return all(given in (None, actual) for given, actual in wanted)

        with self._editor(id, usecase, author, run_at) as editor:
            return editor.label(label, is_meant)

    def settle(
        self, id: str, doubt: str, *, author: str, way: int = 0, run_at: When = None, usecase: str | None = None
    ) -> Result:
        """Rule on one doubt, by its id or code. With `way` 0 the answer stands, and 1 is the first of its `ways`."""
        with self._editor(id, usecase, author, run_at) as editor:
            return editor.settle(doubt, way)

    def accept(self, id: str, code: str, *, author: str, run_at: When = None, usecase: str | None = None) -> Result:
        """Record that the answer stands despite each doubt or warning that has this code now, such as `missed_run`."""
        with self._editor(id, usecase, author, run_at) as editor:
            return editor.accept(code)

    def set_value(
        self, id: str, path: str, text: str | None = None, *, author: str, usecase: str | None = None
    ) -> Result:
        """Under `schema=`, set the value at a dotted path from what a person typed, or with no text confirm it."""
        with self._editor(id, usecase, author) as editor:
            timeline = editor.timeline
            case, row = timeline.usecase, timeline.rows()[-1]
            if not isinstance(case, SchemaCase):
                raise ConfigError(f"{timeline.entity} was not read with a schema. Mend its file, and read it again.")
            verdict = timeline.verdict(row, None)
            record = verdict.record
            assert isinstance(record, Filled)
            given = to_jsonable_python(verdict.decision.answer, by_alias=False, round_trip=True)  # nothing computed
            if path not in dict(leaves(given)):
                raise ConfigError(f"There is no single value to set at {path!r}. `kitcore history ID` shows the paths.")
            old = value_at(record, f"values.{path}")
            if text is not None:
                edits = case.change(record, path, text)
            else:
                edits = {} if old is None else {f"values.{path}": old}  # a default is no part of the record
            return editor.set_value(row, path, old, edits)

    def undo(self, id: str, number: int | None = None, *, author: str, usecase: str | None = None) -> Result:
        """Take back the correction with this number, by default the last that stands. It stays on record."""
        with self._editor(id, usecase, author) as editor:
            return editor.undo(number)

    def renew(self, id: str, *, usecase: str | None = None) -> Result:
        """Judge one entity's runs again by today's code, each under the rulebook that it has."""
        timeline = self._timeline(id, usecase)
        with self._db.transaction(timeline.entity):
            return timeline.result(timeline.replay_all())

    def recompute(self, rulebook: PathLike | Mapping[str, Any] | None = None, *, id: str | None = None) -> list[Result]:
        """Judge stored runs again under this rulebook. Returns the latest result of each entity that moved."""
        books = rulebooks(self._usecases.values(), rulebook)
        entities = [self._find(id, None)] if id else self._catalogue.entities()
        moved = []
        for entity, name in entities:
            if not self._wants(name):
                continue
            timeline = Timeline(self._db, self._usecase(name), entity)
            with self._db.transaction(entity):
                changes = timeline.replay_all(Book.keep(books[name], self._db))
                if changes:
                    moved.append(timeline.result(changes))
        return moved

    def corrections(self, id: str | None = None, *, usecase: str | None = None) -> list[Correction]:
        """Every correction, or one entity's, oldest first within each entity. Those undone have `undone_at`."""
        return self._catalogue.corrections(self._find(id, usecase) if id else None)

    def export_examples(self, path: PathLike) -> int:
        """Write each corrected passage with its latest label, as a file for `examples=`. Returns how many."""
        labels = (each for each in self.corrections() if each.label and not each.undone_at)
        latest = {(each.question, each.subject, each.text): each for each in sorted(labels, key=lambda each: each.at)}
        keys = {"question", "subject", "text", "label"}
        lines = [json.dumps({"v": 1} | each.model_dump(include=keys), ensure_ascii=False) for each in latest.values()]
        if os.path.exists(path) and os.path.exists(self._db.where) and os.path.samefile(path, self._db.where):
            raise ConfigError(f"{path} is the state file itself. Name another file.")
        try:
            Path(path).write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
        except OSError as error:
            raise StoreError(f"Cannot write {path}: {error.strerror}.") from None
        return len(lines)

    def prune(self, before: str | date | datetime, *, dry_run: bool = False) -> list[tuple[str, str]]:
        """Delete the settled entities whose last run is before then. Returns the id and use case of each."""
        moment = as_moment(before, "before")
        assert moment is not None
        found = [entity for entity in self._catalogue.settled(moment) if self._wants(entity[1])]
        if dry_run:
            return found
        pruned = []
        for start in range(0, len(found), _BATCH):
            batch = found[start : start + _BATCH]
            with self._db.transaction(*(entity for entity, _ in batch)):
                for entity in batch:
                    if self._catalogue.settled(moment, entity):  # a run may have come since
                        self._catalogue.prune(entity)
                        pruned.append(entity)
        with self._db.transaction():
            self._catalogue.prune_failures(moment)
        self._db.compact()
        return pruned

    def forget(self, id: str, *, usecase: str | None = None) -> None:
        """Delete all that is stored of the entity with exactly this id."""
        entity = self._find(id, usecase)
        if entity[0] != id:
            raise ConfigError(f"No entity has the id {id!r}. To forget {entity[0]}, give the whole of its id.")
        with self._db.transaction(id):
            self._catalogue.forget(entity)
        self._db.compact()

    def _results(self, rows: Sequence[Row]) -> list[Result]:
        # A row from the first release does not say which code judged it.
        edited = {row[:2] for row in rows if row.rules and row.rules != self._code.get(row.usecase, row.rules)}
        outdated = {key for entity, name in edited for key in self._outdated(entity, name)}
        results = [row.result(self._usecases.get(row.usecase)) for row in rows]
        return [_in_doubt(each) if row[:3] in outdated else each for row, each in zip(rows, results, strict=True)]

    def _outdated(self, entity: str, name: str) -> list[tuple[object, ...]]:
        """The keys of the entity's runs to which today's code gives another verdict."""
        timeline = Timeline(self._db, self._usecases[name], entity)
        rows = timeline.rows()
        try:
            return [old[:3] for old, new in timeline.rejudged(rows, None) if revisions(old, new)]
        except Exception:  # the edit may have broken the rules, and what is stored must still show
            return [row[:3] for row in rows]

    def _renewed(self, timeline: Timeline, rows: list[Row]) -> list[Row]:
        """The rows as today's code would store them."""
        return [new for _, new in timeline.rejudged(rows, None)] if any(map(timeline.is_stale, rows)) else rows

    def _find(self, id: str, usecase: str | None) -> tuple[str, str]:
        found: list[tuple[str, str]] = []
        for exact in (True, False):
            if not found:
                found = [pair for pair in self._catalogue.entities(id, exact=exact) if usecase in (None, pair[1])]
        found = [pair for pair in found if pair[1] in self._chosen] or found
        if len(found) == 1:
            return found[0]
        if not found:
            raise ConfigError(f"{self._db.where} has no entity {id!r}.")
        raise ConfigError(f"{id!r} could be any of: {', '.join(f'{e} ({u})' for e, u in found[:10])}. Give more of it.")

    def _wants(self, name: str) -> bool:
        return not self._chosen or name in self._chosen

    def _usecase(self, name: str) -> AnyUseCase:
        if name not in self._usecases:
            raise ConfigError(f"The use case {name!r} is not installed. Name its file with --usecase, or --schema.")
        return self._usecases[name]

    def _timeline(self, id: str, usecase: str | None) -> Timeline:
        entity, name = self._find(id, usecase)
        return Timeline(self._db, self._usecase(name), entity)

    @contextmanager
    def _editor(self, id: str, usecase: str | None, author: str, run_at: When = None) -> Iterator[Editor]:
        editor = Editor(self._timeline(id, usecase), author, as_moment(run_at, "run_at"))
        with self._db.transaction(editor.timeline.entity):
            yield editor


def _filter(overdue_at: When = None, **filters: Any) -> Filter:
    return Filter(overdue_at=as_moment(overdue_at), **filters)


def _in_doubt(result: Result) -> Result:
    warning = Notice(code=_RULES_CHANGED.code, message=_RULES_CHANGED.reason)
    doubted = {"status": "review", "review": [_RULES_CHANGED, *result.review], "warnings": [warning, *result.warnings]}
    return result.model_copy(update=doubted)
