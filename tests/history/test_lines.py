import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

from seasoned.base.redact import safe_clip
from seasoned.base.shell import is_commit, simple_commands
from seasoned.memory.recall.due import runs_in


@pytest.mark.parametrize(
    ("line", "commands"),
    [
        ("cd a && make 2>&1 | tail -5; echo 'x; y' # z", [["cd", "a"], ["make"], ["tail", "-5"], ["echo", "x; y"]]),
        ("cat > f <<'EOF'\ngit commit\nit's\nEOF\nls \\\n -l", [["cat"], ["ls", "-l"]]),
        ('if a; then (b "$(c; d)"); fi', [["a"], ["b", "$(c; d)"]]),
        ("echo 'unclosed", [["echo", "unclosed"]]),
    ],
)
def test_a_line_is_split_as_the_shell_would(line, commands):
    assert simple_commands(line) == commands


@given(st.lists(st.text(), max_size=5), st.text("a '\"\\$()`<>|&;#\n"))
def test_quoted_words_come_back_and_no_line_raises(words, noise):
    assert simple_commands(shlex.join(["run", *words])) == [["run", *words]]
    assert all(simple_commands(noise))


def test_commands_are_matched_by_their_words():
    assert runs_in("npm test", "bash -lc 'timeout 60 npm test -- x'") and not runs_in("npm test", "npm testing")
    assert runs_in("HUSKY=0", "HUSKY=0 git commit") and not runs_in("HUSKY=0", "HUSKY=1 git commit")
    assert is_commit("git -C a commit -m x") and not is_commit("git log --grep commit")


@pytest.mark.parametrize(
    "secret",
    [
        "DB_PASSWORD=Zq7xT9vB2nK4",
        "Authorization: Bearer " + "Zq7xT9vB2nK4" * 300,
        "-----BEGIN PRIVATE KEY-----\n" + ("Zq7xT9vB" * 8 + "\n") * 60 + "-----END PRIVATE KEY-----",
    ],
    ids=["short", "long", "lines"],
)
@given(before=st.integers(0, 400), after=st.integers(0, 800), at_end=st.booleans())
def test_a_cut_never_exposes_part_of_a_secret(secret, before, after, at_end):
    filler = "word " * 6000
    text = f"{filler}\n{secret}\n{filler[:after]}" if at_end else f"{filler[:before]}\n{secret}\n{filler}"
    kept = safe_clip(text, 900)
    assert "xT9v" not in kept and len(kept) <= 900
