"""A loopback server that answers as it is told, and the bodies that the vendors document."""

import json
import threading
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import kitcore
from benchmarks.fake import KEY, tickets

LABELS = '{"1": "refund"}'
USAGE = {"prompt_tokens": 1000, "completion_tokens": 50, "total_tokens": 1050}


@dataclass
class Error:
    status: int
    body: object
    headers: dict = field(default_factory=dict)


@dataclass
class Says:
    """A reply, which is put in the protocol of the request. `pieces` are for a stream."""

    text: str = LABELS
    finish: str = "stop"
    usage: dict = field(default_factory=lambda: USAGE)
    message: dict = field(default_factory=dict)
    choice: dict = field(default_factory=dict)
    top: dict = field(default_factory=dict)


def _openai(body, says):
    message = {"role": "assistant", "content": says.text} | says.message
    if body.get("tools"):
        function = {"name": body["tools"][0]["function"]["name"], "arguments": message.pop("content")}
        message["tool_calls"] = [{"index": 0, "id": "call_1", "type": "function", "function": function}]
    base = {"id": "chatcmpl-1", "created": 1, "model": body.get("model", "m")} | says.top
    if not body.get("stream"):
        choice = {"index": 0, "message": message, "finish_reason": says.finish} | says.choice
        return "application/json", json.dumps(base | {"choices": [choice], "usage": says.usage})
    chunks = [
        {"choices": [{"index": 0, "delta": message, "finish_reason": None} | says.choice]},
        {"choices": [{"index": 0, "delta": {}, "finish_reason": says.finish}]},
        {"choices": [], "usage": says.usage},
    ]
    events = [json.dumps(base | {"object": "chat.completion.chunk"} | chunk) for chunk in chunks]
    return "text/event-stream", "".join(f"data: {event}\n\n" for event in [*events, "[DONE]"])


def _anthropic(body, says):
    use = {"type": "tool_use", "id": "toolu_1", "name": body["tools"][0]["name"], "input": json.loads(says.text)}
    reply = {"id": "msg_1", "type": "message", "role": "assistant", "model": body["model"], "content": [use]}
    reply |= {"stop_reason": "max_tokens" if says.finish == "length" else "tool_use"}
    return "application/json", json.dumps(reply | {"usage": {"input_tokens": 1000, "output_tokens": 50}})


def _gemini(path, says):
    candidate = {"content": {"role": "model", "parts": [{"text": says.text}]}, "finishReason": "STOP", "index": 0}
    counts = {"promptTokenCount": 1000, "candidatesTokenCount": 50, "totalTokenCount": 1050}
    reply = json.dumps({"candidates": [candidate], "usageMetadata": counts})
    return ("text/event-stream", f"data: {reply}\r\n\r\n") if "stream" in path else ("application/json", reply)


def _ollama(body, says):
    base = {"model": body["model"], "created_at": "2027-01-02T09:00:00Z"}
    said = base | {"message": {"role": "assistant", "content": says.text}, "done": False}
    done = {"done": True, "done_reason": says.finish, "prompt_eval_count": 1000, "eval_count": 50}
    if not body.get("stream"):
        return "application/json", json.dumps(said | done)
    last = base | {"message": {"role": "assistant", "content": ""}} | done
    return "application/x-ndjson", f"{json.dumps(said)}\n{json.dumps(last)}\n"


def _in_protocol(path, body, says):
    if path.endswith("/messages"):
        return _anthropic(body, says)
    if "enerateContent" in path:
        return _gemini(path, says)
    return _ollama(body, says) if path.endswith("/api/chat") else _openai(body, says)


class Vendor:
    """`script` holds the next answers, or is a function of the request's body. After it, every answer is right."""

    def __init__(self):
        self.url, self.script, self.paths, self.bodies = "", [], [], []

    def model(self, name, **settings):
        return kitcore.Model(name, api_base=self.url, api_key=KEY, **settings)

    async def read(self, name, *texts, limits=None, **settings):
        options = {name: settings.pop(name) for name in ("cache", "trace") if name in settings}
        document = tickets.document("usecase", *texts or ["A late parcel."])
        model = self.model(name, **settings)
        return await kitcore.read(document, usecase=tickets.Tickets, model=model, limits=limits, **options)

    async def read_two(self, name, **settings):
        """One after the other, so that the second shows what the first has taught."""
        async with kitcore.Kit(usecase=tickets.Tickets, model=self.model(name, **settings)) as kit:
            return [await kit.read(tickets.document("usecase", text)) for text in ("A late parcel.", "A lost one.")]

    def answer(self, path, body):
        self.paths.append(path)
        self.bodies.append(body)
        if path.endswith("/api/show"):
            return Error(404, {"error": "not found"})
        if callable(self.script):
            return self.script(body) or Says()
        return self.script.pop(0) if self.script else Says()


@contextmanager
def serving():
    vendor = Vendor()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            data = self.rfile.read(int(self.headers["Content-Length"]))
            body = {} if "multipart" in self.headers.get("Content-Type", "") else json.loads(data)
            answer = vendor.answer(self.path, body)
            if isinstance(answer, Error):
                status, headers, media, text = (
                    answer.status,
                    answer.headers,
                    "application/json",
                    json.dumps(answer.body),
                )
            else:
                status, headers, (media, text) = 200, {}, _in_protocol(self.path, body, answer)
            self.send_response(status)
            for name, value in {"Content-Type": media, **headers}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(text.encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        vendor.url = f"http://127.0.0.1:{server.server_port}"
        try:
            yield vendor
        finally:
            server.shutdown()
