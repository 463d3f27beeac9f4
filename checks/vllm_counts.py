"""Holds goodput's counts to a running vLLM's own, through each API. The server must have no other traffic.

usage: vllm_counts.py GOODPUT URL SLOTS      (SLOTS is its --max-num-seqs)
"""

import sys
import tempfile
from pathlib import Path

from samples import Goodput
from servers import assert_bound_by_slots, assert_counts_equal

SERIES = {"requests", "input_tokens", "output_tokens"}


def main(goodput: Goodput, url: str, slots: int) -> None:
    run = f"run --url {url} --input-tokens 50 --output-tokens 16 --slo e2e=10m"
    report = goodput(f"{run} --concurrency {3 * slots} --requests {6 * slots} --out backlog")
    assert_counts_equal(report, SERIES)
    assert_bound_by_slots(report, waiting=2 * slots)
    split = {
        part: figure["value"] for part, figure in report["server"]["ttft_ms"].items() if part != "attempts"
    }
    print("Mean TTFT in ms:", {part: value and round(value, 1) for part, value in split.items()})
    assert 0.8 * split["total"] < split["server"] <= split["total"], split
    for number, flags in enumerate(
        ["--api completions", "--api responses", "--api anthropic", "--no-stream"]
    ):
        assert_counts_equal(goodput(f"{run} {flags} --concurrency 2 --requests 4 --out {number}"), SERIES)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Goodput(Path(sys.argv[1]), Path(scratch)), sys.argv[2], int(sys.argv[3]))
