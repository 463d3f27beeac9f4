//! Doubts about what was sent, and how it was graded.

use ledger::Class;
use words::{finding, list, percent};

use super::Search;
use crate::Part;

impl<'a> Search<'a> {
    /// A log has none.
    pub(super) fn classes(&self) -> &'a [Class] {
        self.sheet.manifest.as_ref().map_or(&[], |manifest| &manifest.workload.classes)
    }

    pub(super) fn the_gate(&mut self) {
        let (signs, bridge) = (self.signs, self.bridge);
        self.found.extend(
            signs
                .grader_faults
                .as_ref()
                .map(|(count, why)| finding::grader_failed(words::answers(*count), why)),
        );
        self.add_if(bridge.unsampled > 0, || {
            finding::sampled_quality(words::completed_tasks(bridge.unsampled))
        });
        self.add_if(signs.cut_answers > 0, || finding::cut_answers(words::answers(signs.cut_answers)));
        let (gated, others): (Vec<_>, Vec<_>) = self.classes().iter().partition(|class| class.gate.is_some());
        self.add_if(!gated.is_empty() && !others.is_empty(), || {
            finding::ungraded_classes(list(others.iter().map(|class| &class.name)))
        });
    }

    pub(super) fn the_traffic(&mut self) {
        let (sheet, repeats) = (self.sheet, self.signs.repeated_prompts);
        let level = self.required.or(sheet.figures.attainment.value.map(|all| all - 0.1));
        let is_hidden = |share: f64| {
            level.is_some_and(|level| share < level && sheet.figures.attainment.value >= Some(level))
        };
        for group in sheet.classes.iter().chain(&sheet.replicas) {
            let share = group.figures.attainment.at_most.or(group.figures.attainment.value);
            match (&group.part, share.filter(|&share| is_hidden(share)).map(percent)) {
                (Part::Class(name), Some(share)) => self.found.push(finding::class_misses(name, share)),
                (Part::Replica(url), Some(share)) => self.found.push(finding::replica_misses(url, share)),
                _ => {}
            }
        }
        self.add_if(repeats > 0, || finding::repeated_prompts(words::tasks(repeats)));
        let manifest = sheet.manifest.as_ref();
        self.found.extend(
            manifest.and_then(|manifest| manifest.workload.skipped_beyond).map(finding::overlong_skipped),
        );

        let prefixed = || self.classes().iter().filter_map(|class| Some(class.prefix?.ratio));
        let is_meant = manifest.is_some_and(|manifest| manifest.expects_cache_hits());
        let only_ratio =
            prefixed().next().filter(|_| matches!(self.classes(), [only] if only.turns.is_none()));
        match (sheet.lengths.cached_share, only_ratio) {
            (None, _) => self.add_if(is_meant && sheet.tasks.completed > Some(0), finding::cache_unreported),
            (Some(share), Some(ratio)) if share < ratio / 2.0 => {
                self.found.push(finding::cache_missed(percent(share), percent(ratio)))
            }
            (Some(share), ratio) => {
                self.add_if(share > 0.25 + ratio.unwrap_or(0.0) && (ratio.is_some() || !is_meant), || {
                    finding::cache_hits(percent(share))
                });
            }
        }
    }
}
