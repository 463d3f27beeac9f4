"""Measures a real llama.cpp with the installed Python library, on a slice of the Azure trace, and holds the
DataFrame's token totals to the server's own counters.

usage: PYTHON python_library.py TOOLS_FOLDER TRACES_FOLDER      (PYTHON has the wheel and pandas installed)
"""

import csv
import sys
import tempfile
from importlib import metadata
from pathlib import Path

import llm_goodput as gp

from llama_cpp import counters, llama_server
from recompute import expect

TRACE = "AzureLLMInferenceTrace_conv.csv"
# This stretch of the trace holds these rows. Each fits a slot of 512 tokens.
SLICE, ROWS = "2219.3s..2220.3s", slice(13216, 13222)


def main(tools: str, traces: str) -> None:
    installed = Path(str(metadata.distribution("llm-goodput").locate_file("llm_goodput")))
    expect("the library is the installed one", Path(gp.__file__).parent == installed, True)
    trace = Path(traces, TRACE)
    with trace.open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))[ROWS]

    with tempfile.TemporaryDirectory() as folder, llama_server(Path(tools), "Q8_0") as url:
        before = counters(url)
        result = gp.run(url=url, trace=trace, slice=SLICE, slo="ttft=5m,tpot=10s", out=Path(folder, "run"))
        prompt, generated = (now - then for now, then in zip(counters(url), before, strict=True))
        print(result)
        everything, measured, report = result.requests(whole_run=True), result.requests(), result.to_dict()

    tokens = everything[["input_tokens", "cached_tokens", "output_tokens"]]
    expect("counts that are unknown", tokens.isna().sum().sum(), 0)
    expect("output tokens in the DataFrame", tokens.output_tokens.sum(), generated)
    expect("uncached input tokens in it", (tokens.input_tokens - tokens.cached_tokens).sum(), prompt)
    expect("its measured rows", len(measured), report["tasks"]["entered"])
    expect("its good rows", measured.good.sum(), len(rows))
    recorded = [int(row["GeneratedTokens"]) for row in rows]
    expect("their output lengths are the trace's", list(measured.output_tokens) == recorded, True)


if __name__ == "__main__":
    main(*sys.argv[1:])
