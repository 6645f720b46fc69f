"""20,000 skills and 100,000 episodes, against a tenth of each, in one run.

python -m benchmarks.scale SKILLS QUERIES KEYWORDS

The library is the given one, repeated under other names. The history is made up.
"""

import itertools
import json
import os
import statistics
import subprocess
from collections import defaultdict
from collections.abc import Iterator
from contextlib import AsyncExitStack, contextmanager
from functools import partial
from pathlib import Path
from unittest.mock import patch

import anyio

from benchmarks.history import make_history
from benchmarks.measure import make_repository, parser_for, read_rows, report, scratch_home, seconds, write_library
from benchmarks.server import call, started
from seasoned.base.spool import host_health
from seasoned.history.intake import take_in
from seasoned.memory.index import refresh
from seasoned.memory.store.store import Scope

SKILLS, EPISODES = 20_000, 100_000
EPISODES_MADE = 2_000  # the others are copies, which take far less time to write
STARTS, HOOKS = 9, 40
PROMPT = "Write a database migration for the orders table and test it with pytest"
PAYLOADS = {
    "Start hook": {"hook_event_name": "SessionStart", "source": "startup"},
    "Prompt hook": {"hook_event_name": "UserPromptSubmit", "prompt": PROMPT},
    "Tool hook": {"hook_event_name": "PostToolUse", "tool_name": "Bash", "tool_input": {"command": "pytest -q"}},
}
TARGETS = dict.fromkeys(["Start to first answer", *PAYLOADS], 1.3) | {"Keyword search": 10, "Task search": 10}

Samples = dict[str, dict[Path, list[float]]]  # seconds, by what was timed and by home


@contextmanager
def living_in(home: Path) -> Iterator[Path]:
    with patch.dict(os.environ, HOME=str(home), SEASONED_HOME=str(home / ".seasoned")):
        yield home / "project"


def fill(home: Path, skills: list[dict], share: float) -> None:
    copies = (skill | {"id": f"{skill['id']}-{number}"} for number in itertools.count() for skill in skills)
    write_library(list(itertools.islice(copies, int(SKILLS * share))), home / ".agents/skills")
    with living_in(home) as project:
        scope = Scope.open(make_repository(project, 100))
        report(f"First index of {SKILLS * share:,.0f} skills, seconds", seconds(partial(refresh, scope)))
        make_history(scope, int(EPISODES_MADE * share))
        _copy_episodes(scope, EPISODES // EPISODES_MADE - 1)
        scope.store.close()


def _copy_episodes(scope: Scope, times: int) -> None:
    store = scope.store
    with store.transaction():
        for table, key in (("episodes", "id"), ("steps", "episode")):
            columns = [column for column in store.utils.table(table).columns_dict if column not in ("id", key)]
            rest, made = ", ".join(columns), store.value(f"SELECT max(rowid) FROM {table}")
            for number in range(times):
                copied = f"SELECT {key} || '-{number}', {rest} FROM {table} WHERE rowid <= ?"
                store.execute(f"INSERT INTO {table} ({key}, {rest}) {copied}", made)


def time_hooks(homes: list[Path], samples: Samples) -> None:
    for number, (name, fields), home in itertools.product(range(HOOKS), PAYLOADS.items(), homes):
        with living_in(home) as project:
            payload = json.dumps({"session_id": f"s{number}", "cwd": str(project), **fields}).encode()
            hook = partial(subprocess.run, ["seasoned-hook", "claude-code"], input=payload, capture_output=True)
            samples[name][home].append(seconds(hook))
    for home in homes:
        with living_in(home):
            report("Hook errors", host_health()["claude-code"]["errors"], at_most=0)


async def time_servers(homes: list[Path], sets: dict[str, list[dict]], samples: Samples) -> None:
    for _, home in itertools.product(range(STARTS), homes):
        with living_in(home) as project:
            async with started(["seasoned", "serve"], project) as server:
                took, _ = await call(server, "list_skills", query="pdf")
        samples["Start to first answer"][home].append(server.start_seconds + took)
    async with AsyncExitStack() as stack:
        servers = {}
        for home in homes:
            with living_in(home) as project:
                servers[home] = await stack.enter_async_context(started(["seasoned", "serve"], project))
        await anyio.sleep(10)  # the watcher's first pass is part of starting
        for name, queries in sets.items():
            for query, home in itertools.product(queries, homes):
                samples[name][home].append((await call(servers[home], "list_skills", query=query["query"]))[0])
        for number, home in itertools.product(range(HOOKS), homes):
            took, _ = await call(servers[home], "report_outcome", task=f"Task {number}", outcome="success")
            samples["Report"][home].append(took)


def time_intake(homes: list[Path], samples: Samples) -> None:
    """It holds the write lock, so reports wait for it."""
    for home in homes:
        with living_in(home) as project:
            samples["Taking in the spool"][home].append(seconds(partial(take_in, Scope.open(project).store)))


def main() -> None:
    parser = parser_for(__doc__)
    for name in ("skills", "queries", "keywords"):
        parser.add_argument(name, type=lambda path: read_rows(Path(path)))
    given = parser.parse_args()
    samples: Samples = defaultdict(lambda: defaultdict(list))
    with scratch_home() as folder:
        small, large = homes = [folder / "small", folder / "large"]
        fill(small, given.skills, 0.1)
        fill(large, given.skills, 1)
        time_hooks(homes, samples)
        anyio.run(time_servers, homes, {"Keyword search": given.keywords, "Task search": given.queries}, samples)
        time_intake(homes, samples)
    for name, times in samples.items():
        baseline = statistics.median(times[small])
        report(f"{name} at a tenth, ms", baseline * 1000)
        report("  at full size, times that", statistics.median(times[large]) / baseline, at_most=TARGETS.get(name))


if __name__ == "__main__":
    main()
