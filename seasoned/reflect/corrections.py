"""Gathering a user's corrections that say the same thing."""

import re
from collections import defaultdict
from dataclasses import dataclass, field

from seasoned.reflect.text import content_words, one_line, overlap

LONGEST = 400
ALIKE = 0.6
GROUPS_A_WORD = 8  # comparing with the latest few keeps the work linear
SENTENCE = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])|\n")
REFUSED = re.compile(
    r"(?:\b(?:not|don'?t|never|avoid|stop|instead of|rather than)\b|不要|别)\s*(?:(?:use|using|run|用)\s*)?(\w[\w.-]*)",
    re.I,
)
# Words that only say that something is wrong.
COMPLAINT = re.compile(
    r"wrong|incorrect|right|nope|wait|stop|still|fail\w*|broke\w*|work\w*|doesn't|didn't|isn't|try|undo|revert|fix|error"
    r"|same|meant|asked|thing|way|one|that|yet|now|back|go|hmm|sorry|why|quite|all|[对错还行]"
)
RULE = re.compile(
    r"\b(?:use|using|don'?t|do not|never|always|instead|prefer|should|must|avoid|only|rather than|not|stop \w+ing)\b"
    r"|[用别要]",
    re.I,
)


@dataclass
class Gist:
    """What a text asks for and what it refuses: "pnpm, not npm" and "npm, not pnpm" share all their words."""

    wanted: set[str]
    refused: set[str]

    @classmethod
    def of(cls, text: str) -> "Gist":
        refused = set(content_words(" ".join(REFUSED.findall(text))))
        said = {word for word in content_words(REFUSED.sub(" ", text)) if not COMPLAINT.fullmatch(word)}
        return cls(said, {word for word in refused - said if not COMPLAINT.fullmatch(word)})

    def is_like(self, other: "Gist", threshold: float) -> bool:
        if self.wanted & other.refused or self.refused & other.wanted:
            return False
        everything = overlap(self.wanted | self.refused, other.wanted | other.refused)
        at_odds = self.refused and other.refused and not self.refused & other.refused
        return (
            max(everything, 0 if at_odds and len(self.wanted) > 1 else overlap(self.wanted, other.wanted)) >= threshold
        )


@dataclass
class Group:
    gist: Gist
    texts: list[str] = field(default_factory=list)
    episodes: list[str] = field(default_factory=list)
    live: bool = False  # said in a recorded conversation, and not only in imported ones
    offered: bool = False


class Groups:
    def __init__(self, threshold: float = ALIKE) -> None:
        self.all: list[Group] = []
        self._threshold = threshold
        self._by_text: dict[str, Group] = {}
        self._by_word: dict[str, list[Group]] = defaultdict(list)

    def of(self, text: str) -> Group:
        """The group that says what this text says, made if there is none."""
        if text not in self._by_text:
            gist = Gist.of(text[:2000])
            keys = sorted(gist.wanted | gist.refused)
            rarest = sorted(keys, key=lambda word: len(self._by_word[word]) or len(self.all))[:4]
            near = (group for word in rarest for group in self._by_word[word][-GROUPS_A_WORD:])
            group = next((each for each in near if each.gist.is_like(gist, self._threshold)), None)
            if group is None:
                self.all.append(group := Group(gist))
                for word in keys:
                    self._by_word[word].append(group)
            self._by_text[text] = group
        return self._by_text[text]


def rule_in(correction: str) -> str:
    """The part of a correction that could guide other work, in the user's own words. Empty if it only complains."""
    text = re.sub(r"(?s)```.*?(?:```|\Z)", "\n", correction[:8000]).strip()  # a pasted log is not the user's words
    if len(text) > LONGEST or text.count("\n") > 2:
        sentences = [each for each in SENTENCE.split(text) if each.strip()]
        text = " ".join([each for each in sentences[:2] + sentences[2:][-1:] if RULE.search(each)])
    gist = Gist.of(text)
    return one_line(text, LONGEST) if gist.wanted or gist.refused else ""
