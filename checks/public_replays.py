"""Replays published agent traces to a server that counts words, and holds what arrived to the files.

usage: public_replays.py GOODPUT PUBLIC_FOLDER
"""

import hashlib
import json
import subprocess
import sys
import tempfile
import threading
from collections import Counter
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import recompute
from public_agents import agents
from recompute import Json, expect

BLOCK = 64


@dataclass
class Arrival:
    session: str
    words: int
    cached: int
    limit: int


class CachingServer(ThreadingHTTPServer):
    """It has one prefix cache that never evicts, in blocks of 64 words."""

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.blocks: set[bytes] = set()
        self.arrivals: list[Arrival] = []
        self.lock = threading.Lock()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def serve(self, session: str, request: Json) -> Arrival:
        words = request["messages"][0]["content"].encode().split(b" ")
        chain, blocks = hashlib.sha1(), set()
        for end in range(BLOCK, len(words) + 1, BLOCK):
            chain.update(b" ".join(words[end - BLOCK : end]))
            blocks.add(chain.digest())
        with self.lock:
            arrival = Arrival(session, len(words), len(blocks & self.blocks) * BLOCK, request["max_tokens"])
            self.blocks |= blocks
            self.arrivals.append(arrival)
        return arrival


class Handler(BaseHTTPRequestHandler):
    server: CachingServer

    def reply(self, status: int, body: str) -> None:
        self.send_response(status)
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body.encode())

    def do_GET(self) -> None:
        self.reply(200 if self.path == "/v1/models" else 404, json.dumps({"data": [{"id": "counter"}]}))

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        arrival = self.server.serve(self.headers["x-session-id"], request)
        usage = {"prompt_tokens": arrival.words, "completion_tokens": arrival.limit}
        event = {
            "choices": [{"delta": {"content": "Done."}, "finish_reason": "length"}],
            "usage": usage | {"prompt_tokens_details": {"cached_tokens": arrival.cached}},
        }
        self.reply(200, f"data: {json.dumps(event)}\n\ndata: [DONE]\n\n")

    def log_message(self, *_: object) -> None:
        """There would be hundreds."""


def main(goodput: str, public: str) -> None:
    traces = Path(public, "agents", "weka")
    sessions = [json.loads(path.read_bytes()) for path in sorted(traces.iterdir())]
    recorded = [[request for agent in agents(session) for request in agent] for session in sessions]
    # The first session is played a second time, which must gain nothing from its first.
    played = [*recorded, recorded[0]]
    with CachingServer() as server, tempfile.TemporaryDirectory() as out:
        flags = f"--concurrency 3 --requests {sum(map(len, played))} --max-think 1ms --warmup 0 --run-id a"
        command = [goodput, "run", "--url", f"http://127.0.0.1:{server.server_port}", "--trace", str(traces)]
        command += [*flags.split(), "--slo", "ttft=1m", "--out", out, "--json"]
        report = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE, timeout=300).stdout)
        waits = check_order(Path(out))
        server.shutdown()

    for number, requests in enumerate(played):
        arrived = [arrival for arrival in server.arrivals if arrival.session == f"a-t{number}"]
        lengths = Counter((request["in"], max(request["out"], 1)) for request in requests)
        same = Counter((arrival.words, arrival.limit) for arrival in arrived) == lengths
        expect(f"session {number}: its {len(requests)} requests have the recorded lengths", same, True)
        ids = [block for request in requests for block in request["hash_ids"]]
        hits = sum(arrival.cached for arrival in arrived)
        expect(f"session {number}: cached tokens", hits, (len(ids) - len(set(ids))) * BLOCK)
    share = sum(it.cached for it in server.arrivals) / sum(it.words for it in server.arrivals)
    for key in ("cache_hit_share", "ideal_cache_hit_share"):
        expect(key, report["figures"][key]["value"], share)
    expect("good sessions", report["sessions"]["good"], len(played))
    # One session has a pair of subagents, and another has three side by side.
    expect("the most requests that one waited for, its parent included", max(waits), 4)


def check_order(out: Path) -> list[int]:
    """Holds each request to the ends of those that it waits for, and returns how many those are."""
    ended = {end["task"]: end["ended_ns"] for end in recompute.records(out, "end")}
    dues = recompute.records(out, "due")
    tasks = {(due["session"]["id"], due["session"]["step"]): due["task"] for due in dues}
    waits, gaps = [], []
    for due in dues:
        before = [ended[tasks[due["session"]["id"], step]] for step in due["session"].get("after", [])]
        waits.append(len(before))
        gaps += [due["due_ns"] - max(before)] if before else []
    expect("no request is due before those that it waits for have ended", min(gaps) >= 0, True)
    expect("the longest wait, in ms", max(gaps) / 1e6, 1)
    return waits


if __name__ == "__main__":
    main(*sys.argv[1:])
