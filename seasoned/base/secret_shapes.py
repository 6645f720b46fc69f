"""Secrets known by their own shape, or by their place in a URL, header or command line.

A pattern is compiled and run only if its opening words are in the text. Each either consumes what it scans or gives
up within a fixed distance, which keeps the time linear.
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
