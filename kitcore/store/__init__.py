"""Durable history, in SQLite or PostgreSQL. `Ledger` is the engine's way in, and `kitcore.History` is a desk's."""

from ._arrival import Terms
from ._catalogue import Catalogue, Filter
from ._corrections import Correction, value_at
from ._database import connect, is_url
from ._doubts import OpenDoubt, Way, holding_up, open_doubts
from ._ledger import Ledger, as_reported
from ._lock import turn_to_report
from ._rows import READINGS, Row, digest, now, time_key
from ._rules import Book, code_digest
from ._timeline import Timeline, revisions, unreported

__all__ = [
    "READINGS",
    "Book",
    "Catalogue",
    "Correction",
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
    "open_doubts",
    "revisions",
    "time_key",
    "turn_to_report",
    "unreported",
    "value_at",
]
