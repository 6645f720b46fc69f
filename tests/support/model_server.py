"""A scripted model on loopback. It proves plumbing, never learning."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.product import configure


class ModelServer(ThreadingHTTPServer):
    """Answers OpenAI chat requests with `respond(request)`, which by default plays `script` in order.

    An answer is a text, a dict (sent as JSON text), a `(tool, arguments)` pair, or an HTTP status to fail with.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.script, self.requests = [], []
        self.more_tokens = 0  # that each answer claims to have read
        self.respond = lambda request: self.script.pop(0) if self.script else 418

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()

    def use(self, **settings):
        """Make this the configured model."""
        configure(model={"name": "openai/scripted", "api_base": f"{self.url}/v1", **settings})


def prompt_of(request):
    return "\n".join(message.get("content") or "" for message in request["messages"])


def schema_of(request):
    """The name of the pydantic class that the request asks for."""
    return request.get("response_format", {}).get("json_schema", {}).get("name")


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.server.requests.append(request)
        answer = self.server.respond(request)
        if isinstance(answer, int):
            message = "This model's maximum context length is exceeded" if answer == 400 else "scripted fault"
            return self.reply(answer, {"error": {"message": message}})
        if isinstance(answer, tuple):
            function = {"name": answer[0], "arguments": json.dumps(answer[1])}
            said = {
                "tool_calls": [{"id": f"call{len(self.server.requests)}", "type": "function", "function": function}]
            }
        else:
            said = {"content": answer if isinstance(answer, str) else json.dumps(answer)}
        read = len(prompt_of(request)) // 4 + self.server.more_tokens
        usage = {"prompt_tokens": read, "completion_tokens": 20, "total_tokens": read + 20}
        choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", **said}}
        return self.reply(200, {"id": "scripted", "model": request["model"], "choices": [choice], "usage": usage})

    def reply(self, status, body, headers=None):
        data = json.dumps(body).encode()
        self.send_response(status)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(data)))
        for name, value in (headers or {}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *arguments):
        pass
