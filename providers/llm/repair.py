"""The step before validation. It repairs only what has one possible reading, and never completes what was cut."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from decimal import Decimal
from typing import Any

from .faults import Fault, Remedy
from .seam import Reply, tool_calls
from .shape import Shape

_OPENING = re.compile(r'\{\s*(?:["}]|\Z)')
_NUMERAL = re.compile(r"[+-]?\d+(?:\.\d*)?")
_FENCE = re.compile(r"\s*(?:```\w*\s*)?")
_THINKING = re.compile(r"<think(?:ing)?>")
_THOUGHT = re.compile(r".*</think(?:ing)?>", re.DOTALL)


def _invalid(why: str) -> Fault:
    return Fault("invalid", Remedy.REASK, why)


def _no_repeats(pairs: Sequence[tuple[str, Any]]) -> dict[str, Any]:
    found = dict(pairs)
    if len(found) < len(pairs):
        raise _invalid("the reply gives one key twice")
    return found


def _no_constants(name: str) -> None:
    raise ValueError(name)


class _Number(str):
    """A number as it was written, since a float would round an amount of money."""


_DECODER = json.JSONDecoder(object_pairs_hook=_no_repeats, parse_constant=_no_constants, parse_float=_Number)
_UNREADABLE = (ValueError, RecursionError)


def _dump(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ",".join(f"{json.dumps(key)}:{_dump(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(_dump, value)) + "]"
    return value if isinstance(value, _Number) else json.dumps(value)


def _leading_object(text: str) -> int:
    """Where the object that the text starts with ends, or 0."""
    fence = _FENCE.match(text)
    with suppress(Fault, *_UNREADABLE):
        if fence and text.startswith("{", fence.end()):
            return _DECODER.raw_decode(text, fence.end())[1]
    return 0


def _after_thinking(text: str) -> str:
    """Empty while a thought is open. A tag inside the object is the document's text, not the model's."""
    start = _leading_object(text)
    thought = _THOUGHT.match(text, start)
    if thought:
        text = text[thought.end() :]
        start = _leading_object(text)
    return "" if not start and _THINKING.search(text) else text


def is_whole(text: str) -> bool:
    return bool(_leading_object(_after_thinking(text)))


def _objects(text: str) -> Iterator[dict[str, Any]]:
    position = 0
    opening = _OPENING.search(text)
    while opening:
        # What is nested in a broken object must not be taken for the answer.
        before = text[position : opening.start()].rstrip()
        if "{" in before.rpartition("}")[2]:
            raise ValueError
        if before.endswith("["):  # nor the first item of a list that was cut
            _DECODER.raw_decode(text, position + len(before) - 1)
        value, position = _DECODER.raw_decode(text, opening.start())
        yield value
        opening = _OPENING.search(text, position)


def _one_object(text: str, shape: Shape, *, interrupted: bool) -> dict[str, Any]:
    found: list[dict[str, Any]] = []
    try:
        for value in _objects(text):
            if value not in found:
                found.append(value)
    except _UNREADABLE:
        # A stream that was stopped for repeating its answer ends in a piece of the next copy.
        if not (interrupted and found):
            raise _invalid("the reply is not complete, valid JSON") from None
    known = shape.schema.get("properties", {}).keys()
    fitting = [value for value in found if not known or known & value.keys() or (not value and len(found) == 1)]
    if len(fitting) != 1:
        raise _invalid(f"the reply holds {'several answers' if fitting else 'no JSON object with the keys asked for'}")
    return fitting[0]


def _mended(value: Any, schema: Mapping[str, Any]) -> Any:
    """A label in another case, and a list or object sent as a JSON string.

    Raises for what pydantic would take, and get wrong.
    """
    options = [option for option in schema.get("anyOf", [schema]) if option.get("type") != "null"]
    if isinstance(value, _Number) and [option.get("type") for option in options] == ["number", "string"]:
        # pydantic reads a Decimal through a float unless it is quoted.
        return value if Decimal(value) == Decimal(repr(float(value))) else str(value)
    if len(options) != 1:
        return value
    schema = options[0]
    if schema.get("format") in ("date", "date-time") and _NUMERAL.fullmatch(str(value)):
        raise _invalid(f"{value} is not an ISO 8601 date")  # it would count as seconds since 1970
    if isinstance(value, str) and (labels := schema.get("enum") or [schema.get("const")]) and value not in labels:
        alike = [label for label in labels if isinstance(label, str) and label.casefold() == value.strip().casefold()]
        if len(alike) == 1:
            return alike[0]
    if isinstance(value, str) and schema.get("type") in ("array", "object"):
        with suppress(*_UNREADABLE):
            value = _DECODER.decode(value) if value.lstrip().startswith(("[", "{")) else value
    if isinstance(value, list) and isinstance(items := schema.get("items"), dict):
        return [_mended(item, items) for item in value]
    if isinstance(value, dict):
        known = schema.get("properties", {}).keys()
        left_out, stray = known - value.keys() - set(schema.get("required", ())), value.keys() - known
        # A value under the wrong key would be dropped, and its field given the default.
        if left_out and stray and "additionalProperties" not in schema:
            raise _invalid(f"the reply has the unknown key {min(stray)[:60]!r} and lacks {', '.join(sorted(left_out))}")
        rest = others if isinstance(others := schema.get("additionalProperties"), dict) else {}
        return {key: _mended(item, schema.get("properties", {}).get(key, rest)) for key, item in value.items()}
    return value


def repaired(reply: Reply, shape: Shape, *, tool: bool) -> tuple[Any, str]:
    """The provider's response, with the answer alone where instructor looks for it, and that answer."""
    answer = _answer_in(reply, shape)
    response = reply.response()
    choice = response.choices[0]
    if choice.finish_reason == "length":  # the cut came after the object
        choice.finish_reason = "stop"
    if tool and answer != reply.arguments:
        choice.message.tool_calls = tool_calls(answer)
    if not tool and answer != reply.content:
        choice.message.content = answer
    return response, answer


def _answer_in(reply: Reply, shape: Shape) -> str:
    if reply.refusal or reply.finish_reason in ("content_filter", "refusal"):
        raise Fault("refused", Remedy.GIVE_UP, f"it refused, or was filtered. {reply.refusal[:200]}".strip(". "))
    said = reply.arguments.strip() or reply.content.strip()
    text = _after_thinking(said).strip()
    if reply.fault and not _leading_object(text):
        raise reply.fault
    if reply.finish_reason == "length":
        return _before_the_cut(text, reply, shape)
    if not said and not reply.reasoning:
        raise Fault("empty", Remedy.WAIT, "the reply was empty")
    if not said and _leading_object(reply.reasoning.strip()) == len(reply.reasoning.strip()):
        text = reply.reasoning
    if shape.bare and "{" not in text:
        return _dump(_mended({"1": text.strip("\"'`*. \n")}, shape.schema))
    found = _one_object(text, shape, interrupted=reply.fault is not None)
    return _dump(_mended(found, shape.schema))


def _before_the_cut(text: str, reply: Reply, shape: Shape) -> str:
    """Only an object that opens the reply counts, since any other text before a cut may be a draft."""
    with suppress(Fault):
        found = _one_object(text, shape, interrupted=reply.fault is not None)
        # Some servers close the arguments that they cut.
        closed_early = reply.arguments and not found.keys() >= shape.schema.get("properties", {}).keys()
        if _leading_object(text) and not closed_early:
            return _dump(_mended(found, shape.schema))
    raise Fault("truncated", Remedy.REASK, "the reply was cut short at the token cap")
