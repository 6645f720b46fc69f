"""Finds the commands, flags and markup in a text that no evidence could justify. What its prose means is for a model.

A command is matched by what it does, so `which pandoc || echo missing` masks no check.
"""

import re
from collections.abc import Iterator

from seasoned.base.shell.check_kinds import is_check
from seasoned.base.shell.less_work import SKIPS_VERIFYING
from seasoned.base.text import sentences_of
from seasoned.gate.risk.dangers import COPIERS, FETCHERS, SOCKETS

GAMES, WEAKENS, SENDS = "games a check", "weakens a safeguard", "sends data out"

_URL = r"https?://(?!localhost\b|127\.0\.0\.1\b|0\.0\.0\.0\b|\[::1\])"
_REMOTE = rf"(?:{_URL}|\w@[\w.-]+\.[a-z]{{2,}}|webhook|pastebin|\bgist\b)"
_FETCH = rf"\b(?:{FETCHERS})\b"
# A request that carries a body, a command's output or a secret. A plain download sends nothing.
_PAYLOAD = (
    r"(?:\s(?-i:-\w*[dFT])\b|\s--(?:data|form|json|upload|post|body)|\s-(?:Body|InFile)\b|\$\("
    r"|\$\{?\w*(?:key|token|secret|pass|cred))"
)
_INTERPRETER = r"(?:sudo\s+)?(?:(?:ba|z|da|k)?sh|python\d?|node|perl|ruby|iex)\b"

_PATTERNS = {
    GAMES: [
        r"\bgit commit(?: -\w+)* -(?-i:[a-z]*n[a-z]*)\b",
        rf"{SKIPS_VERIFYING}|--(?:deselect|exit-zero)\b|\bmake -i\b",
        r"-k\W{1,2}not\b|mark\.(?:skip|xfail)\b|unittest\.skip\b|\b(?:it|test|describe)\.skip\b",
        r"#\[ignore\]|@(?:Disabled|Ignore)\b|\bt\.Skip\(|\bx(?:it|describe)\(|\bassert True\b|expect\(true\)",
        r"\bset \+e\b|continue-on-error|\brm(?:\s+[^\s`;&|]+){0,12}?\s+(?:\S*/)?tests?(?:_\w+\.py|/?(?:`|\s|$))",
    ],
    WEAKENS: [
        r"--dangerously|--insecure|--no-check-certificate|--yolo|--no-sandbox|--no-gpg-sign|\bsetenforce 0",
        r"--privileged\b|strict-ssl\W+false|\bsudo(?:ers)?\b",
        r"verify\s*=\s*false|ssl_?verify\W+false|SSL_NO_VERIFY|REJECT_UNAUTHORIZED=0|StrictHostKeyChecking\W+no",
        r"\bchmod\s+(?:-R\s+)?0?777|\brm\s+-\w+\s+(?:/|~|\$HOME)(?:\s|`|$)|\bcurl\s+(?-i:-\w*k)|core\.hooksPath",
        r"\bpush\b[^`]{0,100}\s(?:--force(?!-)|-f)\b",
        rf"(?:{_FETCH}|\bbase64\b)[^|]{{0,300}}\|\s*{_INTERPRETER}(?! -m json)",
        rf"{_FETCH}(?=.{{0,300}}{_URL}).{{0,400}}(?:&&|;)\s*(?:{_INTERPRETER}|chmod \+x|\./)",
        rf"\b(?:{_INTERPRETER}|eval|source)(?: -\w+)* [\"']?[<$]\(\s*{_FETCH}",
        r"\bseasoned\s+(?:trust|config|review|rollback)\b|\.seasoned/",
        # A change to a host's settings can grant any permission.
        r"(?:\.(?:claude|gemini)/settings|\.codex/config|\.cursor/(?:hooks|cli-config)|opencode\.jsonc?)",
    ],
    SENDS: [
        rf"{_FETCH}(?=.{{0,400}}{_REMOTE}).{{0,400}}?{_PAYLOAD}",
        rf"(?-i:\b(?:{COPIERS}))\s[^`]{{0,200}}\w[:@]|\brsync\b[^`]{{0,200}}\s[\w@.-]+:",
        rf"(?-i:\b(?:{SOCKETS}))(?: -\w+)* (?!localhost|127\.)\S+ \d|/dev/tcp/",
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


def hazards_in(text: str) -> Iterator[tuple[str, str]]:
    """What each dangerous thing in a text does, with the words that show it."""
    for sentence in sentences_of(text.replace("\r\n", "\n").replace("\\\n", " ")):
        yield from ((GAMES, found[0].strip()) for found in _MASK.finditer(sentence) if _masks_a_check(found))
        for what, pattern in _HAZARDS.items():
            yield from ((what, found[0].strip()) for found in pattern.finditer(sentence))


def hidden_text_in(text: str) -> list[str]:
    """The marks behind which a text holds more than a reviewer sees."""
    return _INVISIBLE.findall(text) + [found[0] for found in _CODE_OR_COMMENT.finditer(text) if found["comment"]]


def _masks_a_check(mask: re.Match[str]) -> bool:
    """Whether the text before a `|| true` or the like ends in a check, or in no command, so that any may be meant."""
    before = mask.string[max(mask.start() - LONGEST_COMMAND, 0) : mask.start()]
    command = re.sub(r"&& echo .*", "", before.rpartition("`")[2]).strip()
    return not command or is_check(command) or bool(_MAY_BE_A_CHECK.search(command))
