"""Holds goodput's reading of published traces to plain sums of the files, and a replay to what a server sees.

usage: public_traces.py GOODPUT TRACES_FOLDER
"""

import csv
import json
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from datetime import datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from recompute import expect

# Seconds, input tokens and output tokens.
Row = tuple[float, int, int]
SLICE, SPEED = (60, 180), 30


def rows(path: Path) -> list[Row]:
    lines = path.read_text(encoding="utf-8").splitlines()
    if path.suffix == ".jsonl":
        return [
            (row["timestamp"] / 1e3, row["input_length"], row["output_length"])
            for row in map(json.loads, lines)
        ]
    table = [(datetime.fromisoformat(at), int(a), int(b)) for at, a, b in csv.reader(lines[1:])]
    return [((at - table[0][0]).total_seconds(), a, b) for at, a, b in table]


def totals(goodput: str, path: Path) -> None:
    command = [goodput, "run", "--dry-run", "--json", "--trace", str(path)]
    forecast, own = json.loads(subprocess.run(command, check=True, capture_output=True).stdout), rows(path)
    expect("requests", forecast["tasks"], len(own))
    expect("input tokens", forecast["tokens"]["input"], sum(row[1] for row in own))
    expect("output tokens", forecast["tokens"]["output"], sum(row[2] for row in own))
    expect("seconds", round(forecast["seconds"], 3), round(own[-1][0] - own[0][0], 3))


def arrivals(goodput: str, flags: list[str]) -> list[Row]:
    """What a server that answers at once saw of each request, in the order of their ids."""
    seen: dict[int, Row] = {}

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_GET(self) -> None:
            self.reply('{"data": [{"id": "witness"}]}')

        def do_POST(self) -> None:
            at, body = time.monotonic(), json.loads(self.rfile.read(int(self.headers["content-length"])))
            task = int(self.headers["x-request-id"].split("-")[1].removeprefix("t"))
            seen[task] = (at, len(body["messages"][0]["content"].split()), body["max_tokens"])
            self.reply('data: {"choices": [{"delta": {"content": "a"}, "finish_reason": "stop"}]}\n\n')

        def reply(self, body: str) -> None:
            self.wfile.write(f"HTTP/1.1 200 OK\r\ncontent-length: {len(body)}\r\n\r\n{body}".encode())

    ThreadingHTTPServer.request_queue_size = 256
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server, tempfile.TemporaryDirectory() as out:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        subprocess.run([goodput, "run", "--url", url, "--out", out, *flags], check=True, capture_output=True)
        server.shutdown()
    return [seen[task] for task in sorted(seen)]


def replay(goodput: str, path: Path) -> None:
    flags = [
        "--trace",
        str(path),
        "--warmup",
        "0",
        "--speed",
        str(SPEED),
        "--slice",
        f"{SLICE[0]}s..{SLICE[1]}s",
    ]
    seen, own = arrivals(goodput, flags), [row for row in rows(path) if SLICE[0] <= row[0] < SLICE[1]]
    expect("requests that arrived", len(seen), len(own))
    expect("with the file's lengths", sum(a[1:] == b[1:] for a, b in zip(seen, own, strict=True)), len(own))
    offsets = [a[0] - b[0] / SPEED for a, b in zip(seen, own, strict=True)]
    error = statistics.median(abs(offset - statistics.median(offsets)) for offset in offsets)
    print(f"median error of an arrival: {error * 1e3:.2f} ms")
    # Far above any machine's noise, and far below what a wrong unit or speed would give.
    expect("arrivals follow the file", error < 0.05, True)


def main(goodput: str, folder: str) -> None:
    for pattern in ["Azure*.csv", "mooncake*.jsonl"]:
        for path in sorted(Path(folder).glob(pattern)) or sys.exit(f"FAILED: {folder} has no {pattern}"):
            print(path.name, flush=True)
            totals(goodput, path)
    replay(goodput, Path(folder, "AzureLLMInferenceTrace_conv.csv"))


if __name__ == "__main__":
    main(*sys.argv[1:])
