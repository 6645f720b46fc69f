"""Gives real skills as a model's answer, and counts those whose body is released unchanged.

python -m benchmarks.skill_fidelity SKILLS [--sample 200]
"""

import gzip
import json
import os
import random
from collections import Counter
from pathlib import Path
from typing import Any

from benchmarks.measure import parser_for, report, scratch_home
from seasoned.gate.inbox import approve
from seasoned.llm.model import Reply
from seasoned.memory.releases import live_memories
from seasoned.memory.store.records import Episode, Step, StoredSubtask
from seasoned.memory.store.store import Scope
from seasoned.reflect.critiques import critique
from seasoned.reflect.new_skill import SOME_WORK
from seasoned.reflect.propose import propose


class Reciting:
    name = "reciting"

    def __init__(self, body: str) -> None:
        self.body = body

    def complete(self, *messages: Any, **options: Any) -> Reply:
        return Reply(json.dumps({"description": "Use when adding a migration.", "body": self.body}))


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("skills", type=Path)
    parser.add_argument("--sample", type=int, default=200)
    options = parser.parse_args()
    with gzip.open(options.skills, "rt", encoding="utf-8") as lines:
        texts = random.Random(0).sample([json.loads(line)["text"] for line in lines], options.sample)
    bodies = [text.split("---", 2)[-1].strip() if text.startswith("---") else text for text in texts]
    with scratch_home() as home:
        outcomes = Counter(outcome(home / str(number), body) for number, body in enumerate(bodies))
    for name, number in outcomes.most_common():
        report(name, number)


def outcome(folder: Path, body: str) -> str:
    os.makedirs(folder)
    scope = Scope.open(folder)
    plan = [StoredSubtask(description="Add a migration", goal="It applies.", state="passed")]
    episode = Episode(project=scope.project.id, root=str(folder), source="hook", task="Add a migration", plan=plan)
    scope.store.add_steps(scope.store.episodes.save(episode).id, [Step(kind="shell", input="make")] * SOME_WORK)
    critique(scope, episode)
    candidate = propose(scope, Reciting(body))
    if not candidate or not candidate.memory or candidate.memory.body != body:
        return "changed or lost by reflection"
    if candidate.state == "rejected":
        return f"whole, but rejected: {candidate.reason.partition('.')[0]}"
    approve(scope, scope.store.candidates.get(candidate.id) or candidate)
    [released] = live_memories(scope.store, scope.project.id)
    return "released unchanged" if released.body == body else "released with a secret-like value redacted"


if __name__ == "__main__":
    main()
