"""Finds what the user had to ask for after the agent had finished: fixing a failing check, or updating a file."""

import posixpath
import re
from collections import Counter, defaultdict
from contextlib import suppress
from typing import NamedTuple

from pydantic import ValidationError

from seasoned.base.output import shows_failure
from seasoned.base.shell.check_kinds import CheckKind
from seasoned.base.text import sentences_of
from seasoned.checks.invocation import SOURCE_FILE
from seasoned.lessons.lesson import Lesson, Sighting, spread
from seasoned.lessons.moments import Moment, Thread, Turn
from seasoned.lessons.rule_triggers import CODE_FILES
from seasoned.lessons.shapes import ShapedCommand, commands_in, common_form
from seasoned.lessons.speech import own_words, terms_of
from seasoned.store.trigger import Trigger

LONGEST_REPORT = 200
PASTED_LINES = 5  # pasted output names its check within this many lines
BASE_WEIGHT, WEIGHT_A_SKIP = 0.4, 0.2  # a check counts for more each time that the agent had skipped it
MOST_FILES = 3
SHORTEST_FILE_NAME = 5  # a shorter name may be an ordinary word
# The words by which a user names a check, and the kind of command that runs it.
CHECKS: dict[str, tuple[str, CheckKind]] = {
    "the linter": (r"\w*lint\w*|clippy|ruff|format(?:ting|ter)?|fmt|prettier|格式", "lint"),
    "the type check": (r"type[ -]?check\w*|type errors?|tsc|mypy|pyright|类型", "lint"),
    "the build": (r"build|compil\w+|编译|构建|打包", "build"),
    "the tests": (r"tests?|pytest|specs?|测试|单测", "test"),
}
TYPE_CHECKER = re.compile(r"type|tsc|mypy|pyright")
FORMATTER = re.compile(r"fmt|format|prettier|black")
_FAILS = r"fail\w*|br(?:eak|oke)\w*|red|errors?|issues|warnings|complain\w*|(?:not|n't) (?:pass|work|green)\w*"
_FAILS_IN_CHINESE = r"失败|报错|不过|不通过|没过|挂了|错误|警告"
REPORTS = {
    name: re.compile(
        rf"(?ia)\b(?:{words})\b(?:\W+\w+){{0,3}}?\W+(?:{_FAILS})\b|\b(?:fix|failing|broken"
        rf"|broke)(?:\W+\w+){{0,2}}?\W+(?:{words})\b"
        rf"|(?:does ?n[o']t|won't|fails to) (?:{words})\b|(?:{words}).{{0,8}}(?:{_FAILS_IN_CHINESE})"
    )
    for name, (words, _) in CHECKS.items()
}
ASKS_FOR_ONE = re.compile(r"(?i)\b(?:add|write|create|craft|if|whether|should|when)\b|添加|写")
DOCUMENTS = re.compile(r"(?i)\b(?:docs?|documentation|readme)\b|文档")
DOCUMENT_FILE = re.compile(r"(?i)\.(?:mdx?|rst|txt|adoc)$")


class _ReportedCheck(NamedTuple):
    check: str  # a key of CHECKS
    quote: str
    is_pasted: bool  # the quotation is a program's output, and not the user's words


class _NamedFiles(NamedTuple):
    subject: str  # a file's path, or "documentation"
    sentence: str
    paths: list[str]


def reported_checks(threads: list[Thread]) -> list[Lesson]:
    """Checks that the user reported as failing in several conversations, and that the agent had left out."""
    sightings: dict[str, list[Sighting]] = defaultdict(list)
    answers: dict[str, list[tuple[str, ShapedCommand]]] = defaultdict(list)
    skipped: Counter[str] = Counter()
    for thread in threads:
        unchecked: set[str] = set()  # the checks that have not run since the last edit
        for turn in thread.turns:
            if report := _report_in(turn):
                name, quote, is_pasted = report
                # Output may be pasted for any reason, so it counts only where the agent had skipped the check.
                if not is_pasted or name in unchecked:
                    sightings[name].append(Sighting(thread.conversation, turn.prompt.time, quote))
                    answers[name] += [(thread.conversation, each) for each in _checks_run(turn.work, name)]
                    if name in unchecked:
                        skipped[name] += 1
            for moment in turn.work:
                if moment.kind == "edit":
                    unchecked = set(CHECKS)
                elif moment.kind == "shell" and not moment.failed:
                    unchecked = {name for name in unchecked if not _checks_run([moment], name)}
    lessons = []
    for name in sorted(skipped):
        if spread(sightings[name]) >= 2 and answers[name]:
            shape = _usual_shape(answers[name], sightings[name])
            command = common_form([each for _, each in answers[name] if each.shape == shape]).removesuffix(" …")
            text = f"Run `{command}` before you say that you are done, and fix what it reports."
            weight = min(1.0, BASE_WEIGHT + WEIGHT_A_SKIP * skipped[name])
            gist = f"{shape} before"
            lessons.append(Lesson("check", name, text, sightings[name], gist=gist, weight=weight, remedy=[command]))
            with suppress(ValidationError):  # a command that cannot be matched gets no trigger
                runs = shape if "…" in command else command
                lessons[-1].possible_dues = [Trigger(at="finish", require=runs, if_changed=CODE_FILES)]
    return lessons


def _usual_shape(answers: list[tuple[str, ShapedCommand]], reports: list[Sighting]) -> str:
    """The command that the agent ran in most conversations after a report, or that the reports name."""
    shapes = Counter(shape for _, shape in {(conversation, each.shape) for conversation, each in answers})
    return max(sorted(shapes), key=lambda shape: shapes[shape] + sum(shape in each.quote for each in reports))


def forgotten_files(threads: list[Thread]) -> list[Lesson]:
    """Files that the user asks to have updated, as an afterthought to other work."""
    asked: dict[str, list[Sighting]] = defaultdict(list)
    afterthoughts: dict[str, set[str]] = defaultdict(set)
    files: dict[str, Counter[str]] = defaultdict(Counter)
    for thread in threads:
        has_changed_code = False
        for turn in thread.turns:
            edited = {path for each in turn.work if each.kind == "edit" for path in each.text.splitlines()}
            for subject, quote, paths in _files_named(turn, edited):
                asked[subject].append(Sighting(thread.conversation, turn.prompt.time, quote))
                files[subject].update(paths)
                if has_changed_code:
                    afterthoughts[subject].add(thread.conversation)
            has_changed_code |= any(not DOCUMENT_FILE.search(path) and path[:1] != "/" for path in edited)
    lessons = []
    for subject, conversations in afterthoughts.items():
        if len(conversations) >= 2:
            sightings = [each for each in asked[subject] if each.conversation in conversations]
            paths = [path for path, count in files[subject].most_common(MOST_FILES) if count >= 2] or [*files[subject]][
                :1
            ]
            named = ", ".join(f"`{path}`" for path in paths)
            text = f"After changing code, update {named} too, without being asked."
            if subject == "documentation":
                text = f"When a change affects the documentation ({named}), update that too, without being asked."
            lessons.append(Lesson("companion", subject, text, sightings, gist=f"update {paths[0]}", remedy=paths))
            with suppress(ValidationError):
                lessons[-1].possible_dues = [Trigger(at="finish", paths=paths[:1], if_changed=CODE_FILES)]
    return lessons


def _report_in(turn: Turn) -> _ReportedCheck | None:
    """The failing check that a prompt reports, if any."""
    said = [each for each in sentences_of(own_words(turn.prompt.text)) if len(each) <= LONGEST_REPORT]
    for sentence in said:
        for name, pattern in REPORTS.items():
            if (found := pattern.search(sentence)) and not ASKS_FOR_ONE.search(sentence[: found.start()]):
                return _ReportedCheck(name, sentence, is_pasted=False)
    pasted = turn.prompt.text
    is_mostly_pasted = sum(map(len, said)) < len(pasted) / 2
    if is_mostly_pasted and "\n" in pasted and "\n#" not in pasted:  # with headings it is a document, not output
        for name, (words, _) in CHECKS.items():
            lines = [line for line in pasted.splitlines()[:PASTED_LINES] if re.search(rf"(?ia)\b(?:{words})\b", line)]
            if lines and _checks_run(turn.work, name) and (shows_failure(pasted) or name == "the linter"):
                return _ReportedCheck(name, lines[0].strip(), is_pasted=True)
    return None


def _checks_run(work: list[Moment], name: str) -> list[ShapedCommand]:
    kind = CHECKS[name][1]
    commands = [each for moment in work if moment.kind == "shell" for each in commands_in(moment.text)]
    checks = [each for each in commands if each.check == kind]
    if name == "the linter" and not checks:
        return [each for each in commands if FORMATTER.search(each.shape)]
    if name == "the build":  # in a typed script language, the type check is what fails the build
        return checks or [each for each in commands if each.check == "lint" and TYPE_CHECKER.search(each.shape)]
    return [
        each for each in checks if kind != "lint" or bool(TYPE_CHECKER.search(each.shape)) == (name == "the type check")
    ]


def _files_named(turn: Turn, edited: set[str]) -> list[_NamedFiles]:
    """The files other than source code that the prompt names, and that the agent then edited."""
    inside = sorted(path for path in edited if not path.startswith(("/", ".claude")) and not SOURCE_FILE.search(path))
    found: dict[str, _NamedFiles] = {}
    for sentence in sentences_of(own_words(turn.prompt.text)) if inside else ():
        squeezed = re.sub(r"\W", "", sentence.lower())
        for path in inside:
            name = re.sub(r"\W", "", posixpath.basename(path).partition(".")[0].lower())
            is_named = len(name) >= SHORTEST_FILE_NAME and (name in squeezed or name in terms_of(sentence))
            if DOCUMENTS.search(sentence) and DOCUMENT_FILE.search(path) and (not is_named or name == "readme"):
                found.setdefault("documentation", _NamedFiles("documentation", sentence, [])).paths.append(path)
            elif is_named and name != "readme":
                found.setdefault(path, _NamedFiles(path, sentence, [path]))
    return [each for each in found.values() if len(each.sentence) <= LONGEST_REPORT]
