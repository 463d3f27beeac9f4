//! The commands that carry on from a sweep or a search, with its own server, workload and SLO.

use std::path::Path;

use audit::{RunBrief, SloSource, StudySettings};
use ledger::{Axis, Design, Manifest, StopRule};

use crate::answer::Step;
use crate::command::Command;
use crate::run::{causes, next};

/// Each method gives `None` if the study does not record what its command needs.
pub(super) struct Commands<'a> {
    pub axis: Axis,
    /// The shares of requests and of sessions.
    pub required: [Option<f64>; 2],
    pub common: &'a StudySettings,
}

impl Commands<'_> {
    /// The study's own command again, which makes only the runs that it lacks.
    pub fn resume(&self) -> Option<Command> {
        let (plan, folder) = (self.common.plan.as_ref()?, &self.common.provenance.as_ref()?.path);
        let command = match &plan.design {
            Design::Sweep { loads, repeats, screen, require, require_sessions } => {
                let sweep =
                    self.at("sweep", loads)?.flag_if("repeats", Some(repeats).filter(|&&count| count > 1));
                sweep.flag_if("screen", screen.as_ref()).requiring([*require, *require_sessions])
            }
            Design::Search(terms) => {
                let search = self.at("search", &[terms.start])?.flag("up-to", terms.ceiling);
                search
                    .flag("budget", terms.budget_ns)
                    .requiring(super::stated(terms.required(), super::slos(self.common)))
            }
        };
        let declared =
            self.manifest()?.declared.iter().filter_map(|(key, value)| Some((key, value.as_ref()?)));
        let command =
            declared.fold(command, |command, (key, value)| command.repeat("set", format!("{key}={value}")));
        let set = |command: Command, name| command.flag_if(name, plan.settings.get(name));
        Some(["requests", "duration", "slo"].into_iter().fold(command, set).flag("out", folder))
    }

    /// A new sweep whose runs are as long as this one's.
    pub fn sweep(&self, loads: &[f64]) -> Option<Command> {
        let command = self.judged(self.at("sweep", loads)?);
        Some(match self.manifest()?.load.stop {
            StopRule::Requests(count) => command.flag("requests", count),
            StopRule::Duration(length) => command.flag("duration", length),
        })
    }

    /// A new search. Input lengths cannot be searched.
    pub fn search(&self, start: f64, up_to: Option<f64>) -> Option<Command> {
        if self.axis == Axis::InputTokens {
            return None;
        }
        Some(self.judged(self.at("search", &[start])?.flag_if("up-to", up_to)))
    }

    /// One run, whose length the caller sets.
    pub fn run(&self, load: f64) -> Option<Command> {
        Some(self.judged(self.at("run", &[load])?))
    }

    /// The report of one of the study's runs, judged as the study was.
    pub fn report(&self, run: &RunBrief) -> Option<Command> {
        Some(self.audit("report", run)?.requiring(self.required))
    }

    /// The step for a run whose main cause of misses a lighter load would not mend. `None` if it would.
    pub fn instead_of_less_load(&self, run: Option<&RunBrief>) -> Option<Step> {
        let main = causes::ranked(&run?.counts(), &self.common.slo).first()?.kind;
        if main.follows_load() { None } else { Some(next::look_at(main, self.audit("inspect", run?)?)) }
    }

    fn audit(&self, job: &str, run: &RunBrief) -> Option<Command> {
        let mut provenance = self.common.provenance.clone()?;
        provenance.path = Path::new(&provenance.path).join(&run.folder).display().to_string();
        Some(Command::audit(job, &provenance).only(Command::JUDGING))
    }

    /// A load that is this share of another, and that the axis can take.
    pub fn part_of(&self, load: f64, share: f64) -> f64 {
        let part = load * share;
        let unit = if self.axis == Axis::Rate { 10f64.powf(1.0 - part.log10().floor()) } else { 1.0 };
        (part * unit).floor().max(1.0) / unit
    }

    fn at(&self, job: &str, loads: &[f64]) -> Option<Command> {
        let manifest = self.manifest()?;
        let loads = Vec::from_iter(loads.iter().map(f64::to_string)).join(",");
        let command = Command::like(job, manifest).starting_at(manifest);
        Some(command.flag(&self.axis.key().replace('_', "-"), loads))
    }

    fn judged(&self, command: Command) -> Command {
        let slo = &self.common.slo;
        command
            .flag_if("slo", (slo.source != SloSource::Default).then_some(&slo.limits))
            .requiring(self.required)
    }

    fn manifest(&self) -> Option<&Manifest> {
        self.common.manifest.as_ref()
    }
}
