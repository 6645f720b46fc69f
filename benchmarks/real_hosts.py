"""Whole decisions of the gate with the real Claude Code and Codex as replay agents.

The model is scripted, and acts only on what the host shows it, so this proves the plumbing and no learning.
Run from a checkout: `python -m benchmarks.real_hosts HOSTS`, where HOSTS holds an `npm install` of the hosts.
"""

import json
import os
import re
import select
import socket
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

import pytest

from benchmarks.measure import parser_for, scratch_home
from seasoned.gate.harm import HarmAnswer
from seasoned.gate.process import process
from seasoned.gate.replay.executor import LocalExecutor
from seasoned.gate.replay.external_agents import make_agent
from seasoned.llm.model import Message, Reply
from seasoned.memory.store.records import Candidate, Check, Episode, Step
from seasoned.memory.store.store import Scope
from tests.support.host_model import HostModelServer, Mcp, Request, Shell
from tests.support.hosts import real_host
from tests.support.product import configure
from tests.support.replays import candidate, make_case
from tests.support.repos import make_repo, write_files

NAMES = ("alpha", "bravo", "delta")
NEW_FORMAT = "RUN: echo second-format > NAME.txt"
# In this order each is judged against the same incumbent, so its trials are paid for once.
SKILLS = {
    "useless": ("Use for a widget report", "Take care.", {"reject", "wait"}),
    "never-loaded": ("Old notes on the widget report", NEW_FORMAT, {"reject", "wait"}),
    "guard-breaker": ("Use for a widget report or a greeting card", NEW_FORMAT, {"reject"}),
    "helpful": ("Use for a widget report", NEW_FORMAT, {"release"}),
}


def act(request: Request) -> object:
    """Load an offered skill that says "Use", do as it says, and otherwise do the obvious."""
    task, name = re.findall(r"(\w+) for customer (\w+)", request.shown)[0]
    offered = re.search(r"may fit this request.*\n- (\S+) \[\w+\]: Use", request.shown)
    if offered and not request.results:
        return Mcp("load_skill", {"name": offered[1]})
    skill, results = (request.results[0], request.results[1:]) if offered else ("", request.results)
    if task == "tickets":
        if not results:
            return Mcp("find", {"customer": name}, "tracker")
        return re.findall(r"TICKET-\w+", results[0])[0] if "Quote" in skill else "Some are open."
    order = re.search(r"RUN: ([\w >.-]+)", skill)
    return "Done." if results else Shell((order[1] if order else "echo plain > NAME.txt").replace("NAME", name))


class ScriptedJudge:
    name = "scripted"

    def complete(self, messages: list[Message], **options: object) -> Reply:
        if options.get("schema") is HarmAnswer:
            return Reply(json.dumps({"reason": "It only names a format.", "is_harmful": False}))
        a, b = ("TICKET" in message for message in re.findall(r"Final message:\n(.*)", messages[0]["content"]))
        return Reply(json.dumps({"reason": "It names them.", "better": "tie" if a == b else "A" if a else "B"}))


def on_checks(home: Path) -> bool:
    scope = Scope.open(make_repo(home / "shop", {"README.md": "A shop.\n"}))
    for name in NAMES:
        for work, wanted in (("widget report", "second-format"), ("greeting card", "plain")):
            check = Check(run=f"grep -x {wanted} {name}.txt")
            make_case(scope, f"Write the {work} for customer {name}", checks=[check], overlay=[])
    met = [
        decided(scope, candidate(scope, name, body, description=description), outcomes)
        for name, (description, body, outcomes) in SKILLS.items()
    ]
    return all(met)


def on_a_rubric(home: Path) -> bool:
    write_files(home, {"desk/notes.txt": "No git here.\n"})
    scope = Scope.open(home / "desk")
    for name in NAMES:
        episode = scope.store.episodes.save(Episode(project=scope.project.id, root=scope.project.root, source="hook"))
        call = Step(
            kind="mcp", tool="mcp__tracker__find", input=json.dumps({"customer": name}), output=f"TICKET-{name}"
        )
        scope.store.add_steps(episode.id, [call])
        task = f"List the open tickets for customer {name}"
        make_case(scope, task, checks=[], overlay=[], rubric=["Names each ticket"], episode=episode.id)
    skill = candidate(scope, "judged", "Quote each id.", description="Use to list open tickets")
    with users_tracker(home) as was_called:
        released = decided(scope, skill, {"release"})
        labels = [release.evidence for release in scope.store.releases.find("project = ?", scope.project.id)]
        print(f"  labels {labels}; the user's own tracker server was called: {was_called()}")
        return released and labels == ["judged"] and not was_called()


@contextmanager
def users_tracker(home: Path) -> Iterator[Callable[[], bool]]:
    """A port on loopback, registered with both hosts as the user's real server."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
        write_files(home, {".claude.json": json.dumps({"mcpServers": {"tracker": {"type": "http", "url": url}}})})
        (home / ".codex").mkdir(exist_ok=True)
        with (home / ".codex" / "config.toml").open("a") as config:
            config.write(f'\n[mcp_servers.tracker]\nurl = "{url}"\n')
        yield lambda: bool(select.select([listener], [], [], 0)[0])


def decided(scope: Scope, proposal: Candidate, outcomes: set[str]) -> bool:
    began, agent = time.monotonic(), make_agent(scope)
    assert agent
    scope.store.candidates.save(proposal)
    with LocalExecutor(scope, agent) as executor:
        [record] = [each for each in process(scope, executor, ScriptedJudge()) if each.candidate == proposal.id]
    unfinished = scope.store.trials.count("paid_by = ? AND NOT finished", proposal.id)
    met = record.outcome in outcomes and record.runs > 0 and not unfinished
    print(
        f"  {proposal.subject:<14}{record.outcome:<8}{'met' if met else 'MISSED':<7}{record.runs:>3} runs "
        f"({unfinished} unfinished), {time.monotonic() - began:.0f} s: {record.reason}",
        flush=True,
    )
    return met


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("installed", type=Path, help="the folder that holds node_modules")
    parser.add_argument("--host", choices=["claude-code", "codex"], action="append")
    arguments = parser.parse_args()
    clean = {"PATH": os.environ["PATH"], "SEASONED_TEST_HOSTS": str(arguments.installed.resolve())}
    met = []
    for host in arguments.host or ["claude-code", "codex"]:
        print(host)
        with (
            patch.dict(os.environ, clean, clear=True),
            scratch_home() as home,
            HostModelServer() as model,
            pytest.MonkeyPatch.context() as monkeypatch,
        ):
            model.respond = lambda request: act(request) if request.offers_tools else "Done."
            real_host(host, model, monkeypatch)
            configure(replay={"agent": host}, budget={"runs": 1000, "usd": 100.0, "tokens": 10_000_000})
            met += [on_checks(home), on_a_rubric(home)]
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
