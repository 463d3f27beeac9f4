"""Holds goodput's reading of published agent traces to plain sums of the files.

It also plays Weka's against the simulated server, holds the sessions' verdicts to a recomputation, and
compares `--preset agent` with them.

usage: public_agents.py GOODPUT PUBLIC_FOLDER [WEKA_CORPUS]
       public_agents.py --tables WEKA_CORPUS

PUBLIC_FOLDER has `agents/`, with a few of Weka's sessions. WEKA_CORPUS is the `traces` folder of
callanjfox/kv-cache-tester. With it the preset is held more tightly, and `--tables` prints its constants.
"""

import base64
import itertools
import json
import statistics
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator, Sized
from pathlib import Path
from typing import Any

import recompute
from recompute import Json, expect
from servers import free_port, running

RANKS = [1, 5, 10, 25, 50, 75, 90, 95, 99, 99.9]
# The figures that come with the public files, which the sums here must also reach.
PUBLISHED = {
    "weka": Counter(
        sessions=7,
        subagents=11,
        requests=296,
        subagent_requests=103,
        input=17933132,
        output=166630,
        hits=16429504,
        resets=3,
    ),
    "tracelab": Counter(sessions=2, requests=19, input=514012, output=11335, hits=438875),
    "mlperf": Counter(sessions=3, requests=141, input=5585654, output=82856, hits=5388377),
}


def dry_run(goodput: str, *flags: str | Path) -> tuple[Json, str]:
    """The JSON, and the notes."""
    done = subprocess.run([goodput, "run", "--dry-run", "--json", *flags], check=True, capture_output=True)
    return json.loads(done.stdout), done.stderr.decode()


def hold(forecast: Json, own: Counter[str], longest: int) -> None:
    shape = forecast["session_shape"]
    found = {**shape, **forecast["tokens"], "sessions": forecast["sessions"], "requests": forecast["tasks"]}
    found["hits"] = round(forecast["ideal_cache_hit_share"] * found["input"])
    for name, wanted in own.items():
        expect(name, found[name], wanted)
    expect("longest input", forecast["lengths"]["input"]["max"], longest)
    expect("findings", len(forecast["findings"]), 0)
    print(f"ideal hit share: {forecast['ideal_cache_hit_share']:.6f}")


def agents(owner: Json) -> Iterator[list[Json]]:
    """The requests of a session's main agent, and then of each subagent."""
    yield [entry for entry in owner["requests"] if entry["type"] != "subagent"]
    for entry in owner["requests"]:
        if entry["type"] == "subagent":
            yield from agents(entry)


def kept(before: Json, after: Json) -> int:
    pairs = zip(before["hash_ids"], after["hash_ids"], strict=False)
    return sum(1 for _ in itertools.takewhile(lambda pair: pair[0] == pair[1], pairs))


def is_reset(before: Json, after: Json) -> bool:
    return kept(before, after) * 2 < len(before["hash_ids"])


def weka_sums(path: Path) -> tuple[Counter[str], int]:
    session = json.loads(path.read_bytes())
    each = list(agents(session))
    requests = [request for agent in each for request in agent]
    ids = [block for request in requests for block in request["hash_ids"]]
    own = Counter(
        sessions=1,
        subagents=len(each) - 1,
        requests=len(requests),
        subagent_requests=len(requests) - len(each[0]),
        input=sum(request["in"] for request in requests),
        output=sum(request["out"] for request in requests),
        # The ids are chained, so every id but the first of its kind is a hit.
        hits=(len(ids) - len(set(ids))) * session["block_size"],
        resets=sum(is_reset(*pair) for agent in each for pair in itertools.pairwise(agent)),
    )
    return own, max(request["in"] for request in requests)


def weka(goodput: str, folder: Path, is_each_checked: bool) -> Json:
    total: Counter[str] = Counter()
    longest = 0
    for path in sorted(folder.glob("*.json")) or sys.exit(f"FAILED: {folder} has no trace"):
        own, own_longest = weka_sums(path)
        total.update(own)
        longest = max(longest, own_longest)
        if is_each_checked:
            print(path.name)
            hold(dry_run(goodput, "--trace", path)[0], own, own_longest)
    print(folder)
    if is_each_checked:
        expect("the sums are the published ones", total == PUBLISHED["weka"], True)
    forecast, _ = dry_run(goodput, "--trace", folder)
    hold(forecast, total, longest)
    return forecast


def rows_by(key: str, path: Path) -> list[list[Json]]:
    print(path.name)
    groups = defaultdict(list)
    for row in map(json.loads, path.read_text(encoding="utf-8").splitlines()):
        groups[row[key]].append(row)
    return list(groups.values())


def tracelab(goodput: str, path: Path) -> None:
    sessions = rows_by("session_id", path)
    rounds = [row for session in sessions for row in session]
    steps = [pair for session in sessions for pair in itertools.pairwise(session)]
    own = Counter(
        sessions=len(sessions),
        requests=len(rounds),
        input=sum(row["input_tokens_total"] for row in rounds),
        output=sum(row["output_tokens"] for row in rounds),
        hits=sum(min(after["prefix_tokens"], before["input_tokens_total"]) for before, after in steps),
    )
    expect("the sums are the published ones", own == PUBLISHED["tracelab"], True)
    forecast, notes = dry_run(goodput, "--trace", path)
    hold(forecast, own, max(row["input_tokens_total"] for row in rounds))
    recorded = sum(row["prefix_tokens"] for row in rounds)
    expect(f"a note gives the {recorded} recorded hits", f"{recorded:,}" in notes, True)


def size(row: Json) -> int:
    texts = [row.get(key) or "" for key in ("system", "content", "reasoning_content")]
    texts += [call["function"]["arguments"] for call in row.get("tool_calls", [])]
    texts += [result["content"] for result in row.get("tool_results", [])]
    return sum(len(text.encode()) for text in texts)


def mlperf(goodput: str, path: Path) -> None:
    """It has no token counts, so a tokenizer whose tokens are the 256 bytes gives its size in bytes."""
    sessions = rows_by("conversation_id", path)
    rows = [row for session in sessions for row in session]
    inputs = [
        [
            held
            for row, held in zip(session, itertools.accumulate(map(size, session)), strict=True)
            if row["role"] != "assistant"
        ]
        for session in sessions
    ]
    own = Counter(
        sessions=len(sessions),
        requests=sum(map(len, inputs)),
        input=sum(map(sum, inputs)),
        output=sum(size(row) for row in rows if row["role"] == "assistant"),
        hits=sum(sum(session[:-1]) for session in inputs),
    )
    expect("the sums are the published ones", own == PUBLISHED["mlperf"], True)
    # The published hits are those within each session. A replay also shares the system prompts.
    systems = [session[0]["system"] for session in sessions]
    own["hits"] += len("".join(systems).encode()) - len("".join(set(systems)).encode())
    with tempfile.TemporaryDirectory() as folder:
        ranks = Path(folder, "bytes.tiktoken")
        ranks.write_text("".join(f"{base64.b64encode(bytes([n])).decode()} {n}\n" for n in range(256)))
        forecast, _ = dry_run(goodput, "--trace", path, "--tokenizer", ranks)
    hold(forecast, own, max(map(max, inputs)))
    shape = forecast["session_shape"]
    delays = sum(int(row.get("delay_seconds", 0) * 1e3 + 0.5) for row in rows)
    expect("tool time in ms", shape["tool_ms"]["mean"] * shape["after_tool"], delays)


def preset(goodput: str, traces: Json, is_corpus: bool) -> None:
    """Seven sessions, chosen for being short and odd, can only show that the preset is of their kind."""
    print("--preset agent")
    made, _ = dry_run(goodput, "--preset", "agent", "--concurrency", "8", "--duration", "1h")

    def figures(forecast: Json) -> dict[str, Any]:
        shape = forecast["session_shape"]
        later = shape["after_person"] + shape["after_tool"]
        medians = {**shape, **forecast["lengths"]}
        names = ["requests", "first_input", "growth", "input", "output", "tool_ms", "think_ms"]
        return {
            **{f"median {name}": medians[name]["p50"] for name in names},
            "resets a request": shape["resets"] / later,
            "people's messages a request": shape["after_person"] / later,
            "cache misses a token": 1 - forecast["ideal_cache_hit_share"],
            **({"subagents a request": shape["subagents"] / later} if is_corpus else {}),
        }

    factor, ours = (1.5 if is_corpus else 3.0), figures(made)
    for name, real in figures(traces).items():
        is_near = real / factor <= ours[name] <= real * factor
        expect(f"{name}, {ours[name]:.6g}, is within {factor} times the traces' {real:.6g}", is_near, True)
    expect("some sessions have subagents", made["session_shape"]["subagents"] > 0, True)


def judged(goodput: str, *words: str | Path) -> Json:
    done = subprocess.run([goodput, *words, "--json"], check=True, capture_output=True)
    return dict(json.loads(done.stdout))


def play(goodput: str, traces: Path) -> None:
    """Short prompts and waits keep it brief. They change nothing of what waits for what."""
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    server = f"serve --port {port} --slots 64 --step 2ms --decode-per-sequence 10us --faults error=1%"
    run = f"run --url {url} --input-tokens 20 --output-tokens 3 --max-think 20ms --slo ttft=1m"
    with tempfile.TemporaryDirectory() as folder, running([goodput, *server.split()], f"{url}/v1/models"):
        print("trace_0277.json, once")
        out = Path(folder, "once")
        judged(goodput, *run.split(), "--trace", traces / "trace_0277.json", "--out", out)
        waits = [
            len(due["session"].get("after", [])) for due in recompute.records(out, "due") if "session" in due
        ]
        expect("the most subagents that one request joins", max(waits) - 1, 3)

        print("12 agents, in a window that cuts sessions")
        out = Path(folder, "window")
        judged(
            goodput, *run.split(), "--trace", traces, "--concurrency", "12", "--duration", "4s", "--out", out
        )
        recompute.check(out)
        longest = recompute.longest_turnarounds(out).values()
        for threshold in statistics.quantiles(longest, n=4):
            report = judged(goodput, "report", out, "--slo", f"ttft=1m,turnaround={threshold / 1e6:.2f}ms")
            recompute.check(out, report)
            slow = sum(wait > round(threshold, -4) for wait in longest)
            expect("sessions with a slow turnaround", report["sessions"]["missed_on_turnaround"], slow)


def tables(corpus: Path) -> None:
    samples: dict[str, list[float]] = defaultdict(list)
    together: Counter[int] = Counter()
    for path in sorted(corpus.glob("*.json")):
        session = json.loads(path.read_bytes())
        runs = itertools.groupby(session["requests"], lambda entry: entry["type"] == "subagent")
        together.update(len(list(markers)) for is_marker, markers in runs if is_marker)
        for number, agent in enumerate(agents(session)):
            whose = "SUBAGENT_" if number else ""
            samples[f"{whose}REQUESTS"].append(len(agent))
            samples[f"{whose}FIRST_PROMPT"].append(agent[0]["in"])
            samples["OUTPUT"] += [request["out"] for request in agent]
            for before, after in itertools.pairwise(agent):
                pause = max(0, after["t"] - before["t"] - before.get("api_time", 0))
                samples["THINK_SECONDS" if before["stop"] == "end_turn" else "TOOL_SECONDS"].append(pause)
                if is_reset(before, after):
                    samples["PROMPT_AFTER_RESET"].append(after["in"])
                    samples["KEPT_AT_RESET"].append(kept(before, after) * session["block_size"])
                else:
                    samples["GROWTH"].append(after["in"] - before["in"])
    for name, values in samples.items():
        values.sort()
        places = (divmod(rank / 100 * (len(values) - 1), 1) for rank in RANKS)
        print(name, [round(values[int(at)] * (1 - part) + values[int(at) + 1] * part) for at, part in places])
    later = sum(samples["REQUESTS"]) - len(samples["REQUESTS"])
    events: dict[str, Sized] = {
        "PERSON": samples["THINK_SECONDS"],
        "RESET": samples["KEPT_AT_RESET"],
        "JOIN": [*together.elements()],
    }
    for name, each in events.items():
        print(name, round(len(each) / later, 4))
    print("TOGETHER", [count for _, count in sorted(together.items())])


def main(goodput: str, public: str, corpus: str | None = None) -> None:
    if goodput == "--tables":
        return tables(Path(public))
    folder = Path(public, "agents")
    traces = weka(goodput, folder / "weka", is_each_checked=True)
    tracelab(goodput, folder / "tracelab_round_trace.jsonl")
    mlperf(goodput, folder / "mlperf_agentic_coding.3.jsonl")
    play(goodput, folder / "weka")
    if corpus:
        traces = weka(goodput, Path(corpus), is_each_checked=False)
    return preset(goodput, traces, is_corpus=bool(corpus))


if __name__ == "__main__":
    main(*sys.argv[1:])
