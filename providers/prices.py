"""Rate cards, and litellm's bundled table of models."""

from __future__ import annotations

import re
from collections.abc import Mapping
from datetime import UTC, datetime
from decimal import Decimal
from typing import Annotated, Any
from zoneinfo import ZoneInfo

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
_ABOVE = re.compile(r"input_cost_per_token(_above_(\d+)k_tokens)")
# Each service tier, and the ending of its keys in litellm's table.
_TIERS = {"batch": "_batches", "flex": "_flex", "priority": "_priority"}


class Hours(BaseModel, frozen=True):
    """A span of each day in UTC, as HH:MM, on the ISO `weekdays` of the time zone `zone`."""

    start: str
    end: str
    weekdays: tuple[int, ...] = ()
    zone: str = "UTC"

    def hold(self, moment: datetime) -> bool:
        if self.weekdays and moment.astimezone(ZoneInfo(self.zone)).isoweekday() not in self.weekdays:
            return False
        clock = f"{moment.astimezone(UTC):%H:%M}"
        if self.start < self.end:
            return self.start <= clock < self.end
        return clock >= self.start or clock < self.end


class RateCard(BaseModel):
    """US dollars a million tokens. `above` holds the cards for prompts longer than so many tokens."""

    model_config = ConfigDict(frozen=True, extra="forbid")
    input: Price
    output: Price
    cached: Price | None = None
    cache_write: Price | None = None
    above: dict[int, RateCard] = {}
    # By service tier, and "off_peak" for the `off_peak_hours`.
    tiers: dict[str, RateCard] = {}
    off_peak_hours: tuple[Hours, ...] = ()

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

    def under(self, tier: str | None, moment: datetime | None = None) -> RateCard:
        """The card for a service tier, or else for that time of day."""
        if tier and tier in self.tiers:
            return self.tiers[tier]
        if tier == "batch":  # which is what OpenAI, Azure and Gemini all publish
            return self._halved()
        if moment and any(hours.hold(moment) for hours in self.off_peak_hours):
            return self.tiers.get("off_peak", self)
        return self

    def _halved(self) -> RateCard:
        prices = {name: getattr(self, name) / 2 for name in _LISTED if getattr(self, name) is not None}
        return RateCard(**prices, above={size: card._halved() for size, card in self.above.items()})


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
    card = _card(info, "")
    if card is None:
        return None
    off_peak = info.get("off_peak_pricing", {})
    tiers = {tier: _card(info, ending) for tier, ending in _TIERS.items()} | {"off_peak": _card(off_peak, "")}
    offered = {tier: each for tier, each in tiers.items() if each}
    return card.model_copy(update={"tiers": offered, "off_peak_hours": _hours(off_peak)})


def _prices(info: Mapping[str, Any], ending: str) -> dict[str, Any]:
    found = {ours: info.get(theirs + ending) for ours, theirs in _LISTED.items()}
    return {key: Decimal(str(price)) * MILLION for key, price in found.items() if price is not None}


def _card(info: Mapping[str, Any], ending: str) -> RateCard | None:
    """The table has two ways to say that a long prompt costs more."""
    steps = {int(step["range"][0]): _prices(step, ending) for step in info.get("tiered_pricing", ()) if "range" in step}
    base = _prices(info, ending) | steps.pop(0, {})
    if not {"input", "output"} <= base.keys():
        return None
    for above in filter(None, map(_ABOVE.fullmatch, info)):
        steps[int(above[2]) * 1000] = _prices(info, above[1] + ending)
    return RateCard(**base, above={size: RateCard(**base | prices) for size, prices in steps.items()})


def _hours(off_peak: Mapping[str, Any]) -> tuple[Hours, ...]:
    found = []
    zone = off_peak.get("weekday_timezone", "UTC")
    for window in off_peak.get("windows", [off_peak]):
        spans = window.get("hours_utc", ())
        for span in [spans] if isinstance(spans, str) else spans:
            start, _, end = span.partition("-")
            found.append(Hours(start=start, end=end, weekdays=window.get("weekdays", ()), zone=zone))
    return tuple(found)
