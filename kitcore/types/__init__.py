"""The values that every layer shares. The parts import them from here, and programs from `kitcore`."""

from ._document import Document
from ._errors import (
    BudgetError,
    ConfigError,
    DocumentError,
    KitError,
    Outage,
    ProviderError,
    StoreError,
    TooLong,
    explain,
)
from ._evidence import NO_USAGE, WHOLE_ANSWER, Doubt, Notice, Quote, Usage, unread_content
from ._question import PERSON, UNSURE, Example, Labels, Passage, Question, Reading, Slot, load_examples
from ._reader import Filling, PageReader, Reader, Report, reader_name
from ._record import Origin, Record, instant
from ._result import Change, Result, Status, Untyped
from ._settings import LOCAL_READERS, Limits, Model, ModelRef, PathLike, read_toml
from ._table import Broken, Formatted, Header, Hidden, Marked, Number, Table
from ._text import Section, field, key, plain, titled
from ._usecase import Alternative, AnyUseCase, Decision, Rulebook, Urgency, UseCase, UseCaseRef

__all__ = [
    "LOCAL_READERS",
    "NO_USAGE",
    "PERSON",
    "UNSURE",
    "WHOLE_ANSWER",
    "Alternative",
    "AnyUseCase",
    "Broken",
    "BudgetError",
    "Change",
    "ConfigError",
    "Decision",
    "Document",
    "DocumentError",
    "Doubt",
    "Example",
    "Filling",
    "Formatted",
    "Header",
    "Hidden",
    "KitError",
    "Labels",
    "Limits",
    "Marked",
    "Model",
    "ModelRef",
    "Notice",
    "Number",
    "Origin",
    "Outage",
    "PageReader",
    "Passage",
    "PathLike",
    "ProviderError",
    "Question",
    "Quote",
    "Reader",
    "Reading",
    "Record",
    "Report",
    "Result",
    "Rulebook",
    "Section",
    "Slot",
    "Status",
    "StoreError",
    "Table",
    "TooLong",
    "Untyped",
    "Urgency",
    "Usage",
    "UseCase",
    "UseCaseRef",
    "explain",
    "field",
    "instant",
    "key",
    "load_examples",
    "plain",
    "read_toml",
    "reader_name",
    "titled",
    "unread_content",
]
