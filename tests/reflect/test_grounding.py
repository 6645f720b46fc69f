"""A command that the user dictated survives a model that drops it."""

import pytest

from seasoned.llm.provider import ProviderModel
from seasoned.reflect.propose import propose
from seasoned.reflect.skill_text import NUMBERED
from seasoned.store.records import Check, CheckResult, Step
from tests.support.episodes import failed, passed, record
from tests.support.product import seed


@pytest.fixture
def proposed(scope, model_server):
    model_server.use()

    def after(work, answer, **fields):
        for table in ("users", "orders", "stock"):
            record(scope, f"Add a migration for {table}", work(table), **fields)
        model_server.respond = lambda request: answer
        return propose(scope, ProviderModel(scope, "openai/scripted", "reflection")).memory.body

    return after


def corrected(table):
    said = Step(kind="correction", input=f"No, also try ./manage new {table}.")
    return [failed(f"./manage old {table}"), said, *map(passed, ("ls", f"./manage new {table}", "make schema"))]


def draft(*steps):
    return {"when": "Use when adding a migration", "steps": steps, "cautions": []}


def steps_of(body):
    return [NUMBERED.sub("", line) for line in body.splitlines() if NUMBERED.match(line)]


@pytest.mark.parametrize(
    ("written", "kept"),
    [
        (["Do as the user says."], ["Run `./manage new <name>`."]),
        (["Run `make schema`."], ["Run `make schema`.", "Run `./manage new <name>`."]),
        (["Start with ./manage new <table>.", "Commit."], ["Start with `./manage new <table>`.", "Commit."]),
        (["./manage new <name>", "make schema"], ["`./manage new <name>`", "`make schema`"]),
        (["Run `./manage new <name>; make schema, too`"], ["Run `./manage new <name>; make schema, too`"]),
    ],
)
def test_a_new_skill_holds_the_dictated_command_once(proposed, written, kept):
    assert steps_of(proposed(corrected, draft(*written))) == kept


def test_the_dictated_command_stands_alone_when_no_answer_is_valid(proposed):
    assert steps_of(proposed(corrected, '{"when": "on and on')) == ["Run `./manage new <name>`."]


def test_a_command_in_work_that_failed_is_not_enforced(proposed):
    assert "manage" not in proposed(corrected, draft("Ask first."), verdict="failed")


def test_a_command_that_the_user_forbade_is_not_enforced(proposed):
    def scolded(table):
        return [passed("git stash"), Step(kind="correction", input="Never run `git stash` here"), passed("git stash")]

    assert "stash" not in proposed(scolded, draft("Commit first."))


@pytest.mark.parametrize(
    ("wrong", "better", "first"),
    [
        ("Commit.", "Commit soon.", "Run `./manage new <name>`."),
        ("", "The right command is `./manage new <name>`.", "Run `./manage new <name>`."),
        ("Run `./manage old <name>`.", "Use `./manage new <name>` now.", "Use `./manage new <name>` now."),
        ("./manage old <name>", "./manage new <name>", "Run `./manage new <name>`."),
        ("./manage old <name>", "`./manage new <name>` twice", "Run `./manage new <name>` twice."),
    ],
)
def test_an_edit_puts_the_dictated_command_in_place_of_the_failed_one(scope, proposed, wrong, better, first):
    seed(scope, "migrate", description="Use when migrating", body="1. Run `./manage old <name>`.\n2. Commit.")
    edit = {"wrong_line": wrong, "better_line": better, "caution": ""}
    assert steps_of(proposed(corrected, edit, loaded=["migrate"])) == [first, "Commit."]


def test_an_edit_to_a_part_of_a_command_leaves_it_one_piece_of_code(scope, proposed):
    seed(scope, "migrate", description="Use when migrating", body="1. Run `cd db && ./manage old <name>`.")
    edit = {"wrong_line": "./manage old <name>", "better_line": "./manage new <name>", "caution": ""}
    assert steps_of(proposed(corrected, edit, loaded=["migrate"])) == ["Run `cd db && ./manage new <name>`."]


@pytest.mark.parametrize(
    ("step", "is_stale"),
    [
        *((step, True) for step in ("./manage old <table>", "$ ./manage old <name>", "Run ./manage old <name>.")),
        *((step, True) for step in ("Migrate: ./manage old <name>", "Use ./manage old <name> to add it")),
        *((step, False) for step in ("ENV=ci ./manage old <name>", "Run `./manage old <name> --dry-run`.")),
    ],
)
def test_the_failed_command_is_swapped_however_the_step_words_it(scope, proposed, step, is_stale):
    seed(scope, "migrate", description="Use when migrating", body=f"1. {step}")
    edit = {"wrong_line": "", "better_line": "The right command is `./manage new <name>`.", "caution": ""}
    assert steps_of(proposed(corrected, edit, loaded=["migrate"])) == [
        "Run `./manage new <name>`." if is_stale else step
    ]


@pytest.mark.parametrize(("check", "verify"), [("test -f {}", "`test -f <name>`."), ("wc -c {0:.2}", "checks.")])
def test_only_a_check_that_its_episodes_share_says_how_to_verify(scope, model_server, check, verify):
    for table in ("users", "orders", "stock"):
        result = CheckResult(check=Check(run=check.format(table)), verdict="passed", evidence="")
        record(scope, f"Add a migration for {table}", [passed("make")], checks=[result])
    model_server.use()
    model_server.script = [draft("Run `make`.")]
    assert propose(scope, ProviderModel(scope, "openai/scripted", "reflection")).memory.body.endswith(verify)
