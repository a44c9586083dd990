"""`kitcore read --dry-run`: each request that would go, and what they would add up to."""

from __future__ import annotations

import sys
from collections import Counter
from contextlib import AbstractContextManager, nullcontext, redirect_stdout
from decimal import Decimal
from typing import Any

from pydantic_core import to_json

from ..types import Result
from ._output import data_stream
from ._terminal import complain, counted, dollars, escaped, one_line, print_table


class Preview(AbstractContextManager["Preview"]):
    def __init__(self, *, jsonl: bool) -> None:
        self._jsonl, self._stream = jsonl, data_stream()
        self._tokens, self._models = Counter[str](), Counter[str]()
        self._cost = self._most = Decimal(0)
        self._records = self._pages = self._unpriced = self.status = 0

    def request(self, preview: dict[str, Any]) -> None:
        self._models[preview["model"]] += 1
        self._tokens.update(preview["tokens"])
        self._unpriced += preview["cost"] is None
        self._cost += preview["cost"] or 0
        self._most += preview["most_cost"] or 0
        if self._jsonl:
            text = to_json({"v": 1} | preview, fallback=str).decode()
        else:
            parts = ", ".join(f"{part} {count:,}" for part, count in preview["tokens"].items())
            text = (
                f"Request {self._models.total()}, for document {preview['doc_id']}, to {one_line(preview['model'])}\n"
                f"{to_json(preview['request'], indent=2, fallback=str).decode()}\n"
                f"Estimated tokens: {parts}\nEstimated cost: {dollars(preview['cost'])}\n"
            )
        print(escaped(text), file=self._stream, flush=True)

    def add(self, result: Result) -> None:
        self._records += 1
        # A page has no answer without its request, and that is no fault of the page.
        if result.error and any(warning.code == "dry_run" for warning in result.warnings):
            self._pages += 1
        elif result.error:
            complain(result.error)
            self.status = 1

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        if error:
            return
        with redirect_stdout(sys.stderr) if self._jsonl else nullcontext():
            requests = self._models.total()
            print(f"Dry run: nothing was sent. {counted(self._records, 'record')}, {counted(requests, 'request')}.")
            if not requests:
                return
            parts = [*self._tokens.items(), ("total", self._tokens.total())]
            print_table(("Part", "Estimated tokens"), *((part, f"{count:,}") for part, count in parts))
            if self._unpriced < requests:
                print(f"Estimated cost: {dollars(self._cost)}, and at most {dollars(self._most)} without retries.")
            if self._unpriced:
                print(f"Cost unknown for {counted(self._unpriced, 'request')}: the model has no price.")
            if self._pages:
                print(
                    f"These figures count only the first request for {counted(self._pages, 'page')}. A real run may"
                    " make more: for the parts of a long page, and with --extract to fill and read its record."
                )
            if len(self._models) > 1:
                print("Every model of the cascade is counted. A real run asks later ones only what is still unsure.")
