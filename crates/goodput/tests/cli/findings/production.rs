//! Findings about what production records cannot show, and how each binds the verdict.

use serde_json::{Value, json};

use super::{assert_absent, assert_raised, outcome};
use crate::Place;
use crate::production::records::{batch, chat, lines, litellm, span, vllm, with};

/// Enough good requests for the 90% that is required.
const COUNT: u64 = 60;

#[track_caller]
fn report(contents: &str, flags: &str) -> Value {
    let place = Place::new();
    place.write("log", contents);
    let slo = if flags.contains("--slo") { "" } else { "--slo e2e=5s" };
    outcome(&place, &format!("report log --require 90% {slo} {flags}"))
}

fn passes(report: &Value) -> bool {
    report["require"]["verdict"] == "pass"
}

/// A healthy log, whose last row is changed.
fn proxy_log(last: Value) -> String {
    lines((1..COUNT).map(|at| litellm(at, json!({}))).chain([litellm(COUNT, last)]))
}

fn spans(attributes: &Value, more: impl Fn(u64) -> Value) -> String {
    lines([batch((0..COUNT).map(|at| span(at, [1, 0], attributes.clone(), more(at))))])
}

#[test]
fn a_first_chunk_forbids_a_pass_only_on_ttft_and_only_until_the_user_vouches_for_it() {
    let log = proxy_log(json!({}));
    let (on_ttft, on_e2e) = (report(&log, "--slo ttft=1s"), report(&log, ""));
    let vouched = report(&log, "--slo ttft=1s --assume first-chunk-is-token");
    assert_raised("first_chunk_ttft", &on_ttft, &["LiteLLM"]);
    assert_raised("first_chunk_times", &on_e2e, &[]);
    assert_raised("proxy_token_counts", &on_e2e, &["LiteLLM"]);
    assert_raised("stated_of_records", &vouched, &["chunk"]);
    assert_eq!([&on_ttft, &on_e2e, &vouched].map(passes), [false, true, true]);
}

#[test]
fn an_engine_drops_its_failures_unless_the_user_knows_better() {
    let log = spans(&vllm(), |_| json!({}));
    let (bare, vouched) =
        (report(&log, "--slo ttft=1s"), report(&log, "--slo ttft=1s --assume failures-logged"));
    assert_raised("survivors_only", &bare, &["engine"]);
    assert_raised("server_side_times", &bare, &[]);
    assert_eq!([&bare, &vouched].map(passes), [false, true]);
}

#[test]
fn sampling_is_unknown_until_the_spans_or_the_user_give_it() {
    let sampled =
        |state: fn(u64) -> &'static str| spans(&chat(json!({})), |at| json!({"traceState": state(at)}));
    let silent = sampled(|_| "");
    let capacity = "--demand 10requests/s --derate 1";
    assert_raised("unknown_sampling", &report(&silent, ""), &[]);
    assert_raised("scenario_unsound", &report(&silent, capacity), &[]);
    assert_absent("scenario_unsound", &report(&silent, &format!("{capacity} --sampling 100%")));
    assert_raised("sampled_records", &report(&silent, "--sampling 10%"), &["10%"]);
    assert_raised("sampled_records", &report(&sampled(|_| "ot=th:c"), ""), &["25%"]);
    assert_raised("sampled_records", &report(&sampled(|_| "ot=th:c"), "--sampling 100%"), &["25%"]);
    assert_raised("unknown_sampling", &report(&sampled(|at| if at == 0 { "ot=th:0" } else { "" }), ""), &[]);
    assert_absent("unknown_sampling", &report(&sampled(|_| "ot=th:0"), ""));
    let uneven = report(&sampled(|at| if at % 2 == 0 { "ot=th:c" } else { "ot=th:0" }), "");
    assert_raised("uneven_sampling", &uneven, &[]);
    let reports = [&report(&silent, ""), &uneven, &report(&silent, "--sampling tail")];
    assert_eq!(reports.map(passes), [true, false, false]);
}

#[test]
fn a_cached_answer_counts_and_is_no_capacity() {
    let log = proxy_log(json!({"cache_hit": true}));
    let (all, without) = (report(&log, ""), report(&log, "--where cache_hit!=true"));
    assert_raised("proxy_cache_hits", &all, &["1"]);
    assert_raised("filtered_requests", &without, &["1"]);
    assert_absent("proxy_cache_hits", &without);
    assert_eq!([&all["tasks"]["entered"], &without["tasks"]["entered"]], [COUNT, COUNT - 1]);
}

#[test]
fn a_broken_record_may_have_been_a_miss_and_a_line_of_prose_was_not() {
    let log = proxy_log(json!({}));
    let cut = report(&log[..log.len() - 30], "");
    assert_raised("malformed_records", &cut, &["1", "60"]);
    assert_raised("malformed_records", &report(&proxy_log(json!({"endTime": 1e9})), ""), &["1"]);
    let prefixed = format!("{log}2026-12-25T14:00:00Z {}\n", &log[..100]);
    assert_raised("malformed_records", &report(&prefixed, ""), &["1"]);
    let noisy = report(
        &format!("INFO: proxy started with {{\"port\": 4000}} today\n{log}{{\"level\": \"info\"}}\n{log}"),
        "",
    );
    assert_raised("unknown_lines", &noisy, &["2"]);
    assert_raised("repeated_records", &noisy, &["60"]);
    assert_eq!((passes(&cut), passes(&noisy), &noisy["tasks"]["entered"]), (false, true, &json!(COUNT)));
}

#[test]
fn a_request_that_was_turned_away_has_only_the_span_of_its_route() {
    let route = |status: u16| {
        let attributes = json!({"http.route": "/v1/chat/completions", "http.response.status_code": status});
        spans(&chat(json!({})), |_| json!({}))
            + &lines([batch([span(99, [1, 0], attributes, json!({"kind": 2}))])])
    };
    let refused = report(&route(401), "");
    assert_raised("uncounted_failures", &refused, &["1"]);
    assert_eq!([&refused, &report(&route(200), "")].map(passes), [false, true]);
    // The same, in a trace that has another call.
    let beside_a_call = route(429).replace(&format!("{:032x}\"}}", 100), &format!("{:032x}\"}}", 1));
    let (calls, turned_away) = beside_a_call.split_once('\n').unwrap();
    let turned_away = turned_away.replace(&format!("\"{:016x}\"", 1), &format!("\"{:016x}\"", 2));
    assert!(turned_away.contains(&format!("{:032x}", 1)));
    assert_raised("uncounted_failures", &report(&format!("{calls}\n{turned_away}"), ""), &["1"]);
}

#[test]
fn a_filter_may_leave_out_failures_that_are_its_own_or_be_misspelt() {
    let log = proxy_log(json!({"status": "failure", "model": null}));
    let [chosen, with_unknown] =
        ["model=m", "model=m|"].map(|filter| report(&log, &format!("--where {filter}")));
    assert_raised("uncounted_failures", &chosen, &["1", "'model=NAME|'"]);
    assert_eq!((passes(&chosen), &with_unknown["tasks"]["entered"]), (false, &json!(COUNT)));
    let of_another = proxy_log(json!({"status": "failure", "model": "other"}));
    assert!(passes(&report(&of_another, "--where model=m")));
    assert_raised("empty_filter", &report(&log, "--where cachehit!=true"), &["cachehit"]);
    assert_absent("empty_filter", &chosen);
}

#[test]
fn two_sources_in_one_file_may_count_a_request_twice() {
    let both = report(&(proxy_log(json!({})) + &spans(&chat(json!({})), |_| json!({}))), "");
    assert_raised("mixed_sources", &both, &["LiteLLM", "OpenTelemetry"]);
    assert!(!passes(&both));
}

#[test]
fn a_request_dated_far_from_the_rest_is_named_with_the_window_that_leaves_it_out() {
    let log = proxy_log(json!({"startTime": 1.7e9, "endTime": 1.7e9 + 2.0}));
    let window = "--window 2026-12-25T14:00:01Z..2026-12-25T14:01:00Z";
    assert_raised("stray_dates", &report(&log, ""), &Vec::from_iter(window.split(' ')));
    let within = report(&log, window);
    assert_eq!((&within["tasks"]["entered"], &within["window"]["seconds"]), (&json!(59), &json!(59.0)));
    assert_absent("stray_dates", &within);
}

#[test]
fn embeddings_and_other_models_are_named() {
    let mixed =
        report(&proxy_log(json!({"call_type": "aembedding", "model": "e5", "completion_tokens": 0})), "");
    assert_raised("tokenless_requests", &mixed, &["1"]);
    assert_raised("several_models", &mixed, &["e5", "m"]);
    assert_eq!(mixed["tasks"]["good"], COUNT);
}

#[test]
fn a_file_of_a_folder_may_hold_no_records() {
    let place = Place::new();
    std::fs::create_dir(place.path("logs")).unwrap();
    place.write("logs/a.jsonl", proxy_log(json!({})));
    place.write("logs/notes.txt", "rotated daily");
    assert_raised("skipped_files", &outcome(&place, "report logs"), &["notes.txt"]);
    // A linked folder has a failure, after more prose than shows a file's format.
    std::fs::create_dir(place.path("pod")).unwrap();
    std::os::unix::fs::symlink(place.path("pod"), place.path("logs/pod")).unwrap();
    std::os::unix::fs::symlink(place.path("logs"), place.path("pod/back")).unwrap();
    let failure = litellm(9000, json!({"status": "failure"}));
    place.write("pod/0.log", format!("{}{failure}\n", "GET /health 200 OK\n".repeat(60_000)));
    assert_eq!(outcome(&place, "report logs")["tasks"]["failed"], 1);
    place.write("logs/b.jsonl.bz2", "BZh91AY&SY");
    let report = outcome(&place, "report logs --slo e2e=5s --require 90%");
    assert_raised("unread_archives", &report, &["b.jsonl.bz2"]);
    assert!(!passes(&report));
}

#[test]
fn a_profile_from_records_knows_its_range_and_its_doubts() {
    let place = Place::new();
    let apart = |more: fn(u64) -> Value| lines((0..30).map(|at| litellm(3 * at, more(at))));
    place.write("usual", apart(|_| json!({})));
    place.write("longer", apart(|_| json!({"prompt_tokens": 5000})));
    place.write("two", apart(|at| json!({"api_base": at % 2})));
    place.write("busier", lines((0..8).map(|id| litellm(0, json!({"id": id, "litellm_call_id": id})))));
    let fit = |flags: &str| outcome(&place, &format!("fit {flags} --out profile.json --force"));
    assert_absent("one_replica_assumed", &fit("two"));
    // A fit takes 1,600 requests. These must be the busy ones at the end, of which two overlap.
    place.write(
        "day",
        lines((0..3400).map(|at| litellm(if at < 1700 { 3 * at } else { 3400 + at }, json!({})))),
    );
    fit("day");
    let profile: Value = serde_json::from_slice(&std::fs::read(place.path("profile.json")).unwrap()).unwrap();
    assert_eq!(profile["measured"]["batch"], 2);
    assert_raised("one_replica_assumed", &fit("usual"), &["usual"]);
    assert!(place.error("fit usual --sampling 10% --out other.json", 2).contains("sample"));

    let against = |log: &str| outcome(&place, &format!("report {log} --profile profile.json"));
    assert_raised("within_profile", &against("usual"), &["profile.json"]);
    assert_raised("beyond_profile", &against("longer"), &["100%", "input_tokens"]);
    assert_raised("beyond_profile", &against("busier"), &["8", "1"]);
    assert_absent("beyond_profile", &against("busier --set replicas=8"));
    let simulated =
        |flags: &str| outcome(&place, &format!("simulate --profile profile.json --trace {flags}"));
    assert_raised("outside_measured_range", &simulated("longer"), &["input_tokens"]);
    assert_raised("sampled_trace", &simulated("usual --sampling 10%"), &["usual"]);
    assert_absent("sampled_trace", &simulated("usual --sampling 10% --speed 10"));
    place.write("torn", apart(|_| json!({})) + "{\"startTime\": 17\n");
    assert_raised("incomplete_trace", &simulated("torn"), &["torn"]);
    assert!(place.error("fit torn --out other.json", 2).contains("exactly once"));
    assert_raised("within_profile", &against("torn"), &["unknown"]);
    let shown = place.output("report longer --profile profile.json").stdout;
    assert!(String::from_utf8(shown).unwrap().contains("has left the range"));
}

#[test]
fn a_sample_of_the_traffic_sizes_no_fleet() {
    let place = Place::new();
    place.write("log", proxy_log(json!({})));
    place.write("profile.json", include_str!("../../../../../examples/profile.json"));
    let tune = |flags: &str| {
        let usual =
            "--profile profile.json --trace log --slo e2e=60s --require 90% --policies 1 --policy-only";
        let output = place.output(&format!("hpa tune {usual} {flags}"));
        (output.status.code(), String::from_utf8(output.stdout).unwrap())
    };
    let (code, said) = tune("--sampling 10% --out a");
    assert!(code == Some(1) && said.starts_with("INCONCLUSIVE") && !said.contains("kubectl"), "{said}");
    assert_eq!(tune("--sampling 100% --out b").0, Some(0));
}

#[test]
fn a_filter_that_leaves_out_the_failures_rules_out_a_pass() {
    let served = |at| litellm(at, json!({"model": "openai/m", "model_group": "m"}));
    let refused =
        json!({"status": "failure", "model_group": "m", "metadata": {"user_api_key_team_alias": null}});
    let untagged = with(served(COUNT + 1), json!({"metadata": {"user_api_key_team_alias": null}}));
    let place = Place::new();
    place.write("log", lines((0..COUNT).map(served).chain([litellm(COUNT, refused), untagged])));
    let chosen = |filter| outcome(&place, &format!("report log --slo e2e=5s --require 90% --where {filter}"));
    assert!(passes(&chosen("model=m")));
    let completed = chosen("outcome=completed");
    assert_raised("chosen_by_outcome", &completed, &["--by"]);
    assert!(!passes(&completed));
    for (filter, phrase) in [("model=openai/m", "asked"), ("tenant=search", "tenant")] {
        let report = chosen(filter);
        assert_raised("uncounted_failures", &report, &[phrase]);
        assert!(!passes(&report), "{filter}");
    }
}

#[test]
fn groups_beyond_the_limit_cannot_pass_together() {
    let place = Place::new();
    place.write("log", lines((0..400).map(|at| litellm(at, json!({"model": at % 2})))));
    let verdicts = |most| {
        let report =
            outcome(&place, &format!("report log --slo e2e=5s --require 90% --by model --max-groups {most}"));
        ["require", "require_groups"].map(|key| report[key]["verdict"].clone())
    };
    assert_eq!([verdicts(2), verdicts(1)], [["pass", "pass"], ["pass", "inconclusive"]]);
}
