import json

import pytest

from seasoned.base.errors import SeasonedError
from seasoned.base.injected import wrap
from seasoned.history.imported_episodes import import_transcripts
from seasoned.memory.store.store import Scope
from tests.support.agent import Claude, episodes, steps
from tests.support.product import configure, run, run_json

WHEN = "2025-01-01T10:00:00.000Z"


def claude(cwd, calls=2):
    def row(kind, content, **fields):
        return {
            "type": kind,
            "sessionId": "one",
            "cwd": str(cwd),
            "timestamp": WHEN,
            "message": {"content": content},
            **fields,
        }

    rows = [row("user", "Expanded command", isMeta=True), row("user", "Fix add<system-reminder>x</system-reminder>")]
    for number in range(calls):
        result = {"content": "ok"} if number else {"content": "Exit code 3\nboom", "is_error": True}
        rows += [
            row("assistant", [{"type": "tool_use", "id": f"t{number}", "name": "Bash", "input": {"command": "make"}}]),
            row("user", [{"type": "tool_result", "tool_use_id": f"t{number}", **result}]),
        ]
    return rows


def codex(cwd, form):
    def row(kind, **payload):
        return payload if form == "bare" else {"type": kind, "timestamp": WHEN, "payload": payload}

    def item(**fields):
        return row("event_msg", type="item_completed", item=fields)

    rows = [
        row("session_meta", id="two", cwd=str(cwd), timestamp=WHEN, instructions=None),
        row(
            "response_item",
            type="message",
            role="user",
            content=[{"text": "<environment_context>x</environment_context>"}],
        ),
        row("response_item", type="message", role="user", content=[{"text": "Fix add"}]),
        row("event_msg", type="user_message", message="Fix add"),
    ]
    for call, (code, said) in enumerate([(3, "boom"), (0, "ok")]):
        ran = {
            "type": "CommandExecution",
            "command": ["bash", "-lc", "make"],
            "exit_code": code,
            "aggregated_output": said,
        }
        if form == "script":
            rows += [row("response_item", type="custom_tool_call", name="exec", input="...", call_id=f"c{call}")]
            rows += [item(id=f"inner{call}", **ran)]
        else:
            arguments = json.dumps({"command": ran["command"]})
            rows += [row("response_item", type="function_call", name="shell", arguments=arguments, call_id=f"c{call}")]
            rows += [item(id=f"c{call}", **ran)] * (form == "items")
        old = json.dumps({"output": said, "metadata": {"exit_code": code}})
        output = {"header": f"Process exited with code {code}\nOutput:\n{said}", "bare": old}.get(form, "")
        rows += [row("response_item", type="function_call_output", call_id=f"c{call}", output=output)]
    return rows


def gemini():
    rows = [{"sessionId": "three", "projectHash": "h"}, {"id": "u", "type": "user", "content": [{"text": "Fix add"}]}]
    for number, said in enumerate(["boom\nExit Code: 3", "ok"]):
        call = {"id": f"c{number}", "name": "run_shell_command", "args": {"command": "make"}}
        result = [{"functionResponse": {"response": {"output": f"Output: {said}\n\n<hook_context>x</hook_context>"}}}]
        for state in ({"status": "scheduled"}, *[{"status": "success", "result": result}] * 2):
            rows += [
                {"id": f"m{number}", "type": "gemini", "timestamp": WHEN, "toolCalls": [call | state]},
                {"$set": {}},
            ]
    return [row | {"timestamp": WHEN} for row in rows]


def write(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def counts(scope, path):
    result = import_transcripts(scope, path, lambda done, total: None)
    return result.episodes, result.tool_calls, result.tool_errors


@pytest.mark.parametrize("form", ["claude", "gemini", "bare", "header", "items", "script"])
def test_every_form_gives_the_same_episode_once(form, scope, tmp_path):
    rows = {"claude": claude("/gone"), "gemini": gemini()}.get(form) or codex("/gone", form)
    assert counts(scope, write(tmp_path / "a.jsonl", rows)) == (1, 2, 1)
    assert [(step.input, step.output, step.exit_code) for step in steps(scope)] == [
        *(("Fix add", "", None), ("make", "boom", 3), ("make", "ok", 0))
    ]
    assert episodes(scope)[0].state == "closed"
    assert counts(scope, tmp_path / "a.jsonl") == counts(scope, write(tmp_path / "copy.jsonl", rows)) == (0, 0, 0)


def test_a_growing_file_adds_only_its_new_part_even_if_cut_mid_line(scope, tmp_path):
    path = write(tmp_path / "a.jsonl", claude("/gone", calls=1))
    path.write_bytes(path.read_bytes()[:-20])
    assert counts(scope, path) == (1, 1, 0)
    assert counts(scope, write(path, claude("/gone", calls=3))) == (0, 2, 1)
    assert [step.exit_code for step in steps(scope, "shell")] == [3, 0, 0]


def test_odd_records_and_a_windows_editor_cost_nothing_else(scope, tmp_path):
    rows = claude("/gone")
    rows[2:2] = [{"type": "new"}, {"type": "user", "message": 7}, [1], {"type": "user", "message": {"content": None}}]
    path = write(tmp_path / "a.JSONL", rows)
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n\r\n"))
    assert counts(scope, path) == (1, 2, 1)


def test_an_indented_gemini_file_may_begin_with_blank_lines(scope, tmp_path):
    header, *messages = gemini()
    (tmp_path / "a.json").write_text("\n \n" + json.dumps(header | {"messages": messages}, indent=2))
    assert counts(scope, tmp_path / "a.json") == (1, 2, 1)


@pytest.mark.parametrize(
    "rows", [claude("/gone"), codex("/gone", "items"), gemini()], ids=["claude", "codex", "gemini"]
)
def test_memory_that_we_delivered_is_not_imported(rows, scope, tmp_path):
    path, ours = write(tmp_path / "a.jsonl", rows), json.dumps(wrap("Take small steps."))[1:-1]
    path.write_text(path.read_text().replace("Fix add", f"Fix add{ours}").replace("boom", f"{ours}boom"))
    counts(scope, path)
    assert [(step.input, step.output) for step in steps(scope)] == [("Fix add", ""), ("make", "boom"), ("make", "ok")]


def test_what_hooks_captured_is_not_imported_again(scope, repo, tmp_path):
    Claude(repo, "one").prompt("Fix add")
    assert counts(scope, write(tmp_path / "a.jsonl", claude(repo))) == (0, 0, 0)
    assert len(episodes(scope)) == 1


def test_excludes_hold_for_a_conversation_whose_folder_is_gone(scope, tmp_path):
    configure(capture={"exclude": ["/gone/private"]})
    path = write(tmp_path / "a.jsonl", claude("/gone"))
    path.write_text(path.read_text().replace("make", "cat private/plan.md", 1))
    counts(scope, path)
    assert [step.input for step in steps(scope, "shell")] == ["make"]


def test_the_hosts_own_folders_are_read_into_the_projects_that_still_exist(scope, repo, home, tmp_path):
    other = tmp_path / "other"
    other.mkdir()
    write(home.parent / ".claude/projects/p/one.jsonl", claude(other))
    gone = write(home.parent / ".codex/sessions/2025/01/01/rollout.jsonl", codex("/gone", "items"))
    write(home.parent / ".gemini/tmp/p/chats/session.jsonl", gemini())
    (home.parent / ".gemini/tmp/p/.project_root").write_text(str(repo))
    result = run_json(repo, "import")
    assert (result["episodes"], result["tool_calls"], list(result["skipped"])) == (2, 4, [str(gone)])
    assert [episode.host for episode in episodes(Scope.open(other))] == ["claude-code"]
    assert "2 tool calls, of which 1 failed" in run(repo, "import", gone).stdout
    assert sorted(episode.host for episode in episodes(scope)) == ["codex", "gemini-cli"]


@pytest.mark.parametrize("content", [b"a,b\n1,2\n", b'{"id": 1}\n', b"\x89PNG\x00\xff"])
def test_a_file_of_another_kind_is_refused_by_name(content, scope, tmp_path):
    (tmp_path / "odd.jsonl").write_bytes(content)
    with pytest.raises(SeasonedError, match=r"odd\.jsonl is not a transcript"):
        counts(scope, tmp_path / "odd.jsonl")
    write(tmp_path / "good.jsonl", claude("/gone"))
    assert counts(scope, tmp_path) == (1, 2, 1)
