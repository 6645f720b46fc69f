"""The lessons that are put to the user in a conversation: their exact words, and which conversation asks.

The server poses them for a project, and the hook of one conversation claims them. These files hold only ids, so a
lesson that was decided or forgotten meanwhile is not shown.
"""

import json
import os
import sqlite3
import time
from collections import namedtuple

from seasoned.base.events import Json
from seasoned.base.files import remove, write_whole
from seasoned.base.paths import CONVERSATIONS, EVERYWHERE, Project, in_home
from seasoned.base.text import fingerprint

POSED, ASKED, SUGGESTION = "posed", "asked", "suggestion"
POSED_SECONDS = 3600  # a question that no hook has claimed by then came from a host without hooks
LONGEST_REPLACED = 200
FOR_ALL = "It holds in all your projects."

# `text` is all that the user agrees to, and `note` is the evidence. A question that `withdraws` shows a lesson in use.
Question = namedtuple("Question", ["id", "text", "note", "withdraws"])


def question_about(connection: sqlite3.Connection, candidate: str) -> Question | None:
    """None if the candidate no longer waits, or needs the closer look of `seasoned review`."""
    from seasoned.base.display import plain
    from seasoned.base.text import shorten
    from seasoned.recall.lesson_text import lesson_text
    from seasoned.recall.trigger import as_sentences, triggers_in

    row = connection.execute(
        "SELECT project, memory, replaces, everywhere, rationale FROM candidates "
        "WHERE id = ? AND state IN ('new', 'waiting', 'review') AND file = ''",
        (candidate,),
    ).fetchone()
    if not row:
        return None
    project, memory, replaces, everywhere, note = row[0], json.loads(row[1] or "null"), json.loads(row[2]), *row[3:]
    names = dict.fromkeys([*replaces, *([memory["name"]] if memory else [])])
    old = [found for name in names if (found := _in_use(connection, project, name))]
    if not memory:
        lines = [each.text + (f"\n{FOR_ALL}" if each.is_shared else "") for each in old]
        return Question(candidate, plain("\n".join(lines)), plain(note), True) if old else None
    if memory.get("reference"):
        return None
    text = lesson_text(memory["description"], memory["body"])
    lines = [text, as_sentences(triggers_in(memory["triggers"])), FOR_ALL if everywhere else ""]
    for each in (each for each in old if each.text != text):
        only_here = each.is_shared and each.name == memory["name"] and not everywhere
        place = " in this project" if only_here else " in all your projects" if each.is_shared else ""
        lines.append(f"It replaces{place}: {shorten(each.text, LONGEST_REPLACED)}")
    return Question(candidate, plain("\n".join(filter(None, lines))), plain(note), False)


_InUse = namedtuple("_InUse", ["name", "text", "is_shared"])


def _in_use(connection: sqlite3.Connection, project: str, name: str) -> _InUse | None:
    from seasoned.recall.lesson_text import lesson_text

    row = connection.execute(
        "SELECT description, body, project = ?1 FROM memories WHERE project IN (?1, ?2) AND name = ?3 ORDER BY 3",
        (EVERYWHERE, project, name),
    ).fetchone()
    return _InUse(name, lesson_text(row[0], row[1]), bool(row[2])) if row else None


def pose(project: Project, lessons: dict[str, bool]) -> None:
    """Have the hook ask about these candidates, in this order. Each comes with whether it is personal."""
    os.makedirs(project.in_state(POSED), exist_ok=True)
    write_whole(project.in_state(POSED, f"{time.time_ns():020d}-{os.urandom(4).hex()}.json"), json.dumps(lessons))


class Asking:
    """What one conversation asks. A lesson's number is its place in `lessons`, and stays while the question is open."""

    def __init__(self, session: str) -> None:
        self._path = in_home(CONVERSATIONS, fingerprint(session), ASKED)
        try:
            with open(self._path, "rb") as file:
                kept: Json = json.load(file)
        except (OSError, ValueError):
            kept = {}
        self.lessons: dict[str, bool] = kept.get("lessons", {})  # whether each is personal
        self.seen: dict[str, str] = kept.get("seen", {})  # a fingerprint of each text that is shown and unanswered
        self.latest: list[str] = kept.get("latest", [])  # those that were shown last, which are what "all" means
        self.is_open: bool = kept.get("is_open", False)

    def number_of(self, candidate: str) -> int:
        return list(self.lessons).index(candidate) + 1

    def close(self) -> None:
        if self.is_open:
            self.is_open = False
            self.save()

    def save(self) -> None:
        os.makedirs(os.path.dirname(self._path), exist_ok=True)
        write_whole(self._path, json.dumps({key: value for key, value in vars(self).items() if key != "_path"}))


def claim(project: Project, session: str) -> None:
    """Move what was posed into this conversation's folder. Hooks run side by side, and one of them wins each file."""
    for name in _files_in(project.in_state(POSED)):
        path = project.in_state(POSED, name)
        if int(name.partition("-")[0]) / 1e9 < time.time() - POSED_SECONDS:
            remove(path)
            continue
        os.makedirs(_claimed(session), exist_ok=True)
        try:
            os.replace(path, os.path.join(_claimed(session), name))
        except FileNotFoundError:
            continue


def take_claimed(session: str) -> dict[str, bool]:
    lessons = {}
    for name in _files_in(_claimed(session)):
        with open(path := os.path.join(_claimed(session), name), "rb") as file:
            written = file.read()
        remove(path)
        lessons |= json.loads(written)
    return lessons


def _claimed(session: str) -> str:
    return in_home(CONVERSATIONS, fingerprint(session), POSED)


def _files_in(folder: str) -> list[str]:
    return sorted(name for name in os.listdir(folder) if name.endswith(".json")) if os.path.isdir(folder) else []
