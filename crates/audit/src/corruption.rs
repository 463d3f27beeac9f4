//! How often answers were corrupted under load and on the idle server, and whether load made it worse.

use std::collections::BTreeMap;

use ledger::{Corruption, Task};
use serde::Serialize;
use words::{Finding, Text, answers, corruption as say, finding, list, percent, requests, unit};

use crate::statistics::fisher_exact;

/// The fewest idle answers that can show a rate to be like the load's.
const ENOUGH: u64 = 20;

/// What `--check-output` found.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct OutputReport {
    /// The answers to the requests in the window.
    pub load: CheckedAnswers,
    /// The answers to a sample of the same prompts, sent one at a time after the load.
    pub idle: CheckedAnswers,
    /// The chance that so few of the corrupted answers would be the idle server's, if load made no difference.
    pub p_value: Option<f64>,
    /// Null if the idle sample was too small to tell.
    pub worse_under_load: Option<bool>,
    /// The part of `load` and `idle` that is vectors or scores. `p_value` is of the rest.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub vectors: Option<VectorReport>,
    /// The rest, under load and idle.
    #[serde(skip)]
    text: [CheckedAnswers; 2],
    /// The first answer with another request's text, and that request.
    #[serde(skip)]
    leak: Option<[String; 2]>,
}

/// How a sample of the vectors and scores compared with the idle server's for the same inputs.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct VectorReport {
    pub load: CheckedAnswers,
    /// The idle server's results, against its own earlier ones.
    pub idle: CheckedAnswers,
    /// The completed requests in the window that were not in the sample.
    pub uncompared: u64,
    /// Of those under load.
    pub least_similarity: Option<f64>,
}

impl VectorReport {
    fn add(&mut self, task: &Task, is_idle: bool) {
        if is_idle {
            return self.idle.add(task);
        }
        self.load.add(task);
        self.uncompared += u64::from(task.output_check.is_none() && task.completing_attempt().is_some());
        let similarity = task.output_check.as_ref().and_then(|check| check.similarity);
        self.least_similarity = self.least_similarity.into_iter().chain(similarity).reduce(f64::min);
    }

    /// Rounded down, so that one under the threshold never reads as meeting it.
    fn similarity(&self) -> Text {
        let rounded = |least: f64| Text::plain(format!("{:.4}", (least * 1e4 + 1e-6).floor() / 1e4));
        self.least_similarity.map_or_else(words::phrase::unknown, rounded)
    }

    fn difference(&self) -> Option<Finding> {
        let of_requests =
            |it: &CheckedAnswers| say::some_of(it.corrupted, requests(it.checked), percent(it.share()));
        let baseline = match (self.idle.checked, self.idle.corrupted) {
            (0, _) => None,
            (checked, 0) => Some(unit::idle_agrees(requests(checked))),
            _ => Some(unit::idle_differs(of_requests(&self.idle))),
        };
        (self.load.corrupted > 0)
            .then(|| finding::vectors_differ(of_requests(&self.load), self.similarity(), baseline))
    }

    /// Why the requests outside the sample may not be good.
    fn doubt(&self) -> Option<Finding> {
        match self.load {
            _ if self.uncompared == 0 => None,
            CheckedAnswers { checked: 0, .. } => Some(finding::no_vectors_compared()),
            CheckedAnswers { corrupted: 0, .. } => None,
            _ => Some(finding::uncompared_vectors(requests(self.uncompared))),
        }
    }

    /// What was found, in a sentence or two. `None` if nothing was compared.
    pub fn described(&self) -> Option<Text> {
        let agreement = || unit::all_vectors_match(requests(self.load.checked), self.similarity());
        self.difference().map(|it| it.message).or((self.load.checked > 0).then(agreement))
    }
}

/// Some answers that were checked, and how many were corrupted.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct CheckedAnswers {
    pub checked: u64,
    pub corrupted: u64,
    /// Each is under the gravest kind that it has.
    pub by_kind: BTreeMap<Corruption, u64>,
}

impl CheckedAnswers {
    pub(crate) fn add(&mut self, task: &Task) {
        self.checked += u64::from(task.output_check.is_some());
        if let Some(kind) = task.corruption() {
            self.corrupted += 1;
            *self.by_kind.entry(kind).or_default() += 1;
        }
    }

    fn share(&self) -> f64 {
        self.corrupted as f64 / self.checked as f64
    }

    /// As in "12 of 200 answers (6.0%)".
    fn described(&self) -> Text {
        say::some_of(self.corrupted, answers(self.checked), percent(self.share()))
    }
}

/// As in "8 loops, 4 of gibberish".
pub fn corruption_kinds(by_kind: &BTreeMap<Corruption, u64>) -> Text {
    list(by_kind.iter().map(|(kind, &count)| say::of_kind(say::kind(kind.key()), count)))
}

impl OutputReport {
    pub(crate) fn add(&mut self, task: &Task, is_idle: bool) {
        if is_idle { &mut self.idle } else { &mut self.load }.add(task);
        if task.unit() == words::Unit::Inputs {
            return self.vectors.get_or_insert_default().add(task, is_idle);
        }
        self.text[usize::from(is_idle)].add(task);
        if self.leak.is_none() {
            self.leak = task.output_check.as_ref().and_then(|it| Some([task.id.clone(), it.source.clone()?]));
        }
    }

    /// Tests whether load made it worse, once every answer has been added.
    pub(crate) fn concluded(mut self) -> Self {
        let [load, idle] = &self.text;
        let can_compare = load.checked > 0 && idle.checked > 0;
        self.p_value = can_compare.then(|| fisher_exact([load, idle].map(|it| (it.corrupted, it.checked))));
        // A small sample with a lower rate shows nothing either way.
        let is_alike = || idle.corrupted > 0 && (idle.checked >= ENOUGH || idle.share() >= load.share());
        self.worse_under_load = match self.p_value {
            Some(chance) if chance < 0.05 => Some(true),
            _ if load.checked > 0 && load.corrupted == 0 || can_compare && is_alike() => Some(false),
            _ => None,
        };
        if let Some(VectorReport { load: own, idle, .. }) =
            self.vectors.as_ref().filter(|it| it.load.checked > 0 && load.corrupted == 0)
        {
            let is_worse =
                idle.corrupted == 0 || fisher_exact([own, idle].map(|it| (it.corrupted, it.checked))) < 0.05;
            self.worse_under_load =
                (own.corrupted == 0 || idle.checked > 0).then_some(own.corrupted > 0 && is_worse);
        }
        self
    }

    /// How many answers in text were checked under load.
    pub fn checked_texts(&self) -> u64 {
        self.text[0].checked
    }

    /// Whether load made it worse, in a sentence or two. `None` if no text was corrupted under load.
    pub fn comparison(&self) -> Option<Finding> {
        let (load, idle) = (|| self.text[0].described(), || self.text[1].described());
        let chance = || match self.p_value.unwrap_or(1.0) {
            chance if chance < 0.001 => "p < 0.001".to_owned(),
            chance => format!("p = {chance:.3}"),
        };
        Some(match self.worse_under_load {
            _ if self.text[0].corrupted == 0 => return None,
            Some(true) => finding::corrupted_under_load(load(), idle(), chance()),
            Some(false) => finding::corrupted_when_idle(load(), idle(), chance()),
            None => finding::corruption_unexplained(load(), answers(self.text[1].checked)),
        })
    }

    /// `forces_length` if the requests had `ignore_eos`.
    pub(crate) fn findings(&self, forces_length: bool) -> impl Iterator<Item = Finding> {
        let leaks = [&self.load, &self.idle].iter().filter_map(|it| it.by_kind.get(&Corruption::Leak)).sum();
        let leak =
            self.leak.as_ref().map(|[task, source]| finding::leaked_text(answers(leaks), task, source));
        let forced = (forces_length && self.text[0].corrupted > 0).then(finding::checked_forced_length);
        let differing = self.vectors.as_ref().and_then(VectorReport::difference);
        let uncompared = self.vectors.as_ref().and_then(VectorReport::doubt);
        [leak, self.comparison(), forced, differing, uncompared].into_iter().flatten()
    }
}
