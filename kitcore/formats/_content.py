"""What each format's reader gives back."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from ..types import DocumentError, Table


class Content(NamedTuple):
    """`unread` names what a person would also see in the file, such as "comments"."""

    text: str = ""
    tables: Sequence[Table] = ()
    unread: Sequence[str] = ()


@contextmanager
def reading(kind: str) -> Iterator[None]:
    """On a damaged file these libraries raise errors of every type."""
    try:
        yield
    except DocumentError:
        raise
    except ImportError:
        raise DocumentError(
            f"is a {kind}, which needs the documents extra: in kitcore's folder, run pip install '.[documents]'"
        ) from None
    except Exception:
        raise DocumentError(f"is a damaged {kind}; export or download it again") from None
