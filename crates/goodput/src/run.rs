//! `goodput run`: check the flags, look at the server, send the load, and report from the ledger.

mod access;
mod args;
mod body;
mod classes;
mod discover;
pub mod dry;
mod export;
mod exporters;
pub mod load;
mod progress;
mod refusal;
mod session;
mod setup;
mod shard;
mod software;
mod survey;
mod work;

use std::path::Path;
use std::process::ExitCode;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use audit::{Watch, Worksheet};
use engine::{Engine, Halt, Observer};
use ledger::{MetricsWriter, Nanos, RunFolder, StopReason};

pub use self::args::{Args, WorkArgs};
use self::progress::Display;
pub use self::progress::{announce, describe};
use self::session::Session;
pub use self::setup::{Plan, Setup, Variation, client};
use self::shard::ShardArgs;
pub use self::shard::check_for_job;
pub use self::work::{Sending, Work};
use crate::exit::{self, Failure, INTERRUPTED, interrupt_flag};
use crate::{output, sheet};

/// Load a server, write a ledger of every request, and report its goodput
#[derive(clap::Args)]
#[command(allow_negative_numbers = true)]
#[command(after_help = "Examples:
  goodput run --url http://localhost:8000
  goodput run --url http://localhost:8000 --rate 4 --duration 2m --slo ttft=1s,e2e=12s --out runs/first
  goodput run --url http://localhost:8000 --trace traffic.csv --speed 2 --slice 10m..20m
  goodput run --url http://localhost:8000 --quality tasks.jsonl --grader contains")]
pub struct Command {
    #[command(flatten)]
    pub args: Args,
    #[command(flatten)]
    sharding: ShardArgs,
}

pub fn execute(Command { args, sharding }: &Command) -> Result<ExitCode, Failure> {
    check_single(&args.work).and_then(|()| sharding.check(&args.work)).map_err(Failure::usage)?;
    let variation = Variation::of(&args.work);
    if args.work.workload.dry_run {
        return dry::execute(args, &[(None, variation)]);
    }
    let mut out = variation.folder(args.record.out.as_ref());
    if let Some(shard) = sharding.shard.filter(|_| args.record.out.is_none()) {
        out.as_mut_os_string().push(format!("-shard-{}", shard.index));
    }
    RunFolder::check_free(&out)?;
    let setup = Setup::new(args, &variation, *sharding)?;
    let plan = setup.plan(&variation)?;
    announce(&plan, &setup);
    let sheet = perform(&setup, plan, &out, interrupt_flag(), false)?;
    output::note("");
    args.record.format.print(&sheet, render::worksheet)?;
    output::saved(&out);
    Ok(match sheet.run.stop {
        Some(StopReason::Interrupted) => ExitCode::from(INTERRUPTED),
        _ => exit::required(&sheet),
    })
}

fn check_single(args: &WorkArgs) -> Result<(), String> {
    args.listed().first().map_or(Ok(()), |axis| {
        Err(format!(
            "--{} is a list, and a run takes one value. Use `goodput sweep`",
            axis.key().replace('_', "-")
        ))
    })
}

/// Sends one run and saves its reports. From here on, an interrupt has a ledger to close and a report to write.
pub fn perform(
    setup: &Setup,
    plan: Plan,
    out: &Path,
    interrupt: Arc<AtomicBool>,
    stops_overload: bool,
) -> Result<Worksheet, Failure> {
    let Plan { mut manifest, sending, body, mut settings } = plan;
    settings.interrupt = interrupt;
    // The origin is the very millisecond that the manifest names, by which shards are aligned.
    let (now, wall) = (Instant::now(), jiff::Timestamp::now());
    let origin = now - Duration::from_nanos(wall.subsec_nanosecond().unsigned_abs() as u64 % 1_000_000);
    manifest.started_at = format!("{wall:.3}");
    let start_at = setup
        .sharding
        .start_at
        .map(|at| Nanos(at.as_nanosecond() as i64 - wall.as_millisecond() * 1_000_000));
    let (folder, ledger) = RunFolder::create(out, &manifest)?;
    let watch = stops_overload.then(|| Arc::new(Mutex::new(Watch::new(&manifest))));
    let (seen, live) = (watch.clone(), setup.export.as_ref().map(|export| export.follow(&manifest)));
    let observer: Observer = Box::new(move |record| {
        if let Some(Ok(mut watch)) = seen.as_ref().map(|watch| watch.lock()) {
            watch.see(record);
        }
        live.iter().filter_map(|live| live.lock().ok()).for_each(|mut live| live.see(record));
    });
    let exhausted = |error| Failure::unmeasured(engine::exhaustion(&error));
    let engine = Engine::start(settings, origin, ledger, observer).map_err(exhausted)?;
    // One shard watches the server. The others scrape only as they begin and end, which may be before or after it does.
    let every = if setup.sharding.own().index == 0 {
        setup.args.metrics.scrape_interval
    } else {
        Nanos::from_secs(86_400)
    };
    let exporters = &setup.exporters;
    let urls = exporters.iter().map(|exporter| exporter.url.clone());
    let writer = (!exporters.is_empty()).then(|| MetricsWriter::create(out, urls, every)).transpose()?;
    let scraper =
        writer.map(|writer| engine.scrape(exporters, every, writer)).transpose().map_err(exhausted)?;
    let (servers, record, display) = (
        &setup.servers,
        &setup.args.record,
        Display::new(manifest.load.stop, setup.sharding.own().deal(manifest.load.pattern)),
    );
    let mut session = Session {
        engine,
        display,
        manifest,
        servers,
        scraper,
        sending,
        body,
        save_text: record.save_text,
        watch,
        start_at,
    };
    let halt = session.send_load(&folder).err();
    let manifest = session.end(halt.as_ref().map_or(StopReason::Complete, Halt::reason)).map_err(|error| {
        Failure::unmeasured(format!("this machine, not the server, stopped the run: {error}. `goodput report {}` reads the ledger so far", out.display()))
    })?;

    let sheet = sheet::save(out, &sheet::requiring(record.require), record.format)?;
    match halt {
        Some(Halt::Refused(ending)) => {
            Err(Failure::unmeasured(refusal::explain(&ending, &manifest, &servers[0], out)))
        }
        Some(Halt::Client(cause)) => {
            Err(Failure::unmeasured(format!("{cause}. The ledger so far is in {}", out.display())))
        }
        _ => Ok(sheet),
    }
}
