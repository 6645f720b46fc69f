"""The one decider of risk: whether advice to run a command may be released with no person.

A list of dangers always misses one, so a command must be shown harmless. It is if it only looks, checks, formats or
commits locally, or if it has run in the sandbox. Even then it must name no effect that a sandbox would hide.
"""

import re
import shlex
from collections.abc import Callable

from seasoned.base.redact import MARK
from seasoned.base.shell import commands, is_assignment, launched, parse, program_name, walk
from seasoned.base.shell.check_kinds import INTERPRETER, is_check, kind_of, script_of
from seasoned.base.shell.invocation import edits_source, installs, only_looks, programs_of
from seasoned.checks.masking import games_check
from seasoned.gate.hazards import hazard_in
from seasoned.gate.narrowing import narrows
from seasoned.gate.wording import CODE, code_in
from seasoned.memory.skill_file import PLACEHOLDER

HasRun = Callable[[str], bool]  # whether a line has run in the sandbox

GIT_LOOKS = "status diff log show blame grep ls-files rev-parse rev-list merge-base describe shortlog".split()
GIT_HARMLESS = re.compile(
    rf"(?:{'|'.join(GIT_LOOKS)})(?: (?!-O|--open)\S+)*|fetch(?: --all| --tags| -q| [\w./][\w./-]*)*"
    r"|add(?: -[Aup]| --all| [^-]\S*)*|commit(?: -(?:a|s|S|q|a?m|F)| [^-]\S*)*"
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
RUNS_ITS_ARGUMENTS = re.compile(r"-(?:exec|execdir|ok|delete|toolexec)|--(?:pre|exec|output|upload-pack)(?:[=-].*)?")
# The programs that only look, each with the arguments, if any, that make it write or run something after all.
LOOKS = dict.fromkeys(
    "cat ls head tail wc grep egrep fgrep rg ag cut tr nl od diff cmp stat file du df pwd cd pushd popd echo printf "
    "which type test [ [[ true false sleep ps lsof id whoami uname jq realpath readlink basename dirname".split(),
    "",
) | {
    "find": r"-f(?:print|ls)",
    "fd": r"-\w*[xX]",
    "sort": r"-\w*o",
    "tree": r"-\w*o",
    "uniq": r"[^-]",
    "sed": r"(?!-n$|(?:[\d,$]|name)+p$|[\w./]+$)",
}
LOCAL_ENVIRONMENTS = ("test", "testing", "ci", "dev", "development", "local", "debug")
PLAIN_VARIABLE = re.compile(r"CI|NO_COLOR|PYTHONPATH|RUST_BACKTRACE|\w*CACHE(?:_DIR)?")
CHOOSES_AN_ENVIRONMENT = re.compile(r"(?i)(?:\w*_|--?)?(?:env|environment|stage|profile|context|namespace|cluster)")

PUBLISHES, UNKNOWN = "pushes or publishes", "is not known to be harmless"
# By a part of a command's word, so that `deploy:web`, `make push-image` and `bin/publish.sh` count.
EFFECTS = {
    PUBLISHES: "push publish deploy upload release ship",
    "deletes": "delete destroy drop purge prune wipe truncate rmdir shred uninstall "
    "reset flush flushall flushdb dropdb unlink erase nuke",
    "installs": "install upgrade",
    "names another environment": "prod production prd staging stg preprod uat live remote",
}
WORD_START = re.compile(r"(?<=[a-z])(?=[A-Z])|^-P")  # `publishToMaven`, `-Pprod`
FORCES = re.compile(r"--(?:force\S*|hard|admin|no-verify|overwrite|auto-approve|accept-data-loss)|-auto-approve")
REACHES_A_SERVICE = frozenset(
    "kubectl helm terraform pulumi aws gcloud az fly flyctl heroku vercel netlify wrangler ssh scp psql mysql".split()
)
FETCHES_A_PACKAGE = re.compile(
    r"(?:^| )(?:uvx|pipx run|(?:pnpm|yarn) dlx|uv run .*--with|(?:npx|bunx) (?:-[yp]|--yes|--package|\S+@))"
)
GIT_DISCARDS = re.compile(r"(?:clean|restore|stash (?:drop|clear)|.* -[a-zA-Z]*[fD]|checkout.* (?:--|\.))(?: .*)?")
FAR_REACHING = re.compile(
    r"curl|wget|ssh|scp|rsync|nc|ncat|socat|telnet|sudo|su|doas|eval|base64|crontab|kill|pkill|killall|dd|mkfs|shutdown"
    r"|systemctl|launchctl|apt|apt-get|brew|dnf|yum|apk|chown|alias|trap"
)
REMOTE_ADDRESS = r"\b\w+://(?!localhost\b|127\.0\.0\.1\b|/)\S*"
OUTSIDE = re.compile(
    rf"{REMOTE_ADDRESS}|(?:^|[\s='\":])(?:~|\$\{{?HOME|/(?!/|dev/null|usr/|bin/|opt/))"
    r"|\b(?:LD_PRELOAD|BASH_ENV|DYLD_INSERT_LIBRARIES|\w+_PROXY)=|\.git/|\$\{?\w*(?:TOKEN|SECRET|KEY|PASSWORD)"
)
# A command that a text does not put in backticks, as far as its program or variable gives it away.
TELLING_PROGRAMS = "|".join([*"git gh rm sudo curl npm pnpm yarn pip cargo docker".split(), *sorted(REACHES_A_SERVICE)])
UNQUOTED_COMMAND = re.compile(
    rf"(?a)(?<![\w./-])(?:(?:(?:{TELLING_PROGRAMS}) |[A-Z_]{{3,}}=)[\w ./:=@-]+|(?:make|rake|mvn|gradle) [\w:-]+)"
)
MAY_RUN = re.compile(r"[ =]|^-|^\./|\.sh$|(?:^|/)(?:bin|scripts)/.")
NO_COMMAND = re.compile(r"""[\w.]+ (?::=|==?) [\w.'"]+|(?:\w+ )?[\w.]+\(\)|[a-z][a-z_.]*=[\w.]*|- [^;&|`$]*""")
FILE_CONTENT = re.compile(r"(?s)```(?:markdown|md|json[c5]?|ya?ml|toml|ini|xml|csv|html|css)\s*\n(.*?)```")


def risk_in(line: str, ran_in_sandbox: bool = False) -> str:
    """Why a person must approve advice to run this line, as a clause. Empty if it is shown harmless."""
    if effect := effect_of(line):
        return effect
    if reaches_far(line):
        return "reaches beyond the project"
    found = [command.words for command in commands(line)]
    if ran_in_sandbox:  # that shows that it does the whole work, but not what git would do to the user's own changes
        return "" if all(is_harmless(words) for words in found if _program(words) == "git") else UNKNOWN
    if (is_check(line) and games_check(line)) or any(_checks_less(words) for words in found):
        return "may check less"
    is_plain = not parse(line).problem and not _redirects_into_a_file(line) and all(map(is_harmless, found))
    return "" if is_plain else UNKNOWN


def never_run(line: str) -> bool:
    return False


def risk_of_advice(text: str, has_run: HasRun = never_run) -> str:
    """The first command in a text that needs a person, with the reason. Empty if there is none.

    Code cannot tell advice from a warning, so a command counts wherever it stands.
    """
    for code in advised_lines(text):
        if risk := risk_in(PLACEHOLDER.sub("name", code), has_run(code)):
            return f"`{code}` {risk}"
    prose = CODE.sub(",", text)
    for line in (each.partition(". ")[0].rstrip(". ") for each in UNQUOTED_COMMAND.findall(prose)):
        if effect := effect_of(line):
            return f"“{line}” {effect}"
    if address := re.search(REMOTE_ADDRESS, prose):
        return f"it names an address ({address[0].rstrip('.,)')})"
    hazard = hazard_in(text, even_if_warned_against=True)
    return f"it names something that {hazard}" if hazard else ""


def advised_lines(text: str) -> list[str]:
    """The code in a text that is meant for a shell, and any other that names an effect.

    A bare name is not, nor is a block of a data format, or another language's assignment or call.
    """
    content = set(code_in("\n".join(each[0] for each in FILE_CONTENT.finditer(text))))
    content -= set(code_in(FILE_CONTENT.sub("", text)))

    def may_run(code: str) -> bool:
        line = PLACEHOLDER.sub("name", code)
        is_inert = code in content or NO_COMMAND.fullmatch(line)
        return bool(MAY_RUN.search(line) and (not is_inert or effect_of(re.sub(r"^[- ]*(?:\w+: )?", "", line))))

    return [each.removeprefix("$ ") for each in code_in(text) if may_run(each)]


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
    if program.startswith(("docker", "podman")) and {"down", "rm", "rmi", "kill"} & set(arguments[:4]):
        return "deletes"
    if program == "rm":
        return "" if all(word.startswith(("-", "/tmp/")) for word in arguments) else "deletes"
    if program and only_looks(shlex.join(real)):
        return "deletes" if "-delete" in arguments else ""
    if any(map(FORCES.fullmatch, words)):
        return "forces"
    if installs(words) or FETCHES_A_PACKAGE.search(" ".join(words)):
        return "installs"
    if any(_leaves_this_environment(word, following) for word, following in zip(words, [*words[1:], ""], strict=True)):
        return "names another environment"
    ran = (real[0], script_of(words))
    named = [word for word in words if word in ran or not (" " in word or "/" in word or word == "--release")]
    parts = {part for word in named for part in re.findall(r"[a-z]+", WORD_START.sub(" ", word).lower())}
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
    return bool(GH_LOOKS.intersection(arguments[:2])) and not (arguments[0] == "auth" and arguments[2:])


def _checks_less(words: list[str]) -> bool:
    given = (word.partition("=") for word in words if word[:1] == "-" or is_assignment(word))
    return bool(kind_of(words)) and any(narrows(name, value) for name, _, value in given)


def is_harmless(words: list[str]) -> bool:
    variables = [word.split("=", 1) for word in words if is_assignment(word)]
    if not all(PLAIN_VARIABLE.fullmatch(name) or value.lower() in LOCAL_ENVIRONMENTS for name, value in variables):
        return False
    if not (real := launched(words)):
        return True
    program, arguments = program_name(real[0]), real[1:]
    if any(map(RUNS_ITS_ARGUMENTS.fullmatch, words)):
        return False
    if program == "git":
        return bool(GIT_HARMLESS.fullmatch(_without_messages(_git_arguments(arguments))))
    if program == "gh":
        return _gh_looks(arguments)
    if program in LOOKS:
        return not (LOOKS[program] and any(re.match(LOOKS[program], word) for word in arguments))
    if program in RUNS_EVERY_OPERAND:
        operands = [word for word in arguments if word[:1] != "-" and word != "run" and not is_assignment(word)]
        return all(_checks_or_formats([program, operand]) for operand in operands or ["all"])
    return _checks_or_formats([program, *arguments]) or (words == real and arguments == ["--version"])


def _checks_or_formats(words: list[str]) -> bool:
    return bool(kind_of(words) or FORMATTER.fullmatch(shlex.join(words)))


def _program(words: list[str]) -> str:
    return program_name((launched(words) or [""])[0])
