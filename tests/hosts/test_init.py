"""`seasoned init` and `seasoned uninstall` as a person runs them."""

import json
import os
import shlex
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from click.testing import CliRunner

from seasoned.base.errors import SeasonedError
from seasoned.checks.trust import trusted_commands
from seasoned.cli import seasoned
from seasoned.hosts.setup.connection import apply, registration
from seasoned.hosts.setup.registry import HOST_NAMES, load_host
from seasoned.memory.store.store import Scope
from tests.hosts.files import contents
from tests.support.product import run, run_json, seed
from tests.support.repos import make_repo, write_files

EVERY_HOST = [word for name in HOST_NAMES for word in ("--host", name)]


@pytest.fixture
def user(home):
    return home.parent


@pytest.fixture
def no_programs(monkeypatch):
    """Only hosts' folders can be found, whatever this machine has installed."""
    monkeypatch.setattr("seasoned.hosts.setup.host.Host.is_installed", lambda host: host.folder.is_dir())


def answer(repo, answers, *arguments):
    return CliRunner().invoke(seasoned, ["--project", str(repo), *arguments], input=answers, standalone_mode=False)


def test_every_host_connects_unasked_and_a_second_run_changes_nothing(repo, user):
    first = run(repo, "init", *EVERY_HOST, "--yes")
    assert "/hooks" in first.stdout
    written = contents(user)
    again = run_json(repo, "init", *EVERY_HOST, "--yes")
    assert [host["state"] for host in again["hosts"]] == ["unchanged"] * len(HOST_NAMES)
    assert contents(user) == written
    run(repo, "uninstall", "--yes")
    assert contents(user) == {}


def test_it_finds_hosts_shows_the_diff_and_changes_only_what_was_agreed(repo, user, no_programs):
    secret = "ghp_" + "a1B2" * 9
    write_files(user, {".gemini/settings.json": f'{{\n  "token": "{secret}"\n}}', ".cursor/mcp.json": "{}"})
    said = answer(repo, "y\nn\nn\nn\n", "init").output
    assert '+  "mcpServers": {' in said
    assert secret not in said
    assert "Codex" not in said
    assert registration(load_host("gemini-cli"))
    assert contents(user / ".cursor") == {"mcp.json": b"{}"}


def test_with_no_host_found_it_says_how_to_name_one(repo, no_programs):
    assert "--host" in str(answer(repo, "", "init").exception)


def test_a_dry_run_or_nobody_to_ask_changes_nothing(repo, user):
    assert "config.toml" in run(repo, "init", "--host", "codex", "--dry-run").stdout
    assert "--yes" in run(repo, "init", "--host", "codex", status=2).stderr
    assert contents(user) == {}


def test_checks_are_proposed_and_trusted_only_when_the_user_says_so(tmp_path):
    repo = make_repo(tmp_path / "made", {"Makefile": "test:\n\t./check\n"})
    scope = Scope.open(repo)
    assert "seasoned trust 'make test'" in answer(repo, "", "init", "--host", "cursor", "--yes").output
    assert trusted_commands(scope) == []
    answer(repo, "y\nn\nn\n", "init", "--host", "cursor")
    assert trusted_commands(scope) == ["make test"]


def test_a_broken_store_does_not_stop_connecting(repo, home):
    write_files(home, {"seasoned.db": "not a database" * 100})
    assert "Cannot open" in run(repo, "init", "--host", "cursor", "--yes").stderr
    assert registration(load_host("cursor"))


@pytest.mark.parametrize(
    ("name", "file", "data", "cause"),
    [
        ("claude-code", ".claude/settings.json", b'{"hooks": {\n"a" 1}', "line 2"),
        ("claude-code", ".claude.json", b"[]", "object"),
        ("claude-code", ".claude.json", b"[" * 5000, "recursion"),
        ("codex", ".codex/config.toml", b"model = \n", "not valid TOML.*line 1"),
        ("codex", ".codex/config.toml", b"mcp_servers = 1\n", "not a table"),
        ("codex", ".codex/hooks.json", b'{"hooks": []}', "not an object"),
        ("gemini-cli", ".gemini/settings.json", "{}".encode("utf-16"), "UTF-8"),
        ("gemini-cli", ".gemini/settings.json", b"{} /* open", "not valid JSON.*line 1"),
        ("cursor", ".cursor/mcp.json", b'{"mcpServers": {"seasoned": {"command": "recipes"}}}', "another server"),
        ("opencode", ".config/opencode/plugins/seasoned.js", b"export {}", "did not write"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_config_that_cannot_be_used_leaves_the_whole_host_alone(name, file, data, cause, user):
    (user / file).parent.mkdir(parents=True, exist_ok=True)
    (user / file).write_bytes(data)
    before = contents(user)
    with pytest.raises(SeasonedError, match=f"{Path(file).name} was left alone.*{cause}"):
        apply(load_host(name), connecting=True)
    assert contents(user) == before


def test_one_bad_config_fails_the_command_but_not_the_other_hosts(repo, user):
    write_files(user, {".claude.json": "{oops"})
    for command in ("init", "uninstall"):
        done = run(repo, command, "--host", "claude-code", "--host", "cursor", "--yes", status=1)
        assert ".claude.json was left alone" in done.stderr
        assert bool(registration(load_host("cursor"))) == (command == "init")


def test_a_failed_write_undoes_the_hosts_other_file(user, monkeypatch):
    write_files(user, {".claude.json": "{}", ".claude/settings.json": "{}"})
    before, replace = contents(user), os.replace

    def fail_on_settings(draft, target):
        if os.path.basename(target) == "settings.json":
            raise OSError("No space left on device")
        replace(draft, target)

    monkeypatch.setattr(os, "replace", fail_on_settings)
    with pytest.raises(SeasonedError, match="No space left"):
        apply(load_host("claude-code"), connecting=True)
    assert contents(user) == before


def test_the_hosts_own_variables_say_where_their_files_are(user, tmp_path, monkeypatch):
    for variable in ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "XDG_CONFIG_HOME", "GEMINI_CLI_HOME"):
        monkeypatch.setenv(variable, str(tmp_path / variable))
    write_files(tmp_path, {"XDG_CONFIG_HOME/opencode/opencode.jsonc": "// mine\n{}"})
    for name in ("claude-code", "codex", "gemini-cli", "opencode"):
        apply(load_host(name), connecting=True)
    assert contents(user) == {}
    assert {path for path, data in contents(tmp_path).items() if data and b"seasoned" in data} == {
        "CLAUDE_CONFIG_DIR/.claude.json",
        "CLAUDE_CONFIG_DIR/settings.json",
        "CLAUDE_CONFIG_DIR/commands/seasoned/learn.md",
        "CODEX_HOME/config.toml",
        "CODEX_HOME/hooks.json",
        "CODEX_HOME/skills/seasoned-learn/SKILL.md",
        "GEMINI_CLI_HOME/.gemini/commands/seasoned/learn.toml",
        "GEMINI_CLI_HOME/.gemini/settings.json",
        "XDG_CONFIG_HOME/opencode/opencode.jsonc",
        "XDG_CONFIG_HOME/opencode/plugins/seasoned.js",
    }


@pytest.mark.parametrize("name", HOST_NAMES)
def test_a_moved_install_is_updated_in_place(name, user, tmp_path, monkeypatch):
    apply(load_host(name), connecting=True)
    expected = contents(user)
    with monkeypatch.context() as moved:
        moved.setattr(sys, "executable", str(install_copy(tmp_path) / "python"))
        assert apply(load_host(name), connecting=True)
    found = registration(load_host(name))
    assert all(any("旧 install" in word for word in command) for command in [found.server, *found.hooks.values()])
    apply(load_host(name), connecting=True)
    assert contents(user) == expected


def install_copy(tmp_path):
    folder = tmp_path / "旧 install's $bin"
    folder.mkdir()
    for script in ("seasoned", "seasoned-hook"):
        shutil.copy(shutil.which(script), folder)
    return folder


def test_what_the_user_added_to_our_entry_survives_another_init(user):
    entry = (
        '[mcp_servers.seasoned]\ncommand = "/old/seasoned"\nargs = ["serve"]\nenv = { KEY = "k" }\nrequired = true\n'
    )
    write_files(user, {".codex/config.toml": entry})
    apply(load_host("codex"), connecting=True)
    server = tomllib.loads((user / ".codex/config.toml").read_text())["mcp_servers"]["seasoned"]
    assert server == {"command": shutil.which("seasoned"), "args": ["serve"], "env": {"KEY": "k"}, "required": True}


def test_another_init_adds_the_tools_that_the_hook_has_come_to_need(user):
    apply(load_host("gemini-cli"), connecting=True)
    settings = user / ".gemini/settings.json"
    current = settings.read_text()
    assert "|invoke_agent" in current
    settings.write_text(current.replace("|invoke_agent", ""))
    apply(load_host("gemini-cli"), connecting=True)
    assert settings.read_text() == current


def test_our_hook_goes_last_and_a_users_own_line_that_calls_it_is_theirs(user):
    theirs = {"hooks": [{"type": "command", "command": "notify && seasoned-hook codex"}]}
    write_files(user, {".codex/hooks.json": json.dumps({"hooks": {"Stop": [theirs]}})})
    before = contents(user)
    apply(load_host("codex"), connecting=True)
    first, ours = json.loads((user / ".codex/hooks.json").read_text())["hooks"]["Stop"]
    assert first == theirs
    assert shlex.split(ours["hooks"][0]["command"]) == [shutil.which("seasoned-hook"), "codex"]
    apply(load_host("codex"), connecting=False)
    assert contents(user) == before


def test_cursors_documented_payloads_work_through_the_registered_command(scope, repo, user, tmp_path, monkeypatch):
    seed(scope, "read-first", kind="principle", description="In a new module", body="Read all of it")
    seed(
        scope,
        "build",
        kind="tip",
        description="When make fails",
        body="Configure first",
        triggers=[{"at": "after", "command": "make"}],
    )
    monkeypatch.setattr(sys, "executable", str(install_copy(tmp_path) / "python"))
    apply(load_host("cursor"), connecting=True)
    config = json.loads((user / ".cursor/hooks.json").read_text())
    assert config["version"] == 1

    def fire(event, **fields):
        payload = {"conversation_id": "c", "cursor_version": "2", "workspace_roots": [str(repo)], **fields}
        [handler] = config["hooks"][event]
        env = {"HOME": str(user), "PATH": os.defpath, "SEASONED_NO_WORKER": "1"}
        line, stdin = handler["command"], json.dumps(payload | {"hook_event_name": event})
        return subprocess.check_output(line, shell=True, input=stdin, text=True, cwd=user, env=env)

    assert "Read all of it" in json.loads(fire("sessionStart"))["additional_context"]
    fire("beforeSubmitPrompt", prompt="Build it")
    result = json.dumps({"exitCode": 2, "stdout": "no rule"})
    reply = fire("postToolUse", tool_name="Shell", tool_input={"command": "make"}, tool_output=result, tool_use_id="1")
    assert "Configure first" in json.loads(reply)["additional_context"]
    run(repo, "learn")
    [episode] = run_json(repo, "episodes")
    assert [(step.input, step.exit_code) for step in scope.store.steps(episode["id"]) if step.failed] == [("make", 2)]
