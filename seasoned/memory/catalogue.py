"""Lists and searches a project's principles, tips, learned skills and skill files, for people to browse."""

import difflib
from collections import Counter
from typing import Any

from seasoned.base.errors import SeasonedError
from seasoned.base.paths import EVERYWHERE
from seasoned.memory import library
from seasoned.memory.index import refresh
from seasoned.memory.recall.lesson_text import SHORT, lesson_text
from seasoned.memory.recall.words import STOP_WORDS, match_expression, words_of
from seasoned.memory.releases import live_memories, live_memory
from seasoned.memory.skill_file import read_skill
from seasoned.memory.store import reports
from seasoned.memory.store.records import LiveMemory
from seasoned.memory.store.skills import IndexedSkill, rank_texts
from seasoned.memory.store.store import Scope

# Each has `name`, `kind`, `evidence`, `description`, `pinned`, `shared`, and `path` (set for a person's file).
CatalogueEntry = dict[str, Any]

KIND_ORDER = ("principle", "tip", "skill")
MAX_QUERY_WORDS = 64
RECENT_EPISODES = 1000


def entries(scope: Scope) -> list[CatalogueEntry]:
    refresh(scope)
    learned = [_learned(memory) for memory in live_memories(scope.store, scope.project.id)]
    # A learned name says little, and the order in which a scan's lessons were kept is best first.
    learned.sort(key=lambda entry: (not entry["pinned"], KIND_ORDER.index(entry["kind"]), entry["created"]))
    return learned + [_own(skill) for skill in library.visible_skills(scope) if skill.folder]


def find(scope: Scope, name: str) -> CatalogueEntry:
    """One entry, with its `body`."""
    if memory := live_memory(scope.store, scope.project.id, name):
        return _learned(memory)
    refresh(scope)
    if (skill := library.find_skill(scope, name)) and skill.folder:
        return _own(skill) | {"body": read_skill(skill.folder).body}
    names = {entry["name"].lower(): entry["name"] for entry in entries(scope)}
    nearest = difflib.get_close_matches(name[:100].lower(), names, n=1)
    hint = f"Did you mean {names[nearest[0]]!r}?" if nearest else "`seasoned list` gives the names."
    raise SeasonedError(f"No memory is named {name[:80]!r}. {hint}")


def find_learned(scope: Scope, name: str) -> LiveMemory:
    if memory := live_memory(scope.store, scope.project.id, name):
        return memory
    path = find(scope, name)["path"]
    raise SeasonedError(f"{name} is your own file, and Seasoned never changes those. Edit or remove it in {path}.")


def search(scope: Scope, query: str, limit: int | None = None) -> list[CatalogueEntry]:
    """Principles and tips that match, then skills as the agent's own search ranks them."""
    known = entries(scope)
    limit = limit or len(known)
    skills = {entry["name"]: entry for entry in known if entry["kind"] == "skill"}
    hits = library.search(scope, query, limit)
    others = _ranked([entry for entry in known if entry["kind"] != "skill" or entry.get("users_alone")], query)
    found = [skills[hit.name] for hit in hits if hit.name in skills]
    return (others[: max(limit - len(found), (limit + 1) // 2)] + found)[:limit]


def is_given_in_full(entry: CatalogueEntry) -> bool:
    """Whether the agent gets this memory's whole text when it is shown. Any other memory is used only once loaded."""
    if entry["kind"] != "skill":
        return True
    if entry.get("path") or entry["evidence"] != "approved":
        return False
    return len(lesson_text(entry["description"], entry["body"])) <= SHORT


def recent_use(scope: Scope, listed: list[CatalogueEntry]) -> dict[str, Counter[str]]:
    """For each entry, how often recent episodes were `shown` it or `loaded` it, and how those that used it ended."""
    use = {entry["name"]: Counter[str]() for entry in listed}
    given_in_full = {entry["name"] for entry in listed if is_given_in_full(entry)}
    for shown, loaded, verdict, episodes in reports.recent_use(scope.store, scope.project.id, RECENT_EPISODES):
        users = {*loaded, *given_in_full.intersection(shown)}
        for counted, names in (("shown", shown), ("loaded", loaded), (verdict, users)):
            for name in use.keys() & names:
                use[name][counted] += episodes
    return use


def episodes_using(scope: Scope, entry: CatalogueEntry, verdict: str) -> list[str]:
    """The ids of the recent episodes that used a memory and count as having this verdict (or any, if it is empty)."""
    given_in_full = is_given_in_full(entry)
    used = reports.episodes_using(scope.store, scope.project.id, entry["name"], given_in_full, RECENT_EPISODES)
    return [episode for episode, result in used.items() if verdict in ("", result)]


def _ranked(unindexed: list[CatalogueEntry], query: str) -> list[CatalogueEntry]:
    """Rank what no agent searches for, such as tips. They are few, so they have no permanent index."""
    words = [word for word in dict.fromkeys(words_of(query)) if word not in STOP_WORDS][:MAX_QUERY_WORDS]
    if not words:
        return []
    texts = []
    for entry in unindexed:
        calls = [each[field] for each in entry.get("triggers", ()) for field in ("command", "error")]
        parts = [entry["name"], entry["description"], entry.get("body"), *calls]
        texts.append(" ".join(filter(None, parts)))
    return [unindexed[position] for position in rank_texts(texts, " OR ".join(map(match_expression, words)))]


def _learned(memory: LiveMemory) -> CatalogueEntry:
    return memory.model_dump(mode="json") | {"shared": memory.project == EVERYWHERE, "path": None}


def _own(skill: IndexedSkill) -> CatalogueEntry:
    named = {"name": skill.name, "kind": "skill", "evidence": skill.evidence, "description": skill.description}
    place = {"path": str(skill.folder), "claim": skill.claim, "users_alone": skill.is_users_alone}
    return named | {"pinned": False, "shared": False} | place
