//! guidellm: `benchmarks.json`, with the records and the summary of each load level.
//!
//! Before version 0.4, a level has `args` in place of `config`, and a record has its times at the top.

use ledger::{
    Arrival, CountSource, Ending, InputTokens, Metric, Nanos, Outcome, Pattern, Phase, Quantity, Stat,
};
use serde_json::Value;
use words::phrase;

use super::{Draft, embedded, fail, input, output, pick, target_in};
use crate::faults::fault;
use crate::json::{self, Record, at};
use crate::{Imported, Input, Reader, Result};

/// The metrics that the tool states, and their paths in its summary.
const REPORTED: &[(Quantity, &str)] = &[
    (Quantity::Seconds, "duration"),
    (Quantity::Completed, "metrics/request_totals/successful"),
    (Quantity::Failed, "metrics/request_totals/errored"),
    (Quantity::Completed, "request_totals/successful"),
    (Quantity::Failed, "request_totals/errored"),
    (Quantity::InputTokens, "metrics/prompt_token_count/successful/total_sum"),
    (Quantity::OutputTokens, "metrics/output_token_count/successful/total_sum"),
    (Quantity::OutputRate, "metrics/output_tokens_per_second/successful/mean"),
    (Quantity::TaskRate, "metrics/requests_per_second/successful/mean"),
    (Quantity::GoodTaskRate, "metrics/request_goodput/successful/mean"),
];

const LISTS: [(&str, Outcome); 3] =
    [("successful", Outcome::Completed), ("errored", Outcome::Failed), ("incomplete", Outcome::Cancelled)];

pub(crate) fn read(_: &mut Reader, file: &Input) -> Result<Imported> {
    let report = json::last(file)?;
    let levels = json::list(&report["benchmarks"]);
    let level = pick(file, levels, |level| {
        let strategy = json::text(&strategy(level)["type_"]).unwrap_or_default();
        pattern(level).map_or(strategy, |pattern| pattern.to_string())
    })?;
    let mut draft = describe(&report, level);

    let list = |name: &str| json::list(&level["requests"][name]);
    let total = |name: &str| totals(level)[name].as_u64().unwrap_or(0) as usize;
    let kept: usize = LISTS.iter().map(|(name, _)| list(name).len()).sum();
    if kept == 0 {
        return draft.finish_summary(file, phrase::has_no_records());
    } else if LISTS.iter().any(|(name, _)| list(name).len() < total(name)) {
        return draft.finish_summary(file, phrase::has_sampled_records(kept, total("total")));
    }
    // In its other strategies a request is planned for the start of the run, or for when a slot came free.
    let has_schedule = matches!(draft.log.pattern, Some(Pattern::Open { .. }));
    draft.log.holds.due_times = has_schedule;
    draft.log.holds.answer_times = level.get("args").is_none();
    let has_warmup = level["warmup_duration"].as_f64() > Some(0.0);

    let records =
        LISTS.into_iter().flat_map(|(name, outcome)| list(name).iter().map(move |value| (value, outcome)));
    for (number, (value, outcome)) in (1..).zip(records) {
        let record = Record { input: file, number, value };
        let task = draft.add(record, json::text(&value["request_id"]), ending(record, outcome)?)?;
        if has_warmup && Some(task.due) < json::seconds(&level["start_time"]) {
            task.phase = Phase::Warmup;
        }
        if let Some(scheduled) =
            instant(record, &["info/timings/targeted_start", "scheduler_info/targeted_start_time"])?
            && has_schedule
        {
            task.due = task.due.min(scheduled);
        }
        task.target_output = target_in(&embedded(&value["request_args"])["body"]);
        let subagent = json::text(record.get("info/agent_id")).filter(|agent| agent != "default");
        draft.join_session(json::text(record.get("info/conversation_id")), subagent);
    }
    Ok(draft.finish_unverified())
}

/// The first of these times that a record has. Older versions write -1 for one that never came.
fn instant(record: Record, keys: &[&str]) -> Result<Option<Nanos>> {
    let is_set = |key: &&&str| !record.get(key).is_null() && record.get(key).as_f64() != Some(-1.0);
    keys.iter().find(is_set).map_or(Ok(None), |key| record.seconds(key))
}

fn ending(record: Record, outcome: Outcome) -> Result<Ending> {
    let starts = ["request_start_time", "info/timings/request_start", "info/timings/resolve_start"];
    let sent = instant(record, &starts)?.or(instant(record, &["start_time", "scheduler_info/worker_start"])?);
    let events = record.count("info/timings/token_iterations")?;
    // With no usage in the stream, `output_tokens` is the number that was asked for.
    let is_counted = outcome == Outcome::Completed && !record.get("output_metrics/text_tokens").is_null();
    let stated = record.count("output_tokens")?;
    let stated = if is_counted || events.is_none() { stated } else { None };
    let counted_by = if record.get("info").is_null() { CountSource::Log } else { CountSource::Usage };
    let mut ending = Ending {
        outcome,
        sent_ns: Some(sent.ok_or_else(|| record.error("request_start_time", "it is missing"))?),
        first_token_ns: instant(record, &["info/timings/first_token_iteration", "first_token_time"])?,
        first_answer_ns: instant(record, &["info/timings/first_output_token_iteration"])?,
        last_token_ns: instant(record, &["info/timings/last_token_iteration", "last_token_time"])?,
        ended_ns: instant(record, &["request_end_time", "end_time"])?,
        input: input(record.count("prompt_tokens")?, CountSource::Log),
        output: output(stated, counted_by).or(output(events, CountSource::Events)),
        cached_tokens: record.count("cached_tokens")?.map(InputTokens),
        ..Ending::default()
    };
    let message = record.get("info/error").as_str().or(record.get("error").as_str()).unwrap_or_default();
    match outcome {
        Outcome::Completed => {}
        Outcome::Failed => fail(&mut ending, message),
        _ => fault(&mut ending, outcome, message),
    }
    Ok(ending)
}

fn strategy(level: &Value) -> &Value {
    &level.get("args").unwrap_or(&level["config"])["strategy"]
}

fn totals(level: &Value) -> &Value {
    level.get("request_totals").unwrap_or(at(level, "metrics/request_totals"))
}

fn pattern(level: &Value) -> Option<Pattern> {
    let strategy = strategy(level);
    let arrival = match strategy["type_"].as_str()? {
        "poisson" => Arrival::Poisson,
        "constant" => Arrival::Constant,
        "synchronous" => return Some(Pattern::Closed { concurrency: 1 }),
        "concurrent" => return Some(Pattern::Closed { concurrency: json::count(&strategy["streams"])? }),
        _ => return None,
    };
    Some(Pattern::Open { rate: strategy["rate"].as_f64()?, arrival, max_in_flight: None })
}

fn describe(report: &Value, level: &Value) -> Draft {
    let mut draft = Draft::new("guidellm", at(report, "metadata/guidellm_version").as_str());
    draft.log.run_id = json::text(at(level, "config/id_")).or(json::text(&level["id_"])).unwrap_or_default();
    draft.set("model", at(level, "config/backend/model"));
    draft.set("model", at(level, "worker/backend_model"));
    draft.set("tokenizer", at(report, "config/spec/tokenizer/model"));
    draft.set_pattern(pattern(level));
    let limits = [(Metric::Ttft, "ttft_ms"), (Metric::Tpot, "tpot_ms"), (Metric::E2e, "e2el_ms")];
    draft.set_slo(&level["config"]["slo"], limits);
    draft.report_all(level, REPORTED);
    let metrics = &level["metrics"];
    let total = totals(level)["total"].as_f64();
    draft.report(Quantity::Entered, total, Some(phrase::drops_cut_off()));
    draft.report(Quantity::Attainment, metrics["slo_attainment"].as_f64(), Some(phrase::drops_cut_off()));
    // What it calls ITL is our TPOT, and its own TPOT includes the first token.
    for (metric, key, to_millis, definition) in [
        (Metric::Ttft, "time_to_first_token_ms", 1.0, phrase::nearest_rank()),
        (Metric::Tpot, "inter_token_latency_ms", 1.0, phrase::weighted_by_tokens()),
        (Metric::E2e, "request_latency", 1e3, phrase::from_send()),
    ] {
        let view = &metrics[key]["successful"];
        if view["count"] == 0 {
            continue;
        }
        draft.report_latency(metric, Some(definition), |stat| {
            let holder = if matches!(stat, Stat::Mean | Stat::Max) { view } else { &view["percentiles"] };
            Some(holder[stat.key()].as_f64()? * to_millis)
        });
    }
    draft
}
