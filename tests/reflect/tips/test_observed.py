import pytest

from seasoned.gate.inbox import UNDECIDED, approve, reject
from seasoned.memory.releases import live_memories
from seasoned.reflect.tips.offer import mine
from tests.support.episodes import candidates, failed, passed, record
from tests.support.history import edits, fails, ran

NO_MATCH = "(eval):1: no matches found: --include=*.go"
NO_MODULE = "pattern ./...: no such file or directory"


def released(cli, history):
    return [each["text"] for each in cli("scan", history.folder, "--json").json if each["state"] == "released"]


def test_a_remedy_that_only_adds_quotes_is_released_after_three_conversations(cli, history):
    steps = "find it", fails("grep -r x --include=*.go .", NO_MATCH), ran("grep -r x --include='*.go' .")
    history.add(*steps, times=2)
    assert released(cli, history) == []
    history.add(*steps)
    [text] = released(cli, history)
    assert "`grep --include='*.go'`" in text and cli("log", "--json").json[0]["evidence"] == "observed"
    cli("rollback", cli("log", "--json").json[0]["id"])
    history.add(*steps)
    assert released(cli, history) == []


def test_a_remedy_that_only_changes_the_folder_is_released(cli, history):
    history.add("test", fails("go test ./...", NO_MODULE), ran("cd src && go test ./..."), times=3)
    [text] = released(cli, history)
    assert "Run `go test` from `src`" in text


@pytest.mark.parametrize(
    ("failing", "between", "working"),
    [
        ("make migrate", [], "APP_ENV=production make migrate"),
        ("make migrate", [], "kubectl delete ns staging && make migrate"),
        ("make migrate", [], "cd db && make migrate"),
        ("make test", [], "cd deploy/prod && make test"),
        ("make test", [], "cd ../other && make test"),
        ("make test", [edits("src/Makefile")], "cd src && make test"),
        ("gh pr merge", [], "gh pr merge --admin"),
        ("git checkout main", [], "git checkout -f main"),
        ("pnpm test", [], "pnpm check-types"),
        ("rm build/*.o", [], "rm 'build/*.o'"),
    ],
)
def test_no_other_remedy_is_released_however_often_it_worked(cli, history, failing, between, working):
    history.add("do it", fails(failing, NO_MODULE), *between, ran(working), times=5)
    assert released(cli, history) == [] and cli("list", "--json").json == []


def test_one_mistake_with_two_errors_is_one_tip_that_follows_both(cli, history, scope):
    for error in (NO_MODULE, "go: cannot find module providing the package"):
        history.add("test", fails("go test ./...", error), ran("cd src && go test ./..."), times=3)
        assert len(released(cli, history)) == 1
    [tip] = live_memories(scope.store, scope.project.id)
    assert len(tip.triggers) == 2 and len(cli("scan", history.folder, "--json").json[0]["conversations"]) == 6


@pytest.mark.parametrize("first", ["observed", "waiting", "approved", "dropped"])
def test_one_mistake_is_never_both_an_observed_tip_and_one_to_rerun(cli, history, scope, first):
    history.add("test", fails("go test ./...", NO_MODULE), ran("cd src && go test ./..."), times=3)
    if first == "observed":
        released(cli, history)
    mine(scope, record(scope, steps=[failed("go test ./...", NO_MODULE), passed("cd src && go test ./...")]))
    if decide := {"approved": approve, "dropped": reject}.get(first):
        decide(scope, *candidates(scope))
    released(cli, history)
    evidence = {"approved": ["approved"], "dropped": []}.get(first, ["observed"])
    assert [each.evidence for each in live_memories(scope.store, scope.project.id)] == evidence
    assert [each for each in candidates(scope) if each.state in UNDECIDED] == []
