//! JSON as Python writes it, and objects that know their place in a file.

use std::borrow::Cow;
use std::fmt::Display;

use ledger::Nanos;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::number::whole_count;
use crate::{Error, Input, Result};

const NOT_FINITE: [&str; 3] = ["NaN", "Infinity", "-Infinity"];

/// Replaces `NaN` and `Infinity`, which Python writes and JSON lacks, with null.
pub(crate) fn without_nan(text: &str) -> Cow<'_, str> {
    if !text.contains("NaN") && !text.contains("Infinity") {
        return text.into();
    }
    let mut fixed = String::with_capacity(text.len());
    let mut copied = 0;
    let (mut in_string, mut is_escaped) = (false, false);
    for (at, byte) in text.bytes().enumerate() {
        match byte {
            _ if is_escaped => is_escaped = false,
            b'\\' => is_escaped = in_string,
            b'"' => in_string = !in_string,
            b'N' | b'I' | b'-' if !in_string && at >= copied => {
                if let Some(word) = NOT_FINITE.into_iter().find(|word| text[at..].starts_with(word)) {
                    fixed.extend([&text[copied..at], "null"]);
                    copied = at + word.len();
                }
            }
            _ => {}
        }
    }
    (fixed + &text[copied..]).into()
}

/// Empties the lines that are comments, so that the others keep their numbers. No line of JSON begins as they do.
pub(crate) fn without_comments(text: String) -> String {
    if !text.lines().any(is_comment) {
        return text;
    }
    text.split_inclusive('\n').map(|line| if is_comment(line) { "\n" } else { line }).collect()
}

pub(crate) fn syntax_error(input: &Input, lines_before: u64, error: &serde_json::Error) -> Error {
    let message = error.to_string();
    let cause = message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause);
    let line = lines_before + error.line() as u64;
    let place = format!("{}, line {line}, column {}", input.path.display(), error.column());
    Error::new(place, format!("not valid JSON ({cause}). Restore the file as it was written"))
}

/// Visits a file's values with their numbers from 1: a single one, one a line, or those of an array.
pub(crate) fn each(input: &Input, visit: &mut dyn FnMut(usize, Value) -> Result<()>) -> Result<()> {
    let text = input.whole_text()?;
    let text = without_comments(text);
    let text = without_nan(&text);
    let raws: serde_json::Result<Vec<&RawValue>> = if text.trim_start().starts_with('[') {
        serde_json::from_str(&text)
    } else {
        serde_json::Deserializer::from_str(&text).into_iter().collect()
    };
    for (number, raw) in (1..).zip(raws.map_err(|error| syntax_error(input, 0, &error))?) {
        let refuse = |error| {
            let place = format!("{}, record {number}", input.path.display());
            Error::new(place, format!("{error}. Restore the file as it was written"))
        };
        visit(number, serde_json::from_str(raw.get()).map_err(refuse)?)?;
    }
    Ok(())
}

pub(crate) fn all(input: &Input) -> Result<Vec<Value>> {
    let mut values = Vec::new();
    each(input, &mut |_, value| {
        values.push(value);
        Ok(())
    })?;
    Ok(values)
}

/// The last value of a file, which is usually its only one, or null.
pub(crate) fn last(input: &Input) -> Result<Value> {
    Ok(all(input)?.pop().unwrap_or_default())
}

pub(crate) fn each_record(input: &Input, visit: &mut dyn FnMut(Record) -> Result<()>) -> Result<()> {
    each(input, &mut |number, value| visit(Record { input, number, value: &value }))
}

/// The value at a path of keys and indices joined by slashes, or null.
pub(crate) fn at<'a>(value: &'a Value, path: &str) -> &'a Value {
    let step = |value: &'a Value, key: &str| {
        key.parse::<usize>().map_or_else(|_| &value[key], |index| &value[index])
    };
    // A key may itself hold a slash, as in `tok/s`.
    value.get(path).unwrap_or_else(|| path.split('/').fold(value, step))
}

/// The items of an array. Any other value has none.
pub(crate) fn list(value: &Value) -> &[Value] {
    value.as_array().map(Vec::as_slice).unwrap_or_default()
}

/// Whether a line of JSON Lines is a comment, or the fence of a block that was copied from Markdown.
pub(crate) fn is_comment(line: &str) -> bool {
    let line = line.trim_start();
    ["#", "//", "```"].iter().any(|mark| line.starts_with(mark))
}

/// A value as text, unless it is null or empty.
pub(crate) fn text(value: &Value) -> Option<String> {
    match value {
        Value::Null => None,
        Value::String(text) => Some(text.clone()).filter(|text| !text.is_empty()),
        other => Some(other.to_string()),
    }
}

/// One request's record. A key that is absent or null is unknown, and one of the wrong type is an error.
#[derive(Clone, Copy)]
pub(crate) struct Record<'a> {
    pub input: &'a Input,
    pub number: usize,
    pub value: &'a Value,
}

impl<'a> Record<'a> {
    pub fn error(self, key: &str, problem: impl Display) -> Error {
        let place =
            format!("{}, record {}, `{}`", self.input.path.display(), self.number, key.replace('/', "."));
        Error::new(place, format!("{problem}. Give the file as the tool wrote it"))
    }

    pub fn get(self, key: &str) -> &'a Value {
        at(self.value, key)
    }

    fn typed<T>(self, key: &str, kind: &str, read: impl Fn(&'a Value) -> Option<T>) -> Result<Option<T>> {
        let value = self.get(key);
        let refuse = || self.error(key, format!("{:.60} is not {kind}", value.to_string()));
        if value.is_null() { Ok(None) } else { read(value).map(Some).ok_or_else(refuse) }
    }

    pub fn count(self, key: &str) -> Result<Option<u32>> {
        self.typed(key, "a count", count)
    }

    pub fn seconds(self, key: &str) -> Result<Option<Nanos>> {
        self.typed(key, "a time in seconds", seconds)
    }

    pub fn millis(self, key: &str) -> Result<Option<Nanos>> {
        self.typed(key, "a time in milliseconds", millis)
    }

    pub fn nanos(self, key: &str) -> Result<Option<Nanos>> {
        self.typed(key, "a time in nanoseconds", nanos)
    }

    pub fn times(self, key: &str, read: fn(&Value) -> Option<Nanos>) -> Result<Vec<Nanos>> {
        let times = self.typed(key, "a list of times", |list| list.as_array()?.iter().map(read).collect())?;
        Ok(times.unwrap_or_default())
    }

    pub fn required<T>(self, key: &str, read: impl Fn(Self, &str) -> Result<Option<T>>) -> Result<T> {
        read(self, key)?.ok_or_else(|| self.error(key, "it is missing"))
    }
}

pub(crate) fn count(value: &Value) -> Option<u32> {
    whole_count(value.as_f64()?)
}

/// A time in seconds. An epoch time is rounded to the microsecond, since a float holds no more.
pub(crate) fn seconds(value: &Value) -> Option<Nanos> {
    let seconds = value.as_f64().filter(|seconds| (0.0..4.5e9).contains(seconds))?;
    let rounded = Nanos::from_micros((seconds * 1e6).round() as i64);
    let is_epoch = seconds > 1e9;
    Some(if is_epoch { rounded } else { Nanos::from_secs_f64(seconds) })
}

pub(crate) fn nanos(value: &Value) -> Option<Nanos> {
    // jq and pandas turn large integers into floats.
    let from_float = || value.as_f64().filter(|nanos| (0.0..9e18).contains(nanos)).map(|nanos| nanos as i64);
    value.as_i64().or_else(from_float).filter(|&nanos| nanos >= 0).map(Nanos)
}

pub(crate) fn millis(value: &Value) -> Option<Nanos> {
    let millis = value.as_f64().filter(|millis| (0.0..1e12).contains(millis))?;
    Some(Nanos::from_secs_f64(millis / 1e3))
}

#[cfg(test)]
mod tests {
    #[test]
    fn nan_and_infinity_become_null_only_outside_strings() {
        let fixed = super::without_nan(r#"{"a": -Infinity, "NaN \" NaN": [NaN, -1, "吞\\", Infinity]}"#);
        assert_eq!(fixed, r#"{"a": null, "NaN \" NaN": [null, -1, "吞\\", null]}"#);
    }
}
