"""The form of request that one model accepts. It starts from the profile and learns from what the server rejects."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import litellm

from kitcore.types import Limits, Model

from ..prices import listed
from ..profiles import Mode, Profile
from .faults import Fault, Remedy
from .prompt import Prompt
from .seam import Reply, Request

# Any model may turn out to reason before it answers.
LEAST_CAP = 1024
# Claude spends 16 tokens on each key of a tool call, before the label.
TOKENS_A_LABEL = 32
# The most that Azure gives.
TOP_LOGPROBS = 5
# No server's window is so small that it would cut a prompt shorter than this.
UNCUT_TOKENS = 2000
_NEEDS: Mapping[Mode, str] = {"json_schema": "response_format", "tools": "tools"}
_EFFORTS = ("none", "minimal", "low", "medium", "high")
_OTHER_CAP_NAME = {"max_tokens": "max_completion_tokens", "max_completion_tokens": "max_tokens"}
_CAP = re.compile(r"max[_ ]?(?:completion|output|new)?[_ ]?tokens", re.I)
_TOO_LARGE = re.compile(
    r"too (?:large|big|high)|at most|less than|exceed|greater than the|range|maximum|<=|\d > \d", re.I
)
_WINDOW = re.compile(r"maximum context length is (\d+)")
_OPTIONAL = {
    "logprobs": "log_?probs?|log probabilit",
    "temperature": "temperature",
    "reasoning_effort": "reasoning|think",
    "stream_options": "stream_options|include_usage",
}
_SCHEMA = re.compile(
    r"schema|response[_ ]format|\$ref|\$defs|tool|function|grammar|anyof|enum|nullable|properties|structured", re.I
)


@dataclass(frozen=True, kw_only=True)
class Dialect:
    modes: tuple[Mode, ...]
    effort: str | None
    thinks: bool
    logprobs: bool
    stream: bool | None
    cache_prefix: bool
    # The token cap of a reply that can run long, and the bounds of any cap.
    long_cap: int
    least_cap: int
    most_cap: int
    window: int | None
    # A listed model at its vendor's address refuses what does not fit. Any other may cut it in silence.
    may_cut: bool
    cap_name: str
    dropped: frozenset[str] = frozenset()

    @classmethod
    def of(cls, model: Model, profile: Profile, limits: Limits, provider: str, bare_name: str) -> Dialect:
        info = listed(model.name)
        supported = litellm.get_supported_openai_params(bare_name, provider)  # type: ignore[attr-defined, unused-ignore]
        modes = [mode for mode in profile.modes if mode not in _NEEDS or not supported or _NEEDS[mode] in supported]
        effort = _effort(model.name, profile)
        asked_to_think = (
            model.params.get("reasoning_effort", effort) not in (None, "none") or "thinking" in model.params
        )
        most = 4 * profile.max_output_tokens
        return cls(
            modes=tuple(modes) or ("md_json",),
            effort=effort,
            thinks=asked_to_think or profile.always_reasons,
            logprobs=profile.logprobs,
            stream=model.stream,
            cache_prefix=profile.cache_prefix,
            long_cap=profile.max_output_tokens,
            least_cap=limits.max_output_tokens or min(LEAST_CAP, profile.max_output_tokens),
            most_cap=limits.max_output_tokens or min(most, info.get("max_output_tokens") or most),
            window=model.params.get("num_ctx") or profile.context_window or info.get("max_input_tokens"),
            # A deployment's name says nothing of its model, and those that reason take only this name for the cap.
            cap_name="max_completion_tokens" if provider == "azure" else "max_tokens",
            may_cut=bool(model.api_base) or provider.startswith("ollama") or not info,
        )

    def mode(self, prompt: Prompt) -> Mode:
        # A bare label is sent with no schema, and the first mode is the one that adds no words about it.
        return "json_schema" if prompt.shape.bare else self.modes[0]

    def _is_short(self, prompt: Prompt) -> bool:
        return not prompt.shape.page and not self.thinks

    def token_cap(self, prompt: Prompt, at_least: int) -> int:
        """Raises a `Fault` if a page leaves no room in the window for its reply."""
        needed = TOKENS_A_LABEL * len(prompt.shape.schema["required"]) if self._is_short(prompt) else self.long_cap
        cap = min(max(needed, self.least_cap, at_least), self.most_cap)
        if self.window is None:
            return cap
        room = self.window - prompt.size // 3
        if prompt.shape.page and room < min(cap, self.window // 4):
            raise Fault("too_long", Remedy.GIVE_UP, f"the page is too long for its window of {self.window:,} tokens")
        # Some servers refuse a cap that the window has no room for, however short the reply would be.
        return min(cap, self.window // 2, max(room, self.window // 4))

    def has_more_room(self, request: Request, reply: Reply) -> bool:
        """Whether a reply that was cut short could be given a larger cap, and use it."""
        larger = self.token_cap(request.prompt, 2 * request.token_cap)
        return larger > request.token_cap and not self._fills_a_window(reply.tokens)

    def _fills_a_window(self, tokens: int) -> bool:
        """A server that runs out of room stops at its window or at half of it, and windows are powers of two."""
        sizes = (2 ** tokens.bit_length(), 2 ** tokens.bit_length() // 2, self.window or 0)
        return self.may_cut and tokens > UNCUT_TOKENS and any(abs(tokens - size) <= 2 for size in sizes)

    def cut_prompt(self, prompt: Prompt, reply: Reply) -> str | None:
        """Some servers drop what does not fit their window, and only their count of the prompt shows it."""
        counted = reply.input_tokens
        if not counted or prompt.size < 2 * UNCUT_TOKENS:
            return None
        least = prompt.least_tokens
        if self._fills_a_window(counted) or (least >= UNCUT_TOKENS and counted <= 0.8 * least):
            return f"the prompt is too long for the server, which counted only {counted:,} tokens of it"
        return None

    def body(self, prepared: Mapping[str, Any], prompt: Prompt, token_cap: int) -> dict[str, Any]:
        """instructor's messages and schema, with the settings that this model takes."""
        stream = not self._is_short(prompt) if self.stream is None else self.stream
        optional = {
            "temperature": None if self.thinks else 0,
            "reasoning_effort": self.effort,
            "stream_options": {"include_usage": True} if stream else None,
        }
        body = {name: value for name, value in optional.items() if value is not None and name not in self.dropped}
        # A model that refuses a temperature reasons, and refuses these too.
        if self.logprobs and self._is_short(prompt) and not self.dropped & {"logprobs", "temperature"}:
            body |= {"logprobs": True, "top_logprobs": TOP_LOGPROBS}
        if not prompt.shape.bare:
            body |= {name: prepared[name] for name in ("response_format", "tools", "tool_choice") if name in prepared}
        messages = list(prepared["messages"])
        if self.cache_prefix:
            last = len(prompt.prefix.messages) - 1
            marked = {"type": "text", "text": messages[last]["content"], "cache_control": {"type": "ephemeral"}}
            messages[last] = messages[last] | {"content": [marked]}
        return body | {"messages": messages, self.cap_name: token_cap, "stream": stream}

    def after(self, fault: Fault, request: Request) -> Dialect | None:
        """The next plainer form, if the server's complaint names something that can be done otherwise."""
        complaint = fault.detail
        window = _WINDOW.search(complaint)
        if fault.code == "too_long" and window and request.token_cap > int(window[1]) // 2:
            return replace(self, window=int(window[1]))  # it may be the cap, and not the prompt, that did not fit
        if fault.code != "rejected":
            return None
        if _CAP.search(complaint) and _TOO_LARGE.search(complaint):
            quoted = [int(number.replace(",", "")) for number in re.findall(r"\b\d+(?:,\d{3})*\b", complaint)]
            lower = [number for number in quoted if 48 < number < request.token_cap]
            return replace(self, most_cap=max(lower, default=request.token_cap // 2))
        if re.search("max_(completion_)?tokens", complaint):
            return replace(self, cap_name=_OTHER_CAP_NAME[self.cap_name])
        if self.effort in ("none", "minimal") and re.search(
            r"\blow\b", complaint
        ):  # it lists the efforts that it takes
            return replace(self, effort="low", thinks=True)
        if self.cache_prefix and "cache_control" in complaint:
            return replace(self, cache_prefix=False)
        for name, pattern in _OPTIONAL.items():
            if name in request.body and re.search(pattern, complaint, re.IGNORECASE):
                return replace(self, dropped=self.dropped | {name})
        if len(self.modes) > 1 and _SCHEMA.search(complaint):
            return replace(self, modes=self.modes[1:])
        return None


def _effort(name: str, profile: Profile) -> str | None:
    info = listed(name)
    levels = info.get("reasoning_effort_levels")
    if profile.reasoning not in ("lowest", "none"):
        return profile.reasoning or None
    if levels and profile.reasoning == "lowest":
        return next((effort for effort in _EFFORTS if effort in levels), None)
    if profile.reasoning == "lowest" and not info.get("supports_reasoning"):
        return None
    least = "minimal" if info.get("supports_minimal_reasoning_effort") else "low"
    if profile.always_reasons or info.get("thinking_always_on"):
        return least
    if profile.reasoning == "none":
        return "none"
    if "claude" in name:  # most think only when asked to
        return least if info.get("thinking_on_by_default") else None
    can_be_off = info.get("supports_none_reasoning_effort", info.get("litellm_provider") not in ("openai", "azure"))
    return "none" if can_be_off else least
