"""What a job returns."""

from __future__ import annotations

import contextlib
import dataclasses
import html
import json
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Any

from . import _frames
from ._child import Call, Child
from ._errors import GoodputError, InputError
from ._progress import Event

if TYPE_CHECKING:
    from pandas import DataFrame

# The jobs that read files and save no folder. Their page and their rows come from making the call again.
READERS = ("report", "compare")


class Result:
    """A job's report. `print` shows it as the command does, and a notebook shows its page.

    It can be given wherever the path of its run, sweep, search, log or profile can.
    """

    def __init__(self, call: Call, answer: Event) -> None:
        self._job = call.job
        self._cwd = call.cwd
        # A load's options may hold secrets, and are not needed again.
        self._call = call if call.job in READERS else None
        self._json: str = answer["json"]
        self._text: str = answer["text"]
        self._status: str = answer["status"]
        self._saved_in: str | None = answer["folder"]
        self._page: str | None = None
        self._path = self._saved_in
        if call.job == "report":
            self._path = call.options["path"]
        elif call.job == "fit" and self.passed:
            self._path = call.options.get("out")

    @property
    def passed(self) -> bool:
        """Whether the command would exit 0: it ran to its end, and whatever was required holds.

        A run with no `require` and no percentile SLO passes however many of its requests miss the SLO.
        """
        return self._status == "passed"

    @property
    def interrupted(self) -> bool:
        """Whether the load was stopped early, so that the report covers only what was sent until then.

        It is also true of a later `report` of such a run, but not of a later one of a sweep or a search.
        """
        return self._status == "interrupted" or self.to_dict().get("run", {}).get("stop") == "interrupted"

    @property
    def folder(self) -> Path | None:
        """The absolute path of the folder in which the job saved its reports, if it saved any."""
        return None if self._saved_in is None else Path(self._cwd, self._saved_in)

    def to_dict(self) -> dict[str, Any]:
        """What the command prints with `--json`, as a new dict."""
        report: dict[str, Any] = json.loads(self._json)
        return report

    def requests(self, *, whole_run: bool = False) -> DataFrame:
        """A pandas DataFrame with a row for each request in the report's window, in the order of sending.

        Its length is the report's `tasks.entered`, and the sum of `good` is `tasks.good`. Among its columns
        are ttft_ms, tpot_ms, e2e_ms, input_tokens, output_tokens, inputs, audio_s, status and error. What is
        unknown or does not apply is missing, never zero or False. For a sweep or a search, it has every run
        that the report counts, with `load` and `run`.

        Args:
            whole_run: Include the requests outside the window, such as warm-up and cool-down. The columns
                `phase` and `in_window` tell them apart.

        Raises:
            GoodputError: The job has no requests, or its files have changed since.
            ImportError: pandas is not installed.
        """
        report = self.to_dict()
        if "provenance" not in report:
            raise GoodputError("only the result of a run, a log, a sweep or a search has requests")
        call = self._audit("requests", report)
        _frames.require_pandas()
        return _frames.requests(call, report, whole_run)

    def stages(self) -> DataFrame:
        """A pandas DataFrame with a row for each load level of a sweep, or each trial of a search.

        It has `load`, and a column for each metric, such as goodput_tokens_per_s and attainment. Each metric
        also has NAME_evidence, and NAME_at_most, which is present where the metric is only a lower bound.

        Raises:
            GoodputError: The result is not of a sweep or a search.
            ImportError: pandas is not installed.
        """
        report = self.to_dict()
        if report.get("kind") not in ("sweep", "search", "grid"):
            raise GoodputError("only the result of a sweep or a search has load levels")
        _frames.require_pandas()
        return _frames.stages(report)

    def groups(self) -> DataFrame:
        """A pandas DataFrame with a row for each group of a report with `by`.

        It has `name`, `requests`, `good`, `burn_rate`, `budget_share`, and the metrics as `stages` has them.

        Raises:
            GoodputError: The report has no groups.
            ImportError: pandas is not installed.
        """
        return self._slices("groups", "by")

    def periods(self) -> DataFrame:
        """The same as `groups`, with a row for each period of a report with `every`."""
        return self._slices("periods", "every")

    def _slices(self, key: str, keyword: str) -> DataFrame:
        report = self.to_dict()
        if key not in report:
            raise GoodputError(f"only a report with `{keyword}` has {key}")
        _frames.require_pandas()
        return _frames.slices(report, key)

    def __str__(self) -> str:
        return self._text.rstrip("\n")

    def __repr__(self) -> str:
        place = "" if self._path is None else f", {self._path}"
        # "passed" would read as a verdict on the SLO, where nothing may have been required.
        status = "done" if self.passed else self._status
        return f"<llm_goodput.Result of {self._job}: {status}{place}>"

    def __fspath__(self) -> str:
        if self._path is None:
            raise InputError(f"{self!r} saved nothing, so it cannot be given as a path")
        return str(Path(self._cwd, self._path))

    def _repr_html_(self) -> str:
        if self._page is None:
            with contextlib.suppress(GoodputError, OSError):
                self._page = self._find_page()
        if self._page is None:
            return f"<pre>{html.escape(str(self))}</pre>"
        # The frame keeps the page's styles and script apart from the notebook's.
        return (
            f'<iframe sandbox="allow-scripts" title="goodput report" srcdoc="{html.escape(self._page)}" '
            'style="width:100%;height:720px;border:0;resize:vertical"></iframe>'
        )

    def _find_page(self) -> str | None:
        """The report's HTML page, unless the job has none or its files now give another report."""
        if self.folder is not None:
            is_same = (self.folder / "report.json").read_text(encoding="utf-8") == self._json
            return (self.folder / "report.html").read_text(encoding="utf-8") if is_same else None
        if self._call is None:
            return None
        report = self.to_dict()
        call = self._audit("report", report) if "provenance" in report else self._call
        with tempfile.TemporaryDirectory(prefix="goodput-") as scratch:
            page = Path(scratch, "report.html")
            with Child(dataclasses.replace(call, page=str(page))) as child:
                for _ in child.events():
                    pass
            return page.read_text(encoding="utf-8") if child.answer()["json"] == self._json else None

    def _audit(self, job: str, report: dict[str, Any]) -> Call:
        """A call that makes the report again, with the options that it records."""
        provenance = report["provenance"]
        looks = {name: self._call and self._call.options.get(name) for name in ("lang", "title")}
        options = {**provenance["parameters"], "path": provenance["path"], **looks}
        return Call(job, options, cwd=self._cwd)

    def _parameters(self) -> dict[str, list[str]]:
        """The options that a result of `report` was judged by. Its path alone would lose them."""
        if self._job != "report":
            return {}
        parameters: dict[str, list[str]] = self.to_dict().get("provenance", {}).get("parameters", {})
        return parameters

    def _document(self) -> str:
        """The JSON report, with paths that lead to its files from the present folder."""
        report = self.to_dict()
        if Path.cwd() != Path(self._cwd):
            for entry in (report["provenance"], *report["provenance"]["files"]):
                entry["path"] = str(Path(self._cwd, entry["path"]))
        return json.dumps(report)
