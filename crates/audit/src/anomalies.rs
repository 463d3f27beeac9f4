//! Counts of odd requests and responses, from which findings are raised.

use ledger::{CountSource, Ending, Grade, Nanos, Outcome, Quirk, Task};

/// How many of the requests in the window were odd in each way.
#[derive(Default)]
pub(crate) struct Anomalies {
    /// The ledger has warm-up requests.
    pub has_warmup: bool,
    /// Requests scheduled at the very start.
    pub opening_wave: u64,
    pub completed_again: u64,
    pub repeated_prompts: u64,
    /// Those of them that embed, rerank or transcribe.
    pub repeated_inputs: u64,
    /// Answers that failed the quality check and had reached their limit on output.
    pub cut_answers: u64,
    /// How often the grader gave no grade, and one of its reasons.
    pub grader_faults: Option<(u64, String)>,
    /// Responses whose tokens were counted by their events.
    pub estimated: u64,
    /// Responses whose output is past its limit by about the length of their input.
    pub holding_input: u64,
    pub unstreamed: u64,
    /// Responses whose tokens all came at once.
    pub bursts: u64,
    /// Responses whose tokens came in regular clumps.
    pub clumped: u64,
    /// Responses that went on well after their last visible token.
    pub silent_tails: u64,
    pub hidden_reasoning: u64,
    /// Responses whose first token came long before their second.
    pub early_firsts: u64,
    /// Requests that the server ended with an error of its own, in the middle of the answer.
    pub broken_answers: u64,
    /// Those, and the requests whose stream broke off or that got status 500, for which there are more causes.
    pub failed_answers: u64,
    /// Requests for vectors or scores whose input the server cut short, and those whose tokens it did not count.
    pub truncated: u64,
    pub uncounted_inputs: u64,
    pub zero_vectors: u64,
    pub identical_results: u64,
}

impl Anomalies {
    pub fn add(&mut self, task: &Task, since_start: Nanos) {
        // Another tool's first requests leave one after another.
        self.opening_wave += u64::from(since_start < Nanos::from_millis(20));
        let completions = task.attempts.iter().filter(|attempt| attempt.ending.outcome == Outcome::Completed);
        self.completed_again += u64::from(completions.count() > 1);
        self.broken_answers += u64::from(task.attempts.iter().any(|attempt| is_broken(&attempt.ending)));
        self.failed_answers += u64::from(
            task.unit().is_tokens() && task.attempts.iter().any(|attempt| may_be_broken(&attempt.ending)),
        );
        self.repeated_prompts += u64::from(task.origin.repeated);
        self.repeated_inputs += u64::from(task.origin.repeated && !task.unit().is_tokens());
        let is_cut = |attempt: &ledger::Attempt| attempt.ending.finish_reason.as_deref() == Some("length");
        self.cut_answers += u64::from(
            task.grade == Some(Grade::Fail)
                && task.unit().is_tokens()
                && task.completing_attempt().is_some_and(is_cut),
        );
        if let Some(fault) = &task.grader_fault {
            self.grader_faults.get_or_insert_with(|| (0, fault.clone())).0 += 1;
        }
        if let Some(attempt) = task.completing_attempt() {
            self.add_response(task, &attempt.ending);
        }
    }

    fn add_response(&mut self, task: &Task, ending: &Ending) {
        if !task.unit().is_tokens() {
            let is_counted = ending
                .input
                .is_some_and(|count| matches!(count.source, CountSource::Usage | CountSource::Log));
            self.uncounted_inputs += u64::from(task.origin.inputs.is_some() && !is_counted);
            self.truncated += u64::from(ending.quirks.contains(&Quirk::TruncatedInput));
            self.zero_vectors += u64::from(ending.quirks.contains(&Quirk::ZeroVector));
            self.identical_results += u64::from(ending.quirks.contains(&Quirk::IdenticalResults));
            return;
        }
        if let (Some(input), Some(output), Some(target)) = (ending.input, ending.output, task.target_output) {
            let beyond_input = output.tokens.0.checked_sub(input.tokens.0);
            self.holding_input +=
                u64::from(output.tokens > target && beyond_input.is_some_and(|rest| rest <= target.0));
        }
        self.estimated += u64::from(is_estimate(ending));
        self.hidden_reasoning += u64::from(hides_reasoning(ending));
        if let Some([first, second, rest @ .., last]) = ending.token_times_ns.as_deref() {
            let usual = (*last - *second).scaled(1.0 / (rest.len() + 1) as f64);
            self.early_firsts += u64::from(*second - *first > usual.scaled(5.0).max(Nanos::from_millis(100)));
        }
        self.unstreamed += u64::from(ending.token_times_ns.is_none());
        self.bursts += u64::from(is_burst(ending));
        self.clumped += u64::from(is_clumped(ending));
        self.silent_tails += u64::from(has_silent_tail(ending));
    }
}

/// Its output tokens, the time from the first to the last, and the time from there to the end.
fn decoding(ending: &Ending) -> Option<(usize, Nanos, Nanos)> {
    let (first, last) = (ending.first_token_ns?, ending.last_token_ns.or(ending.ended_ns)?);
    Some((ending.output?.tokens.0 as usize, last - first, ending.ended_ns.unwrap_or(last) - last))
}

/// Whether its tokens came all at once. No model makes 20,000 a second for one user.
pub(crate) fn is_burst(ending: &Ending) -> bool {
    decoding(ending)
        .is_some_and(|(tokens, time, _)| tokens >= 4 && time < Nanos::from_micros(50 * tokens as i64))
}

/// Whether it went on well after its last visible token, and counted tokens that showed no text.
pub(crate) fn has_silent_tail(ending: &Ending) -> bool {
    decoding(ending).zip(ending.token_times_ns.as_ref()).is_some_and(|((tokens, time, tail), times)| {
        tokens > times.len() + 1 && tail > Nanos::from_millis(50).max(time.scaled(0.2))
    })
}

/// Whether about half of its gaps or more are far too short to be the model's, with pauses between them that
/// come evenly. Pauses for other requests' prefill come at random.
fn is_clumped(ending: &Ending) -> bool {
    let Some(times @ [first, .., last]) = ending.token_times_ns.as_deref() else { return false };
    let gaps = times.len() - 1;
    let mean = Nanos((*last - *first).0 / gaps as i64);
    let read_together = ending.upper_bounds.iter().map(|bound| bound.count as usize).sum::<usize>();
    if gaps < 7 || mean < Nanos::from_millis(2) || ending.gaps_given_up || read_together * 2 > gaps {
        return false;
    }
    let too_short = mean.scaled(1.0 / 3.0).min(Nanos::from_millis(10));
    if times.windows(2).filter(|pair| pair[1] - pair[0] < too_short).count() * 20 < gaps * 9 {
        return false;
    }
    let resumed = times.windows(2).filter(|pair| pair[1] - pair[0] > mean).map(|pair| pair[1]);
    let starts: Vec<_> = [*first].into_iter().chain(resumed).collect();
    let mut periods: Vec<_> = starts.windows(2).map(|pair| pair[1] - pair[0]).collect();
    // A single pause is regular only between two clumps of one size, if the wait for the first was as long.
    if let [_, second] = starts[..]
        && times.partition_point(|&time| time < second) * 2 == times.len()
    {
        periods.extend(ending.sent_ns.map(|sent| *first - sent));
    }
    periods.sort_unstable();
    let tenth = periods.len() / 10;
    periods.len() >= 2 && periods[periods.len() - 1 - tenth] < periods[tenth].scaled(2.5)
}

/// How many of its output tokens came between its first token event and its last. Where that was not counted, it
/// is at least the number of events.
pub(crate) fn visible_tokens(ending: &Ending) -> Option<u32> {
    let (output, times) = (ending.output?.tokens.0, ending.token_times_ns.as_ref()?);
    let is_unread =
        |quirk: &Quirk| matches!(quirk, Quirk::UnknownField(name) if name != "usage.total_tokens");
    Some(match ending.reasoning_tokens {
        Some(reasoning) if hides_reasoning(ending) => {
            output.saturating_sub(reasoning.0) + reasoning_events(ending, times) as u32
        }
        _ if hides_reasoning(ending) || ending.quirks.iter().any(is_unread) => output.min(times.len() as u32),
        _ => output,
    })
}

pub(crate) fn has_unknown_field(ending: &Ending) -> bool {
    ending.quirks.iter().any(|quirk| matches!(quirk, Quirk::UnknownField(_)))
}

fn reasoning_events(ending: &Ending, times: &[Nanos]) -> usize {
    times.partition_point(|&time| ending.first_answer_ns.is_none_or(|answer| time < answer))
}

/// Whether reasoning tokens were counted but not streamed: they came in far fewer events a token than the answer did,
/// or in none.
pub(crate) fn hides_reasoning(ending: &Ending) -> bool {
    let (Some(reasoning), Some(output), Some(times)) =
        (ending.reasoning_tokens, ending.output, &ending.token_times_ns)
    else {
        return ending.token_times_ns.is_some() && ending.quirks.contains(&Quirk::WithheldReasoning);
    };
    let seen = reasoning_events(ending, times);
    let answer = u64::from(output.tokens.0.saturating_sub(reasoning.0));
    2 * seen as u64 * answer < u64::from(reasoning.0) * (times.len() - seen) as u64
        && reasoning.0 as usize > seen + 4
}

/// Whether the server met an error while it was writing the answer. With no stream, only its words can show that.
fn is_broken(ending: &Ending) -> bool {
    let Some(fault) = &ending.error else { return false };
    match fault.kind {
        ledger::FaultKind::StreamError => {
            let has_other_reason = ending.finish_reason.as_deref().is_some_and(|reason| reason != "error");
            ending.first_token_ns.is_some() && !has_other_reason
        }
        ledger::FaultKind::Http => {
            let message = fault.message.to_lowercase();
            ["harmony", "unexpected token"].iter().any(|words| message.contains(words))
        }
        _ => false,
    }
}

fn may_be_broken(ending: &Ending) -> bool {
    let is_cut = ending.error.as_ref().is_some_and(|fault| fault.kind == ledger::FaultKind::Truncated);
    is_broken(ending) || is_cut && ending.first_token_ns.is_some() || ending.http_status == Some(500)
}

/// Whether the output's count is only the number of its events.
pub(crate) fn is_estimate(ending: &Ending) -> bool {
    ending.output.is_some_and(|count| count.source == CountSource::Events && count.tokens.0 > 0)
}
