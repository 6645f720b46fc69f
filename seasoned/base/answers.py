"""The user's words that reach the agent as a tool's result: answers to its questions, and reasons for a refusal."""

import re

from seasoned.base.events import Event, Json, new_event
from seasoned.base.text import shorten
from seasoned.base.tool_names import first

# Claude Code's, Codex's, opencode's, and that of Gemini CLI and Copilot CLI.
QUESTION_TOOLS = ("AskUserQuestion", "request_user_input", "question", "ask_user")
LONGEST_QUESTION = 300
# The hosts' own fixed wordings.
REFUSALS = (
    *("The user doesn't want to", "Permission for this tool use was denied", "The user rejected permission"),
    *("The user rejected this tool call", "Plan rejected"),
)
REASON = r"(?is)(?:reason for the rejection|the user said|(?:the following|user) feedback):\s*(.+?)(?:{}|$)"
AFTER_REASON = r"\n\nNote:|\n+The plan is stored at"
NOT_TYPED = ("The user wants to clarify these questions", "The user has indicated they have provided enough answers")


def refusal_advice(result: str) -> str:
    """What the user typed when they refused a call or a plan."""
    is_refusal = result.removeprefix("Error: ").startswith(REFUSALS)
    found = re.search(REASON.format(AFTER_REASON), result) if is_refusal else None
    return found[1] if found and not found[1].startswith(NOT_TYPED) else ""


def answers_in(arguments: dict[str, Json], result: dict[str, Json], text: str) -> str:
    """A line "question → answer" for each question that was answered. `result` is the text decoded, if it is JSON."""
    questions = arguments.get("questions")
    lines = []
    for number, each in enumerate(questions if isinstance(questions, list) else [arguments]):
        question = str(first(each, "question", "message"))
        if result:
            given = first(result.get("answers"), question, str(first(each, "id")), str(number))
            chosen = given.get("answers", []) if isinstance(given, dict) else given
            notes = first(first(result.get("annotations"), question), "notes")
            parts = [*(chosen if isinstance(chosen, list) else [chosen]), notes]
            answer = "; ".join(dict.fromkeys(str(part).removeprefix("user_note: ") for part in parts if part))
        else:
            quoted = rf'"{re.escape(question)}"="(?!Unanswered")(.*?)"(?=, "|\. You can now| \w+ \w+:|\.?$)'
            found = re.search(rf"(?s){quoted}|^User (?:responded|selected): (.+)", text)
            answer = (found[1] or found[2] or "") if found else ""
        if answer.strip():
            lines.append(f"{shorten(question, LONGEST_QUESTION)} → {answer.strip()}")
    return "\n".join(lines)


def words_in_result(call: Event) -> Event | None:
    """The user's words in a call's result, as an event of their own at the same time."""
    never_ran = (call["failed"] and call["exit_code"] is None) or call["tool"] == "exit_plan_mode"
    if call.get("answers"):
        words = new_event("step", kind="prompt", input=call["answers"])
    elif never_ran and (advice := refusal_advice(call["output"])):
        words = new_event("step", kind="correction", input=advice)
    else:
        return None
    words.update({"cwd": call["cwd"], "time": call["time"], "id": call["id"], "model": call["model"]})
    return call | words | {"mid_turn": True, "answers": "", "counted": False, "wrapper": False}
