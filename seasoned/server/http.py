"""Serves one project's memory to remote agents over HTTP."""

import hmac
import ipaddress
import os
import sys
import time

import uvicorn
from mcp.server.auth.provider import AccessToken
from mcp.server.auth.settings import AuthSettings
from mcp.server.transport_security import TransportSecuritySettings
from pydantic import AnyHttpUrl
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from seasoned.base.errors import SeasonedError
from seasoned.base.listening import listen
from seasoned.server.app import Server
from seasoned.server.session import ProjectSessions
from seasoned.server.tools import Tools

TOKEN_VARIABLE = "SEASONED_TOKEN"
MIN_TOKEN_CHARS = 16
MAX_BODY_BYTES = 4 * 1024 * 1024


def serve_http(folder: str, host: str, port: int) -> None:
    token = os.environ.get(TOKEN_VARIABLE, "")
    remedy = f"Set it to at least {MIN_TOKEN_CHARS} random characters, for example from `openssl rand -hex 16`."
    if token and len(token) < MIN_TOKEN_CHARS:
        raise SeasonedError(f"{TOKEN_VARIABLE} is too short to be safe. {remedy}")
    if not token and not _is_loopback(host):
        raise SeasonedError(f"Serving on {host} needs a bearer token in {TOKEN_VARIABLE}. {remedy}")
    sessions = ProjectSessions(folder, remote=True)
    per_minute = sessions.at(None).scope.settings.http.requests_per_minute
    listener = listen(host, port, "--host or --port")
    name = f"[{host}]" if ":" in host else host
    address = f"http://{name}:{listener.getsockname()[1]}"
    auth = AuthSettings(issuer_url=AnyHttpUrl(address), resource_server_url=None)
    server = Server(Tools(sessions), **({"token_verifier": BearerToken(token), "auth": auth} if token else {}))
    # A web page cannot know a token. Without one, only the Host and Origin checks keep pages out.
    names = [f"{each}:*" for each in (name, "localhost", "127.0.0.1", "[::1]")]
    security = TransportSecuritySettings(
        validate_host=not token, allowed_hosts=names, allowed_origins=[f"http://{each}" for each in names]
    )
    app = server.streamable_http_app(
        stateless_http=True, max_request_body_size=MAX_BODY_BYTES, transport_security=security
    )
    print(f"Serving {address}/mcp", file=sys.stderr, flush=True)
    config = uvicorn.Config(RateLimit(app, per_minute), log_level="warning", timeout_graceful_shutdown=2)
    try:
        uvicorn.Server(config).run([listener])
    finally:
        sessions.close()


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


class BearerToken:
    def __init__(self, token: str) -> None:
        self._token = token.encode()

    async def verify_token(self, token: str) -> AccessToken | None:
        matches = hmac.compare_digest(token.encode(), self._token)
        return AccessToken(token=token, client_id="agent", scopes=[]) if matches else None


class RateLimit:
    """Limits each address's requests per minute. It runs before authentication, so it also slows token guessing."""

    def __init__(self, app: ASGIApp, per_minute: int) -> None:
        self._app, self._per_minute = app, per_minute
        self._counts: dict[str, int] = {}
        self._minute_ends = 0.0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self._app
        if scope["type"] == "http":
            if (now := time.monotonic()) >= self._minute_ends:
                self._counts, self._minute_ends = {}, now + 60
            address = (scope.get("client") or [""])[0]
            self._counts[address] = self._counts.get(address, 0) + 1
            if self._counts[address] > self._per_minute:
                wait = int(self._minute_ends - now) + 1
                refusal = f"The limit is {self._per_minute} requests a minute. Try again in {wait} s."
                app = JSONResponse({"error": refusal}, 429, {"Retry-After": str(wait)})
        await app(scope, receive, send)
