"""The demo's made-up conversations: past ones as Claude Code saves them, and later ones through the real hook."""

import json
import subprocess
import sys
import time
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

HOURS_APART = 11
# A text is what the user says. A pair is a command with its output, or else "edit" and a file.
MadeUpStep = str | tuple[str, str]
LINT, COMMIT, PUSH = ("make lint", "All checks passed"), ("git commit -am Update", "1 file changed"), ("git push", "")
CART, SEARCH, PAGES = (("edit", f"shop/{name}.py") for name in ("cart", "search", "pages"))
GERMAN = ("edit", "locale/de.po")

PAST: list[list[MadeUpStep]] = [
    ["add coupons to the cart", CART, "lint is failing", LINT],
    ["translate the checkout page", GERMAN, "never touch the .po files, they are generated", PAGES],
    ["speed up the search page", SEARCH, "you forgot to commit", COMMIT, "and push it", PUSH],
    ["show the stock on the product page", PAGES, LINT, COMMIT],
    ["let guests check out", CART, "can you fix the lint?", LINT, "commit your work please", COMMIT],
    ["sort the results by price", SEARCH, "CI is red: lint again", LINT],
    ["rename the basket to cart", CART, GERMAN, "I told you, leave the .po files alone", PAGES],
    ["add a page for returns", PAGES, "nothing is committed?", COMMIT],
    ["round the totals", CART, LINT, COMMIT, "push it", PUSH],
    ["hide sold-out products", SEARCH, "run the linter before you say done", LINT, "then commit", COMMIT],
]
TRANSLATION = "translate the returns page"
LATER: list[list[MadeUpStep]] = [
    ["add gift wrapping", LINT, COMMIT],
    ["search by colour", LINT, "you forgot to commit again", COMMIT],
    ["show the delivery date", LINT, COMMIT],
]


def write_history(folder: Path, project: Path) -> None:
    folder.mkdir()
    for number, steps in enumerate(PAST):
        began = time.time() - (len(PAST) - number) * HOURS_APART * 3600
        with open(folder / f"made-up-{number}.jsonl", "w", encoding="utf-8") as file:
            for at, (role, content) in enumerate(_messages(steps)):
                stamp = datetime.fromtimestamp(began + 30 * at, UTC).isoformat()
                place = {"sessionId": f"made-up-{number}", "cwd": str(project), "timestamp": stamp}
                print(json.dumps({"type": role, "message": {"content": content}, **place}), file=file)


def _messages(steps: list[MadeUpStep]) -> Iterator[tuple[str, object]]:
    for number, step in enumerate(steps):
        if isinstance(step, str):
            yield "user", step
            continue
        tool, given, output = _call(step)
        yield "assistant", [{"type": "tool_use", "id": str(number), "name": tool, "input": given}]
        yield "user", [{"type": "tool_result", "tool_use_id": str(number), "content": output}]


def _call(step: tuple[str, str]) -> tuple[str, dict[str, str], str]:
    return ("Edit", {"file_path": step[1]}, "") if step[0] == "edit" else ("Bash", {"command": step[0]}, step[1])


class LiveConversation:
    """Sends the hook what Claude Code would."""

    def __init__(self, project: Path, name: str) -> None:
        self._place, self._sent = {"session_id": name, "cwd": str(project)}, 0
        self._send("SessionStart", source="startup")

    def play(self, *steps: MadeUpStep) -> None:
        for step in steps:
            if isinstance(step, str):
                self._send("UserPromptSubmit", prompt=step)
            else:
                tool, given, output = _call(step)
                self._send("PostToolUse", tool_name=tool, tool_input=given, tool_response={"stdout": output})

    def refusal_of(self, step: tuple[str, str]) -> str:
        tool, given, _ = _call(step)
        return str(self._send("PreToolUse", tool_name=tool, tool_input=given).get("permissionDecisionReason", ""))

    def finish(self) -> None:
        self._send("Stop", last_assistant_message="Done.")

    def _send(self, event: str, **fields: object) -> dict[str, Any]:
        self._sent += 1
        id = f"{self._place['session_id']}-{self._sent}"
        payload = {**self._place, "hook_event_name": event, "prompt_id": id, "tool_use_id": id, **fields}
        hook = [sys.executable, "-c", "from seasoned.hook.main import main; main()", "claude-code"]
        reply = subprocess.run(hook, input=json.dumps(payload).encode(), capture_output=True, cwd=self._place["cwd"])
        return dict(json.loads(reply.stdout or "{}").get("hookSpecificOutput", {}))
