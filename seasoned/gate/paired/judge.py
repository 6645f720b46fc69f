"""Compares two runs of a case that has only a rubric: blind, and in both orders."""

from collections.abc import Callable
from typing import Any, Literal

from pydantic import BaseModel

from seasoned.llm.budget import Cost
from seasoned.llm.model import Message, Model, Reply, ask, render
from seasoned.memory.store.records import JUDGING_FACT, Case, StoredTrial, actions
from seasoned.memory.store.store import Scope
from seasoned.memory.store.trials import judgement, save_judgement

STEP_CHARS = 400


class JudgeAnswer(BaseModel):
    reason: str
    better: Literal["A", "B", "tie"]


class MeteredJudge:
    """Adds each answer's cost, as it comes, to the account of the candidate or command that it judges for."""

    def __init__(self, scope: Scope, model: Model, paid_by: str) -> None:
        self.name, self._scope, self._model, self._paid_by = model.name, scope, model, paid_by

    def complete(self, messages: list[Message], **options: Any) -> Reply:
        reply, store = self._model.complete(messages, **options), self._scope.store
        with store.transaction():
            usd, tokens, _ = judging_cost(self._scope, self._paid_by)
            store.set_fact(
                self._scope.project.id, JUDGING_FACT + self._paid_by, [usd + reply.usd, tokens + reply.tokens]
            )
        return reply


def judging_cost(scope: Scope, paid_by: str) -> Cost:
    return Cost(*scope.store.fact(scope.project.id, JUDGING_FACT + paid_by, []))


def stored_preference(scope: Scope, first: StoredTrial, second: StoredTrial) -> int | None:
    return 0 if first.id == second.id else judgement(scope.store, first.id, second.id)


def compare(scope: Scope, judge: Model, case: Case, first: StoredTrial, second: StoredTrial) -> None:
    """Store the judge's `preference` between two runs."""
    room = scope.settings.model.context_chars // 2

    def prompt(a: str, b: str) -> str:
        return render(__package__, "judge", task=case.task, rubric=case.rubric, attempts={"A": a, "B": b})

    preferred = preference(judge, prompt, _account(first, room), _account(second, room))
    save_judgement(scope.store, first.id, second.id, preferred)


def preference(judge: Model, prompt: Callable[[str, str], str], first: str, second: str) -> int:
    """1 if the judge prefers the second text in both orders, -1 if the first, and else 0."""
    if (one := ask(judge, prompt(first, second), JudgeAnswer).better) == "tie":
        return 0  # the other order could not change that
    return {("B", "A"): 1, ("A", "B"): -1}.get((one, ask(judge, prompt(second, first), JudgeAnswer).better), 0)


def _account(trial: StoredTrial, room: int) -> str:
    """Describe a run for the judge, without the names of memories, which would give its arm away."""
    taken = actions(trial.transcript)
    steps = "\n".join(f"{step.tool}: {step.input[:STEP_CHARS]} -> {step.output[:STEP_CHARS]}" for step in taken)
    parts = {"Steps": steps, "Changes to files": trial.diff, "Final message": trial.final_message}
    text = "\n".join(f"{title}:\n{part[: room // len(parts)] or '(none)'}" for title, part in parts.items())
    for name in trial.shown + trial.loaded:
        text = text.replace(name, "")
    return text
