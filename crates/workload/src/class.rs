//! One kind of request: where its prompts come from, how long they are, and how its answers are graded.

use std::collections::HashSet;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Arc;

use ledger::{Api, Calibration, Images, Nanos, Prefix, Slo};
use rand::RngExt;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;

use crate::dataset::{Exchange, estimate};
use crate::plan::{append, select};
use crate::{
    Dataset, Gate, Item, LengthDistribution, Plan, Prompt, Script, Scripts, Step, ThinkTime, Tokenizer,
    Trace, TraceRow, Turn, Wait, text_of,
};

/// How often lengths are drawn again, to find some that fit the context.
const MAX_REDRAWS: usize = 1000;

/// One kind of request in a workload, which may be a mix of several.
#[derive(Clone)]
pub struct Class {
    pub name: Option<String>,
    /// Its share of the mix, relative to the other classes' weights.
    pub weight: f64,
    pub model: Option<String>,
    pub slo: Option<Slo>,
    pub source: Source,
    /// The prompt's length in tokens, and below it the output's. Each applies where no file gives a length.
    pub input: LengthDistribution,
    pub output: LengthDistribution,
    /// The user set `input`, so it overrides any file's lengths.
    pub input_is_given: bool,
    /// The user set `output`, so it overrides any file's lengths.
    pub output_is_given: bool,
    /// An answer may stop before its output limit.
    pub ends_naturally: bool,
    pub prefix: Option<Prefix>,
    /// Turns in a conversation. If `None`, a dataset's dialogues have all their turns, and anything else has
    /// one.
    pub turns: Option<LengthDistribution>,
    /// The recorded sessions that it plays, as [`Trace::of_sessions`] lists them.
    pub sessions: Option<Arc<Trace>>,
    /// If `None`, a file's own delays hold.
    pub think: Option<ThinkTime>,
    pub gate: Option<Gate>,
    /// `None` if it generates text through the run's API.
    pub api: Option<Api>,
    /// The texts to embed or the documents to score in each request. `None` where each row of a dataset has its own.
    pub batch: Option<u32>,
    /// The length of a synthetic query. It is 0 unless the class reranks.
    pub query_tokens: u32,
    pub images: Option<Images>,
    /// A model that embeds or reranks has a tokenizer of its own.
    pub calibration: Option<Calibration>,
    /// Its own model's limit on a request or on each input, where that is not the run's.
    pub context: Option<u32>,
}

/// Where a class's prompts come from.
#[derive(Clone)]
pub enum Source {
    Synthetic,
    /// Synthetic prompts, with both lengths from a trace's row that is drawn at random.
    Paired(Arc<Trace>),
    Rows(Rows),
}

/// A dataset in the order that it is sent.
#[derive(Clone)]
pub struct Rows {
    pub dataset: Arc<Dataset>,
    /// Each item's index in the dataset, and whether an earlier one has the same prompt.
    pub(crate) order: Arc<[(u32, bool)]>,
    /// How many items each request takes. Only one that embeds or reranks takes several.
    pub each: u32,
    /// Each prompt gets a unique start, which defeats the prefix cache.
    pub cache_bust: bool,
}

/// What a plan depends on besides its class.
#[derive(Clone, Copy)]
pub(crate) struct Setting<'a> {
    /// The conversation's number within its class.
    pub ordinal: u64,
    pub traced: Option<&'a TraceRow>,
    /// The recorded session to play.
    pub script: Option<&'a Script>,
    pub tokenizer: Option<&'a Tokenizer>,
    /// Whether to count a dataset's prompts with the tokenizer. That is slow, and sending them needs no
    /// count.
    pub counts_prompts: bool,
    /// The share of all requests that is drawn for grading, whether or not their class has a grader.
    pub sample: f64,
    /// Nothing is planned that needs a larger context.
    pub context: Option<u32>,
}

impl Rows {
    /// With a seed, the rows are shuffled, since files are often sorted by topic or length.
    pub fn new(dataset: Arc<Dataset>, seed: Option<u64>, cache_bust: bool) -> Self {
        let mut places: Vec<_> = (0..dataset.items.len() as u32).collect();
        if let Some(seed) = seed {
            places.shuffle(&mut crate::seeded(seed, "rows"));
        }
        let mut seen = HashSet::new();
        let hasher = BuildHasherDefault::<DefaultHasher>::default();
        let hash = |place: u32| hasher.hash_one(&dataset.items[place as usize].messages);
        let order = places.into_iter().map(|place| (place, !seen.insert(hash(place))));
        Self { order: order.collect(), dataset, cache_bust, each: 1 }
    }

    /// The requests that it takes to send every row.
    pub fn count(&self) -> u64 {
        (self.order.len() as u64).div_ceil(self.each.into())
    }
}

impl Class {
    /// A class of synthetic prompts, with no file behind them.
    pub fn synthetic(input: LengthDistribution, output: LengthDistribution) -> Self {
        Self {
            name: None,
            weight: 1.0,
            model: None,
            slo: None,
            source: Source::Synthetic,
            input,
            output,
            input_is_given: true,
            output_is_given: true,
            ends_naturally: false,
            prefix: None,
            turns: None,
            sessions: None,
            think: None,
            gate: None,
            api: None,
            batch: None,
            query_tokens: 0,
            images: None,
            calibration: None,
            context: None,
        }
    }

    pub fn is_generation(&self) -> bool {
        self.api.is_none_or(Api::is_generation)
    }

    pub fn is_pooling(&self) -> bool {
        self.api.is_some_and(Api::is_pooling)
    }

    /// The tokens that one of its prompts or inputs may take, where the run's context has room for `shared`.
    pub(crate) fn room(&self, shared: u32) -> u32 {
        let own = self.context.unwrap_or(u32::MAX);
        if self.is_generation() { own.min(shared) } else { own }
    }

    pub fn rows(&self) -> Option<&Rows> {
        if let Source::Rows(rows) = &self.source { Some(rows) } else { None }
    }

    pub fn scripts(&self) -> Option<&Scripts> {
        self.sessions.as_ref()?.scripts.as_deref()
    }

    pub fn has_turns(&self) -> bool {
        match (&self.turns, self.rows()) {
            (Some(turns), _) => turns.max() > 1,
            (None, None) => self.sessions.is_some(),
            (None, Some(rows)) => {
                rows.dataset.items.iter().any(|item| item.is_dialogue && item.exchanges(true).len() > 1)
            }
        }
    }

    /// The rows whose limit on output has no room for any answer that would pass, each with that limit.
    pub fn unanswerable(&self) -> impl Iterator<Item = (u64, u32)> {
        self.rows().into_iter().flat_map(|rows| &rows.dataset.items).filter_map(|item| {
            let fewest = item.check.as_ref()?.fewest_words();
            let limit = self.limit(item, &self.exchanges(item)[0], None).unwrap_or(self.output.max());
            (fewest > limit as usize).then_some((item.row, limit))
        })
    }

    /// Leaves out the rows of its dataset whose first turn does not fit. False if none is left.
    pub(crate) fn keep_within(&mut self, context: u32, tokenizer: Option<&Tokenizer>) -> bool {
        let Some(Rows { dataset, order, .. }) = self.rows() else { return true };
        let context = self.room(context);
        let fits = |&&(place, _): &&(u32, bool)| {
            let item = &dataset.items[place as usize];
            if !self.is_generation() {
                let lengths = self.input_lengths(&item.messages, tokenizer);
                return lengths.into_iter().all(|length| length <= context);
            }
            let first = &self.exchanges(item)[0];
            let text = text_of(first.asked);
            let output = self.limit(item, first, tokenizer).unwrap_or(self.output.max());
            let room = context.saturating_sub(output);
            text.len() <= room as usize || count(&text, tokenizer) <= room
        };
        let kept: Arc<[_]> = order.iter().filter(fits).copied().collect();
        let is_any_left = !kept.is_empty();
        if let Source::Rows(rows) = &mut self.source {
            rows.order = kept;
        }
        is_any_left
    }

    pub(crate) fn exchanges<'a>(&self, item: &'a Item) -> Vec<Exchange<'a>> {
        item.exchanges(item.is_dialogue || self.turns.as_ref().is_some_and(|turns| turns.max() > 1))
    }

    pub(crate) fn plan(&self, class: usize, setting: Setting, random: &mut ChaCha8Rng) -> Plan {
        let most_turns = self.turns.as_ref().map(|turns| turns.draw(random) as usize);
        let mut plan = Plan { class, row: setting.traced.map(|row| row.number.into()), ..Plan::default() };
        let mut turns = Vec::new();
        match (self.rows(), setting.script) {
            _ if !self.is_generation() => {
                self.plan_inputs(&mut plan, setting, random);
                append(&mut turns, plan.inputs.iter().copied().fold(0, u32::saturating_add), 0, Nanos::ZERO);
            }
            (Some(Rows { dataset, order, cache_bust, .. }), _) => {
                let (place, is_duplicate) = order[(setting.ordinal % order.len() as u64) as usize];
                let item = &dataset.items[place as usize];
                plan.item = Some(place as usize);
                plan.row = Some(item.row);
                plan.repeated = !cache_bust && (is_duplicate || setting.ordinal >= order.len() as u64);
                let counter = if setting.counts_prompts { setting.tokenizer } else { None };
                for exchange in self.exchanges(item).iter().take(most_turns.unwrap_or(usize::MAX)) {
                    let limit = self.limit(item, exchange, setting.tokenizer);
                    let output = limit.unwrap_or_else(|| self.output.draw(random));
                    let input = count(&text_of(exchange.asked), counter);
                    append(&mut turns, input, output, exchange.cue.delay.unwrap_or_default());
                }
            }
            (None, Some(script)) => {
                plan.row = Some(script.steps[0].row);
                for step in script.steps.iter().take(most_turns.unwrap_or(usize::MAX)) {
                    turns.push(self.turn_of(step, &turns, setting, random));
                }
            }
            (None, None) => {
                for _ in 0..most_turns.unwrap_or(1) {
                    let (input, output) = self.draw(setting, random);
                    append(&mut turns, input, output, Nanos::ZERO);
                }
            }
        }
        plan.steps = turns.len() as u32;
        if let Some(context) = setting.context {
            let fitting: Vec<_> = (0..turns.len()).filter(|&at| turns[at].context() <= context).collect();
            turns = select(&turns, if fitting.is_empty() { &[0] } else { &fitting });
        }
        // These come last, so that adding one of them changes no length.
        plan.is_sampled = random.random::<f64>() < setting.sample;
        plan.prefix_group = self.prefix.map_or(0, |prefix| random.random_range(0..prefix.groups));
        if let Some(think) = self.think {
            for turn in turns.iter_mut().filter(|turn| !turn.after.is_empty()) {
                turn.wait = Wait::AfterReply(think.draw(random));
            }
            plan.rest = think.draw(random);
        }
        // A session starts with its first request.
        let lead = turns[0].wait.length();
        for turn in turns.iter_mut().filter(|turn| turn.after.is_empty()) {
            turn.change_wait(|wait| (wait - lead).max(Nanos::ZERO));
        }
        Plan { turns, ..plan }
    }

    /// A recorded request as the next turn, with any lengths that the user gave in place of its own.
    fn turn_of(&self, step: &Step, earlier: &[Turn], setting: Setting, random: &mut ChaCha8Rng) -> Turn {
        let (own, is_written, is_appended) = match &step.prompt {
            Prompt::Synthetic(_) => (step.input, false, false),
            Prompt::Recorded { .. } => (step.input, true, false),
            Prompt::Appended { tokens, messages } => (*tokens, !messages.is_empty(), true),
        };
        // The recorded length could cut a graded answer short.
        let least = if self.gate.is_some() { self.output.max() } else { 0 };
        let output = step.output.map(|output| output.max(least));
        let row = TraceRow { input: Some(own).filter(|&own| own > 0), output, ..TraceRow::default() };
        let (drawn, output) = self.draw(Setting { traced: Some(&row), ..setting }, random);
        let tokens = if is_written { own } else { drawn };
        let history = match step.after.first() {
            Some(&parent) if is_appended => earlier[parent as usize].context(),
            _ => 0,
        };
        Turn {
            step: earlier.len() as u32,
            input: history.saturating_add(tokens),
            appended: is_appended.then_some(tokens),
            output,
            after: step.after.clone(),
            wait: step.wait,
        }
    }

    /// Draws the input and output lengths of a synthetic turn.
    pub(crate) fn draw(&self, setting: Setting, random: &mut ChaCha8Rng) -> (u32, u32) {
        let mut draws = std::iter::repeat_with(|| {
            let row = match &self.source {
                Source::Paired(pairs) => Some(&pairs.rows[random.random_range(0..pairs.rows.len())]),
                _ => setting.traced,
            };
            let (input, output) = self.lengths_in(row);
            let input = input.unwrap_or_else(|| self.input.draw(random));
            let output = output.unwrap_or_else(|| self.output.draw(random));
            // A trace may record a request that failed as having no tokens. The least that can be sent is one.
            (input.max(1), if self.is_generation() { output.max(1) } else { 0 })
        });
        let first = draws.next().expect("the draws are endless");
        let fits = |&(input, output): &(u32, u32)| {
            setting.context.is_none_or(|context| input.saturating_add(output) <= context)
        };
        [first].into_iter().chain(draws.take(MAX_REDRAWS)).find(fits).unwrap_or(first)
    }

    /// The input and output lengths that a trace's row gives, where the user's do not override them.
    pub(crate) fn lengths_in(&self, row: Option<&TraceRow>) -> (Option<u32>, Option<u32>) {
        let Some(row) = row else { return (None, None) };
        let input = if self.input_is_given { None } else { row.input };
        let output = if self.output_is_given { None } else { row.output };
        (input, output)
    }

    /// The output limit that a dataset gives: the row's own, or else the length of its recorded answer. A
    /// graded request does not use that length, which could cut its answer short.
    fn limit(&self, item: &Item, exchange: &Exchange, tokenizer: Option<&Tokenizer>) -> Option<u32> {
        if self.output_is_given {
            return None;
        }
        let own = exchange.cue.limit.or(item.limit);
        if own.is_some() || self.gate.is_some() {
            return own;
        }
        // The text beside a tool call is no measure of the call's length.
        let answer = exchange.answer.filter(|it| !it["content"].is_null() && it["tool_calls"].is_null())?;
        Some(count(&text_of(std::slice::from_ref(answer)), tokenizer).max(1))
    }

    /// The class as the manifest records it. `trace` is the run's, which gives any length that nothing else
    /// does.
    pub(crate) fn record(&self, share: f64, trace: Option<&Trace>) -> ledger::Class {
        let lengths = if let Source::Paired(pairs) = &self.source { Some(&**pairs) } else { None };
        let (rows, trace) = (self.rows(), self.sessions.as_deref().or(trace));
        let in_file = |length: fn(&TraceRow) -> Option<u32>| {
            lengths.or(trace).is_some_and(|file| file.rows.iter().any(|row| length(row).is_some()))
        };
        let has_limit = |item: &Item| self.limit(item, &self.exchanges(item)[0], None).is_some();
        let output_in_file =
            rows.map_or_else(|| in_file(|row| row.output), |rows| rows.dataset.items.iter().any(has_limit));
        let items = || rows.into_iter().flat_map(|rows| &rows.dataset.items);
        let checks = items().filter_map(|item| item.check.as_ref());
        ledger::Class {
            name: self.name.clone(),
            share,
            model: self.model.clone(),
            slo: self.slo.clone(),
            input_tokens: (rows.is_none() && (self.input_is_given || !in_file(|row| row.input)))
                .then(|| self.input.to_string()),
            output_tokens: (self.is_generation() && (self.output_is_given || !output_in_file))
                .then(|| self.output.to_string()),
            lengths: lengths.map(|pairs| pairs.file.clone()),
            dataset: rows.map(|rows| ledger::SourceFile {
                rows: rows.order.len() as u64,
                ..rows.dataset.file.clone()
            }),
            ends_naturally: self.ends_naturally,
            cache_bust: rows.is_some_and(|rows| rows.cache_bust),
            prefix: self.prefix,
            turns: self
                .has_turns()
                .then(|| self.turns.as_ref().map_or("all".into(), LengthDistribution::to_string)),
            sessions: self.sessions.as_ref().map(|sessions| ledger::SourceFile {
                rows: sessions.rows.len() as u64,
                ..sessions.file.clone()
            }),
            think_time: self.think.map(|think| think.to_string()),
            gate: self.gate.as_ref().map(|gate| gate.record(checks)),
            api: self.api,
            url: None,
            batch: self.batch,
            query_tokens: Some(self.query_tokens).filter(|&tokens| tokens > 0 && rows.is_none()),
            longest_audio_ns: items().filter_map(|item| Some(item.audio.as_ref()?.length)).max(),
            images: self.images,
            calibration: self.calibration,
            is_truncated: false,
        }
    }
}

pub(crate) fn count(text: &str, tokenizer: Option<&Tokenizer>) -> u32 {
    tokenizer.and_then(|tokenizer| tokenizer.count(text)).unwrap_or_else(|| estimate(text))
}
