"""Memories, candidates, decisions and releases by what they say, since a learned name tells a person little."""

import json
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from seasoned.base.words import one_line
from seasoned.recall.lesson_text import ANY_WORK, SHORT, lesson_text, occasion

if TYPE_CHECKING:  # `seasoned status` imports this module, and cannot wait for pydantic
    from seasoned.store.database import Database
    from seasoned.store.records.memories import Candidate, Memory, Release
    from seasoned.store.records.trials import DecisionRecord
    from seasoned.store.scope import Scope

QUOTED = 200


def gist(memory: Mapping[str, Any]) -> str:
    """All of a short lesson. Of a long skill, or of someone's file, when to use it."""
    text = lesson_text(memory["description"], memory.get("body", ""), memory.get("trigger"))
    if memory["kind"] == "skill" and (len(text) > SHORT or memory.get("path")):
        text = memory["description"]
    return text or str(memory["name"])


def candidate_text(scope: "Scope", candidate: "Candidate") -> str:
    if candidate.memory:
        return gist(candidate.memory.model_dump())
    return f"Retire {_quoted_live(scope, candidate.replaces)}"


def candidate_change(scope: "Scope", candidate: "Candidate") -> str:
    """What approving it would do, to be shown beside its text: "new tip use-make"."""
    if not (memory := candidate.memory):
        return f"retires {candidate.subject}"
    if candidate.file:
        return f"changes your own {memory.kind} {memory.name}"
    if replaced := _replaced(scope, candidate):
        return f"{memory.kind} {memory.name}, in place of {_quoted_live(scope, replaced)}"
    return f"new {memory.kind} {memory.name}"


def plain_addition(scope: "Scope", candidate: "Candidate") -> list[tuple[str, str]] | None:
    """For a short lesson that displaces nothing, the labelled parts that its text leaves unsaid.

    None for any other candidate, which needs a diff. Either way a reviewer sees every word that would be released.
    """
    memory = candidate.memory
    if not memory or candidate.file or _replaced(scope, candidate):
        return None
    text = one_line(gist(memory.model_dump()))
    if one_line(memory.body) not in text:
        return None
    parts = [("Shown", f"when {occasion(memory.trigger.model_dump())}")] if memory.trigger else []
    parts += [("Note" if memory.kind == "tip" else "Found by", memory.description)] * (memory.description != ANY_WORK)
    return [(label, part) for label, part in parts if one_line(part).lower() not in text.lower()]


def decision_text(scope: "Scope", decision: "DecisionRecord") -> str:
    if candidate := scope.store.candidates.get(decision.candidate):
        return one_line(candidate_text(scope, candidate), QUOTED)
    memory = _live(scope, decision.subject)
    return one_line(gist(memory.model_dump()), QUOTED) if memory else decision.subject


def release_title(release: "Release") -> str:
    """Its summary, with the memory's words in place of its name: Add “Use pnpm.”"""
    return _in_words(release.summary, [change.model_dump() for change in release.changes])


def stored_release_title(database: "Database", release_id: str, summary: str) -> str:
    return _in_words(
        summary, json.loads(database.value("SELECT changes FROM releases WHERE id = ?", release_id) or "[]")
    )


def _in_words(summary: str, changes: Sequence[Mapping[str, Any]]) -> str:
    # A rollback quotes the summary of what it undoes, which was about the other side of the change.
    sides = ("before", "after") if summary.count("Roll back ") % 2 else ("after", "before")
    memories = [change[sides[0]] or change[sides[1]] for change in changes]
    for memory in sorted(memories, key=lambda each: -len(each["name"])):  # one name may begin with another
        if (named := f"{memory['kind']} {memory['name']}") in summary:
            return summary.replace(named, _quoted(memory), 1)
    return summary


def _quoted(memory: Mapping[str, Any]) -> str:
    return f"“{one_line(gist(memory), QUOTED)}”"


def _quoted_live(scope: "Scope", names: list[str]) -> str:
    return " and ".join(_quoted(memory.model_dump()) if (memory := _live(scope, name)) else name for name in names)


def _replaced(scope: "Scope", candidate: "Candidate") -> list[str]:
    overwrites = candidate.state != "released" and _live(scope, candidate.subject)
    return list(dict.fromkeys([*candidate.replaces, *([candidate.subject] if overwrites else [])]))


def _live(scope: "Scope", name: str) -> "Memory | None":
    from seasoned.memory.releases import live_memory

    return live_memory(scope.store, scope.project.id, name)
