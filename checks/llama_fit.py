"""Fits on a sweep of a real llama.cpp, predicts what was not in it, and only then measures that.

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
# The server's slots, and the load.
UNSEEN = {
    "0.4 requests a second": (4, "--rate 0.4 --requests 24"),
    "2 slots": (2, "--concurrency 4 --requests 24"),
    "conversations": (4, "--concurrency 3 --requests 27 --turns 3 --think-time 1s"),
}


def main(goodput: Goodput, tools: Path) -> None:
    with llama_server(tools, "Q8_0", "-c 4096") as url:
        goodput(f"sweep --url {url} --concurrency 1,2,6 --requests 24 {LENGTHS} --keep-going --out sweep")
    goodput("fit sweep --prefix-cache on --block-tokens 1 --out profile.json")
    for number, (case, (slots, load)) in enumerate(UNSEEN.items()):
        traffic = f"{load} {LENGTHS} --seed 7"
        ours = goodput(f"simulate --profile profile.json --slots {slots} {traffic} --out predicted-{number}")
        with llama_server(tools, "Q8_0", f"-c 4096 -np {slots}") as url:
            real = goodput(f"run --url {url} {traffic} --out measured-{number}")
        rows = (ledger_rows(goodput.folder / f"{side}-{number}") for side in ("predicted", "measured"))
        score(f"llama.cpp, {case}", *rows)
        print("Hit shares:", [report["figures"]["cache_hit_share"]["value"] for report in (ours, real)])
        print("Range:", ours["simulation"]["range"])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Goodput(Path(sys.argv[1]), Path(scratch)), Path(sys.argv[2]).resolve())
