import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from seasoned.base.errors import SeasonedError
from seasoned.base.paths import find_project
from seasoned.base.snapshot import take_snapshot
from seasoned.checks.sandbox.checkouts import MOST_CHECKOUTS
from seasoned.checks.sandbox.files import disk_bytes
from seasoned.checks.sandbox.sandbox import SandboxError
from seasoned.checks.sandbox.snapshots import Snapshots
from tests.support.repos import commit, git, make_repo, write_files

SANDBOXED = ["overlay", "copy", "relocated"]
every_mode = pytest.mark.parametrize("mode", [*SANDBOXED, "waived"])


def output(workspace, command, cwd=""):
    ran = workspace.run(command, cwd)
    assert ran.exit_code == 0, ran.output
    return ran.output


@every_mode
def test_writes_last_between_runs_and_never_reach_the_live_checkout(repo, opened, mode, home):
    with opened(repo, mode) as workspace:
        assert (workspace.root == str(repo)) == (mode in ("overlay", "copy") and sys.platform == "linux")
        assert workspace.run("python test_calc.py").exit_code == 1
        output(workspace, f"sed -i 's/-/+/' '{repo}/calc.py' && mkdir sub && echo kept > ${{TMPDIR:-/tmp}}/note")
        assert output(workspace, "python ../test_calc.py && cat ${TMPDIR:-/tmp}/note", "sub") == "1 passed\nkept\n"
        assert output(workspace, "git status --short") == " M calc.py\n"
        assert b"a + b" in workspace.read("calc.py")
    assert git(repo, "status", "--short", "--ignored") == ""
    assert not list((home / "workspaces").iterdir())
    with opened(repo, mode) as workspace:
        assert b"a - b" in workspace.read("calc.py")


@pytest.mark.parametrize("mode", ["overlay", "relocated"])
def test_capture_and_restore_see_edits_additions_and_removals(repo, opened, mode, tmp_path):
    commit(repo, {"tests/test_a.py": "original", "old.txt": "x"})
    write_files(tmp_path, {"outside/test_a.py": "not ours"})
    snapshots, start = Snapshots(find_project(repo)), take_snapshot(find_project(repo))
    with opened(repo, mode) as workspace:
        assert workspace.capture() == start
        output(workspace, "sed -i s/-/+/ calc.py; rm -r old.txt tests .git; echo x > 新.py; echo KEY=1 > .env")
        output(workspace, f"ln -s {tmp_path}/outside tests; echo x > conftest.py; mkfifo pipe")
        assert [workspace.read(path) for path in ("tests/test_a.py", "../x", "pipe", "gone")] == [None] * 4
        workspace.restore(["tests/test_a.py", "conftest.py", "never/was.py"])
        assert snapshots.changed(start, workspace.capture()) == ["calc.py", "old.txt", "新.py"]
        with pytest.raises(SeasonedError, match="outside the project"):
            workspace.run("true", "..")
    assert (tmp_path / "outside/test_a.py").read_text() == "not ours"


def test_later_history_is_hidden(repo, opened):
    start = take_snapshot(find_project(repo))
    commit(repo, {"calc.py": "the answer"})
    with opened(repo):
        pass
    with opened(repo, snapshot=start) as workspace:
        assert output(workspace, "git log --all --format=%s; git status --short; git fsck") == "Snapshot\n"
        assert "the answer" not in output(workspace, "git cat-file --batch-all-objects --batch")


@every_mode
def test_an_editable_install_tests_the_snapshot(tmp_path, opened, mode):
    repo = make_repo(tmp_path / "app", {"src/app/__init__.py": "WORD = 'old'", ".gitignore": ".*\n_version.py\ndist\n"})
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", repo / ".venv"], check=True)
    [packages] = (repo / ".venv").glob("lib/*/site-packages")
    script = f"#!{repo}/.venv/bin/python\nimport app._version, heavy\nprint(app.WORD, app._version.V, heavy.__name__)"
    write_files(packages, {"app.pth": f"{repo}/src\n", "heavy/__init__.py": "#" * 3_000_000})
    write_files(repo, {".venv/bin/app": script, "src/app/_version.py": "V = 7", ".env": "KEY=1", "dist/app": "built"})
    write_files(repo, {".venv/pip.conf": "index-url = https://me:hunter2@example.invalid"})
    (repo / ".venv/bin/app").chmod(0o755)
    start = take_snapshot(find_project(repo))
    commit(repo, {"src/app/__init__.py": "WORD = 'new'", "src/app/version.py": "later work"})
    assert subprocess.check_output([repo / ".venv/bin/app"], text=True) == "new 7 heavy\n"
    with opened(repo, mode, start) as workspace:
        assert output(workspace, ".venv/bin/app") == "old 7 heavy\n"
        assert output(workspace, "ls -A . src/app").split() == [
            *(".:", ".git", ".venv", "src", "src/app:", "__init__.py", "_version.py")
        ]
        assert "hunter2" not in workspace.run("cat .venv/pip.conf").output
        output(workspace, "touch .venv/new")
        workspace.run("echo spoiled | tee .venv/lib/*/site-packages/heavy/__init__.py")
        assert workspace.capture() == start
        if mode != "waived":
            assert disk_bytes([Path(os.environ["SEASONED_HOME"])]) < 1_000_000
    assert (packages / "heavy/__init__.py").stat().st_size == 3_000_000
    assert not (repo / ".venv/new").exists()


@every_mode
def test_workspace_links_in_nested_node_modules_lead_to_the_snapshot(tmp_path, opened, mode):
    repo = make_repo(tmp_path / "mono", {"packages/a/index.js": "a", "packages/b/index.js": "old\n"})
    write_files(repo, {"node_modules/.pnpm/dep@1/node_modules/dep/index.js": "dep\n"})
    links = repo / "packages/a/node_modules"
    (links / "@mono").mkdir(parents=True)
    (links / "@mono/b").symlink_to("../../../b")
    (links / "absolute").symlink_to(repo / "packages/b")
    (links / "dep").symlink_to("../../../node_modules/.pnpm/dep@1/node_modules/dep")
    start = take_snapshot(find_project(repo))
    write_files(repo, {"packages/b/index.js": "new\n"})
    with opened(repo, mode, start) as workspace:
        command = "mkdir .cache && cat @mono/b/index.js absolute/index.js dep/index.js"
        assert output(workspace, command, "packages/a/node_modules") == "old\nold\ndep\n"


@every_mode
def test_dependencies_can_be_restored_while_the_work_and_generated_files_stay(repo, opened, mode):
    commit(repo, {".gitignore": "node_modules\ngenerated\n"})
    write_files(repo, {"node_modules/runner": "real\n", "generated/api": "old\n"})
    with opened(repo, mode, lend=["generated"]) as workspace:
        output(workspace, "rm */runner */api; echo new | tee node_modules/runner node_modules/more generated/api work")
        workspace.restore_dependencies()
        assert output(workspace, "cat node_modules/* generated/api work") == "real\nnew\nnew\n"


def test_restoring_dependencies_follows_no_link_out_of_the_workspace(repo, opened, tmp_path):
    commit(repo, {"web/index.js": ""})
    write_files(repo, {"web/node_modules/runner": "real"})
    write_files(tmp_path, {"outside/node_modules/runner": "not ours"})
    with opened(repo, "relocated") as workspace:
        output(workspace, f"rm -r web && ln -s {tmp_path}/outside web")
        workspace.restore_dependencies()
        assert output(workspace, "cat web/node_modules/runner") == "real"
    assert (tmp_path / "outside/node_modules/runner").read_text() == "not ours"


def test_a_relocated_workspace_repoints_an_environment_outside_the_project(repo, opened, tmp_path, monkeypatch):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "env"], check=True)
    write_files(next((tmp_path / "env").glob("lib/*/site-packages")), {"calc.pth": f"{repo}\n"})
    monkeypatch.setenv("PATH", f"{tmp_path}/env/bin:{os.environ['PATH']}")
    with opened(repo, "relocated") as workspace:
        assert output(workspace, "python -P -c 'import calc; print(calc.__file__)'") == f"{workspace.root}/calc.py\n"
        assert workspace.run('read path; cat "$path"', stdin=f"{repo}/calc.py\n").exit_code == 1


def test_more_ignored_paths_are_lent_on_request_but_no_secret(repo, opened):
    commit(repo, {".gitignore": "generated/\n.env\n"})
    write_files(repo, {"generated/api.py": "made", ".env": "KEY=1"})
    with opened(repo, lend=["generated/", ".env"]) as workspace:
        assert output(workspace, "cat generated/api.py; test ! -e .env") == "made"


def test_checkouts_made_from_one_another_stay_exact_and_few(repo, opened):
    project, trees = find_project(repo), []
    for number in range(MOST_CHECKOUTS + 3):
        write_files(repo, {"calc.py": f"{number:02}", f"only/{number}": ""})
        trees.append(take_snapshot(project))
        (repo / f"only/{number}").unlink()

    def seen(tree):
        with opened(repo, snapshot=tree) as workspace:
            return output(workspace, "cat calc.py; ls only; git status --short")

    with opened(repo, snapshot=trees[0]) as first, ThreadPoolExecutor(3) as pool:
        assert list(pool.map(seen, trees)) == [f"{number:02}{number}\n" for number in range(len(trees))]
        assert first.read("calc.py") == b"00"
    assert len(os.listdir(project.in_state("checkouts"))) == MOST_CHECKOUTS


def test_without_a_sandbox_nothing_runs_and_the_remedy_is_named(repo, opened):
    with pytest.raises(SandboxError, match=r"No permissions.*waive = true"), opened(repo, "none"):
        pass


def test_a_link_lends_an_environment_elsewhere_but_no_other_folder(repo, opened, tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "env"], check=True)
    write_files(tmp_path, {"private/file": "x"})
    write_files(repo, {"node_modules/dep.js": "lent", "node_modules/pyvenv.cfg": f"home = {tmp_path}/private"})
    commit(repo, {".gitignore": "vendor\nnode_modules"})
    (repo / ".venv").symlink_to(tmp_path / "env")
    (repo / "vendor").symlink_to(tmp_path / "private")
    with opened(repo) as workspace:
        output(workspace, f".venv/bin/python -c pass && test ! -e vendor/file -a ! -e {tmp_path}/private/file")
        assert workspace.read("node_modules/dep.js") == b"lent"
