//! The replica's metrics, under a real server's names and with that server's quirks.

use std::fmt::Write;

use fleet::Gauges;
use ledger::Buckets;

/// vLLM's lowest bound on queue time is 0.3 s too.
const COARSE: [f64; 12] = [0.3, 0.5, 0.8, 1.0, 1.5, 2.0, 2.5, 5.0, 10.0, 20.0, 60.0, 240.0];
const FINE: [f64; 16] =
    [0.005, 0.01, 0.02, 0.04, 0.06, 0.08, 0.1, 0.25, 0.5, 0.75, 1.0, 2.5, 5.0, 10.0, 40.0, 160.0];

/// The server whose metric names are imitated.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
// rename: MetricNames
pub enum Names {
    Vllm,
    Jetstream,
}

/// The replica's counters and histograms since it started.
pub(crate) struct Totals {
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub requests: u64,
    pub queue: Buckets,
    pub prefill: Buckets,
    pub decode: Buckets,
    pub ttft: Buckets,
    pub tpot: Buckets,
}

impl Default for Totals {
    fn default() -> Self {
        let [queue, prefill, decode, ttft, tpot] =
            [&COARSE[..], &FINE, &COARSE, &FINE, &FINE].map(Buckets::new);
        Self { input_tokens: 0, output_tokens: 0, requests: 0, queue, prefill, decode, ttft, tpot }
    }
}

impl Totals {
    pub fn text(&self, names: Names, gauges: Gauges, model: &str) -> String {
        let [input, output, requests] =
            [self.input_tokens, self.output_tokens, self.requests].map(|count| count as f64);
        let (prefix, values, histograms) = match names {
            Names::Vllm => (
                "vllm:",
                vec![
                    ("num_requests_waiting", f64::from(gauges.waiting)),
                    ("num_requests_running", gauges.running.into()),
                    ("kv_cache_usage_perc", gauges.kv_used),
                    ("num_preemptions_total", gauges.preemptions as f64),
                    ("prompt_tokens_total", input),
                    ("generation_tokens_total", output),
                    ("request_success_total", requests),
                ],
                vec![
                    ("request_queue_time_seconds", &self.queue),
                    ("request_prefill_time_seconds", &self.prefill),
                    ("request_decode_time_seconds", &self.decode),
                    ("time_to_first_token_seconds", &self.ttft),
                    ("request_time_per_output_token_seconds", &self.tpot),
                ],
            ),
            Names::Jetstream => (
                "jetstream_",
                vec![
                    ("prefill_backlog_size", f64::from(gauges.waiting)),
                    ("slots_used_percentage", gauges.slots_used),
                    ("request_success_count_total", requests),
                    ("request_input_length_sum", input),
                    ("request_output_length_sum", output + requests),
                    ("request_output_length_count", requests),
                ],
                vec![
                    ("queue_duration", &self.queue),
                    ("time_to_first_token", &self.prefill),
                    ("time_per_output_token", &self.tpot),
                ],
            ),
        };
        let model = model.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n");
        let labels = format!("model_name=\"{model}\"");
        let mut text = String::new();
        for (name, value) in values {
            let kind = if name.ends_with("_total") { "counter" } else { "gauge" };
            let _ = writeln!(text, "# TYPE {prefix}{name} {kind}\n{prefix}{name}{{{labels}}} {value}");
        }
        for (name, Buckets { count, sum, buckets }) in histograms {
            let _ = writeln!(text, "# TYPE {prefix}{name} histogram");
            let finite = buckets.iter().map(|(bound, within)| (bound.to_string(), within));
            for (bound, within) in finite.chain([("+Inf".into(), count)]) {
                let _ = writeln!(text, "{prefix}{name}_bucket{{{labels},le=\"{bound}\"}} {within}");
            }
            let _ = writeln!(text, "{prefix}{name}_sum{{{labels}}} {sum}");
            let _ = writeln!(text, "{prefix}{name}_count{{{labels}}} {count}");
        }
        text
    }
}
