import pytest
from hypothesis import given
from hypothesis import strategies as st

from seasoned.gate.inbox import approve, reject, waiting
from seasoned.lessons.requests import requests_in
from seasoned.lessons.rules import gist_of, rules_in
from seasoned.memory.releases import live_memories
from tests.lessons.history import edits
from tests.support.product import seed

RULES = {
    "this is a pnpm repo, stop using npm/npx": None,
    "the full run takes ages. always pass --benchmark-disable": None,
    "Remember for next time: never touch the .po files": "never touch the .po files",
    "No 'feat:' prefixes here": None,
    "Fix the login bug, and from now on run the linter before committing": "run the linter before committing",
    "Thanks. Please never push to main directly. Now add the footer.": "never push to main directly",
    "we use vitest here, not jest": None,
    "In this repo we don't commit generated files": None,
    "When you add an endpoint, always update openapi.yaml": None,
    "Remember:\nmigrations are written by hand": "migrations are written by hand",
    "```\nTypeError: x\n```\nfix that. And always run mypy afterwards": "always run mypy afterwards",
    "Can you always answer in British English?": "always answer in British English",
    "以后提交信息都用中文": "提交信息都用中文",
    "不要用 yarn": None,
    "Ab jetzt: Kommentare nur auf Englisch": "Kommentare nur auf Englisch",
}
NO_RULES = [
    "No, that's perfect. Now add the footer",
    "No, the bug only shows on Safari",
    "no, don't add a dependency for that",
    'Change the banner to "Never share your password. Always log out."',
    "The tooltip should say: Always save before closing",
    "Here is the ticket:\n\nNever allow guests to check out.\nAlways ask for an email address.",
    "SHOP-12 Checkout\nAcceptance criteria\n- Never charge twice",
    "It crashed\nERROR: never reached the server\nalways retry with backoff, says the client",
    "/review always check the locks",
    "不对称加密的示例也写一个",
    "每次点击都报错",
    "never mind",
    "Always fails on the second try",
    "the spinner never stops",
    "Do we always use tabs?",
    "No errors here",
    "use a map instead of a list",
    "don't run the migration yet",
    "in the future we might add OAuth",
    "never show the banner to guests",
]


@pytest.mark.parametrize(("prompt", "rule"), RULES.items())
def test_a_rule_is_found_in_the_users_words(prompt, rule):
    assert list(rules_in(prompt)) == [rule or prompt]


@pytest.mark.parametrize("prompt", NO_RULES)
def test_a_remark_about_one_task_or_someone_elses_text_is_no_rule(prompt):
    assert list(rules_in(prompt, "npm test")) == []


def test_a_choice_of_tool_is_a_rule_when_it_overrules_the_agent():
    assert list(rules_in("use pnpm", "npm install")) == ["use pnpm"]
    assert list(rules_in("use pnpm", "git log")) == []


@given(
    st.lists(
        st.sampled_from([*"\"'`:,.?\n #/", "always ", "use ", "no ", "and ", "以后", "remember", "x"]), max_size=30
    )
)
def test_any_prompt_gives_only_the_users_own_words(parts):
    prompt = "".join(parts)
    for text in [*rules_in(prompt, "npm test"), *requests_in(prompt)]:
        assert set(text.replace(". ", "")) <= set(prompt)


def test_a_changed_rule_is_offered_as_a_replacement(scope, history):
    history.add("always use node 18 for the build scripts", edits("a.js"))
    history.scan(scope)
    approve(scope, *waiting(scope))
    history.add("always use node 20 for the build scripts", edits("a.js"))
    assert history.scan(scope) == [("rule", "always use node 20 for the build scripts", "review", 1)]
    approve(scope, *waiting(scope))
    assert [each.body for each in live_memories(scope.store, scope.project.id)] == [
        "always use node 20 for the build scripts"
    ]


def test_only_the_latest_version_of_a_rule_waits(scope, history):
    history.add("always use pnpm, not npm")
    history.scan(scope)
    history.add("always use npm, not pnpm")
    assert [text for _, text, _, _ in history.scan(scope)] == ["always use npm, not pnpm"]
    assert len(waiting(scope)) == 1


def test_a_dropped_rule_stays_dropped_and_a_known_one_is_not_offered(scope, history):
    seed(scope, "pnpm", "principle", "When installing", "Use pnpm.")
    history.add("use pnpm here")
    history.add("never commit the lock file")
    history.scan(scope)
    reject(scope, *waiting(scope))
    history.add("please never commit lock files")
    history.scan(scope)
    assert waiting(scope) == []


@pytest.mark.parametrize("name", ["AGENTS.md", "CLAUDE.md", "claude.md"])
def test_what_the_instructions_say_is_not_offered_unless_it_has_changed(scope, repo, history, name):
    (repo / name).write_bytes("\ufeff# Rules\r\n\r\n- Use Node 18.\r\n- Don't touch the `.po` files.\r\n".encode())
    history.add("never touch the .po files", "always use node 20")
    assert [text for _, text, _, _ in history.scan(scope)] == [
        "always use node 20",
        f"Don't touch the `.po` files. (from {name})",  # only for its trigger
    ]


@pytest.mark.parametrize(
    ("old", "new", "changed"),
    [
        ("never run the migrations yourself", "always run the migrations yourself", True),
        ("always answer in German", "always answer in English", True),
        ("用中文回答", "都用英文回答", True),
        ("never touch the .po files", "never touch the .mo files", False),
        ("always use ruff for formatting", "always use mypy for types", False),
    ],
)
def test_a_rule_is_changed_only_by_one_about_the_same_thing(old, new, changed):
    assert gist_of(old).changes(gist_of(new)) == changed
