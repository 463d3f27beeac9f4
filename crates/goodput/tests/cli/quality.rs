//! The quality gate, on the same requests that are timed.

use serde_json::{Value, json};

use crate::mock::Mock;
use crate::{Place, assert_mentions, bridge, figure, findings};

/// It thinks of the right double aloud, and then answers wrongly for each multiple of 4, at three times the length.
fn doubler() -> Mock {
    Mock::new(|request, wire| {
        let number = request.prompt().parse::<u32>().unwrap_or(0);
        let is_wrong = number % 4 == 0;
        wire.open()?;
        wire.delta(json!({"reasoning": format!("{} ", number * 2)}))?;
        wire.delta(json!({"content": if is_wrong { "no idea".into() } else { format!("{}.", number * 2) }}))?;
        wire.finish(Some((1, if is_wrong { 6 } else { 2 })))
    })
}

fn with_tasks(count: u32) -> Place {
    let place = Place::new().with("PATH", &std::env::var("PATH").unwrap());
    place.write(
        "tasks.csv",
        (1..=count)
            .fold("prompt,expected\n".to_owned(), |all, number| format!("{all}{number},{}\n", number * 2)),
    );
    place
}

fn run(place: &Place, flags: &str) -> Value {
    let _ = std::fs::remove_dir_all(place.path("out"));
    place.run(&doubler().url, &format!("--quality tasks.csv {flags}"))
}

#[test]
fn wrong_answers_are_generated_and_not_good_whatever_the_reasoning_held() {
    let place = with_tasks(20);
    for grader in ["", "--grader contains", "--grader number --warmup 5"] {
        let report = run(&place, grader);
        assert_eq!(report["tokens"], json!({"input": 20, "generated": 60, "good": 30}), "{grader}");
        assert_eq!(
            (bridge(&report)[6], &report["misses"]["quality"], &report["slo"]["scope"]),
            (15, &json!(5), &json!("latency and quality"))
        );
        assert_eq!(
            (&report["checklist"][3]["status"], &report["manifest"]["target"]["body"]["temperature"]),
            (&json!("satisfied"), &json!(0))
        );
    }
    assert_eq!(place.json("report out --slo e2e=1m")["misses"]["quality"], 5);
}

#[test]
fn the_tasks_the_grader_and_the_threshold_are_part_of_the_row() {
    let place = with_tasks(2);
    let row = |report: Value| report["run"]["row"].to_string();
    let mut rows = vec![row(run(&place, "")), row(run(&place, "--grader number"))];
    assert_eq!(row(run(&place, "")), rows[0]);
    let scripts = [("echo 1", ""), ("echo 1", "--threshold 0.5"), ("echo 2", "")];
    rows.extend(scripts.map(|(script, flags)| row(run_with_script(&place, script, flags))));
    place.write("tasks.csv", "prompt,expected\n1,2\n2,5\n");
    rows.push(row(run(&place, "")));
    assert_eq!(rows.iter().collect::<std::collections::HashSet<_>>().len(), 6);
}

fn run_with_script(place: &Place, script: &str, flags: &str) -> Value {
    place.write("grade.sh", script);
    place.write("config.toml", "grader-command = 'sh grade.sh'");
    run(place, &format!("--config config.toml {flags}"))
}

#[test]
fn a_command_gets_each_case_and_gives_a_verdict_or_a_score() {
    let place = with_tasks(8);
    let script = "tee -a cases | grep -q 'no idea' && echo 0.2 || echo 0.8";
    assert_eq!(
        bridge(&run_with_script(
            &place,
            script,
            "--threshold 0.8 --in-order --concurrency 1 --grader-jobs 1"
        ))[6],
        6
    );
    let first: Value =
        serde_json::from_str(std::fs::read_to_string(place.path("cases")).unwrap().lines().next().unwrap())
            .unwrap();
    assert_eq!(
        ["task_id", "prompt", "expected", "answer"].map(|key| first[key].as_str().unwrap()),
        ["t0", "1", "2", "2."]
    );
    assert_eq!(bridge(&run_with_script(&place, script, ""))[6], 0);
}

#[test]
fn a_grader_that_crashes_hangs_or_says_nothing_leaves_quality_unknown() {
    let place = with_tasks(4);
    for (script, reason) in [
        ("echo pass; echo Traceback >&2; exit 1", "Traceback"),
        ("sleep 60", "more than 2s"),
        ("true", "no pass, fail"),
    ] {
        let report = run_with_script(&place, script, "--grader-timeout 2s --grader-jobs 4");
        assert_eq!(
            report["figures"]["goodput_tokens_per_s"],
            json!({"value": null, "evidence": "unknown"}),
            "{script}"
        );
        assert_eq!(report["tasks"]["unjudged"], 4);
        assert_mentions(&report["findings"].to_string(), &["grader_failed", reason]);
    }
    let report = run_with_script(&place, "grep -q 'no idea' && exit 3; echo PASS", "");
    assert_eq!(
        report["figures"]["attainment"],
        json!({"value": 0.75, "at_most": 1.0, "evidence": "measured"})
    );
}

#[test]
fn a_graded_sample_gives_an_estimate_and_only_it_counts_toward_a_requirement() {
    let place = with_tasks(400);
    let report = run(&place, "--quality-sample 25% --require 50%");
    let grades = place.records("grade");
    let passed = grades.iter().filter(|grade| grade["verdict"] == "pass").count();
    assert!((70..130).contains(&grades.len()) && findings(&report).contains(&"sampled_quality"));
    assert!((figure(&report, "attainment") - passed as f64 / grades.len() as f64).abs() < 1e-9);
    let share_of_tokens = (2 * passed) as f64 / (2 * passed + 6 * (grades.len() - passed)) as f64;
    assert!(
        (figure(&report, "goodput_tokens_per_s") / figure(&report, "output_tokens_per_s") - share_of_tokens)
            .abs()
            < 1e-9
    );
    for name in ["attainment", "goodput_tokens_per_s", "good_output_share", "good_tasks_per_s"] {
        assert_eq!(
            (&report["figures"][name]["evidence"], report["figures"][name].get("at_most")),
            (&json!("estimated"), None),
            "{name}"
        );
    }
    assert!(report["require"]["effective_tasks"].as_f64() <= Some(grades.len() as f64));
}

/// No prompt holds its own answer, so a server that echoes passes none.
#[test]
fn the_built_in_tasks_fail_an_echo() {
    let mock = Mock::new(|request, wire| {
        wire.open()?;
        wire.delta(json!({"content": request.prompt()}))?;
        wire.finish(Some((1, 1)))
    });
    let report = Place::new().run(&mock.url, "--quality builtin");
    assert_eq!((bridge(&report)[1], &report["misses"]["quality"]), (50, &json!(50)));
}

#[test]
fn a_key_in_the_grader_s_command_stays_out_of_its_complaint() {
    let (place, mock) = (Place::new(), Mock::healthy());
    let mut run = place.command(&Place::run_flags(&mock.url, "--requests 1"));
    run.args(["--grader-command", "printf '%190s %s' --api-key sk-0123456789abcdef >&2; exit 3"])
        .output()
        .unwrap();
    let fault = place.records("grade")[0]["fault"].to_string();
    assert!(fault.contains("status 3") && fault.contains("[redacted]") && !fault.contains("sk-0"), "{fault}");
}
