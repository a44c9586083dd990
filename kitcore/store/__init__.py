"""Durable history. `History` is public; the rest serves the engine."""

from ._history import History
from ._ledger import Ledger
from ._rows import Correction

__all__ = ["Correction", "History", "Ledger"]
