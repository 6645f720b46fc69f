"""Merging learned skills that say much the same."""

from collections.abc import Iterator
from functools import partial
from itertools import combinations

from seasoned.recall.lesson_text import OLD_FILLER
from seasoned.reflect.desk import Desk, Task
from seasoned.reflect.evidence import pick_sources
from seasoned.reflect.text import content_words, fingerprint, overlap
from seasoned.reflect.widen import write_skill
from seasoned.store.records.memories import Candidate, LiveMemory

DUPLICATES = 0.6
NEWEST_SKILLS = 200
BOILERPLATE = set(content_words("preconditions parameters steps cautions verify none known tasks like"))


def merges(desk: Desk) -> Iterator[Task]:
    skills = [each for each in desk.changeable("skill") if each.project == desk.scope.project.id][-NEWEST_SKILLS:]
    words = {each.name: _own_words(each) for each in skills}
    for older, newer in combinations(skills, 2):
        if overlap(words[older.name], words[newer.name]) >= DUPLICATES:
            subject = f"merge:{fingerprint(older.name, older.body, newer.name, newer.body)}"
            if subject not in desk.tried:
                yield Task(subject, [], partial(_write, desk, older, newer))


def _write(desk: Desk, older: LiveMemory, newer: LiveMemory) -> Candidate | None:
    names = [older.name, newer.name]
    pool = [each for each in desk.experiences if each.id in {*older.sources, *newer.sources}]
    both = "\n\n".join(f"{each.description}\n\n{each.body}" for each in (older, newer))
    sources = pick_sources(pool, 1)
    merged = write_skill(desk, older.name, "merge", sources, pool, both)
    rationale = f"{older.name} and {newer.name} say much the same."
    if not merged:
        return None
    return desk.candidate(merged, sources, action="merge", replaces=names, aim="shorten", rationale=rationale)


def _own_words(skill: LiveMemory) -> set[str]:
    return set(content_words(f"{skill.description.partition(OLD_FILLER)[0]} {skill.body}")) - BOILERPLATE
