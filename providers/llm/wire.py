"""One HTTP request through litellm, under the three time limits and the runaway guard."""

from __future__ import annotations

import os
from contextlib import suppress
from decimal import Decimal
from typing import Any

import anyio
import litellm
from pydantic import BaseModel

from kitcore.types import Limits, Model

from ..litellm_internals import Chunks, completion, keep_from_asking_ollama
from .faults import Fault, Remedy, classify
from .guard import Channel
from .repair import is_whole
from .seam import Reply, Request, Token

# After the object closes, the usage is still to come. Many streams at once can lag the loop by seconds.
WAIT_FOR_USAGE = 5.0
TRAILING_CHARACTERS = 2000
# For a server that ignores the token cap.
CHARACTERS_A_TOKEN = 16


class Wire:
    """`send` raises nothing but cancellation, so no traceback ever holds a frame with the key in it."""

    def __init__(self, model: Model, limits: Limits, provider: str, window: int | None) -> None:
        self._model = model
        self._limits = limits
        self._provider = provider
        self._fixed = {
            "drop_params": True,
            **model.params,
            "model": model.name,
            "api_base": model.api_base,
            "api_key": api_key_of(model, provider),
            "timeout": limits.deadline + 5,  # ours fires first: litellm's notices silence, but not a drip
            "max_retries": 0,
            "num_retries": 0,
        }
        if provider.startswith("ollama"):
            keep_from_asking_ollama(model.name)
            # Unless it is told not to, Ollama drops in silence whatever does not fit its window.
            self._fixed["extra_body"] = {"truncate": False, "shift": False, **model.params.get("extra_body", {})}
            if window:
                self._fixed.setdefault("num_ctx", window)

    async def send(self, request: Request) -> Reply:
        reply, clock = Reply(), _Clock(self._limits)
        arguments = request.body | self._fixed
        try:
            with clock.scope:
                response = await completion(arguments)
                if not request.body["stream"]:
                    return reply_in(response)
                async with response:
                    await _read_stream(Chunks(response, arguments), request, reply, clock)
            if clock.scope.cancelled_caught:
                reply.fault = clock.fault()
        except Exception as error:
            reply.fault = classify(error, self._model, self._provider)
        return reply


def api_key_of(model: Model, provider: str) -> str | None:
    """The OpenAI client insists on a key, which a local server does not need."""
    keyless = provider == "openai" and model.api_base and not (os.environ.get("OPENAI_API_KEY") or litellm.api_key)
    return model.api_key or ("none" if keyless else None)


class _Clock:
    """One cancel scope, set to whichever limit comes next."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._started = anyio.current_time()
        self._end = self._started + limits.deadline
        self.first_chunk: float | None = None
        self.scope = anyio.CancelScope(deadline=min(self._end, self._started + limits.first_event))

    def heard(self, *, all_of_it: bool) -> None:
        now = anyio.current_time()
        if self.first_chunk is None:
            self.first_chunk = round(now - self._started, 4)
        if all_of_it:
            self._end = min(self._end, now + WAIT_FOR_USAGE)
        self.scope.deadline = min(self._end, now + self._limits.idle)

    def fault(self) -> Fault:
        limit = "first_event" if self.first_chunk is None else "idle"
        if self.scope.deadline >= self._end:
            limit = "deadline"
        return Fault(limit, Remedy.WAIT, f"timed out at Limits.{limit} ({getattr(self._limits, limit):g} s)")


def reply_in(response: Any) -> Reply:
    reply = Reply(whole=response, tier=getattr(response, "service_tier", None))
    for choice in response.choices[:1]:
        reply.content, reply.arguments, reply.reasoning = _texts(choice.message)
        reply.refusal = getattr(choice.message, "refusal", None) or ""
        reply.finish_reason = choice.finish_reason
        reply.logprobs = _tokens(choice)
    _count(reply, getattr(response, "usage", None))
    return reply


def _texts(part: Any) -> tuple[str, str, str]:
    """The content, tool arguments and reasoning of a message or a delta."""
    arguments = "".join(call.function.arguments or "" for call in part.tool_calls or () if call.function)
    # Servers differ in what they call it. Asking a pydantic model for a field that it lacks is slow.
    extra = {**vars(part), **(part.model_extra or {})}
    return part.content or "", arguments, extra.get("reasoning_content") or extra.get("reasoning") or ""


def _tokens(choice: Any) -> list[Token]:
    """An answer is still an answer if its log probabilities come in some other form."""
    given = vars(choice).get("logprobs")
    tokens = []
    with suppress(LookupError, TypeError, ValueError):
        for entry in (given.model_dump() if isinstance(given, BaseModel) else given)["content"]:
            others = {str(each["token"]): float(each["logprob"]) for each in entry.get("top_logprobs") or ()}
            others.pop(entry["token"], None)
            tokens.append(Token(str(entry["token"]), float(entry["logprob"]), others))
    return tokens


async def _read_stream(chunks: Chunks, request: Request, reply: Reply, clock: _Clock) -> None:
    channels = content, arguments, _ = [Channel(request.prompt.text) for _ in range(3)]
    longest = request.token_cap * CHARACTERS_A_TOKEN
    size, whole, usage = 0, False, None
    try:
        async for chunk in chunks.source:
            usage = getattr(chunk, "usage", None) or usage
            reply.tier = vars(chunk).get("service_tier") or reply.tier
            for choice in (chunk.choices or ())[:1]:
                reply.finish_reason = choice.finish_reason or reply.finish_reason
                if "logprobs" in request.body:
                    reply.logprobs += _tokens(choice)
                if choice.delta is None:
                    continue
                reply.refusal += vars(choice.delta).get("refusal") or ""
                for channel, delta in zip(channels, _texts(choice.delta), strict=True):
                    if not delta:
                        continue  # an empty delta is a keep-alive, not progress
                    size += len(delta)
                    why = "no end" if size > longest else channel.add(delta)
                    if why:
                        reply.fault = Fault("runaway", Remedy.REASK, f"the reply ran away ({why}) and was stopped")
                        return
                    if not whole and "}" in delta and channel in (content, arguments) and is_whole(channel.text):
                        whole, longest = True, size + TRAILING_CHARACTERS
                    clock.heard(all_of_it=whole)
            if usage and reply.finish_reason and not (chunks.direct or chunks.watched):
                break  # litellm has read the stream to its end by now, and would only go on to log it
    finally:
        reply.content, reply.arguments, reply.reasoning = (channel.text for channel in channels)
        reply.first_chunk = clock.first_chunk
    if chunks.finish_is_made_up:
        reply.finish_reason = None
    if reply.finish_reason is None and size:
        reply.fault = Fault("transport", Remedy.WAIT, "the stream ended before the reply did")
    if not chunks.usage_is_made_up:
        _count(reply, usage)
        reply.cost = _cost(chunks.own_usage or usage)


def _count(reply: Reply, usage: Any) -> None:
    # litellm gives zeros where the server gave nothing, and no prompt is empty.
    prompt = _number((usage, "prompt_tokens"))
    if not prompt:
        return
    inputs, outputs = usage.prompt_tokens_details, usage.completion_tokens_details
    # Some servers bill reasoning in the total, and leave it out of the completion.
    output = max(_number((usage, "completion_tokens")) or 0, (_number((usage, "total_tokens")) or 0) - prompt)
    reply.input_tokens = prompt
    if output or not (reply.content or reply.arguments or reply.reasoning):
        reply.output_tokens = output
    reply.cached_tokens = _number((inputs, "cached_tokens"), (usage, "prompt_cache_hit_tokens"))
    reply.cache_write_tokens = _number((usage, "cache_creation_input_tokens"), (inputs, "cache_write_tokens"))
    reply.reasoning_tokens = _number((outputs, "reasoning_tokens"))
    reply.cost = _cost(usage)


def _cost(usage: Any) -> Decimal | None:
    if not isinstance(getattr(usage, "cost", None), int | float):
        return None
    # With the user's own key behind OpenRouter, `cost` is only OpenRouter's fee.
    details = getattr(usage, "cost_details", None) if getattr(usage, "is_byok", False) else None
    return Decimal(str(usage.cost)) + Decimal(str((details or {}).get("upstream_inference_cost") or 0))


def _number(*places: tuple[object, str]) -> int | None:
    found = (getattr(owner, name, None) for owner, name in places)
    return next((count for count in found if isinstance(count, int)), None)
