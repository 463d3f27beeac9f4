//! Files in which a row is one message or one turn, and ids join the rows into conversations.

use std::collections::HashMap;

use serde_json::Value;

use super::dialogue::role_named;
use super::item::is_passed_on;
use super::record::Record;
use crate::groups::{self, Forest};
use crate::table::Object;
use crate::{Input, Result, json};

/// The most bytes of history or passages that the prompts of one file may repeat between them.
pub(super) const MOST_REPEATED: usize = 1 << 30;
/// What a message takes in memory besides its text.
const MESSAGE_BYTES: usize = 1000;

type Add<'a> = &'a mut dyn FnMut(Record) -> Result<()>;

/// The rows that cannot be read until the rest of their conversation has been.
pub(super) struct Threads {
    /// A graded request stands alone, so turns with no role are not joined.
    is_graded: bool,
    held: Vec<Record>,
}

/// What the user is to be told of how rows were joined.
pub(super) struct Joined {
    /// The rows that were left out for lack of their parents.
    pub orphans: Vec<u64>,
    /// The column of ids that alone made turns of rows, which might have been meant as separate prompts.
    pub column: Option<String>,
}

impl Threads {
    pub fn new(is_graded: bool) -> Self {
        Self { is_graded, held: Vec::new() }
    }

    /// Keeps a row that may be part of a conversation, and any after it, so that the order holds. Returns any other.
    pub fn hold(&mut self, record: Record) -> Option<Record> {
        if self.held.is_empty() && !self.is_part(&record) {
            return Some(record);
        }
        self.held.push(record);
        None
    }

    fn is_part(&self, record: &Record) -> bool {
        let is_whole = record.get("messages").or(record.get("conversations")).is_some()
            || record.get("prompt").is_some_and(|prompt| !prompt[0]["role"].is_null());
        let is_turn =
            !self.is_graded && record.get("session_id").is_some() && record.get("history").is_none();
        !is_whole && (role(record).is_some() || is_turn)
    }

    /// Adds a record for each conversation.
    pub fn join(mut self, input: &Input, add: Add) -> Result<Joined> {
        let held = std::mem::take(&mut self.held);
        if held.iter().any(|record| role(record).is_some() && record.get("parent_id").is_some()) {
            return Ok(Joined { orphans: join_trees(input, held, add)?, column: None });
        }
        let mut keyed = Vec::new();
        for record in held {
            let session =
                if self.is_part(&record) { record.get("session_id").and_then(json::text) } else { None };
            if session.is_none() && self.is_part(&record) && role(&record).is_some_and(|role| role != "user")
            {
                return Err(input.row_error(
                    record.row,
                    "its role is not `user`, and nothing says which conversation it belongs to. Add a column \
                     conversation_id or parent_id, or name one with --map session_id=COLUMN. If every row is a prompt, \
                     give --map ignore=COLUMN for the column of roles",
                ));
            }
            keyed.push((session, record));
        }
        let threads = groups::by_key(keyed);
        let unasked = threads.iter().find(|thread| thread.len() > 1 && role(&thread[0]).is_none());
        let column = unasked.and_then(|thread| Some(thread[0].fields.get("session_id")?.0.clone()));
        for mut thread in threads {
            let stands_alone = thread.len() == 1 && role(&thread[0]).is_none_or(|role| role == "user");
            add(if stands_alone { thread.remove(0) } else { joined(thread, "conversations") })?;
        }
        Ok(Joined { orphans: Vec::new(), column })
    }
}

fn role(record: &Record) -> Option<&'static str> {
    role_named(record.get("role")?)
}

/// Each of the user's messages is one request, with the messages above it as they were recorded. A tree is not
/// played as dialogues, which would send its root once for every branch.
fn join_trees(input: &Input, records: Vec<Record>, add: Add) -> Result<Vec<u64>> {
    let id = |record: &Record| {
        let plain = record.others.iter().find(|(name, _)| name.eq_ignore_ascii_case("id")).map(|(_, id)| id);
        json::text(record.get("message_id").or(plain)?)
    };
    let ids: Vec<_> = records.iter().map(|it| (id(it), it.get("parent_id").and_then(json::text))).collect();
    let ids: Vec<_> = ids.iter().map(|(own, parent)| (own.as_deref(), parent.as_deref())).collect();
    let forest = Forest::new(&ids).map_err(|at| {
        input.row_error(records[at].row, "its parent_id forms a loop with other rows. Correct it")
    })?;
    let replies = (0..records.len()).rev().filter(|&at| role(&records[at]) == Some("assistant"));
    let first_reply: HashMap<_, _> = replies.filter_map(|at| Some((forest.parents[at]?, at))).collect();
    let (mut orphans, mut repeated) = (Vec::new(), 0);
    for prompt in (0..records.len()).filter(|&at| role(&records[at]).is_none_or(|role| role == "user")) {
        let mut path: Vec<_> = std::iter::successors(Some(prompt), |&at| forest.parents[at]).collect();
        let text = |at: usize| records[at].get("prompt").and_then(Value::as_str).unwrap_or_default();
        repeated += path[1..].iter().map(|&at| MESSAGE_BYTES + text(at).len()).sum::<usize>();
        if repeated > MOST_REPEATED {
            return Err(input.error("its prompts repeat more than 1 GiB of history. Split it"));
        }
        path.reverse();
        let row = records[prompt].row;
        if forest.orphans.binary_search(&path[0]).is_ok() {
            orphans.push(row);
            continue;
        }
        path.extend(first_reply.get(&prompt));
        add(Record { row, ..joined(path.into_iter().map(|at| records[at].clone()).collect(), "messages") })?;
    }
    Ok(orphans)
}

/// One record whose `field` lists these rows as messages. The first row's system prompt and settings are its own.
fn joined(rows: Vec<Record>, field: &'static str) -> Record {
    let mut whole = Record {
        row: rows[0].row,
        is_text: rows[0].is_text,
        body: rows[0].body.clone(),
        ..Record::default()
    };
    let mut messages = Vec::new();
    for mut row in rows {
        if messages.is_empty() {
            whole.fields.extend(row.fields.remove_entry("system"));
            whole.others = row.take_others(is_passed_on);
        }
        row.fields.retain(|field, entry| whole.fields.get(field) != Some(entry));
        row.others.retain(|entry| !whole.others.contains(entry));
        let keys = [
            ("role", "role"),
            ("prompt", "content"),
            ("response", "assistant"),
            ("max_tokens", "max_tokens"),
        ];
        let mut message: Object =
            keys.iter().filter_map(|&(field, key)| Some((key.into(), row.take(field)?))).collect();
        row.take("parent_id");
        message.extend(row.rest());
        messages.push(Value::from(message));
    }
    whole.fields.insert(field, (field.into(), messages.into()));
    whole
}
