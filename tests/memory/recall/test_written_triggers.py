from hypothesis import given
from hypothesis import strategies as st

from seasoned.memory.recall.written_triggers import as_written, from_written
from seasoned.memory.store.trigger import checked_triggers, triggers_from_flags

FLAGS = [
    {"after": "gh pr create"},
    {"error": "no settings", "directory": "web"},
    {"tool": "mcp__db__query", "when": "always"},
    {"for": "migrations/**"},
    {"before": "git push", "require": "make lint", "if_changed": "*.go", "unless": "--tags"},
    {"before_editing": "app/", "adding": "print("},
    {"finish_with": "make"},
    {"finish_changing": "CHANGELOG.md"},
]


@given(st.lists(st.sampled_from(FLAGS), max_size=6), st.booleans())
def test_any_triggers_come_back_from_their_written_form(chosen, brief):
    triggers = [each for flags in chosen for each in triggers_from_flags(flags)]
    written = as_written([each.model_dump() for each in triggers], brief)
    back = checked_triggers(from_written(written["trigger"], written["due"]))
    assert sorted(map(repr, back)) == sorted(map(repr, triggers))
