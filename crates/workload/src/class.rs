//! One kind of task: where its prompts come from, how long they are, and how its answers are graded.

use std::collections::HashSet;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Arc;

use ledger::{Nanos, Prefix, Slo};
use rand::RngExt;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;

use crate::dataset::{Exchange, estimate};
use crate::{Dataset, Gate, Item, Pause, Spread, Tokenizer, Trace, TraceRow, text_of};

/// Draws that are tried for one that fits the context.
const MOST_REDRAWS: usize = 1000;

#[derive(Clone)]
pub struct Class {
    pub name: Option<String>,
    pub weight: f64,
    pub model: Option<String>,
    pub slo: Option<Slo>,
    pub source: Source,
    /// Each applies if the user gave it, or where no file gives a length.
    pub input: Spread,
    pub output: Spread,
    pub is_given: [bool; 2],
    /// The server is not asked to go on to the limit.
    pub ends_naturally: bool,
    pub prefix: Option<Prefix>,
    /// Without it, a dataset's dialogues have all their turns, and anything else has one.
    pub turns: Option<Spread>,
    pub think: Option<Pause>,
    pub gate: Option<Gate>,
}

#[derive(Clone)]
pub enum Source {
    Synthetic,
    /// Synthetic, with both lengths from a row drawn at random.
    Paired(Arc<Trace>),
    Rows(Rows),
}

/// A dataset in the order that it is sent.
#[derive(Clone)]
pub struct Rows {
    pub dataset: Arc<Dataset>,
    /// Each item's place in the dataset, and whether an earlier one has the same prompt.
    order: Arc<[(u32, bool)]>,
    /// Each prompt opens with words of its own.
    pub cache_bust: bool,
}

/// One conversation, which is most often one task, before any text is made.
pub struct Plan {
    pub class: usize,
    /// Of the dataset.
    pub(crate) item: Option<usize>,
    /// Of the dataset, else of the trace.
    pub row: Option<u64>,
    pub repeated: bool,
    pub is_sampled: bool,
    pub(crate) prefix_group: u32,
    pub turns: Vec<Turn>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Turn {
    /// The tokens that it adds to the prompt. A dataset's are estimated unless they were counted.
    pub input: u32,
    pub output: u32,
    /// After its answer.
    pub think: Nanos,
}

/// What a plan is drawn under.
#[derive(Clone, Copy)]
pub(crate) struct Setting<'a> {
    /// The conversation's number within its class.
    pub ordinal: u64,
    pub traced: Option<&'a TraceRow>,
    pub tokenizer: Option<&'a Tokenizer>,
    /// Tokenizing prompts is slow, and sending them needs no count.
    pub counts_prompts: bool,
    /// The share of all tasks that is drawn for grading, whether or not their class has a gate.
    pub sample: f64,
    /// Nothing is planned that needs a larger context.
    pub context: Option<u32>,
}

impl Rows {
    /// With a seed, the rows are shuffled, since files are often sorted by topic or length.
    pub fn new(dataset: Arc<Dataset>, seed: Option<u64>, cache_bust: bool) -> Self {
        let mut places: Vec<_> = (0..dataset.items.len() as u32).collect();
        seed.inspect(|&seed| places.shuffle(&mut crate::seeded(seed, "rows")));
        let (hasher, mut seen) = (BuildHasherDefault::<DefaultHasher>::default(), HashSet::new());
        let order = places
            .into_iter()
            .map(|place| (place, !seen.insert(hasher.hash_one(&dataset.items[place as usize].messages))));
        Self { order: order.collect(), dataset, cache_bust }
    }

    pub fn count(&self) -> u64 {
        self.order.len() as u64
    }
}

impl Class {
    /// Prompts of one length, with no file behind them.
    pub fn synthetic(input: Spread, output: Spread) -> Self {
        Self {
            name: None,
            weight: 1.0,
            model: None,
            slo: None,
            source: Source::Synthetic,
            input,
            output,
            is_given: [true; 2],
            ends_naturally: false,
            prefix: None,
            turns: None,
            think: None,
            gate: None,
        }
    }

    pub fn rows(&self) -> Option<&Rows> {
        if let Source::Rows(rows) = &self.source { Some(rows) } else { None }
    }

    pub fn has_turns(&self) -> bool {
        match (&self.turns, self.rows()) {
            (Some(turns), _) => turns.most() > 1,
            (None, rows) => rows.is_some_and(|rows| {
                rows.dataset.items.iter().any(|item| item.is_dialogue && item.exchanges(true).len() > 1)
            }),
        }
    }

    /// Leaves out the rows of its dataset whose first turn does not fit. False if none is left.
    pub(crate) fn keep_within(&mut self, context: u32, tokenizer: Option<&Tokenizer>) -> bool {
        let Some(Rows { dataset, order, .. }) = self.rows() else { return true };
        let fits = |&&(place, _): &&(u32, bool)| {
            let item = &dataset.items[place as usize];
            let first = &self.exchanges(item)[0];
            let (text, output) =
                (text_of(first.asked), self.limit(item, first, tokenizer).unwrap_or(self.output.most()));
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
        item.exchanges(item.is_dialogue || self.turns.as_ref().is_some_and(|turns| turns.most() > 1))
    }

    pub(crate) fn plan(&self, class: usize, setting: Setting, random: &mut ChaCha8Rng) -> Plan {
        let most_turns = self.turns.as_ref().map(|turns| turns.draw(random) as usize);
        let mut plan = Plan {
            class,
            item: None,
            row: setting.traced.map(|row| row.number.into()),
            repeated: false,
            is_sampled: false,
            prefix_group: 0,
            turns: Vec::new(),
        };
        let lengths: Vec<_> = match self.rows() {
            Some(Rows { dataset, order, cache_bust }) => {
                let (place, is_duplicate) = order[(setting.ordinal % order.len() as u64) as usize];
                let item = &dataset.items[place as usize];
                (plan.item, plan.row) = (Some(place as usize), Some(item.row));
                plan.repeated = !cache_bust && (is_duplicate || setting.ordinal >= order.len() as u64);
                let counter = setting.tokenizer.filter(|_| setting.counts_prompts);
                let exchanges = self.exchanges(item).into_iter().take(most_turns.unwrap_or(usize::MAX));
                let lengths = exchanges.map(|exchange| {
                    let limit = self.limit(item, &exchange, setting.tokenizer);
                    (
                        count(&text_of(exchange.asked), counter),
                        limit.unwrap_or_else(|| self.output.draw(random)),
                    )
                });
                lengths.collect()
            }
            None => (0..most_turns.unwrap_or(1)).map(|_| self.draw(setting, random)).collect(),
        };
        let mut held = 0u32;
        for (input, output) in lengths {
            held = held.saturating_add(input).saturating_add(output);
            if !plan.turns.is_empty() && setting.context.is_some_and(|context| held > context) {
                break;
            }
            plan.turns.push(Turn { input, output, think: Nanos::ZERO });
        }
        // These come last, so that adding one of them changes no length.
        plan.is_sampled = random.random::<f64>() < setting.sample;
        plan.prefix_group = self.prefix.map_or(0, |prefix| random.random_range(0..prefix.groups));
        plan.turns
            .iter_mut()
            .for_each(|turn| turn.think = self.think.map_or(Nanos::ZERO, |think| think.draw(random)));
        plan
    }

    fn draw(&self, setting: Setting, random: &mut ChaCha8Rng) -> (u32, u32) {
        let mut draws = std::iter::repeat_with(|| {
            let row = match &self.source {
                Source::Paired(pairs) => Some(&pairs.rows[random.random_range(0..pairs.rows.len())]),
                _ => setting.traced,
            };
            let input = row.and_then(|row| row.input).filter(|_| !self.is_given[0]);
            let output = row.and_then(|row| row.output).filter(|_| !self.is_given[1]);
            // A trace may record a request that failed as having no tokens. The least that can be sent is one.
            (
                input.unwrap_or_else(|| self.input.draw(random)).max(1),
                output.unwrap_or_else(|| self.output.draw(random)).max(1),
            )
        });
        let first = draws.next().expect("the draws are endless");
        let fits = |&(input, output): &(u32, u32)| {
            setting.context.is_none_or(|context| input.saturating_add(output) <= context)
        };
        [first].into_iter().chain(draws.take(MOST_REDRAWS)).find(fits).unwrap_or(first)
    }

    /// An answer on record gives the limit, except to a graded task, whose answer it could cut short.
    fn limit(&self, item: &Item, exchange: &Exchange, tokenizer: Option<&Tokenizer>) -> Option<u32> {
        let on_record = || {
            let answer =
                exchange.answer.filter(|answer| self.gate.is_none() && answer["content"].is_string())?;
            Some(count(&text_of(std::slice::from_ref(answer)), tokenizer).max(1))
        };
        (!self.is_given[1]).then(|| item.limit.or_else(on_record)).flatten()
    }

    /// `trace` is the run's, which gives the lengths that nothing else does.
    pub(crate) fn record(&self, share: f64, trace: Option<&Trace>) -> ledger::Class {
        let (lengths, rows) =
            (if let Source::Paired(pairs) = &self.source { Some(&**pairs) } else { None }, self.rows());
        let in_file = |length: fn(&TraceRow) -> Option<u32>| {
            lengths.or(trace).is_some_and(|file| file.rows.iter().any(|row| length(row).is_some()))
        };
        let has_limit = |item: &Item| self.limit(item, &self.exchanges(item)[0], None).is_some();
        let output_in_file =
            rows.map_or_else(|| in_file(|row| row.output), |rows| rows.dataset.items.iter().any(has_limit));
        ledger::Class {
            name: self.name.clone(),
            share,
            model: self.model.clone(),
            slo: self.slo.clone(),
            input_tokens: (rows.is_none() && (self.is_given[0] || !in_file(|row| row.input)))
                .then(|| self.input.to_string()),
            output_tokens: (self.is_given[1] || !output_in_file).then(|| self.output.to_string()),
            lengths: lengths.map(|pairs| pairs.file.clone()),
            dataset: rows.map(|rows| ledger::SourceFile { rows: rows.count(), ..rows.dataset.file.clone() }),
            ends_naturally: self.ends_naturally,
            cache_bust: rows.is_some_and(|rows| rows.cache_bust),
            prefix: self.prefix,
            turns: self.has_turns().then(|| self.turns.as_ref().map_or("all".into(), Spread::to_string)),
            think_time: self.think.map(|think| think.to_string()),
            gate: self.gate.as_ref().map(|gate| gate.record(rows.map(|rows| &*rows.dataset))),
        }
    }
}

fn count(text: &str, tokenizer: Option<&Tokenizer>) -> u32 {
    tokenizer.and_then(|tokenizer| tokenizer.count(text)).unwrap_or_else(|| estimate(text))
}
