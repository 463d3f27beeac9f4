//! A number, with the kind of evidence behind it.

use serde::Serialize;

/// What a figure rests on, from strongest to weakest. A figure computed from several takes the weakest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Evidence {
    /// From per-request records.
    #[default]
    Measured,
    /// From a sample or a stand-in count.
    Estimated,
    /// From someone's summary.
    Reported,
    Simulated,
    /// It rests on a number that the user chose.
    Assumed,
    Unknown,
}

/// A number in a report: exact, a range or unknown, with its evidence.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Figure {
    /// The lower bound, where `at_most` is present.
    pub value: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub at_most: Option<f64>,
    pub evidence: Evidence,
}

impl Figure {
    pub const UNKNOWN: Self = Self { value: None, at_most: None, evidence: Evidence::Unknown };

    /// Unknown if either term is, or if there is nothing to divide by.
    pub(crate) fn ratio(numerator: Option<f64>, denominator: Option<f64>, evidence: Evidence) -> Self {
        match (numerator, denominator) {
            (Some(part), Some(whole)) if whole > 0.0 => {
                Self { value: Some(part / whole), at_most: None, evidence }
            }
            _ => Self::UNKNOWN,
        }
    }

    pub fn new(value: Option<f64>, evidence: Evidence) -> Self {
        Self::ratio(value, Some(1.0), evidence)
    }

    /// The most that it can be.
    pub fn upper(self) -> Option<f64> {
        self.at_most.or(self.value)
    }

    /// Times a factor that has evidence of its own.
    pub(crate) fn times(self, factor: f64, evidence: Evidence) -> Self {
        let scaled =
            |value: Option<f64>| Self::new(value.map(|value| value * factor), self.evidence.max(evidence));
        scaled(self.value).up_to(scaled(self.at_most))
    }

    /// A cost for each unit of this figure, such as joules a token. Of a range, it gives the dearer end.
    pub(crate) fn price(self, spent: f64, evidence: Evidence) -> Self {
        Self::ratio(Some(spent), self.value, self.evidence.max(evidence))
    }

    /// Adds an upper bound, if it says more than the value does.
    pub(crate) fn up_to(self, upper: Self) -> Self {
        Self { at_most: upper.value.filter(|&upper| self.value.is_some_and(|value| upper > value)), ..self }
    }
}
