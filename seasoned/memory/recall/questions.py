"""The lessons that are put to the user in a conversation: their exact words, and which conversation asks.

The server poses them for a project, and the hook of one conversation claims them. These files hold no lesson's text,
so a lesson that was decided or forgotten meanwhile is not shown.
"""

import json
import os
import sqlite3
import time
from collections import namedtuple

from seasoned.base.events import Json
from seasoned.base.files import paths_in, read_object, remove, write_whole
from seasoned.base.paths import CONVERSATIONS, EVERYWHERE, Project, in_home
from seasoned.base.text import fingerprint, shorten

POSED, ASKED, SUGGESTION = "posed", "asked", "suggestion"
POSED_SECONDS = 3600  # a question that no hook has claimed by then came from a host without hooks
LONGEST_ASKED, LONGEST_QUOTED = 3000, 160
PLAIN_REASONS = ("proposed", "yours-to-keep", "trigger-offered")  # these only say that the user decides
SIGHTINGS = {"said": "You said it in", "failed": "Its error came in"}
AMENDS = "The rule is in use already. With this change:"
FOR_ALL = "It holds in all your projects."

# `text` is all that the user agrees to, and `note` is the evidence. `does` is "add", or for a lesson that is in use,
# "withdraw" or "amend". An amendment leaves its words as they are.
Question = namedtuple("Question", ["id", "text", "note", "does", "is_personal", "stops"])


def question_about(connection: sqlite3.Connection, candidate: str) -> Question | None:
    """None if the candidate no longer waits, or needs the closer look of `seasoned review`."""
    from seasoned.base.display import plain
    from seasoned.memory.recall.trigger import STOPPING

    cursor = connection.cursor()
    cursor.row_factory = sqlite3.Row
    row = cursor.execute(
        "SELECT * FROM candidates WHERE id = ? AND state IN ('new', 'waiting', 'review') AND file = '' "
        "AND reason_code != 'trigger-overridden'",
        (candidate,),
    ).fetchone()
    if not row or ((memory := json.loads(row["memory"] or "null")) or {}).get("reference"):
        return None
    names = dict.fromkeys([*json.loads(row["replaces"]), *([memory["name"]] if memory else [])])
    old = [found for name in names if (found := _in_use(connection, row["project"], name))]
    does, lines = _change(memory, old, bool(row["everywhere"])) if memory else _withdrawal(old)
    notes = [row["reason"] if row["reason_code"] not in PLAIN_REASONS else "", row["rationale"]]
    notes.append(_evidence(connection, row["project"], memory["name"]) if memory and row["rank"] is not None else "")
    text, note = plain("\n".join(filter(None, lines))), plain(" ".join(filter(None, notes)))
    stops = does == "add" and any(each["at"] in STOPPING for each in memory["triggers"])
    is_personal = bool(row["personal"] and not row["everywhere"])
    return Question(candidate, text, note, does, is_personal, stops) if 0 < len(text) <= LONGEST_ASKED else None


def _withdrawal(old: "list[_InUse]") -> tuple[str, list[str]]:
    return "withdraw", [line for each in old for line in (each.text, FOR_ALL * each.is_shared)]


def _change(memory: Json, old: "list[_InUse]", everywhere: bool) -> tuple[str, list[str]]:
    from seasoned.memory.recall.lesson_text import lesson_text
    from seasoned.memory.recall.trigger import as_sentences, triggers_in

    text = lesson_text(memory["description"], memory["body"])
    amends = any(each.text == text for each in old)
    lines = [text, AMENDS * amends]
    lines += [as_sentences(triggers_in(memory["triggers"])), FOR_ALL * everywhere]
    for each in (each for each in old if each.text != text):
        only_here = each.name == memory["name"] and not everywhere
        place = (" in this project" if only_here else " in all your projects") * each.is_shared
        lines.append(f"It replaces{place}: {shorten(each.text, LONGEST_QUOTED)}")
    return "amend" if amends else "add", lines


def _evidence(connection: sqlite3.Connection, project: str, lesson: str) -> str:
    """What the record shows most often, with its clearest quotation."""
    from seasoned.base.display import count

    sql = "SELECT conversation, text FROM citations WHERE (project, lesson, kind) = (?, ?, ?) ORDER BY rank, time DESC"
    found = {kind: connection.execute(sql, (project, lesson, kind)).fetchall() for kind in SIGHTINGS}
    kind, rows = max(found.items(), key=lambda each: len(dict(each[1])))
    if not rows:
        return ""
    quotes = [text.rpartition("\n")[2] if kind == "failed" else text for _, text in rows]
    quote = next((each for each in quotes if 0 < len(each) <= LONGEST_QUOTED), quotes[0])
    return f"{SIGHTINGS[kind]} {count(len(dict(rows)), 'conversation')}: “{shorten(quote, LONGEST_QUOTED)}”"


_InUse = namedtuple("_InUse", ["name", "text", "is_shared"])


def _in_use(connection: sqlite3.Connection, project: str, name: str) -> _InUse | None:
    from seasoned.memory.recall.lesson_text import lesson_text

    row = connection.execute(
        "SELECT description, body, project = ?1 FROM memories WHERE project IN (?1, ?2) AND name = ?3 ORDER BY 3",
        (EVERYWHERE, project, name),
    ).fetchone()
    return _InUse(name, lesson_text(row[0], row[1]), bool(row[2])) if row else None


def pose(project: Project, lessons: dict[str, str]) -> None:
    """Have the hook ask about these candidates, in this order. Each comes with how its trigger would have fared."""
    os.makedirs(project.in_state(POSED), exist_ok=True)
    write_whole(project.in_state(POSED, f"{time.time_ns():020d}-{os.urandom(4).hex()}.json"), json.dumps(lessons))


class Asking:
    """What one conversation asks. A lesson's number is its place in `lessons`, and stays while the question is open."""

    def __init__(self, session: str) -> None:
        self._path = in_home(CONVERSATIONS, fingerprint(session), ASKED)
        kept = read_object(self._path)
        self.lessons: dict[str, str] = kept.get("lessons", {})  # as they were posed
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
    for path in paths_in(project.in_state(POSED), ".json"):
        name = os.path.basename(path)
        if int(name.partition("-")[0]) / 1e9 < time.time() - POSED_SECONDS:
            remove(path)
            continue
        os.makedirs(_claimed(session), exist_ok=True)
        try:
            os.replace(path, os.path.join(_claimed(session), name))
        except FileNotFoundError:
            continue


def take_claimed(session: str) -> dict[str, str]:
    lessons: dict[str, str] = {}
    for path in paths_in(_claimed(session), ".json"):
        lessons |= read_object(path)
        remove(path)
    return lessons


def _claimed(session: str) -> str:
    return in_home(CONVERSATIONS, fingerprint(session), POSED)
