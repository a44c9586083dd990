"""Bytes to text."""

from __future__ import annotations

import io
from collections.abc import Generator, Iterable
from itertools import chain
from typing import IO

from ..types import DocumentError
from . import _limits

PIECE = 2**20
# A lone £ or ï fits many code pages about equally well, and Windows-1252 is by far the likeliest of them.
_USUAL = "cp1252"
_HEAD_START = 0.04


def decode(data: bytes, encoding: str | None = None) -> str:
    return "".join(pieces(io.BytesIO(data), encoding))


def pieces(file: IO[bytes], encoding: str | None = None) -> Generator[str, None, None]:
    """The text, in at least one piece. Each ends where a line does."""
    encoding = encoding or _detected(_sample(file))
    file.seek(0)
    try:
        with io.TextIOWrapper(file, encoding, newline="") as text:
            yield _piece(text).removeprefix("\ufeff")
            yield from iter(lambda: _piece(text), "")
    except (UnicodeError, LookupError):
        raise DocumentError(f"is not valid {encoding} text; name its encoding with the option `encoding`") from None


def whole_text(start: str, rest: Iterable[str]) -> str:
    parts, length = [], 0
    for piece in chain([start], rest):
        length += len(piece)
        _limits.check_length(length)
        parts.append(piece)
    return "".join(parts)


def _piece(text: IO[str]) -> str:
    piece = text.read(PIECE) + text.readline(_limits.LARGEST_FILE)
    _limits.check_length(len(piece))
    return piece.rstrip("\x00\x1a")


def _sample(file: IO[bytes]) -> bytes:
    """Plain ASCII says nothing of the encoding, so a large file is judged where it first has more."""
    file.seek(0)
    first = block = file.read(PIECE)
    while block and block.isascii():
        block = file.read(PIECE)
    return block + file.read(PIECE) if block else first


def _detected(data: bytes) -> str:
    import chardet

    # Padding and a terminal's colour codes would make it look binary. A wide character may end in three zeros.
    sample = data[: len(data.rstrip(b"\x00")) + 3].rstrip(b"\x1a").replace(b"\x1b[", b"[")
    guesses = chardet.detect_all(
        sample,
        ignore_threshold=True,
        encoding_era=chardet.EncodingEra.MODERN_WEB,
        max_bytes=len(sample) + 1,
        prefer_superset=True,
        compat_names=False,
    )
    scores = {guess["encoding"]: guess["confidence"] for guess in guesses}
    scores[_USUAL] = scores.get(_USUAL, 0) + _HEAD_START
    best = max(scores, key=scores.__getitem__)
    if best is None:
        raise DocumentError("is binary, and not of a kind that is read")
    return best
