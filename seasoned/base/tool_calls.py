"""Turns any host's tool call into an event: what kind it is, what it was given, and how it ended.

Each host words an exit status in its own way, which is the same in its payloads and its transcripts.
"""

import json
import os
import re

from seasoned.base.answers import QUESTION_TOOLS, answers_in
from seasoned.base.edits import READERS, tool_edits
from seasoned.base.events import INPUT_LIMIT, REFUSAL, Event, Json, new_event
from seasoned.base.tool_names import KINDS, PATCH_KEYS, PATH_KEYS, WORKDIR_KEYS, first, leaves_sandbox

EPISODE_TOOLS = ("plan_task", "verify_subtask", "report_outcome")
OUR_TOOLS = ("list_skills", "load_skill", "remember", "learn", *EPISODE_TOOLS)

CODEX_TAILS = (2**17, 2**23)  # bytes from the end of a transcript: nearly always enough, and enough after a huge output
REFUSAL_WITHIN = 200  # characters of a result; a host puts a few words of its own before our refusal


def call_event(
    tool: str, arguments: Json, output: str, exit_code: int | None = None, failed: bool | None = None
) -> Event:
    """`failed` stays None where neither it nor the exit code is known."""
    arguments = as_object(arguments) or ({"input": arguments} if arguments else {})
    kind = KINDS.get(tool.lower(), "mcp" if tool.startswith("mcp__") else "other")
    if exit_code is None and REFUSAL in output[:REFUSAL_WITHIN]:
        return new_event("step", kind="memory", tool=tool, input=arguments, output=REFUSAL)  # it never ran
    if failed is None and exit_code is not None:
        failed = exit_code != 0
    event = new_event("step", kind=kind, tool=tool, input=arguments, output=output, failed=failed)
    event["unsandboxed"] = leaves_sandbox(arguments)
    if kind == "shell":
        event["input"], event["exit_code"] = command_line(first(arguments, "command", "cmd")), exit_code
        event["workdir"] = str(first(arguments, *WORKDIR_KEYS))
        if event["input"].startswith("apply_patch"):  # how older versions of Codex edit
            event.update({"kind": "edit", "input": _patched_files(event["input"]), "exit_code": None})
    elif kind in ("edit", "read"):
        patch = str(first(arguments, *PATCH_KEYS))
        edits = [] if patch else tool_edits(arguments)
        paths = "\n".join(dict.fromkeys(each.path for each in edits))
        event["input"] = str(first(arguments, *PATH_KEYS)) or _patched_files(patch) or paths
        if kind == "edit" and not failed:
            event["output"] = patch or "\n".join(each.as_diff() for each in edits).strip("\n") or output
    elif tool in QUESTION_TOOLS and not failed:
        event["answers"] = answers_in(arguments, as_object(output), output)
    elif tool.endswith(OUR_TOOLS):
        event["kind"] = "memory"
        if tool.endswith(EPISODE_TOOLS) and not failed and (named := re.search(r'"episode\\*": ?\\*"([\w-]+)', output)):
            event["joins"] = named[1]
    if not failed:
        event["loaded"] = _skills_read(event, arguments)
    return event


def as_object(value: Json) -> dict[str, Json]:
    """The value as a dict, decoded if a host sent it as JSON text. Empty if it is none."""
    if isinstance(value, str) and value.lstrip().startswith("{"):
        try:
            value = json.loads(value)
        except ValueError:
            return {}
    return value if isinstance(value, dict) else {}


def as_status(value: Json) -> int | None:
    written = str(value).removesuffix(".0")
    return int(written) if len(written) < 12 and written.removeprefix("-").isdecimal() else None


def text_of(result: Json) -> str:
    """The words in a tool's result, whether it is a text, a list of blocks or an MCP result."""
    if isinstance(result, list):
        return "\n".join(filter(None, map(text_of, result)))
    if not isinstance(result, dict):
        return "" if result is None else str(result)
    if "image" in str(result.get("type")) or "inlineData" in result:
        return "[image]"
    if "stdout" in result or "stderr" in result:
        return text_of([result.get("stdout"), result.get("stderr")])
    if "structuredContent" in result:
        text = text_of(result.get("content"))
        structured = result["structuredContent"]
        return (
            text if not structured or as_object(text) else text_of([text, json.dumps(structured, ensure_ascii=False)])
        )
    for key in ("text", "content", "output", "file"):
        if key in result and "episode" not in result:
            return text_of(result[key])
    return json.dumps(result, ensure_ascii=False) if result else ""


def command_line(command: Json) -> str:
    if not isinstance(command, list):
        return str(command)
    import shlex

    from seasoned.base.shell import shell_script  # most calls need no shell reader

    words = list(map(str, command))
    return shell_script(words) or shlex.join(words)


def _patched_files(patch: str) -> str:
    return "\n".join(re.findall(r"(?m)^\*\*\* (?:Add|Update|Delete) File: ([^\r\n]+)", patch))


def _skills_read(event: Event, arguments: dict[str, Json]) -> list[str]:
    if event["kind"] == "memory":
        loads = event["tool"].lower().endswith("skill")
        name = str(first(arguments, "skill", "name", "command"))
        return [name.rpartition(":")[2]] if loads and name else []  # a plugin's skill is called PLUGIN:NAME
    paths = [event["input"]] if event["kind"] == "read" else []
    if event["kind"] == "shell" and "skill.md" in event["input"][:INPUT_LIMIT].lower():
        from seasoned.base.shell import programs

        readers = [words for words in programs(event["input"][:INPUT_LIMIT]) if words[0] in {*READERS, "type"}]
        paths = [word for words in readers if "-i" not in words for word in words]
    parts = [path.replace("\\", "/").split("/") for path in paths]
    return [part[-2] for part in parts if len(part) > 1 and part[-1].lower() == "skill.md" and "*" not in part[-2]]


def claude_status(text: str, failed: bool, details: Json) -> tuple[str, int | None]:
    """The output and the exit code. A success has none in the payload, and is not always 0."""
    if failed:
        found = re.match(
            r"(?:Error: )?(?:Exit code|Command (?:failed|exited) with (?:exit )?code) (\d{1,9})\b\s?", text
        )
        return (text[found.end() :], int(found[1])) if found else (text, None)
    details = details if isinstance(details, dict) else {}
    for key in ("exitCode", "exit_code"):
        if key in details:
            return text, as_status(details[key])
    if details.get("interrupted") or details.get("backgroundTaskId"):
        return text, None
    return text, 1 if details.get("returnCodeInterpretation") else 0  # such as grep finding nothing


def opencode_prompt(parts: list[Json]) -> str:
    said = [part for part in parts if first(part, "type") == "text" and not first(part, "synthetic", "ignored")]
    text = text_of([part.get("text") for part in said]).strip()
    # `opencode run` puts quotes around an argument that has spaces.
    quoted = text.startswith('"') and text.endswith('"') and '"' not in text[1:-1].replace('\\"', "")
    return text[1:-1].replace('\\"', '"') if quoted else text


def gemini_output(text: str) -> str:
    return text.strip().removeprefix("<untrusted_context>").removesuffix("</untrusted_context>").strip()


def gemini_status(text: str) -> tuple[str, int | None]:
    """The status is in the lines that Gemini CLI appends, so a command's own "Exit Code" further up does not count."""
    lines, fields = gemini_output(text).split("\n"), {}
    for name in ("Process Group PGID", "Background PIDs", "Signal", "Exit Code"):
        if lines and lines[-1].startswith(f"{name}: "):
            fields[name] = lines.pop().partition(": ")[2].replace("(none)", "")
    output, code = "\n".join(lines), fields.get("Exit Code", "")
    if code.isdecimal() and len(code) < 10:
        return output.removeprefix("Output: "), int(code)
    finished = output.startswith("Output: ") and not fields.get("Signal")
    return output.removeprefix("Output: "), 0 if finished else None


def codex_item(transcript: Json, call: str) -> dict[str, Json]:
    """The transcript's record of a call, which alone has its exit code. Empty if there is none.

    Under "call" is what the model sent: the call itself, or the script that made it.
    """
    if not call or not isinstance(transcript, str) or not os.path.isfile(transcript):
        return {}
    for length in CODEX_TAILS:
        try:
            with open(transcript, "rb") as file:
                file.seek(max(0, os.path.getsize(transcript) - length))
                lines = file.read(length).split(b"\n")
        except OSError:
            return {}
        name = call.encode(errors="replace")
        while lines:
            if name in (line := lines.pop()) and (item := _completed_item(line)).get("id") == call:
                sent = (each for each in reversed(lines) if name in each or b'"custom_tool_call"' in each)
                payload = first(as_object(next(sent, b"").decode(errors="replace")), "payload")
                return item | {"call": first(payload, "arguments", "input")}
    return {}


def codex_escalates(sent: Json, command: str) -> bool:
    """Whether a call, or a script of calls, asked to run this command outside the sandbox."""
    if not isinstance(sent, str) or "escalated" not in sent:
        return False
    if arguments := as_object(sent):
        return leaves_sandbox(arguments)
    calls = sent.split("tools.")
    its_own = [call for call in calls if json.dumps(command, ensure_ascii=False) in call]
    return any("require_escalated" in call for call in its_own or calls)  # a script may compute its commands


def codex_folder(item: dict[str, Json]) -> str:
    folder = str(item.get("cwd") or "")
    if "%" in folder and folder.startswith("file://"):
        from urllib.parse import unquote

        folder = unquote(folder)
    return folder.removeprefix("file:///" if os.name == "nt" else "file://")


def _completed_item(line: bytes) -> dict[str, Json]:
    try:
        payload = json.loads(line)["payload"]
        return dict(payload["item"]) if payload["type"] == "item_completed" else {}
    except (ValueError, KeyError, TypeError):
        return {}
