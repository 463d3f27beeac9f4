//! genai-perf: `profile_export.json`, which holds each piece of each reply and when it came.
//!
//! Our own decoder reads the pieces, so a role chunk is not the first token and a truncated stream fails.

use ledger::{Arrival, CountSource, Ending, Nanos, Outcome, Pattern};
use serde_json::Value;
use words::finding;

use super::{Draft, embedded, input, output, pick, stream, target_in};
use crate::json::{self, Record, at};
use crate::{Imported, Input, Reader, Result};

pub(crate) fn read(_: &mut Reader, file: &Input) -> Result<Imported> {
    let report = json::last(file)?;
    let is_openai = report["service_kind"] == "openai";
    if let Some(endpoint) = report["endpoint"].as_str().filter(|it| is_openai && !it.ends_with("completions"))
    {
        let fix = "Give its summary, profile_export_genai_perf.json";
        return Err(file.error(format!("genai-perf's replies from `{endpoint:.60}` cannot be read. {fix}")));
    }
    let levels = json::list(&report["experiments"]);
    let level = pick(file, levels, |level| pattern(level).map(|it| it.to_string()).unwrap_or_default())?;
    let mut draft = Draft::new("genai-perf", None);
    draft.set_pattern(pattern(level));
    draft.log.holds.answer_times = is_openai;
    let mut rejudged = 0;
    for (number, value) in (1..).zip(json::list(&level["requests"])) {
        let record = Record { input: file, number, value };
        let times = record.times("response_timestamps", json::nanos)?;
        let outputs = json::list(&value["response_outputs"]);
        if times.len() != outputs.len() {
            return Err(record.error("response_outputs", "it differs in length from `response_timestamps`"));
        }
        let mut ending = Ending {
            outcome: Outcome::Completed,
            sent_ns: Some(record.required("timestamp", Record::nanos)?),
            ended_ns: times.last().copied(),
            ..Ending::default()
        };
        if is_openai {
            decode(&mut ending, &times, outputs);
            rejudged += u64::from(ending.outcome != Outcome::Completed);
        } else {
            count_events(&mut ending, record, &times, outputs)?;
        }
        let body = embedded(at(value, "request_inputs/payload"));
        draft.set("model", &body["model"]);
        draft.add(record, None, ending)?.target_output = target_in(&body);
        draft.join_session(json::text(at(value, "request_inputs/session_id")), None);
    }
    if draft.tasks.is_empty() {
        return Err(file.error("it holds no request. Check that genai-perf finished"));
    }
    // It keeps only the requests that got a whole reply, so only a failure inside a stream can be here.
    draft.log.holds.failures = rejudged > 0;
    draft.log.findings.extend((rejudged > 0).then(|| finding::rejudged(words::requests(rejudged))));
    Ok(if is_openai { draft.finish() } else { draft.finish_unverified() })
}

fn decode(ending: &mut Ending, times: &[Nanos], outputs: &[Value]) {
    let pieces: Vec<_> =
        outputs.iter().map(|output| output["response"].as_str().unwrap_or_default()).collect();
    let (reply, reads) = stream::decode(&pieces);
    let timed = || reads.iter().zip(times.iter().copied());
    let events: Vec<_> = timed().flat_map(|(read, time)| vec![time; read.token_events as usize]).collect();
    // What came before a closing think tag that had no opening one was reasoning too.
    let since = reads.iter().rposition(|read| read.ends_false_answer).unwrap_or(0);
    ending.first_answer_ns = timed().skip(since).find(|(read, _)| read.answered).map(|(_, time)| time);
    if !reply.unstreamed_text {
        ending.output = output(Some(events.len() as u32), CountSource::Events);
        ending.token_times_ns = Some(events).filter(|events| !events.is_empty());
    }
    ending.input = input(reply.usage.input.map(|tokens| tokens.0), CountSource::Usage);
    stream::judge(ending, &reply);
}

/// Triton's own replies have text, and no usage or finish reason.
fn count_events(ending: &mut Ending, record: Record, times: &[Nanos], outputs: &[Value]) -> Result<()> {
    let mut events = Vec::new();
    for (&time, output) in times.iter().zip(outputs) {
        let text = output.get("text_output").or(output.get("output_ids"));
        let text = text.ok_or_else(|| record.error("response_outputs", "a reply has no `text_output`"))?;
        events.extend(json::text(text).map(|_| time));
    }
    ending.token_times_ns = Some(events).filter(|events| !events.is_empty());
    Ok(())
}

fn pattern(level: &Value) -> Option<Pattern> {
    let value = at(level, "experiment/value");
    match at(level, "experiment/mode").as_str()? {
        "concurrency" => Some(Pattern::Closed { concurrency: json::count(value)? }),
        "request_rate" => {
            Some(Pattern::Open { rate: value.as_f64()?, arrival: Arrival::Constant, max_in_flight: None })
        }
        _ => None,
    }
}
