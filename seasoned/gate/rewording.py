"""Checks a text that a person wrote, and puts it in a waiting lesson."""

from seasoned.base.display import one_line
from seasoned.base.errors import SeasonedError
from seasoned.base.redact import has_secret
from seasoned.gate.inbox import require_undecided
from seasoned.gate.screen import MAX_CHARS
from seasoned.memory.recall.lesson_text import SHORT
from seasoned.memory.releases import in_step
from seasoned.memory.skill_file import spec_problems
from seasoned.memory.store.records import Candidate, Memory
from seasoned.memory.store.store import Scope


def reword(scope: Scope, candidate: Candidate, memory: Memory) -> Candidate:
    """Change a candidate's text. It then waits for a person, because the gate tested the earlier text."""
    assert candidate.memory, "a retirement has no text"
    with scope.store.transaction():
        require_undecided(now := scope.store.candidates.resolve(candidate.project, candidate.id))
        if now.memory and memory.says_the_same(now.memory):
            return now
        reworded = {"state": "review", "reason": "Reworded by a person.", "reason_code": "reworded-by-person"}
        new_state = {} if now.state == "quarantined" else reworded
        texts = {"memory": in_step(candidate.memory, memory), "first_body": now.first_body or candidate.memory.body}
        scope.store.candidates.update(now.id, rerun=None, **texts, **new_state)
    return scope.store.candidates.resolve(candidate.project, candidate.id)


def checked_wording(memory: Memory) -> Memory:
    if memory.triggers and memory.kind != "tip" and not memory.description:  # the trigger says when it applies
        memory = memory.model_copy(update={"description": one_line(memory.body, SHORT)})
    limit = MAX_CHARS[memory.kind]
    texts = [memory.description, memory.body]
    if sum(map(len, set(texts))) > limit:
        raise SeasonedError(f"The text is over the limit of {limit:,} characters for a {memory.kind}. Shorten it.")
    if problems := spec_problems(memory):
        raise SeasonedError(" ".join(problems))
    if memory.kind == "tip" and not memory.triggers:
        raise SeasonedError("A tip must say when to show it: give `after`, `error` or `tool`.")
    if any(map(has_secret, texts + [text for each in memory.triggers for text in each.texts()])):
        raise SeasonedError("The text seems to hold a secret. Name the variable or file that has the secret instead.")
    return memory
