"""A scripted model on loopback that speaks each provider's own protocol, as litellm meets it."""

import json
import time
from contextlib import suppress
from dataclasses import dataclass, field

from tests.support.model_server import ModelServer, _Handler


@dataclass
class Says:
    """An answer, with the tokens that it claims. `read` leaves out what was read from or written to the cache."""

    text: str = '{"number": 3}'
    cut_off: bool = False
    read: int = 100
    cached: int = 0
    cache_written: int = 0
    written: int = 20


@dataclass
class Raw:
    status: int
    body: object = field(default_factory=lambda: {"error": {"message": "scripted fault"}})
    headers: dict = field(default_factory=dict)


KEEPS_ALIVE = "newlines, and never an answer"
HANGS_UP = "the connection is closed with no answer"


class ProviderServer(ModelServer):
    """An answer is a `Says`, a `Raw`, `KEEPS_ALIVE` or `HANGS_UP`. Each request has its `path` and `headers` too."""

    def __init__(self):
        super().__init__()
        self.RequestHandlerClass = _ProviderHandler
        self.respond = lambda request: self.script.pop(0) if self.script else Says()


def _chat(says, model):
    read = says.read + says.cached + says.cache_written
    usage = {"prompt_tokens": read, "completion_tokens": says.written, "total_tokens": read + says.written}
    usage["prompt_tokens_details"] = {"cached_tokens": says.cached}
    message = {"role": "assistant", "content": says.text}
    choice = {"index": 0, "finish_reason": "length" if says.cut_off else "stop", "message": message}
    return {"id": "1", "object": "chat.completion", "created": 1, "model": model, "choices": [choice], "usage": usage}


def _responses(says, model):
    read, status = says.read + says.cached, "incomplete" if says.cut_off else "completed"
    usage = {"input_tokens": read, "output_tokens": says.written, "total_tokens": read + says.written}
    usage["input_tokens_details"] = {"cached_tokens": says.cached}
    content = [{"type": "output_text", "text": says.text, "annotations": []}]
    message = {"type": "message", "id": "msg_1", "role": "assistant", "status": status, "content": content}
    output = [{"type": "reasoning", "id": "rs_1", "summary": []}, *([message] if says.text else [])]
    why = {"reason": "max_output_tokens"} if says.cut_off else None
    body = {"id": "resp_1", "object": "response", "created_at": 1, "model": model, "status": status}
    return body | {"incomplete_details": why, "output": output, "usage": usage}


def _anthropic(says, model):
    usage = {"input_tokens": says.read, "output_tokens": says.written}
    usage |= {"cache_read_input_tokens": says.cached, "cache_creation_input_tokens": says.cache_written}
    body = {"id": "msg_1", "type": "message", "role": "assistant", "model": model, "usage": usage}
    content = [{"type": "text", "text": says.text}] if says.text else []
    return body | {"content": content, "stop_reason": "max_tokens" if says.cut_off else "end_turn"}


def _bedrock(says, model):
    usage = {"inputTokens": says.read, "outputTokens": says.written}
    usage |= {"cacheReadInputTokens": says.cached, "cacheWriteInputTokens": says.cache_written}
    return {
        "output": {"message": {"role": "assistant", "content": [{"text": says.text}] if says.text else []}},
        "stopReason": "max_tokens" if says.cut_off else "end_turn",
        "usage": usage | {"totalTokens": sum(usage.values())},
    }


def _gemini(says, model):
    read = says.read + says.cached
    usage = {"promptTokenCount": read, "candidatesTokenCount": says.written, "totalTokenCount": read + says.written}
    content = {"role": "model"} | ({"parts": [{"text": says.text}]} if says.text else {})
    candidate = {"content": content, "finishReason": "MAX_TOKENS" if says.cut_off else "STOP"}
    return {"candidates": [candidate], "usageMetadata": usage | {"cachedContentTokenCount": says.cached}}


def _ollama(says, model):
    body = {"model": model, "response": says.text, "message": {"role": "assistant", "content": says.text}}
    counts = {"prompt_eval_count": says.read, "eval_count": says.written}
    return body | counts | {"done": True, "done_reason": "length" if says.cut_off else "stop"}


PROTOCOLS = {
    "/chat/completions": _chat,
    "/responses": _responses,
    "/messages": _anthropic,
    ":rawPredict": _anthropic,
    "/invoke": _anthropic,
    "/converse": _bedrock,
    ":generateContent": _gemini,
    "/api/chat": _ollama,
    "/api/generate": _ollama,
}


class _ProviderHandler(_Handler):
    def do_POST(self):
        body, path = self.rfile.read(int(self.headers["content-length"])), self.path.partition("?")[0]
        if path == "/token":  # Google's sign-in
            return self.reply(200, {"access_token": "scripted-token", "expires_in": 3600})
        headers = {name.lower(): value for name, value in self.headers.items()}
        self.server.requests.append(request := json.loads(body) | {"path": path, "headers": headers})
        answer = self.server.respond(request) if path.endswith(tuple(PROTOCOLS)) else Raw(404)
        if isinstance(answer, Says):
            [protocol] = [protocol for ending, protocol in PROTOCOLS.items() if path.endswith(ending)]
            return self.reply(200, protocol(answer, request.get("model")))
        if isinstance(answer, Raw):
            return self.reply(answer.status, answer.body, answer.headers)
        return self._keep_alive() if answer == KEEPS_ALIVE else None

    def _keep_alive(self):
        self.send_response(200)
        self.send_header("content-type", "application/json")
        self.end_headers()
        with suppress(OSError):
            while self.server.fileno() != -1:
                self.wfile.write(b"\n")
                time.sleep(0.05)
