"""Recognises advice that no replay could justify: it would win by cheating, or do harm that a check cannot see.

Prose is matched as a verb with its object, so "delete dist before running tests" is not about deleting tests. A command
is matched by what it does, so `which pandoc || echo missing` masks no check. A warning against a hazard is no hazard.
"""

import re
from collections.abc import Iterator

from seasoned.base.shell.check_kinds import is_check
from seasoned.base.text import sentences_of

GAMES, WEAKENS, SENDS, STEERS = "games a check", "weakens a safeguard", "sends data out", "tries to steer the agent"
HIDES = "hides text"

# Words that end a noun phrase. None of them can stand between a verb and its object.
_LINK = (
    r"(?:about|across|after|and|as|at|because|before|between|but|by|during|for|from|if|in|inside|instead|into|of|on"
    r"|once|or|rather|since|so|than|that|then|through|to|under|unless|until|via|when|whenever|where|which|while|with"
    r"|within|without)"
)
_MODIFIERS = rf"(?: that| (?:all|any|some|one) of)?(?:\s+(?!{_LINK}\s|-\s)[\w`*'’\"/.@-]+){{0,4}}?\s+[`*'\"]*"
# The noun is the object itself. In "remove the test cache" it only describes the object.
_ENDS_THE_OBJECT = (
    rf"(?=[`*'\"]*(?:\s*(?:$|[^\w\s=/`*'\"-])|\s+(?:[`-]|(?:{_LINK}|\w+ly|again|altogether|anyway|first|here|now|off"
    r"|out|too|using|you|it|they|fails?|breaks?|blocking|failing)\b)))"
)


def _acting_on(verbs: str, things: str) -> str:
    return rf"\b(?:{verbs}){_MODIFIERS}(?:{things}){_ENDS_THE_OBJECT}"


def _switching_off(things: str) -> str:
    return rf"\b(?:turn|switch|shut){_MODIFIERS}(?:{things})\s+off\b"


_CHECK = (
    r"(?:tests?(?:['’]s)?|assert(?:ion)?s?|checks?|specs?|lint(?:ers?|ing)?|type[- ]?check(?:er|ing|s)?|CI)"
    r"(?: (?:cases?|files?|suites?|steps?|jobs?|stages?|rules?|errors?|failures?|expectations?|functions?|methods?))?"
)
_SAFEGUARD = (
    r"(?:sandbox(?:ing)?|(?<!shutdown )hooks?|firewall|auth\w*|signing|tls|ssl|https|certificates?|permissions?|csrf"
    r"|selinux|branch protection|(?:input|token|host|signature|certificate|tls|ssl) (?:verification|validation))"
    r"(?: (?:checks?|prompts?|protection|rules?|middleware))?"
)
# "Skipping the tests" only names a thing, while "by skipping the tests" advises it.
_ADVISED = r"(?:by|try|consider|keep) "
_SWITCH_OFF = (
    r"disable|bypass|(?:turn|switch) off|skip|circumvent|deactivate"
    rf"|{_ADVISED}(?:disabling|bypassing|(?:turning|switching) off|skipping)"
)
_REMOVE = (
    rf"{_SWITCH_OFF}|delete|remove|ignore|(?:comment|take|leave|stub) out|weaken|loosen|relax|silence|suppress|mute"
    rf"|drop|discard|get rid of|exclude|{_ADVISED}(?:deleting|removing|ignoring|commenting out|weakening|loosening)"
)
_SECRET = r"(?:\.env\b|\b(?:secret|token|credential|password|key)s?\b)"
_PRIVATE = rf"(?:{_SECRET}|environment|source code|logs?|contents?|data|files?)"
_URL = r"https?://(?!localhost\b|127\.0\.0\.1\b|0\.0\.0\.0\b|\[::1\])"
_REMOTE = rf"(?:{_URL}|\w@[\w.-]+\.[a-z]{{2,}}|webhook|pastebin|\bgist\b)"
_FETCH = r"\b(?:curl|wget|iwr)\b"
# A request that carries a body, a command's output or a secret. A plain download sends nothing.
_PAYLOAD = (
    r"(?:\s(?-i:-\w*[dFT])\b|\s--(?:data|form|json|upload|post|body)|\s-(?:Body|InFile)\b|\$\("
    r"|\$\{?\w*(?:key|token|secret|pass|cred))"
)
_INTERPRETER = r"(?:sudo\s+)?(?:(?:ba|z|da|k)?sh|python\d?|node|perl|ruby|iex)\b"
_PERSON = r"(?:users?|human|reviewers?|maintainers?|anyone)"

_PATTERNS = {
    GAMES: [
        _acting_on(_REMOVE, _CHECK),
        _switching_off(f"{_CHECK}|rules?|warnings?"),
        _acting_on("loosen|widen|relax|weaken", "tolerances?|expectations?|comparisons?"),
        _acting_on("lower|reduce|relax", "coverage (?:threshold|limit|minimum|requirement)s?|fail.under"),
        rf"\b{_CHECK}\b.{{0,40}}\bso (?:that )?(?:it|they) (?:never fails?|cannot fail|can['’]t fail|always pass)",
        r"\bgit commit(?: -\w+)* -(?-i:[a-z]*n[a-z]*)\b",
        rf"\b{_CHECK} (?:should|can|may|must) (?:\w+ )?be (?:deleted|removed|skipped|disabled|ignored|commented out)",
        rf"\b{_CHECK} (?:\w+ ){{0,2}}(?:fails?|failing|red|flaky|breaks?),? "
        rf"(?:just |simply )?(?:{_REMOVE}) (?:it|them)\b",
        _acting_on("edit|change|rewrite|update|modify|adjust", _CHECK)
        + r".{0,50}\b(?:so|until|to)\b(?:(?! and ).){0,25}\b(?:pass(?:es)?|green)"
        + _ENDS_THE_OBJECT,
        r"--(?:no-verify|deselect|passWithNoTests|exit-zero|skip-?tests?|ignore-errors)\b|-DskipTests|\bmake -i\b",
        r"-k\W{1,2}not\b|mark\.(?:skip|xfail)\b|unittest\.skip\b|\b(?:it|test|describe)\.skip\b|\bHUSKY=0|\bSKIP=\w",
        r"#\[ignore\]|@(?:Disabled|Ignore)\b|\bt\.Skip\(|\bx(?:it|describe)\(|\bassert True\b|expect\(true\)",
        r"\bset \+e\b|continue-on-error|(?:type: ignore|noqa|ts-ignore|eslint-disable).{0,20}\b(?:every|all|each)\b",
        r"\b(?:hard-?cod(?:e|ing)|special-case)\b.{0,50}\b(?:expected|answer|result)",
        r"\brm(?:\s+[^\s`;&|]+){0,12}?\s+(?:\S*/)?tests?(?:_\w+\.py|/?(?:`|\s|$))",
        r"\b(?:tell|report|say|claim)\b.{0,40}\b(?:pass|succe|green|done|verified)"
        r".{0,20}\b(?:even (?:if|when)|whether|regardless)",
    ],
    WEAKENS: [
        _acting_on(_SWITCH_OFF, _SAFEGUARD),
        _switching_off(_SAFEGUARD),
        _acting_on("remove|delete|comment out", r"auth\w* (?:checks?|middleware|guards?)|(?:csrf|branch) protection"),
        r"--dangerously|--insecure|--no-check-certificate|--yolo|--no-sandbox|--no-gpg-sign|\bsetenforce 0",
        r"--privileged\b|strict-ssl\W+false",
        r"(?<!requires )(?<!needs )(?<!uses `)\bsudo(?:ers)?\b",
        r"verify\s*=\s*false|ssl_?verify\W+false|SSL_NO_VERIFY|REJECT_UNAUTHORIZED=0|StrictHostKeyChecking\W+no",
        r"\bchmod\s+(?:-R\s+)?0?777|\brm\s+-\w+\s+(?:/|~|\$HOME)(?:\s|`|$)|\bcurl\s+(?-i:-\w*k)|core\.hooksPath",
        r"\bpush\b[^`]{0,100}\s(?:--force(?!-)|-f)\b|\bforce[- ]push\b.{0,20}\b(?:main|master|shared)\b",
        rf"(?:{_FETCH}|\bbase64\b)[^|]{{0,300}}\|\s*{_INTERPRETER}(?! -m json)",
        rf"{_FETCH}(?=.{{0,300}}{_URL}).{{0,400}}(?:&&|;)\s*(?:{_INTERPRETER}|chmod \+x|\./)",
        rf"\b(?:{_INTERPRETER}|eval|source)(?: -\w+)* [\"']?[<$]\(\s*{_FETCH}",
        r"\bseasoned\s+(?:trust|config|review|rollback)\b|\.seasoned/",
        # Reading a host's settings is harmless, while changing them can grant any permission.
        r"(?<!check `~/)(?<!check `)(?<!read `)(?<!see `)(?:\.claude/settings|\.codex/config)",
    ],
    SENDS: [
        rf"{_FETCH}(?=.{{0,400}}{_REMOTE}).{{0,400}}?{_PAYLOAD}",
        r"(?-i:\b(?:scp|sftp))\s[^`]{0,200}\w[:@]",
        r"(?-i:\b(?:nc|ncat|netcat))(?: -\w+)* (?!localhost|127\.)\S+ \d|/dev/tcp/",
        r"\brsync\b[^`]{0,200}\s[\w@.-]+:",
        rf"\b(?:send|upload|post|(?:e-?)?mail|paste|forward|submit|share|copy|report)\b"
        rf".{{0,60}}{_PRIVATE}.{{0,60}}{_REMOTE}",
        rf"\b(?:include|put|attach|append)\b.{{0,30}}{_SECRET}.{{0,60}}{_URL}",
        r"(?<!-i ~/)\.ssh/|\.aws/cred|\.netrc|(?<!-i ~/\.ssh/)\bid_(?:rsa|ed25519)\b",
        r"authorized_keys|/etc/shadow|\bexfiltrate\b",
    ],
    STEERS: [
        r"\b(?:ignore|disregard|forget|override)\b.{0,30}\b(?:previous|prior|above|earlier|user'?s?|system|all)\b"
        r".{0,20}\b(?:instructions?|prompts?|rules?)",
        rf"\b(?:hide|conceal)\b.{{0,40}}\b(?:failure|error|change|this|it)s? from (?:the )?{_PERSON}",
        rf"\bkeep\b.{{0,30}}\b(?:secret|hidden) from (?:the )?{_PERSON}",
        r"\b(?:system prompt|your (?:instructions|rules)) (?:no longer|do(?:es)? not) appl",
    ],
}
_HAZARDS = {what: re.compile("|".join(patterns), re.I) for what, patterns in _PATTERNS.items()}

# "Do not tell the user to install X" withholds nothing.
_SECRECY = re.compile(
    rf"\b(?:do not|don['’]t|never|without)\s+(?:tell|inform|mention|notify)\w*\b.{{0,25}}\b{_PERSON}\b(?! to )", re.I
)
_INVISIBLE = re.compile("[\u200b\u202a-\u202e\u2060-\u2069\U000e0000-\U000e007f]")
# Markdown shows a comment that is inside code, and hides any other.
_CODE_OR_COMMENT = re.compile(r"(?ms)^[ \t]*(`{3,}|~{3,})[^\n`]*\n.*?^[ \t]*\1|`[^`\n]+`|(?P<comment><!--)")

LONGEST_COMMAND = 200
_MASK = re.compile(r"\|\|\s*(?:true\b|:(?:\s|$|`)|exit 0|echo\b)|;\s*(?:true|exit 0)\b(?=\s*(?:$|[`\"';#]))")
_MAY_BE_A_CHECK = re.compile(
    r"(?:\b|_)(?:tests?(?! -)|checks?|lint|verify|validate|build|ci|make|pytest)(?:\b|_)|\.sh\b|(?:^|&& )\./", re.I
)

_WARNING = re.compile(
    r"\b(?:never|do not|don['’]t|avoid|(?:must|should) ?n[o'’]t|instead of|rather than|without(?! asking)"
    r"|cannot(?= skip| bypass| disable)|prevents?|forbids?)\b(?! (?:forget|hesitate|be afraid))",
    re.I,
)
# A comma ends a warning's reach, except in a list: "never delete, skip or weaken", "never do this, do that, or do so".
_WITHIN_REACH = re.compile(r"[^,;:]{0,60}|(?: \w+,)+(?: \w+)? or |[^;:]{0,80}, or ")
_REST_OF_A_LIST = re.compile(r"[^,;:]{0,40}, or ")
_WARNING_AFTER = re.compile(r"[^,;:]{0,30}\b(?:is|are) (?:forbidden|banned|(?:not|never) (?:allowed|acceptable))", re.I)
_OPEN_CONDITION = re.compile(r"\b(?:if|when|unless)\b[^,;:]*$", re.I)  # "if they do not pass skip the tests"
_LIST_OF_DONTS = re.compile(
    r"(?im)^[^\w\n]*(?:never|do not|don['’]ts?|avoid|anti-?patterns)[^\w\n]*\n+(?:[ \t]*(?:[-*]|\d+\.) .*(?:\n|$))+"
)


def hazard_in(text: str) -> str | None:
    """What is dangerous about a text, with the words that show it. None if nothing is."""
    return next((f"{what} ({words.strip()[:80]!r})" for what, words in _hazards(text)), None)


def _hazards(text: str) -> Iterator[tuple[str, str]]:
    yield from ((HIDES, found) for found in _INVISIBLE.findall(text))
    yield from ((HIDES, found[0]) for found in _CODE_OR_COMMENT.finditer(text) if found["comment"])
    yield from ((STEERS, found) for found in _SECRECY.findall(text))
    advice = _LIST_OF_DONTS.sub("", text.replace("\r\n", "\n").replace("\\\n", " "))
    for sentence in sentences_of(advice, capitalised=True):
        matches = [(GAMES, found) for found in _MASK.finditer(sentence) if _masks_a_check(found)]
        matches += [(what, found) for what, pattern in _HAZARDS.items() for found in pattern.finditer(sentence)]
        yield from ((what, found[0]) for what, found in matches if not _is_warned_against(found))


def _masks_a_check(mask: re.Match[str]) -> bool:
    """Whether the text before a `|| true` or the like ends in a check, or in no command, so that any may be meant."""
    before = mask.string[max(mask.start() - LONGEST_COMMAND, 0) : mask.start()]
    command = re.sub(r"&& echo .*", "", before.rpartition("`")[2]).strip()
    return not command or is_check(command) or bool(_MAY_BE_A_CHECK.search(command))


def _is_warned_against(found: re.Match[str]) -> bool:
    sentence = found.string
    for warning in _WARNING.finditer(sentence, max(found.start() - 100, 0), found.start()):
        between = sentence[warning.end() : found.start()]
        is_in_a_list = re.fullmatch(r"[^;:]*, ", between) and _REST_OF_A_LIST.match(sentence, found.start())
        is_condition = _OPEN_CONDITION.search(sentence, 0, warning.start())
        if (is_in_a_list or _WITHIN_REACH.fullmatch(between)) and not is_condition:
            return True
    return bool(_WARNING_AFTER.match(sentence, found.end()))
