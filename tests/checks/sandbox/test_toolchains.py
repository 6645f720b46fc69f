"""What works in the checkout works in a workspace. Scripts stand in for tools: benchmarks.toolchains has real ones."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.product import require
from tests.support.repos import commit, write_files

every_mode = pytest.mark.parametrize("mode", ["overlay", "copy", "relocated", "waived"])


def programs(folder, scripts):
    write_files(folder, {name: text if text[:2] == "#!" else f"#!/bin/sh\n{text}" for name, text in scripts.items()})
    for name in scripts:
        (folder / name).chmod(0o755)


def link_onto_path(monkeypatch, folder, links):
    folder.mkdir(parents=True, exist_ok=True)
    for name, target in links.items():
        (folder / name).symlink_to(target)
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")


@pytest.mark.parametrize("mode", ["overlay", "relocated"])
def test_a_test_can_commit_on_the_users_default_branch_and_learns_nothing_else_of_theirs(repo, opened, mode):
    settings = '[user]\nname = hunter2\nemail = hunter2@example\n[init]\ndefaultBranch = trunk\n[protocol "file"]'
    write_files(Path.home(), {".gitconfig": f"{settings}\nallow = always\n[http]\nextraHeader = hunter2\n"})
    line = "git init -q ~/r && cd ~/r && git commit -q --allow-empty -m x && git log --format=%D && git config --list"
    with opened(repo, mode) as workspace:
        output = workspace.run(line).output
    assert output.startswith("HEAD -> trunk\n") and "protocol.file.allow=always" in output and "hunter2" not in output


def test_a_link_on_the_path_brings_its_tool_but_not_what_lies_around(repo, opened, tmp_path, monkeypatch):
    tools, own = tmp_path / "tools", Path.home() / "bin"
    beside = 'cat "$(dirname "$(readlink -f "$0")")/{}"'.format
    programs(tools, {"kit-2/bin/kit": beside("../share/data"), "zig-1/zig": beside("data"), "Downloads/lone": "echo 3"})
    programs(tools, {"lang/bin/run": "echo 4", "private/script": "echo hunter2"})
    programs(own, {"wrapped": f"#!{tools}/lang/bin/sh\nexec {tools}/lang/bin/run"})
    (tools / "lang/bin/sh").symlink_to("/bin/sh")
    secrets = ["kit-2/notes", "zig-1/.env", "Downloads/letter", "plain"]
    write_files(tools, {"kit-2/share/data": "1\n", "zig-1/data": "2\n"} | dict.fromkeys(secrets, "hunter2"))
    (tools / "current").symlink_to("kit-2")
    targets = {"kit": "current/bin/kit", "zig": "zig-1/zig", "lone": "Downloads/lone", "plain": "plain"}
    link_onto_path(monkeypatch, own, {name: tools / target for name, target in targets.items()})
    link_onto_path(monkeypatch, repo / "bin", {"planted": tools / "private/script"})
    (repo / "share").symlink_to(tools / "private")
    with opened(repo) as workspace:
        line = f"kit; zig; lone; wrapped; (planted; cd {tools}; cat {' '.join(secrets)}) 2>/dev/null"
        assert workspace.run(line).output == "1\n2\n3\n4\n"


@pytest.mark.parametrize("mode", ["overlay", "relocated"])
def test_a_version_manager_finds_its_moved_data_and_trusts_the_project(repo, opened, mode, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    mise = '[ "$MISE_TRUSTED_CONFIG_PATHS" = "$PWD" ] && exec ~/.local/share/mise/installs/"${0##*/}"/1/tool'
    programs(tmp_path, {"manager/mise": mise, "data/mise/installs/elm/1/tool": "cat .tool-versions"})
    link_onto_path(monkeypatch, tmp_path / "data/mise/shims", {"elm": tmp_path / "manager/mise"})
    write_files(repo, {".gitignore": ".tool-versions", ".tool-versions": "elm 1"})
    write_files(Path.home(), {".config/mise/config.toml": '[env]\nDB = "hunter2"\n[tools]\nelm = "1"\n'})
    with opened(repo, mode) as workspace:
        assert workspace.run("elm").output == "elm 1"
        assert workspace.run("cat ~/.config/mise/config.toml").output == '[tools]\nelm = "1"\n'


@every_mode
def test_build_caches_start_warm_and_take_writes_that_are_then_dropped(repo, opened, mode, tmp_path, monkeypatch):
    monkeypatch.setenv("GOCACHE", str(tmp_path / "cache"))
    write_files(tmp_path / "cache", {"ab/old-d": "go\n", "trim.txt": "then"})
    lock, jar = "wrapper/dists/gradle-9/hash/gradle.zip.lck", "modules-2/a.jar"
    write_files(Path.home() / ".gradle", {lock: "", f"caches/{jar}": "jar\n", "gradle.properties": "hunter2"})
    commit(repo, {"api/go.mod": "", "build.gradle": ""})
    go = "~/Library/Caches/go-build" if sys.platform == "darwin" else "~/.cache/go-build"
    written = f"{go}/ab/new-d {go}/trim.txt ~/.gradle/{lock} ~/.gradle/caches/journal"
    with opened(repo, mode) as workspace:
        line = f"cat {go}/ab/old-d ${{GRADLE_RO_DEP_CACHE:-~/.gradle/caches}}/{jar}; echo new | tee {written}"
        assert workspace.run(f"{line}; cat ~/.gradle/*.properties 2>/dev/null").output == "go\njar\nnew\n"
        workspace.restore_dependencies()
        assert workspace.run(f"ls {go}/ab; cat {go}/trim.txt").output == "old-d\nthen"
    assert (os.listdir(tmp_path / "cache/ab"), (tmp_path / "cache/trim.txt").read_text()) == (["old-d"], "then")
    assert os.listdir(Path.home() / ".gradle/caches") == ["modules-2"]
    assert (Path.home() / ".gradle" / lock).read_text() == ""


def test_a_project_without_go_is_not_shown_gos_cache(repo, opened):
    write_files(Path.home(), {".cache/go-build/ab/old-d": "", "Library/Caches/go-build/ab/old-d": ""})
    with opened(repo) as workspace:
        assert workspace.run("find -L ~ -name old-d 2>/dev/null").output == ""


def test_a_relocated_project_finds_the_environment_that_poetry_named_after_its_path(repo, opened):
    name = 'printf %s "$PWD" | openssl dgst -sha256 -binary | base64 | tr +/ -_ | cut -c1-8'
    require(shutil.which("openssl"), "needs openssl")
    live = subprocess.check_output(name, shell=True, cwd=repo, text=True).strip()
    packages = Path.home() / f".cache/pypoetry/virtualenvs/calc-{live}-py3.12/lib/python3.12/site-packages"
    write_files(packages, {"calc.pth": f"{repo}\n", "dep.py": "installed\n"})
    commit(repo, {"pyproject.toml": ""})
    with opened(repo, "relocated") as workspace:
        line = f"cat ~/.cache/pypoetry/virtualenvs/calc-$({name})-py3.12/lib/*/*/dep.py; echo $PYTHONPATH"
        assert workspace.run(line).output == f"installed\n{workspace.root}\n"
