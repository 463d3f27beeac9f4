"""The simulated server."""

from __future__ import annotations

from typing import Any, Mapping, Sequence

from ._child import Child
from ._errors import CrashError
from ._jobs import Duration, PathLike, prepare


class Server:
    """A simulated server that `serve` started. It runs until it is closed, or until Python ends."""

    def __init__(self, child: Child, url: str) -> None:
        self._child = child
        self._url = url

    @property
    def url(self) -> str:
        """Where it listens, as in `http://127.0.0.1:41237`."""
        return self._url

    def close(self) -> None:
        """Stops it and frees its port. Closing it again does nothing."""
        self._child.stop()

    def __enter__(self) -> Server:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<llm_goodput.Server at {self._url}>"


def serve(
    *,
    port: int | None = None,
    model: str | Sequence[str] | None = None,
    profile: PathLike | None = None,
    slots: int | None = None,
    step: Duration | None = None,
    faults: str | Mapping[str, str | float] | None = None,
    config: PathLike | None = None,
    **options: Any,
) -> Server:
    """Start a simulated model server, with a queue, slots, and prefill that interrupts decode.

        with gp.serve(slots=8, faults={"reject": "5%"}) as server:
            result = gp.run(server.url, concurrency=16, duration="10s")

    Args:
        port: By default any free port, or with `config`, the file's or else 8000.
        model: The model's name, and those of any adapters.
        profile: The performance profile that `fit` learned from a real server.
        slots: How many requests are decoded together.
        step: The time that every step takes, as in "10ms".
        faults: The share of requests that fail in each way.
        **options: Any other flag of `goodput serve`.
    """
    if port is None and config is None:
        port = 0
    child = Child(*prepare("serve", locals()))
    try:
        for event in child.events():
            if event["event"] == "serving":
                return Server(child, event["url"])
    except BaseException:
        child.stop()
        raise
    child.stop()
    child.answer()
    raise CrashError("goodput serve ended before it listened")
