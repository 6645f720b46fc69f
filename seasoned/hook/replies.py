"""What a hook says, in the form that each host understands. No reply grants a permission."""

import json
import os
from collections import namedtuple

from seasoned.base.events import Event, Json
from seasoned.hook.payloads import DELEGATES

# `context` is added for the agent, `refusal` stops a call, `send_back` prolongs a turn, and `notice` is for the user.
# With a `question` the call waits for the user's word. A host that cannot ask shows it as a notice.
HookReply = namedtuple(
    "HookReply", ["context", "refusal", "send_back", "notice", "question"], defaults=["", "", "", "", ""]
)
CAN_ASK = ("claude-code", "cursor", "vscode")


_unanswered = [True]  # a host takes one reply, and a stage that was left behind may still try to give its own


def send(reply: bytes) -> None:
    if reply and _unanswered and _unanswered.pop():
        os.write(1, reply)


def encoded(reply: HookReply, event: Event) -> bytes:
    """Empty if there is nothing that the host could use."""
    host, fields = event["host"], dict[str, Json]()
    if reply.question and host not in CAN_ASK:
        reply = reply._replace(notice=reply.question, question="")
    if not all(text.replace("\n", "").isprintable() for text in reply[1:]):  # these reach the user's terminal
        from seasoned.base.display import plain

        reply = HookReply(reply.context, *map(plain, reply[1:]))
    if host == "opencode":
        fields = reply._asdict()
    elif host == "cursor":
        fields = {"additional_context": reply.context, "followup_message": reply.send_back}
        fields |= {"permission": "deny", "agent_message": reply.refusal} if reply.refusal else {}
        fields |= {"permission": "ask", "user_message": reply.question} if reply.question else {}
    elif event.get("source") == DELEGATES:  # Gemini CLI has no other way into a subagent's context
        if reply.context and isinstance(task := event["arguments"].get("prompt"), str):
            briefed = event["arguments"] | {"prompt": f"{task}\n\n{reply.context}"}
            fields = {"hookSpecificOutput": {"hookEventName": event["name"], "tool_input": briefed}}
    else:
        fields, specific = _by_event(reply, host)
        fields["systemMessage"] = reply.notice
        fields["hookSpecificOutput"] = specific and {"hookEventName": event["name"], **specific}
    said = {key: value for key, value in fields.items() if value}
    return json.dumps(said).encode() if said else b""


def _by_event(reply: HookReply, host: str) -> tuple[dict[str, Json], dict[str, Json]]:
    """The top-level fields, and those under `hookSpecificOutput`."""
    if reply.refusal and host == "gemini-cli":
        return {"decision": "deny", "reason": reply.refusal}, {}
    if reply.refusal:
        return {}, {"permissionDecision": "deny", "permissionDecisionReason": reply.refusal}
    if reply.question:
        return {}, {"permissionDecision": "ask", "permissionDecisionReason": reply.question}
    if reply.send_back and host != "claude-code":  # Claude Code would show a block as an error
        block = {"decision": "block", "reason": reply.send_back}
        return ({}, block) if host == "vscode" else (block, {})
    context = reply.send_back or reply.context
    return {}, {"additionalContext": context} if context else {}
