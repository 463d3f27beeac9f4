//! llmperf: `…_individual_responses.json`, with its summary in `…_summary.json`.
//!
//! Rows have no start times. Its inter-token latency includes the first token, so TPOT is recomputed.

use ledger::{CountSource, Ending, Metric, Nanos, Outcome, Pattern, Quantity, Stat};
use serde_json::Value;
use words::phrase;

use super::{Draft, fail, input, output};
use crate::input::Input;
use crate::json::{self, Record};
use crate::{Imported, Reader, Result};

pub(crate) fn summary(_: &mut Reader, file: &Input) -> Result<Imported> {
    let summary = json::all(file)?.pop().unwrap_or_default();
    let mut draft = describe(&summary);
    for (quantity, side) in [(Quantity::InputTokens, "input"), (Quantity::OutputTokens, "output")] {
        let mean = summary[format!("results_number_{side}_tokens_mean")].as_f64();
        draft.report(
            quantity,
            mean.zip(summary["results_num_completed_requests"].as_f64()).map(|(mean, count)| mean * count),
            None,
        );
    }
    Ok(draft.finish_summary(phrase::has_no_records()))
}

pub(crate) fn records(reader: &mut Reader, file: &Input) -> Result<Imported> {
    let mut draft =
        describe(&reader.sibling(file, "individual_responses.json", "summary.json")?.unwrap_or_default());
    draft.log.holds.start_times = false;
    json::each(file, |number, value: Value| {
        let record = Record { input: file, number, value: &value };
        let length = |key| Ok(record.seconds(key)?.filter(|&length| length > Nanos::ZERO));
        let first = length("ttft_s")?;
        let mut ending = Ending {
            outcome: Outcome::Completed,
            first_token_ns: first,
            ended_ns: length("end_to_end_latency_s")?,
            input: input(record.count("number_input_tokens")?, CountSource::Tokenizer),
            // A row with no first token still counts one, which is its tokenizer's opening mark.
            output: output(
                if first.is_some() { record.count("number_output_tokens")? } else { Some(0) },
                CountSource::Tokenizer,
            ),
            http_status: json::count(&value["error_code"]).and_then(|code| code.try_into().ok()),
            ..Ending::default()
        };
        let message = json::setting(&value["error_msg"]);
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
    draft.log.configuration.set("tokenizer", Some("llmperf's fixed Llama tokenizer"));
    draft.pattern(
        json::count(&summary["num_concurrent_requests"]).map(|concurrency| Pattern::Closed { concurrency }),
    );
    draft.report_all(
        summary,
        [
            (Quantity::Entered, "results_num_requests_started"),
            (Quantity::Completed, "results_num_completed_requests"),
            (Quantity::Failed, "results_number_errors"),
            (Quantity::OutputRate, "results_mean_output_throughput_token_per_s"),
        ],
    );
    let number = |key: &str| summary[format!("results_{key}")].as_f64();
    let minutes = number("num_completed_requests")
        .zip(number("num_completed_requests_per_min"))
        .map(|(count, rate)| count / rate);
    draft.report(Quantity::Seconds, minutes.map(|minutes| minutes * 60.0), None);
    for (metric, key, habit) in [
        (Metric::Ttft, "ttft_s", None),
        (Metric::Tpot, "inter_token_latency_s", Some(phrase::includes_ttft())),
        (Metric::E2e, "end_to_end_latency_s", None),
    ] {
        draft.report_latency(metric, habit, |stat| {
            let quantiles = if matches!(stat, Stat::Mean | Stat::Max) { "" } else { "quantiles_" };
            Some(number(&format!("{key}_{quantiles}{}", stat.key()))? * 1e3)
        });
    }
    draft
}
