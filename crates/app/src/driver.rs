//! Sends the runs of a sweep or a search into one folder, which can be resumed.

mod results;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use audit::{AuditedRun, Keep, RunReport, SoFar};
use ledger::{
    Axis, Design, FolderLock, Manifest, Purpose, RunFolder, StopRule, StoredRun, Study, StudyRun, TaskKind,
};
use words::{Phrase, Text, clauses, live as say};

use self::results::{at_load, remark, search_rest};
use crate::files;
use crate::run::{self, Rest, Series, Setup, Stopping};
use crate::study::{Summary, audit_runs};
use crate::{AuditSpec, Context, Event, Outcome, Report, Result, RunSpec, Status};

/// A sweep or a search in progress.
pub struct Driver<'a> {
    setup: Setup<'a>,
    context: &'a Context<'a>,
    folder: PathBuf,
    _lock: FolderLock,
    study: Study,
    /// Every run so far, an earlier command's included.
    pub runs: Vec<AuditedRun>,
    /// The conversations that those runs have taken from the datasets.
    rows_consumed: u64,
    /// Whether a hopeless overload or an outage ends a run early.
    pub stops_early: bool,
    /// The latest run lost its server, its key or its disk, so the next would measure nothing.
    had_mishap: bool,
    is_announced: bool,
}

impl<'a> Driver<'a> {
    /// Every one of `loads` is checked before any is sent.
    pub fn open(
        spec: &'a RunSpec,
        axis: Axis,
        design: Design,
        loads: &[f64],
        context: &'a Context,
    ) -> Result<Self> {
        let folder = spec.record.out.clone().unwrap_or_else(|| spec.workload.new_folder());
        earlier_study(&folder)?;
        let mut first = spec.workload.at(axis, loads[0]);
        let setup = Setup::new(spec, &first, context)?;
        for &load in loads {
            setup.plan(&spec.workload.at(axis, load), 0)?;
        }
        // A dataset's row that does not fit is found now, and not when a late run comes to it.
        if let rows @ 1.. = setup.planner.rows() {
            first.load.stop = Some(StopRule::Requests(rows));
            setup.planner.plan(&first, 0)?;
        }
        let settings = settings(spec, &setup.plan(&spec.workload.at(axis, 1.0), 0)?.manifest, &design);
        let id = spec.workload.run_id.clone();
        let mut study = Study { format: ledger::FORMAT, id, axis, design, settings, runs: Vec::new() };
        context.check_cancelled()?;
        let lock = FolderLock::take(&folder)?;
        // Another command may have written to the folder since the first look.
        if let Some(earlier) = earlier_study(&folder)? {
            if let Some(difference) = difference(&earlier, &study) {
                let folder = folder.display();
                refuse!(
                    "{folder} holds runs with {difference}. Repeat their flags to resume, or choose another --out"
                );
            }
            (study.id, study.runs) = (earlier.id, earlier.runs);
        }
        let runs = audit_runs(&folder, &study, &AuditSpec::default(), Keep::Tasks)?;
        if !runs.is_empty() {
            let ended = runs.iter().filter(|(_, report)| report.is_settled()).count();
            context.note(say::resuming(folder.display().to_string(), ended));
        }
        let mut rows_consumed = 0;
        if setup.planner.consumes_rows() {
            for (run, _) in &runs {
                rows_consumed = rows_consumed.max(rows_consumed_by(&folder.join(&run.folder))?);
            }
        }
        study.save(&folder)?;
        Ok(Self {
            setup,
            context,
            folder,
            _lock: lock,
            study,
            runs,
            rows_consumed,
            stops_early: true,
            had_mishap: false,
            is_announced: false,
        })
    }

    /// No more runs should be sent.
    pub fn is_stopped(&self) -> bool {
        self.had_mishap || self.context.is_cancelled()
    }

    /// Sends one run. `round` is added to the seed, so that runs of one round have the same draws, and repeats have
    /// new ones. `stop` replaces the spec's. A sweep's later runs will take `later` times as long as this one.
    pub fn run(
        &mut self,
        title: Text,
        load: f64,
        purpose: Purpose,
        round: u64,
        stop: Option<StopRule>,
        later: f64,
    ) -> Result<&RunReport> {
        let (axis, number) = (self.study.axis, self.study.runs.len() + 1);
        let workload = self.setup.spec.workload.reseeded(round);
        let (mut workload, name) = match purpose {
            Purpose::Alone => (workload.at(Axis::Concurrency, 1.0), "alone".into()),
            _ => (workload.at(axis, load), format!("{}-{load}", axis.key().replace('_', "-"))),
        };
        workload.run_id = format!("{}-{number}", self.study.id);
        workload.load.stop = stop.or(workload.load.stop);
        let plan = self.setup.plan(&workload, self.rows_consumed)?;
        if !std::mem::replace(&mut self.is_announced, true) {
            self.setup.announce_server(&plan.manifest, self.context);
            self.setup.announce_load(&plan.workload, self.context);
        }
        let is_alone = purpose == Purpose::Alone;
        let heading = if is_alone { title } else { say::titled(title, at_load(axis, load)) };
        let rest = search_rest(&self.study, &self.runs).unwrap_or(Rest::Sweep { times: later });
        let bracket = if let Rest::Search { bracket, .. } = &rest { bracket.as_ref() } else { None };
        let text = clauses([Some(&heading), bracket]).say(self.context.language);
        (self.context.progress)(Event::Stage { text });
        let run = StudyRun { folder: format!("{number:02}-{name}"), load, purpose };
        self.study.runs.push(run.clone());
        self.study.save(&self.folder)?;

        let out = self.folder.join(&run.folder);
        let was_up = self.runs.iter().any(|(_, report)| report.counts.tasks.completed > Some(0));
        let stopping = Stopping { is_early: self.stops_early, was_up };
        let series = Series { heading, rest };
        let (Outcome { report, status, .. }, figures) =
            run::send(&self.setup, plan, &out, stopping, Some(&series), self.context)?;
        let Report::Run(report) = report else { unreachable!("a run gives a run's report") };
        self.had_mishap = status == Status::Unmeasured || report.had_outage();
        if self.setup.planner.consumes_rows() {
            self.rows_consumed = rows_consumed_by(&out)?;
        }
        // The row must agree with the report's table.
        let figures = SoFar { achieved_per_s: report.achieved_rate(), ..figures };
        self.runs.push((run, *report));
        let remark = remark(&self.study, &self.runs);
        let load = if is_alone { say::alone() } else { Text::plain(load.to_string()) };
        let row = render::result_row(axis, load, &figures, &remark);
        self.context.fact_with_row(say::result(), render::result_line(&figures, &remark), Some(row));
        Ok(&self.runs[self.runs.len() - 1].1)
    }

    /// Saves the report of all the runs.
    pub fn finish(self) -> Result<Outcome> {
        let summary = Summary::new(&self.folder, &self.study, self.runs, None)?;
        let command = files::command("report", &[&self.folder], &BTreeMap::new());
        let page = summary.page(self.context.page(&command));
        let mut outcome = Outcome::save(summary.into(), &page, &self.folder, self.context)?;
        if self.context.is_cancelled() {
            outcome.status = Status::Interrupted;
        } else if self.had_mishap {
            outcome.status = Status::Unmeasured;
            outcome.notes.push(say::resume_advice().say(self.context.language));
        }
        Ok(outcome)
    }
}

/// The study to resume. A folder that holds anything else of ours is refused.
fn earlier_study(folder: &Path) -> Result<Option<Study>> {
    let earlier = Study::open(folder)?;
    if folder.join(ledger::GRID_FILE).exists() {
        refuse!(
            "{} holds a sweep of several lengths. Repeat its flags to resume, or choose another --out",
            folder.display()
        );
    }
    if earlier.is_none() {
        RunFolder::check_free(folder)?;
    }
    Ok(earlier)
}

/// What must stay the same when a study is resumed. Its loads, repeats, percentile check and budget may change.
fn settings(spec: &RunSpec, manifest: &Manifest, design: &Design) -> BTreeMap<String, String> {
    let configuration = manifest.configuration();
    let known = configuration.fields().map(|(field, value)| (field, value.map(str::to_owned)));
    let own = [
        ("command", Some(if matches!(design, Design::Search(_)) { "search" } else { "sweep" }.into())),
        ("slo", manifest.slo.as_ref().map(ToString::to_string)),
        (
            "finish-reason",
            (!spec.finish_reasons.is_empty()).then(|| serde_json::json!(spec.finish_reasons).to_string()),
        ),
        ("seed", Some(manifest.workload.seed.to_string())),
        ("requests", spec.workload.load.requests().map(|count| count.to_string())),
        ("duration", spec.workload.load.duration().map(|length| length.to_string())),
    ];
    known.chain(own).filter_map(|(key, value)| Some((key.to_owned(), value?))).collect()
}

/// The first thing that makes the earlier runs unlike the new ones.
fn difference(earlier: &Study, now: &Study) -> Option<String> {
    if earlier.axis != now.axis {
        return Some(format!("a varying {}", earlier.axis.key()));
    }
    // The load generator is always goodput, and an upgrade must not strand a study.
    let mut keys = earlier.settings.keys().chain(now.settings.keys()).filter(|&key| key != "load_generator");
    let key = keys.find(|&key| earlier.settings.get(key) != now.settings.get(key))?;
    let [then, now] = [earlier, now].map(|study| study.settings.get(key).map_or("none", String::as_str));
    Some(format!("another {key} ({then}, and now {now})"))
}

/// The conversations that a run and those before it have taken from the datasets.
fn rows_consumed_by(path: &Path) -> Result<u64> {
    let mut run = StoredRun::open(path)?;
    let mut spent = run.manifest.workload.first_row;
    while let Some(task) = run.next_task()? {
        spent += u64::from(task.kind == TaskKind::Load && task.origin.turn.is_none_or(|turn| turn == 1));
    }
    Ok(spent)
}
