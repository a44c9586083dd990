"""A model's copy as a tree whose leaves know their kind, and what each can mean before the page is looked at."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from datetime import date, datetime, time
from decimal import Decimal
from enum import Enum
from functools import lru_cache
from typing import Any, TypeAlias

from ..layout import Figures, Spelling, split_moment
from ..types import Quote
from ._shape import INFERRED, KIND, NAME, OWN_PARSER, Node, Shape

NUMBERS = ("decimal", "float", "integer", "strict integer")
_ABSENT = re.compile(r"\W*(?:n/?a|null|none|unknown|not (?:stated|given|available|specified|provided))?\W*", re.I)
_BEFORE_A_TIME = re.compile(r"\W*(?:T|at|um|à)?\W*")
_EPOCH = re.compile(r"[+-]?\d+(?:\.\d*)?")
# A copied value is read once for the validators, and several times more as it is placed.
figures_in = lru_cache(maxsize=1024)(Figures)


class Trouble(Enum):
    """Why the page does not settle a value: the doubt's code, and its reason."""

    NOT_ON_PAGE = "not_on_page", "the model gave {copied}, which is not on the page."
    REPEATED = "not_on_page", "the model gave {copied} more often than the page has it."
    CROSSED = "not_on_page", "{copied} is on the page, but this item's values stand on another item's lines."
    REMAINDER = "not_on_page", "code took {copied} for {either}, but could not account for all of it."
    ALTERED = "not_on_page", "the page has {copied}, but a validator made something else of it."
    AMBIGUOUS = "conflict", "{copied} could be {either}. The rulebook's date_order or decimal_mark may settle it."
    RIVAL = "conflict", "the parts of the page differ: it could be {either}."
    TWICE = "conflict", "two parts of the page give this item. It is listed once, but there may be two."


@dataclass(frozen=True, slots=True)
class Leaf:
    """One value. `kind` is "text", one of `NUMBERS`, "date", "datetime", "time", or "closed" for an enum or a flag."""

    name: str
    kind: str
    copied: Any
    nullable: bool = False
    inferred: bool = False
    # Whether a validator of the user's sees the value before its type does.
    has_parser: bool = False
    default: Any = None
    # These are set once the page has been looked at.
    value: Any = None
    quote: Quote | None = None
    rivals: tuple[Any, ...] = ()
    trouble: Trouble | None = None

    @property
    def needs_a_place(self) -> bool:
        return self.kind != "closed" and not self.inferred and self.value is not None

    @property
    def says_nothing(self) -> bool:
        """Models write "N/A" where the schema has null."""
        return self.nullable and isinstance(self.copied, str) and bool(_ABSENT.fullmatch(self.copied))


Tree: TypeAlias = "dict[str, Tree] | list[Tree] | Leaf"


def tree_of(value: Any, node: Node, shape: Shape, name: str = "", inferred: bool = False, part: bool = False) -> Tree:
    """From plain data. Keys are the fields' own names, not aliases. In a `part` of a page, any value may be absent."""
    options = shape.options(node)
    option = _fitting(value, options)
    inferred = inferred or bool(option.get(INFERRED))
    takes_null = any(each.get("type") == "null" for each in options)
    if isinstance(value, dict):
        tree = {}
        for key, item, child, required in _fields(value, option):
            field = tree_of(item, child, shape, key, inferred, part)
            if required or not (part and _is_absent(field)):  # so that it can take its default
                tree[key] = field
        return Leaf(name, "closed", None) if part and takes_null and _is_absent(tree) else tree
    if isinstance(value, list):
        members = [(f"{name} {i}", child) for i, child in enumerate(option.get("prefixItems", ()))]
        members += [(name, option.get("items") or {})] * len(value)
        return [tree_of(item, child, shape, own, inferred) for item, (own, child) in zip(value, members, strict=False)]
    kind, has_parser = _kind(value, option), bool(option.get(OWN_PARSER))
    return Leaf(name, kind, value, part or takes_null, inferred, has_parser, node.get("default"))


def _is_absent(tree: Tree) -> bool:
    return all(leaf.copied is None or leaf.says_nothing for _, leaf in leaves(tree))


def _fields(value: Mapping[str, Any], node: Node) -> Iterator[tuple[str, Any, Node, bool]]:
    """Each value with its field's name and node, and whether it is required. A key that would be ignored is dropped."""
    keys = {}
    for key, child in node.get("properties", {}).items():
        keys[key] = keys[child.get(NAME, key)] = key
    others = node.get("additionalProperties", None if keys else True)
    for given, item in value.items():
        if given in keys:
            child = node["properties"][keys[given]]
            yield child.get(NAME, keys[given]), item, child, keys[given] in node.get("required", ())
        elif others is not None:
            yield str(given), item, others if isinstance(others, dict) else {}, False


def _fitting(value: Any, options: list[Node]) -> Node:
    """The member of a union that this value is most like."""
    if len(options) == 1:
        return options[0]
    options = [option for option in options if option.get("type") != "null"] or options

    def likeness(option: Node) -> tuple[int, ...]:
        if isinstance(value, dict):
            fields = option.get("properties", {})
            tags = [value.get(key) in _labels(child) for key, child in fields.items() if _labels(child)]
            return option.get("type") == "object", all(tags), len(fields.keys() & value.keys())
        if isinstance(value, str):
            is_text = option.get("type") == "string" and KIND not in option
            keeps_most = option.get(KIND) in ("decimal", "float", "datetime" if Figures(value).times else "date")
            return value in _labels(option), not _labels(option), is_text, keeps_most
        if isinstance(value, list):
            return (option.get("type") == "array",)
        return value in _labels(option), option.get(KIND) in NUMBERS, option.get(KIND) in ("decimal", "float")

    return options[0] if len(options) == 1 else max(options, key=likeness)


def _labels(node: Node) -> list[Any]:
    return [node["const"]] if "const" in node else list(node.get("enum", ()))


def _kind(value: Any, node: Node) -> str:
    if value is None or isinstance(value, bool) or _labels(node) or node.get("type") == "boolean":
        return "closed"
    if KIND in node:
        return str(node[KIND])
    return "text" if isinstance(value, str) or node.get("type") == "string" else "float"


def leaves(tree: Tree, path: str = "") -> Iterator[tuple[str, Leaf]]:
    if isinstance(tree, Leaf):
        yield path, tree
        return
    for key, child in tree.items() if isinstance(tree, dict) else enumerate(tree):
        yield from leaves(child, f"{path}.{key}" if path else str(key))


def mapped(tree: Tree, change: Callable[[Leaf], Any]) -> Any:
    if isinstance(tree, Leaf):
        return change(tree)
    if isinstance(tree, dict):
        return {key: mapped(child, change) for key, child in tree.items()}
    return [mapped(child, change) for child in tree]


def meanings(leaf: Leaf, year: int) -> list[Any]:
    """What the copied text can mean, likeliest first. `year` is for a date that has none. Empty if code cannot say."""
    copied = leaf.copied
    if leaf.kind in NUMBERS:
        return _numbers(leaf)
    if leaf.kind == "time":
        return [clock for _, clock in figures_in(str(copied)).times[:1]]
    if leaf.kind not in ("date", "datetime"):
        return []
    written = figures_in(str(copied)).only_date() if isinstance(copied, str) else None
    if _EPOCH.fullmatch(str(copied)) and (written is None or leaf.kind == "datetime"):
        raise ValueError(f"{leaf.name}: {copied} is not a date")  # pydantic would count it as seconds since 1970
    if written is None:
        return []
    if written.day_month and not written.readings:
        day, month = written.day_month
        return [date(year if (day, month) != (29, 2) else year - year % 4, month, day)]
    return written.dates(None)


def _numbers(leaf: Leaf) -> list[Decimal]:
    if isinstance(leaf.copied, int | float | Decimal):
        return [Decimal(str(leaf.copied))]
    if leaf.kind == "strict integer":
        return []
    values = figures_in(leaf.copied).only_number()
    return [value for value in values if leaf.kind != "integer" or value == value.to_integral_value()]


def as_json(leaf: Leaf, meaning: Any) -> Any:
    """One of the leaf's meanings, as the schema takes it."""
    if isinstance(meaning, Decimal):
        if leaf.kind == "decimal":
            return f"{meaning:f}"
        return int(meaning) if leaf.kind != "float" and meaning == meaning.to_integral_value() else float(meaning)
    if leaf.kind == "datetime":
        return _moment(meaning, leaf.copied).isoformat()
    return meaning.isoformat()


def _moment(day: date, copied: str) -> datetime:
    """The copy's time of day and zone, on the day that the page has settled."""
    figures = figures_in(copied)
    if not figures.times:
        return datetime.combine(day, time())
    (_, end), clock = figures.times[0]
    try:
        zoned = split_moment(f"{day} {clock}{copied[end:]}", Spelling())
    except ValueError:
        zoned = None
    return zoned[0] if zoned and isinstance(zoned[0], datetime) else datetime.combine(day, clock)


def has_a_remainder(leaf: Leaf) -> bool:
    """Whether the copy says more than code took from it, such as a scale, or a time in words."""
    if not isinstance(leaf.copied, str) or leaf.kind not in (*NUMBERS, "datetime"):
        return False
    figures = figures_in(leaf.copied)
    if leaf.kind in NUMBERS:
        return figures.has_a_remainder()
    written = figures.only_date()
    rest = leaf.copied[written.span[1] : figures.times[0][0][0] if figures.times else None] if written else ""
    return not _BEFORE_A_TIME.fullmatch(rest)


def as_copied(leaf: Leaf) -> Any:
    """A value that code does not convert. The schema's own validators still may."""
    if leaf.says_nothing and leaf.kind != "closed":
        return None
    return float(leaf.copied) if isinstance(leaf.copied, Decimal) else leaf.copied
