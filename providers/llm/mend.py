"""Mends the values that have one possible reading, and refuses those that pydantic would take and get wrong."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from decimal import Decimal
from typing import Any

from .faults import Fault, Remedy

Node = Mapping[str, Any]
UNREADABLE = (ValueError, RecursionError)
_NUMERAL = re.compile(r"[+-]?\d+(?:\.\d*)?")


def invalid(why: str) -> Fault:
    return Fault("invalid", Remedy.REASK, why)


def _no_repeats(pairs: Sequence[tuple[str, Any]]) -> dict[str, Any]:
    found = dict(pairs)
    if len(found) < len(pairs):
        raise invalid("the reply gives one key twice")
    return found


def _no_constants(name: str) -> None:
    raise ValueError(name)


# A float would round an amount of money. A raw line break or tab in a string can mean only itself.
DECODER = json.JSONDecoder(
    object_pairs_hook=_no_repeats, parse_constant=_no_constants, parse_float=Decimal, strict=False
)


def mended(value: Any, schema: Node) -> str:
    """As JSON. `schema` is the whole one, with its `$defs`."""
    return _dump(_mended(value, schema, schema.get("$defs", {})))


def _dump(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ",".join(f"{json.dumps(key)}:{_dump(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(_dump, value)) + "]"
    return str(value) if isinstance(value, Decimal) else json.dumps(value)


def _options(node: Node, definitions: Node) -> list[Node]:
    """The members of a union, or else the node itself."""
    if "$ref" in node:
        return _options(definitions[node["$ref"].rpartition("/")[2]], definitions)
    members = node.get("anyOf") or node.get("oneOf")
    return [option for member in members for option in _options(member, definitions)] if members else [node]


def _labels(node: Node) -> list[Any]:
    return [node["const"]] if "const" in node else list(node.get("enum", ()))


def _mended(value: Any, node: Node, definitions: Node) -> Any:
    options = _options(node, definitions)
    kinds = {option.get("type") for option in options}
    if isinstance(value, str) and kinds <= {"array", "object", "null"} and value.lstrip().startswith(("[", "{")):
        with suppress(*UNREADABLE):
            value = DECODER.decode(value)
    if isinstance(value, dict):
        objects = [option for option in options if option.get("type") == "object"]
        return _object(value, max(objects, key=lambda option: _likeness(value, option), default={}), definitions)
    if isinstance(value, list):
        lists = [option for option in options if option.get("type") == "array"]
        fixed = lists[0].get("prefixItems", ()) if len(lists) == 1 else ()
        rest = {"anyOf": [option.get("items") or {} for option in lists]}
        return [_mended(item, fixed[i] if i < len(fixed) else rest, definitions) for i, item in enumerate(value)]
    return _scalar(value, options)


def _likeness(value: Mapping[str, Any], option: Node) -> tuple[bool, bool, int]:
    """Ranks the members of a union as pydantic does: by tag, by what is required, and by the fields that are set."""
    fields = option.get("properties", {})
    tags_fit = all(value[key] in _labels(field) for key, field in fields.items() if _labels(field) and key in value)
    return tags_fit, value.keys() >= set(option.get("required", ())), len(fields.keys() & value.keys())


def _object(value: Mapping[str, Any], node: Node, definitions: Node) -> dict[str, Any]:
    fields = node.get("properties", {})
    stray = value.keys() - fields.keys()
    left_out = fields.keys() - value.keys() - set(node.get("required", ()))
    # A value under the wrong key would be dropped, and its field given the default.
    if stray and left_out and "additionalProperties" not in node:
        raise invalid(f"the reply has the unknown key {min(stray)[:60]!r} and lacks {', '.join(sorted(left_out))}")
    others = node.get("additionalProperties")
    rest = others if isinstance(others, dict) else {}
    return {key: _mended(item, fields.get(key, rest), definitions) for key, item in value.items()}


def _scalar(value: Any, options: Sequence[Node]) -> Any:
    labels = [label for option in options for label in _labels(option)]
    if value in labels:
        return value
    kinds = {option.get("format") or option.get("type") for option in options if not _labels(option)}
    if value in ("null", "NULL") and "null" in kinds:
        return None
    if isinstance(value, str) and "string" in kinds:
        return value
    if kinds & {"date", "date-time"} and not kinds & {"number", "integer"} and _NUMERAL.fullmatch(str(value)):
        raise invalid(f"{value} is not an ISO 8601 date")  # it would count as seconds since 1970
    if isinstance(value, Decimal) and kinds >= {"number", "string"} and value != Decimal(repr(float(value))):
        return str(value)  # pydantic reads a Decimal through a float unless it is quoted
    if isinstance(value, str):
        alike = [label for label in labels if isinstance(label, str) and label.casefold() == value.strip().casefold()]
        return alike[0] if len(alike) == 1 else value
    return value
