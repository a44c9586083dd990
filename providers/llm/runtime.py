"""Loads litellm quietly and tidies up after it. The host may use litellm too, so little that is global is changed."""

from __future__ import annotations

import asyncio
import importlib
import logging
import os
import sys
import threading
import warnings
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache
from typing import Any

import anyio
import anyio.to_thread

from kitcore.types import ConfigError

from .tally import current

_loading = threading.Lock()
_users: Counter[asyncio.AbstractEventLoop] = Counter()


@cache
def _load() -> Any:
    with _loading:
        if "litellm" not in sys.modules:
            # Otherwise importing it fetches a price list and loads .env.
            os.environ.setdefault("LITELLM_OFFLINE_MODE", "true")
            os.environ.setdefault("LITELLM_MODE", "PRODUCTION")
        litellm: Any = importlib.import_module("litellm")
        litellm.suppress_debug_info = True  # a banner on standard output
        # pydantic says this of litellm's own types, on the first reply.
        warnings.filterwarnings("ignore", r"Item '\w+' on TypedDict class '(ChatCompletion|_Refusal)\w+' is using the")
        # Each failure of ours is reported in its result; instructor would also print it.
        logging.getLogger("instructor.v2.retry").addFilter(lambda _: current.get(None) is None)
        importlib.import_module(".reader", __package__)
        importlib.import_module("openai.resources.chat")  # or the first request would import it on the loop
        return litellm


@asynccontextmanager
async def litellm_in_use() -> AsyncIterator[None]:
    try:
        loop = asyncio.get_running_loop()
    except RuntimeError:
        raise ConfigError("litellm models need asyncio; litellm does not run on trio.") from None
    litellm = await anyio.to_thread.run_sync(_load)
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
