import random

import pytest

from seasoned.memory.agents_md import export_lessons
from seasoned.memory.recall.calls import Call
from seasoned.memory.recall.delivery import briefing
from seasoned.memory.recall.lesson_text import ANY_WORK, lesson_text
from seasoned.memory.recall.triggered import lessons_after
from seasoned.memory.store.records import Candidate, Memory
from seasoned.memory.store.trigger import Trigger
from seasoned.reflect.verbatim import fit_description
from tests.support.agent import Claude, fire
from tests.support.product import seed

LONG = "Take the next step. " * 50


def test_the_briefing_has_every_kind_within_its_limit(scope, repo):
    assert Claude(repo).start() == ""
    for number in range(10):
        seed(scope, f"principle-{number}", "principle", "When unsure", f"Think {number} times.", evidence="replayed")
    for number in range(30):
        seed(scope, f"note-{number}", "tip", "note " * 100, triggers=[{"at": "after", "command": "make"}])
        seed(scope, f"skill-{number}", "skill", "use " * 200, LONG)
    text = Claude(repo).start()
    assert len(text) <= 4000
    assert all(f"- [replayed] When unsure: Think {number} times.\n" in text for number in range(10))
    assert "- [approved] note note" in text and "[approved] skill-" in text and "30 in all" in text


@pytest.mark.parametrize(
    ("description", "body", "trigger", "text"),
    [
        (ANY_WORK, "Use pnpm.", None, "Use pnpm."),
        ("Use pnpm", "Use pnpm.", None, "Use pnpm."),
        (fit_description("Run `db new <name>`", "Add a table"), "Run `db new <name>`", None, "Run `db new <name>`"),
        (fit_description("用 pnpm 安装", ""), "用 pnpm 安装", None, "用 pnpm 安装"),
        ("Use pnpm. It is how such tasks have been done here before. Read it.", "Use pnpm.", None, "Use pnpm."),
        ("Always sign each…", "Always sign each commit.", None, "Always sign each commit."),
        ("Deploy", "Deploy with make.", None, "Deploy: Deploy with make."),
        ("To release", "1. Tag.\r\n2. Push.", None, "To release:\n1. Tag.\n2. Push."),
        ("", "Run `make test`.", "pytest", "When `pytest` fails: Run `make test`."),
        ("Run `b`, since plain `a` fails.", "`a` fails. This works: `b`", "a", "`a` fails. This works: `b`"),
    ],
)
def test_a_lesson_reads_by_itself_and_says_nothing_twice(description, body, trigger, text):
    assert lesson_text(description, body, [Trigger(at="after", command=trigger)] if trigger else []) == text


@pytest.mark.parametrize(("longest", "all_fit"), [(250, True), (800, False)])
def test_each_approved_lesson_is_whole_or_named_and_tips_give_way_first(scope, longest, all_fit):
    chance = random.Random(3)
    rules = {f"rule-{n:02}-{'x' * 40}": f"Rule {n} ".ljust(chance.randint(40, longest), "x") + "." for n in range(24)}
    seed(scope, "release", description="To release", body="1. Tag.\n2. Push.")
    for name, rule in rules.items():
        seed(scope, name, "principle", ANY_WORK, rule)
    for number in range(20):
        seed(
            scope,
            f"tip-{number}",
            "tip",
            "Quote globs. " * 9,
            triggers=[{"at": "after", "command": "grep"}],
            evidence="executed",
        )
    text = briefing(scope.store.connection, scope.project).text
    assert 3700 < len(text) <= 4000 and ANY_WORK not in text
    for name, rule in rules.items():
        assert (f"\n- {rule}\n" in text) != (name in text) and (rule in text) == (rule[:8] in text)
    assert ("load_skill" not in text) == all_fit and text.count("Quote globs. ") < 20 * 8
    assert text.index("- Rule") < text.index("- To release:\n  1. Tag.\n  2. Push." if all_fit else "release")


def test_a_briefing_too_small_even_for_the_names_says_that_there_are_more(scope):
    with scope.store.transaction():
        for number in range(60):
            seed(scope, f"rule-{number}-{'x' * 50}", description="Always", body="Think. " * 30)
    text = briefing(scope.store.connection, scope.project, described=True).text
    assert len(text) <= 4000 and "and more (see list_skills)" in text


def test_a_short_approved_lesson_that_fits_a_prompt_needs_no_loading(scope, repo):
    rule = "Before a database migration, " + "look twice and " * 20 + "take a backup."
    seed(scope, "database-migration", description=rule, body=rule)
    assert rule in (context := Claude(repo).prompt("Add a database migration")) and "load_skill" not in context


def test_the_index_has_descriptions_only_where_no_prompt_brings_them(scope, repo):
    seed(scope, "release-notes", description="Use when a version ships", body=LONG)
    assert "[approved] release-notes" in (text := Claude(repo).start()) and "ships" not in text
    start = {"hook_event_name": "sessionStart", "conversation_id": "one", "workspace_roots": [str(repo)]}
    assert "- release-notes [approved]: Use when a version ships" in fire("cursor", start)["additional_context"]


def test_skills_that_won_replays_cost_nothing_until_a_prompt_fits(scope, repo):
    seed(scope, "release-notes", description="Use when writing release notes", evidence="replayed")
    agent = Claude(repo)
    assert agent.start() == ""
    assert "release-notes [replayed]" in agent.prompt("Write the release notes")
    start = {"hook_event_name": "sessionStart", "conversation_id": "one", "workspace_roots": [str(repo)]}
    assert "release-notes" in fire("cursor", start)["additional_context"]


@pytest.mark.parametrize(("evidence", "pinned"), [("approved", False), ("judged", True)])
def test_a_pinned_or_unproven_skill_brings_the_whole_index(scope, repo, evidence, pinned):
    seed(scope, "release-notes", evidence="replayed")
    seed(scope, "migrate", body=LONG, evidence=evidence)
    scope.store.execute("UPDATE memories SET pinned = ? WHERE name = 'migrate'", pinned)
    assert "[replayed] release-notes" in (text := Claude(repo).start()) and f"[{evidence}] migrate" in text


def test_news_is_told_once(scope):
    scope.store.set_fact(scope.project.id, "notices", ["Rolled back x."])
    memory = Memory(name="x", kind="skill", description="d", body="b")
    scope.store.candidates.save(Candidate(project=scope.project.id, origin="lesson", memory=memory, state="review"))
    first, second = (briefing(scope.store.connection, scope.project).text for _ in range(2))
    assert "Rolled back x." in first and "seasoned review" in first
    assert second == ""


def test_a_prompt_gets_the_skills_that_fit_or_nothing(scope, repo):
    seed(scope, "database-migrations", description="Use when adding or changing a database migration")
    seed(scope, "release-notes", description="Use when writing release notes")
    agent = Claude(repo)
    context = agent.prompt("Add a database migration for the users table")
    assert "database-migrations [approved]" in context and "release-notes" not in context
    assert agent.prompt("What is the capital of Peru?") == ""


def test_a_tip_comes_once_and_again_after_compaction(scope, repo):
    seed(
        scope,
        "use-uv",
        "tip",
        "Tests need uv.",
        "Run `uv run pytest`.",
        triggers=[{"at": "after", "command": "pytest"}],
    )
    agent = Claude(repo)
    assert "uv run pytest" in agent.shell("pytest -q", code=1)
    assert agent.shell("pytest -q", code=1) == ""
    assert "uv run pytest" in agent.shell("pytest -q", code=1, agent_id="a subagent has its own context")
    assert "Tests need uv." in agent.start("compact")
    assert "uv run pytest" in agent.shell("pytest -q", code=1)


def test_a_host_with_no_start_after_compaction_is_briefed_with_the_next_reply(scope, repo):
    seed(scope, "small-steps", "principle", "When unsure", "Take small steps.")
    base = {"conversation_id": "one", "workspace_roots": [str(repo)]}
    call = base | {"hook_event_name": "postToolUse", "tool_name": "Grep"}
    fire("cursor", base | {"hook_event_name": "preCompact"})
    assert "Take small steps." in fire("cursor", call)["additional_context"]
    assert fire("cursor", call) == {}


def test_a_tip_holds_for_its_command_error_and_directory(scope):
    seed(scope, "tip", "tip", triggers=[{"at": "after", "command": "npm test", "error": "ENOENT", "directory": "web"}])

    def shown(command, output="ENOENT", failed=True, cwd="web"):
        return bool(
            lessons_after(
                scope.store.connection,
                scope.project.id,
                Call("shell", command, cwd, output=output, failed=failed),
                set(),
            ).names
        )

    assert shown("CI=1 npm test -- -t x") and shown("cd web/src && npm test", cwd="")
    assert shown("npm test", failed=None) and shown("npm test 2>&1 | tail", failed=False)
    assert not shown("npm test", failed=False) and not shown("npm test", output="other")
    assert not shown("npm test", cwd="website") and not shown("echo 'npm test'")


def test_a_lesson_is_briefed_and_exported_with_the_files_that_it_does_not_name(scope, repo):
    for name, body in (("generated", "Do not edit these."), ("made", "Run make for gen/.")):
        seed(scope, name, "principle", body, body, triggers=[{"at": "edit", "paths": ["gen/"]}])
    export_lessons(scope)
    for text in (briefing(scope.store.connection, scope.project).text, (repo / "AGENTS.md").read_text()):
        assert "- For `gen/`: Do not edit these." in text and "- Run make for gen/." in text


PUSH = {"at": "command", "command": "git push", "require": "make lint"}
NPX, YARN = ({"at": "command", "command": command} for command in ("npx", "yarn"))


@pytest.mark.parametrize(
    ("triggers", "lead", "body"),
    [
        ([NPX], "When about to run `npx`: ", "Use `pnpm exec`."),
        ([NPX], "", "Use pnpm dlx, never npx."),
        ([NPX], "", "不要用npx。"),
        ([NPX, YARN], "When about to run `npx`, or when about to run `yarn`: ", "Use pnpm, not npx."),
        ([{"at": "command", "command": "rm"}], "When about to run `rm`: ", "Confirm it first."),
        ([{"at": "command", "command": "cargo test cmd::*"}], "", "`cargo test cmd::x` runs no tests."),
        ([PUSH], "Run `make lint` before `git push`. ", "Lint first."),
        ([PUSH], "Do this before `git push`: ", "Run make lint -j4 first."),
        ([PUSH], "", "No git push without make lint."),
        ([PUSH | {"if_changed": ["*.go"]}], "For `*.go`: Run `make lint` before `git push`. ", "Lint first."),
        ([{"at": "edit", "paths": ["app/"], "adding": "print("}], "Before adding `print(` to `app/`: ", "Log it."),
        ([{"at": "edit", "paths": ["app/"], "adding": "print("}], "For `app/`: ", "Never print(x)."),
        ([{"at": "finish", "require": "make test"}], "Run `make test` before finishing. ", "Keep it green."),
        ([{"at": "finish", "paths": ["NEWS.md"]}], "Update `NEWS.md` before finishing. ", "Note each change."),
        ([{"at": "after", "command": "git add", "when": "worked"}], "", "Fold a fix into its commit."),
    ],
)
def test_a_lesson_is_briefed_and_exported_with_what_only_its_triggers_name(scope, repo, triggers, lead, body):
    seed(scope, "rule", "principle", body, body, triggers=triggers)
    export_lessons(scope)
    for text in (briefing(scope.store.connection, scope.project).text, (repo / "AGENTS.md").read_text()):
        assert f"- {lead}{body}" in text
