//! `--try`: settings, the values to try of each, and every combination of those.

use crate::options::{Parsed, required};
use crate::{Options, Result};

const MOST_COMBINATIONS: usize = 256;

/// A setting's name and its values.
type Values = (String, Vec<String>);

/// The settings, in the order given.
pub struct Tried(pub Vec<Values>);

impl Tried {
    /// A setting that is given twice has the values of both.
    pub fn read(options: &mut Options, parse: fn(&str) -> Parsed<Values>) -> Result<Self> {
        let mut tried = Vec::<Values>::new();
        for (name, values) in options.all("try", parse)? {
            let at = tried.iter().position(|it| it.0 == name).unwrap_or_else(|| {
                tried.push((name, Vec::new()));
                tried.len() - 1
            });
            for value in values {
                if !tried[at].1.contains(&value) {
                    tried[at].1.push(value);
                }
            }
        }
        required("--try", tried.first())?;
        if tried.iter().fold(1usize, |count, (_, values)| count.saturating_mul(values.len()))
            > MOST_COMBINATIONS
        {
            refuse!("--try makes more than {MOST_COMBINATIONS} configurations. Give fewer values");
        }
        Ok(Self(tried))
    }

    /// Each combination, as the place of each setting's value.
    pub fn combinations(&self) -> Vec<Vec<usize>> {
        self.0.iter().fold(vec![Vec::new()], |all, (_, values)| {
            all.iter()
                .flat_map(|some| (0..values.len()).map(move |place| [&some[..], &[place]].concat()))
                .collect()
        })
    }

    /// The names and values of one combination.
    pub fn pairs(&self, places: &[usize]) -> Vec<(&str, &str)> {
        self.0.iter().zip(places).map(|((name, values), &place)| (&**name, &*values[place])).collect()
    }

    /// A combination's name, as in `slots=32 router=session`.
    pub fn name(pairs: &[(&str, &str)]) -> String {
        pairs.iter().map(|(name, value)| format!("{name}={value}")).collect::<Vec<_>>().join(" ")
    }
}
