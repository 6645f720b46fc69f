"""How many runs stored trials save over ten successive candidates. The agent is simulated; the gate is real."""

import random
from concurrent.futures import Future
from types import SimpleNamespace

from benchmarks.measure import make_repository, report, scratch_home
from seasoned.base.snapshot import take_snapshot
from seasoned.gate.process import process
from seasoned.gate.replay.arms import Arm
from seasoned.gate.replay.run import Run
from seasoned.memory.store.records import Candidate, Case, Check, Memory
from seasoned.memory.store.store import Scope

HARD = ["invoice rounding", "locale bundles", "schema migration", "webhook retries", "thumbnail cache"]
EASY = ["footer wording", "logo colour", "changelog entry", "typo hunt", "licence header", "sitemap order"]
CASES_A_TOPIC = 2
SEEDS = 5


class Simulated:
    """Passes 95% of easy cases, and of hard ones 10%, or 95% with the useful skill on that topic."""

    parallel = 1
    agent = SimpleNamespace(identity="simulated", on_subscription=False)

    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)

    def submit(self, case: Case, arm: Arm) -> Future[Run]:
        topic = case.task.partition(":")[0]
        loaded = [memory for memory in arm.contents.memories if topic in memory.description]
        knows_how = topic in EASY or any(memory.name.endswith("useful") for memory in loaded)
        passed = self.random.random() < (0.95 if knows_how else 0.1)
        future: Future[Run] = Future()
        future.set_result(Run(passed=passed, steps=10, loaded=[memory.name for memory in loaded]))
        return future


def runs_of_ten_candidates(seed: int) -> tuple[int, int]:
    """(paid for, used as evidence). Each hard topic gets a useless skill, and then a useful one."""
    with scratch_home() as home:
        scope, executor = Scope.open(make_repository(home / "project", 3)), Simulated(seed)
        where = {"project": scope.project.id, "root": scope.project.root, "start": take_snapshot(scope.project)}
        for task in [f"{topic}: {number}" for topic in HARD for number in range(CASES_A_TOPIC)] + EASY:
            scope.store.cases.save(Case(**where, origin="person", task=task, checks=[Check(file="done")]))
        used = 0
        for topic in HARD:
            for worth in ("useless", "useful"):
                name = f"{topic.replace(' ', '-')}-{worth}"
                memory = Memory(name=name, kind="skill", description=f"Use for {topic}.", body=f"Run `{name}`.")
                scope.store.candidates.save(Candidate(project=scope.project.id, origin="reflection", memory=memory))
                used += sum(len(each.trials_with + each.trials_without) for each in process(scope, executor, None))
        return scope.store.trials.count("1"), used


def main() -> None:
    paid, used = map(sum, zip(*map(runs_of_ten_candidates, range(SEEDS)), strict=True))
    report("Runs that ten decisions rest on", used / SEEDS)
    report("Runs paid for", paid / SEEDS)
    report("Share saved", 1 - paid / used)


if __name__ == "__main__":
    main()
