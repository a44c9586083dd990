"""Limits on a run, and a model's own settings."""

from __future__ import annotations

import os
import tomllib
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field, fields
from decimal import Decimal
from pathlib import Path
from typing import Any, TypeAlias

from ._errors import ConfigError
from ._reader import PageReader, Reader

PathLike: TypeAlias = str | os.PathLike[str]
LOCAL_READERS = ("embedded", "encoder", "none")


@dataclass(frozen=True, kw_only=True)
class Limits:
    """Seconds per attempt, counts, and US dollars. `attempts` counts every request of one call, re-asks included."""

    first_event: float = 120
    idle: float = 60
    deadline: float = 300
    attempts: int = 4
    max_output_tokens: int | None = None
    max_calls: int | None = None
    max_cost: Decimal | float | None = None
    daily_calls: int | None = None
    requests_per_minute: float | None = None
    tokens_per_minute: float | None = None

    def __post_init__(self) -> None:
        for item in fields(self):
            value = getattr(self, item.name)
            if value is None and item.default is None:
                continue
            may_be_zero = item.name in ("max_calls", "max_cost", "daily_calls")
            number = isinstance(value, int | float | Decimal) and not isinstance(value, bool) and value == value
            if not number or not 0 <= value < float("inf") or (value == 0 and not may_be_zero):
                raise ConfigError(f"Limits.{item.name} must be a finite number above zero, not {value!r}.")


@dataclass(frozen=True)
class Model:
    """A litellm model with its own settings.

    `profile` overrides keys of its profile and `prices` its rate card, in dollars a million tokens. `params` go to
    litellm as they are. `replay` answers from a file of recorded replies, and `record` adds real replies to one.
    """

    name: str
    _: KW_ONLY
    api_base: str | None = None
    api_key: str | None = field(default=None, repr=False)
    stream: bool | None = None
    profile: str | Mapping[str, Any] | None = None
    prices: Mapping[str, Decimal | float | str] | None = None
    params: Mapping[str, Any] = field(default_factory=dict, repr=False)
    replay: PathLike | None = None
    record: PathLike | None = None


ModelRef: TypeAlias = str | Model | Reader | PageReader


def read_toml(path: PathLike) -> dict[str, Any]:
    try:
        return tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise ConfigError(f"Cannot read {path}: {error}") from None
