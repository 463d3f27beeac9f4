//! A run's whole workload. Each conversation follows from its number alone, so any thread can work it out.

use std::sync::Arc;

use ledger::Calibration;
use rand::seq::SliceRandom;

use crate::class::Setting;
use crate::{Class, Plan, Prompts, Source, Spread, Tokenizer, Trace, seeded};

/// Each numbers its prompts apart, so that the measured ones do not depend on how many were spent before.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lane {
    Measured,
    /// Warm-up that ends before the load. It has the workload's lengths, and spends none of its rows.
    Warmup,
    Probes,
}

#[derive(Clone)]
pub struct Traffic {
    pub classes: Vec<Class>,
    pub trace: Option<Arc<Trace>>,
    pub tokenizer: Option<Arc<Tokenizer>>,
    pub calibration: Option<Calibration>,
    pub(crate) prompts: Prompts,
    pub(crate) lane: Lane,
    /// Added to each conversation's number.
    pub(crate) first: u64,
    /// Each class has its share of the cards. Shuffling them round by round keeps the shares exact.
    deck: Arc<[u16]>,
    salt: String,
    seed: u64,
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
            classes,
            trace,
            tokenizer,
            calibration: None,
            lane: Lane::Measured,
            first: 0,
            salt: salt.into(),
            seed,
            context: None,
            last: None,
        })
    }

    /// Begins after the rows that so many earlier conversations took.
    pub fn after(&mut self, conversations: u64) {
        self.first = conversations.next_multiple_of(self.deck.len() as u64);
    }

    /// Leaves out the rows, draws and turns that do not fit. False if a file has no row left.
    pub fn keep_within(&mut self, context: u32) -> bool {
        self.context = Some(context);
        let traced: Vec<_> =
            self.classes.iter().filter(|class| matches!(class.source, Source::Synthetic)).collect();
        if let Some(trace) = self.trace.as_mut() {
            // A length that is drawn can be drawn again.
            let sent = |given: bool, own: &Spread, row: Option<u32>| {
                row.filter(|_| !given).or(own.only()).unwrap_or(1).max(1)
            };
            Arc::make_mut(trace).retain(|row| {
                traced.iter().all(|class| {
                    sent(class.is_given[0], &class.input, row.input).saturating_add(sent(
                        class.is_given[1],
                        &class.output,
                        row.output,
                    )) <= context
                })
            });
        }
        self.trace.as_ref().is_none_or(|trace| !trace.rows.is_empty())
            && self.classes.iter_mut().all(|class| class.keep_within(context, self.tokenizer.as_deref()))
    }

    /// Ends the workload after this many tasks, and says how many conversations those are.
    pub fn end_after(&mut self, tasks: u64) -> u64 {
        if !self.has_turns() {
            return tasks;
        }
        let (mut index, mut left) = (0, tasks);
        loop {
            match self.plan(index).turns.len() as u64 {
                turns if turns < left => (index, left) = (index + 1, left - turns),
                _ => break,
            }
        }
        self.last = Some((index, left as usize));
        index + 1
    }

    pub fn tasks_in(&self, conversations: u64) -> u64 {
        if self.has_turns() {
            (0..conversations).map(|index| self.plan(index).turns.len() as u64).sum()
        } else {
            conversations
        }
    }

    pub fn has_turns(&self) -> bool {
        self.classes.iter().any(Class::has_turns)
    }

    pub fn for_warmup(&self) -> Self {
        Self { lane: Lane::Warmup, last: None, ..self.clone() }
    }

    /// One prompt of exactly this length, under the first class's name and model.
    pub fn for_probe(&self, number: u64, length: u32, output: u32) -> Self {
        let Class { name, model, .. } = self.classes[0].clone();
        let ends_naturally = self.classes.iter().all(|class| class.ends_naturally);
        let class = Class {
            name,
            model,
            ends_naturally,
            ..Class::synthetic(Spread::fixed(length), Spread::fixed(output))
        };
        Self {
            classes: vec![class],
            deck: [0].into(),
            trace: None,
            calibration: None,
            lane: Lane::Probes,
            first: number,
            context: None,
            last: None,
            ..self.clone()
        }
    }

    pub fn plan(&self, index: u64) -> Plan {
        self.plan_counting(index, false)
    }

    /// With a dataset's prompts counted by the tokenizer, if there is one.
    pub fn counted_plan(&self, index: u64) -> Plan {
        self.plan_counting(index, true)
    }

    fn plan_counting(&self, index: u64, counts_prompts: bool) -> Plan {
        let (class, ordinal) = self.deal(self.first + index);
        let traced = self.trace.as_ref().map(|trace| &trace.rows[(index % trace.rows.len() as u64) as usize]);
        let sample =
            self.classes.iter().find_map(|class| class.gate.as_ref()).map_or(1.0, |gate| gate.sample);
        let setting = Setting {
            ordinal,
            sample,
            traced,
            tokenizer: self.tokenizer.as_deref(),
            counts_prompts,
            context: self.context,
        };
        let mut random = seeded(self.seed, &format!("task {} {index}", self.lane as u8));
        let mut plan = self.classes[class].plan(class, setting, &mut random);
        if self.lane == Lane::Warmup {
            plan.turns.truncate(1);
            plan.turns[0].think = ledger::Nanos::ZERO;
            (plan.item, plan.row, plan.repeated, plan.is_sampled) = (None, None, false, false);
        }
        plan.turns
            .truncate(self.last.filter(|&(last, _)| last == index).map_or(usize::MAX, |(_, turns)| turns));
        plan
    }

    /// The class of a conversation, and its number within that class.
    fn deal(&self, number: u64) -> (usize, u64) {
        let (round, place) = (number / self.deck.len() as u64, (number % self.deck.len() as u64) as usize);
        if self.classes.len() == 1 {
            return (0, number);
        }
        let mut cards = self.deck.to_vec();
        cards.shuffle(&mut seeded(self.seed, &format!("deck {round}")));
        let like = |some: &[u16]| some.iter().filter(|&&card| card == cards[place]).count() as u64;
        (cards[place].into(), round * like(&cards) + like(&cards[..place]))
    }

    pub fn share(&self, class: usize) -> f64 {
        self.deck.iter().filter(|&&card| usize::from(card) == class).count() as f64 / self.deck.len() as f64
    }

    /// What the manifest says of it.
    pub fn record(&self, tokenizer: Option<String>) -> ledger::Workload {
        let classes = self.classes.iter().enumerate();
        ledger::Workload {
            classes: classes.map(|(at, class)| class.record(self.share(at), self.trace.as_deref())).collect(),
            tokenizer,
            salt: self.salt.clone(),
            seed: self.seed,
            calibration: self.calibration,
            first_row: self.first,
            skipped_beyond: self.context,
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
    Ok((0..)
        .zip(cards(size))
        .flat_map(|(class, count)| std::iter::repeat_n(class, count.round() as usize))
        .collect())
}
