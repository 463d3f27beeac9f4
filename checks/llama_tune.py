"""Lets `tune` choose a real llama.cpp's slots and batch size, and only then measures the whole grid.

Each setting of the grid gets a search of its own. The choice agrees with the grid if `compare` cannot show
that the grid's best is better. It takes about half an hour, on an idle machine.
usage: llama_tune.py GOODPUT TOOLS_FOLDER
"""

import itertools
import json
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

from recompute import Json
from servers import free_port, running

SLOTS, BATCHES = (1, 2, 4, 8), (32, 512)
SERVER = "--host 127.0.0.1 -c 2048 -t 1 --threads-http 64 --offline -np {slots} -b {batch}"
SEARCH = "--input-tokens 8..16 --output-tokens 6..10 --slo ttft=2s,tpot=80ms --require 80% --rate 1"
SECONDS_EACH = 90


def ask(*command: str | Path) -> Json:
    done = subprocess.run([*command, "--json"], stdout=subprocess.PIPE, check=False, timeout=3600)
    assert done.returncode in (0, 1), done.returncode
    return dict(json.loads(done.stdout))


def main(goodput: Path, tools: Path, folder: Path) -> None:
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    server = [f"{tools}/llama/bin/llama-server", "-m", f"{tools}/smollm2-Q8_0.gguf", "--port", str(port)]
    server += SERVER.split()
    tried = [f"--try={name}={','.join(map(str, it))}" for name, it in (("slots", SLOTS), ("batch", BATCHES))]
    launch, budget = f"MKL_NUM_THREADS=1 {shlex.join(server)}", f"--budget={7 * SECONDS_EACH}s"
    flags = ["--url", url, *SEARCH.split()]
    tuned = ask(goodput, "tune", "--launch", launch, *tried, *flags, budget, "--out", folder / "tune")
    for setting in tuned["ranking"]:
        goodput_there = setting["figures"]["goodput_tokens_per_s"]["value"]
        print(setting["name"], setting["state"], setting["load"], goodput_there, setting["predicted_share"])
    assert tuned["winner"], "tune found no winner"

    names = []
    for slots, batch in itertools.product(SLOTS, BATCHES):
        names.append(f"slots={slots} batch={batch}")
        command = [word.format(slots=slots, batch=batch) for word in server]
        with running(command, f"{url}/health", MKL_NUM_THREADS="1"):
            own = [f"--budget={SECONDS_EACH}s", "--seed=77", f"--out={folder / names[-1]}"]
            ask(goodput, "search", *flags, *own)
    grid = ask(goodput, "compare", *(folder / name for name in names))
    for side in grid["ranking"]:
        print(side["name"], side["load"], side["fails_at"], side["score"]["value"], side["verdict"])
    chosen = next(side for side in grid["ranking"] if side["name"] == tuned["winner"])
    best = grid["ranking"][0]
    share = chosen["score"]["value"] / best["score"]["value"]
    print(f"tune chose {chosen['name']}, which has {share:.1%} of the goodput of {best['name']} in the grid.")
    if chosen is not best:
        pair = ask(goodput, "compare", folder / best["name"], folder / chosen["name"])
        assert pair["winner"] is None, f"the grid shows that {best['name']} is better"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]).resolve(), Path(sys.argv[2]).resolve(), Path(scratch))
