//! Every finding, raised by the situation that it warns of.
//!
//! Nearly all of these read files, so no figure depends on the machine. Each subject has a healthy input that
//! raises nothing, and each test changes one thing in it.

mod comparisons;
mod fleets;
mod logs;
mod manifests;
mod runs;
mod servers;
mod shards;
mod stored_run;
mod studies;
mod workloads;

use serde_json::Value;

use crate::Place;

/// The JSON of a command whose verdict may be against.
#[track_caller]
fn outcome(place: &Place, arguments: &str) -> Value {
    let output = place.output(&format!("{arguments} --json"));
    assert!(matches!(output.status.code(), Some(0 | 1)), "{}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice(&output.stdout).unwrap()
}

/// A report's findings, and those for which a comparison was refused.
fn all_findings(report: &Value) -> Vec<&Value> {
    ["findings", "refusals"].iter().filter_map(|key| report[key].as_array()).flatten().collect()
}

/// Numbers are the same however they are written, as in 1,000.0 and 1000.
fn is_same_word(word: &str, other: &str) -> bool {
    let number = |text: &str| text.replace([',', '%'], "").parse::<f64>().ok();
    let is_same_number = number(word).is_some() && number(word) == number(other);
    word == other || is_same_number && word.ends_with('%') == other.ends_with('%')
}

/// The report has this finding, whose message has each of `facts` as a whole word: a number or a name.
#[track_caller]
fn assert_raised(code: &str, report: &Value, facts: &[&str]) {
    let all = all_findings(report);
    let Some(finding) = all.iter().find(|finding| finding["code"] == code) else {
        panic!("no {code} in {all:#?}");
    };
    let message = finding["message"].as_str().unwrap();
    let words: Vec<_> =
        message.split(' ').map(|word| word.trim_matches(['(', ')', ',', '.', ':', ';', '`'])).collect();
    for fact in facts {
        assert!(words.iter().any(|word| is_same_word(word, fact)), "{code} does not say {fact}: {message}");
    }
}

#[track_caller]
fn assert_absent(code: &str, report: &Value) {
    let all = all_findings(report);
    assert!(all.iter().all(|finding| finding["code"] != code), "{code} is in {all:#?}");
}

#[track_caller]
fn assert_no_findings(report: &Value) {
    assert_eq!(all_findings(report), [&Value::Null; 0]);
}
