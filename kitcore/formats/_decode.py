"""Bytes to text."""

from __future__ import annotations

from ..types import DocumentError

# A lone £ or ï fits many code pages about equally well, and Windows-1252 is by far the likeliest of them.
_USUAL = "cp1252"
_HEAD_START = 0.04


def decode(data: bytes, encoding: str | None = None) -> str:
    encoding = encoding or _detected(data)
    try:
        return data.decode(encoding).removeprefix("\ufeff").rstrip("\x00\x1a")
    except (UnicodeError, LookupError):
        raise DocumentError(f"is not valid {encoding} text; name its encoding with the option `encoding`") from None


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
