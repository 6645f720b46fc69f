"""The record as the reading sees it: every conversation as threads of moments, each counted once."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import dropwhile, takewhile
from typing import NamedTuple

from seasoned.base.output import REFUSED_BY_USER
from seasoned.base.text import fingerprint
from seasoned.history.moments import Moment, Thread, moment_of
from seasoned.history.record import TICK, Viewed, standing_steps
from seasoned.history.scripted import scripted
from seasoned.memory.store import step_rows
from seasoned.memory.store.records import Episode
from seasoned.memory.store.step_rows import Span, Telling, ThreadHeader
from seasoned.memory.store.store import Scope

HOSTS_THAT_NAME_SUBAGENTS = ("codex", "opencode")  # there a subagent's thread has an id like a conversation's
SEARCHED_FOR_REFUSAL = 400


class StoredThread(NamedTuple):
    header: ThreadHeader
    tellings: list[Telling]  # none if only episodes have it


def history_stamp(scope: Scope) -> str:
    """A hash that changes whenever the history does."""
    return fingerprint(step_rows.record_state(scope.store, scope.project.id))


def stored_threads(scope: Scope) -> list[StoredThread]:
    """Oldest first."""
    told = defaultdict(list)
    for telling in step_rows.tellings(scope.store, scope.project.id):
        told[telling.header.own_id].append(telling)
    found = {own: StoredThread(max(its, key=lambda each: each.header.length).header, its) for own, its in told.items()}
    for conversation, started, host in step_rows.recorded_conversations(scope.store, scope.project.id):
        session, _, agent = conversation.partition("/")
        own = agent if agent and host in HOSTS_THAT_NAME_SUBAGENTS else conversation
        found.setdefault(own, StoredThread(ThreadHeader(session, own, "", "", started, 0, host, ""), []))
    return sorted(found.values(), key=lambda each: (each.header.started, each.header.length))


def load_threads(scope: Scope) -> list[Thread]:
    """All threads, oldest first. What a fork copied counts once, and a script's prompts are left out."""
    store, project, rows = scope.store, scope.project.id, stored_threads(scope)
    conversation_of = _conversations(rows)
    sizes = Counter(conversation_of.values())
    seen: dict[str, set[tuple[object, ...]]] = defaultdict(set)
    threads = []
    for header, tellings in sorted(rows, key=lambda row: conversation_of[row.header.own_id] != row.header.own_id):
        conversation = conversation_of[header.own_id]
        moments = _in_sequence(standing_steps(store, project, header, tellings))
        copied = next((at for at, each in enumerate(moments) if _content(each) not in seen[conversation]), len(moments))
        if sizes[conversation] > 1:
            seen[conversation].update(map(_content, moments))
        if moments[copied:]:
            threads.append(Thread(conversation, moments[copied:], header.host))
    threads.sort(key=lambda thread: thread.moments[0].time)
    return _without_scripts(threads, step_rows.headless_sessions(store, project))


def _in_sequence(steps: list[Viewed]) -> list[Moment]:
    """Each moment at a time of its own, by which it is cited. Of replies in a row, the user answers the last."""
    kept: list[Moment] = []
    for step, moment in steps:
        never_ran = step.failed and REFUSED_BY_USER.search(step.output[:SEARCHED_FOR_REFUSAL])
        if step.taken_back or never_ran or (moment.kind == "reply" and not (kept and moment.text)):
            continue
        if moment.kind == "reply" and kept[-1].kind == "reply":
            kept.pop()
        kept.append(moment._replace(time=kept[-1].time + TICK) if kept and moment.time <= kept[-1].time else moment)
    return kept


def _without_scripts(threads: list[Thread], headless: set[str]) -> list[Thread]:
    """The agent's work for a script stays: its errors are as real as any."""
    prompts: dict[str, list[str]] = defaultdict(list)
    for thread in threads:
        if thread.conversation in headless:
            prompts[thread.conversation] += [each.text for each in thread.moments if each.kind == "user"]
    scripts = scripted(prompts)
    for thread in threads:
        if thread.conversation in scripts:
            thread.moments = [each for each in thread.moments if each.kind != "user"]
    return [thread for thread in threads if thread.moments]


def conversations_named(scope: Scope, prefix: str) -> list[list[str]]:
    """The conversations with an id that starts with `prefix`, each as the ids of itself and its forks."""
    rows = stored_threads(scope)
    conversation_of = _conversations(rows)
    members: dict[str, list[str]] = {}
    for row in rows:
        conversation = conversation_of[row.header.own_id]
        members.setdefault(conversation, [conversation]).extend((row.header.session, row.header.own_id))
    for session in set(step_rows.recorded_sessions(scope.store, scope.project.id)).difference(*members.values()):
        members[session] = [session]
    groups = [list(dict.fromkeys(each.partition("/")[0] for each in ids)) for ids in members.values()]
    partly = [ids for ids in groups if prefix and any(each.lower().startswith(prefix.lower()) for each in ids)]
    return [ids for ids in partly if prefix in ids] or partly


def copies_in_forks(scope: Scope, episode: Episode) -> Iterator[tuple[ThreadHeader, Span]]:
    """The other threads that begin with a copy of this episode, each with the period that the copy takes."""
    store, rows = scope.store, stored_threads(scope)
    conversation_of = _conversations(rows)
    related = [row for row in rows if conversation_of[row.header.own_id] == conversation_of.get(episode.session)]
    steps = {row.header: step_rows.thread_steps(store, episode.project, row.header) for row in related}
    own = [step for header in steps if header.own_id == episode.session for step in steps[header]]
    shared = {_content(moment_of(step)) for step in own}
    wanted = {_content(moment_of(step)) for step in own if step.episode == episode.id}
    for header in (each for each in steps if each.own_id != episode.session):
        copied = takewhile(lambda moment: _content(moment) in shared, map(moment_of, steps[header]))
        found = (moment for moment in copied if _content(moment) in wanted)
        if times := [moment.time for moment in dropwhile(lambda moment: moment.kind != "user", found)]:
            yield header, (times[0], times[-1])


def _content(moment: Moment) -> tuple[object, ...]:
    return moment.kind, moment.text, moment.failed


def _conversations(rows: list[StoredThread]) -> dict[str, str]:
    """For each thread, the id of the earliest conversation on record that it continues or belongs to."""
    present = {row.header.own_id for row in rows}
    first_with: dict[str, str] = {}
    parent = {}
    for row in rows:
        header, own, source = row.header, row.header.own_id, row.tellings[0].source if row.tellings else ""
        # Subagents or forks of one conversation that is not on record are still one conversation.
        links = filter(None, (header.session, header.forked_from, header.opening, source))
        related = [link if link in present else first_with.setdefault(link, own) for link in links]
        parent[own] = next((each for each in related if each != own), own)

    def root(thread: str) -> str:
        for _ in rows:  # bounded, since damaged files may name each other
            if parent[thread] == thread:
                break
            thread = parent[thread]
        return thread.partition("/")[0]

    return {own: root(own) for own in present}
