//! inference-perf: `per_request_lifecycle_metrics.json`, with its summary in `summary_lifecycle_metrics.json`.
//!
//! It keeps each raw stream, so its successes are judged again by our own decoder.

use ledger::{CountSource, Ending, Metric, Outcome, Quantity};
use serde_json::Value;
use words::{finding, phrase};

use super::{Draft, embedded, fail, input, output, stat_key, stream, target_in};
use crate::json::{self, Record, at};
use crate::{Imported, Input, Reader, Result};

/// The metrics that the tool states, and their paths in its summary.
const REPORTED: &[(Quantity, &str)] = &[
    (Quantity::Seconds, "benchmark_time_seconds"),
    (Quantity::Entered, "load_summary/count"),
    (Quantity::Completed, "successes/count"),
    (Quantity::Failed, "failures/count"),
    (Quantity::InputTokens, "successes/prompt_tokens/total"),
    (Quantity::OutputTokens, "successes/output_tokens/total"),
    (Quantity::OutputRate, "successes/throughput/output_tokens_per_sec"),
    (Quantity::TotalRate, "successes/throughput/total_tokens_per_sec"),
    (Quantity::TaskRate, "successes/throughput/requests_per_sec"),
    (Quantity::GoodTaskRate, "successes/goodput_metrics/request_goodput"),
    (Quantity::Goodput, "successes/goodput_metrics/token_goodput"),
];

pub(crate) fn summary(_: &mut Reader, file: &Input) -> Result<Imported> {
    describe(&json::last(file)?).finish_summary(file, phrase::has_no_records())
}

pub(crate) fn records(reader: &mut Reader, file: &Input) -> Result<Imported> {
    let summary =
        reader.sibling(file, "per_request_lifecycle_metrics.json", "summary_lifecycle_metrics.json")?;
    let mut draft = describe(&summary);
    let (mut rejudged, mut unverified) = (0, false);
    json::each_record(file, &mut |record @ Record { value, .. }| {
        let mut ending = ending(record)?;
        match (&value["error"], value["response"].as_str().filter(|stream| !stream.is_empty())) {
            (Value::Null, Some(body)) => {
                stream::judge(&mut ending, &stream::decode(&[body]).0);
                rejudged += u64::from(ending.outcome != Outcome::Completed);
            }
            (Value::Null, None) => unverified = true,
            (error, _) => {
                let parts = [&error["error_type"], &error["error_msg"]].into_iter().filter_map(json::text);
                fail(&mut ending, &parts.collect::<Vec<_>>().join(": "));
            }
        }
        let body = embedded(&value["request"]);
        draft.set("model", &body["model"]);
        draft.add(record, None, ending)?.target_output = target_in(&body);
        let session =
            ["session_id", "info/labels/session_id"].into_iter().find_map(|key| json::text(record.get(key)));
        draft.join_session(session, None);
        Ok(())
    })?;
    if rejudged > 0 {
        draft.log.findings.push(finding::rejudged(words::requests(rejudged)));
    }
    Ok(if unverified { draft.finish_unverified() } else { draft.finish() })
}

fn ending(record: Record) -> Result<Ending> {
    // Older versions keep these directly under `info`.
    let metrics =
        if record.get("info/response_metrics").is_object() { "info/response_metrics" } else { "info" };
    let count = |key: &str| record.count(&format!("{metrics}/{key}"));
    let times = record.times(&format!("{metrics}/output_token_times"), json::seconds)?;
    let own_input =
        record.count("info/input_tokens")?.or(record.count("info/request_metrics/text/input_tokens")?);
    let own_input = own_input.filter(|&tokens| tokens > 0);
    Ok(Ending {
        outcome: Outcome::Completed,
        sent_ns: Some(record.required("start_time", Record::seconds)?),
        ended_ns: record.seconds("end_time")?,
        token_times_ns: Some(times).filter(|times| !times.is_empty()),
        input: input(count("server_usage/prompt_tokens")?, CountSource::Usage)
            .or(input(own_input, CountSource::Tokenizer)),
        output: output(count("server_usage/completion_tokens")?, CountSource::Usage)
            .or(output(count("output_tokens")?, CountSource::Tokenizer)),
        ..Ending::default()
    })
}

fn describe(summary: &Value) -> Draft {
    let mut draft = Draft::new("inference-perf", None);
    draft.report_all(summary, REPORTED);
    let attainment = at(summary, "successes/goodput_metrics/goodput_percentage").as_f64();
    draft.report(Quantity::Attainment, attainment.map(|percent| percent / 100.0), Some(phrase::own_limits()));
    for (metric, key, definition) in [
        (Metric::Ttft, "time_to_first_token", phrase::own_count()),
        (Metric::Tpot, "time_per_output_token", phrase::own_count()),
        (Metric::E2e, "request_latency", phrase::to_stream_end()),
    ] {
        let view = &summary["successes"]["latency"][key];
        draft.report_latency(metric, Some(definition), |stat| {
            Some(view[stat_key(stat, "mean", "median")].as_f64()? * 1e3)
        });
    }
    draft
}
