"""Fits on some of other people's GPU runs, and scores each prediction of the rest, and its range.

It prints every case, and then rows of docs/fleet.md's table. It fails if a median error is over its bound.
usage: public_fleets.py GOODPUT PUBLIC_FOLDER
"""

import json
import random
import statistics
import sys
import tempfile
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import public_tables as tables
from public_tables import Run
from recompute import Json, expect, records
from samples import Goodput

METRICS = ["output_tokens_per_s", "ttft_mean_ms", "tpot_mean_ms"]
# The most that each median error may be. docs/fleet.md has today's.
BOUNDS = {
    "Load": [0.04, 0.12, 0.08],
    "Settings": [0.05, 0.15, 0.06],
    "Prefix cache": [0.10, 0.20, 0.07],
    "Replicas": [0.05, 0.10, 0.05],
    "Split serving": [0.05, 0.15, 0.08],
    "Routing": [0.10, 0.35, 0.25],
}
ROUTERS = {
    "random": "random",
    "load": "llm-d --router-weights queue=1,kv=1",
    "approximate": "llm-d --router-weights prefix=1,queue=1,kv=1",
    "precise": "llm-d-precise",
}
SETTINGS = [
    "replicas",
    "prefill_replicas",
    "decode_replicas",
    "slots",
    "token_budget",
    "kv_tokens",
    "prefix_cache",
]
LOAD = ["concurrency", "rate", "requests", "input_tokens", "output_tokens", "router"]


@dataclass
class Case:
    """One prediction: for each metric that was measured, its error and whether its range held the truth."""

    change: str
    errors: dict[str, float]
    held: list[bool]


def score(
    change: str, name: str, predicted: list[float], real: list[float | None], ranges: Json | None
) -> Case:
    pairs = {
        key: (ours, theirs) for key, ours, theirs in zip(METRICS, predicted, real, strict=True) if theirs
    }
    errors = {key: ours / theirs - 1 for key, (ours, theirs) in pairs.items()}
    held = [ranges[key][0] <= theirs <= ranges[key][1] for key, (_, theirs) in pairs.items() if ranges]
    cells = " ".join(f"{errors[key]:+7.1%}" if key in errors else "      -" for key in METRICS)
    print(f"{change:17} {name:58} {cells}  in range: {sum(held)}/{len(held)}", flush=True)
    return Case(change, errors, held)


def figures(report: Json) -> list[float]:
    means = [report["latency_ms"][metric]["completed"]["mean"] for metric in ("ttft", "tpot")]
    return [report["figures"]["output_tokens_per_s"]["value"], *means]


def loads(goodput: Goodput, public: Path) -> list[Case]:
    """Each load is predicted by a fit on the others, which is not told the size of the KV cache."""
    cases, gaps = [], []
    sweeps = [
        (sorted((public / "rtx3090-open-loop").glob("*.csv")), "--slots 256 --token-budget 512"),
        (sorted((public / "vllm-closed-rtx5080").glob("*.json")), "--slots 8 --token-budget 4096"),
    ]
    for (paths, known), slo in zip(sweeps, ["ttft=1s,tpot=125ms", "ttft=2.5s,tpot=25ms"], strict=True):
        for path in paths:
            others = " ".join(str(other) for other in paths if other != path)
            fit = goodput(f"fit {others} {known} --slo {slo} --force --out profile.json")
            load = f"--trace {path}"
            if path.suffix == ".json":
                run = json.loads(path.read_text())
                load = f"--concurrency {run['max_concurrency']} --requests {run['num_prompts']}"
                load += f" --input-tokens {run['input_lens'][0]} --output-tokens {run['output_lens'][0]}"
            ours = goodput(f"simulate --profile profile.json {load} --slo {slo}")
            real = goodput(f"report {path} --slo {slo}")
            shares = [report["figures"]["attainment"]["value"] for report in (ours, real)]
            learnt = fit["replica"]["kv_tokens"]
            name = f"{path.stem}: KV {learnt}, attainment {shares[0]:.0%} for {shares[1]:.0%}"
            cases.append(score("Load", name, figures(ours), [*figures(real)], ours["simulation"]["range"]))
            gaps.append(abs(shares[0] - shares[1]))
    print(f"Attainment is off by at most {100 * max(gaps):.1f} points")
    expect("attainment is within 10 points at every load", max(gaps) <= 0.1, True)
    return cases


def fit_table(goodput: Goodput, runs: list[Run], flags: str) -> None:
    tables.write(goodput.folder / "runs.csv", [run for run in runs if run["use"] == "fit"])
    goodput(f"fit runs.csv {flags} --force --out profile.json")


def flags_of(run: Run) -> str:
    flags = [
        f"--{name.replace('_', '-')} {run[name]}" for name in SETTINGS + LOAD if run.get(name, "0") != "0"
    ]
    if run.get("prefix_tokens", "0") != "0":
        flags.append(f"--prefix-ratio {int(run['prefix_tokens']) / int(run['input_tokens'])}")
    return " ".join(flags)


def summaries(goodput: Goodput, source: str, runs: list[Run], flags: str = "") -> list[Case]:
    """Repeats of one run are averaged."""
    fit_table(goodput, runs, flags)
    repeats = defaultdict(list)
    for run in runs:
        if run["use"] == "predict":
            repeats[flags_of(run)].append(run)
    cases = []
    for own, same in repeats.items():
        report = goodput(f"simulate --profile profile.json {own}")
        columns = ["output_tok_s", "ttft_mean_ms", "tpot_mean_ms"]
        real = [
            statistics.mean(float(run[key]) for run in same) if key in same[0] else None for key in columns
        ]
        # Below saturation, an open loop's throughput is only the luck of its arrivals.
        if "rate" in same[0] and same[0]["change"] != "Split, saturated":
            real[0] = None
        varied = [
            key for key in SETTINGS + LOAD[:2] + ["prefix_tokens"] if len({run.get(key) for run in runs}) > 1
        ]
        name = f"{source}: " + " ".join(f"{key[:7]}={same[0][key]}" for key in varied)
        cases.append(score(same[0]["change"], name, figures(report), real, report["simulation"]["range"]))
        if same[0].get("prefix_cache") == "on":
            hits = report["figures"]["cache_hit_share"]["value"]
            expect("the hit share is within a point", abs(hits - float(same[0]["hit_share"])) < 0.01, True)
    return cases


def evictions(goodput: Goodput, folder: Path) -> None:
    """Sessions' hits among other traffic, at each size of KV cache. Requests are spaced as they completed."""
    costs = {"step": 16, "prefill_per_token": 0.08}
    replica = {
        "scheduler": "chunked",
        "slots": 4,
        "token_budget": 8192,
        "prefix_cache": True,
        "costs_ms": costs,
    }
    (goodput.folder / "laptop.json").write_text(json.dumps({"format": 1, "replica": replica}))
    gaps = []
    for row in tables.rows(folder / "runs.csv"):
        rate = float(row["rate"] or row["requests_s"])
        lines = (folder / f"{row['trace']}.jsonl").read_text().splitlines()
        timed = [
            {key: json.loads(line)[key] for key in ("input_length", "output_length", "hash_ids")}
            | {"timestamp": round(1000 * number / rate)}
            for number, line in enumerate(lines)
        ]
        (goodput.folder / "trace.jsonl").write_text("".join(json.dumps(line) + "\n" for line in timed))
        flags = f"--trace trace.jsonl --map block_size=16 --kv-tokens {row['kv_tokens']}"
        hits = goodput(f"simulate --profile laptop.json {flags}")["figures"]["cache_hit_share"]["value"]
        gaps.append(abs(hits - int(row["hit_tokens"]) / int(row["prompt_tokens"])))
    print(f"RTX 4070: in {len(gaps)} runs the hit share is off by at most {100 * max(gaps):.2f} points")
    expect("each hit share is within a point", max(gaps) < 0.01, True)


def stage_trace(path: Path, stages: list[Run]) -> list[int]:
    """A warm-up and then each stage, ten minutes apart so that each drains. Returns the requests of each."""
    draws = random.Random(0)
    prompts = [(prefix, question) for prefix in range(150) for question in range(5)]
    draws.shuffle(prompts)
    sizes = [(15.0, 750)] + [(float(stage["rate"]), int(stage["requests"])) for stage in stages]
    with path.open("w", encoding="utf-8") as trace:
        for number, (rate, count) in enumerate(sizes):
            for place, at in enumerate(sorted(draws.uniform(0, count / rate) for _ in range(count))):
                prefix, question = prompts[place % len(prompts)]
                ids = [10 * prefix + block for block in range(5)] + [10 * prefix + 5 + question]
                line = {"timestamp": round(1000 * (600 * number + at)), "hash_ids": ids}
                trace.write(json.dumps(line | {"input_length": 7200, "output_length": 1000}) + "\n")
    return [count for _, count in sizes]


def routing(goodput: Goodput, runs: list[Run]) -> list[Case]:
    """Caches persist from stage to stage, so each policy is one simulation, and a stage has no range."""
    fit_table(goodput, runs, "--router random --block-tokens 64")
    cases, ttfts = [], {}
    for policy, router in ROUTERS.items():
        stages = [run for run in runs if run["router"] == policy]
        counts = stage_trace(goodput.folder / "trace.jsonl", stages)
        flags = f"--trace trace.jsonl --map block_size=1200 --replicas 8 --router {router} --out {policy}"
        goodput(f"simulate --profile profile.json {flags}")
        ends, start, totals = records(goodput.folder / policy, "end"), counts[0], [0.0, 0.0]
        for stage, count in zip(stages, counts[1:], strict=True):
            own, start = ends[start : start + count], start + count
            ours = [
                1e12 * count / (max(end["ended_ns"] for end in own) - own[0]["sent_ns"]),
                statistics.mean(end["first_token_ns"] - end["sent_ns"] for end in own) / 1e6,
                statistics.mean(end["ended_ns"] - end["first_token_ns"] for end in own) / 999e6,
            ]
            real = [float(stage[key]) for key in ("output_tok_s", "ttft_mean_ms", "tpot_mean_ms")]
            totals = [totals[0] + ours[1], totals[1] + real[1]]
            # An older form of llm-d's own record, which the data's notes say to score only by its rank.
            change = "Routing, by rank" if policy == "approximate" else "Routing"
            if stage["use"] == "predict":
                cases.append(score(change, f"Qwen3-32B: {policy} at {stage['rate']}", ours, [*real], None))
        ttfts[policy] = totals
    print(
        "Mean TTFT over the stages, predicted and real:",
        {k: [round(v / 8) for v in t] for k, t in ttfts.items()},
    )
    our_order, real_order = (sorted(ttfts, key=lambda policy: ttfts[policy][side]) for side in (0, 1))
    # The real `load` and `random` are 7% apart, which one run of each cannot order.
    expect("the two best policies, in order", our_order[:2] == real_order[:2], True)
    return cases


def main(goodput: Goodput, public: Path) -> None:
    fleet = public / "fleet"
    cases = loads(goodput, public)
    cases += summaries(goodput, "A40", list(tables.a40(fleet)))
    cases += summaries(goodput, "Gemma", list(tables.gemma(fleet)), "--router round-robin")
    cases += summaries(goodput, "Llama 70B", list(tables.llama70b(fleet)), "--router random")
    for model in ("Qwen3-14B", "Llama-3.1-8B", "Qwen3-8B"):
        cases += summaries(goodput, model, list(tables.h100(fleet, model)))
    evictions(goodput, fleet / "sessions-rtx4070")
    cases += routing(goodput, list(tables.qwen32b(fleet)))

    over = []
    for change in [*BOUNDS, "Split, saturated", "Routing, by rank"]:
        own = [case for case in cases if case.change == change]
        cells = []
        for key, bound in zip(METRICS, BOUNDS.get(change, [9.0] * 3), strict=True):
            errors = [case.errors[key] for case in own if key in case.errors]
            median = statistics.median(map(abs, errors)) if errors else 0.0
            cells.append(f"{median:.1%} ({max(errors, key=abs):+.0%})" if errors else "")
            over += [f"{change}, {key}"] if median > bound else []
        held = [one for case in own for one in case.held]
        print(f"| {change} | {len(own)} | {' | '.join(cells)} | {sum(held)} of {len(held)} |")
    held = [one for case in cases for one in case.held]
    print(f"The range held the truth {sum(held)} times in {len(held)}")
    expect(f"median errors that are over their bound {over}", len(over), 0)
    expect("the range holds the truth at least 8 times in 10", sum(held) >= 0.8 * len(held), True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Goodput(Path(sys.argv[1]), Path(scratch)), Path(sys.argv[2]).resolve())
