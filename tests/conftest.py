import os
import signal
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from seasoned.store.store import Scope
from tests.support.model_server import ModelServer
from tests.support.repos import make_repo

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

KEPT_VARIABLES = ("PATH", "LANG", "CI", "TMPDIR", "SYSTEMROOT", "SEASONED_TEST_", "PYTEST_")


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """Each test gets an empty home folder and none of the real environment. Returns the Seasoned home."""
    user_home = tmp_path_factory.mktemp("home")
    for name in list(os.environ):
        if not name.startswith(KEPT_VARIABLES):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(user_home))
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("SEASONED_HOME", str(user_home / ".seasoned"))
    monkeypatch.setenv("SEASONED_NO_WORKER", "1")  # a test of the background worker removes this
    return user_home / ".seasoned"


@pytest.fixture
def repo(tmp_path):
    """A git repository whose one test fails until `add` is fixed."""
    files = {
        "calc.py": "def add(a, b):\n    return a - b\n",
        "test_calc.py": "from calc import add\n\nassert add(1, 2) == 3, 'add(1, 2) != 3'\nprint('1 passed')\n",
        ".gitignore": "__pycache__/\n",
    }
    return make_repo(tmp_path / "my 项目", files)


@pytest.fixture
def scope(repo):
    return Scope.open(repo)


@pytest.fixture
def model_server():
    with ModelServer() as server:
        yield server


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture(scope="session", autouse=True)
def heed_ctrl_c():
    """A shell's background job ignores SIGINT, and the commands under test would inherit that."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
