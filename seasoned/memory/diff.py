"""Changes to memory, as people read them."""

import difflib
from pathlib import Path

from seasoned.memory.releases import live_memory
from seasoned.memory.skill_file import parse_skill
from seasoned.store.records.memories import Candidate, Memory
from seasoned.store.scope import Scope


def memory_text(memory: Memory) -> str:
    lines = [f"{memory.kind}: {memory.name}"]
    if memory.description:
        lines.append(f"description: {memory.description}")
    if trigger := memory.trigger:
        place = f" in {trigger.directory}" if trigger.directory else ""
        lines.append(f"after: {trigger.command or trigger.tool}{' fails' if trigger.on_failure else ''}{place}")
        lines += [f"with: {trigger.error}"] if trigger.error else []
    return "\n".join([*lines, "", memory.body.strip()])


def memory_diff(before: Memory | None, after: Memory | None) -> str:
    old, new = (memory_text(memory) if memory else "" for memory in (before, after))
    return _unified(old, new, before.name if before else "/dev/null", after.name if after else "/dev/null")


def candidate_diff(scope: Scope, candidate: Candidate) -> str:
    incoming = candidate.memory
    if incoming and candidate.file and Path(candidate.file).is_file():
        return _file_diff(Path(candidate.file), incoming)
    names = dict.fromkeys([*([incoming.name] if incoming else []), *candidate.replaces])
    return "\n".join(
        memory_diff(
            live_memory(scope.store, candidate.project, name), incoming if incoming and incoming.name == name else None
        )
        for name in names
    )


def _file_diff(file: Path, incoming: Memory) -> str:
    """Against the file as it is, front matter kept, so that its owner can apply it with `patch`."""
    text = file.read_text(encoding="utf-8-sig", errors="replace")
    head, found, _ = text.rpartition(parse_skill(text, file.parent.name).body.strip() or text)
    return _unified(text, (head if found else "") + incoming.body.strip(), str(file), str(file))


def _unified(old: str, new: str, old_name: str, new_name: str) -> str:
    return "\n".join(difflib.unified_diff(old.splitlines(), new.splitlines(), old_name, new_name, lineterm=""))
