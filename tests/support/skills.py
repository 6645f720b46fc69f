"""Fixtures that fill the library."""

import pytest

from seasoned.memory.store.records import LiveMemory
from tests.support.repos import write_files


@pytest.fixture
def skills_folder(repo):
    return repo / ".agents" / "skills"


@pytest.fixture
def put(skills_folder):
    """Write someone's own skill, and return its folder."""

    def write(name, description="A skill", body="Body", into=skills_folder):
        write_files(into, {f"{name}/SKILL.md": f"---\ndescription: {description}\n---\n{body}\n"})
        return into / name

    return write


@pytest.fixture
def learn(scope):
    def save(name, description="Learned", body="Steps", **fields):
        fields = {"project": scope.project.id, "kind": "skill", "evidence": "replayed"} | fields
        return scope.store.memories.save(LiveMemory(name=name, description=description, body=body, **fields))

    return save
