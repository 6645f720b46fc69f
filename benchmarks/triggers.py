"""How often triggers stop the agent in real conversations, and how many complaints had a warning before them.

python -m benchmarks.triggers HOME...

Each HOME is a Seasoned home that has read a project's history. It is copied, and every waiting lesson is kept. The
recorded calls then go through the hook's own functions. A stopped agent is taken to run the check that was asked for,
and to send its call again. Only the edits that calls show are known, as the files of the time are not.
"""

import os
import shutil
import sqlite3
import statistics
from collections import Counter
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from benchmarks.measure import parser_for, report, scratch_home
from seasoned.base.events import Event, new_event
from seasoned.base.paths import CONVERSATIONS, DATABASE, Project, in_home
from seasoned.gate.backtest.past import Past, edits_of
from seasoned.gate.backtest.run import span_of
from seasoned.history.moments import Moment, Thread
from seasoned.history.threads import load_threads
from seasoned.hook.before_call import answer_call
from seasoned.hook.context import respond
from seasoned.hook.finish import answer_finish
from seasoned.hook.state import refusals_in_turn
from seasoned.hook.turn_log import note
from seasoned.memory.releases import live_memories, release_candidate
from seasoned.memory.store.citations import CORRECTIONS, citations_of
from seasoned.memory.store.records import LiveMemory
from seasoned.memory.store.store import Scope, Store

KINDS = {"user": "prompt", "reply": "message", "tool": "other"}


class Spoken(NamedTuple):
    time: float
    lessons: list[str]
    stops: bool


class Replay:
    """One conversation, as its host would have shown it to the hook."""

    def __init__(self, project: Project, conversation: str, memories: dict[str, LiveMemory]) -> None:
        self.project, self.conversation, self.memories = project, conversation, memories
        self.warnings: list[Spoken] = []

    def play(self, threads: list[Thread]) -> list[Spoken]:
        agents = ["" if any(at.kind == "user" for at in each.moments) else str(id(each)) for each in threads]
        moments = [(at, agent) for thread, agent in zip(threads, agents, strict=True) for at in thread.moments]
        last_reply = None
        for moment, agent in sorted(moments, key=lambda each: each[0].time):
            if moment.kind == "user":
                self._finish(last_reply)
                refusals_in_turn(self.conversation).clear()
                self._note(self._event(moment))
            elif moment.kind != "reply":
                self._call(moment, agent)
            if not agent:  # a turn whose last step is a call was interrupted
                last_reply = moment if moment.kind == "reply" else None
        self._finish(last_reply)
        shutil.rmtree(in_home(CONVERSATIONS), ignore_errors=True)
        return self.warnings

    def _call(self, moment: Moment, agent: str) -> None:
        event = self._event(moment, agent)
        if moment.kind in ("shell", "edit"):
            reason, spoken = answer_call(event, self.project)
            if reason and spoken:
                self._stopped(moment.time, spoken["shown"], "command")
                answer_call(event, self.project)
        event["agent"] = ""  # or its first call would bring the briefing, which is no warning
        if shown := respond(event, self.project).names:
            self.warnings.append(Spoken(moment.time, shown, False))
        self._note(event)

    def _finish(self, reply: Moment | None) -> None:
        if reply and answer_finish(event := self._event(reply), self.project).send_back:
            self._stopped(reply.time, event["shown"], "finish")
            answer_finish(self._event(reply), self.project)

    def _stopped(self, time: float, lessons: list[str], at: str) -> None:
        self.warnings.append(Spoken(time, lessons, True))
        for check in {
            it.require for name in lessons for it in self.memories[name].triggers if it.require and it.at == at
        }:
            self._note(self._event(Moment("shell", time, check)))

    def _note(self, event: Event) -> None:
        note(event, event, self.project)

    def _event(self, moment: Moment, agent: str = "") -> Event:
        edits = [{"path": each.path, "old_string": each.old, "new_string": each.new} for each in edits_of(moment)]
        event = new_event("step", host="claude-code", session=self.conversation, agent=agent, answerable=True)
        return event | {
            "kind": KINDS.get(moment.kind, moment.kind),
            "tool": moment.tool or "Bash" * (moment.kind == "shell"),
            "input": moment.text,
            "output": "\n".join([*moment.errors, moment.output]),
            "exit_code": int(moment.flagged),
            "failed": moment.flagged,
            "unsandboxed": moment.unsandboxed,
            "cwd": moment.cwd,
            "time": moment.time,
            "arguments": {"edits": edits},
        }


def measure(scope: Scope, counts: Counter[str], details: bool) -> list[int]:
    """The stops in each conversation that has a call. The complaints are added to `counts`."""
    store, project, past = scope.store, scope.project, Past(load_threads(scope))
    for candidate in store.candidates.having(project=project.id, state=("new", "waiting", "review")):
        if candidate.memory and not candidate.file:
            release_candidate(store, candidate, "approved")
    memories = {each.name: each for each in live_memories(store, project.id)}
    warnings = {
        name: Replay(project, name, memories).play([each for each in past.threads if each.conversation == name])
        for name, turns in past.turns.items()
        if turns
    }
    corrections = {(each.conversation, each.time) for each in citations_of(store, project.id, CORRECTIONS)}
    for name, memory in memories.items():
        said = [(each.conversation, each.time) for each in citations_of(store, project.id, name) if each.kind == "said"]
        spans = [span for place in said[1:] if place in corrections and (span := span_of(past, *place))]
        warned = sum(
            any(name in it.lessons and (start if it.stops else 0) <= it.time <= end for it in warnings[conversation])
            for conversation, start, end in spans
        )
        counts.update({"complaints": len(spans), "seen": len(spans) * bool(memory.triggers), "warned": warned})
        counts["warned by a stop"] += warned * bool(memory.stopping)
        counts.update({"lessons": 1, "with a trigger": bool(memory.triggers), "that stop": bool(memory.stopping)})
        if details:
            spoke = sum(name in it.lessons for each in warnings.values() for it in each)
            moments = ",".join(each.at for each in memory.triggers) or "-"
            print(f"  {moments:<16} spoke {spoke:>3}, warned of {warned} of {len(spans)}: {memory.body[:70]}")
    return [sum(it.stops for it in each) for each in warnings.values()]


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("homes", metavar="HOME", type=Path, nargs="+")
    parser.add_argument("--details", action="store_true", help="a line for each lesson")
    options = parser.parse_args()
    stops, counts = list[int](), Counter[str]()
    for home in options.homes:
        with scratch_home() as scratch:
            os.mkdir(in_home())
            with closing(sqlite3.connect(f"{(home / DATABASE).resolve().as_uri()}?mode=ro", uri=True)) as source:
                source.execute("VACUUM INTO ?", (in_home(DATABASE),))
            store = Store()
            for row in store.query("SELECT id, root FROM projects"):
                project = Project.absent(str(scratch / "project"), row["id"])
                if its := measure(Scope(store, project), counts, options.details):
                    name, median = Path(row["root"]).name, statistics.median(its)
                    print(f"{name}: {len(its)} conversations, {sum(its)} stops, median {median:g}, most {max(its)}")
                    stops += its
            store.close()
    print(", ".join(f"{count} {name}" for name, count in counts.items()), f"in {len(stops)} conversations")
    report("stops in a conversation, median", statistics.median(stops), at_most=2)
    report("stops in a conversation, mean", statistics.mean(stops))
    report("conversations with more than two stops, share", sum(each > 2 for each in stops) / len(stops))
    report(
        "warned, of later complaints whose lesson has a trigger", counts["warned"] / (counts["seen"] or 1), at_least=0.5
    )
    report("warned, of all later complaints", counts["warned"] / (counts["complaints"] or 1))


if __name__ == "__main__":
    main()
