"""Picks out what the user typed in a prompt, leaving out what was pasted, and cuts it into clauses and terms."""

import re
from functools import lru_cache
from itertools import takewhile

from seasoned.base.text import masked
from seasoned.recall.words import CJK, STOP_WORDS, stem, words_of

LONGEST_TYPED = 1500  # characters; of a longer text only a short opening and a short ending count
MOST_TYPED_LINES = 25
LONGEST_PARAGRAPH = 400
REMINDER_WITHIN = 60  # characters before a colon

_SLASH_COMMAND = re.compile(r"[/$][a-z][\w:-]*(?:\s|$)")
_FENCED = re.compile(r"(?s)```.*?(?:```|\Z)|\"\"\".*?\"\"\"|<(\w[\w-]*)>.*?</\1>|\[Pasted text[^\]]*\]")
# From such a line on, the text is a document or a ticket.
_DOCUMENT = re.compile(
    r"(?im)^\W{0,4}(?:#{1,4} \S|-{3,}\s*$|[A-Z]{2,10}-\d+\b|(?:title|summary|description|severity"
    r"|priority|reporter|subject"
    r"|from|steps to reproduce|expected(?: \w+)?|acceptance criteria)\W{0,2}:|acceptance criteria"
    r"|(?:标题|描述|验收标准|复现步骤)[:：])|【[^】]*[A-Z]+-\d+】"
    r"|^#{1,4} \S"
)
# It announces someone else's words, which follow the colon.
_INTRODUCES = re.compile(
    r"(?i)(?:\b(?:ticket|issue|logs?|errors?|output|trace(?:back)?|e-?mail|message|comments?"
    r"|feedback|findings?|review|plan"
    r"|spec|report|following|below|says?|said|reads?|wrote|text|copy|label|banner|tooltip|warning"
    r"|heading|prompt|translate)"
    r"\b[^:：\n.]{0,30}|如下|以下\w{0,8}|报错|日志|文案\w{0,4})[:：](?=\s|[^\x00-\x7f])"
)
_ANNOUNCES_A_RULE = re.compile(
    r"(?i)\b(?:remember|from now on|next time|change of plan|rules?|always|never)\b|记住|以后"
)
_MACHINE_LINE = re.compile(
    r"^\s*(?:[❯➜$>|+@{}<\[]|={3}|-{3}|\d{4}-\d\d-\d\d|\d\d:\d\d:\d\d|at \S+[ (]|File \"|E {2}"
    r"|\w+=\S+ \w+=|npm (?:ERR|WARN))"
    r"|^\s*(?i:error|warn(?:ing)?|fatal|hint|note|info|debug|panic|fail(?:ed)?|\w+(?:error|exception|warning))\b\S*:"
    r"|^\s*(?:ERROR|WARN(?:ING)?|INFO|DEBUG|FAIL(?:ED)?)\b|^\S+:\d+|^(?: {4}|\t)|[{};]\s*$"
    r"|[─│═┌└❯➜✗\ue000-\uf8ff]|\d% \(\d"
)
_CLAUSE_END = re.compile(
    r"(?i)\s*(?:[,;:](?=\s)|[，；：、]|\s[-–—]+\s|\s(?:and|but|then|so|und|y|et)\s"
    r"|(?<!stop)(?<!not)(?<!avoid)(?<!keep)(?<!start)(?<!\bof)(?<!\bby)\s(?=using\s"
    r"|via\s)|然后|并且|另外|同时)\s*"
)
_LEAD_IN = re.compile(
    r"(?i)(?:[-*•]\s+|\d+[.)]\s+|(?:(?:can|could|would|will) (?:you|we)|i(?:'d"
    r"| would) like (?:you )?to|i want you to|let'?s"
    r"|please|pls|plz|ok(?:ay)?|yes|yeah|yep|sure|alright|great|good|cool|thanks|hm+|oh|ugh|wait"
    r"|hey|actually|sorry|again"
    r"|also|and|but|then|so|now|just|maybe|btw|fyi|bitte|por favor)\b[\s,.!:]*|(?:no+|nope)\s*[,.!—–-]+\s*"
    r"|(?:请你?|帮我|麻烦你?|好的?|还有|再|也|那|嗯|不对|不)[，, ]+|请你?|帮我|麻烦你?)+"
)
_TRAILER = re.compile(r"(?i)(?:[\s,]+(?:please|pls|thanks|too|as well|again|ok)|[吧啊呀哦]|谢谢)+\W*$")
_CJK_FILLER = re.compile("一下|这个|那个|我们|[的了吗呢吧请我你把都也就还]")
# Words that say how or when, and so are no filler in a request.
KEPT_STOP_WORDS = frozenset(("before", "after", "only", "without", "each", "not", "no"))
FILLER = (STOP_WORDS - KEPT_STOP_WORDS) | {"lets", "dont", "thing", "things", "stuff", "really", "bit", "use", "using"}


@lru_cache(maxsize=20_000)
def own_words(prompt: str) -> str:
    """The prompt without a slash command's arguments, code, logs, or a pasted document."""
    if _SLASH_COMMAND.match(prompt):
        return ""
    text = _FENCED.sub("\n", prompt.replace("\r\n", "\n").replace("’", "'"))
    if document := _DOCUMENT.search(text):
        text = text[: document.start()]
    if (introduced := _INTRODUCES.search(masked(text))) and not _is_reminder(text[: introduced.end()]):
        text = text[: introduced.end() - 1]
    lines = text.split("\n")
    # Output goes on to the end of its paragraph.
    paragraphs = [takewhile(_is_typed, each.split("\n")) for each in re.split(r"\n\s*\n", text)]
    text = "\n\n".join(filter(None, ("\n".join(each).strip() for each in paragraphs)))
    if len(text) > LONGEST_TYPED or len(lines) > MOST_TYPED_LINES:
        first, *rest = re.split(r"\n\s*\n", text)
        text = "\n".join(each for each in [first, *rest[-1:]] if len(each) <= LONGEST_PARAGRAPH)
    return text


def clause_spans(sentence: str) -> list[tuple[int, int]]:
    """Where each clause begins and ends, without lead-ins such as "ok, can you"."""
    spans, start = [], 0
    ends = [*(end.span() for end in _CLAUSE_END.finditer(masked(sentence))), (len(sentence), len(sentence))]
    for end, following in ends:
        if lead_in := _LEAD_IN.match(sentence, start):
            start = lead_in.end()
        if start < end:
            spans.append((start, end))
        start = max(start, following)
    return spans


def trimmed(clause: str) -> str:
    return _TRAILER.sub("", clause.rstrip("?.! ")).strip()


@lru_cache(maxsize=50_000)
def terms_of(text: str) -> tuple[str, ...]:
    """The stems of the words that carry the meaning, in order. Chinese and Japanese give pairs of characters."""
    text = re.sub(r"\w+://\S+", " ", text)
    text = re.sub(r"(?a)(?<=\w)[-./_](?=\w)", "", text)  # a name or a path is one term
    words = words_of(text if text.isascii() else _CJK_FILLER.sub("", text))
    return tuple(stem(word) for word in words if word not in FILLER and not word.isdecimal())


def is_cjk(text: str) -> bool:
    return not text.isascii() and bool(re.search(f"[{CJK}]", text))


def _is_typed(line: str) -> bool:
    return not _MACHINE_LINE.search(line)


def _is_reminder(opening: str) -> bool:
    """Whether the words before a colon announce the user's own rule, and not something pasted."""
    return bool(_ANNOUNCES_A_RULE.search(opening[-REMINDER_WITHIN:]))
