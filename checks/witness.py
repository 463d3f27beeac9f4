"""A chat server that notes each request's id and time, and the tokens that it wrote."""

import json
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Witness(ThreadingHTTPServer):
    request_queue_size = 1024

    def __init__(
        self, key: str | None = None, host: str = "127.0.0.1", port: int = 0, gap: float = 0
    ) -> None:
        super().__init__((host, port), Handler)
        self.key, self.gap, self.url = key, gap, f"http://{host}:{self.server_port}"
        self.seen: list[tuple[str, float]] = []
        self.answers: list[int] = []
        # It is called with each id, and no answer is written if it returns true.
        self.withholds: Callable[[str], bool] = lambda _id: False
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def handle_error(self, *_: object) -> None:
        """Clients are killed on purpose."""


class Handler(BaseHTTPRequestHandler):
    server: Witness
    disable_nagle_algorithm = True

    def reply(self, status: int, body: str = "") -> None:
        self.send_response(status)
        self.end_headers()
        self.wfile.write(body.encode())

    def do_GET(self) -> None:
        self.reply(200 if self.path == "/v1/models" else 404, json.dumps({"data": [{"id": "witness"}]}))

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.server.seen.append((self.headers["x-request-id"], time.time()))
        if self.server.key and self.headers["authorization"] != f"Bearer {self.server.key}":
            return self.reply(401)
        if self.server.withholds(self.headers["x-request-id"]):
            return None
        tokens, words = request["max_tokens"], len(request["messages"][0]["content"].split())
        usage = {"prompt_tokens": words, "completion_tokens": tokens}
        ending = {"choices": [{"delta": {}, "finish_reason": "length"}], "usage": usage}
        with suppress(ConnectionError):
            self.reply(200)
            for event in [{"choices": [{"delta": {"content": " a"}}]}] * tokens + [ending]:
                time.sleep(self.server.gap)
                self.wfile.write(f"data: {json.dumps(event)}\n\n".encode())
            self.server.answers.append(tokens)
        return None

    def log_message(self, *_: object) -> None:
        pass
