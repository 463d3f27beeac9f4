//! Auditing a stored run, sweep or search, or anyone's log.

use std::path::{Path, PathBuf};

use audit::{Keep, RunReport, Screen};
use ledger::{Design, Study};
use words::Code;

use crate::compute::audit;
use crate::files::{self, FilesSpec, Form};
use crate::options::required;
use crate::prometheus::PrometheusSpec;
use crate::study;
use crate::{AuditSpec, Context, Options, Outcome, Report, Result, Spec};

/// The options that apply to every run of a sweep or a search.
const FOR_STUDIES: [&str; 10] = [
    "slo",
    "percentiles",
    "window",
    "set",
    "require",
    "require-sessions",
    "rent",
    "price",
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
            files: FilesSpec::read(options, &[Form::Html, Form::Markdown, Form::Workbook, Form::Csv])?,
            path: required("a run or a log", options.path("path")?)?,
        })
    }
}

/// Audits a run, a sweep, a search or a log, for any SLO or window.
pub fn report(spec: &ReportSpec, context: &Context) -> Result<Outcome> {
    let (path, study, mut judging) = (&spec.path, Study::open(&spec.path)?, spec.audit.clone());
    if study.is_some() {
        check_for_study(spec)?;
    }
    if let (Some(Study { design: Design::Search(_), .. }), Some(slo)) = (&study, &spec.audit.slo) {
        judging = judging.or_require([slo.implied_attainment(), None]);
    }
    if let Some(prometheus) = &spec.prometheus {
        let saved = prometheus.fetch(path, &audit_all(spec, Keep::Nothing)?, context)?;
        judging.parameters.insert("server-metrics".into(), vec![saved.display().to_string()]);
        judging.server_metrics = Some(saved);
    }
    context.check_cancelled()?;
    let Some(study) = study else { return report_run(path, &judging, spec, context) };
    let runs = study::audit_runs(path, &study, &judging, spec.files.keep())?;
    let mut options = judging.masked_parameters();
    options.insert("screen".into(), spec.screen.iter().map(Screen::to_string).collect());
    let command = files::command("report", &[path], &options);
    let summary = study::Summary::new(path, &study, &runs, spec.screen.clone())?;
    let (page, sources) = (context.page(&command), runs.iter().map(|(_, report)| report));
    spec.files.write(&sources.collect::<Vec<_>>(), context, |form| match form {
        Form::Html => Ok(summary.page(&runs, page).into()),
        _ => Ok(summary.markdown(page).into()),
    })?;
    Ok(Report::from(summary).into())
}

/// The report of each run that a spec covers: the one run or log, or every run of a sweep or a search.
pub fn audit_all(spec: &ReportSpec, keep: Keep) -> Result<Vec<RunReport>> {
    let Some(study) = Study::open(&spec.path)? else {
        return Ok(vec![audit(&spec.path, &spec.audit, keep)?]);
    };
    let runs = study::audit_runs(&spec.path, &study, &spec.audit, keep)?;
    Ok(runs.into_iter().map(|(_, report)| report).collect())
}

fn check_for_study(spec: &ReportSpec) -> Result<()> {
    let folder = spec.path.display();
    if let Some(name) = spec.audit.parameters.keys().find(|name| !FOR_STUDIES.contains(&name.as_str())) {
        refuse!("--{name} is for one run. Name one of the folders in {folder}");
    }
    if spec.files.has(Form::Workbook) || spec.files.has(Form::Csv) {
        refuse!("--xlsx and --csv are for one run. Name one of the folders in {folder}");
    }
    Ok(())
}

fn report_run(path: &Path, judging: &AuditSpec, spec: &ReportSpec, context: &Context) -> Result<Outcome> {
    if spec.screen.is_some() {
        context.note("note: --screen is for the load levels of a sweep. To hold one run to a percentile, give --slo ttft:p95=1s");
    }
    let report = audit(path, judging, spec.files.keep())?;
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
