import pickle

import pytest

from seasoned.base.errors import SeasonedError
from seasoned.gate.replay.arms import Arm, as_the_gate_releases, make_home, make_template
from seasoned.gate.replay.executor import request_for
from seasoned.gate.replay.run import Request
from seasoned.memory.releases import release_candidate, roll_back
from seasoned.memory.store.records import Candidate, StoredTrial
from tests.support.agent import Claude
from tests.support.product import seed
from tests.support.replays import candidate, make_case, tracker_case
from tests.support.repos import write_files

SKILL = "---\nname: sums\ndescription: Repair the calculator\n---\n{}"
NPX = {"at": "command", "command": "npx"}


def now(scope, case):
    return Arm.current(scope).fingerprint(case)


def test_trials_outlive_only_the_releases_that_a_case_cannot_see(scope):
    case = make_case(scope)
    before = now(scope, case)
    seed(scope, "deploy", description="Ship containers", evidence="replayed")
    assert now(scope, case) == before
    seed(scope, "sums", description="Repair the calculator")
    with_skill = now(scope, case)
    seed(scope, "ask-first", "principle", "When unsure")
    assert len({before, with_skill, now(scope, case)}) == 3


def test_the_winning_arm_becomes_the_incumbent_with_its_trials(scope):
    case, winner = make_case(scope), candidate(scope, triggers=[NPX])
    tried = Arm.current(scope).with_candidate(winner).fingerprint(case)
    release_candidate(scope.store, as_the_gate_releases(winner), "replayed")
    assert now(scope, case) == tried


def test_what_is_tested_always_tells_the_arms_apart(scope):
    seed(scope, "deploy", description="Ship containers")
    case, arm = make_case(scope), Arm.current(scope)
    retiring = Candidate(project=scope.project.id, origin="person", action="retire", replaces=["deploy"])
    unrelated = candidate(scope, "paint", description="Colours")
    arms = [arm, arm.with_candidate(unrelated), arm.without("deploy"), arm.with_files({"AGENTS.md": None})]
    assert len({each.fingerprint(case) for each in arms}) == len(arms)
    assert arm.with_candidate(retiring).fingerprint(case) == arm.without("deploy").fingerprint(case)


def test_a_skill_that_was_loaded_counts_though_it_shares_no_word_with_the_task(scope):
    case = make_case(scope)
    before = now(scope, case)
    trial = StoredTrial(project=scope.project.id, case_id=case.id, arm="x", passed=True, steps=2, loaded=["deploy"])
    scope.store.trials.save(trial)
    seed(scope, "deploy", description="Ship containers", evidence="replayed")
    assert now(scope, case) != before


def test_an_edit_to_a_persons_skill_ends_the_trials_that_could_see_it(scope, repo):
    case = make_case(scope)
    write_files(repo, {".agents/skills/sums/SKILL.md": SKILL.format("One way.")})
    before = now(scope, case)
    write_files(repo, {".agents/skills/sums/SKILL.md": SKILL.format("Another.")})
    assert now(scope, case) != before


def test_a_request_survives_the_trip_to_another_machine(scope, tmp_path):
    write_files(tmp_path, {"sums/SKILL.md": SKILL.format("See the logo.")})
    (tmp_path / "sums" / "logo.png").write_bytes(b"\x89PNG\xff")
    arm = Arm.current(scope).with_candidate(candidate(scope)).with_skill_folder(tmp_path / "sums")
    request = request_for(scope, tracker_case(scope), arm)
    assert Request.model_validate_json(request.model_dump_json()) == request == pickle.loads(pickle.dumps(request))
    assert request.arm.skill_folders["sums"]["logo.png"] == b"\x89PNG\xff"
    assert request.recording.servers == ["tracker"]


@pytest.mark.parametrize("path", ["../AGENTS.md", "/AGENTS.md"])
def test_files_outside_the_project_are_refused(path):
    with pytest.raises(SeasonedError, match="outside the project"):
        Arm.empty().with_files({path: "text"})


def test_an_approved_trigger_speaks_in_a_replay(scope, repo, tmp_path, monkeypatch):
    seed(scope, "no-npx", body="Use pnpm dlx.", triggers=[NPX])
    make_home(tmp_path / "arm", make_template(scope, tmp_path), Arm.current(scope).contents, scope.project)
    monkeypatch.setenv("SEASONED_HOME", str(tmp_path / "arm"))
    assert "Use pnpm dlx." in Claude(repo).before("npx tsc")


@pytest.mark.parametrize("change", ["none", "candidate", "rollback"])
def test_a_replay_delivers_what_a_live_conversation_would(scope, repo, tmp_path, monkeypatch, change):
    def delivered():
        agent = Claude(repo)
        return agent.start(), agent.prompt("Release version 1.1"), agent.before("npx tsc")

    seed(scope, "changelog", description="When releasing a version", body="Add the version to CHANGELOG.md.")
    seed(scope, "theme", "tip", body="Install the theme.", triggers=[{"at": "after", "command": "make docs"}])
    seed(scope, "migrate", description="Change the schema", evidence="probed")
    seed(
        scope,
        "no-lock",
        "principle",
        "When adding",
        evidence="observed",
        triggers=[{"at": "edit", "paths": ["*.lock"]}],
    )
    new = candidate(scope, "no-npx", "Use pnpm dlx.", "principle", triggers=[NPX])
    arm = Arm.current(scope)
    if change == "candidate":
        arm = arm.with_candidate(new)
        release_candidate(scope.store, as_the_gate_releases(new), "replayed")
    elif change == "rollback":
        new.replaces = ["changelog", "migrate"]
        merge = release_candidate(scope.store, new, "replayed")
        arm = Arm.current(scope).rolled_back(merge)
        roll_back(scope.store, merge)
    make_home(tmp_path / "arm", make_template(scope, tmp_path), arm.contents, scope.project)
    live = delivered()
    monkeypatch.setenv("SEASONED_HOME", str(tmp_path / "arm"))
    assert delivered() == live and "CHANGELOG.md" in live[0]


@pytest.mark.parametrize("kind", ["skill", "tip", "principle"])
def test_trials_end_when_a_label_changes_what_the_agent_is_told(scope, kind):
    case, seen = make_case(scope), set()
    for evidence in ("replayed", "approved"):
        triggers = [{"at": "after", "command": "make docs"}] * (kind == "tip")
        seed(scope, "deploy", kind, evidence=evidence, triggers=triggers)
        seen.add(now(scope, case))
    assert len(seen) == 2


@pytest.mark.parametrize(("evidence", "is_named"), [("approved", False), ("probed", True)])
def test_an_unrelated_skill_ends_trials_if_the_briefing_names_it(scope, evidence, is_named):
    case = make_case(scope)
    seed(scope, "paint", evidence=evidence)
    before = now(scope, case)
    seed(scope, "deploy", evidence="replayed")
    assert (now(scope, case) != before) == is_named
