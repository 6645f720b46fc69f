"""Works on short texts by their words: compares them, names them, and puts placeholders for one task's literals."""

import re
from difflib import SequenceMatcher

from seasoned.base.text import digest
from seasoned.recall.words import STOP_WORDS

SLUG_WORDS = 5
WORD = re.compile(r"[\u3400-\u9fff]|[^\W\u3400-\u9fff]+(?:['’.-][^\W\u3400-\u9fff]+)*")
FILLER = STOP_WORDS | set(
    """it's that's i'm don't dont actually need want use using always instead never ok okay told said project repo new
    called named 的 了 是 在 请 要 不 别 用 这 那 我 你""".split()
)

TOKEN = re.compile(r"\w+(?:[./-]\w+)*", re.ASCII)
LITERAL = re.compile(
    r"""(?<!\w)(?:`[^`\n]{1,60}`|"[^"\n]{1,60}"|'[^'\n]{1,60}')"""
    r"|(?a:\b\w+(?:[_./]\w+)+|\b[a-z]+[A-Z]\w*|\b[A-Za-z]*\d\w*)"
)
SAME_WORDING = 0.5
TASK_CHARS = 600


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


def placeholders(tasks: list[str]) -> dict[str, str]:
    """What each literal stands for. One that most of the tasks share is the project's own, and stays."""
    tasks = [task[:TASK_CHARS] for task in tasks]
    found: dict[str, str] = {}
    for task in tasks:
        marked = [each.strip("`'\"") for each in LITERAL.findall(task)]
        varying = [each for other in tasks[:6] for each in _slots(task, other)]
        own = [each for each in {*marked, *varying} if len(each) > 1 and _is_particular(each, tasks)]
        kinds: list[str] = []
        for literal in sorted(own, key=lambda each: (task.find(each), each)):
            kinds.append(kind := _kind(literal))
            found.setdefault(literal, f"<{kind}{kinds.count(kind) if kinds.count(kind) > 1 else ''}>")
    return found


def generalise(text: str, literals: dict[str, str]) -> str:
    if not literals:
        return text
    choices = "|".join(map(re.escape, sorted(literals, key=len, reverse=True)))
    return re.sub(rf"(?<![A-Za-z0-9<])(?:{choices})(?![A-Za-z0-9])", lambda found: literals[found[0]], text)


def _slots(task: str, other: str) -> list[str]:
    """The words in which a task differs from another one of the same wording."""
    mine = TOKEN.findall(task)
    matcher = SequenceMatcher(None, mine, TOKEN.findall(other), autojunk=False)
    if matcher.ratio() < SAME_WORDING:
        return []
    replaced = [mine[start:end] for change, start, end, _, _ in matcher.get_opcodes() if change == "replace" and start]
    return [word for slot in replaced if len(slot) <= 2 for word in slot if word.lower() not in FILLER]


def _is_particular(literal: str, tasks: list[str]) -> bool:
    return len(tasks) == 1 or 2 * sum(literal in task for task in tasks) <= len(tasks)


def _kind(literal: str) -> str:
    if re.fullmatch(r"v?[\d.]+", literal):
        return "number"
    return "text" if " " in literal else "file" if re.search(r"/|\.[a-z]{1,4}$", literal) else "name"
