"""Holds a run's report to metrics recomputed from its ledger, by code that goodput does not share.

It covers a run that was not killed, with SLOs of ttft, tpot, e2e and turnaround, and no sampled grading.

usage: recompute.py RUN_FOLDER
"""

import json
import math
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np

Json = dict[str, Any]


def expect(what: str, found: float, wanted: float) -> None:
    if not math.isclose(found, wanted, rel_tol=1e-9):
        sys.exit(f"FAILED {what}: {found}, and it should be {wanted}")
    print(f"ok     {what}: {found}")


def records(folder: Path, kind: str) -> list[Json]:
    lines = (folder / "ledger.jsonl").read_text(encoding="utf-8").splitlines()
    return [record for record in map(json.loads, lines) if record["type"] == kind]


def nanoseconds(duration: str) -> float:
    number = duration.rstrip("ms")
    return float(number) * {"ms": 1e6, "s": 1e9, "m": 60e9}[duration.removeprefix(number)]


def latencies(end: Json, due: int) -> dict[str, float]:
    times = end["token_times_ns"]
    if times is None:
        return {"e2e": end["ended_ns"] - due}
    first_bound = (bound["earliest_ns"] for bound in end.get("upper_bounds", []) if bound["from"] == 0)
    tpot = (times[-1] - next(first_bound, times[0])) / max(end["output"]["tokens"] - 1, 1)
    return {"ttft": times[0] - due, "tpot": tpot, "e2e": times[-1] - due}


def check_corruption(
    stated: Json, load: set[str], idle: set[str], corrupted: set[str], vectors: set[str]
) -> None:
    for name, tasks in {"load": load, "idle": idle}.items():
        expect(f"{name} answers checked", stated[name]["checked"], len(tasks))
        expect(f"{name} answers corrupted", stated[name]["corrupted"], len(tasks & corrupted))
    # Vectors and scores are compared one to one, so the test of shares is of the rest.
    load, idle = load - vectors, idle - vectors
    if load and idle:
        bad, as_few = len((load | idle) & corrupted), range(len(idle & corrupted) + 1)
        ways = sum(math.comb(len(idle), own) * math.comb(len(load), bad - own) for own in as_few)
        expect("Fisher's p", stated["p_value"], ways / math.comb(len(load | idle), bad))


def longest_turnarounds(folder: Path) -> dict[str, float]:
    """The longest turnaround of each session, of those that have a request in the window."""
    ends = {end["task"]: end for end in records(folder, "end")}
    # For each request: the step that began its turnaround, and the wait from there until its own end.
    chains: dict[tuple[str, int], tuple[int, float]] = {}
    latest: dict[str, int] = defaultdict(int)
    members = defaultdict(list)
    for due in sorted(records(folder, "due"), key=lambda due: due["due_ns"]):
        if not (link := due.get("session")):
            continue
        end, session = ends[due["task"]], link["id"]
        is_answered = end["outcome"] == "completed" and end["token_times_ns"]
        wait = (end["token_times_ns"][-1] if is_answered else end["ended_ns"]) - due["due_ns"]
        earlier = [chains[session, step] for step in link.get("after", []) if (session, step) in chains]
        if link["trigger"] == "person":
            latest[session], earlier = link["step"], []
        began, before = max(earlier, default=(latest[session], 0.0))
        chains[session, link["step"]] = began, before + (0 if due["phase"] == "warmup" else wait)
        members[session, began].append((due, chains[session, link["step"]][1]))
    longest: dict[str, float] = defaultdict(float)
    for (session, began), own in members.items():
        if any(due["phase"] == "measured" for due, _ in own):
            # The person waits for the main agent. Subagents count only where the run stopped while it waited.
            agents = "".join("s" if due["session"].get("agent") else "m" for due, _ in own)
            is_cut = began == latest[session] and (session, own[0][0]["session"]["steps"]) not in chains
            takes_all = "m" not in agents or (is_cut and "sm" not in agents)
            waits = [
                chain for (_, chain), agent in zip(own, agents, strict=True) if agent == "m" or takes_all
            ]
            longest[session] = max(longest[session], *waits)
    return longest


def check_sessions(folder: Path, report: Json, good: set[str], turnaround: str | None) -> None:
    """`good` holds the requests that met the SLO."""
    entered = [due for due in records(folder, "due") if due["phase"] == "measured" and "session" in due]
    if not entered:
        return
    sessions = {due["session"]["id"] for due in entered}
    missed = {due["session"]["id"] for due in entered if due["task"] not in good}
    if turnaround:
        missed |= {
            name for name, wait in longest_turnarounds(folder).items() if wait > nanoseconds(turnaround)
        }
    expect("sessions entered", report["sessions"]["entered"], len(sessions))
    expect(
        "session attainment",
        report["figures"]["session_attainment"]["value"],
        1 - len(missed) / len(sessions),
    )


def check_other_work(
    folder: Path, report: Json, good: set[str], start: float, stop: float, length: float
) -> None:
    """Inputs and audio count when their reply ends. `good` holds the requests that met the SLO."""
    dues, figures = records(folder, "due"), report["figures"]
    ended = {
        end["task"]
        for end in records(folder, "end")
        if end["outcome"] == "completed" and start <= end["ended_ns"] < stop
    }
    for key, name, scale in [("inputs", "inputs_per_s", 1e9), ("audio_ns", "audio_seconds_per_s", 1)]:
        if work := {due["task"]: due[key] for due in dues if key in due and due.get("kind") != "idle"}:
            for figure, tasks in {name: ended, f"good_{name}": ended & good}.items():
                expect(
                    figure,
                    figures[figure]["value"],
                    sum(work.get(task, 0) for task in tasks) / length * scale,
                )
    entered = {due["task"] for due in dues if due["phase"] == "measured"}
    graded = [
        it["word_errors"] for it in records(folder, "grade") if "word_errors" in it and it["task"] in entered
    ]
    if graded:
        errors, words = (sum(it[key] for it in graded) for key in ("errors", "words"))
        expect("word error rate", figures["word_error_rate"]["value"], errors / words)
    uploads = [
        (end["upload"]["ended_ns"] - end["sent_ns"]) / 1e6
        for end in records(folder, "end")
        if "upload" in end and end["outcome"] == "completed" and end["task"] in entered
    ]
    if uploads:
        expect(
            "upload p95",
            report["latency_ms"]["upload"]["completed"]["p95"],
            float(np.percentile(uploads, 95)),
        )


def check(folder: Path, report: Json | None = None) -> None:
    """Checks the run's own report, or another that was made of it."""
    report = report or json.loads((folder / "report.json").read_text(encoding="utf-8"))
    slos = {None: report["slo"]["limits"], **report["slo"]["classes"]}
    by_class = {name: dict(limit.split("=") for limit in slo.split(",")) for name, slo in slos.items()}
    turnaround = by_class[None].pop("turnaround", None)
    limits = {due["task"]: by_class.get(due.get("class"), by_class[None]) for due in records(folder, "due")}
    generating = {due["task"] for due in records(folder, "due") if not due.keys() & {"inputs", "audio_ns"}}
    due = {record["task"]: record["due_ns"] for record in records(folder, "due")}
    entered = {record["task"] for record in records(folder, "due") if record["phase"] == "measured"}
    idle = {record["task"] for record in records(folder, "due") if record.get("kind") == "idle"}
    ends = [end for end in records(folder, "end") if end["task"] not in idle]
    answered = [end for end in ends if end["outcome"] == "completed" and end["token_times_ns"] != []]
    answered = [
        end for end in answered if end["task"] in generating or (end["output"] or {}).get("tokens") != 0
    ]
    timed = {end["task"]: latencies(end, due[end["task"]]) for end in answered}
    good = {
        task
        for task in timed
        if all(timed[task][key] <= nanoseconds(most) for key, most in limits[task].items())
    }
    grades = records(folder, "grade")
    corrupted = {grade["task"] for grade in grades if grade.get("output_check", {}).get("corruption")}
    good -= corrupted | {grade["task"] for grade in grades if grade["verdict"] == "fail" or "fault" in grade}

    start = records(folder, "start")[0]["at_ns"]
    manifest = report["manifest"]
    if length := manifest.get("merged", {}).get("window_ns") or manifest["load"]["stop"].get("duration_ns"):
        stop = start + length
    else:
        length = max(end["ended_ns"] for end in ends) - start
        stop = math.inf

    def inside(end: Json) -> int:
        times = [end["ended_ns"]] if end["token_times_ns"] is None else end["token_times_ns"]
        if not times or not end["output"] or end["task"] not in generating:
            return 0
        before = [
            end["output"]["tokens"] * sum(t < edge for t in times) / len(times) for edge in (start, stop)
        ]
        return int(before[1] + 0.5) - int(before[0] + 0.5)

    figures = {name: figure["value"] for name, figure in report["figures"].items()}
    good_tokens = sum(inside(end) for end in answered if end["task"] in good)
    ttfts = [
        timed[task]["ttft"] / 1e6
        for task in entered & (generating or entered) & timed.keys()
        if "ttft" in timed[task]
    ]
    expect("requests in the window", report["tasks"]["entered"], len(entered))
    expect("attainment", figures["attainment"], len(good & entered) / len(entered))
    if generating:
        expect("goodput", figures["goodput_tokens_per_s"], good_tokens / length * 1e9)
        expect("throughput", figures["output_tokens_per_s"], sum(map(inside, ends)) / length * 1e9)
    check_other_work(folder, report, good, start, stop, length)
    p95 = report["latency_ms"]["ttft"]["completed"]["p95"]
    if ttfts or p95 is not None:
        expect("ttft p95", p95, float(np.percentile(ttfts, 95)))
    if "output_check" in report:
        checked = {grade["task"] for grade in grades if "output_check" in grade}
        vectors = {grade["task"] for grade in grades if "similarity" in grade.get("output_check", {})}
        check_corruption(report["output_check"], checked & entered, checked & idle, corrupted, vectors)
    check_sessions(folder, report, good, turnaround)


if __name__ == "__main__":
    check(Path(sys.argv[1]))
