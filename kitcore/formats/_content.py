"""What each format's reader gives back, and how such parts are put together."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from ..types import DocumentError, Table

RAISED = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")
_NUMBER_AND_MARK = re.compile(r"(?<![\d.,/-])([\d.,/-]*+)(?<=\d)([⁰¹²³⁴-⁹]+)")


class Unsure(NamedTuple):
    start: int
    end: int
    why: str


class Content(NamedTuple):
    text: str = ""
    tables: Sequence[Table] = ()
    places: Sequence[tuple[int, str]] = ()
    unsure: Sequence[Unsure] = ()
    # What a person would also see in the file, such as "comments".
    unread: Sequence[str] = ()
    # What is in the text for a model to read, but bears on the rest in a way that no parser knows, such as "footnotes".
    asides: Sequence[str] = ()

    def at(self, place: str) -> Content:
        """As one part of a larger document. Its own places become "invoice.pdf, page 2"."""
        places = {0: place} | {offset: f"{place}, {name}" for offset, name in self.places}
        return self._replace(places=list(places.items()) if self.text else ())


class MissingExtra(DocumentError):
    """The file is of a kind whose library is not installed."""


def joined(parts: Iterable[Content], between: str = "\n") -> Content:
    texts: list[str] = []
    tables: list[Table] = []
    places: list[tuple[int, str]] = []
    unsure: list[Unsure] = []
    unread: list[str] = []
    asides: list[str] = []
    offset = 0
    for part in parts:
        tables += part.tables
        unread += part.unread
        asides += part.asides
        if part.text:
            texts.append(part.text)
            places += [(offset + start, name) for start, name in part.places]
            unsure += [Unsure(offset + start, offset + end, why) for start, end, why in part.unsure]
            offset += len(part.text) + len(between)
    return Content(between.join(texts), tables, places, unsure, unread, asides)


def without_note_marks(text: str) -> Content:
    """Raised digits after a number are most often a note's mark, but may be a power or cents."""
    parts = []
    position = 0
    for match in _NUMBER_AND_MARK.finditer(text):
        why = f"A raised {match[2]} follows this number, and was taken for the mark of a note"
        parts += [Content(text[position : match.start()]), Content(match[1], unsure=[Unsure(0, len(match[1]), why)])]
        position = match.end()
    return joined([*parts, Content(text[position:])], "") if parts else Content(text)


@contextmanager
def reading(kind: str, extra: str = "documents") -> Iterator[None]:
    """On a damaged file these libraries raise errors of every type."""
    try:
        yield
    except DocumentError:
        raise
    except ImportError:
        raise MissingExtra(
            f"is a {kind}, which needs the {extra} extra: in kitcore's folder, run pip install '.[{extra}]'"
        ) from None
    except Exception:
        raise DocumentError(f"is a damaged {kind}; export or download it again") from None
