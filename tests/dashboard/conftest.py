import shutil
import socket
import threading

import httpx
import pytest
import uvicorn

from seasoned.dashboard.app import Guard, make_app
from tests.support.product import require

TOKEN = "a-token-for-these-tests"
OFFLINE = (
    "--disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update "
    "--disable-sync"
)


@pytest.fixture
def address(scope):
    """The dashboard on a real port, in this process."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        guard = Guard(make_app(scope, TOKEN), listener.getsockname()[1], TOKEN)
        server = uvicorn.Server(uvicorn.Config(guard, lifespan="off", log_config=None, timeout_graceful_shutdown=1))
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        yield httpx.URL(guard.address())
        server.should_exit = True
        thread.join()


@pytest.fixture
def client(address):
    """A plain client that adds the token to each request."""
    with httpx.Client(base_url=address.copy_with(query=None), params=address.params, timeout=60) as plain:
        yield plain


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium-headless-shell") or shutil.which("chromium")  # the first takes half the time
    require(chromium, "chromium is not on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=OFFLINE.split())


@pytest.fixture
def screen():
    return {}


@pytest.fixture
def page(browser, address, screen):
    with browser.new_context(**screen) as context:
        page = context.new_page()
        page.goto(str(address))
        yield page
