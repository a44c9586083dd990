"""One HTTP request through litellm, under the three time limits and the runaway guard."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any

import anyio
import litellm
import openai

from kitcore.types import Limits, Model

from .faults import Fault, Remedy, classify
from .guard import Channel
from .repair import is_whole
from .reply import Reply

# After the object closes, the usage is still to come. Many streams at once can lag the loop by seconds.
WAIT_FOR_USAGE = 5.0
TRAILING_CHARACTERS = 2000
# For a server that ignores the token cap.
CHARACTERS_A_TOKEN = 16


class Wire:
    """`send` raises nothing but cancellation, so no traceback ever holds a frame with the key in it."""

    def __init__(self, model: Model, limits: Limits, provider: str) -> None:
        self._model, self._limits = model, limits
        # The OpenAI client insists on a key, which a local server does not need.
        keyless = provider == "openai" and model.api_base and not (os.environ.get("OPENAI_API_KEY") or litellm.api_key)
        self._fixed = {
            "model": model.name,
            "api_base": model.api_base,
            "api_key": model.api_key or ("none" if keyless else None),
            "timeout": limits.deadline + 5,  # ours fires first: litellm's notices silence, but not a drip
            "max_retries": 0,
            "num_retries": 0,
        }

    async def send(self, request: Mapping[str, Any], token_cap: int, source: str) -> Reply:
        reply, clock = Reply(), _Clock(self._limits)
        try:
            with clock.scope:
                arguments = {"drop_params": True, **request, **self._model.params, **self._fixed}
                response = await litellm.acompletion(**arguments)
                if request.get("stream"):
                    async with response:
                        await _read_stream(response, reply, clock, token_cap * CHARACTERS_A_TOKEN, source)
                else:
                    _read_whole(response, reply)
            if clock.scope.cancelled_caught:
                reply.fault = clock.fault()
        except Exception as error:
            reply.fault = classify(error, self._model)
        return reply


class _Clock:
    """One cancel scope, set to whichever limit comes next."""

    def __init__(self, limits: Limits) -> None:
        self._limits, self.started = limits, anyio.current_time()
        self._end = self.started + limits.deadline
        self._waiting_for = "first_event"
        self.scope = anyio.CancelScope(deadline=min(self._end, self.started + limits.first_event))

    def heard(self, *, all_of_it: bool) -> None:
        now = anyio.current_time()
        if all_of_it:
            self._end = min(self._end, now + WAIT_FOR_USAGE)
        self._waiting_for, self.scope.deadline = "idle", min(self._end, now + self._limits.idle)

    def fault(self) -> Fault:
        limit = "deadline" if self.scope.deadline >= self._end else self._waiting_for
        return Fault(limit, Remedy.WAIT, f"timed out at Limits.{limit} ({getattr(self._limits, limit):g} s)")


def _texts(part: Any) -> tuple[str, str, str]:
    """The content, tool arguments and reasoning of a message or a delta."""
    arguments = "".join(call.function.arguments or "" for call in part.tool_calls or () if call.function)
    # Servers differ in what they call it. Asking a pydantic model for a field that it lacks is slow.
    extra = {**vars(part), **(part.model_extra or {})}
    return part.content or "", arguments, extra.get("reasoning_content") or extra.get("reasoning") or ""


def _read_whole(response: Any, reply: Reply) -> None:
    for choice in response.choices[:1]:
        reply.content, reply.arguments, reply.reasoning = _texts(choice.message)
        reply.refusal, reply.finish_reason = getattr(choice.message, "refusal", None) or "", choice.finish_reason
    reply.count(getattr(response, "usage", None))


async def _read_stream(stream: Any, reply: Reply, clock: _Clock, longest: int, source: str) -> None:
    # litellm rebuilds every chunk, at three times the CPU of reading it. OpenAI's own have the right shape already,
    # but the host's litellm callbacks would not see them.
    watched = litellm.callbacks or litellm.success_callback or litellm._async_success_callback
    direct = isinstance(stream.completion_stream, openai.AsyncStream) and not watched
    channels = content, arguments, _ = Channel(source), Channel(source), Channel(source)
    size, whole, usage = 0, False, None
    try:
        async for chunk in stream.completion_stream if direct else stream:
            usage = getattr(chunk, "usage", None) or usage
            for choice in (chunk.choices or ())[:1]:
                reply.finish_reason = choice.finish_reason or reply.finish_reason
                if choice.delta is None:
                    continue
                reply.refusal += vars(choice.delta).get("refusal") or ""
                for channel, delta in zip(channels, _texts(choice.delta), strict=True):
                    if not delta:
                        continue  # an empty delta is a keep-alive, not progress
                    size += len(delta)
                    if why := channel.add(delta) or (size > longest and "no end"):
                        reply.fault = Fault("runaway", Remedy.REASK, f"the reply ran away ({why}) and was stopped")
                        return
                    if not whole and "}" in delta and channel in (content, arguments) and is_whole(channel.text):
                        whole, longest = True, size + TRAILING_CHARACTERS
                    reply.first_chunk = reply.first_chunk or anyio.current_time() - clock.started
                    clock.heard(all_of_it=whole)
            if usage and not direct and reply.finish_reason:
                break  # litellm has read the stream to its end by now
        if not direct and not (stream.received_finish_reason or stream.intermittent_finish_reason):
            reply.finish_reason = None  # litellm makes one up
        if reply.finish_reason is None and size:
            reply.fault = Fault("transport", Remedy.WAIT, "the stream ended before the reply did")
    finally:
        reply.content, reply.arguments, reply.reasoning = (channel.text for channel in channels)
    # litellm also makes up a count when the server sends none.
    if direct or (reply.finish_reason and any(getattr(seen, "usage", None) for seen in stream.chunks)):
        reply.count(usage)
