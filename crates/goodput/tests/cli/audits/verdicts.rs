//! `--require`, outside quality verdicts, and the checklist.

use serde_json::{Value, json};

use super::{Made, PROMISE, USUAL, assert_near, made_up, with_example};
use crate::{Place, assert_mentions, findings};

fn require(tasks: u32, is_late: fn(u32) -> bool, share: &str) -> (i32, Value) {
    let place = Place::new();
    place
        .write("log", made_up(tasks, |index| Made { ttft: if is_late(index) { 3.0 } else { 0.5 }, ..USUAL }));
    let (code, report) = place.verdict(&format!("report log --require {share}"));
    (code, report["require"].clone())
}

/// 0.99 ^ 298 is 0.05004, and 0.99 ^ 299 is 0.04954.
#[test]
fn too_few_tasks_are_inconclusive_with_the_number_still_needed() {
    let (code, few) = require(33, |_| false, "99%");
    assert_eq!((code, &few["verdict"], &few["more_tasks"]), (1, &json!("inconclusive"), &json!(266)));
    assert_eq!([298, 299].map(|tasks| require(tasks, |_| false, "99%").0), [1, 0]);
}

#[test]
fn misses_in_one_run_say_less_than_as_many_spread_out() {
    let (spread, together) = (
        require(1000, |index| index % 25 == 0, "94%"),
        require(1000, |index| (500..540).contains(&index), "94%"),
    );
    assert_eq!([&spread.1["verdict"], &together.1["verdict"]], ["pass", "inconclusive"]);
    // SciPy: beta.ppf(0.05, 960, 41).
    assert_near(&spread.1["lower"], 0.9482466, 1e-6);
    assert_eq!(require(1000, |index| index % 25 == 0, "99%").1["verdict"], "fail");
}

#[test]
fn outside_verdicts_join_by_task_id_and_a_task_without_one_is_unknown() {
    let place = Place::new();
    place.write("log", made_up(4, |_| USUAL));
    place.write("graded.csv", "Request ID;Correct\nt2;no\nt0;yes\nt1;1\nt3;\nt9;yes\n");
    let report = place.json("report log --quality graded.csv");
    assert_eq!(
        report["figures"]["attainment"],
        json!({"value": 0.5, "at_most": 0.75, "evidence": "measured"})
    );
    assert_eq!(
        (&report["misses"]["quality"], &report["slo"]["scope"]),
        (&json!(1), &json!("latency and quality"))
    );
    assert!(["unjudged_tasks", "unmatched_verdicts"].iter().all(|code| findings(&report).contains(code)));

    place.write("graded.csv", "task_id,quality\nt0,pass\nt0,fail\n");
    assert_mentions(&place.error("report log --quality graded.csv", 2), &["graded.csv, row 3", "row 2"]);
    place.write("graded.csv", "task_id,score\nt0,0.8\n");
    assert_mentions(&place.error("report log --quality graded.csv", 2), &["`0.8`", "into pass or fail"]);
}

#[test]
fn the_checklist_follows_the_evidence() {
    let place = with_example();
    let statuses = |flags: &str| -> Vec<_> {
        let report = place.json(&format!("report log.csv {PROMISE} {flags}"));
        report["checklist"]
            .as_array()
            .unwrap()
            .iter()
            .map(|check| check["status"].as_str().unwrap().to_owned())
            .collect()
    };
    assert_eq!(statuses(""), ["doubtful", "missing", "doubtful", "doubtful", "satisfied", "missing"]);
    let declared = "model=m checkpoint=c precision=fp8 hardware=h devices=1 server=s tokenizer=t quality_gate=q warmup=1m concurrency=8";
    let declared: String = declared.split(' ').map(|pair| format!(" --set {pair}")).collect();
    assert_eq!(
        statuses(&format!("{declared} --replicas 8")),
        ["satisfied", "satisfied", "satisfied", "satisfied", "satisfied", "doubtful"]
    );
}

#[test]
fn the_report_is_in_chinese_on_request_and_its_json_is_not() {
    let place = with_example();
    let flags = format!("report log.csv {PROMISE} --replicas 8 --derate 0.7");
    assert_mentions(
        &place.text(&format!("{flags} --lang zh")),
        &["(Goodput) 为 372.0", "端到端延迟", "扩容估算", "2,083.2"],
    );
    assert_eq!(place.json(&format!("{flags} --lang zh")), place.json(&flags));
}
