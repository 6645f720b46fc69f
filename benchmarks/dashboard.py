"""Every page of the dashboard on a long history, against one a tenth as long. Run: python -m benchmarks.dashboard"""

import os
import subprocess
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

from benchmarks.history import make_history
from benchmarks.measure import make_repository, medians, parser_for, report, scratch_home
from seasoned.memory.store.store import Scope, Store

DIRECT = build_opener(ProxyHandler({}))


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--episodes", type=int, default=10_000)
    parser.add_argument("--rounds", type=int, default=15)
    options = parser.parse_args()
    with scratch_home() as home, ExitStack() as servers:
        short, long = (_serve(home / str(size), size, servers) for size in (options.episodes // 10, options.episodes))
        print(f"Time at {options.episodes:,} episodes, as a multiple of the time at {options.episodes // 10:,}:")
        for name in short:
            actions = {"short": partial(_fetch, short[name]), "long": partial(_fetch, long[name])}
            times = medians(actions, options.rounds)
            label = f"{name} ({times['short'] * 1000:.1f} ms, then {times['long'] * 1000:.1f} ms)"
            report(label, times["long"] / times["short"], at_most=3)


def _serve(folder: Path, episodes: int, servers: ExitStack) -> dict[str, str]:
    """Start `seasoned ui` on a store of its own, and return the address of each page."""
    scope = Scope.open(make_repository(folder / "project", 10), Store(folder / "home"))
    make_history(scope, episodes)
    server = subprocess.Popen(
        ["seasoned", "ui", "--no-open"],
        cwd=scope.project.root,
        env=os.environ | {"SEASONED_HOME": str(scope.store.home)},
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
    )
    servers.enter_context(server)
    servers.callback(server.terminate)
    assert server.stdout
    site, token = server.stdout.readline().strip().split("/?")
    paths = {
        "overview": "/?",
        "library": "/library?",
        "library, searched": "/library?q=rounding&",
        "one memory": "/library/entry?name=lesson-0&",
        "review": "/review?",
        "failed episodes": "/episodes?verdict=failed&",
        "episodes, far back": f"/episodes?page={episodes // 26}&",
    }
    for table in ("episodes", "releases", "decisions"):
        latest = scope.store.value(f"SELECT id FROM {table} ORDER BY rowid DESC")
        paths |= {table: f"/{table}?", f"one {table[:-1]}": f"/{table}/{latest}?"}
    return {name: f"{site}{path}{token}" for name, path in paths.items()}


def _fetch(address: str) -> None:
    with DIRECT.open(address) as answer:
        answer.read()


if __name__ == "__main__":
    main()
