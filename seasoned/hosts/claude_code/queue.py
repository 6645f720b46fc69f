"""Messages that were typed while Claude Code worked.

Each is logged when it joins the queue. One that waits for the turn's end becomes an ordinary record. One that is handed
over sooner is removed from the queue, and newer versions then write it again as a `queued_command` attachment.
"""

from seasoned.base.calls import text_of
from seasoned.base.prompts import own_words
from seasoned.hosts.transcript import Record


class Queue:
    def __init__(self) -> None:
        self._waiting: list[str] = []
        self._removed: list[str] = []
        self._unanswered: set[str] = set()  # the words of the attachments since the agent last spoke
        self._ids: set[str] = set()
        self._has_attachments = False

    def note(self, operation: Record) -> None:
        kind, words = operation.get("operation"), own_words(text_of(operation.get("content")))
        if kind == "enqueue":
            if words and not words.startswith(("/", "!")):  # commands wait for the turn's end
                self._waiting.append(words)
        elif kind != "remove":
            self._waiting.clear()  # sent as a prompt, or taken back for editing
        elif not operation.get("content"):
            self._removed += self._waiting
            self._waiting.clear()
        elif words in self._waiting:
            self._waiting.remove(words)
            self._removed.append(words)

    def note_attachment(self, text: str, name: str) -> bool:
        """Whether this is the first record of its message."""
        self._has_attachments = True
        self._unanswered.add(text.strip())
        is_new = not name or name not in self._ids
        self._ids.add(name)
        return is_new

    def note_prompt(self, text: str, name: str) -> bool:
        """Whether an ordinary record is the first of its message."""
        if self._waiting or self._removed:
            self._waiting = [words for words in self._waiting if words not in text]
            self._removed = [words for words in self._removed if words not in text]
        return not (name and name in self._ids) and text.strip() not in self._unanswered

    def handed_over(self) -> list[str]:
        """When the agent speaks: what it was given meanwhile, of which there is no other record."""
        removed, self._removed = self._removed, []
        self._unanswered.clear()
        return [] if self._has_attachments else removed
