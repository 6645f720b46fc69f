import os
import random
import subprocess
import sys
from pathlib import Path

import pytest

from seasoned.base import snapshot
from seasoned.base.errors import SeasonedError
from seasoned.base.paths import find_project
from seasoned.base.snapshot import PENDING, finish_pending, quick_snapshot, settled, take_snapshot
from seasoned.base.tree import HUGE_BYTES
from seasoned.checks.sandbox.files import disk_bytes, remove
from seasoned.checks.sandbox.snapshots import Outgoing, Snapshots
from tests.support.product import configure, wait_for
from tests.support.repos import commit, git, make_repo, write_files

START = [".gitignore", "calc.py", "test_calc.py"]


def contents(folder, tree=None):
    project = find_project(folder)
    tree, snapshots = tree or take_snapshot(project, requested=True), Snapshots(project)
    return {path: snapshots.read(tree, path) for path in snapshots.files(tree)}


def state_of(folder):
    return {path: (path.lstat().st_mtime_ns, path.lstat().st_ctime_ns) for path in folder.rglob("*")}


def test_snapshots_follow_any_sequence_of_edits(repo):
    chance, names = random.Random(0), ["a", "a/b", "a/b/c", "空 格", "*", "-x", "line\nbreak", "calc.py"]
    for step in range(40):
        path = repo / chance.choice(names)
        for parent in reversed(path.parents):
            if parent.is_file():
                parent.unlink()
        if path.exists():
            remove(path)
        if chance.random() < 0.75:
            write_files(repo, {path: f"{step:03}"})  # of one size and mostly in one second, so only content tells
        files = (file for file in repo.rglob("*") if file.is_file() and ".git" not in file.parts)
        assert contents(repo) == {str(file.relative_to(repo)): file.read_bytes() for file in files}


def test_bytes_are_exact_and_nothing_of_the_users_is_run_or_written(repo, tmp_path, monkeypatch):
    witness = tmp_path / "witness"
    witness.write_text(f"#!/bin/sh\ntouch '{tmp_path}/ran'\ntr a-z A-Z\n")
    witness.chmod(0o755)
    commit(repo, {".gitattributes": "* text=auto eol=lf ident filter=loud\n*.u working-tree-encoding=UTF-16\n"})
    write_files(tmp_path, {"hooks/readme": ""})
    (tmp_path / "hooks/post-index-change").symlink_to(witness)
    settings = {"autocrlf": "true", "fsmonitor": witness, "hooksPath": tmp_path / "hooks"}
    for where in ("--local", "--global"):
        for key, value in {**{f"core.{k}": v for k, v in settings.items()}, "filter.loud.clean": witness}.items():
            git(repo, "config", where, key, str(value))
    exact = {"crlf.txt": b"one\r\n$Id: x $\r\n", "wide.u": "two".encode("utf-16")}
    for name, data in exact.items():
        (repo / name).write_bytes(data)
    for name in ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY"):
        monkeypatch.setenv(name, str(repo / ".git" / "elsewhere"))
    before = state_of(repo)
    assert contents(repo).items() >= exact.items()
    Snapshots(find_project(repo)).of_commit("HEAD")
    assert state_of(repo) == before
    assert not (tmp_path / "ran").exists()


def test_secret_huge_and_excluded_files_are_left_out_of_snapshots_and_commits(repo):
    kept = {".env.example": "KEY=", "ca.pem": "-----BEGIN CERTIFICATE-----", ".npmrc": "hoist=true", "secrets.py": ""}
    secret = dict.fromkeys([".env", "api/.ENV.local", "id_rsa", "tls.key", ".aws/config", "credentials.json"], "x")
    secret |= {"web/.npmrc": "//registry.example/:_authToken=abc", "huge.bin": "x" * (HUGE_BYTES + 1)}
    commit(repo, kept | secret | {"docs/private/plan.md": "x", "pay.csv": "x"})
    assert "pay.csv" in contents(repo)
    configure(capture={"exclude": ["private", "*.csv"]})
    assert sorted(contents(repo)) == sorted([*START, *kept])
    assert Snapshots(find_project(repo)).of_commit("HEAD") == take_snapshot(find_project(repo))
    assert b"KEY=" in contents(repo)[".env.example"]


def test_every_ignore_rule_holds_but_not_for_tracked_files(repo):
    write_files(repo, dict.fromkeys(["a.log", "forced.log", "b.tmp", "c.bak", "node_modules/x.js"], "x"))
    assert "a.log" in contents(repo)
    write_files(repo, {".gitignore": "*.log\n", ".git/info/exclude": "*.tmp\n"})
    write_files(Path.home(), {".config/git/ignore": "*.bak\n"})
    git(repo, "add", "-f", "forced.log")
    assert sorted(contents(repo)) == sorted([*START, "forced.log"])


def test_links_are_stored_as_links_and_odd_files_are_skipped(repo, tmp_path):
    commit(repo, {"folder/file": "inside"})
    contents(repo)
    write_files(tmp_path, {"outside/file": "outside"})
    remove(repo / "folder")
    (repo / "folder").symlink_to(tmp_path / "outside")
    (repo / "calc.py").unlink()
    os.mkfifo(repo / "calc.py")
    held = contents(repo)
    assert sorted(held) == [".gitignore", "folder", "test_calc.py"]
    assert held["folder"] == os.fsencode(tmp_path / "outside")


def test_submodules_and_nested_repositories_are_held_but_not_nested_worktrees(repo, tmp_path):
    library = make_repo(tmp_path / "library", {"lib.py": "one", ".gitignore": "*.o"})
    git(repo, "-c", "protocol.file.allow=always", "submodule", "add", str(library), "sub")
    commit(repo, {})
    write_files(repo, {"sub/lib.py": "two", "sub/lib.o": ""})
    make_repo(repo / "nested", {"inner.py": "three"})
    git(repo, "worktree", "add", "-q", "side")
    write_files(repo, {"side/calc.py": "side"})
    held = contents(repo)
    assert held.keys() - START == {".gitmodules", "sub/.gitignore", "sub/lib.py", "nested/inner.py"}
    assert held["sub/lib.py"] == b"two"
    assert contents(repo / "side")["calc.py"] == b"side"
    assert contents(repo, Snapshots(find_project(repo)).of_commit("HEAD"))["sub/lib.py"] == b"one"


@pytest.mark.parametrize("object_format", ["sha1", "sha256"])
def test_a_repository_needs_no_commit(tmp_path, object_format):
    git(tmp_path, "init", "-q", f"--object-format={object_format}")
    assert contents(tmp_path) == {}
    write_files(tmp_path, {"first": "1"})
    assert contents(tmp_path) == {"first": b"1"}
    commit(tmp_path, {"first": "2"})
    assert contents(tmp_path, Snapshots(find_project(tmp_path)).of_commit("HEAD")) == {"first": b"2"}


def test_a_plain_folder_is_snapshotted_only_on_request_and_the_home_never(tmp_path):
    write_files(tmp_path, {"notes.md": "x", ".gitignore": "*.log", "a.log": ""})
    assert take_snapshot(find_project(tmp_path)) is None
    assert sorted(contents(tmp_path)) == [".gitignore", "notes.md"]
    assert [take_snapshot(find_project(folder), requested=True) for folder in (Path.home(), "/")] == [None, None]


def test_processes_that_snapshot_a_new_home_at_once_agree(repo):
    code = "from seasoned.base.snapshot import *; print(*{take_snapshot(find_project('.')) for _ in range(4)})"
    processes = [subprocess.Popen([sys.executable, "-c", code], cwd=repo, stdout=subprocess.PIPE) for _ in range(6)]
    assert {process.communicate()[0].decode().strip() for process in processes} == {take_snapshot(find_project(repo))}


def test_a_damaged_index_heals(repo):
    project = find_project(repo)
    tree = take_snapshot(project)
    next(Path(project.in_state("snapshots", "indexes")).iterdir()).write_text("damaged")
    assert take_snapshot(project) == tree


def test_a_slow_snapshot_finishes_detached(repo):
    project = find_project(repo)
    reference = quick_snapshot(project, 0)
    assert reference.startswith(PENDING)
    assert settled(project, reference) == quick_snapshot(project, 60) == take_snapshot(project)


@pytest.mark.parametrize("change", ["echo >> calc.py", "rm calc.py", "touch new.py"])
def test_a_detached_snapshot_is_dropped_if_files_changed_meanwhile(repo, monkeypatch, tmp_path, change):
    project, started, clock = find_project(repo), [], tmp_path / "clock"
    monkeypatch.setattr(snapshot, "start_detached", lambda _, *arguments: started.extend(arguments))
    reference = quick_snapshot(project, 0)
    clock.touch()
    began = clock.stat().st_mtime_ns
    wait_for(lambda: clock.touch() or clock.stat().st_mtime_ns > began)
    subprocess.run(change, shell=True, cwd=repo, check=True)
    finish_pending(*started)
    assert settled(project, reference) is None


def test_the_overlay_lays_chosen_paths_over_a_base(repo):
    snapshots = Snapshots(find_project(repo))
    start = snapshots.of_commit("HEAD")
    (repo / "test_calc.py").unlink()
    end = snapshots.of_commit(commit(repo, {"calc.py": "fixed\n", "tests/[新].py": "new\n"}))
    laid = snapshots.overlay(start, end, ["test_calc.py", "tests/[新].py"])
    assert snapshots.changed(laid, end) == ["calc.py"]
    assert "+new" in snapshots.diff(start, laid) and "+fixed" not in snapshots.diff(start, laid)


def test_a_snapshot_outlives_the_users_objects_and_travels_unless_it_holds_a_secret(repo, tmp_path):
    snapshots = Snapshots(find_project(repo))
    tree = snapshots.of_commit("HEAD")
    leaky = snapshots.of_commit(commit(repo, {"settings.py": f"KEY = 'sk-ant-api03-{'a1B2' * 12}'"}))
    remove(repo / ".git" / "objects")
    other = make_repo(tmp_path / "other", {})
    outgoing = Outgoing(snapshots.project)
    assert sorted(contents(other, Snapshots(find_project(other)).unpack(outgoing.pack([tree])))) == START
    with pytest.raises(SeasonedError, match=r"settings\.py seems to hold a secret"):
        outgoing.pack([leaky])


def test_collection_keeps_what_is_needed_and_fits_the_cap(repo, opened, home):
    project, trees = find_project(repo), []
    snapshots = Snapshots(project)
    for seed in range(6):
        (repo / "noise").write_bytes(random.Random(seed).randbytes(500_000))
        trees.append(take_snapshot(project))
    snapshots.collect(set(), [], 0)
    assert all(map(snapshots.exists, trees)), "a hook may not have recorded these yet"
    with opened(repo, snapshot=trees[1]):
        pass
    with opened(repo, snapshot=trees[0]) as workspace:
        snapshots.collect({trees[0], "pending:x"}, trees[::-1], 1_700_000, grace=0)
        assert os.listdir(project.in_state("checkouts")) == [trees[0]]
        assert len(workspace.read("noise")) == 500_000
    snapshots.collect({trees[0]}, trees[::-1], 1_700_000, grace=0)
    assert list(map(snapshots.exists, trees)) == [True, False, False, False, True, True]
    assert disk_bytes([home]) < 1_700_000
    assert take_snapshot(project) == trees[-1]
    with pytest.raises(SeasonedError, match="no longer stored"), opened(repo, snapshot=trees[1]):
        pass
