"""The options of `Kit`, `read` and `read_many`."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, fields, replace
from datetime import date, datetime
from decimal import Decimal
from typing import TYPE_CHECKING, Any, TypeAlias, TypedDict

from pydantic import BaseModel

from ._errors import ConfigError
from ._question import Reader

if TYPE_CHECKING:
    from ._usecase import UseCaseRef

PathLike: TypeAlias = str | os.PathLike[str]
LOCAL_READERS = ("embedded", "none")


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


ModelRef: TypeAlias = str | Model | Reader


class Options(TypedDict, total=False):
    """docs/api.md describes each. `None` means the default."""

    usecase: UseCaseRef | Sequence[UseCaseRef] | None
    schema: type[BaseModel] | None
    model: ModelRef | Sequence[ModelRef] | None
    api_base: str | None
    api_key: str | None
    concurrency: int | None
    limits: Limits | None
    rulebook: PathLike | Mapping[str, Any] | None
    as_of: str | date | datetime | None
    state: PathLike | None
    cache: PathLike | None
    trace: PathLike | None
    extract: bool | None
    examples: PathLike | None
    dry_run: Callable[[dict[str, Any]], None] | None


def check(options: Options) -> None:
    if unknown := sorted(set(options) - set(Options.__annotations__)):
        raise ConfigError(f"Unknown option {unknown[0]!r}. The options are: {', '.join(Options.__annotations__)}.")
    concurrency = options.get("concurrency")
    if concurrency is not None and (not isinstance(concurrency, int) or concurrency < 1):
        raise ConfigError(f"concurrency must be a whole number of at least 1, not {concurrency!r}.")
    for name in ("state", "cache", "trace", "examples"):
        # `open` would take True for standard output, and close it.
        if not isinstance(path := options.get(name), str | os.PathLike | None):
            raise ConfigError(f"{name}= takes a file's path, not {path!r}.")
    if not isinstance(options.get("limits"), Limits | None):
        raise ConfigError("limits= takes a kitcore.Limits(...).")
    if (schema := options.get("schema")) is not None:
        if not (isinstance(schema, type) and issubclass(schema, BaseModel)):
            raise ConfigError("schema= takes a Pydantic model class.")
        if clash := [name for name in ("usecase", "state", "rulebook", "extract") if options.get(name)]:
            raise ConfigError(f"schema= reads without a use case, so {clash[0]}= cannot apply. Drop one of the two.")


def model_entries(options: Options) -> list[ModelRef]:
    """The cascade, with each litellm string made a `Model` that holds the bare `api_base` and `api_key`."""
    given = options.get("model")
    if given is None:
        given = [name.strip() for name in os.environ.get("KITCORE_MODEL", "").split(",") if name.strip()] or "embedded"
    listed = list(given) if isinstance(given, Sequence) and not isinstance(given, str) else [given]
    if not listed or not all(isinstance(entry, str | Model | Reader) and entry != "" for entry in listed):
        raise ConfigError('model= takes "embedded", "none", a litellm string, a Model, a Reader, or a list of those.')
    entries = [Model(entry) if isinstance(entry, str) and entry not in LOCAL_READERS else entry for entry in listed]
    remote = [i for i, entry in enumerate(entries) if isinstance(entry, Model)]
    base, key = options.get("api_base"), options.get("api_key")
    if (base or key) and len(remote) != 1:
        if not remote:
            raise ConfigError("api_base and api_key need a litellm model, such as model='openai/gpt-5-mini'.")
        raise ConfigError(
            "A bare api_key or api_base could reach the wrong provider. Put each in a kitcore.Model(...)."
        )
    if not remote and (options.get("schema") or options.get("extract")):
        raise ConfigError("schema= and extract= need a litellm model, such as model='openai/gpt-5-mini'.")
    return [
        replace(entry, api_base=entry.api_base or base, api_key=entry.api_key or key)
        if isinstance(entry, Model)
        else entry
        for entry in entries
    ]
