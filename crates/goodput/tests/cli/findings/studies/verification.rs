//! `verify` on the JSON report of a sweep or a search.

use serde_json::{Value, json};

use super::{missing, outcome, passing, search_terms, stored, stored_sweep};
use crate::{Place, assert_mentions};

fn sweep() -> Place {
    stored_sweep(&[5, 10], [passing(5), missing(10, 2)])
}

fn search() -> Place {
    let trials = [(5, "bracket", passing(5)), (10, "bracket", missing(10, 2))];
    stored(search_terms(&trials, None), "rate", &trials)
}

/// Saves the study's report as `file`.
fn save(place: &Place, flags: &str, file: &str) -> Value {
    let report = outcome(place, &format!("report study {flags}"));
    place.write(file, format!("{report:#}"));
    report
}

/// What `verify` finds wrong, which is nothing if it exits 0.
fn problems(place: &Place, arguments: &str) -> String {
    let output = place.output(&format!("verify {arguments}"));
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    match output.status.code() {
        Some(0) if text.starts_with("PASS  The JSON report is verified") && !text.contains("NOT") => {
            String::new()
        }
        Some(1) => text,
        _ => panic!("{text}"),
    }
}

fn edit(place: &Place, file: &str, from: &str, to: &str) {
    let text = std::fs::read_to_string(place.path(file)).unwrap();
    assert!(text.contains(from), "{file} has no {from}");
    place.write(file, text.replacen(from, to, 1));
}

#[test]
fn a_study_verifies_with_the_options_that_it_was_judged_by_wherever_it_is_taken() {
    let judged = "--slo ttft=2s --require 80% --window 1s..15s --set hardware=x";
    for (place, flags) in [(sweep(), format!("{judged} --screen ttft:p50=1s")), (search(), judged.into())] {
        save(&place, &flags, "ws.json");
        save(&place, "", "study/report.json");
        assert_eq!([problems(&place, "ws.json"), problems(&place, "study")], ["", ""]);
        std::fs::rename(place.path("study"), place.path("moved")).unwrap();
        assert_mentions(&problems(&place, "ws.json"), &["study/run-1/ledger.jsonl is missing"]);
        assert_eq!([problems(&place, "ws.json --files moved"), problems(&place, "moved")], ["", ""]);
    }
}

#[test]
fn a_changed_figure_or_answer_is_named() {
    for (place, pointer, value, key) in [
        (sweep(), "/fastest_passing", json!(10.0), "fastest_passing"),
        (sweep(), "/stages/1/figures/attainment/value", json!(0.99), "stages[1].figures.attainment.value"),
        (search(), "/rate/confirmed", json!(true), "rate.confirmed"),
        (search(), "/findings", json!([]), "findings"),
    ] {
        let mut report = save(&place, "", "ws.json");
        *report.pointer_mut(pointer).unwrap() = value;
        place.write("ws.json", report.to_string());
        assert_mentions(&problems(&place, "ws.json"), &[&format!("{key}: the JSON report says")]);
    }
}

#[test]
fn a_changed_or_added_file_is_named_even_if_no_figure_moves() {
    for (file, from, to) in [
        ("study/run-2/ledger.jsonl", r#""request_id":"t7""#, r#""request_id":"t8""#),
        ("study/study.json", r#""id":"study""#, r#""id":"other""#),
    ] {
        let place = sweep();
        save(&place, "", "study/report.json");
        edit(&place, file, from, to);
        assert_mentions(&problems(&place, "study"), &[&format!("{file} has changed")]);
    }
    let (place, no_scrapes) = (sweep(), "{\"format\":1,\"is_wall_clock\":false,\"sources\":[]}\n");
    place.write("study/run-1/metrics.jsonl", no_scrapes);
    save(&place, "", "ws.json");
    place.write("study/run-2/metrics.jsonl", no_scrapes);
    assert_mentions(&problems(&place, "ws.json"), &["run-2/metrics.jsonl is used now"]);
}

#[test]
fn the_original_does_not_stand_in_for_a_copy_that_lost_its_runs() {
    let place = sweep();
    std::fs::create_dir(place.path("copy")).unwrap();
    std::fs::copy(place.path("study/study.json"), place.path("copy/study.json")).unwrap();
    save(&place, "", "copy/report.json");
    assert_mentions(&problems(&place, "copy"), &["ledger.jsonl is missing"]);
    assert_mentions(&place.error("verify study", 2), &["no report.json", "goodput report study --json"]);
    assert_mentions(
        &place.error("compare copy/report.json study/run-1", 2),
        &["no longer matches", "is missing"],
    );
}
