"""Runs goodput against a real llama.cpp server on loopback, and holds its counts to the server's own.

usage: llama_cpp.py GOODPUT TOOLS_FOLDER      (install.sh fills the folder)
"""

import json
import os
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import recompute
from recompute import Json, expect

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def get(url: str) -> str:
    with DIRECT.open(url, timeout=30) as reply:
        return str(reply.read().decode())


@contextmanager
def llama_server(tools: Path, weights: str, log: Path) -> Iterator[str]:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    url = f"http://127.0.0.1:{port}"
    flags = (
        f"-a smollm2 --host 127.0.0.1 --port {port} --metrics -np 4 -c 2048 -t 1 --threads-http 64 --offline"
    )
    command = [f"{tools}/llama/bin/llama-server", "-m", f"{tools}/smollm2-{weights}.gguf", *flags.split()]
    environment = os.environ | {"MKL_NUM_THREADS": "1"}
    with (
        log.open("w") as output,
        subprocess.Popen(command, stdout=output, stderr=output, env=environment) as server,
    ):
        try:
            deadline = time.monotonic() + 120
            while not is_ready(url):
                if server.poll() is not None or time.monotonic() > deadline:
                    sys.exit(f"llama.cpp did not start:\n{log.read_text()}")
                time.sleep(0.2)
            yield url
        finally:
            server.kill()


def is_ready(url: str) -> bool:
    try:
        return "ok" in get(f"{url}/health")
    except OSError:
        return False


def counters(url: str) -> tuple[float, float]:
    """Prompt tokens that were not cached, and generated tokens."""
    samples = dict(line.split() for line in get(f"{url}/metrics").splitlines() if not line.startswith("#"))
    return float(samples["llamacpp:prompt_tokens_total"]), float(samples["llamacpp:tokens_predicted_total"])


def measure(goodput: str, url: str, out: Path, flags: str) -> tuple[Json, float]:
    """The report, and the tokens that the server says it generated."""
    print(f"\ngoodput run {flags}", flush=True)
    before = counters(url)
    subprocess.run([goodput, "run", "--url", url, "--out", out, *flags.split()], check=True, timeout=900)
    prompt, generated = (after - earlier for after, earlier in zip(counters(url), before, strict=True))
    ends = recompute.records(out, "end")
    expect("output tokens in the ledger", sum(end["output"]["tokens"] for end in ends), generated)
    uncached = sum(end["input"]["tokens"] - end["cached_tokens"] for end in ends)
    expect("uncached input tokens in the ledger", uncached, prompt)
    recompute.check(out)
    return json.loads((out / "report.json").read_text(encoding="utf-8")), generated


def counts(goodput: str, url: str, folder: str) -> None:
    lengths = "--input-tokens 96 --output-tokens 16 --slo ttft=5m,tpot=10s"

    chat, _ = measure(goodput, url, Path(folder, "chat"), f"--concurrency 6 --requests 14 {lengths}")
    expect("good output tokens", chat["tokens"]["good"], 14 * 16)
    expect("input tokens, calibrated with no tokenizer", chat["lengths"]["input"]["p50"], 96)
    expect("slots that the server reports", chat["manifest"]["server"]["slots"], 4)

    flags = f"--api completions --rate 2 --requests 8 --warmup 0 --tokenizer {MODEL}"
    completions, generated = measure(goodput, url, Path(folder, "completions"), f"{flags} {lengths}")
    expect("output tokens in the report", completions["tokens"]["generated"], generated)
    expect("input tokens, exact with a tokenizer", completions["tokens"]["input"], 8 * 96)

    flags = "--turns 3 --concurrency 1 --requests 3 --warmup 0 --input-tokens 20 --output-tokens 8"
    turns = measure(goodput, url, Path(folder, "turns"), f"{flags} --slo ttft=5m")[0]["turns"]
    expect("the last turn is mostly cached", turns[2]["lengths"]["cached_share"] > 0.5, True)


def sweep(goodput: str, url: str, out: Path) -> None:
    flags = "--concurrency 1,4 --requests 4 --warmup 3 --input-tokens 48 --output-tokens 12 --slo ttft=5m"
    before = counters(url)[1]
    subprocess.run([goodput, "sweep", "--url", url, "--out", out, *flags.split()], check=True, timeout=900)
    stages = json.loads((out / "report.json").read_text(encoding="utf-8"))["stages"]
    runs = [out / stage["runs"][0]["folder"] for stage in stages]
    ends = [end for run in runs for end in recompute.records(run, "end")]
    expect(
        "output tokens in the sweep", sum(end["output"]["tokens"] for end in ends), counters(url)[1] - before
    )
    expect("stages that pass", sum(stage["passes_screen"] for stage in stages), 2)


def gated(goodput: str, url: str, out: Path) -> Json:
    """The built-in set opens with twenty questions of fact."""
    flags = "--quality builtin --in-order --requests 20 --output-tokens 20 --warmup 0 --slo ttft=5m"
    return measure(goodput, url, out, f"{flags} --set precision={out.name}")[0]


def main(goodput: str, tools: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        with llama_server(Path(tools), "Q8_0", Path(folder, "log")) as url:
            counts(goodput, url, folder)
            sweep(goodput, url, Path(folder, "sweep"))
            sound = gated(goodput, url, Path(folder, "Q8_0"))
        with llama_server(Path(tools), "ternary", Path(folder, "log")) as url:
            ruined = gated(goodput, url, Path(folder, "ternary"))
    gates = {report["configuration"]["quality_gate"] for report in (sound, ruined)}
    good, bad = (report["figures"]["goodput_tokens_per_s"]["value"] for report in (sound, ruined))
    expect("gates", len(gates), 1)
    expect("the ruined model's answers that completed", ruined["tasks"]["completed"], 20)
    expect("Q8_0 is right more often than not", sound["tasks"]["good"] > 10, True)
    expect(f"its goodput, {good:.2f}, is over four times the ruined model's, {bad:.2f}", good > 4 * bad, True)


if __name__ == "__main__":
    main(*sys.argv[1:])
