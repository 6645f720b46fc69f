"""What a hook costs its host, in a large repository with a large library.

python -m benchmarks.hooks SKILLS.jsonl.gz
"""

import itertools
import json
import os
import subprocess
from pathlib import Path

from benchmarks.measure import (
    BARE_PYTHON,
    make_repository,
    medians,
    parser_for,
    processor_seconds,
    read_rows,
    report,
    scratch_home,
    seconds,
    write_library,
)
from seasoned.base.snapshot import PENDING, settled, take_snapshot
from seasoned.base.spool import host_health, read_events
from seasoned.memory.index import refresh
from seasoned.memory.releases import release_candidate
from seasoned.memory.store.records import Candidate, Memory
from seasoned.memory.store.store import Scope
from seasoned.memory.store.trigger import Trigger

OUTPUT = "FAILED tests/test_api.py::test_token - AssertionError: expected 200, got 401 from http://localhost/x\n" * 40
PLAIN = OUTPUT.replace("token", "order")  # the search for secrets compiles its patterns only where a word calls for it


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("skills", type=Path, help="JSON lines, each with an id and the text of a SKILL.md")
    parser.add_argument("--files", type=int, default=20_000)
    parser.add_argument("--rounds", type=int, default=30)
    parser.add_argument("--triggers", type=int, default=20, help="beside as many tips")
    options = parser.parse_args()
    measure_faults()
    with scratch_home() as home:
        root = make_repository(home / "project", options.files)
        write_library(read_rows(options.skills), home / ".agents/skills")
        scope = Scope.open(root)
        refresh(scope)
        for number in range(options.triggers):
            trigger = Trigger(at="after", command="pytest" if number == 0 else f"tool{number}")
            tip = Memory(name=f"tip-{number}", kind="tip", description="A note.", body="Advice.", triggers=[trigger])
            release_candidate(scope.store, Candidate(project=scope.project.id, origin="tip", memory=tip), "executed")
        for number in range(options.triggers):
            rule = Memory(
                name=f"rule-{number}", kind="skill", description="A rule.", body="Rule.", triggers=[_due(number)]
            )
            release_candidate(
                scope.store, Candidate(project=scope.project.id, origin="person", memory=rule), "approved"
            )
        scope.store.close()
        measure(scope, root, options.rounds)


def _due(number: int) -> Trigger:
    return [
        Trigger(at="command", command=f"tool{number} deploy --force"),
        Trigger(at="command", command="git push", require=f"make test{number}"),
        Trigger(at="edit", paths=[f"generated{number}/", f"*.lock{number}"]),
        Trigger(at="finish", require=f"make lint{number}", if_changed=[f"package{number}/"]),
        Trigger(at="file", paths=[f"migrations{number}/"]),
    ][number % 5]


def measure_faults() -> None:
    """The faults that make a hook wait. Stdin is never closed in any of them."""

    def timed(fault: str, payload: bytes) -> None:
        def run() -> None:
            with subprocess.Popen(["seasoned-hook", "codex"], stdin=subprocess.PIPE, cwd=home, bufsize=0) as hook:
                hook.stdin.write(payload)
                assert hook.wait() == 0

        report(f"{fault}, seconds", seconds(run), at_most=2)

    start = json.dumps({"session_id": "s", "hook_event_name": "SessionStart"}).encode()
    with scratch_home() as home:
        store = Scope.open(home).store
        timed("half a payload", start[:20])
        store.connection.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE")
        timed("locked database", start)
        store.close()
        store.path.unlink()
        os.mkfifo(store.path)
        timed("database on a disk that hangs", start)


def measure(scope: Scope, root: Path, rounds: int) -> None:
    numbers = itertools.count()

    def hook(event: str, session_id: str = "", **fields: object) -> bytes:
        payload = {
            "session_id": session_id or f"s{next(numbers)}",
            "cwd": str(root),
            "hook_event_name": event,
            **fields,
        }
        command = ["seasoned-hook", "claude-code"]
        return subprocess.run(command, input=json.dumps(payload).encode(), capture_output=True, check=True).stdout

    def tool() -> None:
        call = {"tool_name": "Bash", "tool_input": {"command": "pytest -q"}, "error": f"Exit code 1\n{OUTPUT}"}
        assert b"Advice." in hook("PostToolUseFailure", **call)

    def prompt() -> None:
        (root / "package0/module0.py").write_text(f"value = {next(numbers)}\n")
        hook("UserPromptSubmit", prompt="Write a database migration for the orders table and test it with pytest")

    def before(command: str, session: str = "calls") -> bytes:
        return hook("PreToolUse", session, tool_name="Bash", tool_input={"command": command})

    def after(name: str, arguments: dict[str, str], output: str = PLAIN) -> None:
        hook("PostToolUse", "calls", tool_name=name, tool_input=arguments, tool_response={"stdout": output})

    def refusal() -> None:
        assert b"Rule." in before("tool0 deploy --force", session="")

    def turn() -> None:
        hook("UserPromptSubmit", session_id="turn", prompt="Change a value")
        (root / "package3/module300.py").write_text(f"value = {next(numbers)}\n")
        hook("PostToolUse", session_id="turn", tool_name="Bash", tool_input={"command": "./generate && pytest -q"})

    def stop() -> None:
        assert b"Rule." in hook("Stop", session_id="turn")

    def snapshots() -> list[str]:
        return [event["snapshot"] for event in read_events(scope.store.home) if event["kind"] == "prompt"]

    report("first prompt hook, seconds", seconds(prompt), at_most=2)
    [first] = snapshots()
    print(f"  its snapshot: detached={first.startswith(PENDING)}, kept={bool(settled(scope.project, first))}")
    take_snapshot(scope.project)
    hook("UserPromptSubmit", session_id="calls", prompt="Look around")
    at_calls = {
        "before a command": lambda: before("git status --short 2>&1 | tail -3"),
        "before an edit": lambda: hook("PreToolUse", "calls", tool_name="Write", tool_input={"file_path": "a/b.py"}),
        "before a command, refusing": refusal,
        "after a command": lambda: after("Bash", {"command": "git status --short 2>&1 | tail -3"}),
        "after a read": lambda: after("Read", {"file_path": "package0/module0.py"}),
        "after output that names a token": lambda: after("Bash", {"command": "git log"}, OUTPUT),
        "after such a failure, with a tip": tool,
    }
    at_turns = {
        "git status": lambda: subprocess.run(["git", "status"], cwd=root, capture_output=True, check=True),
        "prompt hook": prompt,
        "start hook": lambda: hook("SessionStart", source="startup"),
        "two hooks of a turn": turn,
        "stop hook": stop,
    }
    python = {"python": lambda: subprocess.run(BARE_PYTHON, check=True)}
    used = medians(python | at_calls, rounds, clock=processor_seconds)
    report("python, ms of processor time", used["python"] * 1000)
    for name in at_calls:
        report(f"hook {name} / python", used[name] / used["python"], at_most=1.4)
    times = medians(python | at_turns, rounds)
    for name, time in times.items():
        report(f"{name}, ms", time * 1000)
    bound = 2 * times["python"] + 3 * times["git status"]
    report("prompt hook / (2 python + 3 git status)", times["prompt hook"] / bound, at_most=1)
    bound = 3 * times["python"] + 3 * times["git status"]
    report("stop hook / (3 python + 3 git status)", times["stop hook"] / bound, at_most=1)
    late = sum(not snapshot or snapshot.startswith(PENDING) for snapshot in snapshots()[1:])
    report("prompt hooks that did not finish their snapshot", late, at_most=0)
    report("hook errors", host_health()["claude-code"]["errors"], at_most=0)


if __name__ == "__main__":
    main()
