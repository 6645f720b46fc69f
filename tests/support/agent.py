"""A host as our hooks see it: payloads in the shapes that the real clients send."""

import itertools
import json
import subprocess

from seasoned.history.intake import take_in

NUMBERS = itertools.count()


def fire(host, payload, **options):
    """Run the real hook, insist that it behaves, and return its reply."""
    data = payload if isinstance(payload, bytes) else json.dumps(payload).encode()
    done = subprocess.run(["seasoned-hook", host], input=data, capture_output=True, timeout=20, **options)
    assert (done.returncode, done.stderr) == (0, b"")
    return json.loads(done.stdout or "{}")


class Claude:
    """One conversation. Each method returns the context that the hook added."""

    def __init__(self, cwd, session="one"):
        self.base = {"session_id": session, "cwd": str(cwd)}

    def send(self, event, **fields):
        self.last = {**self.base, "hook_event_name": event, **fields}
        return self.again()

    def again(self):
        return fire("claude-code", self.last).get("hookSpecificOutput", {}).get("additionalContext", "")

    def start(self, source="startup"):
        return self.send("SessionStart", source=source)

    def prompt(self, text):
        return self.send("UserPromptSubmit", prompt=text, prompt_id=f"p{next(NUMBERS)}")

    def reply(self, text):
        """What only the user is told after this prompt."""
        payload = {**self.base, "hook_event_name": "UserPromptSubmit", "prompt": text, "prompt_id": f"p{next(NUMBERS)}"}
        return fire("claude-code", payload).get("systemMessage", "")

    def tool(self, name, arguments, response="", **fields):
        call = {"tool_name": name, "tool_input": arguments, "tool_use_id": f"t{next(NUMBERS)}", **fields}
        return self.send("PostToolUseFailure" if "error" in fields else "PostToolUse", tool_response=response, **call)

    def shell(self, command, output="", code=0, **fields):
        failure = {"error": f"Exit code {code}\n{output}"} if code else {}
        return self.tool("Bash", {"command": command}, {"stdout": output, "stderr": ""}, **failure, **fields)

    def edit(self, path):
        return self.tool("Edit", {"file_path": str(path), "old_string": "a - b", "new_string": "a + b"})

    def stop(self, said="Done."):
        return self.send("Stop", last_assistant_message=said, prompt_id=f"p{next(NUMBERS)}")

    def before(self, command):
        """The reason for which the command is refused, or an empty text."""
        return self.before_tool("Bash", {"command": command})

    def before_tool(self, name, arguments):
        call = {"tool_name": name, "tool_input": arguments, "tool_use_id": f"t{next(NUMBERS)}"}
        said = fire("claude-code", {**self.base, "hook_event_name": "PreToolUse", **call}).get("hookSpecificOutput", {})
        assert said.get("permissionDecision", "deny") == "deny"
        return said.get("permissionDecisionReason", "")

    def notice_at_stop(self):
        return self.notice_at("Stop")

    def notice_at(self, event):
        """What only the user is told."""
        return fire("claude-code", {**self.base, "hook_event_name": event}).get("systemMessage", "")

    def end(self):
        return self.send("SessionEnd", reason="other")


def episodes(scope):
    take_in(scope.store)
    return scope.store.episodes.find("project = ?", scope.project.id, order="created")


def steps(scope, kind=None):
    return [step for each in episodes(scope) for step in scope.store.steps(each.id) if kind in (None, step.kind)]
