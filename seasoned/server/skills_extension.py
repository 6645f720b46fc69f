"""Serves the skills through the MCP Skills extension, for clients that support it."""

from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

import anyio.to_thread
from mcp.extensions.skills.catalog import SkillCatalog
from mcp.extensions.skills.server import Skills
from mcp.extensions.skills.types import MAX_RESOURCES_PER_SKILL, MAX_TOTAL_SIZE, is_skill_name
from mcp.server.context import ServerRequestContext

from seasoned.base.errors import SeasonedError
from seasoned.memory import library
from seasoned.memory.library import bundled_files
from seasoned.memory.releases import live_memory
from seasoned.memory.skill_file import MAX_DESCRIPTION, SKILL_FILE, read_skill, render_skill, skill_name
from seasoned.memory.store.records import Memory
from seasoned.memory.store.skills import IndexedSkill
from seasoned.memory.store.store import Scope
from seasoned.server.session import ProjectSessions

# Hosts list resources at every start and may show them to the model, so that list is short. `skills/list` has all.
LISTED_AS_RESOURCES = 20
INDEX_WAIT_SECONDS = 0.2


def skills_extension(sessions: ProjectSessions) -> Skills:
    async def get_catalog(ctx: ServerRequestContext[Any, Any]) -> SkillCatalog:
        if ctx.method == "resources/list":  # Claude Code holds our tools back until this is answered
            return await anyio.to_thread.run_sync(
                lambda: _catalog(sessions.at(None).library(INDEX_WAIT_SECONDS), "", LISTED_AS_RESOURCES)
            )
        wanted = unquote(urlsplit(str((ctx.params or {}).get("uri", ""))).netloc)
        return await anyio.to_thread.run_sync(lambda: _catalog(sessions.at(None).library(), wanted, None))

    return Skills(get_catalog=get_catalog)


def _catalog(scope: Scope, wanted: str, limit: int | None) -> SkillCatalog:
    """Read the skill named `wanted`, or the first `limit` skills if no name is given."""
    skills: dict[str, IndexedSkill] = {}
    for skill in library.visible_skills(scope):
        if not skill.is_users_alone:
            skills.setdefault(skill.name if is_skill_name(skill.name) else skill_name(skill.name), skill)
    files: dict[str, str | bytes] = {}
    for name in [wanted] if wanted else list(skills)[:limit]:
        with suppress(KeyError, OSError, SeasonedError):  # skip an unreadable skill
            files |= {f"{name}/{path}": content for path, content in _files(scope, name, skills[name]).items()}
    return SkillCatalog(files)


def _files(scope: Scope, name: str, skill: IndexedSkill) -> dict[str, str | bytes]:
    """A skill's files. The front matter is rewritten, because clients refuse any that departs from the spec."""
    memory = live_memory(scope.store, scope.project.id, skill.name)
    body = read_skill(skill.folder).body if skill.folder else memory.body if memory else ""
    strict = Memory(name=name, kind="skill", description=skill.description[:MAX_DESCRIPTION], body=body)
    main = render_skill(strict, {"evidence": skill.evidence})
    return {SKILL_FILE: main, **(_bundled(skill.folder, MAX_TOTAL_SIZE - len(main.encode())) if skill.folder else {})}


def _bundled(folder: Path, room: int) -> dict[str, bytes]:
    files = {}
    for path in islice(bundled_files(folder), MAX_RESOURCES_PER_SKILL - 1):
        file = folder / path
        if file.name != SKILL_FILE and "\\" not in path and file.is_file() and (size := file.stat().st_size) <= room:
            files[path], room = file.read_bytes(), room - size
    return files
