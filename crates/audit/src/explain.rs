//! Our value of a figure that someone else states, and why theirs may differ.
//!
//! A cause is given only if making that mistake with our own records reproduces their number.

use ledger::{Metric, Quantity, Stat};
use words::{Unit, phrase};

use crate::flow::Flow;
use crate::{Cause, CauseCode, Counts, Evidence, Figure, Lengths, RunReport};

/// What the other side says of how it measured.
#[derive(Clone, Copy, Default)]
pub(crate) struct StatedSetup {
    pub seconds: Option<f64>,
    pub concurrency: Option<f64>,
}

/// A value that our records give if these mistakes are made.
type Guess = (f64, Vec<Cause>);

impl RunReport {
    /// Our value of a quantity. A latency is over the completed requests, as other tools give it.
    pub(crate) fn figure(&self, quantity: Quantity) -> Figure {
        let Self { figures, counts: Counts { tasks, .. }, tokens, window, latency_ms, .. } = self;
        let contents = self.source.contents();
        let base = latency_ms.evidence;
        let rate_evidence = if contents.start_times { base } else { base.max(Evidence::Reported) };
        let float = |count: Option<u64>| count.map(|count| count as f64);
        let not_completed =
            tasks.entered.zip(tasks.completed).map(|(entered, done)| entered.saturating_sub(done));
        match quantity {
            Quantity::Goodput => figures.goodput_tokens_per_s,
            Quantity::Attainment => figures.attainment,
            Quantity::GoodInputsRate => figures.goodput_in(Unit::Inputs),
            Quantity::InputsRate => figures.throughput_in(Unit::Inputs),
            Quantity::GoodAudioRate => figures.goodput_in(Unit::AudioSeconds),
            Quantity::AudioRate => figures.throughput_in(Unit::AudioSeconds),
            Quantity::WordErrorRate => figures.word_error_rate(),
            Quantity::GoodTaskRate => figures.good_tasks_per_s,
            Quantity::OutputRate => figures.output_tokens_per_s,
            Quantity::InputRate => figures.input_tokens_per_s,
            Quantity::UserRate => figures.user_tokens_per_s,
            Quantity::TotalRate => {
                let (input, output) = (figures.input_tokens_per_s, figures.output_tokens_per_s);
                let sum = input.value.zip(output.value).map(|(a, b)| a + b);
                Figure::new(sum, input.evidence.max(output.evidence))
            }
            Quantity::TaskRate => Figure::ratio(float(tasks.completed), window.seconds, rate_evidence),
            Quantity::SuccessShare if !contents.failures && contents.records => Figure::UNKNOWN,
            Quantity::SuccessShare => Figure::ratio(float(tasks.completed), float(tasks.entered), base),
            Quantity::Seconds if contents.start_times => Figure::new(window.seconds, base),
            Quantity::Seconds => Figure::new(window.seconds, Evidence::Reported),
            Quantity::Concurrency => {
                let Flow { in_flight_while_loading, in_flight, in_flight_by_little, .. } = self.flow;
                Figure::new(in_flight_while_loading.or(in_flight).or(in_flight_by_little), base)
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
        setup: StatedSetup,
        within: f64,
    ) -> Vec<Cause> {
        use Quantity::{GoodTaskRate, Goodput, InputRate, OutputRate, TaskRate, TotalRate};
        let mut guesses = match quantity {
            Quantity::Latency(metric, stat) => self.latency_guesses(metric, stat),
            _ => self.count_guesses(quantity),
        };
        if matches!(
            quantity.whatever_unit(self.unit),
            Goodput | GoodTaskRate | OutputRate | InputRate | TotalRate | TaskRate
        ) {
            if let Some((theirs, ours)) = setup.seconds.zip(self.window.seconds) {
                let cause = CauseCode::AnotherDuration.with(phrase::another_duration(theirs, ours));
                multiply(&mut guesses, ours / theirs, &cause);
            }
            if let Some(count) = self.likely_concurrency(setup) {
                let cause = CauseCode::TimesConcurrency.with(phrase::times_concurrency(count as u64));
                multiply(&mut guesses, count, &cause);
            }
        }
        if let (Quantity::Goodput | Quantity::OutputRate, Some(user), Some(count)) =
            (quantity, self.figures.user_tokens_per_s.value, self.likely_concurrency(setup))
        {
            let cause = CauseCode::TimesConcurrency.with(phrase::user_times_concurrency(count as u64));
            guesses.push((user * count, vec![cause]));
        }
        let miss = |guess: &Guess| (guess.0 - theirs).abs();
        guesses.retain(|guess| !guess.1.is_empty() && miss(guess) <= within * theirs);
        let best =
            guesses.into_iter().min_by(|a, b| a.1.len().cmp(&b.1.len()).then(miss(a).total_cmp(&miss(b))));
        best.map(|(_, causes)| causes).unwrap_or_default()
    }

    fn likely_concurrency(&self, setup: StatedSetup) -> Option<f64> {
        let stated = setup.concurrency.or(self.source.concurrency().map(f64::from));
        stated.or(self.figure(Quantity::Concurrency).value).map(f64::round).filter(|&count| count >= 2.0)
    }

    fn count_guesses(&self, quantity: Quantity) -> Vec<Guess> {
        let value = |quantity| self.figure(quantity).value;
        let sum = |a: Option<f64>, b: Option<f64>| Some(a? + b?);
        let over = |a: Option<f64>, b: Option<f64>| Some(a? / b.filter(|&b| b > 0.0)?);
        let ours = value(quantity);
        let input_added = || CauseCode::InputAdded.with(phrase::input_added());
        let misses_counted = || CauseCode::MissesCounted.with(phrase::misses_counted());
        let left_out = Cause::failures_left_out;
        let system_rate = || CauseCode::SystemRate.with(phrase::system_as_user());
        let if_all_completed = (over(ours, value(Quantity::SuccessShare)), vec![left_out()]);
        let of_completed = |lengths: &Lengths| lengths.histogram.sum().map(|sum| sum as f64);
        let (output, input) = (of_completed(&self.lengths.output), of_completed(&self.lengths.input));
        let good_input_rate = over(self.detail.good_input.map(|sum| sum as f64), self.window.seconds);
        let with_input = sum(ours, value(Quantity::InputTokens));
        let mut guesses = match quantity {
            Quantity::Goodput => vec![
                (sum(ours, good_input_rate), vec![input_added()]),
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
            Quantity::GoodInputsRate => {
                vec![(value(Quantity::InputsRate), vec![misses_counted()]), if_all_completed]
            }
            Quantity::GoodAudioRate => {
                vec![(value(Quantity::AudioRate), vec![misses_counted()]), if_all_completed]
            }
            Quantity::Attainment => {
                vec![(value(Quantity::SuccessShare), vec![misses_counted()]), if_all_completed]
            }
            Quantity::TaskRate | Quantity::SuccessShare => vec![if_all_completed],
            Quantity::UserRate => vec![(value(Quantity::OutputRate), vec![system_rate()])],
            Quantity::Entered => vec![(value(Quantity::Completed), vec![left_out()])],
            Quantity::Failed => vec![(self.counts.tasks.failed.map(|count| count as f64), vec![left_out()])],
            Quantity::OutputTokens => vec![(output, vec![left_out()]), (with_input, vec![input_added()])],
            Quantity::InputTokens => vec![(input, vec![left_out()])],
            _ => Vec::new(),
        };
        // A mistake that changes nothing here explains nothing.
        guesses.retain(|(value, _)| over(*value, ours).is_none_or(|ratio| (ratio - 1.0).abs() > 1e-9));
        guesses.insert(0, (ours, Vec::new()));
        guesses.into_iter().filter_map(|(value, causes)| Some((value?, causes))).collect()
    }

    fn latency_guesses(&self, metric: Metric, named: Option<Stat>) -> Vec<Guess> {
        let mut clocks = vec![(self.latency_ms.of(metric), None)];
        if metric == Metric::Ttft {
            let cause = CauseCode::WaitLeftOut.with(phrase::wait_left_out());
            clocks.push((self.latency_ms.ttft_from_send, Some(cause)));
        }
        let mut guesses = Vec::new();
        for (views, clock) in clocks {
            for stat in Stat::ALL {
                let mut causes = Vec::from_iter(clock.clone());
                if Some(stat) != named {
                    causes.push(CauseCode::AnotherPercentile.with(phrase::another_percentile(stat.key())));
                }
                guesses.extend(views.completed.get(stat).map(|value| (value, causes)));
            }
        }
        guesses
    }
}

/// Adds each guess again, with one more mistake.
fn multiply(guesses: &mut Vec<Guess>, factor: f64, cause: &Cause) {
    for (value, mut causes) in guesses.clone() {
        causes.push(cause.clone());
        guesses.push((value * factor, causes));
    }
}
