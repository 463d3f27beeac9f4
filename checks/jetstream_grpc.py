"""Runs goodput against a real JetStream 0.2.2 over gRPC.

usage: jetstream_grpc.py GOODPUT TOOLS_FOLDER
"""

import sys
import tempfile
from pathlib import Path

from samples import Goodput
from servers import assert_bound_by_slots, free_port, running

# Without these, JAX asks Google's metadata server whether it is on a TPU.
OFFLINE = {"JAX_PLATFORMS": "cpu", "TPU_SKIP_MDS_QUERY": "1", "NO_GCE_CHECK": "true", "HOSTNAME": "jetstream"}


def main(goodput: Goodput, tools: Path) -> None:
    grpc, metrics, ready = ports = [free_port() for _ in range(3)]
    launcher = Path(__file__).with_name("jetstream_server.py")
    command = [f"{tools}/jetstream/bin/python", str(launcher), *map(str, ports)]
    with running(command, f"http://127.0.0.1:{ready}", **OFFLINE):
        server = f"--url 127.0.0.1:{grpc} --metrics 127.0.0.1:{metrics} --scrape-interval 250ms"
        report = goodput(
            f"run {server} --concurrency 16 --requests 48 --input-tokens 3 --output-tokens 25 --out run"
        )
    assert report["manifest"]["target"]["api"] == "jetstream"
    assert report["tokens"]["generated"] == 48 * 25, report["tokens"]
    # Of the twelve that lack a slot, four have left the backlog that it reports.
    assert_bound_by_slots(report, waiting=8)
    assert report["server"]["gauges"]["slots_used"]["max"] == 1


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Goodput(Path(sys.argv[1]), Path(scratch)), Path(sys.argv[2]))
