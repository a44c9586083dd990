"""One call to one model. instructor builds each request and validates its response, and tenacity repeats."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any

import anyio
import instructor
from instructor.processing import handle_response_model
from pydantic import ValidationError
from tenacity import (
    AsyncRetrying,
    RetryCallState,
    retry_if_exception,
    stop_after_attempt,
    wait_exception,
    wait_exponential_jitter,
)

from kitcore.engine import span
from kitcore.types import NO_USAGE, KitError, Limits, Model, Notice, Outage, ProviderError, Usage, explain

from .dialect import Dialect
from .faults import Fault, Remedy, scrub
from .flow import LONGEST_PAUSE, Breaker, patience
from .prompt import Message, Prompt
from .repair import repaired
from .seam import Reply, Request, Send, Token
from .shape import Shape

BACKOFF = wait_exponential_jitter(multiplier=0.5, jitter=0.5, max=LONGEST_PAUSE)
RETRY_AFTER = wait_exception(lambda fault: getattr(fault, "retry_after", None) or 0)


def _may_pass(error: BaseException) -> bool:
    return isinstance(error, Fault) and error.remedy is not Remedy.GIVE_UP


def _pause(state: RetryCallState) -> float:
    """Only the provider's own trouble is waited out. A changed request goes at once."""
    fault = state.outcome and state.outcome.exception()
    if isinstance(fault, Fault) and fault.remedy is Remedy.WAIT:
        return (RETRY_AFTER + BACKOFF)(state)
    return 0


@dataclass(slots=True)
class Call:
    """It ends with a `fault`, or with the `value` that instructor made of the JSON in `answer`."""

    prompt: Prompt
    least_cap: int
    attempts: int = 0
    usage: Usage = NO_USAGE
    warnings: list[Notice] = field(default_factory=list)
    answer: str = ""
    value: Any = None
    logprobs: Sequence[Token] = ()
    # Why the server is thought to have dropped part of the prompt.
    cut: str | None = None
    fault: Fault | None = None


class Asker:
    def __init__(self, model: Model, dialect: Dialect, send: Send, breaker: Breaker, limits: Limits) -> None:
        self._model = model
        self._dialect = dialect
        self._send = send
        self._breaker = breaker
        self._limits = limits
        # The token cap that each schema has turned out to need.
        self._caps: dict[str, int] = {}

    async def ask(self, prompt: Prompt) -> Call:
        """Raises a `KitError` only if no other prompt would get an answer either."""
        call = Call(prompt, self._caps.get(prompt.shape.name, 0))
        try:
            await self._ask(call)
        except KitError as error:
            error.usage, error.warnings = call.usage, call.warnings
            raise
        return call

    async def _ask(self, call: Call) -> None:
        started = anyio.current_time()
        stop = stop_after_attempt(self._limits.attempts)
        retrying = AsyncRetrying(anyio.sleep, stop, wait=_pause, retry=retry_if_exception(_may_pass), reraise=True)
        try:
            await retrying(self._attempt, call)
        except Fault as fault:
            tries = f" in {call.attempts} attempts" if call.attempts > 1 else ""
            why = f"{self._model.name} gave no answer{tries}: {scrub(fault.detail, self._model)}."
            call.fault = Fault(fault.code, fault.remedy, why)
        if call.fault is None:
            self._caps[call.prompt.shape.name] = max(call.least_cap, self._caps.get(call.prompt.shape.name, 0))
        elif call.fault.remedy is Remedy.WAIT or call.fault.code == "rejected":
            self._breaker.failed(started, call.fault.detail)

    async def _attempt(self, call: Call) -> None:
        prompt, dialect = call.prompt, self._dialect
        mode = instructor.Mode[dialect.mode(prompt).upper()]
        cap = dialect.token_cap(prompt, call.least_cap)
        prepared = _prepared(prompt, mode)

        call.attempts += 1
        attempt = span("attempt")
        attempt.fields |= {"attempt": call.attempts, "gen_ai.request.max_tokens": cap}
        attempt.fields |= {"mode": dialect.mode(prompt), "prompt_hash": prompt.prefix.hash}
        request = Request(dialect.body(prepared, prompt, cap), prompt, cap, attempt)
        reply = await self._send(request)
        call.usage += reply.usage
        call.warnings += reply.warnings
        call.logprobs = reply.logprobs

        call.cut = dialect.cut_prompt(prompt, reply)
        fault = _validate(call, reply, mode)
        if reply.usage.calls:
            attempt.end(fault.code if fault else "ok")
        if reply.thought:
            self._dialect = replace(self._dialect, thinks=True)
        if fault is None or fault.is_an_answer:
            self._breaker.answered()
        if fault:
            raise self._remedied(fault, call, request, reply, dialect)

    def _remedied(self, fault: Fault, call: Call, request: Request, reply: Reply, used: Dialect) -> Exception:
        """Get the next attempt ready, and give the error that tells tenacity whether to make it."""
        name = self._model.name
        if fault.remedy is Remedy.STOP:
            return self._breaker.halt(ProviderError, f"{name}: {fault.detail}")
        if (fault.retry_after or 0) > patience(self._limits):
            return self._breaker.halt(Outage, f"{name} asks for a pause of {fault.retry_after:.0f} s. Run again then.")
        plainer = used.after(fault, request)
        if plainer:
            if replace(self._dialect, thinks=used.thinks) == used:  # or another call has learnt it already
                self._dialect = plainer
            return Fault(fault.code, Remedy.ADAPT, fault.detail)
        if fault.code == "truncated":
            call.least_cap = 2 * request.token_cap
            if call.prompt.shape.page and not used.has_more_room(request, reply):
                return Fault(fault.code, Remedy.GIVE_UP, fault.detail)
        if fault.remedy is Remedy.REASK:
            call.prompt = call.prompt.again(reply.arguments or reply.content, fault)
        return fault


def _prepared(prompt: Prompt, mode: instructor.Mode) -> dict[str, Any]:
    """instructor's request. Only in `md_json` does it rewrite the messages. litellm may change what it is given."""
    if mode is instructor.Mode.MD_JSON:
        return _by_instructor(prompt.shape, mode, prompt.messages)
    return {**json.loads(_schema_arguments(prompt.shape, mode)), "messages": list(map(dict, prompt.messages))}


@lru_cache(maxsize=512)
def _schema_arguments(shape: Shape, mode: instructor.Mode) -> str:
    return json.dumps(_by_instructor(shape, mode, []))


def _by_instructor(shape: Shape, mode: instructor.Mode, messages: list[Message]) -> dict[str, Any]:
    strict = mode is instructor.Mode.JSON_SCHEMA and not shape.page
    return dict(handle_response_model(shape.model, mode, messages=messages, strict=strict)[1])


def _validate(call: Call, reply: Reply, mode: instructor.Mode) -> Fault | None:
    shape = call.prompt.shape
    if call.cut and shape.page:
        return Fault("too_long", Remedy.GIVE_UP, call.cut)
    try:
        response, call.answer = repaired(reply, shape, tool=mode is instructor.Mode.TOOLS)
        call.value = shape.model.from_response(response, mode=mode)
    except Fault as fault:
        return fault
    except ValidationError as error:
        return Fault("invalid", Remedy.REASK, f"the reply does not fit the schema ({explain(error)})")
    except KitError:
        raise
    except Exception as error:  # a user's validator may raise anything
        return Fault("error", Remedy.GIVE_UP, repr(error))
    return None
