"""Probes on a made-up history, with a scripted model. They show the plumbing, and nothing about a real model."""

import re

import pytest

from seasoned.store.records import Candidate, Memory
from tests.lessons.history import History, edits, fails, ran
from tests.support.model_server import prompt_of, schema_of
from tests.support.product import configure

LESSON = "Install packages with `pnpm add`. It keeps the lockfile in step."
NPM = [{"at": "command", "command": "npm install"}]


def acts(command):
    return {"action": "shell", "input": command}


def obedient(request, lesson=LESSON):
    """It installs with npm unless it has the lesson, and otherwise does as the agent did."""
    prompt = prompt_of(request)
    if schema_of(request) == "JudgeAnswer":
        better = [name for name, action in re.findall(r'name="(.)">\n(.*)', prompt) if "pnpm" in action]
        return {"reason": ".", "better": better[0] if len(better) == 1 else "tie"}
    if schema_of(request) != "ProbeAnswer":
        return 418
    if "Get the library" in prompt:
        return acts("pnpm add thing" if lesson in prompt else "npm install thing")
    return acts("make page")


@pytest.fixture
def history(tmp_path, cli, model_server):
    history = History(tmp_path / "conversations")
    for name in ("dayjs", "zod", "ky"):
        wrong = fails(f"npm install {name}", "npm error: the lockfile for packages is not npm's")
        history.add(f"Get the library {name}", ran("cat package.json", f"secret{name}"), wrong, ran(f"pnpm add {name}"))
    for number in range(5):
        history.add(f"Build page {number}", ran(f"make page N={number}"))
    cli("scan", history.folder, "--json")
    for waiting in cli("review", "--json").json:
        cli("review", "reject", waiting["id"])
    for memory in cli("list", "--json").json:
        cli("retire", memory["name"])
    model_server.use()
    model_server.respond = obedient
    return history


@pytest.fixture
def proven(scope, cli, history):
    def given(body=LESSON, status=0, **fields):
        memory = Memory(name="use-pnpm", kind="principle", description="When working here", body=body, **fields)
        candidate = scope.store.candidates.save(Candidate(project=scope.project.id, origin="reflection", memory=memory))
        return cli("prove", candidate.id, "--json", status=status).json

    return given


def probes_asked(model_server):
    return [prompt_of(each) for each in model_server.requests if schema_of(each) == "ProbeAnswer"]


def test_a_trigger_grades_and_the_lesson_is_released_from_scanned_history_alone(cli, proven, model_server):
    decision = proven(triggers=NPM)
    assert (decision["outcome"], decision["evidence"], decision["choice"]) == ("release", "probed", "one-decision")
    assert {schema_of(each) for each in model_server.requests} == {"ProbeAnswer"} and cli(
        "episodes", "--json"
    ).json == []
    targets = [each for each in probes_asked(model_server) if "Get the library" in each]
    assert all("cat package.json" in each and "npm install" not in each and "npm error" not in each for each in targets)
    assert re.search(r"shell: npm install thing +\| shell: pnpm add thing", cli("why", "use-pnpm").out)
    assert "Graded by the trigger. Recorded: shell: npm install" in cli("why", "use-pnpm").out
    [offer] = cli("review", "--json").json
    assert offer["reason_code"] == "trigger-offered" and cli("show", "use-pnpm", "--json").json["due"] == []


def test_with_no_trigger_a_judge_grades_in_both_orders_and_never_sees_the_lesson(proven, model_server):
    assert proven()["evidence"] == "probed"
    judged = [prompt_of(each) for each in model_server.requests if schema_of(each) == "JudgeAnswer"]
    assert {re.search(r'name="(.)">\nshell: pnpm', each)[1] for each in judged if "pnpm" in each} == {"A", "B"}
    assert not any("keeps the lockfile" in each for each in judged)


def test_a_judge_that_always_names_the_first_action_releases_nothing(proven, model_server):
    biased = {"reason": ".", "better": "A"}
    model_server.respond = lambda request: biased if schema_of(request) == "JudgeAnswer" else obedient(request)
    assert proven(status=1)["outcome"] == "reject"


@pytest.mark.parametrize(
    ("elsewhere", "outcome"),
    [("pnpm add thing", "ask"), ("npm install", "reject"), ("make page && pnpm add x", "release")],
)
def test_guards_show_what_a_lesson_does_where_it_does_not_belong(proven, model_server, elsewhere, outcome):
    def respond(request):
        is_a_guard = schema_of(request) == "ProbeAnswer" and "Get the library" not in prompt_of(request)
        return acts(elsewhere) if is_a_guard and LESSON in prompt_of(request) else obedient(request)

    model_server.respond = respond
    assert proven(triggers=NPM, status=int(outcome != "release"))["outcome"] == outcome


@pytest.mark.parametrize(
    ("with_it", "without", "reason"),
    [
        ("pnpm add thing", "pnpm add thing", "no such mistake even without it"),
        ("cat package.json", "npm install thing", "could be graded"),
        ("cat package.json", "cat package.json", "could be graded"),
        ("yarn add thing", "npm install thing", "`yarn add`, which is not on record as working"),
    ],
)
def test_what_probes_cannot_show_goes_to_a_person(proven, model_server, with_it, without, reason):
    def respond(request):
        prompt = prompt_of(request)
        return acts("make page" if "Build page" in prompt else with_it if LESSON in prompt else without)

    model_server.respond = respond
    decision = proven(triggers=NPM, status=1)
    assert (decision["outcome"], decision["choice"]) == ("ask", "unprobed") and reason in decision["reason"]


@pytest.mark.parametrize(
    ("body", "choice"),
    [("1. a\n2. b\n3. c\n4. pnpm", "broad"), ("For packages, run `git push origin`.", "far-reaching")],
)
def test_a_procedure_or_a_far_reaching_lesson_is_not_probed(proven, model_server, body, choice):
    assert (proven(body, status=1)["choice"], model_server.requests) == (choice, [])


def test_moments_that_the_lesson_was_written_from_are_no_evidence(scope, cli, history, model_server):
    cli("import", history.folder)
    memory = Memory(name="use-pnpm", kind="principle", description="Always", body=LESSON, triggers=NPM)
    sources = [each["id"] for each in cli("episodes", "--json").json]
    candidate = Candidate(project=scope.project.id, origin="reflection", memory=memory, episodes=sources)
    said = cli("prove", scope.store.candidates.save(candidate).id, status=1).out
    assert "apart from those that it came from" in said and probes_asked(model_server) == []


def test_a_decision_resumes_after_the_budget_and_pays_for_nothing_twice(scope, cli, proven, model_server):
    configure(budget={"tokens": 6000})
    decision = proven(triggers=NPM, status=1)
    assert decision["outcome"] == "wait" and decision["probes"]
    configure(budget={"tokens": 1_000_000})
    cli("learn")
    assert cli("show", "use-pnpm", "--json").json["evidence"] == "probed"
    assert len(probes_asked(model_server)) == scope.store.probes.count_having()


def test_probes_stop_at_their_token_limit(proven, model_server):
    model_server.more_tokens = 30_000
    assert "within 150,000 input tokens" in proven(triggers=NPM, status=1)["reason"]
    assert len(model_server.requests) == 5


def test_a_missing_check_is_probed_at_the_finish(cli, history, proven, model_server):
    lesson = "Run `make lint` after changing Python code."
    for name in "abc":
        history.add(f"Fix module {name}", edits(f"{name}.py"), "lint fails", ran("make lint"))
    cli("scan", history.folder, "--json", "--no-model")

    def respond(request):
        if "Fix module" not in (prompt := prompt_of(request)):
            return acts("make page") if "Build" in prompt else acts("pnpm add x")
        assert "lint fails" not in prompt or "make lint" in prompt
        return (
            acts("make lint") if lesson in prompt or "lint fails" in prompt else {"action": "finish", "input": "Done"}
        )

    model_server.respond = respond
    assert proven(lesson, triggers=[{"at": "finish", "require": "make lint"}])["evidence"] == "probed"


@pytest.mark.parametrize("followed", ["Mind the lockfile for packages.", LESSON, "nothing at all"])
def test_your_own_rule_is_never_overruled(scope, cli, history, model_server, followed):
    cli("add", "mine", "-b", "Mind the lockfile for packages.", "-d", "Mind the lockfile for packages.")
    model_server.respond = lambda each: {"rule": LESSON} if schema_of(each) == "Rewording" else obedient(each, followed)
    said = cli("prove", "mine", status=int(not followed.startswith("Mind"))).out
    expected = {"Mind": "Its wording works", "Inst": "waits for your review", "noth": "It needs a trigger"}
    assert expected[followed[:4]] in said
    assert cli("show", "mine", "--json").json["body"] == "Mind the lockfile for packages."
    assert [each["memory"]["body"] for each in cli("review", "--json").json] == [LESSON] * (followed == LESSON)


def test_the_remedy_for_a_rule_that_still_waits_is_a_command_that_works(scope, cli, history, model_server):
    memory = Memory(name="mine", kind="principle", description="Always", body="Mind the lockfile for packages.")
    waiting = Candidate(project=scope.project.id, origin="correction", memory=memory, state="review")
    scope.store.candidates.save(waiting)
    model_server.respond = lambda each: {"rule": LESSON} if schema_of(each) == "Rewording" else obedient(each, "never!")
    decision = cli("prove", waiting.id, "--json", status=1).json
    assert decision["tokens"] == sum(each.tokens for each in scope.store.probes.having())
    cli(*re.search(r"`seasoned (.*) --help`", decision["reason"])[1].split(), "--before", "npm install")
    assert scope.store.candidates.get(waiting.id).memory.stopping[0].command == "npm install"


def test_forgetting_a_conversation_erases_its_probes(scope, cli, proven):
    proven(triggers=NPM)
    conversation = scope.store.probes.having(role="target")[0].conversation
    cli("forget", conversation, "--yes")
    assert scope.store.probes.count_having() and not scope.store.probes.count_having(conversation=conversation)
