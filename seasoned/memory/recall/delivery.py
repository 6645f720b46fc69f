"""The words with which memory reaches an agent. Hooks and the server share them."""

import json
import sqlite3
from collections import namedtuple

from seasoned.base.files import SeenSet
from seasoned.base.injected import wrap
from seasoned.base.paths import Project
from seasoned.base.text import shorten
from seasoned.memory.recall.lesson_text import SHORT, as_list_item, lesson_text, restates, with_its_triggers
from seasoned.memory.recall.trigger import after_call
from seasoned.memory.recall.triggered import Delivery, due_at, visible_memories

BRIEFING_LIMIT = 4000
INDEXED_SKILLS = 12
MAX_NAME = 100
NARROWEST_LINE, WIDEST_LINE = 120, 200  # of a skill with its description
MOST_SHORT_SKILLS = 200  # more than the briefing could hold or name
MOST_FOR_NAMES = 1100
ANNOUNCED = "announced"
WON_REPLAYS = ("replayed", "judged")

APPROVED = "Lessons that the user approved for this project:"
PRINCIPLES = "Principles, with [evidence]:"
NOTES = "Tool notes, with [evidence]:"
NAMED, MORE = "No room for these lessons; read each with Seasoned's load_skill: ", ", and more (see list_skills)"

BriefingEntry = namedtuple("BriefingEntry", ["name", "heading", "line", "rank"])
SkillIndex = list[tuple[str, str, str]]  # each skill's name, label and description


def briefing(
    connection: sqlite3.Connection,
    project: Project,
    with_index: bool = True,
    described: bool = False,
    *,
    hooked: bool = False,
    with_news: bool = True,
) -> Delivery:
    """News, lessons, the top of the skill index and standing tool notes. Empty while there are none of these.

    They get room in that order, since a tip also comes with its call. A lesson is given whole or named, never cut.
    Where the agent is `hooked`, a lesson at a file comes with that file, and takes no room here.
    """
    items = [shorten(f"* {line}", 200) for line in news(connection, project)] if with_news else []
    lines = ["Tell the user:", *items] if items else []
    lessons, notes = _lessons(connection, project.id)
    at_files = {each.name for each in visible_memories(connection, project.id, due_at("file")) if hooked}
    told = {lesson.name for lesson in lessons} | at_files
    lessons = [lesson for lesson in lessons if lesson.name not in at_files]
    heading, skills = _index(connection, project, told, described) if with_index else ("", [])

    def room() -> int:
        return BRIEFING_LIMIT - len(wrap("\n".join([*lines, "."])))

    def add(part: Delivery) -> list[str]:
        lines.extend(filter(None, [part.text]))
        return part.names

    names = add(_whole_or_named(lessons, room() - len(heading)))
    names += add(_fitted_index(heading, skills, room(), described))
    names += add(_whole_or_named(notes, room(), most_for_names=0))
    return Delivery(wrap("\n".join(lines)), names)


def skills_for(connection: sqlite3.Connection, project: Project, prompt: str) -> Delivery:
    """The skills that fit a prompt. A short one comes whole if it is approved, or says no more than its description."""
    from seasoned.memory.recall.search import fitting_skills

    hits = fitting_skills(connection, project.id, project.root, prompt, project.folder)
    if not hits:
        return Delivery()
    whole, to_load = [], []
    for hit in hits:
        label, body = f"{hit.name} [{hit.evidence}]", _body(connection, hit.id)
        text = lesson_text(hit.description, body)
        if len(text) <= SHORT and (hit.evidence == "approved" or restates(hit.description, body)):
            whole.append(as_list_item(f"{label}: {text}"))
        else:
            to_load.append(shorten(f"- {label}: {hit.description}", 240))
    lines = ["Lessons that may fit this request, in full:", *whole] if whole else []
    lines += ["Skills that may fit this request (read one with Seasoned's load_skill):", *to_load] if to_load else []
    return Delivery(wrap("\n".join(lines)), [hit.name for hit in hits])


def _body(connection: sqlite3.Connection, skill: int) -> str:
    sql = (
        "SELECT coalesce(memories.body, original, indexed.body) FROM skills JOIN skill_bodies AS indexed ON "
        "indexed.rowid = skills.id LEFT JOIN memories ON (project, memories.name) = (shelf, skills.name) "
        "WHERE skills.id = ?"
    )
    return str(connection.execute(sql, (skill,)).fetchone()[0])


def _lessons(connection: sqlite3.Connection, project_id: str) -> tuple[list[BriefingEntry], list[BriefingEntry]]:
    """What the agent should know from the start, and the notes of tips. In each, the most pressing come first."""
    short_skills = f"kind = 'skill' AND evidence = 'approved' AND length(body) <= {SHORT}"
    rows = visible_memories(connection, project_id, "kind != 'skill'")
    rows += visible_memories(connection, project_id, short_skills, f"length(body) LIMIT {MOST_SHORT_SKILLS}")
    lessons, notes = [], []
    for memory in rows:
        name, kind, evidence, pinned = memory.name, memory.kind, memory.evidence, memory.pinned
        approved, text = evidence == "approved", lesson_text(memory.description, memory.body, memory.triggers)
        if kind == "tip" and after_call(memory.triggers):
            if note := text if approved and len(text) <= SHORT else memory.description:
                notes.append(
                    BriefingEntry(name, NOTES, as_list_item(f"[{evidence}] {note}"), (not pinned, not approved))
                )
        elif kind != "skill" or len(text) <= SHORT:
            told = with_its_triggers(text, memory.triggers)
            heading, line = (APPROVED, told) if approved else (PRINCIPLES, f"[{evidence}] {told}")
            is_rule = kind == "principle" or text == memory.body.strip()  # it holds whatever the task
            # The short go before the long, so that as many as possible are whole.
            lessons.append(
                BriefingEntry(name, heading, as_list_item(line), (not pinned, not is_rule, not approved, len(text)))
            )
    return sorted(lessons, key=lambda each: each.rank), sorted(notes, key=lambda each: each.rank)


def _whole_or_named(entries: list[BriefingEntry], room: int, most_for_names: int = MOST_FOR_NAMES) -> Delivery:
    """Each entry that fits, under its heading, and then the names of the rest."""
    all_lines = [*{entry.heading for entry in entries}, *(entry.line for entry in entries)]
    if sum(len(line) + 1 for line in all_lines) <= room:
        most_for_names = 0
    for_names = len(NAMED + MORE) + sum(len(entry.name) + 2 for entry in entries)
    sections: dict[str, list[str]] = {}
    given, rest = [], []
    for name, heading, line, _ in entries:
        size = len(line) + 1 + (0 if heading in sections else len(heading) + 1)
        if size + min(for_names - len(name) - 2, most_for_names) <= room:
            sections.setdefault(heading, []).append(line)
            given.append(name)
            room, for_names = room - size, for_names - len(name) - 2
        else:
            rest.append(name)
    lines = [line for heading, section in sections.items() for line in (heading, *section)]
    if rest and most_for_names:
        named = _first_that_fit(rest, room - len(NAMED + MORE))
        lines.append(NAMED + ", ".join(named) + MORE * (named != rest))
        given += named
    return Delivery("\n".join(lines), given)


def needs_the_index(evidence: str, pinned: bool) -> bool:
    """Skills that won replays were found by the prompts that they fit, so an index of nothing else is left out."""
    return pinned or evidence not in WON_REPLAYS


def _index(connection: sqlite3.Connection, project: Project, told: set[str], described: bool) -> tuple[str, SkillIndex]:
    """A heading, and the top skills that are not `told` otherwise."""
    from seasoned.memory.recall.search import count_skills, search_skills

    hits = search_skills(connection, project.id, project.root, "", INDEXED_SKILLS + len(told), project.folder)
    top = [hit for hit in hits if hit.name not in told][:INDEXED_SKILLS]
    if not top or not (described or any(needs_the_index(hit.evidence, hit.pinned) for hit in top)):
        return "", []
    total = count_skills(connection, project.id, project.root, project.folder)
    heading = f"Skills ({total} in all; see load_skill, list_skills):"
    return heading, [(hit.name, hit.evidence, hit.description) for hit in top]


def _fitted_index(heading: str, skills: SkillIndex, room: int, described: bool) -> Delivery:
    """The skills' names, as many as fit. Every step of every task pays for this text, so a description comes only
    with a prompt that it fits. `described` is for a host that takes no context at a prompt.
    """
    room -= len(heading) + 1
    if described and skills and room >= NARROWEST_LINE:
        skills = skills[: room // NARROWEST_LINE]
        width = min(room // len(skills) - 1, WIDEST_LINE)
        lines = [shorten(f"- {name} [{evidence}]: {description}", width) for name, evidence, description in skills]
    else:
        for_labels = sum(len(label) + 3 for label in {evidence for _, evidence, _ in skills})
        skills = skills[: len(_first_that_fit([name[:MAX_NAME] for name, _, _ in skills], room - for_labels))]
        lines = [
            f"[{label}] " + ", ".join(name[:MAX_NAME] for name, evidence, _ in skills if evidence == label)
            for label in dict.fromkeys(evidence for _, evidence, _ in skills)
        ]
    return Delivery("\n".join([heading, *lines]), [name for name, _, _ in skills])


def _first_that_fit(names: list[str], room: int) -> list[str]:
    for number, name in enumerate(names):
        if (room := room - len(name) - 2) < 0:
            return names[:number]
    return names


def news(connection: sqlite3.Connection, project: Project, unattended: bool = False) -> list[str]:
    """What the user has not been told yet. Asking for it counts as telling, unless a script runs the host."""
    told = SeenSet(project.in_state(ANNOUNCED))
    announced = SeenSet(project.in_state(f"{ANNOUNCED}-unattended")) if unattended else told
    fact = connection.execute("SELECT value FROM facts WHERE project = ? AND key = 'notices'", (project.id,)).fetchone()
    lines = [line for line in (json.loads(fact[0])["value"] if fact else []) if line not in told]
    lines = [line for line in lines if line not in announced][:3]
    for line in lines:
        announced.add(line)
    waiting = connection.execute(
        "SELECT id FROM candidates WHERE project = ? AND state IN ('review', 'quarantined')", (project.id,)
    ).fetchall()
    if sum(announced.add(candidate) for (candidate,) in waiting):
        count = "1 lesson waits" if len(waiting) == 1 else f"{len(waiting)} lessons wait"
        lines.append(f"{count} for a decision in `seasoned review`.")
    return lines
