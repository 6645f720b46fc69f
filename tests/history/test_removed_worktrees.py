"""A conversation in a worktree that is gone still belongs to its project, and a guess is asked about once."""

import io
import shutil
from pathlib import Path

import pytest

from seasoned.cli.reading_history import read_history
from seasoned.memory.store.store import Scope
from tests.history.test_import import counts, write
from tests.history.test_reading import claude, codex, turn, user
from tests.hosts.test_saved_transcripts import said, scan
from tests.support.repos import commit, git

OURS, THEIRS = "git@example.com:team/shop.git", "https://example.com/team/blog"


@pytest.fixture
def shop(tmp_path):
    (root := tmp_path / "shop").mkdir()
    git(root, "init", "-q", "-b", "main")
    commit(root, {"a.py": ""})
    git(root, "remote", "add", "origin", OURS)
    git(root, "branch", "footer")
    return root


def in_claude(folder, branch="main"):
    rows = claude(user("Use uv"), cwd=str(folder), gitBranch=branch)
    return write(Path.home() / ".claude/projects/p/one.jsonl", rows)


@pytest.mark.parametrize(
    ("remote", "has_our_commit", "outcome"),
    [
        ("https://me@example.com/Team/shop", False, "read"),
        ("", True, "read"),
        (THEIRS, True, "guessed"),
        (THEIRS, False, "left"),
    ],
)
def test_codex_records_the_remote_and_the_commit(remote, has_our_commit, outcome, shop):
    scope, home = Scope.open(shop), Path.home() / ".codex"
    start = git(shop, "rev-parse", "HEAD").strip() if has_our_commit else "a" * 40
    header = {"id": "a", "cwd": str(home / "worktrees/1a2b/shop")}
    header["git"] = {"repository_url": remote, "commit_hash": start}
    write(home / "sessions/1/a.jsonl", codex(header, *turn(1, "Use uv")))
    assert bool(scan(scope).guessed) == (outcome == "guessed")
    assert len(said(scope)) == counts(scope, None)[0] == (outcome == "read")


@pytest.mark.parametrize(
    ("folder", "branch", "outcome"),
    [
        ("shop-footer", "footer", "read"),
        ("shop/.claude/worktrees/a", "a", "read"),
        ("shop-footer", "deleted", "guessed"),
        ("lisbon", "footer", "guessed"),
        ("shop-admin", "main", "guessed"),
        ("shopping", "main", "left"),
    ],
)
def test_claude_code_records_only_the_folder_and_the_branch(folder, branch, outcome, shop):
    scope = Scope.open(shop)
    in_claude(shop.parent / folder, branch)
    assert (bool(scan(scope).guessed), len(said(scope))) == (outcome == "guessed", outcome == "read")


def test_git_knows_a_worktree_that_was_only_deleted_and_what_was_read_stays(shop):
    scope, worktree = Scope.open(shop), shop.parent / "lisbon"
    git(shop, "worktree", "add", "-q", "--detach", str(worktree))
    shutil.rmtree(worktree)
    path = in_claude(worktree / "web", "HEAD")
    scan(scope)
    git(shop, "worktree", "prune")
    path.write_text(path.read_text() + "\n")
    scan(scope)
    assert said(scope) == ["Use uv"]


@pytest.mark.parametrize(("answer", "kept"), [("y", ["Use uv"]), ("n", [])])
def test_a_guess_is_asked_about_once_and_the_thirty_days_are_told_once(answer, kept, shop, monkeypatch, capsys):
    scope = Scope.open(shop)
    in_claude(shop.parent / "shop-old")
    read_history(scope, None, may_ask=False)
    assert "shop-old (1 conversation)" in capsys.readouterr().err and not said(scope)
    monkeypatch.setattr("sys.stdin", io.StringIO(f"{answer}\n"))
    read_history(scope, None, may_ask=True)
    first = capsys.readouterr().err
    read_history(scope, None, may_ask=True)
    second = capsys.readouterr().err
    assert (said(scope), "shop-old" in first, "shop-old" in second) == (kept, True, False)
    assert ("30 days" in first, "30 days" in second, "back to 2025-01-0" in second) == (bool(kept), False, bool(kept))
