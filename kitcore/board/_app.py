"""The routes, and the guard in front of them."""

from __future__ import annotations

import io
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import parse_qsl

import anyio
from anyio.to_thread import run_sync
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware, RequestResponseEndpoint
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from .. import ConfigError, KitError
from .._options import Options
from ..types import PathLike
from ..worklist import write_csv
from . import _entity, _runs
from ._desk import Desk
from ._render import environment

PAGE = 50
_LOCAL = re.compile(r"(?:127\.0\.0\.1|localhost)(?::\d+)?")
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


@contextmanager
def open_app(paths: Iterable[PathLike], results: PathLike | None, options: Options) -> Iterator[Starlette]:
    if results is not None and not Path(results).is_dir():
        raise ConfigError(f"{results} is not a folder of run records. Check the path.")
    with TemporaryDirectory(prefix="kitcore-board-") as scratch:
        desk = Desk(paths, options, Path(scratch))
        anyio.run(desk.open)
        with desk.history:
            pages = _Pages(desk, Path(results or "results").absolute())
            yield Starlette(
                routes=[
                    Route("/", pages.worklist),
                    Route("/worklist.csv", pages.export),
                    Route("/document", partial(pages.entity, "document", _entity.document), methods=["GET", "POST"]),
                    Route("/review", partial(pages.entity, "review", _entity.review), methods=["GET", "POST"]),
                    Route("/runs", pages.runs),
                    Route("/trace", pages.trace),
                    Mount("/static", StaticFiles(directory=Path(__file__).parent / "static")),
                ],
                middleware=[Middleware(BaseHTTPMiddleware, dispatch=_guard)],
                exception_handlers={HTTPException: pages.error, KitError: pages.error},
            )


async def _guard(request: Request, call_next: RequestResponseEndpoint) -> Response:
    """Any site can have a browser send requests here. `Host` gives away a rebound name, and `Origin` a foreign page."""
    host = request.headers.get("host", "")
    if _LOCAL.fullmatch(host) and request.headers.get("origin") in (None, f"http://{host}"):
        response = await call_next(request)
    else:
        response = PlainTextResponse("The board answers only its own pages, at 127.0.0.1 or localhost.", 403)
    response.headers.update(_HEADERS)
    return response


class _Pages:
    """Starlette runs the plain methods in threads, so a long export holds up no other page."""

    def __init__(self, desk: Desk, results: Path) -> None:
        self._desk, self._results, self._env = desk, results, environment(desk)

    def _render(self, page: str, code: int = 200, **context: Any) -> Response:
        if "waiting" not in context:
            context["waiting"] = self._desk.history.count(status="review")
        html = self._env.get_template(f"{page}.html").render({"page": page, "said": ""} | context)
        return HTMLResponse(self._desk.without_keys(html).encode(errors="replace"), code)

    def error(self, request: Request, error: Exception) -> Response:
        code, message = (error.status_code, error.detail) if isinstance(error, HTTPException) else (500, str(error))
        return self._render("error", code, message=message, waiting=0)

    def _filters(self, query: Mapping[str, str], show: str) -> dict[str, Any]:
        shown: dict[str, dict[str, Any]] = {
            "review": {"status": "review"},
            "changed": {"changed": True},
            "overdue": {"overdue_at": self._desk.as_of},
        }
        return {"usecase": query.get("usecase"), "search": query.get("q", "").strip(), **shown.get(show, {})}

    def worklist(self, request: Request) -> Response:
        query, history = request.query_params, self._desk.history
        counts = {show: history.count(**self._filters(query, show)) for show in ("", "review", "changed", "overdue")}
        show = query.get("show", "") if query.get("show") in counts else ""
        paging = _paging(query, counts[show])
        rows = history.worklist(limit=PAGE, offset=paging["first"], **self._filters(query, show))
        chosen = {"usecase": query.get("usecase", ""), "q": query.get("q", ""), "show": show}
        return self._render("worklist", rows=rows, counts=counts, chosen=chosen, paging=paging)

    def export(self, request: Request) -> Response:
        filters = self._filters(request.query_params, request.query_params.get("show", ""))
        failed = [] if any(filters.values()) else self._desk.failed
        write_csv([*failed, *self._desk.history.worklist(**filters)], text := io.StringIO(newline=""))
        headers = {"Content-Disposition": 'attachment; filename="worklist.csv"'}
        # The byte-order mark tells Excel that it is UTF-8.
        return Response(text.getvalue().encode("utf-8-sig", "replace"), media_type="text/csv", headers=headers)

    async def entity(
        self, page: str, view: Callable[[Desk, Mapping[str, str]], dict[str, Any]], request: Request
    ) -> Response:
        query, said, code = request.query_params, "", 200
        if request.method == "POST":
            form = dict(parse_qsl((await request.body()).decode(errors="replace")))
            try:
                if "again" in form:
                    said = await _entity.read_again(self._desk, query)
                else:
                    said = await run_sync(_entity.correct, self._desk, query, form)
            except KitError as error:
                said, code = str(error), 409
        return await run_sync(
            lambda: self._render(page, code, said=said, refused=code != 200, **view(self._desk, query))
        )

    def _traces(self) -> dict[str, Path]:
        own = {"given": self._desk.given_trace, "board": self._desk.own_trace}
        return {name: path for name, path in own.items() if path and path.exists()} | _runs.recorded_traces(
            self._results
        )

    def runs(self, request: Request) -> Response:
        runs, unreadable = _runs.recorded(self._results)
        a, b = pair = [request.query_params.get(side, "") for side in "ab"]
        if not (a or b):
            return self._render("runs", runs=runs, unreadable=unreadable, traces=self._traces())
        if not all(name in runs for name in pair):
            raise HTTPException(404, "No such run is recorded.")
        shared, differing = _runs.differences(self._results, a, b)
        paging = _paging(request.query_params, len(differing))
        shown = differing[paging["first"] : paging["last"]]
        every = "every" in request.query_params
        return self._render("compare", runs=runs, a=a, b=b, every=every, shared=shared, differing=shown, paging=paging)

    def trace(self, request: Request) -> Response:
        if (path := self._traces().get(name := request.query_params.get("name", ""))) is None:
            raise HTTPException(404, "The board has no such trace.")
        return self._render("trace", name=name, **_runs.trace_view(path))


def _paging(query: Mapping[str, str], total: int) -> dict[str, int]:
    pages = max(1, -(-total // PAGE))
    number = min(max(_entity.whole(query, "page"), 1), pages)
    return {
        "page": number,
        "pages": pages,
        "first": (number - 1) * PAGE,
        "last": min(number * PAGE, total),
        "of": total,
    }
