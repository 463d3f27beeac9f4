"""Holds `simulate` to the real sglang-router in front of `goodput serve` replicas, for two of its policies.

It takes about three minutes. PYTHON has the package `sglang-router` 0.3.2.
usage: sglang_router.py GOODPUT PYTHON
"""

import json
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from recompute import expect
from samples import Goodput
from servers import free_port, running

REPLICAS = 4
PROFILE = {
    "scheduler": "chunked",
    "slots": 32,
    "token_budget": 2048,
    "kv_tokens": 60_000,
    "prefix_cache": True,
    "costs_ms": {"step": 15, "prefill_per_token": 0.08, "decode_per_sequence": 0.3},
}
# The prefixes need more than one replica's cache, and a request that misses its prefix is too slow.
LOAD = (
    "--rate 25 --requests 2000 --warmup 0 --input-tokens 2000 --prefix-ratio 90% --prefix-groups 80 "
    "--output-tokens 20..40 --slo ttft=150ms,tpot=50ms"
)


def main(goodput: Goodput, python: str) -> None:
    (goodput.folder / "profile.json").write_text(json.dumps({"format": 1, "replica": PROFILE}))
    for policy in ("cache_aware", "random"):
        with ExitStack() as stack:
            serving = f"--profile {goodput.folder}/profile.json"
            urls = [stack.enter_context(goodput.serving(serving)) for _ in range(REPLICAS)]
            port, metrics_port = free_port(), free_port()
            flags = (
                f"--host 127.0.0.1 --port {port} --prometheus-host 127.0.0.1 --prometheus-port {metrics_port}"
            )
            command = [python, "-m", "sglang_router.launch_router", *flags.split(), "--policy", policy]
            url = f"http://127.0.0.1:{port}"
            stack.enter_context(running([*command, "--worker-urls", *urls], f"{url}/readiness"))
            real = goodput(f"run --url {url} --model simulated --unlisted-model --metrics off {LOAD}")
        ours = goodput(f"simulate --profile profile.json --replicas {REPLICAS} --router {policy} {LOAD}")
        for name in ("cache_hit_share", "attainment"):
            simulated, measured = (report["figures"][name]["value"] for report in (ours, real))
            print(f"{policy}, {name}: {simulated:.1%} simulated, and {measured:.1%} through the real router")
            expect("they are within 3 points", abs(simulated - measured) <= 0.03, True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Goodput(Path(sys.argv[1]).resolve(), Path(scratch)), sys.argv[2])
