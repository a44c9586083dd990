"""A provider on the loopback interface that misbehaves to order. It is for faults and speed, never for accuracy.

A request says what it wants with a marker in its prompt, such as `[[tag=a1 fault=stall times=1]]`:

tag     logs the request, and is echoed in the answer    fault   a key of `script.FAULTS`
times   how many of the tag's requests get the fault     label   the label to answer
usage   openai, deepseek, plain or none                  tokens  the input tokens to report
delay   seconds before the reply                         after   the Retry-After header
chunks  pieces to stream the reply in                    gap     seconds between them
thought the reasoning tokens to report                   invoice answer with this one of `invoices`
"""

import json
import random
import string
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.request import ProxyHandler, build_opener

import kitcore

MODELS = {"openai": "openai/gpt-4o-mini", "anthropic": "anthropic/claude-haiku-4-5"}
KEY = "fake-key-0123456789"


def new_tag() -> str:
    """Letters alone, since a run of digits could be masked as an account number."""
    return "".join(random.choices(string.ascii_lowercase, k=8))


def marker(**orders: object) -> str:
    return f"[[{' '.join(f'{name}={value}' for name, value in orders.items() if value is not None)}]]"


@dataclass(frozen=True)
class Provider:
    url: str

    def model(self, protocol: str = "openai", **settings: Any) -> kitcore.Model:
        base = self.url if protocol.startswith(("anthropic", "azure/", "gemini/")) else f"{self.url}/v1"
        return kitcore.Model(MODELS.get(protocol, protocol), api_base=base, api_key=KEY, **settings)

    def log(self, prefix: str) -> list[dict[str, Any]]:
        """The requests whose tag starts so, in order of arrival."""
        return self._get(f"log/{prefix}")

    def jobs(self, prefix: str) -> list[dict[str, Any]]:
        """The batch jobs whose first tag starts so."""
        return self._get(f"jobs/{prefix}")

    def release(self, prefix: str) -> None:
        """Let the batch jobs that are held finish."""
        self._get(f"release/{prefix}")

    def _get(self, path: str) -> list[dict[str, Any]]:
        with build_opener(ProxyHandler({})).open(f"{self.url}/{path}") as response:
            return list(json.load(response))


@contextmanager
def serving() -> Iterator[Provider]:
    """In a process of its own, so that its CPU time is not the client's."""
    command = [sys.executable, "-m", f"{__name__}.server"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=Path(__file__).parents[2]) as process:
        try:
            assert process.stdout is not None
            yield Provider(f"http://127.0.0.1:{int(process.stdout.readline())}")
        finally:
            process.kill()
