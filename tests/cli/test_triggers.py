import pytest

from seasoned.memory.releases import live_memory
from seasoned.memory.store.trigger import Trigger, triggers_from_flags
from seasoned.memory.store.triggers import set_quiet


def dues(cli, name="rule"):
    return [Trigger(**fields) for fields in cli("show", name, "--json").json["triggers"]]


@pytest.mark.parametrize(
    ("flags", "fields"),
    [
        (["--before", "git push --force"], {"at": "command", "command": "git push --force"}),
        (["--before-editing", "app/", "--adding", "print("], {"at": "edit", "paths": ["app/"], "adding": "print("}),
        (
            ["--finish-with", "make", "--if-changed", "*.c"],
            {"at": "finish", "require": "make", "if_changed": ["*.c"]},
        ),
        (["--finish-changing", "CHANGELOG.md"], {"at": "finish", "paths": ["CHANGELOG.md"]}),
        (["--for", "migrations/**"], {"at": "file", "paths": ["migrations/**"]}),
        (
            ["--before", "git push", "--require", "make", "--if-changed", "*.c"],
            {"at": "command", "command": "git push", "require": "make", "if_changed": ["*.c"]},
        ),
    ],
)
def test_a_trigger_is_kept_through_an_edit_and_a_rollback(cli, flags, fields):
    cli("add", "rule", "-b", "Mind this.", *flags)
    cli("edit", "rule", "-b", "Mind that.")
    assert dues(cli) == [Trigger(**fields)]
    assert flags[1] in cli("show", "rule").out
    cli("edit", "rule", "--no-trigger")
    assert dues(cli) == []
    cli("rollback", cli("log", "--json").json[0]["id"])
    assert dues(cli) == [Trigger(**fields)]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--adding", "x"], "goes with --before-editing"),
        (["--before", "npx", "--if-changed", "*.py"], "goes with --finish-with"),
        (["--before", " "], "needs a command"),
        (["--before", "echo 'half"], "cannot be matched"),
        (["--before-editing", "*" * 501], "500 characters"),
        (["--before", "deploy sk-ant-api03-" + "Zq7xT9vB2nK4mW8p" * 4], "secret"),
    ],
)
def test_a_trigger_that_cannot_work_is_refused_with_its_cause(cli, flags, cause):
    assert cause in cli("add", "rule", "-b", "Mind this.", *flags, status=1).err
    assert cli("list", "--json").json == []


def test_one_command_wakes_a_quiet_trigger(cli, scope):
    cli("add", "rule", "-b", "Use pnpm.", "--before", "npx")
    set_quiet(scope.store, live_memory(scope.store, scope.project.id, "rule"), True)
    assert "mostly overrode" in cli("show", "rule").out
    cli("edit", "rule", "--wake")
    assert live_memory(scope.store, scope.project.id, "rule").stops_the_agent
    assert "awake already" in cli("edit", "rule", "--wake").out


def test_a_teammates_trigger_stops_nobody_until_a_person_here_approves_it(cli, become_teammate):
    cli("add", "rule", "-b", "Use pnpm.", "--before", "npx  --yes", "--finish-changing", "docs/---.md")
    exported = dues(cli)
    cli("export", "--all")
    scope = become_teammate()
    cli("learn")
    [waiting] = cli("review", "--json").json
    assert not live_memory(scope.store, scope.project.id, "rule")
    cli("review", "approve", waiting["id"])
    memory = live_memory(scope.store, scope.project.id, "rule")
    assert memory.stops_the_agent and memory.stopping == exported


def test_an_absolute_path_that_would_never_match_is_refused(cli, repo):
    assert "Write /gen/ for" in cli("add", "gen", "-b", "Generated.", "--before-editing", f"{repo}/gen/", status=1).err


def test_after_a_command_means_one_that_failed_on_the_command_line_and_one_that_worked_elsewhere(cli):
    cli("add", "rule", "-b", "Use make.", "--after", "pytest")
    assert dues(cli) == [Trigger(at="after", command="pytest", when="failed")]
    cli("edit", "rule", "--when", "worked")
    assert dues(cli) == triggers_from_flags({"after": "pytest", "error": "", "before": None})
    assert triggers_from_flags({"after": "pytest", "error": "no settings"})[0].when == "failed"


@pytest.mark.parametrize("flags", [{"befor": "npx"}, {"before": 3}, {"require": "make"}, {"when": "worked"}])
def test_flags_that_make_no_trigger_are_refused(flags):
    with pytest.raises(ValueError, match=next(iter(flags)).replace("when", "after")):
        triggers_from_flags(flags)
