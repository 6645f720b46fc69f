"""Takes and grades one lesson's probes. Each is stored as it ends, and none is paid for twice."""

from collections import Counter
from typing import Any

from seasoned.base.display import one_line
from seasoned.base.text import fingerprint
from seasoned.llm.model import Message, Model, Reply, ask
from seasoned.probes.actions import ProbeAnswer
from seasoned.probes.grade import ProbeGrade, grade
from seasoned.probes.scene import Scene, prompt_for
from seasoned.store.records import Memory, StoredProbe
from seasoned.store.store import Scope

MOST_INPUT_TOKENS = 150_000  # for one lesson, judging included
ROOM_FOR_ONE = 8000  # a probe and its two judgements
ACTION_TOKENS = 600
LONGEST_SITUATION = 200


class OutOfTokensError(Exception):
    pass


class _Counted:
    def __init__(self, model: Model, replies: list[Reply]) -> None:
        self.name, self._model, self._replies = model.name, model, replies

    def complete(self, messages: list[Message], **options: Any) -> Reply:
        self._replies.append(self._model.complete(messages, **options))
        return self._replies[-1]


class Sampler:
    def __init__(
        self, scope: Scope, memory: Memory, paid_by: str, models: tuple[Model, Model], arms: list[Scope]
    ) -> None:
        """`models` are the agent and the judge. `arms` serve memory without the lesson and with it."""
        self._scope, self._memory, self._paid_by, self._models, self._arms = scope, memory, paid_by, models, arms
        self.stored = scope.store.probes.having(project=scope.project.id, paid_by=paid_by)
        self.used: dict[str, StoredProbe] = {}
        self._prompts: dict[tuple[str, bool], str] = {}
        self._taken: Counter[str] = Counter()

    def start_over(self) -> None:
        """The next probes are the stored ones again, from the first."""
        self._taken.clear()

    def is_reached(self, scene: Scene) -> bool:
        """Whether the lesson would have been delivered by this moment."""
        return self._prompt(scene, True) != self._prompt(scene, False)

    def next(self, scene: Scene, is_target: bool, with_lesson: bool) -> StoredProbe:
        prompt = self._prompt(scene, with_lesson)
        key = fingerprint(self._models[0].name, prompt, scene.cut.id, is_target, with_lesson, self._memory.stopping)
        earlier = [each for each in self.stored if each.prompt == key]
        self._taken[key] += 1
        if self._taken[key] > len(earlier):
            earlier.append(self._new(scene, is_target, with_lesson, key, earlier))
        probe = earlier[self._taken[key] - 1]
        return self.used.setdefault(probe.id, probe)

    def _prompt(self, scene: Scene, with_lesson: bool) -> str:
        if (key := (scene.cut.id, with_lesson)) not in self._prompts:
            self._prompts[key] = prompt_for(scene, self._arms[with_lesson])
        return self._prompts[key]

    def _new(self, scene: Scene, is_target: bool, with_lesson: bool, key: str, alike: list[StoredProbe]) -> StoredProbe:
        if sum(each.input_tokens for each in self.stored) + ROOM_FOR_ONE > MOST_INPUT_TOKENS:
            raise OutOfTokensError
        replies: list[Reply] = []
        agent, judge = (_Counted(model, replies) for model in self._models)
        answer = ask(agent, self._prompt(scene, with_lesson), ProbeAnswer, ACTION_TOKENS)
        graded = (ProbeGrade(each.passed, each.grader) for each in alike if each.action == str(answer))
        passed, grader = next(graded, None) or grade(self._memory, scene, answer, is_target, judge)
        probe = StoredProbe(
            project=self._scope.project.id,
            paid_by=self._paid_by,
            subject=self._memory.name,
            prompt=key,
            conversation=scene.cut.conversation,
            moment=scene.cut.id,
            role="target" if is_target else "guard",
            situation=one_line(scene.prompts[-1], LONGEST_SITUATION),
            recorded=str(scene.recorded),
            with_lesson=with_lesson,
            action=str(answer),
            passed=passed,
            grader=grader,
            input_tokens=sum(each.prompt_tokens for each in replies),
            tokens=sum(each.tokens for each in replies),
            usd=sum(each.usd for each in replies),
        )
        self.stored.append(self._scope.store.probes.save(probe))
        return probe
