"""Secrets known by what they are called: `NAME=value`, `--flag value`, and keys of JSON, YAML, TOML or XML."""

import re
from collections.abc import Iterator

from seasoned.base.secret_shapes import Span, is_placeholder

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
