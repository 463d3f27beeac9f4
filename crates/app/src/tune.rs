//! Finding the best settings of a real server, which is started once for each setting that is measured.

mod launch;
mod process;
mod report;
mod spec;
mod step;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::Path;

use audit::Keep;
use fleet::{Measurement, NextSearch, Setting, Slos, Tuner};
use ledger::{FolderLock, Nanos, RunFolder, Study, TuningPlan, TuningStep};
use words::settings as say;

use self::report::{Ended, report, seconds};
pub use self::spec::TuneSpec;
use crate::files::Form;
use crate::fit::Runs;
use crate::plan::Planner;
use crate::study::{Audited, Judging, Summary};
use crate::{AuditSpec, Context, Error, Event, Outcome, Report, Result, Status};

/// The most characters of a setting's name in the name of its folder.
const LONGEST_FOLDER: usize = 60;

/// A tuning in progress.
struct Tuning<'a> {
    spec: &'a TuneSpec,
    settings: Vec<Setting>,
    plan: TuningPlan,
    tuner: Tuner,
    ended: Vec<Ended>,
}

/// Measures the settings that may be the best, and ranks them. Steps that the folder holds already are not repeated.
///
/// `supervisor` is a command that runs the one in its further arguments, and stops it when its standard input closes.
pub fn tune(spec: &TuneSpec, supervisor: &[OsString], context: &Context) -> Result<Outcome> {
    let workload = &spec.search.run.workload;
    if workload.dry_run {
        (0..spec.combinations.len()).for_each(|setting| context.note(spec.command_line(setting)));
        context.note(say::first_trial_only());
        return crate::run::dry_plan(
            workload,
            None,
            &[(None, workload.at(spec.search.axis, spec.search.terms.start))],
            context,
        );
    }
    // A mistake in a dataset is found before any server is started.
    Planner::read(workload, &Context::quiet())?;
    let plan = earlier_plan(spec)?;
    let _lock = FolderLock::take(&spec.out)?;
    (context.progress)(Event::Started);
    let mut tuning = Tuning::resume(spec, plan, context)?;
    match tuning.run(supervisor, context) {
        Ok(()) => tuning.finish(true, context),
        Err(Error::Cancelled) if !tuning.ended.is_empty() => tuning.finish(false, context),
        Err(cause) => Err(cause),
    }
}

/// The plan to resume, or a new one.
fn earlier_plan(spec: &TuneSpec) -> Result<TuningPlan> {
    let (folder, terms, settings) = (spec.out.display(), terms(spec)?, spec.combinations.len());
    let Some(mut plan) = TuningPlan::open(&spec.out)? else {
        if Study::open(&spec.out)?.is_some() || spec.out.join(ledger::GRID_FILE).exists() {
            refuse!("{folder} holds a sweep or a search. Choose another --out");
        }
        RunFolder::check_free(&spec.out)?;
        return Ok(TuningPlan {
            format: ledger::FORMAT,
            terms,
            settings,
            carried_over: 0,
            steps: Vec::new(),
        });
    };
    // If nothing ever started, the command was at fault, and may have been mended since.
    if plan.steps.iter().all(|step| !spec.out.join(&step.folder).join(ledger::STUDY_FILE).exists()) {
        return Ok(TuningPlan { terms, settings, carried_over: 0, steps: Vec::new(), ..plan });
    }
    if let Some(key) =
        plan.terms.keys().chain(terms.keys()).find(|&key| plan.terms.get(key) != terms.get(key))
    {
        let [then, now] = [&plan.terms, &terms].map(|terms| terms.get(key).map_or("none", String::as_str));
        refuse!(
            "{folder} holds a tuning with another {key} ({then}, and now {now}). Repeat its flags to resume, or choose another --out"
        );
    }
    plan.steps.retain(|step| spec.out.join(&step.folder).exists());
    if std::mem::replace(&mut plan.settings, settings) != settings {
        plan.carried_over = plan.steps.iter().filter(|step| step.is_over).count();
    }
    Ok(plan)
}

/// What must be unchanged for a tuning to be resumed: the flags, and the files that they name.
fn terms(spec: &TuneSpec) -> Result<BTreeMap<String, String>> {
    let (mut terms, mut reader) = (spec.terms.clone(), import::Reader::default());
    let values = spec.search.run.flags.iter().filter_map(|flag| Some(Path::new(flag.split_once('=')?.1)));
    values.filter(|path| path.is_file()).try_for_each(|path| reader.digest(path))?;
    let digests = reader.into_digests().into_iter();
    terms.extend(digests.map(|(path, sha256)| (path.display().to_string(), format!("SHA-256 {sha256:.12}"))));
    Ok(terms)
}

impl<'a> Tuning<'a> {
    fn resume(spec: &'a TuneSpec, plan: TuningPlan, context: &Context) -> Result<Self> {
        let (run, settings) = (&spec.search.run, spec.settings());
        let slos = Slos::new([run.record.slo.clone().unwrap_or_default()], Nanos::MAX);
        let tuner = Tuner::new(
            spec.dimensions(),
            settings.clone(),
            spec.search.axis,
            slos,
            spec.search.terms.require,
        );
        let mut tuning = Self { spec, settings, plan: plan.clone(), tuner, ended: Vec::new() };
        for (at, step) in plan.steps.into_iter().filter(|step| step.is_over).enumerate() {
            if let Some(setting) = tuning.setting_named(&step.name) {
                tuning.record(setting, step)?;
            }
            if at < plan.carried_over {
                tuning.tuner.carry_over();
            }
        }
        let (count, searches) = (spec.combinations.len(), tuning.tuner.usual_searches());
        let time =
            (!spec.search.terms.is_fixed).then(|| say::may_take(spec.time_for_each(searches).to_string()));
        context.note(words::sentences([Some(say::tuning(count, searches)), time]));
        if !tuning.ended.is_empty() {
            context.note(say::resuming(spec.out.display().to_string(), tuning.ended.len()));
        }
        Ok(tuning)
    }

    fn setting_named(&self, name: &str) -> Option<usize> {
        (0..self.settings.len()).find(|&setting| self.spec.name(setting) == name)
    }

    fn run(&mut self, supervisor: &[OsString], context: &Context) -> Result<()> {
        let (spec, time) = (self.spec, self.spec.time_for_each(self.tuner.usual_searches()));
        loop {
            context.advance(say::choosing(), None, say::choosing_next());
            let has_time = spec.budget.is_none_or(|budget| {
                seconds(&self.ended[self.plan.carried_over.min(self.ended.len())..]) + 1.5 * time.secs()
                    <= budget.secs()
            });
            let next = self.tuner.next(has_time, &context.cancel);
            context.check_cancelled()?;
            let Some(next) = next else { return Ok(()) };
            let at = self.begin(next)?;
            let (step, name) = (&self.plan.steps[at], spec.name(next.setting));
            let title =
                if next.is_fresh { say::again_on_fresh_traffic(&name) } else { words::Text::plain(&name) };
            (context.progress)(Event::Stage {
                text: say::starting(self.ended.len() + 1, title).get(context.language).into(),
            });
            context.fact(say::command(), spec.command_line(next.setting));
            let failure = step::measure(
                spec,
                next.setting,
                &spec.search_of(next.setting, step, time)?,
                supervisor,
                context,
            )?;
            if let Some(failure) = &failure {
                context.warn(render::server_failure(&name, failure));
            }
            let step = TuningStep { is_over: true, failure, ..step.clone() };
            self.plan.steps[at] = step.clone();
            self.plan.save(&spec.out)?;
            self.record(next.setting, step)?;
        }
    }

    /// The place of the step for this search: one that was interrupted, or a new one.
    fn begin(&mut self, NextSearch { setting, is_fresh, start }: NextSearch) -> Result<usize> {
        let (name, terms) = (self.spec.name(setting), self.spec.search.terms);
        if let Some(at) =
            self.plan.steps.iter().position(|it| !it.is_over && it.name == name && it.is_fresh == is_fresh)
        {
            return Ok(at);
        }
        let number =
            self.plan.steps.iter().filter_map(|it| it.folder.split('-').next()?.parse::<u32>().ok()).max();
        let plain = name.replace(|c: char| !c.is_ascii_alphanumeric() && !"._".contains(c), "-");
        let folder = format!(
            "{:02}-{plain:.LONGEST_FOLDER$}{}",
            number.unwrap_or(0) + 1,
            if is_fresh { "-fresh" } else { "" }
        );
        let start = start.map_or(terms.start, |load| {
            fleet::rounded_load(self.spec.search.axis, load.max(1e-3)).min(terms.ceiling)
        });
        self.plan.steps.push(TuningStep { name, folder, is_fresh, start, is_over: false, failure: None });
        self.plan.save(&self.spec.out)?;
        Ok(self.plan.steps.len() - 1)
    }

    /// Reads a step's search from its folder, as anyone else would.
    fn record(&mut self, setting: usize, step: TuningStep) -> Result<()> {
        let (folder, spec) = (self.spec.out.join(&step.folder), AuditSpec::default());
        let mut search = None;
        if step.failure.is_none()
            && let Audited::Study(Summary::Search(report, runs)) =
                Audited::open(&folder, Judging { spec: &spec, keep: Keep::Nothing, screen: None })?
        {
            search = Some((report, runs));
        }
        let found = search.as_ref().map(|(report, runs)| {
            Measurement::of(report, |load| {
                let last = runs.iter().rfind(|(run, report)| run.load == load && report.is_settled());
                let paths = Vec::from_iter(last.map(|(run, _)| folder.join(&run.folder)));
                // A run that cannot be fitted still has its capacity.
                Runs::read(&paths, &spec, &self.settings[setting].known)
                    .map(|it| it.recordings)
                    .unwrap_or_default()
            })
        });
        self.tuner.record(setting, step.is_fresh, found);
        self.ended.push(Ended { setting, step, search });
        Ok(())
    }

    fn finish(&self, is_complete: bool, context: &Context) -> Result<Outcome> {
        let report = report(self.spec, &self.ended, &self.tuner, is_complete)?;
        let folders =
            report.measured.iter().flat_map(|all| &all.ranking).filter_map(|side| side.provenance.as_ref());
        let folders: Vec<_> = folders.map(|provenance| Path::new(&provenance.path)).collect();
        let command = crate::files::command(
            if folders.len() == 1 { "report" } else { "compare" },
            &folders,
            &self.spec.rent_flag,
        );
        let (page, curves) = (
            context.page(&command),
            report.measured.as_ref().map(render::Curve::of_ranking).unwrap_or_default(),
        );
        self.spec.files.write(&[], context, |form| match form {
            Form::Html => Ok(render::settings_page(&report, page).into()),
            Form::Markdown => Ok(render::settings(&report).markdown(page).into()),
            Form::Workbook => {
                render::levels_workbook(&render::settings(&report), &curves, report.measured.as_ref(), page)
            }
            Form::Csv => Ok(render::levels_table(&curves)),
        })?;
        let (html, has_results) = (render::settings_page(&report, page), report.measured.is_some());
        let mut outcome = Outcome::save(Report::Settings(Box::new(report)), &html, &self.spec.out, context)?;
        match (is_complete, has_results) {
            (false, _) => outcome.status = Status::Interrupted,
            (true, false) => outcome.status = Status::Unmeasured,
            (true, true) => {}
        }
        Ok(outcome)
    }
}
