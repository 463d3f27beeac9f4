//! A number, with the kind of evidence behind it.

use serde::Serialize;

/// From strongest to weakest. A figure computed from several takes the weakest.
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
        match numerator.zip(denominator.filter(|&denominator| denominator > 0.0)) {
            Some((numerator, denominator)) => {
                Self { value: Some(numerator / denominator), at_most: None, evidence }
            }
            None => Self::UNKNOWN,
        }
    }

    pub fn new(value: Option<f64>, evidence: Evidence) -> Self {
        Self::ratio(value, Some(1.0), evidence)
    }

    /// Times a factor that has evidence of its own.
    pub(crate) fn times(self, factor: f64, evidence: Evidence) -> Self {
        let scaled =
            |value: Option<f64>| Self::new(value.map(|value| value * factor), self.evidence.max(evidence));
        scaled(self.value).up_to(scaled(self.at_most))
    }

    /// Something spent for each unit of this figure. The value is the dearer end of any range.
    pub(crate) fn price(self, spent: f64, evidence: Evidence) -> Self {
        Self::ratio(Some(spent), self.value, self.evidence.max(evidence))
    }

    /// Adds an upper bound, if it says more than the value does.
    pub(crate) fn up_to(self, upper: Self) -> Self {
        Self { at_most: upper.value.filter(|&upper| self.value.is_some_and(|value| upper > value)), ..self }
    }
}
