"""Progress, Ctrl-C and crashes: in this process, in a script and in a notebook's kernel."""

from __future__ import annotations

import contextlib
import io
import json
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Callable, Iterator

import pytest
from conftest import BINARY, LOG, SMALL

import llm_goodput as gp

# It says when requests have completed, and would then go on for two minutes.
SCRIPT = """
import sys, llm_goodput as gp
def tell(event):
    if event.get("phase") == "Measuring" and " 0 completed" not in event["text"]:
        print("measuring", flush=True)
for out in "ab":
    gp.run({url!r}, duration="1m", warmup=0, output_tokens=4, out=out, progress=tell)
"""


def is_measuring(event: dict[str, Any]) -> bool:
    return event.get("phase") == "Measuring" and " 0 completed" not in event["text"]


def once_measuring(act: Callable[[], object]) -> Callable[[dict[str, Any]], None]:
    pending = [act]

    def listen(event: dict[str, Any]) -> None:
        if pending and is_measuring(event):
            pending.pop()()

    return listen


def press_ctrl_c() -> None:
    signal.raise_signal(signal.SIGINT)


def assert_whole(folder: str) -> None:
    report = json.loads(Path(folder, "report.json").read_text())
    assert report["run"]["stop"] == "interrupted" and report["tasks"]["completed"] > 0
    assert report["tasks"]["unfinished"] == 0
    assert Path(folder, "report.html").exists() and gp.verify(folder).passed


def stand_in(monkeypatch: pytest.MonkeyPatch, script: str) -> None:
    """Puts a shell script in the binary's place. It writes its process id in the file `pid`."""
    Path("stand-in").write_text(f"#!/bin/sh\necho $$ >pid\n{script}\n")
    Path("stand-in").chmod(0o755)
    monkeypatch.setenv("GOODPUT_BINARY", "stand-in")


def child_id() -> int:
    return int(Path("pid").read_text())


def assert_no_child() -> None:
    with pytest.raises(ProcessLookupError):
        os.kill(child_id(), 0)


@contextlib.contextmanager
def measuring_script(url: str) -> Iterator[subprocess.Popen[str]]:
    command = [sys.executable, "-c", SCRIPT.format(url=url)]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdout=pipe, stderr=pipe, text=True, start_new_session=True) as script:
        try:
            assert script.stdout and script.stdout.readline() == "measuring\n"
            yield script
        finally:
            script.kill()


def test_ctrl_c_raises_with_the_result_so_far(url: str, monkeypatch: pytest.MonkeyPatch) -> None:
    stand_in(monkeypatch, f'exec "{BINARY}" "$@"')
    with pytest.raises(KeyboardInterrupt, match="reports are in") as caught:
        gp.run(url, duration="1m", out="a", **{**SMALL, "progress": once_measuring(press_ctrl_c)})
    assert_no_child()
    assert_whole("a")
    result = vars(caught.value)["result"]
    assert result.interrupted and not result.passed
    assert gp.report(result, progress=False).interrupted
    assert len(result.requests()) == result.to_dict()["tasks"]["entered"]


def test_ctrl_c_stops_a_sweep(url: str) -> None:
    with pytest.raises(KeyboardInterrupt) as caught:
        gp.sweep(
            url,
            concurrency=[1, 2],
            duration="1m",
            out="a",
            **{**SMALL, "progress": once_measuring(press_ctrl_c)},
        )
    assert_whole("a/01-concurrency-1")
    result = vars(caught.value)["result"]
    assert list(result.stages().state) == ["not_run"] * 2
    assert len(result.requests()) == 0 and "ttft_ms" in result.requests()


def test_a_second_ctrl_c_kills_a_job_that_does_not_stop(monkeypatch: pytest.MonkeyPatch) -> None:
    # It answers the request to stop with the second Ctrl-C.
    note = json.dumps({"event": "note", "text": "ready"})
    stand_in(monkeypatch, f"trap 'kill -INT $PPID' TERM\necho '{note}'\nwhile :; do sleep 0.1; done")
    with pytest.raises(KeyboardInterrupt) as caught:
        gp.report(LOG, progress=lambda _: press_ctrl_c())
    assert vars(caught.value)["result"] is None
    assert_no_child()


def test_ctrl_c_in_a_terminal_ends_a_loop_of_runs(url: str) -> None:
    with measuring_script(url) as script:
        os.killpg(script.pid, signal.SIGINT)
        _, errors = script.communicate(timeout=50)
    assert script.returncode == -signal.SIGINT and str(Path("a").resolve()) in errors
    assert_whole("a")
    assert not Path("b").exists()


def test_the_load_stops_and_is_saved_if_python_is_killed(url: str) -> None:
    with measuring_script(url) as script:
        script.kill()
    deadline = time.monotonic() + 50
    while not Path("a/report.txt").exists() and time.monotonic() < deadline:
        time.sleep(0.05)
    assert_whole("a")


def test_a_notebook_shows_progress_and_the_page_and_can_interrupt(url: str) -> None:
    manager, client = pytest.importorskip("jupyter_client.manager").start_new_kernel(
        env={**os.environ, "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    )

    def cell(code: str, interrupts: bool = False) -> dict[str, list[Any]]:
        outputs: dict[str, list[Any]] = {}

        def collect(message: dict[str, Any]) -> None:
            nonlocal interrupts
            outputs.setdefault(message["msg_type"], []).append(message["content"])
            if interrupts and "measuring" in message["content"].get("text", ""):
                interrupts = False
                manager.interrupt_kernel()

        client.execute_interactive(code, output_hook=collect, timeout=120, stop_on_error=False)
        return outputs

    try:
        shown = cell(
            f"import llm_goodput as gp\nserver = gp.serve()\ngp.run({url!r}, duration='2s', warmup=0)"
        )
        assert shown["execute_result"][0]["data"]["text/html"].startswith("<iframe")
        assert "\rMeasuring" in "".join(it["text"] for it in shown["stream"] if it["name"] == "stdout")
        assert cell(SCRIPT.format(url=url), interrupts=True)["error"][0]["ename"] == "KeyboardInterrupt"
        assert_whole("a")
        assert "error" not in cell("gp.run(server.url, requests=1, warmup=0, output_tokens=2)")
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)


def test_an_error_in_the_listener_stops_the_load_and_is_raised(url: str) -> None:
    with pytest.raises(ZeroDivisionError):
        gp.run(url, duration="1m", out="a", **{**SMALL, "progress": once_measuring(lambda: 1 / 0)})
    assert_whole("a")


def test_a_job_that_another_process_stops_is_an_interrupted_result(
    url: str, monkeypatch: pytest.MonkeyPatch
) -> None:
    stand_in(monkeypatch, f'exec "{BINARY}" "$@"')
    stop = once_measuring(lambda: os.kill(child_id(), signal.SIGTERM))
    assert gp.run(url, duration="1m", **{**SMALL, "progress": stop}).interrupted


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("""printf '{"event": "res'; kill -KILL $$""", "signal 9"),
        ("echo thread panicked >&2; exit 101", "code 101 before it gave a result\nthread panicked"),
        ("echo 3", "code 0"),
    ],
)
def test_a_crash_is_an_error(monkeypatch: pytest.MonkeyPatch, script: str, message: str) -> None:
    stand_in(monkeypatch, script)
    with pytest.raises(gp.CrashError, match=message):
        gp.report(LOG)


def test_a_missing_binary_is_an_error(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("GOODPUT_BINARY", "absent")
    with pytest.raises(gp.CrashError, match="absent cannot be started"):
        gp.report(LOG)


def test_standard_input_is_refused_and_not_waited_for() -> None:
    with pytest.raises(gp.InputError):
        gp.hpa_check("-")


def test_jobs_run_side_by_side_in_threads(url: str) -> None:
    with ThreadPoolExecutor(3) as pool:
        results = pool.map(lambda count: gp.run(url, requests=count, **SMALL), [1, 2, 3])
        assert [len(result.requests()) for result in results] == [1, 2, 3]


def test_progress_is_plain_lines_or_events_or_nothing(url: str, capfd: pytest.CaptureFixture[str]) -> None:
    events: list[dict[str, Any]] = []
    gp.run(url, requests=2, **SMALL)
    gp.run(url, duration="1s", **{**SMALL, "progress": events.append})
    assert capfd.readouterr() == ("", "")
    assert {"fact", "started", "progress", "note"} <= {event["event"] for event in events}
    gp.run(url, duration="1s", **{**SMALL, "progress": True})
    out, err = capfd.readouterr()
    assert not out and "\nMeasuring " in err and "\r" not in err


def test_progress_on_a_terminal_is_one_line(url: str, monkeypatch: pytest.MonkeyPatch) -> None:
    class Terminal(io.StringIO):
        def isatty(self) -> bool:
            return True

    terminal = Terminal()
    monkeypatch.setattr(sys, "stderr", terminal)
    monkeypatch.setenv("COLUMNS", "50")
    gp.run(url, duration="1s", **{**SMALL, "progress": True})
    drawn = [part for part in terminal.getvalue().split("\r") if part.startswith("Measuring")]
    assert drawn and all(len(part) < 50 and "\n" not in part for part in drawn)


def test_the_last_progress_event_has_the_figures_of_the_report(url: str) -> None:
    events: list[dict[str, Any]] = []
    report = gp.run(url, requests=5, lang="zh", **{**SMALL, "progress": events.append}).to_dict()
    last = [event for event in events if event["event"] == "progress"][-1]
    assert (last["phase"], last["title"]) == ("Reporting", "生成报告")
    for name in ["attainment", "goodput_tokens_per_s", "output_tokens_per_s"]:
        assert last["figures"][name] == report["figures"][name]
    median = report["latency_ms"]["ttft"]["completed"]["p50"]
    assert last["figures"]["ttft_ms"]["p50"] == pytest.approx(median, rel=0.005)


@pytest.mark.parametrize(
    ("variables", "redraws", "has_colour"),
    [
        ({"TERM": "xterm"}, True, True),
        ({"TERM": "xterm", "NO_COLOR": "1"}, True, False),
        ({"TERM": "dumb"}, False, False),
    ],
)
def test_the_command_redraws_only_a_terminal_that_can(
    url: str, variables: dict[str, str], redraws: bool, has_colour: bool
) -> None:
    screen, terminal = os.openpty()
    command = [str(BINARY), "run", "--url", url, "--duration=600ms", "--warmup=0", "--output-tokens=4"]
    with subprocess.Popen(command, env=variables, stdout=subprocess.DEVNULL, stderr=terminal):
        os.close(terminal)
        shown = b""
        # Linux ends a terminal's output with an error.
        with contextlib.suppress(OSError):
            while more := os.read(screen, 4096):
                shown += more
    os.close(screen)
    assert b"Measuring" in shown
    assert (b"\x1b[J" in shown, b"\x1b[0m" in shown) == (redraws, has_colour)
