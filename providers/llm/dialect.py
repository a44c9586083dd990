"""The form of request that one model accepts. It starts from the profile and learns from what the server rejects."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import litellm

from kitcore.types import Limits, Model

from ..prices import listed
from ..profiles import Mode, Profile
from .prompt import Prompt

# Room for a fence or a few words around the object.
SLACK_TOKENS = 48
_NEEDS: Mapping[Mode, str] = {"json_schema": "response_format", "tools": "tools"}
_CAP_NAMES = ("max_tokens", "max_completion_tokens")
_CAP = re.compile(r"max[_ ]?(?:completion|output|new)?[_ ]?tokens", re.I)
_TOO_LARGE = re.compile(
    r"too (?:large|big|high)|at most|less than|exceed|greater than the|range|maximum|<=|\d > \d", re.I
)
_OPTIONAL = {
    "temperature": "temperature",
    "reasoning_effort": "reasoning[_. ]effort|thinking",
    "stream_options": "stream_options|include_usage",
    "cache_control": "cache_control",
}
_SCHEMA = re.compile(
    r"schema|response[_ ]format|\$ref|\$defs|tool|function|grammar|anyof|enum|nullable|properties|structured", re.I
)


@dataclass(frozen=True)
class Dialect:
    modes: tuple[Mode, ...]
    effort: str | None
    thinks: bool
    dropped: frozenset[str]
    cap_name: str = _CAP_NAMES[0]
    # The largest token cap that the server takes, once it has refused one.
    ceiling: float = math.inf

    @classmethod
    def of(cls, model: Model, profile: Profile, provider: str, bare_name: str) -> Dialect:
        supported = litellm.get_supported_openai_params(bare_name, provider)  # type: ignore[attr-defined, unused-ignore]
        modes = tuple(
            mode for mode in profile.modes if mode not in _NEEDS or not supported or _NEEDS[mode] in supported
        )
        effort = _lowest_effort(model.name) if profile.reasoning == "lowest" else profile.reasoning or None
        thinks = model.params.get("reasoning_effort", effort) not in (None, "none") or "thinking" in model.params
        return cls(modes or ("md_json",), effort, thinks, frozenset(() if profile.cache_prefix else ["cache_control"]))

    def mode(self, prompt: Prompt) -> Mode:
        # A bare label is sent with no schema, and the first mode is the one that adds no words about it.
        return "json_schema" if prompt.shape.bare else self.modes[0]

    def is_short(self, prompt: Prompt) -> bool:
        return prompt.shape.longest is not None and not self.thinks

    def token_cap(self, prompt: Prompt, model: Model, profile: Profile, limits: Limits, cuts: int) -> int:
        """Unless the user set the cap, it grows each time that a reply is cut short."""
        if limits.max_output_tokens:
            return int(min(limits.max_output_tokens, self.ceiling))
        cap = SLACK_TOKENS + (prompt.shape.longest or 0) // 2 if self.is_short(prompt) else profile.max_output_tokens
        most = listed(model.name).get("max_output_tokens") or 4 * profile.max_output_tokens
        return int(min(cap * 2**cuts, most, self.ceiling))

    def request(
        self, prepared: Mapping[str, Any], prompt: Prompt, token_cap: int, stream: bool | None
    ) -> dict[str, Any]:
        """instructor's messages and schema, with the settings that this model takes."""
        stream = not self.is_short(prompt) if stream is None else stream
        optional: dict[str, Any] = {"temperature": None if self.thinks else 0, "reasoning_effort": self.effort}
        optional |= {"stream_options": {"include_usage": True}} if stream else {}
        request = {name: value for name, value in optional.items() if value is not None and name not in self.dropped}
        messages = list(prepared["messages"])
        if "cache_control" not in self.dropped:
            last = messages[len(prompt.prefix.messages) - 1]
            marked = {"type": "text", "text": last["content"], "cache_control": {"type": "ephemeral"}}
            messages[len(prompt.prefix.messages) - 1] = last | {"content": [marked]}
        schema = () if prompt.shape.bare else ("response_format", "tools", "tool_choice")
        request |= {name: prepared[name] for name in schema if name in prepared}
        return request | {"messages": messages, self.cap_name: token_cap, "stream": stream}

    def without(self, complaint: str, token_cap: int) -> Dialect | None:
        """The next plainer form, if the server's complaint names something that can be done otherwise."""
        if _CAP.search(complaint) and _TOO_LARGE.search(complaint):
            quoted = [int(number.replace(",", "")) for number in re.findall(r"\b\d+(?:,\d{3})*\b", complaint)]
            lower = max((number for number in quoted if SLACK_TOKENS < number < token_cap), default=token_cap // 2)
            return replace(self, ceiling=lower) if lower > SLACK_TOKENS else None
        if self.cap_name == _CAP_NAMES[0] and re.search("|".join(_CAP_NAMES), complaint):
            return replace(self, cap_name=_CAP_NAMES[1])
        for name, pattern in _OPTIONAL.items():
            if (
                name not in self.dropped
                and re.search(pattern, complaint, re.IGNORECASE)
                and (self.effort or "effort" not in name)
            ):
                return replace(self, dropped=self.dropped | {name})
        return replace(self, modes=self.modes[1:]) if len(self.modes) > 1 and _SCHEMA.search(complaint) else None


def _lowest_effort(name: str) -> str | None:
    info = listed(name)
    if not info.get("supports_reasoning"):
        return None
    can_be_off = info.get("supports_none_reasoning_effort", info.get("litellm_provider") not in ("openai", "azure"))
    if info.get("thinking_always_on") or not can_be_off:
        return "minimal" if info.get("supports_minimal_reasoning_effort") else "low"
    return None if "claude" in name else "none"  # Claude thinks only when asked to
