//! Our value of a figure that someone else states, and why theirs may differ.
//!
//! A cause is given only if making that mistake with our own records reproduces their number.

use ledger::{Metric, Quantity, Stat};
use serde::Serialize;
use words::{Text, phrase};

use crate::{Evidence, Figure, Worksheet};

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Cause {
    pub code: &'static str,
    pub message: Text,
}

impl Cause {
    pub(crate) fn new(code: &'static str, message: Text) -> Self {
        Self { code, message }
    }
}

/// What the other side says of how it measured.
#[derive(Clone, Copy, Default)]
pub(crate) struct Context {
    pub seconds: Option<f64>,
    pub concurrency: Option<f64>,
}

/// A value, and the mistakes that give it.
type Guess = (f64, Vec<Cause>);

impl Worksheet {
    /// A latency is that of the completed tasks, as other tools give it.
    pub(crate) fn figure(&self, quantity: Quantity) -> Figure {
        let Self { figures, tasks, tokens, window, latency_ms, .. } = self;
        let base = latency_ms.evidence;
        let float = |count: Option<u64>| count.map(|count| count as f64);
        let not_completed =
            tasks.entered.zip(tasks.completed).map(|(entered, done)| entered.saturating_sub(done));
        match quantity {
            Quantity::Goodput => figures.goodput_tokens_per_s,
            Quantity::Attainment => figures.attainment,
            Quantity::GoodTaskRate => figures.good_tasks_per_s,
            Quantity::OutputRate => figures.output_tokens_per_s,
            Quantity::InputRate => figures.input_tokens_per_s,
            Quantity::UserRate => figures.user_tokens_per_s,
            Quantity::TotalRate => {
                let (input, output) = (figures.input_tokens_per_s, figures.output_tokens_per_s);
                Figure::new(
                    input.value.zip(output.value).map(|(a, b)| a + b),
                    input.evidence.max(output.evidence),
                )
            }
            Quantity::TaskRate => {
                let evidence = if self.holds().start_times { base } else { base.max(Evidence::Reported) };
                Figure::ratio(float(tasks.completed), window.seconds, evidence)
            }
            Quantity::SuccessShare if !self.holds().failures && self.holds().records => Figure::UNKNOWN,
            Quantity::SuccessShare => Figure::ratio(float(tasks.completed), float(tasks.entered), base),
            Quantity::Seconds if self.holds().start_times => Figure::new(window.seconds, base),
            Quantity::Seconds => Figure::new(window.seconds, Evidence::Reported),
            Quantity::Concurrency => {
                let flow = &self.flow;
                Figure::new(
                    flow.in_flight_while_loading.or(flow.in_flight).or(flow.in_flight_by_little),
                    base,
                )
            }
            Quantity::Entered => Figure::new(float(tasks.entered), base),
            Quantity::Completed => Figure::new(float(tasks.completed), base),
            Quantity::Failed => Figure::new(float(not_completed), base),
            Quantity::InputTokens => Figure::new(float(tokens.input), base),
            Quantity::OutputTokens => Figure::new(float(tokens.generated), base),
            Quantity::Latency(metric, stat) => {
                Figure::new(stat.and_then(|stat| latency_ms.of(metric).completed.get(stat)), base)
            }
        }
    }

    /// The fewest mistakes that give `theirs`, to within a share of it.
    pub(crate) fn explain(
        &self,
        quantity: Quantity,
        theirs: f64,
        context: Context,
        within: f64,
    ) -> Vec<Cause> {
        let mut guesses = match quantity {
            Quantity::Latency(metric, stat) => self.latency_guesses(metric, stat),
            _ => self.count_guesses(quantity),
        };
        let is_system_rate = matches!(
            quantity,
            Quantity::Goodput
                | Quantity::GoodTaskRate
                | Quantity::OutputRate
                | Quantity::InputRate
                | Quantity::TotalRate
                | Quantity::TaskRate
        );
        if is_system_rate {
            if let Some((theirs, ours)) = context.seconds.zip(self.window.seconds) {
                let cause = Cause::new("another_duration", phrase::another_duration(theirs, ours));
                multiply(&mut guesses, ours / theirs, &cause);
            }
            if let Some(count) = self.likely_concurrency(context) {
                let cause = Cause::new("times_concurrency", phrase::times_concurrency(count as u64));
                multiply(&mut guesses, count, &cause);
            }
        }
        if let (Quantity::Goodput | Quantity::OutputRate, Some(user), Some(count)) =
            (quantity, self.figures.user_tokens_per_s.value, self.likely_concurrency(context))
        {
            let cause = Cause::new("times_concurrency", phrase::user_times_concurrency(count as u64));
            guesses.push((user * count, vec![cause]));
        }
        let miss = |guess: &Guess| (guess.0 - theirs).abs();
        guesses.retain(|guess| !guess.1.is_empty() && miss(guess) <= within * theirs);
        let best =
            guesses.into_iter().min_by(|a, b| a.1.len().cmp(&b.1.len()).then(miss(a).total_cmp(&miss(b))));
        best.map(|(_, causes)| causes).unwrap_or_default()
    }

    fn likely_concurrency(&self, context: Context) -> Option<f64> {
        let stated = context.concurrency.or(self.detail.concurrency.map(f64::from));
        stated.or(self.figure(Quantity::Concurrency).value).map(f64::round).filter(|&count| count >= 2.0)
    }

    fn count_guesses(&self, quantity: Quantity) -> Vec<Guess> {
        let value = |quantity| self.figure(quantity).value;
        let sum = |a: Option<f64>, b: Option<f64>| Some(a? + b?);
        let over = |a: Option<f64>, b: Option<f64>| Some(a? / b.filter(|&b| b > 0.0)?);
        let ours = value(quantity);
        let input_added = || Cause::new("input_added", phrase::input_added());
        let misses_counted = || Cause::new("misses_counted", phrase::misses_counted());
        let left_out = || Cause::new("failures_left_out", phrase::failures_left_out());
        let if_all_completed = (over(ours, value(Quantity::SuccessShare)), vec![left_out()]);
        let of_completed = |lengths: &crate::Lengths| lengths.histogram.sum().map(|sum| sum as f64);
        let (output, input) = (of_completed(&self.lengths.output), of_completed(&self.lengths.input));
        let guesses = match quantity {
            Quantity::Goodput => vec![
                (
                    sum(ours, over(self.detail.good_input.map(|sum| sum as f64), self.window.seconds)),
                    vec![input_added()],
                ),
                (value(Quantity::OutputRate), vec![misses_counted()]),
                (value(Quantity::TotalRate), vec![misses_counted(), input_added()]),
                if_all_completed,
            ],
            Quantity::OutputRate => vec![
                (value(Quantity::TotalRate), vec![input_added()]),
                (over(output, self.window.seconds), vec![left_out()]),
                if_all_completed,
            ],
            Quantity::GoodTaskRate => {
                vec![(value(Quantity::TaskRate), vec![misses_counted()]), if_all_completed]
            }
            Quantity::Attainment => {
                vec![(value(Quantity::SuccessShare), vec![misses_counted()]), if_all_completed]
            }
            Quantity::TaskRate | Quantity::SuccessShare => vec![if_all_completed],
            Quantity::UserRate => {
                vec![(value(Quantity::OutputRate), vec![Cause::new("system_rate", phrase::system_as_user())])]
            }
            Quantity::Entered => vec![(value(Quantity::Completed), vec![left_out()])],
            Quantity::Failed => vec![(self.tasks.failed.map(|count| count as f64), vec![left_out()])],
            Quantity::OutputTokens => {
                vec![
                    (output, vec![left_out()]),
                    (sum(ours, value(Quantity::InputTokens)), vec![input_added()]),
                ]
            }
            Quantity::InputTokens => vec![(input, vec![left_out()])],
            _ => Vec::new(),
        };
        // A mistake that changes nothing here explains nothing.
        let mistaken = guesses
            .into_iter()
            .filter(|(value, _)| over(*value, ours).is_none_or(|ratio| (ratio - 1.0).abs() > 1e-9));
        [(ours, Vec::new())]
            .into_iter()
            .chain(mistaken)
            .filter_map(|(value, causes)| Some((value?, causes)))
            .collect()
    }

    fn latency_guesses(&self, metric: Metric, named: Option<Stat>) -> Vec<Guess> {
        let from_send = (metric == Metric::Ttft).then(|| {
            (self.latency_ms.ttft_from_send, Some(Cause::new("wait_left_out", phrase::wait_left_out())))
        });
        let clocks = [(self.latency_ms.of(metric), None)].into_iter().chain(from_send);
        let guesses = clocks.flat_map(|(views, clock)| {
            Stat::ALL.into_iter().filter_map(move |stat| {
                let other = (Some(stat) != named)
                    .then(|| Cause::new("another_percentile", phrase::another_percentile(stat.key())));
                Some((views.completed.get(stat)?, clock.clone().into_iter().chain(other).collect()))
            })
        });
        guesses.collect()
    }
}

/// Adds each guess again, with one more mistake.
fn multiply(guesses: &mut Vec<Guess>, factor: f64, cause: &Cause) {
    let more = guesses
        .iter()
        .map(|(value, causes)| (value * factor, [&causes[..], std::slice::from_ref(cause)].concat()));
    guesses.extend(more.collect::<Vec<_>>());
}
