"""Other people's measurements of fleets, as the tables of runs that `goodput fit` reads."""

import csv
from collections.abc import Iterator
from pathlib import Path

# One run, under the names of a table's columns. `use` is `fit` or `predict`, and `change` says what a
# prediction tests.
Run = dict[str, str]


def rows(path: Path) -> list[Run]:
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def pick(row: Run, names: str) -> Run:
    return {name: row[name] for name in names.split()}


def write(path: Path, runs: list[Run]) -> None:
    names = [name for name in runs[0] if name not in ("use", "change", "hit_share", "router")]
    with path.open("w", encoding="utf-8", newline="") as file:
        table = csv.DictWriter(file, names, extrasaction="ignore")
        table.writeheader()
        table.writerows(runs)


def a40(fleet: Path) -> Iterator[Run]:
    for row in rows(fleet / "prefix-a40/clean.csv"):
        yield pick(row, "use concurrency requests prefix_tokens output_tokens kv_tokens prefix_cache") | {
            "change": "Prefix cache" if row["prefix_cache"] == "on" else "Settings",
            "input_tokens": str(int(row["prefix_tokens"]) + int(row["unique_tokens"])),
            "slots": "256",
            "token_budget": "2048",
            "hit_share": row["hit_rate"],
            **pick(row, "output_tok_s ttft_mean_ms ttft_p50_ms ttft_p99_ms tpot_mean_ms"),
        }


def gemma(fleet: Path) -> Iterator[Run]:
    for row in rows(fleet / "budget-split-gemma26b/runs.csv"):
        is_split, is_saturated = row["prefill_nodes"] != "0", float(row["ttft_mean_ms"]) > 1000
        change = "Replicas" if row["replicas"] == "3" else "Settings"
        yield pick(row, "rate requests replicas token_budget") | {
            "use": row["use"].removesuffix("-transfer"),
            "change": ("Split, saturated" if is_saturated else "Split serving") if is_split else change,
            "prefill_replicas": row["prefill_nodes"],
            "decode_replicas": row["decode_nodes"],
            "router": "round-robin",
            "input_tokens": "4096",
            "output_tokens": "512",
            "slots": "256",
            **pick(row, "output_tok_s ttft_mean_ms ttft_p50_ms ttft_p99_ms tpot_mean_ms"),
        }


def llama70b(fleet: Path) -> Iterator[Run]:
    for row in rows(fleet / "replicas-llama70b/runs.csv"):
        yield pick(row, "use replicas concurrency requests input_tokens output_tokens") | {
            "change": "Replicas",
            "slots": "1024",
            "token_budget": "8192",
            "output_tok_s": str(float(row["requests_s"]) * int(row["output_tokens"])),
            **pick(row, "ttft_mean_ms ttft_p50_ms tpot_mean_ms"),
        }


def h100(fleet: Path, model: str) -> Iterator[Run]:
    """The source gives no prompt length. 600 tokens is assumed, for fitted and predicted runs alike."""
    for row in rows(fleet / "slots-h100/runs.csv"):
        if row["model"] == model:
            yield pick(row, "use slots output_tok_s") | {
                "change": "Settings",
                "concurrency": row["slots"],
                "requests": str(3 * int(row["slots"])),
                "input_tokens": "600",
                "output_tokens": str(round(float(row["mean_output_tokens"]))),
            }


def qwen32b(fleet: Path) -> Iterator[Run]:
    """Its client timed blank lines too, so its gap is half the TPOT."""
    for row in rows(fleet / "routing-qwen32b/stages.csv"):
        if row["use"] != "client-limited":
            yield pick(row, "use output_tok_s") | {
                "change": "Routing",
                "router": row["policy"],
                "rate": row["sent_requests_s"],
                "requests": str(int(row["rate"]) * int(row["send_s"])),
                "input_tokens": "7200",
                "prefix_tokens": "6000",
                "prefix_groups": "150",
                "output_tokens": "1000",
                "replicas": "8",
                "slots": "1024",
                "token_budget": "8192",
                "kv_tokens": "307328",
                "prefix_cache": "on",
                "ttft_mean_ms": str(float(row["ttft_mean_s"]) * 1000),
                "ttft_p90_ms": str(float(row["ttft_p90_s"]) * 1000),
                "tpot_mean_ms": str(float(row["gap_mean_s"]) * 2000),
            }
