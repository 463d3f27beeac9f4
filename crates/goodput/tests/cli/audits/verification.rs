use serde_json::{Value, json};

use super::{EXAMPLE, PROMISE, with_example};
use crate::mock::Mock;
use crate::{Place, assert_mentions};

fn with_worksheet() -> (Place, Value) {
    let place = with_example();
    place.write("claim.txt", "throughput: 900 tokens/s\n");
    let flags = "--replicas 8 --derate 0.7 --rent 2.50/h --require 90% --claim claim.txt --map status.x=failed,task_id=task_id --set api_key=hunter22";
    let sheet = place.json(&format!("report log.csv {PROMISE} {flags}"));
    place.write("sheet.json", sheet.to_string());
    (place, sheet)
}

#[test]
fn an_untouched_worksheet_verifies_wherever_it_is_taken() {
    let (place, sheet) = with_worksheet();
    assert!(!sheet.to_string().contains("hunter22"));
    assert_eq!(place.verdict("verify sheet.json").0, 0);
    std::fs::create_dir(place.path("sent")).unwrap();
    for name in ["sheet.json", "log.csv", "claim.txt"] {
        std::fs::rename(place.path(name), place.path("sent").join(name)).unwrap();
    }
    assert_mentions(
        &place.text("verify sent/sheet.json"),
        &["PASS The JSON report is verified: every metric"],
    );
}

#[test]
fn a_changed_figure_finding_or_parameter_is_named() {
    let (place, sheet) = with_worksheet();
    for (pointer, value, key) in [
        ("/figures/goodput_tokens_per_s/value", json!(372.01), "figures.goodput_tokens_per_s.value"),
        (
            "/scenario/goodput_tokens_per_s/evidence",
            json!("measured"),
            "scenario.goodput_tokens_per_s.evidence",
        ),
        ("/findings", json!([]), "findings"),
        ("/provenance/parameters/derate/0", json!("0.9"), "scenario.derate"),
    ] {
        let mut changed = sheet.clone();
        *changed.pointer_mut(pointer).unwrap() = value;
        place.write("sheet.json", changed.to_string());
        let (code, result) = place.verdict("verify sheet.json");
        assert!(
            code == 1 && result["figures"].as_array().unwrap().iter().any(|it| it["key"] == key),
            "{key}: {result}"
        );
    }
}

#[test]
fn a_changed_or_missing_file_is_named_even_if_no_figure_moves() {
    let (place, _) = with_worksheet();
    place.write("log.csv", format!("{EXAMPLE}\n"));
    assert_mentions(
        &place.text("verify sheet.json"),
        &["FAIL The JSON report is not verified", "log.csv has changed"],
    );
    std::fs::remove_file(place.path("log.csv")).unwrap();
    assert_eq!(place.verdict("verify sheet.json").0, 1);
    assert_mentions(&place.text("verify sheet.json"), &["log.csv is missing"]);
    assert_mentions(&place.error("verify claim.txt", 2), &["not the JSON report"]);
}

#[test]
fn a_run_s_own_report_verifies_against_the_ledger_beside_it() {
    let (place, server) = (Place::new(), Mock::healthy());
    place.run(&server.url, "--requests 3");
    std::fs::rename(place.path("out"), place.path("moved")).unwrap();
    assert_eq!(place.verdict("verify moved/report.json").0, 0);
    let manifest = std::fs::read_to_string(place.path("moved/manifest.json")).unwrap();
    place.write("moved/manifest.json", manifest.replace("\"precision\": null", "\"precision\": \"bf16\""));
    assert_mentions(&place.text("verify moved"), &["manifest.json has changed", "configuration.precision"]);
}

#[test]
fn a_worksheet_that_claims_another_version_cannot_hide_a_finding_or_a_label() {
    let (place, mut sheet) = with_worksheet();
    (sheet["provenance"]["version"], sheet["findings"]) = (json!("0.0.1"), json!([]));
    place.write("sheet.json", sheet.to_string());
    assert_mentions(&place.text("verify sheet.json"), &["NOT checked", "percentiles_pass"]);
    sheet["scenario"]["goodput_tokens_per_s"].as_object_mut().unwrap().remove("evidence");
    place.write("sheet.json", sheet.to_string());
    assert_eq!(place.verdict("verify sheet.json").0, 1);
}
