"""Rate cards, and litellm's bundled table of models."""

from __future__ import annotations

import re
from collections.abc import Mapping
from decimal import Decimal
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field

from .litellm_internals import model_table

MILLION = 1_000_000
Price = Annotated[Decimal, Field(ge=0)]
_LISTED = {
    "input": "input_cost_per_token",
    "output": "output_cost_per_token",
    "cached": "cache_read_input_token_cost",
    "cache_write": "cache_creation_input_token_cost",
}
_TIER = re.compile(r"input_cost_per_token(_above_(\d+)k_tokens)")


class RateCard(BaseModel):
    """US dollars a million tokens. `above` holds the cards for prompts longer than so many tokens."""

    model_config = ConfigDict(frozen=True, extra="forbid")
    input: Price
    output: Price
    cached: Price | None = None
    cache_write: Price | None = None
    above: dict[int, RateCard] = {}

    def cost(self, input: int, output: int, cached: int | None = 0, cache_write: int | None = 0) -> Decimal:
        """`input` includes the tokens read from the provider's cache and those written to it."""
        passed = [size for size in self.above if input > size]
        if passed:
            return self.above[max(passed)].cost(input, output, cached, cache_write)
        read, written = cached or 0, cache_write or 0
        return (
            max(0, input - read - written) * self.input
            + read * (self.input if self.cached is None else self.cached)
            + written * (self.cache_write or self.input)
            + output * self.output
        ) / MILLION

    def most(self, input: int, output: int) -> Decimal:
        return max(self.cost(input, output), self.cost(input, output, cache_write=input))


def listed(name: str) -> Mapping[str, Any]:
    """What litellm's table says of a model."""
    table = model_table()
    provider, _, bare = name.partition("/")
    # Another host's price for a model of the same name is not this host's.
    same_host = str(table.get(bare, {}).get("litellm_provider")).startswith(provider)
    info: Mapping[str, Any] = table.get(name) or (table[bare] if same_host and bare in table else {})
    return info


def listed_card(name: str) -> RateCard | None:
    info = listed(name)

    def prices(suffix: str = "") -> dict[str, Any]:
        found = {ours: info.get(theirs + suffix, info.get(theirs)) for ours, theirs in _LISTED.items()}
        return {key: Decimal(str(price)) * MILLION for key, price in found.items() if price is not None}

    if not {"input", "output"} <= prices().keys():
        return None
    tiers = filter(None, map(_TIER.fullmatch, info))
    return RateCard(**prices(), above={int(tier[2]) * 1000: RateCard(**prices(tier[1])) for tier in tiers})
