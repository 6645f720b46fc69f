"""Made-up conversations, saved as Claude Code saves them."""

import json
import uuid
from datetime import UTC, datetime

from seasoned.lessons.history import read_transcripts
from seasoned.lessons.offer import found_lessons, offer_lessons
from seasoned.memory.summaries import candidate_text

START = datetime(2026, 3, 2, tzinfo=UTC).timestamp()


def ran(command, output="", failed=False, **more):
    return "Bash", {"command": command, **more}, f"Exit code 1\n{output}" if failed else output, failed


def fails(command, output):
    return ran(command, output, failed=True)


def edits(path, tool="Edit", old="a", new="b"):
    return tool, {"file_path": path, "old_string": old, "new_string": new}, "Done.", False


def reads(path, text="..."):
    return "Read", {"file_path": path}, text, False


class History:
    """`add` takes what the user says as text, and the agent's calls from the functions above."""

    def __init__(self, folder, cwd="/home/someone/shop"):
        self.folder, self.cwd, self.days = folder, str(cwd), 0
        folder.mkdir(parents=True, exist_ok=True)

    def add(self, *moments, times=1):
        for _ in range(times):
            self.days += 1
            session, now, rows = str(uuid.uuid4()), START + self.days * 86400, []
            for number, moment in enumerate(moments):
                stamp = datetime.fromtimestamp(now + number * 10, UTC).isoformat()
                for role, content in self._messages(moment):
                    place = {"sessionId": session, "cwd": self.cwd, "timestamp": stamp, "uuid": str(uuid.uuid4())}
                    rows.append({"type": role, "message": {"role": role, "content": content}, **place})
            (self.folder / f"{session}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
        return session

    def scan(self, scope):
        """Each lesson's kind, text, state and number of conversations."""
        read_transcripts(scope, self.folder, lambda done, total: None)
        offer_lessons(scope, asked=True)
        return [
            (finding.kind, candidate_text(scope, candidate), candidate.state, len(finding.conversations))
            for finding, candidate in found_lessons(scope)
        ]

    @staticmethod
    def _messages(moment):
        if isinstance(moment, str):
            return [("user", moment)]
        tool, arguments, output, failed = moment
        call = uuid.uuid4().hex
        return [
            ("assistant", [{"type": "tool_use", "id": call, "name": tool, "input": arguments}]),
            ("user", [{"type": "tool_result", "tool_use_id": call, "content": output, "is_error": failed}]),
        ]
