"""Code parses the layout, a model reads only the prose, and pure rules give the verdict."""

import os as _os

# In a checkout, `providers` and `usecases` sit beside this package; the wheel installs them inside it.
if not _os.path.isdir(_os.path.join(__path__[0], "usecases")):
    __path__.append(_os.path.dirname(__path__[0]))

from ._history import History
from ._kit import Kit, read, read_many
from .engine import span
from .evaluation import Evaluation, evaluate
from .extract import Inferred, check
from .registry import load_usecase
from .types import (
    Alternative,
    BudgetError,
    ConfigError,
    Decision,
    Document,
    DocumentError,
    Doubt,
    Example,
    KitError,
    Labels,
    Limits,
    Model,
    Notice,
    Origin,
    PageReader,
    Passage,
    ProviderError,
    Question,
    Quote,
    Reader,
    Reading,
    Record,
    Report,
    Result,
    Rulebook,
    StoreError,
    TooLong,
    Urgency,
    Usage,
    UseCase,
)

__all__ = [
    "Alternative",
    "BudgetError",
    "ConfigError",
    "Decision",
    "Document",
    "DocumentError",
    "Doubt",
    "Evaluation",
    "Example",
    "History",
    "Inferred",
    "Kit",
    "KitError",
    "Labels",
    "Limits",
    "Model",
    "Notice",
    "Origin",
    "PageReader",
    "Passage",
    "ProviderError",
    "Question",
    "Quote",
    "Reader",
    "Reading",
    "Record",
    "Report",
    "Result",
    "Rulebook",
    "StoreError",
    "TooLong",
    "Urgency",
    "Usage",
    "UseCase",
    "check",
    "evaluate",
    "load_usecase",
    "read",
    "read_many",
    "span",
]
