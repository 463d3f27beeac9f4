//! Why requests missed the SLO, commonest cause first.

use std::cmp::Reverse;

use audit::{AppliedSlo, Counts, Reason};
use ledger::{FaultKind, Metric, Outcome};
use words::{Text, list, requests, run as say};

/// The most causes that one sentence names.
const NAMED: usize = 4;
/// The most characters of a server's error that a sentence quotes.
const QUOTED: usize = 70;

/// One cause of misses.
pub(crate) struct Cause {
    pub kind: Kind,
    pub count: u64,
    /// As in "130 got HTTP 429".
    pub text: Text,
    /// What the server or the connection said.
    pub error: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Slow(Metric),
    Wrong,
    Corrupted,
    /// A failure that a lighter load may not meet, such as a timeout or HTTP 429.
    Overload,
    Failure,
}

impl Kind {
    /// Whether a lighter load is likely to mend it.
    pub fn follows_load(self) -> bool {
        matches!(self, Self::Slow(_) | Self::Overload)
    }
}

/// Each cause that some request had. One request may have several.
pub(crate) fn ranked(counts: &Counts, slo: &AppliedSlo) -> Vec<Cause> {
    let misses = &counts.misses;
    let cause = |kind, count, text| Cause { kind, count, text, error: None };
    let mut causes: Vec<_> = counts.reasons.iter().map(|reason| failure(reason, reason.tasks)).collect();
    let failed: u64 = causes.iter().map(|it| it.count).sum();
    let empty = misses.incomplete.unwrap_or(0).saturating_sub(failed);
    causes.push(cause(Kind::Failure, empty, say::had_no_output(empty)));
    for (&metric, count) in &misses.by_limit {
        let count = count.unwrap_or(0);
        causes.push(cause(Kind::Slow(metric), count, too_slow(count, metric, slo)));
    }
    let wrong = misses.quality.unwrap_or(0);
    causes.push(cause(Kind::Wrong, wrong, say::failed_quality(wrong)));
    let (corrupted, kinds) = (misses.corrupted.unwrap_or(0), audit::corruption_kinds(&misses.by_corruption));
    causes.push(cause(Kind::Corrupted, corrupted, words::corruption::had(corrupted, kinds)));
    causes.retain(|it| it.count > 0);
    causes.sort_by_key(|it| Reverse(it.count));
    causes
}

/// The causes as a list with no full stop. The commonest failure has the server's own error.
pub(crate) fn causes(counts: &Counts, slo: &AppliedSlo) -> Text {
    listed(&ranked(counts, slo))
}

pub(crate) fn listed(all: &[Cause]) -> Text {
    let (named, others) = all.split_at(if all.len() > NAMED { NAMED - 1 } else { all.len() });
    let quoted = named.iter().position(|it| it.error.is_some());
    let named = named.iter().enumerate().map(|(index, cause)| match &cause.error {
        Some(error) if Some(index) == quoted => {
            say::with_error(&cause.text, words::recorded(&shortened(error)))
        }
        _ => cause.text.clone(),
    });
    let others =
        (!others.is_empty()).then(|| say::other_causes(others.iter().map(|it| it.count).sum::<u64>()));
    list(named.chain(others))
}

/// A sentence on how many missed and why, if any did.
pub(crate) fn why(counts: &Counts, slo: &AppliedSlo) -> Option<Text> {
    let (missed, all) = (counts.misses.any.filter(|&count| count > 0)?, ranked(counts, slo));
    let overlaps = all.iter().map(|it| it.count).sum::<u64>() > missed;
    let is_every_one = missed > 1 && counts.tasks.entered == Some(missed);
    let sentence = match (overlaps, is_every_one) {
        (true, _) => say::missed_overlapping,
        (false, true) => say::all_missed,
        (false, false) => say::missed,
    };
    Some(sentence(requests(missed), listed(&all)))
}

/// One way of failing, said of `count` requests or attempts.
pub(crate) fn failure(reason: &Reason, count: u64) -> Cause {
    use Kind::{Failure, Overload};
    let (kind, text) = match (reason.kind, reason.http_status) {
        (Some(FaultKind::Http), Some(status)) => {
            let is_busy = matches!(status, 429 | 503 | 504 | 529);
            (if is_busy { Overload } else { Failure }, say::got_status(count, status.to_string()))
        }
        (Some(FaultKind::Connect), _) => (Failure, say::could_not_connect(count)),
        (Some(FaultKind::Tls), _) => (Failure, say::failed_tls(count)),
        (Some(FaultKind::NoReply), _) => (Failure, say::got_no_reply(count)),
        (Some(FaultKind::StreamError), _) => (Failure, say::got_stream_error(count)),
        (Some(FaultKind::Truncated), _) => (Failure, say::broke_off(count)),
        (Some(FaultKind::Malformed), _) => (Failure, say::got_malformed(count)),
        (Some(FaultKind::InvalidResult), _) => (Failure, words::unit::got_invalid_result(count)),
        (Some(FaultKind::Timeout), _) => (Overload, say::timed_out(count)),
        (Some(FaultKind::Stopped), _) => (Overload, say::still_running(count)),
        (Some(FaultKind::Client), _) => (Failure, say::failed_in_client(count)),
        (Some(FaultKind::Other), _) if reason.outcome == Outcome::Cancelled => {
            (Failure, say::client_left(count))
        }
        (Some(FaultKind::Http | FaultKind::Other), _) => (Failure, say::failed(count)),
        (None, _) if reason.outcome == Outcome::Unfinished => (Failure, say::never_ended(count)),
        (None, _) => (Overload, say::never_sent(count)),
    };
    // These messages are our own, and say no more than the cause does.
    let is_ours = matches!(reason.kind, Some(FaultKind::Stopped | FaultKind::Timeout | FaultKind::Truncated));
    let error = Some(reason.example.trim().to_owned()).filter(|error| !is_ours && !error.is_empty());
    Cause { kind, count, text, error }
}

fn too_slow(count: u64, metric: Metric, slo: &AppliedSlo) -> Text {
    let name = match metric {
        Metric::Ttft => say::a_ttft(),
        Metric::Answer => say::an_answer_time(),
        Metric::Tpot => say::a_tpot(),
        Metric::Stall => say::a_stall(),
        Metric::E2e => say::an_e2e(),
    };
    match slo.shared_limit(metric) {
        Some(threshold) => say::too_slow(count, name, threshold.to_string()),
        None if slo.is_by_group => words::slices::too_slow_for_group(count, name),
        None => say::too_slow_for_class(count, name),
    }
}

pub(crate) fn shortened(error: &str) -> String {
    let words = error.split_whitespace().collect::<Vec<_>>().join(" ");
    match words.char_indices().nth(QUOTED) {
        Some((end, _)) => format!("{}…", &words[..end]),
        None => words,
    }
}
