"""The critic: it names what went wrong in an episode, and never sees memory, so it cannot favour any."""

import re
from collections import Counter

from pydantic import BaseModel, Field

from seasoned.llm.model import Model
from seasoned.llm.prompts import render
from seasoned.memory.releases import live_memories
from seasoned.reflect.asking import ask_within, shown
from seasoned.reflect.evidence import PASSING_FAULT, is_held_out
from seasoned.reflect.symptoms import VOCABULARY, as_label, seen_symptoms, stumbles, task_label
from seasoned.reflect.text import likeness, one_line, slug
from seasoned.store.records.episodes import Episode, Step
from seasoned.store.records.insights import Critique
from seasoned.store.scope import Scope

RECENT_CRITIQUES = 200
WORDS_OFFERED = 12
SAME_KIND_OF_TASK = 0.55
MEMORY_FILE = re.compile(r"SKILL\.md|/skills/|\.seasoned\b|\bseasoned (?:show|list|search|why|log|review)", re.I)
SHORTEST_QUOTATION = 16
HIDDEN = "[…]"
FACTS = ("failed-check", "false-claim", "user-correction", PASSING_FAULT)  # only the program may state these


class Observation(BaseModel):
    label: str = Field(max_length=80)
    symptoms: list[str] = Field(max_length=3)
    account: str = Field(max_length=600)


def critique(scope: Scope, episode: Episode, critic: Model | None) -> None:
    """Write an episode's Critique. The program's part is saved first, so that a model's outage loses nothing."""
    store = scope.store
    steps = store.steps(episode.id)
    kinds = [task_label(text) for text in (episode.task, *(subtask.description for subtask in episode.plan))]
    seen = Critique(
        id=episode.id,
        project=episode.project,
        labels=list(dict.fromkeys(filter(None, kinds))),
        symptoms=seen_symptoms(episode, steps),
        stumbles=stumbles(steps),
    )
    store.critiques.save(seen)
    can_teach = (
        episode.verdict != "unknown" or episode.corrected or any(each.state == "passed" for each in episode.plan)
    )
    if critic and can_teach and not is_held_out(store, episode):
        store.critiques.save(_with_observation(scope, critic, seen, *_blinded(scope, episode, steps)))


def _with_observation(scope: Scope, critic: Model, seen: Critique, episode: Episode, steps: list[Step]) -> Critique:
    earlier = scope.store.critiques.find(
        "project = ? AND id != ?", seen.project, seen.id, order="rowid DESC", limit=RECENT_CRITIQUES
    )
    labels = Counter(label for each in earlier for label in each.labels)
    grown = Counter(symptom for each in earlier for symptom in each.symptoms if symptom not in VOCABULARY)

    def prompt(room: int) -> str:
        return render(
            __package__,
            "critic",
            episode=shown(episode, steps, room),
            task=one_line(episode.task, 120),
            labels=[label for label, _ in labels.most_common(WORDS_OFFERED)],
            symptoms=[
                *(each for each in VOCABULARY if each not in FACTS),
                *(symptom for symptom, _ in grown.most_common(WORDS_OFFERED)),
            ],
        )

    observed = ask_within(scope, critic, prompt, Observation)
    named = as_label(observed.label)
    named = next((known for known in labels if set(known.split("-")) == set(named.split("-"))), named)
    # A small model may name something that the task never mentions. Then the task's own words come first.
    grounded = any(word[:5] in episode.task.lower() for word in named.split("-")[-2:] if len(word) > 3)
    like_task = _label_of_a_like_task(scope, episode)
    kinds = [like_task] if like_task else [named] if grounded else [*seen.labels[:1], named]
    symptoms = [each for each in map(slug, observed.symptoms) if each not in ("", "none", *FACTS)]
    return seen.model_copy(
        update={
            "labels": list(dict.fromkeys(filter(None, [*kinds, *seen.labels[1:]]))),
            "symptoms": list(dict.fromkeys([*seen.symptoms, *symptoms])),
            "account": one_line(observed.account, 400),
        }
    )


def _label_of_a_like_task(scope: Scope, episode: Episode) -> str:
    """Models word one kind of task in many ways, which would keep its episodes from ever meeting in a pool."""
    rows = scope.store.execute(
        "SELECT substr(task, 1, 500), json_extract(labels, '$[0]') FROM critiques JOIN episodes USING (id) "
        "WHERE critiques.project = ? AND id != ? AND account != '' AND labels != '[]' "
        "ORDER BY critiques.rowid DESC LIMIT ?",
        *(episode.project, episode.id, RECENT_CRITIQUES),
    )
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
