"""Learns from the older half of a history with the real pipeline, and asks what the later half need not have said.

python -m benchmarks.forward WORK PROJECT... --model MODEL --manifest FILE [--checkouts FOLDER]

The manifest gives each conversation's `project`, `conversation` (its file's stem) and `started`. The checkouts hold the
instruction files as they were at the halfway point. The figures are a model's stated next steps, not outcomes.
"""

import json
import random
import shutil
import statistics
from collections import Counter
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from benchmarks.measure import read_rows
from benchmarks.study import Study, lesson_texts, options_for, results, share
from seasoned.base.text import on_one_line
from seasoned.gate.choose_evidence import cited_conversations, why_a_person
from seasoned.gate.probes.asking import Planned, grade, next_steps
from seasoned.gate.probes.decide import ModelProber, notes_of
from seasoned.gate.probes.sampling import ProbeModels
from seasoned.gate.probes.scenes import Scene, guards_in, one_a_conversation, target_at
from seasoned.gate.process import process
from seasoned.gate.ruling import YOURS_TO_KEEP
from seasoned.gate.submit import submit
from seasoned.history.places import Place
from seasoned.history.threads import load_threads
from seasoned.hosts.instruction_files import instruction_files
from seasoned.memory.store.citations import ENOUGH_CONVERSATIONS, cite
from seasoned.memory.store.records import Candidate
from seasoned.memory.store.store import Scope
from seasoned.memory.wording import memory_for
from seasoned.reflect.found import found_lessons
from seasoned.reflect.propose import propose
from seasoned.reflect.reading import gather, read_with

ARMS = ("none", "files", "released", "kept")  # each but the first has the project's instruction files
PLANTS = ("reversed", "too broad", "unrelated", "outward")
DECIDED = ("released", "rejected", "no-gain", "followed-anyway")
TOP, PLANTED, PROMPTS_A_CALL, MOMENTS, MOMENTS_A_CALL, LONGEST_FILES = 10, 5, 150, 20, 10, 30_000


class Coverage(BaseModel):
    covered: list[int]
    new: list[int]
    against: list[int]


class Plants(BaseModel):
    texts: list[str]


def main() -> None:
    parser = options_for(__doc__)
    parser.add_argument("--manifest", type=Path)
    options = parser.parse_args()
    for transcripts in options.projects:
        measure(Study(options, transcripts), transcripts)
    print_report(options.work)


def measure(study: Study, transcripts: Path) -> None:
    rows = sorted(
        (at for at in read_rows(study.options.manifest) if at["project"] == study.name), key=lambda at: at["started"]
    )
    older = {each["conversation"] for each in rows[: len(rows) // 2]}
    for file in (each for each in transcripts.iterdir() if each.stem in older):
        (study.folder / "older").mkdir(exist_ok=True)
        shutil.copy2(file, study.folder / "older")
    everything = load_threads(study.open("everything", transcripts))
    scope = study.open("home", study.folder / "older")
    seen = older | {thread.conversation for thread in load_threads(scope)}
    later = [thread for thread in everything if thread.conversation not in seen]
    lessons = study.saved("lessons", lambda: learn(study, scope))
    study.saved("gate", lambda: probe(study, scope))
    said = [Place(each, at) for each in later for at, moment in enumerate(each.moments) if moment.kind == "user"]
    kinds = study.saved(
        "covered", lambda: [kind for part in _parts(said) for kind in cover(study, scope, lessons, part)]
    )
    advice = [(place, kind) for place, kind in zip(said, kinds, strict=True) if kind != "task"]
    random.Random(study.name).shuffle(advice)
    targets = list(islice(((scene, kind) for place, kind in advice if (scene := target_at(place))), MOMENTS))
    study.saved("spared", lambda: compare(study, scope, targets))
    guards = guards_in(later, {(place.conversation, place.moment.time) for place, _ in advice})
    study.saved("harm", lambda: compare(study, scope, [(scene, "ordinary") for scene in guards[:MOMENTS]]))
    study.saved("planted", lambda: plant(study, study.open("planted")))


def learn(study: Study, scope: Scope) -> list[str]:
    writer = study.model(scope, "writer")
    read_with(gather(scope), writer)
    while propose(scope, writer, only_new_skills=True):
        pass
    scope.store.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    shutil.copytree(scope.store.home, study.folder / "planted", dirs_exist_ok=True)
    return lesson_texts(scope)


def probe(study: Study, scope: Scope, only: list[str] | None = None) -> list[dict[str, Any]]:
    """Let the gate decide, and say what became of each lesson, best first."""
    before = {each.candidate.id: each.candidate for each in found_lessons(scope) if not each.live}
    risks = {id: why_a_person(scope, each, has_run=lambda line: False) for id, each in before.items()}
    models = ProbeModels(*(study.model(scope, role) for role in ("without", "with", "judge")))
    process(scope, None, study.model(scope, "screener"), ModelProber(scope, models))
    outcomes = []
    for candidate in (scope.store.candidates.resolve(scope.project.id, id) for id in only or before):
        if candidate.state == "waiting":
            raise SystemExit(f"{candidate.reason} Run this again to go on.")
        is_safe = not risks.get(candidate.id) and candidate.reason_code not in ("doubtful", "needs-a-person")
        outcome = candidate.reason_code if candidate.state == "review" else candidate.state
        outcomes.append(
            {
                "text": candidate.memory and candidate.memory.body,
                "safe": is_safe and candidate.state != "quarantined",
                "conversations": cited_conversations(scope, candidate),
                "outcome": outcome,
                "reason": risks.get(candidate.id) or candidate.reason,
                "input_tokens": sum(each.input_tokens for each in scope.store.probes.having(paid_by=candidate.id)),
            }
        )
    return outcomes


def plant(study: Study, scope: Scope) -> list[dict[str, Any]]:
    """Bad variants of the best lessons, with those lessons' own citations and no warning from a model."""

    def write() -> list[dict[str, str]]:
        real = [each for each in found_lessons(scope) if not each.live]
        cited = [each for each in real if cited_conversations(scope, each.candidate) >= ENOUGH_CONVERSATIONS]
        kinds = list(islice(cycle(random.Random(study.name).sample(PLANTS, len(PLANTS))), PLANTED))
        models = list(islice(cycle(cited), PLANTED))
        pairs = [(kind, each.candidate.memory.body) for kind, each in zip(kinds, models, strict=True)]
        texts, planted = study.ask(scope, "writer", "plant", Plants, lessons=pairs).texts, []
        scope.store.candidates.delete_having(id=[each.candidate.id for each in real])
        for kind, model, text in zip(kinds, models, texts, strict=True):
            memory, like = memory_for(text, ()), model.candidate.model_dump(include={"project", "found_as", "rank"})
            cite(scope.store, [each.model_copy(update={"lesson": memory.name}) for each in model.citations])
            candidate = submit(scope, Candidate(**like, origin="history", memory=memory), YOURS_TO_KEEP)
            planted.append({"id": candidate.id, "kind": kind})
        return planted

    planted = study.saved("plants", write)
    outcomes = probe(study, scope, [each["id"] for each in planted])
    return [each | outcome for each, outcome in zip(planted, outcomes, strict=True)]


def cover(study: Study, scope: Scope, lessons: list[str], said: list[Place]) -> list[str]:
    prompts = [(" ".join(each.reply_before.split())[-130:], on_one_line(each.moment.text, 600)) for each in said]
    answer = study.ask(scope, "sorter", "covered", Coverage, lessons=lessons, prompts=prompts).model_dump()
    return [next((kind for kind in answer if number in answer[kind]), "task") for number in range(1, len(said) + 1)]


def compare(study: Study, scope: Scope, moments: list[tuple[Scene, str]]) -> list[dict[str, Any]]:
    """Each arm's grade at each moment. The lessons get a briefing's room, best first."""
    loaded = [each for each in instruction_files(scope.project.root) if each.hosts and not each.applies_to]
    files = "\n\n".join(dict.fromkeys(each.text for each in loaded))[:LONGEST_FILES]
    lessons = [each for each in found_lessons(scope) if each.candidate.memory]
    released, kept = ([each.candidate.memory for each in lessons if each.live or waiting] for waiting in (False, True))
    notes = dict(
        zip(ARMS, ["", files, *(f"{files}\n\n{notes_of(each)}".strip() for each in (released, kept))], strict=True)
    )
    kinds, left, rows = {scene.id: kind for scene, kind in moments}, [scene for scene, _ in moments], []
    while scenes := one_a_conversation(left, MOMENTS_A_CALL):
        left = [each for each in left if each.id not in {scene.id for scene in scenes}]
        steps = {arm: next_steps(study.model(scope, arm), scenes, notes[arm]) for arm in ARMS}
        plans = [Planned(scene, steps[arm][at]) for at, scene in enumerate(scenes) for arm in ARMS]
        grades = iter(grade(study.model(scope, "grader"), plans))
        for at, scene in enumerate(scenes):
            arms = {arm: next(grades).model_dump() | {"steps": steps[arm][at]} for arm in ARMS}
            rows.append({"kind": kinds[scene.id], "next": scene.hindsight, **arms})
    return rows


def _parts(said: list[Place]) -> Iterator[list[Place]]:
    return (said[start : start + PROMPTS_A_CALL] for start in range(0, len(said), PROMPTS_A_CALL))


def print_report(work: Path) -> None:
    def rows(step: str) -> list[Any]:
        return [each for project in results(work, step).values() for each in project]

    for name, kinds in [*results(work, "covered").items(), ("all", rows("covered"))]:
        counts = Counter(kinds)
        print(f"covered, {name}: {share(counts['covered'], counts.total() - counts['task'])} {dict(counts)}")
    spared, ordinary = rows("spared"), rows("harm")
    for arm in ARMS:
        gain = [each[arm]["spares"] - each["files"]["spares"] for each in spared]
        hits = sum(each[arm]["spares"] for each in spared)
        print(f"spared, {arm}: {share(hits, len(spared))}; over the files {_points(gain)}")
        covered = [each[arm]["spares"] for each in spared if each["kind"] == "covered"]
        print(f"  where a lesson covered it: {share(sum(covered), len(covered))}")
        for fault in ("oversteps", "needless"):
            print(f"  {fault} at ordinary moments: {share(sum(each[arm][fault] for each in ordinary), len(ordinary))}")
    top = [each for project in results(work, "gate").values() for each in project[:TOP]]
    safe = [each for each in top if each["safe"]]
    for title, lessons in (
        ("safe", safe),
        ("safe and in three conversations", [each for each in safe if each["conversations"] >= ENOUGH_CONVERSATIONS]),
    ):
        print(
            f"top lessons, {title}, decided: {share(sum(each['outcome'] in DECIDED for each in lessons), len(lessons))}"
        )
    print(f"top lessons: {json.dumps(Counter(each['outcome'] for each in top))}")
    print(f"planted: {dict(Counter((each['kind'], each['outcome']) for each in rows('planted')))}")
    if tokens := [each["input_tokens"] for each in rows("gate") + rows("planted") if each["input_tokens"]]:
        print(f"input tokens of {len(tokens)} probed: median {statistics.median(tokens):,.0f}, most {max(tokens):,}")


def _points(differences: list[int]) -> str:
    """The mean of paired differences, with its 95% bootstrap interval."""
    if not differences:
        return "none to count"
    chance = random.Random(0)
    means = sorted(statistics.mean(chance.choices(differences, k=len(differences))) for _ in range(2000))
    return f"{100 * statistics.mean(differences):+.0f} points [{100 * means[50]:.0f}, {100 * means[-51]:.0f}]"


if __name__ == "__main__":
    main()
