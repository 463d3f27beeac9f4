"""Measures how often --check-output flags stored answers, by replaying them from a server on loopback.

Each .jsonl file in the folder is one run. Its lines have a `prompt`, an `answer` and a `category`.
A line may have `messages` in place of `prompt`, with `tools`, and `tool_calls` beside its `answer`.
The answers are taken to be healthy, so the check fails if 0.5% or more of any category are flagged.

usage: output_rules.py GOODPUT FOLDER
"""

import json
import subprocess
import sys
import tempfile
import threading
from collections import Counter
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from recompute import Json, expect, records


def replay(rows: list[Json]) -> ThreadingHTTPServer:
    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_GET(self) -> None:
            self.reply({"data": [{"id": "stored"}]})

        def do_POST(self) -> None:
            self.rfile.read(int(self.headers["content-length"]))
            row = rows[int(self.headers["x-request-id"].split("-")[1].removeprefix("t"))]
            calls = row.get("tool_calls", [])
            message = {"content": row["answer"], "tool_calls": calls}
            reason = "tool_calls" if calls else "stop"
            self.reply({"choices": [{"message": message, "finish_reason": reason}]})

        def reply(self, body: Json) -> None:
            data = json.dumps(body, ensure_ascii=False).encode()
            self.send_response_only(200)
            self.send_header("content-length", str(len(data)))
            self.end_headers()
            self.wfile.write(data)

    return ThreadingHTTPServer(("127.0.0.1", 0), Handler)


def checked(goodput: str, file: Path) -> Iterator[tuple[Json, Json]]:
    """Each row, with what the run's ledger says of its answer."""
    with file.open(encoding="utf-8") as lines:
        rows = [json.loads(line) for line in lines]
    with tempfile.TemporaryDirectory() as folder, replay(rows) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        prompts, out = Path(folder, "prompts.jsonl"), Path(folder, "out")
        requests = ({key: row[key] for key in ("prompt", "messages", "tools") if key in row} for row in rows)
        prompts.write_text("".join(json.dumps(request) + "\n" for request in requests))
        flags = f"--url http://127.0.0.1:{server.server_port} --requests {len(rows)} --in-order --no-stream"
        flags += " --check-output --idle-time 0s --warmup 0 --slo e2e=1m --run-id rules"
        command = [goodput, "run", *flags.split(), "--dataset", str(prompts), "--out", str(out)]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, timeout=900)
        server.shutdown()
        grades = records(out, "grade")
    expect(f"answers checked in {file.name}", len(grades), len(rows))
    return ((rows[int(grade["task"].removeprefix("t"))], grade["output_check"]) for grade in grades)


def main(goodput: str, folder: str) -> None:
    totals: Counter[str] = Counter()
    flagged: dict[str, Counter[str]] = {}
    for file in sorted(Path(folder).glob("*.jsonl")):
        for row, check in checked(goodput, file):
            totals[row["category"]] += 1
            if check["corruption"]:
                flagged.setdefault(row["category"], Counter())[check["rule"]] += 1
                print(f"  {check['rule']}: {row.get('tool_calls') or row['answer'][-100:]!r}")
    if not totals:
        sys.exit(f"FAILED: {folder} has no answers")
    shares = {name: flagged.get(name, Counter()).total() / total for name, total in totals.items()}
    for name, share in sorted(shares.items()):
        print(f"{name}: {share:.2%} of {totals[name]} flagged {dict(flagged.get(name, {}))}")
    expect("every category is under 0.5%", max(shares.values()) < 0.005, True)


if __name__ == "__main__":
    main(*sys.argv[1:])
