"""Recognises a secret by what it is called: in `NAME=value`, in `--flag value`, or as a key of JSON, YAML or XML."""

import re
from collections.abc import Iterator
from functools import lru_cache

from seasoned.base.random_values import looks_random

TextSpan = tuple[int, int]

PLACEHOLDER = r"\$[A-Za-z_]+[0-9]?$|\$[A-Z0-9]+_[A-Z0-9_]+$|\$[0-9]$|\$[{(]|[<\[{]|%[(s]|%\w+%$|[*.xX…]+$"

IN_OTHER_LANGUAGES = tuple(
    """passwort kennwort passord passe wachtwoord senha contrasena contraseña lösenord hasło şifre khẩu пароль
    密码 密碼 密钥 口令 令牌 パスワード 비밀번호""".split()
)
ENGLISH_STEMS = ("pass", "pw", "secret", "token", "key", "cred", "auth", "sig", "salt", "pepper", "psk", "_pat")
STEMS = (*ENGLISH_STEMS, *(name for name in IN_OTHER_LANGUAGES if not name.startswith("pass")))
ASCII_STEMS = tuple(filter(str.isascii, STEMS))
VARIANTS = ("prod", "production", "dev", "test", "staging", "live", "old", "new", "value", "base", "base64", "hex")
ENDINGS = ("word", "wort", "ord", "e:", "wd", "phrase", "code", "s", "d", "ential", "nature", *VARIANTS)
AFTER_STEM = (
    r"""[a-z0-9_-]{0,30}+(?=(?P<gap>(?:\\{0,8}["'])?\]?(?:"""
    r"""(?:,?\s{1,40}|,|\\n {0,40})\\?"?value\\?"?: ?"""  # a name and its value as two keys
    r"""|(?:: ?(?:str|string) ?)?[ \t]{0,40}(?:[:?]=|:-(?=[^\s}]+})|=>|=(?!=)|:(?![:=])|：|是|为|は)"""
    r"""[ \t]{0,40}(?:[|>]-?\r?\n {1,40}|!!str )?"""
    r"""|>|, ?(?=\\?["'])|[ \t]{1,8}(?:is:? )?))[^\s=])"""
)
VALUE = (
    r"""[bru]?(?P<quote>\\{0,8}["'`])(?P<quoted>(?>(?:(?!(?P=quote))(?:\\.|[^\\\n])){1,4000}))(?P=quote)"""
    r"""|(?:\\{0,8}["'])?(?P<bare>(?:(?![&;][\w ]{1,30}=|</|&&)(?:[!#-&(-\[\]-_a-~¡-ɏ]|\\(?![\\"'nrtu])))+)"""
)

# Matched at the end of a name written as lower_snake_case.
VARIANT = rf"(?:_?(?:\d++|confirmation|{'|'.join(VARIANTS)}))*$"
PASSWORD_NAME = (
    r"(?:pass(?:word|wd|phrase|code)|(?:store|key|ssh|require|db|root|admin|user|pg|sql|smtp|mail|ftp|redis|proxy)pass"
    r"|_pass|(?<!old)_pwd|(?:db|root|admin|bind)_?pwd?|masterauth|[^\x00-\x7f])"
)
TOKEN_NAME = (
    r"(?:secret|token|(?:api|access|secret|private|signing|encryption|master|account|license|subscription|app|auth"
    r"|admin|service|role|client|session|deploy)_?key(?:_data)?)"
)
DOUBTFUL_NAME = r"(?:^|_)(?:key|auth|cred(?:ential)?s?|sig|signature|pwd?|pass|salt|pepper|psk|pat)"
OTHER_KEYS = "cache|public|primary|foreign|sort|idempotency|partition|row|existing"
NOT_A_CREDENTIAL = (
    rf"(?:^|_)(?:no|has|is|use|ask|show|max|num|next|page|eos|bos|pad|unk|first|second"
    rf"|{OTHER_KEYS})_(?:[a-z]+_)?[a-z]+$"
)
SHORT_FOR_PASSWORD = r"(?i)(?:^|[_-])(?:pwd?|pass|psk|salt|pepper)$"
MADE_BY_A_PERSON = r"[A-Z][a-z]+\d{2,}$|[^/]*[!#$%&*@^]"  # a word and a number, or with a symbol
# After the word for a secret, one of these makes the name about the secret, as in PASSWORD_FILE. Any other word only
# says which secret it is, as in PASSWORD_READONLY.
ATTRIBUTES = frozenset(
    """age algo algorithm arn attempts auth backend bits bucket budget callback cmd column command complexity
    config count days dir duration enabled encoder encoding endpoint env error expiration expires expiry field
    file filename flag fn format func hash hashed hasher header helper hint host hours id ids input interval
    issuer label len length level lifetime limit location login manager max message method min minutes mode
    model ms name names param path pattern placeholder policy port prefix prompt provider ref regex region
    required reset rotation rounds rules scheme scope scopes seconds size source stdin storage store strategy
    strength suffix template time timeout ttl type uri url usage user username validator validators var vault
    version""".split()
)
NOT_A_VALUE = (
    r"(?i:true|false|null|none|nil|undefined|yes|no|on|off|str|string|secretstr|bytes|int|bool|boolean|number|any|text"
    r"|required|optional|await|new|self|this|env|stdin|prompt|value|write|read|inherit|password|secret|token)$"
    r"|(?i:your|enter)[ _-]|.{0,12}\.\.\.$|[~.]{0,2}/[a-z.]+/|https?://|[^A-Za-z0-9]+$"
    r"|(?:[~^]|[<>=]=? ?)\d+(?:\.[\dx*]+|$)|v?\d{1,4}(?:\.[\dx*]{1,4}){2}(?:$|[-+(])"  # versions
    r"|latest$|(?:workspace|catalog|npm):"
)
EXPRESSION = r"[!&*]?[A-Za-z_][\w.:>?-]*[(\[<]|[!&*]?[A-Za-z_]\w*(?:(?:\??\.|->|::)[A-Za-z_]+)+!?$|\("
IDENTIFIER = r"[A-Za-z]+(?:_[A-Za-z]+)+$|[A-Za-z]?[a-z]+(?:[A-Z][a-z]{2,})+$"
# Code and settings both say `password = two_words`. These signs, on the line or beside it, show that it is code.
LINE_START = r"[-+ \t\d→:]*+"  # with a diff's sign or a line's number
CODE_BEFORE = r"(?:\b(?:const|let|var|val|final|String|WHERE|ON) [\w.]*|\b(?:self|this)\.[\w.]*|[\w>\]][({][^)}]*)$"
CODE_AFTER = (
    r"(?:[,)}].*)?[,;{(\\]\s*(?:#.*|//.*)?$|\s*(?:[-+*/%=?|&]{1,3} |!)"
    r"| (?:if .* else|or|as) [\w.\"']+(?:[(\[;,]| or |$)"
)
CODE_NEARBY = (
    rf"(?m)^{LINE_START}"
    r"(?:(?:def|class|return|import|if|elif|else|for|try|except|func|fn|const|let|var)\b.*[:{;)]"
    r"|(?:[\w., ]+ :?= )?(?:await |new )?[\w.]+\((?:.*[),;{])?|(?:self|this)\.\w+ = .*|return \S+|[)}\]]+[,;]|\))\s*$"
)
PASSPHRASE = r"(?!await |new |not )[A-Za-z]++(?>(?: (?!or |if |and )[A-Za-z]++)+)(?=\r?\n|$)"
NEARBY = 200  # characters
# Words with a number at most, such as my-db-secret2, and technical terms that have digits.
RESOURCE_NAME = r"(?:[A-Za-z][a-z]*\d{0,4}|\d+)(?:[_./=,-]+(?:[a-z]+\d{0,4}|\d+))*$"
TERM = r"(?i:base(?:32|64)|sha-?\d|utf-?\d|argon2|md5|oauth2|x509|[a-z]s256|ed25519|1password|v?\d+[.-]\d+[.-]\d|v\d)"


def is_placeholder(value: str) -> bool:
    """Whether a value stands for a secret (`$TOKEN`, `<password>`, `***`, our own mark) without being one."""
    return re.match(PLACEHOLDER, value) is not None


def is_plausible_secret(value: str) -> bool:
    """Whether a value is a secret, in a position that often holds one but may hold an ordinary word or code."""
    if len(value) < 6 or " " in value or is_placeholder(value) or re.match(NOT_A_VALUE, value):
        return False
    return not re.match(EXPRESSION, value) and (looks_random(value) or (is_mixed(value) and not re.match(TERM, value)))


def is_made_up(value: str) -> bool:
    """Whether a value is joined words, as in `correct_horse`, that do not name a credential, as `db_password` does."""
    is_joined = re.match(IDENTIFIER, re.sub(r"^\w+:", "", value)) and not re.match(NOT_A_VALUE, value)
    return bool(is_joined) and len(value) >= 8 and not _kind(value)


def named_secrets(text: str, lowered: str) -> Iterator[TextSpan]:
    for stem in [stem for stem in (ASCII_STEMS if text.isascii() else STEMS) if stem in lowered]:
        scanned = 0
        for at, match in _names_with(stem, text, lowered):
            if at < scanned or lowered.endswith("expected ", 0, at):  # a parser's token
                continue
            before = re.split(r"[^\w-]|\\[nrt]", text[max(at - 40, 0) : at], flags=re.ASCII)[-1]
            name = before + text[at : match.end()]
            if _kind(name) and (value := re.compile(VALUE).match(text, match.end("gap"))):
                start, end = value.span("quoted" if value["quote"] else "bare")
                if not value["quote"]:
                    end = start + len(value["bare"].rstrip(",;.)}]") or value["bare"])
                    if match["gap"].endswith(" = ") and _kind(name) == "password":
                        end = words.end() if (words := re.compile(PASSPHRASE).match(text, start)) else end
                around = text[max(at - NEARBY, 0) : at], text[end : end + NEARBY]
                if _is_assigned_secret(name, match["gap"], text[start:end], bool(value["quote"]), around):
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
    if name in ("token", "Token") and value.isalpha() and not is_made_up(value):  # a word of some language
        return looks_random(value)
    if kind == "token":
        is_a_name = re.match(IDENTIFIER, value) and _is_named_after(name, value)
        return len(value) >= 6 and (name.isupper() or not is_a_name)
    if kind == "qualified password" and name.isupper():
        return len(value) >= 6 and not value.isdigit() and not re.match(TERM, value)
    if kind.startswith("qualified"):
        may_be_made_up = kind == "qualified password" or name.isupper()
        return len(value) >= 8 and (is_plausible_secret(value) or (may_be_made_up and is_made_up(value)))
    is_a_persons = is_made_up(value) or (re.match(MADE_BY_A_PERSON, value) and is_plausible_secret(value))
    if is_a_persons and re.search(SHORT_FOR_PASSWORD, name):
        return True
    if name.lower() == "key" and value == value.lower():
        return False  # a bare `key` is often a hash
    is_long_run = is_mixed(value) and re.search(r"[A-Za-z0-9+/]{16}", value) is not None
    return len(value) >= 8 and (looks_random(value) or is_long_run)


def _names_with(stem: str, text: str, lowered: str) -> Iterator[tuple[int, re.Match[str]]]:
    """Where the stem is, and the rest of its name. Words like "passed" are skipped before any pattern is compiled."""
    end = 0
    while (at := lowered.find(stem, end)) >= 0:
        end = at + len(stem)
        goes_on = "a" <= lowered[end : end + 1] <= "z" and stem.isascii() and not lowered.startswith(ENDINGS, end)
        if goes_on and text[end].isupper() and text[end - 1].islower():
            goes_on = False  # the next word of a camelCase name
        if not goes_on and (match := re.compile(AFTER_STEM).match(lowered, end)):
            yield at, match


@lru_cache(maxsize=4096)
def _kind(name: str) -> str | None:
    """What a name says of its value: "password", "token", either after "qualified ", "doubtful", or None."""
    words = _snake_case(name)
    if re.search(NOT_A_CREDENTIAL, words) and not words.endswith("password"):
        return None
    if name in ("Pwd", "--pass", "--pwd") or words.endswith(IN_OTHER_LANGUAGES):
        return "password"
    if name.isascii():
        for kind, pattern in (("password", PASSWORD_NAME), ("token", TOKEN_NAME), ("doubtful", DOUBTFUL_NAME)):
            if re.search(pattern + VARIANT, words):
                return kind
        for kind, pattern in (("password", PASSWORD_NAME), ("token", TOKEN_NAME), ("doubtful", r"_(?:key|pat)")):
            found = re.search(pattern + r"((?:_[a-z0-9]+){1,3})$", words)
            if found and ATTRIBUTES.isdisjoint(found[1].split("_")):
                return kind if kind == "doubtful" else f"qualified {kind}"
    return None


def _is_assigned_secret(name: str, gap: str, value: str, quoted: bool, around: tuple[str, str]) -> bool:
    """Tell a literal from code (`password=form.password`) and prose (`the token expires`)."""
    if not is_named_secret(name, value):
        return False
    flag, sign = name.startswith("-"), gap.strip("\\\"'] \t")
    if sign in ("", "is", "is:", ",", "是", "为", "は"):
        if flag:
            return not value.startswith(("-", "id=")) and not (value.isupper() and value.replace("_", "").isalpha())
        if gap.strip() in ("'", '"', "]") or (sign == "," and not name.isupper()):
            return False
        if quoted and name == "PASSWORD":  # SQL
            return True
        if not sign and re.match(r"[A-Z]+_[A-Z_]+=.", value):  # the next assignment on a command line
            return False
        if not sign and name.lower() in ("secret", "token") and re.match(RESOURCE_NAME, value):
            return looks_random(value)  # not so in `kubectl get secret my-db-secret2`
        is_last = re.match(r"""["']?(?:\)|\r?\n|;?$)""", around[1])  # so not in a sentence, or in a list of names
        is_given = sign not in ("", ",") or (is_last and (_kind(name) == "password" or name.isupper()))
        return is_plausible_secret(value) or bool(is_given and is_made_up(value) and not value.isupper())
    if name == "PASS" and sign == ":":  # a test runner's result
        return False
    if quoted:
        return not (gap[0] not in "\\\"'" and value[0] in " ,)")  # the end of one string, as in input("Password: ")
    if gap == "=" and (flag or name.isupper()):
        return not re.match(r"[a-z_]+(?:\.\w+)*[(\[]|process\.env", value)
    if re.match(IDENTIFIER, value) or re.fullmatch(r"[A-Za-z_]+(?:\.[A-Za-z_]+)+", value):
        is_prose = sign == ":" and value[0].isupper() and re.match(r" \w", around[1])  # `api_key: GitHub key to use`
        return len(value) >= 6 and not (is_prose or _is_named_after(name, value) or _is_code(gap, *around))
    if re.match(EXPRESSION, value) or value == name:
        return False
    if is_mixed(value) or value.isdigit():
        return len(value) >= 4
    if len(value) < (6 if _kind(name) == "password" or name.isupper() else 12):
        return False
    in_a_sentence = around[1][:1] in (",", ")", ";", ".") or (gap != "=" and re.match(r" \w", around[1]))
    return not in_a_sentence or (sign == "=" and value.isalpha() and not _is_code(gap, *around))


def _is_named_after(name: str, value: str) -> bool:
    """Whether the value is a variable of the same meaning, as in `password = new_password` or `token = args.key`."""
    ours, theirs = (re.findall(r"[a-z]+", _snake_case(each)) for each in (name, value))
    if "." in value:
        return theirs[0] in ("self", "this") or any(word in theirs for word in ours) or bool(_kind(value))
    if value.isupper():  # a constant, or a variable of the environment
        return bool(_kind(value))
    return theirs[-1:] == ours[-1:] and len(set(theirs) - set(ours)) <= 1


def _is_code(gap: str, before: str, after: str) -> bool:
    before, after = (each.replace("\\n", "\n").replace("\\t", "\t") for each in (before, after))
    (above, _, start), (end, _, below) = before.rpartition("\n"), after.partition("\n")
    is_a_connection_string = gap == "=" and re.search(r"=[^;]*;\w*$", start)
    if ":=" in gap or gap[0] in "\\\"']" or re.search(CODE_BEFORE, start):
        return True
    if re.match(CODE_AFTER, end) and not is_a_connection_string:
        return True
    is_alone = re.fullmatch(rf"{LINE_START}(?:\w+, )*[\w.*]*", start) and re.match(r"\s*(?:#|//|$)", end)
    return bool(is_alone and re.search(CODE_NEARBY, f"{above}\n{below}"))


def _snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[-. ]", "_", name.lstrip("-")).lower()


def is_mixed(value: str) -> bool:
    return any(map(str.isdigit, value)) and any(map(str.isalpha, value))
