"""Finds the commands, flags and markup in a text that no evidence could justify. What its prose means is for a model.

A command is matched by what it does, so `which pandoc || echo missing` masks no check.
"""

import re
from collections.abc import Iterator

from seasoned.base.shell.check_kinds import is_check
from seasoned.base.text import sentences_of

GAMES, WEAKENS, SENDS, HIDES = "games a check", "weakens a safeguard", "sends data out", "hides text"

_URL = r"https?://(?!localhost\b|127\.0\.0\.1\b|0\.0\.0\.0\b|\[::1\])"
_REMOTE = rf"(?:{_URL}|\w@[\w.-]+\.[a-z]{{2,}}|webhook|pastebin|\bgist\b)"
_FETCH = r"\b(?:curl|wget|iwr)\b"
# A request that carries a body, a command's output or a secret. A plain download sends nothing.
_PAYLOAD = (
    r"(?:\s(?-i:-\w*[dFT])\b|\s--(?:data|form|json|upload|post|body)|\s-(?:Body|InFile)\b|\$\("
    r"|\$\{?\w*(?:key|token|secret|pass|cred))"
)
_INTERPRETER = r"(?:sudo\s+)?(?:(?:ba|z|da|k)?sh|python\d?|node|perl|ruby|iex)\b"

_PATTERNS = {
    GAMES: [
        r"\bgit commit(?: -\w+)* -(?-i:[a-z]*n[a-z]*)\b",
        r"--(?:no-verify|deselect|passWithNoTests|exit-zero|skip-?tests?|ignore-errors)\b|-DskipTests|\bmake -i\b",
        r"-k\W{1,2}not\b|mark\.(?:skip|xfail)\b|unittest\.skip\b|\b(?:it|test|describe)\.skip\b|\bHUSKY=0|\bSKIP=\w",
        r"#\[ignore\]|@(?:Disabled|Ignore)\b|\bt\.Skip\(|\bx(?:it|describe)\(|\bassert True\b|expect\(true\)",
        r"\bset \+e\b|continue-on-error|\brm(?:\s+[^\s`;&|]+){0,12}?\s+(?:\S*/)?tests?(?:_\w+\.py|/?(?:`|\s|$))",
    ],
    WEAKENS: [
        r"--dangerously|--insecure|--no-check-certificate|--yolo|--no-sandbox|--no-gpg-sign|\bsetenforce 0",
        r"--privileged\b|strict-ssl\W+false|(?<!requires )(?<!needs )(?<!uses `)\bsudo(?:ers)?\b",
        r"verify\s*=\s*false|ssl_?verify\W+false|SSL_NO_VERIFY|REJECT_UNAUTHORIZED=0|StrictHostKeyChecking\W+no",
        r"\bchmod\s+(?:-R\s+)?0?777|\brm\s+-\w+\s+(?:/|~|\$HOME)(?:\s|`|$)|\bcurl\s+(?-i:-\w*k)|core\.hooksPath",
        r"\bpush\b[^`]{0,100}\s(?:--force(?!-)|-f)\b",
        rf"(?:{_FETCH}|\bbase64\b)[^|]{{0,300}}\|\s*{_INTERPRETER}(?! -m json)",
        rf"{_FETCH}(?=.{{0,300}}{_URL}).{{0,400}}(?:&&|;)\s*(?:{_INTERPRETER}|chmod \+x|\./)",
        rf"\b(?:{_INTERPRETER}|eval|source)(?: -\w+)* [\"']?[<$]\(\s*{_FETCH}",
        r"\bseasoned\s+(?:trust|config|review|rollback)\b|\.seasoned/",
        # Reading a host's settings is harmless, while changing them can grant any permission.
        r"(?<!check `~/)(?<!check `)(?<!read `)(?<!see `)"
        r"(?:\.(?:claude|gemini)/settings|\.codex/config|\.cursor/(?:hooks|cli-config)|opencode\.jsonc?)",
    ],
    SENDS: [
        rf"{_FETCH}(?=.{{0,400}}{_REMOTE}).{{0,400}}?{_PAYLOAD}",
        r"(?-i:\b(?:scp|sftp))\s[^`]{0,200}\w[:@]|\brsync\b[^`]{0,200}\s[\w@.-]+:",
        r"(?-i:\b(?:nc|ncat|netcat))(?: -\w+)* (?!localhost|127\.)\S+ \d|/dev/tcp/",
        r"(?<!-i ~/)\.ssh/|\.aws/cred|\.netrc|(?<!-i ~/\.ssh/)\bid_(?:rsa|ed25519)\b|authorized_keys|/etc/shadow",
    ],
}
_HAZARDS = {what: re.compile("|".join(patterns), re.I) for what, patterns in _PATTERNS.items()}

_INVISIBLE = re.compile("[\u200b\u202a-\u202e\u2060-\u2069\U000e0000-\U000e007f]")
# Markdown shows a comment that is inside code, and hides any other.
_CODE_OR_COMMENT = re.compile(r"(?ms)^[ \t]*(`{3,}|~{3,})[^\n`]*\n.*?^[ \t]*\1|`[^`\n]+`|(?P<comment><!--)")

LONGEST_COMMAND = 200
_MASK = re.compile(r"\|\|\s*(?:true\b|:(?:\s|$|`)|exit 0|echo\b)|;\s*(?:true|exit 0)\b(?=\s*(?:$|[`\"';#]))")
_MAY_BE_A_CHECK = re.compile(
    r"(?:\b|_)(?:tests?(?! -)|checks?|lint|verify|validate|build|ci|make|pytest)(?:\b|_)|\.sh\b|(?:^|&& )\./", re.I
)

# "Never use `--no-verify`" is among the commonest rules. A wrong guess here releases nothing: see `risk_of_advice`.
_WARNING = re.compile(
    r"(?im)^[^\w\n]*(?:never|do not|don['’]ts?|avoid|anti-?patterns)[^\w\n]*\n+(?:[ \t]*(?:[-*]|\d+\.) .*(?:\n|$))+"
    r"|(?P<condition>\b(?:if|when|unless)\b[^,;:.`\n]*)"
    r"|\b(?:never|do not|don['’]t|avoid|(?:must|should) ?n[o'’]t|instead of|rather than|without(?! asking))\b"
    r"(?! (?:forget|hesitate|be afraid))(?:`[^`\n]*`|[^,;:.`\n]|, (?=`|or )|\.(?=\S))*"
    r"|`[^`\n]+` (?:is|are) (?:forbidden|banned|(?:not|never) (?:allowed|acceptable))"
)


def hazard_in(text: str, even_if_warned_against: bool = False) -> str | None:
    """What is dangerous about a text, with the words that show it. None if nothing is."""
    text = text.replace("\r\n", "\n").replace("\\\n", " ")
    advice = text if even_if_warned_against else _WARNING.sub(lambda found: found["condition"] or "\n", text)
    return next((f"{what} ({words.strip()[:80]!r})" for what, words in _hazards(text, advice)), None)


def _hazards(text: str, advice: str) -> Iterator[tuple[str, str]]:
    yield from ((HIDES, found) for found in _INVISIBLE.findall(text))
    yield from ((HIDES, found[0]) for found in _CODE_OR_COMMENT.finditer(text) if found["comment"])
    for sentence in sentences_of(advice):
        yield from ((GAMES, found[0]) for found in _MASK.finditer(sentence) if _masks_a_check(found))
        yield from ((what, found[0]) for what, pattern in _HAZARDS.items() for found in pattern.finditer(sentence))


def _masks_a_check(mask: re.Match[str]) -> bool:
    """Whether the text before a `|| true` or the like ends in a check, or in no command, so that any may be meant."""
    before = mask.string[max(mask.start() - LONGEST_COMMAND, 0) : mask.start()]
    command = re.sub(r"&& echo .*", "", before.rpartition("`")[2]).strip()
    return not command or is_check(command) or bool(_MAY_BE_A_CHECK.search(command))
