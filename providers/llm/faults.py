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
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from kitcore.types import Model, read_toml

from ..litellm_internals import response_headers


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

    @property
    def is_an_answer(self) -> bool:
        """Whether it shows that the provider is up."""
        return self.remedy is Remedy.REASK or self.code in ("refused", "filtered", "too_long")


_RULES = read_toml(Path(__file__).parents[1] / "errors.toml")["rules"]
_MEANINGS = {
    "quota": (Remedy.STOP, "the account is out of credit or quota. Top it up."),
    "auth": (Remedy.STOP, "the key is missing or was refused. Check api_key."),
    "not_found": (Remedy.STOP, "no such model or address. Check its name and api_base."),
    "rate_limit": (Remedy.WAIT, "rate limited"),
    "transport": (Remedy.WAIT, "the request failed"),
    "truncated": (Remedy.REASK, "the reply was cut short at the token cap"),
    "invalid": (Remedy.REASK, "the reply does not fit the schema"),
    "too_long": (Remedy.GIVE_UP, "the prompt is too long for it"),
    "filtered": (Remedy.GIVE_UP, "the provider's content filter blocked it"),
    "rejected": (Remedy.GIVE_UP, "the request was rejected"),
}
_RETRY_DELAY = re.compile(r"retryDelay\W+(\d+(?:\.\d+)?)s")
_MESSAGE = re.compile(r'"(?:message|error)": ?"((?:[^"\\]|\\.)+)"')
_NOISE = re.compile(r"\b(?:litellm\.)?\w{1,40}(?:Error|Exception)(?::| -) | (?:Handle with `|Original exception).*")
_KEY_SHAPED = re.compile(r"\b(?:sk|gsk|xai|hf)[-_][\w*.-]{8,}|\bAIza[\w-]{20,}|(?<=Bearer )[\w*.~+/=-]{8,}")
_SECRET_NAME = re.compile(r"key|token|secret|password|auth|credential|cookie", re.I)


def classify(error: Exception, model: Model, provider: str) -> Fault:
    """Goes by status and wording, since litellm gives one cause different classes on different routes."""
    said = " ".join(str(part) for part in (error, getattr(error, "body", ""), getattr(error.__context__, "body", "")))
    status = str(getattr(error, "status_code", ""))
    code = next((rule["code"] for rule in _RULES if _holds(rule, status, provider, said)), "transport")
    remedy, meaning = _MEANINGS[code]

    detail = scrub(str(error) or type(error).__name__, model)
    message = _MESSAGE.search(detail)
    detail = " ".join((message[1] if message else _NOISE.sub("", detail)).split())
    retry_after = _retry_after(response_headers(error), said) if remedy is Remedy.WAIT else None
    return Fault(code, remedy, f"{meaning} ({detail[:300]})", retry_after)


def _holds(rule: Mapping[str, Any], status: str, provider: str, said: str) -> bool:
    if "status" in rule and {status, f"{status[:1]}xx"}.isdisjoint(map(str, rule["status"])):
        return False
    return rule.get("provider", provider) == provider and bool(re.search(rule.get("says", ""), said, re.IGNORECASE))


def _retry_after(headers: Mapping[str, str], said: str) -> float | None:
    for name, scale in (("retry-after-ms", 1000), ("retry-after", 1)):
        with suppress(KeyError, ValueError):
            seconds = float(headers[name]) / scale
            if 0 <= seconds < math.inf:
                return seconds
    with suppress(KeyError, ValueError, TypeError):
        return max(0, (parsedate_to_datetime(headers["retry-after"]) - datetime.now(UTC)).total_seconds())
    in_body = _RETRY_DELAY.search(said)  # Gemini's way
    return float(in_body[1]) if in_body else None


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
