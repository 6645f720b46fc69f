"""A memory of any kind as a standard skill, and back again."""

import json
import os
import re
from pathlib import Path
from typing import get_args

from pydantic import ValidationError

from seasoned.base.errors import SeasonedError
from seasoned.memory.history import releases_of
from seasoned.memory.skill_file import MAX_DESCRIPTION, SkillText, front_matter_value, parse_skill, render_skill
from seasoned.recall.lesson_text import occasion
from seasoned.store.records.memories import Kind, Memory, Trigger
from seasoned.store.scope import Scope

KIND_KEY, TRIGGER_KEY = "seasoned-kind", "seasoned-trigger"
MAX_OCCASION = 300


def portable_text(scope: Scope, memory: Memory) -> str:
    """Its `SKILL.md`. A host that knows no tips has only the description to go by, so that names the occasion."""
    metadata: dict[str, str] = {KIND_KEY: memory.kind}
    description = without_local_paths(scope, memory.description)
    if memory.trigger:
        fields = memory.trigger.model_dump(exclude_defaults=True)
        texts = {key: without_local_paths(scope, value) for key, value in fields.items() if isinstance(value, str)}
        description = f"{_occasion(Trigger.model_validate(fields | texts))} {description}"
        # Escaped, since front matter keeps no run of spaces or dashes.
        metadata[TRIGGER_KEY] = re.sub(
            r"-(?=--)| (?= )", lambda hit: f"\\u{ord(hit[0]):04x}", json.dumps(fields | texts)
        )
    body = without_local_paths(scope, memory.body if memory.body.strip() else memory.description)
    words = {"description": _fitted(description or body), "body": re.sub(r"\r\n?", "\n", body)}
    return render_skill(memory.model_copy(update=words), metadata)


def memory_in(skill: SkillText) -> Memory | None:
    """The memory that an export holds. None for any other skill."""
    metadata = skill.front_matter.get("metadata")
    if not isinstance(metadata, dict) or metadata.get(KIND_KEY) not in get_args(Kind):
        return None
    kind = metadata[KIND_KEY]
    memory = Memory(name=skill.name, kind=kind, description=skill.description, body=skill.body)
    if kind == "tip" and TRIGGER_KEY in metadata:
        try:
            memory.trigger = Trigger.model_validate_json(metadata[TRIGGER_KEY])
        except ValidationError:
            return None
        memory.description = memory.description.removeprefix(_occasion(memory.trigger)).strip()
    return memory


def own_texts(scope: Scope, name: str) -> list[str]:
    """What an export of this name would have held at any point of this project's release line."""
    texts = []
    for release in releases_of(scope.store, scope.project.id, name):
        for memory in (change.after for change in release.changes if change.after and change.after.name == name):
            try:
                texts.append(portable_text(scope, memory))
            except SeasonedError:  # so it never was exported
                continue
    return texts


def was_ours(scope: Scope, memory: Memory) -> bool:
    """Whether this project has released what an export says, whether or not it still holds to it."""
    earlier = (memory_in(parse_skill(text, memory.name)) for text in own_texts(scope, memory.name))
    return any(each and each.says_the_same(memory) for each in earlier)


def without_local_paths(scope: Scope, text: str) -> str:
    first_checkout = scope.store.value("SELECT root FROM projects WHERE id = ?", scope.project.id)
    places = {str(Path.home()): "~", first_checkout or scope.project.root: ".", scope.project.root: "."}
    for place in sorted(places.keys() - {os.sep}, key=len, reverse=True):
        text = re.sub(rf"(?<![\w./~-]){re.escape(place)}(?![\w-]|\.\w)", places[place], text)
    return text


def _occasion(trigger: Trigger) -> str:
    return _fitted(f"Use when {occasion(trigger.model_dump())}"[:MAX_OCCASION] + ".")


def _fitted(description: str) -> str:
    return front_matter_value(description)[:MAX_DESCRIPTION]
