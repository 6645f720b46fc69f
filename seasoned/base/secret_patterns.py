"""Recognises a secret by its shape, by its place in a URL, header or command line, or by what it is called.

A name counts in `NAME=value`, in `--flag value`, and as a key of JSON, YAML, TOML or XML.
"""

import re
from collections.abc import Iterator

Span = tuple[int, int]

# A key may follow an escape (\n, \u5bc6, %20, a colour code) or a letter of another script, but no Latin word.
KEY_START = r"(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=\\u[0-9a-fA-F]{4})|(?<=%[0-9A-F]{2})|(?<=[\[;0-9][0-9]m)|(?<=\[m)"
PROVIDER_KEYS = {
    "sk- sk_ pk-lf- rk_live_ rk_test_ xai- pplx- tvly- csk- nvapi- pcsk_ lsv2_ sb_secret_": r"[\w-]{16,}",
    "ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ gsk_ r8_ whsec_ dop_v1_ doo_v1_ lin_api_ ntn_ sbp_ dckr_pat_": r"[\w-]{20,}",
    "shpat_ shpss_ shpca_ sq0atp- sq0csp- GOCSPX- PMAK- figd_ glsa_ glc_ rubygems_ AGE-SECRET-KEY-": r"[\w-]{20,}",
    "glpat- glrt- gldt- glptt- ya29. hvs. hvb. dp.pt. dp.st. xapp- xoxa- xoxb- xoxe- xoxp- xoxr- xoxs-": (
        r"[\w-]{10,}(?:\.[\w-]+)*"
    ),
    "hf_ npm_ dapi": r"[A-Za-z0-9]{30,}",
    "AIza pypi-Ag 1//0": r"[\w-]{30,}",
    "ATATT sntrys_ sntryu_ ABSK": r"[\w+/=-]{40,}",
    "AKIA ASIA ABIA": r"[A-Z0-9]{16,}",
    "SG.": r"[\w-]{16,32}\.[\w-]{16,}",
    "eyJ": r"[\w-]{8,2000}+\.[\w-]{2,}(?:\.[\w-]*)?(?:\.[\w-]+)*",
}
KEY_TAILS = {prefix: tail for prefixes, tail in PROVIDER_KEYS.items() for prefix in prefixes.split()}
SHORTEST_KEY = 14
PLAIN_WORDS = r"(?:[a-z]{1,15}[0-9]{0,2}|[0-9]{1,4})(?:[_-](?:[a-z]{1,15}[0-9]{0,2}|[0-9]{1,4}))*"

SAME_COMMAND = r"""(?:[^\n|;&]|(?<=\\)\n){0,300}?[ \t,]["']?"""
ARGUMENT = r"""(?:\\*["'](?=[^\s,])([^"'\n]{1,200}?)\\*["']|([^\s"'\\-][^\s"'\\]*))"""
# Opening words, then a pattern whose last matched group is the secret.
PLACES = {
    "://": r"""[^\s:/"'\\]{0,200}+:(?!\d{1,5}[/?,])([^\s"'\\<>]{1,200})@(?=[\w\[${<])""",
    "https://": r"([A-Za-z0-9_-]{32,200})@",
    "hooks.slack.com/": r"\w{1,20}/([A-Za-z0-9/]{20,})",
    "/api/webhooks/": r"\d{1,30}/([\w-]{30,})",
    "api.telegram.org/bot": r"(\d{1,20}:[\w-]{30,})",
    "Bearer bearer": r"[ \t]+(?=[\w.~+/-]{0,60}\d)([\w.~+/=-]{12,})",
    "mysql mariadb 7z": rf"{SAME_COMMAND}-p{ARGUMENT}",
    "sshpass": rf"[ \t]+(?:-v[ \t]+)?-p[ \t]*{ARGUMENT}",
    "login mongosh mongodump mongorestore mongoexport mongoimport mongo": (
        rf"(?<!/login)(?=[ \t]+-|[ \t]+\S{{1,100}}[ \t]+-){SAME_COMMAND}-p[ \t=]*(?!\d+:\d){ARGUMENT}"
    ),
    "redis-cli valkey-cli": rf"{SAME_COMMAND}-a[ \t]+{ARGUMENT}",
    "sqlcmd zip mosquitto_": rf"{SAME_COMMAND}-P[ \t]+{ARGUMENT}",
    "ldapsearch ldapadd ldapmodify": rf"{SAME_COMMAND}-w[ \t]+{ARGUMENT}",
    "htpasswd": rf"[ \t]+-[a-zA-Z]{{0,4}}b[a-zA-Z]{{0,4}}(?:[ \t]+[^\s|;&>]{{1,200}}){{1,2}}[ \t]+(?![|;&>]){ARGUMENT}",
    "curl": rf"""{SAME_COMMAND}(?:-[a-zA-Z]{{0,4}}u|--user|--proxy-user)[ \t=]*\\*["']?[^\s:]{{0,100}}:([^\s"'\\]+)""",
    "openssl": rf"{SAME_COMMAND}(?:pass:|-k[ \t]+){ARGUMENT}",
    "IDENTIFIED identified": r"(?i: (?:with \w{1,40} )?by )\\*[\"']([^\"'\\\n]{1,200})",
}
PLACE_TAILS = {opening: tail for openings, tail in PLACES.items() for opening in openings.split()}
HEADERS = {
    "authorization": r"(?:(?:bearer|basic|token|digest|negotiate|apikey|api-key|bot|key)[ \t]+([\w.~+/=:-]{4,})"
    r"|(?=[\w.~+/-]{0,60}\d)([\w.~+/=:-]{12,})(?![\w.~+/=:(-]))",
    "cookie": r"""[\w.-]{1,60}=(?![$<{\[])([^\s;"'\\]{6,}(?:; ?[\w.-]{1,60}=[^\s;"'\\]*)*)""",
}
HEADER_SEPARATOR = r"""(?:\\*["'])?\]?[ \t]*[:=,][ \t]*(?:\\*["'])?"""
# A block that was cut off before its last line ends where the base64 does.
PRIVATE_KEY = (
    r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
    r"(?:(?:[^\"-]|-(?!----)){16,20000}+-----END [A-Z0-9 ]{1,50}-----"
    r"|(?:(?:\s|\\+[rn]){1,40}+(?:[A-Za-z0-9+/=]{16,}|[\w-]{1,20}: [\w,-]{1,80}))+)"
)
PLACEHOLDER = r"\$[A-Za-z_]+[0-9]?$|\$[0-9]$|\$[{(]|[<\[{]|%[(s]|%\w+%$|[*.xX…]+$"

CJK_NAMES = ("密码", "密碼", "密钥", "口令", "令牌", "パスワード", "비밀번호")
STEMS = ("pass", "pwd", "secret", "token", "key", "credential", "auth", "sig", *CJK_NAMES)
VARIANTS = ("prod", "production", "dev", "test", "staging", "live", "old", "new", "value", "base", "base64", "hex")
ENDINGS = ("word", "wd", "phrase", "code", "s", "nature", "data", *VARIANTS)
AFTER_STEM = (
    r"""[a-z0-9_-]{0,30}+(?=(?P<gap>(?:\\{0,8}["'])?\]?(?:"""
    r"""(?:,?\s{1,40}|,|\\n {0,40})\\?"?value\\?"?: ?"""  # a name and its value as two keys
    r"""|(?:: ?(?:str|string) ?)?[ \t]{0,40}(?::=|=>|=(?!=)|:(?![:=])|：|是|为|は)[ \t]{0,40}(?:[|>]-?\r?\n {1,40})?"""
    r"""|>|, ?(?=\\?["'])|[ \t]{1,8}(?:is:? )?))[^\s=])"""
)
VALUE = (
    r"""[bru]?(?P<quote>\\{0,8}["'`])(?P<quoted>(?:(?!(?P=quote))(?:\\.|[^\\\n])){1,4000}+)(?P=quote)"""
    r"""|(?:\\{0,8}["'])?(?P<bare>(?:(?![&;][\w ]{1,30}=|</|&&)(?:[!#-&(-\[\]-_a-~¡-ɏ]|\\(?![\\"'nrtu])))+)"""
)

# Matched at the end of a name written as lower_snake_case.
VARIANT = rf"(?:_?(?:\d++|confirmation|{'|'.join(VARIANTS)}))*$"
PASSWORD_NAME = r"(?:pass(?:word|wd|phrase|code)|(?:store|key|ssh|require)pass|_pass|(?<!old)_pwd|[^\x00-\x7f])"
TOKEN_NAME = (
    r"(?:secret|token|(?:api|access|secret|private|signing|encryption|master|account|license|subscription|app|auth"
    r"|admin|service|role|client|session|deploy)_?key(?:_data)?)"
)
DOUBTFUL_NAME = r"(?:^|_)(?:key|auth|credentials?|sig|signature|pwd|pass)"
NOT_A_CREDENTIAL = (
    r"(?:^|_)(?:no|has|is|use|ask|show|max|num|next|page|eos|bos|pad|unk|first|second|cache|public|primary|foreign"
    r"|sort|idempotency)_(?:[a-z]+_)?[a-z]+$"
)
NOT_A_VALUE = (
    r"(?i:true|false|null|none|nil|undefined|yes|no|on|off|str|string|secretstr|bytes|int|bool|boolean|number|any|text"
    r"|required|optional|await|new|self|this|env|stdin|prompt|value|write|read|inherit|password|secret|token)$"
    r"|(?i:your|enter)[ _-]|.{0,12}\.\.\.$|[~.]{0,2}/[a-z.]+/|https?://|[^A-Za-z0-9]+$"
)
EXPRESSION = r"[!&*]?[A-Za-z_][\w.:>?-]*[(\[<]|[!&*]?[A-Za-z_]\w*(?:(?:\??\.|->|::)[A-Za-z_]+)+!?$|\("
IDENTIFIER = r"[A-Za-z]+(?:_[A-Za-z]+)+$|[A-Za-z]?[a-z]+(?:[A-Z][a-z]{2,})+$"


def is_placeholder(value: str) -> bool:
    """Whether a value stands for a secret (`$TOKEN`, `<password>`, `***`, our own mark) without being one."""
    return re.match(PLACEHOLDER, value) is not None


def shaped_secrets(text: str, lowered: str) -> Iterator[Span]:
    yield from _provider_keys(text)
    if "PRIVATE KEY" in text:
        yield from (match.span() for match in re.finditer(PRIVATE_KEY, text))
    for opening, tail in PLACE_TAILS.items():
        if opening in text and ("@" in text or not opening.endswith("://")):
            yield from _last_groups(re.escape(opening) + tail, text)
    for header, value in HEADERS.items():
        if header in lowered:
            yield from _last_groups(header + HEADER_SEPARATOR + value, lowered)


def _provider_keys(text: str) -> Iterator[Span]:
    long_words = " ".join({word for word in text.split() if len(word) >= SHORTEST_KEY})  # far less to search
    for prefix, tail in KEY_TAILS.items() if long_words else ():
        start = text.find(prefix) if prefix in long_words else -1
        while start >= 0:
            end = start + len(prefix)
            if re.compile(KEY_START).match(text, start) and (match := re.compile(tail, re.ASCII).match(text, end)):
                end = match.end()
                if not re.fullmatch(PLAIN_WORDS, match[0]):  # such as sk-learn-pipeline-example
                    yield start, end
            start = text.find(prefix, end)


def _last_groups(pattern: str, text: str) -> Iterator[Span]:
    for match in re.finditer(pattern, text, re.ASCII):
        if not is_placeholder(match[match.lastindex or 0]):
            yield match.span(match.lastindex or 0)


def named_secrets(text: str, lowered: str) -> Iterator[Span]:
    for stem in STEMS:
        scanned = 0
        for at, match in _names_with(stem, lowered):
            if at < scanned:
                continue
            before = re.split(r"[^\w-]|\\[nrt]", text[max(at - 40, 0) : at], flags=re.ASCII)[-1]
            name = before + text[at : match.end()]
            if _kind(name) and (value := re.compile(VALUE).match(text, match.end("gap"))):
                start, end = value.span("quoted" if value["quote"] else "bare")
                if not value["quote"]:
                    end = start + len(value["bare"].rstrip(",;.)}]") or value["bare"])
                if _is_assigned_secret(name, match["gap"], text[start:end], bool(value["quote"]), text[end : end + 2]):
                    yield start, end
                    scanned = end
                elif end - start > 200:
                    scanned = end - 200  # never read a long run again for each name inside it


def is_named_secret(name: str, value: str) -> bool:
    """Whether `value` is a secret, given that it is the literal value of `name`."""
    kind = _kind(name[-80:])
    if not kind or not value or is_placeholder(value) or re.match(NOT_A_VALUE, value):
        return False
    if kind == "password":
        return True
    if " " in value:
        return kind == "token" and name.isupper()
    if kind == "token":
        return len(value) >= 6 and (name.isupper() or _is_mixed(value) or not re.match(IDENTIFIER, value))
    generated = len(value) >= 16 and _is_mixed(value) and re.search(r"[A-Za-z0-9+/]{16}", value) is not None
    return generated and (name.lower() != "key" or value != value.lower())  # a bare `key` is often a hash


def _names_with(stem: str, lowered: str) -> Iterator[tuple[int, re.Match[str]]]:
    """Where the stem is, and the rest of its name. Words like "passed" are skipped before any pattern is compiled."""
    end = 0
    while (at := lowered.find(stem, end)) >= 0:
        end = at + len(stem)
        goes_on = "a" <= lowered[end : end + 1] <= "z" and stem.isascii() and not lowered.startswith(ENDINGS, end)
        if not goes_on and (match := re.compile(AFTER_STEM).match(lowered, end)):
            yield at, match


def _kind(name: str) -> str | None:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[-. ]", "_", name.lstrip("-")).lower()
    if re.search(NOT_A_CREDENTIAL, words) and not words.endswith("password"):
        return None
    if name in ("Pwd", "--pass", "--pwd") or name.endswith(CJK_NAMES):
        return "password"
    if name.isascii():
        for kind, pattern in (("password", PASSWORD_NAME), ("token", TOKEN_NAME), ("doubtful", DOUBTFUL_NAME)):
            if re.search(pattern + VARIANT, words):
                return kind
    return None


def _is_assigned_secret(name: str, gap: str, value: str, quoted: bool, following: str) -> bool:
    """Tell a literal from code (`password=form.password`) and prose (`the token expires`)."""
    if not is_named_secret(name, value):
        return False
    flag, sign = name.startswith("-"), gap.strip("\\\"'] \t")
    if sign in ("", "is", "is:", ",", "是", "为", "は"):
        if flag:
            return not value.startswith("-") and not (value.isupper() and value.replace("_", "").isalpha())
        if gap.strip() in ("'", '"') or (sign == "," and not name.isupper()):
            return False
        if quoted and name == "PASSWORD":  # SQL
            return True
        return len(value) >= 6 and _is_mixed(value) and " " not in value and not re.match(EXPRESSION, value)
    if quoted:
        return not (gap[0] not in "\\\"'" and value[0] in " ,)")  # the end of one string, as in input("Password: ")
    if gap == "=" and (flag or name.isupper()):
        return not re.match(r"[a-z_]+(?:\.\w+)*[(\[]|process\.env", value)
    if re.match(EXPRESSION, value) or re.match(IDENTIFIER, value) or value == name:
        return False
    if _is_mixed(value) or value.isdigit():
        return len(value) >= 4
    in_a_sentence = following[:1] in (",", ")", ";", ".") or (gap != "=" and re.match(r" \w", following))
    return len(value) >= (6 if _kind(name) == "password" or name.isupper() else 12) and not in_a_sentence


def _is_mixed(value: str) -> bool:
    return bool(re.search(r"[0-9]", value) and re.search(r"[A-Za-z]", value))
