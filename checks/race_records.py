"""Times `goodput report` on LiteLLM's records and on spans, beside DuckDB and pandas making the same sums.

usage: race_records.py GOODPUT [RECORDS [ROUNDS [litellm|priced|spans]]]

A million need 6 GB of temporary disk.
`priced` records keep LiteLLM's price list, and there are a third as many. pandas is slow, and runs once.
"""

import gzip
import json
import math
import os
import random
import re
import statistics
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

CAPTURE = Path(__file__).parent.parent / "crates/goodput/tests/production/litellm-1.108.22.jsonl.gz"
SENTENCE = 'Say what "goodput" means, in a line or two.\n'
BATCH = 512
VARYING = {
    key: placeholder
    for placeholder, keys in {
        "[ID]": "id trace_id user_api_key_hash requester_ip_address content-length llm_provider-date",
        "[REQUEST]": "litellm_call_id x-litellm-call-id",
        "<START>": "startTime created",
        "<FIRST>": "completionStartTime",
        "<END>": "endTime",
        "<TTFT>": "response_time litellm_overhead_time_ms",
        "<INPUT>": "prompt_tokens",
        "<OUTPUT>": "completion_tokens",
        "<TOTAL>": "total_tokens",
        "<CACHED>": "cached_tokens",
        "<COST>": "response_cost total_cost input_cost output_cost original_cost user_api_key_spend",
        "[ANSWER]": "content",
    }.items()
    for key in keys.split()
}


def requests(count: int) -> Iterator[dict[str, Any]]:
    """Twenty a second. One attempt in fifty fails, and half of those are retried."""
    draw, is_retry, request = random.Random(0), False, ""
    for number in range(count):
        start, tokens = 1_798_000_000 + (number + draw.random()) / 20, draw.randint(50, 400)
        first, has_failed = start + draw.lognormvariate(-0.8, 0.5), not is_retry and draw.random() < 0.02
        request = request if is_retry else f"{draw.getrandbits(128):032x}"
        yield {
            "ID": f"{draw.getrandbits(64):016x}",
            "REQUEST": request,
            "START": round(start, 6),
            "FIRST": round(start + 0.001 if has_failed else first, 6),
            "END": round(start + 0.001 if has_failed else first + tokens * draw.uniform(0.01, 0.04), 6),
            "INPUT": 0 if has_failed else draw.randint(100, 2000),
            "OUTPUT": 0 if has_failed else tokens,
            "STATUS": "failure" if has_failed else "success",
        }
        is_retry = has_failed and draw.random() < 0.5


def template(record: object) -> str:
    """A record's JSON as a %-format, in which "<NAME>" is a number and "[NAME]" a string."""
    text = json.dumps(record, separators=(",", ":")).replace("%", "%%")
    return re.sub(r'"<([A-Z]+)>"|\[([A-Z]+)\]', lambda found: f"%({found[1] or found[2]})s", text)


def varied(record: dict[str, Any]) -> dict[str, Any]:
    """With a placeholder for every value that differs among a real proxy's requests."""
    marked: dict[str, Any] = json.loads(
        json.dumps(record), object_hook=lambda it: {key: VARYING.get(key, value) for key, value in it.items()}
    )
    return marked


def litellm_lines(count: int, prompt: str, has_prices: bool = False) -> Iterator[str]:
    """A real proxy's records of a success and of a failure. The price list is two thirds of each."""
    captured = [json.loads(line) for line in gzip.decompress(CAPTURE.read_bytes()).splitlines()]
    forms = {}
    for record in captured[1], next(it for it in captured if it["litellm_call_id"] == "http-429"):
        record = varied(record) | {"messages": [{"role": "user", "content": f"[ID] {prompt}"}]}
        record |= {} if has_prices else {"model_map_information": None}
        forms[record["status"]] = template(record) + "\n"
    for it in requests(count):
        it |= {"TOTAL": it["INPUT"] + it["OUTPUT"], "COST": it["OUTPUT"] * 6e-7, "CACHED": it["INPUT"] // 3}
        it |= {"TTFT": it["FIRST"] - it["START"], "ANSWER": " word" * (it["OUTPUT"] // 20)}
        yield forms[it["STATUS"]] % it


def span_lines(count: int, prompt: str) -> Iterator[str]:
    """A span for each attempt, and a batch a line as the collector writes them."""
    attributes = {
        "gen_ai.operation.name": {"stringValue": "chat"},
        "gen_ai.provider.name": {"stringValue": "openai"},
        "gen_ai.request.model": {"stringValue": "m"},
        "gen_ai.response.id": {"stringValue": "chatcmpl-[ID]"},
        "gen_ai.response.finish_reasons": {"arrayValue": {"values": [{"stringValue": "stop"}]}},
        "gen_ai.response.time_to_first_chunk": {"doubleValue": "<TTFT>"},
        "gen_ai.usage.input_tokens": {"intValue": "[INPUT]"},
        "gen_ai.usage.output_tokens": {"intValue": "[OUTPUT]"},
        "gen_ai.input.messages": {"stringValue": json.dumps([{"role": "user", "content": prompt}])},
        "server.address": {"stringValue": "llm.serving"},
    }
    span = {
        "traceId": "[ID][ID]",
        "spanId": "[ID]",
        "name": "chat m",
        "kind": 3,
        "status": {"code": "<CODE>"},
    }
    span |= {"startTimeUnixNano": "[START]", "endTimeUnixNano": "[END]"}
    form = template(span | {"attributes": [{"key": key, "value": it} for key, it in attributes.items()]})
    spans = []
    for number, it in enumerate(requests(count), 1):
        it |= {"TTFT": round(it["FIRST"] - it["START"], 6), "CODE": 2 * (it["STATUS"] == "failure")}
        spans.append(form % (it | {key: round(it[key] * 1e6) * 1000 for key in ("START", "END")}))
        if number % BATCH == 0 or number == count:
            yield '{"resourceSpans":[{"resource":{},"scopeSpans":[{"spans":[' + ",".join(spans) + "]}]}]}\n"
            spans.clear()


LINES: dict[str, Callable[[int, str], Iterator[str]]] = {
    "litellm": litellm_lines,
    "priced": lambda count, prompt: litellm_lines(count, prompt, has_prices=True),
    "spans": span_lines,
}
# Each reads only the keys that it needs, with their types given.
ATTEMPTS = {
    "litellm": """select litellm_call_id as request, startTime as began, completionStartTime as first,
            endTime as ended, status = 'success' as ok, prompt_tokens as input, completion_tokens as output
        from read_json($path, format = 'newline_delimited', columns = {litellm_call_id: 'varchar',
            startTime: 'double', completionStartTime: 'double', endTime: 'double', status: 'varchar',
            prompt_tokens: 'int', completion_tokens: 'int'})""",
    "spans": """select traceId as request, startTimeUnixNano / 1e9 as began, endTimeUnixNano / 1e9 as ended,
            began + list_filter(attributes, lambda a: a.key = 'gen_ai.response.time_to_first_chunk')[1]
                .value.doubleValue as first,
            list_filter(attributes, lambda a: a.key = 'gen_ai.usage.input_tokens')[1]
                .value.intValue as input,
            list_filter(attributes, lambda a: a.key = 'gen_ai.usage.output_tokens')[1]
                .value.intValue as output,
            status.code != 2 as ok
        from (select unnest(span) from (select unnest(scope.spans) as span from (
            select unnest(resource.scopeSpans) as scope from (select unnest(resourceSpans) as resource
            from read_json($path, format = 'newline_delimited', columns = {resourceSpans:
                'struct(scopeSpans struct(spans struct(traceId varchar, startTimeUnixNano bigint,
                endTimeUnixNano bigint, status struct(code int), attributes struct(key varchar,
                value struct(intValue int, doubleValue double))[])[])[])[]'})))))""",
}
ATTEMPTS["priced"] = ATTEMPTS["litellm"]
SUMS = """select count(*) filter (good) / count(*) as attainment,
        sum(output) filter (good) / (max(ended) - min(began)) as goodput_tokens_per_s,
        sum(output) / (max(ended) - min(began)) as output_tokens_per_s,
        sum(input) / (max(ended) - min(began)) as input_tokens_per_s,
        quantile_cont(ttft, [0.5, 0.9, 0.95, 0.99]) as ttft,
        quantile_cont(e2e, [0.5, 0.9, 0.95, 0.99]) as e2e,
        quantile_cont((e2e - ttft) / (output - 1), [0.5, 0.9, 0.95, 0.99]) as tpot
    from (select min(began) as began, max(ended) as ended, sum(input) as input, sum(output) as output,
        max(first) filter (ok) - min(began) as ttft, max(ended) filter (ok) - min(began) as e2e,
        ttft <= 1 and e2e <= 12 as good from ({}) group by request)"""


def by_duckdb(source: str, path: str) -> dict[str, Any]:
    import duckdb

    result = duckdb.execute(SUMS.format(ATTEMPTS[source]), {"path": path})
    return dict(zip([column[0] for column in result.description], result.fetchall()[0], strict=True))


def by_pandas(source: str, path: str) -> dict[str, Any]:
    """Python's own JSON reader feeds it, which is quicker than `read_json` on records this wide."""
    import pandas as pd

    def of_litellm(it: dict[str, Any]) -> Iterator[tuple[Any, ...]]:
        times = it["startTime"], it["completionStartTime"], it["endTime"]
        tokens = it["prompt_tokens"], it["completion_tokens"]
        yield it["litellm_call_id"], *times, it["status"] == "success", *tokens

    def of_batch(batch: dict[str, Any]) -> Iterator[tuple[Any, ...]]:
        for span in batch["resourceSpans"][0]["scopeSpans"][0]["spans"]:
            values = {it["key"]: it["value"] for it in span["attributes"]}
            began, ended = int(span["startTimeUnixNano"]) / 1e9, int(span["endTimeUnixNano"]) / 1e9
            first = began + values["gen_ai.response.time_to_first_chunk"]["doubleValue"]
            tokens = (int(values[f"gen_ai.usage.{way}_tokens"]["intValue"]) for way in ("input", "output"))
            yield span["traceId"], began, first, ended, span["status"]["code"] != 2, *tokens

    read = of_batch if source == "spans" else of_litellm
    with open(path, encoding="utf-8") as lines:
        columns = ["request", "began", "first", "ended", "ok", "input", "output"]
        rows = pd.DataFrame((row for line in lines for row in read(json.loads(line))), columns=columns)
    done = rows.assign(due=rows.groupby("request", sort=False).began.transform("min"))[rows.ok]
    ttft, e2e = done["first"] - done.due, done.ended - done.due
    good, seconds = done[(ttft <= 1) & (e2e <= 12)], rows.ended.max() - rows.began.min()
    latencies = {"ttft": ttft, "e2e": e2e, "tpot": (e2e - ttft) / (done.output - 1)}
    return {
        "attainment": len(good) / rows.request.nunique(),
        "goodput_tokens_per_s": good.output.sum() / seconds,
        "output_tokens_per_s": rows.output.sum() / seconds,
        "input_tokens_per_s": rows.input.sum() / seconds,
    } | {name: each.quantile([0.5, 0.9, 0.95, 0.99]).tolist() for name, each in latencies.items()}


def race(goodput: str, source: str, count: int, repeats: int, peers: list[str], rounds: int) -> None:
    """The prompt is one sentence, so many times."""
    from race_pandas import measure

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "records.jsonl")
        with path.open("w", encoding="utf-8") as file:
            file.writelines(LINES[source](count, SENTENCE * repeats))
        os.sync()
        print(f"{source}: {count:,} records, {path.stat().st_size / 1e6:,.0f} MB")
        commands = {"goodput": [goodput, "report", "--slo", "ttft=1s,e2e=12s", "--json", str(path)]}
        commands |= {peer: [sys.executable, __file__, "--sums", peer, source, str(path)] for peer in peers}
        results: dict[str, list[tuple[float, float, Any]]] = {name: [] for name in commands}
        for turn in range(rounds):
            for name, command in commands.items():
                results[name] += [measure(command)] if turn == 0 or name != "pandas" else []
    ours = results["goodput"][0][2]
    seconds = {name: statistics.median(result[0] for result in each) for name, each in results.items()}
    for name in commands:
        _, megabytes, sums = results[name][0]
        ratio = f", {seconds[name] / seconds['goodput']:.1f} times goodput's" if name in peers else ""
        print(f"  {name}: {megabytes:.0f} MB, {seconds[name]:.2f} s{ratio}", flush=True)
        if name in peers:
            pairs = [
                (ours["figures"][key]["value"], sums[key]) for key in sums.keys() & ours["figures"].keys()
            ]
            pairs.append((ours["latency_ms"]["e2e"]["completed"]["p99"] / 1e3, sums["e2e"][3]))
            # The peers' times are floats, so one in a million falls on the other side of a threshold.
            if not all(math.isclose(a, b, rel_tol=1e-5) for a, b in pairs):
                sys.exit(f"FAILED: the sums of {name} differ: {pairs}")


def main(goodput: str, records: str = "1000000", rounds: str = "3", *sources: str) -> None:
    for source in sources or ATTEMPTS:
        count = int(records) // (3 if source == "priced" else 1)
        race(goodput, source, count, 12, ["duckdb", "pandas"], int(rounds))
        if source != "priced":
            race(goodput, source, count // 10, 12, [], 1)
            race(goodput, source, count // 10, 400, [], 1)


if __name__ == "__main__":
    if sys.argv[1] == "--sums":
        print(json.dumps((by_duckdb if sys.argv[2] == "duckdb" else by_pandas)(*sys.argv[3:])))
    else:
        main(*sys.argv[1:])
