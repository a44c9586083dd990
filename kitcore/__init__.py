"""Code parses the layout, a model reads only the prose, and pure rules give the verdict."""

import os as _os

# In a checkout, `providers` and `usecases` sit beside this package; the wheel installs them inside it.
if not _os.path.isdir(_os.path.join(__path__[0], "usecases")):
    __path__.append(_os.path.dirname(__path__[0]))

from typing import TYPE_CHECKING as _TYPE_CHECKING

from ._document import Document
from ._errors import BudgetError, ConfigError, DocumentError, KitError, ProviderError, StoreError
from ._kit import Kit, read, read_many
from ._question import Example, Labels, Passage, Question, Reader, Reading
from ._registry import load_usecase
from ._result import Doubt, Notice, Result, Usage
from ._settings import Limits, Model
from ._usecase import Alternative, Decision, Record, Rulebook, Urgency, UseCase

if _TYPE_CHECKING:
    from .store import History

__all__ = [
    "Alternative",
    "BudgetError",
    "ConfigError",
    "Decision",
    "Document",
    "DocumentError",
    "Doubt",
    "Example",
    "History",
    "Kit",
    "KitError",
    "Labels",
    "Limits",
    "Model",
    "Notice",
    "Passage",
    "ProviderError",
    "Question",
    "Reader",
    "Reading",
    "Record",
    "Result",
    "Rulebook",
    "StoreError",
    "Urgency",
    "Usage",
    "UseCase",
    "load_usecase",
    "read",
    "read_many",
]


def __getattr__(name: str) -> object:
    if name == "History":
        from .store import History

        return History
    raise AttributeError(f"module 'kitcore' has no attribute {name!r}")
