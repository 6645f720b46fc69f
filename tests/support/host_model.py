"""A scripted model for the real hosts, in the four streaming APIs that they speak. It proves only plumbing."""

import json
from dataclasses import dataclass, field

from tests.support.model_server import ModelServer, _Handler

TOKENS_READ, TOKENS_WRITTEN = 1000, 50  # what every answer claims to have cost


@dataclass
class Shell:
    """Run a command with the host's shell tool."""

    command: str


@dataclass
class Mcp:
    tool: str
    arguments: dict = field(default_factory=dict)
    server: str = "seasoned"


@dataclass
class Tool:
    """Call a tool by the host's own name for it."""

    name: str
    arguments: dict = field(default_factory=dict)
    namespace: str = ""  # Codex offers such a tool beside its scripts


class Request(dict):
    """The body of one request."""

    @property
    def shown(self):
        """Every text in it: instructions, messages, tool descriptions and tool results."""
        return "\n".join(node for node in _nodes(self) if isinstance(node, str))

    @property
    def results(self):
        """The text of each tool result so far, oldest first."""
        found = [_result(node) for node in _nodes(self) if isinstance(node, dict)]
        return [Request(result=result).shown for result in found if result is not None]

    @property
    def offers_tools(self):
        return bool(self.get("tools")) or any(item.get("type") == "additional_tools" for item in self.get("input", []))


class HostModelServer(ModelServer):
    """Answers with `respond(request)`, which by default plays `script` in order and then says "Done."

    An answer is a text to say, a dict (said as JSON), a Shell, an Mcp, a Tool, or an HTTP status to fail with,
    alone or in a pair with its body.
    A step of the script may be a function from the request to an answer.
    """

    def __init__(self, *script):
        super().__init__()
        self.RequestHandlerClass = _HostHandler
        self.script, self.respond = list(script), self._play

    def _play(self, request):
        # Hosts also ask for titles and summaries. Those requests offer no tools, and must not use up a step.
        step = self.script.pop(0) if self.script and request.offers_tools else "Done."
        return step(request) if callable(step) else step

    @property
    def shown(self):
        return "\n".join(request.shown for request in self.requests)

    @property
    def turns(self):
        """The requests of the agent's own loop."""
        return [request for request in self.requests if request.offers_tools]


def _nodes(value):
    yield value
    if isinstance(value, dict):
        value = [child for key, child in value.items() if key != "type"]
    for child in value if isinstance(value, list) else ():
        yield from _nodes(child)


def _result(node):
    if node.get("type") == "tool_result" or node.get("role") == "tool":
        return node.get("content", "")
    if node.get("type") in ("function_call_output", "custom_tool_call_output"):
        return node["output"]
    return node.get("functionResponse", {}).get("response")


def _as_tool(answer, shell, mcp_name):
    if isinstance(answer, Shell):
        return Tool(shell, {"command": answer.command, "description": "Run a command"})
    if isinstance(answer, Mcp):
        return Tool(mcp_name.format(answer.server, answer.tool), answer.arguments)
    return answer


def _anthropic(request, answer, number):
    answer = _as_tool(answer, "Bash", "mcp__{}__{}")
    if isinstance(answer, Tool):
        block, stop = {"type": "tool_use", "id": f"toolu_{number}", "name": answer.name, "input": {}}, "tool_use"
        delta = {"type": "input_json_delta", "partial_json": json.dumps(answer.arguments)}
    else:
        block, stop, delta = {"type": "text", "text": ""}, "end_turn", {"type": "text_delta", "text": answer}
    message = {"id": f"msg_{number}", "type": "message", "role": "assistant", "model": request["model"], "content": []}
    return [
        {"type": "message_start", "message": message | {"usage": {"input_tokens": TOKENS_READ, "output_tokens": 0}}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": TOKENS_WRITTEN}},
        {"type": "message_stop"},
    ]


def _responses(request, answer, number):
    if isinstance(answer, str):
        content = [{"type": "output_text", "text": answer}]
        item = {"type": "message", "id": f"msg_{number}", "role": "assistant", "content": content}
    else:
        item = _codex_call(answer, code_mode="tools" not in request) | {"call_id": f"call_{number}"}
    usage = {"input_tokens": TOKENS_READ, "output_tokens": TOKENS_WRITTEN, "total_tokens": TOKENS_READ + TOKENS_WRITTEN}
    return [
        {"type": "response.created", "response": {"id": f"resp_{number}"}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": f"resp_{number}", "usage": usage}},
    ]


def _codex_call(answer, code_mode):
    """Codex's default models call their tools from a line of JavaScript."""
    if isinstance(answer, Shell):
        answer = Tool("exec_command", {"cmd": answer.command})
    if isinstance(answer, Tool) and answer.namespace:
        arguments = json.dumps(answer.arguments)
        return {"type": "function_call", "name": answer.name, "arguments": arguments, "namespace": answer.namespace}
    where = {"namespace": f"mcp__{answer.server}"} if isinstance(answer, Mcp) else {}
    name, arguments = answer.tool if where else answer.name, json.dumps(answer.arguments)
    if code_mode:
        program = f"text(await tools.{'__'.join([*where.values(), name])}({arguments}))"
        return {"type": "custom_tool_call", "name": "exec", "input": program}
    return {"type": "function_call", "name": name, "arguments": arguments, **where}


def _chat(request, answer, number):
    answer = _as_tool(answer, "bash", "{}_{}")
    if isinstance(answer, Tool):
        function = {"name": answer.name, "arguments": json.dumps(answer.arguments)}
        call = {"index": 0, "id": f"call_{number}", "type": "function", "function": function}
        delta, stop = {"tool_calls": [call]}, "tool_calls"
    else:
        delta, stop = {"content": answer}, "stop"
    usage = {"prompt_tokens": TOKENS_READ, "completion_tokens": TOKENS_WRITTEN}
    return [
        {"id": f"chat_{number}", "choices": [{"index": 0, "delta": {"role": "assistant", **delta}}]},
        {"id": f"chat_{number}", "choices": [{"index": 0, "delta": {}, "finish_reason": stop}], "usage": usage},
        "[DONE]",
    ]


def _gemini(request, answer, number):
    answer = _as_tool(answer, "run_shell_command", "mcp_{}_{}")
    called = isinstance(answer, Tool) and {"functionCall": {"name": answer.name, "args": answer.arguments}}
    candidate = {"content": {"role": "model", "parts": [called or {"text": answer}]}, "finishReason": "STOP"}
    usage = {"promptTokenCount": TOKENS_READ, "candidatesTokenCount": TOKENS_WRITTEN}
    return [{"candidates": [candidate], "usageMetadata": usage}]


APIS = {"/messages": _anthropic, "/responses": _responses, "/chat/completions": _chat, "enerateContent": _gemini}


class _HostHandler(_Handler):
    def do_POST(self):
        request = Request(json.loads(self.rfile.read(int(self.headers["content-length"]))))
        path = self.path.partition("?")[0]
        api = next((api for ending, api in APIS.items() if path.endswith(ending)), None)
        if not api:  # counting tokens, in Anthropic's words and in Google's
            return self.reply(200, {"input_tokens": TOKENS_READ, "totalTokens": TOKENS_READ})
        request.headers = self.headers
        self.server.requests.append(request)
        number = f"{self.server.server_port}_{len(self.server.requests)}"
        answer = self.server.respond(request)
        if isinstance(answer, int):
            kind = "rate_limit_error" if answer == 429 else "invalid_request_error"
            return self.reply(answer, {"type": "error", "error": {"type": kind, "message": "scripted fault"}})
        if isinstance(answer, tuple):
            return self.reply(*answer)
        events = api(request, json.dumps(answer) if isinstance(answer, dict) else answer, number)
        return self.reply(200, events[0]) if path.endswith(":generateContent") else self.stream(events)

    def stream(self, events):
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.end_headers()
        for event in events:
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {event if isinstance(event, str) else json.dumps(event)}\n\n".encode())
