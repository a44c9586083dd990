"""A file's rows, which wait on disk if they are many, and what one pass over them shows of their columns."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import islice

from ..spool import Spool
from ._columns import Plan
from ._respell import Edit, Habits
from ._rows import Row
from ._survey import Column

_BATCH = 1024


class Store:
    """`describe` makes the column at an index of a plan. There is one for each heading and field."""

    def __init__(self, rows: Iterable[Row], describe: Callable[[Plan, int], Column]) -> None:
        self._describe = describe
        self.plans: dict[Plan, list[Column]] = {}
        self.replace(rows)

    @property
    def columns(self) -> list[Column]:
        return list(self.by_key.values())

    def replace(self, rows: Iterable[Row]) -> None:
        """Keep these rows, and survey their columns afresh. A header keeps its columns though its rows all go."""
        self.rows = Spool[Row]()
        self.by_key: dict[tuple[str, str, bool, int], Column] = {}
        self.habits: dict[Column, Habits] = {}
        # The names of the fields that are stated above the tables, and how their values are written.
        self.above: dict[str, None] = {}
        self.habits_above = Habits()
        # The last row under each header, with its position.
        self.last: dict[Plan, tuple[int, Row]] = {}
        self.plans = {plan: self._columns_of(plan) for plan in self.plans}
        rows = iter(rows)
        for batch in iter(lambda: list(islice(rows, _BATCH)), []):
            self._take(batch)

    def edit(self, edits: Sequence[tuple[Column, Edit]]) -> None:
        """Rewrite each cell of these columns. Quotes still give what the file has."""
        if edits:
            by_plan = {plan: [(each.at[plan], edit) for each, edit in edits if plan in each.at] for plan in self.plans}
            self.replace(_edited(self.rows, by_plan))

    def _take(self, batch: Sequence[Row]) -> None:
        under: dict[Plan, list[Sequence[str]]] = {}
        for position, row in enumerate(batch, len(self.rows)):
            under.setdefault(row.plan, []).append(row.cells)
            self.last[row.plan] = position, row
        # A column at a time, which is many times quicker than a cell at a time.
        for plan, lines in under.items():
            if plan not in self.plans:
                self.plans[plan] = self._columns_of(plan)
            for column, cells in zip(self.plans[plan], zip(*lines, strict=False), strict=False):
                column.take(cells)
                self.habits[column].take(set(cells))
        stated = dict.fromkeys(pair for row in batch for pair in row.above.items())
        self.above |= dict.fromkeys(name for name, _ in stated)
        self.habits_above.take(text for _, text in stated)
        self.rows.extend(batch)

    def _columns_of(self, plan: Plan) -> list[Column]:
        columns, seen = [], Counter[str]()
        for index, label in enumerate(plan.labels):
            seen[label] += 1
            column = self._describe(plan, index)
            column = self.by_key.setdefault((label, column.field, plan.main, seen[label]), column)
            column.source, column.at[plan] = self.rows, index
            self.habits.setdefault(column, Habits())
            columns.append(column)
        return columns


def _edited(rows: Iterable[Row], edits: Mapping[Plan, Sequence[tuple[int, Edit]]]) -> Iterator[Row]:
    for row in rows:
        row.written = row.written or row.cells
        cells = row.cells = list(row.cells)
        for index, edit in edits[row.plan]:
            cells[index] = edit(cells[index])
        yield row
