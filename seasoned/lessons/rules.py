"""Finds stated rules: sentences in which the user says how to work beyond the current task. Once is enough."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import zip_longest

from seasoned.base.shell.check_kinds import is_check
from seasoned.base.text import masked, sentences_of
from seasoned.lessons.lesson import Lesson, Sighting
from seasoned.lessons.moments import Moment, Thread
from seasoned.lessons.shapes import RIVAL_TOOLS, commands_in
from seasoned.lessons.speech import clause_spans, own_words, terms_of, trimmed
from seasoned.recall.words import overlap

LONGEST_RULE, LONGEST_REASON = 300, 80
ALIKE = 0.6  # the share of terms that two wordings of one rule have in common
COMPARED_A_TERM = 20  # a rule is compared with this many others that share a term, which bounds the time
LONG_FIRST_CLAUSE = 25  # characters

_HERE = r"(?:here|(?:in|for|on) (?:this|our) (?:repo(?:sitory)?|project|codebase|code base|team|monorepo))\b"
_DO_NOT = r"(?:don'?t|do not|never|avoid|no more)"
# After "always" or "never", these begin a remark, or say how the product is to behave.
_AN_ORDER = (
    r"(?!show|display|render|redirect|return\ (?!early)|mind|worry|forget|know|think|see|care|understand|bother|heard"
    r"|the\b|an?\b|so\b|too\b|been|had|have\b(?!\ to)|\w\w\w+ed\b|[a-z]+[^su\W]s\b)\S"
)
_WORK = r"(?:use|run|write|commit|push|merge|rebase|squash|edit|touch|put|keep|add|name|test|update|allow)\b"
# It says that what follows holds from now on. The rule is what follows.
_REMINDER = re.compile(
    r"(?i)(?:(?:remember|keep in mind|note)(?: this| that)? (?:for (?:the )?(?:next time|future|later)|going forward)"
    r"|remember(?: this| that)?(?=\s*[:,]|$| to (?:always|never)| (?:always|never|we)\b)|for future reference(?=[:,])"
    r"|from now on|from here on(?: out)?|going forward|(?:in|for) (?:the )?future|(?:for )?next time"
    r"|as a (?:general )?rule|(?:new |house |general )?rule(?=:)|ab jetzt|ab sofort|in zukunft|a partir de ahora"
    r"|de ahora en adelante|désormais|à l'avenir|de agora em diante|впредь|запомни|앞으로는?)"
    r"\b[\s:,.!-]*(?:to |that )?"
    r"|(?:记住|記住|以后|以後|今后|今後は?|从现在(?:起|开始)|下次|これからは)[\s:：,，]*"
)
_GENERAL = re.compile(
    rf"""(?ix)
      (?:(?:you|we(?!\ (?:always|never)))\ (?:should\ |must\ |need\ to\ |have\ to\ )?|make\ sure\ (?:to|you)\ )?
      (?:always|never)\ {_AN_ORDER}
    | (?:.*\ )?we\ (?:always|never|only|don'?t|do\ not|no\ longer|should\ not|shouldn'?t)\ {_WORK}
    | (?:don'?t|do\ not)\ ever\b
    | (?!(?:it|this|that|i)\b)\w.*\b(?:always|never|only)\b.*\bin\ (?:this|our)\ (?:repo|project|code\ ?base)\w*\W*$
    | stop\ (?:using|doing|adding|editing|running|touching|writing|putting|creating|asking|committing|pushing)\b
    | (?:whenever|every\ time|each\ time|any\ ?time)\ you\b(?!.*\b(?:it|you)\ (?:break|fail|forget))
    | (?:before|after|when)\ [^,]*\b(?:always|never)\ {_AN_ORDER}
    | we\ (?:use|prefer)\ .*\b(?:not|instead|over|{_HERE})
    | i\ (?:always\ |generally\ )?prefer\ (?!the\b|option|to\ (?:go|keep\ (?:it|th)))
    | (?:(?:only\ )?use|prefer|{_DO_NOT}\ (?:use|commit|push|edit|run))\ .*\b{_HERE}
    | (?:{_DO_NOT}|no(?!\ (?:need|idea|problem|worries|luck|error|change|issue|rush|output|result|test|\w+ed\b)))\ .*
      (?:\b(?:in|for)\ (?:this|our)\ (?:repo(?:sitory)?|project|codebase)\b|(?:`x*`|\w+s)(?:\ \w+)?\ here\W*$)
    | (?!(?:the|it|this|that|i|there)\b)\w+\ .*\b
      (?:(?:before|after)\ (?:every|each|any)\ (?:commit|push|change|edit|pr)\b|from\ now\ on|going\ forward)
    | {_WORK}.*\bin\ (?:the\ )?future\W*$
    | i(?:\ already|\ just|\ have|'ve)?\ (?:told\ you|keep\ telling\ you)\ (?:to|not)\b
    | (?:siempre|nunca|sempre|toujours|niemals|всегда|никогда|항상|절대)\ \S | 常に | 必ず | 絶対に
    | .{{0,12}}(?:永远不要|永远别|一律|统一(?:使?用|走)|始终[用使要]|总是要|不要再|别再|禁止(?:使用|修改|提交|直接))
    | 每次.{{0,20}}(?:都要|必须|记得|要先|请) | (?:不要|别|別)使?用\ ?[a-z]
    | (?:这个|本|我们|咱们)的?(?:项目|仓库|团队).{{0,6}}(?:用|不要|必须)
    """
)
_ONE_NAME_FOR_ANOTHER = re.compile(r"(?i)use (?!th|it\b)\S+ (?:not|never|instead of|rather than) (?!th|it\b)\S+$")
# A whole sentence that forbids something for good, or that keeps the agent out of generated files.
_FOR_GOOD = re.compile(
    rf"(?i)(?:.*\b)?(?:no|{_DO_NOT})\b.*, ever\W*$|.*\b(?:is|are) (?:auto-?)?generated\b.*\b(?:{_DO_NOT}|overwritten)\b"
)
# A choice between tools. It is a rule where the agent has just run one that it refuses or replaces.
_CHOICE = re.compile(rf"(?i)(?:we |you should )?(?:{_DO_NOT} )?(?:use|run|用) ?\S|not \S+\W*$")
_THIS_TASK = re.compile(
    r"(?i)\b(?:for|on|in|with) (?:that|this)\b(?! (?:repo|project|code|team|monorepo|kind|sort))|\b(?:for|right) now\b"
    r"|\b(?:this time|this once|yet|today|at the moment)\b|^\W*(?:\w+ ){1,3}(?:it|that|this|them"
    r"|those)\W*$|这次|暂时|先不"
    r"|\b(?:we|i)(?:'ll| will| might| may| could| can| want to| plan)\b|可能|再说"
)
_STATEMENT = re.compile(r"(?i)(?:this is|it'?s a|we(?:'re| are| use| have)|our |the \w+(?: \w+){0,3} (?:is|are|\w+s) )")
_ORDERS = re.compile(rf"(?i)\b(?:{_DO_NOT}|always|should|must|use|only)\b")
_REFUSED = re.compile(
    r"(?i)(?:\b(?:not|don'?t|never|avoid|stop|no|instead of|rather than|over)\b|不要|别"
    r"|禁止)\s*(?:(?:use|using|run|使?用)\s*)?([^,;，；]*)"
)
_RULE_WORDS = frozenset(terms_of("always never not no stop instead rather avoid prefer only repo project remember"))
_CHOOSES = [
    re.compile(r"(?i)\buse (?P<chosen>\S+) (?:for|to|as) (?P<purpose>.*)"),
    re.compile(r"(?P<purpose>.*) (?:in|with) (?P<chosen>[A-Z][a-z]+)\W*$"),
    re.compile(r"用\s*(?P<chosen>[\w]文|[A-Za-z][A-Za-z0-9.-]*)\s*(?P<purpose>[^，,]+)"),
]
_VERSION = re.compile(r"\d+(?:\.\d+)*")


@dataclass(frozen=True)
class Gist:
    """What a text asks for and what it refuses: "pnpm, not npm" and "npm, not pnpm" share all their words."""

    wanted: frozenset[str]
    refused: frozenset[str]
    numbers: frozenset[str]
    choice: tuple[str, str] | None  # in "answer in English" or "use uv for scripts": the purpose, and what is chosen

    @property
    def terms(self) -> frozenset[str]:
        return self.wanted | self.refused

    def says_the_same(self, other: "Gist", threshold: float = ALIKE) -> bool:
        if self.changes(other):
            return False
        at_odds = self.refused and other.refused and not self.refused & other.refused
        same_wish = not (at_odds and len(self.wanted) > 1) and overlap(self.wanted, other.wanted) >= threshold
        return same_wish or overlap(self.terms, other.terms) >= threshold

    def changes(self, other: "Gist") -> bool:
        """Whether both are about one thing, and differ in a number or in what they refuse."""
        if self.numbers and other.numbers and not (self.numbers <= other.numbers and self.refused <= other.refused):
            smaller = min(self.terms, other.terms, key=len)
            return self.numbers != other.numbers and len(self.terms & other.terms) >= max(1, ALIKE * len(smaller))
        if self.choice and other.choice and self.choice[0] == other.choice[0]:
            return self.choice[1] != other.choice[1]
        if any(
            2 * len(one.refused & two.wanted) > len(one.refused) and one.wanted & two.wanted
            for one, two in ((self, other), (other, self))
        ):
            return True
        reversed_terms = (self.wanted & other.refused) | (self.refused & other.wanted)
        return bool(reversed_terms) and len(reversed_terms) >= min(len(self.terms), len(other.terms)) / 2


@lru_cache(maxsize=20_000)
def gist_of(text: str) -> Gist:
    plain = _VERSION.sub(" ", text)
    wanted = frozenset(terms_of(_REFUSED.sub(" ", plain))) - _RULE_WORDS
    refused = frozenset(terms_of(" ".join(_REFUSED.findall(plain)))) - _RULE_WORDS - wanted
    choice = None
    if not refused and (found := next(filter(None, (each.search(text) for each in _CHOOSES)), None)):
        purpose = " ".join(sorted(set(terms_of(found["purpose"])) - _RULE_WORDS))
        choice = (purpose, found["chosen"].lower()) if purpose else None
    return Gist(wanted, refused, frozenset(_VERSION.findall(_REFUSED.sub(" ", text))), choice)


def stated_rules(threads: list[Thread]) -> list[Lesson]:
    """One lesson for each rule, in its latest version."""
    said = [Sighting(each.conversation, at.time, rule) for each in threads for at, rule in _rules_of(each)]
    lessons: list[Lesson] = []
    by_term: dict[str, list[Lesson]] = defaultdict(list)
    for sighting in sorted(said, key=lambda each: -each.time):
        rule, gist = sighting.quote, gist_of(sighting.quote)
        near = [lesson for term in sorted(gist.terms) for lesson in by_term[term][-COMPARED_A_TERM:]]
        if same := next((each for each in near if gist_of(each.text).says_the_same(gist)), None):
            same.sightings.append(sighting)
            if gist.terms > gist_of(same.text).terms:
                same.text = rule
        elif gist.terms and not any(gist_of(each.text).changes(gist) for each in near):
            lessons.append(Lesson("rule", "", rule, [sighting]))
            for term in gist.terms:
                by_term[term].append(lessons[-1])
    for lesson in lessons:
        lesson.key = " ".join(terms_of(lesson.sightings[-1].quote)) + " ".join(sorted(gist_of(lesson.text).numbers))
    return lessons


def rules_in(prompt: str, last_command: str = "") -> Iterator[str]:
    """Each rule in a prompt, in the user's words. `last_command` is what the agent ran just before."""
    before, announced = "", False
    sentences = sentences_of(own_words(prompt))
    for sentence, following in zip_longest(sentences, sentences[1:], fillvalue=""):
        spans = clause_spans(sentence)
        if announced and spans:
            yield trimmed(sentence[spans[0][0] :])
        elif (start := _rule_start(sentence, spans, last_command)) is not None:
            rule = trimmed(re.split(r"(?i),? (?:and )?now\b", sentence[start:])[0])
            if spans and start == spans[0][0] and _STATEMENT.match(before) and len(before) <= LONGEST_REASON:
                rule = f"{before}. {rule}"
            if following.endswith(" instead") and len(following) <= LONGEST_REASON:
                rule = f"{rule}. {following}"
            if rule and len(rule) <= LONGEST_RULE:
                yield rule
        before = sentence[spans[0][0] :] if spans else ""
        announced = bool(_REMINDER.fullmatch(before))


def _rules_of(thread: Thread) -> Iterator[tuple[Moment, str]]:
    last_command = ""
    for moment in thread.moments:
        if moment.kind == "shell" and not all(each.only_looks for each in commands_in(moment.text)):
            last_command = moment.text
        elif moment.kind == "user":
            yield from ((moment, rule) for rule in rules_in(moment.text, last_command))


def _rule_start(sentence: str, spans: list[tuple[int, int]], last_command: str) -> int | None:
    """Where in the sentence a rule begins, or None if it states none."""
    hidden = masked(sentence)
    if not spans or (sentence.endswith("?") and not re.match(r"(?i)\W*(?:\w+,? )?(?:can|could|please)\b", sentence)):
        return None
    if _FOR_GOOD.match(hidden, spans[0][0]):
        return spans[0][0]
    for number, (start, end) in enumerate(spans):
        rest = hidden[start:]
        if _THIS_TASK.search(rest.partition(" now ")[0]):
            continue
        if reminder := _REMINDER.match(rest):
            return start + reminder.end()
        place = re.match(rf"(?i){_HERE},? ", rest)
        in_this_project = (
            place
            and not rest.lower().startswith("here")
            and _ORDERS.match(rest.removeprefix(place[0]).removeprefix("we "))
        )
        spans_clauses = number == 0 and "," not in rest[:LONG_FIRST_CLAUSE] and _GENERAL.match(rest)
        is_general = _GENERAL.match(hidden[start:end]) or _ONE_NAME_FOR_ANOTHER.match(rest) or spans_clauses
        if in_this_project or is_general or _replaces_a_tool(sentence[start:], last_command):
            previous = spans[number - 1][0] if number else start
            is_context = _STATEMENT.match(hidden[previous:]) or re.match(
                r"(?i)(?:when|before|after|if|use|for|in)\b", hidden[previous:]
            )
            return previous if is_context else start
    return None


def _replaces_a_tool(words: str, last_command: str) -> bool:
    """Whether the words name another tool than the one just run, as "Use pnpm" does after `npm install`."""
    if not last_command or not _CHOICE.match(words):
        return False
    gist, ran = gist_of(words), [each for each in commands_in(last_command) if not each.only_looks]
    programs = {term for each in ran for term in terms_of(" ".join([*each.prefix, each.program]))}
    if gist.refused & programs:
        return True
    commands = re.findall(r"`([^`]+)`", words)
    if commands and "instead" in words and (is_check(last_command) or gist.wanted & programs):
        return True
    named, used = set(words.lower().split()), {word for each in ran for word in (*each.prefix, each.program)}
    return any(len(named & tools) == 1 and (used & tools) - named for tools in RIVAL_TOOLS)
