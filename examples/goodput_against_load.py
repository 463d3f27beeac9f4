"""Plots goodput against load for two configurations of a server. It needs pandas and matplotlib.

usage: goodput_against_load.py [PICTURE]

The servers are simulated, and differ in their batch size. To measure your own, give `gp.sweep` their URLs.
"""

import sys

import matplotlib.pyplot as plt

import llm_goodput as gp

SLO = "ttft=500ms,tpot=50ms"
LOADS = [4, 8, 16, 32, 64]

figure, axes = plt.subplots(figsize=(7, 4), layout="constrained")
for slots in (8, 32):
    with gp.serve(slots=slots, prefill_per_token="20us") as server:
        result = gp.sweep(
            server.url,
            concurrency=LOADS,
            duration="2s",
            warmup="1s",
            input_tokens="100..300",
            output_tokens="16..32",
            slo=SLO,
            keep_going=True,
        )
    stages = result.stages()
    [line] = axes.plot(stages["load"], stages["goodput_tokens_per_s"], "o-", label=f"{slots} slots: goodput")
    axes.plot(
        stages["load"],
        stages["output_tokens_per_s"],
        ":",
        color=line.get_color(),
        label=f"{slots} slots: throughput",
    )

axes.set_xscale("log", base=2)
axes.set_xticks(LOADS, [str(load) for load in LOADS])
axes.set(title=f"Simulated servers, SLO {SLO}", xlabel="Concurrency", ylabel="Output tokens a second")
axes.legend()
figure.savefig(sys.argv[1] if len(sys.argv) > 1 else "goodput.png")
