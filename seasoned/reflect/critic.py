"""Has a model read one episode: which subtasks were done, what went wrong, and which lessons it holds.

The critic never sees memory, so it cannot favour any.
"""

import re
from collections import Counter
from typing import Literal

from pydantic import BaseModel, Field, field_validator

from seasoned.base.text import shorten
from seasoned.cases.reviewer import numbered
from seasoned.llm.model import Model, render
from seasoned.memory.releases import live_memories
from seasoned.recall.words import likeness
from seasoned.reflect.evidence import TRANSIENT_FAILURE, ask_within, is_held_out, shown
from seasoned.reflect.grounding import WorkRecord
from seasoned.reflect.symptoms import VOCABULARY, as_label, seen_symptoms, stumbles, task_label
from seasoned.reflect.text import slug
from seasoned.store.insights import labelled_tasks
from seasoned.store.records import Critique, Episode, ReadLesson, Step, actions
from seasoned.store.store import Scope

READING_SHARE = 0.6  # of `model.context_chars`. By default that keeps a reading under 10,000 tokens
LONGEST_QUOTE = 200
FEWEST_ACTIONS = 4  # less work, with no further word from the user and nothing verified, is not worth a call
READ_AGAIN_AT = 1.5  # times as many steps as at the last reading
RECENT_CRITIQUES = 200
WORDS_OFFERED = 12
SAME_KIND_OF_TASK = 0.55
MEMORY_FILE = re.compile(r"SKILL\.md|/skills/|\.seasoned\b|\bseasoned (?:show|list|search|why|log|review)", re.I)
SHORTEST_QUOTATION = 16
HIDDEN = "[…]"
FACTS = ("failed-check", "false-claim", "user-correction", TRANSIENT_FAILURE)  # only the program may state these


class SeenSubtask(BaseModel):
    label: str = Field(max_length=80)
    done: bool


class SeenLesson(BaseModel):
    kind: Literal["preference", "convention", "location", "pitfall", "verify", "tool"]
    text: str = Field(max_length=700)
    steps: list[int] = Field(max_length=8)
    files: list[str] = Field(default=[], max_length=5)

    @field_validator("text")
    @classmethod
    def _is_a_sentence(cls, text: str) -> str:
        """A weak model fills the form with labels. Only ASCII is judged, as some scripts have no spaces."""
        if text.isascii() and len(text.split()) == 1:
            raise ValueError("a lesson is a sentence, not one word")
        return text


class EpisodeReading(BaseModel):
    subtasks: list[SeenSubtask] = Field(max_length=4)
    symptoms: list[str] = Field(max_length=4)
    account: str = Field(max_length=800)
    lessons: list[SeenLesson] = Field(max_length=6)


def critique(scope: Scope, episode: Episode, critic: Model | None) -> None:
    """Write an episode's Critique. The program's part is saved first, so that a model's outage loses nothing."""
    store = scope.store
    steps, earlier = store.steps(episode.id), store.critiques.get(episode.id)
    kinds = [task_label(text) for text in (episode.task, *(subtask.description for subtask in episode.plan))]
    seen = Critique(
        id=episode.id,
        project=episode.project,
        labels=list(dict.fromkeys(filter(None, kinds))),
        symptoms=seen_symptoms(episode, steps),
        stumbles=stumbles(steps),
    )
    if earlier and earlier.steps_read:  # what was paid for is kept, unless much has happened since
        named = [each for each in earlier.symptoms if each not in (*FACTS, *seen.symptoms)]
        store.critiques.update(episode.id, symptoms=[*seen.symptoms, *named], stumbles=seen.stumbles)
        said_more = any(step.kind == "correction" for step in steps[earlier.steps_read :])
        if not said_more and len(steps) < READ_AGAIN_AT * earlier.steps_read:
            return
    else:
        store.critiques.save(seen)
    if critic and is_worth_reading(episode, steps) and not is_held_out(store, episode):
        store.critiques.save(_read(scope, critic, seen, episode, steps))


def is_worth_reading(episode: Episode, steps: list[Step]) -> bool:
    has_outcome = episode.verdict != "unknown" or any(each.state == "passed" for each in episode.plan)
    prompts = sum(step.kind == "prompt" for step in steps)
    return has_outcome or episode.corrected or prompts > 1 or len(actions(steps)) >= FEWEST_ACTIONS


def reading_room(scope: Scope) -> int:
    return int(scope.settings.model.context_chars * READING_SHARE)


def _read(scope: Scope, critic: Model, seen: Critique, episode: Episode, all_steps: list[Step]) -> Critique:
    episode, steps = _blinded(scope, episode, all_steps)
    latest = scope.store.critiques.having(project=seen.project, order="rowid DESC", limit=RECENT_CRITIQUES + 1)
    earlier = [each for each in latest if each.id != seen.id and each.account]
    labels = Counter(label for each in earlier for label in each.labels)
    grown = Counter(symptom for each in earlier for symptom in each.symptoms if symptom not in VOCABULARY)

    def prompt(room: int) -> str:
        return render(
            __package__,
            "critic",
            episode=shown(episode, steps, room),
            labels=[label for label, _ in labels.most_common(2 * WORDS_OFFERED)],
            symptoms=[
                *(each for each in VOCABULARY if each not in FACTS),
                *(symptom for symptom, _ in grown.most_common(WORDS_OFFERED)),
            ],
        )

    reading = ask_within(critic, prompt, EpisodeReading, reading_room(scope))
    named = {_known_as(as_label(each.label), labels): each.done for each in reading.subtasks}
    kinds = list(filter(None, named)) or seen.labels
    if like_task := _label_of_a_like_task(scope, episode):
        kinds = [like_task, *kinds[1:]]
    symptoms = [each for each in map(slug, reading.symptoms) if each not in ("", "none", *FACTS)]
    record = WorkRecord([all_steps], scope.project.root, episode.task)
    lessons = (_grounded(each, numbered(steps), record, episode) for each in reading.lessons if each.text.strip())
    return seen.model_copy(
        update={
            "labels": list(dict.fromkeys([*kinds, *seen.labels[1:]])),
            "done": [label for label, is_done in zip(kinds, named.values(), strict=False) if is_done],
            "symptoms": list(dict.fromkeys([*seen.symptoms, *symptoms])),
            "account": reading.account or "(no account)",
            "lessons": list(lessons),
            "steps_read": max(len(all_steps), 1),
        }
    )


def _known_as(label: str, known: Counter[str]) -> str:
    return next((each for each in known if set(each.split("-")) == set(label.split("-"))), label)


def _grounded(lesson: SeenLesson, steps: dict[int, Step], record: WorkRecord, episode: Episode) -> ReadLesson:
    cited = [steps[number] for number in lesson.steps if number in steps]
    said = [step for step in cited if step.kind in ("prompt", "correction")]
    doubts, planted = record.check(lesson.text)
    files, missing = record.known_files(lesson.files)
    if not cited or len(cited) < len(lesson.steps):
        doubts.append("It cites a step that does not exist." if lesson.steps else "It cites no step.")
    first = next(iter(said or cited), None)
    return ReadLesson(
        kind=lesson.kind,
        text=lesson.text.strip(),
        files=files,
        time=first.time if first else episode.created,
        quote=shorten(first.input if first else episode.task, LONGEST_QUOTE),
        from_user=bool(said) and lesson.kind in ("preference", "convention"),
        doubts=doubts + missing,
        planted=planted,
    )


def _label_of_a_like_task(scope: Scope, episode: Episode) -> str:
    """Models word one kind of task in many ways, which would keep its episodes from ever meeting in a pool."""
    rows = labelled_tasks(scope.store, episode, RECENT_CRITIQUES)
    score, label = max(((likeness(task, episode.task[:500]), label) for task, label in rows), default=(0, ""))
    return str(label) if score >= SAME_KIND_OF_TASK else ""


def _blinded(scope: Scope, episode: Episode, steps: list[Step]) -> tuple[Episode, list[Step]]:
    """Capture has removed what hooks injected. This removes memory that the agent opened, named or quoted."""
    memories = live_memories(scope.store, episode.project)
    texts = [text for each in memories for text in (each.description, each.body)]
    texts += [step.output for step in steps if step.kind == "memory" or MEMORY_FILE.search(step.input)]
    lines = {line.strip("#-*0123456789. ") for text in texts for line in text.splitlines()}
    quotations = sorted((line for line in lines if len(line) >= SHORTEST_QUOTATION), key=len, reverse=True)
    names = "|".join(re.escape(name) for name in {*episode.shown, *episode.loaded})

    def hide(text: str) -> str:
        for quotation in quotations:
            text = text.replace(quotation, HIDDEN)
        return re.sub(rf"(?<![\w-])(?:{names})(?![\w-])", HIDDEN, text) if names else text

    kept = [
        step.model_copy(update={"input": hide(step.input)} if step.kind == "message" else {"output": hide(step.output)})
        for step in steps
        if step.kind in ("prompt", "correction") or not (step.kind == "memory" or MEMORY_FILE.search(step.input[:300]))
    ]
    return episode.model_copy(update={"summary": hide(episode.summary), "lesson": ""}), kept
