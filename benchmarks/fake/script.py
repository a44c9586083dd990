"""Each fault, as what the provider does in place of giving the right answer."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Say:
    """A 200. `plain` text is content even if a tool was forced, and `loop` repeats for ever after the text."""

    text: str = ""
    reasoning: str = ""
    plain: bool = False
    finish: str = "stop"
    loop: tuple[str, ...] = ()
    # How the connection goes wrong.
    wire: str = ""


@dataclass(frozen=True)
class Refuse:
    status: int
    message: str = "A fault, to order."
    code: str = "error"


class Answer:
    """The right object, and others made from it. Its first key holds a label."""

    def __init__(self, value: dict[str, Any]) -> None:
        self.value, self.key = value, next(iter(value))
        self.good, self.label = json.dumps(value), value[self.key]
        self.draft = self.but({self.key: "ignore"})
        self.opened = f'{{"{self.key}": '

    def but(self, changes: dict[str, Any]) -> str:
        return json.dumps(self.value | changes)


Act = Callable[[Answer], Say | Refuse]


def _always(act: Say | Refuse) -> Act:
    return lambda _: act


def _broken(wire: str) -> Act:
    return lambda a: Say(a.opened, wire=wire)


# The answer is in the reply, so one request is enough.
REPAIRABLE: dict[str, Act] = {
    "padding_after": lambda a: Say(a.good, loop=(" ", "\n"), plain=True),
    "prose_after": lambda a: Say(f"{a.good}\n\nSee line [1]. Anything else?", plain=True),
    "length_after": lambda a: Say(a.good, finish="length"),
    "fenced": lambda a: Say(f"Here it is:\n```json\n{a.good}\n```", plain=True),
    "draft_in_thought": lambda a: Say(f"<think>Perhaps {a.draft}? No.</think>\n{a.good}", plain=True),
    "in_reasoning": lambda a: Say(reasoning=a.good, plain=True),
    "content_for_tool": lambda a: Say(a.good, plain=True),
    "label_case": lambda a: Say(a.but({a.key: a.label.upper()})),
    "list_as_string": lambda a: Say(a.but({k: json.dumps(v) for k, v in a.value.items() if isinstance(v, list)})),
}
# The client must hang up.
ENDLESS: dict[str, Act] = {
    "endless_blanks": lambda a: Say(a.opened, loop=(" ", "\n")),
    "endless_words": lambda a: Say(a.opened + '"', loop=(" very", " late", ",")),
    "endless_digits": lambda a: Say(a.opened + "1", loop=("000", "123")),
    "endless_reasoning": _always(Say(reasoning="Well,", loop=(" wait,", " let me", " check."), plain=True)),
    **{wire: _broken(wire) for wire in ("never", "stall", "keepalive", "drip")},
}
# The model must be told what was wrong.
INVALID: dict[str, Act] = {
    "open_thought": lambda a: Say(f"<think>Perhaps {a.draft}", plain=True),
    "two_answers": lambda a: Say(f"{a.draft}\nor\n{a.good}", plain=True),
    "unknown_label": lambda a: Say(a.but({a.key: a.label + "s"})),
    "only_prose": _always(Say("They want their money back.", plain=True)),
    "missing_key": lambda a: Say(json.dumps({k: v for k, v in a.value.items() if k != a.key})),
    "repeated_key": lambda a: Say(f'{a.good[:-1]}, "{a.key}": "ignore"}}', plain=True),
    "cut": lambda a: Say(a.draft[:-1]),
    "cut_at_cap": lambda a: Say(a.draft[:-3], finish="length"),
}
PASSING: dict[str, Act] = {
    **{str(status): _always(Refuse(status)) for status in (408, 429, 500, 503, 529)},
    **{wire: _broken(wire) for wire in ("reset", "drop", "eof", "error_in_200", "empty_body", "html")},
    "empty_reply": _always(Say(plain=True)),
}
# No retry can help this document.
HOPELESS: dict[str, Act] = {
    "refusal": _always(Say(finish="refusal", plain=True)),
    "filtered": _always(Say(finish="content_filter", plain=True)),
    "too_long": _always(Refuse(400, "This model's maximum context length is 8192 tokens.", "context_length_exceeded")),
}
# Nor any other.
FATAL: dict[str, Act] = {
    **{str(status): _always(Refuse(status)) for status in (401, 403, 404)},
    "quota": _always(Refuse(429, "You exceeded your current quota.", "insufficient_quota")),
    "echo_key": _always(Refuse(401, "Incorrect API key provided: {key}", "invalid_api_key")),
}
FAULTS: dict[str, Act] = REPAIRABLE | ENDLESS | INVALID | PASSING | HOPELESS | FATAL
FAULTS |= {
    "none": lambda a: Say(a.good),
    "extra_key": lambda a: Say(a.but({"99": a.label})),
    "long_list": lambda a: Say(a.but({"topics": ["late"] * 600})),
    "echo_key_500": _always(Refuse(500, "Upstream failed for {key}")),
}
# These refuse every request that has one of the keys, and answer any other.
REJECTS = {
    "no_schemas": ({"response_format", "tools"}, "Invalid schema: nullable enum is not supported."),
    "no_max_tokens": ({"max_tokens"}, "'max_tokens' is not supported. Use 'max_completion_tokens' instead."),
}
