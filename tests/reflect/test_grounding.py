"""A model's text is kept as written. What the record does not bear out is marked for a person."""

import pytest

from seasoned.gate.inbox import approve
from seasoned.llm.provider import ProviderModel
from seasoned.memory.releases import live_memories
from seasoned.memory.store.records import Check, CheckResult, Step, StoredSubtask
from seasoned.reflect.propose import propose
from tests.support.episodes import failed, passed, record, verified
from tests.support.history import lesson, ran, reads
from tests.support.model_server import prompt_of
from tests.support.product import seed
from tests.support.repos import write_files

WORK = [
    Step(kind="read", tool="Read", input="db/router.py", output="def allow_migrate(): ..."),
    failed("./manage old", "error: no such table: auth_user. See /tmp/log-81f2.txt"),
    passed("./manage new users"),
    passed("curl http://localhost:5173/api/users", "[]"),
]
BODY = """# Adding a migration

Ask the db_router through allow_migrate, in `db/router.py`.

```bash
./manage new <table>
curl http://localhost:5173/api/users
```

```python
def allow_migrate(db, app_label):
    return   app_label != "legacy"
```

| Error | Cause |
|---|---|
| "no such table: auth_user" | The old command. Its log is /tmp/log-81f2.txt |

Name the file `db/NNN_name.sql`, as in `cd db && ./manage new users`.
Check that `GET /api/users` still answers."""


@pytest.fixture
def model(scope, model_server):
    model_server.use()
    return ProviderModel(scope, "openai/scripted", "reflection")


def name_the_procedure(history, read):
    reading = reads("db/router.py", WORK[0].output)
    calls = [ran(step.input, step.output, step.failed) for step in WORK[1:]]
    for table in ("users", "orders", "stock"):
        history.add(f"Add a migration for {table}", reading, *calls)
    read(lesson("Make a migration with ./manage.", "Add a migration", kind="procedure", name="add-migration"))


@pytest.fixture(params=["a procedure that the reading names", "a verified subtask"])
def proposed(request, scope, history, read, model, model_server):
    def given(body, **more):
        if "procedure" in request.param:
            name_the_procedure(history, read)
        else:
            verified(scope, "Add migration", WORK)
        model_server.script = [{"description": "Use when adding a migration.", "body": body, **more}]
        return propose(scope, model, only_new_skills="procedure" in request.param)

    return given


def test_markdown_with_code_paths_errors_and_local_addresses_is_kept_whole(proposed):
    candidate = proposed(BODY, files=["db/router.py"])
    assert (candidate.state, candidate.memory.body, candidate.memory.files) == ("new", BODY, ["db/router.py"])


@pytest.mark.parametrize(
    ("body", "files", "reason"),
    [
        ("Edit `db/routes/main.py`.", [], "`db/routes/main.py`, which is neither in the project nor on record"),
        ("Run `./manage squash --all`.", [], "`./manage squash`, which nobody ran"),
        ("```sh\nmake deploy\n```", [], "`make deploy`, which nobody ran"),
        ("Ask first.", ["db/gone.py"], "It depends on `db/gone.py`"),
    ],
)
def test_what_is_not_on_record_is_marked_and_not_removed(proposed, body, files, reason):
    candidate = proposed(body, files=files)
    assert (candidate.state, candidate.memory.body) == ("review", body) and reason in candidate.reason


def test_a_reference_file_is_exported_with_its_skill(scope, repo, cli, proposed):
    approve(scope, proposed("Run `./manage new <table>`. See reference.md.", reference="All column types."))
    cli("export", "--all")
    assert (repo / ".agents/skills/add-migration/reference.md").read_text().strip() == "All column types."


def test_a_lesson_is_questioned_once_a_file_that_it_depends_on_goes(scope, repo, cli, proposed):
    write_files(repo, {"db/router.py": "def allow_migrate(): ..."})
    approve(scope, proposed("Routing is decided in `db/router.py`.", files=["db/router.py"]))
    cli("learn")
    assert "router.py" not in cli("review", "--json").out
    (repo / "db/router.py").unlink()
    cli("learn")
    assert "router.py" in cli("review", "--json").out
    assert len(live_memories(scope.store, scope.project.id)) == 1


def test_the_writer_is_shown_the_failed_episode_and_why_it_failed(scope, model, model_server):
    seed(scope, "migrate", description="Use when migrating")
    for table in ("users", "orders", "stock", "carts", "tags"):
        record(scope, f"Add a migration for {table}", WORK, loaded=["migrate"], corrected=True)
    check = CheckResult(check=Check(run="make test"), verdict="failed", evidence="two leaf nodes in the graph")
    record(scope, "Add a migration for notes", WORK, verdict="failed", checks=[check], loaded=["migrate"])
    model_server.script = [{"description": "Migrations.", "body": "Ask first."}]
    propose(scope, model)
    assert "two leaf nodes in the graph" in prompt_of(model_server.requests[0])


def test_one_verified_subtask_makes_a_candidate(scope, model, model_server):
    plan = [StoredSubtask(description="Add a migration", goal="it applies", state="passed")]
    record(scope, "Do the release", [*WORK, passed("make")], verdict="unknown", plan=plan)
    model_server.script = [{"description": "Migrations.", "body": "Run `./manage new <table>`."}]
    assert propose(scope, model).memory.name == "add-a-migration"


def test_the_users_words_reach_the_writer_whole_in_a_long_episode(scope, model, model_server):
    said = "Never edit a migration that has shipped, because " + "the replicas replay them, and " * 60 + "that is all."
    noise = [Step(kind="read", tool="Read", input=f"f{n}.py", output="x = 1\n" * 900) for n in range(150)]
    steps = [*noise, Step(kind="correction", input=said), failed("make", "error: the decisive line"), *noise]
    verified(scope, "Add a migration", steps)
    model_server.script = [{"body": ""}]
    propose(scope, model)
    prompt = prompt_of(model_server.requests[0])
    assert said in prompt and "the decisive line" in prompt and len(prompt) < scope.settings.model.context_chars
