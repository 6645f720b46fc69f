"""Each host's hook payloads, read into events."""

import os

from seasoned.base.errors import SeasonedError
from seasoned.base.events import Event, EventPhase, Json, is_from_a_person, new_event, prompt_event
from seasoned.base.tool_calls import (
    as_object,
    as_status,
    call_event,
    claude_status,
    codex_escalates,
    codex_folder,
    codex_item,
    gemini_output,
    gemini_status,
    opencode_prompt,
    text_of,
)
from seasoned.base.tool_names import first

# The events to register. For opencode they are plugin hooks, and then the types that its `event` hook passes on.
EVENTS = {
    "claude-code": (
        *("SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "PostToolUseFailure"),
        *("SubagentStart", "SubagentStop", "Stop", "StopFailure", "SessionEnd"),
    ),
    "codex": (
        *("SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse"),
        *("SubagentStart", "SubagentStop", "Stop", "SessionEnd"),
    ),
    "gemini-cli": ("SessionStart", "BeforeAgent", "BeforeTool", "AfterTool", "AfterAgent", "PreCompress", "SessionEnd"),
    "cursor": (
        *("sessionStart", "beforeSubmitPrompt", "preToolUse", "postToolUse", "postToolUseFailure"),
        *("afterAgentResponse", "preCompact", "stop", "sessionEnd"),
    ),
    "opencode": (
        *("experimental.chat.system.transform", "chat.message", "tool.execute.before", "tool.execute.after"),
        *("session.created", "session.idle", "session.compacted", "session.deleted", "message.part.updated"),
    ),
}
NAMES = {
    "start": "sessionstart session.created",
    "brief": "experimental.chat.system.transform",
    "subagent started": "subagentstart",
    "subagent ended": "subagentstop",
    "prompt": "userpromptsubmit beforeagent beforesubmitprompt chat.message",
    "before": "pretooluse beforetool tool.execute.before",
    "call": "posttooluse posttoolusefailure aftertool tool.execute.after message.part.updated",
    "message": "afteragentresponse",
    "compact": "precompact precompress session.compacted",
    "turn_end": "stop stopfailure afteragent session.idle",
    "end": "sessionend session.deleted",
}
MEANINGS = {name: meaning for meaning, names in NAMES.items() for name in names.split()}
CONTEXT_MOMENTS: dict[str, EventPhase] = {"start": "start", "brief": "brief", "compact": "compact", "end": "end"}
# The `source` of events that are no part of an episode. With `DELEGATES`, Gemini CLI is about to start a subagent.
DELEGATES = "delegates"
ASIDES = ("subagent started", "subagent ended", "task ended", DELEGATES)
TAKE_A_REPLY = ("start", "brief", "subagent started", "prompt", "before", "call", "turn_end")
# These take none after all, or end a turn that the agent did not choose to end.
REPLY_IGNORED = ("beforeSubmitPrompt", "session.created", "message.part.updated", "StopFailure")


def read_payload(host: str, payload: Json) -> Event | None:
    """None for an event that we have no use for. A payload that cannot be understood is an error."""
    if host not in EVENTS:
        raise SeasonedError(f"{host[:40]!r} is not a host. Use one of: {', '.join(EVENTS)}.")
    host = sender(host, payload)
    if host == "opencode":
        payload = _flattened(payload)
    name, session = (
        first(payload, "hook_event_name", "hookEventName"),
        first(payload, "conversation_id", "session_id", "sessionId"),
    )
    if not name or not isinstance(name, str):
        raise _changed("names no event")
    meaning = MEANINGS.get(name.lower())
    if not meaning:
        return None
    if not session:
        raise _changed(f"for {name} names no conversation")
    event = _event(host, name, meaning, payload)
    if not event:
        return None
    call = first(payload, "tool_use_id") if event["tool"] else first(payload, "prompt_id", "turn_id", "generation_id")
    event["id"] = event["id"] or str(call or first(payload, "timestamp", "duration", "duration_ms"))
    event["host"], event["name"], event["session"] = host, name, str(session)[:200]
    event["agent"], event["model"] = str(first(payload, "agent_id"))[:200], str(first(payload, "model"))[:200]
    event["answerable"] = meaning in TAKE_A_REPLY and name not in REPLY_IGNORED and not _was_cut_off(payload)
    if meaning in ("start", "brief", "turn_end"):
        event["unattended"] = _is_unattended(host, payload)
    roots = payload.get("workspace_roots")
    roots = [_folder(root) for root in roots] if isinstance(roots, list) else []
    opened = roots[0] if roots else os.environ.get("CLAUDE_PROJECT_DIR")
    folder = _folder(first(payload, "cwd") or (opened if roots else ""))
    event.update({"folder": folder, "opened": opened or folder, "roots": roots})
    return event


def sender(host: str, payload: Json) -> str:
    """Cursor and VS Code also run Claude Code's hooks, with payloads of their own."""
    if host == "claude-code" and first(payload, "cursor_version", "conversation_id"):
        return "cursor"
    # VS Code has used both spellings of the fields. It stamps every payload with the time, and Claude Code does not.
    return "vscode" if host == "claude-code" and first(payload, "hookEventName", "sessionId", "timestamp") else host


def _folder(path: Json) -> str:
    """Cursor on Windows writes `C:\\work` as `/c:/work`."""
    text = str(path)
    has_drive = os.name == "nt" and text[:1] == "/" and text[1:2].isalpha() and text[2:3] == ":"
    return os.path.abspath(text[1:] if has_drive else text)


def _is_unattended(host: str, payload: dict[str, Json]) -> bool:
    if host == "codex" and os.path.isfile(rollout := str(payload.get("transcript_path"))):
        with open(rollout, "rb") as file:
            return b'"originator":"codex_exec"' in file.read(2**12)
    if host == "gemini-cli":
        return os.name != "nt" and not _terminal_reads_keys()
    if host == "claude-code":
        return os.environ.get("CLAUDE_CODE_SESSION_ATTENDED") == "0"
    return payload.get("unattended") is True  # from our plugin for opencode


def _terminal_reads_keys() -> bool:
    """Gemini CLI marks no headless run. But its screen needs a terminal, which it takes out of line mode."""
    import termios

    try:
        with open("/dev/tty", "rb", buffering=0) as terminal:
            return not termios.tcgetattr(terminal)[3] & termios.ICANON
    except (OSError, termios.error):
        return False


def _was_cut_off(payload: dict[str, Json]) -> bool:
    return payload.get("status") in ("aborted", "error")


def _changed(problem: str) -> SeasonedError:
    return SeasonedError(f"The payload {problem}. If the host has changed its hooks, upgrade Seasoned.")


def _event(host: str, name: str, meaning: str, payload: dict[str, Json]) -> Event | None:
    if meaning == "prompt":
        if not isinstance(payload.get("prompt"), str):
            raise _changed(f"for {name} has no prompt")
        if payload["prompt"].startswith("<task-notification>"):
            return _task_ended(payload["prompt"])
        typed = not payload.get("agent_id") and is_from_a_person(payload.get("source"), payload.get("origin"))
        return prompt_event(payload["prompt"]) if typed else None
    if meaning == "before":
        arguments = as_object(payload.get("tool_input"))
        if host == "gemini-cli" and payload.get("tool_name") == "invoke_agent":
            return new_event("brief", source=DELEGATES, arguments=arguments)
        call = call_event(str(first(payload, "tool_name"))[:200], arguments, "")
        return call | {"moment": "before", "arguments": arguments} if call["kind"] in ("shell", "edit") else None
    if meaning == "call":
        return None if payload.get("unfinished") else _call(host, name, payload)
    if meaning in ASIDES:
        return new_event("brief", source=meaning) if payload.get("agent_id") else None
    if meaning == "message":
        return new_event("step", input=text_of(payload.get("text")))
    if meaning == "turn_end":
        said = "" if name == "StopFailure" else first(payload, "last_assistant_message", "prompt_response")
        prolonged, tasks = bool(first(payload, "stop_hook_active", "loop_count")), payload.get("background_tasks")
        running = {"background_tasks": list(map(as_object, tasks))} if isinstance(tasks, list) else {}
        return new_event("turn_end", input=text_of(said), prolonged=prolonged, arguments=running)
    if name == "PreCompress" and payload.get("trigger") != "manual":
        return None  # it fires before every request, whether or not anything is compressed
    return new_event(CONTEXT_MOMENTS[meaning], source=str(first(payload, "source"))[:40])


def _task_ended(notification: str) -> Event:
    """Claude Code tells the agent in a prompt how a call in the background ended."""
    call, status = (notification.partition(f"<{tag}>")[2].partition("<")[0] for tag in ("tool-use-id", "status"))
    return new_event("brief", source="task ended", id=call[:200], exit_code=int(status != "completed"))


def _call(host: str, name: str, payload: dict[str, Json]) -> Event:
    tool, arguments = str(first(payload, "tool_name"))[:200], payload.get("tool_input")
    if not tool:
        raise _changed(f"for {name} names no tool")
    if server := first(payload.get("mcp_context"), "server_name"):
        tool = f"mcp__{server}__{payload['mcp_context'].get('tool_name')}"
    tool = tool.replace("MCP:", "mcp____", 1)
    result = first(payload, "tool_response", "tool_output")
    details = as_object(result)
    if name.endswith("Failure") or payload.get("error"):
        output, code = claude_status(text_of(first(payload, "error", "error_message")), True, None)
        return call_event(tool, arguments, output, code, True)
    failed = True if first(details, "isError", "error") and (host != "claude-code" or "isError" in details) else None
    output = text_of(result)
    if host == "gemini-cli":
        output = gemini_output(text_of(details.get("llmContent", result)))
        output, code = gemini_status(output) if tool == "run_shell_command" else (output, None)
    elif host == "codex" and tool == "Bash":
        item = codex_item(payload.get("transcript_path"), str(first(payload, "tool_use_id")))
        event = call_event(tool, arguments, output, as_status(item.get("exit_code")))
        event["unsandboxed"] |= codex_escalates(item.get("call"), event["input"])
        return event | {"workdir": codex_folder(item)} if os.path.isdir(codex_folder(item)) else event
    elif host == "claude-code":
        output, code = claude_status(output, False, details)
        code = None if first(arguments, "run_in_background") else code
        failed = failed or (False if code is not None and details.get("returnCodeInterpretation") else None)
    else:
        output, code = text_of(details or result), as_status(details.get("exitCode"))
    event = call_event(tool, arguments, output, code, failed)
    if event["kind"] != "shell":
        event["failed"] = bool(failed)
    elif first(arguments, "run_in_background", "is_background") or details.get("backgroundTaskId"):
        event["source"] = "background"
    return event


def _flattened(payload: Json) -> dict[str, Json]:
    """opencode's callback arguments, under the names that the other hosts use."""
    given, result = as_object(first(payload, "input")), as_object(first(payload, "output"))
    properties = as_object(given.get("properties"))
    hook, info = first(payload, "hook"), properties.get("info")
    flat = {
        "hook_event_name": given.get("type") if hook == "event" else hook,
        "session_id": first(given, "sessionID") or first(properties, "sessionID") or first(info, "id"),
        "cwd": first(payload, "cwd") or first(info, "directory"),
        "prompt_id": first(result.get("message"), "id") or first(given, "id"),
        "last_assistant_message": result.get("text"),
        "status": result.get("status"),
        "unattended": first(payload, "unattended"),
        "agent_id": first(given, "agentID"),
        "model": first(first(result.get("message"), "model"), "modelID"),
    }
    if hook == "experimental.chat.system.transform":
        flat["session_id"] = flat["session_id"] or "none"  # a request outside any conversation
    if isinstance(parts := result.get("parts"), list):
        flat["prompt"] = opencode_prompt(parts)
    if part := as_object(properties.get("part")):  # a call that raises has no after-hook
        state = as_object(part.get("state"))
        given = part | {"args": state.get("input")}
        flat |= {"error": state.get("error"), "unfinished": state.get("status") != "error"}
        flat["session_id"] = flat["session_id"] or part.get("sessionID")
    if tool := str(first(given, "tool")):
        is_mcp = isinstance(result.get("content"), list)
        flat["tool_name"] = "mcp__" + tool.replace("_", "__", 1) if is_mcp else tool
        flat["tool_response"] = result | {"exitCode": as_object(result.get("metadata")).get("exit")}
        flat |= {"tool_input": given.get("args") or result.get("args"), "tool_use_id": given.get("callID")}
    return flat
