"""Runs and logs of every shape that a report must cope with."""

import json
import random
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from recompute import Json

EXAMPLE = Path(__file__).resolve().parent.parent / "crates/goodput/tests/logs/worked-example.csv"
EXAMPLE_FLAGS = "--window 0s..500s --replicas 8 --derate 0.7 --rent 2.50/h"
HEADER = "task_id,submitted_s,first_token_s,completed_s,status,error,input_tokens,output_tokens\n"
HOSTILE = "</script><img src=x onerror=document.title='ran'>"
LOGS = {
    "one": HEADER + "a,0,0.2,2,completed,,10,50\n",
    "failed": HEADER + "".join(f"t{n},{n},,{n + 0.1},failed,HTTP 500,10,0\n" for n in range(5)),
    "unknown": "task_id,submitted_s,completed_s,status\na,0,2,completed\nb,1,4,completed\n",
    "partly": HEADER + "a,0,0.2,2,completed,,10,50\nb,1,,3,completed,,10,50\nc,2,4,5,completed,,10,50\n",
    "hostile": HEADER + f"{HOSTILE},0,0.2,2,completed,,10,50\n=1+1,1,,2,failed,{HOSTILE},10,0\n",
}


@dataclass
class Goodput:
    program: Path
    folder: Path

    def __call__(self, arguments: str) -> Json:
        """The JSON of a command, whose verdict may be against."""
        command = [str(self.program.resolve()), *arguments.split(), "--json"]
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True, timeout=1200)
        assert done.returncode in (0, 1), f"{arguments}: {done.stderr}"
        return dict(json.loads(done.stdout))

    @contextmanager
    def serving(self, flags: str) -> Iterator[str]:
        command = [str(self.program), "serve", "--port", "0", *flags.split()]
        with subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
        ) as server:
            try:
                assert server.stdout
                yield server.stdout.readline().strip()
            finally:
                server.kill()

    def write_samples(self) -> None:
        """Each of LOGS, and `run`: a fixed window with requests across its edges, retries and failures."""
        for name, text in LOGS.items():
            (self.folder / f"{name}.csv").write_text(text)
        with self.serving("--slots 8 --step 2ms --faults truncate=10%,reject=10%") as url:
            lengths = "--input-tokens 50..400 --output-tokens 1..60"
            self(f"run --url {url} --rate 30 --duration 4s {lengths} --retries 1 --backoff 50ms --out run")


def write_large_log(path: Path, tasks: int) -> None:
    """Its last request is far slower than any other."""
    draw = random.Random(1)
    with path.open("w") as log:
        log.write(HEADER)
        for n in range(tasks):
            first = n / 100 + (900 if n == tasks - 1 else draw.lognormvariate(-1, 0.8))
            status = "failed" if n % 97 == 5 else "completed"
            end, tokens = first + draw.lognormvariate(1.5, 0.6), draw.randint(50, 400)
            log.write(f"t{n},{n / 100},{first:.4f},{end:.4f},{status},,{draw.randint(10, 4000)},{tokens}\n")


def assert_same(what: str, found: object, expected: float | None) -> None:
    if expected is None:
        assert not isinstance(found, int | float), f"{what}: {found} is not unknown"
    else:
        assert isinstance(found, int | float), f"{what}: {found} is not {expected}"
        assert abs(found - expected) <= 1e-9 * max(1, abs(expected)), f"{what}: {found} is not {expected}"
