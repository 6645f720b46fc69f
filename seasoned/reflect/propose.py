"""One round of proposing: diagnose, take the most pressing thing that is due, and write one candidate."""

from collections.abc import Iterator

from seasoned.llm.model import InvalidAnswerError, Model
from seasoned.reflect.context import Desk, Task
from seasoned.reflect.diagnosis import ask_for_a_query, diagnose
from seasoned.reflect.new_skill import new_skills
from seasoned.reflect.principles import principles, tool_notes
from seasoned.reflect.repair_skill import ladders, merges
from seasoned.store.records import Candidate
from seasoned.store.store import Scope

USELESS_ANSWERS = 3  # in one round
STUMPED_FACT = "stumped"  # subjects on which the model gave no valid answer, the latest last
MOST_STUMPED = 50


def propose(scope: Scope, proposer: Model) -> Candidate | None:
    """The one new candidate, saved. None, with no model call, when nothing is due."""
    faults: dict[str, InvalidAnswerError] = {}
    for _ in range(USELESS_ANSWERS):
        desk = Desk(scope, proposer)
        stumped: list[str] = scope.store.fact(scope.project.id, STUMPED_FACT, [])
        task = _next_task(desk, stumped)
        if task is None or task.subject in faults:
            break
        ask_for_a_query(desk)
        try:
            candidate = task.write()
        except InvalidAnswerError as error:
            faults[task.subject] = error
            others = [each for each in stumped if each != task.subject]
            scope.store.set_fact(scope.project.id, STUMPED_FACT, [*others, task.subject][-MOST_STUMPED:])
            continue
        desk.record(task.subject, task.evidence, candidate)
        if candidate:
            return candidate
    if faults:
        raise faults.popitem()[1]
    return None


def _next_task(desk: Desk, stumped: list[str]) -> Task | None:
    """A subject that stumped the model waits behind the others, which it would otherwise hold up for good."""
    waiting = []
    for task in _due(desk):
        if task.subject not in stumped:
            return task
        waiting.append(task)
    return min(waiting, key=lambda task: stumped.index(task.subject), default=None)


def _due(desk: Desk) -> Iterator[Task]:
    """Repairs come first: a skill that misleads does harm, while a missing one only fails to help."""
    climbing = ladders(desk)
    yield from filter(None, (ladder.next_task() for ladder in climbing))
    yield from merges(desk)
    held = {each.id for ladder in climbing if not ladder.exhausted for each in ladder.blames}
    for tasks in (new_skills(desk, held), principles(desk), tool_notes(desk)):
        yield from _by_diagnosis(desk, list(tasks))


def _by_diagnosis(desk: Desk, tasks: list[Task]) -> list[Task]:
    """First the tasks whose evidence shows the most frequent symptoms."""
    findings = diagnose(desk.scope).findings if len(tasks) > 1 else []

    def weight(task: Task) -> tuple[float, int]:
        ids = {each.id for each in task.evidence}
        return sum(each.share * len(ids.intersection(each.episodes)) for each in findings), len(ids)

    return sorted(tasks, key=weight, reverse=True)
