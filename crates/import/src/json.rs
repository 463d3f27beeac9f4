//! JSON as Python writes it, and objects that know their place in a file.

use std::borrow::Cow;
use std::fmt::Display;

use ledger::Nanos;
use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::input::Input;
use crate::{Error, Result};

/// Python writes `NaN` and `Infinity`, which JSON lacks. They become null.
pub(crate) fn mended(text: &str) -> Cow<'_, str> {
    if !text.contains("NaN") && !text.contains("Infinity") {
        return text.into();
    }
    let (mut fixed, mut copied) = (String::with_capacity(text.len()), 0);
    let (mut in_string, mut is_escaped) = (false, false);
    for (at, byte) in text.bytes().enumerate() {
        match byte {
            _ if is_escaped => is_escaped = false,
            b'\\' => is_escaped = in_string,
            b'"' => in_string = !in_string,
            b'N' | b'I' | b'-' if !in_string && at >= copied => {
                if let Some(word) =
                    ["NaN", "Infinity", "-Infinity"].into_iter().find(|word| text[at..].starts_with(word))
                {
                    fixed.extend([&text[copied..at], "null"]);
                    copied = at + word.len();
                }
            }
            _ => {}
        }
    }
    (fixed + &text[copied..]).into()
}

pub(crate) fn syntax_error(input: &Input, lines_before: u64, error: &serde_json::Error) -> Error {
    let message = error.to_string();
    let cause = message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause);
    let place = format!(
        "{}, line {}, column {}",
        input.path.display(),
        lines_before + error.line() as u64,
        error.column()
    );
    Error::new(place, format!("not valid JSON ({cause}). Restore the file as it was written"))
}

/// Visits the objects of a file one at a time: one alone, one a line, or those of an array.
pub(crate) fn each<T: DeserializeOwned>(
    input: &Input,
    mut visit: impl FnMut(usize, T) -> Result<()>,
) -> Result<()> {
    let text = input.whole_text()?;
    let text = mended(&text);
    let raws: serde_json::Result<Vec<&RawValue>> = if text.trim_start().starts_with('[') {
        serde_json::from_str(&text)
    } else {
        serde_json::Deserializer::from_str(&text).into_iter().collect()
    };
    for (number, raw) in (1..).zip(raws.map_err(|error| syntax_error(input, 0, &error))?) {
        let place = || format!("{}, record {number}", input.path.display());
        let object = serde_json::from_str(raw.get());
        visit(
            number,
            object.map_err(|error| {
                Error::new(place(), format!("{error}. Restore the file as it was written"))
            })?,
        )?;
    }
    Ok(())
}

pub(crate) fn all(input: &Input) -> Result<Vec<Value>> {
    let mut values = Vec::new();
    each(input, |_, value| {
        values.push(value);
        Ok(())
    })?;
    Ok(values)
}

/// Null where the path of keys, joined by slashes, leads nowhere.
pub(crate) fn at<'a>(value: &'a Value, path: &str) -> &'a Value {
    path.split('/')
        .fold(value, |value, key| key.parse::<usize>().map_or_else(|_| &value[key], |index| &value[index]))
}

/// A setting in words, unless it is absent or empty.
pub(crate) fn setting(value: &Value) -> Option<String> {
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
        match self.get(key) {
            Value::Null => Ok(None),
            value => read(value)
                .map(Some)
                .ok_or_else(|| self.error(key, format!("{:.60} is not {kind}", value.to_string()))),
        }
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
        self.typed(key, "a time in nanoseconds", |value| {
            value.as_i64().filter(|&nanos| nanos >= 0).map(Nanos)
        })
    }

    pub fn times(self, key: &str, read: fn(&Value) -> Option<Nanos>) -> Result<Vec<Nanos>> {
        Ok(self
            .typed(key, "a list of times", |value| value.as_array()?.iter().map(read).collect())?
            .unwrap_or_default())
    }

    pub fn need<T>(self, key: &str, read: impl Fn(Self, &str) -> Result<Option<T>>) -> Result<T> {
        read(self, key)?.ok_or_else(|| self.error(key, "it is missing"))
    }
}

pub(crate) fn count(value: &Value) -> Option<u32> {
    value
        .as_f64()
        .filter(|count| count.fract() == 0.0 && (0.0..=u32::MAX.into()).contains(count))
        .map(|count| count as u32)
}

/// A float holds an epoch time only to the microsecond.
pub(crate) fn seconds(value: &Value) -> Option<Nanos> {
    let seconds = value.as_f64().filter(|seconds| (0.0..4.5e9).contains(seconds))?;
    Some(if seconds > 1e9 {
        Nanos::from_micros((seconds * 1e6).round() as i64)
    } else {
        Nanos::from_secs_f64(seconds)
    })
}

pub(crate) fn millis(value: &Value) -> Option<Nanos> {
    value
        .as_f64()
        .filter(|millis| (0.0..1e12).contains(millis))
        .map(|millis| Nanos::from_secs_f64(millis / 1e3))
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_bare_words_are_mended() {
        let mended = super::mended(r#"{"a": -Infinity, "NaN \" NaN": [NaN, -1, "吞\\", Infinity]}"#);
        assert_eq!(mended, r#"{"a": null, "NaN \" NaN": [null, -1, "吞\\", null]}"#);
    }
}
