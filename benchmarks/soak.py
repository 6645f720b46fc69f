"""Many agents on one home, with hooks and the background worker, while processes are killed and the disk fills.

python -m benchmarks.soak [--servers 16] [--kills 60] [--seed 0]

It needs bubblewrap, which gives the run a small disk and a process table of its own. The seed fixes the work and the
order of faults, though not the system's scheduling. The exit status is 1 if anything was lost, damaged or left behind.
"""

import argparse
import itertools
import json
import logging
import os
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from functools import partial
from pathlib import Path

import anyio
import psutil
from mcp import MCPError

from benchmarks.measure import make_repository, parser_for, report, scratch_home
from benchmarks.server import started
from seasoned.base.paths import home, in_home
from seasoned.base.spool import host_health, spooled_files
from seasoned.memory.store.store import Store
from seasoned.worker.crashes import CRASH_LOG

DISK_BYTES = 256 * 2**20
KILLS_PER_FULL_DISK = 20
LEAVE_SECONDS = 180
VICTIMS = {"server": "serve", "worker": "seasoned.worker", "hook": "claude-code"}  # by a word of the command line


class Soak:
    def __init__(self, project: Path, servers: int, seed: int) -> None:
        self.project, self.servers, self.seed = project, servers, seed
        self.reports: dict[str, str] = {}  # each acknowledged episode's summary
        self.commands: list[str] = []  # what hooks took without a fault
        self.counts: Counter[str] = Counter()
        self.finished = self.full = False

    async def run(self, kills: int, seconds: float) -> None:
        with anyio.fail_after(seconds):
            async with anyio.create_task_group() as tasks:
                for number in range(self.servers):
                    tasks.start_soon(self._agent, number)
                await self._cause_faults(kills)
                self.finished = True

    async def _cause_faults(self, kills: int) -> None:
        """Faults follow progress rather than the clock, so a slow machine gets the same test."""
        chance, filler = random.Random(self.seed), Path(in_home("..", "filler"))
        await self._more("servers started", self.servers)
        for number, kind in zip(range(kills), itertools.cycle(VICTIMS)):
            await self._more("reports acknowledged", chance.randint(1, 4))
            if number % KILLS_PER_FULL_DISK == 1:
                self.full, self.counts["full disks"] = True, self.counts["full disks"] + 1
                fill_disk(filler)
                await self._more("reports refused", self.servers)
                filler.unlink()
                self.full = False
            await self._kill(kind, chance)
        await self._more("reports acknowledged", self.servers)

    async def _more(self, counted: str, how_many: int) -> None:
        goal = self.counts[counted] + how_many
        while self.counts[counted] < goal:
            await anyio.sleep(0.02)

    async def _kill(self, kind: str, chance: random.Random) -> None:
        pick, delay = chance.random(), chance.random()
        await anyio.sleep(delay)
        while not (found := [process for process in other_processes() if _is_ours(process, VICTIMS[kind])]):
            await anyio.sleep(0.02)
        with suppress(psutil.NoSuchProcess):
            found[int(pick * len(found))].kill()
            self.counts[f"{kind}s killed"] += 1

    async def _agent(self, number: int) -> None:
        chance, tasks = random.Random(f"{self.seed}/{number}"), itertools.count()
        while not self.finished:
            try:
                async with started(["seasoned", "serve"], self.project) as server:
                    self.counts["servers started"] += 1
                    while not self.finished:
                        await self._task(server.client, f"agent{number}", f"{number}-{next(tasks)}", chance)
                        await anyio.sleep(chance.random() * self.servers / 8)
            except* (MCPError, anyio.BrokenResourceError, anyio.ClosedResourceError):
                self.counts["servers lost"] += 1

    async def _task(self, client, session: str, name: str, chance: random.Random) -> None:
        hooked, task = chance.random() < 0.6, f"Change value {name}"
        if hooked:
            await self._hook(session, "UserPromptSubmit", prompt=task)
            await self._command(session, f"echo {name}")
        if not self.full:
            with suppress(OSError):
                (self.project / "package0" / f"module{chance.randrange(10)}.py").write_text(f"value = '{name}'\n")
        await client.call_tool("list_skills", {"query": task})
        if chance.random() < 0.2:
            await client.call_tool("verify_subtask", {"goal": task, "checks": [{"run": "test -d package0"}]})
        arguments = {"task": task, "outcome": "success", "summary": f"Changed {name}. " * chance.randint(1, 200)}
        result = await client.call_tool("report_outcome", arguments)
        self.counts["reports refused" if result.is_error else "reports acknowledged"] += 1
        if not result.is_error:
            self.reports[result.structured_content["episode"]] = arguments["summary"]
        if hooked and not result.is_error:
            call = {"tool_name": "mcp__seasoned__report_outcome", "tool_input": arguments, "tool_use_id": f"r{name}"}
            await self._hook(session, "PostToolUse", **call, tool_response=json.dumps(result.structured_content))
            await self._hook(session, "Stop", last_assistant_message=f"Done with {name}.")

    async def _command(self, session: str, command: str) -> None:
        """A hook always exits 0, so its write counts as acknowledged if it was not killed and no fault was noted."""
        before, call = self._known_faults(), {"tool_name": "Bash", "tool_input": {"command": command}}
        ended = await self._hook(session, "PostToolUse", **call, tool_use_id=command, tool_response={"stdout": "ok"})
        if ended and not self.full and self._known_faults() == before:
            self.commands.append(command)

    def _known_faults(self) -> tuple[object, ...]:
        return self.full, self.counts["full disks"], host_health().get("claude-code", {}).get("errors", 0)

    async def _hook(self, session: str, event: str, **fields: object) -> bool:
        payload = json.dumps({"session_id": session, "cwd": str(self.project), "hook_event_name": event, **fields})
        run = partial(subprocess.run, ["seasoned-hook", "claude-code"], input=payload.encode(), capture_output=True)
        done = await anyio.to_thread.run_sync(run)
        self.counts["hooks that disturbed their host"] += done.returncode > 0 or bool(done.stderr)
        return done.returncode == 0


def fill_disk(filler: Path) -> None:
    with suppress(OSError), open(filler, "wb", buffering=0) as file:
        while file.write(bytes(2**20)):
            pass


def other_processes() -> list[psutil.Process]:
    """In our own process table, everything but bubblewrap and this process descends from what we started."""
    return [process for process in psutil.process_iter() if process.pid not in (1, os.getpid())]


def _is_ours(process: psutil.Process, word: str) -> bool:
    with suppress(psutil.Error):
        return word in process.cmdline() and process.environ().get("SEASONED_HOME") == home()
    return False


def damage(soak: Soak) -> dict[str, int]:
    """Counts that must all be zero."""
    deadline = time.monotonic() + LEAVE_SECONDS
    while (left := other_processes()) and time.monotonic() < deadline:
        time.sleep(0.1)
    learned = subprocess.run(["seasoned", "learn"], cwd=soak.project, stdout=subprocess.DEVNULL, timeout=LEAVE_SECONDS)
    store, crash = Store(), Path(in_home(CRASH_LOG))
    if crash.exists():
        print(crash.read_text(), file=sys.stderr)
    summaries = dict(store.execute("SELECT id, summary FROM episodes"))
    commands = Counter(command for (command,) in store.execute("SELECT input FROM steps WHERE kind = 'shell'"))
    faults = [*store.execute("PRAGMA integrity_check"), *store.execute("PRAGMA foreign_key_check")]
    snapshots = [["git", "-C", folder, "fsck", "--no-dangling"] for folder in store.home.glob("projects/*/snapshots")]
    return {
        "acknowledged reports missing": sum(summaries.get(key) != text for key, text in soak.reports.items()),
        "hooks' commands missing": sum(command not in commands for command in soak.commands),
        "commands recorded twice": sum(times > 1 for times in commands.values()),
        "hooks that disturbed their host": soak.counts.pop("hooks that disturbed their host", 0),
        "servers lost though not killed": max(0, soak.counts["servers lost"] - soak.counts["servers killed"]),
        "faults in the database": sum(row != ("ok",) for row in faults),
        "damaged snapshot stores": sum(
            bool(subprocess.run(fsck, capture_output=True).returncode) for fsck in snapshots
        ),
        "processes left": len(left),
        "crashes of the last worker, or of `learn`": crash.exists() + bool(learned.returncode),
        "events and jobs left after it": len(spooled_files(store.home)) + store.value("SELECT count(*) FROM jobs"),
    }


def main() -> None:
    parser = parser_for(__doc__)
    for name, default in {"--servers": 16, "--kills": 60, "--seed": 0, "--give-up-seconds": 900}.items():
        parser.add_argument(name, type=int, default=default)
    parser.add_argument("--disk", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if not options.disk:
        with tempfile.TemporaryDirectory(prefix="seasoned-soak-") as disk:
            apart = [
                "--unshare-pid",
                "--proc",
                "/proc",
                "--die-with-parent",
                "--size",
                str(DISK_BYTES),
                "--tmpfs",
                disk,
            ]
            again = [sys.executable, "-m", "benchmarks.soak", *sys.argv[1:], "--disk", disk]
            sys.exit(subprocess.run(["bwrap", "--dev-bind", "/", "/", *apart, *again]).returncode)
    tempfile.tempdir = options.disk
    logging.disable()  # the client complains of each lost server
    with scratch_home() as user_home:
        del os.environ["SEASONED_NO_WORKER"]
        soak = Soak(make_repository(user_home / "project", 10), options.servers, options.seed)
        anyio.run(soak.run, options.kills, options.give_up_seconds)
        found = damage(soak)
    for name, number in sorted((soak.counts | Counter({"hooks' commands taken": len(soak.commands)})).items()):
        report(name, number)
    for name, number in found.items():
        report(name, number, at_most=0)
    sys.exit(any(found.values()))


if __name__ == "__main__":
    main()
