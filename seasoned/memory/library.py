"""Lists, searches and loads the library of learned skills and people's own.

A file outside a skill's folder is never listed or read as one of its bundled files.
"""

import difflib
import os
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from seasoned.base.errors import SeasonedError
from seasoned.base.paths import is_inside
from seasoned.base.text import shorten
from seasoned.memory.index import skill_sources
from seasoned.memory.portable import EVIDENCE_FILE, read_claim
from seasoned.memory.recall.search import COPIED_SOURCE, Hit, count_skills, search_skills, storable
from seasoned.memory.releases import live_memory
from seasoned.memory.skill_file import (
    MAX_DESCRIPTION,
    REFERENCE_FILE,
    SKILL_FILE,
    USERS_ALONE_KEY,
    SkillFileError,
    parse_skill,
    read_text,
)
from seasoned.memory.store import skills
from seasoned.memory.store.skills import IndexedSkill
from seasoned.memory.store.store import Scope

MAX_PATH = 1024
OF_THE_SKILL = (SKILL_FILE.lower(), EVIDENCE_FILE)

MAX_QUERY = 100_000
MAX_NAME = 255
MAX_LISTED = 100
MAX_LISTING = 20_000
SHORTEST_DESCRIPTION = 120  # a long listing shortens descriptions, but no further than this
PAGE = 24_000
MAX_FILES_NAMED = 50


def bundled_files(folder: Path) -> Iterator[str]:
    """Paths relative to the folder, apart from the skill itself, its evidence, and what is hidden or installed."""
    for parent, folders, files in os.walk(folder):
        folders[:] = sorted(name for name in folders if name[0] != "." and name not in ("node_modules", "__pycache__"))
        for name in sorted(files):
            path = os.path.join(parent, name)
            relative = path[len(str(folder)) + 1 :].replace(os.sep, "/")
            listed = name[0] != "." and relative.lower() not in OF_THE_SKILL and relative.isprintable()
            if listed and (not os.path.islink(path) or is_inside(path, str(folder))):
                yield relative


def read_bundled(folder: Path, file: str) -> str:
    if len(file) > MAX_PATH or not file.isprintable():
        raise SeasonedError(f"`file` must be a path of at most {MAX_PATH:,} printable characters.")
    path = os.path.join(folder, file)
    if not is_inside(path, str(folder)):
        raise SeasonedError(
            f"{file[:200]!r} is outside the skill's folder. Give one of the paths that the skill names."
        )
    if not os.path.lexists(path) or os.path.isdir(path):
        raise SeasonedError(f"{folder.name} has no file {file[:200]!r}. Load it without `file` to see its files.")
    return read_text(path)


def visible_skills(scope: Scope) -> list[IndexedSkill]:
    return skills.visible(scope.store, scope.project)


def find_skill(scope: Scope, name: str) -> IndexedSkill | None:
    return skills.visible_named(scope.store, scope.project, name)


def problems(scope: Scope) -> list[tuple[str, str]]:
    """The path and cause of each file that the last refresh could not serve."""
    return [row for source in skill_sources(scope) for row in skills.file_problems(scope.store, source.key)]


def search(scope: Scope, query: str, limit: int) -> list[Hit]:
    """The skills that the agent may load, best first."""
    if len(query) > MAX_QUERY:
        raise SeasonedError(
            f"The query is over the limit of {MAX_QUERY:,} characters. Give the task or a few keywords."
        )
    project = scope.project
    return search_skills(scope.store.connection, project.id, project.root, query, limit, project.folder)


def listing(scope: Scope, query: str = "", limit: int = 10) -> str:
    if limit < 1:
        raise SeasonedError("`limit` must be at least 1.")
    where = (scope.store.connection, scope.project.id, scope.project.root, scope.project.folder)
    limit = min(limit, MAX_LISTED)
    hits = search(scope, query, limit + 1)
    if not hits:
        if total := count_skills(*where):
            return f"No skill matches (of {total:,}). Try other words, or an empty query to browse."
        return "No skills yet. Learned ones appear here, as do those in .agents/skills or .claude/skills."
    width = min(max(MAX_LISTING // len(hits) - 80, SHORTEST_DESCRIPTION), MAX_DESCRIPTION)
    claims = skills.claims(scope.store, scope.project, [hit.name for hit in hits])
    lines = []
    for hit in hits[:limit]:
        claim = f" ({claims[hit.name]})" if hit.name in claims else ""
        description = shorten(hit.description, max(width - len(claim), SHORTEST_DESCRIPTION // 2))
        lines.append(f"- {hit.name} [{hit.evidence}]: {description}{claim}")
    if len(hits) > limit:
        more = "More match" if query.strip() else f"{count_skills(*where) - limit:,} more"
        lines.append(f"{more}: narrow the list with `query`, or raise `limit` (at most {MAX_LISTED}).")
    return "\n".join([*lines, "Read one with load_skill(name)."])


def load(scope: Scope, name: str, file: str | None = None, offset: int = 0) -> str:
    """Load a skill, principle or tip, or a skill's bundled file. People's files are read from disk each time."""
    if len(name) > MAX_NAME:
        raise SeasonedError(f"The name is over the limit of {MAX_NAME} characters. Take one from list_skills.")
    name = storable(name)
    if file and file.lower() == SKILL_FILE.lower():
        file = None
    skill = find_skill(scope, name)
    if not skill or not (folder := skill.folder):
        return _load_learned(scope, name, file, offset)
    try:
        text = read_text(skill.path)
    except SkillFileError:
        if skill.source != COPIED_SOURCE:
            raise
        text = skills.indexed_body(scope.store, skill)  # a replay's sandbox hides the home folder
    if parse_skill(text, name).is_users_alone:
        raise SeasonedError(f"Only the user may invoke {name} ({USERS_ALONE_KEY}). Ask them to, if it is needed.")
    if file:
        return _page(read_bundled(folder, file), offset)
    claim = read_claim(folder, text) if skill.claim else None  # the text may be newer than the index
    note = f"\n{claim.in_words()}" if claim else ""
    return f"Skill {name} [{skill.evidence}]{note}{_files_note(folder)}\n\n{_page(text, offset)}"


def _load_learned(scope: Scope, name: str, file: str | None, offset: int) -> str:
    memory = live_memory(scope.store, scope.project.id, name)
    if memory is None:
        near = _near_names(scope, name)
        hint = f"Did you mean {', '.join(near)}? " if near else ""
        raise SeasonedError(f"No skill is named {name!r}. {hint}list_skills gives the names.")
    note = f"\nBundled, and read with load_skill(name, file): {REFERENCE_FILE}" if memory.reference else ""
    if file and memory.reference and file.lower().removeprefix("./") == REFERENCE_FILE:
        return _page(memory.reference, offset)
    if file:
        raise SeasonedError(f"{name} has {f'only {REFERENCE_FILE}' if note else 'no files'}. Load it without `file`.")
    text = "\n\n".join(filter(None, [memory.description, memory.body]))
    return f"{memory.kind.title()} {name} [{memory.evidence}]{note}\n\n{_page(text, offset)}"


def _near_names(scope: Scope, name: str) -> list[str]:
    names = {known.lower(): known for known in skills.visible_names(scope.store, scope.project)}
    near = [names[close] for close in difflib.get_close_matches(name.lower(), names, cutoff=0.75)]
    return near or [hit.name for hit in search(scope, name, 3)]


def _files_note(folder: Path) -> str:
    files = list(islice(bundled_files(folder), MAX_FILES_NAMED + 1))
    if not files:
        return ""
    named = ", ".join(files[:MAX_FILES_NAMED]) + (", and more" if len(files) > MAX_FILES_NAMED else "")
    return f"\nBundled in {folder}, and read with load_skill(name, file): {named}"


def _page(text: str, offset: int) -> str:
    if not 0 <= offset < max(len(text), 1):
        raise SeasonedError(f"`offset` must be from 0 to {max(len(text) - 1, 0)}.")
    if offset + PAGE >= len(text):
        return text[offset:]
    end = text.rfind("\n", offset + PAGE // 2, offset + PAGE) + 1 or offset + PAGE
    return f"{text[offset:end]}\n[{len(text) - end:,} more characters: call load_skill again with offset={end}.]"
