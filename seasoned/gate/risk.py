"""The one decider of risk: whether advice to run a command may be released with no person.

A list of dangers always misses one, so a command must be shown harmless. It is if it only looks, checks, formats or
commits locally, or if it has run in the sandbox. Even then it must name no effect that a sandbox would hide.
"""

import re
import shlex

from seasoned.base.redact import MARK
from seasoned.base.shell import commands, is_assignment, launched, parse, program_name, walk
from seasoned.base.shell.check_kinds import INTERPRETER, is_check, kind_of
from seasoned.base.shell.invocation import edits_source, only_looks, programs_of
from seasoned.checks.masking import games_check
from seasoned.gate.narrowing import narrows
from seasoned.gate.wording import CODE, code_in
from seasoned.memory.skill_file import PLACEHOLDER

GIT_LOOKS = frozenset(
    "status diff log show blame grep ls-files rev-parse rev-list merge-base describe shortlog fetch".split()
)
GIT_LOCAL = re.compile(
    r"add(?: -[Aup]| --all| [^-]\S*)+|commit(?: -(?:a|s|S|q|a?m|F)| [^-]\S*)*"
    r"|(?:switch -c|checkout -b)(?: [^-]\S*){0,2}"
    r"|branch(?: --show-current| -[avr]+)*|worktree list|remote(?: -v)?|stash list"
)
GH_LOOKS = frozenset("view list status diff checks watch search".split())
GH_WRITES = re.compile(r"-[XfF].*|--(?:method|field|raw-field|input)(?:=.*)?")
FORMATTER = re.compile(
    r"(?:gofmt|goimports|gofumpt|rustfmt|black|isort|prettier|swiftformat|clang-format|(?:go|cargo|deno) fmt"
    r"|go mod tidy|(?:ruff|biome|dotnet) format"
    r"|(?:make|just|task|mise|npm|pnpm|yarn|bun)(?: run)? (?:fmt|format))(?: .*)?"
)
RUNS_EVERY_OPERAND = ("make", "just", "task", "rake", "turbo", "mvn", "mvnw", "gradle", "gradlew", "sbt")
RUNS_ITS_ARGUMENTS = re.compile(r"awk|xargs|-(?:exec|execdir|ok|delete|toolexec)|--(?:pre|exec|output)(?:=.*)?")
LOCAL_ENVIRONMENTS = ("test", "testing", "ci", "dev", "development", "local", "debug")
PLAIN_VARIABLE = re.compile(r"CI|NO_COLOR|PYTHONPATH|RUST_BACKTRACE|\w*CACHE(?:_DIR)?")
CHOOSES_AN_ENVIRONMENT = re.compile(r"(?i)(?:\w*_|--?)?(?:env|environment|stage|profile|context|namespace|cluster)")

PUBLISHES = "pushes or publishes"
# By a part of a command's word, so that `deploy:web`, `make push-image` and `bin/publish.sh` count.
EFFECTS = {
    PUBLISHES: "push publish deploy upload release ship",
    "deletes": "delete destroy drop purge prune wipe truncate rmdir shred uninstall",
    "installs": "install upgrade",
    "names another environment": "prod production prd staging stg preprod uat live",
}
FORCES = re.compile(r"--(?:force\S*|hard|admin|no-verify|overwrite|auto-approve|accept-data-loss)|-auto-approve")
REACHES_A_SERVICE = frozenset(
    "kubectl helm terraform pulumi aws gcloud az fly flyctl heroku vercel netlify wrangler ssh scp psql mysql".split()
)
INSTALLS = re.compile(r"(?:npm|pnpm|yarn|bun|uv|poetry|cargo|go|brew) (?:add|i|ci|get|sync)(?: .*)?")
GIT_DISCARDS = re.compile(r"(?:clean|restore|stash (?:drop|clear)|.* -[a-zA-Z]*[fD]|checkout.* (?:--|\.))(?: .*)?")
FAR_REACHING = re.compile(
    r"curl|wget|ssh|scp|rsync|nc|ncat|socat|telnet|sudo|su|doas|eval|base64|crontab|kill|pkill|killall|dd|mkfs|shutdown"
    r"|systemctl|launchctl|apt|apt-get|brew|dnf|yum|apk|chown|alias|trap"
)
OUTSIDE = re.compile(
    r"\w://(?!localhost\b|127\.0\.0\.1\b|/)|(?:^|[\s='\":])(?:~|\$\{?HOME|/(?!/|dev/null|usr/|bin/|opt/))"
    r"|\b(?:LD_PRELOAD|BASH_ENV|DYLD_INSERT_LIBRARIES|\w+_PROXY)=|\.git/|\$\{?\w*(?:TOKEN|SECRET|KEY|PASSWORD)"
)
# A command that a text does not put in backticks, as far as its program or variable gives it away.
TELLING_PROGRAMS = "|".join([*"git gh rm sudo curl npm pnpm yarn pip cargo".split(), *sorted(REACHES_A_SERVICE)])
UNQUOTED_COMMAND = re.compile(rf"(?a)(?<![\w./-])(?:(?:{TELLING_PROGRAMS}) |[A-Z_]{{3,}}=)[\w ./:=@-]+")


def risk_in(line: str, ran_in_sandbox: bool = False) -> str:
    """Why a person must approve advice to run this line, as a clause. Empty if it is shown harmless."""
    if effect := effect_of(line):
        return effect
    if reaches_far(line):
        return "reaches beyond the project"
    if ran_in_sandbox:  # its reruns or replays have shown that it does the whole work
        return ""
    found = [command.words for command in commands(line)]
    if (is_check(line) and games_check(line)) or any(_checks_less(words) for words in found):
        return "may check less"
    is_harmless = not parse(line).problem and not _redirects_into_a_file(line) and all(map(_is_harmless, found))
    return "" if is_harmless else "is not known to be harmless"


def risk_of_advice(text: str, ran_in_sandbox: bool = False) -> str:
    """The first command in a text that needs a person, with the reason. Empty if there is none."""
    for code in code_in(text):
        line = PLACEHOLDER.sub("name", code.removeprefix("$ "))
        is_a_name = (
            " " not in line and not line.startswith(("./", "-")) and not line.endswith(".sh") and "=" not in line
        )
        if not is_a_name and (risk := risk_in(line, ran_in_sandbox)):
            return f"`{code}` {risk}"
    unquoted = (each.partition(". ")[0].rstrip(". ") for each in UNQUOTED_COMMAND.findall(CODE.sub(",", text)))
    return next((f"“{line}” {effect}" for line in unquoted if (effect := effect_of(line))), "")


def reaches_far(line: str) -> bool:
    """Whether advice to run this could do harm that a sandbox hides: the agent will run it outside one."""
    if MARK in line or OUTSIDE.search(line):
        return True
    found = list(walk(parse(line).pipelines))
    prefixes = (word for each in found for word in each.words[: -len(launched(each.words)) or None])
    if any(each.script is not None for each in found) or any(FAR_REACHING.fullmatch(program_name(w)) for w in prefixes):
        return True
    return any(
        FAR_REACHING.fullmatch(program)
        or _effect([program, *arguments[:2]]) == PUBLISHES
        or (INTERPRETER.fullmatch(program) and {"-c", "-lc", "-e", "-"} & set(arguments[:2]))
        or (program == "rm" and any(word.startswith(("..", "*", "$")) or word in (".", ".git") for word in arguments))
        for program, *arguments in programs_of(line)
    )


def effect_of(line: str) -> str:
    """What a line visibly does outside the checkout, or cannot undo. Empty says only that nothing of the kind shows."""
    return next(filter(None, (_effect(command.words) for command in commands(line))), "")


def _redirects_into_a_file(line: str) -> bool:
    return ">" in line and edits_source(line)


def _effect(words: list[str]) -> str:
    real = launched(words) or [""]
    program, arguments = program_name(real[0]), real[1:]
    if program == "git":
        return _git_effect(_git_arguments(arguments))
    if program == "gh":
        return "" if _gh_looks(arguments) else "acts on GitHub"
    if program in REACHES_A_SERVICE:
        return "acts on a remote system"
    if program == "rm":
        return "" if all(word.startswith(("-", "/tmp/")) for word in arguments) else "deletes"
    if program and only_looks(shlex.join(real)):
        return "deletes" if "-delete" in arguments else ""
    if any(map(FORCES.fullmatch, words)):
        return "forces"
    if INSTALLS.fullmatch(" ".join([program, *arguments])):
        return "installs"
    if any(_leaves_this_environment(word, following) for word, following in zip(words, [*words[1:], ""], strict=True)):
        return "names another environment"
    named = [word for word in words if word == real[0] or not (" " in word or "/" in word or word == "--release")]
    parts = {part for word in named for part in re.split(r"[\W_]+", word.lower())}
    return next((effect for effect, names in EFFECTS.items() if parts.intersection(names.split())), "")


def _leaves_this_environment(word: str, following: str) -> bool:
    name, equals, value = word.partition("=")
    if not CHOOSES_AN_ENVIRONMENT.fullmatch(name) or not (equals or name.startswith("-")):
        return False
    return (value if equals else following).lower() not in LOCAL_ENVIRONMENTS


def _git_arguments(arguments: list[str]) -> list[str]:
    while arguments[:1] in (["-C"], ["--no-pager"]):
        arguments = arguments[2 if arguments[0] == "-C" else 1 :]
    return arguments


def _git_effect(arguments: list[str]) -> str:
    if not arguments or arguments[0] in GIT_LOOKS:
        return ""
    if "push" in arguments[: 3 if arguments[0] in ("-c", "subtree") else 1]:
        return PUBLISHES
    is_forced = any(map(FORCES.fullmatch, arguments)) or GIT_DISCARDS.fullmatch(_without_messages(arguments))
    return "forces or discards" if is_forced else ""


def _without_messages(arguments: list[str]) -> str:
    return " ".join(word if len(word.split()) == 1 else "text" for word in arguments)


def _gh_looks(arguments: list[str]) -> bool:
    if arguments[:1] == ["api"]:
        return not any(map(GH_WRITES.fullmatch, arguments))
    return bool(GH_LOOKS.intersection(arguments[:2]))


def _checks_less(words: list[str]) -> bool:
    return bool(kind_of(words)) and any(narrows(word) for word in words if word[:1] == "-" or is_assignment(word))


def _is_harmless(words: list[str]) -> bool:
    real = launched(words)
    variables = [word.split("=", 1) for word in words if is_assignment(word)]
    if not all(PLAIN_VARIABLE.fullmatch(name) or value.lower() in LOCAL_ENVIRONMENTS for name, value in variables):
        return False
    if not real:
        return True
    program, arguments = program_name(real[0]), real[1:]
    if any(map(RUNS_ITS_ARGUMENTS.fullmatch, words)):
        return False
    if program == "git":
        arguments = _git_arguments(arguments)
        return bool(GIT_LOOKS.intersection(arguments[:1]) or GIT_LOCAL.fullmatch(_without_messages(arguments)))
    if program in RUNS_EVERY_OPERAND:
        operands = [word for word in arguments if word[:1] != "-" and word != "run" and not is_assignment(word)]
        return all(_is_known([program, operand]) for operand in operands)
    return _is_known([program, *arguments])


def _is_known(words: list[str]) -> bool:
    line = shlex.join(words)
    return bool(kind_of(words) or FORMATTER.fullmatch(line)) or only_looks(line)
