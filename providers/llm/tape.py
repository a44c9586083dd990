"""Recorded replies, so that a real model's run can be scored again without the model."""

from __future__ import annotations

import json
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import fields
from pathlib import Path
from typing import Any

import litellm

from kitcore.engine import Span
from kitcore.types import ConfigError, Model, Notice, ProviderError, StoreError

from .cache import fingerprint
from .faults import Fault, Remedy
from .prompt import Prompt
from .reply import Reply
from .tally import current

VERSION = 1
# The name of each field of a reply on the tape.
_STORED = {field.name: field.name for field in fields(Reply) if field.name not in ("fault", "first_chunk")}
_STORED["content"] = "reply"


class Tape:
    """A header line, then one line a request. `key` names what was asked, and `prompt` hashes the fixed part."""

    def __init__(self, model: Model) -> None:
        if model.replay and model.record:
            raise ConfigError("Give replay= or record=, not both. record= also answers from what it has recorded.")
        self._path, self._recording = Path(model.replay or model.record or ""), bool(model.record)
        self._header: dict[str, Any] = {"v": VERSION, "model": model.name}
        self._entries: dict[str, dict[str, Any]] = {}
        try:
            text = "" if self._recording and not self._path.exists() else self._path.read_text(encoding="utf-8")
            head, *lines = text.split("\n")
            header = json.loads(head) if text else self._header
            if header["v"] > VERSION:
                raise StoreError(f"{self._path} is a tape from a newer kitcore. Upgrade kitcore.")
            if header["model"] != model.name:
                raise ConfigError(f"{self._path} holds the replies of {header['model']}, not of {model.name}.")
        except (OSError, json.JSONDecodeError, UnicodeError, LookupError, TypeError) as error:
            raise StoreError(f"Cannot read the tape {self._path}: {error!r}.") from None
        # A killed recording may have left half a line.
        self._lead = json.dumps(header) + "\n" if not text else "\n" * (not text.endswith("\n"))
        for line in lines:
            with suppress(ValueError):
                entry = json.loads(line)
                self._entries[entry["key"]] = entry

    async def send(self, prompt: Prompt, reasks: int, live: Callable[[], Awaitable[Reply]], span: Span) -> Reply:
        key = fingerprint(prompt.text, prompt.shape.text, prompt.shape.bare, reasks)[:16]
        how, entry = prompt.prefix.hash, self._entries.get(key)
        if self._recording and (entry is None or entry["prompt"] != how):
            started = time.perf_counter()
            reply = await live()
            # A failure of the network says nothing of the model, so it is not kept.
            if reply.fault is None or reply.fault.code == "runaway":
                self._add(key, how, reply, time.perf_counter() - started)
            return reply
        if entry is None:
            raise ProviderError(f"{self._path} has no reply to this request. Add it with Model(record=...).")
        if entry["prompt"] != how:
            message = f"The replies in {self._path.name} were given to other instructions or examples than today's."
            current.get().warnings.append(Notice(code="stale_replay", message=message))
        span.fields |= {"replayed": True, "recorded_ms": entry["ms"], "prompt_hash": entry["prompt"]}
        return await _play(entry, prompt.messages)

    def _add(self, key: str, prompt: str, reply: Reply, seconds: float) -> None:
        said = {stored: value for name, stored in _STORED.items() if (value := getattr(reply, name)) not in (None, "")}
        said |= {"stopped": reply.fault.detail} if reply.fault else {}
        entry = self._entries[key] = {"key": key, "prompt": prompt, **said, "ms": round(seconds * 1000)}
        try:
            with self._path.open("a", encoding="utf-8") as file:
                file.write(f"{self._lead}{json.dumps(entry, separators=(',', ':'))}\n")
        except OSError as error:
            raise StoreError(f"Cannot write the tape {self._path}: {error.strerror}.") from None
        self._lead = ""


async def _play(entry: dict[str, Any], messages: list[Any]) -> Reply:
    """The recorded reply. Its text comes back through litellm, so a replay exercises the whole stack."""
    reply = Reply(**{name: entry[stored] for name, stored in _STORED.items() if stored in entry})
    if "stopped" in entry:
        reply.fault = Fault("runaway", Remedy.REASK, entry["stopped"])
    if reply.content:
        # Wrapped, because litellm reads some bare strings as orders to raise an error.
        mock = json.dumps([reply.content])
        response = await litellm.acompletion(model="openai/replay", messages=messages, mock_response=mock)
        [reply.content] = json.loads(response.choices[0].message.content)
    return reply
