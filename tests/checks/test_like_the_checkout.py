"""A check gets the verdict that it would get in the checkout, or `unknown` if it needs what the sandbox withholds."""

import os
import random
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from seasoned.checks.sandbox import likeness, repository
from seasoned.memory.store.store import Scope
from tests.support.product import configure
from tests.support.repos import commit, git, make_repo, write_files
from tests.support.work import FIX, TEST, verify

pytestmark = pytest.mark.usefixtures("sandbox")

LAYOUTS = ["overlay", "copy", "relocated"]
OLD_BUBBLEWRAP = '#!/bin/sh\ncase " $* " in *" --overlay-src "*) exit 1;; esac\nexec {} "$@"\n'
VALUE = "correct-horse-battery"

# Each change to a checkout, with checks that tell whether it was made.
CHANGES = {
    "echo 'more ' >> a.txt": ["git diff --check", "git diff --exit-code", "git diff --name-only | grep -q a.txt"],
    "echo staged >> b.txt && git add b.txt": ["git diff --cached --quiet", "git show :b.txt | grep -q staged"],
    "echo new > new.txt": ['test -z "$(git status --porcelain)"', "git ls-files --others | grep -q new.txt"],
    "echo soon > soon.txt && git add -N soon.txt": ["git ls-files --error-unmatch soon.txt"],
    "rm c.txt": ["git ls-files --deleted | grep -q c.txt"],
    "echo ERROR > run.log": ["! grep -q ERROR run.log", "! grep -rq ERROR --include='*.log' ."],
    "mkdir gen && echo 'X = 1' > gen/made.py": ["python -B -c 'import gen.made'"],
    'echo x > mine.tmp && echo mine.tmp >> "$(git rev-parse --git-path info/exclude)"': [
        "git check-ignore -q mine.tmp"
    ],
    "mkdir -p ~/.config/git && echo '*.swp' > ~/.config/git/ignore": ["git check-ignore -q a.swp"],
    "git config --global core.whitespace tab-in-indent": ["git config core.whitespace | grep -q tab"],
    "git tag -a v1 -m One": ["git describe | grep -q v1", "git rev-parse -q --verify v1"],
    "git switch -qc topic": [
        'test "$(git branch --show-current)" = topic',
        "git show-ref -q --verify refs/heads/topic",
    ],
    "echo 2 > d.txt && git commit -qm Second d.txt": ["git log --format=%s | grep -q Second", "git diff --quiet HEAD~"],
    "echo kept >> e.txt && git stash -q -- e.txt": [
        "git stash list | grep -q .",
        "git show stash:e.txt | grep -q kept",
    ],
    "git remote add up https://example.invalid/a.git && git update-ref refs/remotes/up/main HEAD": [
        "git remote get-url up | grep -q invalid",
        "git rev-parse -q --verify up/main",
    ],
    "git -c protocol.file.allow=always submodule -q add ../library lib && echo more >> lib/lib.txt": [
        "git submodule status | grep -q lib",
        "git -C lib log --format=%s | grep -q Start && ! git -C lib diff --quiet",
    ],
    "git init -q inner": ['test "$(git -C inner rev-parse --show-toplevel)" = "$PWD/inner"'],
    "git worktree add -q --detach ../another": ["git worktree list | grep -q another"],
    "chmod 755 f.txt": ["test -x f.txt", "git diff --summary | grep -q 'mode change'"],
    "chmod 600 g.txt": ["ls -l g.txt | grep -q '^-rw-------'"],
    "touch -t 200101010000 h.txt": ["find h.txt -mtime +999 | grep -q h"],
    "mkdir empty": ["test -d empty"],
    'ln -s a.txt near && ln -s "$PWD/b.txt" far && ln -s gone dangling': [
        "test -L near && cmp near a.txt && cmp far b.txt",
        "test -L dangling && test ! -e dangling",
    ],
    f"echo TOKEN={VALUE} > .env": ["test -s .env"],
}


@pytest.fixture
def use_layout(tmp_path, monkeypatch):
    def use(layout):
        configure(sandbox={"relocate": layout == "relocated"})
        if layout == "copy" and sys.platform == "linux":
            write_files(tmp_path, {"old/bwrap": OLD_BUBBLEWRAP.format(shutil.which("bwrap"))})
            (tmp_path / "old/bwrap").chmod(0o755)
            monkeypatch.setenv("PATH", f"{tmp_path / 'old'}{os.pathsep}{os.environ['PATH']}")

    return use


def in_checkout(folder, line):
    return "failed" if subprocess.run(["bash", "-c", line], cwd=folder, capture_output=True).returncode else "passed"


def verdicts(scope, lines):
    results = [each for at in range(0, len(lines), 20) for each in verify(scope, *lines[at : at + 20]).results]
    return {line: result.verdict for line, result in zip(lines, results, strict=True)}


@pytest.mark.parametrize("seed", range(int(os.environ.get("SEASONED_TEST_SEEDS", len(LAYOUTS)))))
def test_every_verdict_is_the_checkouts(seed, tmp_path, use_layout, monkeypatch):
    """Each pair of seeds makes every change once, so each check is seen both passing and failing."""
    monkeypatch.setattr("seasoned.checks.verify._compared", lambda _, __, ___, results: (results, None))  # for speed
    use_layout(LAYOUTS[seed % 3])
    chance = random.Random(seed // 2)
    write_files(Path.home(), {".gitconfig": "[user]\nname = Test\nemail = test@example.invalid\n"})
    make_repo(tmp_path / "library", {"lib.txt": "lib\n"})
    files = {f"{name}.txt": f"{name}\n" for name in "abcdefgh"} | {".gitignore": "*.log\ngen/\n.env\n"}
    folder = make_repo(tmp_path / "my 项目", files)
    if (chance.random() < 0.5) == seed % 2:
        git(folder, "worktree", "add", "-q", str(folder := tmp_path / "linked"))
    shuffled = chance.sample(list(CHANGES), len(CHANGES))
    for change in sorted(shuffled, key=lambda each: "add -N" in each):  # git stashes nothing after that
        if (chance.random() < 0.5) == seed % 2:
            assert in_checkout(folder, change) == "passed", change
    lines = [line for checks in CHANGES.values() for line in checks]
    found = verdicts(Scope.open(folder), lines)
    assert found == {line: in_checkout(folder, line) for line in lines}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_check_that_uses_what_is_withheld_is_unknown_however_it_ends(
    scope, repo, tmp_path, use_layout, monkeypatch, layout
):
    use_layout(layout)
    configure(sandbox={"relocate": layout == "relocated"}, capture={"exclude": ["private"]})
    quiet = "import os\nassert not os.path.exists('.env') or 'TOKEN' not in open('.env').read()"
    commit(
        repo,
        FIX
        | {".gitignore": ".env\nlocal.ini\n.npmrc\n.shared\n__pycache__/\n", "quiet.py": quiet, "old.tfvars": VALUE},
    )
    git(repo, "rm", "-q", "old.tfvars")
    commit(repo, {})
    git(tmp_path, "clone", "-q", "--bare", str(repo), "remote.git")
    git(repo, "remote", "add", "near", str(tmp_path / "remote.git"))
    git(repo, "remote", "add", "origin", f"https://me:{VALUE}@example.invalid/a.git")
    write_files(repo, {".env": f"TOKEN={VALUE}", "private/a.txt": VALUE, "local.ini": f"DB_PASSWORD={VALUE}1"})
    write_files(repo, {".npmrc": f"fund=false\n//example.invalid/:_authToken={VALUE}\n"})
    write_files(tmp_path, {"outside/a.txt": VALUE})
    for name in ("link", ".shared"):
        (repo / name).symlink_to(tmp_path / "outside")
    monkeypatch.setenv("APP_MODE", VALUE)
    unknown = [
        *(f"! grep -qs horse {path}" for path in (".env", "private/a.txt", "local.ini", "link/a.txt", "../outside/*")),
        "! grep -qs horse .shared/a.txt",
        *("python quiet.py", "! git show HEAD~:old.tfvars 2>&1 | grep -q horse", 'test -z "$APP_MODE"'),
        *("! git ls-remote --exit-code near main 2>/dev/null", "! git remote -v | grep -q horse"),
        "(cat .env local.ini .npmrc private/* .git/config; git cat-file --batch-all-objects --batch)|rev|grep esroh",
    ]
    true = [
        TEST,
        "test -f .env && test -d .shared && test -f private/a.txt",
        "git show HEAD~:calc.py | grep -q add",
        "grep -q fund .npmrc",
    ]
    results = verify(scope, *unknown, *true).results
    assert {each.check.run: each.verdict for each in results} == dict.fromkeys(unknown, "unknown") | dict.fromkeys(
        true, "passed"
    )
    assert all("seasoned trust" in each.evidence for each in results[: len(unknown)])
    assert not any(text in each.evidence for each in results for text in (VALUE, VALUE[::-1]))


@pytest.mark.parametrize("layout", ["overlay", "relocated"])
def test_bytecode_from_before_an_edit_is_not_run(scope, repo, use_layout, layout):
    use_layout(layout)
    os.utime(repo / "calc.py", (5, 5.1))
    assert in_checkout(repo, TEST) == "failed"
    os.utime(next(repo.glob("__pycache__/calc*")), (5, 5.2))
    write_files(repo, FIX)
    os.utime(repo / "calc.py", (5, 5.3))
    assert verify(scope, TEST).verdict == "passed"


def test_a_damaged_history_and_odd_words_keep_no_other_check_from_running(scope, repo):
    write_files(repo, FIX | {".git/refs/heads/broken": "1" * 40, "real/a": ""})
    (repo / "link").symlink_to("real")
    odd = [f"{TEST} link/a ':(top' .git/HEAD {'x/' * 3000} '[' ~nobody/x", "git log | grep -q Start"]
    assert list(verdicts(scope, odd).values()) == ["passed", "unknown"]


def test_what_is_too_large_to_copy_gives_unknown_to_the_checks_that_use_it(scope, repo, use_layout, monkeypatch):
    use_layout("relocated")
    monkeypatch.setattr(likeness, "MOST_COPIED_FILES", 1)
    monkeypatch.setattr(repository, "LARGEST_FILTERED_KB", 0)
    commit(repo, FIX | {".gitignore": "data\ntarget\n", "test.key": VALUE})
    write_files(repo, dict.fromkeys(["data/a", "data/b", "target/CACHEDIR.TAG", "target/app"], "ERROR"))
    unknown = ["! grep -q ERROR data/a", "test ! -e target/app", "! ls target | grep -q app", "git log | grep -q Start"]
    passed = [f"sleep 1.2 && {TEST}", "test -f data/b", "touch target/app && test -f target/app"]
    assert verdicts(scope, unknown + passed) == dict.fromkeys(unknown, "unknown") | dict.fromkeys(passed, "passed")


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_check_changes_nothing_in_the_checkout_or_its_repository(scope, repo, use_layout, layout):
    def state():
        return {path: path.read_bytes() for path in repo.rglob("*") if path.is_file()}

    use_layout(layout)
    write_files(repo, {"__pycache__/a": "ignored"})
    before = state()
    line = (
        "echo x > calc.py && rm -r __pycache__ && git commit -qam Mine && git tag v9 && git gc -q && git diff --quiet"
    )
    assert verify(scope, line).verdict == "passed" and state() == before
