"""One job in a process of its own, `goodput python`. crates/goodput/src/python.rs has the other side."""

from __future__ import annotations

import collections
import contextlib
import dataclasses
import json
import os
import queue
import signal
import subprocess
import sys
import tempfile
import threading
from pathlib import Path
from typing import IO, Any, Iterator, Mapping

from . import _binary
from ._errors import CrashError, InputError, MeasurementError
from ._progress import Event

ERRORS = {"invalid": InputError, "unmeasured": MeasurementError}


@dataclasses.dataclass(frozen=True)
class Call:
    """A job and its options, which mean the same whenever it is made."""

    job: str
    options: Mapping[str, Any]
    config: str | None = None
    # For `job`, the options of its run.
    run: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    # The options that name a file which exists only in memory, with its text. `others.0` is one of a list.
    documents: Mapping[str, str] = dataclasses.field(default_factory=dict)
    # The folder that relative paths start from.
    cwd: str = dataclasses.field(default_factory=os.getcwd)
    # Write the page to this file, and write none of the files that the options name.
    page: str | None = None


class Child:
    """A running job. Leaving its `with` block stops the job, and waits until it has saved what it sent."""

    def __init__(self, call: Call, environment: Mapping[str, str] | None = None) -> None:
        self._lines: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._last_line = b""
        self._log: collections.deque[str] = collections.deque(maxlen=20)
        with contextlib.ExitStack() as cleanup:
            message = _message(call, cleanup)
            self._process = _start(call.cwd, environment or {})
            stdin, stdout, stderr = self._process.stdin, self._process.stdout, self._process.stderr
            assert stdin and stdout and stderr
            # It stays open: if it closes, even because Python was killed, the job stops.
            cleanup.callback(_close, stdin)
            with contextlib.suppress(BrokenPipeError):
                stdin.write(message)
                stdin.flush()
            # Threads do the reading, so that a KeyboardInterrupt cannot lose a part of a line.
            self._reader = threading.Thread(target=self._read, args=[stdout], daemon=True)
            self._logger = threading.Thread(target=self._forward, args=[stderr], daemon=True)
            self._reader.start()
            self._logger.start()
            self._cleanup = cleanup.pop_all()

    def __enter__(self) -> Child:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def events(self) -> Iterator[Event]:
        """Each event, until the job ends."""
        while True:
            try:
                # Python handles a signal that reached another thread only when this one wakes.
                line = self._lines.get(timeout=0.2)
            except queue.Empty:
                continue
            if line is None:
                self._process.wait()
                return
            event = _parse(line)
            if event and event["event"] not in ("result", "error"):
                yield event

    def stop(self) -> None:
        """Cancels the job if it is still running, and waits for it. Ctrl-C during the wait kills it."""
        with self._cleanup:
            try:
                self._process.terminate()
                self._process.wait()
            finally:
                self._process.kill()
                self._process.wait()
                self._reader.join()
                # A grader's own process may hold the pipe open.
                self._logger.join(timeout=1)

    def result(self) -> Event | None:
        """The result of a job that has ended, if it gave one."""
        last = _parse(self._last_line)
        return last if last.get("event") == "result" else None

    def answer(self) -> Event:
        """The result of a job that has ended. Raises its error, if it gave none."""
        last = _parse(self._last_line)
        if last.get("event") == "result":
            return last
        if last.get("kind") in ERRORS:
            raise ERRORS[last["kind"]](last["message"])
        code = self._process.returncode
        if last.get("kind") == "cancelled":
            how = "was stopped by a signal"
        elif code < 0:
            how = f"was ended by signal {-code} ({signal.strsignal(-code)})"
        else:
            how = f"exited with code {code}"
        raise CrashError(f"goodput {how} before it gave a result\n{''.join(self._log)}".strip())

    def _read(self, stdout: IO[bytes]) -> None:
        try:
            with stdout:
                for line in stdout:
                    self._last_line = line
                    self._lines.put(line)
        finally:
            self._lines.put(None)

    def _forward(self, stderr: IO[bytes]) -> None:
        """Passes on the debug log or a panic through `sys.stderr`, which a notebook shows."""
        with stderr:
            for line in stderr:
                text = line.decode(errors="replace")
                self._log.append(text)
                with contextlib.suppress(AttributeError, OSError, ValueError):
                    sys.stderr.write(text)


def _message(call: Call, cleanup: contextlib.ExitStack) -> bytes:
    options = dict(call.options)
    for name, text in call.documents.items():
        # The file is named after what it stands for, which a ranking calls a side by.
        option, _, place = name.partition(".")
        paths = list(options[option]) if place else [options[option]]
        folder = cleanup.enter_context(tempfile.TemporaryDirectory(prefix="goodput-"))
        path = Path(folder, f"{Path(paths[int(place or 0)]).stem}.json")
        path.write_text(text, encoding="utf-8")
        paths[int(place or 0)] = str(path)
        options[option] = paths if place else paths[0]
    fields = {"job": call.job, "options": options, "config": call.config, "run": call.run, "page": call.page}
    try:
        return json.dumps(fields, ensure_ascii=False).encode() + b"\n"
    except UnicodeEncodeError:
        raise InputError("a path or a text is not valid UTF-8. Rename the file, or link to it") from None


def _start(cwd: str, environment: Mapping[str, str]) -> subprocess.Popen[bytes]:
    binary = _binary.find()
    try:
        return subprocess.Popen(
            [binary, "python"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            # Absolute paths still work after the folder is gone.
            cwd=cwd if os.path.isdir(cwd) else os.sep,
            env={**os.environ, **environment},
            # Ctrl-C then reaches Python alone, which decides what the job is told.
            start_new_session=True,
        )
    except OSError as error:
        raise CrashError(f"{binary} cannot be started: {error.strerror}") from None


def _close(stdin: IO[bytes]) -> None:
    with contextlib.suppress(BrokenPipeError):
        stdin.close()


def _parse(line: bytes) -> Event:
    """A line's event. It is empty if the line was cut short, as by a crash."""
    try:
        event = json.loads(line)
    except ValueError:
        return {}
    return event if isinstance(event, dict) and "event" in event else {}
