"""How each host tells a command's exit status. Payloads and transcripts use the same wording."""

import json
import os
import re

from seasoned.base.calls import as_object, as_status, first, leaves_sandbox
from seasoned.base.events import Json

CODEX_TAILS = (2**17, 2**23)  # bytes from the end of a transcript: nearly always enough, and enough after a huge output
REFUSALS = ("The user doesn't want to", "Permission for this tool use was denied", "The user rejected permission")
ADVICE = r"(?is)(?:reason for the rejection|the user said|the following feedback):\s*(.+?)(?:\n\nNote:|$)"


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


def refusal_advice(error: str) -> str:
    """What the user typed when they refused a call: the main agent's or a subagent's in Claude Code, or opencode's."""
    found = re.search(ADVICE, error) if error.removeprefix("Error: ").startswith(REFUSALS) else None
    return found[1] if found else ""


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
