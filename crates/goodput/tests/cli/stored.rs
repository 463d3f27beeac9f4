//! Files of format 1, which every later release must open to the same figures. They are never written again.

use std::path::Path;

use serde_json::Value;

use crate::{Place, assert_mentions};

fn copy(from: &Path, to: &Path) {
    for entry in from.read_dir().unwrap().map(Result::unwrap) {
        let target = to.join(entry.file_name());
        if entry.path().is_dir() {
            std::fs::create_dir(&target).map(|()| copy(&entry.path(), &target)).unwrap();
        } else {
            std::fs::copy(entry.path(), target).unwrap();
        }
    }
}

pub fn place() -> Place {
    let place = Place::new();
    copy(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/format-1"), &place.path(""));
    place
}

fn stored(place: &Place, file: &str) -> Value {
    serde_json::from_slice(&std::fs::read(place.path(file)).unwrap()).unwrap()
}

/// A later release may add keys, and reword the sentences of a scenario's assumptions.
fn assert_holds(now: &Value, then: &Value, path: &str) {
    match then {
        Value::Object(keys) => {
            keys.iter().for_each(|(key, then)| assert_holds(&now[key], then, &format!("{path}.{key}")))
        }
        Value::Array(sentences) if path == "scenario.assumptions" => {
            assert_eq!(now.as_array().unwrap().iter().filter(|it| it.is_string()).count(), sentences.len());
        }
        _ => assert_eq!(now, then, "{path}"),
    }
}

#[test]
fn a_run_a_config_and_a_worksheet_give_the_figures_that_they_gave() {
    let place = place();
    let (now, then) = (place.json("report run --config config.toml"), stored(&place, "worksheet.json"));
    for key in
        ["run", "slo", "window", "tasks", "tokens", "misses", "figures", "latency_ms", "scenario", "manifest"]
    {
        assert_holds(&now[key], &then[key], key);
    }
    assert_holds(&now["server"]["counters"], &then["server"]["counters"], "counters");
    assert!(place.output("verify worksheet.json").status.success());
    assert_eq!(place.json("merge run --out merged --slo ttft=60ms")["tasks"], then["tasks"]);
    assert_eq!(place.json("run --dry-run --config config.toml")["tasks"], 12);
}

#[test]
fn a_profile_and_a_sweep_give_the_figures_that_they_gave() {
    let place = place();
    let simulated = place.json("simulate --profile profile.json --rate 8 --arrival constant --requests 50 --input-tokens 40 --output-tokens 6");
    let now = serde_json::json!({"simulated": simulated["latency_ms"]["e2e"], "sweep": place.json("report sweep")["stages"][1]["figures"]});
    assert_holds(&now, &stored(&place, "figures.json"), "");
}

#[test]
fn the_reports_of_a_sweep_and_a_search_verify_by_their_figures() {
    let place = place();
    for study in ["sweep", "search"] {
        let verification = place.json(&format!("verify {study}"));
        assert_eq!([&verification["verified"], &verification["files_checked"]], [true, false]);
        let mut report = stored(&place, &format!("{study}/report.json"));
        place.write("apart.json", report.to_string());
        assert_mentions(&place.error("verify apart.json", 2), &["--files DIR"]);
        assert_eq!(place.json(&format!("verify apart.json --files {study}"))["verified"], true);
        report["axis"] = "rate".into();
        place.write("apart.json", report.to_string());
        assert_eq!(place.output(&format!("verify apart.json --files {study}")).status.code(), Some(1));
    }
    // It called its answer confirmed after a fresh trial, however few the requests.
    let (now, then) = (place.json("report search"), stored(&place, "search/report.json"));
    assert_eq!(now["concurrency"]["passes"], then["concurrency"]["passes"]);
    assert_eq!([&now["concurrency"]["confirmed"], &then["concurrency"]["confirmed"]], [false, true]);
}

#[test]
fn a_newer_format_asks_for_an_upgrade() {
    for (file, command) in [
        ("run/manifest.json", "report run"),
        ("run/ledger.jsonl", "report run"),
        ("run/metrics.jsonl", "report run"),
        ("sweep/study.json", "report sweep"),
        ("worksheet.json", "verify worksheet.json"),
        ("profile.json", "simulate --profile profile.json --rate 1"),
    ] {
        let place = place();
        let text = std::fs::read_to_string(place.path(file)).unwrap();
        place.write(
            file,
            text.replacen("\"format\": 1", "\"format\": 2", 1).replacen("\"format\":1", "\"format\":2", 1),
        );
        assert_mentions(&place.error(command, 2), &[file, "Upgrade goodput"]);
    }
}

#[test]
fn the_folder_that_watch_saved_is_read_whole() {
    let report = Place::new().json(&format!(
        "report {}/tests/format-1/watched --by tenant --slo e2e=5s",
        env!("CARGO_MANIFEST_DIR")
    ));
    // It is of the real proxy's spans: 14 model calls in 13 traces, of which 7 succeeded.
    assert_eq!(
        [&report["run"]["attempts"], &report["tasks"]["entered"], &report["tasks"]["good"]],
        [14, 13, 7]
    );
}
