"""Durable history. `History` is public; the rest serves the engine."""

from ._history import Correction, History
from ._ledger import Ledger

__all__ = ["Correction", "History", "Ledger"]
