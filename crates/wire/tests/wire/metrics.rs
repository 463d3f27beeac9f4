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

/// A line of the metric for each set of labels, whose quotes are written as apostrophes.
fn lines(name: &str, samples: &[(&str, u32)]) -> String {
    samples
        .iter()
        .map(|(labels, value)| format!("{name}{{{}}} {value}\n", labels.replace('\'', "\"")))
        .collect()
}

#[test]
fn a_card_counts_once_however_many_instances_and_pods_repeat_it() {
    let power = [
        ("gpu='0',UUID='GPU-a',GPU_I_ID='1'", 250),
        ("gpu='0',UUID='GPU-a',GPU_I_ID='2'", 250),
        ("gpu='1',UUID='GPU-b',pod='chat'", 250),
        ("gpu='1',UUID='GPU-b',pod='search'", 250),
        ("gpu='0',UUID='GPU-c',Hostname='other'", 100),
    ];
    assert_eq!(read(&lines("DCGM_FI_DEV_POWER_USAGE", &power), &[])["values"]["power_watts"], 600.0);
    let memory = |name, [first, second]: [u32; 2]| {
        lines(
            name,
            &[
                ("gpu='0',GPU_I_ID='1',pod='a'", first),
                ("gpu='0',GPU_I_ID='1',pod='b'", first),
                ("gpu='0',GPU_I_ID='2'", second),
            ],
        )
    };
    let text = memory("DCGM_FI_DEV_FB_USED", [10, 0]) + &memory("DCGM_FI_DEV_FB_FREE", [0, 30]);
    assert_eq!(read(&text, &[])["values"]["memory_used"], 0.25);
    // Each rank has a card of its own.
    let own = lines("watts", &[("tp_rank='0'", 200), ("tp_rank='1'", 200)]);
    assert_eq!(read(&own, &["power_watts=watts"])["values"]["power_watts"], 400.0);
}

#[test]
fn a_request_counts_once_however_many_ranks_and_totals_repeat_it() {
    let ranks = [
        ("dp_rank='0',tp_rank='0',pp_rank='0',priority=''", 5),
        ("dp_rank='0',tp_rank='0',pp_rank='0',priority='9'", 5),
        ("dp_rank='0',tp_rank='0',pp_rank='1',priority=''", 4),
        ("dp_rank='1',tp_rank='2',moe_ep_rank='0',priority=''", 5),
        ("dp_rank='1',tp_rank='3',moe_ep_rank='1',priority=''", 5),
    ];
    let repeated = |name, value| lines(name, &[("tp_rank='0',le='1'", value), ("tp_rank='1',le='1'", value)]);
    let text = lines("sglang:num_running_reqs", &ranks)
        + &lines("sglang:num_queue_reqs", &[("priority='1'", 2), ("priority='2'", 1)])
        + &lines("sglang:generation_tokens_total", &[("priority=''", 70), ("priority='9'", 30)])
        + &repeated("sglang:queue_time_seconds_bucket", 3)
        + &repeated("sglang:queue_time_seconds_count", 4)
        + &repeated("sglang:queue_time_seconds_sum", 6);
    let reading = read(&text, &[]);
    assert_eq!(reading["values"], json!({"running": 10.0, "waiting": 3.0, "output_tokens": 100.0}));
    assert_eq!(reading["histograms"]["queue"], json!({"count": 4.0, "sum": 6.0, "buckets": [[1.0, 3.0]]}));
}

#[test]
fn names_with_no_prefix_are_read_and_only_a_mark_of_its_own_names_the_server() {
    for (mark, software, kv_used) in [
        ("npu_cache_usage_perc 0.5", json!("MindIE"), json!(0.5)),
        ("gpu_cache_usage_perc 0.5", json!("NIM"), json!(0.5)),
        ("", Value::Null, Value::Null),
    ] {
        let reading = read(&format!("num_requests_running 2\n{mark}"), &[]);
        assert_eq!([&reading["software"], &reading["values"]["kv_used"]], [&software, &kv_used]);
        assert_eq!(reading["values"]["running"], 2.0);
    }
}

#[test]
fn lmdeploy_s_queue_takes_in_the_requests_that_have_no_handle() {
    let reading = read("lmdeploy:num_requests_waiting 2\nlmdeploy:num_api_requests_waiting 7", &[]);
    assert_eq!((&reading["software"], &reading["values"]), (&json!("LMDeploy"), &json!({"waiting": 9.0})));
}
