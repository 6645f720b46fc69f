"""Finds standing requests: clauses about how to work that the user repeats, in varied words."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from functools import lru_cache
from itertools import combinations
from typing import NamedTuple

from seasoned.base.text import masked, sentences_of
from seasoned.lessons.lesson import Lesson, Sighting, spread
from seasoned.lessons.moments import Thread
from seasoned.lessons.speech import clause_spans, is_cjk, own_words, terms_of, trimmed

FEWEST_CONVERSATIONS = 3
MOST_TERMS = 12  # a longer clause describes a task
WINDOW = 4  # terms this close together may make one phrase
SHORTEST_MISSPELT = 6
SPELLING_LIKENESS = 0.9
TYPICAL_SHARE = 0.35  # a term that fewer of the texts have makes a text less typical
CORE_SHARE = 0.6  # a clause says a phrase almost alone if this share of its terms belong to the phrase
SAID_ALONE_ONCE_WEIGHT = 0.7
TASK_CHARACTERS = 200

# The verbs with which tasks are given. Such a clause is a standing request only together with a constraint.
TASK_VERBS = frozenset(
    """fix address resolve review implement investigate analyse analyze debug check look take read explain help create
    open commit push pull merge rebase deploy release ship execute start show find dig try switch apply go get compare
    bump plan work build finish continue proceed retry research tell change set rethink figure see let prepare cut
    publish generate regenerate refresh repair triage handle reset seed restart upgrade migrate""".split()
)
OTHER_VERBS = frozenset(
    """add answer ask avoid be call clean comment delete do document don't drop ensure follow format give include keep
    leave limit list log make mention move name never always no only prefer prefix put reply remember remove rename
    replace respond reuse rewrite run shorten sign simplify skip sort spawn split squash stay stick stop summarise
    summarize test think translate type update use using validate verify via wait wrap write""".split()
)
# A question, a remark or a report.
_NO_REQUEST = re.compile(
    r"(?i)(?:what|why|how|where|when|which|who|is|are|was|were|does|did|do (?:we|you|i)|has|have"
    r"|any|should|can|if|it|its"
    r"|this|that|there|these|those|they|looks|sounds|seems|still|because|as|like|or|for|i|we|you"
    r"|here|to|the|my|our|an?|all"
    r"|each|no (?:need|idea|worries)|not|thank|well)\b|(?:\S+ ){1,3}(?:is|are|was|isn't|doesn't"
    r"|fails?|failed|failing|works?)\b"
    r"|.*(?:为什么|怎么|什么|是不是|是否|有没有|吗|报错|失败|不行|还是|没有|不对|问题)"
)
_WISH = re.compile(r"(?i)(?:i (?:want|prefer|need)|(?:we|you) (?:should|must|need to|forgot to)) (?:to )?(?=\w)")
LONGEST_OFFHAND = 200  # in a prompt this short, a clause may be a request whatever its first word
# It sets a condition on the work, whatever the work is.
_CONSTRAINT = re.compile(
    r"(?i)^(?:use|using|via|keep(?! going)|make sure|ensure|don'?t|do not|never|always|avoid|no|only|stick|follow"
    r"|be|answer|reply|respond|remember|prefer)\b|\b(?:first|before|afterwards?|when done|as you go|new branch"
    r"|short(?:er)?|brief|concise|small(?:er)?|separate|one by one|one at a time|step by step)\b"
    r"|^(?:使?用|不要|别|必须|记得|保持|先|只)|简洁|简短|之前|之后"
)
_TASK_IN_CHINESE = re.compile(r"修复|实现|检查|查看|看|分析|提交|推送|合并|发布|部署|继续|开始|执行|解决|处理")
# Words of nearly any request. A phrase needs at least one that is not among them.
PLAIN_TERMS = frozenset(
    terms_of(
        """add make do done get go going keep run change changes code file files fix work one two next rest last all
        issue issues problem need want sure like take look see try continue proceed ahead yes ok good option way step
        right latest current following everything time until no not only before after each 继续 好的 可以 一个"""
    )
)


class Clause(NamedTuple):
    text: str
    terms: tuple[str, ...]
    sighting: Sighting
    task: str  # the task that it came with or after; empty if it was the task itself


def standing_requests(threads: list[Thread]) -> list[Lesson]:
    clauses = _with_typos_folded([clause for thread in threads for clause in _clauses_of(thread)])
    by_pair: dict[tuple[str, str], list[Clause]] = defaultdict(list)
    for clause in clauses:
        for pair in _pairs(clause.terms):
            by_pair[pair].append(clause)
    recurring = {pair: count for pair, its in by_pair.items() if (count := _spread(its)) >= 2}
    lessons, taken = [], set[Clause]()
    for pair in sorted(recurring, key=lambda pair: (-recurring[pair], pair)):
        group = [clause for clause in by_pair[pair] if clause not in taken]
        if _spread(group) >= 2 and (lesson := _request(pair, group)):
            lessons.append(lesson)
            taken.update(group)
    return _without_paraphrases(lessons)


@lru_cache(maxsize=20_000)
def requests_in(prompt: str) -> tuple[str, ...]:
    """The clauses of a prompt that ask for something."""
    found: list[str] = []
    for sentence in sentences_of(own_words(prompt)):
        clauses = [trimmed(sentence[start:end]) for start, end in clause_spans(sentence)]
        if sentence.endswith("?") and clauses and _NO_REQUEST.match(clauses[0]):
            continue
        for clause in clauses:
            clause = clause[wish.end() :] if (wish := _WISH.match(clause)) else clause
            is_order = verb_of(clause) or len(prompt) <= LONGEST_OFFHAND or not clause.isascii()
            if is_order and terms_of(clause) and not _NO_REQUEST.match(masked(clause)):
                # "Use X to do Y" asks for two things.
                found += re.split(r" to (?=[a-z]+ )", clause, maxsplit=1) if verb_of(clause) == "use" else [clause]
    return tuple(found)


@lru_cache(maxsize=20_000)
def verb_of(clause: str) -> str:
    """The English verb with which a clause begins, even if it is misspelt. Empty if there is none."""
    word = clause.partition(" ")[0].lower()
    if word in TASK_VERBS or word in OTHER_VERBS:
        return word
    long_verbs = [
        verb for verb in TASK_VERBS | OTHER_VERBS if len(word) >= SHORTEST_MISSPELT and abs(len(verb) - len(word)) < 2
    ]
    return (
        next(iter(get_close_matches(word, long_verbs, 1, SPELLING_LIKENESS)), "")
        if not word.endswith(("s", "d"))
        else ""
    )


def most_typical(texts: Sequence[str]) -> str:
    """The text whose terms the others share most, for its length."""
    counts = Counter(term for text in texts for term in set(terms_of(text)))

    def typicality(text: str) -> tuple[float, int, int]:
        shares = [counts[term] / len(texts) for term in set(terms_of(text))]
        return round(sum(share - TYPICAL_SHARE for share in shares), 6), texts.count(text), -len(text)

    return max(dict.fromkeys(texts), key=typicality)


def _clauses_of(thread: Thread) -> Iterator[Clause]:
    task = ""
    for prompt, work in thread.turns:
        words = own_words(prompt.text)
        for text in requests_in(prompt.text):
            if len(terms := terms_of(text)) <= MOST_TERMS * (2 if is_cjk(text) else 1):
                rest = set(terms_of(words)) - set(terms) - PLAIN_TERMS
                # Without a verb that we know, only what stands beside a task can be told from a remark.
                its_task = " ".join(sorted(rest)) or (task if verb_of(text) in OTHER_VERBS else "")
                quote = next((each for each in sentences_of(words) if text in each), text)
                yield Clause(text, terms, Sighting(thread.conversation, prompt.time, quote), its_task)
        if any(each.kind == "edit" for each in work):
            task = prompt.text[:TASK_CHARACTERS]


def _with_typos_folded(clauses: list[Clause]) -> list[Clause]:
    """A rare term counts as a frequent one from which it differs by one letter."""
    counts = Counter(term for clause in clauses for term in clause.terms if len(term) >= SHORTEST_MISSPELT)
    by_variant: dict[str, str] = {}
    meant = {}
    for term, count in counts.most_common():
        variants = [term, *(term[:at] + term[at + 1 :] for at in range(1, len(term)))]
        known = next((by_variant[each] for each in variants if each in by_variant), None)
        if known and counts[known] >= 2 * count:
            meant[term] = known
        else:
            for each in variants:
                by_variant.setdefault(each, term)
    return [clause._replace(terms=tuple(meant.get(term, term) for term in clause.terms)) for clause in clauses]


def _pairs(terms: tuple[str, ...]) -> set[tuple[str, str]]:
    near = (pair for at in range(len(terms)) for pair in combinations(sorted(set(terms[at : at + WINDOW])), 2))
    return {pair for pair in near if not PLAIN_TERMS.issuperset(pair)}


def _request(pair: tuple[str, str], group: list[Clause]) -> Lesson | None:
    """The lesson in the clauses that share a pair of terms, if they make a standing request."""
    counts = Counter(term for clause in group for term in set(clause.terms))
    core = {term for term, count in counts.items() if 2 * count > len(group)}
    # A phrase that is never said nearly by itself is the topic of some work, and no request.
    bare = [clause for clause in group if len(core.intersection(clause.terms)) >= CORE_SHARE * len(set(clause.terms))]
    if not bare:
        return None
    text = most_typical([clause.text for clause in bare])
    if _CONSTRAINT.search(text):
        constrained = [clause for clause in group if _CONSTRAINT.search(clause.text)]
        group = group if _spread(bare) >= FEWEST_CONVERSATIONS else constrained
        if _spread(group) < 2 or (_spread(bare) < 2 and re.search(r"(?i)\b(?:it|them|th[ia][st])\b", text)):
            return None
    elif _spread(bare) < FEWEST_CONVERSATIONS or not _goes_with_any_task(text, group):
        return None
    text = re.sub(r"(?i)^(?:using|via)\b", "use", text)
    weight = 1.0 if _spread(bare) >= 2 else SAID_ALONE_ONCE_WEIGHT
    return Lesson("request", " ".join(pair), text, [clause.sighting for clause in group], weight=weight)


def _goes_with_any_task(text: str, group: list[Clause]) -> bool:
    """Whether the clause mostly comes with or after a task, and with different tasks. If not, it is a task itself."""
    if verb_of(text) in TASK_VERBS or _TASK_IN_CHINESE.match(text):
        return False
    tasks = [clause.task for clause in group if clause.task]
    return len(set(tasks)) >= 2 and len(tasks) >= len(group) / 2


def _without_paraphrases(lessons: list[Lesson]) -> list[Lesson]:
    """Merge the lessons that share most of their uncommon terms into the most frequent of them."""
    kept: list[Lesson] = []
    for lesson in lessons:
        terms = set(terms_of(lesson.text)) - PLAIN_TERMS
        for other in kept:
            others = set(terms_of(other.text)) - PLAIN_TERMS
            if 2 * len(terms & others) > max(len(terms), len(others)):
                other.sightings += lesson.sightings
                break
        else:
            kept.append(lesson)
    return kept


def _spread(clauses: list[Clause]) -> int:
    return spread(clause.sighting for clause in clauses)
