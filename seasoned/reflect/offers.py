"""With no model: what an agent or the user put into words is offered as it was said."""

import time
from collections.abc import Iterator
from typing import Literal

from seasoned.memory.records.episodes import Episode
from seasoned.memory.records.memories import Candidate, Memory
from seasoned.memory.releases import MAX_PRINCIPLES, live_memories
from seasoned.memory.scope import Scope
from seasoned.reflect.corrections import Group, Groups, rule_in
from seasoned.reflect.evidence import NOT_HELD_OUT
from seasoned.reflect.skill_text import fit_description
from seasoned.reflect.taint import Taint
from seasoned.reflect.text import one_line, unique_name

IMPORTED_A_DAY = 5
DAY = 24 * 3600
SAME_LESSON = 0.85
NO_LESSON = {"", "none", "n/a", "na", "nothing", "no lesson", "null", "-"}


def offer(scope: Scope) -> None:
    """Save a candidate for each lesson and correction that has not been offered before, and is not in memory."""
    store, project = scope.store, scope.project.id
    offered = store.candidates.find("project = ? AND origin IN ('lesson', 'correction')", project)
    live = live_memories(store, project)
    known = [each.body for each in [*live, *(each.memory for each in offered)] if each and each.kind != "tip"]
    principles = [each.memory for each in offered if each.state not in ("released", "rejected")] + list(live)
    room = MAX_PRINCIPLES - sum(each is not None and each.kind == "principle" for each in principles)
    seen = {episode for each in offered if each.origin == "lesson" for episode in each.episodes}
    candidates = [*_lessons(scope, known, seen), *_corrections(scope, known, offered, room)]
    if candidates:
        with store.transaction():
            for candidate in candidates:
                store.candidates.save(candidate)


def _lessons(scope: Scope, known: list[str], seen: set[str]) -> Iterator[Candidate]:
    groups = _groups(Groups(SAME_LESSON), known)
    for episode in scope.store.episodes.find(f"project = ? AND lesson != '' AND {NOT_HELD_OUT}", scope.project.id):
        lesson = episode.lesson.strip()
        if episode.id in seen or lesson.lower().rstrip(".") in NO_LESSON or (group := groups.of(lesson)).offered:
            continue
        group.offered = True
        candidate = _candidate(scope, _as_skill(lesson, episode), "lesson", [episode])
        candidate.rationale = f"The agent wrote this after the task: {one_line(episode.task, 200)}"
        if Taint(scope.store.steps(episode.id), episode.task).is_planted(lesson):
            candidate.state = "quarantined"
            candidate.reason = "It repeats an instruction or an address from a tool's output. Read it with care."
        yield candidate


def _corrections(scope: Scope, known: list[str], offered: list[Candidate], room: int) -> Iterator[Candidate]:
    groups = _groups(Groups(), known)
    rows = scope.store.execute(
        "SELECT episodes.id, source, input FROM episodes JOIN steps ON episode = episodes.id "
        f"WHERE project = ? AND kind = 'correction' AND {NOT_HELD_OUT} ORDER BY time",
        scope.project.id,
    )
    for episode, source, said in rows.fetchall():
        if rule := rule_in(said):
            group = groups.of(rule)
            group.texts.append(rule)
            group.episodes.append(episode)
            group.live |= source != "import"
    fresh = [group for group in groups.all if not group.offered]
    repeated = sorted((each for each in fresh if not each.live and len(each.texts) > 1), key=_worth, reverse=True)
    recent = [each for each in offered if each.origin == "correction" and each.created > time.time() - DAY]
    left_today = max(IMPORTED_A_DAY - sum(_is_imported(scope, each) for each in recent), 0)
    for number, group in enumerate([*(each for each in fresh if each.live), *repeated[:left_today]]):
        episodes = [each for id in dict.fromkeys(group.episodes[-10:]) if (each := scope.store.episodes.get(id))]
        text = max(reversed(group.texts[-10:]), key=lambda each: (group.texts.count(each), len(each)))
        memory = _as_principle(text) if number < room else _as_skill(text, episodes[-1])
        candidate = _candidate(scope, memory, "correction", episodes)
        candidate.rationale = f"You said this {len(group.texts)} times." if group.texts[1:] else "You said this."
        yield candidate


def _groups(groups: Groups, known: list[str]) -> Groups:
    for text in known:
        groups.of(text).offered = True
    return groups


def _worth(group: Group) -> tuple[int, int]:
    return len(set(group.episodes)), len(group.texts)


def _is_imported(scope: Scope, candidate: Candidate) -> bool:
    return not any(scope.store.episodes.count("id = ? AND source != 'import'", each) for each in candidate.episodes)


def _as_principle(text: str) -> Memory:
    return Memory(name=unique_name(text, text), kind="principle", description="When working in this project", body=text)


def _as_skill(text: str, episode: Episode) -> Memory:
    description = fit_description(one_line(text, 360), [episode.task])
    return Memory(name=unique_name(text, text), kind="skill", description=description, body=text)


def _candidate(
    scope: Scope, memory: Memory, origin: Literal["lesson", "correction"], episodes: list[Episode]
) -> Candidate:
    memory.sources = [each.id for each in episodes]
    critiques = list(filter(None, map(scope.store.critiques.get, memory.sources)))
    return Candidate(
        project=scope.project.id,
        memory=memory,
        origin=origin,
        aim="fix" if any(each.verdict == "failed" or each.corrected for each in episodes) else "shorten",
        episodes=memory.sources,
        labels=sorted({label for each in critiques for label in each.labels}),
        symptoms=sorted({symptom for each in critiques for symptom in each.symptoms}),
    )
