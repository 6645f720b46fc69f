"""`seasoned doctor` finds each kind of fault, names its remedy, and leaves no trace."""

import json
import shutil
import sqlite3
import subprocess
from contextlib import closing

import pytest

from seasoned.base.spool import host_health, read_events
from seasoned.checks.sandbox.sandbox import sandbox_problem
from seasoned.cli import checkup
from seasoned.cli.checkup import (
    HostChecks,
    evidence_findings,
    examine,
    guarded,
    model_findings,
    replay_findings,
    skill_findings,
)
from seasoned.hosts.setup import probe
from seasoned.hosts.setup.connection import apply
from seasoned.hosts.setup.registry import HOST_NAMES, load_host
from tests.support.host_model import HostModelServer
from tests.support.hosts import real_host
from tests.support.product import configure, require
from tests.support.repos import write_files


def host_findings(repo):
    return {finding.check: finding for finding in HostChecks(str(repo), store_is_sound=True).findings()}


def test_a_sound_installation_passes_and_no_conversation_is_left_behind(cli, scope, repo, home):
    require(not sandbox_problem(scope.settings), "needs a sandbox")
    names = [name for name in HOST_NAMES if name != "codex"]
    for name in names:
        apply(load_host(name), connecting=True)

    report = cli("doctor", "--json").json

    passed = {check["check"] for check in report["checks"] if check["state"] == "ok"}
    assert passed >= {"store", "settings", "sandbox", "case", "skills", "capture"}
    assert passed >= {f"{name} server" for name in names} | {f"{name} hooks" for name in names if name != "vscode"}
    assert (list(read_events(home)), host_health(), cli("episodes", "--json").json) == ([], {}, [])


def test_with_a_corrupt_store_and_bad_settings_the_rest_is_still_examined(cli, repo, home):
    apply(load_host("claude-code"), connecting=True)
    write_files(home, {"seasoned.db": "not a database" * 100, "config.toml": "[budget]\nusdd = 1\n"})

    said = cli("doctor", status=1).out

    assert "is corrupt" in said
    assert "seasoned restore" in said
    assert "budget.usd" in said
    assert "ok       claude-code server" in said
    assert "ok       claude-code hooks" in said


@pytest.mark.parametrize(
    ("replay", "state", "words"),
    [
        ({"agent": "command"}, "problem", "replay.command"),
        ({"agent": "command", "command": "agent 'unclosed"}, "problem", "Quote it"),
        ({"agent": "builtin"}, "problem", "model.name"),
        ({"agent": "command", "command": "true"}, "ok", "set up"),
    ],
)
def test_a_replay_agent_that_could_not_start_is_found(scope, replay, state, words):
    configure(replay=replay)
    [finding] = guarded("replays", replay_findings(scope))
    assert finding.state == state and words in finding.detail


def test_damage_inside_the_store_is_found(scope):
    scope.store.close()
    with open(scope.store.path, "r+b") as file:
        file.seek(-4096, 2)
        file.write(b"\xff" * 4096)
    assert "is corrupt" in examine("store", checkup.check_store).detail


def test_a_locked_store_is_named(scope, monkeypatch):
    monkeypatch.setattr("seasoned.memory.store.database.LOCK_SECONDS", 0.1)
    with closing(sqlite3.connect(scope.store.path)) as holder:
        holder.execute("BEGIN EXCLUSIVE")
        assert "is locked" in examine("store", checkup.check_store).detail
    assert examine("store", checkup.check_store).state == "ok"


def test_a_read_only_store_is_named(scope):
    scope.store.path.chmod(0o400)
    assert "chmod u+w" in examine("store", checkup.check_store).detail


@pytest.mark.parametrize("script", [None, "#!/bin/sh\nexit 0\n"], ids=["gone", "does nothing"])
def test_commands_that_no_longer_work_are_found(script, repo, tmp_path, monkeypatch):
    for name in ("seasoned", "seasoned-hook"):
        shutil.copy(shutil.which(name), tmp_path)
    monkeypatch.setattr("sys.executable", str(tmp_path / "python"))
    apply(load_host("gemini-cli"), connecting=True)
    for path in tmp_path.glob("seasoned*"):
        path.write_text(script) if script else path.unlink()

    found = host_findings(repo)

    for check in ("gemini-cli server", "gemini-cli hooks"):
        assert found[check].state == "problem"
        assert "seasoned init --host gemini-cli" in found[check].detail


def test_a_missing_hook_a_broken_config_another_home_and_hook_errors_are_found(repo, home, monkeypatch):
    apply(load_host("cursor"), connecting=True)
    config = json.loads((home.parent / ".cursor/hooks.json").read_text())
    del config["hooks"]["stop"]
    write_files(home.parent, {".cursor/hooks.json": json.dumps(config), ".gemini/settings.json": "{oops"})
    monkeypatch.setenv("SEASONED_HOME", str(home.parent / "elsewhere"))
    subprocess.run(["seasoned-hook", "cursor"], input=b"{}", check=True)

    found = host_findings(repo)

    assert "registered for stop" in found["cursor hooks"].detail
    assert "line 1" in found["gemini-cli"].detail
    assert "elsewhere" in found["cursor home"].detail
    assert "names no event" in found["cursor hook errors"].detail


def test_a_host_whose_hooks_are_switched_off_is_found(cli, repo, home):
    write_files(home.parent, {".claude/settings.json": '{"disableAllHooks": true}'})
    said = cli("init", "--host", "claude-code", "--yes").out
    assert "Remove `disableAllHooks`" in said.partition("What is left for you to do")[2]
    assert host_findings(repo)["claude-code settings"].state == "problem"


def test_an_unreadable_skill_is_named(scope, home):
    write_files(home, {"skills/good/SKILL.md": "---\ndescription: Fine\n---\nFine", "skills/latin/SKILL.md": ""})
    (home / "skills/latin/SKILL.md").write_bytes("---\ndescription: Café\n---\n".encode("latin-1"))
    [finding] = skill_findings(scope)
    assert finding.state == "problem"
    assert "latin" in finding.detail
    assert "UTF-8" in finding.detail


@pytest.mark.parametrize(
    ("change", "cause"),
    [({}, None), ({"evidence": "Replayed"}, "evidence: Input should be 'replayed'"), ({"date": "1/2/2026"}, "date: ")],
)
def test_an_evidence_file_is_read_as_windows_saves_it_or_its_fault_is_named(scope, repo, change, cause):
    claim = {"sha256": "0", "evidence": "replayed", "date": "2026-01-02"} | change
    file = repo / ".agents/skills/deploy/seasoned-evidence.json"
    file.parent.mkdir(parents=True)
    file.write_text(json.dumps(claim, indent=2) + "\n\n", encoding="utf-8-sig", newline="\r\n")
    assert [cause in finding.detail for finding in evidence_findings(scope)] == ([True] if cause else [])


@pytest.mark.parametrize(
    ("answer", "tokens", "state"), [("ready", 9999, "ok"), (401, 9999, "problem"), ("", 0, "warning")]
)
def test_the_model_is_asked_once_within_the_budget(answer, tokens, state, scope, model_server):
    model_server.use()
    configure(budget={"tokens": tokens})
    model_server.script = [answer]
    assert [finding.state for finding in model_findings(scope)] == [state]
    assert len(model_server.requests) == bool(tokens)


def test_the_real_codex_is_asked_whether_it_trusts_the_hooks(repo, home, monkeypatch):
    with HostModelServer() as model:
        codex = real_host("codex", model, monkeypatch)
        apply(load_host("codex"), connecting=True)
        before = host_findings(repo)
        assert before["codex hooks"].state == "ok"
        assert before["codex hook trust"].state == "problem"
        assert "/hooks" in before["codex hook trust"].detail

        with open(home.parent / ".codex/config.toml", "a") as config:  # as /hooks does
            for hook in probe.listed_hooks(str(codex.binary), str(repo)):
                config.write(f'[hooks.state."{hook["key"]}"]\ntrusted_hash = "{hook["currentHash"]}"\n')
        assert host_findings(repo)["codex hook trust"].state == "ok"
