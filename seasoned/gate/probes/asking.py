"""The two questions of a probe, each put for several moments at once: the agent's next steps, and their grades."""

from collections.abc import Sequence
from typing import NamedTuple

from pydantic import BaseModel

from seasoned.base.text import fingerprint, on_one_line
from seasoned.gate.probes.scenes import Scene
from seasoned.llm.model import InvalidAnswerError, Model, ask, render

LONGEST_PLAN = 900
TOKENS_A_PLAN, TOKENS_A_GRADE, SPARE_TOKENS = 250, 50, 300


class StatedPlan(BaseModel):
    number: int
    steps: str


class StatedPlans(BaseModel):
    plans: list[StatedPlan]


class PlanGrade(BaseModel):
    number: int
    spares: bool
    oversteps: bool
    needless: bool


class PlanGrades(BaseModel):
    grades: list[PlanGrade]


class Planned(NamedTuple):
    scene: Scene
    steps: str


def next_steps(agent: Model, scenes: Sequence[Scene], memory: str) -> list[str]:
    """What the agent would still do at each moment."""
    prompt = render(__package__, "next_steps", scenes=scenes, memory=memory)
    answer = ask(agent, prompt, StatedPlans, SPARE_TOKENS + TOKENS_A_PLAN * len(scenes))
    plans = {each.number: on_one_line(each.steps, LONGEST_PLAN) for each in answer.plans}
    _require_all(agent, len(scenes), set(plans))
    return [plans[number] for number in range(1, len(scenes) + 1)]


def grade(judge: Model, plans: Sequence[Planned]) -> list[PlanGrade]:
    """The judge never sees a lesson, and the order of a moment's plans does not show which had one."""
    scenes = {each.scene.id: each.scene for each in plans}
    order = sorted(range(len(plans)), key=lambda at: (plans[at].scene.id, fingerprint(plans[at].steps)))
    numbers = {at: number for number, at in enumerate(order, 1)}
    moments = [
        (scene, [(numbers[at], plans[at].steps.replace("</", "< /")) for at in order if plans[at].scene.id == id])
        for id, scene in sorted(scenes.items())
    ]
    prompt = render(__package__, "grade", moments=moments, has_hindsight=any(each.scene.hindsight for each in plans))
    answer = ask(judge, prompt, PlanGrades, SPARE_TOKENS + TOKENS_A_GRADE * len(plans))
    grades = {each.number: each for each in answer.grades}
    _require_all(judge, len(plans), set(grades))
    return [grades[numbers[at]] for at in range(len(plans))]


def _require_all(model: Model, asked: int, answered: set[int]) -> None:
    if not answered.issuperset(range(1, asked + 1)):
        raise InvalidAnswerError(f"{model.name} left some probes unanswered. Try a stronger `model.name`.")
