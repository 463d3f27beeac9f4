//! genai-bench: one JSON file a load level, with its summary beside its records. The records have no start times.

use ledger::{CountSource, Ending, Metric, Nanos, Outcome, OutputTokens, Pattern, Quantity};
use serde_json::Value;
use words::phrase;

use super::summary::{Layout, MILLIS, SECONDS};
use super::{Draft, fail, input, output};
use crate::json::{self, Record};
use crate::{Imported, Input, Reader, Result};

const IN_SECONDS: Layout = Layout {
    figures: &[
        (Quantity::Seconds, "run_duration"),
        (Quantity::Entered, "num_requests"),
        (Quantity::Completed, "num_completed_requests"),
        (Quantity::Failed, "num_error_requests"),
        (Quantity::OutputRate, "mean_output_throughput_tokens_per_s"),
        (Quantity::TaskRate, "requests_per_second"),
    ],
    means: &[],
    latencies: &[
        (Metric::Ttft, "stats/ttft/*", SECONDS),
        (Metric::Tpot, "stats/tpot/*", SECONDS),
        (Metric::E2e, "stats/e2e_latency/*", SECONDS),
    ],
    mean: "mean",
};
/// `--metrics-time-unit ms` changes the latencies, and not the duration.
const IN_MILLIS: Layout = Layout {
    latencies: &[
        (Metric::Ttft, "stats/ttft/*", MILLIS),
        (Metric::Tpot, "stats/tpot/*", MILLIS),
        (Metric::E2e, "stats/e2e_latency/*", MILLIS),
    ],
    ..IN_SECONDS
};

pub(crate) fn read(_: &mut Reader, file: &Input) -> Result<Imported> {
    let report = json::last(file)?;
    let is_in_millis = match &report["_time_unit"] {
        unit if unit.is_null() || unit == "s" => false,
        unit if unit == "ms" => true,
        unit => {
            return Err(file.error(format!(
                "`_time_unit` is {unit}, and not s or ms. Give the file as the tool wrote it"
            )));
        }
    };
    let summary = &report["aggregated_metrics"];
    let mut draft = Draft::new("genai-bench", None);
    draft.set_pattern(
        json::count(&summary["num_concurrency"]).map(|concurrency| Pattern::Closed { concurrency }),
    );
    draft.report_layout(summary, if is_in_millis { &IN_MILLIS } else { &IN_SECONDS });
    draft.log.holds.start_times = false;
    let records = json::list(&report["individual_request_metrics"]);
    if records.is_empty() {
        return draft.finish_summary(file, phrase::has_no_records());
    }
    for (number, value) in (1..).zip(records) {
        let record = Record { input: file, number, value };
        draft.add(record, None, ending(record, is_in_millis)?)?;
    }
    Ok(draft.finish_unverified())
}

fn ending(record: Record, is_in_millis: bool) -> Result<Ending> {
    let length = |key| {
        let length = if is_in_millis { record.millis(key) } else { record.seconds(key) };
        Ok(length?.filter(|&length| length > Nanos::ZERO))
    };
    let mut ending = Ending {
        outcome: Outcome::Completed,
        first_token_ns: length("ttft")?,
        ended_ns: length("e2e_latency")?,
        input: input(record.count("num_input_tokens")?, CountSource::Log),
        output: output(record.count("num_output_tokens")?, CountSource::Log),
        reasoning_tokens: record.count("num_reasoning_tokens")?.map(OutputTokens),
        ..Ending::default()
    };
    let (code, message): (&Value, _) = (record.get("error_code"), json::text(record.get("error_message")));
    if message.is_some() || !code.is_null() && code != 0 {
        ending.http_status = json::count(code).and_then(|code| code.try_into().ok());
        fail(&mut ending, &message.unwrap_or_default());
    }
    Ok(ending)
}
