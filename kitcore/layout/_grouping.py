"""Which rows are one record. They are sorted by name and then back, so only one name's rows are held at a time."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import replace
from datetime import date, datetime, time
from functools import cached_property
from itertools import chain, groupby
from operator import itemgetter
from typing import Any

from ..spool import in_order
from ..types import DocumentError, instant
from ._file import File
from ._rows import Row
from ._values import quoted

MOST_SHARED_ROWS = 5_000_000
# A row is left out by the rulebook, or joins records that others lead, or leads one. A name's rows sort so.
_SKIPPED, _JOINS, _LEADS = range(3)
# A row's name, its role and its position in the file.
_Entry = tuple[str, int, int, Any]
# A record's place in the order, and its rows.
_Record = tuple[int, list[Row]]


class Grouping:
    def __init__(self, file: File) -> None:
        self.file, self.meaning = file, file.meaning
        self.by, self.when, self.needs = file.tables.by, file.tables.when, file.tables.needs
        main = [plan for plan in file.store.plans if plan.main]
        dating = {name for plan in main for name in self.when if name in plan.own}
        self._leading = {plan for plan in main if dating <= plan.own.keys()} or set(main or file.store.plans)
        self._has_main, self._has_names = bool(main), file.survey.has(self.by)
        self._is_stated = any(name in file.store.above for name in self.when)
        self._work = 0

    def records(self) -> Iterator[list[Row]]:
        """In the order of their first rows. Rows that belong to none come last."""
        skipped = ((name, _SKIPPED, 0, None) for name in self.file.skipped)
        entries = in_order(chain(skipped, self._entries()), key=itemgetter(0, 1))
        found = chain.from_iterable(self._gather(each) for _, each in groupby(entries, key=itemgetter(0)))
        return map(itemgetter(1), in_order(found, key=itemgetter(0)))

    def _entries(self) -> Iterator[_Entry]:
        for position, row in enumerate(self.file.store.rows):
            name = row.get(self.by).casefold()
            if self._leads(row, name):
                yield name, _LEADS, position, row
            elif name:
                yield name, _JOINS, position, row
            elif self._is_implied(row):
                yield self._names[0], _JOINS, position, row
            else:
                yield "", _JOINS, position, row

    def _is_implied(self, row: Row) -> bool:
        """In a file of one record, a second table need not name it."""
        return self.by not in row.plan.own and bool(row.plan.parts or row.plan.contacts) and len(self._names) == 1

    @cached_property
    def _names(self) -> list[str]:
        """Those of the first two records."""
        names: list[str] = []
        for row in self.file.store.rows:
            name = row.get(self.by).casefold()
            if name not in names and self._leads(row, name):
                names.append(name)
            if len(names) == 2:
                break
        return names

    def _leads(self, row: Row, name: str) -> bool:
        if row.plan not in self._leading:
            return False
        # The run may be stated above one table only, and the others then belong to it.
        if self._is_stated and not any(each in row.plan.own or each in row.above for each in self.when):
            return False
        return not (name and self.needs and row.plan.parts and self._is_adrift(row))

    def _is_adrift(self, row: Row) -> bool:
        """Whether the row may be one of several of its record, but does not say of which run."""
        own, parts = row.plan.own, row.plan.parts
        when = [name for name in self.when if name in own]
        is_bare = when and not any(row.cells[index] for name, index in own.items() if name != self.by)
        is_unclear = parts.keys() - {self.file.tables.prose} and (
            row.fault or any(isinstance(self.meaning(name, row.get(name)), str) for name in when)
        )
        return bool(is_bare or is_unclear) and any(any(row.entries(part)) for part in parts)

    def _gather(self, entries: Iterable[_Entry]) -> Iterator[_Record]:
        """The records of one name."""
        runs: dict[Hashable, _Record] = {}
        joining: list[tuple[int, Row]] = []
        is_skipped = False
        for name, role, position, row in entries:
            if role == _SKIPPED:
                is_skipped = True
            elif role == _JOINS:
                joining.append((position, row))
            else:
                run = self._run(row, name)
                if run is None and not joining:
                    yield position, [row]
                else:
                    runs.setdefault(position if run is None else run, (position, []))[1].append(row)
        for position, row in joining:
            yield from self._join(position, row, runs, is_skipped)
        # The earliest run takes the first of their places, so that its failure is known to the runs after it.
        in_time = (runs[run][1] for run in sorted(runs, key=_moment))
        yield from zip((position for position, _ in runs.values()), in_time, strict=True)

    def _run(self, row: Row, name: str) -> Hashable:
        """What the leading rows of one record share. `None` is for a row that is a record by itself."""
        if self._has_names and not name:
            row.fault = row.fault or f"{self.by}: has no value"
            return None
        if self.when:
            return tuple([self.meaning(each, row.get(each)) if row.get(each) else None for each in self.when])
        if name and not self._has_main:
            return ()
        return tuple(map(row.get, row.plan.own)) if name and row.plan.parts else None

    def _join(self, position: int, row: Row, runs: Mapping[Any, _Record], is_skipped: bool) -> Iterator[_Record]:
        """Adds the row to its records, or gives it as one of its own."""
        name = row.get(self.by)
        owners = runs if name or self._is_implied(row) else {}
        self._work += len(owners)
        if self._work > MOST_SHARED_ROWS:
            raise DocumentError("shares too many rows between the runs of one record; split it by run")
        found = self._narrowed(row, owners)
        for _, rows in found:
            rows.append(row)
        row.shared = len(found) > 1
        if found:
            return
        after_all = len(self.file.store.rows) + position
        if row.plan in self._leading:
            yield after_all, [row]
        elif not is_skipped and (row.plan.parts or row.fault or row.plan.own.keys() != {self.by}):
            lack = f"{quoted(name)} matches no row of the main table" if name else "has no value"
            yield after_all, [replace(row, fault=row.fault or f"{self.by}: {lack}")]

    def _narrowed(self, row: Row, owners: Mapping[Any, _Record]) -> list[_Record]:
        runs = list(owners)
        for index, name in enumerate(self.when):
            text = row.get(name)
            if not text or row.fault:
                continue
            value = self.meaning(name, text)
            if isinstance(value, str) and self.needs and owners:
                row.fault = f"{name}: {quoted(text)} is not a date"
                break
            dated = [run for run in runs if isinstance(run, tuple)]
            runs = [run for run in dated if run[index] in (value, None)]
            if not runs and ":" not in text:
                runs = [run for run in dated if _day(run[index]) == _day(value)]
        return [owners[run] for run in runs]


def _moment(run: Hashable) -> float:
    """A run whose time cannot be read may be the first."""
    for value in run if isinstance(run, tuple) else ():
        if isinstance(value, date):
            return instant(value if isinstance(value, datetime) else datetime.combine(value, time())).timestamp()
    return -math.inf


def _day(value: object) -> object:
    return value.date() if isinstance(value, datetime) else value
