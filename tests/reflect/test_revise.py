"""A lesson in use that the user still has to repeat. Answers are scripted."""

import json
import time

import pytest

from tests.support.history import START, edits, lesson, ran, says

LINT = "Run `make lint` before you say that you are done."
FINISH = [{"finish_with": "make lint", "if_changed": "*.py"}]


def complain(history, words):
    history.add("go on", edits("shop/cart.py"), says("Done."), words, ran("make lint"), says("Fixed."))


@pytest.fixture
def kept(cli, history, read):
    """The lesson is in use, and the conversations from here on come after its release."""
    complain(history, "lint is failing")
    cli("review", "approve", read(lesson(LINT, "is failing"))[0]["id"])
    history.days = (time.time() - START) // 86400


def repeated(words):
    return [{"id": "Run `make lint`", "repeated": [words], "triggers": FINISH}]


@pytest.mark.parametrize("decision", ["reject", "approve", None])
def test_it_is_offered_a_trigger_once(cli, history, read, kept, decision):
    complain(history, "red once more")
    read(known=repeated("red once more"))
    [offer] = cli("review", "--json").json
    assert offer["reason_code"] == "trigger-offered" and "1 time since its release" in offer["rationale"]
    assert [each["triggers"] for each in cli("list", "--json").json] == [[]]
    if decision:
        cli("review", decision, offer["id"])
    complain(history, "and yet again")
    [found] = read(known=repeated("yet again"))
    assert [each["id"] for each in cli("review", "--json").json] == [offer["id"]] * (not decision)
    assert bool(found["triggers"]) == (decision == "approve") and len(found["conversations"]) == 3


def test_words_from_before_its_release_bring_no_offer(cli, history, read, kept):
    history.days = 5
    complain(history, "red once more")
    [found] = read(known=repeated("red once more"))
    assert len(found["conversations"]) == 2 and cli("review", "--json").json == []


def test_a_rewording_waits_to_replace_it_and_keeps_its_citations(cli, history, read, kept):
    better = "Run `make lint` after each change to a Python file."
    complain(history, "red once more")
    found = {each["text"]: each for each in read(lesson(better, "red once more", replaces=["Run `make lint`"]))}
    assert (found[LINT]["state"], found[better]["state"]) == ("released", "waiting")
    cli("review", "approve", found[better]["id"])
    [now] = cli("scan", history.folder, "--json").json
    assert (now["text"], [each["text"] for each in now["quotes"]]) == (better, ["lint is failing", "red once more"])


@pytest.mark.parametrize("then", ["reject", "approve", "edit when kept"])
def test_the_same_evidence_does_not_bring_back_a_text_that_a_person_reworded(cli, history, read, then):
    complain(history, "lint is failing")
    [found] = read(lesson(LINT, "is failing"))
    if then == "edit when kept":
        cli("review", "approve", found["id"])
        cli("edit", found["name"], "-b", "Lint first.")
    else:
        cli("review", "edit", found["id"], "-b", "Lint first.")
        cli("review", then, found["id"])
    answer = {"lessons": [{"text": LINT, "evidence": ["u2"]}]}
    (history.folder.parent / "answer").write_text(json.dumps(answer))
    again = cli("scan", history.folder, "--answer", history.folder.parent / "answer", "--json")
    assert "citations" not in again.err
    assert [each["text"] for each in again.json] == ["Lint first."] * (then != "reject")
