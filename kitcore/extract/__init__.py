"""A model copies values from a page, and code finds each of them there."""

from ._checks import Inferred, check
from ._record import RecordPages
from ._schema import Filled, SchemaCase, SchemaParser

__all__ = ["Filled", "Inferred", "RecordPages", "SchemaCase", "SchemaParser", "check"]
