"""Every host's saved conversations are found and read, and what cannot be read is named."""

import json
import os
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest
import zstandard

from seasoned.base.errors import SeasonedError
from seasoned.base.text import digest
from seasoned.history.importer import read_transcripts
from seasoned.history.threads import load_threads
from seasoned.hosts.transcripts import opencode_database
from seasoned.hosts.transcripts import records as transcript_records
from tests.history.test_import import counts, gemini, write
from tests.history.test_reading import calls, claude, codex, events, turn, user
from tests.support.host_model import HostModelServer, Shell
from tests.support.hosts import real_host
from tests.support.product import require

START = 1_735_725_600_000


def scan(scope, path=None):
    return read_transcripts(scope, path, lambda done, total: None)


def moments(scope, kind):
    return [each for thread in load_threads(scope) for each in thread.moments if each.kind == kind]


def said(scope):
    return [each.text for each in moments(scope, "user")]


def opencode(folder, *prompts, name="ses_one", start=START, **info):
    """An export. Each prompt is followed by a command that fails."""
    messages = []
    for number, prompt in enumerate(prompts):
        now = start + number * 60_000
        state = {"status": "completed", "input": {"command": "make"}, "output": "boom", "metadata": {"exit": 3}}
        call = {"type": "tool", "tool": "bash", "callID": f"c{now}", "state": state | {"time": {"start": now + 9}}}
        typed = [{"type": "text", "text": prompt}, {"type": "text", "text": "A file's text", "synthetic": True}]
        for role, parts in (("user", typed), ("assistant", [call])) if prompt else ():
            messages.append({"info": {"id": f"m{now}{role}", "role": role, "time": {"created": now}}, "parts": parts})
            now += 1
    return {"info": {"id": name, "directory": str(folder), "time": {"created": start}, **info}, "messages": messages}


def opencode_db(*exports):
    path = Path.home() / ".local/share/opencode/opencode.db"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    with closing(sqlite3.connect(path)) as database, database:
        database.executescript(
            "CREATE TABLE project (id, worktree); CREATE TABLE part (id, message_id, session_id, data);"
            "CREATE TABLE session (id, project_id, parent_id, directory, time_created, revert);"
            "CREATE TABLE message (id, session_id, time_created, time_updated, data);"
        )
        for info, messages in map(dict.values, exports):
            where = info.get("parentID"), info["directory"], info["time"]["created"], json.dumps(info.get("revert"))
            database.execute("INSERT INTO session VALUES (?, 'p', ?, ?, ?, ?)", (info["id"], *where))
            for about, parts in map(dict.values, messages):
                row = about["id"], info["id"], about["time"]["created"], json.dumps(about)
                database.execute("INSERT INTO message VALUES (?1, ?2, ?3, ?3, ?4)", row)
                for number, part in enumerate(parts):
                    database.execute("INSERT INTO part VALUES (?, ?, ?, ?)", (number + 1, *row[:2], json.dumps(part)))
    return path


def copilot(folder, *more, **start):
    result = {"content": "boom\n<shellId: 0 completed with exit code 3>"}
    rows = [
        ("session.start", {"sessionId": "four", "context": {"cwd": str(folder)}, **start}),
        ("user.message", {"content": "Fix add", "transformedContent": "<current_datetime/>Fix add"}),
        ("user.message", {"content": "A skill's text", "source": "skill-pdf"}),
        ("tool.execution_start", {"toolCallId": "c", "toolName": "bash", "arguments": {"command": "make"}}),
        ("tool.execution_complete", {"toolCallId": "c", "success": True, "result": result}),
        *more,
    ]
    return [
        {"type": kind, "data": data, "id": f"e{number}", "timestamp": f"2025-01-01T10:00:{number:02}Z"}
        for number, (kind, data) in enumerate(rows)
    ]


def cursor(*prompts):
    call = {"type": "tool_use", "name": "Shell", "input": {"command": "make"}}
    rows = []
    for prompt in prompts:
        text = f"<attached_skills>Do all this</attached_skills>\n<user_query>\n{prompt}\n</user_query>"
        rows += [("user", [{"type": "text", "text": text}]), ("assistant", [call])]
    return [{"role": role, "message": {"content": content}} for role, content in rows]


def cursor_file(folder):
    slug = "-".join("".join(each if each.isascii() and each.isalnum() else " " for each in str(folder)).split())
    return Path.home() / f".cursor/projects/{slug}/agent-transcripts/five/five.jsonl"


def save(host, folder):
    home = Path.home()
    if host == "opencode":
        child = opencode(folder, "Orders for a subagent", name="ses_two", start=START + 5, parentID="ses_one")
        opencode_db(opencode(folder, "Fix add"), child)
    elif host == "copilot-cli":
        write(home / ".copilot/session-state/four/events.jsonl", copilot(folder))
    elif host == "cursor":
        write(cursor_file(folder), cursor("Fix add"))
    elif host == "codex":
        plain = write(home / ".codex/sessions/1/a.jsonl", codex({"id": "a", "cwd": str(folder)}, *turn(1, "Fix add")))
        plain.with_suffix(".jsonl.zst").write_bytes(zstandard.compress(plain.read_bytes()))
        plain.unlink()
    else:  # older versions name the folder only by its hash
        header, *messages = gemini()
        document = header | {"projectHash": digest(str(folder), 64), "messages": messages}
        write(home / ".gemini/tmp/hash/chats/session.json", []).write_text(json.dumps(document, indent=2))


@pytest.mark.parametrize("host", ["opencode", "copilot-cli", "cursor", "codex", "gemini-cli"])
def test_each_hosts_own_folder_is_read_for_this_project_alone(host, scope, tmp_path):
    (other := tmp_path / "other").mkdir()
    save(host, other)
    assert (scan(scope).skipped, load_threads(scope)) == ({}, [])
    save(host, scope.project.root)
    assert scan(scope).skipped == {}
    assert said(scope) == ["Fix add"]
    assert {(thread.host, thread.conversation) for thread in load_threads(scope)[1:]} <= {(host, "ses_one")}
    assert (load_threads(scope)[0].host, moments(scope, "shell")[0].text) == (host, "make")
    assert moments(scope, "shell")[0].failed == (host not in ("cursor", "codex"))
    assert scan(scope).files == 0
    assert counts(scope, None)[0] == 1 + (host == "opencode")
    assert counts(scope, None) == (0, 0, 0)


def test_half_an_emoji_in_a_folders_name_stops_no_scan(cli, scope, tmp_path):
    file = tmp_path / "events.jsonl"
    file.write_text("\n".join(map(json.dumps, copilot("/gone", context={"cwd": "/gone", "gitRoot": "/\ud83d"}))))
    cli("scan", file)
    assert said(scope) == ["Fix add"]


def test_half_an_emoji_in_an_mcp_calls_arguments_stops_no_scan(cli, scope, tmp_path):
    rows = gemini()
    for call in (call for row in rows for call in row.get("toolCalls", [])):
        call.update(name="mcp_notes_add", args={"title\ud83d": [{"text": "Done \ud83d"}]})
    cli("scan", write(tmp_path / "a.jsonl", rows))
    assert said(scope) == ["Fix add"]
    assert {each.text for each in moments(scope, "tool")} == {'{"title?": [{"text": "Done ?"}]}'}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("indent", [None, 2])
def test_an_export_is_read_however_a_shell_saved_it(encoding, indent, scope, tmp_path):
    text = json.dumps(opencode("/gone", "修复 add"), indent=indent, ensure_ascii=False)
    (tmp_path / "a.jsonl").write_text(f"Exporting session: ses_one\n{text}\n", encoding, newline="\r\n")
    assert counts(scope, tmp_path / "a.jsonl") == (1, 1, 1)
    scan(scope, tmp_path / "a.jsonl")
    assert said(scope) == ["修复 add"]


def test_a_locked_database_is_named_and_the_rest_is_read(scope, monkeypatch):
    monkeypatch.setattr(opencode_database, "WAIT_SECONDS", 0)
    save("copilot-cli", scope.project.root)
    path = opencode_db(opencode(scope.project.root, "Use uv"))
    with closing(sqlite3.connect(path)) as writer:
        writer.execute("BEGIN EXCLUSIVE")
        assert "locked" in scan(scope).skipped[str(path)]
    assert said(scope) == ["Fix add"]
    before = path.read_bytes()
    assert (scan(scope).skipped, sorted(said(scope)), path.read_bytes()) == ({}, ["Fix add", "Use uv"], before)


def test_whatever_cannot_be_read_is_named_with_its_reason(scope, tmp_path, monkeypatch):
    monkeypatch.setattr(transcript_records, "RECORD_CHARACTERS", 3000)
    folder = write(tmp_path / "all/newer.jsonl", copilot("/gone", version=7)).parent
    (folder / "huge.json").write_text(json.dumps(opencode("/gone", "x" * 3000), indent=2))
    (folder / "cut.json").write_text(json.dumps(opencode("/gone", "Use uv"), indent=2)[:-30])
    (folder / "broken.jsonl.zst").write_bytes(b"not compressed")
    (folder / "settings.json").write_text("{}")
    with closing(sqlite3.connect(folder / "opencode.db")) as database:
        database.execute("CREATE TABLE sessions_v9 (id)")
    reasons = {os.path.basename(file): why for file, why in scan(scope, folder).skipped.items()}
    expected = {"newer.jsonl": "version 7", "huge.json": "limit", "cut.json": "cut off", "opencode.db": "known version"}
    expected["broken.jsonl.zst"] = "decompressed"
    assert reasons.keys() == expected.keys() and all(words in reasons[file] for file, words in expected.items())
    assert said(scope) == ["Fix add"]
    with pytest.raises(SeasonedError, match=r"huge\.json .* limit"):
        scan(scope, folder / "huge.json")


QUESTION = {"questions": [{"id": "tool", "question": "Which installer?"}]}
ANSWER = ("prompt", "Which installer? → Always uv")


def claude_asks(details):
    asked, answered = calls("AskUserQuestion", QUESTION, "User has answered your questions.")
    return claude(asked, answered | {"toolUseResult": QUESTION | details})


def codex_asks():
    answers = json.dumps({"answers": {"tool": {"answers": ["Always uv"]}}})
    call = {"type": "function_call", "call_id": "c", "name": "request_user_input", "arguments": json.dumps(QUESTION)}
    return codex({"id": "a"}, call, {"type": "function_call_output", "call_id": "c", "output": answers})


def gemini_calls(tool, output):
    call = {"id": "c", "name": tool, "args": QUESTION, "status": "success"}
    call["result"] = [{"functionResponse": {"response": {"output": output}}}]
    return [gemini()[0], {"id": "m", "type": "gemini", "toolCalls": [call]}]


def opencode_calls(tool, **state):
    export = opencode("/gone", "Fix add")
    export["messages"][1]["parts"][0] |= {"tool": tool, "state": {"input": QUESTION, **state}}
    return [export]


def copilot_calls(tool, **end):
    start = {"toolCallId": "q", "toolName": tool, "arguments": QUESTION["questions"][0]}
    return copilot("/gone", ("tool.execution_start", start), ("tool.execution_complete", {"toolCallId": "q", **end}))


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        (claude_asks({"answers": {"Which installer?": "Always uv"}}), [ANSWER]),
        (claude_asks({"answers": {}}), []),
        (codex_asks(), [ANSWER]),
        (gemini_calls("ask_user", '{"answers": {"0": "Always uv"}}'), [ANSWER]),
        (gemini_calls("read_file", '{"answers": {"0": "Always uv"}}'), []),
        (
            gemini_calls("exit_plan_mode", "Plan rejected. User feedback: Use uv\n\nThe plan is stored at: a.md"),
            [("correction", "Use uv")],
        ),
        (
            opencode_calls("question", status="completed", output='"Which installer?"="Always uv". You can now'),
            [ANSWER],
        ),
        (opencode_calls("question", status="completed", output='"Which installer?"="Unanswered". You can now'), []),
        (
            opencode_calls("bash", status="error", error="The user rejected permission. The following feedback: No"),
            [("correction", "No")],
        ),
        (copilot_calls("ask_user", result={"content": "User responded: Always uv"}), [ANSWER]),
        (
            copilot_calls(
                "edit", success=False, error={"message": "The user rejected this tool call. User feedback: No"}
            ),
            [("correction", "No")],
        ),
    ],
)
def test_answers_and_reasons_for_refusing_are_the_users_words(rows, words, tmp_path):
    typed = [(each["kind"], each["input"]) for each in events(tmp_path, rows) if not each["tool"]]
    assert [each for each in typed if each[1] != "Fix add"] == words


@pytest.mark.parametrize("path", [r"D:\shop\src\a.go", "d:/Shop/src/a.go", "/d/shop/src/a.go", r"src\a.go"])
def test_windows_paths_are_made_relative_in_any_spelling(path, scope, tmp_path):
    rows = claude(user("Fix add"), *calls("Read", {"file_path": path}), cwd="D:\\shop")
    rows += claude(*calls("Read", {"file_path": r"D:\shopping\b.go"}), cwd="D:\\shop\\src", uuid="")
    rows += claude(*calls("Bash", {"command": f"cd /d/shop && cat '{path}' /d/shopping"}), cwd="D:\\shop", uuid="")
    scan(scope, write(tmp_path / "a.jsonl", [row | {"timestamp": rows[0]["timestamp"]} for row in rows]))
    assert moments(scope, "shell")[0].text.replace("\\", "/") == "cd . && cat 'src/a.go' /d/shopping"
    assert [each.text for each in moments(scope, "read")] == ["src/a.go", "D:/shopping/b.go"]


def test_the_real_opencode_leaves_a_history_that_its_export_does_not_repeat(cli, scope, repo, tmp_path, monkeypatch):
    with HostModelServer(Shell("ls missing")) as model:
        host = real_host("opencode", model, monkeypatch)
        host.work(repo, "Always use uv here")
    assert "Always use uv here" in cli("scan", "--prompt").out
    [thread] = load_threads(scope)
    assert (said(scope), [each.failed for each in moments(scope, "shell")]) == (["Always use uv here"], [True])
    (tmp_path / "export.json").write_text(host.run(repo, "export", thread.conversation).stdout)
    assert scan(scope, tmp_path / "export.json").files == 1
    assert [each.moments for each in load_threads(scope)] == [thread.moments]


def test_the_real_copilot_cli_leaves_a_history(cli, scope, repo):
    found = sorted(Path(os.environ.get("SEASONED_TEST_HOSTS", "")).glob("node_modules/@github/copilot-*/copilot"))
    require(found, "Copilot CLI is not installed: set SEASONED_TEST_HOSTS to an install of tests/hosts/package.json")
    with HostModelServer(Shell("ls missing")) as model:
        offline = {
            "COPILOT_OFFLINE": "true",
            "COPILOT_PROVIDER_BASE_URL": f"{model.url}/v1",
            "COPILOT_MODEL": "gpt-4.1",
        }
        command = [found[0], "-p", "Always use uv here", "--allow-all-tools"]
        subprocess.run(command, cwd=repo, env=os.environ | offline, capture_output=True, check=True)
    assert "Always use uv here" in cli("scan", "--prompt").out
    assert (said(scope), [each.failed for each in moments(scope, "shell")]) == (["Always use uv here"], [True])
