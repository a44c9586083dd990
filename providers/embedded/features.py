"""What the classifier sees of a text. Changing this file calls for a new `VERSION` and a refit."""

from __future__ import annotations

import re
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

VERSION = 1
_TOKEN = re.compile(r"[^\W\d_]{1,40}(?:'[a-z]{1,2}\b)?|\d+|[?!.;:,]|->|\u2192|(?<= )-+(?= )")
_NEGATIONS = frozenset("no not never nothing none nobody neither nor without cannot unable".split())
_CONTRACTED = frozenset("ca wo do does did is was were are has have had could would should ai".split())
# What follows one of these tends to replace what came before it.
_TURNS = frozenset("but however correction actually instead now sorry rather scratch update though anyway".split())
_NEGATION_REACH = 4
_STEM = 5


class Features(NamedTuple):
    """Each group is scaled to unit length on its own. `words` also stands for the letter runs inside them."""

    words: frozenset[str]
    phrases: set[str]
    contexts: set[str]
    pairs: set[str]


def letter_runs(word: str) -> list[str]:
    """These carry typos, inflections and shorthand."""
    padded = f" {word} "
    return [padded[i : i + n] for n in (2, 3, 4, 5) for i in range(len(padded) - n + 1)]


@lru_cache(maxsize=16384)
def _normal(token: str) -> tuple[str, ...]:
    if token[0].isdigit():
        return ("0",)
    if token.endswith("n't") or (token.endswith("nt") and token[:-2] in _CONTRACTED):
        return token.removesuffix("n't").removesuffix("nt") or "do", "not"
    return (token,)


def tokens(text: str) -> list[str]:
    found = _TOKEN.findall(text.casefold().replace("\u2019", "'"))
    return list(chain.from_iterable(map(_normal, found)))


def features(text: str) -> Features:
    found = tokens(text)
    stems = [token[:_STEM] for token in found]
    words = [token for token in found if token[0].isalnum()]
    phrases = {*words, *map(" ".join, zip(["^", *stems], [*stems, "$"], strict=True))}
    short = [word[:_STEM] for word in words]
    pairs = {f"{a} {b}" for gap in (2, 3, 4) for a, b in zip(short, short[gap:], strict=False)}
    return Features(frozenset(words), phrases, _contexts(found, stems), pairs)


def _contexts(found: list[str], stems: list[str]) -> set[str]:
    """Each stem three times: by whether it is negated, which side of the last turn it is on, and its sentence."""
    marked: list[str] = []
    sentences: list[list[str]] = [[]]
    negated = turn = 0
    for i, (token, stem) in enumerate(zip(found, stems, strict=True)):
        sentences[-1].append(stem)
        if token in _TURNS:
            negated, turn = 0, i
        elif token in _NEGATIONS:
            negated = _NEGATION_REACH
        elif not token[0].isalnum():
            negated = 0
        elif negated:
            marked.append("N" + stem)
            negated -= 1
        else:
            marked.append("P" + stem)
        if token in (".", "?", "!", ";", "but"):
            sentences.append([])
    marked += ["B" + stem for stem in stems[:turn]] + ["A" + stem for stem in stems[turn:]]
    sentences = [sentence for sentence in sentences if len(sentence) > 1 or (sentence and sentence[0].isalpha())]
    for sentence in sentences:
        kind = "L" if sentence is sentences[-1] else "E"
        if sentence[-1] == "?":
            kind = "Q"
        marked += [kind + stem for stem in sentence]
    return set(marked)
