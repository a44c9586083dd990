"""Recorded replies, so that a real model's run can be scored again without the model."""

from __future__ import annotations

import json
import time
from contextlib import suppress
from decimal import Decimal
from pathlib import Path
from typing import Any

from kitcore.types import ConfigError, Model, Notice, ProviderError, StoreError

from .cache import fingerprint
from .faults import Fault, Remedy
from .seam import Reply, Request, Send, Token
from .shape import for_model

VERSION = 1
_COUNTS = ("input_tokens", "output_tokens", "cached_tokens", "cache_write_tokens", "reasoning_tokens")
# The name on the tape of each field of a reply.
_STORED = {"content": "reply"} | {
    name: name for name in ("arguments", "reasoning", "refusal", "finish_reason", "tier", *_COUNTS)
}


class Tape:
    """A header line, then one line a request. `key` names what was asked, and `prompt` hashes the fixed part."""

    def __init__(self, send: Send, model: Model) -> None:
        if model.replay and model.record:
            raise ConfigError("Give replay= or record=, not both. record= also answers from what it has recorded.")
        self._send = send
        self._path = Path(model.replay or model.record or "")
        self._recording = bool(model.record)
        self._entries: dict[str, dict[str, Any]] = {}
        # What must be written before the next entry.
        self._lead = json.dumps({"v": VERSION, "model": model.name}) + "\n"
        try:
            if model.replay or self._path.exists():
                self._load(self._path.read_text(encoding="utf-8"), model)
        except (OSError, json.JSONDecodeError, UnicodeError, LookupError, TypeError) as error:
            raise StoreError(f"Cannot read the tape {self._path}: {error!r}.") from None

    def _load(self, text: str, model: Model) -> None:
        if not text:
            return
        head, *lines = text.split("\n")
        header = json.loads(head)
        if header["v"] > VERSION:
            raise StoreError(f"{self._path} is a tape from a newer kitcore. Upgrade kitcore.")
        if header["model"] != model.name:
            raise ConfigError(f"{self._path} holds the replies of {header['model']}, not of {model.name}.")
        # A killed recording may have left half a line, and two that began at once a second header.
        self._lead = "" if text.endswith("\n") else "\n"
        for line in lines:
            with suppress(ValueError, KeyError):
                entry = json.loads(line)
                self._entries[entry["key"]] = entry

    async def send(self, request: Request) -> Reply:
        prompt = request.prompt
        shape = for_model(prompt.shape.original) if prompt.shape.original else prompt.shape
        key = fingerprint(prompt.text, shape.text, shape.bare, prompt.reasks)[:16]
        entry = self._entries.get(key)
        if self._recording and (entry is None or entry["prompt"] != prompt.prefix.hash):
            return await self._record(key, request)
        if entry is None:
            raise ProviderError(f"{self._path} has no reply to this request. Add it with Model(record=...).")

        reply = Reply(**{name: entry[stored] for name, stored in _STORED.items() if stored in entry})
        reply.logprobs = [Token(*token) for token in entry.get("logprobs", ())]
        reply.cost = Decimal(entry["cost"]) if "cost" in entry else None
        if "stopped" in entry:
            reply.fault = Fault("runaway", Remedy.REASK, entry["stopped"])
        if entry["prompt"] != prompt.prefix.hash:
            message = f"The replies in {self._path.name} were given to other instructions or examples than today's."
            reply.warnings = (Notice(code="stale_replay", message=message),)
        request.span.fields |= {"replayed": True, "recorded_ms": entry["ms"], "prompt_hash": entry["prompt"]}
        return reply

    async def _record(self, key: str, request: Request) -> Reply:
        started = time.perf_counter()
        reply = await self._send(request)
        if reply.fault and reply.fault.code != "runaway":
            return reply  # a failure of the network says nothing of the model
        entry: dict[str, Any] = {"key": key, "prompt": request.prompt.prefix.hash}
        entry |= {stored: getattr(reply, name) for name, stored in _STORED.items()}
        entry |= {"logprobs": reply.logprobs or None, "cost": None if reply.cost is None else str(reply.cost)}
        if reply.fault:
            entry["stopped"] = reply.fault.detail
        kept: dict[str, Any] = {name: value for name, value in entry.items() if value not in (None, "")}
        kept["ms"] = round((time.perf_counter() - started) * 1000)
        self._entries[key] = kept
        try:
            with self._path.open("a", encoding="utf-8") as file:
                file.write(f"{self._lead}{json.dumps(kept, separators=(',', ':'))}\n")
        except OSError as error:
            raise StoreError(f"Cannot write the tape {self._path}: {error.strerror}.") from None
        self._lead = ""
        return reply
