"""One entity's pages, Document and Review, and what their buttons do."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from markupsafe import Markup
from starlette.exceptions import HTTPException

from .. import ConfigError, Document, Reading, Result
from ..privacy import secrets_of
from ..types import NO_USAGE, PERSON
from . import _marks
from ._desk import NOT_MODELS, Desk, run_key
from ._render import token, value, words

Query = Mapping[str, str]


def whole(query: Query, name: str) -> int:
    text = query.get(name, "")
    return int(text) if text.isdecimal() and len(text) < 10 else 0


def _found(desk: Desk, query: Query) -> tuple[list[Result], int]:
    """The entity's runs, and the place of the one asked for, by default the latest."""
    runs = desk.runs(query.get("usecase"), query.get("id"))
    places = [i for i, run in enumerate(runs) if query.get("run") in (None, run_key(run)[2])]
    if not places:
        raise HTTPException(404, "The store has no such document.")
    return runs, places[-1]


def _common(desk: Desk, runs: Sequence[Result], run: Result) -> dict[str, Any]:
    usecase = desk.usecases.get(run.usecase or "")
    # A doubt that a warning raised can be accepted, and one in an earlier run may be what holds this one.
    acceptable = [
        (each, warning)
        for each in runs
        for warning in {warning.code: warning for warning in each.warnings}.values()
        if usecase and run.review and any(doubt.code == warning.code for doubt in each.review)
    ]
    questions = {question.name: question for question in usecase.questions} if usecase else {}
    return {"run": run, "questions": questions, "acceptable": acceptable}


def document(desk: Desk, query: Query) -> dict[str, Any]:
    runs, place = _found(desk, query)
    run, corrections = runs[place], desk.history.corrections(runs[0].id, usecase=runs[0].usecase)
    doc = desk.page_of(run)
    page, apart = _marks.blocks(doc, run.readings)
    readers = {(r.question, r.subject, r.text): {r.reader} for r in run.readings}
    for item in corrections:  # a person's label hides who read the passage first
        readers.get((item.question or "", item.subject, item.text or ""), set()).add(item.old_reader or PERSON)
    sent = {
        key: sorted({name for r in found for name in readers[r.question, r.subject, r.text]} - NOT_MODELS)
        for key, found in _marks.passages(run.readings).items()
    }
    mask = secrets_of(doc or Document()).mask
    return _common(desk, runs[: place + 1], run) | {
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
        "unsent": run_key(run) in desk.unsent and not any(sent.values()),
        "records": desk.file_of(run)[1],
        "corrections": corrections,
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
    waiting = desk.history.count(status="review")
    at = min(whole(query, "at"), waiting if "id" in query else max(waiting - 1, 0))
    first = max(at - 4, 0)
    queue = dict(enumerate(desk.history.worklist(status="review", limit=16, offset=first), first))
    if "id" not in query:
        if at not in queue:
            return {"run": None, "waiting": waiting}
        query = {"usecase": queue[at].usecase or "", "id": queue[at].id or ""}
    runs, _ = _found(desk, query)
    place = next((i for i, each in queue.items() if run_key(each) == run_key(runs[-1])), None)
    at = at if place is None else place
    readings = {token(reading): (run, reading) for run in runs for reading in run.readings}.values()

    def unnamed(pair: tuple[Result, Reading]) -> bool:
        """Readings that a doubt names come first, since settling them may leave the rest harmless."""
        return not any(pair[1].ref in d.reason and pair[1].question in d.reason for d in runs[-1].review)

    return _common(desk, runs, runs[-1]) | {
        "waiting": waiting,
        "queue": queue,
        "at": at,
        "place": place,
        "following": at if place is None else at + 1,
        "unsure": sorted((pair for pair in readings if not pair[1].settled), key=unnamed),
        "settled": [pair for pair in readings if pair[1].settled],
    }


def correct(desk: Desk, query: Query, form: Query) -> str:
    """Store a label or the acceptance of a warning, and say what it moved."""
    runs, place = _found(desk, query)
    id, signed = runs[0].id or "", {"author": desk.author, "usecase": runs[0].usecase or ""}
    if code := form.get("accept"):
        runs_meant, meant = _found(desk, {**query, **form})
        result = desk.history.accept(id, code, run_at=runs_meant[meant].run_at, **signed)
    else:
        found = [(run, r) for run in runs for r in run.readings if token(r) == form.get("reading")]
        if not found:
            raise ConfigError("That passage has changed since the page was loaded, so nothing was stored.")
        run, reading = found[-1]
        where = {"ref": reading.ref, "question": reading.question, "subject": reading.subject}
        result = desk.history.correct(id, form.get("label"), run_at=run.run_at, **where, **signed)  # type: ignore[arg-type]
    return f"Stored. {_moved(result, runs[place])}"


async def read_again(desk: Desk, query: Query) -> str:
    runs, place = _found(desk, query)
    file, _ = desk.file_of(runs[place])
    if not desk.models:
        raise ConfigError("No model is set. Start the board with --model, or set KITCORE_MODEL.")
    if file is None:
        raise ConfigError("The board was not given this document's file, or the file has changed since.")
    results = await desk.read_again(file)
    own = next((result for result in results if run_key(result) == run_key(runs[place])), results[0])
    if own.error or (trouble := [w.message for w in own.warnings if w.code == "model_failed"]):
        raise ConfigError(f"The reading failed: {own.error or trouble[0]}")
    usage = sum((result.usage for result in results), NO_USAGE)
    cost = "an unknown cost" if usage.cost is None or usage.unpriced else f"${usage.cost:.4f}"
    return f"Read again: {usage.calls} model call{'s' * (usage.calls != 1)}, {cost}. {_moved(own, runs[place])}"


def _moved(result: Result, shown: Result) -> str:
    here = [change for change in result.revised if change.run_at == shown.run_at]
    moved = "; ".join(f"{words(c.field)}: {value(c.old)} \u2192 {value(c.new)}" for c in here)
    elsewhere = " Other runs' verdicts changed." * (len(here) < len(result.revised))
    return (f"Changed: {moved}." if moved else "This verdict is the same.") + elsewhere
