"""The dashboard's routes. A page is a function that gathers what its template shows; only forms change anything."""

import sqlite3
from collections.abc import Callable
from pathlib import Path

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from seasoned.base.errors import SeasonedError
from seasoned.dashboard.pages import decisions, episodes, library, overview, releases, review
from seasoned.dashboard.rendering import Renderer
from seasoned.dashboard.visit import Context, Destination, Visit
from seasoned.store.scope import Scope

# Each is rendered by the template of its own name.
PAGES: dict[str, Callable[[Visit], Context]] = {
    "/": overview.overview,
    "/library": library.library,
    "/library/entry": library.entry,
    "/releases": releases.releases,
    "/releases/{id}": releases.release,
    "/decisions": decisions.decisions,
    "/decisions/{id}": decisions.decision,
    "/review": review.inbox,
    "/episodes": episodes.episodes,
    "/episodes/{id}": episodes.episode,
}
FORMS: dict[str, Callable[[Visit], Destination]] = {
    "/review/{id}/approve": review.approve,
    "/review/{id}/reject": review.reject,
    "/releases/{id}/rollback": releases.rollback,
}


def make_app(scope: Scope, token: str) -> Starlette:
    renderer = Renderer(scope, token)

    def page(path: str, gather: Callable[[Visit], Context]) -> Route:
        def show(request: Request) -> Response:
            visit = Visit(scope, {**request.query_params, **request.path_params})
            return HTMLResponse(renderer.page(gather.__name__, request, gather(visit)))

        return Route(path, show)

    def form(path: str, act: Callable[[Visit], Destination]) -> Route:
        async def submit(request: Request) -> Response:
            fields = {name: str(value) for name, value in (await request.form(max_files=0)).items()}
            destination, query = await run_in_threadpool(act, Visit(scope, fields | request.path_params))
            return RedirectResponse(renderer.link(destination, **query), 303)

        return Route(path, submit, methods=["POST"])

    def explain(request: Request, error: Exception) -> Response:
        headers = None
        if isinstance(error, HTTPException):
            status, message, headers = error.status_code, f"{error.detail}. Choose a page above.", error.headers
        elif isinstance(error, SeasonedError):
            status, message = 409 if request.method == "POST" else 404, str(error)
        else:
            status, message = 503, f"{error}. `seasoned doctor` looks for the cause."
        title = "Nothing was changed" if request.method == "POST" else "This page cannot be shown"
        return HTMLResponse(renderer.problem(title, message), status, headers)

    routes = [page(*each) for each in PAGES.items()] + [form(*each) for each in FORMS.items()]
    static = Mount("/static", StaticFiles(directory=Path(__file__).parent / "static"))
    foreseen = (HTTPException, SeasonedError, OSError, sqlite3.DatabaseError)
    return Starlette(routes=[*routes, static], exception_handlers=dict.fromkeys(foreseen, explain))
