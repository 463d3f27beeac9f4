//! A simulation's requests as an ordinary ledger.

use std::path::Path;

use fleet::{Fates, Loss, Request, Sample, Served};
use ledger::{
    Count, CountSource, Ending, Fault, FaultKind, Manifest, Nanos, Origin, Outcome, OutputTokens, Phase,
    Record, RunFolder, StopReason,
};

pub fn write<const EVERY_TOKEN: bool>(
    out: &Path,
    manifest: &Manifest,
    sample: &Sample,
    mut fates: Fates<EVERY_TOKEN>,
) -> Result<(), ledger::Error> {
    let ((_, mut ledger), [start, end]) = (RunFolder::create(out, manifest)?, sample.window);
    let mut order: Vec<_> =
        (0..sample.requests.len()).filter(|&at| sample.requests[at].due < Nanos::MAX).collect();
    order.sort_by_key(|&at| sample.requests[at].due);
    let mut last = start;
    ledger.append(&Record::Start { at_ns: start })?;
    for at in order {
        let (request @ Request { due, .. }, task) = (sample.requests[at], format!("t{at}"));
        let times = fates.token_times.get_mut(at).map(std::mem::take);
        let ending = Box::new(ending(&request, &fates.served[at], times, manifest.load.timeout_ns));
        last = last.max(ending.ended_ns.unwrap_or(last));
        ledger.append(&Record::Due {
            task: task.clone(),
            kind: None,
            phase: [Phase::Warmup, Phase::Measured, Phase::Cooldown]
                [usize::from(due >= start) + usize::from(due >= end)],
            due_ns: due,
            target_input_tokens: Some(request.input),
            target_output_tokens: Some(request.output),
            origin: Origin {
                class: manifest.workload.classes[usize::from(request.class)].name.clone(),
                ..Origin::default()
            },
        })?;
        let request_id = format!("{}-{task}-1", manifest.run_id);
        ledger.append(&Record::Begin {
            task: task.clone(),
            attempt: 1,
            request_id,
            ready_ns: due,
            begun_ns: due,
        })?;
        ledger.append(&Record::End { task, attempt: 1, retry: false, grading: false, ending })?;
    }
    ledger.close(last.max(end), StopReason::Complete)
}

fn ending(request: &Request, served: &Served, mut times: Option<Vec<Nanos>>, timeout: Nanos) -> Ending {
    let fault = |kind, message| Some(Fault::new(kind, message));
    let (mut ended, mut tokens, status, mut error) = match served.lost {
        None => (served.last_token.unwrap_or(request.due), request.output.0, 200, None),
        Some(Loss::QueueFull) => (request.due, 0, 429, fault(FaultKind::Http, "the queue is full")),
        Some(Loss::LargerThanCache) => {
            (request.due, 0, 400, fault(FaultKind::Http, "it is larger than the KV cache"))
        }
        Some(Loss::Killed { at, left }) => {
            (at, request.output.0 - left, 200, fault(FaultKind::Truncated, "its pod was stopped"))
        }
    };
    let (mut outcome, deadline) =
        (if error.is_some() { Outcome::Failed } else { Outcome::Completed }, request.due + timeout);
    let first = served.first_token.filter(|&first| first <= deadline);
    if ended > deadline {
        times.iter_mut().for_each(|times| times.retain(|&time| time <= deadline));
        let evenly = first.map_or(0.0, |first| {
            1.0 + f64::from(tokens - 1) * (deadline - first).secs() / (ended - first).secs()
        });
        tokens = times.as_ref().map_or(evenly as u32, |times| times.len() as u32);
        (ended, outcome, error) =
            (deadline, Outcome::TimedOut, fault(FaultKind::Timeout, "no end within the timeout"));
    }
    Ending {
        outcome,
        finish_reason: error.is_none().then(|| "length".into()),
        error,
        http_status: Some(status),
        sent_ns: Some(request.due),
        first_token_ns: first,
        first_answer_ns: first,
        last_token_ns: times.as_ref().map_or(first.map(|_| ended), |times| times.last().copied()),
        ended_ns: Some(ended),
        input: first.map(|_| Count { tokens: request.input, source: CountSource::Usage }),
        output: Some(Count { tokens: OutputTokens(tokens), source: CountSource::Usage }),
        token_times_ns: times,
        ..Ending::default()
    }
}
