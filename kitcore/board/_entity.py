"""One entity's pages, Document and Review."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from markupsafe import Markup
from starlette.exceptions import HTTPException

from .. import Document, DocumentError, Result
from ..engine import doubt_of
from ..privacy import secrets_of
from ..store import OpenDoubt
from . import _marks, _values
from ._desk import Desk, run_key
from ._render import token, value

Query = Mapping[str, str]


def whole(query: Query, name: str) -> int:
    text = query.get(name, "")
    return int(text) if text.isdecimal() and len(text) < 10 else 0


def found(desk: Desk, query: Query) -> tuple[list[Result], int]:
    """The entity's runs, and the place of the one asked for, by default the latest."""
    runs = desk.runs(query.get("usecase"), query.get("id"))
    places = [i for i, run in enumerate(runs) if query.get("run") in (None, run_key(run))]
    if not places:
        raise HTTPException(404, "The store has no such document.")
    return runs, places[-1]


def _common(desk: Desk, run: Result, doc: Document | None) -> dict[str, Any]:
    usecase = desk.usecases.get(run.usecase or "")
    corrections = desk.history.corrections(run.id, usecase=run.usecase)
    is_filled = _values.is_filled(run)
    return {
        "run": run,
        "can_judge": usecase is not None,
        "questions": {question.name: question for question in usecase.questions} if usecase else {},
        "doubts": _doubts(desk, run) if usecase and run.review else [],
        "corrections": corrections,
        "last": next((each for each in reversed(corrections) if not each.undone_at), None),
        "filled": _values.view(desk, run, doc, corrections) if is_filled else None,
    }


def _doubts(desk: Desk, run: Result) -> list[OpenDoubt]:
    try:
        return desk.history.doubts(run.id or "", run_at=run.run_at, usecase=run.usecase)
    except DocumentError:  # an edit to the use case must not hide the evidence
        return []


def document(desk: Desk, query: Query) -> dict[str, Any]:
    runs, place = found(desk, query)
    run = runs[place]
    file, doc = desk.source_of(run)
    page, apart = _marks.blocks(doc, run.readings)
    sent = {
        key: sorted({name for each in readings for name in each.sent_to})
        for key, readings in _marks.passages(run.readings).items()
    }
    mask = secrets_of(doc or Document()).mask
    return _common(desk, run, doc) | {
        "runs": runs,
        "blocks": page,
        "apart": apart,
        "picture": _picture(desk, runs[: place + 1]),
        "facts": {
            name: mask(value(fact)) if name != "id" and isinstance(fact, str) else value(fact)
            for name, fact in run.record or ()
            if isinstance(fact, str) or not hasattr(fact, "__iter__")
        },
        "sent": sent,
        "file": file,
    }


def _picture(desk: Desk, runs: Sequence[Result]) -> str | None:
    usecase = desk.usecases.get(runs[-1].usecase or "")
    try:
        html = usecase and usecase.picture(runs)
    except Exception as error:  # a bug in a drawing must not hide the evidence
        return f"The picture could not be drawn: {type(error).__name__}: {error}"
    return Markup(html) if html else None


def review(desk: Desk, query: Query) -> dict[str, Any]:
    """`at` is a place in the queue. It outlives the entity there, which leaves the queue once it is settled."""
    waiting = desk.history.count(waiting=True)
    at = min(whole(query, "at"), waiting if "id" in query else max(waiting - 1, 0))
    first = max(at - 4, 0)
    queue = dict(enumerate(desk.history.worklist(waiting=True, limit=16, offset=first), first))
    if "id" not in query:
        if at not in queue:
            return {"run": None, "waiting": waiting}
        query = {"usecase": queue[at].usecase or "", "id": queue[at].id or ""}
    runs, _ = found(desk, query)
    run = runs[-1]
    place = next((i for i, each in queue.items() if (each.usecase, each.id) == (run.usecase, run.id)), None)
    readings = {token(reading): (each, reading) for each in runs for reading in each.readings}.values()
    # Readings that a doubt names come first, since settling them may leave the rest harmless.
    named = {doubt.reason for each in runs for doubt in each.review}
    unsure = [pair for pair in readings if not pair[1].settled]
    unsure.sort(key=lambda pair: doubt_of(pair[1]).reason not in named)
    doc = desk.source_of(run)[1] if _values.is_filled(run) else None
    return _common(desk, run, doc) | {
        "waiting": waiting,
        "queue": queue,
        "at": at if place is None else place,
        "place": place,
        "following": at if place is None else place + 1,
        "unsure": unsure,
        "settled": [pair for pair in readings if pair[1].settled],
    }
