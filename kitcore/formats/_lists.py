"""The numbers of a list's items. mammoth starts again after each interruption, and knows nothing of "2.1" or "(a)"."""

from __future__ import annotations

import re
from typing import NamedTuple
from xml.etree.ElementTree import Element

_ROMAN = {"m": 1000, "cm": 900, "d": 500, "cd": 400, "c": 100, "xc": 90, "l": 50, "xl": 40, "x": 10}
_ROMAN |= {"ix": 9, "v": 5, "iv": 4, "i": 1}


def ordinal(number: int, style: str) -> str:
    """`style` is one of Word's names for a way to count."""
    if not style.endswith(("Letter", "Roman")) or not 0 < number < 4000:
        return f"{number:02}" if style == "decimalZero" else str(number)
    text = ""
    if style.endswith("Letter"):
        rounds, letter = divmod(number - 1, 26)
        text = chr(ord("a") + letter) * (rounds + 1)
    else:
        for letters, worth in _ROMAN.items():
            times, number = divmod(number, worth)
            text += letters * times
    return text.upper() if style.startswith("upper") else text


def attribute(element: Element | None, name: str = "val") -> str | None:
    """Whatever its namespace, which differs in Strict files."""
    if element is None:
        return None
    return next((value for key, value in element.items() if key.rpartition("}")[2] == name), None)


class _Level(NamedTuple):
    start: int
    style: str
    pattern: str
    paragraph_style: str | None


class Numbering:
    """A Word file's lists. `label` is asked for each numbered paragraph in turn."""

    def __init__(self, root: Element) -> None:
        shapes = {attribute(each, "abstractNumId"): each for each in root.iterfind("{*}abstractNum")}
        linked = {attribute(shape.find("{*}styleLink")): shape for shape in shapes.values()}
        self._levels: dict[str | None, dict[int, _Level]] = {}
        self._counts: dict[str | None, dict[int, int]] = {}
        self._restarts: dict[str | None, dict[int, int]] = {}
        # Lists of one shape count on from each other, unless they say where to start.
        shared: dict[Element, dict[int, int]] = {}
        for each in root.iterfind("{*}num"):
            name, shape = attribute(each, "numId"), shapes.get(attribute(each.find("{*}abstractNumId")))
            if shape is not None and shape.find("{*}numStyleLink") is not None:
                shape = linked.get(attribute(shape.find("{*}numStyleLink")))
            if shape is None:
                continue
            levels = [*shape.iterfind("{*}lvl"), *each.iterfind("{*}lvlOverride/{*}lvl")]
            self._levels[name] = {_depth(level): _level(level) for level in levels}
            self._counts[name] = shared.setdefault(shape, {})
            starts = {
                _depth(over): attribute(over.find("{*}startOverride")) for over in each.iterfind("{*}lvlOverride")
            }
            self._restarts[name] = {depth: int(start) for depth, start in starts.items() if start}

    def label(self, name: str | None, given_depth: str | None, paragraph_style: str | None) -> str:
        levels = self._levels.get(name, {})
        styled = [
            depth for depth, level in levels.items() if paragraph_style and level.paragraph_style == paragraph_style
        ]
        depth = int(given_depth or next(iter(styled), 0))
        if depth not in levels:
            return ""
        counts = self._counts[name]
        following = counts[depth] + 1 if depth in counts else levels[depth].start
        counts[depth] = self._restarts[name].pop(depth, following)
        for deeper in [each for each in counts if each > depth]:
            del counts[deeper]
        if levels[depth].style in ("bullet", "none"):
            return ""

        def number(match: re.Match[str]) -> str:
            level = levels.get(int(match[1]) - 1, levels[depth])
            return ordinal(counts.get(int(match[1]) - 1, level.start), level.style)

        return re.sub(r"%(\d)", number, levels[depth].pattern)


def _depth(level: Element) -> int:
    return int(attribute(level, "ilvl") or 0)


def _level(level: Element) -> _Level:
    start, style, pattern, paragraph_style = (
        attribute(level.find(f"{{*}}{name}")) for name in ("start", "numFmt", "lvlText", "pStyle")
    )
    return _Level(int(start or 1), style or "decimal", pattern or "", paragraph_style)
