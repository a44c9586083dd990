"""What went wrong with one request, and so what to do about it."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from enum import Enum, auto
from urllib.parse import parse_qsl, urlsplit

from kitcore.types import Model


class Remedy(Enum):
    WAIT = auto()  # the same request, after a pause
    REASK = auto()  # tell the model what was wrong
    ADAPT = auto()  # another form of the request
    GIVE_UP = auto()  # this document cannot be read by this model
    STOP = auto()  # no document can


class Fault(Exception):
    """`code` goes in the trace. `detail` may quote the provider, so it goes only in results and errors."""

    def __init__(self, code: str, remedy: Remedy, detail: str, retry_after: float | None = None) -> None:
        super().__init__(detail)
        self.code, self.remedy, self.detail, self.retry_after = code, remedy, detail, retry_after


_NO_CREDIT = re.compile(r"insufficient[_ ](?:quota|balance|credits)|credit balance is too low|billing_hard_limit", re.I)
_NO_KEY = re.compile(r"missing credentials|api_key client option|missing \w+ api key|api key not valid", re.I)
_NO_MODEL = re.compile(
    r"model_not_found|model not exist|(?:invalid|unknown|not a valid) model|model \S+ not found", re.I
)
_TOO_LONG = re.compile(
    r"context[_ ](?:length|window|size|limit)|(?:prompt|input) is too long|too many (?:input )?tokens", re.I
)
_FILTERED = re.compile(r"content[_ ]?(?:filter|policy|management)|safety system", re.I)
_MESSAGE = re.compile(r'"message": ?"((?:[^"\\]|\\.)+)"')
_NOISE = re.compile(r"\b(?:litellm\.)?\w{1,40}(?:Error|Exception)(?::| -) | (?:Handle with `|Original exception).*")
_KEY_SHAPED = re.compile(r"\b(?:sk|gsk|xai|hf)[-_][\w*.-]{8,}|\bAIza[\w-]{20,}|(?<=Bearer )[\w*.~+/=-]{8,}")
_SECRET_NAME = re.compile(r"key|token|secret|password|auth|credential|cookie", re.I)


def classify(error: Exception, model: Model) -> Fault:
    """Goes by status and wording, since litellm gives one cause different classes on different routes."""
    said = " ".join(str(part) for part in (error, getattr(error, "body", ""), getattr(error.__context__, "body", "")))
    detail = scrub(str(error) or type(error).__name__, model)
    detail = " ".join((body[1] if (body := _MESSAGE.search(detail)) else _NOISE.sub("", detail)).split())[:300]
    given = str(getattr(error, "status_code", ""))
    status = int(given) if given.isdigit() else 0
    if status == 402 or _NO_CREDIT.search(said):
        return Fault("quota", Remedy.STOP, f"the account is out of credit or quota. Top it up. ({detail})")
    if status in (401, 403) or _NO_KEY.search(said):
        return Fault("auth", Remedy.STOP, f"the key is missing or was refused. Check api_key. ({detail})")
    if status in (404, 405) or (status == 400 and _NO_MODEL.search(said)):
        return Fault("not_found", Remedy.STOP, f"no such model or address. Check its name and api_base. ({detail})")
    if status == 429:
        return Fault("rate_limit", Remedy.WAIT, f"rate limited ({detail})", _retry_after(error))
    if status == 413 or _TOO_LONG.search(said):
        return Fault("too_long", Remedy.GIVE_UP, f"the prompt is too long for its context window ({detail})")
    if _FILTERED.search(said):
        return Fault("filtered", Remedy.GIVE_UP, f"the provider's content filter blocked it ({detail})")
    if 400 <= status < 500 and status not in (408, 409, 425, 499):
        return Fault("rejected", Remedy.GIVE_UP, f"the request was rejected with {status} ({detail})")
    return Fault("transport", Remedy.WAIT, f"the request failed ({detail})", _retry_after(error))


def _retry_after(error: Exception) -> float | None:
    headers = {name.lower(): value for name, value in (getattr(error, "litellm_response_headers", None) or {}).items()}
    for name, scale in (("retry-after-ms", 1000), ("retry-after", 1)):
        with suppress(KeyError, ValueError):
            if 0 <= (seconds := float(headers[name]) / scale) < math.inf:
                return seconds
    with suppress(KeyError, ValueError, TypeError):
        return max(0, (parsedate_to_datetime(headers["retry-after"]) - datetime.now(UTC)).total_seconds())
    return None


def scrub(text: str, model: Model) -> str:
    """The text without the model's key, or any other secret that litellm may have picked up."""
    address = urlsplit(model.api_base or "")
    named = (*_secrets(os.environ), *_secrets(model.params), *_secrets(dict(parse_qsl(address.query))))
    own = (secret for secret in (model.api_key, address.password) if secret and len(secret) >= 4)
    for secret in sorted({*own, *named}, key=len, reverse=True):
        text = text.replace(secret, "[secret]")
    return _KEY_SHAPED.sub("[secret]", text)


def without_secrets(settings: Mapping[str, object]) -> dict[str, object]:
    """A model's parameters, fit to be shown."""
    shown = dict(settings)
    for name, value in settings.items():
        if _SECRET_NAME.search(name) and not isinstance(value, int | float):
            shown[name] = "[secret]"
        elif isinstance(value, Mapping):
            shown[name] = without_secrets(value)
    return shown


def _secrets(settings: Mapping[str, object]) -> Iterator[str]:
    for name, value in settings.items():
        if isinstance(value, Mapping):
            yield from _secrets(value)
        elif isinstance(value, str) and len(value.strip()) >= 8 and _SECRET_NAME.search(name):
            yield value.split()[-1] if value.startswith(("Bearer ", "Basic ")) else value.strip()
