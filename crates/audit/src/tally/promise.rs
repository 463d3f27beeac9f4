//! Which promise each task is held to.

use std::collections::BTreeMap;

use ledger::{Slo, Task};

use super::{Question, Subject};
use crate::latency::Criteria;
use crate::{Promise, Scope};

pub(super) struct Rulebook {
    pub promise: Promise,
    usual: Criteria,
    classes: BTreeMap<String, Criteria>,
}

impl Rulebook {
    pub fn new(subject: &Subject, question: &Question) -> Self {
        let (classes, holds) = match subject {
            Subject::Run { manifest, .. } => (&manifest.workload.classes[..], ledger::Holds::LEDGER),
            Subject::Log(log) => (&log.classes[..], log.holds),
        };
        let scaled = |slo: &Slo| slo.scaled(question.slo_factor.unwrap_or(1.0));
        let (slo, source) = subject.slo(question.slo.as_ref());
        let is_graded = holds.verdicts && classes.is_empty() || question.is_graded;
        let has_gate = is_graded || classes.iter().any(|class| class.gate.is_some());
        let usual =
            Criteria { slo: scaled(&slo), has_quality_gate: has_gate, has_answer_times: holds.answer_times };
        let own = |class: &ledger::Class| class.slo.as_ref().filter(|_| question.slo.is_none()).map(scaled);
        let named = || classes.iter().filter_map(|class| Some((class.name.clone()?, class)));
        let promise = Promise {
            limits: usual.slo.clone(),
            classes: named().filter_map(|(name, class)| Some((name, own(class)?))).collect(),
            source,
            scope: if has_gate { Scope::LatencyAndQuality } else { Scope::Latency },
            is_by_class: !classes.is_empty()
                && classes.iter().all(|class| class.name.is_some() && own(class).is_some()),
        };
        let rules = named().map(|(name, class)| {
            let slo = own(class).unwrap_or_else(|| usual.slo.clone());
            (name, Criteria { slo, has_quality_gate: is_graded || class.gate.is_some(), ..usual.clone() })
        });
        Self { promise, classes: rules.collect(), usual }
    }

    pub fn has_gate(&self) -> bool {
        self.usual.has_quality_gate
    }

    #[inline]
    pub fn of(&self, task: &Task) -> &Criteria {
        task.origin.class.as_ref().and_then(|class| self.classes.get(class)).unwrap_or(&self.usual)
    }
}
