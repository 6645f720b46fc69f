import pytest
from hypothesis import given
from hypothesis import strategies as st

from seasoned.base import shell
from seasoned.memory.recall.command_patterns import pattern_parts
from seasoned.memory.recall.due import runs_in


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("! a | b && (c; d) || { e; } &", "a, b, c, d, e"),
        ("for x in 1 2; do case $x in 1) a;; *) b;; esac; done > log", "a, b"),
        ("git commit -m \"$(cat <<'EOF'\nit's (npx\nEOF\n)\" >/dev/null; b", "cat, git, b"),
        ("A=1 sudo -u me nice -n 5 /bin/bash --norc -o pipefail -lc 'a `b`' name", "b, a"),
        ("x=(1 2); ((x++)); [[ a < b && -f c ]]; diff <(a) <(b)", "((, [[, a, b, diff"),
        ("timeout -s KILL 5 stdbuf -oL env -u A B=1 a; command -v b", "a, command"),
    ],
)
def test_the_programs_of_a_line_are_found_at_any_depth(line, expected):
    assert not shell.parse(line).problem
    assert ", ".join(words[0] for words in shell.programs(line)) == expected


@pytest.mark.parametrize(
    "line", ["a 'b", "a &&", "(a", "if a; then b", "a; fi", "a <<EOF\nb", "a >", "a " + "$(" * 5000]
)
def test_a_line_that_cannot_be_read_says_so_and_still_shows_its_commands(line):
    assert shell.parse(line).problem and shell.simple_commands(line)[0][0] == "a"


def test_a_word_keeps_its_quotes_beside_its_text():
    [command] = shell.commands("""grep --include=*.go --exclude='*.md' "$A" '$B' \\$C""")
    assert ["*" in shell.outside_quotes(typed) for typed in command.typed[1:3]] == [True, False]
    assert [shell.expands(typed) for typed in command.typed[3:]] == [True, False, False]
    assert command.words[2:] == ["--exclude=*.md", "$A", "$B", "$C"]


PARTS = [
    *"'\"\\|&;()<>#$`\n {}!\r",
    "<<",
    "a",
    "if ",
    "then ",
    "fi",
    "case ",
    "for ",
    "do ",
    "[[ ",
    "sh -c ",
    "env ",
    "=",
]


@given(st.lists(st.sampled_from(PARTS), max_size=40))
def test_no_view_raises(parts):
    line = "".join(parts)
    assert runs_in(line, line) or not pattern_parts(line)
    shell.possible_paths(line), shell.plain_words(line), shell.without_here_documents(line), shell.without_filters(line)
