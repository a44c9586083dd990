"""Finds personal details, and keeps them out of what is sent and stored."""

from ._contacts import is_contact, is_contact_label, open_sections, secrets_of, withheld
from ._headings import personal_heading
from ._masks import MASK, Finder, masked, same_passage
from ._secrets import Secrets, collect
from ._shapes import Span

__all__ = [
    "MASK",
    "Finder",
    "Secrets",
    "Span",
    "collect",
    "is_contact",
    "is_contact_label",
    "masked",
    "open_sections",
    "personal_heading",
    "same_passage",
    "secrets_of",
    "withheld",
]
