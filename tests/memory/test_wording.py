"""A short lesson as a memory."""

import random

import pytest

from seasoned.memory.portable import memory_in, portable_text
from seasoned.memory.recall.lesson_text import lesson_text
from seasoned.memory.skill_file import parse_skill, spec_problems
from seasoned.memory.wording import memory_for


@pytest.mark.parametrize(
    ("text", "topic"),
    [
        ("Never run `make lint` twice.", "about-make-lint"),
        ("提交之前先运行 `pnpm test`。", "about-pnpm-test"),
        ("中文 README 也要更新。", "lesson"),
        ("Never use pnpm.", "lesson"),
        ("The sources of git are in `/Users/ann/git`.", "lesson"),
    ],
)
def test_a_name_gives_the_topic_and_takes_no_side(text, topic):
    assert memory_for(text, ()).name.rpartition("-")[0] == topic


def test_any_text_gets_a_valid_free_name_and_reaches_the_agent_once():
    chance, taken = random.Random(1), set()
    for _ in range(300):
        text = "".join(chance.choices(["`", " ", "-", "a", "É", "中", "9", "x" * 40, "/", "."], k=12)).strip() + "z"
        for _ in range(2):
            memory = memory_for(text, taken, has_room=chance.random() < 0.5)
            assert memory.name not in taken
            assert not spec_problems(memory)
            assert lesson_text(memory.description, memory.body) == text
            taken.add(memory.name)


def test_a_teammates_host_shows_an_exported_rule_whole(scope):
    memory = memory_for("Never call `console.log` in `src/`. Use the logger, which redacts.", ())
    exported = parse_skill(portable_text(scope, memory), memory.name)
    assert exported.description == memory.body
    assert memory_in(exported) == memory
