"""Helpers for parsers: headings, labelled fields, tables, and dates and amounts as people spell them."""

from .._text import key
from ._columns import Part
from ._fields import Amount, Count, Date, Fields, Flag, Label, Moment, Months, read_value
from ._origin import located
from ._page import Page, entries, pipe_rows, unquote
from ._records import has_fields, records
from ._rows import Row
from ._tables import Group, Tables
from ._values import Spelling, comparable, find_dates, split_moment

__all__ = [
    "Amount",
    "Count",
    "Date",
    "Fields",
    "Flag",
    "Group",
    "Label",
    "Moment",
    "Months",
    "Page",
    "Part",
    "Row",
    "Spelling",
    "Tables",
    "comparable",
    "entries",
    "find_dates",
    "has_fields",
    "key",
    "located",
    "pipe_rows",
    "read_value",
    "records",
    "split_moment",
    "unquote",
]
