"""A skill with `disable-model-invocation` is the user's alone."""

from contextlib import closing

import pytest

from seasoned.base.errors import SeasonedError
from seasoned.gate.paired.compare import arms_for
from seasoned.gate.replay.arms import make_home, make_template
from seasoned.memory import catalogue
from seasoned.memory.index import copy_index, refresh
from seasoned.memory.library import listing, load
from seasoned.memory.recall.delivery import briefing, skills_for
from seasoned.memory.store.store import Scope, Store
from seasoned.server.skills_extension import _catalog
from tests.support.repos import write_files

PROMPT = "Deploy the containers to production"


def write(folder, value):
    text = f"---\ndescription: {PROMPT}\ndisable-model-invocation: {value}\n---\nPush the button."
    write_files(folder, {"skills/deploy/SKILL.md": text, "skills/deploy/notes.md": "Notes"})


def offered(scope):
    """Whether each way to an agent names the skill."""
    where = (scope.store.connection, scope.project)
    texts = [listing(scope), listing(scope, "deploy"), briefing(*where).text, skills_for(*where, PROMPT).text]
    return {"deploy" in text for text in texts} | {bool(_catalog(scope, "", None).skills)}


@pytest.mark.parametrize("value", ["true", '"True"', "yes  # it costs money"])
def test_it_is_kept_from_the_agent_until_the_user_says_otherwise(scope, repo, home, tmp_path, value):
    write(repo / ".claude", value)
    write(home, "false")  # a namesake, which it hides
    refresh(scope)
    assert offered(scope) == {False}
    for file in (None, "notes.md"):
        with pytest.raises(SeasonedError, match="Only the user"):
            load(scope, "deploy", file)
    with closing(Store(tmp_path / "arm")) as arm:
        copy_index(scope, arm)
        assert offered(Scope(arm, scope.project)) == {False}

    write(repo / ".claude", "false")
    refresh(scope)
    assert offered(scope) == {True} and "Push the button" in load(scope, "deploy")
    assert len(catalogue.entries(scope)) == 1


def test_the_user_still_finds_it_and_may_test_it(scope, repo, tmp_path):
    write(repo / ".claude", "true")
    assert [entry["name"] for entry in catalogue.search(scope, "containers")] == ["deploy"]
    assert catalogue.find(scope, "deploy")["body"] == "Push the button."
    _, with_it = arms_for(scope, repo / ".claude/skills/deploy", None)
    make_home(tmp_path / "arm", make_template(scope, tmp_path / "template"), with_it.contents, scope.project)
    with closing(Store(tmp_path / "arm")) as arm:
        assert "Push the button" in load(Scope(arm, scope.project), "deploy")
