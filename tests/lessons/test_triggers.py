"""Triggers that a scan derives, offers and quiets."""

import pytest

from seasoned.lessons.rule_triggers import dues_in_rule
from seasoned.recall.trigger import in_words
from tests.lessons.history import edits, fails, ran
from tests.support.agent import Claude
from tests.support.product import seed

GLOB = [
    fails("grep -r x --include=*.go .", "zsh: no matches found: --include=*.go"),
    ran("grep -r x --include='*.go' ."),
]


@pytest.mark.parametrize(
    ("rule", "when"),
    [
        ("Use pnpm, not npm or yarn.", "before running `npm`; before running `yarn`"),
        ("**Never** run `git push --force`", "before running `git push --force`"),
        ("Run `uv run pytest`, not bare `pytest`.", "before running `pytest`, unless it has `uv`"),
        ("Do not edit files in `gen/` or `*.pb.go`.", "before editing `gen/` or `*.pb.go`"),
        ("Don't touch the `.po` files.", "before editing `*.po`"),
        ("No `print()` in `app/`", "before adding `print(` to `app/`"),
        ("Always run `make lint` before you commit.", "`make lint` has not passed"),
        ("Don't use `sed` here.", "before running `sed`"),
        ("If you edit `api.graphql`, run `tools/gen`.", "if `api.graphql` changed and `tools/gen` has not passed"),
        ("Whenever you change a .sql file, update `SCHEMA.md`.", "if `*.sql` changed and `SCHEMA.md` did not change"),
        ("If you change the API, run `make docs`.", ""),
        ("Don't run `make deploy` unless I ask.", ""),
        ("The server does not use `npm` workspaces.", ""),
        ("Prefer `const`, not `var`.", ""),
        ("See `docs/a.md`, not `README.md`.", ""),
    ],
)
def test_a_plain_rule_gives_its_trigger(rule, when):
    words = "; ".join(map(in_words, dues_in_rule(rule)))
    assert when in words
    assert bool(words) == bool(when)


def test_an_observed_tip_stops_the_agent_only_once_its_offered_trigger_is_approved(scope, repo, history, cli):
    history.add("Find the callers", *GLOB, ran("ls *.go"), times=3)
    assert [state for _, _, state, _ in history.scan(scope)] == ["released"]
    assert not Claude(repo).before("grep -r y --include=*.py .")
    [offer] = cli("review", "--json").json
    shown = cli("review", "show", offer["id"]).out
    assert "would have spoken 3 times in 3 conversations" in shown
    assert "grep -r x --include=*.go ." in shown
    cli("review", "approve", offer["id"])
    assert "Quote glob" in Claude(repo).before("grep -r y --include=*.py .")
    assert not Claude(repo).before("ls *.py")
    history.add("Find more", *GLOB)
    history.scan(scope)
    assert not cli("review", "--json").json


def test_a_command_that_mostly_works_gets_no_trigger(scope, history, cli):
    history.add("Test it", fails("make test", "KeyError: 'APP_ENV'"), ran("APP_ENV=test make test"), times=3)
    history.add("Test that", ran("make test"), times=6)
    assert history.scan(scope)
    assert not any(each["trigger"] for each in cli("review", "--json").json)


def test_a_written_rule_is_reported_only_if_the_agent_broke_it(scope, repo, history):
    (repo / "AGENTS.md").write_text("# Rules\n\n- Never edit `*.po` by hand.\n- Do not use `npx`.\n")
    history.add("Translate the menu", edits("/home/someone/shop/locale/de.po"), ran("pnpm test"))
    assert history.scan(scope) == [("instruction", "Never edit `*.po` by hand. (from AGENTS.md)", "review", 1)]


def test_a_lesson_that_the_user_has_to_repeat_is_offered_a_trigger(scope, repo, cli):
    seed(scope, "pnpm", kind="principle", body="Use pnpm, not npm.")
    agent = Claude(repo)
    agent.prompt("Install the packages")
    agent.shell("npm install")
    agent.prompt("Use pnpm, not npm.")
    agent.end()
    cli("learn")
    [offer] = cli("review", "--json").json
    assert (offer["name"], offer["trigger"]["when"]) == ("pnpm", "It stops the agent once before running `npm`.")


def test_a_trigger_that_is_mostly_overridden_goes_quiet_until_a_person_decides(scope, repo, cli):
    seed(scope, "no-npx", triggers=[{"at": "command", "command": "npx"}])
    for number in range(4):
        agent = Claude(repo, f"s{number}")
        assert agent.before("npx tsc")
        agent.before("npx tsc")
    cli("learn")
    assert not Claude(repo, "quiet").before("npx tsc")
    [question] = cli("review", "--json").json
    cli("review", "reject", question["id"])
    cli("learn")
    assert Claude(repo, "again").before("npx tsc")
