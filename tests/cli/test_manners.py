"""What holds for every command."""

import os
import shutil
import subprocess
import sys

import click
import pytest

from docs.generate_reference import PAGE, reference
from seasoned.cli import COMMANDS, SECTIONS, history
from tests.support.product import require, seed
from tests.support.records import candidate, episode

HOSTILE = "\x1b]0;owned\x07\x1b[2J\x9b31m\u202eevil\U000e0041 [red]:smile:[/red]\rfake"


def test_help_fits_one_screen_with_six_commands_and_says_how_to_see_the_rest(cli):
    shown = cli("--help").out
    assert [name for name in COMMANDS if f"\n  {name} " in shown] == ["list", "review", "ui", "scan", "init", "status"]
    assert "`seasoned --help-all`" in shown
    everyday = shown.partition("Everyday commands:")[2].partition("\n\n")[0]
    assert " ".join(everyday.split()) in " ".join(cli("--help-all").out.split())  # as each command describes itself
    assert len(shown.splitlines()) < 24 and max(map(len, shown.splitlines())) <= 80


def test_the_whole_help_groups_every_command_by_purpose(cli):
    shown = cli("--help-all").out
    assert all(f"\n{title}:\n" in shown for title in SECTIONS)
    assert all(f"\n  {name} " in shown for name in COMMANDS)
    listed = [line.split()[0] for line in shown.partition("Everyday commands:\n")[2].partition("\n\n")[0].splitlines()]
    assert listed == ["scan", "init", "status", "review", "list", "ui"] and next(iter(SECTIONS)) == "Everyday commands"
    assert max(map(len, shown.splitlines())) <= 80


@pytest.mark.parametrize("arguments", [["--help"], ["status"]])
def test_help_and_status_load_no_slow_library(cli, scope, repo, arguments):
    episode(scope)
    cli("status")
    command = [sys.executable, "-X", "importtime", "-m", "seasoned", *arguments]
    imports = subprocess.run(command, cwd=repo, check=True, capture_output=True, text=True).stderr
    loaded = {line.rpartition("|")[2].strip() for line in imports.splitlines()}
    assert "click" in loaded and not loaded & {"pydantic", "rich", "mcp", "litellm", "sqlite_utils"}


def test_a_mistyped_command_names_the_nearest(cli):
    assert "Did you mean 'status'?" in cli("stauts", status=2).err


def test_what_a_command_returns_is_not_its_exit_status(cli, monkeypatch):
    monkeypatch.setattr(history, "log_command", click.command("log")(lambda: 7))
    cli("log", status=0)


@pytest.mark.parametrize(
    "arguments",
    [
        ["show", "nothing"],
        ["show", "\udcff"],
        ["why", "a'b\""],
        ["rollback", ""],
        ["diff", "%"],
        ["episodes", "show", "0"],
        ["review", "approve", "x" * 10_000],
        ["forget", "abc", "--yes"],
        ["status", "--project", "/no/such/folder"],
        ["--project", "/no/such/folder", "log"],
        ["backup", "/no/such/folder/backup.zip"],
        ["search", "x" * 200_000],
    ],
    ids=lambda arguments: ascii(" ".join(arguments)[:30]),
)
def test_a_mistake_gets_a_short_message(cli, arguments):
    done = cli(*arguments, status=1)
    assert done.err.startswith("error: ") and len(done.err) < 300 and not done.out


@pytest.mark.parametrize("command", ["episodes", "review", "log", "list"])
def test_an_empty_list_says_what_comes_next_or_is_empty_json(cli, command):
    assert len(cli(command).out) > 60
    assert cli(command, "--json").json == []


def test_hostile_text_stays_text(cli, scope):
    steps = [{"kind": "other", "tool": HOSTILE, "input": HOSTILE, "output": HOSTILE, "failed": True}]
    recorded = episode(scope, HOSTILE, steps, host=HOSTILE)
    waiting = candidate(scope, "odd", HOSTILE, episodes=[recorded.id], reason=HOSTILE)
    release = seed(scope, "served", description=HOSTILE, body=HOSTILE)
    scope.store.set_fact(scope.project.id, "learning_problems", [HOSTILE])
    for arguments in (
        *(["episodes"], ["episodes", "show", recorded.id], ["episodes", "show", recorded.id, "--full"]),
        *(["review"], ["review", "show", waiting.id], ["why", "odd"]),
        *(["list"], ["show", "served"], ["diff", release.id], ["status"]),
    ):
        shown = cli(*arguments).out
        assert "[red]:smile:" in shown, arguments
        assert not set(shown) & set("\x1b\x07\x9b\u202e\r\U000e0041"), arguments


def test_colour_is_for_terminals_and_no_color_turns_it_off(scope, terminal):
    release = seed(scope, "lint-first")
    assert "\x1b[32m+" in terminal("seasoned", "diff", release.id).finish()
    assert "\x1b" not in terminal("sh", "-c", f"seasoned diff {release.id} && seasoned log", NO_COLOR="1").finish()


def test_a_closed_pipe_ends_quietly(scope, repo):
    seed(scope, "lint-first")
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run(["seasoned", "log"], cwd=repo, stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (done.returncode, done.stderr) == (141, b"")


def test_tab_completes_commands_and_names_in_bash(scope, terminal):
    require(shutil.which("bash"), "needs bash")
    seed(scope, "lint-first", description="When committing")
    shell = terminal("bash", "--norc", "--noprofile", "-i", PS1="ready> ")
    shell.expect("ready> ").type('eval "$(seasoned completion bash)"\n').expect("\n").expect("ready> ")
    shell.type("seasoned sho\t").expect("show ").type("lin\t").expect("t-first").type("\n").expect("When committing")


def test_the_reference_is_current():
    assert PAGE.read_text(encoding="utf-8") == reference(), "Run `python -m docs.generate_reference`."


def test_an_option_that_would_be_ignored_or_could_not_work_is_refused(cli, monkeypatch):
    assert "goes with --model" in cli("demo", "--api-base", "http://localhost:1", status=2).err
    assert "http://" in cli("demo", "--model", "openai/x", "--api-base", "localhost:1", status=1).err
    monkeypatch.setenv("SEASONED_TOKEN", "short")
    assert "SEASONED_TOKEN is too short" in cli("serve", "--http", status=1).err
