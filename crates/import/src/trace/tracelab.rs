//! TraceLab's rounds: a row for each model call of Claude Code or Codex, with its events and no block ids.

use ledger::Nanos;
use serde_json::Value;
use workload::{Prompt, Script, Step, Wait};

use super::corpus::{Corpus, records};
use super::{LONGEST_DELAY, MAX_TOKENS};
use crate::json::{self, Record};
use crate::table::Object;
use crate::{Input, Reader, Result, groups};

const KEYS: &str = "provider project session_id session_file round_index round_id turn_id model input_tokens_total \
    prefix_tokens newly_append_tokens output_tokens reasoning_output_tokens timing_events tools store home cwd user \
    trace_key first_input_event_type";

/// One model call.
struct Round {
    row: u64,
    index: Option<u32>,
    /// The latest of its inputs, and the last of its outputs.
    start: Option<Nanos>,
    end: Option<Nanos>,
    input: u32,
    /// What the provider's cache served.
    cached: u32,
    output: u32,
    is_from_person: bool,
}

pub(super) fn is_round(object: &Object) -> bool {
    object.contains_key("timing_events") && object.contains_key("input_tokens_total")
}

/// The sessions get no start: they come from many people's logs, months apart.
pub(super) fn read(reader: &Reader, input: &Input, corpus: &mut Corpus) -> Result<()> {
    let mut rounds = Vec::new();
    for record in records(input)? {
        let (row, object) = record?;
        let is_breakdown = |key: &str| key.starts_with("claude_") || key.starts_with("current_");
        corpus.account(reader, object.iter().filter(|(key, _)| !is_breakdown(key)), KEYS);
        let record = Record { input, number: row as usize, value: &object.into() };
        let session = record.required("session_id", |record, key| Ok(json::text(record.get(key))))?;
        if json::list(record.get("tools"))
            .iter()
            .any(|tool| tool["tool_name"] == "Agent" || tool["tool_name"] == "Task")
        {
            corpus.note(
                input,
                "TraceLab does not link a subagent to its parent, so each is a session of its own",
            );
        }
        rounds.push((Some(session.clone()), (session, round(record)?)));
    }
    for session in groups::by_key(rounds) {
        let name = session[0].0.clone();
        let steps = steps(input, corpus, session.into_iter().map(|(_, round)| round).collect());
        corpus.add(input, Script { name, steps, ..Script::default() })?;
    }
    Ok(())
}

fn round(record: Record) -> Result<Round> {
    let tokens = |key: &str| match record.required(key, Record::count)? {
        tokens @ ..=MAX_TOKENS => Ok(tokens),
        _ => Err(record.error(key, "it is more than ten million tokens")),
    };
    let events = json::list(record.get("timing_events"));
    let latest = |kinds: &[&str]| {
        let own = events.iter().filter(|event| kinds.iter().any(|&kind| event["event_type"] == kind));
        let stamps = own.map(|event| &event["timestamp"]).filter(|stamp| !stamp.is_null());
        let refuse = |stamp: &Value| {
            let problem = format!("{:.60} is not a time such as 2026-06-01T05:40:20Z", stamp.to_string());
            record.error("timing_events", problem)
        };
        stamps
            .map(|stamp| instant(stamp).ok_or_else(|| refuse(stamp)))
            .try_fold(None, |last, at| at.map(|at| last.max(Some(at))))
    };
    let end = latest(&["text", "reasoning", "tool_call"])?;
    Ok(Round {
        row: record.number as u64,
        index: record.count("round_index")?,
        start: latest(&["user_message", "tool_result"])?.or(end),
        end,
        input: tokens("input_tokens_total")?,
        cached: tokens("prefix_tokens")?,
        output: tokens("output_tokens")?,
        is_from_person: events.iter().any(|event| event["event_type"] == "user_message"),
    })
}

/// A time from the Unix epoch. One that names no zone is in UTC.
fn instant(stamp: &Value) -> Option<Nanos> {
    let text = stamp.as_str()?;
    let at: jiff::Timestamp = text.parse().or_else(|_| format!("{text}Z").parse()).ok()?;
    at.as_nanosecond().try_into().ok().map(Nanos)
}

/// One session's rounds in order of time, since `round_index` can repeat. One with no time follows the row above it.
fn steps(file: &Input, corpus: &mut Corpus, rounds: Vec<Round>) -> Vec<Step> {
    let mut latest = None;
    let place = |round: Round| {
        latest = round.start.or(latest);
        ((latest, round.start.is_none(), round.index), round)
    };
    let mut rounds: Vec<_> = rounds.into_iter().map(place).collect();
    rounds.sort_by_key(|&(place, _)| place);
    let (mut steps, mut previous) = (Vec::new(), None::<(Round, _)>);
    for (_, round) in rounds {
        let since = |earlier: Option<Nanos>| {
            round
                .start
                .zip(earlier)
                .map_or(Nanos::ZERO, |(start, earlier)| (start - earlier).clamp(Nanos::ZERO, LONGEST_DELAY))
        };
        let (wait, held, base) = match &previous {
            Some((before, prompt)) if before.end.is_some() => {
                (Wait::AfterReply(since(before.end)), before.input, Some(*prompt))
            }
            Some((before, prompt)) => (Wait::AfterSend(since(before.start)), before.input, Some(*prompt)),
            None => (Wait::AfterReply(Nanos::ZERO), 0, None),
        };
        // The provider also served earlier sessions' prompts and its own replies, which a replay does not share.
        let shared = round.cached.min(held).min(round.input);
        let prompt = corpus.scripts.prefixes.add(base, shared);
        let [cached, all] = corpus.recorded_hits.get_or_insert_default();
        (*cached, *all) = (*cached + u64::from(round.cached), *all + u64::from(round.input));
        let (input, output) = corpus.lengths(file, round.input, round.output);
        steps.push(Step {
            row: round.row,
            agent: 0,
            after: (steps.len() as u32).checked_sub(1).into_iter().collect(),
            wait,
            is_from_person: round.is_from_person || previous.is_none(),
            prompt: Prompt::Synthetic(prompt),
            input,
            output,
            is_reset: shared * 2 < held,
        });
        previous = Some((round, prompt));
    }
    steps
}
