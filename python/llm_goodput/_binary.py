"""Finding the `goodput` binary that was installed with this package."""

from __future__ import annotations

import csv
import functools
import os
import sys
from importlib import metadata
from pathlib import Path

from ._errors import CrashError

OVERRIDE = "GOODPUT_BINARY"


def find() -> str:
    """The binary's absolute path. PATH is never searched, since another version may be on it."""
    override = os.environ.get(OVERRIDE)
    return os.path.abspath(override) if override else _installed()


@functools.lru_cache(maxsize=None)
def _installed() -> str:
    # An editable install keeps its records elsewhere on sys.path, and any other beside the package.
    places = [str(Path(__file__).parent.parent), *sys.path]
    wheel = next(iter(metadata.distributions(name="llm_goodput", path=places)), None)
    if wheel is not None:
        for name, _, size in filter(None, csv.reader((wheel.read_text("RECORD") or "").splitlines())):
            if Path(name).name != "goodput":
                continue
            # `pip install --target` moves the binary to bin/, and leaves its record pointing outside.
            for place in ("bin/goodput", name):
                path = Path(str(wheel.locate_file(place))).resolve()
                if path.is_file() and size in ("", str(path.stat().st_size)):
                    return str(path)
    raise CrashError(
        "the goodput binary that came with llm_goodput is missing or has been replaced. "
        f"Install the wheel again, or set {OVERRIDE} to a binary of the same version"
    )
