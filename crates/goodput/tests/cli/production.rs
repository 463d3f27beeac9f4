//! Production records: each source's traps, the same result however they are stored, and their use as a trace.

mod forms;
mod gateways;
mod loops;
pub(crate) mod records;
mod spans;
mod wrappers;

use serde_json::Value;

use crate::Place;

/// The report on a log, under an SLO that the made-up requests meet.
#[track_caller]
fn report(contents: impl AsRef<[u8]>, flags: &str) -> Value {
    let place = Place::new();
    place.write("log", contents);
    place.json(&format!("report log --slo ttft=1s,e2e=5s {flags}"))
}

/// All requests, their attempts, and the input and output tokens.
fn totals(report: &Value) -> [u64; 4] {
    let Value::Object(tokens) = &report["tokens"] else { panic!("{report}") };
    [&report["tasks"]["entered"], &report["run"]["attempts"], &tokens["input"], &tokens["generated"]]
        .map(|count| count.as_u64().unwrap_or_else(|| panic!("{} {tokens:?}", report["tasks"])))
}

/// The longest TTFT and the longest end-to-end latency, in milliseconds.
fn slowest(report: &Value) -> [Option<f64>; 2] {
    ["ttft", "e2e"].map(|name| report["latency_ms"][name]["completed"]["max"].as_f64())
}

/// A capture of a real LiteLLM proxy: 15 requests, each with one fault or feature.
fn capture(name: &str) -> Vec<u8> {
    std::fs::read(format!("{}/tests/production/litellm-1.108.22{name}.gz", env!("CARGO_MANIFEST_DIR")))
        .unwrap()
}
