"""The one reader of shell lines. It runs nothing, expands nothing and never raises."""

import os
import re

KEYWORDS = frozenset(("if", "then", "else", "elif", "fi", "do", "done", "while", "until", "{", "}"))
WRAPPERS = frozenset(("command", "env", "exec", "nice", "nohup", "time", "timeout"))
SHELLS = frozenset(("sh", "bash", "zsh", "dash"))

# Patterns are compiled on first use: most hooks read no command.
_QUOTED = r"""'[^']*+'?|"(?:\\.|[^"\\])*+"?|\\."""
_SUBSTITUTION = r"\$\((?:[^()]|\([^()]*+\))*+\)?|`[^`]*+`?"
_TOKEN = (
    r"(?s)\\\n|#[^\n]*"
    r"|(?P<redirect>\d{0,2}(?:<<<|<<-?|>>|[<>]&|>\||[<>])|&>>?)"
    r"|(?P<separator>&&|\|\||;;|\|&|[;|&\n()])"
    rf"|(?P<word>(?:{_QUOTED}|{_SUBSTITUTION}|[^\s;|&()<>])++)"
)


def tokens(line: str, raw: bool = False) -> list[tuple[str, str]]:
    """Pairs of a kind ("word", "separator" or "redirect") and its text, without comments and here-documents.

    Words lose their quotes, unless `raw`.
    """
    return [
        (kind, _unquoted(match[0]) if kind == "word" and not raw else match[0])
        for match in re.finditer(_TOKEN, without_here_documents(line))
        if (kind := match.lastgroup)
    ]


def simple_commands(line: str) -> list[list[str]]:
    """The words of each command in the line, without its redirections."""
    commands: list[list[str]] = [[]]
    previous = ""
    for kind, text in tokens(line):
        if kind == "separator":
            commands.append([])
        elif kind == "word" and previous != "redirect" and (commands[-1] or text not in KEYWORDS):
            commands[-1].append(text)
        previous = kind
    return [words for words in commands if words]


def unwrapped(words: list[str]) -> list[str]:
    """The command itself, without `NAME=value`, `timeout 60` and the like in front."""
    wrapped = False
    for index, word in enumerate(words):
        name, equals, _ = word.partition("=")
        if word in WRAPPERS:
            wrapped = True
        elif not (equals and name.isidentifier()) and not (wrapped and word[:1] in "-0123456789"):
            return words[index:]
    return []


def programs(line: str) -> list[list[str]]:
    """Each command that the line runs, unwrapped, including those inside `bash -c`."""
    found: list[list[str]] = []
    for words in filter(None, map(unwrapped, simple_commands(line))):
        script = shell_script(words)
        found += [words] if script is None else filter(None, map(unwrapped, simple_commands(script)))
    return found


def shell_script(words: list[str]) -> str | None:
    """The script, if the words are `bash -c SCRIPT` or similar."""
    if len(words) == 3 and os.path.basename(words[0]) in SHELLS and words[1].startswith("-") and "c" in words[1]:
        return words[2]
    return None


def matches(trigger_command: str, line: str) -> bool:
    """Whether the line runs a command that begins with the trigger's words. An empty trigger matches any line."""
    ran = simple_commands(line) + programs(line)
    wanted = [words for words in simple_commands(trigger_command) if words[0] != "cd"]
    return all(any(words[: len(start)] == start for words in ran) for start in wanted)


def directory_of(line: str, cwd: str) -> str:
    """Where the line does its work: `cwd`, moved by any `cd` with which it begins."""
    for words in programs(line):
        if words[0] not in ("cd", "pushd") or len(words) != 2:
            break
        cwd = os.path.normpath(os.path.join(cwd, words[1]))
    return "" if cwd == "." else cwd


def possible_paths(line: str) -> set[str]:
    """The words that may name a file: arguments, their values after `=`, redirections, and programs given by path."""
    words = {word for command in programs(line) for word in command[1:]}
    scripts = (shell_script(unwrapped(command)) for command in simple_commands(line))
    for script in (line, *filter(None, scripts)):
        previous = ""
        for kind, text in tokens(script):
            if kind == "word" and (previous == "redirect" or "/" in text):
                words.add(text)
            previous = kind
    words.discard(os.devnull)  # else excluding `dev/` would hide every silenced command
    return words | {word.partition("=")[2] for word in words if "=" in word}


def is_commit(line: str) -> bool:
    if "commit" not in line:
        return False
    for program, *words in programs(line):
        while words and words[0].startswith("-"):
            words = words[2:] if words[0] in ("-c", "-C") else words[1:]
        if os.path.basename(program) == "git" and words[:1] == ["commit"] and not {"--dry-run", "--help"} & {*words}:
            return True
    return False


def _unquoted(word: str) -> str:
    if not any(mark in word for mark in "'\"\\"):
        return word
    return re.sub(f"(?s){_QUOTED}", lambda match: _inside(match[0]), word)


def _inside(quoted: str) -> str:
    if quoted[0] == "\\":
        return quoted[1].strip("\n")
    inside = quoted[1:].removesuffix(quoted[0])
    return re.sub(r'\\([\\"$`])', r"\1", inside) if quoted[0] == '"' else inside


def without_here_documents(line: str) -> str:
    if "<<" not in line:
        return line
    rows = line.split("\n")
    last_seen = {row.strip(): number for number, row in enumerate(rows)}
    kept, ending = [], None
    for number, row in enumerate(rows):
        if ending is None:
            kept.append(row)
            opening = re.search(r"""(?<!<)<<-?[ \t]*['"\\]?(\w+)""", row)
            ending = opening[1] if opening and last_seen.get(opening[1], 0) > number else None
        elif row.strip() == ending:
            ending = None
    return "\n".join(kept)
