"""Text as people save it: its punctuation, its headings and its `Label: value` lines."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import NamedTuple

_PLAIN = str.maketrans(
    dict.fromkeys("\u00a0\u2002\u2003\u2007\u2009\u202f\u3000", " ")
    | dict.fromkeys("\u00ad\u200b\u200c\u200d\u200e\u200f\u2060\ufeff", "")
    | dict.fromkeys("\u2018\u2019\u201a", "'")
    | dict.fromkeys("\u201c\u201d\u201e", '"')
    | dict.fromkeys("\u2010\u2011\u2012\u2013\u2212", "-")
    | {"\u2014": "--", "\uff1a": ":", "\u2026": "..."}
)
_RULE = re.compile(r"[-=_~*\u2500\u2550]{2,}")
_MARKED = re.compile(r"#{1,6}(?!#)\s*(?=\D)(.+)|\*\*([^*]+)\*\*:?|={2,} ([^=]+) ={2,}|\[([A-Za-z][^\]]+)\]")
_NOT_WORD = re.compile(r"[\W_]+")
_LONGEST_LABEL = 60


class Section(NamedTuple):
    """A heading (empty before the first one) and the lines under it. `start` is the index of the first of them."""

    title: str
    lines: list[str]
    start: int = 0


def plain(text: str) -> str:
    """Typographic spaces, quotes and dashes as their ASCII forms."""
    return text if text.isascii() else text.translate(_PLAIN)


@lru_cache(maxsize=2048)
def _key(label: str) -> str:
    return _NOT_WORD.sub(" ", label.casefold()).strip()


def key(label: str) -> str:
    """A label without its case, spacing or punctuation."""
    return _key(label[: 2 * _LONGEST_LABEL])


def field(line: str) -> tuple[str, str] | None:
    """The key and value of a `Label: value` line, bulleted or in bold as may be."""
    label, colon, value = line.partition(":")
    if not colon:
        return None
    label = label.strip(" \t-*\u2022>")
    if not label[:1].isalpha() or len(label) > _LONGEST_LABEL or (label[-1].isdigit() and value[:1].isdigit()):
        return None
    return _key(label), value.removeprefix("**").strip()


def titled(line: str) -> bool:
    """Whether a line that nothing marks as a heading could be one."""
    words = line.rstrip(": ").split()
    return 0 < len(words) <= 5 and line[0].isupper() and all(word.replace("-", "").isalpha() for word in words)


def split_sections(lines: list[str]) -> list[Section]:
    """Cuts at underlined and Markdown headings. Lines keep their places, with rules blanked."""
    sections = [Section("", [])]
    body = sections[0].lines
    for index, line in enumerate(lines):
        text = line.strip()
        if not text or text[0].isalnum():
            body.append(line)
        elif _RULE.fullmatch(text):
            above = body[-1].strip() if body else ""
            if above[:1].isalnum() and len(above) <= _LONGEST_LABEL and ": " not in above and not above[:4].isdigit():
                body.pop()
                body = []
                sections.append(Section(above.rstrip(":"), body, index + 1))
            else:
                body.append("")
        elif marked := _MARKED.fullmatch(text):
            body = []
            sections.append(Section(next(filter(None, marked.groups())).strip("#*: "), body, index + 1))
        else:
            body.append(line)
    return sections
