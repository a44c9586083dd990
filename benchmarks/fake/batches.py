"""The batch protocols of OpenAI, Azure and Gemini. A job ends on its second poll, and its rows come back reversed.

A row's marker may also say: row=missing, expired or garbled (its first time), hold=1 (until /release is called),
queue=N (a job of more rows is refused), lose=1 (the first answer to creating the job is a 500).
"""

import itertools
import json
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from aiohttp import web
from pydantic.alias_generators import to_camel

from .protocols import Json

# Gives the status and body of the answer to one request's body.
Respond = Callable[[Json], tuple[int, Json]]
_STAMP = "2027-01-02T09:00:00.123456789Z"
_STATES = {"in_progress": "RUNNING", "completed": "SUCCEEDED", "failed": "FAILED", "expired": "EXPIRED"}


@dataclass
class Job:
    id: str
    file: str
    rows: list[Json]
    orders: list[dict[str, str]]
    polls: int = 0
    status: str = "in_progress"
    files: dict[str, str] = field(default_factory=dict)

    def order(self, name: str) -> str | None:
        return next((orders[name] for orders in self.orders if name in orders), None)


class Batches:
    def __init__(self, respond: Respond, orders_in: Callable[[str], dict[str, str]]) -> None:
        self._respond = respond
        self._orders_in = orders_in
        self._numbers = itertools.count(1)
        self._files: dict[str, bytes] = {}
        self._jobs: dict[str, Job] = {}
        self._released: set[str] = set()
        self._runs: Counter[str] = Counter()

    def routes(self) -> list[web.RouteDef]:
        root = "/{root:v1|v1/openai|openai}"
        return [
            web.post(f"{root}/files", self._upload),
            web.get(f"{root}/files/{{id}}/content", self._content),
            web.post(f"{root}/batches", self._create),
            web.get(f"{root}/batches", self._list),
            web.get(f"{root}/batches/{{id}}", self._poll),
            web.post("/upload/v1beta/files", self._gemini_upload),
            web.route("*", "/resumable", self._gemini_bytes),
            web.post("/v1beta/models/{model}:batchGenerateContent", self._gemini_create),
            web.get("/v1beta/batches/{id}", self._gemini_poll),
            web.get("/download/v1beta/files/{id}:download", self._content),
            web.get("/jobs/{prefix}", self._logged),
            web.get("/release/{prefix}", self._release),
        ]

    def _keep(self, data: bytes) -> str:
        name = f"file-{next(self._numbers)}"
        self._files[name] = data
        return name

    def _start(self, file: str) -> Job:
        lines = self._files[file].decode().splitlines()
        rows = list(map(json.loads, lines))
        is_chat = all((row["method"], row["url"]) == ("POST", "/v1/chat/completions") for row in rows)
        if (
            not is_chat
            or len({row["custom_id"] for row in rows}) < len(rows)
            or any(row["body"].get("stream") for row in rows)
        ):
            raise web.HTTPBadRequest(text="The file is not a valid batch.")
        job = Job(f"batch_{next(self._numbers)}", file, rows, list(map(self._orders_in, lines)))
        self._jobs[job.id] = job
        return job

    def _advance(self, request: web.Request, *, gemini: bool) -> Job:
        job = self._jobs.get(request.match_info["id"])
        if job is None:
            raise web.HTTPNotFound(text="No such batch.")
        job.polls += 1
        is_held = job.order("hold") and not (job.order("tag") or "").startswith(tuple(self._released))
        if job.status != "in_progress" or job.polls < 2 or is_held:
            return job
        if len(job.rows) > int(job.order("queue") or len(job.rows)):
            job.status = "failed"
            return job
        job.status = "completed"
        lines = {"output": b"", "error": b""}
        for row, orders in reversed(list(zip(job.rows, job.orders, strict=True))):
            kind, line = self._run(job, row, orders, gemini=gemini)
            lines["output" if gemini else kind] += line
        job.files = {kind: self._keep(data) for kind, data in lines.items() if data}
        return job

    def _run(self, job: Job, row: Json, orders: dict[str, str], *, gemini: bool) -> tuple[str, bytes]:
        self._runs[orders.get("tag", "")] += 1
        fate = orders.get("row") if self._runs[orders.get("tag", "")] == 1 else None
        line: Json = {"id": "batch_req_1", "custom_id": row["custom_id"], "response": None, "error": None}
        if fate in ("missing", "garbled"):
            return "output", b"" if fate == "missing" else json.dumps(line).encode()[:-9] + b"\n"
        if fate == "expired":
            job.status = "expired"
            line["error"] = {"code": "batch_expired", "message": "The completion window ended before it was run."}
            return "error", json.dumps(line).encode() + b"\n"
        status, body = self._respond(row["body"])
        if gemini and "usage" in body:
            body["usage"] = {to_camel(name): count for name, count in body["usage"].items() if isinstance(count, int)}
        line["response"] = {"status_code": status, "request_id": "req_1", "body": body}
        return "output" if status == 200 else "error", json.dumps(line).encode() + b"\n"

    async def _upload(self, request: web.Request) -> web.Response:
        form: Any = await request.post()
        if form["purpose"] != "batch" or not form["file"].filename.endswith(".jsonl"):
            raise web.HTTPBadRequest(text="A batch takes a .jsonl file.")
        data = form["file"].file.read()
        about = {"object": "file", "bytes": len(data), "created_at": 1, "filename": "in.jsonl", "purpose": "batch"}
        return web.json_response({"id": self._keep(data), "status": "processed", **about})

    async def _content(self, request: web.Request) -> web.Response:
        return web.Response(body=self._files[request.match_info["id"]], content_type="application/octet-stream")

    async def _create(self, request: web.Request) -> web.Response:
        job = self._start((await request.json())["input_file_id"])
        if job.order("lose") and not self._runs[f"lost {job.order('tag')}"]:
            self._runs[f"lost {job.order('tag')}"] += 1
            raise web.HTTPInternalServerError
        return web.json_response(_as_openai(job))

    async def _list(self, _: web.Request) -> web.Response:
        jobs = [_as_openai(job) for job in reversed(self._jobs.values())]
        return web.json_response({"object": "list", "data": jobs[:100], "has_more": len(jobs) > 100})

    async def _poll(self, request: web.Request) -> web.Response:
        return web.json_response(_as_openai(self._advance(request, gemini=False)))

    async def _gemini_upload(self, request: web.Request) -> web.Response:
        return web.json_response({}, headers={"X-Goog-Upload-URL": f"{request.url.origin()}/resumable"})

    async def _gemini_bytes(self, request: web.Request) -> web.Response:
        data = await request.read()
        name = f"files/{self._keep(data)}"
        about = {"displayName": "in.jsonl", "sizeBytes": str(len(data)), "createTime": _STAMP, "state": "ACTIVE"}
        return web.json_response({"file": {"name": name, "uri": f"{request.url.origin()}/v1beta/{name}", **about}})

    async def _gemini_create(self, request: web.Request) -> web.Response:
        file = (await request.json())["batch"]["input_config"]["file_name"]
        return web.json_response(_as_gemini(self._start(file.removeprefix("files/"))))

    async def _gemini_poll(self, request: web.Request) -> web.Response:
        return web.json_response(_as_gemini(self._advance(request, gemini=True)))

    async def _logged(self, request: web.Request) -> web.Response:
        jobs = [job for job in self._jobs.values() if (job.order("tag") or "").startswith(request.match_info["prefix"])]
        return web.json_response([{"rows": job.rows, "polls": job.polls, "status": job.status} for job in jobs])

    async def _release(self, request: web.Request) -> web.Response:
        self._released.add(request.match_info["prefix"])
        return web.json_response([])


def _done(job: Job) -> int:
    return len(job.rows) if job.files else 0


def _as_openai(job: Job) -> Json:
    refusal = {"code": "token_limit_exceeded", "message": "Enqueued token limit reached."}
    return {
        "id": job.id,
        "object": "batch",
        "endpoint": "/v1/chat/completions",
        "completion_window": "24h",
        "created_at": 1,
        "status": job.status,
        "input_file_id": job.file,
        "output_file_id": job.files.get("output"),
        "error_file_id": job.files.get("error"),
        "errors": {"object": "list", "data": [refusal]} if job.status == "failed" else None,
        "request_counts": {"total": len(job.rows), "completed": _done(job), "failed": 0},
    }


def _as_gemini(job: Job) -> Json:
    metadata: Json = {
        "state": f"BATCH_STATE_{_STATES[job.status]}",
        "createTime": _STAMP,
        "inputConfig": {"fileName": f"files/{job.file}"},
        "batchStats": {"requestCount": str(len(job.rows)), "successfulRequestCount": str(_done(job))},
    }
    if job.files:
        metadata["output"] = {"responsesFile": f"files/{job.files['output']}"}
    return {"name": f"batches/{job.id}", "metadata": metadata, "done": job.status != "in_progress"}
