//! Summaries that are described as data: where each metric lies, and in what unit.

use ledger::{Arrival, Metric, Pattern, Quantity, Stat};
use serde_json::Value;
use words::phrase;

use super::{Draft, pick};
use crate::json::{self, at};
use crate::{Imported, Input, Reader, Result};

/// The milliseconds in a latency's unit.
pub(super) const SECONDS: f64 = 1e3;
pub(super) const MILLIS: f64 = 1.0;

/// Where a tool's summary keeps its metrics. A metric has an entry for each name that the tool has given it.
pub(super) struct Layout {
    pub figures: &'static [(Quantity, &'static str)],
    /// Totals that it gives as a mean for each completed request.
    pub means: &'static [(Quantity, &'static str)],
    /// `*` in a path stands for a statistic, such as `p99`. A path without one leads to the mean.
    pub latencies: &'static [(Metric, &'static str, f64)],
    /// What it calls the mean.
    pub mean: &'static str,
}

impl Draft {
    /// Records every metric that the summary has.
    pub(super) fn report_layout(&mut self, summary: &Value, layout: &Layout) {
        self.report_all(summary, layout.figures);
        let completed = self.stated(Quantity::Completed);
        for &(quantity, path) in layout.means {
            let total = at(summary, path).as_f64().zip(completed).map(|(mean, count)| mean * count);
            self.report(quantity, total, None);
        }
        for &(metric, path, millis) in layout.latencies {
            self.report_latency(metric, None, |stat| {
                let name = if stat == Stat::Mean { layout.mean } else { stat.key() };
                let value = at(summary, &path.replace('*', name)).as_f64()?;
                (stat == Stat::Mean || path.contains('*')).then_some(value * millis)
            });
        }
    }
}

const EVALSCOPE: Layout = Layout {
    figures: &[
        (Quantity::Seconds, "Time taken for tests (s)"),
        (Quantity::Seconds, "Test Duration (s)"),
        (Quantity::Entered, "Total requests"),
        (Quantity::Entered, "Total Requests"),
        (Quantity::Completed, "Succeed requests"),
        (Quantity::Completed, "Success Requests"),
        (Quantity::Failed, "Failed requests"),
        (Quantity::Failed, "Failed Requests"),
        (Quantity::OutputRate, "Output token throughput (tok/s)"),
        (Quantity::OutputRate, "Output Throughput (tok/s)"),
        (Quantity::TotalRate, "Total token throughput (tok/s)"),
        (Quantity::TotalRate, "Total Throughput (tok/s)"),
        (Quantity::TaskRate, "Request throughput (req/s)"),
        (Quantity::TaskRate, "Req Throughput (req/s)"),
    ],
    means: &[
        (Quantity::InputTokens, "Average input tokens per request"),
        (Quantity::InputTokens, "Avg Input Tokens"),
        (Quantity::OutputTokens, "Average output tokens per request"),
        (Quantity::OutputTokens, "Avg Output Tokens"),
    ],
    latencies: &[
        (Metric::Ttft, "Average time to first token (s)", SECONDS),
        (Metric::Ttft, "TTFT (ms)", MILLIS),
        (Metric::Ttft, "Avg TTFT (ms)", MILLIS),
        (Metric::Tpot, "Average time per output token (s)", SECONDS),
        (Metric::Tpot, "TPOT (ms)", MILLIS),
        (Metric::Tpot, "Avg TPOT (ms)", MILLIS),
        (Metric::E2e, "Average latency (s)", SECONDS),
        (Metric::E2e, "Avg Latency (s)", SECONDS),
    ],
    mean: "",
};

/// `evalscope perf`: `benchmark_summary.json`.
pub(crate) fn evalscope(_: &mut Reader, file: &Input) -> Result<Imported> {
    let mut draft = Draft::new("evalscope", None);
    draft.report_layout(&json::last(file)?, &EVALSCOPE);
    draft.finish_summary(file, phrase::has_no_records())
}

const BENCHMARKER: Layout = Layout {
    figures: &[
        (Quantity::Entered, "total_requests"),
        (Quantity::Completed, "successful_requests"),
        (Quantity::Failed, "failed_requests"),
        (Quantity::InputTokens, "total_tokens_sent"),
        (Quantity::OutputTokens, "total_tokens"),
        (Quantity::OutputRate, "token_throughput_secs"),
        (Quantity::TaskRate, "request_rate"),
    ],
    means: &[],
    latencies: &[
        (Metric::Ttft, "time_to_first_token_ms/*", MILLIS),
        (Metric::Tpot, "inter_token_latency_ms/*", MILLIS),
        (Metric::E2e, "e2e_latency_ms/*", MILLIS),
    ],
    mean: "avg",
};

/// Hugging Face's inference-benchmarker: a summary for each load level, after one for the warm-up.
pub(crate) fn inference_benchmarker(_: &mut Reader, file: &Input) -> Result<Imported> {
    let report = json::last(file)?;
    let levels = json::list(&report["results"]);
    let level = match levels {
        [warmup, only] if warmup["id"] == "warmup" && file.part.is_none() => only,
        _ => pick(file, levels, |level| json::text(&level["id"]).unwrap_or_default())?,
    };
    let mut draft = Draft::new("inference-benchmarker", None);
    draft.set("model", at(&report, "config/model_name"));
    draft.set("tokenizer", at(&report, "config/tokenizer"));
    let users = json::count(at(level, "config/max_vus"));
    draft.set_pattern(match at(level, "config/rate").as_f64() {
        Some(rate) => Some(Pattern::Open { rate, arrival: Arrival::Constant, max_in_flight: users }),
        None => users.map(|concurrency| Pattern::Closed { concurrency }),
    });
    draft.report_layout(level, &BENCHMARKER);
    draft.report(Quantity::Seconds, level["duration_ms"].as_f64().map(|millis| millis / 1e3), None);
    draft.finish_summary(file, phrase::has_no_records())
}
