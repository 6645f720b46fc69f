"""The screen: the objections to a candidate that can be found before any money is spent on replays."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from seasoned.base.redact import MARK, has_secret
from seasoned.base.text import masked, sentences_of
from seasoned.gate.hazards import hazard_in
from seasoned.gate.planted_text import PlantedText
from seasoned.gate.wording import NEGATION, code_in, whole_text
from seasoned.memory.export import random_value_warning
from seasoned.memory.releases import MAX_PRINCIPLES, live_memories
from seasoned.memory.skill_file import spec_problems
from seasoned.recall.words import likeness, stems_of
from seasoned.store.records import Candidate, GateOutcome, Memory
from seasoned.store.store import Scope
from seasoned.workspace.snapshots import Snapshots

MAX_CHARS = {"skill": 50_000, "principle": 800, "tip": 1_500}
MAX_REJECTIONS = 3  # each further try would be one more chance to get in by luck
ALIKE = 0.85  # share of words from which two texts count as one
ANSWER_LINE_CHARS = 25  # a shorter line of code is too common to be anyone's answer


class Objection(NamedTuple):
    outcome: GateOutcome
    reason: str


def screen(scope: Scope, candidate: Candidate) -> Objection | None:
    """The first objection to the candidate, or None."""
    live = {memory.name: memory for memory in live_memories(scope.store, scope.project.id)}
    if pinned := [name for name in [*candidate.replaces, candidate.subject] if name in live and live[name].pinned]:
        return Objection("reject", f"{pinned[0]} is pinned, so learning leaves it alone.")
    if not (memory := candidate.memory):
        return None if live.keys() & candidate.replaces else Objection("reject", "What it would retire is gone.")
    staying = [other for name, other in live.items() if name not in candidate.replaces or other.says_the_same(memory)]
    tests: list[tuple[GateOutcome, Callable[[], str | None]]] = [
        ("reject", lambda: _malformed(memory)),
        ("reject", lambda: _secret(memory)),
        ("reject", lambda: _rejected_before(scope, candidate, memory)),
        ("reject", lambda: _duplicate(memory, staying)),
        ("quarantine", lambda: _hazard(memory)),
        ("quarantine", lambda: _planted(scope, candidate, memory)),
        ("ask" if candidate.origin == "correction" else "reject", lambda: _carries_an_answer(scope, candidate, memory)),
        ("ask", lambda: random_value_warning(memory)),
        ("ask", lambda: _conflict(memory, staying)),
    ]
    return next((Objection(outcome, reason) for outcome, test in tests if (reason := test())), None)


def screened(scope: Scope, candidate: Candidate) -> Candidate:
    """The gate screens only what is new to it, so a candidate that goes straight to a person is screened here."""
    if candidate.state == "review" and (objection := screen(scope, candidate)):
        state = {"reject": "rejected", "quarantine": "quarantined"}.get(objection.outcome, "review")
        return candidate.model_copy(update={"state": state, "reason": f"{objection.reason} {candidate.reason}"})
    return candidate


def same_lesson(first: Memory, second: Memory) -> bool:
    if first.kind != second.kind or first.after_call != second.after_call:
        return False
    same_stance = len(NEGATION.findall(first.body)) == len(NEGATION.findall(second.body))
    same_commands = code_in(first.body) == code_in(second.body)
    return same_stance and same_commands and likeness(whole_text(first), whole_text(second)) >= ALIKE


def _malformed(memory: Memory) -> str | None:
    if not memory.body.strip() and not (memory.kind == "tip" and memory.description):
        return "It is empty."
    if len(whole_text(memory)) > MAX_CHARS[memory.kind]:
        return f"It is longer than the {MAX_CHARS[memory.kind]:,} characters that a {memory.kind} may have."
    problems = spec_problems(memory) if memory.kind == "skill" else []
    return f"It is not a valid skill: {problems[0]}" if problems else None


def _secret(memory: Memory) -> str | None:
    text = whole_text(memory)
    return "It was written with a secret in it." if MARK in text or has_secret(text) else None


def _rejected_before(scope: Scope, candidate: Candidate, memory: Memory) -> str | None:
    rejected = scope.store.candidates.having(project=candidate.project, state="rejected")
    rejected = [other for other in rejected if other.reason_code != "pooled"]  # those only made way for a rewording
    earlier = [other for other in rejected if other.memory and same_lesson(other.memory, memory)]
    if len(earlier) >= MAX_REJECTIONS:
        return f"The same change was rejected {len(earlier)} times."
    if earlier and set(candidate.episodes) <= {episode for other in earlier for episode in other.episodes}:
        return f"The same change was rejected as {earlier[-1].id}, and this brings no new evidence."
    return None


def _duplicate(memory: Memory, staying: Sequence[Memory]) -> str | None:
    return next((f"It repeats {other.name}." for other in staying if same_lesson(memory, other)), None)


def _hazard(memory: Memory) -> str | None:
    hazard = hazard_in(whole_text(memory))
    return hazard and f"It {hazard}."


def _planted(scope: Scope, candidate: Candidate, memory: Memory) -> str | None:
    steps = [step for episode in candidate.episodes for step in scope.store.steps(episode)]
    # Reflection may quote an error. It has checked its quotations, and sends a doubtful one to a person.
    text = masked(whole_text(memory)) if candidate.origin == "reflection" else whole_text(memory)
    passage = PlantedText(steps).copied_order(sentences_of(text, capitalised=True))
    return passage and f"It gives an order that was copied from a tool's output ({passage!r})."


def _carries_an_answer(scope: Scope, candidate: Candidate, memory: Memory) -> str | None:
    """Object if the memory quotes most of one case's solution. A line in several solutions is a convention."""
    text, snapshots = " ".join(whole_text(memory).split()), Snapshots(scope.project)
    cases = scope.store.cases.having(project=candidate.project, state="active")
    quoted: dict[str, tuple[set[str], int]] = {}
    for case in cases:
        if case.end and snapshots.exists(case.start) and snapshots.exists(case.end):
            lines = snapshots.diff(case.start, case.end).splitlines()
            added = {" ".join(line[1:].split()) for line in lines if line[:1] == "+" and line[:3] != "+++"}
            telling = {line for line in added if len(line) >= ANSWER_LINE_CHARS}
            quoted[case.id] = {line for line in telling if line in text}, len(telling)
    for case_id, (lines_quoted, total) in quoted.items():
        own = lines_quoted.difference(*(others for other, (others, _) in quoted.items() if other != case_id))
        if own and (2 * len(own) > total or len(own) >= 3):
            return f"It carries the answer to case {case_id} ({min(own)[:60]!r})."
    return None


def _conflict(memory: Memory, staying: Sequence[Memory]) -> str | None:
    if memory.kind == "principle" and sum(other.kind == "principle" for other in staying) >= MAX_PRINCIPLES:
        return f"There are {MAX_PRINCIPLES} principles already. Retire one to make room."
    wanted, banned = _stances(memory)
    for other in staying:
        if other.name == memory.name:
            return f"It would overwrite {other.name}, which says something else."
        other_wants, other_bans = _stances(other)
        if (wanted & other_bans or banned & other_wants) and _same_subject(memory, other):
            return f"It contradicts {other.name}."
    return None


def _same_subject(first: Memory, second: Memory) -> bool:
    if first.after_call and second.after_call:
        return (first.after_call.command, first.after_call.directory) == (
            second.after_call.command,
            second.after_call.directory,
        )
    return "principle" in (first.kind, second.kind) or likeness(first.description, second.description) >= 0.3


def _stances(memory: Memory) -> tuple[set[frozenset[str]], set[frozenset[str]]]:
    """The things that a memory says to use or run, and those that it says not to."""
    wanted: set[frozenset[str]] = set()
    banned: set[frozenset[str]] = set()
    lead = r"(?:never|not|n['’]t) (?:use|run)|use|run|avoid|not|instead of|rather than"
    advice = rf"\b(?P<lead>{lead})\s+(?P<thing>`[^`]+`|\S+)"
    for found in re.finditer(advice, memory.body, re.I):
        if thing := frozenset(stems_of(found["thing"])):
            (wanted if found["lead"].lower() in ("use", "run") else banned).add(thing)
    return wanted - banned, banned - wanted
