"""A model copies values from a page, and code finds each of them there."""

from ._record import RecordPages
from ._schema import SchemaCase, SchemaParser

__all__ = ["RecordPages", "SchemaCase", "SchemaParser"]
