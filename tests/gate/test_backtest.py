import pytest

from seasoned.gate.backtest.choice import quietest
from seasoned.gate.backtest.run import backtest, recorded_past
from seasoned.history.importer import read_transcripts
from seasoned.memory.store.trigger import Trigger, triggers_from_flags
from tests.support.history import START, edits, fails, ran

NPX = Trigger(at="command", command="npx")


@pytest.fixture
def past(history, scope):
    def read():
        read_transcripts(scope, history.folder, lambda done, total: None)
        return recorded_past(scope)

    return read


def at(history, session, number):
    return session, START + history.days * 86400 + 10 * number


def test_a_trigger_that_predicts_a_failure_must_be_right(history, past):
    history.add("Build it", fails("cd web && npx tsc", "npx: command not found"), ran("git commit -m 'no npx'"))
    origin = at(history, history.add("Again", fails("npx vite", "npx: command not found"), ran("git status")), 1)
    result = backtest(past(), [NPX], [origin, ("not on record", 5)])
    assert (result.passes, result.spoke_in, result.went_well, result.caught, result.origins) == (True, 2, 0, 1, 1)
    assert str(result) == "would have spoken 2 times in 2 conversations"
    assert [each.subject for each in result.examples] == ["npx vite", "cd web && npx tsc"]
    assert backtest(past(), [Trigger(at="command", command="npx tsc")], [origin]).fault == "missed"
    assert backtest(past(), [Trigger(at="command", command="git")]).fault == "noisy"


def test_a_rule_may_stop_calls_that_worked_unless_it_is_sweeping(history, past):
    history.add("Look", *(ran(f"git show {n}") for n in range(20)), ran("npx tsc"))
    said = at(history, history.add("Build it", ran("npx tsc"), "Never use npx"), 2)
    result = backtest(past(), [NPX], [said], is_rule=True)
    assert (result.passes, result.caught, result.went_well) == (True, 1, 1)
    assert [each.went_well for each in result.examples] == [False, True]
    assert backtest(past(), [Trigger(at="command", command="git")], is_rule=True).fault == "noisy"


def test_edits_count_by_what_they_add_and_also_through_the_shell(history, past):
    history.add(
        "Debug it",
        edits("app/a.py", old="x = 1", new="x = 1\nprint(x)"),
        edits("app/b.py", old="print(1)", new="print(2)"),
        edits("tools/c.py", new="print(3)"),
        ran("echo 'print(4)' >> app/d.py"),
    )
    trigger = Trigger(at="edit", paths=["app/"], adding="print(")
    result = backtest(past(), [trigger], is_rule=True)
    assert result.spoke == 1, "a lesson stops the agent once in a turn"
    history.add("More", edits("app/b.py", old="print(1)", new="print(2)"), "Again", ran("echo 'print(4)' > app/d.py"))
    assert backtest(past(), [trigger], is_rule=True).spoke == 2


def test_a_check_is_due_unless_it_passed_after_the_last_edit(history, past):
    lint = Trigger(at="finish", require="make lint", if_changed=["*.go"])
    history.add("One", edits("a.go"), ran("make lint | tail -3"), edits("README.md"))
    history.add("Two", edits("README.md"))
    history.add("Three", ran("make lint"), edits("a.go"), "Go on", fails("make lint", "a.go:1: unused"))
    history.add("Four", edits("b.go"), fails("make lint", "b.go:1: unused"))
    result = backtest(past(), [lint])
    assert (result.spoke, result.went_well, result.passes) == (2, 1, True)
    assert result.examples[0].subject == "finished after changing a.go"
    changelog = Trigger(at="finish", paths=["README.md"], if_changed=["*.go"])
    assert (backtest(past(), [changelog]).spoke, backtest(past(), [changelog]).fault) == (2, "noisy")


@pytest.mark.parametrize(
    ("flags", "spoke"),
    [
        ({"before": "git push", "require": "make lint", "if_changed": "*.go"}, 1),
        ({"for": "*.go"}, 2),
        ({"after": "git push"}, 2),
        ({"after": "make lint", "error": "unused"}, 1),
    ],
)
def test_every_moment_has_its_backtest(history, past, flags, spoke):
    history.add("One", edits("a.go"), "Push it", ran("git push"), "Again", edits("README.md"), ran("git push"))
    history.add(
        "Two", ran("cat b.go"), fails("make lint", "error: unused"), edits("b.go"), ran("make lint && git push")
    )
    history.add("Three", ran("ls *.go"), fails("git push", "fatal: no remote"))
    assert backtest(past(), triggers_from_flags(flags), is_rule=True).spoke == spoke


def test_the_quietest_moment_before_the_complaint_is_chosen(history, past):
    lint = triggers_from_flags({"finish_with": "make lint", "if_changed": "*.go"})
    work = [edits("a.go"), "More", edits("b.go"), "Commit", ran("git commit -am x"), "More", edits("c.go")]
    late = at(history, history.add("One", *work, ran("git commit -am y && git push"), "CI fails: lint first"), 9)
    chosen = quietest(past(), [lint], [late])
    assert [(each.command, each.require) for each in chosen] == [
        ("git push", "make lint"),
        ("gh pr create", "make lint"),
    ]
    early = at(history, history.add("Two", edits("d.go"), "You did not lint"), 2)
    assert quietest(past(), [lint], [early]) == [], "only the finish comes before it, and that would nag"
    assert quietest(past(), [triggers_from_flags({"for": "docs/"})], [late]) == []
    assert quietest(past(), [[NPX]], [late]) == [NPX], "a prohibition that was never broken costs nothing"


def test_a_lesson_from_errors_gets_each_of_its_symptoms_and_stops_no_command_that_mostly_works(history, past):
    session = history.add(
        "One", fails("go test", "error: no cache"), fails("go vet", "error: read-only"), ran("go test")
    )
    history.add("Two", ran("go test"))
    origins = [(session, each.moment.time) for each in past().commands if each.moment.failed]
    options = [triggers_from_flags({"error": text}) for text in ("no cache", "read-only", "never seen")]
    assert quietest(past(), options, origins) == options[0] + options[1]
    assert quietest(past(), [triggers_from_flags({"before": "go"})], origins) == []


@pytest.mark.parametrize(
    ("suggested", "kept"),
    [
        ([{"for": "a.go"}, {"for": "docs/"}], 2),
        ([{"before_editing": "a.go"}, {"before_editing": "docs/"}], 2),
        ([{"before_editing": "a.go"}, {"before_editing": "*.go"}], 1),
        ([{"before": "git push", "require": "make lint"}, {"before": "git push", "require": "make fmt"}], 2),
        ([{"before": "git push", "require": "make lint"}, {"before": "git commit", "require": "make lint"}], 1),
    ],
)
def test_the_parts_of_a_lesson_are_all_kept_and_its_alternatives_are_not(history, past, suggested, kept):
    history.add("One", edits("b.go"), ran("git commit -am x"))
    said = at(history, history.add("Two", edits("a.go"), ran("git commit -am x && git push"), "Not like that"), 3)
    options = list(map(triggers_from_flags, suggested))
    assert quietest(past(), options, [said]) == [each for option in options[:kept] for each in option]


def test_a_habit_that_nobody_asked_for_does_not_stop_the_agent(history, past):
    for _ in range(5):
        session = history.add("Work", edits("a.go"), ran("git commit -am x"), "You did not lint")
    lint = triggers_from_flags({"before": "git commit", "require": "make lint"})
    assert (quietest(past(), [lint], []), quietest(past(), [lint], [at(history, session, 3)])) == ([], lint)
