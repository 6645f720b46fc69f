"""A model on loopback that saves each request to a file, and waits for someone to write the answer.

python -m benchmarks.relay FOLDER [--port PORT]

Request N is FOLDER/N.prompt, and its answer FOLDER/N.answer. An answered prompt that comes again is answered from its
file, so a run can be repeated. No provider is called. Tokens are counted with litellm's tokenizer.
"""

import json
import os
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from benchmarks.measure import parser_for


class Relay(BaseHTTPRequestHandler):
    folder: Path
    numbering = threading.Lock()

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        prompt = "\n\n".join(f"[{each['role']}]\n{each['content']}" for each in request["messages"])
        answer = self.answer_to(prompt)
        import litellm  # only now, when it has been told to stay offline

        read, written = (litellm.token_counter(text=text) for text in (prompt, answer))
        schema = request.get("response_format", {}).get("json_schema", {}).get("name", "")
        with (self.folder / "tokens.tsv").open("a") as log:
            log.write(f"{schema}\t{read}\t{written}\n")
        choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": answer}}
        usage = {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}
        data = json.dumps({"id": "relay", "model": request["model"], "choices": [choice], "usage": usage}).encode()
        self.send_response(200)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def answer_to(self, prompt: str) -> str:
        with self.numbering:
            asked = sorted(self.folder.glob("*.prompt"))
            file = next((each for each in asked if each.read_bytes() == prompt.encode()), None)
            if not file:
                file = self.folder / f"{len(asked) + 1:03d}.prompt"
                file.write_bytes(prompt.encode())
        answer = file.with_suffix(".answer")
        while not answer.exists() or not answer.stat().st_size:
            time.sleep(0.3)
        return answer.read_text()


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--port", type=int, default=8765)
    options = parser.parse_args()
    os.environ.update(LITELLM_LOCAL_MODEL_COST_MAP="True", LITELLM_OFFLINE_MODE="true")
    options.folder.mkdir(parents=True, exist_ok=True)
    Relay.folder = options.folder
    ThreadingHTTPServer(("127.0.0.1", options.port), Relay).serve_forever()


if __name__ == "__main__":
    main()
