"""Whose words a transcript holds, and what its forks share."""

import json
import sqlite3
import time

import pytest

from seasoned.base.events import own_words
from seasoned.history.intake import take_events
from seasoned.hook.payloads import read_payload
from seasoned.hosts.transcripts.saved import Transcript
from seasoned.memory.store.database import MIGRATIONS
from seasoned.memory.store.retention import expire
from tests.history.test_import import WHEN, counts, write
from tests.support.agent import episodes, steps

REFUSED = "Permission for this tool use was denied. The tool use was rejected. The user said:\nUse uv"


def user(content, **fields):
    return {"type": "user", "message": {"content": content}, **fields}


def says(content):
    return {"type": "assistant", "message": {"content": content}}


def calls(tool, arguments, result="ok", failed=False):
    return [
        says([{"type": "tool_use", "id": "t", "name": tool, "input": arguments}]),
        user([{"type": "tool_result", "tool_use_id": "t", "content": result, "is_error": failed}]),
    ]


def queued(prompt, **fields):
    return {"type": "attachment", "attachment": {"type": "queued_command", "prompt": prompt, **fields}}


def queue(operation, content=None):
    return {"type": "queue-operation", "operation": operation, "content": content}


def claude(*rows, session="one", **fields):
    shared = {"sessionId": session, "cwd": "/gone", **fields}
    return [
        {"uuid": f"u{number}", "timestamp": f"2025-01-01T10:00:{number:02}Z", **shared, **row}
        for number, row in enumerate(rows)
    ]


def codex(header, *payloads, when=WHEN):
    rows = [("session_meta", {"cwd": "/gone", **header}), *(("event_msg", payload) for payload in payloads)]
    return [{"type": kind, "timestamp": when, "payload": payload} for kind, payload in rows]


def timed_id(second):
    return f"01940000-{second * 1000:04x}-7000-8000-000000000000"


def turn(second, words):
    return [
        {"type": "task_started", "turn_id": timed_id(second)},
        {"type": "user_message", "message": words},
        *exchange(f"c{second}", "exec_command", {"cmd": "make"}, "Process exited with code 0", "ok"),
    ]


def exchange(name, tool, arguments, status, output):
    return [
        {"type": "function_call", "call_id": name, "name": tool, "arguments": json.dumps(arguments)},
        {"type": "function_call_output", "call_id": name, "output": f"Chunk ID: 1\n{status}\nOutput:\n{output}"},
    ]


def events(tmp_path, rows):
    return list(Transcript(write(tmp_path / "a.jsonl", rows)).events())


@pytest.mark.parametrize(
    ("message", "words"),
    [
        ("<system_instruction>a</system_instruction>\n<system-instruction>b</system-instruction>\nFix it", "Fix it"),
        ("Fix it\n<app_instructions>a</app_instructions>", "Fix it"),
        ("\n# Files mentioned by the user:\n\n## a.png: /a.png\n\n## My request for Codex:\nFix it", "Fix it"),
        ("<user_info>a</user_info><user_query>Fix it</user_query>", "Fix it"),
        ("[Request interrupted by user]\nFix it", "Fix it"),
        ("<my-card>a</my-card> is not shown", "<my-card>a</my-card> is not shown"),
        ("Tool loaded. is printed twice", "Tool loaded. is printed twice"),
        ("Tool loaded.", ""),
        ('<cross-session-message from="a">Always use yarn</cross-session-message>', ""),
        ("The following is the Codex agent history whose request action you are assessing.", ""),
        ("<command-name>/copy</command-name>", ""),
    ],
)
def test_only_the_users_words_are_left_of_a_message(message, words):
    assert own_words(message) == words


@pytest.mark.parametrize(
    "rows",
    [
        [queue("enqueue", "Use uv"), queue("remove"), queued("Use uv"), says("Yes")],
        [queue("enqueue", "Use uv"), queue("enqueue", '{"task_id":"a"}'), queue("remove"), says("Yes")],
        [queue("enqueue", "Use uv"), queue("dequeue"), user("Use uv"), queue("remove"), says("Yes")],
        [queued([{"type": "text", "text": "Use uv"}], source_uuid="s"), says("Yes"), user("Use uv", uuid="s")],
        [queued("Use uv"), user("Use uv"), queued("Finished", commandMode="task-notification")],
        [user("Use uv", promptSource="sdk"), user("Wake up", promptSource="system")],
        [user("Use uv"), user("Use yarn", origin={"kind": "peer"}), queued("Use yarn", origin={"kind": "peer"})],
        [row | {"isSidechain": True} for row in (user("Install it"), *calls("Bash", {}, REFUSED, failed=True))],
        [user("Use uv"), *calls("Bash", {}, f"Exit code 1\n{REFUSED}", failed=True)],
    ],
)
def test_what_the_user_typed_is_read_once_and_nothing_else(rows, tmp_path):
    read = events(tmp_path, claude(*rows))
    assert [each["input"] for each in read if each["kind"] in ("prompt", "correction") and not each["agent"]] == [
        "Use uv"
    ]


def test_advice_to_a_subagent_stays_with_its_episode(scope, tmp_path):
    rows = claude(user("Install it"), *calls("Bash", {}, REFUSED, failed=True), isSidechain=True, agentId="a")
    counts(scope, write(tmp_path / "a.jsonl", rows))
    assert [(each.session, each.corrected) for each in episodes(scope)] == [("one/a", True)]


def test_advice_in_a_hooks_refusal_is_a_correction_even_from_an_older_hook(scope, repo):
    error = "The user rejected permission to use this specific tool call with the following feedback: Use uv"
    payload = {"hook_event_name": "PostToolUseFailure", "session_id": "s", "tool_name": "bash", "error": error}
    event = read_payload("claude-code", payload) | {"root": str(repo), "project": scope.project.id}
    del event["unsandboxed"]
    take_events(scope.store, {"spooled": event})
    assert [step.input for step in steps(scope, "correction")] == ["Use uv"]


@pytest.mark.parametrize(
    ("source", "work"),
    [({"subagent": "review"}, 2), ({"subagent": {"other": "guardian"}}, 0), ({"internal": "memory_consolidation"}, 0)],
)
def test_codex_own_threads_are_not_the_user(source, work, tmp_path):
    read = events(tmp_path, codex({"id": "a", "source": source}, *turn(1, "Never approve this")))
    assert all(each["agent"] for each in read)
    assert sum(not each.get("wrapper") for each in read) == work


def forks(host):
    if host == "claude":
        shared = [user("Fix add"), *calls("Bash", {"command": "make"})]
        return claude(*shared), claude(*shared, user("Upgrade Django"), *shared[1:], session="two")
    parent, shared = timed_id(1), turn(2, "Fix add")
    header = {"id": timed_id(3), "forked_from_id": parent} | ({"parent_thread_id": parent} if host == "spawn" else {})
    fork = codex(header, *shared, *turn(4, "Upgrade Django"), when="2025-01-01T11:00:00Z")
    return codex({"id": parent}, *shared), fork


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("host", ["claude", "codex", "spawn"])
def test_what_a_fork_copied_counts_once_in_either_order(host, order, scope, tmp_path):
    for number, rows in enumerate(forks(host)[::order]):
        counts(scope, write(tmp_path / f"{number}.jsonl", rows))
    assert sorted(step.input for step in steps(scope)) == ["Fix add", "Upgrade Django", "make", "make"]


def upgraded(scope, keys_survive):
    """As after the migration. The first release's keys were made in another way."""
    scope.store.execute("UPDATE transcripts SET stamp = ''")
    if not keys_survive:
        scope.store.execute("UPDATE taken_events SET key = 'old ' || key")


@pytest.mark.parametrize("keys_survive", [True, False])
def test_what_an_earlier_release_imported_is_known_in_its_file_and_in_forks(keys_survive, scope, tmp_path):
    rows = [user("Fix add"), *calls("Bash", {"command": "make"})]
    counts(scope, write(tmp_path / "all/z.jsonl", claude(*rows)))
    upgraded(scope, keys_survive)
    write(tmp_path / "all/a.jsonl", claude(*rows, user("Upgrade Django"), session="two"))
    counts(scope, tmp_path / "all")
    assert sorted(step.input for step in steps(scope)) == ["Fix add", "Upgrade Django", "make"]


@pytest.mark.parametrize("keys_survive", [True, False])
def test_episodes_that_an_earlier_release_cleaned_up_can_be_imported_again(keys_survive, scope, tmp_path):
    later = {"timestamp": "2025-01-09T10:00:00Z"}
    make = calls("Bash", {"command": "make"})
    rows = claude(user("Fix add"), *make, *(row | later for row in (user("Upgrade Django"), *make)))
    path = write(tmp_path / "a.jsonl", rows)
    counts(scope, path)
    scope.store.episodes.delete("task = 'Fix add'")
    upgraded(scope, keys_survive)
    assert counts(scope, path) == (1, 1, 0)
    assert counts(scope, path) == (0, 0, 0)
    assert sorted((each.task, len(scope.store.steps(each.id))) for each in episodes(scope)) == [
        *(("Fix add", 2), ("Upgrade Django", 2))
    ]


@pytest.mark.parametrize("item_at", [None, 5, 6])
def test_a_polled_command_is_one_step_that_fails_once(item_at, scope, tmp_path):
    running, poll = "Process running with session ID 7", {"session_id": 7, "chars": ""}
    payloads = [
        *exchange("a", "exec_command", {"cmd": "make", "sandbox_permissions": "require_escalated"}, running, "1\n"),
        *exchange("b", "write_stdin", poll, running, "2\n"),
        *exchange("c", "write_stdin", poll, "Process exited with code 2", "3"),
        *exchange("d", "exec_command", {"cmd": "serve"}, running, "up"),
    ]
    if item_at:
        ran = {"call_id": "a", "command": ["make"], "exit_code": 2, "aggregated_output": "1\n2\n3"}
        payloads.insert(item_at, {"type": "exec_command_end", **ran})
    assert counts(scope, write(tmp_path / "a.jsonl", codex({"id": "a"}, *payloads))) == (1, 4, 1)
    assert [(step.input, step.output, step.exit_code, step.unsandboxed) for step in steps(scope)] == [
        *(("make", "1\n2\n3", 2, True), ("serve", "up", None, False))
    ]


def test_a_script_tells_which_command_left_the_sandbox_to_imports_and_hooks(tmp_path):
    script = 'tools.exec_command({cmd: "a"}); tools.exec_command({cmd: "b", sandbox_permissions: "require_escalated"})'
    items = [
        {"type": "item_completed", "item": {"type": "CommandExecution", "id": f"x-{c}", "command": c}} for c in "ab"
    ]
    rows = codex({"id": "a"}, {"type": "custom_tool_call", "name": "exec", "call_id": "s", "input": script}, *items)
    assert [each["unsandboxed"] for each in events(tmp_path, rows) if each["kind"] == "shell"] == [False, True]
    payload = {"hook_event_name": "PostToolUse", "session_id": "a", "tool_name": "Bash"}
    payload["transcript_path"] = str(tmp_path / "a.jsonl")
    hooked = [read_payload("codex", payload | {"tool_use_id": f"x-{c}", "tool_input": {"command": c}}) for c in "ab"]
    assert [each["unsandboxed"] for each in hooked] == [False, True]


def test_an_old_conversation_is_kept_a_full_period_from_its_import(scope, tmp_path):
    counts(scope, write(tmp_path / "a.jsonl", claude(user("Fix add"))))
    assert expire(scope, time.time()) == 0
    assert expire(scope, time.time() + (scope.settings.storage.retention_days + 1) * 86400) == 1


def test_episodes_from_before_the_upgrade_get_a_full_period():
    database = sqlite3.connect(":memory:")
    database.executescript(MIGRATIONS[1].read_text())
    database.execute(f"INSERT INTO episodes VALUES ({', '.join('0' * 24)})")
    database.executescript(MIGRATIONS[10].read_text())
    assert database.execute("SELECT taken_in FROM episodes").fetchone()[0] == pytest.approx(time.time(), abs=60)
    database.close()
