"""Who may reach the dashboard, and what a browser may do with its pages.

The token travels in the address and never in a cookie: browsers send cookies to every port of a host, so any other
local server would receive it.
"""

import hmac
import secrets

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_FORM_BYTES = 16 * 1024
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
    "This page needs its start-up token. Open the whole address that `seasoned ui` printed; each start has its own."
)
FOREIGN = "The dashboard answers only its own pages, at the address that `seasoned ui` printed."


class Guard:
    def __init__(self, app: ASGIApp, port: int, token: str) -> None:
        self._app, self._token = app, token
        self._hosts = [name if port == 80 else f"{name}:{port}" for name in ("127.0.0.1", "localhost")]
        self._ticket = ""

    def address(self) -> str:
        return f"http://{self._hosts[0]}/?token={self._token}"

    def address_for_one_use(self) -> str:
        """For a browser's command line, which other users of the machine can read for as long as it runs."""
        self._ticket = secrets.token_urlsafe(32)
        return f"http://{self._hosts[0]}/?token={self._ticket}"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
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
