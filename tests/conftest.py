import os
import shutil
import signal
import sys
from pathlib import Path

import pytest
from filelock import FileLock
from hypothesis import settings

from seasoned.base import known_secrets
from seasoned.base.loading import loading
from seasoned.base.paths import DATABASE
from seasoned.checks.sandbox.sandbox import sandbox_problem
from seasoned.memory.store import database
from seasoned.memory.store.settings import Settings
from seasoned.memory.store.store import Scope, Store
from tests.support.model_server import ModelServer
from tests.support.product import require
from tests.support.repos import commit, git, make_repo

pytest_plugins = ["tests.support.cli", "tests.support.history", "tests.support.skills"]

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

KEPT_VARIABLES = ("PATH", "LANG", "CI", "TMPDIR", "TEMP", "SYSTEMROOT", "COMSPEC", "SEASONED_TEST_", "PYTEST_")


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    with loading():
        return (yield)


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """Each test gets an empty home folder and none of the real environment. Returns the Seasoned home."""
    user_home = tmp_path_factory.mktemp("home")
    for name in list(os.environ):
        if not name.startswith(KEPT_VARIABLES):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(user_home))
    monkeypatch.setenv("USERPROFILE", str(user_home))  # Windows ignores HOME
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("SEASONED_HOME", str(user_home / ".seasoned"))
    monkeypatch.setenv("SEASONED_NO_WORKER", "1")  # a test of the background worker removes this
    monkeypatch.setattr(known_secrets, "_checkouts", {})  # as in a new process
    monkeypatch.setattr(known_secrets, "_read_at", None)
    return user_home / ".seasoned"


@pytest.fixture(scope="session")
def first_commit(tmp_path_factory):
    files = {
        "calc.py": "def add(a, b):\n    return a - b\n",
        "test_calc.py": "from calc import add\n\nassert add(1, 2) == 3, 'add(1, 2) != 3'\nprint('1 passed')\n",
        ".gitignore": "__pycache__/\n",
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
        return make_repo(tmp_path_factory.mktemp("first") / "repo", files)


@pytest.fixture
def repo(tmp_path, first_commit):
    """A git repository whose one test fails until `add` is fixed."""
    folder = shutil.copytree(first_commit, tmp_path / "my 项目", ignore=shutil.ignore_patterns("*.sample"))
    git(folder, "update-index", "--refresh")
    return folder


@pytest.fixture(scope="session", autouse=True)
def migrated_once(tmp_path_factory):
    """Migrating takes longer than most tests, so in this process a new home starts from a copy."""
    Store(folder := tmp_path_factory.mktemp("migrated")).close()
    migrate, migrations = database.Database._migrate, database.MIGRATIONS

    def copy_or_migrate(new):
        if migrations != database.MIGRATIONS or new.path.exists() or (new.home / database.IN_USE).exists():
            migrate(new)
            return
        with FileLock(new.home / "migrate.lock"):
            if not new.path.exists():
                shutil.copy(folder / DATABASE, new.home / "copying")
                os.rename(new.home / "copying", new.path)
                (new.home / database.IN_USE).touch()

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(database.Database, "_migrate", copy_or_migrate)
        yield


@pytest.fixture
def scope(repo):
    return Scope.open(repo)


@pytest.fixture
def become_teammate(repo, tmp_path, monkeypatch):
    """Commit what is in `repo`, and go on as someone who has cloned it into another home."""

    def become(*clone_options):
        commit(repo, {})
        home = tmp_path / "teammate"
        git(tmp_path, "clone", "-q", *clone_options, str(repo), str(home / "clone"))
        monkeypatch.setenv("HOME", str(home))
        monkeypatch.setenv("SEASONED_HOME", str(home / ".seasoned"))
        monkeypatch.chdir(home / "clone")
        return Scope.open(home / "clone")

    return become


@pytest.fixture
def sandbox():
    problem = sandbox_problem(Settings())
    require(problem is None, problem)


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
