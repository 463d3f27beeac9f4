//! The client's counts of requests and tokens, against the server's counters over the whole ledger.

use ledger::{CountSource, Nanos, Outcome, Series, Task};

use super::sources::AllScrapes;
use crate::{Agreement, CountCheck};

/// Scrapes further from the load than this may take in other runs.
const TIGHT: Nanos = Nanos::from_secs(3);
const SERIES: [Series; 5] = [
    Series::Requests,
    Series::InputTokens,
    Series::UncachedInputTokens,
    Series::CachedTokens,
    Series::OutputTokens,
];

/// What the client sent and received, to set beside the server's metrics.
#[derive(Default)]
pub(crate) struct ClientCounts {
    /// From the first attempt's beginning to the last end.
    span: Option<[Nanos; 2]>,
    /// These two are in the order of `SERIES`. An unsure one has a completed attempt with no exact count.
    completed: [u64; 5],
    is_unsure: [bool; 5],
    /// Attempts that were sent and did not complete, and the output that they asked for.
    others: u64,
    others_output: u64,
    is_boundless: bool,
    longest_input: u64,
    /// The server has counted some prompt. Until it has, a target length may be well short of its count.
    knows_input: bool,
    pub(super) completions: Vec<Completion>,
}

/// When an attempt completed, and the parts of its TTFT in milliseconds.
pub(super) struct Completion {
    pub ended: Nanos,
    pub waited: f32,
    pub connecting: f32,
    pub from_send: Option<f32>,
    /// It embeds or reranks, and so has no TTFT.
    pub is_pooling: bool,
}

impl ClientCounts {
    pub fn add(&mut self, task: &Task) {
        let (last_seen, target) = (task.last_seen(), task.target_output.map(|tokens| u64::from(tokens.0)));
        self.longest_input = self.longest_input.max(task.target_input.map_or(0, |tokens| tokens.0.into()));
        for attempt in &task.attempts {
            let (ending, [from, to]) = (&attempt.ending, self.span.unwrap_or([attempt.begun, last_seen]));
            self.span = Some([from.min(attempt.begun), to.max(last_seen)]);
            if ending.outcome != Outcome::Completed {
                let may_have_run = ending.http_status.is_none_or(|status| !(300..500).contains(&status))
                    && (ending.sent_ns.is_some() || ending.outcome == Outcome::Unfinished);
                if may_have_run {
                    self.others += 1;
                    self.others_output += target.unwrap_or(0);
                    self.is_boundless |= target.is_none();
                }
                continue;
            }
            let is_exact = |source| matches!(source, CountSource::Usage | CountSource::Log);
            let input = ending.input.filter(|count| is_exact(count.source)).map(|count| count.tokens.0);
            let output = ending.output.filter(|count| is_exact(count.source)).map(|count| count.tokens.0);
            let cached = ending.cached_tokens.map(|tokens| tokens.0);
            let uncached = input.zip(cached).map(|(all, cached)| all.saturating_sub(cached));
            for (at, count) in [Some(1), input, uncached, cached, output].into_iter().enumerate() {
                self.completed[at] += u64::from(count.unwrap_or(0));
                self.is_unsure[at] |= count.is_none();
            }
            self.longest_input = self.longest_input.max(input.unwrap_or(0).into());
            self.knows_input |= input.is_some();
            let sent = ending.sent_ns.unwrap_or(attempt.begun);
            self.completions.push(Completion {
                ended: ending.last_token_ns.or(ending.ended_ns).unwrap_or(sent),
                waited: (sent - task.due - ending.connect_ns).millis().max(0.0) as f32,
                connecting: ending.connect_ns.millis() as f32,
                from_send: ending.first_token_ns.map(|first| (first - sent).millis() as f32),
                is_pooling: task.unit() == words::Unit::Inputs,
            });
        }
    }
}

pub(super) fn check(sources: &AllScrapes, ours: &ClientCounts) -> Vec<CountCheck> {
    let Some(span) = ours.span else { return Vec::new() };
    let one = |(at, series): (usize, Series)| {
        let stretches: Option<Vec<_>> = sources.having(series).map(|track| track.covering(span)).collect();
        let stretches = stretches.unwrap_or_default();
        let total = |all: Option<Vec<_>>| all.filter(|all| !all.is_empty())?.into_iter().sum::<Option<f64>>();
        let server = total(Some(stretches.iter().map(|stretch| stretch.increase(series)).collect()));
        let inside = total(stretches.iter().map(|stretch| Some(stretch.inner()?.increase(series))).collect());
        let extra = match series {
            Series::Requests => Some(ours.others),
            Series::OutputTokens => (!ours.is_boundless).then_some(ours.others_output),
            _ => (ours.knows_input || ours.others == 0).then_some(ours.others * ours.longest_input),
        };
        let (least, most) = (ours.completed[at], extra.map(|extra| ours.completed[at] + extra));
        let is_more = |count: f64| most.is_some_and(|most| count > most as f64 * 1.01);
        let is_tight = stretches.iter().all(|stretch| stretch.overhang(span) <= TIGHT);
        let agreement = match server {
            Some(count) if count.round() == least as f64 => Agreement::Equal,
            Some(count) if is_more(count) && (is_tight || inside.is_some_and(is_more)) => {
                Agreement::ServerMore
            }
            Some(count) if count < least as f64 * 0.99 && sources.are_all_heard() => Agreement::ServerLess,
            Some(count) if !is_more(count) && count >= least as f64 * 0.99 => Agreement::Close,
            _ => Agreement::Unknown,
        };
        let server = server.map(|count| count.round() as u64);
        CountCheck { series, ours: least, ours_at_most: most, server, agreement }
    };
    let is_checkable = |&(at, series): &(usize, Series)| !ours.is_unsure[at] && sources.has(series);
    SERIES.into_iter().enumerate().filter(is_checkable).map(one).collect()
}
