//! Which SLO and quality check each request is held to.

use std::collections::BTreeMap;

use ledger::{Api, Class, ClockSteps, LogContents, Manifest, Slo, Task, Units};
use words::Unit;

use crate::latency::Criteria;
use crate::{AppliedSlo, AuditOptions, Scope, SloSource, Subject};

/// The criteria of each class of a workload.
pub(crate) struct ClassCriteria {
    pub slo: AppliedSlo,
    /// For requests with no class.
    pub usual: Criteria,
    classes: BTreeMap<String, Criteria>,
}

impl ClassCriteria {
    pub fn new(subject: &Subject, options: &AuditOptions) -> Self {
        let (recorded, classes, contents) = match subject {
            Subject::Run { manifest, .. } => (&manifest.slo, &manifest.workload.classes, LogContents::LEDGER),
            Subject::Log(log) => (&log.slo, &log.classes, log.holds),
        };
        let units = subject.units();
        let given = [(options.slo.as_ref(), SloSource::Report), (recorded.as_ref(), SloSource::Run)];
        let run_wide = given.iter().find_map(|&(slo, source)| Some((slo?, source)));
        // A workload that is no mix has one class, whose SLO is the run's.
        let only = match &classes[..] {
            [only] if only.name.is_none() => only.clone(),
            _ => Class { api: typical_api(units), ..Class::default() },
        };
        let applied = given.iter().find_map(|&(slo, source)| Some((part_for(only.unit(), slo?)?, source)));
        let (limits, source) = applied.unwrap_or_else(|| (only.default_slo(), SloSource::Default));
        let scaled = |slo: &Slo| slo.scaled(options.slo_factor.unwrap_or(1.0));
        let named = || classes.iter().filter_map(|class| Some((class.name.clone()?, class)));
        let (mut own_limits, mut defaulted) = (BTreeMap::new(), Vec::new());
        for (name, class) in named() {
            let candidates = [&options.slo, &class.slo, recorded].into_iter().flatten();
            let slo = candidates.filter_map(|slo| part_for(class.unit(), slo)).next();
            let has_own = options.slo.is_none() && class.slo.is_some();
            let is_default = slo.is_none() && !class.unit().is_tokens();
            defaulted.extend(is_default.then(|| name.clone()));
            let slo = slo.unwrap_or_else(|| class.default_slo());
            if has_own || is_default || slo != limits {
                own_limits.insert(name, scaled(&slo));
            }
        }
        let is_narrowed = |slo: &&Slo| units.has(Unit::Inputs) && slo.only_e2e().as_ref() != Some(slo);
        let takes_run_wide =
            options.slo.is_some() || classes.iter().any(|it| it.unit() == Unit::Inputs && it.slo.is_none());
        let narrowed = run_wide.map(|it| it.0).filter(|_| takes_run_wide).filter(is_narrowed).cloned();
        let of_groups = &options.grouping.slos;
        own_limits.extend(of_groups.iter().map(|(name, slo)| (name.clone(), scaled(slo))));
        let is_graded = contents.verdicts && classes.is_empty() || options.is_graded;
        let has_gate = is_graded || classes.iter().any(|class| class.gate.is_some());
        let has_own = |class: &Class| class.name.as_ref().is_some_and(|name| own_limits.contains_key(name));
        let slo = AppliedSlo {
            limits: scaled(&limits),
            units,
            defaulted,
            narrowed,
            source,
            scope: if has_gate { Scope::LatencyAndQuality } else { Scope::Latency },
            is_by_class: !classes.is_empty() && classes.iter().all(has_own),
            is_by_group: !of_groups.is_empty() && options.grouping.by != ["class"],
            classes: own_limits,
            checks_output: matches!(subject, Subject::Run { manifest, .. } if manifest.workload.checks_output),
        };
        let clock_steps =
            if let Subject::Log(log) = subject { log.clock_steps } else { ClockSteps::default() };
        let api =
            |name: Option<&str>| classes.iter().find(|it| it.name.as_deref() == name).and_then(|it| it.api);
        let criteria = |class, has_quality_gate| Criteria {
            is_rerank: api(class) == Some(Api::Rerank),
            slo: slo.of_class(class).clone(),
            has_quality_gate,
            checks_output: slo.checks_output,
            has_answer_times: contents.answer_times,
            clock_steps,
            finish_reasons: subject.finish_rules(options),
        };
        let classes = named()
            .map(|(name, class)| (name, criteria(class.name.as_deref(), is_graded || class.gate.is_some())));
        let groups = of_groups.keys().map(|name| (name.clone(), criteria(Some(name), has_gate)));
        Self { classes: groups.chain(classes).collect(), usual: criteria(None, has_gate), slo }
    }

    /// For a run in progress, under its own SLO.
    pub fn of_run(manifest: &Manifest) -> Self {
        let subject = Subject::Run { manifest: Box::new(manifest.clone()), start: None };
        Self::new(&subject, &AuditOptions::default())
    }

    #[inline]
    pub fn of(&self, task: &Task) -> &Criteria {
        task.origin.class.as_ref().and_then(|class| self.classes.get(class)).unwrap_or(&self.usual)
    }
}

/// What of an SLO applies to a request of this unit, if anything does.
fn part_for(unit: Unit, slo: &Slo) -> Option<Slo> {
    if unit == Unit::Inputs { slo.only_e2e() } else { Some(slo.clone()) }
}

/// An API whose requests have these units, if they all have one and it is not tokens.
fn typical_api(units: Units) -> Option<Api> {
    match units.headline() {
        Unit::Inputs => Some(Api::Embeddings),
        Unit::AudioSeconds => Some(Api::Transcriptions),
        Unit::Tokens | Unit::Requests => None,
    }
}
