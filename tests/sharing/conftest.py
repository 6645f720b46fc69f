import pytest

from seasoned.store.store import Scope
from tests.cli.conftest import cli
from tests.support.repos import commit, git

__all__ = ["cli"]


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
