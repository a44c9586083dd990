"""The fake provider's process. It prints its port."""

import asyncio
import itertools
import json
import re
import socket
import struct
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

from aiohttp import web

from . import invoices
from .batches import Batches
from .protocols import Anthropic, Json, OpenAI
from .script import FAULTS, REJECTS, Answer, Refuse, Say

PATIENCE = 60
WHY = "The parcel came late, and the customer asks for the fee back. "
_MARKER = re.compile(r"\[\[((?:\w+=[\w.-]+ ?)+)\]\]")
_PLAIN = {"string": "parcel", "integer": 1, "number": 1, "boolean": False, "array": []}
_log: list[Json] = []
_seen: Counter[str] = Counter()
_open: set[int] = set()


def orders_in(text: str) -> dict[str, str]:
    found = _MARKER.search(text)
    return dict(pair.split("=") for pair in found[1].split()) if found else {}


def _answer(body: Json, orders: dict[str, str]) -> Json:
    if "invoice" in orders:
        return invoices.values(int(orders["invoice"]))
    label = orders.get("label", "refund")
    tool = (body.get("tools") or [{}])[0]
    schema = tool.get("function", {}).get("parameters") or tool.get("input_schema")
    schema = schema or (body.get("response_format") or {}).get("json_schema", {}).get("schema")
    ticket = {"label": label, "ref": orders.get("tag", "untagged"), "why": WHY * 3, "topics": ["post", "fees"]}
    if not schema:
        ids = re.findall(r'\\"(\d+)\\":\\"wish', json.dumps(body["messages"]))
        bare = "with the label alone" in json.dumps(body["messages"][0])
        return dict.fromkeys(["1"] if bare else ids, label) or ticket
    return {key: ticket.get(key) or _plain(field, label) for key, field in schema["properties"].items()}


def _plain(field: Json, label: str) -> object:
    """The label if the field takes it, or else any value of its type."""
    if "enum" in field:
        return label if label in field["enum"] else field["enum"][0]
    return _PLAIN.get(str(field.get("type")))


def _act(body: Json, orders: dict[str, str]) -> Say | Refuse:
    fault = orders.get("fault", "none") if _seen[orders.get("tag", "")] <= int(orders.get("times", 10**9)) else "none"
    if fault in REJECTS and REJECTS[fault][0] & body.keys():
        return Refuse(400, REJECTS[fault][1], "invalid_request_error")
    cap = body.get("max_tokens") or body.get("max_completion_tokens") or 0
    if cap > int(orders.get("most", cap)):
        return Refuse(400, f"max_tokens is too large: {cap}. The most is {orders['most']}.", "invalid_request_error")
    return FAULTS["none" if fault in REJECTS else fault](Answer(_answer(body, orders)))


def _pieces(text: str, count: int) -> Iterator[str]:
    cuts = [len(text) * i // count for i in range(count + 1)]
    return (text[start:end] for start, end in itertools.pairwise(cuts) if end > start)


def _reset(request: web.Request) -> web.Response:
    assert request.transport is not None
    request.transport.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    request.transport.abort()
    return web.Response()


async def _break(
    request: web.Request, response: web.StreamResponse, protocol: OpenAI | Anthropic, say: Say, stream: bool
) -> web.StreamResponse:
    await response.prepare(request)
    if say.wire != "keepalive":
        await response.write(protocol.head() + protocol.delta(say.text) if stream else b'{"id": ')
    if say.wire in ("keepalive", "drip"):
        for n in range(PATIENCE * 10):
            drop = protocol.delta(f'"w{n} ') if say.wire == "drip" else b": keep-alive\n\n"
            await response.write(drop if stream else b"\n")
            await asyncio.sleep(0.1)
    await asyncio.sleep(PATIENCE if say.wire == "stall" else 0.02)
    if say.wire == "error_in_200":
        await response.write(protocol.error_event())
    return _reset(request) if say.wire == "drop" else response


async def _reply(request: web.Request, body: Json, orders: dict[str, str], entry: Json) -> web.StreamResponse:
    act, stream = _act(body, orders), bool(body.get("stream"))
    tokens = int(orders.get("tokens", 1000))
    kind = Anthropic if request.path.endswith("/messages") else OpenAI
    protocol = kind(body, act if isinstance(act, Say) else Say(), tokens, orders)
    await asyncio.sleep(float(orders.get("delay", 0)))
    if isinstance(act, Refuse):
        key = request.headers.get("x-api-key") or request.headers.get("Authorization", "").removeprefix("Bearer ")
        headers = {"Retry-After": orders["after"]} if "after" in orders else {}
        return web.json_response(
            protocol.error(act.code, act.message.format(key=key)), status=act.status, headers=headers
        )
    media = "text/event-stream" if stream else "application/json"
    if act.wire == "never":
        await asyncio.sleep(PATIENCE)
    if act.wire in ("never", "reset"):
        return _reset(request)
    if act.wire in ("empty_body", "html"):
        return web.Response(text="<p>Sign in</p>", content_type="text/html") if act.wire == "html" else web.Response()
    if act.wire == "error_in_200" and not stream:
        return web.json_response(protocol.error("server_error", "Upstream failed."))
    response = web.StreamResponse(headers={"Content-Type": media})
    if act.wire:
        return await _break(request, response, protocol, act, stream)
    if not stream:
        if act.loop:  # unstreamed, a loop shows only when it reaches the token cap
            text = "".join(act.loop) * 20
            said = ("", act.reasoning + text) if act.reasoning else (act.text + text, "")
            protocol = kind(body, Say(*said, plain=act.plain, finish="length"), tokens, orders)
        entry["tokens"] = tokens * protocol.counted
        return web.json_response(protocol.whole())
    await response.prepare(request)
    await response.write(protocol.head())
    gap = float(orders.get("gap", 0))
    for piece in _pieces(act.reasoning or act.text, int(orders.get("chunks", 8))):
        await response.write(protocol.delta(piece))
        if gap:
            await asyncio.sleep(gap)
    for _ in range(PATIENCE * 200 if act.loop else 0):
        await response.write(b"".join(map(protocol.delta, act.loop)))
        await asyncio.sleep(0.005)
    await response.write(protocol.tail())
    entry["tokens"] = tokens * protocol.counted
    return response


async def _complete(request: web.Request) -> web.StreamResponse:
    raw = await request.text()
    body = json.loads(raw)
    orders = orders_in(raw)
    _open.add(id(request))
    entry = {"tag": orders.get("tag"), "body": body, "start": time.time(), "open": len(_open), "end": "open"}
    if "tag" in orders:
        _log.append(entry)
        _seen[orders["tag"]] += 1
    try:
        with suppress(ConnectionError):
            response = await _reply(request, body, orders, entry)
            entry["end"] = "served"
            return response
        return web.Response()
    finally:
        _open.discard(id(request))
        entry["end"] = "served" if entry["end"] == "served" else "client_closed"


def _answer_a_row(body: Json) -> tuple[int, Json]:
    orders = orders_in(json.dumps(body))
    _seen[orders.get("tag", "")] += 1
    act = _act(body, orders)
    protocol = OpenAI(body, act if isinstance(act, Say) else Say(), int(orders.get("tokens", 1000)), orders)
    return (act.status, protocol.error(act.code, act.message)) if isinstance(act, Refuse) else (200, protocol.whole())


async def _logged(request: web.Request) -> web.Response:
    return web.json_response([entry for entry in _log if entry["tag"].startswith(request.match_info["prefix"])])


if __name__ == "__main__":
    app = web.Application(client_max_size=2**26)
    app.add_routes(Batches(_answer_a_row, orders_in).routes())
    app.add_routes([web.post("/{path:.*}", _complete), web.get("/log/{prefix}", _logged)])
    listener = socket.create_server(("127.0.0.1", 0), backlog=1024)
    print(listener.getsockname()[1], flush=True)
    web.run_app(app, sock=listener, backlog=1024, handler_cancellation=True, access_log=None, print=None)
