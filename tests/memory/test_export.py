"""What `seasoned export` writes, and what it leaves alone."""

import hashlib
import json
from pathlib import Path

import pytest
import skills_ref
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from seasoned.memory import library
from seasoned.memory.index import refresh
from seasoned.memory.portable import memory_in, portable_text
from seasoned.memory.skill_file import read_skill
from seasoned.memory.store.records import Memory
from seasoned.memory.store.trigger import Trigger
from tests.support.gate import NAME, OTHERS, PRICES, add_cases, decided, propose
from tests.support.product import seed
from tests.support.repos import commit, git, write_files

FOLDER = f".agents/skills/{NAME}"
EVIDENCE = f"{FOLDER}/seasoned-evidence.json"


def served(scope):
    refresh(scope)
    return {skill.name: skill.evidence for skill in library.visible_skills(scope)}


def actions(cli, *arguments, status=0):
    return [each["action"] for each in cli("export", *arguments, "--json", status=status).json]


@pytest.mark.parametrize(
    ("identity", "model"),
    [
        ("builtin openai/gpt-5", "builtin gpt-5"),
        ("builtin openai//srv/private/weights.gguf", "builtin weights.gguf"),
        ("builtin huggingface/https://models.corp.example:8443", "builtin"),
        ("command 0123456789ab", "command"),
    ],
)
def test_the_evidence_file_holds_the_proof_and_nothing_private(cli, scope, repo, identity, model):
    add_cases(scope, PRICES + OTHERS)
    propose(scope, f"Run `make docs` in {repo}/docs, with {Path.home()}/.tool.")
    decision = decided(scope, identity=identity)
    cli("pin", NAME)
    cli("export", NAME)
    evidence, text = json.loads((repo / EVIDENCE).read_text()), (repo / FOLDER / "SKILL.md").read_bytes()
    assert b"Run `make docs` in ./docs, with ~/.tool." in text
    assert evidence.keys() == {"format", "sha256", "decision", "evidence", "trials", "model", "date"}
    assert (evidence["sha256"], evidence["evidence"]) == (hashlib.sha256(text).hexdigest(), "replayed")
    assert evidence["trials"]["with_it"] == dict.fromkeys(("passed", "runs"), len(decision.trials_with))
    assert evidence["trials"]["without_it"]["passed"] < evidence["trials"]["without_it"]["runs"]
    assert evidence["model"] == model


PIECES = ["---", "--- FAIL", "  ", ": ", " #", "'", '"', "`", "\\", "[a]", "{", "*", "&", "项目", "yes", "a", "- "]
words = st.lists(st.sampled_from(PIECES), min_size=1, max_size=8).map(lambda parts: "".join(parts) + "x")


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(kind=st.sampled_from(["skill", "principle", "tip"]), description=words, body=words, error=words)
def test_any_memory_is_a_valid_skill_and_comes_back_the_same(scope, tmp_path, kind, description, body, error):
    trigger = Trigger(at="after", command="go test", error=error, directory="api") if kind == "tip" else None
    text = portable_text(
        scope, Memory(name="odd", kind=kind, description=description, body=body, triggers=[trigger] if trigger else [])
    )
    write_files(tmp_path, {"odd/SKILL.md": text})
    assert skills_ref.validate(tmp_path / "odd") == []
    back = memory_in(read_skill(tmp_path / "odd"))
    assert skills_ref.read_properties(tmp_path / "odd").description == read_skill(tmp_path / "odd").description
    assert (back.kind, back.body, back.after_call) == (kind, body, trigger)
    assert portable_text(scope, back) == text


def test_a_second_export_changes_nothing_and_the_exporter_sees_each_memory_once(cli, scope, repo):
    seed(scope, NAME, description="Use for prices.")
    seed(scope, "ask-first", "principle", "When unsure")
    seed(scope, "use-env", "tip", triggers=[Trigger(at="after", command="make test")])
    assert actions(cli, "--all", "--claude") == ["written"] * 6
    assert all(skills_ref.validate(folder) == [] for folder in repo.glob(".*/skills/*"))
    commit(repo, {})
    assert actions(cli, "--all") == ["unchanged"] * 6
    assert git(repo, "status", "--short") == ""
    assert served(scope) == {NAME: "approved"}
    assert sorted(each["name"] for each in cli("list", "--json").json) == ["ask-first", NAME, "use-env"]
    assert cli("learn", "--json").json["waiting"] == 0


def test_only_an_unedited_export_is_ever_replaced(cli, scope, repo, tmp_path):
    for name in (NAME, "edited", "own", "notes"):
        seed(scope, name, description="Use it.")
    cli("export", NAME, "edited")
    theirs = {".agents/skills/own/SKILL.md": "Mine.\n", ".agents/skills/notes/todo.txt": "Mine.\n"}
    theirs[".agents/skills/edited/SKILL.md"] = (repo / ".agents/skills/edited/SKILL.md").read_text() + "And this.\n"
    write_files(repo, theirs)
    seed(scope, NAME, description="Use it.", body="Do it better.")
    assert actions(cli, NAME, "edited", "own", "notes", status=1) == ["written", "skipped", "skipped", "skipped"]
    assert "better" in (repo / FOLDER / "SKILL.md").read_text()
    assert {path: (repo / path).read_text() for path in theirs} == theirs

    (repo / ".claude").symlink_to(outside := tmp_path / "outside")
    outside.mkdir()
    assert actions(cli, NAME, "--claude", status=1) == ["unchanged", "skipped"]
    assert list(outside.iterdir()) == []


@pytest.mark.parametrize("kind", ["skill", "principle"])
@pytest.mark.parametrize("how", ["retire", "rollback"])
def test_a_withdrawn_memory_does_not_come_back_through_its_export(cli, scope, repo, kind, how):
    release = seed(scope, NAME, kind, "Use for prices.")
    cli("export", "--all")
    served(scope)
    cli(how, NAME if how == "retire" else release.id)
    assert served(scope) == {}
    assert cli("learn", "--json").json["waiting"] == 0
    assert "export --prune" in library.problems(scope)[0][1]
    assert actions(cli, "--all") == ["stale"]
    assert actions(cli, "--prune") == ["removed"]
    assert not (repo / FOLDER).exists()


def test_an_observed_tips_evidence_gives_way_only_to_a_stronger_kind(cli, scope, repo):
    claimed = []
    for evidence in ("approved", "observed", "approved", "executed", "observed"):
        seed(scope, NAME, "tip", triggers=[{"at": "after", "command": "make"}], evidence=evidence)
        cli("export", NAME)
        claimed.append(json.loads((repo / EVIDENCE).read_text())["evidence"])
    assert claimed == ["approved", "observed", "observed", "executed", "executed"]
