//! Arithmetic on the samples of one scrape.

use std::collections::BTreeMap;

use ledger::Buckets;

use crate::Sample;
use crate::prometheus::selector;

const LONGEST: usize = 1000;

#[derive(Clone, Debug)]
pub(super) enum Formula {
    Number(f64),
    /// A name, and the labels that its samples must have.
    Metric(String, Vec<(String, String)>),
    Both(char, Box<[Formula; 2]>),
}

/// Some collectors turn a name's colon into an underscore.
pub(super) fn same(a: &str, b: &str) -> bool {
    a.len() == b.len()
        && a.bytes()
            .zip(b.bytes())
            .all(|pair| matches!(pair, (b':', b'_') | (b'_', b':')) || pair.0 == pair.1)
}

impl Formula {
    pub fn parse(mut text: &str) -> Option<Self> {
        (text.len() <= LONGEST)
            .then(|| Self::joined(&mut text, &["+-", "*/"]))?
            .filter(|_| text.trim().is_empty())
    }

    /// `levels` holds the operators, from those that bind least.
    fn joined(text: &mut &str, levels: &[&str]) -> Option<Self> {
        let Some((operators, tighter)) = levels.split_first() else { return Self::operand(text) };
        let mut left = Self::joined(text, tighter)?;
        while let Some(operator) = text.trim_start().chars().next().filter(|&c| operators.contains(c)) {
            *text = &text.trim_start()[1..];
            left = Self::Both(operator, Box::new([left, Self::joined(text, tighter)?]));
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

    /// A metric's samples are added, or for a share averaged.
    pub fn value(&self, samples: &[Sample], is_share: bool) -> Option<f64> {
        let value = match self {
            Self::Number(number) => *number,
            Self::Metric(..) => {
                let (sum, count) = self
                    .select(samples, "")
                    .map(|sample| (sample.value, 1.0))
                    .reduce(|a, b| (a.0 + b.0, a.1 + b.1))?;
                if is_share { sum / count } else { sum }
            }
            Self::Both(operator, sides) => {
                let (a, b) = (sides[0].value(samples, is_share)?, sides[1].value(samples, is_share)?);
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

    /// One metric, and its factor.
    pub fn scaled(&self) -> Option<(&Self, f64)> {
        let Self::Both(operator, sides) = self else {
            return matches!(self, Self::Metric(..)).then_some((self, 1.0));
        };
        match (operator, &**sides) {
            ('*', [metric @ Self::Metric(..), Self::Number(factor @ 1e-18..)]) => Some((metric, *factor)),
            ('/', [metric @ Self::Metric(..), Self::Number(divisor @ 1e-18..)]) => {
                Some((metric, 1.0 / divisor))
            }
            _ => None,
        }
    }

    pub fn histogram(&self, samples: &[Sample]) -> Option<Buckets> {
        let (metric, factor) = self.scaled()?;
        let total = |ending| {
            metric
                .select(samples, ending)
                .map(|sample| sample.value)
                .reduce(|a, b| a + b)
                .filter(|sum| sum.is_finite())
        };
        // The bits of positive numbers are in their order.
        let mut buckets = BTreeMap::<u64, f64>::new();
        for sample in metric.select(samples, "_bucket") {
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
            Self::Both(_, sides) => sides.iter().flat_map(Self::names).collect(),
        }
    }

    fn select<'a>(&'a self, samples: &'a [Sample], ending: &'a str) -> impl Iterator<Item = &'a Sample<'a>> {
        samples.iter().filter(move |sample| {
            let Self::Metric(name, wanted) = self else { return false };
            sample.name.strip_suffix(ending).is_some_and(|stem| same(stem, name))
                && wanted
                    .iter()
                    .all(|(label, value)| sample.labels.iter().any(|own| own.0 == label && own.1 == *value))
        })
    }
}
