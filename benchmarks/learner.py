"""What the learner proposes from real work, and how a round of learning grows with the backlog.

python -m benchmarks.learner [--transcripts FOLDER] [--trajectories FILE] [--model NAME --api-base URL] [--show]
"""

import subprocess
from collections import Counter
from itertools import pairwise
from pathlib import Path
from typing import Any

from benchmarks.measure import make_repository, parser_for, read_rows, report, scratch_home, seconds
from seasoned.base.errors import SeasonedError
from seasoned.llm.model import Model
from seasoned.llm.provider import ProviderModel
from seasoned.reflect.critic import critique
from seasoned.reflect.diagnosis import diagnose
from seasoned.reflect.propose import propose
from seasoned.reflect.tips import mine
from seasoned.reflect.verbatim import offer
from seasoned.store import jobs
from seasoned.store.records import Episode, Step
from seasoned.store.store import Scope
from seasoned.worker.round import learn_everywhere

MOST_PROPOSALS = 12


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--transcripts", type=Path, help="a folder of host transcripts")
    parser.add_argument("--trajectories", type=Path, help="JSON lines of task, steps, final_claim and passed")
    parser.add_argument("--model", default="", help="a litellm model, for the critic and the proposer")
    parser.add_argument("--api-base", default="")
    parser.add_argument("--show", action="store_true", help="print each candidate")
    parser.add_argument("--episodes", type=int, default=100, help="the smaller backlog; 0 skips the timing")
    options = parser.parse_args()
    for source, load in ((options.transcripts, import_transcripts), (options.trajectories, add_trajectories)):
        if source:
            with scratch_home() as home:
                scope = Scope.open(make_repository(home / "project", 1))
                scope.settings.model.api_base = options.api_base
                load(scope, source.resolve())
                print(f"{source.name}, with {options.model or 'no model'}")
                learn(scope, ProviderModel(scope, options.model, "benchmark") if options.model else None)
                describe(scope, options.show)
    if options.episodes:
        small, large = (min(time_a_round(options.episodes * scale) for _ in range(3)) for scale in (1, 10))
        report(f"a round over {options.episodes} episodes, s", small)
        report(f"a round over {options.episodes * 10} episodes, s", large)
        report("ten times the episodes, as a ratio", large / small, at_most=12)


def import_transcripts(scope: Scope, folder: Path) -> None:
    subprocess.run(["seasoned", "import", folder, "--json"], cwd=scope.project.root, check=True, capture_output=True)


def add_trajectories(scope: Scope, file: Path) -> None:
    """Each run as an episode, with the verdict of its benchmark's own tests."""
    for row in read_rows(file):
        root = "/testbed" if row["set"].startswith("swe") else "/app"
        verdict = "passed" if row["passed"] else "failed"
        fields = {"root": root, "verdict": verdict, "basis": "checked", "summary": row["final_claim"] or ""}
        add_episode(scope, row["task"], list(map(as_step, row["steps"])), **fields)


def as_step(call: dict[str, Any]) -> Step:
    tool, code = call["tool"].lower(), call.get("exit_code")
    kind = "shell" if "bash" in tool or "shell" in tool else "edit" if "edit" in tool or "write" in tool else "other"
    return Step(
        kind=kind, tool=tool, input=str(call["input"]), output=call["output"], exit_code=code, failed=bool(code)
    )


def add_episode(scope: Scope, task: str, steps: list[Step], **fields: Any) -> Episode:
    known = {"project": scope.project.id, "root": scope.project.root, "source": "import", "state": "closed"}
    episode = scope.store.episodes.save(Episode(task=task, **known | fields))
    scope.store.add_steps(episode.id, steps)
    return episode


def learn(scope: Scope, model: Model | None) -> None:
    """The learner alone. The work was done in other checkouts, so nothing can be rerun or released."""
    episodes = scope.store.episodes.find("project = ?", scope.project.id)
    for episode in episodes:
        mine(scope, episode)
        critique(scope, episode, None)
    offer(scope)
    if model:
        try:
            for episode in episodes:
                critique(scope, episode, model)
            for _ in range(MOST_PROPOSALS):
                propose(scope, model)
        except SeasonedError as error:
            print(f"  stopped early: {error}")


def describe(scope: Scope, show: bool) -> None:
    store = scope.store
    episodes = store.episodes.find("project = ?", scope.project.id)
    calls = [[step for step in store.steps(each.id) if step.kind in ("shell", "mcp")] for each in episodes]
    candidates = store.candidates.find("project = ?", scope.project.id)
    counts = {
        "episodes": len(episodes),
        "failed calls": sum(step.failed for steps in calls for step in steps),
        "failed calls that a passing one follows": sum(
            a.failed and not b.failed for c in calls for a, b in pairwise(c)
        ),
        "corrections": store.value("SELECT count(*) FROM steps WHERE kind = 'correction'"),
        "candidates": len(candidates),
        **Counter(f"  from a {each.origin}" for each in candidates),
        **{f"episodes with {each.symptom}": len(each.episodes) for each in diagnose(scope).findings},
    }
    for name, count in counts.items():
        print(f"  {name:<56}{count:>6}")
    for candidate in candidates if show else []:
        print(f"  [{candidate.origin}] {candidate.memory.body if candidate.memory else candidate.rationale}")


def time_a_round(episodes: int) -> float:
    """The worker's whole round on a backlog in which each episode has its own correction, and each tenth a lesson."""
    with scratch_home() as home:
        scope = Scope.open(make_repository(home / "project", 1))
        with scope.store.transaction():
            for number in range(episodes):
                steps = [
                    Step(kind="shell", input=f"make part{number}", output="error: no such part", failed=True),
                    Step(kind="correction", input=f"use tool{number} for part{number}"),
                    *(Step(kind="read", input=f"part{number}/{file}.py", output="x = 1\n" * 50) for file in range(8)),
                    Step(kind="edit", input=f"part{number}/main.py"),
                    Step(kind="shell", input=f"make part{number}", output="done"),
                ]
                lesson = f"Build part{number} with tool{number}." if number % 10 == 0 else ""
                episode = add_episode(scope, f"Fix part{number}", steps, corrected=True, lesson=lesson)
                jobs.enqueue(scope.store, episode.project, "verify", episode.id)
                jobs.enqueue(scope.store, episode.project, "mine", episode.id)
        taken = seconds(lambda: learn_everywhere(asked=True))
        assert scope.store.critiques.count("1") == episodes, "the round left episodes unread"
        return taken


if __name__ == "__main__":
    main()
