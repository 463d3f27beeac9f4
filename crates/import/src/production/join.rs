//! Holds records, and makes requests of them once all that belong together have come.

use ledger::Outcome;

use super::record::{Record, Role, Texts, hash};
use super::traces::Trace;
use super::{Request, Survey};
use crate::labels::own_label;
use crate::{Filter, Options};

pub(super) const OWN_LABELS: [&str; 2] = ["outcome", "finish_reason"];

/// Joins nested spans and retries, in whatever order and batches they come. A record takes about 64 bytes while it
/// waits, and a call about 200 more.
pub struct Joiner {
    pending: Vec<Record>,
    intake: Intake,
    trace: Trace,
}

/// What every request passes through.
struct Intake {
    labels: usize,
    filters: Vec<Filter>,
    /// The labels that are known only of a whole request, each with its place among the texts.
    own_labels: Vec<(usize, String)>,
    survey: Survey,
}

impl Intake {
    fn accept(&mut self, mut request: Request, is_wrapped: bool, give: &mut impl FnMut(Request)) {
        if !self.own_labels.is_empty() {
            self.add_own_labels(&mut request);
        }
        let marks = || self.filters.iter().zip(request.last.texts.iter().skip(Texts::LABELS + self.labels));
        let is_completed = request.call().outcome == Outcome::Completed;
        self.survey.unmarked_successes += u64::from(is_completed && marks().any(|(_, mark)| mark.is_none()));
        for (unseen, (_, mark)) in self.survey.unseen_filters.iter_mut().zip(marks()) {
            unseen.take_if(|_| mark.is_some());
        }
        let refusals = || marks().filter(|(filter, mark)| !filter.admits_mark(*mark));
        let mut models = request.last.texts.models().map(|name| hash(name.as_bytes()));
        let Some((filter, _)) = refusals().next() else {
            if self.filters.iter().any(|filter| filter.field == "model") {
                models.by_ref().for_each(|name| self.survey.other_names.add_request(name));
            }
            drop(models);
            request.labels = self.labels as u16;
            self.survey.add(&request, is_wrapped);
            return give(request);
        };
        self.survey.filtered += 1;
        if !is_completed && refusals().all(|(_, mark)| mark.is_none()) {
            self.survey.unmarked_failures.get_or_insert_with(|| (0, filter.field.clone())).0 += 1;
        } else if !is_completed && refusals().all(|(filter, _)| filter.field == "model") {
            models.next().into_iter().for_each(|name| self.survey.other_names.add_failure(name));
        }
    }

    fn add_own_labels(&self, request: &mut Request) {
        let (task, first_mark) = (request.task(), Texts::LABELS + self.labels);
        let values = Vec::from_iter(self.own_labels.iter().map(|(_, field)| own_label(&task, field)));
        let texts = request.last.texts.iter().take(first_mark + self.filters.len());
        let mut texts = Vec::from_iter(texts.map(|text| text.map(str::as_bytes)));
        for (&(place, _), value) in self.own_labels.iter().zip(&values) {
            let filter = place.checked_sub(first_mark).map(|at| &self.filters[at]);
            let own =
                value.as_ref().map(|it| filter.map_or(it.as_bytes(), |filter| filter.mark(it.as_bytes())));
            texts[place] = texts[place].or(own);
        }
        request.last.texts = Texts::new(texts, &mut Vec::new());
    }
}

impl Joiner {
    pub fn new(options: &Options) -> Self {
        Self {
            pending: Vec::new(),
            intake: Intake {
                labels: options.by.len(),
                filters: options.filters.clone(),
                own_labels: (Texts::LABELS..)
                    .zip(options.label_fields().map(str::to_owned))
                    .filter(|(_, field)| OWN_LABELS.contains(&&**field))
                    .collect(),
                survey: Survey::new(options),
            },
            trace: Trace::default(),
        }
    }

    /// Takes all of these records, which leaves their vector to be used again.
    pub fn add(&mut self, records: &mut Vec<Record>) {
        self.pending.append(records);
    }

    /// The records that wait to be settled.
    pub fn pending(&self) -> &[Record] {
        &self.pending
    }

    pub fn survey(&self) -> &Survey {
        &self.intake.survey
    }

    /// Settles the calls that are surely alone in their groups, as most are, with no sorting and in the order that
    /// they lie in memory. Two sets of bits say which slots of a hash table one record has, and which several.
    fn settle_single_calls(&mut self, give: &mut impl FnMut(Request)) {
        let words = (self.pending.len() / 4 + 1).next_power_of_two();
        let slot =
            |record: &Record| ((record.group >> 6) as usize & (words - 1), 1u64 << (record.group & 63));
        let mut taken = vec![[0u64; 2]; words];
        for (word, bit) in self.pending.iter().map(slot) {
            let [once, again] = &mut taken[word];
            *again |= *once & bit;
            *once |= bit;
        }
        // A loop that does nothing else lets the processor fetch many slots at once.
        let is_shared =
            Vec::from_iter(self.pending.iter().map(slot).map(|(word, bit)| taken[word][1] & bit != 0));
        let mut is_shared = is_shared.into_iter();
        let is_alone = |record: &mut Record| is_shared.next() == Some(false) && record.is_waiting();
        for record in self.pending.extract_if(.., is_alone) {
            self.intake.accept(Request::new(record, Vec::new()), false, give);
        }
    }

    /// Gives the requests of all the records, in no order, and forgets the records.
    pub fn settle(&mut self, mut give: impl FnMut(Request)) {
        self.settle_single_calls(&mut give);
        let Self { pending, intake, trace } = self;
        // Of two copies, the later may have the end that the earlier lacked.
        let rank = |it: &Record| (it.end, it.call.as_ref().map(|call| call.has_end));
        pending.sort_unstable_by(|a, b| {
            (a.group, a.id).cmp(&(b.group, b.id)).then_with(|| rank(b).cmp(&rank(a)))
        });
        pending.dedup_by(|copy, kept| {
            let is_copy = (copy.group, copy.id) == (kept.group, kept.id);
            intake.survey.repeated += u64::from(is_copy && copy.is_call());
            intake.survey.rejected += u64::from(is_copy && copy.may_fail_twice());
            is_copy
        });
        for record in &*pending {
            if let Role::FailedPath(path) = record.role {
                intake.survey.own_paths.add_failure(path.into());
            }
        }
        for records in pending.chunk_by_mut(|a, b| a.group == b.group) {
            let rejected =
                trace.settle(records, |request, is_wrapped| intake.accept(request, is_wrapped, &mut give));
            intake.survey.rejected += rejected;
        }
        pending.clear();
    }
}
