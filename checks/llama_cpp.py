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
def llama_server(tools: Path, log: Path) -> Iterator[str]:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    url = f"http://127.0.0.1:{port}"
    flags = (
        f"-a smollm2 --host 127.0.0.1 --port {port} --metrics -np 4 -c 2048 -t 1 --threads-http 64 --offline"
    )
    command = [f"{tools}/llama/bin/llama-server", "-m", f"{tools}/smollm2-Q8_0.gguf", *flags.split()]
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


def main(goodput: str, tools: str) -> None:
    with tempfile.TemporaryDirectory() as folder, llama_server(Path(tools), Path(folder, "log")) as url:
        lengths = "--input-tokens 96 --output-tokens 16 --slo ttft=5m,tpot=10s"

        chat, _ = measure(goodput, url, Path(folder, "chat"), f"--concurrency 6 --requests 14 {lengths}")
        expect("good output tokens", chat["tokens"]["good"], 14 * 16)
        expect("input tokens, calibrated with no tokenizer", chat["lengths"]["input"]["p50"], 96)
        expect("slots that the server reports", chat["manifest"]["server"]["slots"], 4)

        flags = f"--api completions --rate 2 --requests 8 --warmup 0 --tokenizer {MODEL}"
        completions, generated = measure(goodput, url, Path(folder, "completions"), f"{flags} {lengths}")
        expect("output tokens in the report", completions["tokens"]["generated"], generated)
        expect("input tokens, exact with a tokenizer", completions["tokens"]["input"], 8 * 96)


if __name__ == "__main__":
    main(*sys.argv[1:])
