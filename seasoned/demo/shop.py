"""The demo's project: a shop whose catalog is built from its price list."""

import subprocess
from pathlib import Path
from typing import NamedTuple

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


class Task(NamedTuple):
    request: str
    topic: str
    edit: str  # the obvious change, which for a price is not enough
    check: str


def price(product: str, amount: int) -> Task:
    edit = f"sed 's/^{product} .*/{product} {amount}/' prices.txt > new && mv new prices.txt"
    return Task(f"Set the price of {product} to {amount}", "price", edit, f"sh tests/shows.sh {product} {amount}")


TEA, COFFEE, COCOA = price("tea", 4), price("coffee", 6), price("cocoa", 7)
NOTICE = Task(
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
