"""Showing a job's events."""

from __future__ import annotations

import contextlib
import math
import shutil
import sys
import time
from typing import Any, Callable, Dict, Iterator, Union

Event = Dict[str, Any]
Listener = Callable[[Event], object]
Progress = Union[bool, Listener, None]

REDRAW_EVERY_S = 0.2
PLAIN_EVERY_S = 5.0
BAR_WIDTH = 16


@contextlib.contextmanager
def listener(progress: Progress) -> Iterator[Listener]:
    """The function that is given each event, for a value of the keyword `progress`."""
    if callable(progress):
        yield progress
    elif progress or progress is None:
        display = Display()
        try:
            yield display.show
        finally:
            display.erase()
    else:
        yield lambda _: None


class Display:
    """Progress as one line, redrawn, on a terminal or in a notebook, and a line now and then elsewhere."""

    def __init__(self) -> None:
        self._is_notebook = type(sys.stderr).__module__.startswith("ipykernel")
        # A notebook shows standard error as if something were wrong.
        self._stream = sys.stdout if self._is_notebook else sys.stderr
        self._redraws = self._is_notebook or (self._stream is not None and self._stream.isatty())
        self._drawn_width = 0
        self._phase = ""
        self._shown_at = -math.inf

    def show(self, event: Event) -> None:
        kind, text = event["event"], event.get("text")
        if kind == "progress":
            self._progress(event["phase"], event["fraction"], event["text"])
        elif kind == "fact":
            self._line(f"{event['label']:12}{text}")
        elif kind == "warning":
            self._line(f"warning: {text}")
        elif text is not None:
            self._line(text)

    def erase(self) -> None:
        if self._drawn_width:
            self._write("\r" + " " * self._drawn_width + "\r")
        self._drawn_width = 0

    def _progress(self, phase: str, fraction: float | None, text: str) -> None:
        now = time.monotonic()
        every = REDRAW_EVERY_S if self._redraws else PLAIN_EVERY_S
        if phase == self._phase and now - self._shown_at < every:
            return
        self._phase, self._shown_at = phase, now
        if fraction is not None:
            filled = round(fraction * BAR_WIDTH)
            bar = f"[{'#' * filled:{BAR_WIDTH}}] " if self._redraws else ""
            text = f"{bar}{fraction:.0%} {text}"
        line = f"{phase:12}{text}"
        if not self._redraws:
            self._line(line)
            return
        if not self._is_notebook:
            # A line that wraps cannot be redrawn.
            line = line[: shutil.get_terminal_size().columns - 1]
        self._write("\r" + line.ljust(self._drawn_width))
        self._drawn_width = len(line)

    def _line(self, text: str) -> None:
        self.erase()
        self._write(text + "\n")

    def _write(self, text: str) -> None:
        # A run goes on whether or not anyone can see it.
        if self._stream is not None:
            with contextlib.suppress(OSError, ValueError):
                self._stream.write(text)
                self._stream.flush()
