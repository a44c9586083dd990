"""The rows under one header. They stay in their table, which may be on disk, so each use of them is a pass."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, islice, repeat
from typing import Protocol, TypeVar

from kitcore.types import Broken, Marked, Table

T = TypeVar("T")
Row = tuple[int, Sequence[str]]
Step = Callable[[Iterable[Row]], Iterator[Row]]
# How many cells are worked on at once, and how many rows are fetched.
BATCH, _SLICE = 4096, 256
_TOO_WIDE = "has more cells than its header; put quotes round a value that holds the delimiter"


@dataclass
class Above:
    """What the lines over a table say of all its rows."""

    fields: dict[str, str] = field(default_factory=dict)
    personal: list[tuple[str, str]] = field(default_factory=list)
    # Under labels that are not known: the longest code, which may be the meter's, and the dates.
    code: str = ""
    dates: list[str] = field(default_factory=list)


class _Indexed(Protocol):
    index: int


class Batch:
    """Some rows, which can also be taken by the column."""

    def __init__(self, rows: Sequence[Row]) -> None:
        self.numbers = [number for number, _ in rows]
        self.rows = [cells for _, cells in rows]
        flat, width = list(chain.from_iterable(self.rows)), len(self.rows[0])
        self.columns = [flat[index::width] for index in range(width)]

    def under(self, columns: Iterable[_Indexed | None]) -> list[Sequence[str]]:
        return [self.columns[column.index] for column in columns if column]

    def cells(self, columns: Iterable[_Indexed | None]) -> Iterator[tuple[str, ...]]:
        """Each row's cells in these columns."""
        picked = self.under(columns)
        return zip(*picked, strict=True) if picked else repeat((), len(self.rows))

    def each(self, function: Callable[..., T], columns: Iterable[_Indexed | None]) -> Iterator[T]:
        """The function of each row's cells in these columns."""
        picked = self.under(columns)
        return map(function, *picked) if picked else repeat(function(), len(self.rows))


@dataclass(eq=False, slots=True)
class Block:
    table: Table
    sheet: str
    labels: tuple[str, ...]
    above: Above
    # Its place among the file's blocks.
    index: int = 0
    # Where in the table each run of its rows starts and stops, and what is done to them on their way out.
    spans: list[list[int]] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)
    # By why rows cannot be read: the first one's number, and how many there are.
    faults: dict[str, tuple[int, int]] = field(default_factory=dict)
    # By a row's number: what it shows a person beside its values.
    marks: dict[int, str] = field(default_factory=dict)
    # The columns whose words the rulebook translates, and those that tell a row of values from the row of its flags.
    translated: set[int] = field(default_factory=set)
    row_kinds: set[int] = field(default_factory=set)

    def place(self, number: int) -> str:
        return f"{self.sheet}, row {number}" if self.sheet else f"row {number}"

    def keep(self, position: int) -> None:
        if self.spans and self.spans[-1][1] == position:
            self.spans[-1][1] += 1
        else:
            self.spans.append([position, position + 1])

    def add(self, position: int, number: int, cells: Sequence[str]) -> None:
        width = len(self.labels)
        if isinstance(cells, Marked):
            self.marks[number] = cells.mark
        if isinstance(cells, Broken) or any(cells[width:]):
            cause = cells.cause if isinstance(cells, Broken) else _TOO_WIDE
            first, count = self.faults.get(cause, (number, 0))
            self.faults[cause] = first, count + 1
            return
        if len(cells) != width and not self.steps:
            self.steps.append(partial(_fitted, width=width))
        self.keep(position)

    def rows(self) -> Iterator[Row]:
        starts = ((start, stop) for first, stop in self.spans for start in range(first, stop, _SLICE))
        rows: Iterator[Row] = chain.from_iterable(
            self.table.rows[start : min(start + _SLICE, stop)] for start, stop in starts
        )
        for step in self.steps:
            rows = step(rows)
        return rows

    def batches(self, step: Step = iter) -> Iterator[Batch]:
        rows, size = step(self.rows()), BATCH // len(self.labels) + 1
        return map(Batch, iter(lambda: list(islice(rows, size)), []))


def _fitted(rows: Iterable[Row], width: int) -> Iterator[Row]:
    return ((number, (*cells[:width], *[""] * (width - len(cells)))) for number, cells in rows)
