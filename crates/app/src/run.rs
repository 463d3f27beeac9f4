//! Loading a server: look at it, send the load, and report from the ledger.

mod curl;
mod idle;
mod probes;
mod progress;
mod quick;
mod setup;
mod stages;
mod watch;

use std::path::Path;
use std::time::{Duration, Instant};

use audit::SoFar;
use engine::{Engine, Halt, Observer};
use ledger::{MetricsWriter, Nanos, RunFolder, StopReason};
use words::live as say;

use self::probes::Probes;
use self::progress::Reporter;
pub(crate) use self::progress::{Rest, Series};
pub(crate) use self::setup::{RunPlan, Setup, client};
use self::stages::ActiveRun;
pub(crate) use self::watch::Stopping;
use self::watch::Watch;
use crate::compute::save_run;
use crate::plan::Planner;
use crate::server::{Services, Wait};
use crate::spec::WorkloadSpec;
use crate::{AuditSpec, Context, Error, Event, Outcome, Report, Result, RunSpec, Status, server};

/// Loads a server, writes a ledger of every request, and reports its goodput.
pub fn run(spec: &RunSpec, context: &Context) -> Result<Outcome> {
    if spec.workload.dry_run {
        return dry_run(spec, &[(None, spec.workload.clone())], context);
    }
    if spec.shows_request {
        return curl::show_request(spec, context);
    }
    let out = spec.record.out.clone().unwrap_or_else(|| {
        let mut folder = spec.workload.new_folder();
        if let Some(shard) = spec.shard {
            folder.as_mut_os_string().push(format!("-shard-{}", shard.index));
        }
        folder
    });
    RunFolder::check_free(&out)?;
    let setup = Setup::new(spec, &spec.workload, context)?;
    let plan = setup.plan(&spec.workload, 0)?;
    setup.announce_server(&plan.manifest, context);
    // A quick run says what it will send once it has chosen.
    if !spec.is_quick {
        setup.announce_load(&plan.workload, context);
    }
    context.check_cancelled()?;
    let (mut outcome, _) = send(&setup, plan, &out, Stopping::default(), None, context)?;
    if matches!(&outcome.report, Report::Run(report) if report.run.stop == Some(StopReason::Interrupted)) {
        outcome.status = Status::Interrupted;
    }
    Ok(outcome)
}

/// Plans each run and sends nothing. A server, if there is one, is only asked for its context length.
/// The runs of a sweep each come with their load.
pub(crate) fn dry_run(
    spec: &RunSpec,
    runs: &[(Option<f64>, WorkloadSpec)],
    context: &Context,
) -> Result<Outcome> {
    let has_urls =
        spec.class_servers.iter().flatten().chain([&spec.server]).all(|it| !it.replicas.is_empty());
    dry_plan(&spec.workload, has_urls.then_some(spec), runs, context)
}

/// As [`dry_run`], for a server that may not be running.
pub(crate) fn dry_plan(
    workload: &WorkloadSpec,
    run: Option<&RunSpec>,
    runs: &[(Option<f64>, WorkloadSpec)],
    context: &Context,
) -> Result<Outcome> {
    let mut planner = Planner::read(workload, context)?;
    let mut context_tokens = None;
    if let Some(run) = run {
        match Services::discover(run, &Wait::new(run.server.wait), context) {
            Ok(services) => context_tokens = services.give_contexts(&mut planner),
            Err(Error::Cancelled) => return Err(Error::Cancelled),
            Err(cause) => context.warn(say::context_unchecked(cause.to_string())),
        }
    }
    planner.fit_to(workload, context_tokens)?;
    let mut stages = Vec::new();
    for (load, workload) in runs {
        let plan = planner.plan(workload, 0)?;
        if stages.is_empty() {
            plan.describe(context);
        }
        stages.push(audit::Forecast { load: *load, ..plan.forecast });
    }
    Ok(match runs[0].0 {
        Some(_) => Report::DrySweep { format: 1, stages }.into(),
        None => Report::DryRun(Box::new(stages.remove(0))).into(),
    })
}

/// Sends one run into the folder `out`, and saves its reports. It also gives the run's last live figures.
pub(crate) fn send(
    setup: &Setup,
    mut plan: RunPlan,
    out: &Path,
    stopping: Stopping,
    series: Option<&Series>,
    context: &Context,
) -> Result<(Outcome, SoFar)> {
    loop {
        let (workload, rows_consumed) = plan.source.clone();
        if let Some(sent) = try_to_send(setup, plan, out, stopping, series, context)? {
            return Ok(sent);
        }
        plan = setup.plan(&workload, rows_consumed)?;
    }
}

/// `None` if the server generated nothing and the run should begin again, in which case it leaves no file.
fn try_to_send(
    setup: &Setup,
    plan: RunPlan,
    out: &Path,
    stopping: Stopping,
    series: Option<&Series>,
    context: &Context,
) -> Result<Option<(Outcome, SoFar)>> {
    let (spec, RunPlan { mut manifest, workload, forms, mut settings, .. }) = (setup.spec, plan);
    (context.progress)(Event::Started);
    settings.interrupt = context.cancel.clone();
    // The origin is the very millisecond that the manifest names, by which shards are aligned.
    let (now, wall) = (Instant::now(), jiff::Timestamp::now());
    let origin = now - Duration::from_nanos(wall.subsec_nanosecond().unsigned_abs() as u64 % 1_000_000);
    manifest.started_at = format!("{wall:.3}");
    let start_at =
        spec.start_at.map(|at| Nanos(at.as_nanosecond() as i64 - wall.as_millisecond() * 1_000_000));
    let (folder, ledger) = RunFolder::create(out, &manifest)?;

    let watch = Watch::new(&manifest, stopping);
    let (watched, live) = (watch.clone(), setup.export.as_ref().map(|(_, live)| live.clone()));
    if let Some(Ok(mut live)) = live.as_ref().map(|live| live.lock()) {
        live.begin(&manifest);
    }
    let reporter = Reporter::new(&manifest, &workload, series, context);
    let meter = reporter.observer();
    let observer: Observer = Box::new(move |record| {
        watched.see(record);
        meter(record);
        if let Some(Ok(mut live)) = live.as_ref().map(|live| live.lock()) {
            live.see(record);
        }
    });
    let exhausted = |error| Error::unmeasured(engine::explain_exhaustion(&error));
    let engine = Engine::start(settings, origin, ledger, observer).map_err(exhausted)?;
    let mut scraper = None;
    if !setup.exporters.is_empty() {
        // One shard watches the server. The others scrape only as they begin and end.
        let every =
            if spec.own_shard().index == 0 { spec.metrics.interval } else { Nanos::from_secs(86_400) };
        let writer = MetricsWriter::create(out, setup.exporters.iter().map(|it| it.url.clone()), every)?;
        scraper = Some(engine.scrape(&setup.exporters, every, writer).map_err(exhausted)?);
    }

    let (probes, may_be_loading) = (Probes::default(), setup.wait.is_wanted() && !stopping.was_up);
    let mut run = ActiveRun {
        setup,
        context,
        engine,
        manifest,
        scraper,
        workload,
        forms,
        watch,
        reporter,
        probes,
        may_be_loading,
        start_at,
    };
    let halt = run.send_load(&folder).err();
    let (mut forms, is_stuck) = (run.forms.clone(), run.probes.is_stuck);
    let (manifest, figures, closed) = run.end(halt.as_ref().map_or(StopReason::Complete, Halt::reason));
    // With no warm-up, no probe has learnt what the server accepts. It has generated nothing, so the run begins again.
    if let Some(Halt::Refused(ending, class)) = &halt
        && manifest.load.warmup.is_none()
        && start_at.is_none()
        && setup.adapt(&mut forms, *class, ending, context)
    {
        folder.discard()?;
        return Ok(None);
    }
    if let Some(Halt::Refused(ending, _)) = &halt
        && ending.http_status == Some(503)
    {
        folder.discard()?;
        let url = &manifest.target.url;
        setup.wait.pause(&say::unavailable(url, "503"), &format!("{url} answered HTTP 503"), context)?;
        return Ok(None);
    }
    let saved = save_run(out, &AuditSpec::default().or_require(spec.record.required()), context);
    let mut outcome = match (&closed, saved) {
        (Err(cause), saved) => {
            let said = say::client_stopped(cause.to_string());
            context.warn(&said);
            Outcome { status: Status::Unmeasured, ..saved.map_err(|_| Error::unmeasured(said))? }
        }
        (Ok(_), saved) => saved?,
    };
    if matches!(closed, Ok(StopReason::ServerGone | StopReason::Unauthorized))
        || matches!(&outcome.report, Report::Run(report) if report.ended_in_mishap())
        || is_stuck && figures.completed == 0
    {
        outcome.status = Status::Unmeasured;
    }
    match (halt, closed) {
        (Some(Halt::Refused(ending, class)), Ok(StopReason::Refused)) => {
            Err(Error::unmeasured(server::explain(&ending, forms.of_class(class), out)))
        }
        (Some(Halt::Client(cause)), Ok(_)) => {
            Err(Error::unmeasured(format!("{cause}. The ledger so far is in {}", out.display())))
        }
        _ => Ok(Some((outcome, figures))),
    }
}
