"""A function for each command. Each hands its keywords to the binary, which reads them as it reads flags."""

from __future__ import annotations

import dataclasses
import os
import shlex
from datetime import datetime, timedelta
from typing import Any, Iterable, Mapping, Sequence, Tuple, Union

from ._child import Call, Child
from ._errors import InputError
from ._progress import Progress, listener
from ._result import Result
from ._values import encode

PathLike = Union[str, "os.PathLike[str]"]
Paths = Union[PathLike, Iterable[PathLike]]
Duration = Union[str, timedelta]
Interval = Union[str, Tuple[Duration, Duration]]
Slo = Union[str, Mapping[str, Union[Duration, float, None]]]
Percentiles = Union[str, Iterable[float]]
Share = Union[str, float]
Lengths = Union[int, str]
Urls = Union[str, Sequence[str]]
Settings = Union[str, Sequence[str], Mapping[str, object]]
Classes = Union[Mapping[str, Mapping[str, Any]], Sequence[Union[str, Mapping[str, Any]]]]

API_KEY_VARIABLE = "GOODPUT_API_KEY"


def run(
    url: Urls | None = None,
    *,
    model: str | None = None,
    rate: float | None = None,
    concurrency: int | None = None,
    trace: PathLike | None = None,
    duration: Duration | None = None,
    requests: int | None = None,
    warmup: int | Duration | None = None,
    wait: Duration | None = None,
    input_tokens: Lengths | None = None,
    output_tokens: Lengths | None = None,
    preset: str | None = None,
    dataset: PathLike | None = None,
    api: str | None = None,
    batch: int | None = None,
    images: int | None = None,
    image_size: str | None = None,
    classes: Classes | None = None,
    system: PathLike | None = None,
    system_tokens: int | None = None,
    max_think: Duration | None = None,
    session_header: str | None = None,
    traceparent: bool | None = None,
    temperature: float | None = None,
    slo: Slo | None = None,
    percentiles: Percentiles | None = None,
    require: Share | None = None,
    require_sessions: Share | None = None,
    check_output: bool | None = None,
    set: Settings | None = None,
    out: PathLike | None = None,
    api_key: str | None = None,
    header: Settings | None = None,
    extra_body: Mapping[str, Any] | None = None,
    config: PathLike | None = None,
    progress: Progress = True,
    **options: Any,
) -> Result:
    """Load a server, store a ledger of every request, and report its goodput.

        gp.run("http://localhost:8000", rate=4, duration="30s", slo={"ttft": "1s", "tpot": "50ms"})

    Args:
        url: The server, or a list of replicas to spread the load over.
        model: The model to ask for. By default, the first that the server lists.
        rate: Open loop: requests a second, however slow the server is. `math.inf` sends them all at once.
        concurrency: Closed loop: how many requests to keep in flight.
        trace: Recorded requests or agent sessions to replay. `slice`, `speed` and `max_think` go with it.
        duration: Measure the requests that are scheduled in this time, as in "30s".
        requests: Measure this many requests.
        warmup: A number of requests, or a time, before measuring.
        wait: How long to wait for a server that is still loading, as in "10m".
        input_tokens: The length of each prompt, as in 512, "100..900" or "normal:500:50".
        output_tokens: The length of each answer, in the same forms.
        preset: A kind of traffic, such as "chat", or "agent" for agent sessions.
        dataset: A file of your own prompts, or a folder of audio to transcribe.
        api: The API, such as "embeddings", "rerank" or "transcriptions". By default, the URL's, or chat.
        batch: The texts to embed, or the documents to rerank, in each request.
        images: How many synthetic images to put in each prompt.
        image_size: Their width and height, as in "1024x768".
        classes: A mix of traffic, as in {"chat": {"weight": 3, "preset": "chat"}, "rag": {"preset": "rag"}}.
        system: A file whose text begins every request, as its system prompt.
        system_tokens: The same, with made-up text of this many tokens.
        max_think: The longest that a session waits for a person or a tool, as in "10s".
        session_header: The header that names each request's session, for a router. By default, X-Session-ID.
        traceparent: Send a W3C traceparent with each attempt. `requests()` then has each one's `trace_id`.
        temperature: The sampling temperature to send.
        slo: The thresholds that a good request meets, on any of ttft, answer, tpot, speed, stall and e2e.
            It may also hold percentiles, as in "ttft:p99=1s", and a session's turnaround.
        percentiles: The latency percentiles to report, as in [50, 99, 99.9].
        require: The share of requests that must meet the SLO, as in "99%" or 0.99. The result has `passed`
            only if that is confirmed at 95% confidence.
        require_sessions: The same, for the share of whole sessions.
        check_output: Count loops, gibberish, broken tool calls and another request's text as misses, and
            compare with the idle server for at most `idle_time`.
        set: Facts to record with the run, as in {"hardware": "H100", "precision": "fp8"}.
        out: The folder for the ledger and the reports. By default, a new one in goodput-runs.
        api_key: The server's API key. By default, that in GOODPUT_API_KEY or the provider's own variable.
        header: Extra headers. Their values are never stored.
        extra_body: Extra fields for each request. A None removes one that goodput would send.
        config: A TOML file of options. Keywords win over it.
        progress: False shows nothing, and a function is called with each event.
        **options: Any other flag of `goodput run`, such as `dry_run`, `ramp`, `retries` or `verbose`.

    Raises:
        InputError: An option or a file cannot be used.
        MeasurementError: The server is unreachable, or refuses the requests.
        KeyboardInterrupt: After Ctrl-C, once the run is saved. Its `result` is the report so far, or None.
    """
    return execute("run", locals())


def sweep(
    url: Urls | None = None,
    *,
    model: str | None = None,
    rate: float | Iterable[float] | str | None = None,
    concurrency: int | Iterable[int] | str | None = None,
    input_tokens: Lengths | Iterable[int] | None = None,
    output_tokens: Lengths | Iterable[int] | None = None,
    preset: str | None = None,
    trace: PathLike | None = None,
    max_think: Duration | None = None,
    duration: Duration | None = None,
    requests: int | None = None,
    warmup: int | Duration | None = None,
    repeats: int | None = None,
    slo: Slo | None = None,
    screen: Slo | None = None,
    require: Share | None = None,
    require_sessions: Share | None = None,
    out: PathLike | None = None,
    api_key: str | None = None,
    config: PathLike | None = None,
    progress: Progress = True,
    **options: Any,
) -> Result:
    """Run at several loads, and find where goodput peaks. The same call with the same `out` resumes it.

        gp.sweep(url, concurrency=[1, 8, 32], slo="ttft=1s,e2e=12s").stages()

    Give a list to `rate` or `concurrency`. A list of `input_tokens`, `output_tokens` or `batch` repeats those
    loads at each size. The other keywords are those of `run`.

    Args:
        repeats: How many runs to make at each load.
        screen: The percentile check for each load level, as in "ttft:p95=1s". By default, the SLO at p95.
        require: The result has `passed` only if some load is confirmed to have this share of good requests.
        require_sessions: The same, for the share of whole sessions.
    """
    return execute("sweep", locals())


def search(
    url: Urls | None = None,
    *,
    model: str | None = None,
    rate: float | None = None,
    concurrency: int | None = None,
    up_to: float | None = None,
    budget: Duration | None = None,
    input_tokens: Lengths | None = None,
    output_tokens: Lengths | None = None,
    preset: str | None = None,
    trace: PathLike | None = None,
    max_think: Duration | None = None,
    slo: Slo | None = None,
    require: Share | None = None,
    require_sessions: Share | None = None,
    out: PathLike | None = None,
    api_key: str | None = None,
    config: PathLike | None = None,
    progress: Progress = True,
    **options: Any,
) -> Result:
    """Find the highest rate or concurrency that meets the SLO. The same call with the same `out` resumes it.

        gp.search(url, preset="chat", slo="ttft=1s,tpot=50ms", require="99%").to_dict()["rate"]["shown"]

    The other keywords are those of `run`. The result has `passed` if some load was seen to meet the SLO.
    In the report, `shown` is the highest load that is confirmed at 95% confidence, and `estimate` is the
    estimated capacity, with its range.

    Args:
        rate: The rate to start from. By default, 1 request a second.
        concurrency: Search the concurrency instead, starting from this.
        up_to: Try no load above this.
        budget: The time that the search may spend. By default, an hour.
        require: The share of requests that must meet the SLO. By default, 99%.
        require_sessions: The same, for the share of whole sessions.
    """
    return execute("search", locals())


def tune(
    url: Urls | None = None,
    *,
    launch: str | Sequence[str],
    settings: Mapping[str, Iterable[object]],
    budget: Duration | None = None,
    wait: Duration | None = None,
    slo: Slo | None = None,
    require: Share | None = None,
    out: PathLike | None = None,
    api_key: str | None = None,
    config: PathLike | None = None,
    progress: Progress = True,
    **options: Any,
) -> Result:
    """Start your server with each setting, and find the best. The same call with the same `out` resumes it.

        gp.tune(url, launch="llama-server -m m.gguf -np {slots}", settings={"slots": [1, 2, 4]})

    The other keywords are those of `search`. The report has `ranking`, `winner`, and the `command` to deploy.

    Args:
        launch: The server's command or its words, with a name in braces where each value goes.
        settings: Each name and the values to try.
        budget: The time for all the searches together. By default, 5 minutes for each.
        wait: How long the server may take to start. By default, 15 minutes.
    """
    keywords = dict(locals())
    del keywords["settings"]
    keywords["launch"] = launch if isinstance(launch, str) else shlex.join(map(os.fspath, launch))
    keywords["try"] = [f"{name}={','.join(map(_csv_cell, values))}" for name, values in settings.items()]
    return execute("tune", keywords)


def _csv_cell(value: object) -> str:
    return '"' + str(value).replace('"', '""') + '"'


def demo(
    *, out: PathLike | None = None, config: PathLike | None = None, progress: Progress = True, **options: Any
) -> Result:
    """Sweep the simulated server for about 40 s, to see throughput rise while goodput peaks and falls."""
    return execute("demo", locals())


def report(
    path: PathLike,
    *,
    slo: Slo | None = None,
    percentiles: Percentiles | None = None,
    window: Interval | None = None,
    by: str | Sequence[str] | None = None,
    group_slo: str | Sequence[str] | Mapping[str, Slo] | None = None,
    every: Duration | None = None,
    timezone: str | None = None,
    require: Share | None = None,
    require_sessions: Share | None = None,
    set: Settings | None = None,
    map: Settings | None = None,
    where: str | Sequence[str] | None = None,
    sampling: Share | None = None,
    assume: str | Sequence[str] | None = None,
    profile: PathLike | None = None,
    html: PathLike | None = None,
    title: str | None = None,
    config: PathLike | None = None,
    progress: Progress = True,
    **options: Any,
) -> Result:
    """Judge a run, a sweep, a search or anyone's request log by any SLO, over any window.

        gp.report("vendor.csv", slo="ttft=1s,e2e=12s", window="0s..500s", require="99%")

    Args:
        path: A folder, a table of requests, another tool's result, or a Result. One that `report` gave for a
            run or a log keeps its options, except for those that are given again.
        slo: The thresholds that a good request meets. By default, the run's own.
        percentiles: The latency percentiles to report, as in [50, 99, 99.9].
        window: The time to report on, from the end of warm-up or from a log's first request.
        by: The fields to group requests by, as in "model" or ["model", "tenant"]. See `Result.groups`.
        group_slo: The SLOs of groups that have their own, as in {"gpt-4o": "ttft=1s"}.
        every: The length of the periods to report on, as in "1h". See `Result.periods`.
        timezone: The time zone whose clock the periods follow, as in "Asia/Shanghai". By default, UTC.
        require: The result has `passed` only if this share of good requests is confirmed at 95% confidence.
        require_sessions: The same, for the share of whole sessions.
        set: Facts that the records lack, as in {"hardware": "H100"}.
        map: A table's own names for its columns, as in {"ttft_ms": "first"}.
        where: Read only the requests with some value in a field, as in "model=llama-70b".
        sampling: The share of requests that production records hold, or "tail".
        assume: What production records cannot show: "failures-logged", "first-chunk-is-token", or both.
        profile: Say whether the traffic has left the range that this profile was measured on.
        html: Also write the page to this file. `md`, `xlsx` and `csv` write the other forms.
        title: Your own title for the page, the workbook and Markdown. Every job that writes a page takes it.
        **options: Any other flag of `goodput report`, such as `claim`, `replicas` or `rent`.
    """
    return execute("report", locals())


def compare(
    a: PathLike,
    b: PathLike,
    *others: PathLike,
    names: str | Sequence[str] | None = None,
    require: Share | None = None,
    price: str | Sequence[str] | Mapping[str, Any] | None = None,
    rent: Settings | None = None,
    vary: str | Sequence[str] | None = None,
    max_regression: Share | Mapping[str, Share] | None = None,
    slo: Slo | None = None,
    window: Interval | None = None,
    config: PathLike | None = None,
    progress: Progress = True,
    **options: Any,
) -> Result:
    """Say which of two runs or logs is better, or rank any number of runs, logs, sweeps and searches.

        gp.compare(before, after, vary="server", max_regression="5%").passed
        gp.compare(ours, "v.csv", rent={"ours": "2.5/h"}, price={"v": {"input": 1, "output": 3}})

    With more than two sides, a sweep, a search, `require` or a price, the report has `ranking` and `winner`.

    Args:
        a: The baseline: a run, a log, a JSON report or a Result. One that `report` gave keeps its options.
        b: What is compared with it.
        *others: More sides.
        names: A name for each side. By default, those of their files or folders.
        require: The share of requests that must meet the SLO, at the load that a side stands at.
        price: The prices of a million tokens, for every side or by each side's name.
        rent: The cost of one replica, as in "2.5/h", for every side or by each side's name.
        vary: The fields in which the two are meant to differ, such as "hardware" or "concurrency".
        max_regression: `passed` is False if B may be worse than A by more than this. A share is for goodput
            and attainment, and a dict for any metric, as in {"tpot": "10%", "ttft:p99": "10%"}.
        **options: Any other flag of `goodput compare`.
    """
    if isinstance(price, Mapping):
        price = _token_prices(price)
    return execute("compare", locals())


def _token_prices(price: Mapping[str, Any]) -> list[str]:
    """Prices as `--price` takes them, from those of every side or from each side's own."""

    def joined(own: object) -> str:
        return ",".join(f"{kind}={it}" for kind, it in own.items()) if isinstance(own, Mapping) else str(own)

    if "input" in price and "output" in price:
        return [joined(price)]
    return [f"{name}:{joined(own)}" for name, own in price.items()]


def inspect(
    path: PathLike,
    *,
    slowest: bool | None = None,
    failed: bool | None = None,
    wrong: bool | None = None,
    request: str | None = None,
    config: PathLike | None = None,
    progress: Progress = True,
    **options: Any,
) -> Result:
    """List a run's slowest, failed and wrongly answered requests, or show one whole.

    Args:
        path: A run's folder, a log, or the Result of either.
        slowest: List the requests that were furthest over a latency threshold.
        failed: List the requests that failed.
        wrong: List the requests that failed the quality check, or whose output is corrupted.
        request: The id of one request to show, with the raw reply if it failed.
        **options: Any other flag of `goodput inspect`, such as `by`, `limit` or `slo`.
    """
    return execute("inspect", locals())


def verify(
    path: PathLike,
    *,
    files: PathLike | None = None,
    config: PathLike | None = None,
    progress: Progress = True,
    **options: Any,
) -> Result:
    """Compute a JSON report again from its files. The result has `passed` if nothing differs.

    Args:
        path: A JSON report, a run's folder, or the Result of a run or a log.
        files: The folder that holds the report's files now, if they have moved.
    """
    return execute("verify", locals())


def calc(
    file: PathLike | None = None,
    *,
    batch: int | None = None,
    input_tokens: int | None = None,
    output_tokens: int | None = None,
    total: Duration | None = None,
    first: Duration | None = None,
    per_token: Duration | None = None,
    config: PathLike | None = None,
    progress: Progress = True,
    **options: Any,
) -> Result:
    """Work out the token rates of a static batch, or of a table of them.

        gp.calc(batch=8, input_tokens=128, output_tokens=64, total="1s", first="120ms")

    Args:
        file: A table of batches, in place of the other keywords.
        batch: The number of prompts.
        total: The time for the whole batch.
        first: The time to the first token.
        per_token: The stated time for each later token.
    """
    return execute("calc", locals())


def fit(
    *runs: Paths,
    out: PathLike | None = None,
    test: Paths | None = None,
    slots: int | None = None,
    force: bool | None = None,
    config: PathLike | None = None,
    progress: Progress = True,
    **options: Any,
) -> Result:
    """Learn one replica's performance from runs. The result can be given as another job's `profile`.

        profile = gp.fit(gp.sweep(url, concurrency=[1, 8, 32]), out="profile.json")

    Args:
        *runs: Runs, sweeps or logs at several loads, as paths or Results; or a table of runs.
        out: The file to write the profile to. It is required.
        test: Runs to predict with the finished profile, and not to fit on.
        slots: The server's batch size, if the runs do not say.
        force: Write the profile even if it predicts poorly. Otherwise a poor fit makes `passed` False.
        **options: Any other flag of `goodput fit`.
    """
    return execute("fit", locals())


def simulate(
    profile: PathLike | None = None,
    *,
    replicas: int | None = None,
    hpa: Paths | None = None,
    rate: float | None = None,
    concurrency: int | None = None,
    trace: PathLike | None = None,
    duration: Duration | None = None,
    input_tokens: Lengths | None = None,
    output_tokens: Lengths | None = None,
    preset: str | None = None,
    slo: Slo | None = None,
    require: Share | None = None,
    require_sessions: Share | None = None,
    out: PathLike | None = None,
    config: PathLike | None = None,
    progress: Progress = True,
    **options: Any,
) -> Result:
    """Play traffic through a fleet of fitted replicas on virtual time, and report it as a run.

        gp.simulate("profile.json", trace="traffic.csv", replicas=4, slo="ttft=1s,tpot=50ms")

    The keywords for the traffic and the SLO are those of `run`.

    Args:
        profile: The file that `fit` wrote, or its Result.
        replicas: The size of a fixed fleet, or the one that an autoscaler starts from.
        hpa: Your HPA or ScaledObject, with any adapter rules.
        **options: Any other flag of `goodput simulate`.
    """
    return execute("simulate", locals())


def whatif(
    profile: PathLike | None = None,
    *,
    settings: Mapping[str, Sequence[object]],
    replicas: int | None = None,
    rate: float | None = None,
    concurrency: int | None = None,
    trace: PathLike | None = None,
    preset: str | None = None,
    slo: Slo | None = None,
    require: Share | None = None,
    config: PathLike | None = None,
    progress: Progress = True,
    **options: Any,
) -> Result:
    """Find each configuration's capacity by simulation, and rank them by goodput for each GPU.

        gp.whatif("profile.json", settings={"slots": [16, 64], "token_budget": [512, 2048]}, preset="chat")

    The keywords for the traffic and the SLO are those of `run`.

    Args:
        profile: The file that `fit` wrote, or its Result.
        settings: Each setting and the values to try, as `--try` takes them.
        **options: Any other flag of `goodput whatif`.
    """
    keywords = dict(locals())
    del keywords["settings"]
    keywords["try"] = [f"{name}={','.join(map(str, values)).lower()}" for name, values in settings.items()]
    return execute("whatif", keywords)


def hpa_tune(
    profile: PathLike | None = None,
    *,
    trace: PathLike | None = None,
    daily: str | tuple[float, float] | None = None,
    duration: Duration | None = None,
    preset: str | None = None,
    slo: Slo | None = None,
    require: Share | None = None,
    survive: str | Sequence[str] | None = None,
    min_replicas: int | None = None,
    max_replicas: int | None = None,
    hpa: Paths | None = None,
    out: PathLike | None = None,
    config: PathLike | None = None,
    progress: Progress = True,
    **options: Any,
) -> Result:
    """Find the cheapest autoscaling policy that meets the SLO, and write its manifests in `out`.

        gp.hpa_tune("profile.json", trace="traffic.csv", slo="ttft=1s,tpot=50ms", out="tuned")

    The keywords for the traffic and the SLO are those of `run`. The result has `passed` if a policy or a
    fixed fleet is recommended.

    Args:
        profile: The file that `fit` wrote, or its Result.
        daily: The lowest and the highest rate of traffic that rises and falls once over `duration`.
        survive: The bad days that the advice must survive, as in `["step=3..9", "lost-pod"]`.
        hpa: Your present HPA or ScaledObject, to compare with.
        **options: Any other flag of `goodput hpa tune`.
    """
    return execute("hpa tune", locals())


def hpa_check(
    *files: Paths, config: PathLike | None = None, progress: Progress = True, **options: Any
) -> Result:
    """Find what would keep an autoscaler from working. The result has `passed` if there is no fault.

    Args:
        *files: YAML or JSON files, or folders of them: HPAs, ScaledObjects, adapter rules and Deployments.
    """
    return execute("hpa check", locals())


def hpa_replay(
    path: PathLike, *, config: PathLike | None = None, progress: Progress = True, **options: Any
) -> Result:
    """Work out each decision of a recorded HPA again from its metrics, and explain it.

    Args:
        path: A recording in the format hpa-trace/1.
    """
    return execute("hpa replay", locals())


def job(
    *,
    run: Mapping[str, Any] | None = None,
    shards: int | None = None,
    format: str | None = None,
    image: str | None = None,
    secret: str | None = None,
    start_at: datetime | str | float | None = None,
    start_in: Duration | None = None,
    config: PathLike | None = None,
    progress: Progress = True,
    **options: Any,
) -> Result:
    """Write a Kubernetes Indexed Job or a Slurm script that sends one run from many machines.

        script = str(gp.job(shards=8, format="slurm", run={"url": url, "rate": 400, "duration": "10m"}))

    Args:
        run: The keywords of `run`, for the whole load.
        shards: How many machines share the load.
        format: "kubernetes", which is the default, or "slurm".
        image: A container image that has goodput on its path.
        secret: The Kubernetes Secret that holds the API key.
        start_at: When the load begins. A datetime with no zone is in local time.
        start_in: The same, from now. By default, 3 minutes.
        **options: Any other flag of `goodput job`.
    """
    return execute("job", locals())


def merge(
    *folders: Paths,
    out: PathLike | None = None,
    slo: Slo | None = None,
    require: Share | None = None,
    require_sessions: Share | None = None,
    config: PathLike | None = None,
    progress: Progress = True,
    **options: Any,
) -> Result:
    """Join the ledgers of a run's shards into one run, and report it.

    Args:
        *folders: The shards' folders or Results, or folders that hold them.
        out: The folder for the merged ledger and its reports. It is required.
        slo: The thresholds that a good request meets. By default, the run's own.
        require: The result has `passed` only if this share of good requests is confirmed at 95% confidence.
        require_sessions: The same, for the share of whole sessions.
    """
    return execute("merge", locals())


def execute(name: str, arguments: Mapping[str, Any]) -> Result:
    """Runs a job to its end. `arguments` are those of its function, with the unnamed ones under `options`."""
    call, environment = prepare(name, arguments)
    child = None
    try:
        with listener(arguments["progress"]) as show, Child(call, environment) as child:
            for event in child.events():
                show(event)
    except KeyboardInterrupt as interrupt:
        answer = None if child is None else child.result()
        result = None if answer is None else Result(call, answer)
        if result is not None and result.folder is not None:
            interrupt.args = (f"the requests so far and their reports are in {result.folder}",)
        # A subclass could declare this, but Python exits by SIGINT only for KeyboardInterrupt itself.
        vars(interrupt)["result"] = result
        raise
    return Result(call, child.answer())


def prepare(name: str, arguments: Mapping[str, Any]) -> tuple[Call, dict[str, str]]:
    """The call that a function's arguments stand for, and what to add to its process's environment."""
    keywords = {**arguments, **arguments["options"]}
    del keywords["options"]
    keywords.pop("progress", None)
    # `fit(runs=[...])` is as good as `fit(*runs)`.
    for key in ("runs", "files", "folders"):
        if arguments.get(key) and key in arguments["options"]:
            keywords[key] = [arguments[key], arguments["options"][key]]
    environment = {}
    if keywords.pop("verbose", None):
        environment["RUST_LOG"] = os.environ.get("RUST_LOG", "debug")
    api_key = keywords.pop("api_key") if "api_key" in arguments else None
    if api_key is not None:
        if not isinstance(api_key, str) or not api_key.strip() or not api_key.strip().isprintable():
            raise InputError("api_key: give the key as one line of text, or None")
        if keywords.get("api_key_env") is not None:
            raise InputError("api_key and api_key_env both give the API key. Give one")
        environment[API_KEY_VARIABLE] = api_key
        keywords["api_key_env"] = API_KEY_VARIABLE
    run_keywords = (keywords.pop("run") if name == "job" else None) or {}
    if not isinstance(run_keywords, Mapping):
        raise InputError('run: give the keywords of the run as a dict, as in {"url": url, "rate": 400}')
    options = encode(keywords)
    call = Call(name, options, options.pop("config", None), run=encode(run_keywords))
    return _with_earlier_options(call, keywords), environment


def _with_earlier_options(call: Call, keywords: Mapping[str, Any]) -> Call:
    """A Result of `report` stands for its run or log as it was judged, and not for the bare path."""
    reports = {key: it for key, it in keywords.items() if isinstance(it, Result) and it._job == "report"}
    if call.job == "report" and "path" in reports:
        earlier = {name.replace("-", "_"): texts for name, texts in reports["path"]._parameters().items()}
        return dataclasses.replace(call, options={**earlier, **call.options})
    if call.job == "compare":
        given = {"a": keywords["a"], "b": keywords["b"]}
        given.update((f"others.{at}", it) for at, it in enumerate(keywords["others"]))
        judged = {key: it for key, it in given.items() if isinstance(it, Result) and it._job == "report"}
        sides = {key: it._document() for key, it in judged.items() if it._parameters()}
        return dataclasses.replace(call, documents=sides)
    if call.job == "verify" and "path" in reports and "provenance" in reports["path"].to_dict():
        return dataclasses.replace(call, documents={"path": reports["path"]._document()})
    return call
