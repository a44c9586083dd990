"""`kitcore codes`."""

import tomllib
from pathlib import Path
from typing import Annotated, NamedTuple

from typer import Argument

from ..types import ConfigError
from ._flags import switch
from ._terminal import console

_PAGE_HEAD = """\
# Warning and doubt codes

<!-- Made from kitcore/cli/codes.toml by: kitcore codes --markdown > docs/codes.md -->

Each entry of `result.review` and `result.warnings` has a `code`, and `kitcore codes CODE` explains it. "If it matters"
means `review` unless kitcore can show that the answer is the same both ways. With `state=`, a person can
[accept or overrule](state.md#corrections) any doubt. "Set" names an [option](api.md#options), or a rulebook key for
[rules](rules.md) or [columns](formats.md#mapping-an-export), which `kitcore inspect FILE --save RULEBOOK` drafts."""


class Advice(NamedTuple):
    review: str
    means: str
    do: str


def advice_by_topic() -> dict[str, dict[str, Advice]]:
    topics = tomllib.loads(Path(__file__).with_name("codes.toml").read_text(encoding="utf-8"))
    return {topic: {code: Advice(**entry) for code, entry in entries.items()} for topic, entries in topics.items()}


def codes(
    code: Annotated[str | None, Argument(metavar="[CODE]", help="One code, in place of them all.")] = None,
    markdown: Annotated[bool, switch("--markdown", "Print them as a page of the manual.")] = False,
) -> None:
    """Say what a warning's or doubt's code means, and what to do."""
    topics = advice_by_topic()
    if code is not None:
        topics = {topic: {code: entries[code]} for topic, entries in topics.items() if code in entries}
    if not topics:
        raise ConfigError(f"{code!r} is no code of kitcore's own. `kitcore codes` lists them.")
    if markdown:
        _print_page(topics)
    else:
        _print_plain(topics)


def _print_page(topics: dict[str, dict[str, Advice]]) -> None:
    print(_PAGE_HEAD)
    for topic, entries in topics.items():
        print(f"\n## {topic}\n\n| Code | Review | Means | What to do |\n|---|---|---|---|")
        for code, advice in entries.items():
            print(f"| `{code}` | {advice.review} | {advice.means} | {advice.do} |")


def _print_plain(topics: dict[str, dict[str, Advice]]) -> None:
    paragraphs = [
        f"{code} ({topic}; review: {advice.review})\n{advice.means}\nWhat to do: {advice.do}"
        for topic, entries in topics.items()
        for code, advice in entries.items()
    ]
    console().print("\n\n".join(paragraphs))
