"""The tests use the binary that GOODPUT_BINARY names, or else the checkout's debug build."""

from __future__ import annotations

import os
import signal
from pathlib import Path
from typing import Any, Iterator

import pytest

import llm_goodput as gp

ROOT = Path(__file__).resolve().parents[2]
FILES = ROOT / "crates/goodput/tests"
LOG = FILES / "logs/worked-example.csv"
PROFILE = FILES / "format-1/profile.json"
SMALL: dict[str, Any] = {
    "input_tokens": 16,
    "output_tokens": 4,
    "warmup": 0,
    "slo": "ttft=1m",
    "progress": False,
}

BINARY = os.path.abspath(os.environ.get("GOODPUT_BINARY", ROOT / "target/debug/goodput"))
os.environ["GOODPUT_BINARY"] = BINARY
# For the scripts and the notebook kernel that tests start.
os.environ["PYTHONPATH"] = str(ROOT / "python")
# A shell starts its background jobs with Ctrl-C ignored.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def own_folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def url() -> Iterator[str]:
    with gp.serve(step="1ms") as server:
        yield server.url


@pytest.fixture(scope="session")
def swept(url: str, tmp_path_factory: pytest.TempPathFactory) -> gp.Result:
    out = tmp_path_factory.mktemp("sweep")
    return gp.sweep(url, concurrency=range(1, 6, 2), requests=12, out=out, **{**SMALL, "warmup": 2})
