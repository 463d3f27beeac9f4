"""A real Job controller makes the pods of `goodput job`, and their merged report equals the server's counts.

usage: indexed_job.py GOODPUT TOOLS_FOLDER
"""

import base64
import json
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from control_plane import ControlPlane, control_plane, wait_until
from recompute import Json, records
from samples import Goodput
from witness import Witness

KEY = "a-key-for-this-check"


class Kubelet:
    """Runs each pod's own command with its own environment, and reports how that ends."""

    def __init__(self, plane: ControlPlane, goodput: Goodput) -> None:
        self.plane, self.path = plane, str(goodput.program.resolve().parent)
        self.processes: dict[str, subprocess.Popen[bytes]] = {}

    def value(self, pod: Json, source: Json) -> str:
        if reference := source.get("secretKeyRef"):
            secret = self.plane.call("GET", f"/api/v1/namespaces/default/secrets/{reference['name']}")
            return base64.b64decode(secret["data"][reference["key"]]).decode()
        _, field, *key = re.split(r"(?<=^metadata)\.|\['|'\]", source["fieldRef"]["fieldPath"])
        return str(pod["metadata"][field][key[0]] if key else pod["metadata"][field])

    def start(self, pod: Json) -> subprocess.Popen[bytes]:
        container = pod["spec"]["containers"][0]
        env = {it["name"]: self.value(pod, it["valueFrom"]) for it in container["env"]}
        expanded = re.compile(r"\$\$|\$\((\w+)\)")
        command = [
            expanded.sub(lambda it: env[it[1]] if it[1] else "$", word) for word in container["command"]
        ]
        folder, quiet = container["workingDir"], subprocess.DEVNULL
        return subprocess.Popen(
            command, cwd=folder, env=env | {"PATH": self.path}, stdout=quiet, stderr=quiet
        )

    def tend(self, job: str) -> bool:
        """True once the Job is complete."""
        for name, pod in self.plane.pods().items():
            if name not in self.processes:
                self.processes[name] = self.start(pod)
                self.plane.set_phase(name, "Running", is_ready=True)
            elif pod["status"]["phase"] == "Running" and (code := self.processes[name].poll()) is not None:
                self.plane.set_phase(name, "Failed" if code else "Succeeded")
        status = self.plane.call("GET", f"/apis/batch/v1/namespaces/default/jobs/{job}")["status"]
        return any(condition["type"] == "Complete" for condition in status.get("conditions", []))


def run_job(kubelet: Kubelet, goodput: Goodput, server: Witness, run_id: str, load: str) -> Json:
    job = f"job --shards 3 --image goodput --secret llm --runs {goodput.folder} --start-in 8s --"
    flags = f"{job} --url {server.url} --run-id {run_id} --output-tokens 5..20 {load}"
    written = subprocess.run([goodput.program, *flags.split()], check=True, capture_output=True, text=True)
    kubelet.plane.apply(written.stdout)
    wait_until("the Job's end", lambda: kubelet.tend(f"goodput-{run_id}"))
    report = goodput(f"merge {run_id} --out {run_id}/merged")
    ids = [begin["request_id"] for begin in records(goodput.folder / run_id / "merged", "begin")]
    outputs = [end["output"] for end in records(goodput.folder / run_id / "merged", "end")]
    assert sorted(ids) == sorted(request for request, _ in server.seen)
    assert sum(output["tokens"] for output in outputs if output) == sum(server.answers)
    print(f"{run_id}: {len(ids)} requests and {sum(server.answers)} tokens on both sides; {report['tasks']}")
    return report


def shard_findings(report: Json) -> set[str]:
    return {finding["code"] for finding in report["findings"] if finding["code"].endswith("_shard")}


def main(kubelet: Kubelet, goodput: Goodput) -> None:
    secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "llm"}}
    kubelet.plane.apply(json.dumps({**secret, "stringData": {"api-key": KEY}}))
    report = run_job(kubelet, goodput, Witness(KEY), "whole", "--rate 30 --requests 100")
    assert report["tasks"]["good"] == 100 and not shard_findings(report), report["findings"]

    def kill_its_pod(request: str) -> bool:
        """Between two of that pod's requests, so that the counts can be held exactly."""
        if request != "killed-t7-1":
            return False
        time.sleep(0.3)
        next(it for name, it in kubelet.processes.items() if name.startswith("goodput-killed-1-")).kill()
        return True

    server = Witness(KEY)
    server.withholds = kill_its_pod
    report = run_job(kubelet, goodput, server, "killed", "--rate 3 --arrival constant --requests 75")
    tasks = report["tasks"]
    assert shard_findings(report) == {"restarted_shard"} and len(kubelet.processes) == 7, report["findings"]
    assert (tasks["entered"], tasks["unfinished"], tasks["completed"] + tasks["cancelled"]) == (75, 1, 74), (
        tasks
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, control_plane(Path(sys.argv[2]), Path(scratch)) as cluster:
        program = Goodput(Path(sys.argv[1]), Path(scratch))
        node = Kubelet(cluster, program)
        try:
            main(node, program)
        finally:
            for process in node.processes.values():
                process.kill()
