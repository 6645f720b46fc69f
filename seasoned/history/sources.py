"""Reads a project's transcripts and episodes into stored threads of moments, each source only when it has changed."""

from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from itertools import dropwhile
from pathlib import Path

from seasoned.base.events import Event, new_event
from seasoned.base.paths import Project, locations
from seasoned.base.text import fingerprint
from seasoned.history.moments import FORMAT, Moment, moment_of
from seasoned.history.removed_worktrees import ANSWERS_FACT
from seasoned.history.thread_copies import Copy, confirmed, dated_like, merged, with_last_replies
from seasoned.history.transcript_projects import LeftOutError, ProjectSorter, Whereabouts, is_under
from seasoned.hosts.transcripts.reader import Reader, UnreadableError
from seasoned.hosts.transcripts.saved import READERS, Saved, Transcript
from seasoned.memory.store import history
from seasoned.memory.store.forget import forgotten_spans
from seasoned.memory.store.history import RecordedThread, ThreadHeader
from seasoned.memory.store.store import Scope

EPISODES = "episodes "  # starts the name of a source that is a conversation's episodes, and no file
OTHER = "other "  # starts the stamp of another project's transcript
UNTIMED_HOSTS = tuple(reader.host for reader in READERS if not reader.is_timed)
HOSTS_THAT_NAME_SUBAGENTS = ("codex", "opencode")  # there a subagent's thread has an id like a conversation's


@dataclass
class NewlyRead:
    files: int = 0
    unreadable_records: int = 0
    skipped: dict[str, str] = field(default_factory=dict)  # why, by file
    guessed: Counter[str] = field(default_factory=Counter)  # conversations, by the gone folder that may have been ours


@dataclass
class _Draft:
    header: ThreadHeader
    copy: Copy


def read_transcripts(scope: Scope, path: Path | None, on_progress: Callable[[int, int], None]) -> NewlyRead:
    """Read what is new at a path, or in the hosts' own folders what belongs to this project. Progress is in bytes."""
    saved, reading = Saved(path), _SourceReader(scope, takes_all=bool(path))
    saved.read_each(reading.read, on_progress)
    with scope.store.transaction():
        for source, stamp in reading.foreign.items():
            history.save_source(scope.store, scope.project.id, source, stamp, "", [])
    return NewlyRead(reading.files, saved.unreadable_records, saved.skipped, reading.guessed)


def read_episodes(scope: Scope) -> None:
    """Read the conversations whose episodes have changed, live and imported alike."""
    store, project = scope.store, scope.project.id
    known = history.source_stamps(store, project, EPISODES)
    saved, reading = cache(lambda: Saved(None).transcripts), cache(lambda: _SourceReader(scope, takes_all=True))
    for thread in history.recorded_threads(store, project):
        stamp = fingerprint(FORMAT, sorted(thread.episodes), thread.steps)
        if known.pop(EPISODES + thread.id, None) != stamp:
            draft = _recorded_draft(scope, thread)
            if thread.is_hooked:
                reading().correct(draft, [each for each in saved() if each.may_hold(thread.id)])
            _save(scope, EPISODES + thread.id, stamp, [draft], lambda new, old: new)
    for source in known:
        history.remove_source(store, project, source)


class _SourceReader:
    def __init__(self, scope: Scope, takes_all: bool) -> None:
        self._scope, self._takes_all, self._sorter = scope, takes_all, ProjectSorter(scope)
        self.files, self.guessed = 0, Counter[str]()
        self.foreign: dict[str, str] = {}  # the stamps of other projects' transcripts, by source
        self._stamps = history.source_stamps(scope.store, scope.project.id)
        self._rules = fingerprint(FORMAT, self._sorter.excludes, forgotten_spans(scope.store, scope.project.id, ""))
        # Other projects' transcripts are looked at again once this one has moved or gained a checkout.
        places = sorted(each.path for each in locations().all() if each.id == scope.project.id)
        self._other = OTHER + fingerprint(places, scope.store.fact(scope.project.id, ANSWERS_FACT))

    def read(self, transcript: Transcript) -> None:
        source, stamp = fingerprint(transcript.source), self._stamp(transcript)
        known = self._stamps.get(source, OTHER)
        if known == stamp or (known == f"{self._other} {stamp}" and not self._takes_all):
            return
        # What was this project's stays so, whatever has become of its folder.
        choose = self._take if self._takes_all or not known.startswith(OTHER) else self._take_if_ours
        try:
            drafts = _drafts_of(transcript, self._sorter.events(transcript, choose))
        except LeftOutError as left_out:
            if (found := left_out.args[0]).may_be_ours:
                self.guessed[found.folder] += not (transcript.reader and transcript.reader.agent)
            else:
                self.foreign[source] = f"{self._other} {stamp}"
            return
        if reader := transcript.reader:
            self.files += bool(drafts)
            self._store(transcript, reader, drafts, rules_changed=not known.startswith(self._rules))

    def correct(self, draft: _Draft, transcripts: list[Transcript]) -> None:
        """Hooks see neither a rewind nor who sends a prompt. Their pauses hold, so a transcript adds no moment."""
        if all(self._stamps.get(fingerprint(each.source)) == self._stamp(each) for each in transcripts):
            return  # what is stored of them overrules the hooks already
        copies, is_timed = [], draft.header.host not in UNTIMED_HOSTS
        for transcript in transcripts:
            with suppress(UnreadableError, OSError):
                for told in _drafts_of(transcript, self._sorter.events(transcript, self._take)):
                    if told.header.own_id == draft.header.own_id and transcript.reader:
                        copies.append(told.copy)
                        self._note_headless(told, transcript.reader)
        draft.copy = Copy(confirmed(draft.copy.moments, merged(copies), is_timed))

    def _store(self, transcript: Transcript, reader: Reader, drafts: list[_Draft], rules_changed: bool) -> None:
        def with_what_it_lost(new: Copy, old: Copy) -> Copy:
            since, until = new.covers or (0, 0)
            if rules_changed:  # what is missing now may have been excluded or forgotten
                until = until + 1 if reader.is_timed else float("inf")
            if rules_changed or reader.erases_rewound:
                old = old._replace(moments=[each for each in old.moments if not since <= each.time <= until])
            return merged([new, old._replace(rewound=tuple(span for span in old.rewound if span[1] <= since))])

        scope, source, read = self._scope, fingerprint(transcript.source), {each.header.own_id for each in drafts}
        with scope.store.transaction():
            for draft in drafts:
                self._note_headless(draft, reader)
            before = history.source_headers(scope.store, scope.project.id, source)
            drafts = [*drafts, *(_Draft(each, _copy_of(reader, [])) for each in before if each.own_id not in read)]
            path = str(transcript.path.resolve())
            _save(scope, source, self._stamp(transcript), drafts, with_what_it_lost, path)

    def _note_headless(self, draft: _Draft, reader: Reader) -> None:
        if draft.header.own_id == draft.header.session:
            history.note_headless(self._scope.store, self._scope.project.id, draft.header.own_id, reader.is_headless)

    def _stamp(self, transcript: Transcript) -> str:
        return f"{self._rules} {transcript.stamp}"

    def _take(self, found: Whereabouts, session: str) -> Project:
        return self._scope.project

    def _take_if_ours(self, found: Whereabouts, session: str) -> Project:
        ours, its = self._scope.project, found.project
        if its and (its.id == ours.id or (not its.git_dir and not ours.git_dir and is_under(its.root, ours.root))):
            return ours
        raise LeftOutError(found)


def _drafts_of(transcript: Transcript, events: Iterable[Event]) -> list[_Draft]:
    """Group a transcript's events into threads, without what the user took back."""
    threads: dict[tuple[str, str, str], tuple[Event, list[tuple[int, str, Moment]]]] = {}
    for event in events:
        key = event["session"], event["thread"], event["within"]
        if key not in threads:
            threads[key] = event, []
        if not event.get("wrapper") and (moment := moment_of(event, event["root"])):
            threads[key][1].append((event["record"], event["origin"], moment))
    drafts = []
    for (session, thread, agent), (first, found) in threads.items():
        reader = transcript.reader
        assert reader
        standing = [each for each in found if not reader.is_rewound(each[0])] if reader.rewinds else found
        # After a compaction, a host may write some records again.
        once = dict.fromkeys((origin or number, moment) for number, (_, origin, moment) in enumerate(standing))
        moments = with_last_replies(dropwhile(lambda each: each.kind == "reply", (moment for _, moment in once)))
        opening = fingerprint(found[0][1], found[0][2].text) if found and found[0][1] else ""
        own_id = thread if thread != session else "/".join(filter(None, (session, agent)))
        header = ThreadHeader(session, own_id, first["forked_from"], opening, 0, 0, reader.host)
        drafts.append(_Draft(header, _copy_of(reader, moments)))
    return drafts


def _copy_of(reader: Reader, moments: list[Moment]) -> Copy:
    times = [reader.began or reader.time, reader.time, *(each.time for each in moments)]
    return Copy(moments, (min(times), max(times)), tuple((start.time, end.time) for start, end in reader.rewinds))


def _recorded_draft(scope: Scope, thread: RecordedThread) -> _Draft:
    session, _, agent = thread.id.partition("/")
    steps = (step for episode in thread.episodes for step in scope.store.steps(episode))
    events = (new_event("step", agent=agent, **dict(step)) for step in steps)
    moments = sorted(filter(None, (moment_of(event, thread.root) for event in events)), key=lambda each: each.time)
    own_id = agent if agent and thread.host in HOSTS_THAT_NAME_SUBAGENTS else thread.id
    return _Draft(ThreadHeader(session, own_id, "", "", 0, 0, thread.host), Copy(with_last_replies(moments)))


def _save(
    scope: Scope, source: str, stamp: str, drafts: list[_Draft], renew: Callable[[Copy, Copy], Copy], path: str = ""
) -> None:
    """`renew` makes a thread's copy from the new one and the one that this source gave before."""
    store, project, threads = scope.store, scope.project.id, []
    with store.transaction():
        for draft in drafts:
            header, copy = draft.header, draft.copy
            stored = history.thread_copies(store, project, header.own_id)
            known = {name: Copy.loaded(each) for name, each in stored.items()}
            is_timed = header.host not in UNTIMED_HOSTS
            moments = dated_like(known.values(), copy, is_timed)
            times = [each.time for each in moments]
            covers = copy.covers if is_timed or not (copy.covers and times) else (min(times), max(times))
            copy = Copy(moments, covers, copy.rewound)
            copy = renew(copy, known[source]) if source in known else copy
            if copy.moments or copy.rewound:
                started = copy.moments[0].time if copy.moments else copy.rewound[0][0]
                threads.append((header._replace(started=started, length=len(copy.moments)), copy.stored()))
        history.save_source(store, project, source, stamp, path, threads)
