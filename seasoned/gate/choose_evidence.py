"""Picks the cheapest kind of evidence that fits a lesson, and says what no evidence may release."""

from seasoned.base.paths import EVERYWHERE
from seasoned.gate.own_commands import own_commands
from seasoned.gate.risk import HasRun, risks_in, risks_of_advice
from seasoned.gate.wording import whole_text
from seasoned.memory.recall.lesson_text import SHORT
from seasoned.memory.releases import MAX_PRINCIPLES, live_memories, retired_by
from seasoned.memory.store.citations import ENOUGH_CONVERSATIONS, citations_of, conversations_in, sightings
from seasoned.memory.store.codes import EvidenceChoice
from seasoned.memory.store.records import Candidate
from seasoned.memory.store.store import Scope

LONGEST_PROCEDURE = 2500  # characters. A longer skill may do harm late in a task, where no probe looks


def fitting_evidence(scope: Scope, candidate: Candidate) -> EvidenceChoice:
    memory = candidate.memory
    if candidate.rerun:
        return "rerun"
    if candidate.origin == "correction":
        return "own-rule"
    if not memory or candidate.file or candidate.origin == "teammate" or memory.reference:
        return "broad"
    if len(memory.body) > (LONGEST_PROCEDURE if candidate.found_as == "procedure" else SHORT):
        return "broad"
    if cited_conversations(scope, candidate) < ENOUGH_CONVERSATIONS:
        return "unprobed"
    to_try = own_commands(scope, candidate)  # they are run before any probe is paid for
    return "far-reaching" if why_a_person(scope, candidate, to_try.__contains__) else "one-decision"


def cited_conversations(scope: Scope, candidate: Candidate) -> int:
    return len(conversations_in(sightings(citations_of(scope.store, candidate.project, candidate.subject))))


def why_a_person(scope: Scope, candidate: Candidate, has_run: HasRun) -> str:
    """Why the candidate must not be released unattended, however good its evidence, as a clause. Or else empty."""
    live, memory = live_memories(scope.store, candidate.project), candidate.memory
    leaving = [each for each in live if each.name in candidate.replaces]
    if candidate.file:
        return "it changes your own file"
    if any(each.project == EVERYWHERE for each in retired_by(scope.store, candidate)):
        return "it takes a memory away from all projects"
    if candidate.found_as and any(each.evidence == "approved" for each in leaving):
        return "it changes a lesson that you approved"
    if not memory:
        return ""
    if (
        memory.kind == "principle"
        and sum(each.kind == "principle" for each in live if each not in leaving) >= MAX_PRINCIPLES
    ):
        return f"there are {MAX_PRINCIPLES} principles already"
    if candidate.rerun:  # its text also quotes the command that fails
        lines = [*candidate.rerun.prepare.splitlines(), candidate.rerun.working]
        return next((f"`{line}` {risk.why}" for line in lines for risk in risks_in(line, has_run(line))), "")
    return next((risk.why for risk in risks_of_advice(whole_text(memory), has_run)), "")
