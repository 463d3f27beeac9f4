"""Holds goodput to the numbers that other people published with their results.

usage: public_results.py GOODPUT PUBLIC_FOLDER
"""

import csv
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

Json = dict[str, Any]


def ask(goodput: str, command: str, path: Path, *flags: str | Path) -> Json:
    return dict(
        json.loads(
            subprocess.run([goodput, command, path, *flags, "--json"], check=True, capture_output=True).stdout
        )
    )


def expect(what: str, found: float, wanted: float, within: float) -> None:
    if abs(found - wanted) > within:
        sys.exit(f"FAILED {what}: {found}, and it should be {wanted}")


def load(path: Path) -> Json:
    return dict(json.loads(path.read_text(encoding="utf-8")))


def latency(report: Json, metric: str, stat: str) -> float:
    return float(report["latency_ms"][metric]["completed"][stat])


def vllm(goodput: str, path: Path) -> None:
    report, own = ask(goodput, "report", path), load(path)
    expect("seconds", report["window"]["seconds"], own["duration"], 0.005)
    expect(
        "output tokens/s", report["figures"]["output_tokens_per_s"]["value"], own["output_throughput"], 0.02
    )
    for metric, stat in [("ttft", "mean"), ("ttft", "p99"), ("tpot", "mean")]:
        expect(f"{metric} {stat}", latency(report, metric, stat), own[f"{stat}_{metric}_ms"], 0.001)


def llmperf(goodput: str, path: Path) -> None:
    report = ask(goodput, "report", path)
    own = load(path.with_name(path.name.replace("individual_responses", "summary")))
    expect("completed", report["tasks"]["completed"], own["results_num_completed_requests"], 0)
    expect("failed", report["tasks"]["failed"], own["results_number_errors"], 0)
    expect("ttft mean", latency(report, "ttft", "mean"), own["results_ttft_s_mean"] * 1e3, 0.001)
    expect("ttft p95", latency(report, "ttft", "p95"), own["results_ttft_s_quantiles_p95"] * 1e3, 0.001)

    served = [row for row in json.loads(path.read_text(encoding="utf-8")) if row["error_code"] is None]
    billed = sum(row["number_input_tokens"] + row["number_output_tokens"] for row in served)
    good = [row for row in served if row["ttft_s"] <= 1 and row["end_to_end_latency_s"] <= 12]
    cost = ask(goodput, "report", path, "--slo", "ttft=1s,e2e=12s", "--price", "input=1,output=1")["cost"]
    price = billed / sum(row["number_output_tokens"] for row in good)
    expect("price", cost["price_per_million_good_tokens"]["value"], price, 0.001)


def server_log(goodput: str, path: Path) -> None:
    report = ask(goodput, "report", path)
    metrics = {"TTFT": "ttft", "TPOT": "tpot", "Latency": "e2e"}
    lines = [line.split() for line in path.with_name("summary.txt").read_text(encoding="utf-8").splitlines()]
    figures = [line for line in lines if line and line[0] in metrics]
    expect("metrics in the summary", len(figures), 15, 0)
    for metric, stat, value, *_ in figures:
        found = latency(report, metrics[metric], stat.lower().replace("median", "p50"))
        expect(f"{metric} {stat}", found, float(value), 0.051)
    expect("the overload is noticed", report["flow"]["backlog_grows"], True, 0)


def llama_batches(goodput: str, path: Path) -> None:
    own = [
        line.split("|") for line in path.read_text(encoding="utf-8").splitlines() if line.startswith("| ")
    ][1:]
    for row, cells in zip(ask(goodput, "calc", path)["rows"], own, strict=True):
        # The table's times are rounded to the millisecond.
        for key, cell in [("decode_tokens_per_s", cells[8]), ("total_tokens_per_s", cells[10])]:
            expect(key, row["figures"][key]["value"], float(cell), float(cell) * 0.004)


def splitwise(goodput: str, path: Path) -> None:
    own = csv.DictReader(path.read_text(encoding="utf-8").splitlines())
    for row, cells in zip(ask(goodput, "calc", path)["rows"], own, strict=True):
        rate = int(cells["batch_size"]) * int(cells["token_size"]) / float(cells["e2e_time"]) * 1e3
        expect("output tokens/s", row["figures"]["output_tokens_per_s"]["value"], rate, 1e-5)


def llmperf_vendors(goodput: str, folder: Path) -> None:
    """The page says by name which vendor to buy from, and why the other's requests failed."""
    logs = [folder / f"{name}_70b_individual_responses.json" for name in ("lepton", "anyscale")]
    flags = ["--names", "Lepton,Anyscale", "--slo", "ttft=1s,e2e=12s", "--price", "input=1,output=1"]
    with tempfile.TemporaryDirectory() as scratch:
        page = Path(scratch, "page.html")
        report = ask(goodput, "compare", logs[0], logs[1], *flags, "--html", page)
        text = page.read_text(encoding="utf-8")
    for side, price in zip(report["ranking"], (4.74, 5.25), strict=True):
        expect(side["name"], side["cost"]["price_per_million_good_tokens"]["value"], price, 0.005)
    for phrase in ("Choose Anyscale", "For Lepton, 132 of 150 requests", "130 got HTTP 429"):
        if phrase not in text:
            sys.exit(f"FAILED: the page does not say {phrase!r}")


def main(goodput: str, folder: str) -> None:
    for pattern, check in [
        ("vllm-closed-*/*.json", vllm),
        ("llmperf/*_individual_responses.json", llmperf),
        ("llmperf", llmperf_vendors),
        ("llmservingsim/*/requests.jsonl", server_log),
        ("batch/llama-batched-bench*", llama_batches),
        ("batch/splitwise*", splitwise),
    ]:
        paths = sorted(Path(folder).glob(pattern)) or sys.exit(f"FAILED: {folder} has no {pattern}")
        for path in paths:
            print(path.relative_to(folder), flush=True)
            check(goodput, path)


if __name__ == "__main__":
    main(*sys.argv[1:])
