//! Arithmetic on the samples of one scrape.

use std::collections::BTreeMap;

use ledger::{Buckets, Series, SeriesKind};

use super::repeats::true_parts;
use crate::Sample;
use crate::prometheus::selector;

const MAX_LENGTH: usize = 1000;

/// An arithmetic expression over metrics and numbers.
#[derive(Clone, Debug)]
pub(super) enum Formula {
    Number(f64),
    /// A name, and the labels that its samples must have.
    Metric(String, Vec<(String, String)>),
    Binary(char, Box<[Formula; 2]>),
}

/// Whether two metric names are the same. Some collectors turn a name's colon into an underscore.
pub(super) fn is_same_name(a: &str, b: &str) -> bool {
    let plain = |byte| if byte == b':' { b'_' } else { byte };
    a.len() == b.len() && a.bytes().map(plain).eq(b.bytes().map(plain))
}

impl Formula {
    pub fn parse(mut text: &str) -> Option<Self> {
        if text.len() > MAX_LENGTH {
            return None;
        }
        let formula = Self::joined(&mut text, &["+-", "*/"])?;
        text.trim().is_empty().then_some(formula)
    }

    /// Parses operands joined by operators. `levels` holds the operators, from the lowest precedence.
    fn joined(text: &mut &str, levels: &[&str]) -> Option<Self> {
        let Some((operators, tighter)) = levels.split_first() else { return Self::operand(text) };
        let mut left = Self::joined(text, tighter)?;
        while let Some(operator) = text.trim_start().chars().next().filter(|&c| operators.contains(c)) {
            *text = &text.trim_start()[1..];
            left = Self::Binary(operator, Box::new([left, Self::joined(text, tighter)?]));
        }
        Some(left)
    }

    fn operand(text: &mut &str) -> Option<Self> {
        if let Some(inside) = text.trim_start().strip_prefix('(') {
            *text = inside;
            let inner = Self::joined(text, &["+-", "*/"])?;
            *text = text.trim_start().strip_prefix(')')?;
            return Some(inner);
        }
        let (Sample { name, labels, .. }, rest) = selector(text.trim_start())?;
        *text = rest;
        let labels = labels.into_iter().map(|(label, value)| (label.into(), value.into()));
        if name.starts_with(|c: char| c.is_ascii_digit() || c == '.') {
            name.parse().ok().map(Self::Number)
        } else {
            Some(Self::Metric(name.into(), labels.collect()))
        }
    }

    /// The formula's value. A metric's samples are added, or averaged if the series is a share.
    pub fn value(&self, samples: &[Sample], series: Series) -> Option<f64> {
        let value = match self {
            Self::Number(number) => *number,
            Self::Metric(..) => {
                let values: Vec<_> =
                    self.select(samples, "", series).iter().map(|sample| sample.value).collect();
                let sum = values.iter().copied().reduce(|a, b| a + b)?;
                if series.kind() == SeriesKind::Share { sum / values.len() as f64 } else { sum }
            }
            Self::Binary(operator, sides) => {
                let (a, b) = (sides[0].value(samples, series)?, sides[1].value(samples, series)?);
                match operator {
                    '+' => a + b,
                    '-' => a - b,
                    '*' => a * b,
                    _ => a / b,
                }
            }
        };
        value.is_finite().then_some(value)
    }

    /// The metric and its factor, if the formula is no more than that.
    pub fn scaled(&self) -> Option<(&Self, f64)> {
        match self {
            Self::Metric(..) => Some((self, 1.0)),
            Self::Binary(operator, sides) => match (operator, &**sides) {
                ('*', [metric @ Self::Metric(..), Self::Number(by @ 1e-18..)]) => Some((metric, *by)),
                ('/', [metric @ Self::Metric(..), Self::Number(by @ 1e-18..)]) => Some((metric, 1.0 / by)),
                _ => None,
            },
            Self::Number(_) => None,
        }
    }

    pub fn histogram(&self, samples: &[Sample], series: Series) -> Option<Buckets> {
        let (metric, factor) = self.scaled()?;
        let total = |ending| {
            let values = metric.select(samples, ending, series).into_iter().map(|sample| sample.value);
            values.reduce(|a, b| a + b).filter(|sum| sum.is_finite())
        };
        // Keyed by the bits of each bound, which sort as positive numbers do.
        let mut buckets = BTreeMap::<u64, f64>::new();
        for sample in metric.select(samples, "_bucket", series) {
            let bound: f64 = sample.labels.iter().find(|(label, _)| *label == "le")?.1.parse().ok()?;
            if bound.is_finite() && bound.is_sign_positive() {
                *buckets.entry(bound.to_bits()).or_default() +=
                    Some(sample.value).filter(|count| count.is_finite())?;
            }
        }
        let buckets = buckets.into_iter().map(|(bound, count)| (f64::from_bits(bound) * factor, count));
        Some(Buckets { count: total("_count")?, sum: total("_sum")? * factor, buckets: buckets.collect() })
    }

    pub fn names(&self) -> Vec<&str> {
        match self {
            Self::Number(_) => Vec::new(),
            Self::Metric(name, _) => vec![name],
            Self::Binary(_, sides) => sides.iter().flat_map(Self::names).collect(),
        }
    }

    /// The samples of a metric that make up a series, each part once.
    fn select<'a>(&self, samples: &'a [Sample<'a>], ending: &str, series: Series) -> Vec<&'a Sample<'a>> {
        let Self::Metric(name, wanted) = self else { return Vec::new() };
        let selected = samples.iter().filter(|sample| {
            let has_label = |(label, value): &(String, String)| {
                let own = sample.labels.iter().find(|(own, _)| own == label);
                own.map_or("", |(_, own)| own) == value
            };
            sample.name.strip_suffix(ending).is_some_and(|stem| is_same_name(stem, name))
                && wanted.iter().all(has_label)
        });
        true_parts(selected.collect(), series)
    }
}
