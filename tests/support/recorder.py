"""A chat-completions server on the loopback interface that keeps every request it is sent."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def schema_of(body):
    if tools := body.get("tools"):
        return tools[0]["function"]["parameters"]
    return body["response_format"]["json_schema"]["schema"]


def first_labels(schema):
    return {name: field["enum"][0] for name, field in schema["properties"].items()}


@contextmanager
def recording(answer=first_labels, usage=None):
    """Gives the options that point kitcore at the server, and the list of request bodies.

    `answer` fills a schema, or gives the reply's text.
    """
    requests = []
    usage = usage or {"prompt_tokens": 9, "completion_tokens": 3, "total_tokens": 12}

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            requests.append(body := json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            said = answer(schema_of(body))
            message = {"role": "assistant", "content": said if isinstance(said, str) else json.dumps(said)}
            if tools := body.get("tools"):
                function = {"name": tools[0]["function"]["name"], "arguments": message.pop("content")}
                message["tool_calls"] = [{"index": 0, "id": "call", "type": "function", "function": function}]
            streamed = body.get("stream")
            choice = {"index": 0, "delta" if streamed else "message": message, "finish_reason": "stop"}
            reply = json.dumps({"id": "1", "created": 1, "model": body["model"], "choices": [choice], "usage": usage})
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream" if streamed else "application/json")
            self.end_headers()
            self.wfile.write((f"data: {reply}\n\ndata: [DONE]\n\n" if streamed else reply).encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            url = f"http://127.0.0.1:{server.server_port}/v1"
            yield {"model": "openai/gpt-4o-mini", "api_base": url, "api_key": "unused"}, requests
        finally:
            server.shutdown()
