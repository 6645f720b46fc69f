"""A model on loopback that saves each request to a file, and waits for someone to write the answer.

python -m benchmarks.relay FOLDER [--port PORT]

Request N to the model NAME is FOLDER/NAME/N.prompt, and its answer FOLDER/NAME/N.answer, so each role can be answered
in a context of its own. A run can be repeated: a prompt that comes for the second time gets the second answer that it
was given before, or a new one. No provider is called. Tokens are counted with litellm's tokenizer.
"""

import json
import os
import threading
import time
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from benchmarks.measure import parser_for


class Relay(BaseHTTPRequestHandler):
    folder: Path
    numbering = threading.Lock()
    times_asked: Counter[tuple[Path, str]] = Counter()

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        prompt = "\n\n".join(f"[{each['role']}]\n{each['content']}" for each in request["messages"])
        answer = self.answer_to(prompt, self.folder / Path(request["model"]).name)
        import litellm  # only now, when it has been told to stay offline

        read, written = (litellm.token_counter(text=text) for text in (prompt, answer))
        choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": answer}}
        usage = {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}
        data = json.dumps({"id": "relay", "model": request["model"], "choices": [choice], "usage": usage}).encode()
        self.send_response(200)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def answer_to(self, prompt: str, folder: Path) -> str:
        with self.numbering:
            folder.mkdir(exist_ok=True)
            asked = sorted(folder.glob("*.prompt"))
            alike = [each for each in asked if each.read_bytes() == prompt.encode()][self.times_asked[folder, prompt] :]
            self.times_asked[folder, prompt] += 1
            file = alike[0] if alike else folder / f"{len(asked) + 1:03d}.prompt"
            if not alike:
                file.with_suffix(".partial").write_bytes(prompt.encode())
                file.with_suffix(".partial").rename(file)
        answer = file.with_suffix(".answer")
        while not answer.exists() or not answer.stat().st_size:
            time.sleep(0.3)
        return answer.read_text()

    def log_message(self, *arguments: object) -> None:
        pass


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
