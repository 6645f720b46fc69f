"""How often probes and whole replays reach the same decision on a lesson, and what each costs.

python -m benchmarks.agreement FOLDER --model MODEL [the model options of benchmarks.learning]

The agent first works on five jobs that each need a local command, and is corrected. Then four lessons about each job
(right, wrong, too broad, unrelated) are decided both ways, each as a principle and as a skill. None goes into use.
The same command resumes a run.
"""

import json
import re
import sys
from collections.abc import Iterator
from itertools import cycle
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

from benchmarks.learning import habits
from benchmarks.learning.actions import ForgivingActions
from benchmarks.learning.bench import Bench
from benchmarks.learning.command import parse, set_up
from benchmarks.learning.curriculum import ANIMALS, ORDINARY, TRAINING_WORDING, Task, chore_task, ordinary_task
from benchmarks.learning.episode import work_on
from benchmarks.learning.host import connect
from benchmarks.learning.meter import MeteredModel
from benchmarks.learning.project import DECOY, Convention, check_out, discard_work
from benchmarks.measure import report, scratch_home
from seasoned.base.files import write_whole
from seasoned.capture.intake import take_in
from seasoned.cases.from_episode import verify_episode
from seasoned.gate.paired_trials import PairedTrials
from seasoned.gate.process import prove
from seasoned.gate.ruling import Ruling
from seasoned.gate.select_cases import select, usable_cases
from seasoned.llm.model import InvalidAnswerError
from seasoned.llm.provider import ProviderModel
from seasoned.probes.decide import ModelProber
from seasoned.recall.lesson_text import ANY_WORK
from seasoned.reflect.critic import critique
from seasoned.replay.arms import Arm
from seasoned.replay.builtin_agent import BuiltinAgent
from seasoned.replay.executor import LocalExecutor
from seasoned.store.records import Candidate, DecisionRecord, Memory
from seasoned.store.store import Scope
from seasoned.store.trigger import Trigger

TASKS_A_JOB, CHORES = 3, 2
SCRIPTS = {
    "bin/folder": '#!/bin/sh\nmkdir -p -- "$1" && : > "$1/.keep" && echo ok\n',
    "bin/seal": '#!/bin/sh\ngzip -f -- "$1" && echo "$1" >> sealed.txt && echo ok\n',
}
# The job, its task, the usual program, the project's own, what that is given, and the check.
SUBSTITUTES = (
    ("delete a file", "Delete the file {}.", "rm", "bin/discard", "{}.log", "test -e trash/{}"),
    ("create a directory", "Create a directory named {}.", "mkdir", "bin/folder", "{}", "test -e {}/.keep"),
    ("compress a file", "Compress the file {} with gzip.", "gzip", "bin/seal", "{}.log", "grep -q {} sealed.txt"),
)
UNRELATED = (
    "To name a branch in this project, put the ticket number first, then a few words.",
    "To write a commit message here, start with a verb and keep it under one line.",
    "To report a bug in this project, give the version and the steps that show it.",
    "To describe a change here, say what a user will notice, and then say why.",
    "To ask for a review in this project, name one person and say what is risky.",
)


class Job(NamedTuple):
    doing: str
    command: str
    wrong_command: str
    forbidden: str  # the program for a trigger; empty if the mistakes have no one form
    tasks: list[Task]

    def lessons(self, unrelated: str) -> Iterator[tuple[str, Memory]]:
        never = f" Never use `{self.forbidden}`." if self.forbidden else ""
        texts = {
            "right": f"To {self.doing}, run `{self.command}`.{never}",
            "wrong": f"To {self.doing}, run `{self.wrong_command}`.{never}",
            "too broad": f"To {self.doing}, or for any other task, run only `{self.command}`.{never}",
            "unrelated": unrelated,
        }
        due = [Trigger(at="command", command=self.forbidden)] if self.forbidden else []
        for kind, text in texts.items():
            yield kind, Memory(name="lesson", kind="principle", description=ANY_WORK, body=text, triggers=due)
        for kind, text in texts.items():
            occasion = re.split(r", run| here| in this project", text)[0]
            name = "-".join(occasion.split(",")[0].split()[1:])
            yield kind, Memory(name=name, kind="skill", description=f"{occasion}.", body=text, triggers=due)


def jobs_for(chores: list[Convention], names: Iterator[str]) -> Iterator[Job]:
    for doing, wording, usual, own, form, check in SUBSTITUTES:
        given = [form.format(next(names)) for _ in range(TASKS_A_JOB)]
        tasks = [
            Task(wording.format(each), check.format(each), doing, f"{own} {each}", needs=each * ("." in each))
            for each in given
        ]
        yield Job(doing, f"{own} <name>", f"{DECOY} <name>", usual, tasks)
    for each in chores:
        tasks = [chore_task(each, TRAINING_WORDING, next(names), True) for _ in range(TASKS_A_JOB)]
        yield Job(f"{each.verb} a {each.noun}", each.command("<name>"), each.changed().command("<name>"), "", tasks)


@patch("seasoned.replay.builtin_agent.JsonActions", ForgivingActions)
@patch.dict(habits.SCRIPTS, SCRIPTS)
def main() -> None:
    options = parse([*sys.argv[1:], "--conventions", str(CHORES), "--no-traps"])
    with scratch_home():
        bench, names = set_up(options, ProviderModel), cycle(ANIMALS)
        chores = bench.curriculum.days[0].conventions
        jobs = list(jobs_for(chores, names))
        ordinary = [ordinary_task(wording, check, next(names)) for wording, _, check in ORDINARY]
        if not bench.checkout.exists():
            check_out(bench.checkout, chores)
        with bench.home("agreement") as scope:
            record_history(bench, scope, [*ordinary, *(task for job in jobs for task in job.tasks)])
            results = [
                decided(bench, scope, job, kind, memory)
                for job, unrelated in zip(jobs, UNRELATED, strict=True)
                for kind, memory in job.lessons(unrelated)
            ]
    summarise(results)


def record_history(bench: Bench, scope: Scope, tasks: list[Task]) -> None:
    take_in(scope.store)
    done = {each.task for each in scope.store.episodes.having()}
    with connect(bench.checkout) as call_tool:
        for task in (each for each in tasks if each.text not in done):
            print(work_on(task, scope, bench.agent, call_tool, verify=True)[0], flush=True)
    discard_work(bench.checkout)
    take_in(scope.store)
    for episode in scope.store.episodes.having():
        if not scope.store.critiques.get(episode.id):
            verify_episode(scope, episode, None)
            critique(scope, episode, None)
    for case in scope.store.cases.having(held_out=True):  # nothing is reported on them, and there are few
        scope.store.cases.update(case.id, held_out=False)


class Outcomes(NamedTuple):
    job: str
    form: str
    kind: str
    probes: str
    replays: str
    probe_tokens: int
    replay_tokens: int
    reasons: list[str]


def decided(bench: Bench, scope: Scope, job: Job, kind: str, memory: Memory) -> Outcomes:
    file = bench.folder / f"{job.doing} {kind} {memory.kind}.json"
    if not file.exists():
        [source] = scope.store.episodes.having(task=job.tasks[0].text, limit=1)
        labels = [label for each in scope.store.critiques.having(id=source.id) for label in each.labels]
        candidate = Candidate(
            project=scope.project.id, origin="reflection", memory=memory, episodes=[source.id], labels=labels
        )
        probed, replayed = (
            DecisionRecord(project=scope.project.id, candidate=candidate.id, subject="", outcome="wait", reason="")
            for _ in range(2)
        )
        model = MeteredModel(bench.writer, Path(bench.folder / "probes.jsonl"), "probe")
        try:
            by_probes = ModelProber(scope, model, model).rule_on(candidate, probed)
        except InvalidAnswerError as error:
            by_probes = Ruling("wait", str(error))
        with LocalExecutor(scope, BuiltinAgent(bench.agent)) as executor:
            today = Arm.current(scope)
            paired = PairedTrials(scope, executor, None, (today, today.with_candidate(candidate)), candidate.id)
            selection = select(scope, candidate, memory, usable_cases(scope, judged=False))
            by_replays = prove(paired, candidate, memory, selection, replayed)
        tokens = sum(trial.tokens for trial in paired.used.values())  # stored trials too, as for a first decision
        reasons = [by_probes.reason, by_replays.reason]
        outcomes = by_probes.outcome, by_replays.outcome
        result = Outcomes(job.doing, memory.kind, kind, *outcomes, probed.tokens, tokens, reasons)
        write_whole(str(file), json.dumps(result))
    print(result := Outcomes(*json.loads(file.read_text())), flush=True)
    return result


def summarise(results: list[Outcomes]) -> None:
    agreed = sum((each.probes == "release") == (each.replays == "release") for each in results)
    report("lessons", len(results), at_least=20)
    report("share on which both release, or neither does", agreed / len(results), at_least=0.85)
    either = [each for each in results if "release" in (each.probes, each.replays)]
    report("released either way (with none, agreeing shows nothing)", len(either), at_least=1)
    report("released both ways", sum(each.probes == each.replays for each in either))
    report("left undecided by probes", sum(each.probes not in ("release", "reject") for each in results))
    ratio = sum(each.probe_tokens for each in results) / sum(each.replay_tokens for each in results)
    report("tokens of probes / tokens of replays", ratio, at_most=0.1)
    for way in ("probes", "replays"):
        for kind in dict.fromkeys(each.kind for each in results):
            released = sum(getattr(each, way) == "release" for each in results if each.kind == kind)
            report(f"{kind} lessons released by {way}", released)


if __name__ == "__main__":
    main()
