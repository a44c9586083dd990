"""Stock instructor on litellm, and pydantic-ai, as their guides set them up. These need the group `peers`."""

import logging
import os
from collections.abc import Awaitable, Callable
from typing import Any

from pydantic import BaseModel

from .fake import KEY, MODELS, Provider

os.environ.setdefault("LITELLM_OFFLINE_MODE", "true")
os.environ.setdefault("LITELLM_MODE", "PRODUCTION")
Peer = Callable[[str], Awaitable[Any]]


def instructor(provider: Provider, schema: type[BaseModel], *, stream: bool = False, timeout: float = 600) -> Peer:
    import instructor
    import litellm

    litellm.suppress_debug_info = True
    logging.getLogger("instructor").setLevel(logging.CRITICAL)
    client: Any = instructor.from_litellm(litellm.acompletion)
    fixed = {"model": MODELS["openai"], "api_base": f"{provider.url}/v1", "api_key": KEY, "timeout": timeout}

    async def read(text: str) -> Any:
        request = fixed | {"messages": [{"role": "user", "content": text}], "response_model": schema}
        if not stream:
            return await client.create(**request)
        last = [part async for part in client.create_partial(**request)][-1]
        return schema.model_validate(last.model_dump())

    return read


def pydantic_ai(provider: Provider, schema: type[BaseModel], *, stream: bool = False, timeout: float = 600) -> Peer:
    from pydantic_ai import Agent
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.openai import OpenAIProvider

    server = OpenAIProvider(base_url=f"{provider.url}/v1", api_key=KEY)
    model = OpenAIChatModel(MODELS["openai"].partition("/")[2], provider=server)
    agent = Agent(model, output_type=schema, model_settings={"timeout": timeout})

    async def read(text: str) -> Any:
        if not stream:
            return (await agent.run(text)).output
        async with agent.run_stream(text) as run:
            return await run.get_output()

    return read
