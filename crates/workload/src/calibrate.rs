//! Finding the prompt length at which the server counts the number of tokens that was asked for.
//!
//! The server's count includes its chat template and comes from its own tokenizer, so it is close to
//! a straight line in our length. Two probes find the line, and a third confirms it.

use ledger::{Calibration, InputTokens};

/// More tokens than any chat template adds. A larger surplus means that words take several tokens each.
const MAX_TEMPLATE_TOKENS: f64 = 100.0;

/// Chooses the length of each calibration probe, and fits a line to the server's counts.
pub struct Calibrator {
    target: u32,
    /// For each probe, our length and the server's count.
    probes: Vec<(u32, u32)>,
}

impl Calibrator {
    pub const PROBES: u64 = 3;

    pub fn new(target: InputTokens) -> Self {
        Self { target: target.0, probes: Vec::new() }
    }

    /// The length for the next probe.
    pub fn next_length(&self) -> u32 {
        match self.best() {
            Some(best) => best.length,
            // The first probe is short, so that the chat template cannot push it past the server's context.
            None if self.probes.is_empty() => self.bounded(f64::from(self.target) * 0.5),
            None => self.target,
        }
    }

    pub fn observe(&mut self, length: u32, counted: InputTokens) {
        self.probes.push((length, counted.0));
    }

    /// The best length so far. There is none if the server's count does not follow the length.
    pub fn best(&self) -> Option<Calibration> {
        let target = f64::from(self.target);
        let &(last_length, last_count) = self.probes.last()?;
        let (length, count) = (f64::from(last_length), f64::from(last_count));
        let slope = match self.probes[0] {
            (first, counted) if first != last_length => {
                (count - f64::from(counted)) / (length - f64::from(first))
            }
            _ if (0.0..=MAX_TEMPLATE_TOKENS).contains(&(count - length)) => 1.0,
            _ => count / length,
        };
        if slope < 0.1 {
            return None;
        }
        let length = self.bounded(length + (target - count) / slope);
        let probed = self.probes.iter().rev().find(|probe| probe.0 == length);
        let server_tokens = probed.map(|probe| InputTokens(probe.1));
        Some(Calibration { target: InputTokens(self.target), length, slope, server_tokens })
    }

    /// Keeps a length long enough for a unique prompt, and short enough that an absurd count makes no absurd
    /// prompt.
    fn bounded(&self, length: f64) -> u32 {
        (length.round() as u32)
            .clamp(crate::prompts::UNIQUE_WORDS.min(self.target), self.target.saturating_mul(4))
    }
}

/// The length at which the server will count this many tokens.
pub(crate) fn length_for(calibration: Option<Calibration>, tokens: u32) -> u32 {
    let Some(Calibration { target, length, slope, .. }) = calibration else { return tokens };
    let length = f64::from(length) + (f64::from(tokens) - f64::from(target.0)) / slope;
    (length.round() as u32).max(crate::prompts::UNIQUE_WORDS.min(tokens))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The length found for a server that counts as given.
    fn calibrate(target: u32, count: impl Fn(u32) -> u32) -> Option<u32> {
        let mut calibrator = Calibrator::new(InputTokens(target));
        for _ in 0..Calibrator::PROBES {
            let length = calibrator.next_length();
            calibrator.observe(length, InputTokens(count(length)));
        }
        calibrator.best().map(|best| best.length)
    }

    #[test]
    fn a_chat_template_is_subtracted() {
        assert_eq!(calibrate(512, |words| words + 30), Some(482));
    }

    #[test]
    fn a_server_that_counts_differently_is_matched() {
        assert_eq!(calibrate(600, |words| words * 6 / 10), Some(1000));
        assert_eq!(calibrate(4000, |words| words * 3 / 2 + 40), Some(2640));
        assert_eq!(calibrate(120, |words| words * 3 / 2 + 9), Some(74));
    }

    #[test]
    fn a_count_that_ignores_the_prompt_calibrates_nothing() {
        assert_eq!(calibrate(512, |_| 128), None);
        assert_eq!(calibrate(512, |_| 0), None);
    }

    #[test]
    fn a_target_below_the_template_gives_the_shortest_prompt() {
        assert_eq!(calibrate(16, |words| words + 30), Some(3));
    }
}
