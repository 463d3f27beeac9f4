//! Summaries printed as lines of `name: value`: MLPerf LoadGen's, and those of vLLM's and SGLang's benchmarks.

use std::collections::HashMap;

use ledger::{Arrival, Metric, Nanos, Pattern, Quantity, Slo, Stat};
use words::{finding, phrase};

use super::{Draft, pick, stat_key};
use crate::table::simplified;
use crate::{Imported, Input, Reader, Result};

const MLPERF: &str = "MLPerf Results Summary";
const SERVING: &str = "Serving Benchmark Result";

pub(crate) fn is_summary(head: &str) -> bool {
    head.contains(MLPERF) || head.contains(SERVING)
}

/// The first value of each name in a summary, under the `simplified` name.
struct Lines<'a>(HashMap<String, &'a str>);

impl<'a> Lines<'a> {
    fn new(text: &'a str) -> Self {
        let pairs = text.lines().rev().filter_map(|line| line.split_once(':'));
        Self(pairs.map(|(name, value)| (simplified(name), value.trim())).collect())
    }

    fn text(&self, name: &str) -> Option<&'a str> {
        self.0.get(&simplified(name)).copied()
    }

    fn number(&self, names: &[&str]) -> Option<f64> {
        names.iter().find_map(|name| self.text(name)?.parse().ok())
    }
}

pub(crate) fn read(_: &mut Reader, file: &Input) -> Result<Imported> {
    let text = file.whole_text()?;
    let title = if text.contains(MLPERF) { MLPERF } else { SERVING };
    let runs: Vec<_> = text.split(title).skip(1).map(Lines::new).collect();
    let lines = pick(file, &runs, |lines| {
        lines.text("Benchmark duration (s)").map(|seconds| format!("of {seconds} s")).unwrap_or_default()
    })?;
    let draft = if title == MLPERF { mlperf(lines) } else { serving(lines) };
    draft.finish_summary(file, phrase::has_no_records())
}

fn mlperf(lines: &Lines) -> Draft {
    let mut draft = Draft::new("MLPerf LoadGen", None);
    draft.set_text("scenario", lines.text("Scenario"));
    if lines.text("Scenario") == Some("Server")
        && let Some(rate) = lines.number(&["target_qps"])
    {
        draft.set_pattern(Some(Pattern::Open { rate, arrival: Arrival::Poisson, max_in_flight: None }));
        let limits = [(Metric::Ttft, "ttft_latency (ns)"), (Metric::Tpot, "tpot_latency (ns)")];
        let limit = |(metric, name)| Some((metric, Nanos(lines.number(&[name])? as i64)));
        draft.log.slo = Slo::new(limits.into_iter().filter_map(limit));
    }
    if lines.text("Result is") == Some("INVALID") {
        draft.log.findings.push(finding::invalid_result());
    }
    let tokens = lines.number(&["Completed tokens per second", "Tokens per second"]);
    draft.report(Quantity::OutputRate, tokens, None);
    let samples = lines.number(&["Completed samples per second", "Samples per second"]);
    draft.report(Quantity::TaskRate, samples, None);
    for (metric, names) in [
        (Metric::Ttft, &["first token latency"][..]),
        (Metric::Tpot, &["time per output token", "time to output token"]),
        (Metric::E2e, &["latency"]),
    ] {
        draft.report_latency(metric, None, |stat| {
            let which = match stat {
                Stat::Mean | Stat::Max => stat.key().into(),
                _ => format!("{}.00 percentile", &stat.key()[1..]),
            };
            Some(names.iter().find_map(|name| lines.number(&[&format!("{which} {name} (ns)")]))? / 1e6)
        });
    }
    draft
}

fn serving(lines: &Lines) -> Draft {
    let mut draft =
        Draft::new(if lines.text("Backend").is_some() { "SGLang" } else { "vllm bench serve" }, None);
    for (quantity, name) in [
        (Quantity::Seconds, "Benchmark duration (s)"),
        (Quantity::Completed, "Successful requests"),
        (Quantity::Failed, "Failed requests"),
        (Quantity::InputTokens, "Total input tokens"),
        (Quantity::OutputTokens, "Total generated tokens"),
        (Quantity::OutputRate, "Output token throughput (tok/s)"),
        (Quantity::TotalRate, "Total token throughput (tok/s)"),
        (Quantity::TaskRate, "Request throughput (req/s)"),
        (Quantity::GoodTaskRate, "Request goodput (req/s)"),
    ] {
        draft.report(quantity, lines.number(&[name]), None);
    }
    for (metric, names) in
        [(Metric::Ttft, &["TTFT"][..]), (Metric::Tpot, &["TPOT"]), (Metric::E2e, &["E2EL", "E2E Latency"])]
    {
        draft.report_latency(metric, None, |stat| {
            let which = stat_key(stat, "mean", "median");
            names.iter().find_map(|name| lines.number(&[&format!("{which} {name} (ms)")]))
        });
    }
    draft.check_lengths(lines.number(&["Total generated tokens (retokenized)"]));
    draft
}
