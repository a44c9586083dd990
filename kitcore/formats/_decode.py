"""Bytes to text, in the encodings that desks save."""

from __future__ import annotations

import codecs
import re

from ..types import DocumentError

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_CONTROL = re.compile("[\x00-\x08\x0e-\x19]")


def decode(data: bytes) -> str:
    for encoding in _encodings(data):
        try:
            text = data.decode(encoding).rstrip("\x00\x1a")
        except UnicodeError:
            continue
        sample = text[:8192]
        if "\x00" not in sample and len(_CONTROL.findall(sample)) <= len(sample) // 100:
            return text
    raise DocumentError("is binary, or text in an encoding other than UTF-8, UTF-16 or Windows-1252")


def _encodings(data: bytes) -> tuple[str, ...]:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return (encoding,)
    # UTF-16 with no mark: Latin text has a zero in every other byte.
    head = data[:512]
    for zeros, encoding in ((head[1::2], "utf-16-le"), (head[::2], "utf-16-be")):
        if zeros.count(0) > 0.8 * len(zeros):
            return (encoding,)
    return ("utf-8-sig", "cp1252")
