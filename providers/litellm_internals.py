"""All that is done to litellm outside its public API. A test pins each name, and pyproject.toml caps the version.

The host may use litellm too, so little that is global is changed. Importing this file does not import litellm.
"""

from __future__ import annotations

import asyncio
import importlib
import importlib.util
import json
import os
import sys
import threading
import uuid
import warnings
from collections import Counter
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import Any

import anyio
import anyio.to_thread

from kitcore.types import ConfigError

_CALLBACKS = ("callbacks", "success_callback", "failure_callback", "_async_success_callback", "_async_failure_callback")
_CALLBACK_ARGUMENTS = {"callbacks", "success_callback", "failure_callback", "logger_fn"}
_loading = threading.Lock()
_users: Counter[asyncio.AbstractEventLoop] = Counter()


def model_table() -> Mapping[str, Any]:
    """litellm's own look-up would import it, which takes seconds, and may call the model's server."""
    return getattr(sys.modules.get("litellm"), "model_cost", None) or _bundled_table()


@cache
def _bundled_table() -> Mapping[str, Any]:
    spec = importlib.util.find_spec("litellm")
    assert spec is not None and spec.origin is not None
    return dict(json.loads(Path(spec.origin).with_name("model_prices_and_context_window_backup.json").read_bytes()))


def keep_from_asking_ollama(name: str) -> None:
    """litellm asks the server about a model that its table lacks, and blocks the event loop until it answers."""
    sys.modules["litellm"].model_cost.setdefault(name, {"litellm_provider": name.partition("/")[0], "mode": "chat"})


def without_costing() -> dict[str, Any]:
    """Arguments for a poll. On seeing a batch job complete, litellm would download all its output to price it."""
    return {"litellm_metadata": {"batch_ignore_default_logging": True}}


def response_headers(error: Exception) -> dict[str, str]:
    headers = getattr(error, "litellm_response_headers", None) or {}
    return {name.lower(): value for name, value in headers.items()}


def _is_watched(arguments: Mapping[str, Any]) -> bool:
    """Whether the host has asked litellm to log, cache or price its calls, or this one."""
    litellm = sys.modules["litellm"]
    callbacks = (callback for name in _CALLBACKS for callback in getattr(litellm, name))
    # litellm adds "cache" itself, on the first call to Gemini.
    has_callbacks = any(callback != "cache" for callback in callbacks)
    return has_callbacks or bool(litellm.cache or litellm.max_budget or arguments.keys() & _CALLBACK_ARGUMENTS)


async def completion(arguments: Mapping[str, Any]) -> Any:
    """`litellm.acompletion`. Pricing and logging are a third of its CPU, so they are left out if nobody is watching."""
    litellm = sys.modules["litellm"]
    if _is_watched(arguments):
        return await litellm.acompletion(**arguments)
    setup = ("acompletion", litellm.utils.Rules(), datetime.now())
    log, arguments = litellm.utils.function_setup(*setup, **{"litellm_call_id": str(uuid.uuid4()), **arguments})
    log.response_cost_calculator = lambda *_, **__: None
    with litellm._internal_context.internal_sub_call():
        return await litellm.acompletion(**arguments, litellm_logging_obj=log)


class Chunks:
    """A stream's chunks, and which of its last words were litellm's and not the provider's."""

    def __init__(self, stream: Any, arguments: Mapping[str, Any]) -> None:
        self.watched = _is_watched(arguments)
        # litellm rebuilds every chunk, at three times the CPU of reading it. OpenAI's own have the right shape
        # already, but the host's litellm callbacks would not see them.
        self.direct = isinstance(stream.completion_stream, sys.modules["openai"].AsyncStream) and not self.watched
        self.source = stream.completion_stream if self.direct else stream
        self._stream = stream

    @property
    def finish_is_made_up(self) -> bool:
        return not (self.direct or self._stream.received_finish_reason or self._stream.intermittent_finish_reason)

    @property
    def usage_is_made_up(self) -> bool:
        return not self.direct and (self.finish_is_made_up or self.own_usage is None)

    @property
    def own_usage(self) -> Any:
        """The last that the provider sent. litellm's sum of them leaves out the fields that it does not know."""
        sent = (getattr(chunk, "usage", None) for chunk in reversed(self._stream.chunks))
        return next(filter(None, sent), None)


@cache
def _load(preload: str) -> Any:
    with _loading:
        if "litellm" not in sys.modules:
            # Otherwise importing it fetches a price list and loads .env.
            os.environ.setdefault("LITELLM_OFFLINE_MODE", "true")
            os.environ.setdefault("LITELLM_MODE", "PRODUCTION")
        litellm: Any = importlib.import_module("litellm")
        litellm.suppress_debug_info = True  # a banner on standard output
        # pydantic says this of litellm's own types, on the first reply.
        warnings.filterwarnings("ignore", r"Items? '.+' on TypedDict class '\w+' (is|are) using the `ReadOnly`")
        importlib.import_module(preload)
        importlib.import_module("openai.resources.chat")  # or the first request would import it on the loop
        return litellm


@asynccontextmanager
async def litellm_in_use(preload: str) -> AsyncIterator[None]:
    """Imports litellm and the module `preload` off the event loop, and tidies up after the loop's last user."""
    try:
        loop = asyncio.get_running_loop()
    except RuntimeError:
        raise ConfigError("litellm models need asyncio; litellm does not run on trio.") from None
    litellm = await anyio.to_thread.run_sync(_load, preload)
    _users[loop] += 1
    try:
        yield
    finally:
        _users[loop] -= 1
        if not _users[loop]:
            del _users[loop]
            with anyio.move_on_after(2, shield=True):
                await _release(litellm, loop)


async def _release(litellm: Any, loop: asyncio.AbstractEventLoop) -> None:
    """Close the connection pools and the logging task that nobody is using. litellm opens them again on demand."""
    for client in (*litellm.in_memory_llm_clients_cache.cache_dict.values(), litellm.module_level_aclient):
        transport = getattr(getattr(client, "_client", None) or getattr(client, "client", None), "_transport", None)
        session: Any = getattr(transport, "client", None)
        if getattr(session, "_loop", None) is loop and not getattr(session.connector, "_acquired", True):
            await session.close()
    worker: Any = importlib.import_module("litellm.litellm_core_utils.logging_worker").GLOBAL_LOGGING_WORKER
    await anyio.sleep(0)  # litellm queues its last log entry from a task of its own
    if getattr(worker, "_bound_loop", None) is loop:
        await worker.flush()
        await worker.stop()
