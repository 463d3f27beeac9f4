//! What a report was computed from, and whether a recomputed one says the same.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// The inputs of a report, from which `verify` recomputes it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Provenance {
    pub tool: String,
    pub version: String,
    /// The run or log, as it was named.
    pub path: String,
    /// Every flag that bears on a figure, as it was given.
    pub parameters: BTreeMap<String, Vec<String>>,
    pub files: Vec<FileDigest>,
}

/// An input file, and the hash of its contents.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileDigest {
    pub path: String,
    pub sha256: Option<String>,
    /// A large production log has this quicker hash in its place.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub xxh128: Option<String>,
}

impl FileDigest {
    pub fn hash(&self) -> &str {
        self.xxh128.as_deref().or(self.sha256.as_deref()).unwrap_or_default()
    }
}

/// A value in a saved report that differs when it is recomputed.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Mismatch {
    /// A path into the JSON, such as `figures.attainment.value`.
    pub key: String,
    pub stated: Value,
    pub recomputed: Value,
}

/// Another version may reword its messages and add keys or findings, so only its figures are held to ours.
pub fn mismatches(stated: &Value, recomputed: &Value, is_same_version: bool) -> Vec<Mismatch> {
    let mut found = Vec::new();
    walk(String::new(), stated, recomputed, is_same_version, &mut found);
    found
}

/// The requests and the attempts of a report's `reasons`, summed for each outcome.
fn by_outcome(reasons: &[Value]) -> BTreeMap<(Option<&str>, &str), f64> {
    let mut sums = BTreeMap::new();
    for reason in reasons {
        for count in ["tasks", "attempts"] {
            *sums.entry((reason["outcome"].as_str(), count)).or_default() +=
                reason[count].as_f64().unwrap_or(f64::NAN);
        }
    }
    sums
}

fn walk(key: String, stated: &Value, recomputed: &Value, is_strict: bool, found: &mut Vec<Mismatch>) {
    const PROSE: [&str; 9] =
        ["findings", "checklist", "causes", "assumptions", "reason", "note", "notes", "difference", "row"];
    let is_close = |(a, b): (f64, f64)| (a - b).abs() <= 1e-11 * a.abs();
    match (stated, recomputed) {
        (Value::Object(stated), Value::Object(recomputed)) => {
            let added = recomputed.keys().filter(|name| !stated.contains_key(*name));
            let added = added.filter(|name| is_strict || ["evidence", "at_most"].contains(&name.as_str()));
            for name in stated.keys().chain(added) {
                // A bottleneck's evidence is a sentence. Any other is a level, such as `measured`.
                let is_prose = PROSE.contains(&name.as_str()) || key == "server.limit" && name == "evidence";
                if key.is_empty() && name == "provenance" || !is_strict && is_prose {
                    continue;
                }
                let inner = if key.is_empty() { name.clone() } else { format!("{key}.{name}") };
                // What version 0.1 gave as `ttft_ms` is now under this key, where it does not add up to the mean TTFT.
                let is_moved = !is_strict && name == "ttft_ms" && !stated.contains_key("ended_ttft_ms");
                let moved = if is_moved { recomputed.get("ended_ttft_ms") } else { None };
                let [stated, recomputed] = [stated.get(name), moved.or(recomputed.get(name))]
                    .map(|side| side.unwrap_or(&Value::Null));
                walk(inner, stated, recomputed, is_strict, found);
            }
        }
        // Version 0.1 did not take a table's HTTP statuses from a column beside its `status`.
        (Value::Array(stated), Value::Array(recomputed))
            if !is_strict
                && key == "reasons"
                && stated.iter().any(|reason| reason["http_status"].is_null())
                && by_outcome(stated) == by_outcome(recomputed) => {}
        (Value::Array(stated), Value::Array(recomputed)) if stated.len() == recomputed.len() => {
            for (index, (stated, recomputed)) in stated.iter().zip(recomputed).enumerate() {
                walk(format!("{key}[{index}]"), stated, recomputed, is_strict, found);
            }
        }
        // The last digits of a logarithm differ between platforms.
        (Value::Number(a), Value::Number(b)) if a.as_f64().zip(b.as_f64()).is_some_and(is_close) => {}
        _ if stated == recomputed => {}
        _ => found.push(Mismatch { key, stated: stated.clone(), recomputed: recomputed.clone() }),
    }
}
