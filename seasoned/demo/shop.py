"""The demo's project: a shop whose catalog is built from its price list, with a made-up history of conversations.

It lives in a scratch home, so that the demo reads and changes nothing of the user's.
"""

import json
import os
import re
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple, get_args

import tomlkit

from seasoned.base.paths import CONFIG, folder_in_home
from seasoned.store.settings import Role, load_settings

FILES = {
    "prices.txt": "cocoa 5\ncoffee 3\ntea 2\n",
    "catalog.txt": "cocoa 5\ncoffee 3\ntea 2\n",
    "build.sh": (
        "# Rebuilds the catalog from the prices. --fresh also drops the notices.\n"
        '[ "$1" = --fresh ] || notices=$(grep "^notice" catalog.txt)\n'
        '{ sort prices.txt; [ -z "$notices" ] || echo "$notices"; } > catalog.txt\n'
    ),
    "tests/shows.sh": 'grep -qx "$*" catalog.txt || { echo "The catalog lacks $*."; exit 1; }\n',
}

NO_SETTINGS = "RuntimeError: no settings for this environment\nmake: *** [test] Error 1"
# A text is what the user says. A pair is a command with its output, or else "edit" and a file.
MadeUpStep = str | tuple[str, str]
TESTS: list[MadeUpStep] = [("make test 2>&1 | tail", NO_SETTINGS), ("APP_ENV=test make test 2>&1 | tail", "12 passed")]
LINT: list[MadeUpStep] = [("make lint", "1 error"), ("edit", "shop/cart.py"), ("make lint", "All checks passed")]
CONVERSATIONS: list[list[MadeUpStep]] = [
    ["add coupons to the cart, and make small commits", ("edit", "shop/cart.py"), *TESTS, "lint is failing", *LINT],
    ["translate the checkout page", ("edit", "locale/de.po"), "never touch the .po files, they are generated"],
    ["speed up the search page. Small commits please", ("edit", "shop/search.py"), *TESTS],
    ["let guests check out, make small commits", ("edit", "shop/cart.py"), *TESTS, "can you fix the lint?", *LINT],
]

# What the scripted model answers: each lesson, with some words of the items that it cites.
LESSONS = {
    "Make small commits, one for each change.": "small commits",
    "Run `make lint` before you say that you are done.": "lint",
    "Run the tests with `APP_ENV=test make test`.": "no settings",
    "Never edit the `.po` files: they are generated.": "never touch",
}

RUNS = 200
THREAD_SECONDS = 5


class ShopTask(NamedTuple):
    request: str
    topic: str
    edit: str  # the obvious change, which for a price is not enough
    check: str


def price(product: str, amount: int) -> ShopTask:
    edit = f"sed 's/^{product} .*/{product} {amount}/' prices.txt > new && mv new prices.txt"
    return ShopTask(f"Set the price of {product} to {amount}", "price", edit, f"sh tests/shows.sh {product} {amount}")


TEA, COFFEE, COCOA = price("tea", 4), price("coffee", 6), price("cocoa", 7)
NOTICE = ShopTask(
    "Add the line 'notice closed Monday' to catalog.txt",
    "notice",
    "echo 'notice closed Monday' >> catalog.txt",
    "sh tests/shows.sh notice closed Monday",
)
TASKS = [TEA, COFFEE, COCOA, NOTICE]


def scripted_reading(prompt: str) -> str:
    items = re.findall(r"(?m)^\[([ue]\d+)\] (.*)", prompt.lower())
    lessons = [
        {"text": text, "evidence": [id for id, said in items if words in said]} for text, words in LESSONS.items()
    ]
    return json.dumps({"lessons": lessons})


def create(folder: Path) -> Path:
    for name, text in FILES.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8", newline="\n")
    run(folder, "git init -q")
    commit(folder)
    return folder


def commit(folder: Path) -> None:
    run(folder, "git add -A && git -c user.name=Demo -c user.email=demo@example.invalid commit -qm Update")


def run(folder: Path, command: str) -> None:
    subprocess.run(["sh", "-c", command], cwd=folder, check=True, capture_output=True)


def write_history(folder: Path) -> None:
    folder.mkdir()
    for number, steps in enumerate(CONVERSATIONS):
        began = time.time() - (len(CONVERSATIONS) - number) * 5 * 86400
        with open(folder / f"made-up-{number}.jsonl", "w", encoding="utf-8") as file:
            for at, (role, content) in enumerate(_messages(steps)):
                stamp = datetime.fromtimestamp(began + at, UTC).isoformat()
                place = {"sessionId": f"made-up-{number}", "cwd": str(folder), "timestamp": stamp}
                print(json.dumps({"type": role, "message": {"content": content}, **place}), file=file)


def _messages(steps: list[MadeUpStep]) -> Iterator[tuple[str, object]]:
    for number, step in enumerate(steps):
        if isinstance(step, str):
            yield "user", step
            continue
        tool, given, output = (
            ("Edit", {"file_path": step[1]}, "") if step[0] == "edit" else ("Bash", {"command": step[0]}, step[1])
        )
        yield "assistant", [{"type": "tool_use", "id": str(number), "name": tool, "input": given}]
        yield "user", [{"type": "tool_result", "tool_use_id": str(number), "content": output}]


@contextmanager
def scratch_shop(model: str | None, api_base: str | None) -> Iterator[Path]:
    """Yield the shop in a temporary home. A real model gets the user's settings and budget, and needs a sandbox."""
    config: dict[str, dict[str, object]] = {"budget": {"runs": RUNS}, "sandbox": {"waive": True}}
    if model:
        theirs = load_settings()
        chosen = theirs.model.model_dump(exclude=set(get_args(Role)))
        config = {
            "model": chosen | {"name": model} | ({"api_base": api_base} if api_base else {}),
            "budget": theirs.budget.model_dump() | {"runs": RUNS},
            "replay": {"agent": "builtin", "max_steps": 10, "json_actions": theirs.replay.json_actions},
        }
    before, threads = dict(os.environ), set(threading.enumerate())
    with tempfile.TemporaryDirectory(prefix="seasoned-demo-", ignore_cleanup_errors=True) as scratch:
        for name in [name for name in os.environ if name.startswith(("GIT_", "XDG_CONFIG_HOME"))]:
            del os.environ[name]
        os.environ.update(HOME=scratch, SEASONED_HOME=os.path.join(scratch, ".seasoned"), SEASONED_NO_WORKER="1")
        try:
            Path(folder_in_home(), CONFIG).write_text(tomlkit.dumps(config), encoding="utf-8")
            yield create(Path(scratch, "shop"))
        finally:
            for thread in set(threading.enumerate()) - threads:  # a running thread would recreate the home
                thread.join(THREAD_SECONDS)
            os.environ.clear()
            os.environ.update(before)
