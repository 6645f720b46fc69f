import json

import pytest

from seasoned.base.spool import host_health
from tests.support.agent import Claude, episodes, fire, steps
from tests.support.product import seed

CALL = {"tool_input": {"command": "make test"}, "tool_use_id": "c1"}


def cursor(repo, event, **fields):
    ids = {"conversation_id": "one", "generation_id": "g1", "cursor_version": "3.0"}
    return {**ids, "workspace_roots": [str(repo)], "hook_event_name": event, **fields}


def shell_payload(host, repo, code):
    base = {"session_id": "one", "cwd": str(repo), **CALL}
    if host == "claude-code":
        result = {"error": f"Exit code {code}\nsaid"} if code else {"tool_response": {"stdout": "said", "stderr": ""}}
        return {**base, "hook_event_name": "PostToolUse" + "Failure" * bool(code), "tool_name": "Bash", **result}
    if host == "codex":
        item = {"type": "CommandExecution", "id": "c1", "exit_code": code}
        transcript = repo.parent / "rollout.jsonl"
        transcript.write_text(json.dumps({"type": "event_msg", "payload": {"type": "item_completed", "item": item}}))
        rest = {"tool_name": "Bash", "tool_response": "said\n", "transcript_path": str(transcript)}
        return {**base, "hook_event_name": "PostToolUse", **rest}
    if host == "gemini-cli":
        status = f"Exit Code: {code}\n" if code else ""
        text = f"<untrusted_context>\nOutput: said\n{status}Process Group PGID: 7\n</untrusted_context>"
        rest = {"tool_name": "run_shell_command", "tool_response": {"llmContent": text}}
        return {**base, "hook_event_name": "AfterTool", **rest}
    if host == "cursor":
        output = json.dumps({"output": "said", "exitCode": code})
        return cursor(repo, "postToolUse", tool_name="Shell", tool_output=output, **CALL)
    given = {"tool": "bash", "sessionID": "one", "callID": "c1", "args": CALL["tool_input"]}
    result = {"output": "said\n", "metadata": {"exit": code}}
    return {"hook": "tool.execute.after", "input": given, "output": result, "cwd": str(repo)}


@pytest.mark.parametrize("host", ["claude-code", "codex", "gemini-cli", "opencode", "cursor"])
def test_each_host_gives_the_true_exit_status_and_gets_its_tip(host, scope, repo):
    seed(
        scope,
        "build-first",
        "tip",
        body="Build first.",
        evidence="executed",
        triggers=[{"at": "after", "command": "make test"}],
    )
    assert fire(host, shell_payload(host, repo, 0)) == {}
    reply = fire(host, shell_payload(host, repo, 3))
    key = {"opencode": "context", "cursor": "additional_context"}.get(host)
    assert "[executed]: Build first." in (reply[key] if key else reply["hookSpecificOutput"]["additionalContext"])
    seen = [(step.kind, step.input, step.output, step.exit_code, step.failed) for step in steps(scope)]
    assert seen == [("shell", "make test", "said", 0, False), ("shell", "make test", "said", 3, True)]
    assert episodes(scope)[0].shown == ["build-first"]
    assert host_health()[host]["last_capture"] and host_health()[host]["errors"] == 0


def test_a_status_that_the_host_does_not_tell_stays_unknown(scope, repo):
    fire("codex", shell_payload("codex", repo, 3) | {"transcript_path": None, "tool_response": "Exit code: 0"})
    Claude(repo, "two").tool("Bash", {"command": "make", "run_in_background": True}, {"stdout": ""})
    assert [(step.exit_code, step.failed) for step in steps(scope)] == [(None, False)] * 2


def test_a_command_that_prints_an_exit_code_line_has_not_failed(scope, repo):
    text = "Output: Exit Code: 9\ndone\nProcess Group PGID: 7"
    fire("gemini-cli", shell_payload("gemini-cli", repo, 0) | {"tool_response": {"llmContent": text}})
    assert steps(scope)[0].exit_code == 0


def test_cursor_counts_once_though_it_fires_two_sets_of_hooks_and_one_that_we_do_not_use(scope, repo, home):
    seed(scope, "small-steps", "principle", "When unsure", "Take small steps.")
    (home.parent / ".cursor").mkdir()
    (home.parent / ".cursor/hooks.json").write_text('{"hooks": {"stop": [{"command": "seasoned-hook cursor"}]}}')
    payloads = [
        cursor(repo, "sessionStart"),
        cursor(repo, "beforeSubmitPrompt", prompt="Fix add"),
        cursor(repo, "afterShellExecution", command="make test", output="said", duration=5),
        cursor(repo, "postToolUseFailure", tool_name="Shell", error_message="Exit code 2\nsaid", **CALL),
        cursor(repo, "sessionEnd"),
    ]
    replies = [fire(host, payload) for payload in payloads for host in ("claude-code", "cursor")]
    assert ["Take small steps." in reply.get("additional_context", "") for reply in replies if reply] == [True]
    assert [(step.kind, step.exit_code) for step in steps(scope)] == [("prompt", None), ("shell", 2)]
    assert [(episode.host, episode.state) for episode in episodes(scope)] == [("cursor", "closed")]


def test_vs_code_is_understood_through_claude_codes_hook(scope, repo):
    base = {"sessionId": "one", "cwd": str(repo), "hookEventName": "PostToolUse", **CALL}
    fire("claude-code", base | {"tool_name": "run_in_terminal", "tool_response": "said"})
    assert [(step.kind, step.exit_code) for step in steps(scope)] == [("shell", None)]
    assert episodes(scope)[0].host == "vscode"


def test_skills_count_as_loaded_however_they_were_read(scope, repo):
    agent = Claude(repo)
    agent.tool("Skill", {"skill": "plugin:by-tool"})
    agent.tool("Read", {"file_path": f"{repo}/.claude/skills/by-read/Skill.md"})
    agent.shell("sed -n 1,80p .agents/skills/by-shell/skill.MD && rm skills/removed/skill.md")
    agent.tool("mcp__plugin_x_y__load_skill", {"name": "by-us"})
    agent.tool("mcp__seasoned__load_skill", {"name": "missing"}, error="No such skill")
    assert episodes(scope)[0].loaded == ["by-tool", "by-read", "by-shell", "by-us"]


def test_injected_text_and_host_commands_are_never_captured(scope, repo):
    seed(scope, "small-steps", "principle", "When unsure", "Take small steps.")
    agent = Claude(repo)
    briefing = agent.start()
    agent.prompt("/compact")
    agent.prompt("<task-notification>finished</task-notification>")
    agent.prompt(f"<hook_context>other</hook_context>{briefing}\nFix add<system-reminder>x</system-reminder>")
    agent.shell("make", f"built\n{briefing}")
    assert [(step.input, step.output) for step in steps(scope)] == [("Fix add", ""), ("make", "built")]
