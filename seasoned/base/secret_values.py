"""Picks the secret values out of a secret file's text, and leaves its harmless settings alone.

One loose reader serves dotenv, INI, TOML, YAML and JSON, so that a damaged file still gives up its secrets.
"""

import re
from collections.abc import Iterator
from itertools import islice

from seasoned.base.random_values import looks_random, random_values
from seasoned.base.secret_names import ATTRIBUTES, is_mixed, is_named_secret

SHORTEST, SHORTEST_UNNAMED, LONGEST = 6, 8, 4000
MOST_PAIRS = 2000  # of one file, so that a generated file cannot stall a hook
# An unquoted value is only looked at and not consumed, so that the pairs inside it are found too.
PAIR = r"""(?<![\w.-])([\w.-]++)["']?[ \t]*[=:][ \t]*(?:("(?>(?:[^"\\]|\\.)*)"|'[^']*+')|(?=([^\s{\[][^\n]{0,4000})))"""
PASSWORD_IN_ADDRESS = r"""://[^\s:/"']*+:([^\s"']{1,200})@|:([^\s"':]{1,200})@(?:tcp|unix)\("""
SECRET_WORDS = ("pass", "pw", "secret", "token", "key", "cred", "auth", "salt", "pepper", "pin")
# A name that ends in one of these words holds a setting, unless its value looks random.
SETTING_WORDS = ATTRIBUTES.union(
    """account app branch channel class cluster context database db domain driver email environment flags folder group
    home hostname hosts image lang level locale log module namespace options opts org origin origins platform
    profile project queue registry repo root schema server service stage table tag target timezone title topic tz
    zone""".split()
)
COMMIT_WORDS = ("sha", "commit", "revision", "rev")
# A value that is made only of these words is a default or a stand-in, whatever its name.
STAND_IN_WORDS = frozenset(
    """a access admin api app auth bearer change changeme client database db debug default dev development disabled
    docker dummy enabled example fake false guest here in insecure jwt key local localhost me minioadmin missing mock
    mongo my mysql none not null optional pass password placeholder postgres postgresql prod production rabbitmq redis
    redacted replace required root sample secret staging test testing todo token true undefined unknown unset user
    value your""".split()
)


def secrets_in(file_name: str, text: str) -> set[str]:
    if "PRIVATE KEY" in text and text.lstrip().startswith("-----BEGIN"):
        return {line for line in text.split() if len(line) >= 20 and line[0] != "-"}
    pairs = list(islice(_pairs(file_name.lower(), text), MOST_PAIRS))
    # A password that is also the user's or the database's name is all over the project, and hides nothing.
    settings = {value for name, value in pairs if value.isalpha() and not _is_secret_name(name)}
    # Such a file may as well hold a login page's translations, or the ids of servers.
    only_random = file_name.lower().endswith(("auth.json", ".tfstate", ".tfstate.backup"))
    found = set()
    for name, value in pairs:
        if _words(name)[-1] in COMMIT_WORDS or value in settings or not SHORTEST <= len(value) <= LONGEST:
            continue
        if _is_secret(name, value) and (not only_random or looks_random(value) or is_mixed(value)):
            found.add(value)
        found.update(part for part in random_values(value) if len(part) >= SHORTEST_UNNAMED)
    return found


def _pairs(file_name: str, text: str) -> Iterator[tuple[str, str]]:
    """Each name with its value. A value that stands alone gets the name "password" if it is one, or else no name."""
    if file_name.endswith("pgpass"):
        rows = (re.split(r"(?<!\\):", line.strip(), maxsplit=4) for line in text.splitlines())
        yield from (("password", _unescaped(row[4])) for row in rows if len(row) == 5)
    elif file_name.endswith("netrc"):
        yield from (("password", value.strip('"')) for value in re.findall(r'password\s+("[^"]*"|\S+)', text))
    else:
        yield from _assignments(text)
        lines = text.strip().splitlines()
        for line in lines:
            if ":" not in line and "=" not in line.rstrip("=") and not line.startswith(("#", "[")):
                yield "password" if len(lines) == 1 and not line.endswith("=") else "", line.strip(" \t-,\"'")
    for password in map("".join, re.findall(PASSWORD_IN_ADDRESS, text)) if "@" in text else ():
        yield "password", password
        if "%" in password:
            yield "password", re.sub("%([0-9A-Fa-f]{2})", lambda code: chr(int(code[1], 16)), password)


def _assignments(text: str) -> Iterator[tuple[str, str]]:
    """A commented line counts too, since an old key is often still valid."""
    for name, quoted, bare in (found.groups("") for found in re.finditer(PAIR, text)):
        value = quoted[1:-1] or re.split(r"[ \t]+#|[ \t]+\w+=|,[ \t]*[\"']|,\s*$", bare)[0].strip()
        yield name, value
        if "\\" in quoted or "\n" in quoted:
            yield name, _unescaped(value)
            yield from (("", line.strip()) for line in value.replace("\\n", "\n").splitlines())
        if ";" in value:  # a connection string
            yield from ((key.strip(), part) for key, _, part in (each.partition("=") for each in value.split(";")))


def _is_secret(name: str, value: str) -> bool:
    is_reference = value.startswith(("${", "$(", "<", "{{", "-----")) or (value[0] == "$" and value.isupper())
    is_place = "://" in value or value.startswith(("./", "../", "~/"))
    if is_reference or is_place or STAND_IN_WORDS.issuperset(_words(value)) or len(set(value)) < 4:
        return False
    if looks_random(value) and " " not in value and "." not in value:
        return True
    if value.startswith("/"):
        return False
    if _is_secret_name(name):
        if value.replace("_", "").isalpha() or value.isdigit():  # so that PARTITION_KEY=customer is a setting
            return is_named_secret(name, value) or _words(name)[-1] in ("pass", "pw", "pin")
        return not re.fullmatch(r"[\w./-]+\.(?:pem|key|json|crt|p12|txt)", value)
    if not name or _words(name)[-1] in SETTING_WORDS or len(value) < SHORTEST_UNNAMED:
        return False
    # Under any other name, all is secret but what settings look like: words, numbers, hosts, paths, lists and flags.
    is_setting = value[0] == "-" or any(sign in value for sign in " ./,:=") or value.replace("_", "").isalpha()
    is_passphrase = value.count("-") >= 2 and value.replace("-", "").isalpha()
    return not is_setting and (is_passphrase or is_mixed(value))


def _is_secret_name(name: str) -> bool:
    words = _words(name)
    is_named = any(word.endswith(SECRET_WORDS) or word.startswith(("pass", "secret", "cred")) for word in words)
    return is_named and words[-1] not in SETTING_WORDS


def _unescaped(value: str) -> str:
    return re.sub(r"\\(.)", r"\1", value)


def _words(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+|[^\W_a-zA-Z]+", name)] or [""]
