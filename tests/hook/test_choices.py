"""The user's reply to a numbered question."""

import random

import pytest

from seasoned.hook.choices import choices_in, looks_like_a_reply


def read(line, leaving=()):
    """Of the lessons 1 to 3, the second is personal. `k` is kept, `e` kept everywhere, `d` dropped."""
    choices = choices_in(line, [1, 2, 3], {2}, set(leaving))
    letters = {(True, False): "k", (True, True): "e", (False, False): "d"}
    return choices and "".join(letters.get(choices.get(number, ())[:2], "-") for number in (1, 2, 3))


@pytest.mark.parametrize(
    ("line", "meant"),
    [
        ("keep 1 3", "k-k"),
        ("`Keep 1, and #3.`", "k-k"),
        ("keep 1 - 2; drop 3", "kkd"),
        ("keep 1，3。", "k-k"),
        ("keep all", "kkk"),
        ("keep all but 2", "k-k"),
        ("keep all, drop 2", "kdk"),
        ("keep 2, drop the rest", "dkd"),
        ("keep 1 everywhere, keep 3", "e-k"),
        ("keep all everywhere", "kek"),
        ("keep 1 without the trigger everywhere, drop 2", "ed-"),
        ("keep 1, drop 1", None),
        ("keep 1 if you think so", None),
        ("don't keep 1", None),
        ("keep all?", None),
        ("drop all tables", None),
        ("", None),
    ],
)
def test_only_a_whole_reply_decides(line, meant):
    assert read(line) == meant


def test_all_agrees_to_a_withdrawal_among_new_lessons():
    lines = ("keep all", "keep all, keep 3", "keep all but 3", "withdraw all")
    assert [read(line, [3]) for line in lines] == ["kkd", "kkk", "kk-", "--d"]
    assert read("keep all", [1, 2, 3]) == "kkk"


def test_an_ordinary_request_is_not_taken_for_a_mistyped_reply():
    assert not any(map(looks_like_a_reply, ["keep going", "Drop the table", "keep it simple", "fix 1"]))
    assert all(map(looks_like_a_reply, ["keep 1 or 2", "keep all of these"]))


def test_no_line_keeps_a_lesson_without_saying_keep():
    chance, words = random.Random(1), ["keep", "drop", "all", "but", "1", "2-3", "9" * 30, "²", "everywhere", ",", "-"]
    for _ in range(2000):
        line = " ".join(chance.choices(words, k=chance.randint(1, 5)))
        assert "keep" in line or not set(read(line) or "") & set("ke")
