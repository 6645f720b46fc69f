"""Makes tips of recoveries: for the gate to rerun, or `observed` once three conversations show one change of form.

The program words both kinds itself, so no tool's output and no model can put advice into them.
"""

import posixpath
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice

from seasoned.base.error_lines import is_setup_error, signature, steady_fragment
from seasoned.base.shell import written_files
from seasoned.base.shell.names import command_name
from seasoned.base.text import fingerprint
from seasoned.gate.inbox import UNDECIDED, turn_down
from seasoned.gate.ruling import Ruling
from seasoned.gate.submit import submit
from seasoned.gate.tips.same_work import advice, standing_note, trigger_for, whole_line
from seasoned.history.planted_text import dictates, may_instruct, planted_lines
from seasoned.memory.releases import live_memories, live_memory
from seasoned.memory.store.candidates import named_candidates
from seasoned.memory.store.citations import ENOUGH_CONVERSATIONS, cite
from seasoned.memory.store.records import Candidate, Episode, LiveMemory, Memory, Rerun, Step
from seasoned.memory.store.store import Scope
from seasoned.memory.store.trigger import Trigger
from seasoned.memory.wording import memory_for
from seasoned.reflect.cited import Cited
from seasoned.reflect.digest import Material
from seasoned.reflect.evidence import is_held_out
from seasoned.reflect.items import Item, error_of
from seasoned.reflect.text import unique_name
from seasoned.reflect.tips.recoveries import ExaminedStep, FormChange, change_of_folder, recoveries

STEPS_TO_RECOVER = 40
CALLS_TO_CHANGE_THE_FORM = 4  # fewer, since no rerun will show that the change was the remedy
TRIES_AT_ONE_TIP = 3  # each needs a new episode; with no end to them, chance would let a flaky one in
OBSERVED = Ruling(
    "release", "The failure is on record in three conversations, with a remedy that differs only in form."
)
USUAL_RANK = -3.0


def mine(scope: Scope, episode: Episode) -> None:
    """Submit each new tip in an episode for a rerun. The episode may be open, and mined again as it grows."""
    if is_held_out(scope.store, episode):
        return
    steps = scope.store.steps(episode.id)
    failed_lines = [step.input for step in steps if step.kind == "shell" and step.failed]
    for rerun, failure in reruns_in(episode, steps):
        name = unique_name(rerun.failing, rerun.cwd, rerun.failing, whole_line(rerun))
        tip = Memory(name=name, kind="tip", description=standing_note(rerun), body=advice(rerun), sources=[episode.id])
        tip.triggers = [trigger_for(rerun, failure)]
        candidate = Candidate(project=episode.project, origin="tip", aim="shorten", memory=tip, episodes=[episode.id])
        candidate.rerun, candidate.rationale = (
            rerun,
            f"`{rerun.failing}` failed, and then `{whole_line(rerun)}` passed.",
        )
        _submit_for_a_rerun(scope, candidate, failed_lines)


def reruns_in(episode: Episode, steps: list[Step]) -> Iterator[tuple[Rerun, str]]:
    """Each with what the failing command printed."""
    attempts, own_scripts = [ExaminedStep(step, episode.root) for step in steps], _files_written(steps)
    snapshot, answered = episode.start_snapshot, set[ExaminedStep]()
    for at, failing in enumerate(attempts):
        snapshot = failing.step.snapshot or snapshot
        if not failing.failed or not failing.commands:
            continue
        # The next agent will not run this one's scratch script, nor guess the same path to an interpreter.
        if failing.commands[-1].program in own_scripts or failing.commands[-1].launcher.startswith("/"):
            continue
        pairs = recoveries(failing, attempts[at + 1 : at + 1 + STEPS_TO_RECOVER])
        working, rerun = next(((each.working, found) for each in pairs if (found := each.rerun())), (failing, None))
        # Later failures are mostly guesses on the way to the remedy, and the next agent will meet the first.
        if rerun and working not in answered:
            answered.add(working)
            rerun.snapshots = list(dict.fromkeys(filter(None, [snapshot, episode.end_snapshot])))
            if not _was_dictated(rerun, steps[: attempts.index(working) + 1]):
                yield rerun, failing.step.output


def observe_tips(material: Material) -> None:
    """Release each change of form that enough conversations show, and keep its citations up to date."""
    root = material.scope.project.root
    for item in material.errors:
        if len(item.conversations) < ENOUGH_CONVERSATIONS or not is_setup_error(item.text):
            continue
        remedied: dict[FormChange, dict[str, str]] = defaultdict(dict)
        for place in item.places:
            calls = islice((each for each in place.following() if each.kind != "reply"), CALLS_TO_CHANGE_THE_FORM)
            pairs = recoveries(
                ExaminedStep(place.moment.as_step(), root), (ExaminedStep(each.as_step(), root) for each in calls)
            )
            if found := next(filter(None, (each.change() for each in pairs)), None):
                remedied[found[0]][place.conversation] = found[1]
        for change, examples in remedied.items():
            is_only_way = sum(other.command == change.command for other in remedied) == 1
            if len(examples) >= ENOUGH_CONVERSATIONS and is_only_way:
                _observe(material, item, change, min(examples.values(), key=len))


def _files_written(steps: list[Step]) -> set[str]:
    paths = [path for step in steps if step.kind == "shell" for path in written_files(step.input)]
    paths += [step.input for step in steps if step.kind == "edit" and "write" in step.tool.lower()]
    return set(map(posixpath.basename, paths))


def _was_dictated(rerun: Rerun, steps: list[Step]) -> bool:
    """Whether what the remedy adds came from text in a tool's output that addressed the agent."""
    added = set(f"{rerun.prepare} {rerun.working}".split()) - {*rerun.failing.split(), "&&", "cd"}
    return any(dictates(line, word) for step in steps for line in planted_lines(step.output) for word in added)


def _submit_for_a_rerun(scope: Scope, candidate: Candidate, failed_lines: list[str]) -> None:
    store, tip = scope.store, candidate.memory
    assert tip and candidate.rerun
    with store.transaction():
        earlier = named_candidates(store, candidate.project, tip.name)
        if len(earlier) >= TRIES_AT_ONE_TIP or not all(_may_return(scope, each, candidate) for each in earlier):
            return
        if (change := _change_in(candidate.rerun)) and _tips_that_teach(scope, change):
            return
        for live in live_memories(store, candidate.project):
            if live.after_call and f"`{whole_line(candidate.rerun)}`" in live.body:
                return
            if live.after_call == tip.after_call:
                if live.pinned or not _has_gone_stale(live, failed_lines):
                    return
                candidate.action, candidate.replaces = "edit", [live.name]
        submit(scope, candidate)


def _observe(material: Material, item: Item, change: FormChange, example: str) -> None:
    scope, store = material.scope, material.scope.store
    places = [each for each in item.places if change.folder is None or command_name(each.moment.text) == change.command]
    candidate_id = fingerprint(scope.project.id, signature(item.text), change)[:12]
    if not (tip := store.candidates.get(candidate_id)):
        error = steady_fragment([error_of(each.moment) for each in places])
        if not error or may_instruct(error):
            return
        earlier = _tips_that_teach(scope, change)
        tip = _observed_tip(scope, change, example, error).model_copy(update={"id": candidate_id})
        if settled := [each for each in earlier if each.state not in UNDECIDED or not each.rerun]:
            tip = _with_the_trigger_of(scope, tip, settled[-1])
        else:
            with store.transaction():
                submit(scope, tip, OBSERVED)
                for each in earlier:
                    turn_down(scope, each, "The record has shown the same remedy meanwhile.")
    cite(store, Cited(material).citations(tip.subject, [Item(item.key, item.text, places)]))


def _observed_tip(scope: Scope, change: FormChange, example: str, error: str) -> Candidate:
    remedy = f"{_remedy(change)} `{example}`" if change.folder is None else _remedy(change)
    memory = memory_for(f"{remedy}. Otherwise the command fails with “{error}”.", ())
    memory.kind, memory.triggers = "tip", [Trigger(at="after", command=change.command, error=error)]
    tip = Candidate(project=scope.project.id, origin="history", memory=memory, found_as="failure", aim="shorten")
    tip.rank, tip.personal = USUAL_RANK, change.folder is None
    return tip


def _remedy(change: FormChange) -> str:
    """The words with which an observed tip begins."""
    where = f"`{change.folder}`" if change.folder else "the project's root"
    return "Quote patterns, as in" if change.folder is None else f"Run `{change.command}` from {where}"


def _with_the_trigger_of(scope: Scope, tip: Candidate, earlier: Candidate) -> Candidate:
    """One mistake may show in several errors. The observed tip that is in use for it is then due at this one too."""
    live = live_memory(scope.store, scope.project.id, earlier.subject)
    if not (tip.memory and live and live.evidence == "observed" and live.project == tip.project and not live.pinned):
        return earlier
    if all(each in live.triggers for each in tip.memory.triggers):
        return earlier
    wider = live.as_written().model_copy(update={"triggers": live.triggers + tip.memory.triggers})
    return submit(scope, tip.model_copy(update={"action": "edit", "memory": wider, "replaces": [live.name]}), OBSERVED)


def _tips_that_teach(scope: Scope, change: FormChange) -> list[Candidate]:
    """The program's tips of either kind for this change. One that its rerun refuted does not count."""

    def teaches(tip: Candidate) -> bool:
        if tip.rerun:
            return _change_in(tip.rerun) == change
        return bool(tip.memory and tip.memory.kind == "tip" and tip.memory.body.startswith(_remedy(change)))

    tips = scope.store.candidates.having(project=scope.project.id, origin=("tip", "history"))
    return [each for each in tips if teaches(each) and not _was_refuted(scope, each)]


def _change_in(rerun: Rerun) -> FormChange | None:
    return None if rerun.prepare else change_of_folder(rerun.failing, rerun.cwd, rerun.working, rerun.cwd)


def _may_return(scope: Scope, earlier: Candidate, candidate: Candidate) -> bool:
    """A tip that its reruns refuted gets another try from another episode. One that a person turned down does not."""
    return earlier.episodes != candidate.episodes and _was_refuted(scope, earlier)


def _was_refuted(scope: Scope, tip: Candidate) -> bool:
    last = scope.store.decisions.having(candidate=tip.id, order="rowid DESC", limit=1)
    return tip.state == "rejected" and bool(last) and last[0].outcome == "reject"


def _has_gone_stale(tip: LiveMemory, failed_lines: list[str]) -> bool:
    return any(tip.body.endswith(f"`{line.strip()}`") for line in failed_lines)
