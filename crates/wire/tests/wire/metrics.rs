//! Real servers' Prometheus text under a backlog, in our vocabulary. The expected values are read off the files.

use goodput_wire::{Rule, Vocabulary, parse_samples};
use serde_json::{Value, json};

fn read(text: &str, rules: &[&str]) -> Value {
    let vocabulary = Vocabulary::new(rules.iter().map(|rule| rule.parse().unwrap()).collect());
    json!(vocabulary.read(&parse_samples(text).unwrap()))
}

fn captured(server: &str) -> Value {
    read(
        &std::fs::read_to_string(format!(
            "{}/tests/captures/{server}/metrics-backlog.txt",
            env!("CARGO_MANIFEST_DIR")
        ))
        .unwrap(),
        &[],
    )
}

#[test]
fn vllm_and_llama_cpp_show_four_running_and_eight_waiting() {
    let [vllm, llama] = ["vllm-0.33.0", "llama.cpp-b9222"].map(captured);
    for values in [&vllm["values"], &llama["values"]] {
        assert_eq!([&values["running"], &values["waiting"]], [4.0, 8.0]);
    }
    assert_eq!(
        (&vllm["software"], &vllm["histograms"]["queue"]["buckets"][0][0]),
        (&json!("vLLM"), &json!(0.3))
    );
    assert!(
        llama["values"]["input_tokens"].is_null() && llama["values"]["uncached_input_tokens"].is_number()
    );
}

#[test]
fn misleading_jetstream_metrics_are_corrected() {
    assert_eq!(captured("jetstream-0.2.2")["values"], json!({"waiting": 8.0, "slots_used": 1.0}));
    let newer = captured("jetstream-0.3.0-acd4f5a");
    assert_eq!(
        newer["values"],
        json!({"waiting": 8.0, "slots_used": 1.0, "requests": 6.0, "input_tokens": 137.0, "output_tokens": 18.0})
    );
    assert!(newer["histograms"]["ttft"].is_null() && newer["histograms"]["prefill"]["count"] == 14.0);
}

#[test]
fn devices_are_added_up_in_our_units_and_what_is_no_number_is_unknown() {
    let text = "DCGM_FI_DEV_TOTAL_ENERGY_CONSUMPTION{gpu=\"0\"} 1500\nDCGM_FI_DEV_TOTAL_ENERGY_CONSUMPTION{gpu=\"1\"} 500\n\
        DCGM_FI_DEV_FB_USED{gpu=\"0\"} 30\nDCGM_FI_DEV_FB_FREE{gpu=\"0\"} 10\nDCGM_FI_DEV_POWER_USAGE NaN";
    assert_eq!(read(text, &[])["values"], json!({"energy_joules": 2.0, "memory_used": 0.75}));
}

#[test]
fn user_rules_override_ours() {
    let text = "vllm:num_requests_waiting 1\nq{pool=\"a\"} 5\nq{pool=\"b\"} 7\nw_sum 3000\nw_count 2\nw_bucket{le=\"2000\"} 2";
    let reading = read(text, &["waiting = q{pool=\"b\"}", "kv_used=1 - (q + 4) / 40", "queue=w/1000"]);
    assert_eq!(reading["values"], json!({"waiting": 7.0, "kv_used": 0.75}));
    assert_eq!(reading["histograms"]["queue"], json!({"count": 2.0, "sum": 3.0, "buckets": [[2.0, 2.0]]}));
    for rule in ["waiting", "depth=q", "waiting=q q", "waiting=(q", "queue=a+b", "waiting=q{a=b}"] {
        assert!(rule.parse::<Rule>().is_err(), "{rule}");
    }
}
