//! Sums of tokens, or of other work, that remember how sure they are.

use ledger::CountSource;

use crate::{Evidence, Figure};

/// A sum of tokens, with bounds where some attempts have no count.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct TokenSum {
    known: u64,
    /// Attempts that added tokens.
    counted: u64,
    /// Attempts with no count.
    pub uncounted: u64,
    /// The most that those can have added, by their limits.
    ceiling: u64,
    /// One of them had no limit.
    boundless: bool,
    estimated: bool,
}

impl TokenSum {
    pub fn add(&mut self, tokens: u64, source: CountSource) {
        self.known += tokens;
        self.counted += u64::from(tokens > 0);
        self.estimated |= tokens > 0 && source == CountSource::Events;
    }

    pub fn add_unknown(&mut self, at_most: Option<u64>) {
        self.uncounted += 1;
        self.ceiling += at_most.unwrap_or(0);
        self.boundless |= at_most.is_none();
    }

    fn join(&mut self, other: &Self) {
        self.known += other.known;
        self.counted += other.counted;
        self.uncounted += other.uncounted;
        self.ceiling += other.ceiling;
        self.boundless |= other.boundless;
        self.estimated |= other.estimated;
    }

    /// Undoes a join, of a log's counts, which have no limits and are no estimates.
    fn remove(&mut self, other: &Self) {
        self.known -= other.known;
        self.counted -= other.counted;
        self.uncounted -= other.uncounted;
        self.ceiling -= other.ceiling;
        self.boundless &= self.uncounted > 0;
    }

    /// A lower bound where some attempts have no count, and unknown where all have none.
    pub fn least(&self) -> Option<u64> {
        (self.uncounted == 0 || self.counted > 0).then_some(self.known)
    }

    pub fn most(&self) -> Option<u64> {
        (!self.boundless).then_some(self.known + self.ceiling)
    }

    pub fn evidence(&self) -> Evidence {
        if self.estimated { Evidence::Estimated } else { Evidence::Measured }
    }

    pub fn per_second(&self, seconds: Option<f64>, evidence: Evidence) -> Figure {
        let rate = |tokens: Option<u64>| {
            Figure::ratio(tokens.map(|tokens| tokens as f64), seconds, evidence.max(self.evidence()))
        };
        rate(self.least()).up_to(rate(self.most()))
    }
}

/// Sums of output tokens, by the verdict on their request.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct OutputSums {
    pub generated: TokenSum,
    pub good: TokenSum,
    /// Good, or of a request that cannot be judged.
    pub maybe_good: TokenSum,
}

impl OutputSums {
    pub fn join(&mut self, other: &Self) {
        self.generated.join(&other.generated);
        self.good.join(&other.good);
        self.maybe_good.join(&other.maybe_good);
    }

    pub fn remove(&mut self, other: &Self) {
        self.generated.remove(&other.generated);
        self.good.remove(&other.good);
        self.maybe_good.remove(&other.maybe_good);
    }

    /// The sums that an attempt's tokens belong in. `is_good` is `None` where that is unknown.
    pub fn sums(&mut self, is_good: Option<bool>) -> impl Iterator<Item = &mut TokenSum> {
        let good = (is_good == Some(true)).then_some(&mut self.good);
        let maybe_good = (is_good != Some(false)).then_some(&mut self.maybe_good);
        [Some(&mut self.generated), good, maybe_good].into_iter().flatten()
    }

    /// The share of the tokens that is good. Attempts with no count weigh against it as much as they can.
    pub fn good_share(&self, evidence: Evidence) -> Figure {
        let unsure = if self.generated.boundless { Evidence::Estimated } else { Evidence::Measured };
        let evidence = evidence.max(self.generated.evidence()).max(unsure);
        let share = |part: Option<u64>, whole: Option<u64>| {
            Figure::ratio(part.map(|part| part as f64), whole.map(|whole| whole as f64), evidence)
        };
        let most_generated = self.generated.least().map(|known| known + self.generated.ceiling);
        let beside_most_good = self.generated.least().map(|known| known + self.maybe_good.ceiling);
        share(self.good.least(), most_generated).up_to(share(self.maybe_good.most(), beside_most_good))
    }
}
