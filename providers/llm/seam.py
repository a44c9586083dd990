"""The one way to a model: `send(Request) -> Reply`. Every feature on that way wraps a `Send` and is one."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any, NamedTuple, TypeAlias

import litellm

from kitcore.engine import Span
from kitcore.types import NO_USAGE, Notice, Usage

from .faults import Fault
from .prompt import Prompt


@dataclass(frozen=True, slots=True)
class Request:
    """`body` is what litellm is given. `span` is the attempt's, and any wrapper may add to its fields."""

    body: dict[str, Any]
    prompt: Prompt
    token_cap: int
    span: Span


class Token(NamedTuple):
    """A token of the reply. `others` has the log probability of each that might have stood in its place."""

    text: str
    logprob: float
    others: dict[str, float]


@dataclass(slots=True)
class Reply:
    """What one request brought back. Counts are the provider's own, or `None`. With a `fault`, it is not whole."""

    content: str = ""
    arguments: str = ""
    reasoning: str = ""
    refusal: str = ""
    finish_reason: str | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    cached_tokens: int | None = None
    cache_write_tokens: int | None = None
    reasoning_tokens: int | None = None
    logprobs: list[Token] = field(default_factory=list)
    # The service tier and the cost, if the provider names them.
    tier: str | None = None
    cost: Decimal | None = None
    first_chunk: float | None = None
    fault: Fault | None = None
    # litellm's object, if the reply came in one piece.
    whole: Any = None
    usage: Usage = NO_USAGE
    warnings: tuple[Notice, ...] = ()

    @property
    def thought(self) -> bool:
        return bool(self.reasoning or self.reasoning_tokens or "<think>" in self.content)

    @property
    def tokens(self) -> int:
        return (self.input_tokens or 0) + (self.output_tokens or 0)

    def response(self) -> Any:
        """The provider's response. One that was streamed or taped is put together from its pieces."""
        if self.whole is not None:
            return self.whole
        message = {"content": self.content, "tool_calls": tool_calls(self.arguments)}
        return litellm.ModelResponse(choices=[{"message": message, "finish_reason": self.finish_reason}])


Send: TypeAlias = Callable[[Request], Awaitable[Reply]]


def tool_calls(arguments: str) -> list[Any] | None:
    return [litellm.ChatCompletionMessageToolCall(function={"arguments": arguments})] if arguments else None
