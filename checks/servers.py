"""Starting real servers on loopback, and what every one of them is held to."""

import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager

from recompute import Json

DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def get(url: str) -> str:
    with DIRECT.open(url, timeout=30) as reply:
        return str(reply.read().decode())


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def answers(url: str) -> bool:
    try:
        get(url)
    except OSError:
        return False
    return True


@contextmanager
def running(command: list[str], ready_at: str, **environment: str) -> Iterator[None]:
    with (
        tempfile.TemporaryFile("w+") as log,
        subprocess.Popen(
            command, stdout=log, stderr=log, env=os.environ | environment, start_new_session=True
        ) as server,
    ):
        try:
            deadline = time.monotonic() + 240
            while not answers(ready_at):
                if server.poll() is not None or time.monotonic() > deadline:
                    log.seek(0)
                    sys.exit(f"{command[0]} did not start:\n{log.read()}")
                time.sleep(0.2)
            yield
        finally:
            if server.poll() is None:
                os.killpg(server.pid, signal.SIGKILL)


def assert_counts_equal(report: Json, series: set[str]) -> None:
    counts = {check["series"]: check for check in report["server"]["counts"]}
    assert series <= set(counts) and counts["output_tokens"]["ours"] > 0, counts
    assert all(counts[name]["agreement"] == "equal" for name in series), counts
    api = report["manifest"]["target"]["api"]
    print(
        f"{api}: " + ", ".join(f"{counts[name]['server']} {name}" for name in sorted(series)), "on both sides"
    )


def assert_bound_by_slots(report: Json, waiting: int) -> None:
    server = report["server"]
    assert report["tasks"]["completed"] == report["tasks"]["entered"] > 0, report["reasons"]
    assert server["limit"]["name"] == "slots", server["limit"]
    assert waiting / 2 <= server["gauges"]["waiting"]["max"] <= waiting + 4, server["gauges"]
    print(server["limit"]["evidence"])
