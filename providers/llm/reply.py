"""What one request brought back."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from .faults import Fault


@dataclass(slots=True)
class Reply:
    """Token counts are the provider's own, or `None`. `fault` is set if the reply did not arrive whole."""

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
    first_chunk: float | None = None
    fault: Fault | None = None

    def count(self, usage: Any) -> None:
        """Call this once the texts are set."""
        # litellm gives zeros where the server gave nothing, and no prompt is empty.
        if not (prompt := _first((usage, "prompt_tokens"))):
            return
        inputs, outputs = usage.prompt_tokens_details, usage.completion_tokens_details
        # Some servers bill reasoning in the total, and leave it out of the completion.
        output = max(_first((usage, "completion_tokens")) or 0, (_first((usage, "total_tokens")) or 0) - prompt)
        self.input_tokens = prompt
        self.output_tokens = output or (None if self.content or self.arguments or self.reasoning else 0)
        self.cached_tokens = _first((inputs, "cached_tokens"), (usage, "prompt_cache_hit_tokens"))
        self.cache_write_tokens = _first((usage, "cache_creation_input_tokens"), (inputs, "cache_write_tokens"))
        self.reasoning_tokens = _first((outputs, "reasoning_tokens"))

    @property
    def thought(self) -> bool:
        return bool(self.reasoning or self.reasoning_tokens or "<think>" in self.content)


def _first(*places: tuple[object, str]) -> int | None:
    return next((count for owner, name in places if isinstance(count := getattr(owner, name, None), int)), None)
