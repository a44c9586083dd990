"""The routes, and the guard in front of them."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl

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
from . import _buttons, _entity, _runs, _trace, _worklist
from ._desk import Desk
from ._entity import Query
from ._render import environment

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
    with ExitStack() as exits:
        pages = _Pages(Desk(paths, options, exits), Path(results or "results").absolute())
        both = ["GET", "POST"]
        yield Starlette(
            routes=[
                Route("/", partial(pages.page, "worklist", _worklist.view), methods=both),
                Route("/worklist.{kind}", pages.export),
                Route("/document", partial(pages.page, "document", _entity.document), methods=both),
                Route("/review", partial(pages.page, "review", _entity.review), methods=both),
                Route("/runs", pages.runs),
                Route("/runs/document", pages.recorded_document),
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
            context["waiting"] = self._desk.history.count(waiting=True)
        html = self._env.get_template(f"{page}.html").render({"page": page, "said": ""} | context)
        return HTMLResponse(self._desk.without_keys(html).encode(errors="replace"), code)

    def error(self, request: Request, error: Exception) -> Response:
        code, message = (error.status_code, error.detail) if isinstance(error, HTTPException) else (500, str(error))
        return self._render("error", code, message=message, waiting=0)

    async def page(self, name: str, view: Callable[[Desk, Query], dict[str, Any]], request: Request) -> Response:
        """A page that has buttons. Once one is pressed, it is shown again with what that did."""
        form = None
        if request.method == "POST":
            form = dict(parse_qsl((await request.body()).decode(errors="replace"), keep_blank_values=True))

        def answer() -> Response:
            desk, query, said, code = self._desk, request.query_params, "", 200
            try:
                if form is not None:
                    said = (
                        _buttons.on_worklist(desk, form)
                        if name == "worklist"
                        else _buttons.on_entity(desk, query, form)
                    )
            except KitError as error:
                said, code = str(error), 409
            return self._render(name, code, said=said, refused=code != 200, **view(desk, query))

        return await run_sync(answer)

    def export(self, request: Request) -> Response:
        kind = request.path_params["kind"]
        if kind not in _worklist.MEDIA:
            raise HTTPException(404, "The worklist is exported as CSV or XLSX.")
        headers = {"Content-Disposition": f'attachment; filename="worklist.{kind}"'}
        data = _worklist.export(self._desk, request.query_params, kind)
        return Response(data, media_type=_worklist.MEDIA[kind], headers=headers)

    def _traces(self) -> dict[str, Path]:
        own = {name: path for name, path in self._desk.traces.items() if path.exists()}
        return own | _runs.recorded_traces(self._results)

    def _pair(self, query: Query) -> tuple[dict[str, _runs.Run], str, str]:
        runs, _ = _runs.recorded(self._results)
        if query.get("a") not in runs or query.get("b") not in runs:
            raise HTTPException(404, "No such run is recorded.")
        return runs, query["a"], query["b"]

    def runs(self, request: Request) -> Response:
        query = request.query_params
        if not (query.get("a") or query.get("b")):
            runs, unreadable = _runs.recorded(self._results)
            pair = _runs.closest_pair(self._results, runs)
            return self._render("runs", runs=runs, pair=pair, unreadable=unreadable, traces=self._traces())
        runs, a, b = self._pair(query)
        shared, differing = _runs.differences(self._results, a, b)
        paging = _worklist.paging(query, len(differing))
        shown = differing[paging["first"] : paging["last"]]
        every = "every" in query
        return self._render("compare", runs=runs, a=a, b=b, every=every, shared=shared, differing=shown, paging=paging)

    def recorded_document(self, request: Request) -> Response:
        query = request.query_params
        runs, a, b = self._pair(query)
        key = (query.get("usecase", ""), query.get("file", ""))
        view = _runs.document(self._results, runs[a], a, b, key, self._desk.loader)
        if view is None:
            raise HTTPException(404, "Those runs did not both record that document.")
        return self._render("recorded", a=a, b=b, **view)

    def trace(self, request: Request) -> Response:
        name = request.query_params.get("name", "")
        path = self._traces().get(name)
        if path is None:
            raise HTTPException(404, "The board has no such trace.")
        return self._render("trace", name=name, **_trace.view(path))
