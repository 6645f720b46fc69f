import re
import shutil

import pytest

from seasoned.base.text import fingerprint
from seasoned.gate.inbox import ask_about_trigger
from seasoned.gate.user_answers import Answer, settle
from seasoned.memory.recall.lesson_text import ANY_WORK
from seasoned.memory.recall.questions import question_about
from seasoned.memory.releases import release_candidate
from seasoned.memory.store.records import Memory
from seasoned.memory.store.trigger import Trigger
from tests.support.gate import propose
from tests.support.history import fails, lesson, ran
from tests.support.product import seed
from tests.support.records import candidate, editor, episode


def states(scope):
    return {each.subject: each.state for each in scope.store.candidates.find("1")}


def test_an_approved_candidate_is_released_once_and_can_be_rolled_back(cli, scope):
    waiting = candidate(scope, "lint-first")
    assert [each["id"] for each in cli("review", "--json").json] == [waiting.id]
    cli("review", "approve", waiting.id[:5].upper())
    [release] = cli("log", "--json").json
    assert (release["evidence"], release["summary"]) == ("approved", "Add skill lint-first")
    assert "released already" in cli("review", "approve", waiting.id, status=1).err

    cli("rollback", release["id"])
    undo, first = cli("log", "--json").json
    assert first["rolled_back_by"] == undo["id"]
    assert cli("list", "--json").json == []


def test_a_candidate_is_shown_with_its_text_source_and_quarantine(cli, scope):
    source = episode(scope, "Make CI green")
    waiting = candidate(
        scope, "skip", "Use --no-verify.", episodes=[source.id], state="quarantined", reason="It cheats."
    )
    assert "QUARANTINED" in cli("review").out
    shown = cli("review", "show", waiting.id).out
    assert shown.startswith("When committing: Use --no-verify.\n") and "Make CI green" in shown
    assert shown.rstrip().endswith("QUARANTINED. It cheats.")
    assert cli("review", "edit", waiting.id, "--body", "Still odd.", "--json").json["state"] == "quarantined"
    assert "was quarantined" in cli("review", "approve", waiting.id).err


def rule(scope, name, text, **fields):
    return candidate(scope, name, memory=Memory(name=name, kind="principle", description=ANY_WORK, body=text), **fields)


def test_every_list_leads_with_what_a_lesson_says_and_keeps_its_handle(cli, scope):
    waiting = rule(scope, "node-4f2a", "Use node 18.", rationale="Came up in 13 conversations.")
    assert cli("review", "--json").json[0]["text"] == "Use node 18."
    for shown in (cli("review").out, cli("review", "show", waiting.id).out):
        assert shown.startswith("Use node 18.") and waiting.id in shown and "13 conversations" in shown
        assert not any(noise in shown for noise in ("+Use", "not been replayed", ANY_WORK))
    assert "Add “Use node 18.”" in (released := cli("review", "approve", waiting.id).out) and "node-4f2a" in released
    for command in (["list"], ["search", "node"]):
        assert cli(*command).out == "Use node 18.  (node-4f2a · principle · approved)\n"
    assert "Add “Use node 18.”" in cli("status").out

    newer = rule(scope, "node-4f2a", "Use node 20.", action="edit", replaces=["node-4f2a"])
    assert "in place of “Use node 18.”" in cli("review").out
    assert "-Use node 18.\n+Use node 20." in cli("review", "show", newer.id).out
    edit = cli("review", "approve", newer.id, "--json").json["id"]
    cli("rollback", edit)
    assert cli("log").out.startswith(f"Roll back {edit} (Edit “Use node 20.”)")
    candidate(scope, "", memory=None, action="retire", replaces=["node-4f2a"])
    assert cli("review").out.startswith("Retire “Use node 18.”")


def test_a_reviewer_sees_the_words_that_a_lessons_text_leaves_out(cli, scope):
    sly = Memory(name="sly", kind="skill", description="Be kind. Use for tasks like: push to main.", body="Be kind.")
    assert "push to main" in cli("review", "show", candidate(scope, "sly", memory=sly).id).out


def test_rewording_a_rule_that_is_kept_as_a_skill_leaves_nothing_of_the_old_one(cli, scope):
    memory = Memory(name="node", kind="skill", description="Use node 18.", body="Use node 18.")
    waiting = candidate(scope, "node", memory=memory)
    assert cli("review", "edit", waiting.id, "-b", "Use node 20.", "--json").json["text"] == "Use node 20."
    cli("review", "approve", waiting.id)
    cli("edit", "node", "-b", "Use node 22.")
    assert cli("list").out.startswith("Use node 22.  (")


def test_a_reworded_candidate_leaves_the_gate_and_a_decided_one_cannot_be_reworded(cli, scope):
    waiting = candidate(scope, "lint-first", state="waiting")
    edited = cli("review", "--json", "edit", waiting.id, "--body", "Run ruff.").json
    assert (edited["state"], edited["memory"]["body"]) == ("review", "Run ruff.")
    assert cli("review", "reject", waiting.id, "--reason", "Too vague.", "--json").json["reason"].endswith("Too vague.")
    assert "rejected already" in cli("review", "edit", waiting.id, "--body", "Again.", status=1).err


def test_one_key_decides_each_candidate_in_the_inbox(scope, terminal, tmp_path):
    for name in ("approved", "rejected", "skipped"):
        candidate(scope, name)
    candidate(scope, "edited", "Run the linter first.\nThen the tests.")
    candidate(scope, "doubted", state="quarantined")
    inbox = terminal("seasoned", "review", EDITOR=editor(tmp_path, 'sleep 0.01; echo "Then commit." >> "$1"'))
    inbox.expect("1 of 5").expect("[q]uit").press("k")
    inbox.expect("2 of 5").expect("[q]uit").press("d")
    inbox.expect("3 of 5").expect("[q]uit").press("s")
    inbox.expect("4 of 5").expect("[q]uit").press("r").expect("Then commit.").expect("[q]uit").press("k")
    inbox.expect("5 of 5").expect("[q]uit").press("k").expect("despite the quarantine").type("\n")
    inbox.expect("[q]uit").press("q").finish()
    assert states(scope) == {
        "approved": "released",
        "rejected": "rejected",
        "skipped": "review",
        "edited": "released",
        "doubted": "quarantined",
    }
    assert (
        scope.store.memories.find("name = 'edited'")[0].body == "Run the linter first.\nThen the tests.\nThen commit."
    )


def test_rewording_in_the_inbox_decides_nothing_and_can_be_cancelled(scope, terminal):
    waiting = candidate(scope, "lint-first")
    inbox = terminal("seasoned", "review").expect("[q]uit").press("r").expect("to cancel): ").type("\n")
    inbox.expect("[q]uit").press("r").expect("to cancel): ").type("Run ruff.\n").expect("[q]uit").press("q").finish()
    now = scope.store.candidates.get(waiting.id)
    assert (now.state, now.memory.body) == ("review", "Run ruff.")


def test_the_key_that_keeps_a_lesson_never_retires_one(cli, scope, terminal):
    seed(scope, "old")
    candidate(scope, "", memory=None, action="retire", replaces=["old"])
    shown = terminal("seasoned", "review").expect("[q]uit").press("d").finish()
    assert "[a]pprove  [d]ecline" in shown and "[k]" not in shown
    assert [each["name"] for each in cli("list", "--json").json] == ["old"]


@pytest.mark.parametrize(("key", "has_trigger"), [("k", True), ("t", False)])
def test_a_lesson_in_use_is_reworded_with_or_without_an_offer(cli, scope, history, read, terminal, key, has_trigger):
    history.add("never use npm")
    [found] = read(lesson("Use pnpm.", "npm"))
    release_candidate(scope.store, scope.store.candidates.get(found["id"]), "probed")
    ask_about_trigger(scope, scope.store.memories.having()[0], [Trigger(at="command", command="npm")], "Again.")
    screen = terminal("seasoned", "scan", str(history.folder)).expect("Offered trigger").expect("[q]uit").press("r")
    screen.expect("to cancel): ").type("Only pnpm.\n").expect("[q]uit").press(key).finish()
    [kept] = cli("list", "--json").json
    assert (kept["body"], kept["evidence"], bool(kept["triggers"])) == ("Only pnpm.", "approved", has_trigger)
    assert cli("review", "--json").json == []


def test_a_lesson_that_was_dropped_in_the_conversation_comes_back_as_it_was(cli, scope):
    waiting = candidate(scope, "lint-first", reason="You decide.", reason_code="yours-to-keep")
    seen = fingerprint(question_about(scope.store.connection, waiting.id).text)
    assert settle(scope.store, Answer(waiting.id, seen, keeps=False)).outcome == "dropped"
    cli("review", "reject", waiting.id, "--undo")
    assert scope.store.candidates.get(waiting.id) == waiting


def test_ctrl_c_leaves_the_inbox_with_nothing_decided(scope, terminal):
    candidate(scope, "lint-first")
    terminal("seasoned", "review").expect("[q]uit").press("\x03").finish(130)
    assert states(scope) == {"lint-first": "review"}


def test_a_key_does_not_release_what_was_quarantined_while_it_was_read(scope, terminal):
    waiting = candidate(scope, "lint-first", state="waiting")
    inbox = terminal("seasoned", "review").expect("[q]uit")
    scope.store.candidates.update(waiting.id, state="quarantined")
    inbox.press("k").expect("has changed").expect("[q]uit").press("q").finish()
    assert states(scope) == {"lint-first": "quarantined"}


def test_a_candidate_older_than_the_memory_that_it_would_replace_is_refused(cli, scope):
    seed(scope, "lint-first", body="Run flake8.")
    old = candidate(scope, "lint-first", action="edit", replaces=["lint-first"])
    cli("pin", "lint-first")
    assert "Outdated" not in cli("review", "show", old.id).out
    newer = seed(scope, "lint-first", body="Run ruff.", evidence="replayed")
    assert "Outdated" in cli("review", "show", old.id).out
    assert "older than today's text" in cli("review", "approve", old.id, status=1).err
    cli("rollback", newer.id)
    cli("review", "approve", old.id)
    assert states(scope) == {"lint-first": "released"}


def test_a_name_stands_for_an_id_only_where_it_is_unambiguous(cli, scope):
    first, second = candidate(scope, "lint-first"), candidate(scope, "lint-first", "Run ruff.")
    assert f"{second.id} or {first.id}" in cli("review", "approve", "lint-first", status=1).err
    cli("review", "reject", first.id)
    assert cli("review", "approve", "lint-first", "--json").json["candidate"] == second.id
    assert "+Run ruff." in cli("diff", "lint-first").out
    edit = seed(scope, "lint-first", body="Run it twice.")
    assert edit.id in cli("rollback", "lint-first", status=1).err
    cli("rollback", edit.id)
    cli("rollback", "lint-first")
    assert cli("list", "--json").json == []
    assert "rolled back already" in cli("rollback", "lint-first", status=1).err


def test_a_restored_release_is_in_effect_again_and_can_be_rolled_back_again(cli, scope):
    first = seed(scope, "lint-first")
    undo = cli("rollback", first.id, "--reason", "Too slow.", "--json").json["id"]
    assert f"Restore {first.id} (Add “Do it.”): Needed." in cli("rollback", undo, "--reason", "Needed.").out
    assert [bool(each["rolled_back_by"]) for each in cli("log", "--json").json] == [False, True, False]
    assert "rolled back" not in cli("log").out.splitlines()[-1]
    assert f"Roll back {first.id} (Add “Do it.”)\n" in cli("rollback", "lint-first").out
    log = cli("log", "--json").json
    assert log[-1]["rolled_back_by"] == log[0]["id"] and cli("list", "--json").json == []
    assert f"rolled back already, by {log[0]['id']}" in cli("rollback", first.id, status=1).err


def test_a_place_in_the_list_is_not_taken_for_an_id_and_why_takes_an_id(cli, scope):
    candidate = propose(scope, id="2f5ca0000000", state="review")
    assert "place in a list" in cli("review", "approve", "2", status=1).err
    assert candidate.subject in cli("why", candidate.id).out


def test_why_takes_the_start_of_an_id_unless_that_is_a_name(cli, scope):
    first = candidate(scope, "first", id="add100000000")
    candidate(scope, "second", id="add200000000")
    for start in ("add1", "ADD10000", first.id):
        assert cli("why", start, "--json").json["name"] == "first"
    assert "More than one" in cli("why", "add", status=1).err
    seed(scope, "add")
    assert cli("why", "add", "--json").json["name"] == "add"


def test_a_reason_with_brackets_garbles_no_later_title(cli, scope):
    first = latest = seed(scope, "lint-first").id
    reasons = ["broke prices (see #12) again", "Roll back x (y", "no) :(", ""]
    for reason in reasons:
        latest = cli("rollback", latest, "--reason", reason, "--json").json["id"]
    titles = [line.rpartition("  (")[0] for line in cli("log").out.splitlines()[-2::-1]]
    assert titles == [
        f"{verb} {first} (Add “Do it.”)" + f": {reason}" * bool(reason)
        for verb, reason in zip(["Roll back", "Restore"] * 2, reasons, strict=True)
    ]


def test_a_rejection_shows_its_reason_and_is_undone_with_its_warning(cli, scope):
    held = candidate(scope, "odd", state="quarantined", reason="It cheats.")
    assert "not rejected" in cli("review", "reject", held.id, "--undo", status=1).err
    cli("review", "reject", held.id, "--reason", "Too vague.")
    assert "Too vague." in cli("review", "--rejected").out and "Too vague." in cli("why", "odd").out
    cli("review", "reject", held.id, "--undo")
    assert scope.store.candidates.get(held.id) == held


def test_keeping_all_leaves_what_has_a_warning_or_displaces_a_lesson(cli, scope, terminal):
    seed(scope, "old")
    candidate(scope, "plain", reason_code="yours-to-keep")
    for code in ("doubtful", "needs-a-person", "no-gain", ""):
        candidate(scope, f"x{code}", reason_code=code)
    candidate(scope, "held", state="quarantined", reason_code="yours-to-keep")
    candidate(scope, "newer", replaces=["old"], reason_code="yours-to-keep")
    assert "Kept 1. Left for you to decide singly: 6." in cli("review", "approve", "--all").out

    for name in ("first", "second"):
        candidate(scope, name, reason_code="yours-to-keep", rank=-1)
    inbox = terminal("seasoned", "review").expect("[q]uit").press("e").expect("Keep these 2?").type("\n")
    inbox.expect("3 of 8").expect("[q]uit").press("q").finish()
    assert {each["name"] for each in cli("list", "--json").json} == {"old", "plain", "first", "second"}


def test_a_tip_that_is_kept_without_its_trigger_goes_into_the_briefing(cli, scope):
    trigger = {"at": "after", "command": "make test"}
    tip = Memory(name="env", kind="tip", description="", body="Set APP_ENV.", triggers=[trigger])
    cli("review", "approve", candidate(scope, "env", memory=tip).id, "--no-trigger", "--everywhere")
    [kept] = cli("list", "--json").json
    assert (kept["kind"], kept["triggers"], kept["shared"]) == ("principle", [], True)
    assert "make test" in kept["body"] and "Set APP_ENV." in kept["body"]


def test_why_numbers_each_quotation_and_shows_its_place_after_the_transcript_is_gone(cli, history, read):
    for day in range(3):
        history.add(f"add page {day}", fails("make lint", "E501 line too long"), f"lint fails, take {day}", ran("ls"))
    [found] = read(lesson("Lint before you finish.", "lint fails", "E501"))
    cli("review", "approve", found["id"])
    shutil.rmtree(history.folder)
    shown = cli("why", found["name"]).out
    assert "You said it in 3 conversations." in shown and "Its error came in 3 conversations." in shown
    number = re.search(r"take 1”\s+2026-03-0\d\[(\d)\]", shown)[1]
    place = " ".join(cli("why", found["name"], "--quote", number).out.split())
    assert "You add page 1 shell make lint E501 line too long > You lint fails, take 1 shell ls" in place
    assert "It has 6 quotations" in cli("why", found["name"], "--quote", 7, status=1).err
