//! Files in which a row is one message or one turn, and ids join the rows into conversations.

use std::collections::HashMap;

use serde_json::Value;

use super::dialogue::role_named;
use super::item::is_passed_on;
use super::record::Record;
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
        let (mut places, mut threads) = (HashMap::new(), Vec::<Vec<Record>>::new());
        for record in held {
            let session =
                if self.is_part(&record) { record.get("session_id").and_then(json::text) } else { None };
            if session.is_none() && self.is_part(&record) && role(&record).is_some_and(|role| role != "user")
            {
                return Err(input.row_error(
                    record.row,
                    "by its role it is no prompt, and nothing says which conversation it is in. Add a column \
                     conversation_id or parent_id, or name one with --map session_id=COLUMN. If every row is a prompt, \
                     give --map ignore=COLUMN for the column of roles",
                ));
            }
            let new = threads.len();
            let place = session.map_or(new, |id| *places.entry(id).or_insert(new));
            if place == new {
                threads.push(Vec::new());
            }
            threads[place].push(record);
        }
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
    let parent = |record: &Record| json::text(record.get("parent_id")?).filter(|id| id != "-1");
    let by_id: HashMap<_, _> = records.iter().filter_map(|record| Some((id(record)?, record))).collect();
    let replies = records.iter().rev().filter(|record| role(record) == Some("assistant"));
    let first_reply: HashMap<_, _> = replies.filter_map(|record| Some((parent(record)?, record))).collect();
    let (mut orphans, mut repeated) = (Vec::new(), 0);
    'prompts: for prompt in records.iter().filter(|record| role(record).is_none_or(|role| role == "user")) {
        let mut path = vec![prompt];
        while let Some(above) = parent(path[path.len() - 1]) {
            let Some(&above) = by_id.get(&above) else {
                orphans.push(prompt.row);
                continue 'prompts;
            };
            repeated += MESSAGE_BYTES + above.get("prompt").and_then(Value::as_str).map_or(0, str::len);
            if path.len() == records.len() {
                return Err(input.row_error(prompt.row, "its parent_id leads in a circle. Correct it"));
            } else if repeated > MOST_REPEATED {
                return Err(input.error("its prompts repeat more than 1 GiB of history. Split it"));
            }
            path.push(above);
        }
        path.reverse();
        path.extend(id(prompt).and_then(|id| first_reply.get(&id).copied()));
        add(Record { row: prompt.row, ..joined(path.into_iter().cloned().collect(), "messages") })?;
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
