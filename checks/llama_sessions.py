"""Replays agents' sessions against a real llama.cpp server, with its prefix cache on and then off.

usage: llama_sessions.py GOODPUT TOOLS_FOLDER      (install.sh fills the folder)
"""

import json
import sys
import tempfile
from pathlib import Path

import recompute
from llama_cpp import llama_server, measure
from recompute import Json, expect

BLOCK = 64
TAIL = 20


def request(at: float, blocks: list[int]) -> Json:
    tokens = len(blocks) * BLOCK + TAIL
    return {"t": at, "type": "s", "in": tokens, "out": 4, "hash_ids": blocks, "api_time": 1, "think_time": 0}


def subagent(name: str, requests: list[Json]) -> Json:
    marker = {"t": 4, "type": "subagent", "agent_id": name, "status": "completed", "duration_ms": 2000}
    return marker | {"requests": requests}


def write_traces(folder: Path) -> tuple[int, int]:
    """Writes two Weka sessions, and returns their input tokens and those that an ideal cache serves."""
    helped = [
        request(0, [1, 2, 3]),
        request(1, [1, 2, 3, 4]),
        subagent("a", [request(0, [10, 11]), request(1, [10, 11, 12])]),
        subagent("b", [request(0, [20, 21]), request(1, [20, 21, 22])]),
        request(4, [1, 2, 3, 4, 5]),
    ]
    reset = [
        request(at, ids) for at, ids in enumerate([[1, 2, 3], [1, 2, 3, 4], [1, 30, 31], [1, 30, 31, 32]])
    ]
    folder.mkdir()
    tokens = hits = 0
    for name, entries in [("helped", helped), ("reset", reset)]:
        trace = {"id": name, "block_size": BLOCK, "hash_id_scope": "local", "requests": entries}
        (folder / f"{name}.json").write_text(json.dumps(trace), encoding="utf-8")
        requests = [each for entry in entries for each in entry.get("requests", [entry])]
        ids = [block for each in requests for block in each["hash_ids"]]
        tokens += sum(each["in"] for each in requests)
        hits += (len(ids) - len(set(ids))) * BLOCK
    return tokens, hits


def replay(goodput: str, url: str, folder: Path, name: str, flags: str = "") -> tuple[Json, float, float]:
    """The report, its hit share and its ideal one. `measure` holds the ledger to the server's counters."""
    flags = f"--trace {folder / 'traces'} --concurrency 1 --requests 11 --slo ttft=5m --run-id {name} {flags}"
    report, _ = measure(goodput, url, folder / name, flags)
    expect("good sessions", report["sessions"]["good"], 2)
    ends = [end for end in recompute.records(folder / name, "end") if end["task"].startswith("t")]
    served = sum(end["cached_tokens"] for end in ends) / sum(end["input"]["tokens"] for end in ends)
    hit, ideal = (report["figures"][key]["value"] for key in ("cache_hit_share", "ideal_cache_hit_share"))
    expect("the hit share, against the server's cached tokens", hit, served)
    return report, hit, ideal


def main(goodput: str, tools: str) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        tokens, hits = write_traces(folder / "traces")
        with llama_server(Path(tools), "Q8_0", "-c 4096") as url:
            for api in ("completions", "chat"):
                report, hit, ideal = replay(goodput, url, folder, api, f"--api {api}")
                sent = report["tokens"]["input"]
                expect(f"{sent} input tokens are within 1% of {tokens}", abs(sent / tokens - 1) < 0.01, True)
                expect(f"the ideal, {ideal:.3f}, is the trace's", abs(ideal - hits / tokens) < 0.005, True)
                # A chat template's head is cached even in a cold request.
                expect(f"the hit share, {hit:.3f}, is near it", abs(hit - ideal) < 0.05, True)
                expect("warnings of a loss", "cache_loss" in codes(report), False)
        with llama_server(Path(tools), "Q8_0", "-c 4096 --no-cache-prompt") as url:
            report, hit, ideal = replay(goodput, url, folder, "uncached")
    expect("the hit share with the cache off", hit, 0)
    expect(f"the ideal, {ideal:.3f}, is the same", abs(ideal - hits / tokens) < 0.005, True)
    expect("warnings of a loss", "cache_loss" in codes(report), True)


def codes(report: Json) -> set[str]:
    return {finding["code"] for finding in report["findings"]}


if __name__ == "__main__":
    main(*sys.argv[1:])
