"""Works on short texts by their words: compares them, and names them."""

import re

from seasoned.base.text import digest
from seasoned.recall.words import STOP_WORDS

SLUG_WORDS = 5
WORD = re.compile(r"[\u3400-\u9fff]|[^\W\u3400-\u9fff]+(?:['’.-][^\W\u3400-\u9fff]+)*")
FILLER = STOP_WORDS | set(
    """it's that's i'm don't dont actually need want use using always instead never ok okay told said project repo new
    called named 的 了 是 在 请 要 不 别 用 这 那 我 你""".split()
)

LITERAL = re.compile(
    r"""(?<!\w)(?:`[^`\n]{1,60}`|"[^"\n]{1,60}"|'[^'\n]{1,60}')"""
    r"|(?a:\b\w+(?:[_./]\w+)+|\b[a-z]+[A-Z]\w*|\b[A-Za-z]*\d\w*)"
)


def words(text: str) -> list[str]:
    return WORD.findall(text.lower().replace("’", "'"))


def content_words(text: str) -> list[str]:
    """The words that carry the meaning, with plurals folded."""
    return [re.sub(r"(?<=\w\w[^su])s$", "", word) for word in words(text) if word not in FILLER]


def short_id(*parts: str) -> str:
    return digest("\0".join(parts), 6)


def slug(text: str) -> str:
    return "-".join(re.findall(r"[a-z0-9]+", text.lower())[:SLUG_WORDS])[:48].strip("-")


def unique_name(text: str, *identity: str) -> str:
    """A valid skill name that is the same whenever `identity` is."""
    return f"{slug(text) or 'note'}-{short_id(*identity)}"
