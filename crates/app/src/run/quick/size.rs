//! From the times of a few probes to the heaviest run that ends in about a minute. It reads no clock.

use ledger::{Ending, Nanos, Outcome};

use crate::run::probes::Probe;

pub const MINUTE: f64 = 60.0;
/// The usual run is kept if one wave of its requests takes no more than this many seconds, since runs of one size can
/// be compared. A lighter one must be quicker, so that its window holds several waves.
const USUAL_WAVE: f64 = 12.0;
const LIGHTER_WAVE: f64 = 7.0;
/// Concurrency, input and output, from the heaviest.
const LIGHTER: [[u32; 3]; 8] = [
    [4, 256, 100],
    [4, 128, 64],
    [2, 128, 64],
    [2, 64, 32],
    [1, 64, 32],
    [1, 32, 16],
    [1, 16, 8],
    [1, 16, 4],
];
/// Tokens that come closer together than this many seconds were held back and sent at once.
const SHORTEST_GAP: f64 = 2e-4;

/// How much a run sends at once.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Size {
    pub concurrency: u32,
    pub input: u32,
    pub output: u32,
}

/// One probe's input tokens, the seconds to its first token, and the seconds for each token after that.
#[derive(Clone, Copy, Debug)]
pub struct Sample {
    pub input: u32,
    pub first_token: f64,
    pub per_output: f64,
    /// The tokens that came beyond the limit. Some servers do not count a model's reasoning against it.
    pub surplus: u32,
}

/// A server's times in seconds, for a request that has it to itself.
#[derive(Clone, Copy, Debug)]
pub struct Speed {
    fixed: f64,
    per_input: f64,
    pub per_output: f64,
    /// The share of a request's time, prefill apart, that each further request adds. 1 is no batching at all.
    sharing: f64,
    /// The shortest prompt that the server counted, with its chat template.
    pub least_input: u32,
}

impl Sample {
    /// `None` if the server generated nothing, or the reply timed out and so might have taken any time.
    pub fn of(ending: &Ending, Probe { length, output, .. }: Probe) -> Option<Self> {
        if ending.outcome == Outcome::TimedOut {
            return None;
        }
        let (sent, ended) = (ending.sent_ns?, ending.ended_ns?);
        let input = ending.input.map_or(length, |count| count.tokens.0).max(1);
        let tokens = ending.output.map_or(1, |count| count.tokens.0).max(1);
        let (surplus, tokens) = (tokens.saturating_sub(output), f64::from(tokens));
        let is_whole = ending.outcome == Outcome::Completed;
        let first = ending.first_token_ns.or(is_whole.then_some(ended))?;
        let (first_token, decoding) = ((first - sent).secs(), (ended - first).secs());
        let per_output = decoding / (tokens - f64::from(is_whole)).max(1.0);
        // A reply that came all at once does not show which part took the time, so either may have.
        let per_output = if per_output < SHORTEST_GAP { first_token / tokens } else { per_output };
        Some(Self { input, first_token, per_output, surplus })
    }

    /// The time that the surplus tokens took. No lower limit would shorten it.
    pub fn surplus_seconds(&self) -> f64 {
        f64::from(self.surplus) * self.per_output
    }

    /// The longest prompt whose first token will surely come in this time.
    pub fn input_within(&self, seconds: f64) -> u32 {
        (f64::from(self.input) * seconds / self.first_token) as u32
    }
}

impl Speed {
    /// The last two probes count, since the first may have found the server cold.
    pub fn of(samples: &[Sample]) -> Option<Self> {
        let (last, earlier) = samples.split_last()?;
        let at_most = last.first_token / f64::from(last.input);
        let per_input = match earlier.last() {
            Some(before) if last.input > before.input && last.first_token > before.first_token => {
                at_most.min((last.first_token - before.first_token) / f64::from(last.input - before.input))
            }
            _ => at_most,
        };
        let fixed = last.first_token - per_input * f64::from(last.input) + last.surplus_seconds();
        Some(Self {
            fixed,
            per_input,
            per_output: last.per_output,
            sharing: 1.0,
            least_input: samples[0].input,
        })
    }

    /// How long a wave of requests takes. Their prompts are prefilled one after another.
    pub fn seconds(&self, size: Size) -> f64 {
        let (prefill, rest) = self.parts(size);
        prefill + rest * (1.0 + self.sharing * f64::from(size.concurrency - 1))
    }

    pub fn observe_batch(&mut self, size: Size, seconds: f64) {
        let (prefill, rest) = self.parts(size);
        self.sharing = (((seconds - prefill) / rest - 1.0) / f64::from(size.concurrency - 1)).clamp(0.0, 1.0);
    }

    /// The heaviest run that is quick enough, and no heavier than the usual one.
    pub fn size(&self, usual: Size) -> Size {
        if self.seconds(usual) <= USUAL_WAVE {
            return usual;
        }
        let sizes = LIGHTER.map(|[concurrency, input, output]| {
            Size { concurrency, input: input.max(self.least_input), output }.within(usual)
        });
        sizes.into_iter().find(|&size| self.seconds(size) <= LIGHTER_WAVE).unwrap_or(sizes[sizes.len() - 1])
    }

    fn parts(&self, Size { concurrency, input, output }: Size) -> (f64, f64) {
        (self.per_input * f64::from(concurrency * input), self.fixed + self.per_output * f64::from(output))
    }
}

impl Size {
    pub fn least(usual: Self) -> Self {
        let [concurrency, input, output] = LIGHTER[LIGHTER.len() - 1];
        Self { concurrency, input, output }.within(usual)
    }

    pub fn flags(self) -> [(&'static str, String); 3] {
        [
            ("--concurrency", self.concurrency),
            ("--input-tokens", self.input),
            ("--output-tokens", self.output),
        ]
        .map(|(flag, value)| (flag, value.to_string()))
    }

    /// The window that is left of the minute after `spent` seconds, warm-up and the last wave; and the timeout, which
    /// bounds those two.
    pub fn times(self, speed: Option<Speed>, spent: f64) -> (Nanos, Nanos) {
        let wave = speed.map_or(0.0, |speed| speed.seconds(self));
        let timeout = (2.0 * wave).clamp(20.0, 30.0).ceil();
        let waves = match speed {
            None => timeout,
            Some(_) if self.concurrency > 1 => 2.0 * wave,
            Some(_) => wave,
        };
        let window = (((MINUTE - spent - waves) / 5.0).round() * 5.0).clamp(10.0, 30.0);
        (Nanos::from_secs_f64(window), Nanos::from_secs_f64(timeout))
    }

    fn within(self, usual: Self) -> Self {
        Self { input: self.input.min(usual.input), output: self.output.min(usual.output), ..self }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const USUAL: Size = Size { concurrency: 4, input: 512, output: 200 };

    /// A server with these costs in milliseconds, probed with 30 tokens and then 120.
    fn speed(fixed: f64, per_input: f64, per_output: f64) -> Speed {
        let sample = |input: u32| Sample {
            input,
            first_token: (fixed + per_input * f64::from(input)) / 1e3,
            per_output: per_output / 1e3,
            surplus: 0,
        };
        Speed::of(&[sample(30), sample(120)]).unwrap()
    }

    /// One request takes 0.8 + 200 × 0.03 = 6.8 s, so four take 27 s in turn and 7 s together.
    #[test]
    fn a_distant_server_that_batches_keeps_the_usual_run() {
        let mut speed = speed(800.0, 0.05, 30.0);
        assert_ne!(speed.size(USUAL), USUAL);
        speed.observe_batch(Size { input: 30, output: 16, ..USUAL }, 1.4);
        assert_eq!(speed.size(USUAL), USUAL);
        assert_eq!(USUAL.times(Some(speed), 5.0), (Nanos::from_secs(30), Nanos::from_secs(20)));
    }

    /// 64 tokens in and 32 out take 1.28 + 3.2 s, and two such requests take 9 s.
    #[test]
    fn a_slow_server_gets_the_heaviest_run_that_is_quick() {
        assert_eq!(speed(0.0, 20.0, 100.0).size(USUAL), Size { concurrency: 1, input: 64, output: 32 });
    }

    #[test]
    fn no_prompt_is_shorter_than_the_chat_template_or_longer_than_the_context_allows() {
        assert_eq!(speed(0.0, 300.0, 2000.0).size(USUAL), Size { concurrency: 1, input: 30, output: 4 });
        let small = Size { input: 100, output: 50, ..USUAL };
        assert_eq!(speed(0.0, 1.0, 60.0).size(small), Size { concurrency: 2, ..small });
    }

    /// A reply to a probe for 4 tokens, whose first token came after 0.1 s and each later one after 50 ms.
    fn reply(tokens: u32, outcome: Outcome) -> Option<Sample> {
        let ending = Ending {
            outcome,
            sent_ns: Some(Nanos::ZERO),
            first_token_ns: Some(Nanos::from_millis(100)),
            ended_ns: Some(Nanos::from_millis(50 + 50 * i64::from(tokens))),
            output: Some(ledger::Count {
                tokens: ledger::OutputTokens(tokens),
                source: ledger::CountSource::Usage,
            }),
            ..Ending::default()
        };
        Sample::of(&ending, Probe { length: 100, output: 4, timeout: Nanos::from_secs(20) })
    }

    /// 280 tokens of reasoning take 14 s in every request, however few tokens it asks for.
    #[test]
    fn reasoning_beyond_the_limit_counts_in_every_request() {
        let speed = Speed::of(&[reply(284, Outcome::Completed).unwrap()]).unwrap();
        let size = speed.size(USUAL);
        assert_eq!(size.concurrency, 1);
        assert!((speed.seconds(size) - 14.3).abs() < 0.01, "{speed:?}");
        assert_eq!(size.times(Some(speed), 20.0), (Nanos::from_secs(25), Nanos::from_secs(29)));
    }

    #[test]
    fn a_reply_that_never_ends_gives_no_speed() {
        assert!(reply(399, Outcome::TimedOut).is_none());
    }

    #[test]
    fn the_run_ends_in_about_a_minute_at_any_speed() {
        for per_input in [0.01, 1.0, 10.0, 100.0, 300.0] {
            for per_output in [1.0, 14.0, 50.0, 200.0, 1000.0] {
                let speed = speed(20.0, per_input, per_output);
                let (size, spent) = (speed.size(USUAL), 15.0);
                let (window, timeout) = size.times(Some(speed), spent);
                let (count, input, output) =
                    (f64::from(size.concurrency), f64::from(size.input), f64::from(size.output));
                let wave = count * (20.0 + per_input * input + per_output * output) / 1e3;
                let waves = if size.concurrency > 1 { 2.0 } else { 1.0 };
                assert!(spent + window.secs() + waves * wave <= 63.0 && wave < timeout.secs(), "{size:?}");
            }
        }
    }
}
