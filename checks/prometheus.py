"""A real Prometheus scrapes `serve` and a run, and `report --prometheus` and the dashboard read it back.

usage: prometheus.py GOODPUT
"""

import json
import sys
import tempfile
import time
import urllib.parse
from pathlib import Path

from samples import Goodput
from servers import assert_bound_by_slots, assert_counts_equal, free_port, get, running

DASHBOARD = Path(__file__).resolve().parent.parent / "deploy/grafana.json"


def query(url: str, expression: str, at: float) -> list[float]:
    answer = json.loads(
        get(f"{url}/api/v1/query?" + urllib.parse.urlencode({"query": expression, "time": at}))
    )
    return [float(series["value"][1]) for series in answer["data"]["result"]]


def check_dashboard(url: str, at: float) -> None:
    """Prometheus accepts every query, and each that is of ours or of vLLM finds something."""
    for panel in json.loads(DASHBOARD.read_text())["panels"]:
        for target in panel["targets"]:
            values = query(url, target["expr"].replace("$__rate_interval", "5s"), at)
            if "goodput_" in target["expr"] or "vllm:" in target["expr"]:
                assert any(value > 0 for value in values), f"{panel['title']}: {target['expr']} gave {values}"


def main(goodput: Goodput) -> None:
    port, export = free_port(), free_port()
    url, config = f"http://127.0.0.1:{port}", goodput.folder / "prometheus.yml"
    with goodput.serving("--slots 4") as server:
        targets = {"server": server.removeprefix("http://"), "goodput": f"127.0.0.1:{export}"}
        jobs = [
            {"job_name": job, "static_configs": [{"targets": [target]}]} for job, target in targets.items()
        ]
        config.write_text(json.dumps({"global": {"scrape_interval": "500ms"}, "scrape_configs": jobs}))
        flags = f"--config.file={config} --storage.tsdb.path={goodput.folder}/data"
        flags += f" --web.listen-address=127.0.0.1:{port}"
        with running(["prometheus", *flags.split()], f"{url}/-/ready"):
            deadline = time.monotonic() + 60
            while query(url, 'up{job="server"}', time.time()) != [1]:
                assert time.monotonic() < deadline, "Prometheus never scraped the server"
                time.sleep(0.5)
            time.sleep(1)
            load = "--concurrency 12 --requests 96 --warmup 0 --input-tokens 50 --output-tokens 30"
            goodput(f"run --url {server} {load} --metrics off --export-metrics {export} --out run")
            ended = time.time()
            time.sleep(2)
            report = goodput(f'report run --prometheus {url} --prometheus-labels job="server"')
            check_dashboard(url, ended - 3)
    assert_counts_equal(report, {"requests", "input_tokens", "output_tokens"})
    assert_bound_by_slots(report, waiting=8)
    (goodput.folder / "saved.json").write_text(json.dumps(report))
    assert goodput("verify saved.json")["verified"], "the JSON report needs the Prometheus that is now gone"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Goodput(Path(sys.argv[1]), Path(scratch)))
