"""Triggers in the real coding agents, with a scripted model."""

import re
from pathlib import Path

import pytest

from tests.support.host_model import HostModelServer, Mcp, Shell
from tests.support.hosts import BINARIES, real_host
from tests.support.product import run, run_json

TASK = "Tidy the calculator"
BEFORE, FINISH = "Marker files confuse the build", "Every change needs its note"


@pytest.mark.parametrize("name", BINARIES)
def test_each_reason_reaches_the_model_and_is_never_recorded_as_the_users(name, scope, repo, monkeypatch):
    run(repo, "add", "no-markers", "-b", BEFORE, "--before", "touch")
    run(repo, "add", "changelog", "-b", FINISH, "--finish-changing", "CHANGELOG.md")
    with HostModelServer(Shell("touch refused"), Shell("touch insisted"), Shell("touch insisted")) as model:
        host = real_host(name, model, monkeypatch)
        run(repo, "init", "--host", name, "--yes")
        host.work(repo, TASK)

    assert BEFORE in model.turns[1].results[-1]
    assert ((repo / "refused").exists(), (repo / "insisted").exists()) == (False, True)
    if name != "opencode":  # `opencode run` exits before it can be sent back
        assert len(model.turns) == 5
        assert "CHANGELOG.md did not" in model.turns[-1].shown
    for command in ("learn", "import"):
        run(repo, command)
    steps = [step for each in run_json(repo, "episodes") for step in scope.store.steps(each["id"])]
    assert [step.input for step in steps if step.kind in ("prompt", "correction")] == [TASK]
    assert not any(step.failed for step in steps)
    assert not run_json(repo, "scan")


def test_a_rule_kept_in_one_claude_code_conversation_stops_the_mistake_in_the_next(repo, monkeypatch):
    rule = {"rule": BEFORE, "user_said": "never use touch", "before": "touch"}
    with HostModelServer(Mcp("remember", rule), "Noted.", "Good.", Shell("touch mistake")) as model:
        host = real_host("claude-code", model, monkeypatch)
        run(repo, "init", "--host", "claude-code", "--yes")
        shown = host.work(repo, "No, never use touch here.", "--output-format", "stream-json", "--verbose").stdout
        reply = re.search(r"keep \d+", shown)[0]
        assert "call Seasoned's `remember`" in model.turns[0].shown
        host.work(repo, reply, "--continue")
        assert "keep this rule?" not in model.shown
        host.work(repo, TASK)

    assert BEFORE in model.turns[-1].results[-1]
    assert not (repo / "mistake").exists()


def test_gemini_cli_works_on_after_seasoned_is_removed(repo, monkeypatch):
    with HostModelServer(Shell("touch ran")) as model:
        host = real_host("gemini-cli", model, monkeypatch)
        run(repo, "init", "--host", "gemini-cli", "--yes")
        settings = Path.home() / ".gemini/settings.json"
        settings.write_text(settings.read_text().replace("seasoned-hook", "gone/seasoned-hook"))
        host.work(repo, TASK)
    assert (repo / "ran").exists()
    assert len(model.turns) == 2
