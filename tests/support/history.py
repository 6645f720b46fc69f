"""Made-up conversations, saved as Claude Code saves them, and a scripted reader of their digest."""

import json
import re
import uuid
from datetime import UTC, datetime

import pytest

START = datetime(2026, 3, 2, tzinfo=UTC).timestamp()


def ran(command, output="", failed=False, **more):
    return "Bash", {"command": command, **more}, f"Exit code 1\n{output}" if failed else output, failed


def fails(command, output):
    return ran(command, output, failed=True)


def edits(path, tool="Edit", old="a", new="b"):
    return tool, {"file_path": path, "old_string": old, "new_string": new}, "Done.", False


def says(text):
    return {"text": text}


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

    @staticmethod
    def _messages(moment):
        if isinstance(moment, str):
            return [("user", moment)]
        if isinstance(moment, dict):
            return [("assistant", [{"type": "text", **moment}])]
        tool, arguments, output, failed = moment
        call = uuid.uuid4().hex
        return [
            ("assistant", [{"type": "tool_use", "id": call, "name": tool, "input": arguments}]),
            ("user", [{"type": "tool_result", "tool_use_id": call, "content": output, "is_error": failed}]),
        ]


def ids(prompt, *words):
    """The ids of the prompt's items whose line holds any of the words."""
    found = [id for id, line in re.findall(r"(?m)^\[(\w+)\] (.*)", prompt) if any(each in line for each in words)]
    assert found, prompt
    return found


def lesson(text, *words, **fields):
    """A lesson for `answer_to`, which cites the prompts and errors that hold the words."""
    return {"text": text, "evidence": list(words), **fields}


def answer_to(prompt, *lessons, known=(), **fields):
    """A reading's answer. Wherever it takes ids, the caller gives words of those items."""

    def resolved(part):
        part = dict(part)
        for key in ("evidence", "repeated", "opposed", "corrections"):
            if key in part:
                part[key] = [id for id in ids(prompt, *part[key]) if id[0] != "m"]
        for key in ("replaces", "contradicts"):
            if key in part:
                part[key] = [id for id in ids(prompt, *part[key]) if id[0] == "m"]
        for key, letter in (("id", "m"), ("written_in", "f"), ("reversed_by", "f")):
            if key in part:
                part[key] = next(id for id in ids(prompt, part[key]) if id[0] == letter)
        return part

    return {"lessons": list(map(resolved, lessons)), "known": list(map(resolved, known)), **resolved(fields)}


@pytest.fixture
def history(tmp_path):
    return History(tmp_path / "conversations")


@pytest.fixture
def read(cli, history, tmp_path):
    """Have `scan` print its prompt, answer it with these lessons, and return what `scan --json` then lists."""

    def run(*lessons, **fields):
        run.prompt = cli("scan", history.folder, "--prompt").out
        (tmp_path / "answer.json").write_text(json.dumps(answer_to(run.prompt, *lessons, **fields)))
        return cli("scan", history.folder, "--answer", tmp_path / "answer.json", "--json").json

    return run
