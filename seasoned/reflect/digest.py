"""Writes the next reading's prompt: what is new in the history, beside the instruction files and the lessons so far.

Every item stands on a line of its own, after its id, so that no text inside one can pass for another.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from math import inf
from typing import TypeVar

from seasoned.base.display import count, date_of
from seasoned.base.shell.invocation import only_reads
from seasoned.base.text import clip, fingerprint
from seasoned.history.moments import Moment
from seasoned.history.places import Place
from seasoned.history.planted_text import without_planted_lines
from seasoned.history.threads import load_threads
from seasoned.hosts.instruction_files import InstructionFile, instruction_files
from seasoned.llm.model import render
from seasoned.memory.recall.trigger import as_sentences
from seasoned.memory.store import reading
from seasoned.memory.store.record_base import Value
from seasoned.memory.store.store import Scope
from seasoned.reflect.items import COMMAND, FAILED, FILE, SAID, Item, Items, ends_with_a_question, error_of
from seasoned.reflect.known import KnownLesson, known_lessons, worth_showing

# Sizes are in bytes, which follow tokens better than characters do: 3.5 make a token in English and in Chinese.
ROOM = 240_000
TASK_SHARE, ERRORS_SHARE, LESSONS_SHARE = 0.07, 0.14, 0.075  # the user's prompts get what these and the files leave
FILES_SHARE, FILES_SHARE_LATER = 0.17, 0.08
PROMPT_LENGTHS = (4000, 2000, 1000, 600, 400)  # characters; the longest at which all fits in one reading is used
SHORT_REPLY, LONGEST_QUESTION = 30, 130
LONGEST_COMMAND, LONGEST_ERROR, EXAMPLES, NEXT_CALLS = 170, 200, 3, 2
MOST_COMMANDS, MOST_FILES = 50, 25
WRITTEN = "f"  # the letter of an instruction file's key and id

T = TypeVar("T")


class Coverage(Value):
    """What one prompt showed. It is marked as read only once an answer has been taken."""

    spans: dict[str, tuple[float, float]]
    files: str

    @property
    def id(self) -> str:
        return fingerprint(self.spans, self.files)[:6]


@dataclass(frozen=True)
class Digest:
    prompt: str
    coverage: Coverage
    conversations: int  # that it shows
    left: int  # conversations that a later part will read


class Material:
    """All that a reading looks at."""

    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self.items = Items(load_threads(scope))

    @cached_property
    def files(self) -> dict[str, InstructionFile]:
        return {WRITTEN + fingerprint(each.name): each for each in instruction_files(self.scope.project.root)}

    @cached_property
    def files_stamp(self) -> str:
        """A host rewrites its own memory all the time, so only the project's files call for a reading."""
        return fingerprint([(each.name, each.text) for each in self.files.values() if not each.personal])

    @cached_property
    def errors(self) -> list[Item]:
        return self.items.recurring(FAILED)

    def unread(self, until: dict[str, float]) -> dict[str, list[tuple[Item, Place]]]:
        """The new prompts of each conversation that has a new prompt or recurring error, oldest first."""
        found: dict[str, list[tuple[Item, Place]]] = defaultdict(list)
        for item in [*self.items.of(SAID), *self.errors]:
            for place in item.places:
                if place.moment.time > until.get(place.conversation, -inf):
                    found[place.conversation] += [(item, place)] * (item.key[0] == SAID)
        return {
            name: sorted(found[name], key=lambda at: at[1].moment.time) for name in self.items.spans if name in found
        }


def write_digest(material: Material, room: int = ROOM) -> Digest:
    store, project, items = material.scope.store, material.scope.project.id, material.items
    until = reading.read_until(store, project)
    unread = material.unread(until)
    lessons, files_room = (
        worth_showing(known_lessons(material.scope)),
        int(room * (FILES_SHARE_LATER if until else FILES_SHARE)),
    )
    taken = min(files_room, sum(_size(each.text) + 100 for each in material.files.values()))
    taken += min(int(room * LESSONS_SHARE), sum(_size(_lesson_text(each)) + 30 for each in lessons))
    length, part = _part_that_fits(unread, int(room * (1 - TASK_SHARE - ERRORS_SHARE)) - taken)
    spans = {name: items.spans[name] for name in items.spans if name in part or name not in unread}
    spans |= {name: (spans[name][0], said[-1][1].moment.time) for name, said in part.items() if said != unread[name]}
    settled = reading.settled_items(store, project)
    errors = [
        item
        for item in material.errors
        if item.key not in settled
        or any(at.conversation in part and at.moment.time > until.get(at.conversation, -inf) for at in item.places)
    ]
    error_texts = _first_that_fit(errors, _error, int(room * ERRORS_SHARE))
    common = [] if until else [*items.recurring(COMMAND)[:MOST_COMMANDS], *items.recurring(FILE)[:MOST_FILES]]
    prompts = [item for said in part.values() for item, _ in said]
    shown = [each.key for each in (*prompts, *error_texts, *common)] + [each.key for each in lessons]
    ids = reading.number_items(store, project, [*shown, *material.files])
    coverage = Coverage(spans=spans, files=material.files_stamp)
    prompt = render(
        __package__,
        "reading",
        digest=coverage.id,
        total=len(items.spans),
        is_all=not until and len(part) == len(unread),
        shown=len(part),
        files=_files(material.files, ids, files_room),
        lessons=_lessons(lessons, ids, int(room * LESSONS_SHARE)),
        said=_conversations(items, part, ids, length),
        errors=[f"[{ids[item.key]}] {text}" for item, text in error_texts.items()],
        common=[f"[{ids[item.key]}] {_common(item)}" for item in common],
    )
    return Digest(prompt, coverage, len(part), sum(part.get(name) != said for name, said in unread.items()))


def _part_that_fits(
    unread: dict[str, list[tuple[Item, Place]]], room: int
) -> tuple[int, dict[str, list[tuple[Item, Place]]]]:
    """How long a prompt may be, and the conversations to read now. Of too many, the latest go first."""
    firsts = dict(reversed([pair for said in unread.values() for pair in said]))
    for length in PROMPT_LENGTHS:
        if sum(_size(_said(item, place, length)) for item, place in firsts.items()) + 50 * len(unread) <= room:
            return length, unread
    part: dict[str, list[tuple[Item, Place]]] = {}
    for name, said in reversed(unread.items()):
        fitting = _first_that_fit(said, lambda pair: _said(*pair, PROMPT_LENGTHS[-1]), room)
        if len(fitting) < len(said):
            if not part:  # one conversation that is too long by itself
                part[name] = list(fitting) or said[:1]
            break
        part[name], room = said, room - sum(map(_size, fitting.values())) - 50
    return PROMPT_LENGTHS[-1], dict(reversed(part.items()))


def _conversations(
    items: Items, part: dict[str, list[tuple[Item, Place]]], ids: dict[str, str], length: int
) -> list[str]:
    lines, seen = [], set[Item]()
    for name, said in part.items():
        texts = []
        for item, place in said:
            if item not in seen:
                seen.add(item)
                texts.append(_said(item, place, length, ids[item.key]))
        if texts:
            lines += [f"## {date_of(said[0][1].moment.time)} {items.hosts[name]}".rstrip(), *texts]
    return lines


def _said(item: Item, place: Place, length: int, id: str = "u000") -> str:
    text, reply = _line(item.text, length), place.reply_before
    often = ""
    if item.places[1:]:
        last = date_of(max(each.moment.time for each in item.places))
        often = f" (typed {len(item.places)} times in {count(len(item.conversations), 'conversation')}, last {last})"
    needs_context = reply and (ends_with_a_question(reply) or len(text) <= SHORT_REPLY)
    ending = " ".join(without_planted_lines(reply).split())[-LONGEST_QUESTION:] if needs_context else ""
    return f"  agent: …{ending}\n" * bool(ending) + f"[{id}] {text}{often}"


def _error(item: Item) -> str:
    """Examples from the latest conversations, each with what the agent did next."""
    firsts = list({place.conversation: place for place in reversed(item.places)}.values())
    last = date_of(max(place.moment.time for place in item.places))
    lines = []
    for place in firsts[:: -(-len(firsts) // EXAMPLES)]:
        call = place.moment
        lines.append(f"{_call(call)} -> {_line(error_of(call), LONGEST_ERROR)}")
        doing = (each for each in place.following() if _may_remedy(each, call))
        if following := [_call(each) + " (failed)" * each.failed for each in islice(doing, NEXT_CALLS)]:
            lines.append(f"  next: {' ; '.join(following)}")
    often = f"{len(item.places)} times in {len(item.conversations)} conversations, last {last}: "
    return often + "\n  ".join(lines)


def _may_remedy(later: Moment, failed: Moment) -> bool:
    """A look is left out, unless it was a look that failed."""
    if later.kind == "shell":
        return not only_reads(later.text) or (failed.kind == "shell" and only_reads(failed.text))
    return later.kind == "edit" or (later.kind != "reply" and later.tool == failed.tool)


def _call(call: Moment) -> str:
    outside = " (outside the sandbox)" * call.unsandboxed
    place = f"({call.cwd}) " if call.cwd and call.kind == "shell" else ""
    text = _line("; ".join(call.text.splitlines()), LONGEST_COMMAND)
    return f"{place}{'$' if call.kind == 'shell' else call.tool} {text}{outside}"


def _common(item: Item) -> str:
    if item.key[0] == FILE:
        edited = {place.conversation for place in item.places if place.moment.kind == "edit"}
        return f"{_line(item.text, LONGEST_COMMAND)} (used in {len(item.conversations)}, edited in {len(edited)})"
    lines: dict[str, set[str]] = defaultdict(set)
    for place in item.places:
        lines[place.moment.text].add(place.conversation)
    usual = max(lines, key=lambda line: ("--help" not in line, len(lines[line]), -len(line)))
    return (
        f"`{item.text}` in {len(item.conversations)}, such as: {_line('; '.join(usual.splitlines()), LONGEST_COMMAND)}"
    )


def _files(files: dict[str, InstructionFile], ids: dict[str, str], room: int) -> list[str]:
    """Files that every conversation loads get room before those that hold for one folder."""
    lines = []
    general = {key: file for key, file in files.items() if not file.applies_to}
    lengths = _shares({key: file.text for key, file in general.items()}, int(room * 0.85))
    room -= sum(_size(files[key].text[:length]) for key, length in lengths.items())
    lengths |= _shares({key: file.text for key, file in files.items() if key not in general}, room)
    for key, file in files.items():
        loaded = ", ".join(sorted(file.hosts)) or ("an agent, on demand" if file.personal else "no agent")
        scope = f" for {file.applies_to}" if file.applies_to else ""
        cut = ", shortened" * (len(file.text) > lengths[key])
        about = f"{file.name} (changed {date_of(file.changed)}{cut}; loaded by {loaded}{scope})"
        lines.append(f"[{ids[key]}] {_line(about, 400)}")
        lines += [f"> {' '.join(line.split())}" for line in file.text[: lengths[key]].splitlines() if line.strip()]
    return lines


def _lessons(lessons: list[KnownLesson], ids: dict[str, str], room: int) -> list[str]:
    texts = {each.key: _lesson_text(each) for each in lessons}
    lengths = _shares(texts, room - 30 * len(texts))
    return [
        f"[{ids[each.key]}] ({each.standing}) {_line(texts[each.key], max(lengths[each.key], 60))}" for each in lessons
    ]


def _lesson_text(lesson: KnownLesson) -> str:
    memory = lesson.memory
    is_a_skill = memory.kind == "skill" and not memory.body.startswith(memory.description[:40])
    text = f"{memory.description} {memory.body}" if is_a_skill else memory.body or memory.description
    return clip(text, 600) + (f" ({as_sentences(memory.triggers)})" if lesson.live and memory.triggers else "")


def _shares(texts: dict[str, str], room: int) -> dict[str, int]:
    """How many characters of each text fit. What a short one leaves goes to the longer ones."""
    lengths = {}
    for done, (key, text) in enumerate(sorted(texts.items(), key=lambda each: len(each[1]))):
        kept = text.encode()[: max(room, 0) // (len(texts) - done)].decode(errors="ignore")
        lengths[key], room = len(kept), room - _size(kept)
    return lengths


def _first_that_fit(things: Iterable[T], as_text: Callable[[T], str], room: int) -> dict[T, str]:
    fitting = {}
    for thing in things:
        if (room := room - _size(text := as_text(thing))) < 0:
            break
        fitting[thing] = text
    return fitting


def _line(text: str, limit: int) -> str:
    return clip(" ".join(text.split()), limit)


def _size(text: str) -> int:
    return len(text.encode()) + 1
