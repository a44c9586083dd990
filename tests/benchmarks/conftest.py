import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from benchmarks.run import main


def _filled(schema):
    """The plainest value that fits."""
    if "anyOf" in schema:
        return None
    if "enum" in schema:
        return schema["enum"][0]
    if schema["type"] == "object":
        return {key: _filled(part) for key, part in schema["properties"].items()}
    return {"integer": 7, "boolean": False, "array": []}[schema["type"]]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request)
        content = json.dumps(_filled(request["response_format"]["json_schema"]["schema"]))
        message, usage = {"role": "assistant", "content": content}, {"prompt_tokens": 1000, "completion_tokens": 20}
        reply = {"id": "1", "created": 1, "model": "fake", "usage": usage | {"total_tokens": 1020}}
        if request.get("stream"):
            chunk = reply | {"choices": [{"index": 0, "delta": message, "finish_reason": "stop"}]}
            kind, body = "text/event-stream", f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n"
        else:
            reply["choices"] = [{"index": 0, "message": message, "finish_reason": "stop"}]
            kind, body = "application/json", json.dumps(reply)
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def fake():
    """A loopback provider. `args` point the benchmark at it, and `requests` is what it was sent."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.requests = []
        server.args = ["--provider", "hosted_vllm/fake", "--api-base", f"http://127.0.0.1:{server.server_port}/v1"]
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def bench(tmp_path, capsys, monkeypatch):
    """Runs the command with its own results folder, and gives its exit status and output."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("KITCORE_MODEL", "")

    def run(*args):
        status = main(["--results", str(tmp_path / "results"), *map(str, args)])
        return status, "".join(capsys.readouterr())

    return run
