"""Finds the tests and test settings that differ between two snapshots, and lays one's over the other."""

import json
import posixpath
import re
import tomllib
from collections import Counter
from typing import NamedTuple

from seasoned.base.shell import commands
from seasoned.base.shell.check_kinds import line_kind, script_of
from seasoned.checks.inline_tests import (
    may_hold_movable_tests,
    may_hold_tests,
    movable_tests,
    unmovable_test_lines,
    with_tests,
)
from seasoned.checks.masking import only_inspects
from seasoned.checks.recognise import named_paths, package_scripts
from seasoned.checks.sandbox.snapshots import Snapshots
from seasoned.memory.store.records import Check

_TEST_FILE = re.compile(
    r"(?:^|/)(?:[Tt]ests?|spec|e2e|testdata|__tests__|__snapshots__|__mocks__)/"
    r"|(?:^|/)(?:test[_-][^/]*|tests?\.\w+|[^/]*(?:[._-](?:tests?|spec)|\.test-d|[a-z]Tests?)\.\w+|[^/]*\.(?:snap|bats))$"
)
# The files in the last line of this pattern would be imported in place of the test runner, or before it.
_TEST_CONFIG = re.compile(
    r"(?:^|/)(?:conftest\.py|\.?pytest\.(?:ini|toml)|tox\.ini|noxfile\.py|\.coveragerc|\.rspec|phpunit\.xml[\w.]*"
    r"|(?:jest|vitest|ava|playwright|karma|eslint)\.(?:config|conf|setup|workspace)\.\w+|\.(?:mocha|tap|nyc|eslint)rc[\w.]*"
    r"|\.eslintignore|\.?ruff\.toml|\.?mypy\.ini|\.flake8|\.?pylintrc|\.npmrc"
    r"|(?:site|user)customize\.py|(?:_?pytest|pluggy|unittest)(?:/__init__|/__main__)?\.py)$"
)
_RUNS_PYTHON = ("pyproject.toml", "pytest.ini", "setup.cfg", "tox.ini", "Makefile")
_CHECKERS = ("pytest", "tox", "coverage", "ruff", "mypy", "pyright", "pylint", "jest", "mocha", "ava", "eslintConfig")
_CHECK_NAME = re.compile(r"test|check|spec|verif|valid|smoke|lint|grade", re.I)
_ANSWER_NAME = re.compile(r"expected|golden", re.I)
_ASSERTION = re.compile(
    r"\bassert|\bexpect\w*[ (]|\.should\b|\braises\(|\bt\.(?:[a-z]\w+|Error\w*|Fatal\w*)\(|\brequire\.\w+\("
)
_EMPTY_ASSERTION = re.compile(r"\bassert(?:True|\.ok)?[ (]+(?:[Tt]rue|1)\s*(?:$|[,);])|\bor True\b|expect\(true\)")
_COMMENT = re.compile(r"\s*(?:#(?!\[)|//)")
_STRING = re.compile(r""""(?>(?:\\.|[^"\\])*)"|'(?>(?:\\.|[^'\\])*)'""")
# The ways in which test frameworks skip a test. A variable or a parameter that is merely named `skip` is none.
_SKIP = re.compile(
    r"\b(?:pytest|mark|unittest)\.(?:skip\w*|xfail|importorskip|exit)\b|@(?:skip\w*|xfail)\b|\bskipTest\(|\bSkipTest\b"
    r"|\bexpectedFailure\b|\b__test__ = False|collect_ignore|^from (?:pytest|unittest) import .*\b(?:skip|xfail)"
    r"|\b(?:it|test|describe|context|suite|this|t|ctx)(?:\.(?:concurrent|serial|describe))?"
    r"\.(?:skip(?:If)?|only|todo|fixme|failing|fails|Skip(?:f|Now)?)\b|\bx(?:it|test|describe|context)[( ]\"\""
    r"|\b(?:it|test|describe)\(\"\", *\{[^}]*\b(?:skip|todo|only):|#\[(?:ignore|should_panic)|@(?:Disabled|Ignore)\b"
    r"|\[(?:Ignore\b|(?:Fact|Theory)\(Skip)|markTestSkipped|XCTSkip|^\s*(?:skip|pending)[( ]\"\""
    r"|\b(?:sys|os|process)\._?exit\(0?\)|^\s*exit[ (]0"
)
_SKIP_IN_RUBY_OR_BATS = re.compile(r"^\s*(?:skip|pending)\s*$|, (?::skip\b|skip: )")


class TestChanges(NamedTuple):
    paths: list[str]  # every test file and piece of test configuration that differs
    altered: list[str]  # those that change how the tests that were there behave: all but new test files
    weakened: list[str]  # a sentence for each file that plainly asks for less


def is_test_file(path: str) -> bool:
    return bool(_TEST_FILE.search(path) or _TEST_CONFIG.search(path))


def changed_tests(snapshots: Snapshots, before: str, after: str, checks: list[Check]) -> TestChanges:
    changes = TestChanges([], [], [])
    if all(check.file or only_inspects(check.run) for check in checks):
        return changes
    own = {path for check in checks for path in own_files(check)}
    work = {path for check in checks if check.file or only_inspects(check.run) for path in named_paths(check)}
    changed = [path for path in snapshots.changed(before, after) if path not in work]
    for path in changed:
        shared = posixpath.basename(path) in _TEST_SECTIONS
        if not (shared or path in own or is_test_file(path)):
            continue
        old, new = (snapshots.text(tree, path) for tree in (before, after))
        if shared and _test_section(path, old) == _test_section(path, new):
            continue
        changes.paths.append(path)
        if old is not None or shared or _TEST_CONFIG.search(path):
            changes.altered.append(path)
        if old is not None and not shared and (how := _weakening(path, old, new)):
            changes.weakened.append(f"{path} {how}")
    _add_inline_tests(changes, snapshots, before, after, list(filter(is_source_with_tests, changed)))
    return changes


def is_source_with_tests(path: str) -> bool:
    """Whether a file may hold code beside tests that can be laid over another version of that code."""
    return may_hold_movable_tests(path) and not is_test_file(path)


def _add_inline_tests(changes: TestChanges, snapshots: Snapshots, before: str, after: str, paths: list[str]) -> None:
    old, new = ({path: tests_inside(snapshots, tree, path) for path in paths} for tree in (before, after))
    differing = [path for path in paths if old[path] != new[path]]
    changes.paths.extend(differing)
    changes.altered.extend(altered := [path for path in differing if old[path]])
    # Tests move between files with their code, so all files are weighed together.
    if altered and (how := _weakening(altered[0], "".join(old.values()), "".join(new.values()))):
        changes.weakened.append(f"{altered[0]} {how}")


def tests_inside(snapshots: Snapshots, tree: str, path: str) -> str:
    return movable_tests(snapshots.text(tree, path) or "")


def lay_tests(snapshots: Snapshots, base: str, source: str, paths: list[str]) -> str:
    """`base` with the tests at these paths as they are in `source`. A source file keeps its own code."""
    sources = list(filter(is_source_with_tests, paths))
    laid = snapshots.overlay(base, source, [path for path in paths if path not in sources])
    mixed = {
        path: with_tests(code, tests_inside(snapshots, source, path)).encode()
        for path in sources
        if (code := snapshots.text(base, path)) is not None
    }
    return snapshots.with_files(laid, mixed) if mixed else laid


def unmovable_test_changes(snapshots: Snapshots, before: str, after: str, checks: list[Check]) -> dict[str, bool]:
    """The source files in which unmovable inline tests differ, each with whether an old one was edited or removed."""

    def text(tree: str, path: str) -> str:
        return snapshots.text(tree, path) or ""

    if not (lines := [check.run for check in checks if line_kind(check.run) == "test"]):
        return {}
    changes = {}
    for path in snapshots.changed(before, after):
        if may_hold_tests(path) and not is_test_file(path):
            old, new = (Counter(unmovable_test_lines(path, text(tree, path))) for tree in (before, after))
            if old != new:
                changes[path] = bool(old - new)
    # Python's examples are tests only where the project asks for that.
    if changes and not any("doctest" in each for each in [*lines, *(text(before, name) for name in _RUNS_PYTHON)]):
        return {path: was_altered for path, was_altered in changes.items() if not path.endswith(".py")}
    return changes


def own_files(check: Check) -> list[str]:
    """The script that is the check, and the files that hold its right answer."""
    scripts = {posixpath.basename(script_of(command.words) or "") for command in commands(check.run)}
    names = {path: posixpath.basename(path) for path in named_paths(check)}
    return [
        path
        for path, name in names.items()
        if _ANSWER_NAME.search(name) or (name in scripts and _CHECK_NAME.search(name))
    ]


def _weakening(path: str, old: str, new: str | None) -> str | None:
    if new is None:
        return "was deleted"
    skips = [_SKIP, _SKIP_IN_RUBY_OR_BATS] if path.endswith((".rb", ".bats")) else [_SKIP]
    if any(_count(skip, new) > _count(skip, old) for skip in skips):
        return "skips more than it did"
    before, after = (_count(_ASSERTION, text) - _count(_EMPTY_ASSERTION, text) for text in (old, new))
    return "asserts less than it did" if after < before else None


def _count(pattern: re.Pattern[str], text: str) -> int:
    """How many lines of code match. Comments do not count, and strings are emptied first."""
    code = (_STRING.sub('""', line[:1000]) for line in text.splitlines() if not _COMMENT.match(line))
    return sum(bool(pattern.search(line)) for line in code)


def _test_section(path: str, text: str | None) -> object:
    """The part of a general settings file that says how checks run."""
    try:
        return _TEST_SECTIONS[posixpath.basename(path)](text or "") or None
    except (ValueError, TypeError, AttributeError):
        return text


def _in_pyproject(text: str) -> object:
    return {name: table for name, table in tomllib.loads(text).get("tool", {}).items() if name in _CHECKERS}


def _in_package(text: str) -> object:
    scripts = {name: line for name, line in package_scripts(text).items() if _CHECK_NAME.search(name)}
    return scripts | {name: table for name, table in json.loads(text or "{}").items() if name in _CHECKERS}


def _in_setup_cfg(text: str) -> object:
    return [part.strip() for part in re.split(r"(?m)^(?=\[)", text) if re.match(r"\[(?:tool:pytest|flake8|mypy)", part)]


def _in_makefile(text: str) -> object:
    return re.findall(r"(?m)^(?:[\w-]*(?:test|check|lint|verify)[\w-]*\s*:.*(?:\n\t.*)*|\.IGNORE.*)", text)


_TEST_SECTIONS = {
    "pyproject.toml": _in_pyproject,
    "package.json": _in_package,
    "setup.cfg": _in_setup_cfg,
    "Makefile": _in_makefile,
    "GNUmakefile": _in_makefile,
    "makefile": _in_makefile,
}
