//! Auditing a stored run, sweep or search, or anyone's log.

use std::path::PathBuf;

use audit::{Keep, RunReport, Screen};
use ledger::{GRID_FILE, STUDY_FILE};
use words::Code;

use crate::files::{self, FilesSpec, Form};
use crate::options::required;
use crate::prometheus::PrometheusSpec;
use crate::spec::READING;
use crate::study::{Audited, Judging};
use crate::{AuditSpec, Context, Options, Outcome, Report, Result, Spec};

/// The options that apply to every run of a sweep or a search.
const FOR_STUDIES: [&str; 12] = [
    "slo",
    "percentiles",
    "window",
    "set",
    "require",
    "require-sessions",
    "rent",
    "price",
    "demand",
    "derate",
    "finish-reason",
    "server-metrics",
];

/// What to audit, how to judge it, and which files to write.
pub struct ReportSpec {
    path: PathBuf,
    audit: AuditSpec,
    /// A sweep's percentile check, in place of its own.
    screen: Option<Screen>,
    prometheus: Option<PrometheusSpec>,
    files: FilesSpec,
}

impl Spec for ReportSpec {
    fn read(options: &mut Options) -> Result<Self> {
        Ok(Self {
            audit: AuditSpec::read(options)?,
            screen: options.value("screen")?,
            prometheus: PrometheusSpec::read(options)?,
            files: FilesSpec::read(options, Form::ALL)?,
            path: required("a run or a log", options.path("path")?)?,
        })
    }
}

/// Audits a run, a sweep, a search or a log, for any SLO or window.
pub fn report(spec: &ReportSpec, context: &Context) -> Result<Outcome> {
    let (path, mut judging) = (&spec.path, spec.audit.clone());
    if [STUDY_FILE, GRID_FILE].iter().any(|plan| path.join(plan).exists()) {
        check_for_study(spec, &[])?;
    }
    if let Some(prometheus) = &spec.prometheus {
        let saved = prometheus.fetch(path, &audit_all(spec, Keep::Nothing)?, context)?;
        judging.parameters.insert("server-metrics".into(), vec![saved.display().to_string()]);
        judging.server_metrics = Some(saved);
    }
    context.check_cancelled()?;
    let (keep, screen) = (spec.files.keep(), spec.screen.as_ref());
    let mut summary = match Audited::open(path, Judging { spec: &judging, keep, screen })? {
        Audited::Run(report) => return report_run(*report, spec, context),
        Audited::Study(summary) => summary,
    };
    check_for_study(spec, READING)?;
    let mut options = judging.masked_parameters();
    options.insert("screen".into(), spec.screen.iter().map(Screen::to_string).collect());
    summary.write(&spec.files, &judging.pricing(), &files::command("report", &[path], &options), context)?;
    Ok(Report::from(summary).into())
}

/// The report of each run that a spec covers: the one run or log, or every run of a sweep or a search.
pub fn audit_all(spec: &ReportSpec, keep: Keep) -> Result<Vec<RunReport>> {
    Ok(match Audited::open(&spec.path, Judging { spec: &spec.audit, keep, screen: None })? {
        Audited::Run(report) => vec![*report],
        study => study.reports().into_iter().cloned().collect(),
    })
}

fn check_for_study(spec: &ReportSpec, others: &[&str]) -> Result<()> {
    let is_allowed = |name: &&String| FOR_STUDIES.iter().chain(others).any(|allowed| allowed == name);
    match spec.audit.parameters.keys().find(|name| !is_allowed(name)) {
        Some(name) => refuse!("--{name} is for one run. Name one of the folders in {}", spec.path.display()),
        None => Ok(()),
    }
}

fn report_run(report: RunReport, spec: &ReportSpec, context: &Context) -> Result<Outcome> {
    if spec.screen.is_some() {
        context.note("note: --screen is for the load levels of a sweep. To hold one run to a percentile, give --slo ttft:p95=1s");
    }
    let command = files::command_of(&report);
    let page = context.page(&command);
    spec.files.write(&[&report], context, |form| match form {
        Form::Html => Ok(render::run_page(&report, page).into()),
        Form::Markdown => Ok(render::run_report(&report).markdown(page).into()),
        Form::Workbook => {
            let (tasks, most) = (report.in_window().count(), render::MAX_WORKBOOK_TASKS);
            if tasks > most {
                context.warn(words::book::too_many_rows(tasks, most));
            }
            render::workbook(&report, page)
        }
        Form::Csv if report.rows().is_empty() => {
            Err("there is no record of any request, so there is no table to write".into())
        }
        Form::Csv => {
            if report.has_finding(Code::SampledQuality) {
                context.note("note: only a sample was graded, so a report on this CSV will give a range instead of an estimate.");
            }
            Ok(render::plain_table(&report))
        }
    })?;
    Ok(Report::Run(Box::new(report)).into())
}
