//! Weka's traces of Claude Code, and AgentX's variant: a JSON object a session, with its subagents nested in it.

use std::fmt::Display;
use std::io::BufReader;

use ledger::{Nanos, TraceFlaw};
use serde::Deserialize;
use serde_json::{Number, Value};
use workload::{Agent, BlockIndex, Prompt, PromptId, Script, Step, Wait};

use super::corpus::Corpus;
use super::{LONGEST_DELAY, MAX_TOKENS, blocks};
use crate::limits::{Capped, LARGEST_WHOLE, TOO_LARGE};
use crate::table::Object;
use crate::{Error, Input, Reader, Result, json};

const SESSION_KEYS: &str = "id models block_size hash_id_scope tool_tokens system_tokens totals";
const ENTRY_KEYS: &str = "t type model in out api_time ttft think_time stop input_types output_types agent_id \
    subagent_type status duration_ms total_tokens tool_use_count models tool_tokens system_tokens";
const USUAL_BLOCK: u32 = 64;
/// Weka rounds a request's start to the second, so a reply may seem to end this long after what waited for it.
const ROUNDING: Nanos = Nanos::from_millis(1500);
/// Where a trace does not say who spoke, a pause this long is a person's. Weka's traces have about as many such
/// pauses as messages from people.
const PERSONS_PAUSE: Nanos = Nanos::from_secs(240);

/// A session, a subagent's marker or a request. Only the long lists are typed, so that a wrong value elsewhere can
/// be reported with its entry.
#[derive(Deserialize)]
struct Entry {
    hash_ids: Option<Vec<Number>>,
    requests: Option<Vec<Entry>>,
    #[serde(flatten)]
    fields: Object,
}

/// What was recorded of a step, on the session's clock.
struct Recorded {
    start: Nanos,
    end: Option<Nanos>,
    ids: Vec<u64>,
    stop: Option<String>,
}

/// A step whose reply nothing has waited for yet.
struct Pending {
    step: u32,
    /// The trace says that the agent's next request waits for it. Otherwise the times decide.
    is_awaited: bool,
}

/// One agent's list of entries, as far as it has been read.
struct Walk {
    agent: u32,
    /// The request that started the agent.
    spawner: Option<u32>,
    /// What its entries' times count from.
    clock: Nanos,
    previous: Option<u32>,
    pending: Vec<Pending>,
}

/// One session, as it is turned into a script.
struct Session<'a> {
    reader: &'a Reader,
    input: &'a Input,
    corpus: &'a mut Corpus,
    script: Script,
    recorded: Vec<Recorded>,
    block_tokens: u32,
    /// AgentX counts `think_time` from the latest request of any agent, so with subagents only `t` is of use.
    has_own_think_times: bool,
    /// The index of the current entry in each list of requests around it.
    path: Vec<usize>,
}

/// Whether a file that begins with this text is a Weka trace.
pub(super) fn begins(head: &str) -> bool {
    let has = |key: &str| head.contains(&format!("\"{key}\""));
    // The session's own keys may come after a list of requests that is longer than the text.
    let has_entries =
        has("in") && has("block_size") || has("hash_ids") && (has("api_time") || has("in") && has("type"));
    has("requests") && (has("hash_id_scope") || has_entries)
}

/// Reads one session, one a line, or an array of them.
pub(super) fn read(reader: &Reader, input: &Input, corpus: &mut Corpus) -> Result<()> {
    let refuse = |error: serde_json::Error| {
        if error.is_io() { input.unreadable(error.into()) } else { json::syntax_error(input, 0, &error) }
    };
    let text = BufReader::new(Capped { source: input.text()?, left: LARGEST_WHOLE, message: TOO_LARGE });
    if input.first_text(4096)?.trim_start().starts_with('[') {
        let sessions: Vec<Entry> = serde_json::from_reader(text).map_err(refuse)?;
        return (1..).zip(&sessions).try_for_each(|(number, it)| add(reader, input, corpus, number, it));
    }
    let sessions = serde_json::Deserializer::from_reader(text).into_iter();
    (1..).zip(sessions).try_for_each(|(number, it)| add(reader, input, corpus, number, &it.map_err(refuse)?))
}

fn add(reader: &Reader, input: &Input, corpus: &mut Corpus, number: u64, whole: &Entry) -> Result<()> {
    corpus.account(reader, &whole.fields, SESSION_KEYS);
    let name = json::text(whole.get("id")).unwrap_or_else(|| number.to_string());
    let mut session = Session {
        reader,
        input,
        corpus,
        script: Script { name, ..Script::default() },
        recorded: Vec::new(),
        block_tokens: USUAL_BLOCK,
        has_own_think_times: !whole.entries().iter().any(Entry::nests_on_own_clock),
        path: Vec::new(),
    };
    let given = reader.options.setting("block_size", 1..=MAX_TOKENS)?;
    session.block_tokens = given.or(session.tokens(whole, "block_size")?).unwrap_or(USUAL_BLOCK);
    let is_global = match whole.get("hash_id_scope") {
        scope if scope == "global" => true,
        scope if scope == "local" || scope.is_null() => false,
        other => {
            return Err(session
                .error(format!("its hash_id_scope is {:.40}. Write local or global", other.to_string())));
        }
    };
    if session.block_tokens == 0 {
        return Err(
            session.error("its block_size is 0. Write the tokens that each of its hash_ids stands for")
        );
    } else if whole.requests.is_none() {
        return Err(session.error("it has no list of `requests`. Add it, or remove the session"));
    }
    session.add_agent(whole, None, None, Nanos::ZERO)?;
    session.check_totals(json::at(whole.get("totals"), "combined_tokens/input"));
    session.finish(is_global)
}

impl Entry {
    fn get(&self, key: &str) -> &Value {
        self.fields.get(key).unwrap_or(&Value::Null)
    }

    fn entries(&self) -> &[Entry] {
        self.requests.as_deref().unwrap_or_default()
    }

    /// Whether it is a marker of AgentX's, whose requests are on the same clock as itself. Weka's count from 0.
    fn nests_on_own_clock(&self) -> bool {
        let times =
            self.entries().first().and_then(|first| first.get("t").as_f64().zip(self.get("t").as_f64()));
        times.is_some_and(|(first, own)| first >= own - 0.001)
    }
}

impl Session<'_> {
    fn error(&self, problem: impl Display) -> Error {
        let path: Vec<_> = self.path.iter().map(|index| format!("requests[{index}]")).collect();
        let entry = if path.is_empty() { String::new() } else { format!(", {}", path.join(".")) };
        Error::new(
            format!("{}, session `{:.60}`{entry}", self.input.path.display(), self.script.name),
            problem,
        )
    }

    /// A key's value, unless it is absent or null.
    fn typed<T>(
        &self,
        entry: &Entry,
        key: &str,
        kind: &str,
        read: fn(&Value) -> Option<T>,
    ) -> Result<Option<T>> {
        let value = entry.get(key);
        let refuse = || self.error(format!("its `{key}` is {:.60}. Write {kind}", value.to_string()));
        if value.is_null() { Ok(None) } else { read(value).map(Some).ok_or_else(refuse) }
    }

    fn tokens(&self, entry: &Entry, key: &str) -> Result<Option<u32>> {
        let read = |value: &Value| json::count(value).filter(|&tokens| tokens <= MAX_TOKENS);
        self.typed(entry, key, "a count of tokens from 0 to 10000000", read)
    }

    fn seconds(&self, entry: &Entry, key: &str) -> Result<Option<Nanos>> {
        self.typed(entry, key, "a number of seconds, 0 or more", json::seconds)
    }

    fn required<T>(
        &self,
        entry: &Entry,
        key: &str,
        read: fn(&Self, &Entry, &str) -> Result<Option<T>>,
    ) -> Result<T> {
        read(self, entry, key)?
            .ok_or_else(|| self.error(format!("it has no `{key}`. Add it, or remove the entry")))
    }

    fn at(&self, step: u32) -> &Recorded {
        &self.recorded[step as usize]
    }

    /// Adds the agent that a session or a marker describes, and returns its last step.
    fn add_agent(
        &mut self,
        owner: &Entry,
        parent: Option<u32>,
        spawner: Option<u32>,
        clock: Nanos,
    ) -> Result<Option<u32>> {
        let agent = self.script.agents.len() as u32;
        self.script.agents.push(Agent { parent });
        let mut walk = Walk { agent, spawner, clock, previous: None, pending: Vec::new() };
        for (index, entry) in owner.entries().iter().enumerate() {
            self.path.push(index);
            self.corpus.account(self.reader, &entry.fields, ENTRY_KEYS);
            let kind = entry.get("type");
            if kind == "subagent" || entry.requests.is_some() {
                self.add_subagent(entry, &mut walk)?;
            } else if kind == "n" || kind == "s" || kind.is_null() {
                self.add_request(entry, &mut walk)?;
            } else {
                return Err(
                    self.error(format!("its type is {:.40}. Write n, s or subagent", kind.to_string()))
                );
            }
            self.path.pop();
        }
        Ok(walk.previous)
    }

    fn add_subagent(&mut self, marker: &Entry, walk: &mut Walk) -> Result<()> {
        let stamp = walk.clock + self.required(marker, "t", Self::seconds)?;
        let duration =
            self.typed(marker, "duration_ms", "a number of milliseconds, 0 or more", json::millis)?;
        if marker.entries().is_empty() {
            self.corpus.note(self.input, "a subagent with no request is left out");
            return Ok(());
        }
        let spawner = walk.previous.or(walk.spawner);
        let is_background = marker.get("status") == "async_launched";
        // Weka stamps a finished subagent with its end. One that would then precede its parent's reply has its start.
        let earliest = spawner.map(|step| self.at(step));
        let earliest = earliest.map_or(walk.clock, |it| it.start.max(it.end.unwrap_or(it.start) - ROUNDING));
        let clock = match duration {
            _ if marker.nests_on_own_clock() => walk.clock,
            Some(duration) if !is_background && stamp - duration >= earliest => stamp - duration,
            _ => stamp,
        };
        let last = self.add_agent(marker, Some(walk.agent), spawner, clock)?;
        if !is_background {
            let is_awaited = !marker.nests_on_own_clock();
            walk.pending.extend(last.map(|step| Pending { step, is_awaited }));
        }
        Ok(())
    }

    fn add_request(&mut self, entry: &Entry, walk: &mut Walk) -> Result<()> {
        let start = walk.clock + self.required(entry, "t", Self::seconds)?;
        let (input, output) =
            (self.required(entry, "in", Self::tokens)?, self.required(entry, "out", Self::tokens)?);
        let end = self.seconds(entry, "api_time")?.map(|length| start + length);
        let think = self.seconds(entry, "think_time")?.filter(|_| self.has_own_think_times);
        let ids = self.ids(entry, input)?;
        let previous = walk.previous.map(|step| self.at(step));
        if let Some(previous) = previous.filter(|previous| start < previous.start) {
            let (own, earlier) = ((start - walk.clock).secs(), (previous.start - walk.clock).secs());
            return Err(self.error(format!(
                "time runs backwards: its `t` is {own}, and that of the request before it is {earlier}. Correct \
                 `t`, or put the requests in order of time"
            )));
        }
        let is_reset = previous.is_some_and(|previous| blocks::is_reset(&previous.ids, &ids));
        let after = self.awaited(walk, start, is_reset);
        let wait = self.wait(&after, start, think.filter(|_| walk.previous.is_some_and(|it| after == [it])));
        let is_from_person = walk.agent == 0 && previous.is_none_or(|it| follows_person(it, entry, wait));
        walk.previous = Some(self.recorded.len() as u32);
        self.recorded.push(Recorded { start, end, ids, stop: entry.get("stop").as_str().map(str::to_owned) });
        let (input, output) = self.corpus.lengths(self.input, input, output);
        self.script.steps.push(Step {
            row: self.path[0] as u64 + 1,
            agent: walk.agent,
            after,
            wait,
            is_from_person,
            prompt: Prompt::Synthetic(PromptId(0)),
            input,
            output,
            is_reset,
        });
        Ok(())
    }

    /// A request's block ids, if they fit its length.
    fn ids(&mut self, entry: &Entry, tokens: u32) -> Result<Vec<u64>> {
        if self.reader.options.ignores("hash_ids") {
            return Ok(Vec::new());
        }
        let whole =
            |id: &Number| id.as_u64().or(id.as_i64().map(|id| id as u64)).or(id.as_f64().map(f64::to_bits));
        let ids: Vec<_> = entry.hash_ids.iter().flatten().filter_map(whole).collect();
        let fitting = blocks::fitting(tokens, self.block_tokens);
        if !fitting.contains(&ids.len()) {
            // AgentX has requests that were not hashed, and some with a few blocks that are not full.
            let has_short_blocks = (*fitting.end()..=fitting.end() * 11 / 10 + 1).contains(&ids.len());
            if !(ids.is_empty() || has_short_blocks && entry.get("stop").is_null()) {
                return Err(self.error(blocks::misfit(ids.len(), tokens, self.block_tokens)));
            }
            self.corpus.flaw(TraceFlaw::MisfitHashes, self.input, self.path[0] as u64 + 1);
        }
        Ok(ids)
    }

    /// The steps that a request waits for: its parent, and the subagents that had ended.
    fn awaited(&self, walk: &mut Walk, start: Nanos, is_reset: bool) -> Vec<u32> {
        let slack = if start.0 % Nanos::from_secs(1).0 == 0 { ROUNDING } else { Nanos::from_millis(10) };
        let is_running = |step: u32| self.at(step).end.unwrap_or(self.at(step).start) > start + slack;
        let parent = match walk.previous {
            // An unrelated prompt that overlaps the one before it, such as a request for a title, ran beside it.
            Some(previous) if is_reset && is_running(previous) => {
                walk.pending.push(Pending { step: previous, is_awaited: false });
                self.script.steps[previous as usize].after.first().copied()
            }
            previous => previous.or(walk.spawner),
        };
        let joined =
            walk.pending.extract_if(.., |it| it.is_awaited || !is_running(it.step)).map(|it| it.step);
        parent.into_iter().chain(joined.filter(|&step| Some(step) != parent)).collect()
    }

    /// The pause before a request, without the time that the recorded server took. `think` is given only where it
    /// spans no subagent's run.
    fn wait(&self, after: &[u32], start: Nanos, think: Option<Nanos>) -> Wait {
        let since = |earlier: Nanos| (start - earlier).clamp(Nanos::ZERO, LONGEST_DELAY);
        let Some(parent) = after.first().map(|&step| self.at(step)) else {
            return Wait::AfterReply(Nanos::ZERO);
        };
        let last_end = after.iter().map(|&step| self.at(step).end.unwrap_or(self.at(step).start)).max();
        match (think, parent.end) {
            // After a reply that was not timed, `think_time` counts from an earlier one.
            (Some(think), _) if think < since(parent.start) => Wait::AfterReply(think),
            (_, None) if after.len() == 1 => Wait::AfterSend(since(parent.start)),
            _ => Wait::AfterReply(since(last_end.unwrap_or(start))),
        }
    }

    fn check_totals(&mut self, stated: &Value) {
        let sum: u64 = self.script.steps.iter().map(|step| u64::from(step.input)).sum();
        if stated.as_u64().is_some_and(|stated| stated != sum) {
            self.corpus.note(
                self.input,
                "a session's requests do not add up to its `totals`, so some may be missing",
            );
        }
    }

    /// Makes the prompts in order of time, so that a shared block is new to the request that sent it first.
    fn finish(mut self, is_global: bool) -> Result<()> {
        let mut order: Vec<_> = (0..self.recorded.len()).collect();
        order.sort_by_key(|&at| self.recorded[at].start);
        let mut local = BlockIndex::new(self.block_tokens);
        let Corpus { scripts, global_blocks, .. } = &mut *self.corpus;
        let index =
            if is_global { global_blocks.entry(self.block_tokens).or_insert(local) } else { &mut local };
        for &at in &order {
            let (step, recorded) = (&mut self.script.steps[at], &self.recorded[at]);
            step.prompt = Prompt::Synthetic(index.add(&mut scripts.prefixes, &recorded.ids, step.input));
            if step.after.is_empty() {
                step.wait =
                    Wait::AfterReply((recorded.start - self.recorded[order[0]].start).min(LONGEST_DELAY));
            }
        }
        self.corpus.add(self.input, self.script)
    }
}

/// Whether a person's message begins the main agent's request after `previous`.
fn follows_person(previous: &Recorded, entry: &Entry, wait: Wait) -> bool {
    let added = json::list(entry.get("input_types"));
    match previous.stop.as_deref() {
        Some("end_turn") => true,
        // The reply was not captured, and what follows is then always marked as text. Its pauses are those of tools.
        Some("") => false,
        None if added.is_empty() => wait.length() >= PERSONS_PAUSE,
        _ => !added.is_empty() && added.iter().all(|kind| kind != "tool_result"),
    }
}
