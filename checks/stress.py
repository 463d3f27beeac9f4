"""Abuse on loopback and in namespaces of its own. Whatever happens, the ledger must hold what the server saw.

All of it takes about 25 minutes. `partition` and `ports` need root and iproute2, and `clock` libfaketime.
usage: stress.py GOODPUT [SCENARIO...]
"""

import json
import os
import random
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from recompute import Json, records
from samples import Goodput
from servers import free_port, running
from witness import Witness

Process = subprocess.Popen[str]
SMALL = "--input-tokens 20 --output-tokens 20"


def start(goodput: Goodput, flags: str, prefix: str = "") -> Process:
    command = [*prefix.split(), str(goodput.program.resolve()), "run", "--warmup=0", *flags.split()]
    with (goodput.folder / "said").open("w") as said:
        return subprocess.Popen(
            command, cwd=goodput.folder, stdout=subprocess.DEVNULL, stderr=said, text=True
        )


def megabytes(process: Process) -> float:
    found = re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())
    return int(found[1]) / 1024 if found else 0


def assert_counts_equal(report: Json) -> None:
    counts = report["server"]["counts"]
    assert counts and all(count["agreement"] == "equal" for count in counts), counts


def streams(goodput: Goodput) -> str:
    with goodput.serving("--slots 10000 --token-budget 1000000 --step 500ms --decode-per-sequence 0s") as url:
        load = "--concurrency 10000 --requests 20000 --input-tokens 4 --output-tokens 40"
        run, peak = start(goodput, f"--url {url} {load} --out run"), 0.0
        while run.poll() is None:
            peak = max(peak, megabytes(run))
            time.sleep(0.2)
    report = goodput("report run")
    assert_counts_equal(report)
    assert report["tasks"]["completed"] == 20000 and report["server"]["gauges"]["running"]["max"] == 10000
    return f"10,000 streams at once, 20,000 of 20,000 completed, in {peak:.0f} MB"


def soak(goodput: Goodput) -> str:
    with goodput.serving("--slots 256 --token-budget 8192 --decode-per-sequence 10us") as url:
        run, memory = start(goodput, f"--url {url} --rate 100 --requests 91000 {SMALL} --out run"), []
        for _ in range(15):
            time.sleep(60)
            memory.append(megabytes(run))
        assert run.wait() == 0
    assert_counts_equal(goodput("report run"))
    assert max(memory) < 1.15 * memory[1], memory
    return f"91,000 tasks, with {memory[0]:.1f} MB after one minute and {memory[-1]:.1f} MB after fifteen"


def kills(goodput: Goodput) -> str:
    draw, seen, oldest = random.Random(0), 0, 0.0
    for number in range(100):
        server = Witness(gap=0.005)
        run = start(goodput, f"--url {server.url} --rate 100 --duration 1m {SMALL} --out {number}")
        while not server.seen and run.poll() is None:
            time.sleep(0.01)
        time.sleep(draw.uniform(0, 1))
        killed_at = time.time()
        run.kill()
        run.wait()
        report = goodput(f"report {number}")
        written = {begin["request_id"] for begin in records(goodput.folder / str(number), "begin")}
        assert report["run"]["state"] == "interrupted" and report["run"]["attempts"] == len(written)
        oldest = max([oldest, *(killed_at - at for request, at in server.seen if request not in written)])
        seen += len(server.seen)
        server.shutdown()
        server.server_close()
    assert oldest < 0.1, oldest
    return (
        f"100 ledgers opened; of {seen:,} requests, the oldest one lost came {oldest:.3f} s before its kill"
    )


@contextmanager
def serving_at(goodput: Goodput, address: str) -> Iterator[None]:
    host, port = address.split(":")
    with running(
        [str(goodput.program), "serve", "--host", host, "--port", port], f"http://{address}/v1/models"
    ):
        yield


def assert_outage(goodput: Goodput, tasks: int) -> str:
    """Every request is in the count, and the last ones completed again."""
    report, ends = goodput("report run"), records(goodput.folder / "run", "end")
    reasons = {reason["kind"]: reason["tasks"] for reason in report["reasons"]}
    assert report["tasks"]["entered"] == tasks == report["tasks"]["completed"] + sum(reasons.values())
    assert sum(reasons.values()) > 20 and all(end["outcome"] == "completed" for end in ends[-20:]), reasons
    assert not report["client"]["own_failures"]
    return f"{report['tasks']['completed']} of {tasks} completed, and the rest ended as {json.dumps(reasons)}"


def outage(goodput: Goodput) -> str:
    address = f"127.0.0.1:{free_port()}"
    with serving_at(goodput, address):
        run = start(goodput, f"--url {address} --rate 20 --requests 300 {SMALL} --out run")
        time.sleep(4)
    time.sleep(3)
    with serving_at(goodput, address):
        assert run.wait() == 0
    return assert_outage(goodput, 300)


def ip(*commands: str) -> None:
    for command in commands:
        subprocess.run(["ip", *command.split()], check=True)


@contextmanager
def namespaces() -> Iterator[tuple[str, str]]:
    """A client's and a server's, joined to each other and to nothing else."""
    client, server = (f"goodput-{side}-{os.getpid()}" for side in ("client", "server"))
    ip(f"netns add {client}", f"netns add {server}")
    try:
        ip(f"-n {client} link add wire type veth peer name wire netns {server}")
        for number, name in enumerate([client, server], 1):
            ip(f"-n {name} address add 192.0.2.{number}/24 dev wire", f"-n {name} link set wire up")
            ip(f"-n {name} link set lo up")
        yield client, server
    finally:
        ip(f"netns delete {client}", f"netns delete {server}")


@contextmanager
def witness_in(namespace: str, gap: float) -> Iterator[list[str]]:
    """The list is filled with the ids that it saw, once it has stopped."""
    script = f"from witness import Witness; w = Witness(None, '192.0.2.2', 8000, {gap}); print(flush=True); "
    script += "input(); print(*(request for request, _ in w.seen))"
    command, pipe = ["ip", "netns", "exec", namespace, sys.executable, "-c", script], subprocess.PIPE
    with subprocess.Popen(command, cwd=Path(__file__).parent, stdin=pipe, stdout=pipe, text=True) as server:
        assert server.stdout and server.stdout.readline()
        seen: list[str] = []
        yield seen
        seen.extend(server.communicate("\n")[0].split())


def assert_all_written(goodput: Goodput, seen: list[str]) -> None:
    assert seen and set(seen) <= {begin["request_id"] for begin in records(goodput.folder / "run", "begin")}


def partition(goodput: Goodput) -> str:
    with namespaces() as (client, server), witness_in(server, gap=0.02) as seen:
        load = f"--rate 20 --requests 360 --timeout 2s {SMALL}"
        run = start(goodput, f"--url 192.0.2.2:8000 {load} --out run", f"ip netns exec {client}")
        time.sleep(4)
        # Replies vanish, and nothing tells the client.
        ip(f"-n {server} route add blackhole 192.0.2.1")
        time.sleep(5)
        ip(f"-n {server} route delete blackhole 192.0.2.1")
        assert run.wait() == 0
    assert_all_written(goodput, seen)
    return assert_outage(goodput, 360)


def ports(goodput: Goodput) -> str:
    with namespaces() as (client, server), witness_in(server, gap=0.5) as seen:
        narrow = "echo 40000 40049 >/proc/sys/net/ipv4/ip_local_port_range"
        subprocess.run(["ip", "netns", "exec", client, "sh", "-c", narrow], check=True)
        load = f"--rate 50 --requests 500 {SMALL}"
        code = start(goodput, f"--url 192.0.2.2:8000 {load} --out run", f"ip netns exec {client}").wait()
    assert_all_written(goodput, seen)
    assert code == 3 and "range of ports" in (goodput.folder / "said").read_text()
    return f"with 50 ports, it blamed the client, exited 3, and kept all {len(seen)} requests"


def clock(goodput: Goodput) -> str:
    offset, library = goodput.folder / "offset", next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"))
    settings = (
        f"LD_PRELOAD={library} FAKETIME_TIMESTAMP_FILE={offset} FAKETIME_NO_CACHE=1 DONT_FAKE_MONOTONIC=1"
    )
    offset.write_text("+0")
    with goodput.serving("") as url:
        run = start(goodput, f"--url {url} --rate 10 --requests 120 {SMALL} --out run", f"env {settings}")
        for step in ["+3600", "-3600"]:
            time.sleep(3)
            offset.with_suffix(".new").write_text(step)
            offset.with_suffix(".new").replace(offset)
        assert run.wait() == 0
    report = goodput("report run")
    steps = [round(step["by_ns"] / 1e9) for step in records(goodput.folder / "run", "clock_step")]
    assert_counts_equal(report)
    longest = report["latency_ms"]["e2e"]["entered"]["max"]
    assert steps == [3600, -7200] and longest < 1000 and report["window"]["seconds"] < 20, (steps, longest)
    return f"steps of {steps} s were recorded, and the longest of 120 tasks took {longest:.0f} ms"


if __name__ == "__main__":
    scenarios = {it.__name__: it for it in [streams, soak, kills, outage, partition, ports, clock]}
    for name in sys.argv[2:] or scenarios:
        with tempfile.TemporaryDirectory() as scratch:
            print(f"{name}: {scenarios[name](Goodput(Path(sys.argv[1]), Path(scratch)))}", flush=True)
