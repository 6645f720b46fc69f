"""Monitors released memory: retests what looks harmful, rolls it back if it is, and shares what is proven twice."""

import hashlib
import re
import time
from pathlib import Path
from typing import Any, NamedTuple

from seasoned.base.display import one_line
from seasoned.base.paths import EVERYWHERE, is_inside
from seasoned.gate.paired.drift import confirmed_flips
from seasoned.gate.paired.select_cases import select, usable_cases
from seasoned.gate.paired.trials import PairedTrials
from seasoned.gate.replay.arms import Arm
from seasoned.gate.replay.executor import Executor
from seasoned.gate.ruling import Ruling
from seasoned.gate.screen import same_lesson
from seasoned.gate.submit import new_record, retirement, submit
from seasoned.gate.wording import code_in, follows, paths_in, whole_text
from seasoned.memory.catalogue import is_given_in_full
from seasoned.memory.notices import tell
from seasoned.memory.releases import append, live_memories
from seasoned.memory.store.candidates import proven_memories, recent_uses
from seasoned.memory.store.records import Candidate, Case, DecisionRecord, LiveMemory, MemoryChange, Release
from seasoned.memory.store.store import Scope

FAILURES_BEFORE_RETEST = 3
RECENT_USES = 10
RETRY_SECONDS = 3600
MAX_WATCHED_BYTES = 1024 * 1024
DEFINED_IN = {"make": "Makefile", "just": "justfile", "tox": "tox.ini", "nox": "noxfile.py"}
DEFINED_IN |= dict.fromkeys(("npm", "pnpm", "yarn", "bun"), "package.json")


class RetestReason(NamedTuple):
    reason: str
    episodes: list[str]
    since: float  # older trials cannot settle it
    is_serious: bool  # worth a person's time, where no replay can settle it


def reason_to_retest(scope: Scope, memory: LiveMemory) -> RetestReason | None:
    """Why the memory should be retested, going by what happened since its release or its last retest."""
    last = scope.store.fact(scope.project.id, _key(memory))
    if not last or last["release"] != memory.release:
        last = mark_tested(scope, memory, since=memory.created)
    if time.time() < last.get("not_before", 0):
        return None
    if failures := _recent_failures(scope, memory, last["since"], is_given_in_full(memory.model_dump())):
        reason = f"{len(failures)} episodes that used it failed or were corrected"
        # Every episode is shown the briefing, so only a replay can blame a principle, or a skill that nobody loaded.
        is_serious = memory.kind == "tip" or (
            memory.kind == "skill" and bool(_recent_failures(scope, memory, last["since"], counts_when_shown=False))
        )
        return RetestReason(reason, list(failures), min(failures.values()), is_serious)
    files = _named_files(scope, memory)
    if gone := sorted(last["files"].keys() - files.keys()):
        return RetestReason(f"{gone[0]}, which it relies on, is gone", [], last["since"], is_serious=True)
    now = _held_terms(scope, memory, files)
    for path, terms in last.get("terms", {}).items():
        if lost := [term for term in terms if term not in now.get(path, [])]:
            return RetestReason(f"{path} no longer holds `{lost[0]}`", [], last["since"], is_serious=True)
    if changed := [path for path, digest in last["files"].items() if files[path] != digest]:
        return RetestReason(f"{changed[0]}, which it relies on, has changed", [], last["since"], is_serious=False)
    return None


def mark_tested(scope: Scope, memory: LiveMemory, since: float | None = None) -> dict[str, Any]:
    """Record that the memory needs no retest as of now."""
    files = _named_files(scope, memory)
    state = {"release": memory.release, "since": since or time.time(), "files": files}
    state["terms"] = _held_terms(scope, memory, files)
    scope.store.set_fact(scope.project.id, _key(memory), state)
    return state


def postpone(scope: Scope, memory: LiveMemory) -> None:
    """Postpone the retest for an hour, because runs that do not finish still use up the daily budget."""
    state = scope.store.fact(scope.project.id, _key(memory))
    scope.store.set_fact(scope.project.id, _key(memory), state | {"not_before": time.time() + RETRY_SECONDS})


def _key(memory: LiveMemory) -> str:
    return f"watched:{memory.name}"


def _recent_failures(scope: Scope, memory: LiveMemory, since: float, counts_when_shown: bool) -> dict[str, float]:
    """The failed episodes that used the memory, with their times, if they are several and the majority."""
    uses = recent_uses(scope.store, scope.project.id, memory.name, counts_when_shown, since, RECENT_USES)
    uses = [use for use in uses if memory.kind != "tip" or _followed_in_vain(scope, memory, use.episode)]
    failures = {use.episode: use.created for use in uses if use.went_badly}
    return failures if len(failures) >= FAILURES_BEFORE_RETEST and 2 * len(failures) > len(uses) else {}


def _followed_in_vain(scope: Scope, tip: LiveMemory, episode: str) -> bool:
    """Whether the agent ran what the tip advises, and it failed every time."""
    advised = [code for code in code_in(tip.body) if not tip.after_call or code != tip.after_call.command]
    runs = [step for step in scope.store.steps(episode) if any(follows(step.input, code) for code in advised)]
    return bool(runs) and all(step.failed for step in runs)


def _named_files(scope: Scope, memory: LiveMemory) -> dict[str, str]:
    """A digest of each file that the memory names, and of each file that defines a command that it names."""
    text, root = whole_text(memory), Path(scope.project.root)
    programs = [word for code in code_in(text) for word in code.split()]
    names = memory.files + paths_in(text) + [DEFINED_IN[program] for program in programs if program in DEFINED_IN]
    folder = root / (memory.after_call.directory if memory.after_call else "")
    files = {name: folder / name for name in names if len(name) < 200 and is_inside(str(folder / name), str(root))}
    return {
        name: hashlib.sha256(file.read_bytes()).hexdigest()[:16]
        for name, file in files.items()
        if file.is_file() and file.stat().st_size <= MAX_WATCHED_BYTES
    }


def _held_terms(scope: Scope, memory: LiveMemory, files: dict[str, str]) -> dict[str, list[str]]:
    """For each of its files, the names from the memory's code that the file holds, such as a target or a function."""
    names = dict.fromkeys(name for code in code_in(whole_text(memory)) for name in re.findall(r"\w[\w:-]{3,}", code))
    folder = Path(scope.project.root, memory.after_call.directory if memory.after_call else "")
    texts = {path: (folder / path).read_text(encoding="utf-8", errors="replace") for path in files}
    return {path: [name for name in names if name in text] for path, text in texts.items()}


def monitor(scope: Scope, executor: Executor | None) -> list[DecisionRecord]:
    """Retest each memory that live use has made suspect, and share those that two projects proved."""
    records = []
    for memory in live_memories(scope.store, scope.project.id):
        if executor and memory.model and memory.old_evidence != (memory.model != executor.agent.identity):
            scope.store.memories.update(memory.id, old_evidence=not memory.old_evidence)
        if memory.pinned or not (retest := reason_to_retest(scope, memory)):
            continue
        cases = _retest_cases(scope, memory, retest) if executor else []
        if executor and cases:
            if not (record := _retest(scope, executor, memory, retest, cases)):
                postpone(scope, memory)
                continue
            records.append(record)
        elif retest.is_serious:
            _ask_a_person(scope, memory, retest)
        mark_tested(scope, memory)
    _share_what_is_proven_twice(scope)
    return records


def needs_retest(scope: Scope) -> bool:
    return any(
        not each.pinned and reason_to_retest(scope, each) for each in live_memories(scope.store, scope.project.id)
    )


def _retest_cases(scope: Scope, memory: LiveMemory, retest: RetestReason) -> list[Case]:
    """The cases for a retest: those of the failed episodes first, then related ones."""
    episodes = retest.episodes + memory.sources
    critiques = scope.store.critiques.having(id=episodes)
    labels = [label for critique in critiques for label in critique.labels]
    aimed = Candidate(project=scope.project.id, origin="watch", episodes=episodes, labels=labels)
    cases = usable_cases(scope, judged=False)[::-1]  # the newest are most like the project as it is now
    failed = [case for case in cases if case.episode in retest.episodes]
    return failed + [case for case in select(scope, aimed, memory, cases).related if case not in failed]


def _retest(
    scope: Scope, executor: Executor, memory: LiveMemory, retest: RetestReason, cases: list[Case]
) -> DecisionRecord | None:
    """Replay today's memory against the same without this release. None if no case finished on both arms."""
    store, release = scope.store, scope.store.releases.get(memory.release)
    # Undoing a move or a rollback would not take the memory away, so one that came so is retired instead.
    undoable = release if release and release.candidate and release.project == scope.project.id else None
    before = undoable.changes[0].before if undoable else None
    undo = _retirement(scope, memory, retest)
    if before:
        undo.action, undo.memory = "edit", before.as_written()
    today = Arm.current(scope)
    undone = today.rolled_back(undoable) if undoable else today.with_candidate(undo)
    paired = PairedTrials(scope, executor, None, (today, undone), undo.id)
    paired.enter(cases, retest.since)
    lost, kept = confirmed_flips(paired, paired.cases)
    if not any(paired.runs(case, False) and paired.runs(case, True) for case in paired.cases):
        return None
    record, again = new_record(scope, undo), f"Tried again because {retest.reason}:"
    record.targets, record.fixed, record.broken, record.evidence = list(paired.cases), lost, kept, "replayed"
    paired.write_into(record)
    ruling = Ruling("reject", f"{again} the replays show no harm, so it stays.")
    if lost:
        ruling = Ruling("release", f"{again} case {lost[0]} passes only without it, so it was taken back.")
    with store.transaction():
        if submit(scope, undo, ruling, record, undoable).state == "released":
            [taken] = store.releases.having(project=scope.project.id, order="rowid DESC", limit=1)
            gist, way_back = one_line(memory.description or memory.body, 90), f"Undo: `seasoned rollback {taken.id}`"
            tell(scope, f"Seasoned took back “{gist}”, as replays show that it does harm. {way_back}")
        elif kept and not lost:
            store.memories.update(memory.id, verified=time.time(), model=executor.agent.identity, old_evidence=False)
    return record


def _retirement(scope: Scope, memory: LiveMemory, retest: RetestReason) -> Candidate:
    undo = retirement(scope, memory.name, f"It may be harmful or out of date: {retest.reason}.")
    return undo.model_copy(update={"episodes": retest.episodes})


def _ask_a_person(scope: Scope, memory: LiveMemory, retest: RetestReason) -> None:
    undo = _retirement(scope, memory, retest)
    asked = scope.store.candidates.having(project=scope.project.id, origin="watch", state="review")
    if not any(each.replaces == undo.replaces for each in asked):
        submit(scope, undo, Ruling("ask", "No replay can settle this, so a person decides."))


def _share_what_is_proven_twice(scope: Scope) -> None:
    store, project = scope.store, scope.project.id
    proven = proven_memories(store)
    elsewhere = [memory for memory in proven if memory.project != project]
    for ours in (memory for memory in proven if memory.project == project):
        twin = next((theirs for theirs in elsewhere if same_lesson(ours, theirs)), None)
        if twin and not store.memories.count_having(project=EVERYWHERE, name=ours.name):
            shared = ours.model_copy(update={"project": EVERYWHERE})
            changes = [MemoryChange(before=ours, after=shared), MemoryChange(before=twin, after=None)]
            summary = f"Share {ours.kind} {ours.name} with all projects: it was proven in two"
            append(store, Release(project=project, summary=summary, evidence=ours.evidence, changes=changes))
            elsewhere.remove(twin)
