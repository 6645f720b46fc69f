"""Lets the user's own agent be the model that reads the history: hands it the prompt in pages, and takes its answer."""

import json
import threading

from seasoned.base.display import count
from seasoned.base.errors import SeasonedError
from seasoned.base.files import remove
from seasoned.base.injected import wrap
from seasoned.memory.recall.questions import SUGGESTION, pose, question_about
from seasoned.memory.store.forget import erased_note
from seasoned.memory.store.reading import read_spans
from seasoned.memory.store.store import Scope

# The bytes that a host passes on whole from one result. Claude Code takes as many as the tool declares.
LARGEST_RESULT = 400_000
PAGE_BYTES = {"claude-code": LARGEST_RESULT - 2000, "codex": 34_000, "gemini-cli": 36_000, "opencode": 45_000}
SAFE_PAGE_BYTES = 18_000
PAGE_LINES = {"opencode": 1900}

NO_HISTORY = (
    "No past conversation was found for this project. If they are elsewhere, `seasoned scan FOLDER` reads them."
)
NEXT_PAGE = "That was page {page} of {pages}. Call learn with page={following}, and answer only after the last."
LAST_PAGE = "That was the last page. Call learn with your JSON as `answer`."
ASKS_LATER = "Lessons that wait: {}. Seasoned shows them to the user when you stop, so say only how many there are."
IN_REVIEW = "Lessons that wait: {}. Tell the user to keep or drop them with `seasoned review` in a terminal."
CLOSER_LOOK = " Others that need a closer look in `seasoned review`: {}."
NOT_ALL = "Tell the user also that {} did not fit, and that running the command again reads on."
NOT_READ = "Some saved conversations were left out, and `seasoned scan` in a terminal says which and why."


class ReadingInProgress:
    """One project's reading in progress."""

    def __init__(self, scope: Scope) -> None:
        self._scope, self._lock = scope, threading.Lock()
        self._pages: list[str] = []
        self._unseen: set[int] = set()
        self._left = 0  # conversations that did not fit into these pages
        self._has_gaps = False  # a transcript is unreadable, or only a guess ties it to this project

    def page(self, number: int, host: str, can_ask: bool) -> str:
        """The first page brings the history up to date."""
        with self._lock:
            if number == 1:
                pages = paged(self._prompt(), PAGE_BYTES.get(host, SAFE_PAGE_BYTES), PAGE_LINES.get(host))
                if pages != self._pages:
                    self._pages, self._unseen = pages, set(range(1, len(pages) + 1))
                if not pages:
                    was_read = read_spans(self._scope.store, self._scope.project.id)
                    nothing = "No conversation is left to read." if was_read else NO_HISTORY + erased_note(self._scope)
                    return f"{nothing} {self._offer(can_ask)} {self._about_the_history()}".strip()
            if not 1 <= number <= len(self._pages):
                raise SeasonedError(f"This reading has no page {number}. Start with page=1.")
            self._unseen.discard(number)
            more = NEXT_PAGE.format(page=number, pages=len(self._pages), following=number + 1)
            return f"{wrap(self._pages[number - 1])}\n{more if number < len(self._pages) else LAST_PAGE}"

    def take(self, answer: str, can_ask: bool) -> str:
        from seasoned.reflect.reading import gather, take_answer

        with self._lock:
            if self._unseen:  # they would count as read
                raise SeasonedError(f"You have not read page {min(self._unseen)}. Read it, and then answer again.")
            taken = take_answer(gather(self._scope), answer)
            if not taken.is_read:
                raise SeasonedError("No lesson cites an id from the digest. Correct `evidence`, and answer again.")
            self._pages = []
        told = ["The answer is stored."]
        told += [f"Left out, as no citation exists: {count(len(taken.uncited), 'lesson')}."] if taken.uncited else []
        told += [self._offer(can_ask), NOT_ALL.format(count(self._left, "conversation")) if self._left else ""]
        return " ".join(filter(None, [*told, self._about_the_history()]))

    def _about_the_history(self) -> str:
        from seasoned.history.reach import how_far_back

        said = how_far_back(self._scope, from_own_folders=True) + [NOT_READ] * self._has_gaps
        return f"Pass this on too: {' '.join(said)}" if said else ""

    def _prompt(self) -> str:
        from seasoned.history.importer import read_transcripts  # neither is needed at start-up
        from seasoned.reflect.reading import gather, next_prompt

        read = read_transcripts(self._scope, None, lambda done, total: None)
        self._has_gaps = bool(read.skipped or read.guessed)
        digest = next_prompt(gather(self._scope))
        self._left = digest.left if digest else 0
        return digest.prompt if digest else ""

    def _offer(self, can_ask: bool) -> str:
        """Pose the lessons that were found, best first, and then the changes that readings offer to those in use."""
        from seasoned.gate.backtest.report import TriggerReports
        from seasoned.gate.inbox import waiting
        from seasoned.reflect.found import found_lessons

        scope = self._scope
        remove(scope.project.in_state(SUGGESTION))
        lessons = {each.candidate.id: each.candidate for each in found_lessons(scope) if not each.live}
        lessons |= {each.id: each for each in waiting(scope) if each.origin == "watch"}
        if not lessons:
            return "No lesson waits for a decision. Tell the user so."
        asked = [each for each in lessons.values() if can_ask and question_about(scope.store.connection, each.id)]
        if not asked:
            return IN_REVIEW.format(len(lessons))
        reports = TriggerReports(scope)
        fared = {each.id: reports.of(each) if each.memory and each.memory.stopping else None for each in asked}
        pose(scope.project, {id: report["result"] if report else "" for id, report in fared.items()})
        held = len(lessons) - len(asked)
        return ASKS_LATER.format(len(asked)) + (CLOSER_LOOK.format(held) if held else "")


def paged(text: str, most_bytes: int, most_lines: int | None = None) -> list[str]:
    """The text in pages that end with a line where they can. A quote or a line break counts twice, as in JSON."""
    pages: list[list[str]] = []
    room = 0
    for line in text.splitlines(keepends=True):
        step = most_bytes // 6  # the most bytes that one character can take
        for piece in (line[start : start + step] for start in range(0, len(line), step)):
            size = len(json.dumps(piece, ensure_ascii=False).encode(errors="replace"))
            if size > room or len(pages[-1]) == most_lines:
                pages.append([])
                room = most_bytes
            pages[-1].append(piece)
            room -= size
    return ["".join(page) for page in pages]
