"""A user's schema in a file of its own, a page for it, and a loopback model that gives whatever it is told to."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

SCHEMA = '''
from datetime import date
from decimal import Decimal
from pydantic import BaseModel
import kitcore

class Line(BaseModel):
    item: str
    amount: Decimal

class Invoice(BaseModel):
    vendor: str
    issued: date
    lines: list[Line]
    total: Decimal
    order: str | None = None

    @kitcore.check("total")
    def adds_up(self) -> bool:
        """The lines add up to the total."""
        return sum(line.amount for line in self.lines) == self.total
'''
PAGE = """Harbour Supplies Ltd
Invoice of 9 March 2026

Rope      420.00
Shackles   80.50

Total     500.50
Paid      100.00
"""
LINES = [{"item": "Rope", "amount": "420.00"}, {"item": "Shackles", "amount": "80.50"}]
RIGHT = {"vendor": "Harbour Supplies Ltd", "issued": "2026-03-09", "lines": LINES, "total": "500.50"}
# The wrong total is on the page, so only the check can catch it.
WRONG = RIGHT | {"total": "100.00", "vendor": "Harbor Supply"}


def write_invoice(folder):
    (folder / "invoice.py").write_text(SCHEMA)
    (folder / "inbox").mkdir(exist_ok=True)
    (folder / "inbox" / "march.txt").write_text(PAGE)


@contextmanager
def loopback_model(reply):
    """Its `reply` may be changed. Each call is 100 tokens in and 10 out, and `seen` holds the requests."""
    model = SimpleNamespace(reply=reply, seen=[])

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            model.seen.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            message = {"role": "assistant", "content": json.dumps(model.reply)}
            streamed = model.seen[-1].get("stream")
            choices = [{"index": 0, "finish_reason": "stop", "delta" if streamed else "message": message}]
            usage = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}
            reply = json.dumps({"id": "1", "created": 1, "model": "gpt-4o-mini", "choices": choices, "usage": usage})
            body = (f"data: {reply}\n\ndata: [DONE]\n\n" if streamed else reply).encode()
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream" if streamed else "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *args):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        model.flags = "--model", "openai/gpt-4o-mini", "--api-base", f"http://127.0.0.1:{server.server_port}/v1"
        yield model
        server.shutdown()
