"""Listening on loopback, and opening the person's browser."""

import secrets
import signal
import subprocess
import sys
from collections.abc import Mapping

import uvicorn

from seasoned.base.listening import listen
from seasoned.dashboard.app import make_app
from seasoned.dashboard.guard import Guard
from seasoned.store.scope import Scope


def serve_dashboard(scope: Scope, port: int, browser_environment: Mapping[str, str] | None) -> None:
    """Serve until interrupted. With no environment for it, no browser is opened."""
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
    """In a process of its own: a text browser would block this one, and Ctrl-C must not close the person's browser."""
    subprocess.Popen(
        [sys.executable, "-I", "-m", "webbrowser", "-t", address],
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
