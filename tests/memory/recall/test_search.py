import sqlite3

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from seasoned.base.errors import SeasonedError
from seasoned.memory.index import refresh
from seasoned.memory.library import listing
from seasoned.memory.recall.search import fitting_skills, search_skills

SKILLS = {
    "schema-migrations": "Use when adding a column or changing a database table.",
    "cpp-builds": "Use when a C++ target fails to link with CMake.",
    "release-notes": "Use when writing the changelog for a release.",
    "bushu": "使用Docker把服务部署到生产环境",
}


def names(scope, function, *arguments):
    return [hit.name for hit in function(scope.store.connection, scope.project.id, scope.project.root, *arguments)]


@pytest.fixture(params=["learned", "files"])
def library(request, scope, put, learn):
    for name, description in SKILLS.items():
        (learn if request.param == "learned" else put)(name, description, "Run alembic." if "schema" in name else "Go.")
    refresh(scope)
    return scope


def test_keywords_tasks_and_chinese_find_their_skill(library):
    expected = {
        "schema-migrations": ["migrating", "alembic", "What's up with the users table? It needs a column."],
        "cpp-builds": ["c++", 'cmake AND "link', "cpp-builds"],
        "bushu": ["我应该怎样部署这个服务？", "部署", "境", "docker"],
    }
    for name, queries in expected.items():
        assert [names(library, search_skills, query, 1) for query in queries] == [[name]] * len(queries)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.text() | st.text("\"*^:(){}-+' NEAROT部\0"))
@example("\ud800")
def test_no_query_is_a_syntax_error(library, query):
    assert "- release-notes [" in listing(library, f"{query} changelog")


def test_an_oversized_query_is_refused_without_an_echo(scope):
    with pytest.raises(SeasonedError, match=r"^[^z]*100,000[^z]*$"):
        listing(scope, "z" * 10_000_000)


@pytest.mark.parametrize(
    "better", ["Rotate certificates.\n{filler}\nNotes\n", "{filler}\n## Rotate certificates\nNotes\n"]
)
def test_for_a_whole_task_the_opening_and_the_headings_count_most(scope, learn, better):
    filler = "Other matters come here. " * 200
    learn("first", body=f"{filler}\nNotes\nRotate certificates.")
    learn("second", body=better.format(filler=filler))
    task = "Could you rotate the certificates for us, as they will be out of date by the end of this week?"
    assert names(scope, search_skills, task, 2) == ["second", "first"]


def test_a_rare_keyword_is_found_in_a_body_though_the_others_would_use_up_the_allowance(scope, put):
    topics = ["harbour", "meadow", "glacier"]
    for number in range(330):
        put(f"skill-{number}", f"About the {topics[number % 3]}", f"Survey the {topics[(number + 1) % 3]}.")
    put("needle", "Something else", "Run alembic.")
    refresh(scope)
    assert names(scope, search_skills, f"{' '.join(topics)} alembic", 10)[0] == "needle"


def test_skills_of_other_projects_do_not_crowd_out_this_ones(scope, learn):
    for number in range(50):
        learn(f"deploy-{number}", "Deploy, deploy", project="another")
    learn("shipping", body="Then deploy.")
    assert names(scope, search_skills, "deploy", 5) == ["shipping"]


def test_a_change_by_any_connection_is_searchable_at_once(scope, learn):
    learn("deploy", "Ship to staging")
    other = sqlite3.connect(scope.store.path, isolation_level=None)
    other.execute("UPDATE memories SET description = 'Ship to production'")
    assert (names(scope, search_skills, "production", 5), names(scope, search_skills, "staging", 5)) == (["deploy"], [])
    other.execute("DELETE FROM memories")
    other.close()
    assert names(scope, search_skills, "production", 5) == []


@pytest.mark.parametrize("size", [1, 4])
def test_the_hook_speaks_only_when_a_skill_fits_however_few_there_are(scope, learn, size):
    for name in list(SKILLS)[:size]:
        learn(name, SKILLS[name])
    for prompt in ("Add an email column to the users table", "Write a migration for the orders"):
        assert names(scope, fitting_skills, prompt) == ["schema-migrations"]
    for prompt in ("Add a flag and change the default", "Why does this test fail?", "thanks", ""):
        assert names(scope, fitting_skills, prompt) == []
