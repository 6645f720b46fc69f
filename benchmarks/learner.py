"""How a round of learning, with no model, grows with the backlog.

python -m benchmarks.learner [--episodes 100]
"""

from typing import Any

from benchmarks.measure import make_repository, parser_for, report, scratch_home, seconds
from seasoned.memory.store import jobs
from seasoned.memory.store.records import Episode, Step
from seasoned.memory.store.store import Scope
from seasoned.worker.round import learn_everywhere


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--episodes", type=int, default=100, help="the smaller backlog")
    episodes = parser.parse_args().episodes
    small, large = (min(time_a_round(episodes * scale) for _ in range(3)) for scale in (1, 10))
    report(f"a round over {episodes} episodes, s", small)
    report(f"a round over {episodes * 10} episodes, s", large)
    report("ten times the episodes, as a ratio", large / small, at_most=12)


def add_episode(scope: Scope, task: str, steps: list[Step], **fields: Any) -> Episode:
    known = {"project": scope.project.id, "root": scope.project.root, "source": "import", "state": "closed"}
    episode = scope.store.episodes.save(Episode(task=task, **known | fields))
    scope.store.add_steps(episode.id, steps)
    return episode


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
