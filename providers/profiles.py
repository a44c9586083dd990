"""A model's profile and rate card, from `models.toml`, the user's file and the `Model` itself."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, PositiveInt, ValidationError

from kitcore.types import ConfigError, Model, explain, read_toml

from .prices import RateCard, listed_card

Mode = Literal["json_schema", "tools", "md_json"]


class Profile(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")
    examples: NonNegativeInt
    passages_per_call: PositiveInt
    bare_label: bool
    weak: bool
    modes: tuple[Mode, ...] = Field(min_length=1)
    reasoning: str
    always_reasons: bool = False
    logprobs: bool = False
    max_output_tokens: PositiveInt
    show_schema: bool
    cache_prefix: bool
    context_window: PositiveInt | None = None
    concurrency: PositiveInt | None = None
    prices: RateCard | None = None


@cache
def _bundled() -> dict[str, Any]:
    return read_toml(Path(__file__).with_name("models.toml"))


def profile_of(model: Model) -> Profile:
    path = os.environ.get("KITCORE_PROFILES")
    own = read_toml(path) if path else {}
    unknown = own.keys() - _bundled().keys()
    if unknown:
        raise ConfigError(f"{path} has the unknown key {unknown.pop()!r}. It takes [profiles.NAME] and [[models]].")
    last = dict(model.profile) if isinstance(model.profile, Mapping) else {"profile": model.profile}
    settings: dict[str, Any] = {}
    try:
        entries: list[dict[str, Any]] = [*_bundled()["models"], *own.get("models", ())]
        matching = [entry for entry in entries if re.search(entry["match"], model.name, re.IGNORECASE)]
        matching += [last, {"prices": model.prices}]
        for entry in matching:
            if entry.get("profile"):
                settings |= _named(entry["profile"], own.get("profiles", {}))
            settings |= {key: value for key, value in entry.items() if value is not None}
        profile = Profile.model_validate({k: v for k, v in settings.items() if k not in ("match", "profile")})
    except ValidationError as error:
        raise ConfigError(f"The profile of {model.name}: {explain(error)}") from None
    except (KeyError, TypeError, AttributeError, re.error):
        raise ConfigError(f"{path}: each [[models]] entry needs `match`, a regular expression.") from None
    return profile if profile.prices else profile.model_copy(update={"prices": listed_card(model.name)})


def _named(name: str, own: Mapping[str, Any]) -> dict[str, Any]:
    bundled: dict[str, dict[str, Any]] = _bundled()["profiles"]
    if name not in bundled and name not in own:
        raise ConfigError(f"No profile is named {name!r}. Use one of: {', '.join({**bundled, **own})}.")
    return {**bundled.get(name, {}), **own.get(name, {})}


def rate_card(name: str) -> RateCard | None:
    return profile_of(Model(name)).prices
