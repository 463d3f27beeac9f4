//! The JSON keys of costs, which name their unit.
//!
//! A key that says tokens stays for any other unit, with no value, and the value goes under that unit's own key.

use serde_json::{Value, json};
use words::Unit;

use crate::Figure;

/// Implements `Serialize` for a type that derives it with `remote = "Self"`, and has a field `unit`.
macro_rules! keyed_by_unit {
    ($type:ty) => {
        impl serde::Serialize for $type {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                if self.unit.is_tokens() {
                    return Self::serialize(self, serializer);
                }
                let mut json = Self::serialize(self, serde_json::value::Serializer)
                    .map_err(serde::ser::Error::custom)?;
                $crate::keys::rename(&mut json, self.unit);
                json.serialize(serializer)
            }
        }
    };
}
pub(crate) use keyed_by_unit;

pub(crate) fn rename(json: &mut Value, unit: Unit) {
    match json {
        Value::Array(items) => items.iter_mut().for_each(|item| rename(item, unit)),
        Value::Object(fields) => {
            for (key, mut value) in std::mem::take(fields) {
                // A demand is in the unit that the user chose.
                if key != "demand" {
                    rename(&mut value, unit);
                }
                let own = unit.key(&key);
                if own != key {
                    fields.insert(key, if value.is_array() { json!([]) } else { json!(Figure::UNKNOWN) });
                }
                fields.insert(own, value);
            }
        }
        _ => {}
    }
}
