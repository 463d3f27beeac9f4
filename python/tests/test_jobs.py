"""Each job as a function, and the values that its keywords take."""

from __future__ import annotations

import inspect
import json
import math
import os
import re
import subprocess
import threading
from datetime import datetime, timedelta, timezone
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import numpy
import pandas
import pytest
from conftest import BINARY, LOG, PROFILE, ROOT, SMALL

import llm_goodput as gp


def command(*words: object) -> str:
    return subprocess.run([BINARY, *map(str, words)], capture_output=True, text=True).stdout


def test_a_report_is_what_the_command_prints() -> None:
    result = gp.report(LOG, slo="ttft=1s,e2e=12s", window="0s..500s")
    flags = ["report", LOG, "--slo", "ttft=1s,e2e=12s", "--window", "0s..500s"]
    assert result.to_dict() == json.loads(command(*flags, "--json"))
    assert f"{result}\n" == command(*flags)
    assert f"{gp.report(LOG, lang='zh')}\n" == command("report", LOG, "--lang", "zh")
    assert result.passed and not result.interrupted and result.folder is None


def test_every_command_has_a_function_whose_keywords_are_its_flags() -> None:
    def listed(*words: str) -> set[str]:
        commands = command(*words, "--help").split("Commands:")[1].split("Options:")[0]
        return set(re.findall(r"^  (\w+)", commands, re.MULTILINE)) - {"help"}

    names = listed() - {"hpa", "completions", "man", "schema"} | {f"hpa_{name}" for name in listed("hpa")}
    assert names == {name for name in gp.__all__ if name.islower()}
    for name in names:
        flags = set(re.findall(r"--([\w-]+)", command(*name.split("_"), "--help")))
        parameters = inspect.signature(getattr(gp, name)).parameters.values()
        keywords = {it.name.replace("_", "-") for it in parameters if it.kind == it.KEYWORD_ONLY}
        assert keywords - flags <= {"progress", "api-key", "classes", "run", "settings"}, name


def test_a_missed_slo_is_a_result(url: str) -> None:
    result = gp.run(url, requests=5, require="99%", out="a", **{**SMALL, "slo": "ttft=1us"})
    assert not result.passed and not result.interrupted
    assert result.folder == Path("a").resolve()
    assert result.to_dict() == json.loads(Path("a/report.json").read_text())
    assert result.to_dict()["tasks"]["good"] == 0


def test_python_values_give_the_same_run_as_text(url: str) -> None:
    def settings(**options: Any) -> Any:
        manifest = gp.run(url, warmup=0, progress=False, **options).to_dict()["manifest"]
        classes = [(it["name"], it["share"], it.get("slo")) for it in manifest["workload"]["classes"]]
        return classes, [manifest[key] for key in ("target", "declared", "load", "slo")]

    assert settings(
        concurrency=numpy.float64(2),
        requests=numpy.int32(4),
        timeout=numpy.timedelta64(90 * 10**9, "ns"),
        backoff=pandas.Timedelta(milliseconds=250),
        slo={"ttft": timedelta(minutes=1), "tpot": timedelta(microseconds=50), "e2e": None},
        set={"hardware": "H100, PCIe", "devices": 2},
        header={"X-Team": "a=b"},
        extra_body={"temperature": numpy.float32(0.7), "stream_options": None},
        classes={"short": {"weight": 3, "output_tokens": 2, "slo": {"ttft": "2s"}}},
        class_={"name": "long", "output_tokens": 4},
        rate=None,
        save_text=numpy.bool_(False),
    ) == settings(
        concurrency="2",
        requests="4",
        timeout="90s",
        backoff="250ms",
        slo="ttft=1m,tpot=50us",
        set=["hardware=H100, PCIe", "devices=2"],
        header="X-Team: a=b",
        extra_body='{"temperature": 0.7, "stream_options": null}',
        classes=["name=short weight=3 output-tokens=2 slo=ttft=2s", "name=long output-tokens=4"],
    )


@pytest.mark.parametrize(
    "loads",
    [[1, 2], (1, 2), range(1, 3), {1, 2}, numpy.logspace(0, 1, 2, base=2), pandas.Series([1, 2]), "1,2"],
)
def test_a_sweep_takes_any_collection(loads: Any) -> None:
    stages = gp.sweep(concurrency=loads, requests=4, dry_run=True, progress=False).to_dict()["stages"]
    assert [stage["load"] for stage in stages] == [1, 2]


def test_speeds_percentiles_and_an_unlimited_rate_are_plain_values(url: str) -> None:
    options = {**SMALL, "slo": {"ttft:p50": timedelta(minutes=1), "speed": 0.5}}
    result = gp.run(url, rate=math.inf, requests=6, percentiles=[50, 99.9], temperature=0.5, **options)
    manifest = result.to_dict()["manifest"]
    assert result.passed and result.to_dict()["percentile_slo"]["verdict"] == "pass"
    assert len(manifest["percentiles"]) == 2 and "0.5" in " ".join(manifest["flags"])
    assert result.requests().scheduled_s.max() < 0.001


def test_inspect_lists_the_failed_requests_of_a_result_and_shows_one() -> None:
    with gp.serve(step="1ms", faults={"error": "30%"}) as server:
        result = gp.run(server.url, requests=30, **SMALL)
    rows = result.requests()
    failed = set(rows[rows.status == "failed"].id)
    listed = str(gp.inspect(result, failed=True, limit=30))
    assert failed and set(re.findall(r"\bt\d+\b", listed)) == failed
    assert "HTTP 500" in str(gp.inspect(result, request=min(failed)))


def test_a_pair_is_an_interval() -> None:
    window = gp.report(LOG, window=(timedelta(seconds=10), "70s")).to_dict()["window"]
    assert (window["start_s"], window["seconds"]) == (10, 60)


def test_keywords_win_over_a_config_file() -> None:
    Path("a.toml").write_text('slo = "ttft=1s"\n[report]\nwindow = "0s..100s"\n')
    result = gp.report(LOG, config=Path("a.toml"), slo="ttft=2s")
    assert result.to_dict()["provenance"]["parameters"] == {"slo": ["ttft=2s"], "window": ["0s..100s"]}


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        ({"durration": "1s"}, "no option `durration`. Did you mean `duration`"),
        ({"request_rate": 4}, "is `rate=4` here"),
        ({"duration": 30}, "30s"),
        ({"rate": float("nan")}, "--rate"),
        ({"rate": 1, "concurrency": 1}, "two ways to set the load"),
        ({"dataset": pandas.DataFrame({"prompt": ["a"]})}, "dataset: a DataFrame cannot be used"),
        ({"out": os.fsdecode(b"\xff")}, "UTF-8"),
        ({"classes": {"weight": 3}}, "give each name its options"),
        ({"api_key": "sk-a", "api_key_env": "KEY"}, "Give one"),
        ({"api_key": ""}, "api_key"),
        ({"config": "absent.toml"}, "absent.toml"),
    ],
)
def test_bad_input_raises_with_the_fix(url: str, options: dict[str, Any], advice: str) -> None:
    with pytest.raises(gp.InputError, match=advice):
        gp.run(url, **options)
    assert not list(Path().iterdir())


def test_a_server_that_is_gone_cannot_be_measured() -> None:
    with gp.serve() as server, pytest.raises(gp.InputError, match="cannot listen"):
        gp.serve(port=int(server.url.rsplit(":", 1)[1]))
    server.close()
    with pytest.raises(gp.MeasurementError):
        gp.run(server.url, requests=1, **SMALL)


def test_the_api_key_reaches_the_server_and_nothing_else(capsys: pytest.CaptureFixture[str]) -> None:
    key, seen = "sk-very-secret-0123456789", []

    class Refusing(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            seen.append(self.headers["Authorization"])
            self.send_error(401, explain=f"{key} is wrong")

        do_POST = do_GET

        def log_message(self, *_: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Refusing) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        with pytest.raises(gp.MeasurementError) as caught:
            gp.run(f"http://127.0.0.1:{server.server_port}", api_key=key, verbose=True, requests=1)
        server.shutdown()
    log = capsys.readouterr().err
    assert set(seen) == {f"Bearer {key}"}
    assert "DEBUG" in log and key not in log + str(caught.value) + str(os.environ)


def test_results_stand_for_their_paths(url: str, tmp_path: Path) -> None:
    a, b = (gp.run(url, requests=6, out=name, **SMALL) for name in "ab")
    os.chdir(tmp_path.parent)
    assert gp.report(a, slo="ttft=1us").to_dict()["tasks"]["good"] == 0
    assert gp.compare(a, b).passed and gp.verify(a).passed
    with pytest.raises(gp.InputError, match="saved nothing"):
        gp.report(gp.compare(a, b))


def test_sides_are_ranked_at_the_prices_of_a_dict() -> None:
    judged = gp.report(LOG, slo="ttft=1s,e2e=12s", window="0s..500s")
    prices = {"a": {"input": 0, "output": 3}, "b": "input=0,output=2", "c": {"input": 0, "output": 1}}
    report = gp.compare(judged, judged, judged, names=list("abc"), price=prices).to_dict()
    assert report["winner"] == "c"
    assert report["ranking"][0]["score"]["value"] == pytest.approx(1 / 0.93)


def test_tune_takes_the_words_of_a_command_and_any_values() -> None:
    notes: list[str] = []
    gp.tune(
        launch=["my server", "--cards", "{cards}"],
        settings={"cards": [0, "0,1"]},
        dry_run=True,
        progress=lambda event: notes.append(event["text"]),
    )
    assert notes[:2] == ["'my server' --cards 0", "'my server' --cards 0,1"]


def test_a_sweep_of_lengths_has_a_column_for_them(url: str) -> None:
    swept = gp.sweep(url, concurrency=[1, 2], requests=2, **{**SMALL, "output_tokens": [2, 3]})
    assert swept.stages()[["load", "output_tokens"]].values.tolist() == [[1, 2], [2, 2], [1, 3], [2, 3]]


@pytest.mark.parametrize("moves", [False, True])
def test_a_result_of_report_keeps_its_options(moves: bool, tmp_path: Path) -> None:
    Path("log.csv").write_text(LOG.read_text().replace("first_token_s", "odd"))
    early, late = (
        gp.report("log.csv", map={"first_token_s": "odd"}, window=window, slo="ttft=1s")
        for window in ("0s..100s", "100s..300s")
    )
    if moves:
        os.chdir(tmp_path.parent)
    again = gp.report(early, slo="ttft=2s").to_dict()
    assert again["window"]["seconds"] == 100 and again["provenance"]["parameters"]["slo"] == ["ttft=2s"]
    compared = gp.compare(early, late)
    for side, result in {"a": early, "b": late}.items():
        assert compared.to_dict()[side]["figures"] == result.to_dict()["figures"]
    assert compared._repr_html_().startswith("<iframe")
    assert gp.verify(early).passed


def test_a_sweep_is_fitted_and_its_profile_is_simulated_and_served(swept: gp.Result) -> None:
    profile = gp.fit(swept, out="profile.json", force=True)
    assert profile.passed and Path(profile) == Path("profile.json").resolve()
    simulated = gp.simulate(profile, rate=5, duration=timedelta(seconds=20), replicas=2, **SMALL)
    assert len(simulated.requests()) == simulated.to_dict()["tasks"]["entered"] > 0
    with gp.serve(profile=profile, model=["a", "b"]) as server:
        assert gp.run(server.url, model="b", requests=1, **SMALL).passed


def test_whatif_ranks_the_settings_that_it_is_given() -> None:
    ranked = gp.whatif(PROFILE, settings={"slots": [1, 8]}, rate=2, **SMALL).to_dict()
    first, second = ranked["ranking"]
    assert ranked["winner"] == first["name"] and "8" in first["name"] and "1" in second["name"]
    assert first["load"] != second["load"]


def test_an_autoscaler_is_tuned_checked_and_replayed() -> None:
    tuned = gp.hpa_tune(PROFILE, daily=(1, 4), duration="5m", policies=10, require=0.9, **SMALL)
    assert tuned.to_dict()["kind"] == "tuning" and tuned._repr_html_().startswith("<iframe")
    assert tuned.folder and "findings" in gp.hpa_check(tuned.folder.glob("*.yaml")).to_dict()
    recordings = ROOT / "crates/fleet/tests/traces/controller-1.34.3.jsonl"
    Path("trace.json").write_text(recordings.read_text().splitlines()[0])
    assert gp.hpa_replay("trace.json").to_dict() == json.loads(
        command("hpa", "replay", "trace.json", "--json")
    )


def test_shards_are_merged(url: str) -> None:
    shards = [gp.run(url, shard=f"{n}/2", run_id="both", concurrency=2, requests=6, **SMALL) for n in (0, 1)]
    assert len(gp.merge(*shards, out="one").requests()) == len(gp.merge(shards, out="two").requests()) == 6


def test_a_job_is_a_script(url: str) -> None:
    start = (datetime.now(timezone(timedelta(hours=8))) + timedelta(hours=1)).replace(microsecond=0)
    run = {"url": url, "rate": 40, "duration": timedelta(minutes=10)}
    for start_at in (start, start.astimezone().replace(tzinfo=None)):
        job = gp.job(run=run, shards=4, format="slurm", start_at=start_at)
        assert job.to_dict()["start_at"] == f"{start.astimezone(timezone.utc):%Y-%m-%dT%H:%M:%SZ}"
        assert str(job).startswith("#!") and "--duration=600s" in str(job)


def test_a_batch_is_calculated() -> None:
    result = gp.calc(batch=8, input_tokens=128, output_tokens=64, total=timedelta(seconds=1))
    flags = "--batch 8 --input-tokens 128 --output-tokens 64 --total 1s --json"
    assert result.to_dict() == json.loads(command("calc", *flags.split()))


def test_sessions_take_their_keywords(url: str) -> None:
    rows = ["session_id,delay_s,input_tokens,output_tokens", "a,0,20,2", "a,3600,10,2", "b,0,20,2"]
    Path("trace.csv").write_text("\n".join(rows), encoding="utf-8")
    result = gp.run(
        url,
        trace="trace.csv",
        system_tokens=50,
        max_think=timedelta(milliseconds=5),
        session_header="X-Route",
        slo={"turnaround": timedelta(minutes=1)},
        require_sessions=0.1,
    )
    assert result.passed and result.to_dict()["sessions"]["good"] == 2
    requests = result.requests()
    assert sorted(requests.groupby("session_id").size()) == [1, 2]
    # The simulated server's template adds 8 tokens for the system message.
    assert requests["input_tokens"].min() == 20 + 50 + 8
