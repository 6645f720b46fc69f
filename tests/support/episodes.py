"""Episodes for the learner to read."""

import subprocess

from seasoned.memory.store.records import Case, Episode, Step, StoredSubtask
from seasoned.reflect.critiques import critique
from seasoned.reflect.new_skill import SOME_WORK


def passed(command, output="", **fields):
    return Step(kind="shell", tool="Bash", input=command, output=output, exit_code=0, **fields)


def failed(command, output="error: it went wrong", **fields):
    return Step(kind="shell", tool="Bash", input=command, output=output, exit_code=1, failed=True, **fields)


def really(repo, command):
    done = subprocess.run(
        ["bash", "-c", command], cwd=repo, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
    return (failed if done.returncode else passed)(command, done.stdout)


def record(scope, task="Run the tests", steps=(), *, case=False, held_out=False, labels=(), **fields):
    """Save a closed episode, with its Critique."""
    known = {"source": "hook", "verdict": "passed", "basis": "checked", "state": "closed"}
    known["corrected"] = any(step.kind == "correction" for step in steps)
    place = {"project": scope.project.id, "root": scope.project.root, "task": task}
    episode = scope.store.episodes.save(Episode(**place, **known | fields))
    scope.store.add_steps(episode.id, steps)
    if case or held_out:
        scope.store.cases.save(Case(**place, origin="episode", start="0" * 40, episode=episode.id, held_out=held_out))
    critique(scope, episode)
    scope.store.critiques.update(episode.id, labels=list(labels))
    return episode


def verified(scope, subtask, steps):
    """An episode whose one subtask took some work and passed, which is enough for a skill."""
    plan = [StoredSubtask(description=subtask, goal="It is done.", state="passed")]
    return record(scope, subtask, [*[passed("ls")] * SOME_WORK, *steps], plan=plan)


def candidates(scope):
    return scope.store.candidates.find("project = ?", scope.project.id)
