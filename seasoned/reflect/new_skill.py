"""Widening: a procedure that the reading names is a pool, and a writer who sees its tasks whole makes it a skill."""

from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import Any

from seasoned.base.display import count
from seasoned.gate.wording import whole_text
from seasoned.history.moments import Moment
from seasoned.history.places import Place, Places
from seasoned.memory.library import find_skill
from seasoned.memory.store.citations import conversations_in
from seasoned.memory.store.records import Episode, actions
from seasoned.memory.store.step_rows import episode_at
from seasoned.memory.store.subtasks import latest_drafts
from seasoned.reflect.context import CandidateDraft, DueProposal, ProposalContext
from seasoned.reflect.evidence import MOST_SOURCES, Experience, Source, is_held_out
from seasoned.reflect.found import FoundLesson, found_lessons
from seasoned.reflect.skill_text import write_skill
from seasoned.reflect.text import slug, unique_name

OF_A_KIND = 3
LATER_TURNS = 4  # in which the user may still be speaking of a task
SOME_WORK = 5  # actions
MOST_DRAFTS = 3


def new_skills(context: ProposalContext) -> Iterator[DueProposal]:
    """Each procedure is written once. From then on, work that goes badly with it deepens it."""
    for lesson in found_lessons(context.scope):
        candidate, asked = lesson.candidate, [each for each in lesson.quotes if each.kind == "said"]
        subject = f"procedure:{candidate.subject}:"
        is_untouched = (
            not lesson.live.pinned if lesson.live else candidate.reason_code in ("yours-to-keep", "needs-a-person")
        )
        is_a_habit = len(asked) >= OF_A_KIND and len(conversations_in(asked)) > 1  # one long conversation shows none
        if candidate.found_as == "procedure" and is_untouched and is_a_habit and subject not in context.tried:
            yield DueProposal(subject, [], partial(_write_procedure, context, lesson))


def verified_procedures(context: ProposalContext) -> Iterator[DueProposal]:
    """A subtask that took some work and passed its checks is enough for a skill, without waiting for two more."""
    for each in reversed(context.unspent(("label:", "skill:"), context.experiences)):
        passed = [task for task in each.episode.plan if task.state == "passed"]
        is_new_ground = not each.episode.loaded and not context.memories.keys() & each.critique.labels
        if passed and is_new_ground and len(actions(context.scope.store.steps(each.id))) >= SOME_WORK:
            label = slug(passed[0].description) or unique_name("skill", passed[0].description)
            if label not in context.memories and context.may_try(subject := f"label:{label}:", [each]):
                yield DueProposal(subject, [each], partial(_write_verified, context, label, each))


def _write_procedure(context: ProposalContext, lesson: FoundLesson) -> CandidateDraft | None:
    scope, short, places = context.scope, lesson.candidate, Places(context.threads)
    assert short.memory
    tasks: dict[str, list[Place]] = {}
    for each in lesson.quotes:
        if each.kind == "said" and (place := places.at(each.conversation, each.time, is_said=True)):
            tasks.setdefault(each.conversation, []).append(place)
    stretches = [_stretch(own) for own in tasks.values()]
    episodes = [_episodes(context, own) for own in tasks.values()]
    for episode in (each for own in episodes for each in own):
        if (critique := scope.store.critiques.get(episode.id)) and short.subject not in critique.labels:
            scope.store.critiques.update(episode.id, labels=[short.subject, *critique.labels])
    shown = _most_telling(context, stretches, episodes)
    sources = [_source(context, stretches[at], episodes[at]) for at in shown]
    said = [
        moment.text for at, each in enumerate(stretches) if at not in shown for moment in each if moment.kind == "user"
    ]
    drafts = [each for at in shown for episode in episodes[at] for each in latest_drafts(scope.store, episode.id, 1)]
    values: dict[str, Any] = {
        "label": short.subject,
        "outline": whole_text(short.memory).strip(),
        "procedures": drafts[:MOST_DRAFTS],
    }
    skill = write_skill(context, short.subject, "new_skill", sources, said=said, **values)
    if not skill:
        return None
    skill.triggers = short.memory.triggers
    fields: dict[str, Any] = short.model_dump(include={"found_as", "rank", "personal"}) | {
        "labels": [short.subject],
        "rationale": f"You asked for this kind of task in {count(len(tasks), 'conversation')}.",
    }
    if lesson.live:
        return context.draft(skill, sources, said, action="edit", replaces=[short.subject], **fields)
    return context.draft(skill, sources, said, in_place_of=short, **fields)


def _stretch(tasks: list[Place]) -> list[Moment]:
    """A conversation from its first such task until a few turns after its last."""
    thread, start = tasks[0]
    last = max(each.at for each in tasks if each.thread is thread)
    later = (at for at in range(last + 1, len(thread.moments)) if thread.moments[at].kind == "user")
    return thread.moments[start : next(islice(later, LATER_TURNS, None), len(thread.moments))]


def _episodes(context: ProposalContext, tasks: list[Place]) -> list[Episode]:
    store, project = context.scope.store, context.scope.project.id
    return store.episodes.having(id=[episode_at(store, project, each.conversation, each.moment.time) for each in tasks])


def _most_telling(context: ProposalContext, stretches: list[list[Moment]], episodes: list[list[Episode]]) -> list[int]:
    """Which stretches are shown whole. One with a case is kept back, since replays want a win on unseen work."""
    store = context.scope.store
    usable = [at for at, own in enumerate(episodes) if not any(is_held_out(store, each) for each in own)]
    ranked = sorted(usable, key=lambda at: (-min(sum(each.kind == "user" for each in stretches[at]), 3), -at))
    with_case = [
        at for at in ranked if store.cases.count_having(episode=[each.id for each in episodes[at]], state="active")
    ]
    if with_case and ranked[1:]:
        ranked.remove(with_case[-1])
    return sorted(ranked[:MOST_SOURCES])


def _source(context: ProposalContext, stretch: list[Moment], episodes: list[Episode]) -> Source:
    verdict = episodes[-1].verdict if episodes else "unknown"
    told = Episode(project=context.scope.project.id, root="", source="import", task=stretch[0].text, verdict=verdict)
    told.corrected = any(each.corrected for each in episodes)
    return Source(told, [each.as_step() for each in stretch], episodes=[each.id for each in episodes])


def _write_verified(context: ProposalContext, label: str, experience: Experience) -> CandidateDraft | None:
    name = unique_name(label, experience.id) if find_skill(context.scope, label) else label
    sources, drafts = [context.source(experience)], latest_drafts(context.scope.store, experience.id, MOST_DRAFTS)
    skill = write_skill(context, name, "new_skill", sources, label=label, outline="", procedures=drafts)
    rationale = f"A subtask of the kind {label} passed its checks, and no skill served it."
    return context.draft(skill, sources, labels=[label], rationale=rationale) if skill else None
