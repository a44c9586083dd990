"""Text as people save it: its punctuation, its headings and its `Label: value` lines."""

from __future__ import annotations

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

_PLAIN = str.maketrans(
    dict.fromkeys("\u00a0\u2002\u2003\u2007\u2009\u202f\u3000", " ")
    | dict.fromkeys("\u00ad\u200b\u200c\u200d\u200e\u200f\u2060\ufeff", "")
    | dict.fromkeys("\u2018\u2019\u201a", "'")
    | dict.fromkeys("\u201c\u201d\u201e", '"')
    | dict.fromkeys("\u2010\u2011\u2012\u2013\u2212", "-")
    | {"\u2014": "--", "\uff1a": ":", "\u2026": "..."}
    | {"\ufb00": "ff", "\ufb01": "fi", "\ufb02": "fl", "\ufb03": "ffi", "\ufb04": "ffl"}
)
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
# Two cells of a table row, or a label and value that a tab or a wide gap sets apart.
_CELLS = re.compile(r"\s*+(?:\|([^|]*+)\|([^|]*+)\|?\s*+|([^|:]*+)\|([^|]*+)|([^:|\t]{1,60}?)(?:\t| {3})\s*+([^:].*))")
_RULE = re.compile(r"[-=_~*\u2500\u2550]{2,}")
_MARKED = re.compile(r"#{1,6}(?!#)\s*(?=\D)(.+)|\*\*([^*]+)\*\*:?|={2,} ([^=]+) ={2,}|\[([A-Za-z][^\]]+)\]")
_TITLE = re.compile(r"(?:\d\d?[.)]? )?[^\W\d_]")
_ITEM_NUMBER = re.compile(r"(?:\d\d?(?:\.\d\d?)*[.)]|\d\d?(?:\.\d\d?)+(?= +[A-Z][a-z])|\(?[a-z]\)) +")
_WORD = re.compile(r"[^\W_]+")
_LOWER_OR_SPACE = bytes(byte if bytes([byte]).isalnum() else ord(" ") for byte in range(256)).lower()
_LONGEST_LABEL = 60


class Section(NamedTuple):
    """A heading (empty before the first one) and the lines under it. `start` is the index of the first of them."""

    title: str
    lines: list[str]
    start: int = 0


def plain(text: str) -> str:
    """Typographic spaces, quotes and dashes as their ASCII forms."""
    if "\x1b" in text:
        text = _COLOUR.sub("", text)
    return text if text.isascii() else unicodedata.normalize("NFC", text).translate(_PLAIN)


def folded_words(text: str) -> list[str]:
    """Each run of letters and digits, without its case."""
    if text.isascii():
        return text.encode().translate(_LOWER_OR_SPACE).decode().split()
    return _WORD.findall(text.casefold())


@lru_cache(maxsize=2048)
def key(label: str) -> str:
    """A label without its case, spacing or punctuation."""
    return " ".join(folded_words(label[: 2 * _LONGEST_LABEL]))


@lru_cache(maxsize=256)  # recognition, the privacy guard and the parser each ask about every line
def field(line: str) -> tuple[str, str] | None:
    """The key and value of a `Label: value` line, in a list or in bold as may be, or of a row of two cells."""
    label, colon, value = line.partition(":")
    may_be_cells = "|" in label or "\t" in label or "   " in label.strip()
    cells = _CELLS.fullmatch(line) if may_be_cells else None
    if cells:
        label, value = [cell.strip(" \t*`") for cell in cells.groups() if cell is not None]
    elif not colon or (label[-1:].isdigit() and value[:1].isdigit()):
        return None
    label = label.strip(" \t-*\u2022>")
    number = _ITEM_NUMBER.match(label)
    if number:
        label = label[number.end() :]
    if not label[:1].isalpha() or len(label) > _LONGEST_LABEL:
        return None
    return key(label), value.strip().removeprefix("**").removesuffix("**").strip()


def titled(line: str) -> bool:
    """Whether a line that nothing marks as a heading could be one."""
    words = line.rstrip(": ").split(maxsplit=5)
    if not 0 < len(words) <= 5 or not line[0].isupper():
        return False
    return all(word.replace("-", "").isalpha() for word in words)


def _is_rule(lines: list[str], index: int) -> bool:
    return 0 <= index < len(lines) and bool(_RULE.fullmatch(lines[index].strip()))


def _underlines(lines: list[str], index: int) -> bool:
    """Whether this rule makes a heading of the line above it. It may only divide the page."""
    above = lines[index - 1].strip()
    if not _TITLE.match(above) or len(above) > _LONGEST_LABEL or ": " in above:
        return False
    ends_a_paragraph = index > 1 and lines[index - 2].strip() and not "".join(lines[index + 1 : index + 2]).strip()
    return not ends_a_paragraph or above.istitle() or above.isupper() or _is_rule(lines, index - 2)


def split_sections(lines: list[str]) -> list[Section]:
    """Cuts at underlined and Markdown headings. Lines keep their places, with rules blanked."""
    sections = [Section("", [])]
    body, boxed = sections[0].lines, False
    for index, line in enumerate(lines):
        text = line.strip()
        if not text or text[0].isalnum():
            body.append(line)
        elif _RULE.fullmatch(text):
            topped = len(body) > 1 and _is_rule(lines, index - 2)
            tops_the_next = boxed and not topped and _is_rule(lines, index + 2)
            if body and body[-1] and not tops_the_next and _underlines(lines, index):
                title, body, boxed = body.pop().strip().rstrip(":"), [], topped
                sections.append(Section(title, body, index + 1))
            else:
                body.append("")
        else:
            marked = _MARKED.fullmatch(text)
            if not marked:
                body.append(line)
                continue
            title = next(filter(None, marked.groups())).strip("#*: ")
            if marked[2] and (": " in title or not title[:1].isupper()):
                body.append(title)  # a value in bold
            else:
                body = []
                sections.append(Section(title, body, index + 1))
    return sections
