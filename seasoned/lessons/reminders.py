"""Finds reminders: one thing that the user keeps bringing up, each time in different words apart from its name."""

import re
from collections import defaultdict
from itertools import pairwise

from seasoned.base.text import sentences_of
from seasoned.lessons.lesson import Lesson, Sighting, spread
from seasoned.lessons.moments import Thread
from seasoned.lessons.requests import FEWEST_CONVERSATIONS, PLAIN_TERMS, TASK_VERBS, verb_of
from seasoned.lessons.speech import clause_spans, is_cjk, own_words, terms_of, trimmed
from seasoned.recall.words import everyday_stems

LONGEST_REMINDER = 120
NAME_LENGTH = 8  # so that "co-author" and "Co-Authored-By" are one name
SHORTEST_NAME = 5
SHARE_OF_MENTIONS = 0.6  # of the conversations that mention a name, those that must remind the agent of it
WEIGHT = 0.9  # a little below a request that recurs word for word
BEST_LENGTH, BEST_CJK_LENGTH = 40, 10  # characters, of the wording that is shown
# The agent left something out, or is to leave something out, or is to go about it differently.
_REMINDS = re.compile(
    r"(?i)\b(?:forg[eo]t|remember|again (?:no|you)|you (?:didn'?t|did not|missed)|don'?t (?!know|think"
    r"|see|understand|need)"
    r"|do not|no more|without|leave out|get rid of|needs an?|as well|properly|too (?:long|many|much"
    r"|verbose)|keep (?:it|your?)"
    r"|please no)\b|\btoo\W*(?:please)?\W*$|(?:^|[.,] )no (?!need|idea|problem|worries|it\b|i\b|th)\w"
    r"|^(?:and )?with an?\b"
    r"|记得|忘了|别|不要|先.*[再，]|之前先|改成.文|[用写].文"
)
_ASKS = re.compile(r"(?i)\?|^\W*(?:does|is|are|what|why|how)\b")
_TOO_COMMON = (
    PLAIN_TERMS
    | everyday_stems()
    | frozenset(
        terms_of(
            " ".join(TASK_VERBS)
            + " forgot forget remember didn missed without leave rid properly well many much version branch main "
            "pr comment think still 记得 不要 代码 之前 改成 中文 英文"
        )
    )
)


def reminders(threads: list[Thread]) -> list[Lesson]:
    reminded: dict[str, list[Sighting]] = defaultdict(list)
    mentioned: dict[str, list[Sighting]] = defaultdict(list)
    for thread in threads:
        for prompt, _ in thread.turns:
            words = own_words(prompt.text)
            # A short prompt is one remark, however it is punctuated.
            for remark in [words] if len(words) <= LONGEST_REMINDER and "\n" not in words else sentences_of(words):
                sighting = Sighting(thread.conversation, prompt.time, remark)
                reminds = len(remark) <= LONGEST_REMINDER and not _ASKS.search(remark) and _REMINDS.search(remark)
                for name in _names_in(remark):
                    mentioned[name].append(sighting)
                    if reminds:
                        reminded[name].append(sighting)
    lessons, taken = [], set[Sighting]()
    for name in sorted(reminded, key=lambda name: (-spread(mentioned[name]), -spread(reminded[name]), name)):
        count, everywhere = spread(set(reminded[name]) - taken), spread(mentioned[name])
        # A name that comes up in other ways too is a part of the project, or an ordinary word.
        if count >= 2 and everywhere >= FEWEST_CONVERSATIONS and count >= SHARE_OF_MENTIONS * everywhere:
            text = _clearest(name, mentioned[name])
            if text and len({each.quote for each in reminded[name]}) >= 2:
                taken.update(mentioned[name])
                lessons.append(Lesson("request", name, text, mentioned[name], weight=WEIGHT))
    return lessons


def _names_in(remark: str) -> set[str]:
    """What a remark may be about: its uncommon terms, its code in backticks, and word pairs written as one word."""
    terms = terms_of(remark)
    joined = [
        first + second
        for first, second in pairwise(terms)
        if first.isascii() and len(first) < NAME_LENGTH <= len(first + second) and first not in _TOO_COMMON
    ]
    uncommon = [term for term in terms if term not in _TOO_COMMON and (len(term) >= SHORTEST_NAME or is_cjk(term))]
    coded = [f"`{code.split()[-1]}`" for code in re.findall(r"`\s*(\S[^`]{0,20})`", remark)]
    return {name[:NAME_LENGTH] for name in (*uncommon, *joined)} | set(coded)


def _clearest(name: str, sightings: list[Sighting]) -> str:
    """The wording that is clearest out of context: an instruction of middling length that has no "this" or "it"."""
    wordings = []
    for sentence in (each for sighting in sightings for each in sentences_of(sighting.quote)):
        for start, end in clause_spans(sentence):
            if name in _names_in(sentence[start:end]):
                text = trimmed(sentence[start:])
                if _REMINDS.search(sentence[start:end]) or verb_of(text) not in ("", *TASK_VERBS):
                    wordings.append(text)

    def clarity(text: str) -> tuple[bool, bool, int]:
        points_back = re.search(r"(?i)\b(?:this|that|these|it)\b|这些|这个", text)
        is_instruction = verb_of(text) not in ("", *TASK_VERBS)
        return is_instruction, not points_back, -abs(len(text) - (BEST_CJK_LENGTH if is_cjk(text) else BEST_LENGTH))

    return max(wordings, key=clarity, default="")
