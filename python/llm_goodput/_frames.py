"""Reports as pandas DataFrames. Every value is the binary's; none is computed here."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Dict

from ._child import Call, Child
from ._errors import GoodputError, InputError

if TYPE_CHECKING:
    from pandas import DataFrame, Series

Json = Dict[str, Any]

# What the report of a run, and a sweep's or a search's entry for it, must still say for its rows to match.
COMPARED = ("run", "tasks", "misses", "figures")


def require_pandas() -> None:
    try:
        import pandas  # noqa: F401
    except ImportError as error:
        raise ImportError(
            "DataFrames need pandas. Run `pip install pandas`, or use to_dict(), which needs nothing"
        ) from error


def requests(call: Call, report: Json, whole_run: bool) -> DataFrame:
    """Reads the requests of `report` from its files, which must still give the same report."""
    import pandas

    is_study = "tasks" not in report
    stated = {run["run"]["id"]: run for run in (_runs_of_study(report) if is_study else [report])}
    frames = []
    with Child(call) as child:
        for event in child.events():
            if event["event"] != "rows":
                continue
            frame = pandas.DataFrame(
                {it["name"]: _column(it["values"], it["type"]) for it in event["columns"]}
            )
            run = stated.get(event["run"])
            if is_study:
                frame.insert(0, "run", _column([run and run["folder"]] * len(frame), "text"))
                frame.insert(0, "load", float(run["load"] if run else "nan"))
            if not whole_run:
                in_window = frame.pop("in_window")
                frame = frame[in_window]
            # A run that the report sets aside, or that came after it, gives only the columns.
            frames.append(frame if run else frame[:0])
    try:
        found = {run["run"]["id"]: run for run in child.answer()["reports"]}
    except InputError as error:
        raise GoodputError(f"the requests of this result cannot be read: {error}") from None
    if not all(_agrees(run, found.get(name)) for name, run in stated.items()):
        raise GoodputError(
            f"the files of {call.options['path']} have changed since this result was made, "
            "so their requests would not match it. Call llm_goodput.report on them again"
        )
    return pandas.concat([frame for frame in frames if len(frame)] or frames[:1], ignore_index=True)


def stages(report: Json) -> DataFrame:
    """A row for each load level of a sweep, or for each trial of a search."""
    import pandas

    if report["kind"] == "grid":
        keys = ("input_tokens", "output_tokens", "batch")
        each = [stages(it).assign(**{key: it[key] for key in keys if it.get(key)}) for it in report["sweeps"]]
        return pandas.concat(each, ignore_index=True)
    is_sweep = report["kind"] == "sweep"
    rows = report["stages"] if is_sweep else report["trials"]
    columns = {"load": _column([row["load"] for row in rows], "number")}

    def add(name: str, kind: str, *path: str) -> None:
        columns[name] = _column([_at(row, path or (name,)) for row in rows], kind)

    if is_sweep:
        add("state", "text")
    else:
        add("run", "text", "folder")
        add("purpose", "text")
    figures = list((rows[0] if is_sweep else report)["figures"])
    for name in figures:
        add(name, "number", "figures", name, "value")
    if is_sweep:
        add("passes_screen", "flag")
        add("require", "text")
        for metric, statistics in rows[0]["latency_ms"].items():
            for statistic in statistics:
                if statistic != "count":
                    add(f"{metric}_{statistic}_ms", "number", "latency_ms", metric, statistic)
    else:
        add("passes", "flag")
        add("verdict", "text")
        add("seconds", "number")
        add("requests", "count", "tasks", "entered")
        add("good", "count", "tasks", "good")
    add("backlog_grows", "flag")
    for name in figures:
        add(f"{name}_at_most", "number", "figures", name, "at_most")
        add(f"{name}_evidence", "text", "figures", name, "evidence")
    return pandas.DataFrame(columns)


def slices(report: Json, key: str) -> DataFrame:
    """A row for each of a report's groups, or of its periods."""
    import pandas

    paths: dict[str, tuple[str, ...]] = {"name": ("text", "name")}
    paths.update(requests=("count", "tasks", "entered"), good=("count", "tasks", "good"))
    figures = {name: ("figures", name) for name in report["figures"]}
    for name, path in {**figures, "burn_rate": ("burn_rate",), "budget_share": ("budget_share",)}.items():
        paths[name] = ("number", *path, "value")
        paths[f"{name}_at_most"] = ("number", *path, "at_most")
        paths[f"{name}_evidence"] = ("text", *path, "evidence")
    if key == "groups":
        paths.update(slo=("text", "slo"), verdict=("text", "require", "verdict"))
    else:
        paths.update(start_s=("number", "start_s"), seconds=("number", "seconds"))
    rows = report[key]
    columns = {name: _column([_at(row, path[1:]) for row in rows], path[0]) for name, path in paths.items()}
    return pandas.DataFrame(columns)


def _runs_of_study(report: Json) -> list[Json]:
    if report["kind"] == "search":
        return list(report["trials"])
    return [run for stage in report["stages"] for run in stage["runs"]]


def _agrees(stated: Json, found: Json | None) -> bool:
    if found is None or any(stated[key] != found[key] for key in COMPARED):
        return False
    return "provenance" not in stated or stated["provenance"]["files"] == found["provenance"]["files"]


def _at(value: Any, path: tuple[str, ...]) -> Any:
    for key in path:
        value = None if value is None else value.get(key)
    return value


def _column(values: list[Any], kind: str) -> Series[Any]:
    """A column in which None is missing, and never zero or False."""
    import pandas

    if kind == "text":
        return pandas.Series(values, dtype="string")
    # Going through floats is several times as fast as reading the nullable types from a list.
    numbers = pandas.Series(values, dtype="float64")
    if kind == "count":
        return numbers.astype("Int64")
    return numbers.astype("boolean") if kind == "flag" else numbers
