"""Names what went wrong in an episode: the symptoms that a program can see, and then a model's critique.

The critic never sees memory, so it cannot favour any.
"""

import re
from collections import Counter
from collections.abc import Callable

from pydantic import BaseModel, Field

from seasoned.base.output import BAD_USAGE, MISSING_MODULE, MISSING_PROGRAM, NEVER_STARTED, is_transient
from seasoned.base.shell.check_kinds import INTERPRETER, is_check
from seasoned.base.text import shorten
from seasoned.checks.invocation import ONLY_LOOKS, SOURCE_FILE, edits_source, programs_of
from seasoned.llm.model import Model, render
from seasoned.memory.releases import live_memories
from seasoned.recall.words import likeness
from seasoned.reflect.evidence import TRANSIENT_FAILURE, ask_within, is_held_out, shown
from seasoned.reflect.text import LITERAL, content_words, slug
from seasoned.store.insights import labelled_tasks
from seasoned.store.records import Critique, Episode, Step
from seasoned.store.store import Scope

STUCK = "repeated-failure"
VOCABULARY = (
    *("failed-check", "false-claim", "user-correction", STUCK, "wrong-command", "missing-dependency"),
    *("tool-misuse", "unverified-change", "long-search", TRANSIENT_FAILURE),
)
FAILURES_WHEN_STUCK = 3
LOOKS_IN_A_LONG_SEARCH = 15
FILE_TOOLS = {"rm", "cp", "mv", "mkdir", "touch", "chmod", "ln", "read"}
SUBCOMMAND = re.compile(r"[a-z][a-z:_-]{1,20}")
SAME_VERB = {
    **dict.fromkeys(("create", "implement", "write", "make", "generate", "introduce"), "add"),
    **dict.fromkeys(("repair", "resolve", "correct", "debug", "solve"), "fix"),
    **dict.fromkeys(("change", "modify", "edit", "adjust"), "update"),
    **dict.fromkeys(("delete", "drop"), "remove"),
}

RECENT_CRITIQUES = 200
WORDS_OFFERED = 12
SAME_KIND_OF_TASK = 0.55
MEMORY_FILE = re.compile(r"SKILL\.md|/skills/|\.seasoned\b|\bseasoned (?:show|list|search|why|log|review)", re.I)
SHORTEST_QUOTATION = 16
HIDDEN = "[…]"
FACTS = ("failed-check", "false-claim", "user-correction", TRANSIENT_FAILURE)  # only the program may state these


def seen_symptoms(episode: Episode, steps: list[Step]) -> list[str]:
    failures = [step for step in steps if step.failed and call_name(step)]
    lasting = [step for step in failures if not is_transient(step.output)]
    outputs = [step.output for step in lasting if step.kind == "shell"]
    last_words = [each.evidence for each in episode.checks if each.verdict == "failed"] or [
        step.output for step in failures[-1:]
    ]
    edits = [at for at, step in enumerate(steps) if step.kind == "edit" or _is(step, edits_source)]
    looks = [step for step in steps[: min(edits, default=0)] if step.kind == "read" or step.kind == "shell"]
    unchecked = edits and not episode.checks and not any(_is(step, is_check) for step in steps[edits[0] :])
    seen = {
        "failed-check": episode.verdict == "failed" and episode.basis == "checked",
        "false-claim": episode.verdict == "failed" and episode.outcome == "success",
        "user-correction": episode.corrected,
        STUCK: max(Counter(map(call_name, lasting)).values(), default=0) >= FAILURES_WHEN_STUCK,
        "wrong-command": any(NEVER_STARTED.search(each) or BAD_USAGE.search(each) for each in outputs),
        "missing-dependency": any(MISSING_PROGRAM.search(each) or MISSING_MODULE.search(each) for each in outputs),
        "tool-misuse": any(step.kind == "mcp" for step in lasting),
        "unverified-change": unchecked,
        "long-search": len(looks) >= LOOKS_IN_A_LONG_SEARCH,
        TRANSIENT_FAILURE: any(map(is_transient, last_words)),
    }
    return [symptom for symptom in VOCABULARY if seen[symptom]]


def stumbles(steps: list[Step]) -> list[str]:
    """What failed, most often first."""
    names = Counter(call_name(step) for step in steps if step.failed and not is_transient(step.output))
    return [name for name, _ in names.most_common(6) if name]


def call_name(step: Step) -> str:
    """An MCP tool's name, or a command's program and subcommand. Empty for a step that only looks or edits."""
    if step.kind != "shell":
        return step.tool if step.kind == "mcp" else ""
    line = step.input[:2000]
    working = [words for words in programs_of(line) if not (ONLY_LOOKS.fullmatch(words[0]) or words[0] in FILE_TOOLS)]
    if not working or edits_source(line) or not re.fullmatch(r"\w[\w.+-]{0,40}", working[-1][0]):
        return ""
    program, *arguments = working[-1]
    if INTERPRETER.fullmatch(program):  # it is the script that fails; one given inline is a passing experiment
        return next((f"{program} {word}" for word in arguments[:1] if SOURCE_FILE.search(word)), "")
    length = 2 if arguments[:1] == ["run"] else 1
    return " ".join([program, *(arguments[:length] if all(map(SUBCOMMAND.fullmatch, arguments[:length])) else [])])


def task_label(task: str) -> str:
    """The verb and its object: "Create a migration for users" is an `add-migration`."""
    first_line = next(iter(task.strip().splitlines()), "")[:300]
    return as_label(LITERAL.sub(" ", first_line), 2)


def as_label(text: str, length: int = 3) -> str:
    found = content_words(re.sub(r"[-_]", " ", text[:300]))
    if not all(map(str.isascii, found[:length])):
        length *= 2  # a Chinese word is about two characters
    return "-".join(SAME_VERB.get(word, word) for word in found[:length])[:48]


def _is(step: Step, test: Callable[[str], bool]) -> bool:
    return step.kind == "shell" and test(step.input[:2000])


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
    latest = scope.store.critiques.having(project=seen.project, order="rowid DESC", limit=RECENT_CRITIQUES + 1)
    earlier = [each for each in latest if each.id != seen.id][:RECENT_CRITIQUES]
    labels = Counter(label for each in earlier for label in each.labels)
    grown = Counter(symptom for each in earlier for symptom in each.symptoms if symptom not in VOCABULARY)

    def prompt(room: int) -> str:
        return render(
            __package__,
            "critic",
            episode=shown(episode, steps, room),
            task=shorten(episode.task, 120),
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
            "account": shorten(observed.account, 400),
        }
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
