"""Helpers for parsers: headings, labelled fields, tables, and dates and amounts as people spell them."""

from ..types import key
from ._align import Aligner
from ._columns import Part
from ._currencies import currency_in
from ._fields import ITEM, Fields, Value, read_value
from ._figures import Figures, Match
from ._hints import candidates, fields_of, likeness
from ._holds import Holds
from ._kinds import Amount, Count, Date, Flag, Label, Moment, Months
from ._layout import Layout
from ._page import Page, entries, pipe_rows, unquote
from ._parser import UseCaseParser, check_whole, found, located
from ._picture import render
from ._quotes import Cursor
from ._records import has_fields, layout_of, records
from ._rows import Row
from ._survey import COLUMN_CODES, Built, Choice, Column, Finding, Survey, Way, ignoring, rivalry, unread_column
from ._tables import Group, Tables
from ._values import Ambiguous, Spelling, comparable, find_dates, parse_moment, quoted, split_moment, words_in
from ._written_dates import written_dates

__all__ = [
    "COLUMN_CODES",
    "ITEM",
    "Aligner",
    "Ambiguous",
    "Amount",
    "Built",
    "Choice",
    "Column",
    "Count",
    "Cursor",
    "Date",
    "Fields",
    "Figures",
    "Finding",
    "Flag",
    "Group",
    "Holds",
    "Label",
    "Layout",
    "Match",
    "Moment",
    "Months",
    "Page",
    "Part",
    "Row",
    "Spelling",
    "Survey",
    "Tables",
    "UseCaseParser",
    "Value",
    "Way",
    "candidates",
    "check_whole",
    "comparable",
    "currency_in",
    "entries",
    "fields_of",
    "find_dates",
    "found",
    "has_fields",
    "ignoring",
    "key",
    "layout_of",
    "likeness",
    "located",
    "parse_moment",
    "pipe_rows",
    "quoted",
    "read_value",
    "records",
    "render",
    "rivalry",
    "split_moment",
    "unquote",
    "unread_column",
    "words_in",
    "written_dates",
]
