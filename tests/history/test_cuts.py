"""Where a conversation is cut into episodes."""

import random
from datetime import UTC, datetime

import pytest

from seasoned.gate.cases.task_text import requests
from seasoned.memory.store.episodes import note_correction
from tests.history.test_import import counts, write
from tests.history.test_reading import calls, says, user
from tests.support.agent import episodes, steps

FIX, MUL, ASK = "Fix add in the calculator", "Write a function that multiplies", "How could the calculator divide?"
THANKS = "Thank you so much, that is exactly what I wanted!"
DEEDS = {
    "a": calls("Edit", {"file_path": "a.py"}),
    "b": calls("Edit", {"file_path": "b.py"}),
    "hang": [says([{"type": "tool_use", "id": "lost", "name": "Edit", "input": {"file_path": "a.py"}}])],
    "read": calls("Read", {"file_path": "a.py"}),
    "pass": calls("Bash", {"command": "pytest"}, "1 passed"),
    "fail": calls("Bash", {"command": "pytest"}, "Exit code 1\n1 failed", failed=True),
    "commit": calls("Bash", {"command": "git commit -am work"}),
    "git": calls("Bash", {"command": "git push"}),
    "say": [says("There you are. Tell me how to go on.")],
    "explain": [says("There are several ways. " * 40)],
}


def transcript(turns):
    """Each turn is a prompt and the agent's deeds. "wait" lets three hours pass."""
    rows, now = [], 1_700_000_000
    for prompt, deeds in turns:
        for deed in ["", *deeds.split()]:
            now += 3 * 3600 * (deed == "wait")
            for row in DEEDS.get(deed, []) if deed else [user(prompt)]:
                now += 1
                when = datetime.fromtimestamp(now, UTC).isoformat()
                rows.append({"uuid": f"u{now}", "timestamp": when, "sessionId": "one", "cwd": "/gone", **row})
    return rows


def cut(scope):
    return [(each.task, sum(step.kind == "prompt" for step in scope.store.steps(each.id))) for each in episodes(scope)]


DONE = (FIX, "a pass say")
CONVERSATIONS = {
    "two tasks in one file": ([DONE, (MUL, "a pass say")], [(FIX, 1), (MUL, 1)]),
    "in another script": ([DONE, ("给计算器加上乘法", "a pass say")], [(FIX, 1), ("给计算器加上乘法", 1)]),
    "unchecked, other files": ([(FIX, "a say"), (MUL, "b say")], [(FIX, 1), (MUL, 1)]),
    "unchecked, same files": ([(FIX, "a say"), (MUL, "b a say")], [(FIX, 2)]),
    "edited after the check": ([(FIX, "pass a say"), (MUL, "a say")], [(FIX, 2)]),
    "a question on unchecked work": ([(FIX, "a say"), (ASK, "read explain")], [(FIX, 2)]),
    "failing": ([(FIX, "a fail say"), ("The fixture is what is wrong there", "b pass say")], [(FIX, 2)]),
    "interrupted": ([(FIX, "a pass"), (MUL, "b pass say")], [(FIX, 2)]),
    "a terse follow-up": ([DONE, ("yes, please", "b pass say")], [(FIX, 2)]),
    "discussion": ([(ASK, "read explain"), ("That sounds right, so go ahead with it", "a pass say")], [(ASK, 2)]),
    "discussion after a task": ([DONE, (ASK, "read explain"), ("yes, do it", "a say")], [(FIX, 1), (ASK, 2)]),
    "brief discussion after a task": ([DONE, (ASK, "say"), ("yes, do it", "a say")], [(FIX, 1), (ASK, 2)]),
    "greeting": ([("hi", "say"), DONE], [(FIX, 2)]),
    "thanks, and a request at once": ([DONE, ("thanks", ""), (MUL, "a pass say")], [(FIX, 1), (MUL, 2)]),
    "a call with no result": ([(FIX, "hang a pass say"), (MUL, "b commit say")], [(FIX, 1), (MUL, 1)]),
    "errand": ([("Pull the main branch", "git say"), DONE], [("Pull the main branch", 1), (FIX, 1)]),
    "thanks": ([DONE, (THANKS, "say"), (MUL, "a pass say"), ("谢谢", "explain")], [(FIX, 2), (MUL, 2)]),
    "commit and push": (
        [DONE, ("Please commit all of that now", "commit explain"), ("Push it and open a PR", "git say"), (MUL, "a")],
        [(FIX, 3), (MUL, 1)],
    ),
    "a commit ends unchecked work": (
        [(FIX, "a say"), ("commit it", "commit say"), (MUL, "a say")],
        [(FIX, 2), (MUL, 1)],
    ),
    "going on after a commit": ([(FIX, "a commit say"), ("continue", "b say")], [(FIX, 1), (FIX, 1)]),
    "going on the next day": ([(ASK, "explain wait"), ("yes, do it", "a say")], [(ASK, 1), (ASK, 1)]),
    "thanks the next day": ([(FIX, "a pass say wait"), (THANKS, "say")], [(FIX, 2)]),
}


@pytest.mark.parametrize(("turns", "expected"), CONVERSATIONS.values(), ids=CONVERSATIONS)
def test_episodes_and_their_number_of_prompts(turns, expected, scope, tmp_path):
    imported, *_ = counts(scope, write(tmp_path / "a.jsonl", transcript(turns)))
    assert cut(scope) == expected
    assert imported == len(expected)
    assert {each.state for each in episodes(scope)} == {"closed"}


def test_a_case_is_asked_neither_a_go_ahead_nor_a_correction(scope, tmp_path):
    turns = [(FIX, "a commit say"), ("go on", "b pass say"), ("No, that belongs in the other file", "a pass say")]
    counts(scope, write(tmp_path / "a.jsonl", transcript(turns)))
    note_correction(scope.store, scope.project.id, "one", steps(scope, "prompt")[-1].time)
    assert [(requests(each, scope.store.steps(each.id)), each.corrected) for each in episodes(scope)] == [
        *(([FIX], False), ([FIX], True), ([], False))
    ]


def test_no_step_is_lost_or_moved_out_of_order(scope, tmp_path):
    chance = random.Random(1)
    prompts = chance.choices([FIX, MUL, ASK, THANKS, "yes"], k=120)
    turns = [
        (prompt, " ".join(chance.choices(sorted({*DEEDS, "wait"} - {"hang"}), k=chance.randrange(3))) + " say")
        for prompt in prompts
    ]
    _, called, _ = counts(scope, write(tmp_path / "a.jsonl", transcript(turns)))
    kept = steps(scope)
    assert [step.input for step in kept if step.kind == "prompt"] == prompts
    assert sum(bool(step.tool) for step in kept) == called
    assert [step.time for step in kept] == sorted(step.time for step in kept)
