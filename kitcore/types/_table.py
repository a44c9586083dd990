"""A table as it was saved, and what its file format knows of a row or cell beyond its text."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple


class Table(NamedTuple):
    """A sheet or delimited file, title rows and all. Each row has its number in the file."""

    name: str
    rows: Sequence[tuple[int, Sequence[str]]]


class Number(str):
    """A value that was stored as a number, so its point is a decimal point whatever the rulebook says."""

    __slots__ = ()


class Formatted(Number):
    """A workbook's number that is shown otherwise, as 0.075 is by "7.5%". Its text keeps the currency shown."""

    shown: str


class Header(list[str]):
    """A row that is known to hold column names, such as the keys of a JSON line."""


class Broken(list[str]):
    """A row that could not be cut into cells. They are a best guess, which serves to find its record."""

    def __init__(self, cells: Iterable[str], cause: str) -> None:
        super().__init__(cells)
        self.cause = cause


class Marked(list[str]):
    """A row that shows a person more than its values. `mark` says what, as in "a comment"."""

    def __init__(self, cells: Iterable[str], mark: str) -> None:
        super().__init__(cells)
        self.mark = mark


class Hidden(Marked):
    """A row that a person who opens the workbook does not see, since it or its sheet is hidden."""

    def __init__(self, cells: Iterable[str]) -> None:
        super().__init__(cells, "why cells are hidden")
