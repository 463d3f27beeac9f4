//! Values that a reader did not use, and that could make a successful request look better than it was.

use std::collections::{BTreeMap, HashMap};

use ledger::Nanos;
use serde_json::Value;
use words::{Finding, Text, clauses, finding, phrase};

use super::topic::Topic;
use crate::columns::is_among;
use crate::json;
use crate::table::{
    Cells, Column, Header, Kind, Object, Row, flatten, is_ignored, simplified, unit_of, words,
};

/// How many of them a warning names.
const MOST_NAMED: usize = 6;
/// A wait this short changes no verdict, and two clocks may differ by as much.
const NEGLIGIBLE: Nanos = Nanos::from_millis(50);

/// The first alarming value under each name.
#[derive(Default)]
pub(crate) struct Unread {
    found: BTreeMap<String, Text>,
    /// The topic of each key that a tool's records have had.
    topics: HashMap<String, Option<Topic>>,
}

impl Unread {
    pub(super) fn add_cell(&mut self, name: &str, value: &str, row: u64) {
        if !self.found.contains_key(name) {
            let example =
                phrase::value_at(format!("`{name:.60}`"), format!("`{value:.40}`"), row.to_string());
            self.found.insert(name.into(), example);
        }
    }

    fn add_key(&mut self, key: &str, value: &str) {
        let example = || phrase::value_of(format!("`{key:.60}`"), format!("`{value:.40}`"));
        self.found.entry(key.into()).or_insert_with(example);
    }

    /// Looks through the record of a request that its reader took to be a success.
    pub fn see_record(&mut self, record: &Value) {
        let Some(record) = record.as_object() else { return };
        flatten("", record, &mut |key, value| {
            let topic = match self.topics.get(key) {
                Some(&known) => known,
                None => *self.topics.entry(key.into()).or_insert(Topic::of(key)),
            };
            if let Some(topic) = topic
                && let Some(text) = json::text(value).filter(|text| topic.is_alarming(text))
            {
                self.add_key(key, &text);
            }
        });
    }

    /// Looks through what a JSON document holds beside its rows, for failures that the rows lack.
    pub(super) fn see_beside(&mut self, beside: &Object, failures: usize) {
        flatten("", beside, &mut |key, value| {
            let count = value.as_u64().or(value.as_array().map(|list| list.len() as u64));
            if Topic::of(key) == Some(Topic::Error) && count > Some(failures as u64) {
                self.add_key(key, &value.to_string());
            }
        });
    }

    /// A warning that names those which `--map` does not ignore.
    pub fn finding(&self, map: &[(String, String)]) -> Option<Finding> {
        let kept = self.found.iter().filter(|(name, _)| !is_ignored(name, map));
        clauses(kept.take(MOST_NAMED).map(|(_, example)| example))
            .non_empty()
            .map(finding::unread_log_columns)
    }
}

/// What an unused column of a table may hold.
#[derive(Clone, Copy)]
enum Suspect {
    Outcome(Topic),
    /// A time in a queue. It is harmless if TTFT can include it, which it cannot if the queue is the client's.
    Wait {
        is_in_client: bool,
    },
    /// When the request joined a queue.
    Arrival,
    /// Another count of the output.
    Length,
}

/// What was read of a successful request, to hold its other cells against.
pub(super) struct Success {
    pub start: Nanos,
    /// Its first token, or else its end.
    pub answered: Option<Nanos>,
    pub output: Option<u32>,
}

/// A table's unused columns whose names give a reason to look at their values, by their index.
pub(super) struct Suspects(HashMap<usize, (Column, Suspect)>);

impl Suspects {
    pub fn find(header: &Header) -> Self {
        let has = |field| header.get(field).is_some();
        let clock = header.get("submitted").and_then(|column| column.unit);
        let suspects = header.unused_indices().filter_map(|index| {
            let name = &header.names[index];
            let (words, unit) = (words(name), unit_of(name));
            let names = |list| words.iter().any(|word| is_among(word, list));
            let is_instant = names("arrival arrived enqueue enqueued scheduled") && names("time")
                || names("at ts timestamp");
            let suspect = match Topic::of(name) {
                Some(Topic::Retries | Topic::Attempts) if has("attempt") => return None,
                Some(topic) => Suspect::Outcome(topic),
                None if names("max limit timeout") => return None,
                None if names("arrival arrived") && !names("inter gap delay")
                    || is_instant && names("enqueue enqueued queued scheduled") =>
                {
                    (has("submitted") && !has("due")).then_some(Suspect::Arrival)?
                }
                None if names("queue queued queueing queuing wait waiting") || name.contains("排队") => {
                    unit.map(|_| Suspect::Wait { is_in_client: names("client") && !has("due") })?
                }
                None if counts_output(name) => Suspect::Length,
                None => return None,
            };
            Some((index, (Column { index, field: "", kind: Kind::Text, unit: unit.or(clock) }, suspect)))
        });
        Self(suspects.collect())
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn see(&self, row: &Row, cells: &Cells, request: &Success, unread: &mut Unread) {
        for &(column, suspect) in row.indexed().filter_map(|(index, _)| self.0.get(&index)) {
            let Some(value) = row.text(Some(column)) else { continue };
            let time = || cells.time(row, Some(column)).ok().flatten();
            let is_alarming = match suspect {
                Suspect::Outcome(topic) => topic.is_alarming(value),
                Suspect::Wait { is_in_client } => {
                    time().zip(request.answered).is_some_and(|(wait, answered)| {
                        wait > NEGLIGIBLE + if is_in_client { Nanos::ZERO } else { answered - request.start }
                    })
                }
                // A time that is hours away is on another clock.
                Suspect::Arrival => time()
                    .is_some_and(|at| (NEGLIGIBLE..Nanos::from_secs(3600)).contains(&(request.start - at))),
                Suspect::Length => (cells.count(row, Some(column)).ok().flatten().zip(request.output))
                    .is_some_and(|(other, used)| f64::from(other) + 2.0 < 0.8 * f64::from(used)),
            };
            if is_alarming {
                unread.add_cell(cells.name(column), value, row.number);
            }
        }
    }
}

/// Whether a heading names all of an answer's tokens, and not a part of them or a limit on them.
fn counts_output(heading: &str) -> bool {
    let mut rest = simplified(heading);
    let mut take = |parts: &str| {
        let before = rest.len();
        parts.split(' ').for_each(|part| rest = rest.replace(part, ""));
        rest.len() < before
    };
    let is_output = take("output completion generated generation response 输出 生成");
    let (is_tokens, is_actual) = (take("tokens token 词元"), take("actual real received streamed 实际"));
    take("usage count num length len 长度 数");
    is_output && (is_tokens || is_actual) && rest.is_empty()
}
