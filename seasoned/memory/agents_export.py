"""Keeping the approved lessons in a project's AGENTS.md."""

import os
from pathlib import Path

from seasoned.base.errors import SeasonedError
from seasoned.base.redact import has_secret
from seasoned.base.rewriting import replacing
from seasoned.base.words import count
from seasoned.memory.agents_md import item_for, item_key, with_items
from seasoned.memory.exporting import Action, Outcome, holds_a_secret
from seasoned.memory.portable import without_local_paths
from seasoned.memory.releases import live_memories
from seasoned.memory.skill_file import MAX_FILE_BYTES
from seasoned.recall.lesson_text import lesson_text
from seasoned.store.records.memories import LiveMemory
from seasoned.store.scope import Scope

FILE = "AGENTS.md"
WRITTEN_FACT = "agents_md_items"  # the keys of all items ever written; another branch may still hold an old one


def export_lessons(scope: Scope) -> list[Outcome]:
    """The outcome for the file, and one for each lesson that was left out."""
    path = _file_in(Path(scope.project.root))
    items, left_out = [], []
    approved = [memory for memory in live_memories(scope.store, scope.project.id) if memory.evidence == "approved"]
    for memory in sorted(approved, key=lambda each: (each.kind == "tip", "\n" in each.body.strip(), each.created)):
        if has_secret(text := _text(scope, memory)):
            left_out.append(Outcome(memory.name, path.name, "skipped", f"{memory.name}: {holds_a_secret(memory)}"))
        else:
            items.append(item_for(text))
    ours = {*scope.store.fact(scope.project.id, WRITTEN_FACT, []), *map(item_key, items)}
    try:
        target = _target(path)
        before = _read(target)
        after, others = with_items(before, items, ours.__contains__)
        scope.store.set_fact(scope.project.id, WRITTEN_FACT, sorted(ours))
        if after != before:
            _write(target, after.encode(errors="surrogateescape"))
    except (SeasonedError, OSError) as error:
        cause = f"{error.strerror}. Repair that, and export again." if isinstance(error, OSError) else error
        raise SeasonedError(f"{path.name} was left as it is. {cause}") from None
    action: Action = "unchanged" if after == before else "written"
    kept = f", and {others:,} from someone else" if others else ""
    held = f"It holds {count(len(set(items)), 'approved lesson')}{kept}." if items or others else ""
    return [Outcome(FILE, path.name, action, held or "No lesson is approved: see `seasoned review`."), *left_out]


def is_hidden_from_claude_code(root: Path) -> bool:
    """Claude Code reads AGENTS.md only where there is no CLAUDE.md, or where that one is it or names it."""
    claude, agents = root / "CLAUDE.md", _file_in(root)
    if not (claude.is_file() and agents.is_file()) or claude.samefile(agents) or not os.access(claude, os.R_OK):
        return False
    return agents.name.encode() not in claude.read_bytes()


def _text(scope: Scope, memory: LiveMemory) -> str:
    trigger = memory.trigger.model_dump() if memory.trigger else None
    return without_local_paths(scope, lesson_text(memory.description, memory.body, trigger))


def _file_in(root: Path) -> Path:
    """A file in another letter case is the same file on a Mac, so a second one must not be made beside it."""
    return root / min((name for name in os.listdir(root) if name.lower() == FILE.lower()), default=FILE)


def _target(path: Path) -> Path:
    """A link may come from a stranger's commit."""
    target = Path(os.path.realpath(path))
    if not target.is_relative_to(path.parent) or ".git" in map(str.lower, target.relative_to(path.parent).parts):
        raise SeasonedError("It is a link that leads out of the project's files. Put a file in the link's place.")
    return target


def _read(target: Path) -> str:
    """Bytes that are not UTF-8 are carried along, to be written back as they were."""
    if not os.path.lexists(target):
        return ""
    if not target.is_file():
        raise SeasonedError("It is not a regular file. Replace it with one.")
    if target.stat().st_size > MAX_FILE_BYTES:
        raise SeasonedError(f"It is larger than the limit of {MAX_FILE_BYTES:,} bytes. Shorten it.")
    if b"\0" in (content := target.read_bytes()):
        raise SeasonedError("It is UTF-16 or binary. Save it as UTF-8.")
    return content.decode(errors="surrogateescape")


def _write(target: Path, content: bytes) -> None:
    # A new file gets the usual mode this way, and a hard link to CLAUDE.md stays one.
    if not target.exists() or target.stat().st_nlink > 1:
        target.write_bytes(content)
        return
    with replacing(target, keep_access=True) as file:
        file.write(content)
