"""The demo's project: a shop whose catalog is built from its price list.

It lives in a scratch home, so that the demo reads and changes nothing of the user's.
"""

import os
import subprocess
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple, get_args

import tomlkit

from seasoned.base.paths import CONFIG, folder_in_home
from seasoned.memory.store.settings import Role, load_settings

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

RUNS = 200
THREAD_SECONDS = 5
POOLED_THREAD = "AnyIO worker thread"  # its work has been awaited, and it stays on idle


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
                if thread.name != POOLED_THREAD:
                    thread.join(THREAD_SECONDS)
            os.environ.clear()
            os.environ.update(before)
