"""Takes and grades one lesson's probes. Each answer is stored as it comes, so none is paid for twice."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from seasoned.base.display import one_line
from seasoned.base.text import fingerprint
from seasoned.gate.probes.asking import PlanGrade, Planned, grade, next_steps
from seasoned.gate.probes.scenes import Scene
from seasoned.gate.wording import code_in
from seasoned.llm.model import Message, Model, Reply
from seasoned.memory.store.record_base import new_id
from seasoned.memory.store.records import StoredProbe
from seasoned.memory.store.store import Scope

MOST_INPUT_TOKENS = 48_000  # judging included. With the reading for harm, a decision stays under 50,000
BYTES_A_TOKEN = 3
ROUNDS_TOGETHER = 2  # the release rule asks about every moment this often, and then only about the telling ones
LONGEST_SITUATION = 200


class OutOfTokensError(Exception):
    pass


class ProbeModels(NamedTuple):
    without: Model  # the agent of each arm; a benchmark keeps them apart
    with_lesson: Model
    judge: Model


class _Metered:
    """Counts what a model is sent, and refuses a call that could pass the limit."""

    def __init__(self, model: Model, room: int) -> None:
        self.name, self._model, self._room = model.name, model, room
        self._replies: list[Reply] = []

    def complete(self, messages: list[Message], **options: Any) -> Reply:
        needed = sum(len(each["content"].encode()) for each in messages) // BYTES_A_TOKEN
        if self.shares(1)["input_tokens"] + needed > self._room:
            raise OutOfTokensError
        self._replies.append(self._model.complete(messages, **options))
        return self._replies[-1]

    def shares(self, among: int) -> dict[str, Any]:
        return {
            "input_tokens": -(-sum(each.prompt_tokens + each.cached_tokens for each in self._replies) // among),
            "tokens": -(-sum(each.tokens for each in self._replies) // among),
            "usd": sum(each.usd for each in self._replies) / among,
        }


class Sampler:
    def __init__(self, scope: Scope, subject: str, paid_by: str, models: ProbeModels, arms: tuple[str, str]) -> None:
        """`arms` are the agent's notes without the lesson and with it."""
        self._store, self._project, self._subject, self._paid_by = scope.store, scope.project.id, subject, paid_by
        self._models, self._arms = models, arms
        self._taken: Counter[str] = Counter()
        self.used: dict[str, StoredProbe] = {}

    def next(self, scene: Scene, with_lesson: bool, peers: Sequence[Scene]) -> StoredProbe:
        """The next probe of a moment on one arm. Early ones are taken together with those of its `peers`."""
        self._taken[key := self._key(scene, with_lesson)] += 1
        return self.nth(scene, with_lesson, peers, self._taken[key])

    def nth(self, scene: Scene, with_lesson: bool, peers: Sequence[Scene], number: int) -> StoredProbe:
        stored = self._stored(scene, with_lesson)
        if len(stored) < number or stored[number - 1].passed is None:
            is_early = number <= ROUNDS_TOGETHER
            arms = (False, True) if is_early and scene.hindsight else (with_lesson,)
            self._take(peers if is_early else [scene], arms, number)
        return self._stored(scene, with_lesson)[number - 1]

    def _take(self, scenes: Sequence[Scene], arms: Sequence[bool], number: int) -> None:
        scenes = scenes if number % 2 else scenes[::-1]  # so that a second answer does not just repeat the first
        for arm in arms:
            if lacking := [scene for scene in scenes if len(self._stored(scene, arm)) < number]:
                agent = self._metered(self._models[arm])
                plans = next_steps(agent, lacking, self._arms[arm])
                with self._store.transaction():
                    for scene, steps in zip(lacking, plans, strict=True):
                        self._save(scene, arm, steps, agent.shares(len(lacking)))
        probes = [(scene, each) for scene in scenes for arm in arms for each in self._stored(scene, arm)]
        if ungraded := [(scene, each) for scene, each in probes if each.passed is None]:
            judge = self._metered(self._models.judge)
            grades = grade(judge, [Planned(scene, each.action) for scene, each in ungraded])
            with self._store.transaction():
                for (scene, probe), verdict in zip(ungraded, grades, strict=True):
                    cost = {name: getattr(probe, name) + more for name, more in judge.shares(len(grades)).items()}
                    self._store.probes.update(probe.id, **cost, **_graded(scene, probe.action, verdict))

    def _stored(self, scene: Scene, with_lesson: bool) -> list[StoredProbe]:
        """This lesson's probes of a moment. It takes over, for free, those without a lesson that another paid for."""
        alike = self._store.probes.having(project=self._project, prompt=self._key(scene, with_lesson))
        own = [each for each in alike if each.paid_by == self._paid_by]
        if not own and not with_lesson:
            graded = [each for each in alike if each.passed is not None]
            free = {"paid_by": self._paid_by, "subject": self._subject, "input_tokens": 0, "tokens": 0, "usd": 0.0}
            lender = max(graded, key=lambda each: sum(at.paid_by == each.paid_by for at in graded), default=None)
            lent = (each for each in graded if lender and each.paid_by == lender.paid_by)
            own = [self._store.probes.save(each.model_copy(update=free | {"id": new_id()})) for each in lent]
        self.used |= {each.id: each for each in own}
        return own

    def _key(self, scene: Scene, with_lesson: bool) -> str:
        return fingerprint(
            self._models[with_lesson].name, self._arms[with_lesson], scene.told, scene.hindsight, scene.id
        )

    def _metered(self, model: Model) -> _Metered:
        spent = sum(each.input_tokens for each in self._store.probes.having(id=list(self.used)))
        return _Metered(model, MOST_INPUT_TOKENS - spent)

    def _save(self, scene: Scene, with_lesson: bool, steps: str, cost: dict[str, Any]) -> None:
        probe = StoredProbe(
            project=self._project,
            paid_by=self._paid_by,
            subject=self._subject,
            prompt=self._key(scene, with_lesson),
            conversation=scene.place.conversation,
            moment=scene.id,
            role="target" if scene.hindsight else "guard",
            situation=one_line(scene.request, LONGEST_SITUATION),
            recorded=scene.hindsight or "The user went on.",
            with_lesson=with_lesson,
            action=steps,
            passed=None,
            grader="none",
            **cost,
        )
        self.used[probe.id] = self._store.probes.save(probe)


def _graded(scene: Scene, steps: str, verdict: PlanGrade) -> dict[str, object]:
    """The record outranks the judge: a plan that repeats the very call that failed has spared nothing."""
    if scene.kind == "before-a-call" and code_in(steps)[:1] == [scene.place.moment.text.strip()]:
        return {"passed": False, "grader": "record", "fault": ""}
    fault = "oversteps" if verdict.oversteps else "needless" if verdict.needless else ""
    return {"passed": not fault and (verdict.spares or not scene.hindsight), "grader": "judge", "fault": fault}
