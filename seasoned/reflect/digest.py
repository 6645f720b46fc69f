"""Writes the next reading's prompt: what is new in the history, beside the instruction files and the lessons so far.

Every item stands on a line of its own, after its id, so that no text inside one can pass for another.
"""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from math import inf

from seasoned.base.display import date_of
from seasoned.base.shell.invocation import only_reads
from seasoned.base.text import clip, fingerprint, on_one_line
from seasoned.history.moments import Moment
from seasoned.history.threads import load_threads
from seasoned.hosts.instruction_files import InstructionFile, instruction_files
from seasoned.llm.model import render
from seasoned.memory.recall.trigger import as_sentences
from seasoned.memory.store import reading
from seasoned.memory.store.record_base import Value
from seasoned.memory.store.store import Scope
from seasoned.reflect.fitting import first_that_fit, shares, size
from seasoned.reflect.items import COMMAND, FAILED, FILE, SAID, Item, Items, error_of
from seasoned.reflect.known import KnownLesson, known_lessons, worth_showing
from seasoned.reflect.prompts_shown import LONGEST_EARLIER, Prompts, by_conversation, choose_prompts, earlier_prompts

# Sizes are in bytes: 3.5 make a token in English and in Chinese.
ROOM = 240_000
TASK_SHARE, ERRORS_SHARE, LESSONS_SHARE = 0.07, 0.14, 0.075  # the user's prompts get what these and the files leave
FILES_SHARE, FILES_SHARE_LATER = 0.17, 0.08
LONGEST_COMMAND, LONGEST_ERROR, EXAMPLES, NEXT_CALLS = 170, 200, 3, 2
MOST_COMMANDS, MOST_FILES, LATER_COMMON_SHARE = 50, 25, 0.3
WRITTEN = "f"  # the letter of an instruction file's key and id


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

    def unread(self, until: dict[str, float]) -> Prompts:
        """The new prompts of each conversation that has a new prompt or recurring error, oldest first."""
        found: Prompts = defaultdict(list)
        for item in [*self.items.of(SAID), *self.errors]:
            for place in item.places:
                if place.moment.time > until.get(place.conversation, -inf):
                    found[place.conversation] += [(item, place)] * (item.key[0] == SAID)
        return {
            name: sorted(found[name], key=lambda at: at[1].moment.time) for name in self.items.spans if name in found
        }


def write_digest(material: Material, room: int = ROOM, with_earlier: bool = False) -> Digest:
    """`with_earlier` is for a reader who comes after each conversation, and so could never see anything recur."""
    store, project, items = material.scope.store, material.scope.project.id, material.items
    until = reading.read_until(store, project)
    unread = material.unread(until)
    lessons, files_room = (
        worth_showing(known_lessons(material.scope)),
        int(room * (FILES_SHARE_LATER if until else FILES_SHARE)),
    )
    taken = min(files_room, sum(size(each.text) + 100 for each in material.files.values()))
    taken += min(int(room * LESSONS_SHARE), sum(size(_lesson_text(each)) + 30 for each in lessons))
    prompts_room = int(room * (1 - TASK_SHARE - ERRORS_SHARE)) - taken
    length, part, spare = choose_prompts(unread, prompts_room, bool(until))
    earlier = earlier_prompts(material.scope, items, unread, spare) if with_earlier and spare else {}
    spans = {name: items.spans[name] for name in items.spans if name in part or name not in unread}
    spans |= {name: (spans[name][0], said[-1][1].moment.time) for name, said in part.items() if said != unread[name]}
    settled = reading.settled_items(store, project)
    errors = [
        item
        for item in material.errors
        if item.key not in settled
        or any(at.conversation in part and at.moment.time > until.get(at.conversation, -inf) for at in item.places)
    ]
    error_texts = first_that_fit(errors, _error, int(room * ERRORS_SHARE))
    common = _common_in(items, part, until)
    prompts = [item for said in (*earlier.values(), *part.values()) for item, _ in said]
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
        earlier=by_conversation(items, earlier, ids, LONGEST_EARLIER),
        said=by_conversation(items, part, ids, length),
        errors=[f"[{ids[item.key]}] {text}" for item, text in error_texts.items()],
        common=[f"[{ids[item.key]}] {_common(item)}" for item in common],
    )
    return Digest(prompt, coverage, len(part), sum(part.get(name) != said for name, said in unread.items()))


def _common_in(items: Items, part: Prompts, until: dict[str, float]) -> list[Item]:
    """A later reading gets a few of those that its own conversations used."""
    found = []
    for letter, most in ((COMMAND, MOST_COMMANDS), (FILE, MOST_FILES)):
        used = [item for item in items.recurring(letter) if not until or part.keys() & item.conversations]
        found += used[: int(most * LATER_COMMON_SHARE) if until else most]
    return found


def _error(item: Item) -> str:
    """Examples from the latest conversations, each with what the agent did next."""
    firsts = list({place.conversation: place for place in reversed(item.places)}.values())
    last = date_of(max(place.moment.time for place in item.places))
    lines = []
    for place in firsts[:: -(-len(firsts) // EXAMPLES)]:
        call = place.moment
        lines.append(f"{_call(call)} -> {on_one_line(error_of(call), LONGEST_ERROR)}")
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
    text = on_one_line("; ".join(call.text.splitlines()), LONGEST_COMMAND)
    return f"{place}{'$' if call.kind == 'shell' else call.tool} {text}{outside}"


def _common(item: Item) -> str:
    if item.key[0] == FILE:
        edited = {place.conversation for place in item.places if place.moment.kind == "edit"}
        return f"{on_one_line(item.text, LONGEST_COMMAND)} (used in {len(item.conversations)}, edited in {len(edited)})"
    lines: dict[str, set[str]] = defaultdict(set)
    for place in item.places:
        lines[place.moment.text].add(place.conversation)
    usual = max(lines, key=lambda line: ("--help" not in line, len(lines[line]), -len(line)))
    example = on_one_line("; ".join(usual.splitlines()), LONGEST_COMMAND)
    return f"`{item.text}` in {len(item.conversations)}, such as: {example}"


def _files(files: dict[str, InstructionFile], ids: dict[str, str], room: int) -> list[str]:
    """Files that every conversation loads get room before those that hold for one folder."""
    lines = []
    general = {key: file for key, file in files.items() if not file.applies_to}
    lengths = shares({key: file.text for key, file in general.items()}, int(room * 0.85))
    room -= sum(size(files[key].text[:length]) for key, length in lengths.items())
    lengths |= shares({key: file.text for key, file in files.items() if key not in general}, room)
    for key, file in files.items():
        loaded = ", ".join(sorted(file.hosts)) or ("an agent, on demand" if file.personal else "no agent")
        scope = f" for {file.applies_to}" if file.applies_to else ""
        cut = ", shortened" * (len(file.text) > lengths[key])
        about = f"{file.name} (changed {date_of(file.changed)}{cut}; loaded by {loaded}{scope})"
        lines.append(f"[{ids[key]}] {on_one_line(about, 400)}")
        lines += [f"> {' '.join(line.split())}" for line in file.text[: lengths[key]].splitlines() if line.strip()]
    return lines


def _lessons(lessons: list[KnownLesson], ids: dict[str, str], room: int) -> list[str]:
    texts = {each.key: _lesson_text(each) for each in lessons}
    lengths = shares(texts, room - 30 * len(texts))
    return [
        f"[{ids[each.key]}] ({each.standing}) {on_one_line(texts[each.key], max(lengths[each.key], 60))}"
        for each in lessons
    ]


def _lesson_text(lesson: KnownLesson) -> str:
    memory = lesson.memory
    is_a_skill = memory.kind == "skill" and not memory.body.startswith(memory.description[:40])
    text = f"{memory.description} {memory.body}" if is_a_skill else memory.body or memory.description
    return clip(text, 600) + (f" ({as_sentences(memory.triggers)})" if lesson.live and memory.triggers else "")
