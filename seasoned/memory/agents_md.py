"""Keeps the approved lessons in a marked block of a project's AGENTS.md. Nothing outside the markers is changed."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from seasoned.base.display import count, plain
from seasoned.base.errors import SeasonedError
from seasoned.base.paths import EVERYWHERE
from seasoned.base.redact import BOM, has_secret
from seasoned.base.rewriting import PartlyWrittenError, overwrite
from seasoned.base.text import fingerprint
from seasoned.memory.export import ExportAction, ExportResult, holds_a_secret, reason_to_ask
from seasoned.memory.portable import without_local_paths
from seasoned.memory.recall.lesson_text import as_list_item, lesson_text, with_its_triggers
from seasoned.memory.releases import live_memories
from seasoned.memory.skill_file import MAX_FILE_BYTES
from seasoned.memory.store.records import LiveMemory
from seasoned.memory.store.store import Scope

BEGIN, END = "<!-- seasoned:begin -->", "<!-- seasoned:end -->"
HEADING = "## Lessons learned"
REMEDY = f"Leave one line `{BEGIN}` and below it one line `{END}`, or remove the block."

LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
MARKER = re.compile(r"\s*(?:<!--\s*)?seasoned\s*:\s*(begin|end)\b", re.I)
WHOLE_MARKER = re.compile(r"\s*<!--\s*seasoned\s*:\s*(?:begin|end)\s*-->\s*", re.I)
FENCE = re.compile(r"( {0,3}(?:(?:[-*+]|\d+[.)]) +)?)(`{3,}(?=[^`]*$)|~{3,})")  # it may begin a list item
CONFLICT = re.compile(r"<{7} |>{7} ")
ITEM = re.compile(r"[-*+]\s")  # an editor may have changed the dash, or the space after it

FILE = "AGENTS.md"
WRITTEN_FACT = "agents_md_items"  # the keys of all items ever written; another branch may still hold an old one
NAMED_FACT = "agents_md_named"  # of those, the ones that a person asked for by name


class Marker(NamedTuple):
    line: int  # from 0
    side: str  # "begin", "end" or "damaged"; or "fence", for a code fence that is never closed


class Rewritten(NamedTuple):
    text: str
    others: int  # items in the block that someone else put there


def without_block(text: str) -> str:
    """A file's text without the block. Markers that make no pair stay, with what lies around them."""
    lines = LINE.findall(text.removeprefix(BOM))
    markers = [marker for marker in _markers(lines) if marker.side != "fence"]
    for first, second in reversed(list(pairwise(markers))):
        if (first.side, second.side) == ("begin", "end"):
            del lines[first.line : second.line + 1]
    return _bom_of(text) + "".join(lines)


def item_for(lesson: str) -> str:
    """A lesson as an item of the block. It can neither pass for a marker nor open a comment that hides the rest."""
    text = re.sub(r"(?is)<(?=!--\s*seasoned\s*:|!--(?!.*-->))", "&lt;", plain(lesson))
    return as_list_item(re.sub(r"(?im)^(\s*seasoned\s*):(?=\s*(?:begin|end)\b)", r"\1\\:", text))


def item_key(item: str) -> str:
    """A key for a list item that stays the same when an editor or a formatter rewraps it."""
    return fingerprint(*item.split()[1:])


def with_items(text: str, items: Sequence[str], is_ours: Callable[[str], bool]) -> Rewritten:
    """The text with these items in its block, and without our other ones. `is_ours` is asked with an `item_key`.

    The file is shared through git, so a teammate's items stay, and so does the order.
    """
    bom, lines = _bom_of(text), LINE.findall(text.removeprefix(BOM))
    newline = found[0] if (found := re.search(r"\r\n|\r|\n", text)) else "\n"
    if not (span := _span(lines)):
        if not items:
            return Rewritten(text, 0)
        gap = "" if not lines else newline if lines[-1].endswith(("\r", "\n")) else newline * 2
        block = "\n".join([BEGIN, HEADING, "", *dict.fromkeys(items), END, ""])
        return Rewritten(text + gap + block.replace("\n", newline), 0)
    wanted = {item_key(item): item for item in items}
    parts = [
        (key, part)
        for key, part in _parts(lines[span.start : span.stop])
        if not key or key in wanted or not is_ours(key)
    ]
    present = {key for key, _ in parts if key}
    new = "".join(f"{item}\n" for key, item in wanted.items() if key not in present).replace("\n", newline)
    inner = [part for _, part in parts]
    inner.insert(max((number + 1 for number, (key, _) in enumerate(parts) if key), default=len(parts)), new)
    return Rewritten(bom + "".join([*lines[: span.start], *inner, *lines[span.stop :]]), len(present - wanted.keys()))


def _bom_of(text: str) -> str:
    return BOM if text.startswith(BOM) else ""


def _span(lines: list[str]) -> range | None:
    """The lines between the markers. None if there is no block."""
    if not (markers := list(_markers(lines))):
        return None
    if markers[-1].side == "fence" and len(markers) == 3:  # below the block, it hides nothing of ours
        markers.pop()
    for number, marker in enumerate(markers):
        if marker.side == "fence":
            raise SeasonedError(f"The code fence in line {marker.line + 1} is never closed. Close it first.")
        if marker.side == "damaged":
            raise SeasonedError(f"The marker in line {marker.line + 1} is damaged. {REMEDY}")
        if number > 1 or marker.side != ("begin", "end")[number]:
            fault = "is one too many" if number else "has no begin marker above it"
            raise SeasonedError(f"The {marker.side} marker in line {marker.line + 1} {fault}. {REMEDY}")
    if len(markers) == 1:
        raise SeasonedError(f"The begin marker in line {markers[0].line + 1} has no end marker below it. {REMEDY}")
    span = range(markers[0].line + 1, markers[1].line)
    if conflict := next((number for number in span if CONFLICT.match(lines[number])), None):
        raise SeasonedError(f"Line {conflict + 1} is part of a merge conflict. Resolve that first.")
    return span


def _markers(lines: list[str]) -> Iterator[Marker]:
    """Find the block's markers, ignoring those inside a closed code fence."""
    fence, indent, opened, in_block = "", 0, 0, False
    fenced: list[Marker] = []
    for number, line in enumerate(lines):
        if found := MARKER.match(line):
            marker = Marker(number, found[1].lower() if WHOLE_MARKER.fullmatch(line) else "damaged")
            in_block = marker.side == "begin" and not fence
            if fence:
                fenced.append(marker)
            else:
                yield marker
        elif fence and re.fullmatch(rf" {{0,{indent + 3}}}{fence}+\s*", line):
            fence, fenced = "", []
        elif not fence and not in_block and (opening := FENCE.match(line)):
            fence, indent, opened = opening[2], len(opening[1]), number
    yield from [Marker(opened, "fence"), *fenced] if fence else ()


def _parts(lines: list[str]) -> Iterator[tuple[str, str]]:
    """Each list item with its key, and each line between them with none."""
    start = 0
    while start < len(lines):
        stop, is_item = start + 1, ITEM.match(lines[start])
        for number in range(stop, len(lines)) if is_item else ():
            if lines[number].strip():
                if not lines[number].startswith((" ", "\t")):
                    break
                stop = number + 1
        part = "".join(lines[start:stop])
        yield item_key(part) if is_item else "", part
        start = stop


def export_lessons(scope: Scope, named: Sequence[str] = ()) -> list[ExportResult]:
    """Write the approved lessons to AGENTS.md. Returns a result for the file, and one for each lesson left out.

    One for all projects, or with a random-looking value, is written only if a person has `named` it, now or earlier.
    """
    path = agents_md_in(Path(scope.project.root))
    items, left_out = [], []
    written = set(scope.store.fact(scope.project.id, WRITTEN_FACT, []))
    allowed = set(scope.store.fact(scope.project.id, NAMED_FACT, []))
    approved = [memory for memory in live_memories(scope.store, scope.project.id) if memory.evidence == "approved"]
    for memory in sorted(approved, key=lambda each: (each.kind == "tip", "\n" in each.body.strip(), each.created)):
        if has_secret(text := _text(scope, memory)):
            left_out.append(ExportResult(memory.name, path.name, "skipped", f"{memory.name}: {holds_a_secret(memory)}"))
            continue
        key = item_key(item_for(text))
        allowed.update([key] if memory.name in named else [])
        if key in (allowed if memory.project == EVERYWHERE else allowed | written) or not (
            doubt := reason_to_ask(memory)
        ):
            items.append(item_for(text))
        else:
            why = f"{memory.name}: {doubt} To export it all the same, run `seasoned export {memory.name} --agents-md`."
            left_out.append(ExportResult(memory.name, path.name, "skipped", why))
    ours = {*written, *map(item_key, items)}
    try:
        target = _target(path)
        before = _read(target)
        after, others = with_items(before, items, ours.__contains__)
        scope.store.set_fact(scope.project.id, WRITTEN_FACT, sorted(ours))
        scope.store.set_fact(scope.project.id, NAMED_FACT, sorted(allowed))
        if after != before:
            overwrite(target, after.encode(errors="surrogateescape"))
    except PartlyWrittenError:
        raise
    except (SeasonedError, OSError) as error:
        cause = f"{error.strerror}. Repair that, and export again." if isinstance(error, OSError) else error
        raise SeasonedError(f"{path.name} was left as it is. {cause}") from None
    action: ExportAction = "unchanged" if after == before else "written"
    kept = f", and {others:,} from someone else" if others else ""
    held = f"It holds {count(len(set(items)), 'approved lesson')}{kept}." if items or others else ""
    return [ExportResult(FILE, path.name, action, held or "No lesson is approved: see `seasoned review`."), *left_out]


def _text(scope: Scope, memory: LiveMemory) -> str:
    text = lesson_text(memory.description, memory.body, memory.triggers)
    return without_local_paths(scope, with_its_triggers(text, memory.triggers))


def agents_md_in(root: Path) -> Path:
    """The project's AGENTS.md in whatever letter case it has, since on a Mac all spellings are one file."""
    return root / min((name for name in os.listdir(root) if name.lower() == FILE.lower()), default=FILE)


def _target(path: Path) -> Path:
    """Resolve a link, and refuse one that leaves the project's files: it may come from a stranger's commit."""
    target = Path(os.path.realpath(path))
    if not target.is_relative_to(path.parent) or ".git" in map(str.lower, target.relative_to(path.parent).parts):
        raise SeasonedError("It is a link that leads out of the project's files. Put a file in the link's place.")
    return target


def _read(target: Path) -> str:
    """Read the file. Bytes that are not UTF-8 are kept, to be written back as they were."""
    if not os.path.lexists(target):
        return ""
    if not target.is_file():
        raise SeasonedError("It is not a regular file. Replace it with one.")
    if target.stat().st_size > MAX_FILE_BYTES:
        raise SeasonedError(f"It is larger than the limit of {MAX_FILE_BYTES:,} bytes. Shorten it.")
    if b"\0" in (content := target.read_bytes()):
        raise SeasonedError("It is UTF-16 or binary. Save it as UTF-8.")
    return content.decode(errors="surrogateescape")
