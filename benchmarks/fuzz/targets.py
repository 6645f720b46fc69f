"""Each target takes any bytes, and raises if a reader breaks its promise. They need a scratch home."""

import json
import os
import re
import shlex
from contextlib import suppress
from functools import cache
from pathlib import Path

from seasoned.base import shell
from seasoned.base.errors import SeasonedError
from seasoned.base.events import place, sanitised, touches_excluded
from seasoned.history.imported_episodes import import_transcripts
from seasoned.history.intake import take_events
from seasoned.hook.context import respond
from seasoned.hook.payloads import EVENTS, read_payload
from seasoned.memory.recall.command_patterns import pattern_parts
from seasoned.memory.recall.due import runs_in
from seasoned.memory.skill_file import parse_skill, render_skill, skill_name, spec_problems
from seasoned.memory.store.records import Memory
from seasoned.memory.store.store import Scope


def front_matter(data: bytes) -> None:
    """Any text has a description on one line, and what we write of it reads back the same, but for long dashes."""
    skill = parse_skill(data.decode(errors="replace"), "folder")
    assert skill.description and skill.description.splitlines() == [skill.description]
    memory = Memory(name=skill_name(skill.description), kind="skill", description=skill.description, body="Do it.")
    assert not spec_problems(memory.model_copy(update={"description": "Short."}))
    if not spec_problems(memory):
        written = parse_skill(render_skill(memory), "folder")
        assert (written.description, written.body) == (re.sub("---+", "--", memory.description), memory.body)


def command(data: bytes) -> None:
    """No line raises, a line matches itself, and quoted words come back."""
    line = data.decode(errors="replace")
    trigger, _, rest = line.partition("\0")
    runs_in(trigger, rest), shell.directory_of(line, ""), shell.is_commit(line)
    assert runs_in(line, line) or not pattern_parts(line)
    words = ["echo", *line.split("\0")]
    assert shell.simple_commands(shlex.join(words)) == [words]


def hook(data: bytes) -> None:
    """Whatever host sent it, a payload is refused with a cause, or else it is answered and can be stored."""
    try:
        payload = json.loads(data.decode(errors="replace"))
    except ValueError:
        return
    scope = _scope(os.environ["HOME"])
    for host in EVENTS:
        with suppress(SeasonedError):
            if event := read_payload(host, payload):
                place(event, scope.project.root)
                respond(event, scope.project)
                touches_excluded(event, scope.project.root, ["private"])
                spooled = json.dumps(sanitised(event) | {"project": scope.project.id, "root": scope.project.root})
                with suppress(_Undo), scope.store.transaction():
                    take_events(scope.store, {"event": json.loads(spooled)})
                    raise _Undo


def transcript(data: bytes) -> None:
    """A file is refused with a cause or imported, and importing it again adds nothing."""
    scope, file = _scope(os.environ["HOME"]), Path.home() / "transcript.jsonl"
    with suppress(_Undo, SeasonedError), scope.store.transaction():
        file.write_bytes(data)
        import_transcripts(scope, file, lambda done, total: None)
        file.write_bytes(data + b"\n")
        again = import_transcripts(scope, file, lambda done, total: None)
        assert (again.episodes, again.tool_calls) == (0, 0)
        raise _Undo


class _Undo(Exception):
    """Rolls the store back, so that each input meets the same one."""


@cache
def _scope(home: str) -> Scope:
    return Scope.open(home)


TARGETS = {target.__name__: target for target in (front_matter, command, hook, transcript)}
