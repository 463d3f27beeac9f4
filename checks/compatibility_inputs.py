"""The files that the cases of compatibility.py name. Stored runs and reports are made by the release."""

import base64
import gzip
import json
import random
import shlex
import shutil
import subprocess
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path

from compatibility_cases import FILES

CRATES = Path(__file__).resolve().parent.parent / "crates"
TESTS = CRATES / "goodput/tests"
SERVE = (
    "serve --port 0 --model simulated,lora-a --context-tokens 8192 --slots 8 "
    "--step 1ms --prefill-per-token 1us --decode-per-sequence 10us"
)
HEADER = "task_id,submitted_s,first_token_s,completed_s,status,input_tokens,output_tokens,quality"
CHINESE = "任务ID,提交时间,首字时间,完成时间,状态,输入词元数,输出词元数,质量"
# 2026-12-25T23:59:30Z, so that a log crosses midnight.
EPOCH = 1_798_243_170

HPA = """
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: llm}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: llm}
  minReplicas: 2
  maxReplicas: 8
  behavior: {}
  metrics:
  - type: Pods
    pods:
      metric: {name: jetstream_slots_used_percentage}
      target: {type: AverageValue, averageValue: 700m}
"""
RULES = """
rules:
  external:
  - seriesQuery: jetstream_slots_used_percentage
    name: {as: jetstream_slots_used_percentage}
    metricsQuery: sum(<<.Series>>{<<.LabelMatchers>>})
"""
QUERY = 'sum(vllm:num_requests_waiting{model_name="m"})'
KEDA = f"""
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {{name: llm}}
spec:
  scaleTargetRef: {{name: llm}}
  minReplicaCount: 1
  maxReplicaCount: 8
  advanced: {{horizontalPodAutoscalerConfig: {{behavior: {{}}}}}}
  triggers:
  - type: prometheus
    metadata: {{serverAddress: 'http://prometheus:9090', query: '{QUERY}',
      threshold: "5", ignoreNullValues: "false"}}
"""
DEPLOYMENT = """
kind: Deployment
metadata: {name: llm}
spec:
  template:
    metadata: {labels: {app: llm}}
    spec:
      terminationGracePeriodSeconds: 300
      containers:
      - {image: jetstream-maxtext, args: [prometheus_port=9090], readinessProbe: {grpc: {port: 9000}}}
---
kind: PodMonitoring
metadata: {name: pods}
spec: {selector: {matchLabels: {app: 'llm'}}, endpoints: [{port: 9090, interval: 15s}]}
"""

Files = dict[str, str | bytes]


def lines(rows: list[dict[str, object]]) -> str:
    return "".join(json.dumps(row) + "\n" for row in rows)


def table(
    header: str = HEADER, time: Callable[[float], str] = "{:.3f}".format, slowness: float = 1, rows: int = 120
) -> str:
    """A request every half second, of which some are slow, some fail and some are graded as wrong."""
    draw, text = random.Random(1), header + "\n"
    for n in range(rows):
        sent, tokens = n / 2, draw.randint(50, 150)
        first = sent + slowness * draw.lognormvariate(-1, 0.6)
        end = first + slowness * tokens * draw.uniform(0.01, 0.03)
        status, quality = "failed" if n % 41 == 7 else "completed", "fail" if n % 29 == 3 else "pass"
        times = ",".join(time(round(instant, 3)) for instant in (sent, first, end))
        text += f"t{n},{times},{status},{draw.randint(100, 900)},{tokens},{quality}\n"
    return text


def dated(pattern: str) -> str:
    def time(seconds: float) -> str:
        return datetime.fromtimestamp(EPOCH + seconds, UTC).strftime(pattern)

    return table(HEADER.replace("_s,", ","), time)


def saved_forms() -> Files:
    """One log, in the encodings, layouts and formats that people save."""
    log, bare = table(), HEADER.replace("_s,", ",")
    chinese = table(CHINESE).replace("completed", "成功").replace("pass", "通过").replace("fail\n", "失败\n")
    objects: list[dict[str, object]] = [
        {key: json.loads(cell) if cell[0].isdigit() else cell for key, cell in cells}
        for cells in (zip(HEADER.split(","), row.split(","), strict=True) for row in log.splitlines()[1:])
    ]
    markdown = "".join(f"| {row.replace(',', ' | ')} |\n" for row in log.splitlines())
    dates = {
        "iso": "%Y-%m-%dT%H:%M:%S.%fZ",
        "offset": "%Y-%m-%d %H:%M:%S.%f+08:00",
        "short-offset": "%Y-%m-%dT%H:%M:%S.%f-0500",
        "utc": "%Y-%m-%d %H:%M:%S.%f UTC",
        "local": "%Y-%m-%d %H:%M:%S.%f",
        "slashes": "%Y/%m/%d %H:%M:%S.%f",
        "chinese": "%Y年%m月%d日 %H:%M:%S.%f",
        "american": "%m/%d/%Y %I:%M:%S.%f %p",
        "european": "%d.%m.%Y %H:%M:%S.%f",
        "month-name": "%d %b %Y %H:%M:%S.%f",
        "apache": "%d/%b/%Y:%H:%M:%S.%f +0000",
        "compact": "%Y%m%dT%H%M%S.%f",
        "time-of-day": "%H:%M:%S.%f",
    }
    return {
        **{f"date-{name}.csv": dated(pattern) for name, pattern in dates.items()},
        "bom.csv": log.encode("utf-8-sig"),
        "crlf.csv": log.replace("\n", "\r\n"),
        "cr.csv": log.strip().replace("\n", "\r"),
        "utf16.tsv": chinese.replace(",", "\t").encode("utf-16"),
        "utf16le.csv": log.encode("utf-16-le"),
        "utf16be.csv": log.encode("utf-16-be"),
        "utf16be-bom.csv": ("\ufeff" + chinese).encode("utf-16-be"),
        "chinese.csv": chinese,
        "gbk.csv": chinese.encode("gbk"),
        "gbk-last-row.csv": (log.removesuffix("\n").rpartition(",")[0] + ",通过").encode("gbk"),
        "latin1.csv": log.replace("\nt", "\ntâche-é").encode("latin-1"),
        "shift-jis.csv": log.replace("\nt", "\nリクエスト").encode("shift_jis"),
        "semicolons.csv": "sep=;\n" + log.replace(",", ";").replace(".", ","),
        "title.csv": f"Status of run 7\n\n,,,\n# a comment\n{log}{HEADER}\nTotal,,,,,,9000,\n",
        "upper.csv": log.upper().replace(",", " , "),
        "markdown.md": markdown.replace("\n", "\n|---|:--|\n", 1),
        "log.csv.gz": gzip.compress(log.encode(), mtime=0),
        "log.jsonl": lines(objects),
        "utf16.jsonl.gz": gzip.compress(lines(objects).encode("utf-16"), mtime=0),
        "array.json": json.dumps(objects, indent=1),
        "nested.json": json.dumps({"name": "x", "requests": objects}),
        "bare-ms.csv": table(bare, lambda seconds: f"{seconds * 1e3:.0f}"),
        "epoch-s.csv": table(bare, lambda seconds: f"{EPOCH + seconds:.3f}"),
        "epoch-ms.csv": table(bare, lambda seconds: f"{(EPOCH + seconds) * 1e3:.0f}"),
        "epoch-ns.csv": table(bare, lambda seconds: f"{(EPOCH + seconds) * 1e3:.0f}000000"),
        "cell-units.csv": table(bare, lambda seconds: f"{seconds * 1e3:.0f} ms"),
        "pandas.csv": table(bare, lambda seconds: f"0 days 00:{int(seconds // 60):02}:{seconds % 60:06.3f}"),
        "whole-seconds.csv": table(time="{:.0f}".format),
        "mapped.csv": table("a,b,c,d,e,f,g,h").replace("completed", "E0"),
        "either-date.csv": "id,start,first_token\na,01/02/2026 23:59:59,02/02/2026 00:00:00\n",
        "either-mark.tsv": "id\tttft_ms\na\t1,234\n",
    }


def odd_logs() -> Files:
    """Logs that lack something, and logs that are wrong."""
    good = HEADER + "\na,0.5,1.0,3.0,completed,10,100,pass\n"
    return {
        "one.csv": good,
        "no-status.csv": "submitted_s,first_token_s,completed_s\n0,1,2\n1,1.5,4\n",
        "no-times.csv": "id,ttft_ms,latency_ms,output_tokens,status\na,800,2000,50,200\nb,90,900,20,429\n",
        "retries.csv": "task_id,attempt,submitted_s,first_token_s,completed_s,status,error,output_tokens\n"
        "a,1,0,,0.05,failed,HTTP 429,0\na,2,0.6,0.95,6.1,completed,,200\nb,2,1,2,3,completed,,9\n",
        "gaps.csv": "".join(row for n, row in enumerate(table().splitlines(True)) if n % 10 != 5),
        "bad-order.csv": good + "b,2.0,1.5,3.0,completed,10,100,pass\n",
        "bad-time.csv": good + "b,2.0,soon,3.0,completed,10,100,pass\n",
        "bad-status.csv": good + "b,2.0,2.5,3.0,meh,10,100,pass\n",
        "bad-quote.csv": good + 'b,2.0,2.5,3.0,completed,10,100,"pass\n',
        "bad-empty.csv": "",
        "bad-columns.csv": "a,b\n1,2\n",
        "bad-binary.csv": b"\x7fELF\x02\x01\x00\x00\x00\x00\x00",
        "bad.gz": b"\x1f\x8b\x08\x00broken",
        "bad.xlsx": b"PK\x03\x04broken",
        "bad.parquet": b"PAR1broken",
        "bad.jsonl": '{"id": 1, "ttft_ms": 5}\n{"id": 2, "ttft_ms": 5}\n{"id": 3, "ttf',
    }


def other_tools() -> Files:
    """The tools of which the repository has no real file."""
    sglang: dict[str, object] = {
        "backend": "sglang",
        "request_rate": float("inf"),
        "max_concurrency": 2,
        "duration": 2.0,
        "completed": 2,
        "output_throughput": 1.0,
        "input_lens": [9, 9, 9],
        "output_lens": [3, 0, 2],
        "ttfts": [0.5, 0.0, 1.5],
        "itls": [[0.1, 0.3], [], [0.2]],
        "errors": ["", "", ""],
    }
    llmperf = {"ttft_s": 1.0, "end_to_end_latency_s": 1.2, "number_output_tokens": 11, "error_code": None}
    served = {"input_toks": 9, "output_toks": 11, "first_token_ts": 500.25, "last_token_ts": 501.25}
    return {
        "sglang.jsonl": lines([sglang, sglang | {"duration": 4.0}]),
        "llmperf/m_individual_responses.json": json.dumps([llmperf, llmperf | {"error_code": 429}]),
        "llmperf/m_summary.json": json.dumps(
            {"results_num_completed_requests": 1, "results_num_completed_requests_per_min": 30}
        ),
        "server-log/requests.jsonl": lines([{"request_id": "r", "queued_ts": 500.0, **served}]),
        "server-log/meta.json": json.dumps({"model": "m", "num_requests": 1}),
        "mlperf.txt": "====\nMLPerf Results Summary\n====\nScenario : Server\n"
        "Completed samples per second : 12.5\nCompleted tokens per second: 3200.50\nResult is : INVALID\n"
        "50.00 percentile first token latency (ns) : 187000000\nttft_latency (ns): 2000000000\n",
        "printed.txt": "=== Serving Benchmark Result ===\nSuccessful requests: 200\n"
        "Benchmark duration (s): 10.00\nTotal generated tokens: 20000\nMedian TTFT (ms): 36.79\n",
        "mindie.csv": "Model,Batchsize,In_seq,Out_seq,Total time(s),First token time(ms),"
        "Non-first token time(ms)\nm,2,99,101,2,1000,10\nm,4,99,101,2,1000,5\nm,2,299,101,4,2000,20\n",
        "splitwise.csv": "model,hardware,prompt_size,batch_size,token_size,prompt_time,token_time,e2e_time\n"
        "m,h,99,2,101,1000,10,2000\n",
        "llama.md": "| PP | TG | B | N_KV | T_PP s | S_PP t/s | T s |\n|--|--|--|--|--|--|--|\n"
        "| 100 | 50 | 2 | 200 | 0.500 | 1 | 1.000 |\n",
        "batches.csv": "n;input_tokens;output_tokens;total_s\n8;128;64;1,250\n",
    }


def evidence() -> Files:
    """What a report takes beside its log."""
    power = [(second, 300 + second % 7) for second in range(-5, 90)]
    stamp = "%Y/%m/%d %H:%M:%S.000"
    return {
        "log.csv": table(),
        "slower.csv": table(slowness=1.6),
        "longer.csv": table(rows=400),
        "verdicts.csv": "task_id,quality\nother,pass\n"
        + "".join(f"t{n},{'pass' if n % 9 else 'fail'}\n" for n in range(110)),
        "claim.toml": 'output_tokens_per_s = 900\nttft_p95 = "800ms"\nattainment = "99%"\n',
        "claim.json": '{"requests_per_s": 1.9, "e2e_p99": "3s", "concurrency": 5}',
        "claim.txt": "user_tokens_per_s = 190\nsuccess_rate = 100%\n",
        "power.csv": "time_s,watts\n" + "".join(f"{second},{watts}\n" for second, watts in power),
        "short-power.csv": "time_s,watts\n0,300\n5,310\n",
        "nvidia-smi.csv": "timestamp, index, power.draw [W]\n"
        + "".join(
            f"{datetime.fromtimestamp(EPOCH + 8 * 3600 + second, UTC):{stamp}}, {device}, {watts} W\n"
            for second, watts in power
            for device in (0, 1)
        ),
    }


def workloads() -> Files:
    draw = random.Random(2)
    prompts = [f"Prompt {n}: " + "héllo wörld, " * draw.randint(1, 40) for n in range(30)]
    rows = [(n * 2.5 + draw.random(), draw.randint(20, 300), draw.randint(2, 30)) for n in range(160)]
    turns = [{"from": who, "value": prompts[n]} for n, who in enumerate(["human", "gpt"] * 3)]
    ranks = [bytes([byte]) for byte in range(256)] + [b"ll", b"llo", b"ld"]
    vocabulary = {"type": "WordLevel", "vocab": {"?": 0, "Prompt": 1}, "unk_token": "?"}
    tokenizer = json.dumps({"version": "1.0", "pre_tokenizer": {"type": "Whitespace"}, "model": vocabulary})
    return {
        "trace.csv": "time_s,input_tokens,output_tokens\n"
        + "".join(f"{t:.3f},{i},{o}\n" for t, i, o in rows),
        "brief-trace.csv": "time_s,input_tokens,output_tokens\n0,20,2\n0.02,30,3\n0.05,25,2\n0.06,9,4\n",
        "azure.csv": "TIMESTAMP,ContextTokens,GeneratedTokens\n"
        + "".join(f"2023-11-16 18:{int(t // 60):02}:{t % 60:010.7f},{i},{o}\n" for t, i, o in rows),
        "burstgpt.csv": "Timestamp,Model,Request tokens,Response tokens\n5,a,472,18\n45,a,1087,0\n",
        "mooncake.jsonl": lines(
            [
                {"timestamp": n * 900, "input_length": 700 + n, "output_length": 9, "hash_ids": [0, n + 1]}
                for n in range(20)
            ]
        ),
        "lengths.csv": "input_tokens,output_tokens\n11,3\n70,5\n300,8\n",
        "prompts.jsonl": lines([{"prompt": prompt, "max_tokens": 4} for prompt in prompts]),
        "prompts.txt": "\n".join(prompts[:12]),
        "gbk-prompts.txt": "请介绍一下北京的历史和文化。\n今天的天气怎么样？\n".encode("gbk"),
        "prompts.csv": "words\nfirst prompt\nsecond prompt\n",
        "long-prompts.jsonl": lines([{"prompt": "word " * 20_000}, {"prompt": "short"}]),
        "sharegpt.json": json.dumps([{"conversations": turns}, {"conversations": turns[:2]}]),
        "batch.jsonl": lines([{"body": {"messages": [{"role": "user", "content": "Hi"}], "max_tokens": 3}}]),
        "graded.jsonl": lines([{"prompt": f"Add {n} and 1.", "expected": str(n + 1)} for n in range(8)]),
        "schemas.jsonl": lines([{"prompt": "Give an object.", "expected": {"type": "object"}}]),
        "choices.jsonl": lines([{"prompt": "Which swims?", "choices": ["trout", "oak"], "expected": "A"}]),
        "tokenizer.json": tokenizer,
        "tokenizer-folder/tokenizer.json": tokenizer,
        "ranks.model": "".join(f"{base64.b64encode(token).decode()} {n}\n" for n, token in enumerate(ranks)),
    }


def fleets() -> Files:
    """Profiles, recordings of the real HPA, and manifests that have one mistake each."""

    def profile(**replica: object) -> str:
        return json.dumps({"format": 1, "replica": replica})

    slots, external = (
        "jetstream_slots_used_percentage",
        HPA.replace("Pods\n    pods", "External\n    external"),
    )
    mistakes = {
        f"{HPA}---{DEPLOYMENT}": [
            ("700m", "950m"),
            ("  behavior: {}\n", ""),
            ("minReplicas: 2", "minReplicas: 9"),
            ("behavior: {}", "behavior: {scaleUp: {selectPolicy: Disabled, tolerance: 0.01}}"),
            (slots, "jetstream_slots_available_percentage"),
            (slots, "vllm_gpu_cache_usage_perc"),
            (slots, f"'prometheus.googleapis.com|{slots}'"),
            ("prometheus_port=9090", "port=9000"),
            ("terminationGracePeriodSeconds: 300", ""),
            ("app: 'llm'", "app: other"),
        ],
        f"{external}---{RULES}": [
            ("sum(", "avg("),
            ("sum(", "max("),
            (">>})", ">>}) / count(<<.Series>>)"),
            (">>})", ">>}) by (<<.GroupBy>>)"),
            ("as: jetstream_slots", "as: slots"),
        ],
        KEDA: [
            ("minReplicaCount: 1", "minReplicaCount: 0"),
            ("sum(", "sum(("),
            ("sum(", "("),
            ("sum(", "avg by (model_name) ("),
            ('{model_name="m"}', ""),
            (QUERY, f"avg_over_time({QUERY}[1m:])"),
            (QUERY, f"{QUERY} or vector(0)"),
            (QUERY, 'sum(vllm:kv_cache_usage_perc{pod=~"a{5}"}) * 100'),
            (QUERY, 'sum(rate(vllm:generation_tokens_total{model_name="m"}[2m]))'),
        ],
    }
    wrong = [sound.replace(*mistake, 1) for sound in mistakes for mistake in mistakes[sound]]
    recordings = (CRATES / "fleet/tests/traces/controller-1.34.3.jsonl").read_text().splitlines()
    costs = {"step": 12, "prefill_per_token": 0.05, "decode_per_sequence": 0.5}
    return {
        **{f"mistake-{n}.yaml": text for n, text in enumerate(wrong)},
        **{f"recording-{n}.json": text for n, text in enumerate(recordings[::5])},
        "hpa.yaml": HPA,
        "kv-hpa.yaml": HPA.replace(slots, "vllm_kv_cache_usage_perc"),
        "memory-hpa.yaml": HPA.replace(slots, "memory_used").replace("700m", "8G"),
        "external.yaml": external,
        "rules.yaml": RULES,
        "keda.yaml": KEDA,
        "objects/hpa.yaml": HPA,
        "objects/deployment.yml": DEPLOYMENT,
        "service.yaml": "kind: Service\n",
        "broken.yaml": "kind: Service\nspec: {a: [1\n",
        "profile.json": profile(scheduler="chunked", slots=16, costs_ms=costs),
        "slow-profile.json": profile(slots=2, costs_ms={"step": 400, "prefill_per_token": 0.5}),
        "glacial-profile.json": profile(slots=4, costs_ms={"step": 60_000}),
        "newer-profile.json": '{"format": 2, "replica": {}}',
    }


def write_stored(folder: Path, release: Path, url: str) -> None:
    def goodput(arguments: str) -> str:
        command = [str(release), *shlex.split(arguments)]
        done = subprocess.run(command, cwd=folder, env={}, capture_output=True, text=True, timeout=300)
        assert done.returncode in (0, 1), f"{arguments}: {done.stderr}"
        return done.stdout

    small = f"--url {url} --input-tokens 20..60 --output-tokens 4..12 --slo ttft=20ms"
    goodput(f"run {small} --rate 60 --duration 1s --warmup 200ms --scrape-interval 200ms --out timed-run")
    classes = "--class 'name=chat turns=2' --class 'name=graded quality=graded.jsonl slo=e2e=1s'"
    goodput(f"run --url {url} {classes} --output-tokens 4 --requests 30 --quality-sample 50% --out mixed-run")
    goodput(f"sweep {small} --rate 40,80 --repeats 2 --requests 20 --require 50% --out rate-sweep")
    goodput(f"search {small} --concurrency 4 --up-to 32 --requests 64 --require 80% --out stored-search")
    for shard in range(3):
        goodput(f"run {small} --rate 90 --requests 30 --run-id s --shard {shard}/3 --out shards/{shard}")
    goodput("merge shards --out merged-run")
    lengths = "--profile profile.json --input-tokens 100..400 --output-tokens 5..20"
    for rate in (4, 20, 45):
        goodput(f"simulate {lengths} --rate {rate} --requests 60 --run-id r{rate} --out rate-{rate}")
    goodput(f"simulate {lengths} --rate 40 --requests 60 --replicas 2 --out two-replicas")

    torn = shutil.copytree(folder / "timed-run", folder / "torn-run") / "ledger.jsonl"
    torn.write_bytes(torn.read_bytes()[: torn.stat().st_size * 2 // 3])
    goodput("report log.csv --slo ttft=1s --csv own.csv --xlsx own.xlsx")
    saved = goodput("report log.csv --slo ttft=1s --set hardware=A --replicas 4 --json")
    (folder / "saved-report.json").write_text(saved)
    (folder / "saved-slower.json").write_text(goodput("report slower.csv --slo ttft=1s --json"))
    edits = {
        "figure": ('"entered": 120', '"entered": 121'),
        "digest": ('"sha256": "', '"sha256": "0'),
        "format": ('"format": 1', '"format": 2'),
        "version": ('"version": "', '"version": "0.0.0-'),
        "flag": ('"replicas": [', '"no-such-flag": ['),
    }
    for name, (before, after) in edits.items():
        assert before in saved, before
        (folder / f"saved-other-{name}.json").write_text(saved.replace(before, after, 1))
    (folder / "elsewhere").mkdir()
    (folder / "elsewhere/sheet.json").write_text(saved)


def write_all(folder: Path, release: Path, url: str) -> None:
    shutil.copytree(TESTS / "logs", folder)
    shutil.copytree(TESTS / "format-1", folder / "format-1")
    shutil.copytree(FILES, folder, dirs_exist_ok=True)
    files = saved_forms() | odd_logs() | other_tools() | evidence() | workloads() | fleets()
    for name, contents in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(contents.encode() if isinstance(contents, str) else contents)
    write_stored(folder, release, url)
