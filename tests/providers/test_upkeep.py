"""What goes stale with time or with a new release of a library."""

import asyncio
import re
import tomllib
from datetime import date
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from kitcore.providers import litellm_internals, open_readers
from kitcore.providers.prices import listed

ROOT = Path(__file__).parents[2]
_NAME = re.compile(r"\b[a-z][\w.:/-]*[a-z0-9]")


def retired_in(text):
    today = date.today().isoformat()
    names = {name for name in _NAME.findall(text) if "-" in name or "/" in name}
    return sorted(name for name in names if listed(name).get("deprecation_date", "9999") <= today)


def test_a_retired_model_is_found():
    assert retired_in("Use `openai/gpt-5-mini`, 'gpt-5-mini' or ollama_chat/ours.") == [
        "gpt-5-mini",
        "openai/gpt-5-mini",
    ]


def test_no_page_or_message_names_a_retired_model():
    patterns = ["README.md", "docs/**/*.md", "examples/**/*.py", "kitcore/cli/templates/*", "benchmarks/*.py"]
    patterns += [f"{folder}/**/*.py" for folder in ("kitcore", "providers", "usecases")]
    files = [file for pattern in patterns for file in ROOT.glob(pattern) if file.is_file()]
    found = {str(file.relative_to(ROOT)): retired_in(file.read_text(encoding="utf-8")) for file in files}
    assert len(found) > 100
    assert {file: names for file, names in found.items() if names} == {}


@pytest.mark.parametrize("library", ["litellm", "ray"])
def test_a_library_whose_private_names_are_used_is_capped_at_the_next_minor_release(library):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    requirements = map(Requirement, [*project["dependencies"], *project["optional-dependencies"]["ray"]])
    [ours] = [each for each in requirements if each.name == library]
    locked = tomllib.loads((ROOT / "uv.lock").read_text())["package"]
    major, minor, *_ = max(each["version"] for each in locked if each["name"] == library).split(".")
    assert f"{major}.{minor}" in ours.specifier
    assert f"{major}.{int(minor) + 1}" not in ours.specifier


async def test_litellm_still_has_each_private_name(desk):
    """Most are read with a default, so one that was renamed would fail in silence."""
    async with open_readers([desk.provider.model()], {}, 1):
        import litellm
        import openai
        from litellm.litellm_core_utils.logging_worker import GLOBAL_LOGGING_WORKER as worker

        model = desk.provider.model()
        call = {"model": model.name, "api_base": model.api_base, "api_key": model.api_key, "max_retries": 0}
        stream = await litellm.acompletion(messages=[{"role": "user", "content": desk.text()}], stream=True, **call)
        assert isinstance(stream.completion_stream, openai.AsyncStream)
        assert [chunk async for chunk in stream]
        assert (stream.received_finish_reason, stream.intermittent_finish_reason) == ("stop", "stop")
        assert stream.chunks and isinstance(litellm._async_success_callback, list)

        with pytest.raises(litellm.RateLimitError) as raised:
            await litellm.acompletion(
                messages=[{"role": "user", "content": desk.text("b", fault="429", after=7)}], **call
            )
        assert litellm_internals.response_headers(raised.value)["retry-after"] == "7"

        clients = litellm.in_memory_llm_clients_cache.cache_dict.values()
        sessions = [client._client._transport.client for client in clients if isinstance(client, openai.AsyncOpenAI)]
        ours = [each for each in sessions if getattr(each, "_loop", None) is asyncio.get_running_loop()]
        assert ours and all(isinstance(session.connector._acquired, set) for session in ours)
        assert hasattr(worker, "_bound_loop")
    assert all(session.closed for session in ours)
    assert litellm_internals._bundled_table()["claude-haiku-4-5"]["litellm_provider"] == "anthropic"


def test_ray_still_has_each_private_name():
    pytest.importorskip("ray", reason="the extra `ray` is not installed")
    from pkgutil import resolve_name

    from kitcore.ray._cluster import PRIVATE

    assert len([resolve_name(name) for name in PRIVATE]) == 5


def test_no_other_file_names_what_is_private_to_them():
    private = re.compile(r"\b(?:litellm|ray)\.(?:_\w|litellm_core_utils|llms\b|model_cost)|completion_stream")
    files = [*ROOT.glob("kitcore/**/*.py"), *ROOT.glob("providers/**/*.py")]
    users = {file.name for file in files if private.search(file.read_text(encoding="utf-8"))}
    assert users == {"litellm_internals.py", "_cluster.py"}


@pytest.mark.parametrize("kind", ["usecase", "schema"])
async def test_litellm_prices_and_logs_a_call_only_for_a_host_that_listens(desk, kind, monkeypatch):
    async with open_readers([desk.provider.model()], {}, 1):
        import litellm
        from litellm.litellm_core_utils.litellm_logging import Logging

    steps, costs = [], []

    def watch(name):
        real = getattr(Logging, name)
        monkeypatch.setattr(Logging, name, lambda *args, **given: steps.append(name) or real(*args, **given))

    async def listen(call, *_):
        costs.append(call["response_cost"])

    watch("response_cost_calculator")
    watch("async_success_handler")
    alone = await desk.read(kind)
    assert steps == []

    monkeypatch.setattr(litellm, "_async_success_callback", [listen])
    heard = await desk.read(kind)
    assert set(steps) == {"response_cost_calculator", "async_success_handler"}
    assert costs == [pytest.approx(float(heard.usage.cost))]
    assert (alone.answer, alone.usage) == (heard.answer, heard.usage)
    first, second = desk.log
    assert first["body"] == second["body"]
