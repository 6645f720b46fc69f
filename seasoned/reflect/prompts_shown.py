"""The user's prompts in a digest: which of them are shown, and how long each may be."""

from collections import defaultdict

from seasoned.base.display import count, date_of
from seasoned.base.text import on_one_line
from seasoned.history.places import Place
from seasoned.history.planted_text import without_planted_lines
from seasoned.memory.store.citations import CORRECTIONS
from seasoned.memory.store.store import Scope
from seasoned.reflect.fitting import first_that_fit, size
from seasoned.reflect.items import SAID, Item, Items, ends_with_a_question

PROMPT_LENGTHS = (4000, 2000, 1000, 600, 400)  # characters; the longest at which all fits in one reading is used
LATER_PROMPTS_ROOM = 24_000  # a later reading shortens long pastes to stay within this, if it can
EARLIER_ROOM, LONGEST_EARLIER = 10_000, 200
SHORT_REPLY, LONGEST_QUESTION = 30, 130
HEADING = 50  # of a conversation

Prompts = dict[str, list[tuple[Item, Place]]]  # by conversation, oldest first


def choose_prompts(unread: Prompts, room: int, is_later: bool) -> tuple[int, Prompts, int]:
    """How long a prompt may be, the conversations to read now, and the room that is left for earlier prompts."""
    later_room = min(room, LATER_PROMPTS_ROOM)
    is_little = is_later and _size_of(unread, PROMPT_LENGTHS[-1]) <= later_room
    length, part = _part_that_fits(unread, later_room if is_little else room)
    return length, part, min(EARLIER_ROOM, later_room - _size_of(part, length)) if is_little and part else 0


def _part_that_fits(unread: Prompts, room: int) -> tuple[int, Prompts]:
    """How long a prompt may be, and the conversations to read now. Of too many, the latest go first."""
    for length in PROMPT_LENGTHS:
        if _size_of(unread, length) <= room:
            return length, unread
    part: Prompts = {}
    for name, said in reversed(unread.items()):
        fitting = first_that_fit(said, lambda pair: _said(*pair, PROMPT_LENGTHS[-1]), room)
        if len(fitting) < len(said):
            if not part:  # one conversation that is too long by itself
                part[name] = list(fitting) or said[:1]
            break
        part[name], room = said, room - sum(map(size, fitting.values())) - HEADING
    return PROMPT_LENGTHS[-1], dict(reversed(part.items()))


def earlier_prompts(scope: Scope, items: Items, unread: Prompts, room: int) -> Prompts:
    """Prompts that were read before and that no lesson cites: the corrections first, and then the latest."""
    new = {item for said in unread.values() for item, _ in said}
    cited = [(at.conversation, at.time, at.lesson) for at in scope.store.citations.having(project=scope.project.id)]
    corrections = {(name, time) for name, time, lesson in cited if lesson == CORRECTIONS}
    explained = {(name, time) for name, time, lesson in cited if lesson != CORRECTIONS}
    lasts = {
        (place.conversation, place.moment.time): (item, place)
        for item in items.of(SAID)
        if item not in new
        for place in item.places[-1:]
    }
    latest = sorted(lasts.keys() - explained, key=lambda at: -at[1])

    def as_text(at: tuple[str, float]) -> str:
        return _said(*lasts[at], LONGEST_EARLIER) + " " * HEADING

    chosen = first_that_fit((at for at in latest if at in corrections), as_text, room // 2)
    room -= sum(map(size, chosen.values()))
    chosen |= first_that_fit([at for at in latest if at not in chosen], as_text, room)
    found: Prompts = defaultdict(list)
    for at in sorted(chosen, key=lambda at: at[1]):
        found[at[0]].append(lasts[at])
    return found


def by_conversation(items: Items, part: Prompts, ids: dict[str, str], length: int) -> list[str]:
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


def _size_of(prompts: Prompts, length: int) -> int:
    firsts = dict(reversed([pair for said in prompts.values() for pair in said]))
    return sum(size(_said(item, place, length)) for item, place in firsts.items()) + HEADING * len(prompts)


def _said(item: Item, place: Place, length: int, id: str = "u000") -> str:
    text, reply = on_one_line(item.text, length), place.reply_before
    often = ""
    if item.places[1:]:
        last = date_of(max(each.moment.time for each in item.places))
        often = f" (typed {len(item.places)} times in {count(len(item.conversations), 'conversation')}, last {last})"
    needs_context = reply and (ends_with_a_question(reply) or len(text) <= SHORT_REPLY)
    ending = " ".join(without_planted_lines(reply).split())[-LONGEST_QUESTION:] if needs_context else ""
    return f"  agent: …{ending}\n" * bool(ending) + f"[{id}] {text}{often}"
