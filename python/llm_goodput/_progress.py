"""Showing a job's events."""

from __future__ import annotations

import contextlib
import math
import shutil
import sys
import time
import unicodedata
from typing import Any, Callable, Dict, Iterator, Union

Event = Dict[str, Any]
Listener = Callable[[Event], object]
Progress = Union[bool, Listener, None]

REDRAW_EVERY_S = 0.2
# A plain line follows the last by a tenth of the job's time so far, within these bounds.
PLAIN_SOONEST_S, PLAIN_LATEST_S = 5.0, 600.0
LABEL_WIDTH = 12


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


def width(text: str) -> int:
    """The columns that text takes on a terminal."""
    return sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in text)


def labelled(label: str, text: str) -> str:
    return label + " " * max(LABEL_WIDTH - width(label), 1) + text


class Display:
    """Progress as one line, redrawn, on a terminal or in a notebook, and a line now and then elsewhere."""

    def __init__(self) -> None:
        self._is_notebook = type(sys.stderr).__module__.startswith("ipykernel")
        # A notebook shows standard error as if something were wrong.
        self._stream = sys.stdout if self._is_notebook else sys.stderr
        self._redraws = self._is_notebook or (self._stream is not None and self._stream.isatty())
        self._drawn_width = 0
        self._phases: set[str] = set()
        self._began = time.monotonic()
        self._shown_at = -math.inf

    def show(self, event: Event) -> None:
        kind, text = event["event"], event.get("text")
        if kind == "progress":
            self._progress(event["title"], event["fraction"], event["text"])
        elif kind == "fact":
            self._line(labelled(event["title"], event["text"]))
        elif kind == "warning":
            self._line(event["title"] + text)
        elif text is not None:
            self._line(text)

    def erase(self) -> None:
        if self._drawn_width:
            self._write("\r" + " " * self._drawn_width + "\r")
        self._drawn_width = 0

    def _progress(self, phase: str, fraction: float | None, text: str) -> None:
        now = time.monotonic()
        plain_every = min(max((self._shown_at - self._began) / 10, PLAIN_SOONEST_S), PLAIN_LATEST_S)
        every = REDRAW_EVERY_S if self._redraws else plain_every
        if phase in self._phases and now - self._shown_at < every:
            return
        self._phases.add(phase)
        self._shown_at = now
        if fraction is not None:
            text = f"{fraction:.0%} {text}"
        line = labelled(phase, text)
        if not self._redraws:
            self._line(line)
            return
        if not self._is_notebook:
            # A line that wraps cannot be redrawn.
            room = shutil.get_terminal_size().columns - 1
            line = line[:room]
            while width(line) > room:
                line = line[:-1]
        self._write("\r" + line + " " * (self._drawn_width - width(line)))
        self._drawn_width = width(line)

    def _line(self, text: str) -> None:
        self.erase()
        self._write(text + "\n")

    def _write(self, text: str) -> None:
        # A run goes on whether or not anyone can see it.
        if self._stream is not None:
            with contextlib.suppress(OSError, ValueError):
                self._stream.write(text)
                self._stream.flush()
