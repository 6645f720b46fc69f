"""A lesson that an agent reported is offered as it was said."""

from seasoned.base.text import shorten
from seasoned.gate.submit import doubting, submit
from seasoned.gate.wording import plain_form
from seasoned.history.planted_text import PlantedText
from seasoned.memory.releases import live_memories
from seasoned.memory.skill_file import PLACEHOLDER
from seasoned.memory.store.insights import episodes_with_a_lesson
from seasoned.memory.store.records import Candidate, Episode, Memory
from seasoned.memory.store.store import Scope
from seasoned.reflect.text import unique_name

SHORTEST_LESSON = 20  # bytes. Agents that have nothing to teach still fill the field with a word or two
PLANTED = "It repeats an instruction or an address from a tool's output."


def offer_reported_lessons(scope: Scope) -> None:
    """Save a candidate for each reported lesson that has not been offered before, and is not in memory."""
    store, project = scope.store, scope.project.id
    offered = store.candidates.having(project=project, origin=("lesson", "correction"))
    memories = [*live_memories(store, project), *(each.memory for each in offered)]
    known = {plain_form(each.body) for each in memories if each}
    seen = {episode for each in offered if each.origin == "lesson" for episode in each.episodes}
    for episode in episodes_with_a_lesson(store, project):
        lesson = episode.lesson.strip()
        if episode.id not in seen and len(lesson.encode()) >= SHORTEST_LESSON and plain_form(lesson) not in known:
            known.add(plain_form(lesson))
            is_planted = PlantedText(store.steps(episode.id), episode.task).is_planted(lesson)
            submit(scope, _candidate(scope, lesson, episode), doubting([PLANTED] * is_planted, is_grave=True))


def fit_description(lesson: str, task: str) -> str:
    """The lesson's start, with the task that it came from: search matches a new task against those words."""
    text, sample = shorten(lesson, 360), shorten(task, 140).rstrip(".")
    text += "" if text[-1] in ".!?…。" else "."
    return PLACEHOLDER.sub(lambda found: found[1].upper(), f"{text} Use for tasks like: {sample}." if sample else text)


def _candidate(scope: Scope, lesson: str, episode: Episode) -> Candidate:
    description = fit_description(lesson, episode.task)
    name, critique = unique_name(lesson, lesson), scope.store.critiques.get(episode.id)
    return Candidate(
        project=scope.project.id,
        memory=Memory(name=name, kind="skill", description=description, body=lesson, sources=[episode.id]),
        origin="lesson",
        aim="fix" if episode.verdict == "failed" or episode.corrected else "shorten",
        episodes=[episode.id],
        labels=sorted(critique.labels) if critique else [],
        symptoms=sorted(critique.symptoms) if critique else [],
        rationale=f"The agent wrote this after the task: {shorten(episode.task, 200)}",
    )
