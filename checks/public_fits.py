"""Fits on the first half of other people's GPU runs, and scores a simulation of the rest.

usage: public_fits.py GOODPUT PUBLIC_FOLDER
"""

import json
import statistics
import sys
import tempfile
from pathlib import Path

from recompute import records
from samples import Goodput

# When it was sent, its first and last token, and its output.
Row = tuple[float, float, float, int]
NAMES = ["throughput", "TTFT", "TPOT", "end to end"]
TARGETS = [0.05, 0.12, 0.05, 0.05]


def figures(rows: list[Row]) -> list[float]:
    sent, _, last, tokens = zip(*rows, strict=True)
    return [
        sum(tokens) / (max(last) - min(sent)),
        statistics.mean(first - at for at, first, _, _ in rows),
        statistics.mean((end - first) / (count - 1) for _, first, end, count in rows if count > 1),
        statistics.mean(end - at for at, _, end, _ in rows),
    ]


def ledger_rows(folder: Path) -> list[Row]:
    """In the order that they were sent, without warm-up."""
    measured = {due["task"] for due in records(folder, "due") if due["phase"] == "measured"}
    return sorted(
        (
            end["sent_ns"] / 1e9,
            end["first_token_ns"] / 1e9,
            end["last_token_ns"] / 1e9,
            end["output"]["tokens"],
        )
        for end in records(folder, "end")
        if end["task"] in measured
    )


def score(case: str, predicted: list[Row], real: list[Row]) -> list[float]:
    assert len(predicted) == len(real), case
    errors = [ours / theirs - 1 for ours, theirs in zip(figures(predicted), figures(real), strict=True)]
    print(f"| {case} | " + " | ".join(f"{error:+.1%}" for error in errors) + " |", flush=True)
    return errors


def second_half(goodput: Goodput, folder: Path) -> list[float]:
    lines = (folder / "requests.jsonl").read_text().splitlines()
    rows = sorted(map(json.loads, lines), key=lambda row: float(row["queued_ts"]))
    half, settings = len(rows) // 2, json.loads((folder / "meta.json").read_text())["engine_kwargs"]
    (goodput.folder / "half.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows[:half]))
    arrivals = (
        f"{row['queued_ts'] - rows[0]['queued_ts']},{row['input_toks']},{row['output_toks']}\n"
        for row in rows
    )
    (goodput.folder / "trace.csv").write_text("submitted_s,input_tokens,output_tokens\n" + "".join(arrivals))
    known = f"--slots {settings['max_num_seqs']} --token-budget {settings['max_num_batched_tokens']}"
    goodput(f"fit half.jsonl {known} --force --out profile.json")
    goodput(f"simulate --profile profile.json --trace trace.csv --out {folder.name}")
    real = [
        (row["queued_ts"], row["first_token_ts"], row["last_token_ts"], row["output_toks"]) for row in rows
    ]
    return score(f"{folder.name}, second half", ledger_rows(goodput.folder / folder.name)[half:], real[half:])


def main(goodput: Goodput, public: Path) -> None:
    cases = [second_half(goodput, folder) for folder in sorted((public / "llmservingsim").iterdir())]
    assert len(cases) == 2
    medians = [statistics.median(map(abs, errors)) for errors in zip(*cases, strict=True)]
    print("| Median size | " + " | ".join(f"{median:.1%}" for median in medians) + " |")
    for name, median, target in zip(NAMES, medians, TARGETS, strict=True):
        assert median <= target, f"the median error in {name} is {median:.1%}"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Goodput(Path(sys.argv[1]), Path(scratch)), Path(sys.argv[2]).resolve())
