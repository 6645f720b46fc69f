"""The one importer. It reads transcripts into the record, for `scan`, for `import`, and to correct what hooks saw."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from seasoned.base.events import Event
from seasoned.base.paths import Project, locations
from seasoned.base.text import fingerprint
from seasoned.history.intake import take_in
from seasoned.history.moments import excerpt_of, findings_of
from seasoned.history.record import Draft, Told, add_draft, replace_excerpts, take_back
from seasoned.history.removed_worktrees import ANSWERS_FACT
from seasoned.history.transcript_projects import LeftOutError, ProjectSorter, Whereabouts, is_under
from seasoned.hosts.transcripts.reader import UnreadableError
from seasoned.hosts.transcripts.saved import Saved, Transcript
from seasoned.memory.store import step_rows
from seasoned.memory.store.forget import forgotten_spans
from seasoned.memory.store.step_rows import StepRow, ThreadHeader
from seasoned.memory.store.store import Scope

FORMAT = 3  # of excerpts and findings; raising it has every transcript read again
OTHER = "other "  # starts the stamp of another project's transcript
EXAMINED_AT_ONCE = 1000


@dataclass
class NewlyRead:
    files: int = 0
    unreadable_records: int = 0
    skipped: dict[str, str] = field(default_factory=dict)  # why, by file
    guessed: Counter[str] = field(default_factory=Counter)  # conversations, by the gone folder that may have been ours


class Importer:
    def __init__(self, scope: Scope) -> None:
        self.store, self.sorter = scope.store, ProjectSorter(scope)
        self.stamps = cache(lambda project: step_rows.source_stamps(scope.store, project))
        self._rules = cache(
            lambda project: fingerprint(FORMAT, self.sorter.excludes, forgotten_spans(scope.store, project, ""))
        )

    def stamp(self, transcript: Transcript, project: str) -> str:
        """Changes with the transcript, and with the rules on what may be kept of it."""
        return f"{self._rules(project)} {transcript.stamp}"

    def read(self, transcript: Transcript, events: Iterable[Event], project: str = "") -> dict[str, int]:
        """Store the transcript's steps, and return their ids by key. It counts as read for `project` even with none."""
        drafts, source, ids = drafts_of(transcript, events), fingerprint(transcript.source), dict[str, int]()
        if not (reader := transcript.reader):
            return ids
        with self.store.transaction():
            for each in {project, *(draft.project for draft in drafts)} - {""}:
                step_rows.save_source(
                    self.store, each, source, self.stamp(transcript, each), str(transcript.path.resolve())
                )
                own = {draft.header.own_id: draft for draft in drafts if draft.project == each}
                for draft in own.values():
                    self.note_headless(draft)
                for earlier in step_rows.tellings(self.store, each, source=source):
                    own.setdefault(earlier.header.own_id, Draft(each, earlier.header, reader))
                stamp = self.stamps(each).get(source)
                rules_changed = bool(stamp and not stamp.startswith(self._rules(each)))
                for draft in own.values():
                    ids |= add_draft(self.store, source, draft, rules_changed)
        return ids

    def note_headless(self, draft: Draft) -> None:
        if draft.header.own_id == draft.header.session:
            step_rows.note_headless(self.store, draft.project, draft.header.own_id, draft.reader.is_headless)


def read_transcripts(scope: Scope, path: Path | None, on_progress: Callable[[int, int], None]) -> NewlyRead:
    """Read what is new at a path, or in the hosts' own folders what belongs to this project. Progress is in bytes."""
    saved, importer, ours, result = Saved(path), Importer(scope), scope.project, NewlyRead()
    take_in(scope.store)  # so that the steps that hooks captured are recognised
    # Other projects' transcripts are looked at again once this one has moved or gained a checkout.
    places = sorted(each.path for each in locations().all() if each.id == ours.id)
    other, foreign = OTHER + fingerprint(places, scope.store.fact(ours.id, ANSWERS_FACT)), dict[str, str]()

    def read(transcript: Transcript) -> None:
        source, stamp = fingerprint(transcript.source), importer.stamp(transcript, ours.id)
        known = importer.stamps(ours.id).get(source, OTHER)
        if known == stamp or (known == f"{other} {stamp}" and not path):
            return
        is_ours = bool(path) or not known.startswith(OTHER)  # what was ours stays so, whatever became of its folder
        events = importer.sorter.events(transcript, lambda found, session: ours if is_ours else _if_ours(ours, found))
        try:
            result.files += bool(importer.read(transcript, events, ours.id))
        except LeftOutError as left_out:
            if (found := left_out.args[0]).may_be_ours:
                result.guessed[found.folder] += not (transcript.reader and transcript.reader.agent)
            else:
                foreign[source] = f"{other} {stamp}"

    saved.read_each(read, on_progress)
    with scope.store.transaction():
        for source, stamp in foreign.items():
            step_rows.save_source(scope.store, ours.id, source, stamp, "")
    result.unreadable_records, result.skipped = saved.unreadable_records, saved.skipped
    return result


def catch_up(scope: Scope) -> None:
    """Examine the steps that were recorded live, and hold them against their transcripts.

    Hooks see neither a rewind nor who sends a prompt. Their pauses hold, so here a transcript adds no step.
    """
    store, project = scope.store, scope.project
    sessions = step_rows.advanced_sessions(store, project.id)
    for session, is_hooked in sessions.items():
        replace_excerpts(store, project.id, session, is_hooked)
    if any(sessions.values()):
        importer, transcripts = Importer(scope), Saved(None).transcripts
        for session in filter(sessions.get, sessions):
            drafts = []
            for transcript in (each for each in transcripts if each.may_hold(session)):
                with suppress(UnreadableError, OSError):
                    events = importer.sorter.events(transcript, lambda found, session: project)
                    drafts += [each for each in drafts_of(transcript, events) if each.header.own_id == session]
            if drafts:
                importer.note_headless(drafts[-1])
                take_back(store, drafts)
    while steps := step_rows.unexamined_steps(store, project.id, EXAMINED_AT_ONCE):
        step_rows.update_steps(store, "findings", [(findings_of(step).stored(), step.id) for step in steps])


def drafts_of(transcript: Transcript, events: Iterable[Event]) -> list[Draft]:
    """Group a transcript's events into threads. An agent's orders to its subagent are no steps."""
    firsts: dict[tuple[str, str], Event] = {}
    found: dict[tuple[str, str], list[tuple[int, str, str, StepRow]]] = defaultdict(list)
    for event in events:
        key = event["project"], _own_id(event)
        firsts.setdefault(key, event)
        is_an_order = event["agent"] and event["kind"] in ("prompt", "correction")
        if not (event.get("wrapper") or is_an_order):
            found[key].append((event["record"], event["origin"], event.get("key", ""), excerpt_of(event)))
    drafts = []
    for (project, own_id), first in firsts.items():
        reader, steps, told = transcript.reader, found[project, own_id], dict[object, Told]()
        assert reader
        for number, (record, origin, event_key, step) in enumerate(steps):
            # After a compaction, a host may write a record again, in another folder or without its result.
            identity = origin or number, step.kind, step.time, step.tool, step.input
            earlier = told.get(identity)
            if not earlier or earlier.is_rewound or (step.failed and not earlier.step.failed):
                told[identity] = Told(step, reader.is_rewound(record), event_key)
        opening = fingerprint(steps[0][1], steps[0][3].input) if steps and steps[0][1] else ""
        header = ThreadHeader(first["session"], own_id, first["forked_from"], opening, 0, 0, reader.host, first["root"])
        drafts.append(Draft(project, header, reader, list(told.values())))
    return drafts


def _own_id(event: Event) -> str:
    session, thread = event["session"], event["thread"]
    return thread if thread != session else "/".join(filter(None, (session, event["within"])))


def _if_ours(ours: Project, found: Whereabouts) -> Project:
    its = found.project
    if its and (its.id == ours.id or (not its.git_dir and not ours.git_dir and is_under(its.root, ours.root))):
        return ours
    raise LeftOutError(found)
