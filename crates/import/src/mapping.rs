//! What `--map` says of datasets and traces. One list serves every file of a run, so each reader takes its own part.

use std::ops::RangeInclusive;

use crate::table::simplified;
use crate::{Error, Options, Result};

/// The left sides that are settings, and name no field.
const SETTINGS: [&str; 4] = ["ignore", "blocksize", "firstchoice", "turninput"];

impl Options {
    /// Whether the user said to treat a column as absent.
    pub(crate) fn ignores(&self, column: &str) -> bool {
        self.map.iter().any(|(left, right)| left == "ignore" && simplified(right) == simplified(column))
    }

    /// The number that a setting such as `block_size=16` gives.
    pub(crate) fn setting(&self, name: &str, range: RangeInclusive<u32>) -> Result<Option<u32>> {
        let Some((_, value)) = self.map.iter().rfind(|(left, _)| simplified(left) == simplified(name)) else {
            return Ok(None);
        };
        let problem = format!("give a whole number from {} to {}", range.start(), range.end());
        let number = value.parse().ok().filter(|number| range.contains(number));
        number.map(Some).ok_or_else(|| Error::new(format!("--map {name}={value}"), problem))
    }

    /// Whether the user said that a turn's input is its whole prompt, or only what is new.
    pub(crate) fn is_turn_whole(&self) -> Result<Option<bool>> {
        match self.map.iter().rfind(|(left, _)| simplified(left) == "turninput").map(|(_, value)| &**value) {
            None => Ok(None),
            Some(value @ ("whole" | "new")) => Ok(Some(value == "whole")),
            Some(other) => Err(Error::new(format!("--map turn_input={other}"), "give whole or new")),
        }
    }

    /// The pairs of a field and a column, but for those whose field `is_foreign` says is of another kind of file.
    pub(crate) fn columns(&self, is_foreign: impl Fn(&str) -> bool) -> Vec<(String, String)> {
        let is_own = |left: String| !SETTINGS.contains(&&*left) && !is_foreign(&left);
        self.map.iter().filter(|(left, _)| is_own(simplified(left))).cloned().collect()
    }
}
