"""One round of proposing: diagnose, take the most pressing thing that is due, and write one candidate."""

from collections.abc import Iterator

from seasoned.llm.model import InvalidAnswerError, Model
from seasoned.memory.store.records import Candidate
from seasoned.memory.store.store import Scope
from seasoned.reflect.context import DueProposal, ProposalContext
from seasoned.reflect.merge_skills import merges
from seasoned.reflect.new_query import ask_for_a_query
from seasoned.reflect.new_skill import new_skills, verified_procedures
from seasoned.reflect.repair_skill import distillations, skill_repairs

USELESS_ANSWERS = 3  # in one round
STUMPED_FACT = "stumped"  # subjects on which the model gave no valid answer, the latest last
MOST_STUMPED = 50


def propose(scope: Scope, proposer: Model, only_new_skills: bool = False) -> Candidate | None:
    """The one new candidate, saved. None, with no model call, when nothing is due."""
    faults: dict[str, InvalidAnswerError] = {}
    for _ in range(USELESS_ANSWERS):
        context = ProposalContext(scope, proposer)
        stumped: list[str] = scope.store.fact(scope.project.id, STUMPED_FACT, [])
        task = _next_task(new_skills(context) if only_new_skills else _due(context), stumped)
        if task is None or task.subject in faults:
            break
        ask_for_a_query(context)
        try:
            draft = task.write()
        except InvalidAnswerError as error:
            faults[task.subject] = error
            others = [each for each in stumped if each != task.subject]
            scope.store.set_fact(scope.project.id, STUMPED_FACT, [*others, task.subject][-MOST_STUMPED:])
            continue
        if candidate := context.record(task.subject, task.evidence, draft):
            return candidate
    if faults:
        raise faults.popitem()[1]
    return None


def _next_task(due: Iterator[DueProposal], stumped: list[str]) -> DueProposal | None:
    """A subject that stumped the model waits behind the others, which it would otherwise hold up for good."""
    waiting = []
    for task in due:
        if task.subject not in stumped:
            return task
        waiting.append(task)
    return min(waiting, key=lambda task: stumped.index(task.subject), default=None)


def _due(context: ProposalContext) -> Iterator[DueProposal]:
    """Repairs come first: a skill that misleads does harm, while a missing one only fails to help."""
    yield from filter(None, (repair.next_task() for repair in skill_repairs(context)))
    yield from distillations(context)
    yield from merges(context)
    yield from _by_diagnosis(context, list(verified_procedures(context)))


def _by_diagnosis(context: ProposalContext, tasks: list[DueProposal]) -> list[DueProposal]:
    """First the tasks whose evidence shows the most frequent symptoms."""
    findings = context.findings if len(tasks) > 1 else []

    def weight(task: DueProposal) -> tuple[float, int]:
        ids = {each.id for each in task.evidence}
        return sum(each.share * len(ids.intersection(each.episodes)) for each in findings), len(ids)

    return sorted(tasks, key=weight, reverse=True)
