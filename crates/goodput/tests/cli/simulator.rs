use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

use serde_json::json;

use crate::{Place, assert_mentions, bridge, findings};

/// A `goodput serve` and its URL. Dropping it kills it.
pub struct Served(Child, pub String);

impl Served {
    pub fn start(place: &Place, flags: &str) -> Self {
        let mut command = place.command(&format!("serve --port 0 --step 1ms {flags}"));
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let url = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        Self(child, url)
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

#[test]
fn a_run_against_the_simulator_is_never_called_measured() {
    for api in ["chat", "completions"] {
        let place = Place::new();
        let served = Served::start(&place, "--slots 2");
        let report = place.run(
            &served.1,
            &format!("--api {api} --concurrency 4 --requests 12 --warmup 3 --input-tokens 50"),
        );
        assert_eq!(report["tokens"], json!({"input": 600, "generated": 240, "good": 240}));
        // These requests are in no session, and share no prefix.
        let unknown = ["session_attainment", "ideal_cache_hit_share"];
        for (name, figure) in report["figures"].as_object().unwrap() {
            let evidence = if unknown.contains(&name.as_str()) { "unknown" } else { "simulated" };
            assert_eq!(figure["evidence"], evidence, "{name}");
        }
        assert!(findings(&report).contains(&"simulated"));
        assert!(!String::from_utf8(place.output("report out").stdout).unwrap().contains("measured"));
    }
}

#[test]
fn a_merged_run_is_held_to_the_servers_counters_whichever_shard_ends_last() {
    let place = Place::new();
    let served = Served::start(&place, "");
    for shard in [1, 0, 2] {
        place.run(
            &served.1,
            &format!("--requests 9 --input-tokens 10 --run-id r --shard {shard}/3 --out all/{shard}"),
        );
    }
    let counts = &place.json("merge all --out out")["server"]["counts"][0];
    assert_eq!((&counts["server"], &counts["agreement"]), (&json!(9), &json!("equal")));
}

#[test]
fn each_simulated_fault_is_seen_as_what_it_is() {
    for (fault, kind, tokens) in [
        ("reject", "http", 0),
        ("error", "http", 0),
        ("truncate", "truncated", 20),
        ("stream-error", "stream_error", 20),
        ("disconnect", "truncated", 20),
        ("hang", "timeout", 20),
    ] {
        let place = Place::new();
        let served = Served::start(&place, &format!("--faults {fault}=100%"));
        let report = place.run(&served.1, "--requests 2 --input-tokens 10 --timeout 3s");
        assert_eq!((bridge(&report)[1], &report["reasons"][0]["kind"]), (0, &json!(kind)), "{fault}");
        assert_eq!(report["tokens"]["generated"], tokens, "{fault}");
    }
}

#[test]
fn a_port_that_is_taken_is_named() {
    let place = Place::new();
    let served = Served::start(&place, "");
    let port = served.1.rsplit(':').next().unwrap();
    assert_mentions(&place.error(&format!("serve --port {port}"), 2), &[port, "another --port"]);
}

#[test]
fn under_either_server_s_names_its_counts_are_ours_and_a_sweep_finds_the_gauge_that_tracks_latency() {
    for (names, software) in [("vllm", "vLLM"), ("jetstream", "JetStream")] {
        let place = Place::new();
        let served = Served::start(&place, &format!("--slots 2 --decode-per-sequence 2ms --metrics {names}"));
        let flags = "--concurrency 2,6,16 --requests 32 --input-tokens 20 --scrape-interval 100ms --screen ttft:p50=200ms";
        let sweep = place.json(&Place::run_flags(&served.1, flags).replacen("run", "sweep", 1));
        assert_eq!(
            (&sweep["signals"]["best"], &sweep["stages"][2]["runs"][0]["limit"]),
            (&json!("waiting"), &json!("slots"))
        );
        let server = &place.json("report out/03-concurrency-16")["server"];
        let agreements: Vec<_> =
            server["counts"].as_array().unwrap().iter().map(|check| &check["agreement"]).collect();
        assert_eq!(
            (json!(agreements), &server["sources"][0]["software"]),
            // Only vLLM counts cached tokens.
            (json!(vec!["equal"; if software == "vLLM" { 4 } else { 3 }]), &json!(software))
        );
    }
}

#[test]
fn a_server_that_hangs_alone_is_blamed_neither_on_other_traffic_nor_on_the_load() {
    let place = Place::new();
    let served = Served::start(&place, "--faults hang=100%");
    let report = place.run(&served.1, "--concurrency 1 --requests 2 --timeout 500ms");
    assert_eq!(report["tasks"]["timed_out"], 2);
    assert!(report["server"].is_object() && !findings(&report).contains(&"other_traffic"), "{report}");
    let text = place.text("report out");
    assert!(text.contains("goodput inspect out --failed") && !text.contains("goodput search"), "{text}");
}
