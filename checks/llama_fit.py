"""Fits on a sweep of a real llama.cpp, predicts loads that were not in it, and only then measures them.

It takes about ten minutes, on an idle machine.
usage: llama_fit.py GOODPUT TOOLS_FOLDER
"""

import sys
import tempfile
from pathlib import Path

from llama_cpp import llama_server
from public_fits import ledger_rows, score
from samples import Goodput

LENGTHS = "--input-tokens 40..160 --output-tokens 8..40 --slo e2e=5m"
UNSEEN = {"concurrency 3": "--concurrency 3", "0.4 tasks a second": "--rate 0.4"}


def main(goodput: Goodput, tools: Path) -> None:
    with llama_server(tools, "Q8_0") as url:
        goodput(f"sweep --url {url} --concurrency 1,2,4,8 --requests 32 {LENGTHS} --keep-going --out sweep")
        goodput("fit sweep --out profile.json")
        for number, (case, load) in enumerate(UNSEEN.items()):
            traffic = f"{load} --requests 48 {LENGTHS} --seed 7"
            goodput(f"simulate --profile profile.json {traffic} --out predicted-{number}")
            goodput(f"run --url {url} {traffic} --out measured-{number}")
            rows = (ledger_rows(goodput.folder / f"{side}-{number}") for side in ("predicted", "measured"))
            score(f"llama.cpp, {case}", *rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Goodput(Path(sys.argv[1]), Path(scratch)), Path(sys.argv[2]).resolve())
