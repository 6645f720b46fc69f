"""Brings what a transcript tells of a thread into the record.

A step that is on record already stays one step. It also keeps its time, by which lessons cite it.
"""

from bisect import bisect_right
from dataclasses import dataclass, field
from typing import NamedTuple

from seasoned.history.moments import Moment, moment_of
from seasoned.history.twins import PROMPT_SECONDS, find_twins, is_within
from seasoned.hosts.transcripts.reader import Reader
from seasoned.hosts.transcripts.saved import READERS
from seasoned.memory.store import step_rows
from seasoned.memory.store.step_rows import Span, StepRow, Telling, ThreadHeader
from seasoned.memory.store.store import Store

UNTIMED_HOSTS = tuple(reader.host for reader in READERS if not reader.is_timed)
TICK = 0.001  # seconds between steps that have no time of their own
Viewed = tuple[StepRow, Moment]


class Told(NamedTuple):
    step: StepRow
    is_rewound: bool
    key: str  # its event's, if episodes are being made


@dataclass
class Draft:
    """One thread of a transcript, read to its end."""

    project: str
    header: ThreadHeader
    reader: Reader
    told: list[Told] = field(default_factory=list)

    @property
    def covers(self) -> Span:
        times = [self.reader.began or self.reader.time, self.reader.time, *(each.step.time for each in self.told)]
        return min(times), max(times)

    @property
    def rewound(self) -> list[Span]:
        return [(start.time, end.time) for start, end in self.reader.rewinds]


def add_draft(store: Store, source: str, draft: Draft, rules_changed: bool) -> dict[str, int]:
    """Returns the steps' ids by key. A transcript that shrank loses nothing.

    But if the `rules_changed` on what may be kept, what is missing now may have been excluded or forgotten.
    """
    tellings = step_rows.tellings(store, draft.project, own_id=draft.header.own_id)
    earlier = next((each for each in tellings if each.source == source), None)
    if not (earlier or draft.told or draft.rewound):
        return {}
    stored = standing_steps(store, draft.project, draft.header, tellings)
    twins = _twins(draft, stored)
    steps = _dated(draft, twins, [step.time for step, _ in stored])
    times = [step.time for step in steps]
    since, until = draft.covers if draft.reader.is_timed or not times else (min(times), max(times))
    thread = step_rows.save_telling(store, draft.project, _telling(source, draft, (since, until), earlier))
    gone, ids = list[int](), dict[str, int]()
    for at, (told, step) in enumerate(zip(draft.told, steps, strict=True)):
        twin = twins.get(at)
        if not told.is_rewound:
            ids.setdefault(told.key, step_rows.save_told_step(store, _merged(step, twin, rules_changed), thread))
        elif twin:
            gone.append(twin.id)
            if twin.episode:  # the call did run, and its result may be new
                ids.setdefault(told.key, twin.id)
    if rules_changed or draft.reader.erases_rewound:
        if draft.told and not twins and not draft.reader.is_timed:
            since = 0  # its very first prompt was edited
        if rules_changed:
            until = until + 1 if draft.reader.is_timed else float("inf")
        own = {step.id for step, _ in stored if step.thread == thread and since <= step.time <= until}
        gone += own.difference(twin.id for twin in twins.values())
    step_rows.update_steps(store, "thread", ((None, step) for step in gone))
    return ids


def replace_excerpts(store: Store, project: str, session: str, is_hooked: bool) -> None:
    """Hooks may report a step after its transcript was read, as when a call was still running then."""
    for telling in step_rows.tellings(store, project, own_id=session)[:1]:
        is_timed = telling.header.host not in UNTIMED_HOSTS
        if is_timed and not is_hooked:
            return  # an import takes the place of its excerpts as it goes, or is overruled by their times
        with store.transaction():
            steps = step_rows.thread_steps(store, project, telling.header)
            excerpts, new = [each for each in steps if not each.episode], [each for each in steps if not each.findings]
            if is_hooked:  # of what came after the transcript's end, only the first call can have been running
                later = bisect_right(new, telling.covers[1] + PROMPT_SECONDS, key=lambda step: step.time)
                new = new[:later] + [each for each in new[later : later + 1] if each.tool]
            told = list(map(moment_of, excerpts))
            for at, twin in find_twins(told, {step: moment_of(step) for step in new}, is_timed).items():
                step_rows.replace_excerpt(store, excerpts[at], twin.id, keep_findings=told[at].failed)


def take_back(store: Store, drafts: list[Draft]) -> None:
    """Mark the turns that hooks recorded and that a thread's transcripts leave out. Nothing of those is added."""
    first = drafts[0]
    tellings = step_rows.tellings(store, first.project, own_id=first.header.own_id)
    stored, kept = standing_steps(store, first.project, first.header, tellings), set[int]()
    for draft in drafts:
        reverted = [span for other in drafts for span in other.rewound if span not in draft.rewound]
        for at, twin in _twins(draft, stored).items():
            if not (draft.told[at].is_rewound or _is_reverted(draft.told[at].step, reverted)):
                kept.add(twin.id)
    spans = [span for each in drafts for span in (*each.rewound, *[each.covers] * each.reader.is_timed)]
    marks, in_denied_turn = [], False
    for step, moment in stored:
        is_denied = not step.thread and step.id not in kept and is_within(moment, spans)
        in_denied_turn = is_denied if moment.kind == "user" else in_denied_turn
        if (is_denied and in_denied_turn) != step.taken_back:
            marks.append((not step.taken_back, step.id))
    step_rows.update_steps(store, "taken_back", marks)


def standing_steps(store: Store, project: str, header: ThreadHeader, tellings: list[Telling]) -> list[Viewed]:
    """A thread's steps, oldest first. Where a transcript tells of a period, no other step of that period stands."""
    rewound = [span for each in tellings for span in each.rewound]
    told_of = rewound + [each.covers for each in tellings]
    reverted = {each.id: [span for span in rewound if span not in each.rewound] for each in tellings}
    return [
        (step, moment)
        for step, moment in ((each, moment_of(each)) for each in step_rows.thread_steps(store, project, header))
        if not (_is_reverted(step, reverted.get(step.thread, [])) if step.thread else is_within(moment, told_of))
    ]


def _is_reverted(step: StepRow, spans: list[Span]) -> bool:
    """Codex takes turns back in a later file, so `spans` are those that the thread's other transcripts give."""
    return any(since <= step.time < until for since, until in spans)


def _twins(draft: Draft, stored: list[Viewed]) -> dict[int, StepRow]:
    """By the position of each told step that is on record."""
    if not stored:
        return {}
    # A transcript may go on where another stops, and the same thing may well happen in both.
    period = [(draft.covers[0] if draft.reader.is_timed else 0, float("inf"))]
    known = {step: moment for step, moment in stored if is_within(moment, period)}
    return find_twins([moment_of(each.step) for each in draft.told], known, draft.reader.is_timed)


def _dated(draft: Draft, twins: dict[int, StepRow], known: list[float]) -> list[StepRow]:
    """Where a host notes no times, a new step is dated by the known ones around it."""
    if draft.reader.is_timed or not known:
        return [each.step for each in draft.told]
    last_twin, dated = max(twins, default=-1), list[StepRow]()
    for at, (step, *_) in enumerate(draft.told):
        time = twins[at].time if at in twins else dated[-1].time + TICK if dated else min(step.time, known[0] - TICK)
        if at > last_twin and step.kind == "prompt":  # it comes after all that it may have replaced
            time = max(time, step.time, known[-1] + TICK)
        dated.append(step._replace(time=time))
    return dated


def _merged(step: StepRow, twin: StepRow | None, rules_changed: bool) -> StepRow:
    if not twin:
        return step
    if (twin.episode or not rules_changed) and moment_of(twin).failed and not moment_of(step).failed:
        return twin  # not every transcript has results
    return step._replace(id=twin.id, time=twin.time, episode=twin.episode)


def _telling(source: str, draft: Draft, covers: Span, earlier: Telling | None) -> Telling:
    standing = [each.step.time for each in draft.told if not each.is_rewound]
    header, rewound = (
        draft.header._replace(started=min(standing, default=covers[0]), length=len(standing)),
        draft.rewound,
    )
    if not earlier:
        return Telling(0, source, header, covers, rewound)
    header = header._replace(started=min(header.started, earlier.header.started))
    rewound = list(dict.fromkeys([*(span for span in earlier.rewound if span[1] <= covers[0]), *rewound]))
    return Telling(earlier.id, source, header, (min(covers + earlier.covers), max(covers + earlier.covers)), rewound)
