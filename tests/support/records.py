"""Things to look at."""

from seasoned.memory.store.records import Candidate, Episode, Memory, Step


def episode(scope, task="Fix add", steps=(), **fields):
    fields = {"source": "hook", "state": "closed"} | fields
    saved = scope.store.episodes.save(Episode(project=scope.project.id, root=scope.project.root, task=task, **fields))
    scope.store.add_steps(saved.id, [Step(**step) for step in steps])
    return saved


def candidate(scope, name, body="Run the linter first.", **fields):
    memory = Memory(name=name, kind="skill", description="When committing", body=body)
    fields = {"origin": "lesson", "state": "review", "memory": memory} | fields
    return scope.store.candidates.save(Candidate(project=scope.project.id, **fields))


def editor(folder, script):
    """An editor that runs a shell script on the file, which is $1."""
    path = folder / "editor.sh"
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    return str(path)
