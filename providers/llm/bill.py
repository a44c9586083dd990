"""Tokens and cost: estimated before a request, and as the provider reported them after it."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Any

import litellm

from kitcore.engine import Span
from kitcore.types import Usage

from ..prices import RateCard
from .prompt import Message, Prompt
from .reply import Reply
from .shape import Shape
from .tally import current

# What a provider adds out of sight: its chat template, and its own instructions for tools.
HIDDEN_TOKENS = 1024
# No server's default context is so small that it would cut a prompt shorter than this.
UNCUT_TOKENS = 2000
FREE_TEXT_GUESS = 256


def most_tokens(messages: Sequence[Message], shape: Shape) -> int:
    """No tokenizer makes more than a token of a byte."""
    texts = (shape.text, *(message["content"] for message in messages))
    return HIDDEN_TOKENS + sum(len(text.encode(errors="replace")) for text in texts)


def likely_tokens(messages: Sequence[Message], shape: Shape) -> int:
    return (len(shape.text) + sum(len(message["content"]) for message in messages)) // 4


def estimate(prompt: Prompt, request: Mapping[str, Any], cap: int) -> dict[str, int]:
    """Tokens by prompt part, by the tokenizer that litellm bundles. The model's own will differ a little."""

    def count(text: str) -> int:
        return int(litellm.token_counter(text=text)) if text else 0

    schema = request.get("tools") or request.get("response_format")
    parts = {"examples": count(prompt.prefix.examples), "passages": count(prompt.text)}
    rest = int(litellm.token_counter(messages=request["messages"])) - sum(parts.values())
    reply = min(cap, (prompt.shape.longest or 4 * FREE_TEXT_GUESS) // 4)
    return {"instructions": rest, **parts, "schema": count(json.dumps(schema) if schema else ""), "reply": reply}


def cut_prompt(messages: Sequence[Message], reply: Reply) -> str | None:
    """Some servers drop what does not fit their context, and only their count of the prompt shows it."""
    if reply.input_tokens is None or sum(len(message["content"]) for message in messages) < 2 * UNCUT_TOKENS:
        return None
    words = [word for message in messages for word in message["content"].split()]
    least = max(len(words), sum(min(len(word), 30) for word in words) // 5)
    if least < UNCUT_TOKENS or reply.input_tokens > 0.8 * least:
        return None
    return (
        f"The server counted {reply.input_tokens:,} tokens of a prompt of {least:,} or more, so it may have cut it."
        " Raise its context length."
    )


def charge(span: Span, reply: Reply | None, card: RateCard | None) -> Decimal | None:
    """Put one attempt on its span and on its document's bill, and give its cost if that is known."""
    reply, cost = reply or Reply(), None
    if card and reply.input_tokens is not None and reply.output_tokens is not None:
        cost = card.cost(reply.input_tokens, reply.output_tokens, reply.cached_tokens, reply.cache_write_tokens)
    span.fields |= {
        "gen_ai.response.finish_reasons": [reply.finish_reason] if reply.finish_reason else [],
        "gen_ai.response.time_to_first_chunk": reply.first_chunk and round(reply.first_chunk, 4),
        "gen_ai.usage.input_tokens": reply.input_tokens,
        "gen_ai.usage.output_tokens": reply.output_tokens,
        "gen_ai.usage.cache_read.input_tokens": reply.cached_tokens,
        "gen_ai.usage.cache_write.input_tokens": reply.cache_write_tokens,
        "gen_ai.usage.reasoning.output_tokens": reply.reasoning_tokens,
        "cost": cost,
    }
    current.get().usage += Usage(
        calls=1,
        input_tokens=reply.input_tokens,
        cached_tokens=reply.cached_tokens,
        output_tokens=reply.output_tokens,
        reasoning_tokens=reply.reasoning_tokens,
        cost=cost,
        unpriced=int(cost is None),
    )
    return cost
