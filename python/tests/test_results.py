"""A result's DataFrames and its page."""

from __future__ import annotations

import html
import os
import pickle
import shutil
import sys
from functools import partial
from pathlib import Path
from typing import Any

import pandas
import pytest
from conftest import FILES, LOG, SMALL

import llm_goodput as gp


def page_of(result: gp.Result) -> str:
    frame = result._repr_html_()
    assert frame.startswith('<iframe sandbox="allow-scripts"') and frame.count("<") == 2
    return html.unescape(frame.split('srcdoc="')[1].split('"')[0])


@pytest.mark.parametrize("window", [None, "0s..500s", "100s..200s", "9000s..9001s"])
def test_the_rows_agree_with_the_report(window: str | None) -> None:
    result = gp.report(LOG, slo="ttft=1s,e2e=12s", window=window)
    rows, report = result.requests(), result.to_dict()
    assert len(rows) == report["tasks"]["entered"] and rows.good.sum() == report["tasks"]["good"]
    assert (rows.status == "completed").sum() == report["tasks"]["completed"]
    assert (rows.miss == "latency").sum() == report["misses"]["latency"]
    if len(rows):
        for metric in ("ttft", "tpot", "e2e"):
            assert rows[f"{metric}_ms"].mean() == pytest.approx(
                report["latency_ms"][metric]["completed"]["mean"]
            )


def test_what_is_unknown_is_missing() -> None:
    Path("log.csv").write_text(
        "task_id,submitted_s,first_token_s,completed_s,status,input_tokens,output_tokens\n"
        "007,0,0.5,1.5,completed,10,11\n"
        "NA1,1,,3,completed,,11\n"
        "c,2,,2.5,failed,10,\n"
    )
    rows = gp.report("log.csv", slo="ttft=1s").requests()
    assert list(rows.id) == ["007", "NA1", "c"]
    assert list(rows.good.astype(object).fillna("unknown")) == [True, "unknown", False]
    assert list(rows.loc[0, ["ttft_ms", "tpot_ms", "e2e_ms", "input_tokens"]]) == [500, 100, 1500, 10]
    assert list(rows.ttft_ms.isna()) == [False, True, True]
    assert list(rows.input_tokens.isna()) == [False, True, False]
    assert [str(rows[name].dtype) for name in ("good", "input_tokens", "ttft_ms")] == [
        "boolean",
        "Int64",
        "float64",
    ]
    assert list(rows[rows.good].id) == ["007"]


def test_a_long_log_comes_whole_and_in_order() -> None:
    count = 45_000
    lines = (f"r{n},{n},{n + 0.5},{n + 1},completed,{n + 1}\n" for n in reversed(range(count)))
    header = "task_id,submitted_s,first_token_s,completed_s,status,output_tokens\n"
    Path("log.csv").write_text(header + "".join(lines))
    rows = gp.report("log.csv").requests()
    assert list(rows.output_tokens) == list(range(1, count + 1))
    assert rows.index.equals(pandas.RangeIndex(count))


def test_a_run_has_its_failures_and_on_request_its_warm_up() -> None:
    with gp.serve(step="1ms", faults={"error": "30%"}) as server:
        result = gp.run(server.url, requests=40, **{**SMALL, "warmup": 8})
    rows, whole, report = result.requests(), result.requests(whole_run=True), result.to_dict()
    failed = rows[rows.status == "failed"]
    assert len(failed) == report["tasks"]["failed"] > 0
    assert failed.error.notna().all() and failed.ttft_ms.isna().all() and (failed.http_status == 500).all()
    assert rows.output_tokens.sum() == report["tokens"]["generated"]
    assert len(whole) == report["run"]["tasks"] and whole.in_window.sum() == len(rows) == 40
    assert set(whole.phase[~whole.in_window]) == {"warmup"}


def test_a_sweep_has_its_stages_and_every_run(swept: gp.Result) -> None:
    stages, rows = swept.stages(), swept.requests()
    assert list(stages.load) == [1, 3, 5] and stages.passes_screen.all()
    first = swept.to_dict()["stages"][0]
    assert stages.goodput_tokens_per_s[0] == first["figures"]["goodput_tokens_per_s"]["value"]
    assert stages.ttft_p95_ms[0] == first["latency_ms"]["ttft"]["p95"]
    assert stages.attainment_evidence[0] == first["figures"]["attainment"]["evidence"]
    assert rows.groupby("load").good.sum().to_dict() == {1: 12, 3: 12, 5: 12}
    assert rows.run[0] == "01-concurrency-1"
    strict = gp.report(swept, slo="ttft=1us")
    assert strict.requests().good.sum() == 0 == strict.stages().attainment.max()


def test_a_sweep_verifies_as_it_was_judged(swept: gp.Result) -> None:
    strict = gp.report(swept, slo="ttft=1ns", screen="e2e:p50=1m")
    assert gp.verify(swept).passed and gp.verify(strict).passed
    assert not strict.requests()["good"].any()


def test_a_search_has_its_trials(url: str) -> None:
    result = gp.search(url, concurrency=1, up_to=2, requests=8, require=0.5, **SMALL)
    trials = result.stages().set_index("run")
    assert result.passed and trials.load.max() == 2
    assert result.requests().groupby("run").size().to_dict() == trials.requests.to_dict()


def test_embeddings_are_counted_in_inputs(url: str) -> None:
    options: dict[str, Any] = {"api": "embeddings", "batch": 3, "warmup": 0, "progress": False}
    result = gp.sweep(url, concurrency=[1, 2], requests=10, slo="e2e=1m", **options)
    stages, rows = result.stages(), result.requests()
    assert list(stages.good_inputs_per_s) == pytest.approx(list(3 * stages.good_tasks_per_s))
    assert stages.goodput_tokens_per_s.isna().all()
    assert (list(rows.inputs), rows.good.sum()) == ([3] * 20, 20)
    assert rows[["ttft_ms", "output_tokens", "audio_s"]].isna().all().all()

    failed = gp.search(url, concurrency=1, requests=10, slo="e2e=1us", **options)
    assert set(failed.stages().good_inputs_per_s) == {0}


def test_a_mix_fails_its_percentile_check_on_the_class_that_is_too_slow(url: str) -> None:
    def passes(slo: str) -> list[bool]:
        classes = ["name=chat output-tokens=4 slo=ttft=1m", f"name=embed api=embeddings slo={slo}"]
        result = gp.sweep(url, concurrency=[1, 2], requests=20, classes=classes, warmup=0, progress=False)
        return list(result.stages().passes_screen)

    assert [passes("e2e=1m"), passes("e2e=1us")] == [[True, True], [False, False]]


def test_a_resumed_sweep_leaves_the_earlier_result_its_own_rows(url: str) -> None:
    earlier = gp.sweep(url, concurrency=[1, 2], requests=3, out="sweep", **SMALL)
    later = gp.sweep(url, concurrency=[1, 2, 3], requests=3, out="sweep", **SMALL)
    assert (len(earlier.requests()), len(later.requests())) == (6, 9)
    assert earlier._repr_html_().startswith("<pre>")


def test_a_result_outlives_a_change_of_folder_and_a_pickle(url: str, tmp_path: Path) -> None:
    shutil.copy(LOG, "log.csv")
    secret = {"Authorization": "Bearer sk-very-secret"}
    stored = pickle.dumps([gp.report("log.csv"), gp.run(url, requests=3, out="a", header=secret, **SMALL)])
    assert b"sk-very-secret" not in stored
    os.chdir(tmp_path.parent)
    for result in pickle.loads(stored):
        assert len(result.requests()) == result.to_dict()["tasks"]["entered"]
        assert page_of(result).startswith("<!doctype html>")


def test_changed_files_give_no_rows_and_no_page(url: str, swept: gp.Result) -> None:
    shutil.copy(LOG, "log.csv")
    shutil.copytree(swept, "sweep")
    log, sweep = gp.report("log.csv"), gp.report("sweep")
    run = gp.run(url, requests=3, out="a", **SMALL)
    Path("log.csv").write_text(LOG.read_text().replace("t0001", "other"))
    shutil.rmtree("sweep/02-concurrency-3")
    shutil.rmtree("a")
    with pytest.raises(gp.GoodputError, match="cannot be read"):
        run.requests()
    gp.run(url, requests=3, out="a", **SMALL)
    for result in (log, sweep, run):
        with pytest.raises(gp.GoodputError, match="have changed"):
            result.requests()
        assert result._repr_html_().startswith("<pre>")


def test_a_result_with_no_table_says_so() -> None:
    summary = gp.report(FILES / "logs/inference-perf-0.7.0/summary_lifecycle_metrics.json.gz")
    with pytest.raises(gp.GoodputError, match="no record of any request"):
        summary.requests()
    with pytest.raises(gp.GoodputError, match="has load levels"):
        summary.stages()
    with pytest.raises(gp.GoodputError, match="has requests"):
        gp.sweep(rate=[1, 2], dry_run=True, progress=False).requests()


def test_only_dataframes_need_pandas(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setitem(sys.modules, "pandas", None)
    result = gp.report(LOG)
    assert result.to_dict() and page_of(result)
    with pytest.raises(ImportError, match="pip install pandas"):
        result.requests()


def test_a_notebook_gets_the_real_page_and_no_file_is_written_twice(swept: gp.Result) -> None:
    assert page_of(swept) == Path(swept, "report.html").read_text()
    for job in (
        partial(gp.report, LOG, lang="zh"),
        partial(gp.report, swept, slo="ttft=1s"),
        partial(gp.compare, LOG, LOG),
    ):
        shown = job(html="a.html", md="a.md")
        written = Path("a.html").read_text()
        os.remove("a.html")
        os.remove("a.md")
        assert page_of(shown) == written and not list(Path().iterdir())


def test_text_from_a_file_stays_text() -> None:
    markup = '"><script>alert(1)</script>'
    shutil.copy(LOG, "log.csv")
    paged, changed = (gp.report(path, set={"model": markup}) for path in (LOG, "log.csv"))
    os.remove("log.csv")
    assert "alert(1)" in page_of(paged) and markup not in page_of(paged)
    assert html.escape(markup) in changed._repr_html_() and changed._repr_html_().count("<") == 2


def test_groups_and_periods_are_frames_in_which_unknown_is_missing() -> None:
    rows = ["arrival_s,first_token_s,end_s,status,output_tokens,model"]
    rows += ["0,0.51,2,completed,9,a", "1,2.52,4,completed,9,a", "25,26.53,28,completed,9,b"]
    Path("log.csv").write_text("\n".join(rows), encoding="utf-8")
    own = {"b": {"ttft": "2s"}}
    result = gp.report("log.csv", slo="ttft=1s", by=["model"], group_slo=own, every="10s")
    assert result.groups()[["name", "attainment", "slo"]].values.tolist() == [
        ["a", 0.5, "ttft=1s"],
        ["b", 1.0, "ttft=2s"],
    ]
    assert result.periods()["requests"].tolist() == [2, 0, 1]
    assert result.periods()["attainment"].isna().tolist() == [False, True, False]
    assert result.requests()["good"].tolist() == [True, False, True]
    with pytest.raises(gp.GoodputError, match="`by`"):
        gp.report("log.csv").groups()


def test_watch_gives_the_report_of_what_it_read() -> None:
    record = '{"call_type": "completion", "model": "m", "startTime": 1700000000.5, "endTime": 1700000002.25}'
    Path("log.jsonl").write_text(record + "\n", encoding="utf-8")
    result = gp.watch("log.jsonl", slo="e2e=2s", by="model", duration="1s")
    assert result.groups()[["name", "good"]].values.tolist() == [["m", 1]]
