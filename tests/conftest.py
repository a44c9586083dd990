"""No test may use a real key or reach another machine."""

import ipaddress
import os
import re
import signal
import socket
from importlib.util import find_spec
from pathlib import Path

import pytest

_PROVIDER = re.compile(
    r"(?:_API_(?:KEY|BASE|VERSION)|_BASE_URL|_AUTH_TOKEN|_PROXY)$|^(?:KITCORE_(?!TEST_)|OPENAI_|ANTHROPIC_|AZURE_|AWS_"
    r"|GOOGLE_|VERTEX|GEMINI_|OLLAMA_|LITELLM_|RAY_ADDRESS)",
    re.IGNORECASE,
)
_USERS_ENVIRONMENT = dict(os.environ)
for name in list(filter(_PROVIDER.search, os.environ)):
    del os.environ[name]
os.environ |= {"LITELLM_OFFLINE_MODE": "true", "LITELLM_MODE": "PRODUCTION", "ORT_DISABLE_TELEMETRY": "1"}
# litellm sets this as it loads. A test that then restores the environment would send tiktoken to the network.
os.environ["TIKTOKEN_CACHE_DIR"] = str(Path(find_spec("litellm").origin).parent / "litellm_core_utils" / "tokenizers")
# A shell starts a background job with Ctrl-C ignored, and the tests of Ctrl-C would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


def _is_local(host):
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host in (None, "", "localhost", b"localhost")


@pytest.fixture(autouse=True)
def loopback_only(monkeypatch):
    """A client may swallow the refusal, so each one also fails the test."""
    refused = []

    def guard(real, host_of):
        def guarded(*args, **kwargs):
            if not _is_local(host := host_of(*args)):
                refused.append(host)
                raise OSError(f"Tests may not reach {host}.")
            return real(*args, **kwargs)

        return guarded

    monkeypatch.setattr(socket, "getaddrinfo", guard(socket.getaddrinfo, lambda host=None, *_: host))
    connect = guard(socket.socket.connect, lambda _, to: to[0] if isinstance(to, tuple) else None)
    monkeypatch.setattr(socket.socket, "connect", connect)
    yield
    assert not refused


@pytest.fixture
def users_environment():
    """With its keys. Only a test marked `live` may use it."""
    return _USERS_ENVIRONMENT


@pytest.fixture(scope="session")
def provider():
    from benchmarks import fake

    with fake.serving() as running:
        yield running
