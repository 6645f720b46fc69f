"""Triggers and the false "done", through the real hook."""

import os

import pytest

from seasoned.base.paths import CONVERSATIONS, DATABASE
from seasoned.base.spool import host_health
from seasoned.memory.store.triggers import firings_of
from tests.support.agent import Claude, episodes, fire, steps
from tests.support.product import configure, seed

LESSON = "Use pnpm dlx here."
NPX = [{"at": "command", "command": "npx"}]
LINT = [{"at": "finish", "require": "make lint", "if_changed": ["*.py"]}]


def outcomes(scope, name):
    episodes(scope)
    return [each.outcome for each in firings_of(scope.store, scope.project.id, name)]


def change(repo, name="calc.py"):
    with (repo / name).open("a") as file:
        file.write("# changed\n")


def test_a_call_is_refused_once_and_what_the_agent_then_does_is_counted(scope, repo):
    seed(scope, "no-npx", body=LESSON, triggers=NPX)
    agent = Claude(repo)
    agent.prompt("Format the code")
    assert not agent.before("git commit -m 'drop npx'")
    assert LESSON in agent.before("cd web && npx prettier .")
    agent.stop()
    agent.prompt("Now sort the imports")
    assert agent.before("npx sort-imports")
    assert not agent.before("npx sort-imports")
    assert not agent.before("npx other"), "it has insisted, so the lesson rests for this turn"
    agent.stop()
    assert outcomes(scope, "no-npx") == ["complied", "overrode"]
    assert Claude(repo, "two").before("npx sort-imports")


def test_only_what_a_person_approved_stops_the_agent(scope, repo):
    seed(scope, "no-npx", body=LESSON, triggers=NPX, evidence="replayed")
    assert not Claude(repo).before("npx prettier")


def test_an_edit_is_refused_whatever_tool_makes_it_but_only_for_what_it_adds(scope, repo):
    seed(scope, "no-print", body="Log instead.", triggers=[{"at": "edit", "paths": ["*.py"], "adding": "print("}])
    kept = (repo / "test_calc.py").read_text() + "# a comment\n"
    assert not Claude(repo).before_tool("Write", {"file_path": str(repo / "test_calc.py"), "content": kept})
    assert Claude(repo, "a").before(f"echo 'print(1)' >> '{repo}/calc.py'")
    agent, edit = Claude(repo, "b"), {"file_path": str(repo / "calc.py"), "old_string": "x"}
    assert agent.before_tool("Edit", edit | {"new_string": "print(x)"})
    assert not agent.before_tool("Edit", edit | {"new_string": "print( x )"})
    patch = "*** Begin Patch\n*** Update File: calc.py\n+print(2)\n*** End Patch"
    payload = {"hook_event_name": "PreToolUse", "session_id": "c", "cwd": str(repo), "tool_name": "apply_patch"}
    assert (
        fire("codex", payload | {"tool_input": {"command": patch}})["hookSpecificOutput"]["permissionDecision"]
        == "deny"
    )


@pytest.mark.parametrize("fault", ["database", "marks"])
def test_a_broken_store_blocks_nothing(scope, repo, home, fault):
    seed(scope, "no-npx", body=LESSON, triggers=NPX)
    scope.store.close()
    if fault == "database":
        (home / DATABASE).write_bytes(os.urandom(5000))
    else:
        (home / CONVERSATIONS).write_text("a file where the folder should be")
    assert not Claude(repo).before("npx prettier")


def test_a_pathological_pattern_and_line_are_answered_in_time(scope, repo):
    dues = [
        {"at": "edit", "paths": ["*a" * 100 + "b", "**/" * 50 + "?b"]},
        {"at": "command", "command": "*a" * 99 + "b"},
    ]
    seed(scope, "odd", triggers=dues)
    assert not Claude(repo).before(f"{'a' * 5000}; touch {'a/' * 500}{'a' * 200}")
    assert not host_health()


def test_the_agent_is_sent_back_once_with_all_that_is_due(scope, repo):
    seed(scope, "lint", body="Lint before you finish.", triggers=LINT)
    seed(scope, "changelog", body="Note each change.", triggers=[{"at": "finish", "paths": ["CHANGELOG.md"]}])
    agent = Claude(repo)
    agent.prompt("Fix the sum")
    agent.shell("make lint")
    change(repo)
    agent.shell("./generate")  # nothing in the call shows the edit
    told = agent.stop()
    assert "Lint before you finish." in told
    assert "Note each change." in told
    agent.shell("make lint")
    assert not agent.stop()
    assert not agent.stop()
    assert (outcomes(scope, "lint"), outcomes(scope, "changelog")) == (["complied"], ["overrode"])

    agent.prompt("What does the sum do?")
    change(repo)  # the user's own edit
    assert not agent.stop()
    agent.prompt("Explain it in the README")
    change(repo, "CHANGELOG.md")
    agent.edit(repo / "CHANGELOG.md")
    assert not agent.stop()


@pytest.mark.parametrize(
    ("runs", "told"),
    [
        ([("pytest -q", "1 failed", 1)], "pytest -q"),
        ([("pytest -q 2>&1 | tail -3", "2 failed, 3 passed in 0.1s", 0)], "pytest -q"),
        ([("ruff check .", "Found 2 errors.", 1), ("pytest", "3 passed", 0)], "ruff check ."),
        ([("pytest tests/typo.py", "not found", 4), ("pytest", "3 passed", 0)], ""),
        ([("grep -r todo .", "", 1)], ""),
    ],
)
def test_the_user_is_told_of_a_check_that_failed_after_the_last_edit(scope, repo, runs, told):
    agent = Claude(repo)
    agent.prompt("Fix the sum")
    agent.shell("mypy", "Found 1 error", 1)
    change(repo)
    agent.edit(repo / "calc.py")
    for run in runs:
        agent.shell(*run)
    notice = agent.notice_at_stop()
    assert told in notice
    assert bool(notice) == bool(told)
    assert "mypy" not in notice


def test_a_setting_sends_the_agent_back_and_the_turn_leaves_no_output_behind(scope, repo, home):
    configure(finish={"send_back": True})
    agent = Claude(repo)
    agent.prompt("Fix the sum")
    change(repo)
    agent.edit(repo / "calc.py")
    agent.shell("pytest", "1 failed: a telling output", 1)
    assert "`pytest` failed" in agent.stop()
    assert "`pytest` failed" in agent.notice_at_stop()
    assert not any(b"telling" in path.read_bytes() for path in (home / CONVERSATIONS).rglob("*") if path.is_file())


def test_cursor_is_refused_and_sent_back_in_its_own_words_but_not_after_an_abort(scope, repo):
    seed(scope, "rules", body=LESSON, triggers=NPX + LINT)
    base = {"conversation_id": "c", "cursor_version": "3", "workspace_roots": [str(repo)]}

    def send(event, **fields):
        return fire("cursor", base | {"hook_event_name": event, **fields})

    assert send("preToolUse", tool_name="Shell", tool_input={"command": "ls"}) == {}
    assert send("preToolUse", tool_name="Shell", tool_input={"command": "npx x"})["permission"] == "deny"
    send("postToolUse", tool_name="Write", tool_input={"file_path": str(repo / "calc.py")})
    assert send("stop", status="aborted") == {}
    follow_up = send("stop", status="completed", loop_count=0)["followup_message"]
    send("beforeSubmitPrompt", prompt=follow_up)
    assert send("stop", status="completed", loop_count=1) == {}
    assert not steps(scope, "prompt")


def test_vs_code_in_snake_case_is_not_taken_for_claude_code(scope, repo):
    base = {"session_id": "v", "cwd": str(repo), "timestamp": "2026-06-01T10:00:00Z", "hook_event_name": "PostToolUse"}
    fire(
        "claude-code",
        base | {"tool_name": "run_in_terminal", "tool_input": {"command": "pytest"}, "tool_response": "1 failed"},
    )
    edits = {
        "replacements": [
            {"filePath": str(repo / name), "oldString": "a", "newString": "b"} for name in ("a.py", "b.py")
        ]
    }
    fire(
        "claude-code", base | {"tool_name": "multi_replace_string_in_file", "tool_input": edits, "tool_response": "ok"}
    )
    assert episodes(scope)[0].host == "vscode"
    assert [(each.kind, each.input, each.exit_code) for each in steps(scope)] == [
        ("shell", "pytest", None),
        ("edit", "a.py\nb.py", None),
    ]
