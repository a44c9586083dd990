"""One call to one model: the only retry budget, and a span and a bill for each attempt."""

from __future__ import annotations

import random
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import partial
from typing import Any, get_args

import anyio
import instructor
import litellm
from openai.types.chat import ChatCompletion
from pydantic import BaseModel, ValidationError
from tenacity import AsyncRetrying, retry_if_exception, stop_after_attempt

from kitcore.engine import Span
from kitcore.engine import span as open_span
from kitcore.types import ConfigError, KitError, Limits, Model, Outage, ProviderError, explain

from ..profiles import Mode, profile_of
from . import bill, tape
from .budget import Budget
from .dialect import Dialect
from .faults import Fault, Remedy, scrub, without_secrets
from .flow import Flow
from .prompt import Message, Prompt
from .repair import answer_in
from .reply import Reply
from .wire import Wire

FIRST_PAUSE, LONGEST_PAUSE = 0.5, 60.0
Send = Callable[[dict[str, Any]], Awaitable[str]]


async def _complete(*, send: Send, **prepared: Any) -> ChatCompletion:
    """Stands where `litellm.acompletion` would, and hands instructor the answer where its mode looks for it."""
    # Escaped, or instructor would take a code fence inside a string for the reply's own.
    answer = (await send(prepared)).replace("`", "\\u0060")
    tool_call = {"id": "", "type": "function", "function": {"name": "", "arguments": answer}}
    message = {"role": "assistant"} | ({"tool_calls": [tool_call]} if "tools" in prepared else {"content": answer})
    choice = {"index": 0, "finish_reason": "stop", "message": message}
    return ChatCompletion.model_validate(
        {"id": "", "created": 0, "model": "", "object": "chat.completion", "choices": [choice]}
    )


_CLIENTS: dict[Mode, Any] = {
    mode: instructor.from_litellm(_complete, instructor.Mode[mode.upper()], async_client=True)
    for mode in get_args(Mode)
}


@dataclass(slots=True)
class Call:
    """What one call's attempts share. `value` is the validated `answer`, and `doubt` a reason not to trust it."""

    prompt: Prompt
    messages: list[Message]
    number: int = 0
    reasks: int = 0
    cuts: int = 0
    pause: float = 0
    reply: Reply | None = None
    answer: str = ""
    value: BaseModel | None = None
    doubt: str | None = None


class Caller:
    def __init__(self, model: Model, limits: Limits, budget: Budget, width: int) -> None:
        self.model, self.profile = model, profile_of(model)
        self._limits, self._budget = limits, budget
        bare_name, self._provider = _route(model)
        if limits.max_cost is not None and self.profile.prices is None:
            raise ConfigError(f"max_cost needs a price for {model.name}. Give Model(prices=...), or use max_calls.")
        if owned := model.params.keys() & {"max_tokens", "max_completion_tokens", "stream", "messages", "n"}:
            raise ConfigError(f"params cannot set {owned.pop()}. See Limits.max_output_tokens and Model.stream.")
        # Either would look like a network fault, and be retried for every document.
        if model.api_key and not (model.api_key.isascii() and model.api_key.isprintable()):
            raise ConfigError(f"api_key for {model.name} has a line break or other stray character. Copy it again.")
        if model.api_base and "://" not in model.api_base:
            raise ConfigError(f"api_base for {model.name} must start with http:// or https://.")
        self._dialect = Dialect.of(model, self.profile, self._provider, bare_name)
        self._flow = Flow(limits, min(width, self.profile.concurrency or width))
        self._wire = Wire(model, limits, self._provider)
        self._tape = tape.Tape(model) if model.replay or model.record else None

    async def call(self, prompt: Prompt) -> Call:
        """Raises `Fault` if this prompt got no answer, and a `KitError` if no other would get one either."""
        call, started = Call(prompt, prompt.messages), anyio.current_time()
        retrying = AsyncRetrying(
            stop=stop_after_attempt(self._limits.attempts),
            retry=retry_if_exception(lambda error: isinstance(error, Fault) and error.remedy is not Remedy.GIVE_UP),
            wait=lambda _: call.pause,
            sleep=anyio.sleep,
            reraise=True,
        )
        try:
            await retrying(self._attempt, call)
        except Fault as error:
            tries = f" in {call.number} attempts" if call.number > 1 else ""
            why = f"{self.model.name} gave no answer{tries}: {scrub(error.detail, self.model)}."
            fault = Fault(error.code, error.remedy, why)
        else:
            return call
        if fault.remedy is Remedy.WAIT or fault.code == "rejected":
            self._flow.failed(started, fault.detail)
        raise fault

    async def _attempt(self, call: Call) -> None:
        call.number, call.reply, call.pause = call.number + 1, None, 0
        card = self.profile.prices
        async with self._flow.turn(bill.likely_tokens(call.messages, call.prompt.shape)) as started:
            dialect = self._dialect
            cap = dialect.token_cap(call.prompt, self.model, self.profile, self._limits, call.cuts)
            reserved = card.most(bill.most_tokens(call.messages, call.prompt.shape), cap) if card else Decimal(0)
            await self._budget.reserve(reserved)
            with open_span("attempt") as span:
                span.fields |= {"attempt": call.number, "gen_ai.provider.name": self._provider}
                span.fields |= {"gen_ai.request.model": self.model.name, "gen_ai.request.max_tokens": cap}
                try:
                    fault = await self._ask(call, dialect, partial(self._send, call, dialect, cap, span))
                finally:
                    self._budget.settle(reserved, bill.charge(span, call.reply, card))
                span.outcome = fault.code if fault else "ok"
            self._learn(call, dialect, cap, fault, started)

    async def _ask(self, call: Call, dialect: Dialect, send: Send) -> Fault | None:
        """instructor puts the schema into the request, and validates what `send` gives back."""
        mode, shape = dialect.mode(call.prompt), call.prompt.shape
        strict = shape.strict and mode == "json_schema"
        try:
            call.value = await _CLIENTS[mode].create(
                messages=call.messages, response_model=shape.model, max_retries=0, strict=strict, send=send
            )
            if not shape.strict:  # instructor's lax mode overrides the strict fields of a user's class
                shape.model.model_validate_json(call.answer)
            return None
        except Exception as error:
            cause = error.__cause__ or error  # instructor's own error holds the whole request
        if isinstance(cause, KitError):
            raise cause
        if isinstance(cause, ValidationError):
            return Fault("invalid", Remedy.REASK, f"the reply does not fit the schema ({explain(cause)})")
        return cause if isinstance(cause, Fault) else Fault("error", Remedy.GIVE_UP, repr(cause))

    async def _send(self, call: Call, dialect: Dialect, cap: int, span: Span, prepared: dict[str, Any]) -> str:
        request = dialect.request(prepared, call.prompt, cap, self.model.stream)
        span.fields |= {"mode": dialect.mode(call.prompt), "prompt_hash": call.prompt.prefix.hash}
        live = partial(self._wire.send, request, cap, call.prompt.text)
        call.reply = await (self._tape.send(call.prompt, call.reasks, live, span) if self._tape else live())
        call.answer = answer_in(call.reply, call.prompt.shape)
        return call.answer

    def _learn(self, call: Call, used: Dialect, cap: int, fault: Fault | None, started: float) -> None:
        """Let an attempt's outcome steer the run and the next attempt, and raise its fault."""
        reply = call.reply or Reply()
        if reply.thought and not self._dialect.thinks:
            self._dialect = replace(self._dialect, thinks=True)
        if fault is None or fault.remedy is Remedy.REASK or fault.code in ("refused", "filtered", "too_long"):
            used_tokens = (reply.input_tokens or 0) + (reply.output_tokens or 0)
            self._flow.answered(used_tokens - bill.likely_tokens(call.messages, call.prompt.shape))
        if fault is None:
            call.doubt = bill.cut_prompt(call.messages, reply)
            return
        if fault.remedy is Remedy.STOP:
            raise self._flow.halt(ProviderError, f"{self.model.name}: {fault.detail}")
        if fault.code == "rejected" and (plainer := used.without(fault.detail, cap)):
            self._dialect = plainer if self._dialect == used else self._dialect
            fault.remedy = Remedy.ADAPT
        elif fault.remedy is Remedy.REASK:
            call.reasks, call.cuts = call.reasks + 1, call.cuts + (fault.code == "truncated")
            call.messages = call.prompt.again(reply, fault)
        elif fault.remedy is Remedy.WAIT:
            asked = fault.retry_after or 0
            if asked > max(LONGEST_PAUSE, self._limits.deadline):
                raise self._flow.halt(Outage, f"{self.model.name} asks for a pause of {asked:.0f} s. Run again then.")
            backoff = min(LONGEST_PAUSE, FIRST_PAUSE * 2 ** min(call.number - 1, 10))
            call.pause = asked + backoff * (random.uniform(0, 0.5) if asked else random.uniform(0.5, 1))
            if fault.code == "rate_limit":
                self._flow.throttled(started, asked or call.pause)
        raise fault

    async def preview(self, prompt: Prompt) -> dict[str, Any]:
        """The first request of this call, with its estimates. Nothing is sent."""
        call, dialect, card = Call(prompt, prompt.messages), self._dialect, self.profile.prices
        cap = dialect.token_cap(prompt, self.model, self.profile, self._limits, 0)
        request: dict[str, Any] = {}

        async def keep(prepared: dict[str, Any]) -> str:
            request.update(dialect.request(prepared, prompt, cap, self.model.stream))
            return "{}"

        await self._ask(call, dialect, keep)
        tokens = bill.estimate(prompt, request, cap)
        return {
            "doc_id": open_span("attempt").doc_id,
            "model": self.model.name,
            "request": request | without_secrets(self.model.params),
            "tokens": tokens,
            "cost": card and card.cost(sum(tokens.values()) - tokens["reply"], tokens["reply"]),
            "most_cost": card and card.most(bill.most_tokens(call.messages, prompt.shape), cap),
        }


def _route(model: Model) -> tuple[str, str]:
    """The model's name at its provider, and the provider."""
    with suppress(Exception):
        name, provider, _, _ = litellm.get_llm_provider(model.name, model.params.get("custom_llm_provider"))
        return name, provider
    raise ProviderError(
        f"litellm knows no provider for {model.name!r}. Write provider/model, as in 'openai/gpt-5-mini'."
    )
