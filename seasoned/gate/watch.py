"""After release: try again what is in doubt, take back a confirmed loss, and share what is proven twice."""

import json
import time

from seasoned.base.project import EVERYWHERE
from seasoned.gate.contest import Contest
from seasoned.gate.doubts import Doubt, doubt_about, put_off, settle
from seasoned.gate.flips import confirmed_flips
from seasoned.gate.screen import same_lesson
from seasoned.gate.selection import select, usable_cases
from seasoned.memory.diff import candidate_diff
from seasoned.memory.releases import append, live_memories, release_candidate, roll_back
from seasoned.replay.arms import Arm
from seasoned.replay.executor import Executor
from seasoned.store.records.cases import Case
from seasoned.store.records.memories import Candidate, Change, LiveMemory, Memory, Release
from seasoned.store.records.trials import DecisionRecord
from seasoned.store.scope import Scope


def watch(scope: Scope, executor: Executor | None) -> list[DecisionRecord]:
    records = []
    for memory in live_memories(scope.store, scope.project.id):
        if executor and memory.model and memory.old_evidence != (memory.model != executor.agent.identity):
            scope.store.memories.update(memory.id, old_evidence=not memory.old_evidence)
        if memory.pinned or not (doubt := doubt_about(scope, memory)):
            continue
        cases = _telling_cases(scope, memory, doubt) if executor else []
        if executor and cases:
            if not (record := _try_again(scope, executor, memory, doubt, cases)):
                put_off(scope, memory)
                continue
            records.append(record)
        elif doubt.grave:
            _ask_a_person(scope, memory, doubt)
        settle(scope, memory)
    _share_what_is_proven_twice(scope)
    return records


def has_doubts(scope: Scope) -> bool:
    return any(not each.pinned and doubt_about(scope, each) for each in live_memories(scope.store, scope.project.id))


def _telling_cases(scope: Scope, memory: LiveMemory, doubt: Doubt) -> list[Case]:
    """The failures' own cases first, then others of the kind."""
    episodes = doubt.episodes + memory.sources
    critiques = scope.store.critiques.find("id IN (SELECT value FROM json_each(?))", json.dumps(episodes))
    labels = [label for critique in critiques for label in critique.labels]
    aimed = Candidate(project=scope.project.id, origin="watch", episodes=episodes, labels=labels)
    cases = usable_cases(scope, judged=False)[::-1]  # the newest are most like the project as it is now
    failed = [case for case in cases if case.episode in doubt.episodes]
    return failed + [case for case in select(scope, aimed, memory, cases).related if case not in failed]


def _try_again(
    scope: Scope, executor: Executor, memory: LiveMemory, doubt: Doubt, cases: list[Case]
) -> DecisionRecord | None:
    """Replay today's memory against the same without this release. None if no case finished on both arms."""
    store, release = scope.store, scope.store.releases.get(memory.release)
    # Undoing a move or a rollback would not take the memory away, so one that came so is retired instead.
    undoable = release if release and release.candidate and release.project == scope.project.id else None
    before = undoable.changes[0].before if undoable else None
    undo = _undoing(scope, memory, doubt)
    if before:
        undo.action, undo.memory = "edit", Memory(**{field: getattr(before, field) for field in Memory.model_fields})
    today = Arm.current(scope)
    contest = Contest(scope, executor, None, (today, today.with_candidate(undo)), undo.id)
    contest.enter(cases, doubt.since)
    lost, kept = confirmed_flips(contest, contest.cases)
    if not any(contest.runs(case, False) and contest.runs(case, True) for case in contest.cases):
        return None
    record = DecisionRecord(
        project=scope.project.id,
        candidate=undo.id,
        subject=memory.name,
        outcome="release" if lost else "reject",
        reason=f"Tried again because {doubt.reason}: "
        + (f"case {lost[0]} passes only without it, so it was taken back." if lost else "no loss showed, so it stays."),
        diff=candidate_diff(scope, undo),
        targets=list(contest.cases),
        fixed=lost,
        broken=kept,
    )
    contest.write_into(record)
    undo.state, undo.reason = "released" if lost else "rejected", record.reason
    with store.transaction():
        store.candidates.save(undo)
        store.decisions.save(record)
        if lost:
            taken = roll_back(store, undoable, doubt.reason, "replayed") if undoable else None
            taken = taken or release_candidate(store, undo, "replayed")
            notice = f"Seasoned took back {memory.name} (release {taken.id}): replays confirmed that it does harm."
            store.set_fact(scope.project.id, "notices", [*store.fact(scope.project.id, "notices", [])[-4:], notice])
        elif kept:
            store.memories.update(memory.id, verified=time.time(), model=executor.agent.identity, old_evidence=False)
    return record


def _undoing(scope: Scope, memory: LiveMemory, doubt: Doubt) -> Candidate:
    return Candidate(
        project=scope.project.id,
        action="retire",
        replaces=[memory.name],
        origin="watch",
        episodes=doubt.episodes,
        rationale=f"It is in doubt: {doubt.reason}.",
    )


def _ask_a_person(scope: Scope, memory: LiveMemory, doubt: Doubt) -> None:
    undo = _undoing(scope, memory, doubt)
    undo.state, undo.reason = "review", "No replay can settle this, so a person decides."
    asked = "project = ? AND origin = 'watch' AND state = 'review' AND json_extract(replaces, '$[0]') = ?"
    if not scope.store.candidates.count(asked, scope.project.id, memory.name):
        scope.store.candidates.save(undo)


def _share_what_is_proven_twice(scope: Scope) -> None:
    store, project = scope.store, scope.project.id
    proven = "project != '*' AND evidence IN ('replayed', 'judged', 'executed') AND NOT pinned"
    # One that a person's rollback brought back to its project stays there.
    proven += ' AND "release" IN (SELECT id FROM releases WHERE candidate NOT NULL)'
    elsewhere = store.memories.find(f"project != ? AND {proven}", project)
    for ours in store.memories.find(f"project = ? AND {proven}", project) if elsewhere else []:
        twin = next((theirs for theirs in elsewhere if same_lesson(ours, theirs)), None)
        if twin and not store.memories.count("project = ? AND name = ?", EVERYWHERE, ours.name):
            shared = ours.model_copy(update={"project": EVERYWHERE})
            changes = [Change(before=ours, after=shared), Change(before=twin, after=None)]
            summary = f"Share {ours.kind} {ours.name} with all projects: it was proven in two"
            append(store, Release(project=project, summary=summary, evidence=ours.evidence, changes=changes))
            elsewhere.remove(twin)
