//! `goodput hpa tune`.

use std::io::IsTerminal;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;

use clap::ValueEnum;
use fleet::{Request, Role, Sample, Signal, TuneConfig};
use indicatif::{ProgressBar, ProgressStyle};
use ledger::{Nanos, Slo};
use render::Context;
use words::scaling as say;

use super::objects::{self, ObjectArgs};
use crate::exit::{self, Failure};
use crate::model::{FleetArgs, Offered, hide_live_flags};
use crate::output::{self, Format};
use crate::run::WorkArgs;
use crate::values::{self, whole};

/// Tasks that a search plays in all, unless the user says how many policies to try: a few minutes on two cores.
const EFFORT: usize = 120_000_000;
/// More seeds add little to a sample of so many tasks.
const ENOUGH_TASKS: usize = 40_000;
/// A shortlist is chosen on so many seeds and reported on as many others, unless that would be more tasks than this.
const SEEDS: usize = 8;
const MOST_TASKS: usize = 2_000_000;

/// Find the cheapest autoscaling policy that keeps the promise, and write its manifests
#[derive(clap::Args)]
#[command(allow_negative_numbers = true, mut_args = hide_live_flags)]
#[command(after_help = "Examples:
  goodput hpa tune --profile profile.json --trace traffic.csv --slo ttft=1s,tpot=50ms --out tuned
  goodput hpa tune --profile profile.json --daily 2..20 --duration 4h --preset chat --hpa present.yaml --model-load 2m")]
pub struct Args {
    /// Limits that a good task meets, all at once: ttft, answer, tpot, stall, e2e [default: ttft=2s,tpot=100ms]
    #[arg(long, value_name = "KEY=TIME,...")]
    slo: Option<Slo>,
    /// The share of tasks that must be good
    #[arg(long, value_name = "SHARE", default_value = "99%", value_parser = values::required_share)]
    require: f64,
    /// No policy's minimum is lower
    #[arg(long, value_name = "N", default_value = "1", value_parser = whole::<1, 4096>)]
    min_replicas: u32,
    /// Every policy's maximum [default: twice the smallest fixed fleet]
    #[arg(long, value_name = "N", value_parser = whole::<1, 4096>)]
    max_replicas: Option<u32>,
    /// The metrics that may be used [default: all that the server and the profile have]
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    metric: Vec<MetricName>,
    /// The share of memory at which a replica runs out
    #[arg(long, value_name = "SHARE", default_value = "100%", value_parser = values::derating)]
    memory_ceiling: f64,
    /// The share of that to keep free
    #[arg(long, value_name = "SHARE", default_value = "10%", value_parser = values::share)]
    headroom: f64,
    /// Try no batch size but the profile's
    #[arg(long)]
    keep_slots: bool,
    /// How many policies to try [default: 1200, or fewer for millions of tasks]
    #[arg(long, value_name = "N", value_parser = whole::<1, 1_000_000>)]
    policies: Option<u32>,
    /// The result is the same on any number [default: one a core]
    #[arg(long, value_name = "N", value_parser = whole::<1, 1024>)]
    threads: Option<u32>,
    /// The folder for the manifests and the reports [default: a new one in goodput-runs]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    fleet: FleetArgs,
    #[command(flatten)]
    objects: ObjectArgs,
    #[command(flatten)]
    work: WorkArgs,
}

#[derive(Clone, Copy, ValueEnum)]
enum MetricName {
    Queue,
    Slots,
    Kv,
    #[value(alias = "hbm")]
    Memory,
}

pub fn execute(args: &Args) -> Result<ExitCode, Failure> {
    if let Some(most) = args.max_replicas.filter(|&most| most < args.min_replicas) {
        return Err(Failure::usage(format!(
            "--min-replicas {} is above --max-replicas {most}. Swap or change them",
            args.min_replicas
        )));
    }
    let (fitted, present) = args.fleet.read()?;
    let offered = Offered::all(&args.work, fitted.replica, 2 * SEEDS as u64)?;
    let out = offered[0].variation.folder(args.out.as_ref());
    objects::check_free(&out)?;
    let (choosing, held_out, traffic) = samples(&offered)?;
    let screening = ENOUGH_TASKS.div_ceil(choosing[0].requests.len()).min(choosing.len()).min(4);
    let tasks: usize = choosing[..screening].iter().map(|sample| sample.requests.len()).sum();
    let deployment = args.objects.deployment(&fitted, args.fleet.memory_bytes);
    let terms = TuneConfig {
        fitted,
        server: deployment.server,
        platform: args.fleet.platform.platform(),
        slos: offered[0].slos(args.slo.as_ref()),
        require: args.require,
        min_replicas: args.min_replicas,
        max_replicas: args.max_replicas,
        signals: args
            .metric
            .iter()
            .map(|&name| [Signal::Queue, Signal::Slots, Signal::Kv, Signal::Memory][name as usize])
            .collect(),
        memory_ceiling: args.memory_ceiling,
        headroom: args.headroom,
        keeps_slots: args.keep_slots,
        policies: args.policies.map_or((EFFORT / tasks).clamp(200, 1200), |count| count as usize),
        screening,
        present,
        traffic,
    };
    let pool = rayon::ThreadPoolBuilder::new().num_threads(args.threads.unwrap_or(0) as usize).build();
    let pool = pool.map_err(|error| Failure::usage(format!("{error}. Lower --threads")))?;
    let tuning =
        pool.install(|| fleet::tune(&terms, &choosing, &held_out, &progress(terms.policies), &false.into()))?;

    std::fs::create_dir_all(&out).map_err(|cause| ledger::Error::Write { path: out.clone(), cause })?;
    let winner =
        tuning.of(Role::Winner).and_then(|winner| winner.policy.as_ref()).expect("there is a best policy");
    let files = objects::write(&out, winner, &deployment, &terms.platform)?;
    let command = shell_words::join(
        ["goodput".into()]
            .into_iter()
            .chain(std::env::args_os().skip(1).map(|it| it.to_string_lossy().into_owned())),
    );
    let page = render::tuning_page(&tuning, Context { language: args.format.language(), command: &command });
    args.format.save(&out, &tuning, render::tuning, &page)?;
    output::note("");
    args.format.print(&tuning, render::tuning)?;
    output::page(&out);
    let caveat =
        if tuning.recommended == Some(Role::Winner) { "" } else { ", though it is not what is recommended" };
    if !files.is_empty() {
        output::note(&format!("The best policy's manifests are beside it{caveat}: {}", files.join(", ")));
    }
    if !files.is_empty() && !files.contains(&"gke.yaml") {
        output::note("note: GKE gives memory in bytes, so gke.yaml needs --memory-bytes.");
    }
    Ok(exit::shown(tuning.recommended.is_some()))
}

/// Those to choose on, those to report on, and what to call the latter.
fn samples(offered: &[Offered]) -> Result<(Vec<Sample>, Vec<Sample>, words::Text), Failure> {
    let first = offered[0].sample()?;
    let seeds = (MOST_TASKS / first.requests.len()).clamp(2, SEEDS);
    if offered[0].sending.load.trace.is_none() {
        let [choosing, held_out] = [&offered[..seeds], &offered[seeds..2 * seeds]]
            .map(|some| some.iter().map(Offered::sample).collect::<Result<Vec<_>, _>>());
        let held_out = held_out?;
        let traffic = say::other_seeds(held_out.len(), seeds);
        return Ok((choosing?, held_out, traffic));
    }
    let half = first.window[1].scaled(0.5);
    let (early, late) = first.requests.split_at(first.requests.partition_point(|request| request.due < half));
    let late: Vec<_> = late.iter().map(|request| Request { due: request.due - half, ..*request }).collect();
    if early.len().min(late.iter().filter(|request| request.due < half).count()) < 20 {
        return Err(Failure::usage(
            "each half of the trace needs 20 requests, one to choose on and one to report on. Give a longer trace",
        ));
    }
    // The router and the scrapes still differ by seed.
    let seeded = |requests: &[Request], seeds: std::ops::Range<u64>| {
        seeds
            .map(|seed| Sample {
                requests: requests.into(),
                window: [Nanos::ZERO, half],
                seed: first.seed.wrapping_add(seed),
            })
            .collect()
    };
    Ok((seeded(early, 0..seeds as u64), seeded(&late, seeds as u64..2 * seeds as u64), say::second_half()))
}

fn progress(policies: usize) -> impl Fn(usize) + Sync {
    let style = ProgressStyle::with_template("Trying      {bar:16} {pos} of {len} policies, {eta} left")
        .expect("the template is valid");
    let (bar, began) = (
        ProgressBar::new(policies as u64).with_style(style).with_finish(indicatif::ProgressFinish::AndClear),
        Instant::now(),
    );
    move |tried| {
        bar.inc(1);
        if !std::io::stderr().is_terminal() && tried % policies.div_ceil(10).max(20) == 0 {
            output::note(&format!(
                "Trying      {tried} of {} policies, at {:.0}s",
                policies.max(tried),
                began.elapsed().as_secs_f64()
            ));
        }
    }
}
