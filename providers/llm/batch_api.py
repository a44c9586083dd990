"""A provider's batch API, through litellm: rows go up in a file, and come back as replies."""

from __future__ import annotations

import json
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from typing import Any

import litellm
from openai.types.chat.completion_create_params import CompletionCreateParamsBase
from pydantic.alias_generators import to_snake

from kitcore.types import ConfigError, Model

from ..litellm_internals import without_costing
from .faults import Fault, classify
from .seam import Reply, Request
from .wire import api_key_of, reply_in

PROVIDERS = ("openai", "azure", "gemini")
ENDPOINT = "/v1/chat/completions"
# Seconds for one exchange, such as the upload of a large file.
TIMEOUT = 600


class _Reported(Exception):
    """An error that came inside a job or a row, in the form that `classify` takes."""

    def __init__(self, status_code: object, body: object) -> None:
        super().__init__(json.dumps(body))
        self.status_code = status_code


class BatchApi:
    """Each exchange raises nothing but a `Fault`, whose traceback holds no frame with the key in it."""

    def __init__(self, model: Model, provider: str, bare_name: str) -> None:
        if provider not in PROVIDERS:
            raise ConfigError(
                f"batch works with openai/, azure/ and gemini/ models, and not with {model.name}. Drop one of the two."
            )
        self.model = model
        self._provider = provider
        self._bare_name = bare_name
        # litellm sends rows as they are, so the parameters that it would put in a request are put there here.
        params = dict(model.params)
        self._in_body = {
            name: params.pop(name) for name in CompletionCreateParamsBase.__annotations__ if name in params
        }
        self._in_body |= params.pop("extra_body", {})
        self._connection = params | {
            "custom_llm_provider": provider,
            "api_base": model.api_base,
            "api_key": api_key_of(model, provider),
            # litellm makes a client for each of these calls and never closes it, so its socket must not be kept alive.
            "extra_headers": {**params.get("extra_headers", {}), "Connection": "close"},
            "timeout": TIMEOUT,
            "max_retries": 0,
        }
        # Gemini's jobs are found only by their model.
        self._of_model = {"model": model.name} if provider == "gemini" else {}

    def row(self, key: str, request: Request) -> bytes:
        body = {**request.body, **self._in_body, "model": self._bare_name}
        del body["stream"]
        if self._provider == "openai" and "max_tokens" in body:
            body["max_completion_tokens"] = body.pop("max_tokens")
        return json.dumps({"custom_id": key, "method": "POST", "url": ENDPOINT, "body": body}).encode() + b"\n"

    async def _call(self, function: Callable[..., Awaitable[Any]], **arguments: Any) -> Any:
        try:
            return await function(**arguments, **self._connection)
        except Exception as error:
            fault = classify(error, self.model, self._provider)
        raise fault

    async def upload(self, rows: Iterable[bytes]) -> str:
        file = ("kitcore.jsonl", b"".join(rows), "application/jsonl")
        return str((await self._call(litellm.acreate_file, file=file, purpose="batch")).id)

    async def start(self, file: str) -> str:
        settings = {"completion_window": "24h", "endpoint": ENDPOINT, **self._of_model}
        return str((await self._call(litellm.acreate_batch, input_file_id=file, **settings)).id)

    async def started_from(self, file: str) -> str | None:
        """The recent job that was made from this file. litellm cannot list Gemini's."""
        if self._provider == "gemini":
            return None
        recent = await self._call(litellm.alist_batches, limit=100)
        return next((str(job.id) for job in recent.data if job.input_file_id == file), None)

    async def look_at(self, job: str) -> Any:
        return await self._call(litellm.aretrieve_batch, batch_id=job, **self._of_model, **without_costing())

    def failure(self, job: Any) -> Fault | None:
        """Why the provider ran none of this job."""
        errors = job.errors.data if job.status == "failed" and job.errors else None
        if not errors:
            return None
        status = 429 if is_too_large(job) else 400
        return classify(_Reported(status, errors[0].model_dump()), self.model, self._provider)

    async def replies(self, job: Any) -> dict[str, Reply]:
        """A line that cannot be read is left out, and so its row is asked again."""
        found = {}
        for file in filter(None, (job.error_file_id, job.output_file_id)):
            content = await self._call(litellm.afile_content, file_id=file)
            for line in content.content.split(b"\n"):
                with suppress(Exception):
                    row = json.loads(line)
                    found[row["custom_id"]] = self._reply(row)
        return found

    def _reply(self, row: dict[str, Any]) -> Reply:
        response = row.get("response") or {}
        if response.get("status_code") != 200:
            error = _Reported(response.get("status_code"), row.get("error") or response.get("body"))
            return unrun(classify(error, self.model, self._provider))
        reply = reply_in(litellm.ModelResponse(**_snake_cased(response["body"])))
        reply.tier = "batch"
        return reply


def is_too_large(job: Any) -> bool:
    """Whether the job was refused for holding more tokens than the account may have waiting."""
    return bool(job.errors) and any(error.code == "token_limit_exceeded" for error in job.errors.data or ())


def unrun(fault: Fault) -> Reply:
    """A row that the provider did not run costs nothing."""
    return Reply(
        input_tokens=0, output_tokens=0, fault=Fault(fault.code, fault.remedy, fault.detail, fault.retry_after)
    )


def _snake_cased(value: Any) -> Any:
    """Gemini writes OpenAI's names in camelCase."""
    if isinstance(value, dict):
        return {key if key.islower() else to_snake(key): _snake_cased(item) for key, item in value.items()}
    return list(map(_snake_cased, value)) if isinstance(value, list) else value
