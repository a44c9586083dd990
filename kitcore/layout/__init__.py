"""Helpers for parsers: headings, labelled fields, and dates and amounts as people spell them."""

from .._text import key
from ._fields import Amount, Count, Date, Fields, Flag, Label, Moment, Months, has_fields, read_value, records
from ._page import Page, entries, pipe_rows, unquote
from ._values import Spelling, comparable, find_dates, split_moment

__all__ = [
    "Amount",
    "Count",
    "Date",
    "Fields",
    "Flag",
    "Label",
    "Moment",
    "Months",
    "Page",
    "Spelling",
    "comparable",
    "entries",
    "find_dates",
    "has_fields",
    "key",
    "pipe_rows",
    "read_value",
    "records",
    "split_moment",
    "unquote",
]
