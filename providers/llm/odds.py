"""How sure a model was of each label, from the log probabilities of its tokens."""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

from kitcore.types import UNSURE, Reading

from .seam import Token
from .shape import Shape

SURE = 0.9
# A label that is less likely than this is ruled out.
FAINT = 0.01
_BEFORE_A_LABEL = "\"':`* \t\r\n"
_KEY = re.compile(r'"(\d+)(?="\s*:)')


def odds_of(tokens: Sequence[Token], shape: Shape, labels: Mapping[str, str]) -> dict[str, dict[str, float]]:
    """For each key of the reply that the tokens show, the probability of its label and of that label's rivals."""
    text = "".join(token.text for token in tokens)
    # The last mention of a key is the answer's, since any before it is in a draft.
    starts = {key[1]: key.end() for key in _KEY.finditer(text)}
    if shape.bare and not starts:
        starts = {"1": len(text) - len(text.rpartition("</think>")[2])}
    return {
        key: _odds(tokens, starts[key], label, shape.schema["properties"][key]["enum"])
        for key, label in labels.items()
        if key in starts and _begun(text[starts[key] :]).startswith(label.casefold())
    }


def _odds(tokens: Sequence[Token], start: int, label: str, choices: Sequence[str]) -> dict[str, float]:
    """Follows the tokens from `start` until only one label is left. Each alternative on the way takes its share."""
    odds: dict[str, float] = defaultdict(float)
    share, before = 1.0, ""
    for token in tokens:
        lead = before
        before += token.text
        if not _begun(before[start:]):
            continue
        kept = _probability(token.logprob)
        for other, logprob in token.others.items():
            rivals = _open_to((lead + other)[start:], choices)
            if rivals == [label]:  # the same label, in another case or with a space before it
                kept += _probability(logprob)
            elif len(rivals) < len(choices):
                for rival in set(rivals) - {label}:
                    odds[rival] += share * _probability(logprob) / len(rivals)
        share *= min(kept, 1)
        if _open_to(before[start:], choices) in ([label], []):
            break
    return {name: round(chance, 4) for name, chance in odds.items() if chance >= FAINT} | {label: round(share, 4)}


def _probability(logprob: float) -> float:
    return math.exp(min(logprob, 0))


def _begun(text: str) -> str:
    return text.lstrip(_BEFORE_A_LABEL).casefold()


def _open_to(text: str, choices: Sequence[str]) -> list[str]:
    """The labels that this text is the start of, or the whole of."""
    begun = _begun(text)
    whole = begun.partition('"')[0].rstrip(". \n")
    if whole != begun and not begun.endswith(" "):
        return [choice for choice in choices if choice.casefold() == whole]
    return [choice for choice in choices if choice.casefold().startswith(begun)]


def reading_of(label: str, odds: Mapping[str, float] | None) -> Reading:
    if not odds or label == UNSURE:
        return Reading(label=label)
    if odds[label] >= SURE:
        return Reading(label=label, confidence=odds[label])
    likely = sorted(odds.keys() - {UNSURE}, key=lambda name: -odds[name])
    # If much of the probability is unaccounted for, no label has been ruled out.
    candidates = likely if sum(odds[name] for name in likely) >= SURE else []
    return Reading(label=label, sure=False, confidence=odds[label], candidates=tuple(candidates))
