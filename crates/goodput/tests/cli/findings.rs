//! Every finding, raised by the situation that it warns of.
//!
//! Nearly all of these read files, so no figure depends on the machine. Each subject has a healthy input that
//! raises nothing, and each test changes one thing in it.

mod autoscalers;
mod binding;
mod comparisons;
mod corruption;
mod fleets;
mod logs;
mod manifests;
mod mishaps;
mod payloads;
mod production;
mod rankings;
mod replies;
mod runs;
mod servers;
mod sessions;
mod shards;
mod stored_run;
mod studies;
mod tool_logs;
mod watching;
mod workloads;

use std::collections::BTreeSet;
use std::path::Path;

use serde_json::Value;

use crate::Place;

/// The JSON of a command whose verdict may be against.
#[track_caller]
fn outcome(place: &Place, arguments: &str) -> Value {
    let output = place.output(&format!("{arguments} --json"));
    assert!(matches!(output.status.code(), Some(0 | 1)), "{}", String::from_utf8_lossy(&output.stderr));
    crate::schema::described(&output)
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

/// The codes that a file's statements give to `assert_raised`. A call in a branch or a loop might never be
/// made, so only those at the top level of a `#[test]` function count, and none in a test that has another
/// attribute.
fn codes_asserted_in(source: &str) -> Vec<&str> {
    let mut codes = Vec::new();
    for item in source.split("\n}\n") {
        let attributes: Vec<_> = item.lines().filter(|line| line.starts_with("#[")).collect();
        if attributes != ["#[test]"] {
            continue;
        }
        for call in item.split("\n    assert_raised(").skip(1) {
            let literal = call.trim_start().strip_prefix('"').and_then(|rest| rest.split_once('"'));
            codes.extend(literal.map(|(code, _)| code));
        }
    }
    codes
}

#[test]
fn every_finding_is_raised_by_a_test() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cli/findings");
    let modules = include_str!("findings.rs").lines().filter_map(|line| line.strip_prefix("mod "));
    let sources: Vec<_> =
        modules.map(|name| std::fs::read_to_string(folder.join(name.replace(';', ".rs"))).unwrap()).collect();
    let asserted: BTreeSet<_> = sources.iter().flat_map(|source| codes_asserted_in(source)).collect();
    let untested: Vec<_> =
        words::Code::ALL.iter().map(|code| code.as_str()).filter(|code| !asserted.contains(code)).collect();
    assert!(untested.is_empty(), "add a test in {} that raises each of {untested:?}", folder.display());
}

#[test]
fn a_code_counts_as_tested_only_where_a_running_test_asserts_that_it_is_raised() {
    let lines = [
        "#[test]\nfn runs() {",
        "    assert_raised(\"plain\", &report, &[]);",
        "    assert_raised(\n        \"wrapped\",\n        &report,\n    );",
        "    assert_absent(\"absent\", &report);",
        "    // assert_raised(\"comment\", &report, &[]);",
        "    if false {\n        assert_raised(\"branch\", &report, &[]);\n    }",
        "}\n#[test]\n#[ignore]\nfn ignored() {",
        "    assert_raised(\"ignored\", &report, &[]);",
        "}\nfn helper() {",
        "    assert_raised(\"helper\", &report, &[]);",
        "}\n",
    ];
    assert_eq!(codes_asserted_in(&lines.join("\n")), ["plain", "wrapped"]);
}
