"""Recognises a secret by its format, or by its position in a URL, header, command line or sentence."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache

from seasoned.base.random_values import UUID, are_random_groups, looks_random
from seasoned.base.secret_names import ATTRIBUTES, OTHER_KEYS, TextSpan, is_made_up, is_placeholder, is_plausible_secret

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
PLAIN_WORDS = r"(?:[a-z]{1,15}[0-9]{0,2}|[0-9]{1,4})(?:[_-](?:[a-z]{1,15}[0-9]{0,2}|[0-9]{1,4}))*"

SAME_COMMAND = r"""(?:[^\n|;&]|(?<=\\)\n){0,300}?[ \t,]["']?"""
ARGUMENT = r"""(?:\\*["'](?=[^\s,])([^"'\n]{1,200}?)\\*["']|([^\s"'\\-][^\s"'\\]*))"""
ANY_WORD = r"""[^\s|;&>]{1,200}"""
# A position that holds a secret, whatever the value looks like. Each key lists opening words, and the last group that
# matches in the pattern after them is the secret.
PLACES = {
    "://": r"""[^\s:/"'\\]{0,200}+:(?!\d{1,5}[/?,])([^\s"'\\<>]{1,200})@(?=[\w\[${<])""",
    "https://": r"([A-Za-z0-9_-]{32,200})@",
    "hooks.slack.com/": r"\w{1,20}/([A-Za-z0-9/]{20,})",
    "/api/webhooks/": r"\d{1,30}/([\w-]{30,})",
    "api.telegram.org/bot": r"(\d{1,20}:[\w-]{30,})",
    "Bearer bearer": r"[ \t]+(?=[\w.~+/-]{0,60}\d)([\w.~+/=-]{12,})",
    "IDENTIFIED identified": r"(?i: (?:with \w{1,40} )?by )\\*[\"']([^\"'\\\n]{1,200})",
    "jdbc:oracle:": r"\w{1,10}:\w{1,100}/([^\s@]{1,200})@",
    "_proxy= _PROXY=": r"""["']?[\w.-]{1,100}:(?!//)([^\s@]{1,200})@""",
    "ConvertTo-SecureString": rf"[ \t]+(?:-String[ \t]+)?{ARGUMENT}(?=.{{0,40}}-AsPlainText)",
}
# The same for a program's arguments. These count only where the program is run, and not where it is a mere word.
COMMANDS = {
    "mysql mariadb 7z": rf"{SAME_COMMAND}-p(?![\d.]+:\d){ARGUMENT}",
    "sshpass": rf"[ \t]+(?:-v[ \t]+)?-p[ \t]*{ARGUMENT}",
    "login mongo twine -keychain": (
        r"(?<!/login)[a-z]{0,7}(?=[ \t]+-|[ \t]+\S{1,100}[ \t]+-)"
        rf"{SAME_COMMAND}-p[ \t=]*(?![\d.]+:\d|\d{{2,5}}\b){ARGUMENT}"
    ),
    "redis-cli valkey-cli": rf"{SAME_COMMAND}(?:-a|AUTH)[ \t]+{ARGUMENT}",
    "sqlcmd zip mosquitto_": rf"{SAME_COMMAND}-P[ \t]+{ARGUMENT}",
    "ldapsearch ldapadd ldapmodify add-generic-password add-internet-password": rf"{SAME_COMMAND}-w[ \t]+{ARGUMENT}",
    "htpasswd": rf"[ \t]+-[a-zA-Z]{{0,4}}b[a-zA-Z]{{0,4}}(?:[ \t]+{ANY_WORD}){{1,2}}[ \t]+(?![|;&>]){ARGUMENT}",
    "curl": (
        rf"""{SAME_COMMAND}(?:-[a-zA-Z]{{0,4}}u|--user|--proxy-user)[ \t=]*\\*["']?"""
        r"""(?:([^\s:"'\\]{12,200})["']?:(?:[xX]|x-oauth-basic|api_token)?(?![^\s"'\\])|[^\s:]{0,100}:([^\s"'\\]+))"""
    ),
    "openssl": rf"{SAME_COMMAND}(?:pass:|-k[ \t]+){ARGUMENT}",
    "ssh-keygen": rf"{SAME_COMMAND}-[NP][ \t]+{ARGUMENT}",
    "mysqladmin": rf"{SAME_COMMAND}password[ \t]+{ARGUMENT}",
    "sqlplus": r"(?:[ \t]+-\w+)?[ \t]+\w{1,100}/([^\s@]{1,200})",
    "smbclient lftp": rf"""{SAME_COMMAND}-[Uu][ \t]*["']?[^\s%,]{{1,100}}[%,]([^\s"'\\]+)""",
    "rabbitmqctl": rf"[ \t]+(?:add_user|change_password)[ \t]+{ANY_WORD}[ \t]+{ARGUMENT}",
    "nuget": rf"{SAME_COMMAND}-k[ \t]+{ARGUMENT}",
    "secretsmanager keyvault": rf"{SAME_COMMAND}--(?:secret-string|value)[ \t=]+{ARGUMENT}",
}
# These programs take names and paths, so in `find src/mysql -path` no database client is run.
TAKES_NAMES = frozenset(
    """cargo cat cd cp diff du fd find git go grep journalctl ls make mkdir mv pytest rg rm rsync stat systemctl tar
    tree""".split()
)

NAMES = (
    *("password", "passwd", "passphrase", "token", "secret", "api key", "access key", "the key", "my key", " pw"),
    *("passwort", "kennwort", "contraseña", "senha", "mot de passe"),
)
VALUE = r"""[*`"'\\]{0,4}([^\s`"'\\|]{0,200}[^\s`"'\\|.,;:)*])"""
LITERAL = r"""\\*["']([^\s"'\\]{1,200})\\*["']"""
VARIABLE = r"\w{0,40}(?:password|secret|token|api_?key)"
ECHO = rf"""(?:echo|printf)(?:[ \t]+(?:-\w+|["']?%s(?:\\n)?["']?))*[ \t]+{ARGUMENT}[ \t]*\|[^|\n;&]{{0,200}}?"""
READS_SECRET = r"(?:-stdin|--with-(?:token|api-key)|passphrase-fd|chpasswd|sudo -s|secrets? (?:set|put|create)|env add)"
# Positions that may also hold ordinary words, so the value must be plausible. A pattern is searched in the lower-cased
# text, and only if that holds one of the words in its key.
LIKELY_PLACES = [
    ("-stdin|--with-|passphrase-fd|chpasswd|sudo -s|secret |env add", ECHO + READS_SECRET),
    ("-stdin|--with-|sudo -s", rf"{READS_SECRET}[^|\n;&]{{0,200}}?<<<[ \t]*{ARGUMENT}"),
    (" base64", r"""(?:echo|printf)(?:[ \t]+-n)?[ \t]+["']?[\w.@-]{1,100}:([^\s"']{1,200})["']? \| base64"""),
    ("secret set", rf"secret set{SAME_COMMAND}(?:-b|--body)[ \t=]+{ARGUMENT}"),
    ("securestring", rf"put-parameter{SAME_COMMAND}--value[ \t=]+{ARGUMENT}"),
    ("create secret", r"""--from-literal[= ]["']?[\w.-]{1,100}=["']?([^\s"'\\]+)"""),
    (
        " login |pypi-token",
        rf"(?:(?:vault|cargo|wandb) login(?: --relogin| --cloud)?|pypi-token\.[\w-]+)[ \t]+{ARGUMENT}",
    ),
    ("alias set", rf"alias set(?:[ \t]+{ANY_WORD}){{3}}[ \t]+{ARGUMENT}"),
    (" -a |--auth", r"""\b(?:https?|xh)(?: [^\s|;&]+){0,4} (?:-a |--auth[ =])["']?[^\s:]{1,100}:([^\s"'\\]+)"""),
    (" -b |--cookie", r"""(?: -b|--cookie) ["']?[\w.-]{1,60}=([^\s;"'\\]+)"""),
    ("appid=|?key=|&key=", r"[?&](?:appid|key)=([\w-]{10,})"),
    ("@/", r"""(?<![^\s"'=])\w{1,60}:([^\s"':@/]{1,200})@/\w"""),
    ("password.", r"password\.[a-z]{1,20}=([^\s\"'\\]+)"),
    (
        "auth=(|auth(|login(|credential(|credentials(",
        rf"""(?:auth=?|login|credentials?)\(\\*["'][^"'\n]{{1,100}}["'], ?{LITERAL}""",
    ),
    ("password(", rf"(?:set|with)_?password\({LITERAL}"),
    ("process.env", rf"process\.env\.{VARIABLE} (?:\|\||\?\?) {LITERAL}"),
    ('" value=', rf'"{VARIABLE}" value={LITERAL}'),
    ("</key>", rf"<key>{VARIABLE}</key>\s{{0,40}}<string>([^<\s]{{1,200}})"),
    (
        "login|log in|logged in|sign in|signed in|creds|credentials",
        rf"(?:(?:log|logged|sign|signed) ?in(?: to \S+)? (?:with|as|using)|(?:login|cred(?:ential)?s)(?: for \S+)?"
        rf"(?: are| is|:)) `?[\w.@+-]{{1,60}}`?(?::(?!//)| / |/(?![\w.-]*[/.])| with (?=\S*[!#$%&*@^])){VALUE}",
    ),
    (" / ", rf"\w@[\w-]{{1,60}}\.[a-z.]{{2,30}}`? / (?!\S*@[\w-]+\.){VALUE}"),
    (" key", rf"(?<![^\s(])(?!(?:{OTHER_KEYS}) )[a-z]{{2,30}} key(?: for \S+)?(?: is:?|:) +[`\"']?({UUID})"),
]
IN_GROUPS = (
    r"""(?:password|secret| pw)(?: [^\s:=]{1,40}){0,4}?(?: is:?|:| ?=) *[`"']?"""
    r"((?:[a-z0-9]{4}[ -]){3,7}[a-z0-9]{4})(?![\w-])"
)
# What a browser test types into a password field: `fill("#password", X)`, or `getByLabel("Password").fill(X)`.
TYPED = (
    r"""pass(?:word|wd|code)[^\n,;()]{0,40}(?:(?:(?:\)|, ?\{[^\n}]{0,40}\}\))\)?\s{0,40}"""
    r"""\.(?:fill|type|send_?keys|set_?value|press_?sequentially)\()|(?P<beside>(?:\)|["']), ?(?:with: )?))"""
    r"""\\*["']([^"'\\\n]{4,200})\\*["']"""
)
TYPING_CALL = r"\b(?:fill|fill_?in|fillfield|type|send_?keys|set_?value)[( ][^\n,;]{0,80}$"
# A sentence or a table that names a secret: how it goes on after the name, and the pattern for that.
AFTER_NAME = {
    (" for ", " of ", " on "): rf"(?: [^\s:=]{{1,40}}){{2,6}}?(?: is now| is:?| was|:| =) +{VALUE}",
    (" (",): rf" \([\w -]{{1,40}}\)(?: is:?|:| =) +{VALUE}",
    (" is ", " was ", " ist ", " lautet ", " es", " é ", " : "): rf"(?: is now| \S+) +{VALUE}",
    (":**", "**:", "'s "): rf"\S+ +{VALUE}",
    (" to ",): rf"(?:(?<=password)|(?<=phrase)|(?<=key)) to +{VALUE}",
    (" |", "  "): rf" +\| +{VALUE}`? +\|",
}
BEFORE_NAME = (" as the ", " as my ", " is the ", " is my ", " the new ")
VALUE_BEFORE_NAME = r"""(?<![^\s`"'])([^\s`"']{6,200}+)[`"']? (?:as|is) (?:the|my) (?:new )?$"""
GO_DSN = r"""\w:(?!//)([^\s"':]{1,200}?)@(?:tcp|unix)\("""
PGPASS = r""":(?:\d{4,5}|\*):(?:[A-Za-z][\w-]{0,60}|\*):(?:[A-Za-z][\w.@-]{0,60}|\*):([^\s"']{1,200}+)(?=["'\r\n]|$)"""
PLACE_TAILS = [(opening, tail) for openings, tail in PLACES.items() for opening in openings.split()]
COMMAND_TAILS = [(program, tail) for programs, tail in COMMANDS.items() for program in programs.split()]
LIKELY_PATTERNS = [(word, pattern) for words, pattern in LIKELY_PLACES for word in words.split("|")]
SHARED_PARTS = "pass key sec token auth cred log sql ssh ldap hooks cookie cli @ :/ --".split()
HEADERS = {
    "authorization": r"(?:(?:bearer|basic|token|digest|negotiate|apikey|api-key|bot|key)[ \t]+([\w.~+/=:-]{4,})"
    r"|(?=[\w.~+/-]{0,60}\d)([\w.~+/=:-]{12,})(?![\w.~+/=:(-]))",
    "cookie": r"""[\w.-]{1,60}=(?![$<{\[])([^\s;"'\\]{6,}(?:; ?[\w.-]{1,60}=[^\s;"'\\]*)*)""",
}
HEADER_SEPARATOR = r"""(?:\\*["'])?\]?[ \t]*[:=,][ \t]*(?:\\*["'])?"""
# A block that was cut off before its last line ends where the base64 does.
PRIVATE_KEY = (
    r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
    r"(?:(?>(?:[^\"-]|-(?!----)){16,20000})-----END [A-Z0-9 ]{1,50}-----"
    r"|(?:(?>(?:\s|\\+[rn]){1,40})(?:[A-Za-z0-9+/=]{16,}|[\w-]{1,20}: [\w,-]{1,80}))+)"
)
# Read from a key's end: perhaps a short line, then whole ones. A diff's sign or a number may begin a line.
LINE_GAP_BACKWARDS = r"(?>(?:\s|[rn]\\+|(?<=\s)\d{1,6}(?=\s|$)|→\d{1,6}|[+-](?=\n)){1,40})"
BASE64_BACKWARDS = r"(?:(?![rn]\\|\+\n)[A-Za-z0-9+/=])"
KEY_LINES_BACKWARDS = (
    rf"(?:{LINE_GAP_BACKWARDS}(?>{BASE64_BACKWARDS}{{1,15}})(?={LINE_GAP_BACKWARDS}{BASE64_BACKWARDS}{{16}}))?"
    rf"(?:{LINE_GAP_BACKWARDS}(?>{BASE64_BACKWARDS}{{16,}}))+"
)


def shaped_secrets(text: str, lowered: str, runs: list[tuple[int, str]]) -> Iterator[TextSpan]:
    """A cheap search for a word comes before each pattern, so most patterns are never compiled."""
    yield from _provider_keys(text, runs)
    if text.count(":") >= 4:
        yield from _last_groups(PGPASS, text)
    if cues := _cues_in(lowered):
        yield from _sure_places(text, lowered, cues)
        yield from _arguments(text, cues)
        for cue, (start, end) in _likely_places(lowered, cues):  # a `key` of joined words is a column's or a map's
            if is_plausible_secret(text[start:end]) or ("key" not in cue and is_made_up(text[start:end])):
                yield start, end
    if not cues.isdisjoint(("password", "secret", " pw")):
        yield from (span for span in _last_groups(IN_GROUPS, lowered) if are_random_groups(lowered[slice(*span)]))


def _cues_in(lowered: str) -> set[str]:
    """The words that call for a pattern. Searching for them is most of the work, so they share what parts they can."""
    return {cue for part, cues in _cues_by_part().items() if part in lowered for cue in cues if cue in lowered}


@cache
def _cues_by_part() -> dict[str, set[str]]:
    openings = [opening.lower() for opening, _ in (*PLACE_TAILS, *COMMAND_TAILS, *LIKELY_PATTERNS)]
    by_part: dict[str, set[str]] = {}
    for cue in (*openings, *NAMES, *HEADERS, "private key", "@tcp(", "@unix(", "pass"):
        by_part.setdefault(next((part for part in SHARED_PARTS if part in cue), cue), set()).add(cue)
    return by_part


def _sure_places(text: str, lowered: str, cues: set[str]) -> Iterator[TextSpan]:
    if "private key" in cues:
        yield from (match.span() for match in re.finditer(PRIVATE_KEY, text))
        yield from _key_tails(text)
    for opening, tail in PLACE_TAILS:
        if opening.lower() in cues and ("@" in text or not opening.endswith("://")):
            yield from _last_groups(re.escape(opening) + tail, text)
    if "@tcp(" in cues or "@unix(" in cues:
        yield from _last_groups(GO_DSN, text)
    for header in cues.intersection(HEADERS):
        yield from _last_groups(header + HEADER_SEPARATOR + HEADERS[header], lowered)
    for match in re.finditer(TYPED, lowered) if "pass" in cues else ():
        is_typed = not match["beside"] or re.search(TYPING_CALL, lowered[max(match.start() - 100, 0) : match.start()])
        if is_typed and not is_placeholder(match[2]):
            yield match.span(2)


def _arguments(text: str, cues: set[str]) -> Iterator[TextSpan]:
    for program, arguments in [each for each in COMMAND_TAILS if each[0] in cues]:
        for match in re.finditer(re.escape(program) + arguments, text, re.ASCII):
            value = match[match.lastindex or 0]
            if not is_placeholder(value) and (_is_run(text, match.start()) or looks_random(value)):
                yield match.span(match.lastindex or 0)


def _likely_places(lowered: str, cues: set[str]) -> Iterator[tuple[str, TextSpan]]:
    """Each place, with the cue that led to it."""
    for pattern, cue in {pattern: word for word, pattern in LIKELY_PATTERNS if word in cues}.items():
        yield from ((cue, span) for span in _last_groups(pattern, lowered))
    for name in cues.intersection(NAMES):
        end = 0
        while (at := lowered.find(name, end)) >= 0:
            end = at + len(name)
            for openings, pattern in AFTER_NAME.items():
                if lowered.startswith(openings, end) and (found := re.compile(pattern).match(lowered, end)):
                    yield name, found.span(1)
            if lowered.endswith(BEFORE_NAME, 0, at) and ATTRIBUTES.isdisjoint(lowered[end : end + 20].split()[:1]):
                before = re.compile(VALUE_BEFORE_NAME).finditer(lowered, max(0, at - 220), at)
                yield from ((name, found.span(1)) for found in before)


def _is_run(text: str, at: int) -> bool:
    """Whether the program's name at this position is a command, and not an argument of another one."""
    before = re.split(r"""[\n|;&(`"']""", text[max(0, at - 200) : at])[-1]
    words = [word for word in before.split(" ")[:-1] if word and word != "sudo" and "=" not in word]
    return not words or not (words[0] in TAKES_NAMES or words[-1] in ("--name", "-name", "up"))


def _key_tails(text: str) -> Iterator[TextSpan]:
    """The last lines of each private key, which `tail` or a cut shows without the first line."""
    for end in re.finditer(r"-----END [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----", text):
        backwards = text[max(0, end.start() - 20_000) : end.start()][::-1]
        if lines := re.match(KEY_LINES_BACKWARDS, backwards):
            yield end.start() - lines.end(), end.end()


def _provider_keys(text: str, runs: list[tuple[int, str]]) -> Iterator[TextSpan]:
    for prefix in {prefix for _, run in runs for prefix in _prefixes_in(run)}:
        start = text.find(prefix)
        while start >= 0:
            end, tail = start + len(prefix), KEY_TAILS[prefix]
            if re.compile(KEY_START).match(text, start) and (match := re.compile(tail, re.ASCII).match(text, end)):
                end = match.end()
                if not re.fullmatch(PLAIN_WORDS, match[0]):  # such as sk-learn-pipeline-example
                    yield start, end
            start = text.find(prefix, end)


@lru_cache(maxsize=8192)
def _prefixes_in(run: str) -> list[str]:
    return [prefix for prefix in KEY_TAILS if prefix in run]


def _last_groups(pattern: str, text: str) -> Iterator[TextSpan]:
    for match in re.finditer(pattern, text, re.ASCII):
        if not is_placeholder(match[match.lastindex or 0]):
            yield match.span(match.lastindex or 0)
