"""Durable history, in SQLite or PostgreSQL. `Ledger` is the engine's way in, and `kitcore.History` is a desk's."""

from ._arrival import Terms
from ._catalogue import Catalogue, Filter
from ._corrections import Correction, value_at
from ._database import connect, is_url
from ._doubts import OpenDoubt, Way, holding_up
from ._editor import Editor, rows_at
from ._ledger import Ledger, as_reported
from ._lock import turn_to_report
from ._rivals import stamp_of
from ._rows import Row, digest, now, time_key
from ._rules import Book, code_digest
from ._seals import seal_of
from ._timeline import Timeline, revisions, unreported

__all__ = [
    "Book",
    "Catalogue",
    "Correction",
    "Editor",
    "Filter",
    "Ledger",
    "OpenDoubt",
    "Row",
    "Terms",
    "Timeline",
    "Way",
    "as_reported",
    "code_digest",
    "connect",
    "digest",
    "holding_up",
    "is_url",
    "now",
    "revisions",
    "rows_at",
    "seal_of",
    "stamp_of",
    "time_key",
    "turn_to_report",
    "unreported",
    "value_at",
]
