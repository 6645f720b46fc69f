"""Finds when the user had to say each lesson, and when its failure came. `memory.effects` counts these times."""

from collections import defaultdict

from seasoned.base.shell import matches
from seasoned.base.text import fingerprint, sentences_of
from seasoned.lessons.history import history_stamp, load_threads
from seasoned.lessons.moments import Moment, Thread
from seasoned.lessons.rules import LONGEST_RULE, gist_of
from seasoned.lessons.speech import clause_spans, own_words, terms_of
from seasoned.lessons.stored import LONGEST_COMPARED
from seasoned.memory.releases import live_memories
from seasoned.store.overview import REPEATS_FACT, memory_digest
from seasoned.store.records import LiveMemory
from seasoned.store.store import Scope
from seasoned.store.trigger import Trigger


def note_repeats(scope: Scope, threads: list[Thread] | None = None) -> None:
    """Store the times for each memory, and for each lesson that waits, so that its counts are there once it is kept.

    Without `threads`, the history is loaded only if it or the memory has changed.
    """
    store, project = scope.store, scope.project.id
    stamp = fingerprint(history_stamp(scope), memory_digest(store, project))
    if threads is None and store.fact(project, REPEATS_FACT, {}).get("stamp") == stamp:
        return
    threads = load_threads(scope) if threads is None else threads
    moments = [moment for thread in threads for moment in thread.moments]
    said = [moment for moment in moments if moment.kind == "user"]
    failed = [moment for moment in moments if moment.failed]
    live = live_memories(store, project)
    times = _found_times(scope)
    tips = [each for each in live if each.name not in times]  # a finding tells its own failure from a command's others
    for name, time in [*_restated(live, said), *_failed_again(tips, failed)]:
        times[name].add(time)
    kinds = {"said": {each.time for each in said}, "failed": {each.time for each in failed}}
    lessons = {name: {kind: sorted(own & every) for kind, every in kinds.items()} for name, own in times.items()}
    store.set_fact(project, REPEATS_FACT, {"stamp": stamp, "conversations": _spans(threads), "lessons": lessons})


def _found_times(scope: Scope) -> dict[str, set[float]]:
    """Where the finders saw each lesson, by its memory's name. To ask for a procedure again is only a task."""
    times: dict[str, set[float]] = defaultdict(set)
    for finding in scope.store.findings.having(project=scope.project.id):
        if finding.kind != "procedure" and (candidate := scope.store.candidates.get(finding.id)):
            times[candidate.subject].update(finding.times)
    return times


def _restated(memories: list[LiveMemory], prompts: list[Moment]) -> list[tuple[str, float]]:
    """The prompts that say the same as a short memory. No finder has seen a memory that a person wrote."""
    by_term = defaultdict(list)
    for memory in memories:
        if memory.kind != "tip" and len(memory.body) <= LONGEST_COMPARED:
            for sentence in sentences_of(memory.body)[:1]:  # what follows the rule is usually its reason
                for term in gist_of(sentence).terms:
                    by_term[term].append((memory.name, gist_of(sentence)))
    found = []
    for prompt in prompts if by_term else ():
        for words in _wordings(prompt.text):
            near = {each for term in terms_of(words) for each in by_term.get(term, ())}
            found += [(name, prompt.time) for name, gist in near if gist.says_the_same(gist_of(words))]
    return found


def _wordings(prompt: str) -> list[str]:
    """Each of the user's short sentences, and each clause of one that is no question."""
    sentences = [each for each in sentences_of(own_words(prompt)) if len(each) <= LONGEST_RULE]
    statements = [each for each in sentences if not each.endswith("?")]
    return sentences + [each[start:end] for each in statements for start, end in clause_spans(each)]


def _failed_again(memories: list[LiveMemory], failures: list[Moment]) -> list[tuple[str, float]]:
    tips = [(each.name, each.after_call) for each in memories if each.after_call and each.after_call.when == "failed"]
    return [(name, each.time) for name, trigger in tips for each in failures if _is_failure_of(trigger, each)]


def _is_failure_of(trigger: Trigger, call: Moment) -> bool:
    if trigger.error not in "\n".join(call.errors):
        return False
    if trigger.tool != "shell":
        return call.tool == trigger.tool
    return call.kind == "shell" and matches(trigger.command, call.text)


def _spans(threads: list[Thread]) -> list[tuple[float, float]]:
    """When each conversation began and ended."""
    times: dict[str, list[float]] = defaultdict(list)
    for thread in threads:
        times[thread.conversation] += [thread.moments[0].time, thread.moments[-1].time]
    return [(min(each), max(each)) for each in times.values()]
