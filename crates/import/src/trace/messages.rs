//! Sessions of real text: MLPerf's, with a row for each message, and Mooncake's, with a row for each request.

use std::ops::Range;
use std::sync::Arc;

use ledger::Nanos;
use serde_json::{Value, json};
use workload::{Cue, Prompt, Script, Step, TraceRow, Wait, pair_calls, tokens_in};

use super::corpus::{Corpus, Read, records};
use super::{LONGEST_DELAY, MAX_TOKENS, table};
use crate::dataset::{Dialogue, limit, passed_on_as, tool_fields, tool_use};
use crate::json::{self, Record};
use crate::number::Unit;
use crate::requests::epoch_unit;
use crate::table::Object;
use crate::{Input, Reader, Result, groups};

const ID_KEYS: [&str; 2] = ["conversation_id", "session_id"];
const REQUEST_KEYS: &str = "session_id conversation_id timestamp delay input_length output_length text_input \
    messages tools payload extra";
/// Fields of a recorded request that the run decides.
const RUNS_FIELDS: [&str; 3] = ["model", "stream", "stream_options"];

/// The reader for a file whose first row is this, if it has real text. With lengths or other times, it is a table.
pub(super) fn reader_for(first: &Object, reader: &Reader) -> Option<Read> {
    let has = |keys: &[&str]| keys.iter().any(|&key| first.contains_key(key) && !reader.options.ignores(key));
    let [time, length] = table::time_and_length_keys(first, reader)?;
    let is_timed = time.as_deref() == Some("timestamp") && first["timestamp"].is_number();
    if length.is_some() {
        None
    } else if has(&["role"]) && has(&ID_KEYS) && time.is_none() {
        Some(read_messages)
    } else if has(&["text_input", "messages", "payload"]) && (is_timed || has(&ID_KEYS) && time.is_none()) {
        Some(read_requests)
    } else {
        None
    }
}

/// A file's rows by session, each with its session's id.
fn sessions(reader: &Reader, input: &Input) -> Result<Vec<Vec<(String, u64, Object)>>> {
    let mut rows = Vec::new();
    for record in records(input)? {
        let (row, mut object) = record?;
        object.retain(|key, value| !value.is_null() && !reader.options.ignores(key));
        let id = ID_KEYS.iter().find_map(|&key| json::text(&object.remove(key)?));
        rows.push((id.clone(), (id.unwrap_or_else(|| format!("row {row}")), row, object)));
    }
    Ok(groups::by_key(rows))
}

/// A session, as its messages and requests are added.
struct Transcript<'a> {
    reader: &'a Reader,
    script: Script,
    /// The tokens before each message, and then of them all.
    sums: Vec<u32>,
}

impl<'a> Transcript<'a> {
    fn new(reader: &'a Reader, name: &str) -> Self {
        Self { reader, script: Script { name: name.into(), ..Script::default() }, sums: vec![0] }
    }

    fn end(&self) -> u32 {
        self.script.messages.len() as u32
    }

    fn push(&mut self, message: Value) {
        let tokens = tokens_in(&message, self.reader.tokenizer.as_deref());
        self.sums.push(self.sums[self.end() as usize].saturating_add(tokens));
        self.script.add_message(message, tokens);
    }

    fn tokens(&self, messages: Range<u32>) -> u32 {
        self.sums[messages.end as usize] - self.sums[messages.start as usize]
    }

    /// Adds a request after the latest.
    fn ask(&mut self, row: u64, wait: Wait, prompt: Prompt, [input, cached]: [u32; 2], output: Option<u32>) {
        let steps = &self.script.steps;
        let follows_tool = match &prompt {
            Prompt::Recorded { messages, .. } => is_result(&self.script.messages[messages.end as usize - 1]),
            _ => false,
        };
        let step = Step {
            row,
            agent: 0,
            after: (steps.len() as u32).checked_sub(1).into_iter().collect(),
            wait: if steps.is_empty() { Wait::AfterReply(Nanos::ZERO) } else { wait },
            is_from_person: steps.is_empty() || !follows_tool,
            prompt,
            input: input.max(1),
            output,
            is_reset: steps.last().is_some_and(|previous| cached < previous.input.div_ceil(2)),
        };
        self.script.steps.push(step);
    }
}

fn is_result(message: &Value) -> bool {
    message["role"] == "tool"
}

/// What the row of a message says besides.
#[derive(Clone)]
struct Source {
    row: u64,
    cue: Cue,
    /// It is the user's or a tool's, so a request follows.
    asks: bool,
    fields: Arc<Object>,
}

/// MLPerf's layout. Each user's or tool's row is a request, whose history holds the recorded replies.
fn read_messages(reader: &Reader, input: &Input, corpus: &mut Corpus) -> Result<()> {
    for mut rows in sessions(reader, input)? {
        order_turns(input, &mut rows)?;
        let mut transcript = Transcript::new(reader, &rows[0].0);
        let (mut dialogue, mut fields) = (Dialogue::new(&reader.options), Arc::new(Object::new()));
        if let Some(system) = rows.iter().find_map(|(.., object)| json::text(object.get("system")?)) {
            transcript.push(json!({"role": "system", "content": system}));
        }
        let mut recorded: Vec<(Value, Source)> = Vec::new();
        for (_, row, mut object) in rows {
            let refuse = |problem: String| input.row_error(row, problem);
            take_fields(&mut object, &mut fields).map_err(refuse)?;
            let (reasoning, is_tool) =
                (object.remove("reasoning_content"), object.get("role").is_some_and(|it| it == "tool"));
            let before = dialogue.messages.len();
            dialogue.add(object, false, false).map_err(|problem| refuse(format!("its message {problem}")))?;
            let added = &dialogue.messages[before..];
            if is_tool && added.is_empty() {
                return Err(refuse("its `tool_results` are empty. Add a result, or remove the row".into()));
            }
            if is_tool && !recorded.last().is_some_and(|(it, _)| it["tool_calls"].is_array() || is_result(it))
            {
                return Err(refuse("it is a tool's result, and no call comes before it. Add the assistant's row with its `tool_calls`".into()));
            }
            for (mut message, cue) in added.iter().cloned() {
                if let Some(reasoning) = &reasoning {
                    message["reasoning_content"] = reasoning.clone();
                }
                let asks = message["role"] == "user" || is_result(&message);
                recorded.push((message, Source { row, cue, asks, fields: fields.clone() }));
            }
        }
        add_messages(&mut transcript, pair_calls(recorded));
        corpus.account(reader, dialogue.leftovers.iter().map(|(key, value)| (key, value)), "turn system");
        corpus.add(input, transcript.script)?;
    }
    Ok(())
}

/// Adds a request for each row that asks. The results of parallel calls go in one, after all their rows' delays.
fn add_messages(transcript: &mut Transcript, messages: Vec<(Value, Source)>) {
    let (mut rest, mut delay) = (messages.into_iter().peekable(), Nanos::ZERO);
    while let Some((message, Source { row, cue, asks, fields })) = rest.next() {
        let is_reply = message["role"] == "assistant";
        transcript.push(message);
        let end = transcript.end();
        if is_reply {
            let length = transcript.tokens(end - 1..end).max(1);
            transcript.script.steps.last_mut().map(|step| step.output.get_or_insert(length));
        }
        if !asks || rest.peek().is_some_and(|(_, next)| next.row == row) {
            continue;
        }
        delay = (delay + cue.delay.unwrap_or_default()).min(LONGEST_DELAY);
        if !rest.peek().is_some_and(|(next, _)| is_result(next)) {
            let previous = transcript.script.steps.last().map_or(0, |step| step.input);
            let (prompt, input) = (Prompt::Recorded { messages: 0..end, fields }, transcript.tokens(0..end));
            let wait = Wait::AfterReply(std::mem::take(&mut delay));
            transcript.ask(row, wait, prompt, [input.max(previous), previous], cue.limit);
        }
    }
}

/// Puts a conversation's messages in the order of their `turn`, and refuses a gap in it.
fn order_turns(input: &Input, rows: &mut [(String, u64, Object)]) -> Result<()> {
    let turn = |(.., object): &(String, u64, Object)| json::count(object.get("turn")?);
    if !rows.iter().all(|row| turn(row).is_some()) {
        return Ok(());
    }
    rows.sort_by_key(turn);
    for pair in rows.windows(2) {
        if let (Some(before), Some(own)) = (turn(&pair[0]), turn(&pair[1]))
            && own - before > 1
        {
            let (name, row, _) = &pair[1];
            let problem = format!(
                "it is turn {own} of `{name:.60}`, whose turn {} is missing. Add that row, or number the turns again",
                own - 1
            );
            return Err(input.row_error(*row, problem));
        }
    }
    Ok(())
}

/// Moves a row's tools and sampling settings into the fields that hold from it on.
fn take_fields(object: &mut Object, fields: &mut Arc<Object>) -> Result<(), String> {
    let passed: Vec<_> = object.keys().filter_map(|key| Some((key.clone(), passed_on_as(key)?))).collect();
    for (key, field) in passed {
        let value = object.remove(&key).unwrap_or_default();
        if let Some(value) = if field == "tools" { tool_fields::tools(value)? } else { Some(value) }
            && fields.get(field) != Some(&value)
        {
            Arc::make_mut(fields).insert(field.into(), value);
            tool_fields::in_chat_form(Arc::make_mut(fields))?;
        }
    }
    Ok(())
}

/// Mooncake's layout as AIPerf extends it. `messages` and `payload` go as written, and `text_input` is a new turn.
fn read_requests(reader: &Reader, input: &Input, corpus: &mut Corpus) -> Result<()> {
    for rows in sessions(reader, input)? {
        let mut transcript = Transcript::new(reader, &rows[0].0);
        let mut earlier = None;
        for (_, row, object) in rows {
            corpus.account(reader, &object, REQUEST_KEYS);
            let record = Record { input, number: row as usize, value: &object.into() };
            let at = timestamp(record)?;
            let wait = match at.zip(earlier) {
                Some((at, earlier)) if at < earlier => {
                    let problem = "time runs backwards: its `timestamp` is before that of its session's previous row. \
                                   Correct it, or put the session's rows in order of time";
                    return Err(input.row_error(row, problem));
                }
                Some((at, earlier)) if at > earlier => Wait::AfterSend(at - earlier),
                _ => Wait::AfterReply(record.millis("delay")?.unwrap_or_default()),
            };
            if wait.length() > LONGEST_DELAY {
                return Err(input.row_error(
                    row,
                    "it comes more than 31 days after its session's previous row. Correct its time",
                ));
            } else if transcript.script.steps.is_empty() {
                transcript.script.start = at;
            }
            earlier = at;
            add_request(&mut transcript, record, wait)?;
            corpus.arrivals.extend(at.map(|at| TraceRow { number: row as u32, at, ..TraceRow::default() }));
        }
        corpus.add(input, transcript.script)?;
    }
    Ok(())
}

/// A row's `timestamp`, which is in milliseconds unless it is an epoch time in another unit.
fn timestamp(record: Record) -> Result<Option<Nanos>> {
    match record.get("timestamp").as_f64().map(|number| (number, epoch_unit(number))) {
        Some((number, Some(Unit(nanos)))) => Ok(Some(Nanos((number * nanos as f64) as i64))),
        _ => record.millis("timestamp"),
    }
}

fn add_request(transcript: &mut Transcript, record: Record, wait: Wait) -> Result<()> {
    let row = record.number as u64;
    let refuse = |problem: &str| record.input.row_error(row, problem);
    let mut fields = record.get("payload").as_object().cloned().unwrap_or_default();
    fields.extend(record.get("extra").as_object().cloned().unwrap_or_default());
    fields.retain(|key, value| !value.is_null() && !RUNS_FIELDS.contains(&key.as_str()));
    let limits = ["max_tokens", "max_completion_tokens"].map(|key| fields.remove(key));
    let own_limit = limits.iter().flatten().next().map(limit).transpose().map_err(|it| refuse(&it))?;
    let output = own_limit.or(record.count("output_length")?).map(|tokens| tokens.clamp(1, MAX_TOKENS));
    if !record.get("tools").is_null() {
        fields.insert("tools".into(), record.get("tools").clone());
    }
    tool_fields::in_chat_form(&mut fields).map_err(|it| refuse(&it))?;
    let bare = fields.remove("prompt").map(|text| json!([{"role": "user", "content": text}]));
    let written = fields.remove("messages").or(bare).unwrap_or_else(|| record.get("messages").clone());
    let previous = transcript.script.steps.last().cloned();

    if previous
        .as_ref()
        .is_some_and(|step| matches!(step.prompt, Prompt::Appended { .. }) != written.is_null())
    {
        return Err(refuse(
            "its session has both whole prompts (`messages` or `payload`) and single turns. Write all its rows one way",
        ));
    } else if written.is_null() {
        let start = transcript.end();
        let tokens = match (json::text(record.get("text_input")), record.count("input_length")?) {
            (Some(text), _) => {
                transcript.push(json!({"role": "user", "content": text}));
                transcript.tokens(start..start + 1)
            }
            (None, Some(tokens @ ..=MAX_TOKENS)) => tokens.max(1),
            _ => {
                return Err(refuse(
                    "it has no prompt. Give it `text_input`, `messages`, `payload` or an `input_length` of up to 10000000",
                ));
            }
        };
        let (held, reply) = previous.map_or((0, 0), |step| (step.input, step.output.unwrap_or(0)));
        let prompt = Prompt::Appended { tokens, messages: start..transcript.end() };
        transcript.ask(row, wait, prompt, [held.saturating_add(reply).saturating_add(tokens), held], output);
        return Ok(());
    }
    let mut written = tool_use::history(json::list(&written)).map_err(|it| refuse(&it))?;
    if written.is_empty() || !written.iter().all(|message| message["role"].is_string()) {
        return Err(refuse(
            r#"its messages are not a list of messages. Write them as in [{"role": "user", "content": "Hello"}]"#,
        ));
    }
    // Anthropic's requests have their system prompt beside the messages.
    written.splice(..0, fields.remove("system").map(|system| json!({"role": "system", "content": system})));
    // A prompt that extends the one before it is stored once.
    let (earlier, same_fields) = match previous.map(|step| step.prompt) {
        Some(Prompt::Recorded { messages, fields: earlier }) => {
            (messages, Some(earlier).filter(|it| **it == fields))
        }
        _ => (transcript.end()..transcript.end(), None),
    };
    let held = &transcript.script.messages[earlier.start as usize..earlier.end as usize];
    let common = held.iter().zip(&written).take_while(|(a, b)| a == b).count();
    let (start, kept) = if common == held.len() { (earlier.start, common) } else { (transcript.end(), 0) };
    let cached = transcript.tokens(earlier.start..earlier.start + common as u32);
    written[kept..].iter().for_each(|message| transcript.push(message.clone()));
    let messages = start..transcript.end();
    let input = transcript.tokens(messages.clone());
    let prompt = Prompt::Recorded { messages, fields: same_fields.unwrap_or_else(|| Arc::new(fields)) };
    transcript.ask(row, wait, prompt, [input, cached], output);
    Ok(())
}
