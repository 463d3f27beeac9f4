//! One step of a tuning: start the server, search its capacity, and stop it.

use std::ffi::OsString;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use ledger::{FailureKind, SERVER_LOG_FILE, STUDY_FILE, ServerFailure};

use super::TuneSpec;
use super::process::{POLL, ServerProcess, log_tail};
use crate::server::{Wait, discover};
use crate::{Context, Error, Outcome, Result, SearchSpec, Status, search};

/// A server that has failed a request may take this long to be gone.
const DYING: Duration = Duration::from_secs(2);

/// `None` if the search ran to its end.
pub fn measure(
    spec: &TuneSpec,
    setting: usize,
    own: &SearchSpec,
    supervisor: &[OsString],
    context: &Context,
) -> Result<Option<ServerFailure>> {
    check_unoccupied(own, context)?;
    let folder = own.run.record.out.as_deref().expect("a step has a folder");
    let log = folder.join(SERVER_LOG_FILE);
    let started = std::fs::create_dir_all(folder)
        .and_then(|()| ServerProcess::start(supervisor, &spec.command(setting), &log));
    let mut server = started.map_err(|cause| {
        Error::unmeasured(format!("{}: the server cannot be started ({cause})", log.display()))
    })?;
    let is_resumed = folder.join(STUDY_FILE).exists();
    let (outcome, was_ready) = search_while_alive(own, &mut server, folder, context);
    let is_whole = outcome.as_ref().is_ok_and(|it| matches!(it.status, Status::Passed | Status::Failed));
    let (began, mut exit_code) = (Instant::now(), server.exit_code());
    while !is_whole && exit_code.is_none() && began.elapsed() < DYING && !context.is_cancelled() {
        std::thread::sleep(POLL);
        exit_code = server.exit_code();
    }
    // What it writes as it is stopped would push the cause out of the tail.
    let log_tail = log_tail(&log, |text| spec.secrets.redact(text)).unwrap_or_default();
    server.stop(&context.cancel);
    if is_whole && exit_code.is_none() {
        return Ok(None);
    }
    context.check_cancelled()?;
    let error = match outcome {
        Ok(outcome) => outcome.report.mishap(),
        Err(Error::Cancelled) => None,
        // The setting began well before, so the fault is in what has changed since.
        Err(cause @ Error::Invalid(_)) if is_resumed => return Err(cause),
        Err(cause) => Some(cause.to_string()),
    };
    let kind = match (was_ready, exit_code) {
        (true, Some(_)) => FailureKind::Crashed,
        (false, Some(_)) => FailureKind::NeverStarted,
        (false, None) if error.as_ref().is_some_and(|error| error.contains(crate::server::NOT_READY)) => {
            FailureKind::NeverStarted
        }
        (_, None) => FailureKind::Unmeasured,
    };
    Ok(Some(ServerFailure { kind, exit_code, error: error.filter(|_| exit_code.is_none()), log_tail }))
}

/// Another server at the address would be measured in place of ours.
fn check_unoccupied(own: &SearchSpec, context: &Context) -> Result<()> {
    let quiet = Context { cancel: context.cancel.clone(), ..Context::quiet() };
    match discover(&own.run.server, &[], &Wait::new(None), &quiet) {
        Ok(found) => refuse!(
            "a server already answers at {}, and would be measured in place of the one that --launch starts. Stop it, \
             or use another port in --launch and --url",
            found.replicas[0].endpoint.display("")
        ),
        Err(_) => context.check_cancelled(),
    }
}

/// The search is cancelled as soon as the server ends. With its outcome comes whether the server was ever ready.
fn search_while_alive(
    own: &SearchSpec,
    server: &mut ServerProcess,
    folder: &Path,
    context: &Context,
) -> (Result<Outcome>, bool) {
    let (cancel, is_over) = (Arc::<AtomicBool>::default(), AtomicBool::new(false));
    let saved_at = || folder.join(STUDY_FILE).metadata().and_then(|file| file.modified()).ok();
    let before = saved_at();
    let inner = Context {
        progress: context.progress,
        cancel: cancel.clone(),
        language: context.language,
        title: None,
    };
    let outcome = std::thread::scope(|scope| {
        scope.spawn(|| {
            while !is_over.load(Ordering::Relaxed) && !context.is_cancelled() && server.exit_code().is_none()
            {
                std::thread::sleep(POLL);
            }
            cancel.store(true, Ordering::Relaxed);
        });
        let outcome = search(own, &inner);
        is_over.store(true, Ordering::Relaxed);
        outcome
    });
    // A search saves its plan once its server has answered.
    (outcome, saved_at() != before)
}
