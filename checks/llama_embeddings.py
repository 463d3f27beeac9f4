"""Runs embeddings against a real llama.cpp server, and holds the counts and the vectors to the server's own.

Its metrics leave out the tokens of embeddings, so they are counted by its tokenizer's route.

usage: llama_embeddings.py GOODPUT TOOLS_FOLDER      (install.sh fills the folder)
"""

import json
import subprocess
import sys
import tempfile
import urllib.request
from pathlib import Path

import recompute
from llama_cpp import llama_server
from recompute import Json, expect
from servers import DIRECT, get

THINGS = ["bread", "the Moon", "a bicycle's chain", "Zürich in 1999", "吞吐量", "rain"]
TEXTS = [f"{opening} {thing}." for opening in ("Tell me of", "I know little of") for thing in THINGS]


def tokens_in(url: str, text: str) -> int:
    body = json.dumps({"content": text, "add_special": True}).encode()
    with DIRECT.open(urllib.request.Request(f"{url}/tokenize", body), timeout=30) as reply:
        return len(json.load(reply)["tokens"])


def measure(goodput: str, url: str, out: Path, flags: str) -> Json:
    print(f"\ngoodput run {flags}", flush=True)
    command = [goodput, "run", "--url", f"{url}/v1/embeddings", "--slo", "e2e=5m", "--out", str(out)]
    subprocess.run([*command, *flags.split()], check=True, timeout=600)
    recompute.check(out)
    report: Json = json.loads((out / "report.json").read_text(encoding="utf-8"))
    return report


def main(goodput: str, tools: str) -> None:
    flags = "--embeddings --pooling mean -c 1024 -ub 128 --kv-unified"
    with tempfile.TemporaryDirectory() as name, llama_server(Path(tools), "Q8_0", flags) as url:
        folder = Path(name)
        (folder / "texts.txt").write_text("\n".join(TEXTS), encoding="utf-8")
        dimensions = json.loads(get(f"{url}/v1/models"))["data"][0]["meta"]["n_embd"]
        for form in ("base64", "float"):
            flags = f'--dataset {folder}/texts.txt --batch 3 --extra-body {{"encoding_format":"{form}"}}'
            report = measure(goodput, url, folder / form, f"{flags} --warmup 0 --check-output")
            rate, seconds = report["figures"]["good_inputs_per_s"]["value"], report["window"]["seconds"]
            expect("good vectors", round(rate * seconds), len(TEXTS))
            expect("input tokens", report["tokens"]["input"], sum(tokens_in(url, text) for text in TEXTS))
            ends = recompute.records(folder / form, "end")
            expect("replies of another length", sum(end["dimensions"] != dimensions for end in ends), 0)
            checked = report["output_check"]["load"]
            expect("requests compared with the idle server", checked["checked"], 4)
            expect("requests that differ from it", checked["corrupted"], 0)

        report = measure(goodput, url, folder / "synthetic", "--batch 2 --input-tokens 40 --requests 4")
        off_by = abs(report["tokens"]["input"] / 8 - 40)
        expect("input tokens beyond one off, calibrated with no tokenizer", max(off_by - 1, 0), 0)

        report = measure(goodput, url, folder / "ignored", "--dimensions 64 --requests 2 --warmup 0")
        expect("good requests where the server ignores --dimensions", report["tasks"]["good"], 0)


if __name__ == "__main__":
    main(*sys.argv[1:])
