"""Helpers for parsers: headings, labelled fields, tables, and dates and amounts as people spell them."""

from ..types import key
from ._align import Aligner
from ._columns import Part
from ._fields import Amount, Count, Date, Fields, Flag, Label, Moment, Months, read_value
from ._figures import Figures, Match
from ._page import Page, entries, pipe_rows, unquote
from ._parser import UseCaseParser, check_whole, found, located
from ._records import has_fields, records
from ._rows import Row, as_page
from ._tables import Group, Tables
from ._values import Spelling, comparable, find_dates, parse_moment, split_moment

__all__ = [
    "Aligner",
    "Amount",
    "Count",
    "Date",
    "Fields",
    "Figures",
    "Flag",
    "Group",
    "Label",
    "Match",
    "Moment",
    "Months",
    "Page",
    "Part",
    "Row",
    "Spelling",
    "Tables",
    "UseCaseParser",
    "as_page",
    "check_whole",
    "comparable",
    "entries",
    "find_dates",
    "found",
    "has_fields",
    "key",
    "located",
    "parse_moment",
    "pipe_rows",
    "read_value",
    "records",
    "split_moment",
    "unquote",
]
