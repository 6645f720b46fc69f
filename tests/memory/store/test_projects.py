"""Memory follows a repository that moves, and is offered to its copies."""

import hashlib
import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from seasoned.base.locations import LOCATIONS
from seasoned.base.paths import find_project
from seasoned.base.snapshot import take_snapshot
from seasoned.checks.sandbox.snapshots import Snapshots
from seasoned.memory.store.records import Case
from seasoned.memory.store.store import Scope
from tests.support.agent import Claude
from tests.support.history import History, answer_to, lesson
from tests.support.product import seed
from tests.support.records import episode
from tests.support.repos import commit, git, make_repo


def names(cli, folder):
    return sorted(each["name"] for each in cli("list", "--json", "--project", folder).json)


def offers(cli, folder):
    return cli("status", "--json", "--project", folder).json["adoptable"]


def stranger(folder):
    return make_repo(folder, {"other.txt": "Another project"})


def clone(source, folder, *options):
    git(source, "clone", "-q", *options, source.as_uri(), str(folder))
    return folder


def to_another_disk(source, folder):
    shutil.copytree(source, folder)
    shutil.rmtree(source)


@pytest.fixture
def taught(cli, scope, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    seed(scope, "pnpm", description="When installing", body="Use pnpm.")
    return scope


def test_a_first_project_has_the_id_that_earlier_versions_gave_it_and_nothing_is_written_there(repo):
    def files():
        return {path: path.stat().st_mtime_ns for path in repo.rglob("*")}

    before = files()
    assert Scope.open(repo).project.id == hashlib.sha256(os.fsencode(repo.resolve() / ".git")).hexdigest()[:12]
    assert files() == before


@pytest.mark.parametrize("move", [os.rename, to_another_disk])
@pytest.mark.parametrize("stranger_first", [False, True])
def test_memory_follows_a_move_and_a_stranger_at_the_old_path_gets_none(
    cli, taught, repo, tmp_path, move, stranger_first
):
    move(repo, moved := tmp_path / "moved")
    stranger(repo)
    expected = {moved: ["pnpm"], repo: []}
    for folder in [repo, moved] if stranger_first else [moved, repo]:
        assert (names(cli, folder), offers(cli, folder)) == (expected[folder], [])
    assert "Use pnpm." in Claude(moved).start() and Claude(repo, "two").start() == ""


@pytest.mark.parametrize("new_place", ["renamed", "archive/2026/shop", "far/away/in/the/attic"])
def test_a_copy_that_is_used_first_does_not_join_its_renamed_original(cli, taught, repo, tmp_path, new_place):
    cli("trust", "make check", "--project", repo)
    shutil.copytree(repo, copy := tmp_path / "copy")
    os.renames(repo, original := tmp_path / new_place)
    assert (names(cli, copy), "make check" in cli("trust", "--project", copy).out) == ([], False)
    assert (names(cli, original), names(cli, copy)) == (["pnpm"], [])
    assert ["make check" in cli("trust", "--project", each).out for each in (original, copy)] == [True, False]


@pytest.mark.parametrize("witness_is", ["missing", "a copy"])
@pytest.mark.parametrize("leave", [os.rename, to_another_disk])
def test_a_copy_is_only_offered_the_memory_unless_its_original_is_known_to_be_gone(
    cli, taught, repo, home, tmp_path, witness_is, leave
):
    cli("trust", "make check", "--project", repo)
    [witness] = (home / LOCATIONS).glob("*.witness")
    shutil.copy2(witness, tmp_path / "twin")
    witness.unlink()  # as where the home is on another disk than the project
    if witness_is == "a copy":  # as where the home has moved to another disk
        (tmp_path / "twin").rename(witness)
    shutil.copytree(repo, copy := tmp_path / "copy")
    (attic := tmp_path / "far/away/in/the/attic").mkdir(parents=True)
    leave(repo, attic / "shop")
    assert (names(cli, copy), "make check" in cli("trust", "--project", copy).out) == ([], False)
    [offer] = offers(cli, copy)
    assert offer["same_history"]
    assert names(cli, attic / "shop") == (["pnpm"] if leave is os.rename else [])


def test_two_projects_may_swap_their_folders(cli, taught, repo, tmp_path):
    seed(Scope.open(other := stranger(tmp_path / "other")), "uv", description="When installing")
    for source, target in [(repo, tmp_path / "aside"), (other, repo), (tmp_path / "aside", other)]:
        source.rename(target)
    assert (names(cli, other), names(cli, repo)) == (["pnpm"], ["uv"])


@pytest.mark.parametrize("same_repository", [False, True])
def test_what_replaces_a_deleted_repository_gets_its_memory_only_if_it_is_a_clone(
    cli, taught, repo, tmp_path, same_repository
):
    commit(origin := clone(repo, tmp_path / "origin"), {"later.txt": "A teammate's work"})
    shutil.rmtree(repo)
    clone(origin, repo) if same_repository else stranger(repo)
    assert names(cli, repo) == (["pnpm"] if same_repository else [])


def test_a_known_or_moved_project_is_found_without_git(taught, repo, tmp_path, monkeypatch):
    monkeypatch.setattr(subprocess, "Popen", None)
    assert find_project(repo).id == find_project(repo.rename(tmp_path / "moved")).id == taught.project.id


def test_a_plain_folder_keeps_its_memory_when_it_becomes_a_repository_or_is_renamed(cli, tmp_path):
    (notes := tmp_path / "notes").mkdir()
    seed(Scope.open(notes), "short", description="When writing")
    if find_project(notes).location().birth:  # some file systems cannot tell a renamed folder from a new one
        notes = notes.rename(tmp_path / "renamed")
        (tmp_path / "notes").mkdir()
        assert (names(cli, tmp_path / "notes"), names(cli, notes)) == ([], ["short"])
    git(notes, "init", "-q")
    assert names(cli, notes) == ["short"]


def test_a_moved_project_keeps_its_cases_trust_and_past_conversations(cli, taught, repo, tmp_path, sandbox):
    cli("cases", "add", "--task", "Fix add", "--check", "python test_calc.py", "--project", repo)
    cli("trust", "make check", "--project", repo)
    history = History(Path.home() / ".claude/projects/old", repo)
    history.add("From now on, never use tabs in this repo.")
    moved = repo.rename(tmp_path / "moved")
    stranger(repo)
    assert cli("scan", "--prompt", "--project", repo).out == ""
    assert "never use tabs" in cli("scan", "--prompt", "--project", moved).out
    assert "make check" in cli("trust", "--project", moved).out
    scope = Scope.open(moved)
    [case] = scope.store.cases.having(project=scope.project.id)
    assert case.root == str(moved) and Snapshots(scope.project).exists(case.start)
    cli("import", "--project", moved)
    assert [len(cli("episodes", "--json", "--project", each).json) for each in (moved, repo)] == [1, 0]


def test_recording_stays_off_after_a_move(cli, repo, tmp_path):
    cli("pause", "--here")
    assert cli("status", "--json", "--project", repo.rename(tmp_path / "moved")).json["switched_off"]


@pytest.mark.parametrize("copy", [clone, shutil.copytree, lambda *both: clone(*both, "--depth=1")])
def test_a_copy_is_offered_the_memory_and_one_command_takes_it(cli, taught, repo, tmp_path, copy):
    commit(repo, {"later.txt": "More work"})
    cli("list", "--project", repo)
    copy(repo, second := tmp_path / "second")
    [offer] = offers(cli, second)
    assert names(cli, second) == [] and offers(cli, repo) == []
    for command in ("status", "scan"):
        assert offer["command"] in " ".join("".join(cli(command, "--project", second)).split())
    cli(*offer["command"].split()[1:], "--project", second)
    assert (names(cli, second), names(cli, repo), offers(cli, second)) == (["pnpm"], ["pnpm"], [])


def test_adopting_keeps_what_the_clone_had_recorded(cli, taught, repo, tmp_path):
    take_snapshot(taught.project)
    cli("trust", "make check", "--project", repo)
    (second := clone(repo, tmp_path / "second")).joinpath("only here").write_text("new")
    own = Scope.open(second)
    episode(own, "Work in the clone")
    tree = take_snapshot(own.project)
    own.store.cases.save(Case(project=own.project.id, root=str(second), origin="person", task="", start=tree))
    release, clashing = (seed(own, name, description="When building") for name in ("make", "pnpm"))
    cli("trust", "make lint", "--project", second)
    History(tmp_path / "saved").add("From now on, never use tabs in this repo.")
    for folder in (repo, second):
        prompt = cli("scan", tmp_path / "saved", "--prompt", "--project", folder).out
        (answer := tmp_path / "answer").write_text(json.dumps(answer_to(prompt, lesson("Never use tabs.", "tabs"))))
        cli("scan", tmp_path / "saved", "--answer", answer, "--project", folder)
    assert "pnpm" in cli("adopt", repo, "--project", second, status=1).err
    cli("rollback", clashing.id, "--project", second)
    assert cli("adopt", repo, "--json", "--project", second).json == {
        "project": taught.project.id,
        "memories": 2,
        "cases": 1,
        "episodes": 1,
    }
    assert Snapshots(taught.project).read(tree, "only here") == b"new"
    assert all(command in cli("trust", "--project", second).out for command in ("make check", "make lint"))
    [found] = cli("scan", tmp_path / "saved", "--json", "--project", second).json
    assert len(found["quotes"]) == 1 and len(cli("review", "--json", "--project", second).json) == 1
    cli("rollback", release.id, "--project", repo)
    assert names(cli, second) == ["pnpm"]


def test_a_backup_restored_beside_a_clone_at_another_path_is_offered(cli, taught, repo, tmp_path, monkeypatch):
    cli("backup", tmp_path / "backup.zip")
    second = clone(repo, tmp_path / "elsewhere")
    shutil.rmtree(repo)
    monkeypatch.setenv("SEASONED_HOME", str(tmp_path / "new home"))
    cli("restore", tmp_path / "backup.zip", "--yes")
    assert offers(cli, stranger(tmp_path / "unrelated")) == []
    cli("adopt", "--project", second)
    assert names(cli, second) == ["pnpm"]


def test_a_project_that_moved_before_locations_were_kept_is_offered(cli, taught, repo, home, tmp_path):
    shutil.rmtree(home / LOCATIONS)
    [offer] = offers(cli, moved := repo.rename(tmp_path / "moved"))
    assert (offer["root"], offer["same_history"]) == (str(repo), False)
    cli("adopt", repo, "--project", moved)
    assert names(cli, moved) == ["pnpm"]
