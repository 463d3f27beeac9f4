//! llmperf: `…_individual_responses.json`, with its summary in `…_summary.json`.
//!
//! Rows have no start times. Its inter-token latency includes the first token, so TPOT is recomputed.

use ledger::{CountSource, Ending, Metric, Nanos, Outcome, Pattern, Quantity, Stat};
use serde_json::Value;
use words::phrase;

use super::{Draft, fail, input, output};
use crate::json::{self, Record};
use crate::{Imported, Input, Reader, Result};

/// The metrics that the tool states, and their paths in its summary.
const REPORTED: &[(Quantity, &str)] = &[
    (Quantity::Entered, "results_num_requests_started"),
    (Quantity::Completed, "results_num_completed_requests"),
    (Quantity::Failed, "results_number_errors"),
    (Quantity::OutputRate, "results_mean_output_throughput_token_per_s"),
];

pub(crate) fn summary(_: &mut Reader, file: &Input) -> Result<Imported> {
    let summary = json::last(file)?;
    let mut draft = describe(&summary);
    for (quantity, side) in [(Quantity::InputTokens, "input"), (Quantity::OutputTokens, "output")] {
        let mean = summary[format!("results_number_{side}_tokens_mean")].as_f64();
        let count = summary["results_num_completed_requests"].as_f64();
        draft.report(quantity, mean.zip(count).map(|(mean, count)| mean * count), None);
    }
    draft.finish_summary(file, phrase::has_no_records())
}

pub(crate) fn records(reader: &mut Reader, file: &Input) -> Result<Imported> {
    let mut draft = describe(&reader.sibling(file, "individual_responses.json", "summary.json")?);
    draft.log.holds.start_times = false;
    json::each_record(file, &mut |record @ Record { value, .. }| {
        let length = |key| Ok(record.seconds(key)?.filter(|&length| length > Nanos::ZERO));
        let first = length("ttft_s")?;
        // A row with no first token still counts one, which is its tokenizer's opening mark.
        let tokens = if first.is_some() { record.count("number_output_tokens")? } else { Some(0) };
        let mut ending = Ending {
            outcome: Outcome::Completed,
            first_token_ns: first,
            ended_ns: length("end_to_end_latency_s")?,
            input: input(record.count("number_input_tokens")?, CountSource::Tokenizer),
            output: output(tokens, CountSource::Tokenizer),
            http_status: json::count(&value["error_code"]).and_then(|code| code.try_into().ok()),
            ..Ending::default()
        };
        let message = json::text(&value["error_msg"]);
        if message.is_some() || !value["error_code"].is_null() {
            fail(&mut ending, &message.unwrap_or_default());
        }
        draft.add(record, None, ending).map(drop)
    })?;
    Ok(draft.finish_unverified())
}

fn describe(summary: &Value) -> Draft {
    let mut draft = Draft::new("llmperf", None);
    draft.set("model", &summary["model"]);
    draft.set_text("tokenizer", Some("llmperf's fixed Llama tokenizer"));
    let concurrency = json::count(&summary["num_concurrent_requests"]);
    draft.set_pattern(concurrency.map(|concurrency| Pattern::Closed { concurrency }));
    draft.report_all(summary, REPORTED);
    let number = |key: &str| summary[format!("results_{key}")].as_f64();
    let completed = number("num_completed_requests").zip(number("num_completed_requests_per_min"));
    draft.report(Quantity::Seconds, completed.map(|(count, per_minute)| count / per_minute * 60.0), None);
    for (metric, key, definition) in [
        (Metric::Ttft, "ttft_s", None),
        (Metric::Tpot, "inter_token_latency_s", Some(phrase::includes_ttft())),
        (Metric::E2e, "end_to_end_latency_s", None),
    ] {
        draft.report_latency(metric, definition, |stat| {
            let quantiles = if matches!(stat, Stat::Mean | Stat::Max) { "" } else { "quantiles_" };
            Some(number(&format!("{key}_{quantiles}{}", stat.key()))? * 1e3)
        });
    }
    draft
}
