from contextlib import closing

import pytest

from seasoned.memory.store.store import Scope
from seasoned.reflect import diagnosis
from seasoned.reflect.diagnosis import QueryError, diagnose, open_copy, queries, run_query, store_query
from tests.support.episodes import failed, passed, record
from tests.support.product import run, run_json
from tests.support.repos import make_repo


def test_diagnose_shows_the_dominant_symptom_with_its_trigger(scope, repo, tmp_path):
    assert "seasoned import" in run(repo, "diagnose").stdout
    stuck = [record(scope, steps=[*[failed("npm run build")] * 3, passed("npm run build")]).id for _ in range(3)]
    record(scope, verdict="failed")
    record(scope, verdict="failed", held_out=True)
    record(Scope.open(make_repo(tmp_path / "other", {}), scope.store), verdict="failed")
    first, second = run_json(repo, "diagnose")["findings"]
    assert (first["symptom"], first["share"], first["episodes"]) == ("repeated-failure", 0.75, stuck[::-1])
    assert first["triggers"]["npm run build"] == 3
    assert (second["symptom"], len(second["episodes"])) == ("failed-check", 1)
    assert "3 (75%)" in run(repo, "diagnose").stdout


@pytest.mark.parametrize(
    "sql",
    [
        "DELETE FROM episodes RETURNING 1, 2, 3",
        "SELECT 1, 2, 3; DROP TABLE episodes",
        "ATTACH ':memory:' AS other",
        "PRAGMA database_list",
        "SELECT name, body, id FROM memories",
        "SELECT 1, 2, zeroblob(1e9)",
        "SELECT 1",
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT 1, 2, max(i) FROM n",
    ],
)
def test_a_query_can_only_read_the_copy_and_only_briefly(scope, sql, monkeypatch):
    monkeypatch.setattr(diagnosis, "SECONDS_A_QUERY", 0.05)
    record(scope)
    with closing(open_copy(scope)) as copy, pytest.raises(QueryError):
        run_query(copy, sql)


def test_a_changed_query_is_a_new_version_and_a_broken_one_spoils_no_other(scope):
    record(scope, verdict="failed")
    store_query(scope, "mine", "SELECT 'odd', '', id FROM episodes", "model")
    store_query(scope, "mine", "SELECT nonsense", "model")
    assert [query.version for query in queries(scope) if query.name == "mine"] == [2]
    found = diagnose(scope)
    assert [finding.symptom for finding in found.findings] == ["failed-check"]
    assert found.problems[0].startswith("mine: ")
