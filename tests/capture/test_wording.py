import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

from seasoned.base.redact import safe_clip
from seasoned.base.shell import is_commit, matches, simple_commands
from seasoned.capture.prompt_kinds import is_correction, is_new_request

CORRECTIONS = """No, use pnpm
no - the tests live in tests/unit
Don’t edit generated files
That's not what I asked for
Actually, use uv instead of pip
We use ruff here, not black
I told you to leave the lock file alone
You forgot the migration
Stop using sudo
Wrong file. It is in src/
不对，应该用 pnpm"""
REQUESTS = """No
No, thanks
No, that's all for now
No, I don't have Docker installed
No problem, go on
Don't forget the changelog
Never mind
Stop the dev server
Nothing is printed when I run it
Now make the parser use regexes instead of split
Why does the build not work?
Revert commit abc123
Wrong passwords should give a 401
No, that's perfect. Now add the footer
不对称加密的示例也写一个"""
FOLLOW_UPS = """tests still fail
lint is failing
yes
option 2
2, but keep the header row
also update the docs
update the changelog
commit it
ok, let's open a PR
Make it shorter
Add a test for that
The export has no header row
Fix the quoting in the csv export
Traceback (most recent call last): KeyError in invoices.py
why did you pick semicolons?
/simplify
sigue fallando
还是不行"""
NEW_REQUESTS = """Thanks. Now rename the billing module
Add a flag that prints the version
Can you upgrade Django?
How does the session cookie expire?
The login form crashes in Safari on submit
Unrelated: is the export slow?
No, that's perfect. Now add the footer
Añade un modo oscuro al panel de ajustes
给登录页面加上验证码"""


def test_corrections_are_told_from_requests():
    assert [text for text in CORRECTIONS.splitlines() if not is_correction(text)] == []
    assert [text for text in REQUESTS.splitlines() if is_correction(text)] == []
    assert not is_correction("Use pathlib instead of os.path in utils.py", task_is_over=True)


def test_follow_ups_are_told_from_new_requests():
    work = ("Add a CSV export to the orders page\norders/export.py", "The export is in place, with a header row.")
    assert [text for text in FOLLOW_UPS.splitlines() if is_new_request(text, *work)] == []
    assert [text for text in NEW_REQUESTS.splitlines() if not is_new_request(text, *work)] == []


@pytest.mark.parametrize("rule", ["use pnpm here", "Use pnpm here.", "We always use uv run in this repo, thanks"])
def test_a_rule_for_this_project_is_a_correction_even_after_the_task(rule):
    assert is_correction(rule, task_is_over=True)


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
    assert matches("npm test", "bash -lc 'timeout 60 npm test -- x'") and not matches("npm test", "npm testing")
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
