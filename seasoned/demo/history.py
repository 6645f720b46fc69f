"""A small made-up history of conversations, saved as Claude Code would save them."""

import json
import time
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

NO_SETTINGS = "RuntimeError: no settings for this environment\nmake: *** [test] Error 1"
# A text is what the user says. A pair is a command with its output, or else "edit" and a file.
Step = str | tuple[str, str]
TESTS: list[Step] = [("make test 2>&1 | tail", NO_SETTINGS), ("APP_ENV=test make test 2>&1 | tail", "12 passed")]
LINT: list[Step] = [("make lint", "1 error"), ("edit", "shop/cart.py"), ("make lint", "All checks passed")]
CONVERSATIONS: list[list[Step]] = [
    ["add coupons to the cart, and make small commits", ("edit", "shop/cart.py"), *TESTS, "lint is failing", *LINT],
    ["translate the checkout page", ("edit", "locale/de.po"), "never touch the .po files, they are generated"],
    ["speed up the search page. Small commits please", ("edit", "shop/search.py"), *TESTS],
    ["let guests check out, make small commits", ("edit", "shop/cart.py"), *TESTS, "can you fix the lint?", *LINT],
]


def write_history(folder: Path) -> None:
    folder.mkdir()
    for number, steps in enumerate(CONVERSATIONS):
        began = time.time() - (len(CONVERSATIONS) - number) * 5 * 86400
        with open(folder / f"made-up-{number}.jsonl", "w", encoding="utf-8") as file:
            for at, (role, content) in enumerate(_messages(steps)):
                stamp = datetime.fromtimestamp(began + at, UTC).isoformat()
                place = {"sessionId": f"made-up-{number}", "cwd": str(folder), "timestamp": stamp}
                print(json.dumps({"type": role, "message": {"content": content}, **place}), file=file)


def _messages(steps: list[Step]) -> Iterator[tuple[str, object]]:
    for number, step in enumerate(steps):
        if isinstance(step, str):
            yield "user", step
            continue
        tool, given, output = (
            ("Edit", {"file_path": step[1]}, "") if step[0] == "edit" else ("Bash", {"command": step[0]}, step[1])
        )
        yield "assistant", [{"type": "tool_use", "id": str(number), "name": tool, "input": given}]
        yield "user", [{"type": "tool_result", "tool_use_id": str(number), "content": output}]
