"""Which skills a case can see, so that its trials outlive the release of any other."""

import hashlib
import os
from contextlib import suppress

from seasoned.base.project import EVERYWHERE
from seasoned.memory import library
from seasoned.memory.skill_file import skill_file_in
from seasoned.recall.search import search_skills
from seasoned.store.records.cases import Case
from seasoned.store.scope import Scope

LISTED = 10  # as many as `list_skills` gives for the task


class Sight:
    """Each answer is kept, so that an arm's fingerprints hold still for as long as it is used."""

    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._known: dict[str, dict[str, str]] = {}
        library.refresh(scope)

    def skills(self, case: Case) -> dict[str, str]:
        """Each by name, with a digest of its text if it is a person's own."""
        if case.id not in self._known:
            store, project = self._scope.store, self._scope.project
            hits = search_skills(store.connection, project.id, project.root, case.task, LISTED)
            names = {hit.name for hit in hits} | self._loaded_before(case)
            skills = [skill for name in names if (skill := library.find_skill(self._scope, name))]
            self._known[case.id] = {skill.name: _digest(skill) for skill in skills}
        return self._known[case.id]

    def files_in_project(self, name: str) -> list[str]:
        skill, root = library.find_skill(self._scope, name), self._scope.project.root
        file = skill_file_in(skill.folder) if skill and skill.folder and skill.folder.is_relative_to(root) else None
        return [os.path.relpath(file, root)] if file else []

    def _loaded_before(self, case: Case) -> set[str]:
        """An agent may find a skill that shares no word with the task. Trials since the latest release are left out,
        or a decision's own trials would change the fingerprint under which it resumes."""
        rows = self._scope.store.execute(
            """SELECT DISTINCT value FROM trials, json_each(trials.loaded)
            WHERE case_id = ? AND created <= (SELECT max(created) FROM releases WHERE project IN (?, ?))""",
            *(case.id, self._scope.project.id, EVERYWHERE),
        )
        return {name for (name,) in rows}


def _digest(skill: library.Skill) -> str:
    with suppress(OSError):  # removed just now, and then no arm can load it
        if skill.folder and (file := skill_file_in(skill.folder)):
            with open(file, "rb") as text:
                return hashlib.file_digest(text, "sha256").hexdigest()
    return ""
