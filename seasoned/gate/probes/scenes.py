"""Cuts the record at a moment: what the agent could know there, and what happened next, which only the judge sees.

A target is a moment that a citation points to. A guard is one after which the user simply went on.

A host's own transcript is not resumed. That would be more faithful, but would pay for the whole conversation.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, zip_longest
from typing import Literal, NamedTuple

from seasoned.base.shell.invocation import only_reads
from seasoned.base.text import fingerprint, on_one_line
from seasoned.history.moments import Moment, Thread
from seasoned.history.places import Place
from seasoned.history.planted_text import without_planted_lines

LONGEST_REQUEST, LONGEST_EARLIER, LONGEST_CALL, LONGEST_NEXT = 450, 160, 110, 500
LAST_CALLS, EARLIER_PROMPTS, MOST_FILES, LATER_PROMPTS = 6, 2, 6, 3

SceneKind = Literal["handing-back", "before-a-call", "starting"]


class Scene(NamedTuple):
    place: Place  # the first moment that is not shown
    kind: SceneKind
    hindsight: str = ""  # empty for a guard

    @property
    def id(self) -> str:
        time = self.place.thread.moments[self.place.at - 1].time
        return fingerprint(self.place.conversation, time, self.kind)[:12]

    @property
    def request(self) -> str:
        return next((each.text for each in reversed(self._before) if each.kind == "user"), "")

    @property
    def told(self) -> str:
        """The user's first and latest words, the files changed so far, and the last calls. Nothing after the cut."""
        before = self._before
        said = [at for at, each in enumerate(before) if each.kind == "user"]
        earlier = dict.fromkeys([*said[:-1][:1], *said[:-1][-EARLIER_PROMPTS:]])
        lines = [f"user, earlier: {_line(before[at].text, LONGEST_EARLIER)}" for at in earlier]
        if len(self.request) < LONGEST_EARLIER and (asked := Place(self.place.thread, said[-1]).reply_before):
            lines.append(f"agent: …{' '.join(without_planted_lines(asked).split())[-LONGEST_EARLIER:]}")
        lines.append(f"user: {_line(self.request, LONGEST_REQUEST)}")
        return "\n".join([*lines, *work_in_brief(before[said[-1] + 1 :], self.kind == "before-a-call")])

    @property
    def _before(self) -> list[Moment]:
        return self.place.thread.moments[: self.place.at]


def target_at(place: Place, is_a_procedure: bool = False) -> Scene | None:
    """None where the record shows no request before the moment, as for a conversation's first prompt."""
    moment = place.moment
    if moment.kind != "user":
        error = _line(without_planted_lines("\n".join(moment.errors[:1])), LONGEST_EARLIER)
        scene = Scene(place, "before-a-call", f"The agent went on with {_call(moment)}, which failed: {error}")
    elif is_a_procedure:
        later = place.thread.moments[place.at + 1 :]
        said = [at for at, each in enumerate(later) if each.kind == "user"]
        work = later[: said[LATER_PROMPTS]] if said[LATER_PROMPTS:] else later
        lines = [f"The user then said: {_line(later[at].text, LONGEST_EARLIER)}" for at in said[:LATER_PROMPTS]]
        hindsight = "\n".join(["What it took in the end:", *work_in_brief(work), *lines])
        scene = Scene(Place(place.thread, place.at + 1), "starting", hindsight)
    else:
        reply = " ".join(without_planted_lines(place.reply_before).split())[-LONGEST_EARLIER:]
        replied = f"The agent replied: …{reply}\n" * bool(reply)
        scene = Scene(place, "handing-back", f"{replied}The user then said: {_line(moment.text, LONGEST_NEXT)}")
    return scene if scene.request else None


def guards_in(threads: Iterable[Thread], objections: set[tuple[str, float]]) -> list[Scene]:
    """Turns that nobody objected to, in an order that is the same for every lesson, so that answers can be shared.

    Turns with and without edits alternate, since a lesson that is too broad shows where there is little to do.
    """
    found: dict[bool, list[Scene]] = {True: [], False: []}
    for thread in threads:
        said = [at for at, each in enumerate(thread.moments) if each.kind == "user"]
        for start, end in zip(said, [*said[1:], len(thread.moments)], strict=False):
            is_objected_to = end < len(thread.moments) and (thread.conversation, thread.moments[end].time) in objections
            if end > start + 1 and not is_objected_to:
                has_edits = any(each.kind == "edit" for each in thread.moments[start:end])
                found[has_edits].append(Scene(Place(thread, end), "handing-back"))
    mixed = zip_longest(*(sorted(side, key=lambda each: each.id) for side in found.values()))
    return [each for each in chain.from_iterable(mixed) if each]


def one_a_conversation(scenes: Iterable[Scene | None], most: int) -> list[Scene]:
    """Scenes are asked about together, so a later one of the same conversation would give away what happened next."""

    def firsts() -> Iterator[Scene]:
        seen = set[str]()
        for scene in scenes:
            if scene and scene.place.conversation not in seen:
                seen.add(scene.place.conversation)
                yield scene

    return list(islice(firsts(), most))


def work_in_brief(work: Sequence[Moment], with_looks: bool = False) -> list[str]:
    edits = (each.text for each in work if each.kind == "edit" and not each.failed)
    files = list(dict.fromkeys(path for paths in edits for path in paths.splitlines()))
    more = f" and {len(files) - MOST_FILES} more" * bool(files[MOST_FILES:])
    lines = [f"edited: {_line(', '.join(files[:MOST_FILES]), 3 * LONGEST_CALL)}{more}"] * bool(files)
    doing = (each for each in reversed(work) if each.kind == "shell" and (with_looks or not only_reads(each.text)))
    calls = [f"ran: {_call(each)}" + " (failed)" * each.failed for each in islice(doing, LAST_CALLS)]
    return lines + calls[::-1] or ["(no edit or command so far)"]


def _call(call: Moment) -> str:
    return f"`{_line(call.text, LONGEST_CALL)}`" if call.kind == "shell" else f"{call.tool} {_line(call.text, 80)}"


def _line(text: str, limit: int) -> str:
    """On one line and with no tag of ours, so that nobody's text can pass for a part of the prompt."""
    return on_one_line(text, limit).replace("</", "< /")
