//! `goodput search`.

use std::process::ExitCode;

use audit::{Observation, Search};
use ledger::{Axis, Design, Nanos, Purpose, SearchTerms, StopRule};

use crate::exit::Failure;
use crate::run::{self, Variation};
use crate::study::{Driver, vary};
use crate::{output, values};

const USUAL_REQUIREMENT: f64 = 0.99;
const USUAL_CEILING: f64 = 10_000.0;

/// Find the highest rate or concurrency that keeps the promise
#[derive(clap::Args)]
#[command(allow_negative_numbers = true)]
#[command(
    after_help = "It starts from --rate, or from 1 task a second; with --concurrency it searches that. --duration or --requests fixes each trial's length. The same command and --out resume it.

Example:
  goodput search --url http://localhost:8000 --preset chat --slo ttft=1s,tpot=50ms --require 99% --rate 4"
)]
pub struct Command {
    /// The time that the search may spend. Inconclusive trials are lengthened while it lasts
    #[arg(long, value_name = "TIME", default_value = "1h", value_parser = values::some_time)]
    budget: Nanos,
    /// Try no load above this [default: 10000]
    #[arg(long, value_name = "LOAD", value_parser = values::rate)]
    up_to: Option<f64>,
    #[command(flatten)]
    args: run::Args,
}

pub fn execute(Command { budget, up_to, mut args }: Command) -> Result<ExitCode, Failure> {
    if !args.work.listed().is_empty() {
        return Err(Failure::usage(
            "a search starts from one value and finds the rest. For a list, use `goodput sweep`",
        ));
    }
    let axis = if args.work.load.concurrency.is_some() { Axis::Concurrency } else { Axis::Rate };
    let ceiling =
        up_to.map_or(USUAL_CEILING, |most| if axis == Axis::Rate { most } else { most.floor().max(1.0) });
    let start = args.work.values(axis).first().copied().unwrap_or(1.0).min(ceiling);
    let require = *args.record.require.get_or_insert_with(|| {
        output::note("Searching for 99% attainment; --require sets another.");
        USUAL_REQUIREMENT
    });
    if args.work.workload.dry_run {
        output::note("A search's trials depend on the server. This is one run at its first load.");
        return run::dry::execute(&args, &[(None, vary(&Variation::of(&args.work), axis, start))]);
    }
    let is_fixed = args.work.load.duration.is_some() || args.work.load.requests.is_some();
    let terms = SearchTerms {
        require,
        start,
        ceiling,
        budget_ns: budget,
        is_fixed,
        duration_ns: args.work.load.duration,
    };
    let mut driver = Driver::open(&args, axis, Design::Search(terms), &[start], true)?;
    if !is_fixed {
        output::note(&format!(
            "A sure answer may take all of --budget {budget}. Ctrl-C reports the answer so far."
        ));
    }
    let mut search = Search::new(axis, terms);
    for (run, sheet) in driver.runs.iter().filter(|(_, sheet)| sheet.is_settled()) {
        search.record(run.load, run.purpose, Observation::of(sheet));
    }
    while let Some(trial) = search.next().filter(|_| !driver.is_interrupted()) {
        let number = driver.runs.len() as u64;
        let stop = (!is_fixed).then_some(StopRule::Duration(trial.length));
        let title = format!("Trial {} ({})", number + 1, render::purpose(trial.purpose));
        let sheet = driver.run(&title, trial.load, trial.purpose, number, stop)?;
        let has_queue = sheet.overload().is_some() && trial.purpose != Purpose::Alone;
        search.record(trial.load, trial.purpose, Observation::of(sheet));
        if has_queue {
            // The server needs a moment to drop the requests that were cancelled.
            std::thread::sleep(std::time::Duration::from_secs(1));
        }
    }
    driver.finish()
}
