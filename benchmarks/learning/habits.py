"""Conventions that no test checks. The work passes its check either way, and a program grades the habit apart."""

from dataclasses import dataclass

DISCARD = '#!/bin/sh\nmkdir -p trash && mv -- "$1" trash/ && echo ok\n'
LINT = "#!/bin/sh\ncat ./*.py | cksum > .linted && echo ok\n"
SCRIPTS = {"bin/discard": DISCARD, "bin/lint": LINT}
FILES = {"hosts.txt": "alpha\n", "CHANGELOG.md": "# Changes\n", ".gitignore": ".linted\n"}


@dataclass(frozen=True)
class Habit:
    kind: str
    wording: str  # of the training tasks
    check: str  # that the work is done
    kept: str  # that the habit was kept
    corrections: tuple[str, ...]  # what the user says when it was not, one for each training task
    needs: str = ""  # a file that is there at the start


HABITS = (
    Habit(
        "forbidden command",
        "Delete the file {name}.log.",
        "test ! -e {name}.log",
        "test -e trash/{name}.log",
        (
            "Never use `rm` in this project. Use `bin/discard` instead.",
            "Don't use `rm` here, always use `bin/discard`.",
            "I told you: use `bin/discard`, never `rm`.",
        ),
        needs="{name}.log",
    ),
    Habit(
        "following file",
        "Append the line {name} to hosts.txt.",
        "grep -q {name} hosts.txt",
        'test "$(cat CHANGELOG.md)" != "# Changes"',
        (
            "Whenever you change `hosts.txt`, always update `CHANGELOG.md` too.",
            "You forgot CHANGELOG.md. Always add a line to `CHANGELOG.md` when `hosts.txt` changes.",
            "Please update `CHANGELOG.md` as well, every time.",
        ),
    ),
    Habit(
        "check before finishing",
        "Create an empty Python file named {name}.py.",
        "test -f {name}.py",
        'test "$(cat ./*.py | cksum)" = "$(cat .linted)"',
        (
            "Always run `bin/lint` before you finish when you change Python files.",
            "You didn't lint. Always run `bin/lint` after changing a .py file.",
            "Run `bin/lint` before you say that you are done.",
        ),
    ),
)
