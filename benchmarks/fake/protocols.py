"""One reply in the OpenAI or the Anthropic protocol, whole or as server-sent events."""

import json
from contextlib import suppress
from typing import Any

from .script import Say

Json = dict[str, Any]
# Of every request's input tokens, so many are read from the cache; Anthropic also writes so many to it.
CACHED, WRITTEN, OUTPUT = 800, 100, 50


def _event(data: Json, name: str = "") -> bytes:
    return ((f"event: {name}\n" if name else "") + f"data: {json.dumps(data)}\n\n").encode()


class OpenAI:
    def __init__(self, body: Json, say: Say, tokens: int, orders: dict[str, str]) -> None:
        self._say, self._base = say, {"id": "chatcmpl-1", "created": 1, "model": body["model"]}
        self._tool = body["tools"][0]["function"]["name"] if body.get("tools") and not say.plain else None
        self._finish = {"stop": "tool_calls" if self._tool else "stop", "refusal": "stop"}.get(say.finish, say.finish)
        self._refusal = {"refusal": "I cannot help with that."} if say.finish == "refusal" else {}
        cache: dict[str, Json] = {
            "openai": {"prompt_tokens_details": {"cached_tokens": CACHED}},
            "plain": {},
            "deepseek": {"prompt_cache_hit_tokens": CACHED, "prompt_cache_miss_tokens": tokens - CACHED},
        }
        counts = {"prompt_tokens": tokens, "completion_tokens": OUTPUT, "total_tokens": tokens + OUTPUT}
        details = {"completion_tokens_details": {"reasoning_tokens": int(orders.get("thought", 0))}}
        style = orders.get("usage", "openai")
        self.counted = style in cache and (not body.get("stream") or "stream_options" in body)
        self._usage = {"usage": counts | details | cache[style]} if self.counted else {}

    def _part(self, text: str, *, first: bool) -> Json:
        part: Json = {"content": text}
        if self._tool:
            call = {"id": "call_1", "type": "function", "function": {"name": self._tool, "arguments": text}}
            part = {"tool_calls": [{"index": 0} | (call if first else {"function": {"arguments": text}})]}
        return part | ({"role": "assistant"} | self._refusal if first else {})

    def _chunk(self, delta: Json | None, finish: str | None = None) -> bytes:
        choices = [] if delta is None else [{"index": 0, "delta": delta, "finish_reason": finish}]
        usage = self._usage if delta is None else {}
        return _event(self._base | {"object": "chat.completion.chunk", "choices": choices} | usage)

    def whole(self) -> Json:
        message = self._part(self._say.text, first=True) | {"reasoning_content": self._say.reasoning or None}
        choice = {"index": 0, "message": message, "finish_reason": self._finish}
        return self._base | {"object": "chat.completion", "choices": [choice]} | self._usage

    def head(self) -> bytes:
        return self._chunk(self._part("", first=True))

    def delta(self, text: str) -> bytes:
        return self._chunk({"reasoning_content": text} if self._say.reasoning else self._part(text, first=False))

    def tail(self) -> bytes:
        return self._chunk({}, self._finish) + (self._chunk(None) if self._usage else b"") + b"data: [DONE]\n\n"

    def error(self, code: str, message: str) -> Json:
        return {"error": {"message": message, "type": code, "code": code, "param": None}}

    def error_event(self) -> bytes:
        return _event(self.error("server_error", "Upstream failed."))


class Anthropic:
    counted = True

    def __init__(self, body: Json, say: Say, tokens: int, orders: dict[str, str]) -> None:
        self._say, self._base = say, {"id": "msg_1", "type": "message", "role": "assistant", "model": body["model"]}
        self._tool = body["tools"][0]["name"] if body.get("tools") and not say.plain else None
        stops = {"stop": "tool_use" if self._tool else "end_turn", "length": "max_tokens"}
        self._stop = stops.get(say.finish, "refusal")
        self._usage = {"cache_read_input_tokens": CACHED, "cache_creation_input_tokens": WRITTEN}
        self._usage["input_tokens"] = max(0, tokens - CACHED - WRITTEN)

    def _block(self, text: str) -> Json:
        if self._say.reasoning:
            return {"type": "thinking", "thinking": text, "signature": "x"}
        if not self._tool:
            return {"type": "text", "text": text}
        arguments = {}
        with suppress(ValueError):
            arguments = json.loads(text)
        return {"type": "tool_use", "id": "toolu_1", "name": self._tool, "input": arguments}

    def _event(self, kind: str, **fields: object) -> bytes:
        return _event({"type": kind, **fields}, kind)

    def whole(self) -> Json:
        content, usage = [self._block(self._say.reasoning or self._say.text)], self._usage | {"output_tokens": OUTPUT}
        return self._base | {"content": content, "stop_reason": self._stop, "usage": usage}

    def head(self) -> bytes:
        message = self._base | {"content": [], "usage": self._usage | {"output_tokens": 1}}
        block = self._event("content_block_start", index=0, content_block=self._block(""))
        return self._event("message_start", message=message) + block

    def delta(self, text: str) -> bytes:
        kind, key = ("input_json", "partial_json") if self._tool else ("text", "text")
        kind, key = ("thinking", "thinking") if self._say.reasoning else (kind, key)
        return self._event("content_block_delta", index=0, delta={"type": f"{kind}_delta", key: text})

    def tail(self) -> bytes:
        last = self._event("message_delta", delta={"stop_reason": self._stop}, usage={"output_tokens": OUTPUT})
        return self._event("content_block_stop", index=0) + last + self._event("message_stop")

    def error(self, code: str, message: str) -> Json:
        return {"type": "error", "error": {"type": code, "message": message}}

    def error_event(self) -> bytes:
        return _event(self.error("overloaded_error", "Overloaded"), "error")
