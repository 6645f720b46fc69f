"""The candidate or release that a person means by an id, by the start of one, or by a memory's name."""

from typing import TypeVar

from seasoned.base.errors import SeasonedError
from seasoned.memory.history import releases_of
from seasoned.store.records.base import Record
from seasoned.store.records.memories import Candidate, Release
from seasoned.store.scope import Scope
from seasoned.store.table import Table

R = TypeVar("R", bound=Record)
MOST_LISTED = 5


def candidate_meant(scope: Scope, word: str) -> Candidate:
    """By name, an undecided candidate goes before those that are settled."""
    about = "project = ?1 AND coalesce(json_extract(memory, '$.name'), json_extract(replaces, '$[0]')) = ?2"
    named = scope.store.candidates.find(about, scope.project.id, word)
    undecided = [each for each in named if each.state not in ("released", "rejected")]
    return _the_one(scope, scope.store.candidates, word, undecided or named[-1:])


def release_meant(scope: Scope, word: str) -> Release:
    """By name, a release that is in effect goes before those that were undone. A rollback is meant only by its id."""
    releases = [each for each in releases_of(scope.store, scope.project.id, word) if each.project == scope.project.id]
    undone, named = {each.undoes for each in releases}, [each for each in releases if not each.undoes]
    return _the_one(scope, scope.store.releases, word, [each for each in named if each.id not in undone] or named[-1:])


def _the_one(scope: Scope, table: Table[R], word: str, named: list[R]) -> R:
    if not named:
        return table.resolve(scope.project.id, word)
    by_id = table.find("project = ? AND instr(id, ?) = 1", scope.project.id, word)  # a name such as `add`
    ids = list(dict.fromkeys(each.id for each in [*reversed(named), *by_id]))
    if ids[1:]:
        raise SeasonedError(f"{word} could mean {' or '.join(ids[:MOST_LISTED])}, newest first. Give the id.")
    return named[0]
