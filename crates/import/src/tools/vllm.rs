//! `vllm bench serve`, vllm-bench and SGLang: one object a run, with a list for each field.
//!
//! An unknown time is 0. The gaps are between events, which include a role chunk or a closing one.

use ledger::{
    Arrival, CountSource, Ending, InputTokens, Metric, Nanos, Outcome, OutputTokens, Pattern, Quantity,
};
use serde_json::Value;
use words::{finding, phrase};

use super::checks::SHORTFALL;
use super::{Draft, fail, input, output, pick, stat_key, times_from};
use crate::json::{self, Record};
use crate::{Imported, Input, Reader, Result};

const LISTS: [&str; 8] =
    ["start_times", "ttfts", "itls", "latencies", "input_lens", "output_lens", "errors", "cached_tokens"];

pub(crate) fn read(_: &mut Reader, file: &Input) -> Result<Imported> {
    let runs = json::all(file)?;
    let run =
        pick(file, &runs, |run| pattern(run).map_or("all at once".into(), |pattern| pattern.to_string()))?;
    let mut draft = describe(run);
    let retokenized = run["total_output_tokens_retokenized"].as_f64();
    let Some(count) = run["ttfts"].as_array().map(Vec::len) else {
        draft.check_lengths(retokenized);
        return draft.finish_summary(file, phrase::has_no_records());
    };
    let differs = |key: &&str| run[*key].as_array().is_some_and(|list| list.len() != count);
    if let Some(key) = LISTS.into_iter().find(differs) {
        let problem = format!("`{key}` and `ttfts` differ in length. Give the file as the tool wrote it");
        return Err(file.error(problem));
    }
    draft.log.holds.start_times = run["start_times"].is_array();

    let mut requests = Vec::with_capacity(count);
    for index in 0..count {
        let value = LISTS.into_iter().map(|key| (key, run[key][index].clone())).collect();
        requests.push(Request::new(Record { input: file, number: index + 1, value: &value })?);
    }
    if let Some((reported, corrected)) = role_chunk(&requests) {
        draft.log.findings.push(finding::role_chunk(reported.millis(), corrected.millis()));
        for request in requests.iter_mut().filter(|request| request.has_spare_event()) {
            request.events.remove(0);
        }
    }
    let has_one_length = run["random_range_ratio"] == 1.0 && run["dataset_name"] == "random";
    let target = if has_one_length { json::count(&run["random_output_len"]) } else { None };
    if let Some(retokenized) = retokenized
        && recount(&mut requests, retokenized)
    {
        draft.check_lengths(Some(retokenized));
    }
    // Forks of these tools add lists of their own.
    let is_extra = |(key, list): &(&String, &Value)| {
        json::list(list).len() == count && !LISTS.contains(&key.as_str()) && *key != "generated_texts"
    };
    let extras: Vec<_> = run.as_object().into_iter().flatten().filter(is_extra).collect();
    for (index, request) in requests.into_iter().enumerate() {
        let value = extras.iter().map(|&(key, list)| (key.clone(), list[index].clone())).collect();
        let record = Record { input: file, number: index + 1, value: &value };
        draft.add(record, None, request.into_ending())?.target_output = target.map(OutputTokens);
    }
    if let Some(Pattern::Open { max_in_flight: Some(cap), .. }) = draft.log.pattern {
        draft.log.findings.push(finding::hidden_queue(cap));
    }
    Ok(draft.finish_unverified())
}

/// One request, before its stream's events are matched to its tokens.
struct Request {
    ending: Ending,
    events: Vec<Nanos>,
    tokens: Option<u32>,
    counted_by: CountSource,
    error: Option<String>,
}

impl Request {
    fn new(record: Record) -> Result<Self> {
        let sent = record.seconds("start_times")?.unwrap_or_default();
        let after_send =
            |key| Ok(record.seconds(key)?.filter(|&length| length > Nanos::ZERO).map(|length| sent + length));
        let gaps = record.times("itls", json::seconds)?;
        let events = after_send("ttfts")?.map(|first| times_from(first, &gaps)).unwrap_or_default();
        let tokens = record.count("output_lens")?;
        // The message is the HTTP reason, which may be empty, and a failure's length is always 0.
        let error = json::text(record.get("errors")).or((tokens == Some(0)).then(String::new));
        let ending = Ending {
            outcome: Outcome::Completed,
            sent_ns: Some(sent),
            ended_ns: after_send("latencies")?.or(events.last().copied()),
            input: input(record.count("input_lens")?, CountSource::Log),
            cached_tokens: record.count("cached_tokens")?.map(InputTokens),
            ..Ending::default()
        };
        Ok(Self { ending, events, tokens, counted_by: CountSource::Log, error })
    }

    /// Whether it succeeded with more events than tokens, so that some event held no token.
    fn has_spare_event(&self) -> bool {
        self.error.is_none() && self.tokens.is_some_and(|tokens| self.events.len() > tokens as usize)
    }

    fn into_ending(mut self) -> Ending {
        // A spare event came together with a token, at one end. The first and last times stay as they are.
        while self.has_spare_event() && self.events.len() > 2 {
            let last = self.events.len() - 1;
            let is_at_start = self.events[1] - self.events[0] <= self.events[last] - self.events[last - 1];
            self.events.remove(if is_at_start { 1 } else { last - 1 });
        }
        let Self { mut ending, events, tokens, counted_by, error } = self;
        match error {
            Some(message) => {
                ending.output = output(events.is_empty().then_some(0), CountSource::Log);
                fail(&mut ending, &message);
            }
            // A success with no first token is a stream that the tool could not parse, and its count is made up.
            None if events.is_empty() => {}
            None => ending.output = output(tokens, counted_by),
        }
        match events[..] {
            [] => {}
            // Without the gaps, the end is all that is known of the last token.
            [first] if tokens > Some(1) => {
                ending.first_token_ns = Some(first);
                ending.ended_ns = ending.ended_ns.filter(|&end| end > first);
            }
            _ => ending.token_times_ns = Some(events),
        }
        ending
    }
}

/// Where both the text and the events fall far short of the stated lengths, shares out the text's tokens by each
/// answer's events, and returns true. Few events alone show nothing, since one may hold several tokens.
fn recount(requests: &mut [Request], retokenized: f64) -> bool {
    let answers = || requests.iter().filter(|request| request.error.is_none());
    let stated: f64 = answers().filter_map(|request| request.tokens).map(f64::from).sum();
    let events: f64 = answers().map(|request| request.events.len() as f64).sum();
    if retokenized.min(events) <= 0.0 || retokenized.max(events) >= stated * SHORTFALL {
        return false;
    }
    for request in requests.iter_mut().filter(|request| request.error.is_none()) {
        let share = (request.events.len() as f64 * retokenized / events).round() as u32;
        request.tokens = request.tokens.map(|asked| asked.min(share.max(1)));
        request.counted_by = CountSource::Events;
    }
    true
}

/// The median time to the first event and to the second, if the first is an early chunk that only names the role.
fn role_chunk(requests: &[Request]) -> Option<(Nanos, Nanos)> {
    let spare: Vec<_> =
        requests.iter().filter(|request| request.has_spare_event() && request.events.len() > 3).collect();
    let median = |of: fn(&Request) -> Nanos| {
        let mut values: Vec<_> = spare.iter().map(|request| of(request)).collect();
        values.sort();
        values.get(values.len() / 2).copied()
    };
    let first = median(|request| request.events[0] - request.ending.sent_ns.unwrap_or_default())?;
    let second = median(|request| request.events[1] - request.ending.sent_ns.unwrap_or_default())?;
    let usual_gap = median(|it| it.events[it.events.len() / 2 + 1] - it.events[it.events.len() / 2])?;
    let is_common = spare.len() * 2 > requests.iter().filter(|request| request.error.is_none()).count();
    (is_common && second - first > first.max(usual_gap.scaled(3.0))).then_some((first, second))
}

fn pattern(run: &Value) -> Option<Pattern> {
    let cap = json::count(&run["max_concurrency"]).filter(|&cap| cap > 0);
    let arrival = match run["burstiness"].as_f64() {
        None | Some(1.0) => Arrival::Poisson,
        Some(shape) => Arrival::Gamma { shape },
    };
    match run["request_rate"].as_f64() {
        Some(rate) => Some(Pattern::Open { rate, arrival, max_in_flight: cap }),
        None if run["request_rate"] == "trace" => None,
        None => Some(Pattern::Closed { concurrency: cap? }),
    }
}

fn describe(run: &Value) -> Draft {
    let is_sglang = run.get("total_output_tokens_retokenized").is_some() || run.get("server_info").is_some();
    let format = match run.get("steady_state").or(run.get("failed_requests")) {
        _ if is_sglang => "SGLang",
        Some(_) => "vllm-bench",
        None => "vllm bench serve",
    };
    let mut draft = Draft::new(format, None);
    let server = &run["server_info"];
    draft.set("model", &run["model_id"]);
    draft.set("model", &server["model_path"]);
    draft.set("tokenizer", &run["tokenizer_id"]);
    draft.set("tokenizer", &server["tokenizer_path"]);
    draft.set("dataset", &run["dataset_name"]);
    draft.set("precision", &server["quantization"]);
    draft.set("tensor_parallel", &server["tp_size"]);
    draft.set_text("server", server["version"].as_str().map(|version| format!("SGLang {version}")));
    // `--metadata` puts the user's own keys beside the tool's.
    ledger::Manifest::DECLARABLE.into_iter().for_each(|field| draft.set(field, &run[field]));
    draft.set_pattern(pattern(run));
    let reported = [
        (Quantity::Seconds, "duration"),
        (Quantity::Entered, "num_prompts"),
        (Quantity::Completed, "completed"),
        (Quantity::Failed, "failed"),
        (Quantity::InputTokens, "total_input_tokens"),
        (Quantity::OutputTokens, "total_output_tokens"),
        (Quantity::OutputRate, "output_throughput"),
        (Quantity::TotalRate, if is_sglang { "total_throughput" } else { "total_token_throughput" }),
        (Quantity::TaskRate, "request_throughput"),
        (Quantity::GoodTaskRate, "request_goodput"),
    ];
    draft.report_all(run, &reported);
    let e2e = if is_sglang { "e2e_latency" } else { "e2el" };
    for (metric, name, definition) in [
        (Metric::Ttft, "ttft", phrase::first_event()),
        (Metric::Tpot, "tpot", phrase::to_stream_end()),
        (Metric::E2e, e2e, phrase::to_stream_end()),
    ] {
        draft.report_latency(metric, Some(definition), |stat| {
            run[format!("{}_{name}_ms", stat_key(stat, "mean", "median"))].as_f64()
        });
    }
    draft
}
