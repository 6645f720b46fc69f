"""The list of projects, the other projects whose memory a checkout may want, and joining two projects into one."""

import json
import os
from contextlib import suppress
from typing import NamedTuple

from seasoned.base.errors import SeasonedError
from seasoned.base.locations import Location, sharing_history
from seasoned.base.paths import Project, find_project, locations
from seasoned.memory.store.database import Database

GONE_FACT = "gone_since"  # when the project's folder was first found missing

Holdings = tuple[int, int, int]  # the numbers of memories, cases and episodes


class RelatedProject(NamedTuple):
    id: str
    root: str
    memories: int
    cases: int
    episodes: int
    same_history: bool  # False if its folder is gone, and nothing shows whether it was this project


def register_project(database: Database, project: str, root: str) -> None:
    """Note a checkout of the project for the worker. The first one is kept for as long as it is the project's."""
    known = project_root(database, project)
    if known == root or (known is not None and (project_in(known, project) or not project_in(root, project))):
        return
    with database.transaction():
        database.execute("REPLACE INTO projects VALUES (?, ?)", project, root)
        database.execute("DELETE FROM facts WHERE project = ? AND key = ?", project, GONE_FACT)
        database.execute("UPDATE cases SET root = ? WHERE project = ? AND root = ?", root, project, known)


def project_in(root: str, project: str) -> Project | None:
    """The checkout at `root`, unless the folder is gone or now holds another project."""
    found = find_project(root) if os.path.isdir(root) else None
    return found if found and found.id == project else None


def present_checkout(project: str, root: str) -> Project | None:
    """The checkout at `root`, or else any other place where the project is known to be."""
    return project_in(root, project) or next(
        filter(None, (project_in(each.root, project) for each in locations().all() if each.id == project)), None
    )


def project_root(database: Database, project: str) -> str | None:
    root: str | None = database.value("SELECT root FROM projects WHERE id = ?", project)
    return root


def project_roots(database: Database) -> dict[str, str]:
    """Each project's checkout, by the project's id."""
    return dict(database.execute("SELECT id, root FROM projects"))


def holdings(database: Database, project: str) -> Holdings:
    memories, cases, episodes = (
        database.value(f"SELECT count(*) FROM {table} WHERE project = ?", project)
        for table in ("memories", "cases", "episodes")
    )
    return memories, cases, episodes


def related_projects(database: Database, project: Project) -> list[RelatedProject]:
    """The projects that hold more than this one, and that are or may be the same repository. The likeliest is first."""
    roots = {other: root for other, root in project_roots(database).items() if other != project.id}
    if not roots:
        return []
    own = holdings(database, project.id)
    richer = {other: held for other in roots if (held := holdings(database, other)) > own}
    if not richer:
        return []
    here, places = project.location(), [each for each in locations().all() if each.id in richer]
    clones: set[str] = set()
    with suppress(SeasonedError, TimeoutError):  # an offer is not worth an error
        clones = {each.id for each in sharing_history(here, places)}
    related = []
    for other, held in richer.items():
        its_places = [each for each in places if each.id == other]
        is_worth_a_guess = any(held[:2]) and not own[0]  # it has memories or cases, and this project has no memories
        if other in clones or (is_worth_a_guess and _may_have_been(here, roots[other], other, its_places)):
            related.append(RelatedProject(other, roots[other], *held, same_history=other in clones))
    return sorted(related, key=lambda each: (not each.same_history, -each.memories, -each.cases, each.root))


def _may_have_been(here: Location, root: str, project: str, places: list[Location]) -> bool:
    """Whether a project that is no longer at `root` may be the one at `here`, although no shared commit shows it."""
    if present_checkout(project, root):
        return False
    if not places:
        return True  # it moved before locations were kept, or came from such a backup
    if here.folder[1] and any(each.folder == here.folder for each in places):
        return True  # the folder is the same, and its .git was removed or made anew
    has_history = any(each.marks for each in places)
    return not (has_history and here.marks) and os.path.basename(root) == os.path.basename(here.root)


def clashing_memories(database: Database, project: str, other: str) -> list[str]:
    """The names of the memories that say different things in the two projects."""
    rows = database.execute(
        "SELECT name FROM memories WHERE project IN (?, ?) GROUP BY name "
        "HAVING count(DISTINCT json_array(kind, description, body, triggers)) > 1",
        *(project, other),
    )
    return [name for (name,) in rows]


def merge_rows(database: Database, source: str, target: str) -> None:
    """Give all of one project's rows to another. Where both have the same key, the target's row is kept."""
    with database.transaction():
        database.execute("PRAGMA defer_foreign_keys = ON")
        _merge_releases(database, source, target)
        _merge_listed_facts(database, source, target)
        # A transcript that one project passed over may be the other's. The next scan looks at those again.
        database.execute("DELETE FROM sources WHERE project IN (?, ?) AND stamp LIKE 'other %'", source, target)
        database.execute(
            "DELETE FROM sources WHERE project = ? AND source IN (SELECT source FROM sources WHERE project = ?)",
            *(source, target),
        )
        database.execute(  # where each read its own copy of a transcript, the longer one stays
            "DELETE FROM threads WHERE id IN (SELECT one.id FROM threads AS one JOIN threads AS other "
            "USING (own_id, opening) WHERE one.project IN (?1, ?2) AND other.project = iif(one.project = ?1, ?2, ?1) "
            "AND (one.length, one.id) < (other.length, other.id))",
            *(source, target),
        )
        _drop_twin_lessons(database, source, target)
        database.execute("DELETE FROM reading_items WHERE project = ?", source)  # each project counts its ids from 1
        for table in project_tables(database):
            database.execute(f'UPDATE OR IGNORE "{table}" SET project = ? WHERE project = ?', target, source)
            database.execute(f'DELETE FROM "{table}" WHERE project = ?', source)
        database.execute("UPDATE skill_files SET stamp = '' WHERE exported_in IN (?, ?)", source, target)
        database.execute("DELETE FROM projects WHERE id = ?", source)


def project_tables(database: Database) -> list[str]:
    """The tables that have a `project` column."""
    rows = database.execute(
        "SELECT t.name FROM sqlite_master t, pragma_table_info(t.name) c WHERE t.type = 'table' AND c.name = 'project'"
    )
    return [name for (name,) in rows]


def _drop_twin_lessons(database: Database, source: str, target: str) -> None:
    """Both projects may have read the same conversations, and nobody should be asked about one lesson twice."""
    twins = (
        "SELECT id FROM candidates WHERE project = ?1 AND found_as != '' AND state = 'review' "
        "AND memory IN (SELECT memory FROM candidates WHERE project = ?2)"
    )
    database.execute(f"DELETE FROM decisions WHERE candidate IN ({twins})", source, target)
    database.execute(f"DELETE FROM candidates WHERE id IN ({twins})", source, target)


def _merge_releases(database: Database, source: str, target: str) -> None:
    """A release cannot be updated, so each is written anew at its place in the order."""
    for row in database.query("SELECT rowid, * FROM releases WHERE project = ?", source):
        changes = row["changes"].replace(f'"project": "{source}"', f'"project": "{target}"')
        row |= {"project": target, "changes": changes}
        columns, places = ", ".join(f'"{column}"' for column in row), ", ".join("?" * len(row))
        database.execute(f"REPLACE INTO releases ({columns}) VALUES ({places})", *row.values())


def _merge_listed_facts(database: Database, source: str, target: str) -> None:
    """A fact that is a list, such as the trusted commands, gets the items of both projects."""
    for (key,) in database.execute("SELECT key FROM facts WHERE project = ?", source).fetchall():
        ours, theirs = database.fact(source, key), database.fact(target, key)
        if isinstance(ours, list) and isinstance(theirs, list):
            value = json.dumps({"value": theirs + [item for item in ours if item not in theirs]})
            database.execute("REPLACE INTO facts VALUES (?, ?, ?)", target, key, value)
