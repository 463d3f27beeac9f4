//! Refuses the fields that an API server with strict validation would.

use serde_json::Value;
use words::{Text, manifests as say};

use super::document::{Document, entries, text};
use crate::hpa::check_fields;

/// Checks a mapping, which may be left out, against its fields. They are separated by spaces, and each is `NAME` or
/// `NAME:TYPE`, with `!` after it if it is required. A type is `text`, `count`, `flag`, or `texts` for a mapping of
/// strings.
pub(super) fn check(object: &Value, place: &str, fields: &str) -> Result<(), Text> {
    if object.is_null() {
        return Ok(());
    }
    let fields: Vec<_> = fields.split_whitespace().map(|it| it.split_once(':').unwrap_or((it, ""))).collect();
    check_fields(object, place, &Vec::from_iter(fields.iter().map(|(name, _)| *name)))?;
    for (name, kind) in fields {
        let (value, place) = (&object[name], format!("{place}.{name}"));
        match kind.trim_end_matches('!') {
            _ if value.is_null() && !kind.ends_with('!') => {}
            "text" if !value.is_string() || kind.ends_with('!') && value == "" => {
                return Err(say::missing_string(place));
            }
            "count" if !value.is_u64() => return Err(say::not_a_count(place, value.to_string())),
            "flag" if !value.is_boolean() => return Err(say::not_a_flag(place)),
            "texts" if !value.is_object() => return Err(words::fragment::not_a_mapping(place)),
            "texts" => {
                if let Some((key, _)) = entries(value).find(|(_, it)| !it.is_string() && !it.is_null()) {
                    return Err(say::missing_string(format!("{place}.{key}")));
                }
            }
            _ => {}
        }
    }
    Ok(())
}

/// Refuses the fields that no object has at its top level, which most often belong in its spec.
pub(super) fn check_top_level(document: &Document) -> Result<(), Text> {
    check(&document.body, document.kind(), "apiVersion kind metadata spec status")
}

/// Refuses a mapping that lacks one of these strings.
pub(super) fn require(object: &Value, place: &str, keys: &[&str]) -> Result<(), Text> {
    match keys.iter().find(|key| text(&object[**key]).is_empty()) {
        Some(key) => Err(say::missing_string(format!("{place}.{key}"))),
        None => Ok(()),
    }
}

/// Refuses a string that is none of the choices, which are separated by spaces.
pub(super) fn one_of<'a>(given: &'a Value, place: &str, choices: &str) -> Result<&'a str, Text> {
    let known = given.as_str().filter(|it| choices.split(' ').any(|choice| choice == *it));
    known.ok_or_else(|| say::not_among(place, given.to_string(), choices.replace(' ', ", ")))
}

/// A count that may be left out, or be 0.
pub(super) fn count(object: &Value, place: &str, key: &str) -> Result<Option<u64>, Text> {
    match &object[key] {
        Value::Null => Ok(None),
        given => given
            .as_u64()
            .map(Some)
            .ok_or_else(|| say::not_a_count(format!("{place}.{key}"), given.to_string())),
    }
}

/// A target that KEDA or AIBrix reads as a plain number, with no suffix.
pub(super) fn threshold(given: &Value, place: &str) -> Result<f64, Text> {
    let number = given.as_f64().or_else(|| text(given).parse().ok());
    number
        .filter(|it: &f64| *it > 0.0 && it.is_finite())
        .ok_or_else(|| say::not_a_number(place, given.to_string()))
}
