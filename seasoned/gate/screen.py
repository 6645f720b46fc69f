"""The screen: the objections to a candidate that can be found before any money is spent on replays."""

from collections.abc import Callable, Sequence
from functools import cache

from seasoned.base.redact import MARK, has_secret
from seasoned.base.text import masked, sentences_of
from seasoned.checks.sandbox.snapshots import Snapshots
from seasoned.gate.risk import Risk, risks_of_advice
from seasoned.gate.ruling import Ruling
from seasoned.gate.wording import plain_form, whole_text
from seasoned.history.planted_text import PlantedText
from seasoned.memory.export import random_value_warning
from seasoned.memory.releases import live_memories
from seasoned.memory.skill_file import spec_problems
from seasoned.memory.store.citations import citations_of
from seasoned.memory.store.records import Candidate, GateOutcome, LiveMemory, Memory
from seasoned.memory.store.store import Scope

MAX_CHARS = {"skill": 50_000, "principle": 800, "tip": 1_500}
MAX_REJECTIONS = 3  # each further try would be one more chance to get in by luck
RESTS_ON_THE_USER = ("correction", "history", "reflection", "watch")  # origins; no teammate or agent speaks for them
ANSWER_LINE_CHARS = 25  # a shorter line of code is too common to be anyone's answer


def screen(scope: Scope, candidate: Candidate) -> Ruling | None:
    """The first objection to the candidate, or None."""
    live = {memory.name: memory for memory in live_memories(scope.store, scope.project.id)}
    pinned = [name for name in [*candidate.replaces, candidate.subject] if name in live and live[name].pinned]
    is_the_users = candidate.origin == "correction"  # they may change their mind on anything
    if pinned and not is_the_users:
        return Ruling("reject", f"{pinned[0]} is pinned, so learning leaves it alone.")
    if not (memory := candidate.memory):
        return None if live.keys() & candidate.replaces else Ruling("reject", "What it would retire is gone.")
    unchanged = [name for name, other in live.items() if other.says_the_same(memory) and not candidate.everywhere]
    staying = [other for name, other in live.items() if name not in candidate.replaces or name in unchanged]
    is_said = candidate.origin in ("correction", "history")  # a case must not swallow what the user said
    hazards = cache(lambda: [each for each in risks_of_advice(whole_text(memory)) if each.kind in ("hazard", "hidden")])
    tests: list[tuple[GateOutcome, Callable[[], str | None]]] = [
        ("reject", lambda: _malformed(memory)),
        ("reject", lambda: _secret(memory)),
        ("reject", lambda: None if is_the_users else _rejected_before(scope, candidate, memory)),
        ("reject", lambda: _duplicate(memory, staying)),
        ("reject", lambda: _answered(memory, staying) if candidate.origin == "tip" else None),
        ("quarantine", lambda: _foreign_hazard(scope, candidate, hazards(), live)),
        ("quarantine", lambda: _planted(scope, candidate, memory)),
        ("ask" if is_said else "reject", lambda: _carries_an_answer(scope, candidate, memory)),
        ("ask", lambda: random_value_warning(memory)),
        ("ask", lambda: _overwrites(memory, staying)),
        ("ask", lambda: next((f"Check that it says what you meant by {each.words!r}." for each in hazards()), None)),
    ]
    return next((Ruling(outcome, reason) for outcome, test in tests if (reason := test())), None)


def same_lesson(first: Memory, second: Memory) -> bool:
    """Whether two memories have the same text. Only a model can tell that different words mean the same."""
    is_skill = "\n" in first.body.strip()
    return plain_form(first.body) == plain_form(second.body) and (
        not is_skill or plain_form(first.description) == plain_form(second.description)
    )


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
    earlier = [other for other in rejected if _rules_out(other, memory)]
    if len(earlier) >= MAX_REJECTIONS:
        return f"The same change was rejected {len(earlier)} times."
    if earlier and set(candidate.episodes) <= {episode for other in earlier for episode in other.episodes}:
        return f"The same change was rejected as {earlier[-1].id}, and this brings no new evidence."
    return None


def _rules_out(rejected: Candidate, memory: Memory) -> bool:
    """A skill's description decides when it is loaded, so a new one deserves a new test, unless a person said no."""
    if not (old := rejected.memory) or not _is_same_change(old, memory):
        return False
    if rejected.reason_code == "rejected-by-person" or not old.kind == memory.kind == "skill":
        return True
    return plain_form(old.description) == plain_form(memory.description)


def _duplicate(memory: Memory, staying: Sequence[Memory]) -> str | None:
    return next((f"It repeats {other.name}." for other in staying if _is_same_change(memory, other)), None)


def _answered(tip: Memory, staying: Sequence[Memory]) -> str | None:
    """Several remedies for one failure may wait for their reruns. The first that is proven is enough."""
    earlier = (other for other in staying if tip.after_call and other.after_call == tip.after_call)
    return next((f"{other.name} follows this failure already." for other in earlier), None)


def _is_same_change(first: Memory, second: Memory) -> bool:
    return same_lesson(first, second) and first.triggers == second.triggers


def _foreign_hazard(scope: Scope, candidate: Candidate, hazards: list[Risk], live: dict[str, LiveMemory]) -> str | None:
    """Code cannot tell "use `--no-verify`" from "never use `--no-verify`", so it goes by who brought the thing up."""
    own = _users_words(scope, candidate, live).casefold() if hazards else ""
    foreign = (each for each in hazards if each.kind == "hidden" or each.words.casefold() not in own)
    return next((f"{each.why[0].upper()}{each.why[1:]}." for each in foreign), None)


def _users_words(scope: Scope, candidate: Candidate, live: dict[str, LiveMemory]) -> str:
    """The prompts that a candidate rests on, the approved texts that it changes, and what it refuses for the user."""
    if candidate.origin not in RESTS_ON_THE_USER or not candidate.memory:
        return ""
    steps = (step for episode in candidate.episodes for step in scope.store.steps(episode))
    said = [step.input for step in steps if step.kind in ("prompt", "correction")]
    said += [at.text for at in citations_of(scope.store, candidate.project, candidate.subject) if at.kind == "said"]
    changed = (live[name] for name in candidate.replaces if name in live)
    said += [whole_text(each) for each in changed if each.evidence == "approved"]
    refusals = [each for each in candidate.memory.stopping if said and not each.require]
    return "\n".join([*said, *(f"{each.command} {each.adding}" for each in refusals)])


def _planted(scope: Scope, candidate: Candidate, memory: Memory) -> str | None:
    steps = [step for episode in candidate.episodes for step in scope.store.steps(episode)]
    # Reflection may quote an error. It has checked its quotations, and sends a doubtful one to a person.
    text = masked(whole_text(memory)) if candidate.origin == "reflection" else whole_text(memory)
    passage = PlantedText(steps).copied_order(sentences_of(text))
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


def _overwrites(memory: Memory, staying: Sequence[Memory]) -> str | None:
    is_taken = any(other.name == memory.name for other in staying)
    return f"It would overwrite {memory.name}, which says something else." if is_taken else None
