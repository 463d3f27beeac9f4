//! The replica's metrics, under a real server's names and with that server's quirks.

use std::fmt::Display;

use fleet::Gauges;
use ledger::Buckets;

/// The media type of Prometheus text.
pub(crate) const CONTENT_TYPE: &str = "text/plain; version=0.0.4";
/// A profile knows memory only as a share, which is given as that share of an 80 GiB GPU.
const MEMORY_MIB: f64 = 81_920.0;
/// vLLM's lowest bound on queue time is 0.3 s too.
const COARSE: [f64; 12] = [0.3, 0.5, 0.8, 1.0, 1.5, 2.0, 2.5, 5.0, 10.0, 20.0, 60.0, 240.0];
const FINE: [f64; 16] =
    [0.005, 0.01, 0.02, 0.04, 0.06, 0.08, 0.1, 0.25, 0.5, 0.75, 1.0, 2.5, 5.0, 10.0, 40.0, 160.0];

/// The server whose metric names are imitated.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MetricNames {
    Vllm,
    Jetstream,
}

/// The replica's counters and histograms since it started.
pub(crate) struct Totals {
    pub input_tokens: u64,
    pub cached_tokens: u64,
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
        Self {
            input_tokens: 0,
            cached_tokens: 0,
            output_tokens: 0,
            requests: 0,
            queue,
            prefill,
            decode,
            ttft,
            tpot,
        }
    }
}

impl Totals {
    /// `memory` is the share of it that is in use, if the profile knows that.
    pub fn text(&self, names: MetricNames, gauges: Gauges, memory: Option<f64>, model: &str) -> String {
        let model = model.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n");
        let mut out = Exposition { text: String::new(), labels: format!("model_name=\"{model}\"") };
        match names {
            MetricNames::Vllm => {
                out.value("vllm:num_requests_waiting", gauges.waiting);
                out.value("vllm:num_requests_running", gauges.running);
                out.value("vllm:kv_cache_usage_perc", gauges.kv_used);
                out.value("vllm:num_preemptions_total", gauges.preemptions);
                out.value("vllm:prompt_tokens_total", self.input_tokens);
                out.value("vllm:prefix_cache_queries_total", self.input_tokens);
                out.value("vllm:prefix_cache_hits_total", self.cached_tokens);
                out.value("vllm:generation_tokens_total", self.output_tokens);
                out.value("vllm:request_success_total", self.requests);
                out.histogram("vllm:request_queue_time_seconds", &self.queue);
                out.histogram("vllm:request_prefill_time_seconds", &self.prefill);
                out.histogram("vllm:request_decode_time_seconds", &self.decode);
                out.histogram("vllm:time_to_first_token_seconds", &self.ttft);
                out.histogram("vllm:request_time_per_output_token_seconds", &self.tpot);
            }
            MetricNames::Jetstream => {
                out.value("jetstream_prefill_backlog_size", gauges.waiting);
                out.value("jetstream_slots_used_percentage", gauges.slots_used);
                out.value("jetstream_request_success_count_total", self.requests);
                out.value("jetstream_request_input_length_sum", self.input_tokens);
                out.value("jetstream_request_output_length_sum", self.output_tokens + self.requests);
                out.value("jetstream_request_output_length_count", self.requests);
                out.histogram("jetstream_queue_duration", &self.queue);
                out.histogram("jetstream_time_to_first_token", &self.prefill);
                out.histogram("jetstream_time_per_output_token", &self.tpot);
            }
        }
        if let Some(used) = memory.map(|share| share.min(1.0) * MEMORY_MIB) {
            out.value("DCGM_FI_DEV_FB_USED", used);
            out.value("DCGM_FI_DEV_FB_FREE", MEMORY_MIB - used);
        }
        out.text
    }
}

/// Prometheus text in which every sample has the same labels.
struct Exposition {
    text: String,
    labels: String,
}

impl Exposition {
    fn value(&mut self, name: &str, value: impl Display) {
        let kind = if name.ends_with("_total") { "counter" } else { "gauge" };
        self.text += &format!("# TYPE {name} {kind}\n{name}{{{}}} {value}\n", self.labels);
    }

    fn histogram(&mut self, name: &str, Buckets { count, sum, buckets }: &Buckets) {
        let Self { text, labels } = self;
        *text += &format!("# TYPE {name} histogram\n");
        for (bound, within) in buckets {
            *text += &format!("{name}_bucket{{{labels},le=\"{bound}\"}} {within}\n");
        }
        *text += &format!("{name}_bucket{{{labels},le=\"+Inf\"}} {count}\n");
        *text += &format!("{name}_sum{{{labels}}} {sum}\n{name}_count{{{labels}}} {count}\n");
    }
}
