//! aiperf: `profile_export.jsonl`, with its summary in `profile_export_aiperf.json`. genai-perf, from which it
//! grew, writes the same summary.

use std::collections::BTreeMap;

use ledger::{
    Arrival, Attempt, CountSource, Ending, InputTokens, Metric, Nanos, Outcome, OutputTokens, Pattern, Phase,
    Quantity, Task,
};
use serde_json::Value;
use words::{finding, phrase};

use super::{Draft, fail, input, output, stat_key, times_from};
use crate::faults::fault;
use crate::json::{self, Record, at};
use crate::number::Unit;
use crate::{Imported, Input, Reader, Result};

/// The metrics that the tool states, and their paths in its summary.
const REPORTED: &[(Quantity, &str)] = &[
    (Quantity::Entered, "completed_request_count/avg"),
    (Quantity::Completed, "request_count/avg"),
    (Quantity::Failed, "error_request_count/avg"),
    (Quantity::InputTokens, "total_isl/avg"),
    (Quantity::OutputTokens, "total_osl/avg"),
    (Quantity::OutputRate, "output_token_throughput/avg"),
    (Quantity::TaskRate, "request_throughput/avg"),
    (Quantity::GoodTaskRate, "goodput/avg"),
    (Quantity::Attainment, "good_request_fraction/avg"),
];

/// Settings that genai-perf has and aiperf lacks.
const GENAI_PERF_SETTINGS: [&str; 4] =
    ["subcommand", "service_kind", "perf_analyzer", "formatted_model_name"];

pub(crate) fn summary(_: &mut Reader, file: &Input) -> Result<Imported> {
    describe(&json::last(file)?).finish_summary(file, phrase::has_no_records())
}

pub(crate) fn records(reader: &mut Reader, file: &Input) -> Result<Imported> {
    let mut draft = describe(&reader.sibling(file, ".jsonl", "_aiperf.json")?);
    let mut sessions = BTreeMap::new();
    let (mut own_input, mut server_input) = (0, 0);
    json::each_record(file, &mut |record| {
        let ending = ending(record)?;
        // Early versions may not say when the answer began.
        draft.log.holds.answer_times |=
            ending.first_answer_ns.is_some() || !record.get("metrics/time_to_first_token").is_null();
        if let Some((own, server)) = ending.input.zip(record.count("metrics/usage_prompt_tokens/value")?) {
            own_input += u64::from(own.tokens.0);
            server_input += u64::from(server);
        }
        let task = draft.add(record, json::text(record.get("metadata/x_request_id")), ending)?;
        task.target_output = target(record, task);
        if record.get("metadata/benchmark_phase") == "warmup" {
            task.phase = Phase::Warmup;
        } else if let Some(session) = record.count("metadata/session_num")? {
            sessions.entry(session).or_insert(task.due);
        }
        task.origin.turn = record.count("metadata/turn_index")?.map(|index| index.saturating_add(1));
        // `conversation_id` names the dataset's conversation, which may be replayed. A subagent has an id of its own.
        let id = |key: &str| json::text(&record.get("metadata")[key]);
        let own = id("x_correlation_id").or_else(|| id("conversation_id"));
        let root = id("root_correlation_id").or_else(|| id("parent_correlation_id")).or(own.clone());
        let subagent = own.filter(|own| Some(own) != root.as_ref());
        draft.join_session(root, subagent);
        Ok(())
    })?;
    if own_input.abs_diff(server_input) * 50 > server_input {
        draft.log.findings.push(finding::input_counts_differ(own_input, server_input));
    }
    add_unrecorded(&mut draft, &sessions);
    Ok(draft.finish_unverified())
}

fn ending(record: Record) -> Result<Ending> {
    let sent = record.required("metadata/request_start_ns", Record::nanos)?;
    let after_send = |metric: &str| {
        let [unit_key, value_key] = ["unit", "value"].map(|part| format!("metrics/{metric}/{part}"));
        match record.get(&unit_key) {
            Value::Null => Ok(None),
            unit if unit == "ms" => Ok(record.millis(&value_key)?.map(|length| sent + length)),
            unit if millis_in(unit) == Some(1e3) => {
                Ok(record.seconds(&value_key)?.map(|length| sent + length))
            }
            unit => Err(record.error(&unit_key, format!("{unit} is not ms or seconds"))),
        }
    };
    let count = |metric: &str| record.count(&format!("metrics/{metric}/value"));
    let first = after_send("time_to_first_token")?.or(after_send("ttft")?);
    let gaps = record.times("metrics/inter_chunk_latency/value", json::millis)?;
    let last = after_send("request_latency")?;
    let mut ending = Ending {
        outcome: Outcome::Completed,
        sent_ns: Some(sent),
        first_token_ns: first,
        first_answer_ns: after_send("time_to_first_output_token")?.or(after_send("ttfo")?),
        last_token_ns: last,
        ended_ns: record.nanos("metadata/request_end_ns")?.max(last),
        token_times_ns: first.map(|first| times_from(first, &gaps)).filter(|times| times.len() > 1),
        input: input(count("input_sequence_length")?.or(count("error_isl")?), CountSource::Tokenizer)
            .or(input(count("usage_prompt_tokens")?, CountSource::Usage)),
        output: output(count("usage_completion_tokens")?, CountSource::Usage).or(output(
            count("output_sequence_length")?.or(count("output_token_count")?),
            CountSource::Tokenizer,
        )),
        cached_tokens: count("usage_prompt_cache_read_tokens")?.map(InputTokens),
        reasoning_tokens: count("reasoning_token_count")?.map(OutputTokens),
        http_status: record.count("error/code")?.and_then(|code| code.try_into().ok()),
        ..Ending::default()
    };
    let message = [record.get("error/message"), record.get("error/type")].into_iter().find_map(json::text);
    if record.get("metadata/was_cancelled") == true {
        fault(&mut ending, Outcome::Cancelled, &message.unwrap_or_default());
    } else if !record.get("error").is_null() {
        fail(&mut ending, &message.unwrap_or_default());
    }
    Ok(ending)
}

/// The output length that was asked for. A record keeps only how far the actual one was from it, in percent.
fn target(record: Record, task: &Task) -> Option<OutputTokens> {
    let off = record.get("metrics/osl_mismatch_diff_pct/value").as_f64().filter(|&off| off > -100.0)?;
    let tokens = task.completing_attempt()?.ending.output?.tokens.0;
    Some(OutputTokens((f64::from(tokens) / (1.0 + off / 100.0)).round() as u32))
}

/// Adds the requests that were still open at the end, which have no record. Sessions are numbered as they are sent,
/// so each is a gap in the numbers.
fn add_unrecorded(draft: &mut Draft, sessions: &BTreeMap<u32, Nanos>) {
    let before = draft.tasks.len();
    let mut previous = None;
    // A file that is mostly gaps has been filtered, or is numbered in some other way.
    if sessions.last_key_value().is_some_and(|(&last, _)| last as usize > 100 * sessions.len()) {
        return;
    }
    let has_warmup = draft.tasks.iter().any(|task| task.phase == Phase::Warmup);
    for (&session, &sent) in sessions {
        let (from, since) =
            previous.map_or((if has_warmup { session } else { 0 }, sent), |(last, time)| (last + 1, time));
        for missing in from..session {
            let due =
                since + (sent - since).scaled(f64::from(missing + 1 - from) / f64::from(session + 1 - from));
            let attempts = vec![Attempt { ready: due, begun: due, ..Attempt::default() }];
            draft.tasks.push(Task { id: format!("session-{missing}"), due, attempts, ..Task::default() });
        }
        previous = Some((session, sent));
    }
    let missing = (draft.tasks.len() - before) as u64;
    if missing > 0 {
        draft.log.findings.push(finding::missing_records(words::requests(missing)));
    }
}

/// The milliseconds in the unit that a metric names.
fn millis_in(unit: &Value) -> Option<f64> {
    Some(Unit::named(unit.as_str()?)?.0 as f64 / 1e6)
}

fn describe(file: &Value) -> Draft {
    let (config, version) = (&file["input_config"], file["aiperf_version"].as_str());
    let is_genai_perf = version.is_none() && GENAI_PERF_SETTINGS.iter().any(|&key| config.get(key).is_some());
    let mut draft = Draft::new(if is_genai_perf { "genai-perf" } else { "aiperf" }, version);
    draft.log.run_id = json::text(&file["benchmark_id"]).unwrap_or_default();
    // Version 0.1 keeps its metrics under `records`, and counts failures only by their kind.
    let summary = file.get("records").unwrap_or(file);
    if let (Some(_), Some(kinds)) = (file.get("records"), file["error_summary"].as_array()) {
        draft.report(Quantity::Failed, kinds.iter().map(|kind| kind["count"].as_f64()).sum(), None);
    }
    draft.set("model", at(config, "model/0"));
    draft.set("model", at(config, "model_names/0"));
    draft.set("model", at(config, "endpoint/model_names/0"));
    draft.set("model", at(config, "models/items/0/name"));
    draft.set("tokenizer", at(config, "tokenizer/name"));
    let phase =
        config["phases"].as_array().and_then(|phases| phases.iter().find(|phase| phase["kind"] != "warmup"));
    draft.set_pattern(phase.and_then(pattern));
    if let Some(Pattern::Open { max_in_flight: Some(cap), .. }) = draft.log.pattern {
        draft.log.findings.push(finding::hidden_queue(cap));
    }
    let latencies = [
        (Metric::Ttft, "time_to_first_token"),
        (Metric::Tpot, "inter_token_latency"),
        (Metric::E2e, "request_latency"),
    ];
    draft.set_slo(&config["slos"], latencies);
    draft.report_all(summary, REPORTED);
    // Its rates do not divide by `benchmark_duration`.
    let [completed, rate] = ["request_count", "request_throughput"].map(|key| summary[key]["avg"].as_f64());
    let seconds = completed.zip(rate).map(|(completed, rate)| completed / rate);
    draft.report(Quantity::Seconds, seconds, Some(phrase::own_clock()));
    for (metric, key) in latencies.into_iter().chain([(Metric::Ttft, "ttft")]) {
        let view = &summary[key];
        draft.report_latency(metric, None, |stat| {
            Some(view[stat_key(stat, "avg", "p50")].as_f64()? * millis_in(&view["unit"])?)
        });
    }
    draft
}

fn pattern(phase: &Value) -> Option<Pattern> {
    let cap = json::count(&phase["concurrency"]);
    let arrival = match phase["type"].as_str()? {
        "poisson" => Arrival::Poisson,
        "constant" => Arrival::Constant,
        "concurrency" => return Some(Pattern::Closed { concurrency: cap? }),
        _ => return None,
    };
    Some(Pattern::Open { rate: phase["rate"].as_f64()?, arrival, max_in_flight: cap })
}
