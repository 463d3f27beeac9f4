"""Times `goodput report` on a large CSV beside a pandas script that makes the same sums.

usage: race_pandas.py GOODPUT [ROWS [ROUNDS]]      (it also times goodput on ten times the rows)
"""

import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

PIECE = 250_000


def write_table(path: Path, rows: int) -> None:
    """Twenty requests a second. One in fifty fails, and one in fifty is of poor quality."""
    random = np.random.default_rng(0)
    for first in range(0, rows, PIECE):
        index = np.arange(first, min(first + PIECE, rows))
        submitted, tokens = (index + random.random(len(index))) / 20, random.integers(50, 400, len(index))
        first_token = submitted + random.lognormal(-0.8, 0.5, len(index))
        table = {
            "task_id": np.char.add("t", index.astype(str)),
            "submitted_s": submitted.round(3),
            "first_token_s": first_token.round(3),
            "completed_s": (first_token + tokens * random.uniform(0.01, 0.04, len(index))).round(3),
            "status": np.where(random.random(len(index)) < 0.02, "failed", "completed"),
            "input_tokens": random.integers(100, 2000, len(index)),
            "output_tokens": tokens,
            "quality": np.where(random.random(len(index)) < 0.02, "fail", "pass"),
        }
        pd.DataFrame(table).to_csv(path, mode="a", header=first == 0, index=False)


def sums(path: str) -> dict[str, Any]:
    """What a careful analyst would write: a row a request, the SLO, the outcomes and the percentiles."""
    rows = pd.read_csv(path)
    due = rows.groupby("task_id", sort=False).submitted_s.transform("min")
    done = rows.assign(due=due)[rows.status == "completed"].drop_duplicates("task_id")
    ttft, e2e = (done.first_token_s - done.due).round(6), (done.completed_s - done.due).round(6)
    tpot = (e2e - ttft) / (done.output_tokens - 1)
    good = done[(ttft <= 1) & (e2e <= 12) & (done.quality == "pass")]
    seconds = rows.completed_s.max() - rows.submitted_s.min()
    return {
        "attainment": len(good) / rows.task_id.nunique(),
        "goodput_tokens_per_s": good.output_tokens.sum() / seconds,
        "output_tokens_per_s": rows.output_tokens.sum() / seconds,
        "input_tokens_per_s": rows.input_tokens.sum() / seconds,
        "outcomes": rows.status.value_counts().to_dict(),
        "percentiles": [each.quantile([0.5, 0.9, 0.95, 0.99]).tolist() for each in (ttft, tpot, e2e)],
    }


def measure(command: list[str]) -> tuple[float, float, Any]:
    """Seconds, peak MB and the JSON. A small interpreter starts it: a child inherits its parent's peak."""
    meter = """import os, sys, time
began = time.monotonic()
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print(time.monotonic() - began, usage.ru_maxrss / 1024, file=sys.stderr)
sys.exit(status > 0)"""
    done = subprocess.run([sys.executable, "-S", "-c", meter, *command], check=True, capture_output=True)
    seconds, megabytes = map(float, done.stderr.split()[-2:])
    return seconds, megabytes, json.loads(done.stdout)


def main(goodput: str, rows: str = "1000000", rounds: str = "5") -> None:
    with tempfile.TemporaryDirectory() as folder:
        small, large = Path(folder, "small.csv"), Path(folder, "large.csv")
        write_table(small, int(rows))
        write_table(large, 10 * int(rows))
        os.sync()
        report = [goodput, "report", "--slo", "ttft=1s,e2e=12s", "--json"]
        commands = {
            f"goodput, {rows} rows": [*report, str(small)],
            f"pandas, {rows} rows": [sys.executable, __file__, "--sums", str(small)],
            f"goodput, {rows}0 rows": [*report, str(large)],
        }
        results = [[measure(command) for command in commands.values()] for _ in range(int(rounds))]

    (_, _, ours), (_, _, theirs), _ = results[0]
    pairs = [(ours["figures"][key]["value"], theirs[key]) for key in theirs.keys() & ours["figures"].keys()]
    pairs.append((ours["latency_ms"]["e2e"]["completed"]["p99"] / 1e3, theirs["percentiles"][2][3]))
    if not all(math.isclose(a, b, rel_tol=1e-9) for a, b in pairs):
        sys.exit(f"FAILED: the sums differ: {pairs}")
    medians = [[statistics.median(each[at][part] for each in results) for part in (0, 1)] for at in range(3)]
    for name, (seconds, megabytes) in zip(commands, medians, strict=True):
        print(f"{name}: {seconds:.2f} s, {megabytes:.0f} MB")
    (seconds, megabytes), (peer_seconds, peer_megabytes), (large_seconds, _) = medians
    print(f"{peer_seconds / seconds:.1f} times as fast, in {megabytes / peer_megabytes:.2f} of the memory")
    print(f"ten times the rows take {large_seconds / seconds:.1f} times as long")


if __name__ == "__main__":
    if sys.argv[1] == "--sums":
        print(json.dumps(sums(sys.argv[2])))
    else:
        main(*sys.argv[1:])
