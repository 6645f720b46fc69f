"""Serves the dashboard on loopback: its routes, who may reach them, and opening the person's browser.

A page is a function that gathers what its template shows. Only forms change anything.
"""

import hmac
import secrets
import signal
import sqlite3
import subprocess
import sys
from collections.abc import Callable, Mapping
from pathlib import Path

import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, RedirectResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Message, Receive, Send
from starlette.types import Scope as AsgiScope

from seasoned.base.errors import SeasonedError
from seasoned.base.listening import listen
from seasoned.dashboard import history, pages, review
from seasoned.dashboard.rendering import Context, Destination, Renderer, Visit
from seasoned.memory.store.store import Scope

MAX_FORM_BYTES = 512 * 1024  # a skill of the greatest length, in any script
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self'; base-uri 'none'; "
        "frame-ancestors 'none'"
    ),
    "Referrer-Policy": "same-origin",  # under no-referrer, browsers send `Origin: null` with our own forms
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
NO_TOKEN = (
    "This address lacks a valid token. Open the whole address that `seasoned ui` printed. It changes at each start."
)
FOREIGN = "The dashboard answers only its own pages, at the address that `seasoned ui` printed."

# Each page is rendered by the template that has its function's name.
PAGES: dict[str, Callable[[Visit], Context]] = {
    "/": pages.overview,
    "/library": pages.library,
    "/library/entry": pages.entry,
    "/releases": pages.releases,
    "/releases/{id}": pages.release,
    "/decisions": pages.decisions,
    "/decisions/{id}": pages.decision,
    "/review": review.inbox,
    "/review/remaining": review.remaining,
    "/repeats": history.repeats,
    "/conversation": history.conversation,
    "/episodes": pages.episodes,
    "/episodes/{id}": pages.episode,
}
FORMS: dict[str, Callable[[Visit], Destination]] = {
    "/review/{id}/approve": review.approve,
    "/review/{id}/reject": review.reject,
    "/review/{id}/undo": review.undo_rejection,
    "/review/remaining/keep": review.approve_remaining,
    "/releases/{id}/rollback": pages.rollback,
}


class Guard:
    """Refuses requests without the token or from another origin, and adds the security headers."""

    def __init__(self, app: ASGIApp, port: int, token: str) -> None:
        self._app, self._token = app, token
        self._hosts = [name if port == 80 else f"{name}:{port}" for name in ("127.0.0.1", "localhost")]
        self._ticket = ""

    def address(self) -> str:
        return f"http://{self._hosts[0]}/?token={self._token}"

    def address_for_one_use(self) -> str:
        """An address that works once. It is for a browser's command line, which other users can read."""
        self._ticket = secrets.token_urlsafe(32)
        return f"http://{self._hosts[0]}/?token={self._ticket}"

    async def __call__(self, scope: AsgiScope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        await (self._intercept(Request(scope)) or self._app)(scope, receive, send_with_headers)

    def _intercept(self, request: Request) -> Response | None:
        headers, reading = request.headers, request.method in ("GET", "HEAD")
        host = headers.get("host", "").lower()
        if host not in self._hosts or headers.get("origin", f"http://{host}") != f"http://{host}":
            return PlainTextResponse(FOREIGN, 403)
        if not reading and headers.get("sec-fetch-site", "same-origin") != "same-origin":
            return PlainTextResponse(FOREIGN, 403)
        given = request.query_params.get("token", "").encode()
        if self._ticket and hmac.compare_digest(given, self._ticket.encode()):
            self._ticket = ""
            return RedirectResponse(self.address(), 303)
        if not hmac.compare_digest(given, self._token.encode()):
            return PlainTextResponse(NO_TOKEN, 403)
        if "transfer-encoding" in headers or int(headers.get("content-length", 0)) > MAX_FORM_BYTES:
            return PlainTextResponse(f"A form must state its length, and hold at most {MAX_FORM_BYTES:,} bytes.", 413)
        return None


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
            request.state.typed = fields.get("text") or fields.get("reason", "")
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
            status, message = 503, f"{error}. Run `seasoned doctor` to find the cause."
        title = "Nothing was changed" if request.method == "POST" else "This page cannot be shown"
        return HTMLResponse(renderer.problem(title, message, getattr(request.state, "typed", "")), status, headers)

    routes = [page(*each) for each in PAGES.items()] + [form(*each) for each in FORMS.items()]
    static = Mount("/static", StaticFiles(directory=Path(__file__).parent / "static"))
    expected = (HTTPException, SeasonedError, OSError, sqlite3.DatabaseError)
    return Starlette(routes=[*routes, static], exception_handlers=dict.fromkeys(expected, explain))


def serve_dashboard(scope: Scope, port: int, browser_environment: Mapping[str, str] | None) -> None:
    """Serve until interrupted. A browser is opened only if `browser_environment` is given."""
    listener = listen("127.0.0.1", port)
    token = secrets.token_urlsafe(32)
    guard = Guard(make_app(scope, token), listener.getsockname()[1], token)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # unwind, so that the demo removes its scratch folder
    config = uvicorn.Config(
        guard, lifespan="off", ws="none", log_level="warning", access_log=False, timeout_graceful_shutdown=2
    )
    print(guard.address(), flush=True)
    print("The address holds this run's token, so keep it to yourself. Ctrl-C stops.", file=sys.stderr)
    if browser_environment is not None:
        _open_browser(guard.address_for_one_use(), browser_environment)
    uvicorn.Server(config).run([listener])


def _open_browser(address: str, environment: Mapping[str, str]) -> None:
    """Open the browser from a separate process, so that it cannot block the server and Ctrl-C does not close it."""
    subprocess.Popen(
        [sys.executable, "-I", "-m", "webbrowser", "-t", address],
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
