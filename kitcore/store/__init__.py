"""Durable history, in SQLite or PostgreSQL. `kitcore.History` is a desk's way in."""

from ._ledger import Ledger
from ._rows import Correction

__all__ = ["Correction", "Ledger"]
