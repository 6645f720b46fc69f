"""Triggers in the real coding agents, with a scripted model."""

import re
from pathlib import Path

import pytest

from seasoned.memory.notices import tell
from tests.support.agent import Claude
from tests.support.host_model import HostModelServer, Mcp, Shell, Tool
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


@pytest.mark.parametrize("name", BINARIES)
def test_a_lesson_comes_at_a_file_before_a_command_that_needs_another_and_after_one_that_worked(
    name, repo, monkeypatch
):
    at_file, needs, after = "Sums are rounded here", "Check before publishing", "Read the comments next"
    run(repo, "add", "sums", "-b", at_file, "--for", "calc.py")
    run(repo, "add", "check", "-b", needs, "--before", "mkdir", "--require", "python3 -c pass", "--if-changed", "*.py")
    run(repo, "add", "comments", "-b", after, "--after", "mkdir", "--when", "worked")
    script = ["cat calc.py", "echo '# more' >> calc.py", "mkdir early", "python3 -c pass | tail -1", "mkdir late"]
    with HostModelServer(*map(Shell, script)) as model:
        host = real_host(name, model, monkeypatch)
        run(repo, "init", "--host", name, "--yes")
        host.work(repo, TASK)

    assert [at_file in turn.shown for turn in model.turns[:2]] == [False, True]
    assert model.turns[5].shown.count(after) > model.turns[4].shown.count(after)
    assert needs in model.turns[3].results[-1]
    assert ((repo / "early").exists(), (repo / "late").exists()) == (False, True)


DELEGATIONS = {
    "claude-code": [Tool("Agent", {"description": "Look", "prompt": "SUBTASK", "run_in_background": False})],
    "codex": [
        Tool("spawn_agent", {"task_name": "look", "message": "SUBTASK", "fork_turns": "none"}, "collaboration"),
        Shell("sleep 3"),
    ],
    "gemini-cli": [Tool("invoke_agent", {"agent_name": "generalist", "prompt": "SUBTASK"})],
    "opencode": [Tool("task", {"description": "Look", "prompt": "SUBTASK", "subagent_type": "general"})],
}


@pytest.mark.parametrize("name", BINARIES)
def test_a_subagent_has_the_briefing_before_its_first_step(name, repo, monkeypatch):
    run(repo, "add", "rule", "--kind", "principle", "-d", "Always", "-b", BEFORE)
    script = list(DELEGATIONS[name])
    with HostModelServer() as model:
        model.respond = lambda asked: (
            script.pop(0) if script and asked.offers_tools and TASK in asked.shown else "Done."
        )
        host = real_host(name, model, monkeypatch)
        run(repo, "init", "--host", name, "--yes")
        host.work(repo, TASK)

    assert BEFORE in next(turn for turn in model.turns if TASK not in turn.shown).shown


def test_claude_code_is_sent_back_only_when_its_check_in_the_background_has_failed(repo, monkeypatch):
    (repo / "lint.sh").write_text("sleep 3; exit 1")
    run(repo, "add", "lint", "-b", FINISH, "--finish-with", "sh lint.sh")
    background = Tool("Bash", {"command": "sh lint.sh", "run_in_background": True})
    with HostModelServer(Shell("touch new.py"), background) as model:
        host = real_host("claude-code", model, monkeypatch)
        run(repo, "init", "--host", "claude-code", "--yes")
        host.work(repo, TASK)

    sent_back = ["new.py changed" in turn.shown for turn in model.turns]
    assert sent_back == [False] * 4 + [True], "the fourth request brings the check's result"


def test_gemini_cli_works_on_after_seasoned_is_removed(repo, monkeypatch):
    with HostModelServer(Shell("touch ran")) as model:
        host = real_host("gemini-cli", model, monkeypatch)
        run(repo, "init", "--host", "gemini-cli", "--yes")
        settings = Path.home() / ".gemini/settings.json"
        settings.write_text(settings.read_text().replace("seasoned-hook", "gone/seasoned-hook"))
        host.work(repo, TASK)
    assert (repo / "ran").exists()
    assert len(model.turns) == 2


@pytest.mark.parametrize("name", ["claude-code", "codex"])
def test_a_scripts_run_leaves_the_news_for_the_user(name, scope, repo, monkeypatch):
    tell(scope, news := "Seasoned learned something.")
    with HostModelServer() as model:
        host = real_host(name, model, monkeypatch)
        run(repo, "init", "--host", name, "--yes")
        host.work(repo, TASK)
    assert news not in model.shown
    assert [Claude(repo, session).notice_at("SessionStart") for session in ("one", "two")] == [news, ""]
