"""The worklist: its filters, its pages and its export."""

from __future__ import annotations

import io
from typing import Any

from ..worklist import write_csv, write_xlsx
from ._desk import Desk
from ._entity import Query, whole

PAGE = 50
MEDIA = {"csv": "text/csv", "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"}


def _filters(desk: Desk, query: Query, show: str) -> dict[str, Any]:
    shown: dict[str, dict[str, Any]] = {
        "review": {"status": "review"},
        "changed": {"changed": True},
        "overdue": {"overdue_at": desk.as_of},
    }
    return {"usecase": query.get("usecase"), "search": query.get("q", "").strip(), **shown.get(show, {})}


def view(desk: Desk, query: Query) -> dict[str, Any]:
    history = desk.history
    counts = {show: history.count(**_filters(desk, query, show)) for show in ("", "review", "changed", "overdue")}
    show = query.get("show", "") if query.get("show") in counts else ""
    pages = paging(query, counts[show])
    return {
        "rows": history.worklist(limit=PAGE, offset=pages["first"], **_filters(desk, query, show)),
        "counts": counts,
        "chosen": {"usecase": query.get("usecase", ""), "q": query.get("q", ""), "show": show},
        "paging": pages,
        "names": history.usecases(),
        "failed": history.failures(),
        "owed": [] if desk.temporary else [result for result in history.owed() if result.once],
    }


def export(desk: Desk, query: Query, kind: str) -> bytes:
    filters = _filters(desk, query, query.get("show", ""))
    failed = [] if any(filters.values()) else desk.history.failures()
    results = [*failed, *desk.history.worklist(**filters)]
    if kind == "xlsx":
        book = io.BytesIO()
        write_xlsx(results, book)
        return book.getvalue()
    text = io.StringIO(newline="")
    write_csv(results, text)
    return text.getvalue().encode("utf-8-sig", "replace")  # the byte-order mark tells Excel that it is UTF-8


def paging(query: Query, total: int) -> dict[str, int]:
    pages = max(1, -(-total // PAGE))
    number = min(max(whole(query, "page"), 1), pages)
    return {
        "page": number,
        "pages": pages,
        "first": (number - 1) * PAGE,
        "last": min(number * PAGE, total),
        "of": total,
    }
