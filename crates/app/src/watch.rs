//! Following production traffic: from a growing file, standard input or OTLP, to live metrics and a last report.

mod follow;
mod lines;
mod narrator;
mod pipeline;
mod source;
mod spec;
mod store;

use std::net::SocketAddr;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Instant, SystemTime};

use ledger::Nanos;
use simserver::{Collector, CollectorConfig, OtlpEncoding, Receipt, Server};
use words::watch as say;

use self::narrator::Narrator;
use self::pipeline::{Batch, Pipeline};
use self::source::{Next, ONLY_LINES, PAUSE, Source};
pub use self::spec::WatchSpec;
pub(crate) use self::store::check_fields;
use crate::{Context, Error, Event, Outcome, Report, Result, Status, files};

const TIDY_EVERY: Nanos = Nanos::from_secs(1);

/// The pipeline, which the servers' threads share with the job's own.
struct Shared(Mutex<Pipeline>);

/// Judges requests until it is cancelled, its input ends or its time is up, and then reports on them all.
pub fn watch(spec: &WatchSpec, context: &Context) -> Result<Outcome> {
    let token = spec.token()?;
    engine::reserve_descriptors();
    let pipeline = Pipeline::new(spec, now())?;
    let open = |path| Source::open(path, spec.max_body, pipeline.place(), now());
    let source = spec.path.as_deref().map(open).transpose()?;
    let shared = Arc::new(Shared(Mutex::new(pipeline)));
    (context.progress)(Event::Started);
    let servers = listen(spec, token, &shared, context)?;
    narrator::introduce(spec, source.as_ref(), &shared.lock(), context);

    let has_ended = follow(spec, source, &shared, context)?;
    drop(servers);
    let pipeline = Arc::into_inner(shared)
        .expect("the servers have stopped")
        .0
        .into_inner()
        .unwrap_or_else(PoisonError::into_inner);
    let (counts, is_stalled) = (pipeline.counts, pipeline.store_fault.is_some());
    if let (Some(path), true, 0, unread @ 1..) =
        (&spec.path, has_ended, counts.seen, counts.unknown + counts.malformed)
    {
        return Err(Error::in_file(
            path,
            format!("none of its {} is a record. {ONLY_LINES}", words::lines(unread)),
        ));
    }
    let (report, problems) = pipeline.finish(now());
    let unused_slo = spec.audit.grouping.unused_slo(&report).map(say::unused_slo);
    let mut outcome = Outcome::from(Report::Run(Box::new(report)));
    let saved = spec.retention.as_ref().map(|retention| {
        let mut options = spec.judging.clone();
        options.insert("every".into(), vec!["1h".into()]);
        say::saved(
            retention.folder.display().to_string(),
            files::command("report", &[&retention.folder], &options),
        )
    });
    outcome.notes.extend(
        [unused_slo, problems, saved].into_iter().flatten().map(|note| note.get(context.language).into()),
    );
    if is_stalled {
        outcome.status = Status::Unmeasured;
    } else if !has_ended {
        // Being stopped is how a service ends, and no verdict.
        outcome.status = Status::Passed;
    }
    Ok(outcome)
}

/// Returns whether the input or the time came to its end, and the job was not cancelled.
fn follow(spec: &WatchSpec, mut source: Option<Source>, shared: &Shared, context: &Context) -> Result<bool> {
    let (began, mut narrator) = (Instant::now(), Narrator::new(context));
    let (mut unsaved, mut tidied): (Option<Batch>, _) = (None, Nanos::ZERO);
    let (path, mut has_more) = (spec.path.as_deref().unwrap_or(Path::new("")), true);
    while !context.is_cancelled() {
        let elapsed = Nanos::from(began.elapsed());
        // A file is first read to its end, since the records that wait there may be the misses.
        let is_behind = matches!(source, Some(Source::File(_))) && has_more && unsaved.is_none();
        if spec.duration.is_some_and(|duration| elapsed >= duration) && !is_behind {
            return Ok(true);
        }
        let next = source.as_mut().filter(|_| unsaved.is_none()).map(|source| (source.next(now()), source));
        has_more = matches!(next, Some((Ok(Next::Lines(_)), _)));
        match next {
            Some((Ok(Next::Lines(chunk)), source)) => {
                let mut batch = shared.lock().decode_lines(&chunk);
                batch.place = source.place();
                if source.has_lost_its_place() {
                    batch.counts.malformed += 1;
                    context.warn(say::lost_place(path.display().to_string()));
                }
                unsaved = Some(batch);
            }
            Some((Ok(Next::Nothing), _)) => {}
            Some((Ok(Next::End), _)) => return Ok(true),
            Some((Err(cause), Source::Pipe(_))) => {
                return Err(Error::in_file(path, format!("it cannot be read to its end: {cause}")));
            }
            Some((Err(cause), Source::File(_))) => {
                narrator.warn_once(say::cannot_read(cause.to_string()));
                std::thread::sleep(PAUSE);
            }
            None => std::thread::sleep(PAUSE),
        }
        let mut pipeline = shared.lock();
        unsaved.take_if(|batch| pipeline.accept(batch, now()).is_ok());
        pipeline.settle(now());
        if elapsed - tidied >= TIDY_EVERY {
            tidied = elapsed;
            pipeline.tidy(now());
            let remarks = narrator.remarks(&pipeline, elapsed, now());
            // A terminal that is slow to take a line must not hold up the senders.
            drop(pipeline);
            narrator.say(remarks);
        }
    }
    Ok(false)
}

fn listen(
    spec: &WatchSpec,
    token: Option<String>,
    shared: &Arc<Shared>,
    context: &Context,
) -> Result<Vec<Server>> {
    let is_one = spec.otlp == spec.export && spec.otlp.is_some_and(|address| address.port() != 0);
    let start = |address: SocketAddr, receives_traces: bool| {
        let serves_metrics = is_one || !receives_traces;
        let config = CollectorConfig {
            receives_traces,
            serves_metrics,
            token: token.clone(),
            max_body: spec.max_body,
        };
        let flag = if receives_traces { "--otlp" } else { "--export-metrics" };
        let server = Server::collector(address, config, shared.clone())
            .map_err(|cause| invalid!("cannot listen on {address} ({cause}). Give {flag} another port"))?;
        if receives_traces {
            context.fact(say::receiving(), format!("http://{}/v1/traces", server.address));
        }
        if serves_metrics {
            context.fact(say::metrics(), format!("http://{}/metrics", server.address));
        }
        if token.is_none() && !address.ip().is_loopback() {
            context.warn(say::open_to_all(server.address.to_string()));
        }
        Ok(server)
    };
    let export = spec.export.filter(|_| !is_one).map(|address| start(address, false));
    export.into_iter().chain(spec.otlp.into_iter().map(|address| start(address, true))).collect()
}

impl Shared {
    fn lock(&self) -> MutexGuard<'_, Pipeline> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Collector for Shared {
    fn traces(&self, body: &[u8], encoding: OtlpEncoding) -> Receipt {
        self.lock().receive(body, encoding, now())
    }

    fn metrics(&self) -> String {
        self.lock().metrics(now())
    }

    fn refused(&self, status: u16) {
        self.lock().refused(status, now());
    }
}

/// The Unix time.
fn now() -> Nanos {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().into()
}
