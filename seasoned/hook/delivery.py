"""The words with which memory reaches an agent. Hooks and the server share them."""

import json
import os
import sqlite3

from seasoned.hook.commands import directory_of, matches
from seasoned.hook.marks import Marks
from seasoned.hook.project import EVERYWHERE, Project
from seasoned.hook.text import wrap

BRIEFING_LIMIT = 4000
INDEXED_SKILLS = 12
MAX_NAME = 100
TIPS_AT_ONCE = 3
TIP_LIMIT = 1500
ANNOUNCED = "announced"
WON_REPLAYS = ("replayed", "judged")


class Delivery:
    """Text for the agent, the names of the memories in it, and what to say of each once it is loaded."""

    __slots__ = ("hints", "names", "text")

    def __init__(self, text: str = "", names: list[str] | None = None, hints: dict[str, str] | None = None) -> None:
        self.text = text
        self.names = names or []
        self.hints = hints or {}


def briefing(
    connection: sqlite3.Connection, project: Project, with_index: bool = True, described: bool = False
) -> Delivery:
    """News, principles, standing tool notes and the top of the skill index. Empty while there are none of these.

    Every step of every task pays for this text, so the index has names alone: a skill's description comes with a
    prompt that it fits. Skills that won replays were found that way, so an index of nothing else is left
    out. `described` is for a host that takes no context at a prompt.
    """
    from seasoned.hook.search import count_skills, search_skills

    principles = {
        name: f"- {name} [{evidence}]: " + " => ".join(filter(None, (dilemma, strategy)))
        for name, evidence, dilemma, strategy, _ in _memories(connection, project.id, "principle")
    }
    notes = {
        name: f"- {name} [{evidence}]: {note}"
        for name, evidence, note, _, _ in _memories(connection, project.id, "tip")
        if note
    }
    top = search_skills(connection, project.id, project.root, "", INDEXED_SKILLS) if with_index else []
    if not described and all(hit.evidence in WON_REPLAYS and not hit.pinned for hit in top):
        top = []
    skills = {hit.name: f"- {hit.name} [{hit.evidence}]: {hit.description}" for hit in top}
    total = count_skills(connection, project.id, project.root) if skills else 0

    lines: list[str] = []
    names: list[str] = []
    if news := _news(connection, project):
        lines += ["Tell the user:", *(_one_line(f"* {line}", 200) for line in news)]
    # Each section leaves room for those after it, and hands on what it does not use.
    for heading, entries, reserved in (
        ("Principles, with [evidence]:", principles, min(500, _size(notes)) + min(600, _size(skills))),
        ("Tool notes, with [evidence]:", notes, min(900, _size(skills))),
        (f"Skills ({total} in all; see load_skill, list_skills):", skills, 0),
    ):
        room = BRIEFING_LIMIT - len(wrap("\n".join([*lines, heading]))) - reserved
        if fitted := _fitted(entries, room, widest=200 if entries is skills else room):
            names += fitted
            if entries is skills and not described:
                fitted = _by_evidence({hit.name[:MAX_NAME]: hit.evidence for hit in top if hit.name in fitted})
            lines += [heading, *fitted.values()]
    return Delivery(wrap("\n".join(lines)), names)


def skills_for(connection: sqlite3.Connection, project: Project, prompt: str) -> Delivery:
    from seasoned.hook.search import fitting_skills

    hits = fitting_skills(connection, project.id, project.root, prompt)
    if not hits:
        return Delivery()
    heading = "Skills that may fit this request (read one with Seasoned's load_skill):"
    lines = [_one_line(f"- {hit.name} [{hit.evidence}]: {hit.description}", 240) for hit in hits]
    hints = {hit.name: hint for hit in hits if (hint := _hint(connection, hit.id, hit.description, prompt))}
    return Delivery(wrap("\n".join([heading, *lines])), [hit.name for hit in hits], hints)


def hint_after(loaded: list[str], hints: dict[str, str]) -> Delivery:
    """Given any earlier, a small model takes the value for a skill's name, or has lost it by the time it needs it."""
    return Delivery(wrap("\n".join(hints[name] for name in loaded if name in hints)))


def tips_after(
    connection: sqlite3.Connection,
    project_id: str,
    tool: str,
    command: str,
    output: str,
    failed: bool | None,
    cwd: str,
    seen: set[str] | Marks,
) -> Delivery:
    """The tips for a call that are not in `seen`, to which they are added.

    `tool` is "shell" or an MCP tool's name, `failed` is None if the host did not say, and `cwd` is from the root.
    """
    lines: list[str] = []
    names: list[str] = []
    for name, evidence, _, advice, stored in _memories(connection, project_id, "tip"):
        trigger = json.loads(stored or "null")
        if not trigger or not _is_same_tool(trigger["tool"], tool) or trigger["error"] not in output:
            continue
        # Where the status is unknown, or hidden by a pipe, the error's own text has to show the failure.
        if trigger["on_failure"] and not failed and not (trigger["error"] and (failed is None or "|" in command)):
            continue
        if tool == "shell" and not matches(trigger["command"], command):
            continue
        if trigger["directory"] and not _is_under(directory_of(command, cwd), trigger["directory"]):
            continue
        # Marks.add is False if a parallel hook has just shown the tip. A set's add returns None.
        if len(names) < TIPS_AT_ONCE and name not in seen and seen.add(name) is not False:
            lines.append(f"Tip {name} [{evidence}]: {advice[:TIP_LIMIT]}")
            names.append(name)
    return Delivery(wrap("\n".join(lines)), names)


def _hint(connection: sqlite3.Connection, skill: int, description: str, prompt: str) -> str:
    from seasoned.hook.parameters import filled_in, likely_value

    sql = "SELECT body FROM skills JOIN memories ON (project, memories.name) = (shelf, skills.name) WHERE skills.id = ?"
    learned = connection.execute(sql, (skill,)).fetchone()
    if not learned or not (guess := likely_value(prompt, description, learned[0])):
        return ""
    commands = filled_in(learned[0], *guess)
    return "Here {} is probably {}".format(*guess) + (f", which gives {', '.join(commands)}." if commands else ".")


def _memories(connection: sqlite3.Connection, project_id: str, kind: str) -> list[tuple[str, str, str, str, str]]:
    """Pinned first, then newest. A project's own memory hides a shared one of the same name."""
    return connection.execute(
        'SELECT name, evidence, description, body, "trigger" FROM memories WHERE kind = :kind AND (project = :own '
        "OR project = :shared AND name NOT IN (SELECT name FROM memories WHERE project = :own)) "
        "ORDER BY pinned DESC, created DESC",
        {"kind": kind, "own": project_id, "shared": EVERYWHERE},
    ).fetchall()


def _news(connection: sqlite3.Connection, project: Project) -> list[str]:
    announced = Marks(project.in_state(ANNOUNCED))
    fact = connection.execute("SELECT value FROM facts WHERE project = ? AND key = 'notices'", (project.id,)).fetchone()
    news = [line for line in (json.loads(fact[0])["value"] if fact else []) if line not in announced][:3]
    for line in news:
        announced.add(line)
    waiting = connection.execute(
        "SELECT id FROM candidates WHERE project = ? AND state IN ('review', 'quarantined')", (project.id,)
    ).fetchall()
    if sum(announced.add(candidate) for (candidate,) in waiting):
        count = "1 lesson waits" if len(waiting) == 1 else f"{len(waiting)} lessons wait"
        news.append(f"{count} for a decision in `seasoned review`.")
    return news


def _fitted(entries: dict[str, str], room: int, widest: int) -> dict[str, str]:
    """As many entries as stay readable in the room. Short ones stay whole, and the long share what is left."""
    chosen = list(entries)[: max(room, 0) // 120]
    fitted = {}
    for done, name in enumerate(sorted(chosen, key=lambda name: len(entries[name]))):
        fitted[name] = _one_line(entries[name], min(widest, room // (len(chosen) - done) - 1))
        room -= len(fitted[name]) + 1
    return {name: fitted[name] for name in chosen}


def _by_evidence(skills: dict[str, str]) -> dict[str, str]:
    return {
        label: f"[{label}] " + ", ".join(name for name, evidence in skills.items() if evidence == label)
        for label in skills.values()
    }


def _size(entries: dict[str, str]) -> int:
    return sum(max(len(line), 120) for line in entries.values()) + 100 * bool(entries)


def _one_line(text: str, limit: int) -> str:
    text = " ".join(text.split())
    return text if len(text) <= limit else text[: limit - 3] + "..."


def _is_same_tool(wanted: str, tool: str) -> bool:
    """Cursor does not name an MCP tool's server, so there the tool's own name decides."""
    return wanted == tool or (tool.startswith("mcp____") and wanted.endswith(tool.removeprefix("mcp__")))


def _is_under(folder: str, parent: str) -> bool:
    parent = os.path.normpath(parent)
    return parent == "." or (os.path.normpath(folder) + os.sep).startswith(parent + os.sep)
