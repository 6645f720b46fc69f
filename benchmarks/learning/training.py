"""An arm's days of work, each followed by Seasoned's own round of learning."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

from pydantic import BaseModel

from benchmarks.learning.bench import Bench
from benchmarks.learning.episode import work_on
from benchmarks.learning.host import connect
from benchmarks.learning.meter import MeteredModel
from benchmarks.learning.project import check_out, discard_work
from seasoned.base.errors import SeasonedError
from seasoned.base.files import write_whole
from seasoned.capture.intake import take_in
from seasoned.gate import inbox
from seasoned.llm.model import Model
from seasoned.replay.builtin_agent import BuiltinAgent
from seasoned.replay.executor import Executor, LocalExecutor
from seasoned.store.settings import Role
from seasoned.store.store import Scope
from seasoned.worker.backends import Backends
from seasoned.worker.round import Round


@dataclass(frozen=True)
class Policy:
    gated: bool = True  # else a person approves whatever is proposed
    verified: bool = True  # else the agent never calls verify_subtask
    switched_off: str = ""  # a source of proposals


POLICIES = {
    "gate": Policy(),
    "let-in": Policy(gated=False),
    "no-verifier": Policy(verified=False),
    "no-widening": Policy(switched_off="seasoned.reflect.propose.new_skills"),
    "no-deepening": Policy(switched_off="seasoned.reflect.propose.skill_repairs"),
}


class Progress(BaseModel):
    episodes: int = 0
    said: list[str] = []  # the user's corrections
    releases: list[int] = []  # how many there were at the end of each finished day

    @classmethod
    def load(cls, folder: Path) -> "Progress":
        file = folder / "progress.json"
        return cls.model_validate_json(file.read_bytes()) if file.exists() else cls()

    def save(self, folder: Path) -> None:
        write_whole(str(folder / "progress.json"), self.model_dump_json())


class MeteredBackends(Backends):
    def __init__(self, scope: Scope, bench: Bench, arm: str) -> None:
        super().__init__(scope)
        self._bench, self._gated, self._log = bench, POLICIES[arm].gated, bench.folder / arm / "learning.jsonl"

    def model(self, role: Role, purpose: str = "") -> Model | None:
        if role == "judge" or (role == "critic" and not self._bench.with_critic) or (purpose and not self._gated):
            return None
        return MeteredModel(self._bench.writer, self._log, purpose or role)

    @contextmanager
    def executor(self, command: str | None = None) -> Iterator[Executor | None]:
        with LocalExecutor(self.scope, BuiltinAgent(MeteredModel(self._bench.agent, self._log, "replay"))) as executor:
            yield executor if self._gated else None


def train(bench: Bench, arm: str, number: int) -> None:
    """Do what is left of one day, counting from 0."""
    folder, policy, days = bench.folder / arm, POLICIES[arm], bench.curriculum.days
    if number < len((progress := Progress.load(folder)).releases):
        return
    check_out(bench.checkout, days[number].conventions)
    with bench.home(arm) as scope:
        with connect(bench.checkout) as call_tool:
            for task in days[number].tasks[progress.episodes - sum(len(day.tasks) for day in days[:number]) :]:
                account, said = work_on(task, scope, bench.agent, call_tool, policy.verified)
                print(f"{arm}: {account}", flush=True)
                progress.said += said
                progress.episodes += 1
                progress.save(folder)
        discard_work(bench.checkout)
        _learn(MeteredBackends(scope, bench, arm), policy)
        progress.releases.append(scope.store.releases.count("project = ?", scope.project.id))
        progress.save(folder)


def _learn(backends: Backends, policy: Policy) -> None:
    """Rounds of learning, until one proposes nothing more."""
    scope, proposed = backends.scope, -1
    take_in(scope.store)
    with ExitStack() as switches:
        if policy.switched_off:
            switches.enter_context(patch(policy.switched_off, return_value=[]))
        while proposed < (proposed := scope.store.candidates.count("project = ?", scope.project.id)):
            report = Round(backends, asked=True).run()
            for decision in report.decisions if policy.gated else []:
                print(f"  {decision.outcome} {decision.subject}: {decision.reason}", flush=True)
            for problem in report.problems:
                print(f"  problem: {problem}", flush=True)
            _approve(scope, only_own_rules=policy.gated)


def _approve(scope: Scope, only_own_rules: bool) -> None:
    """The simulated user keeps what they said themselves, and the triggers for it. They read nothing else."""
    for candidate in inbox.waiting(scope):
        is_own = candidate.origin in ("correction", "history") or candidate.reason_code == "trigger-offered"
        if only_own_rules and not is_own:
            continue
        try:
            inbox.approve(scope, candidate)
        except SeasonedError as error:
            inbox.reject(scope, candidate, str(error))
