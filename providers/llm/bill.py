"""The wrappers that deal in money: the meter, the budget and the dry run."""

from __future__ import annotations

import json
from collections.abc import Callable
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any

import litellm

from kitcore.types import Model, Usage

from ..prices import RateCard
from .budget import Allowance
from .faults import Fault, Remedy, without_secrets
from .seam import Reply, Request, Send

# A dry run's guess at a reply.
TOKENS_A_PAGE, TOKENS_A_LABEL = 256, 8


def metered(send: Send, model: Model, provider: str, card: RateCard | None, tier: str | None) -> Send:
    """Times and prices each request. Its span is left open, since the outcome depends on validation."""
    # Another gateway's `cost` may not be in dollars.
    reports_cost = provider == "openrouter" or "openrouter.ai" in (model.api_base or "")

    async def metered_send(request: Request) -> Reply:
        span = request.span
        span.restart()  # the wait for a turn or for the budget is not the model's
        span.fields |= {"gen_ai.provider.name": provider, "gen_ai.request.model": model.name}
        try:
            reply = await send(request)
        except BaseException as error:
            span.fields |= _figures(Reply(), None)
            span.end("error" if isinstance(error, Exception) else "cancelled")
            raise
        cost = reply.cost if reports_cost else None
        if cost is None:
            cost = _cost(reply, card, reply.tier or tier)
        span.fields |= _figures(reply, cost)
        reply.usage = Usage(
            calls=1,
            input_tokens=reply.input_tokens,
            cached_tokens=reply.cached_tokens,
            output_tokens=reply.output_tokens,
            reasoning_tokens=reply.reasoning_tokens,
            cost=cost,
            unpriced=int(cost is None),
        )
        return reply

    return metered_send


def _cost(reply: Reply, card: RateCard | None, tier: str | None) -> Decimal | None:
    if card is None or reply.input_tokens is None or reply.output_tokens is None:
        return None
    card = card.under(tier, datetime.now(UTC))
    return card.cost(reply.input_tokens, reply.output_tokens, reply.cached_tokens, reply.cache_write_tokens)


def _figures(reply: Reply, cost: Decimal | None) -> dict[str, object]:
    return {
        "gen_ai.response.finish_reasons": [reply.finish_reason] if reply.finish_reason else [],
        "gen_ai.response.time_to_first_chunk": reply.first_chunk,
        "gen_ai.usage.input_tokens": reply.input_tokens,
        "gen_ai.usage.output_tokens": reply.output_tokens,
        "gen_ai.usage.cache_read.input_tokens": reply.cached_tokens,
        "gen_ai.usage.cache_write.input_tokens": reply.cache_write_tokens,
        "gen_ai.usage.reasoning.output_tokens": reply.reasoning_tokens,
        "cost": cost,
    }


def budgeted(send: Send, budget: Allowance, card: RateCard | None) -> Send:
    """Reserves each request's worst case before it goes."""

    async def budgeted_send(request: Request) -> Reply:
        reserved = card.most(request.prompt.most_tokens, request.token_cap) if card else Decimal(0)
        await budget.reserve(reserved)
        cost = None
        try:
            reply = await send(request)
            cost = reply.usage.cost
        finally:
            budget.settle(reserved, cost)
        return reply

    return budgeted_send


def previewed(show: Callable[[dict[str, Any]], None], model: Model, card: RateCard | None) -> Send:
    """Shows each request with its estimates, and sends nothing."""

    async def preview(request: Request) -> Reply:
        tokens = _tokens_by_part(request)
        shown = {"doc_id": request.span.doc_id, "model": model.name}
        body = request.body | without_secrets(model.params)
        cost = card and card.cost(sum(tokens.values()) - tokens["reply"], tokens["reply"])
        most = card and card.most(request.prompt.most_tokens, request.token_cap)
        show({**shown, "request": body, "tokens": tokens, "cost": cost, "most_cost": most})
        return Reply(fault=Fault("dry_run", Remedy.GIVE_UP, "this is a dry run"))

    return preview


def _tokens_by_part(request: Request) -> dict[str, int]:
    """By the tokenizer that litellm bundles. The model's own will differ a little."""

    def count(text: str) -> int:
        return int(litellm.token_counter(text=text)) if text else 0

    prompt = request.prompt
    parts = {"examples": count(prompt.prefix.examples), "passages": count(prompt.text)}
    rest = int(litellm.token_counter(messages=request.body["messages"])) - sum(parts.values())
    schema = request.body.get("tools") or request.body.get("response_format")
    likely = TOKENS_A_PAGE if prompt.shape.page else TOKENS_A_LABEL * len(prompt.shape.schema["required"])
    reply = min(request.token_cap, likely)
    return {"instructions": rest, **parts, "schema": count(json.dumps(schema)) if schema else 0, "reply": reply}
