//! A run's whole workload. Each session follows from its number alone, so any thread can work it out.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use ledger::{Api, Calibration, Caveat, Nanos, TaskKind};
use rand::seq::SliceRandom;

use crate::class::Setting;
use crate::midway::Start;
use crate::{
    Class, LengthDistribution, Plan, Prompts, Replay, Rows, Source, SystemPrompt, Tokenizer, Trace, TraceRow,
    Transcript, seeded,
};

/// The real messages of each recorded session that has been played, by its class and its index.
type Escaped = HashMap<(usize, usize), Arc<Transcript>>;

/// The requests of a run: its classes, and the seed from which each conversation is derived.
#[derive(Clone)]
pub struct Traffic {
    pub classes: Vec<Class>,
    pub trace: Option<Arc<Trace>>,
    pub tokenizer: Option<Arc<Tokenizer>>,
    pub calibration: Option<Calibration>,
    pub caveats: Vec<Caveat>,
    pub system: Option<SystemPrompt>,
    /// Every think time and tool time is divided by this, and then capped at `max_think`.
    pub speed: f64,
    pub max_think: Option<Nanos>,
    /// Every answer is checked for corruption.
    pub checks_output: bool,
    /// Its one request has a text, the same with another end, and the same with another beginning.
    pub tests_truncation: bool,
    /// Where each of the first sessions starts, if that is part-way through.
    pub(crate) starts: Arc<[Option<Start>]>,
    pub(crate) prompts: Prompts,
    pub(crate) escaped: Arc<Mutex<Escaped>>,
    pub(crate) kind: TaskKind,
    /// Added to each conversation's number.
    pub(crate) first: u64,
    /// Class indices, each as often as its share. Shuffling them round by round keeps the shares exact.
    deck: Arc<[u16]>,
    pub(crate) salt: String,
    pub(crate) seed: u64,
    /// Requests that need a larger context are left out.
    context: Option<u32>,
    /// The last conversation, and how many of its turns are wanted.
    last: Option<(u64, usize)>,
}

impl Traffic {
    pub fn new(
        classes: Vec<Class>,
        trace: Option<Arc<Trace>>,
        tokenizer: Option<Arc<Tokenizer>>,
        salt: &str,
        seed: u64,
    ) -> Result<Self, String> {
        Ok(Self {
            deck: deck(&classes)?,
            prompts: Prompts::new(salt, seed, tokenizer.as_ref()),
            escaped: Arc::default(),
            classes,
            trace,
            tokenizer,
            calibration: None,
            caveats: Vec::new(),
            system: None,
            speed: 1.0,
            max_think: None,
            checks_output: false,
            tests_truncation: false,
            starts: Arc::default(),
            kind: TaskKind::Load,
            first: 0,
            salt: salt.into(),
            seed,
            context: None,
            last: None,
        })
    }

    /// Skips the rows that this many conversations of earlier runs used.
    pub fn after(&mut self, conversations: u64) {
        self.first = conversations.next_multiple_of(self.deck.len() as u64);
    }

    /// Leaves out the rows, draws and turns that do not fit. False if a file has no row left.
    pub fn keep_within(&mut self, context: u32) -> bool {
        self.context = Some(context);
        let context = context.saturating_sub(self.system_tokens());
        // A random length can be drawn again, so it counts as the least.
        let least =
            |traced: Option<u32>, own: &LengthDistribution| traced.or(own.constant()).unwrap_or(1).max(1);
        let fits = |class: &Class, row: &TraceRow| {
            let (input, output) = class.lengths_in(Some(row));
            let beside =
                if class.is_generation() { least(output, &class.output) } else { class.query_tokens };
            least(input, &class.input).saturating_add(beside) <= class.room(context)
        };
        // A session is kept if any request of it fits.
        let has_room = |class: &Class, row: &TraceRow| match class.scripts() {
            Some(scripts) => scripts.sessions[row.script()].steps.iter().any(|step| {
                fits(class, &TraceRow { input: Some(step.input), output: step.output, ..TraceRow::default() })
            }),
            None => fits(class, row),
        };
        let traced: Vec<_> =
            self.classes.iter().filter(|class| matches!(class.source, Source::Synthetic)).collect();
        if let Some(trace) = self.trace.as_mut() {
            Arc::make_mut(trace).retain(|row| traced.iter().all(|class| has_room(class, row)));
        }
        for class in &mut self.classes {
            let Some(mut sessions) = class.sessions.clone() else { continue };
            match &self.trace {
                Some(trace) if trace.file.sha256 == sessions.file.sha256 => sessions = trace.clone(),
                _ => Arc::make_mut(&mut sessions).retain(|row| has_room(class, row)),
            }
            if class.sessions.insert(sessions).rows.is_empty() {
                return false;
            }
        }
        self.trace.as_ref().is_none_or(|trace| !trace.rows.is_empty())
            && self.classes.iter_mut().all(|class| class.keep_within(context, self.tokenizer.as_deref()))
    }

    /// Ends the workload after this many requests, and returns how many conversations those are.
    pub fn end_after(&mut self, tasks: u64) -> u64 {
        if !self.has_turns() {
            return tasks;
        }
        let (mut index, mut left) = (0, tasks);
        while let turns = self.plan(index).turns.len() as u64
            && turns < left
        {
            index += 1;
            left -= turns;
        }
        self.last = Some((index, left as usize));
        index + 1
    }

    /// The number of requests in the first `conversations`.
    pub fn tasks_in(&self, conversations: u64) -> u64 {
        if !self.has_turns() {
            return conversations;
        }
        (0..conversations).map(|index| self.plan(index).turns.len() as u64).sum()
    }

    pub fn has_turns(&self) -> bool {
        self.classes.iter().any(Class::has_turns)
    }

    /// Each kind numbers its prompts apart, so that the measured ones do not depend on how many came before.
    pub(crate) fn lane(&self) -> u64 {
        match self.kind {
            TaskKind::Load | TaskKind::Idle => 0,
            TaskKind::Warmup => 1,
            TaskKind::Probe => 2,
        }
    }

    /// Requests for a warm-up that ends before the load. They have its lengths, and use none of its rows. For an
    /// agent that starts part-way, they put what it has sent so far into the server's cache.
    pub fn for_warmup(&self) -> Self {
        Self { kind: TaskKind::Warmup, last: None, ..self.clone() }
    }

    /// A probe under a class's name and model: one prompt or batch of inputs of exactly this length, or one of its audio files.
    pub fn for_probe(&self, class: usize, number: u64, length: u32, output: u32) -> Self {
        let own @ Class { api, query_tokens, .. } = &self.classes[class];
        let query_tokens = length.div_ceil(2).min(*query_tokens);
        let [input, output] = [(length - query_tokens).max(1), output].map(LengthDistribution::fixed);
        let class = Class {
            name: own.name.clone(),
            model: own.model.clone(),
            ends_naturally: self.classes.iter().all(|class| class.ends_naturally || !class.is_generation()),
            source: if *api == Some(Api::Transcriptions) { own.source.clone() } else { Source::Synthetic },
            api: *api,
            batch: own.batch,
            query_tokens,
            ..Class::synthetic(input, output)
        };
        Self {
            classes: vec![class],
            deck: [0].into(),
            trace: None,
            calibration: None,
            system: None,
            starts: Arc::default(),
            kind: TaskKind::Probe,
            first: number,
            context: None,
            last: None,
            ..self.clone()
        }
    }

    /// The plan of conversation number `index`.
    pub fn plan(&self, index: u64) -> Plan {
        self.plan_counting(index, false)
    }

    /// The same plan, with a dataset's prompts counted by the tokenizer if there is one.
    pub fn counted_plan(&self, index: u64) -> Plan {
        self.plan_counting(index, true)
    }

    fn plan_counting(&self, index: u64, counts_prompts: bool) -> Plan {
        let mut class = self.class_of(self.first + index);
        // Audio cannot be made up. Before the load, files are taken from the end, which the load reaches last.
        let files =
            self.classes[class.0].rows().filter(|_| self.classes[class.0].api == Some(Api::Transcriptions));
        if let Some(files) = files.map(Rows::count).filter(|_| self.lane() != 0) {
            class.1 = files - 1 - class.1 % files;
        }
        let mut plan = self.whole_plan(index, class, self.replay_of(index, class), counts_prompts);
        if let Some(turns) = self.start_of(index).and_then(|start| self.turns_from(&plan, start)) {
            plan.turns = turns;
        } else if self.kind == TaskKind::Warmup && files.is_none() {
            plan.turns.truncate(1);
            plan.turns[0].step = 0;
            plan = Plan { item: None, row: None, replay: None, steps: 1, ..plan };
        }
        if self.kind == TaskKind::Warmup {
            plan = Plan { repeated: false, is_sampled: false, rest: Nanos::ZERO, ..plan };
        }
        if let Some((last, turns)) = self.last
            && last == index
        {
            plan.turns.truncate(turns);
        }
        plan
    }

    /// The plan of a session from its beginning to its end. `ordinal` is its number within its class.
    pub(crate) fn whole_plan(
        &self,
        index: u64,
        (class, ordinal): (usize, u64),
        replay: Option<Replay>,
        counts_prompts: bool,
    ) -> Plan {
        let traced = self.trace.as_ref().map(|trace| &trace.rows[(index % trace.rows.len() as u64) as usize]);
        let sample =
            self.classes.iter().find_map(|class| class.gate.as_ref()).map_or(1.0, |gate| gate.sample);
        let tokenizer = self.tokenizer.as_deref();
        let script = self.classes[class].scripts().zip(replay).map(|(all, it)| &all.sessions[it.script]);
        let context = self
            .context
            .map(|context| self.classes[class].room(context.saturating_sub(self.system_tokens())));
        let setting = Setting { ordinal, sample, traced, script, tokenizer, counts_prompts, context };
        // Warm-up prepares the very session that the load goes on with.
        let lane = if self.start_of(index).is_some() { 0 } else { self.lane() };
        let mut random = seeded(self.seed, &format!("task {lane} {index}"));
        let mut plan = self.classes[class].plan(class, setting, &mut random);
        let shorten = |wait: Nanos| wait.scaled(1.0 / self.speed).min(self.max_think.unwrap_or(Nanos::MAX));
        plan.turns.iter_mut().for_each(|turn| turn.change_wait(shorten));
        Plan { replay, rest: shorten(plan.rest), ..plan }
    }

    /// The class of a conversation, and its number within that class.
    pub(crate) fn class_of(&self, number: u64) -> (usize, u64) {
        let round = number / self.deck.len() as u64;
        let place = (number % self.deck.len() as u64) as usize;
        if self.classes.len() == 1 {
            return (0, number);
        }
        let mut cards = self.deck.to_vec();
        cards.shuffle(&mut seeded(self.seed, &format!("deck {round}")));
        let like = |some: &[u16]| some.iter().filter(|&&card| card == cards[place]).count() as u64;
        (cards[place].into(), round * like(&cards) + like(&cards[..place]))
    }

    /// A class's share of all conversations.
    pub fn share(&self, class: usize) -> f64 {
        self.deck.iter().filter(|&&card| usize::from(card) == class).count() as f64 / self.deck.len() as f64
    }

    /// The workload as the manifest records it. `tokenizer` is the name that the user gave.
    pub fn record(&self, tokenizer: Option<String>) -> ledger::Workload {
        let classes = self.classes.iter().enumerate();
        ledger::Workload {
            classes: classes.map(|(at, class)| class.record(self.share(at), self.trace.as_deref())).collect(),
            tokenizer,
            salt: self.salt.clone(),
            seed: self.seed,
            calibration: self.calibration,
            first_row: self.first,
            skipped_beyond: self.context.map(|shared| match shared {
                u32::MAX => self.classes.iter().filter_map(|class| class.context).max().unwrap_or(shared),
                known => known,
            }),
            system: self.system.as_ref().map(SystemPrompt::record),
            think_speed: (self.speed != 1.0).then_some(self.speed),
            max_think_ns: self.max_think,
            starts_midway: self.midway() > 0,
            checks_output: self.checks_output,
            caveats: self.caveats.clone(),
        }
    }
}

/// The smallest deck of 100 cards or more that gives the shares exactly, else one of 1,000.
fn deck(classes: &[Class]) -> Result<Arc<[u16]>, String> {
    let total: f64 = classes.iter().map(|class| class.weight).sum();
    let cards = |size: u32| classes.iter().map(move |class| class.weight / total * f64::from(size));
    let is_exact = |&size: &u32| cards(size).all(|count| (count - count.round()).abs() < 1e-9);
    let size = if classes.len() == 1 { 1 } else { (100..1000).find(is_exact).unwrap_or(1000) };
    if cards(size).any(|count| count.round() < 1.0) {
        return Err(
            "a class has less than a thousandth of the weight. Raise its weight, or leave it out".into()
        );
    }
    let counts = (0..).zip(cards(size));
    Ok(counts.flat_map(|(class, count)| std::iter::repeat_n(class, count.round() as usize)).collect())
}
