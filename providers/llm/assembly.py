"""Checks a model's settings, and stacks the wrappers on its seam."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AsyncExitStack
from dataclasses import dataclass, replace
from typing import Any

import litellm

from kitcore.types import ConfigError, Limits, Model, ProviderError

from ..profiles import Profile, profile_of
from .batch import Batch
from .batch_api import BatchApi
from .bill import budgeted, metered, previewed
from .budget import Allowance
from .cache import Cache
from .call import Asker
from .dialect import Dialect
from .flow import Breaker, Pacer
from .reader import ModelReader
from .seam import Send
from .tape import Tape
from .wire import Wire


@dataclass(frozen=True)
class Run:
    """What the models of one `Kit` share."""

    limits: Limits
    budget: Allowance
    cache: Cache
    concurrency: int
    dry_run: Callable[[dict[str, Any]], None] | None
    batch: bool | Callable[[dict[str, Any]], None] | None


def reader_of(model: Model, run: Run, exits: AsyncExitStack) -> ModelReader:
    profile = profile_of(model)
    bare_name, provider = _route(model)
    _check(model, profile, run.limits)
    breaker = Breaker()
    tier = "batch" if run.batch else model.params.get("service_tier")
    card = profile.prices and profile.prices.under(tier)

    send: Send = Wire(model, run.limits, provider, profile.context_window).send
    if run.batch:
        model = replace(model, stream=False)
        send = _batched(BatchApi(model, provider, bare_name), run, exits)
    if model.replay or model.record:
        send = Tape(send, model).send
    send = metered(send, model, provider, profile.prices, tier)
    send = budgeted(send, run.budget, card)
    if not run.batch:
        send = Pacer(send, breaker, run.limits, min(run.concurrency, profile.concurrency or run.concurrency)).send
    if run.dry_run:
        send = previewed(run.dry_run, model, card)

    dialect = Dialect.of(model, profile, run.limits, provider, bare_name)
    return ModelReader(model, profile, Asker(model, dialect, send, breaker, run.limits), run.cache)


def _batched(api: BatchApi, run: Run, exits: AsyncExitStack) -> Send:
    if not (run.cache.named or run.dry_run):
        raise ConfigError("A batch job's id is kept in the cache file, or it could be lost. Add cache= or --cache.")
    batch = Batch(api, run.cache, run.batch if callable(run.batch) else None)
    if not run.dry_run:
        exits.push_async_callback(batch.close)
    return batch.send


def _route(model: Model) -> tuple[str, str]:
    """The model's name at its provider, and the provider."""
    try:
        name, provider, _, _ = litellm.get_llm_provider(model.name, model.params.get("custom_llm_provider"))
    except Exception:
        advice = "Write provider/model, as in 'anthropic/claude-haiku-4-5'."
        raise ProviderError(f"litellm knows no provider for {model.name!r}. {advice}") from None
    return name, provider


def _check(model: Model, profile: Profile, limits: Limits) -> None:
    if limits.max_cost is not None and profile.prices is None:
        raise ConfigError(f"max_cost needs a price for {model.name}. Give Model(prices=...), or use max_calls.")
    owned = model.params.keys() & {"max_tokens", "max_completion_tokens", "stream", "messages", "n"}
    if owned:
        raise ConfigError(f"params cannot set {owned.pop()}. See Limits.max_output_tokens and Model.stream.")
    # Either would look like a network fault, and be retried for every document.
    if model.api_key and not (model.api_key.isascii() and model.api_key.isprintable()):
        raise ConfigError(f"api_key for {model.name} has a line break or other stray character. Copy it again.")
    if model.api_base and "://" not in model.api_base:
        raise ConfigError(f"api_base for {model.name} must start with http:// or https://.")
