"""The step before validation. It repairs only what has one possible reading, and never completes what was cut."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from .faults import Fault, Remedy
from .mend import DECODER, UNREADABLE, invalid, mended
from .seam import Reply, tool_calls
from .shape import Shape

_OPENING = re.compile(r'\{\s*(?:["}]|\Z)')
_FENCE = re.compile(r"\s*(?:```\w*\s*)?")
_THINKING = re.compile(r"<think(?:ing)?>")
_THOUGHT = re.compile(r".*</think(?:ing)?>", re.DOTALL)


def _leading_object(text: str) -> int:
    """Where the object that the text starts with ends, or 0."""
    fence = _FENCE.match(text)
    with suppress(Fault, *UNREADABLE):
        if fence and text.startswith("{", fence.end()):
            return DECODER.raw_decode(text, fence.end())[1]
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
            DECODER.raw_decode(text, position + len(before) - 1)
        value, position = DECODER.raw_decode(text, opening.start())
        yield value
        opening = _OPENING.search(text, position)


def _one_object(text: str, shape: Shape, *, interrupted: bool) -> dict[str, Any]:
    found: list[dict[str, Any]] = []
    try:
        for value in _objects(text):
            if value not in found:
                found.append(value)
    except UNREADABLE:
        # A stream that was stopped for repeating its answer ends in a piece of the next copy.
        if not (interrupted and found):
            raise invalid("the reply is not complete, valid JSON") from None
    known = shape.schema.get("properties", {}).keys()
    fitting = [value for value in found if not known or known & value.keys() or (not value and len(found) == 1)]
    if len(fitting) != 1:
        raise invalid(f"the reply holds {'several answers' if fitting else 'no JSON object with the keys asked for'}")
    return fitting[0]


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
        return mended({"1": text.strip("\"'`*. \n")}, shape.schema)
    found = _one_object(text, shape, interrupted=reply.fault is not None)
    return mended(found, shape.schema)


def _before_the_cut(text: str, reply: Reply, shape: Shape) -> str:
    """Only an object that opens the reply counts, since any other text before a cut may be a draft."""
    with suppress(Fault):
        found = _one_object(text, shape, interrupted=reply.fault is not None)
        # Some servers close the arguments that they cut.
        closed_early = reply.arguments and not found.keys() >= shape.schema.get("properties", {}).keys()
        if _leading_object(text) and not closed_early:
            return mended(found, shape.schema)
    raise Fault("truncated", Remedy.REASK, "the reply was cut short at the token cap")
