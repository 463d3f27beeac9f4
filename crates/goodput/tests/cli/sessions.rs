//! Sessions, turnarounds and cache hits, in tables, in other tools' logs and in runs. Expected values are worked by
//! hand.

use serde_json::{Value, json};

use crate::mock::Mock;
use crate::schema::described;
use crate::{Place, assert_mentions, figure, findings};

/// In `a`, subagent x takes 5.2 s while y takes 1.3 s and then 1.4 s, so the first turnaround is 2.1 + 5.2 + 1.1 =
/// 8.4 s and the second 3.3 s. `b` has a TTFT of 1.5 s and takes 4.7 s, `c` takes 2.5 s, and `d` fails.
const AGENTS: &str = "task_id,session_id,agent,trigger,submitted_s,ttft_s,latency_s,status
a1,a,main,person,0,0.213,2.1,ok
b1,b,main,person,1.017,1.5,4.1,ok
c1,c,main,person,2.029,0.227,1.2,ok
a2,a,x,tool,3.031,0.231,5.2,ok
a3,a,y,tool,3.143,0.249,1.3,ok
d1,d,main,person,4.057,,0.1,failed
a4,a,y,tool,6.561,0.253,1.4,ok
b2,b,main,tool,10.073,0.267,0.6,ok
a5,a,main,tool,20.089,0.271,1.1,ok
c2,c,main,tool,30.591,0.289,1.3,ok
a6,a,main,person,60.003,0.293,3.3,ok
";

/// The report of a log, and the exit code.
fn judged(log: &str, flags: &str) -> (Value, i32) {
    let place = Place::new();
    place.write("log", log);
    let output = place.output(&format!("report log --json {flags}"));
    (described(&output), output.status.code().unwrap())
}

fn report(log: &str, flags: &str) -> Value {
    judged(log, flags).0
}

/// Entered, good, missed, unjudged and cut.
fn counts(report: &Value) -> [u64; 5] {
    ["entered", "good", "missed", "unjudged", "cut"].map(|key| report["sessions"][key].as_u64().unwrap())
}

/// How many whole turnarounds there are, and the longest in milliseconds.
fn turnarounds(report: &Value) -> (u64, f64) {
    let whole = &report["sessions"]["turnarounds"]["latency_ms"]["completed"];
    (whole["count"].as_u64().unwrap(), whole["max"].as_f64().unwrap())
}

#[test]
fn a_session_is_good_only_if_each_request_and_each_turnaround_is() {
    let by_requests = report(AGENTS, "--slo ttft=1s");
    assert_eq!((counts(&by_requests), figure(&by_requests, "session_attainment")), ([4, 2, 2, 0, 0], 0.5));
    assert_eq!(turnarounds(&by_requests), (4, 8400.0));
    let views = &by_requests["sessions"]["turnarounds"]["latency_ms"];
    assert_eq!((&views["completed"]["p50"], &views["entered"]["p50"]), (&json!(4000.0), &json!(4700.0)));

    assert_eq!(counts(&report(AGENTS, "--slo ttft=1s,turnaround=8.4s"))[1], 2);
    let slow = report(AGENTS, "--slo ttft=1s,turnaround=8.399s");
    assert_eq!((counts(&slow)[1], &slow["tasks"]["good"]), (1, &json!(9)));
    let sessions = &slow["sessions"];
    assert_eq!([&sessions["missed_on_request"], &sessions["missed_on_turnaround"]], [2, 1]);
    let worst: Vec<_> = sessions["worst"].as_array().unwrap().iter().map(|it| &it["id"]).collect();
    assert_eq!(worst, ["a", "b", "d", "c"]);
    assert_eq!(counts(&report(AGENTS, "--slo turnaround=5s"))[1], 2);
}

#[test]
fn the_order_of_the_rows_changes_no_session() {
    let (header, rows) = AGENTS.split_once('\n').unwrap();
    let reversed = rows.lines().rev().fold(format!("{header}\n"), |all, row| all + row + "\n");
    let flags = "--slo ttft=1s,turnaround=5s";
    assert_eq!(report(&reversed, flags)["sessions"], report(AGENTS, flags)["sessions"]);
}

#[test]
fn a_window_judges_the_requests_in_it_and_counts_the_sessions_that_it_cuts() {
    // It holds a4, b2 and a5. So b's slow first token is outside, and a's first turnaround is still 8.4 s.
    let cut = report(AGENTS, "--slo ttft=1s --window 5s..25s");
    assert_eq!((counts(&cut), turnarounds(&cut)), ([2, 2, 0, 0, 2], (2, 8400.0)));
    // It holds only a6.
    assert_eq!(counts(&report(AGENTS, "--slo turnaround=4s --window 50s..70s")), [1, 1, 0, 0, 1]);
}

#[test]
fn a_subagent_that_outlives_the_answer_keeps_nobody_waiting() {
    let log = "session_id,agent,trigger,submitted_s,latency_s,status
s,planner,person,0,1.101,ok
s,helper,tool,1.2,30.303,ok
s,planner,tool,1.3,2.202,ok
";
    assert_eq!(turnarounds(&report(log, "--slo e2e=1m")), (1, 3303.0));
}

#[test]
fn a_subagent_counts_only_through_the_main_agent_s_request_that_waits_for_it() {
    let longest = |columns: &str, rows: &[&str]| {
        let header = format!("session_id,status,submitted_s,latency_s,agent,{columns}\n");
        let log = rows.iter().fold(header, |all, row| all + &format!("s,ok,{row}\n"));
        turnarounds(&report(&log, "--slo e2e=1m"))
    };
    // Its task is a user's message, which begins no turnaround.
    let tasked = ["0,1.001,main,user", "1.1,1.002,x,user", "1.1,4.004,y,user", "5.2,2.008,main,tool"];
    assert_eq!(longest("trigger", &tasked), (1, 7013.0));
    // It is called twice, and waits for the main agent in between.
    let twice = [
        "0,3.001,main,person",
        "3.1,3.002,x,",
        "6.2,3.004,main,tool",
        "9.3,3.008,x,",
        "12.4,3.016,main,tool",
    ];
    assert_eq!(longest("trigger", &twice), (1, 15031.0));
    // It starts in the background after the final answer has, by the records' steps or by their finish reasons.
    let linked = ["0,1.001,main,person,1,3,", "1.2,9.002,x,tool,2,3,1", "1.1,2.004,main,tool,3,3,1"];
    assert_eq!(longest("trigger,session_step,session_steps,after_steps", &linked), (1, 3005.0));
    let finished = ["0,1.001,main,tool_calls", "1.2,9.002,x,stop", "1.1,2.004,main,stop"];
    assert_eq!(longest("finish_reason", &finished), (1, 3005.0));
}

#[test]
fn an_agent_s_turnaround_that_the_run_cuts_is_in_no_percentile() {
    let log = "session_id,trigger,session_step,session_steps,after_steps,submitted_s,latency_s,status
a,person,1,2,,0,1.001,ok
a,tool,2,2,1,2.1,2.002,ok
b,person,1,2,,3.2,1.004,ok
";
    let report = report(log, "--slo turnaround=1m");
    assert_eq!(
        (turnarounds(&report), &report["sessions"]["turnarounds"]["partial"]),
        ((1, 3003.0), &json!(1))
    );
}

#[test]
fn sessions_that_were_not_played_whole_cannot_pass() {
    let (place, mock) = (crate::agents::growing_sessions(&[2, 5, 4]), crate::agents::small_server());
    let flags = format!("--url {} --trace trace.json --warmup 0 --overlong skip --slo ttft=1m", mock.url);
    let run = described(&place.output(&format!("run {flags} --require 10% --require-sessions 10% --json")));
    assert_eq!([&run["require"]["verdict"], &run["require_sessions"]["verdict"]], ["pass", "inconclusive"]);
    let search =
        format!("search {flags} --concurrency 1 --up-to 1 --requests 8 --require-sessions 10% --json");
    assert_eq!(described(&place.output(&search))["concurrency"]["passes"], Value::Null);
}

#[test]
fn the_sessions_that_are_drawn_for_grading_stand_for_all() {
    let (place, mock) = (Place::new(), Mock::healthy());
    let flags =
        "--requests 40 --slo ttft=1m --config config.toml --quality-sample 50% --require-sessions 50%";
    place.write("config.toml", "grader-command = '/bin/cat > /dev/null; echo pass'");
    let report = place.run(&mock.url, flags);
    assert_eq!((counts(&report)[0], figure(&report, "session_attainment")), (40, 1.0));
    assert_eq!(report["require_sessions"]["verdict"], "pass");
}

#[test]
fn a_person_s_messages_are_found_by_turns_or_finish_reasons_or_left_unknown() {
    let log = |column: &str, cells: [&str; 3]| {
        let rows = ["0,2.001", "5.1,3.002", "40.2,4.004"].iter().zip(cells);
        let header = format!("conversation_id,submitted_s,latency_s,status,{column}\n");
        rows.fold(header, |all, (times, cell)| all + &format!("s,{times},ok,{cell}\n"))
    };
    for (column, cells, marked_by, whole, good_and_unjudged) in [
        ("trigger", ["user", "tool_result", "user"], "trigger", (2, 5003.0), [1, 0]),
        ("turn", ["1", "1", "2"], "turn", (2, 5003.0), [1, 0]),
        ("finish_reason", ["tool_calls", "stop", "stop"], "finish_reason", (2, 5003.0), [1, 0]),
        ("turn", ["1", "2", "3"], "nothing", (1, 9007.0), [0, 1]),
        ("finish_reason", ["stop"; 3], "finish_reason", (3, 4004.0), [1, 0]),
        ("finish_reason", ["length"; 3], "nothing", (1, 9007.0), [0, 1]),
        // The third request may follow a person or a tool.
        ("finish_reason", ["tool_calls", "", "stop"], "finish_reason", (1, 9007.0), [0, 1]),
        ("trigger", ["user", "tool", "webhook"], "trigger", (1, 9007.0), [0, 1]),
        ("trigger", ["user", "tool", ""], "trigger", (1, 9007.0), [0, 1]),
        ("turn", ["1", "1", "t2"], "turn", (1, 9007.0), [0, 1]),
        // The last turnaround has no final answer, so it is in no percentile.
        ("finish_reason", ["stop", "stop", "tool_calls"], "finish_reason", (2, 3002.0), [1, 0]),
    ] {
        let report = report(&log(column, cells), "--slo turnaround=6s");
        assert_eq!(report["sessions"]["turnarounds"]["marked_by"], marked_by);
        let [_, good, _, unjudged, _] = counts(&report);
        assert_eq!((turnarounds(&report), [good, unjudged]), (whole, good_and_unjudged), "{cells:?}");
        assert_eq!(report["sessions"]["turnarounds"]["latency_ms"]["upper_bounds"], unjudged, "{cells:?}");
    }
    // Whatever the third follows, the first two take 5.003 s.
    assert_eq!(counts(&report(&log("trigger", ["user", "tool", ""]), "--slo turnaround=5s"))[..3], [1, 0, 1]);
    let unmarked = log("note", [""; 3]);
    assert_eq!(counts(&report(&unmarked, "--slo turnaround=10s"))[..3], [1, 1, 0]);
    assert_eq!(counts(&report(&unmarked, "--slo turnaround=4s"))[..3], [1, 0, 1]);
}

#[test]
fn parents_join_rows_into_sessions_and_a_row_with_none_stands_alone() {
    let log = |header: &str, ids: [&str; 4]| {
        let rows = ids.iter().zip(["0,1.001", "2.1,2.002", "2.2,3.004", "9.3,1.008"]);
        rows.fold(format!("{header},submitted_s,latency_s\n"), |all, (ids, times)| {
            all + &format!("{ids},{times}\n")
        })
    };
    for (header, ids, sessions) in [
        ("task_id,parent_id", ["p,", "q,p", "r,p", "s,"], json!(2)),
        ("session_id,parent_session_id", ["p,-1", "q,p", "r,q", "s,-1"], json!(2)),
        ("session_id,parent_session_id", ["p,r", "q,p", "r,q", "s,s"], json!(2)),
        ("会话ID,note", ["p,", "p,", "p,", ","], json!(2)),
        ("task_id,parent_id", ["p,span", "q,span", "r,other", "s,"], Value::Null),
    ] {
        let report = report(&log(header, ids), "--slo e2e=1m");
        assert_eq!(report["sessions"]["entered"], sessions, "{ids:?}");
        // The second and the third run side by side.
        assert!(sessions.is_null() || turnarounds(&report) == (2, 4005.0), "{ids:?}");
    }
}

/// Sessions of two requests, of which every `nth` has a late second request.
fn many(sessions: u32, nth: u32, status: &str) -> String {
    let rows = (1..=sessions).map(|at| {
        let ttft = if at % nth == 0 { 1.507 } else { 0.103 };
        format!("s{at},{at}.011,0.101,0.2,ok\ns{at},{at}.523,{ttft},1.6,ok\n")
    });
    format!("session_id,submitted_s,ttft_s,latency_s,{status}\n{}", rows.collect::<String>())
}

#[test]
fn a_share_of_sessions_is_required_at_95_percent_confidence() {
    let verdict = |log: &str, flags: &str| {
        let (report, code) = judged(log, &format!("--slo ttft=1s --require-sessions 95% {flags}"));
        (report["require_sessions"]["verdict"].as_str().unwrap().to_owned(), code, report)
    };
    // With no miss the bound is 0.05^(1/n), which first reaches 95% at 59.
    let (passed, code, report) = verdict(&many(59, 99, "status"), "");
    assert_eq!((&*passed, code), ("pass", 0));
    assert!((report["sessions"]["lower"].as_f64().unwrap() - 0.05f64.powf(1.0 / 59.0)).abs() < 1e-9);
    let (open, code, report) = verdict(&many(58, 99, "status"), "");
    assert_eq!((&*open, code, &report["require_sessions"]["more_tasks"]), ("inconclusive", 1, &json!(1)));

    // 90% of the requests are good, and 80% of the sessions.
    let (failed, code, report) = verdict(&many(100, 5, "status"), "--require 80%");
    assert_eq!((&*failed, code, &report["require"]["verdict"]), ("fail", 1, &json!("pass")));
    // A log with no outcomes may have lost its failures.
    let (survivors, code, report) = verdict(&many(80, 99, "note"), "");
    assert_eq!((&*survivors, code, &report["sessions"]["lower"]), ("inconclusive", 1, &Value::Null));
}

#[test]
fn a_turnaround_binds_require_too() {
    let (report, code) = judged(&many(80, 99, "status"), "--slo turnaround=1s --require 90%");
    assert_eq!([&report["require"]["verdict"], &report["require_sessions"]["verdict"]], ["pass", "fail"]);
    assert_eq!(code, 1);
}

/// TTFT is 101 ms, and 1 ms more for each 10 uncached tokens. The third request lost its cache.
pub(crate) fn cached(third: &str) -> String {
    format!(
        "session_id,submitted_s,ttft_s,latency_s,status,input_tokens,cached_tokens
s,0,0.201,1,ok,1000,0
s,2.013,0.201,1,ok,2000,1000
s,4.027,0.401,1,ok,3000,{third}
s,6.039,0.201,1,ok,4000,3000
"
    )
}

#[test]
fn the_hit_share_stands_beside_the_ideal_with_what_the_difference_cost() {
    let report = report(&cached("0"), "");
    assert_eq!(report["figures"]["cache_hit_share"], json!({"value": 0.4, "evidence": "measured"}));
    assert_eq!(report["figures"]["ideal_cache_hit_share"], json!({"value": 0.6, "evidence": "estimated"}));
    let cache = &report["cache"];
    assert_eq!(cache["lost_tokens"]["value"], 2000.0);
    assert!((cache["lost_prefill_seconds"]["value"].as_f64().unwrap() - 0.2).abs() < 1e-9);
    assert_eq!(["hit", "miss"].map(|key| &cache["ttft_ms"][key]["p50"]), [201.0, 301.0]);
    let group = |it: &Value| json!([it["from_tokens"], it["to_tokens"], it["ttft_ms"]["all"]["count"]]);
    let groups: Value = cache["by_context"].as_array().unwrap().iter().map(group).collect();
    assert_eq!(groups, json!([[1000, 2000, 1], [2000, 4000, 2], [4000, 8000, 1]]));
}

#[test]
fn cached_tokens_that_are_not_reported_are_unknown() {
    for third in ["", "3001"] {
        let some = report(&cached(third), "");
        assert_eq!(
            some["figures"]["cache_hit_share"],
            json!({"value": 0.4, "at_most": 0.7, "evidence": "measured"})
        );
        assert_eq!(["value", "at_most"].map(|key| &some["cache"]["lost_tokens"][key]), [0.0, 2000.0]);
    }
    let none = report(&cached("0"), "--map ignore=cached_tokens");
    let unknown = json!({"value": null, "evidence": "unknown"});
    assert_eq!([&none["figures"]["cache_hit_share"], &none["cache"]["lost_tokens"]], [&unknown; 2]);
    assert_eq!(figure(&none, "ideal_cache_hit_share"), 0.6);
}

/// What a command prints, on one line.
fn printed(place: &Place, arguments: &str) -> String {
    String::from_utf8(place.output(arguments).stdout)
        .unwrap()
        .split_whitespace()
        .collect::<Vec<_>>()
        .join(" ")
}

#[test]
fn a_report_is_headlined_by_its_sessions_unless_requests_decide() {
    let place = Place::new();
    place.write("agents", AGENTS);
    place.write("cached", cached("0"));
    let failed = printed(&place, "report agents --slo ttft=1s,turnaround=5s --require-sessions 95% --full");
    assert!(failed.starts_with("FAIL 25.0% of sessions met the SLO; 95% is required."), "{failed}");
    // Of a's 63.3 s, the first turnaround's requests cover 0 to 8.2 s and 20.1 to 21.2 s, and a6 the last 3.3 s.
    let timeline = "a 6 0 8.40 0–64 [~~~~.....~~.................==]";
    assert_mentions(
        &failed,
        &["3 sessions missed", "1 had a turnaround over 5s", "8.40 s at most", timeline],
    );
    assert!(
        printed(&place, "report agents --slo ttft=1s")
            .starts_with("50.0% of sessions met the SLO, and 81.8%")
    );
    let by_requests = printed(&place, "report agents --slo ttft=1s --require 99.9% --require-sessions 1%");
    assert!(by_requests.starts_with("FAIL 81.8% of requests"), "{by_requests}");
    assert_mentions(&by_requests, &["1% is required: PASS"]);
    let cache = printed(&place, "report cached");
    assert_mentions(
        &cache,
        &["40.0% of input tokens", "60.0% (estimated)", "2,000 tokens", "an estimated 0.200 s"],
    );
}

#[test]
fn the_page_the_markdown_and_the_workbook_show_the_worst_sessions() {
    let place = Place::new();
    place.write("agents", AGENTS.replace(",b,", ",=<b>,"));
    place.output("report agents --slo ttft=1s,turnaround=5s --html a.html --md a.md --xlsx a.xlsx");
    let [page, markdown] = ["a.html", "a.md"].map(|name| std::fs::read_to_string(place.path(name)).unwrap());
    // Five of a's requests are in its slow turnaround, b and d each have a miss, and the other four are good.
    let bars = ["late", "missed", "good"]
        .map(|kind| page.matches(&format!("<rect class=\"bar span {kind}\"")).count());
    assert_eq!(bars, [5, 2, 4]);
    assert_mentions(&page, &["Sessions met", "1 of 4 sessions met the SLO"]);
    assert!(!page.contains("=<b>"));
    assert_mentions(&markdown, &["| a | 6 | 0 | 8.40 |", "| =&lt;b&gt; | 2 | 1 | 4.70 |"]);

    let mut book = zip::ZipArchive::new(std::fs::File::open(place.path("a.xlsx")).unwrap()).unwrap();
    let texts = std::io::read_to_string(book.by_name("xl/sharedStrings.xml").unwrap()).unwrap();
    assert_mentions(&texts, &["Worst sessions", "<t>=&lt;b&gt;</t>", "<t>4.70</t>"]);
}

#[test]
fn other_tools_logs_have_sessions_where_an_id_repeats() {
    let aiperf = |ids: [[&str; 2]; 3]| {
        let record = |(at, [own, root]): (u64, [&str; 2])| {
            let start = 1_800_000_000_000_000_000 + at * 2_000_000_000;
            let metadata = json!({
                "session_num": at, "x_request_id": format!("r{at}"), "x_correlation_id": own, "root_correlation_id": root,
                "conversation_id": "replayed", "request_start_ns": start, "request_end_ns": start + 500_000_000,
            });
            json!({"metadata": metadata, "metrics": {"request_latency": {"value": 500, "unit": "ms"}}})
                .to_string()
                + "\n"
        };
        report(&(0..).zip(ids).map(record).collect::<String>(), "--slo e2e=1s")
    };
    let tree = aiperf([["a", "a"], ["child", "a"], ["b", "b"]]);
    assert_eq!((counts(&tree)[0], turnarounds(&tree)), (2, (2, 1000.0)));
    assert_eq!(aiperf([["a", "a"], ["b", "b"], ["c", "c"]])["sessions"], Value::Null);

    let guidellm = [(0, "a"), (2, "a"), (4, "b")].map(|(at, id)| {
        json!({"request_id": at, "request_start_time": at + 9, "request_end_time": at + 10, "info": {"conversation_id": id, "agent_id": "default"}})
    });
    let guidellm = json!({"metadata": {"guidellm_version": "0.8.1"}, "benchmarks": [{"requests": {"successful": guidellm}}]});
    let inference_perf = [(0, "a"), (2, "a"), (4, "b")].map(|(at, id)| {
        json!({"start_time": at + 9, "end_time": at + 10, "request": "{}", "response": "", "info": {}, "error": null, "session_id": id})
    });
    let genai_perf = [(0u64, "a"), (2, "a"), (4, "b")].map(|(at, id)| {
        let [start, end] = [at + 9, at + 10].map(|second| second * 1_000_000_000);
        json!({"timestamp": start, "request_inputs": {"session_id": id}, "response_timestamps": [end], "response_outputs": [{"text_output": "x"}]})
    });
    let genai_perf = json!({"experiments": [{"requests": genai_perf}], "service_kind": "triton"});
    let logs =
        [(guidellm, "guidellm"), (json!(inference_perf), "inference-perf"), (genai_perf, "genai-perf")];
    for (log, tool) in logs {
        let report = report(&log.to_string(), "--slo e2e=2s");
        assert_eq!((&report["log"]["format"], turnarounds(&report)), (&json!(tool), (2, 2000.0)));
    }
}

#[test]
fn the_exported_table_reads_back_to_the_same_sessions() {
    let (place, mock) = (Place::new(), Mock::caching());
    place.run(&mock.url, "--turns 3 --requests 8 --concurrency 2 --slo ttft=1m,turnaround=1m");
    place.write("agents", AGENTS);
    place.write("cached", cached("0"));
    place.write(
        "calls",
        "session_id,submitted_s,latency_s,finish_reason\ns,0,1.1,tool_calls\ns,2,1.2,stop\ns,9,1.3,stop\n",
    );
    for source in
        ["out", "agents --slo ttft=1s,turnaround=5s --window 1s..25s", "cached", "calls --slo turnaround=3s"]
    {
        let mut original = place.json(&format!("report {source} --csv table.csv"));
        let mut again = place.json("report table.csv");
        // The table's times count from the window's start.
        for report in [&mut original, &mut again] {
            for session in report["sessions"]["worst"].as_array_mut().unwrap() {
                (session["start_s"], session["end_s"]) = (Value::Null, Value::Null);
            }
        }
        for part in ["/sessions", "/cache", "/figures/session_attainment", "/figures/ideal_cache_hit_share"] {
            assert_eq!(original.pointer(part), again.pointer(part), "{source}: {part}");
        }
    }
}

/// The second turn of each conversation fails once more than two are open.
fn crowded() -> Mock {
    let open = std::sync::Mutex::new(std::collections::HashSet::new());
    Mock::new(move |request, wire| {
        let is_first = request.body["messages"].as_array().unwrap().len() == 1;
        let mut open = open.lock().unwrap();
        let is_crowded = open.len() > 2;
        if is_first {
            open.insert(request.prompt().to_owned())
        } else {
            open.remove(request.prompt())
        };
        drop(open);
        if is_crowded && !is_first {
            wire.refuse("500 Internal Server Error", "crowded")
        } else {
            wire.answer(request)
        }
    })
}

#[test]
fn a_search_and_a_sweep_find_the_most_agents_that_meet_the_share() {
    let (place, mock) = (Place::new(), crowded());
    let flags = format!(
        "--url {} --turns 2 --think-time 30ms --requests 48 --warmup 0 --output-tokens 2 --slo ttft=1m --require-sessions 80%",
        mock.url
    );
    let search = place.json(&format!("search {flags} --concurrency 2 --up-to 4 --out search"));
    assert_eq!(["passes", "fails"].map(|key| &search["concurrency"][key]), [2.0, 3.0]);
    assert_eq!((&search["require"], &search["require_sessions"]), (&Value::Null, &json!(0.8)));
    assert_eq!(search["trials"][0]["sessions"]["good"], 24);
    assert_mentions(search["failure"]["reason"].as_str().unwrap(), &["24 sessions"]);
    assert_eq!(place.json("verify search/report.json")["verified"], true);
    // No 48 requests can confirm 99%.
    assert_eq!(place.json("report search --require 99%")["concurrency"]["confirmed"], false);

    let sweep = place.json(&format!("sweep {flags} --concurrency 2,8 --keep-going --out sweep"));
    assert_eq!((&sweep["highest_required"], &sweep["stages"][1]["require"]), (&json!(2.0), &json!("fail")));
    assert_eq!(place.json("verify sweep/report.json")["verified"], true);
    for study in ["search", "sweep"] {
        let text = String::from_utf8(place.output(&format!("report {study}")).stdout).unwrap();
        let text = Vec::from_iter(text.split_whitespace()).join(" ");
        assert_mentions(&text, &["Of the sessions, 100.0% met the SLO.", "good output sessions met"]);
    }
    let run = "sweep/01-concurrency-2";
    assert_eq!(figure(&place.json(&format!("compare {run} {run}"))["b"], "session_attainment"), 1.0);
}

#[test]
fn a_run_of_single_requests_has_sessions_only_if_they_are_asked_about() {
    let (place, mock) = (Place::new(), Mock::healthy());
    assert_eq!(place.run(&mock.url, "--requests 6")["sessions"], Value::Null);
    let asked = place.json("report out --require-sessions 50%");
    assert_eq!(counts(&asked), [6, 6, 0, 0, 0]);
    assert!(!findings(&asked).contains(&"no_sessions"));
}
