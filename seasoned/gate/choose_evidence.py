"""Picks the cheapest kind of evidence that fits a lesson."""

from seasoned.checks.invocation import reaches_far
from seasoned.gate.wording import code_in, whole_text
from seasoned.memory.skill_file import PLACEHOLDER
from seasoned.recall.due import is_due_before_command
from seasoned.recall.lesson_text import SHORT
from seasoned.store.codes import EvidenceChoice
from seasoned.store.records import Candidate, Memory

MOST_LINES = 3  # more make a procedure, of which one action shows only the start


def fitting_evidence(candidate: Candidate) -> EvidenceChoice:
    memory = candidate.memory
    if candidate.rerun:
        return "rerun"
    if candidate.origin == "correction":
        return "own-rule"
    if not memory or candidate.action not in ("add", "edit") or candidate.file or candidate.origin == "teammate":
        return "broad"
    if len(memory.body) > SHORT or len(memory.body.strip().splitlines()) > MOST_LINES or memory.reference:
        return "broad"
    return "far-reaching" if any(map(_reaches_far, advised_code(memory))) else "one-decision"


def advised_code(memory: Memory) -> list[str]:
    """The commands and paths that a memory names, less those that its own trigger forbids."""
    named = [code for code in code_in(whole_text(memory)) if " " in code or "/" in code]
    return [code for code in named if not any(is_due_before_command(due, code) for due in memory.stopping)]


def _reaches_far(code: str) -> bool:
    return reaches_far(PLACEHOLDER.sub("name", code))
