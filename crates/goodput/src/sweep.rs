//! `goodput sweep`.

use std::process::ExitCode;

use audit::{Audited, Screen};
use ledger::{Axis, Design, Purpose};

use crate::exit::Failure;
use crate::run::{self, Variation};
use crate::study::{Driver, vary};
use crate::values::whole;

/// Run at several loads, and find where goodput peaks
#[derive(clap::Args)]
#[command(allow_negative_numbers = true)]
#[command(
    after_help = "Give a list to one of --concurrency, --rate and --input-tokens. The same command and --out resume it.

Examples:
  goodput sweep --url http://localhost:8000 --concurrency 1,8,32 --slo ttft=1s,e2e=12s --screen ttft:p95=1s
  goodput sweep --url http://localhost:8000 --rate 2,4,8 --repeats 3 --preset chat --out runs/rates"
)]
pub struct Command {
    /// Limits on the percentiles of a whole run, such as ttft:p95=1s,e2e:p99=12s [default: the SLO at p95]
    #[arg(long, value_name = "KEY:STAT=TIME,...")]
    screen: Option<Screen>,
    /// Runs at each load
    #[arg(long, value_name = "N", default_value = "1", value_parser = whole::<1, 100>, alias = "repeat")]
    repeats: u32,
    /// Run every stage to its end, even a hopeless overload
    #[arg(long)]
    keep_going: bool,
    #[command(flatten)]
    pub args: run::Args,
}

pub fn execute(Command { screen, repeats, keep_going, args }: &Command) -> Result<ExitCode, Failure> {
    let (axis, loads) = stages(args).map_err(Failure::usage)?;
    if args.work.workload.dry_run {
        let base = Variation::of(&args.work);
        let round = |round: u32| Variation { seed: base.seed.wrapping_add(round.into()), ..base.clone() };
        let runs = loads
            .iter()
            .flat_map(|&load| (0..*repeats).map(move |at| (Some(load), vary(&round(at), axis, load))));
        return run::dry::execute(args, &runs.collect::<Vec<_>>());
    }
    let screen = screen.as_ref().map(Screen::to_string);
    let design =
        Design::Sweep { loads: loads.clone(), repeats: *repeats, screen, require: args.record.require };
    let mut driver = Driver::open(args, axis, design, &loads, !keep_going)?;
    // Round by round, so that a server that drifts moves every stage alike.
    for (round, (place, &load)) in
        (0..*repeats).flat_map(|round| (1..).zip(&loads).map(move |stage| (round, stage)))
    {
        let settled = || driver.runs.iter().filter(|(_, sheet)| sheet.is_settled());
        let is_enough =
            |(run, sheet): &&Audited| run.load == load && !(*keep_going && sheet.overload().is_some());
        let is_done = settled().filter(is_enough).count() > round as usize;
        let is_hopeless =
            !keep_going && settled().any(|(run, sheet)| run.load <= load && sheet.overload().is_some());
        if !is_done && !is_hopeless && !driver.is_interrupted() {
            let repeat =
                if *repeats > 1 { format!(", round {} of {repeats}", round + 1) } else { String::new() };
            let input =
                if axis == Axis::InputTokens { format!(", with {load} input tokens") } else { String::new() };
            driver.run(
                &format!("Stage {place} of {}{repeat}{input}", loads.len()),
                load,
                Purpose::Stage,
                round.into(),
                None,
            )?;
        }
    }
    driver.finish()
}

fn stages(args: &run::Args) -> Result<(Axis, Vec<f64>), String> {
    let axis = match args.work.listed()[..] {
        [axis] => axis,
        [] if args.work.load.rate.is_some() => Axis::Rate,
        [] if args.work.load.concurrency.is_some() => Axis::Concurrency,
        [] => {
            return Err(
                "say what to sweep, as in --concurrency 1,8,32, --rate 2,4,8 or --input-tokens 256,2048"
                    .into(),
            );
        }
        _ => return Err(
            "a sweep varies one thing. Give a list to only one of --concurrency, --rate and --input-tokens"
                .into(),
        ),
    };
    let loads = args.work.values(axis);
    match (1..loads.len()).find(|&at| loads[..at].contains(&loads[at])) {
        Some(at) => Err(format!("{} is listed twice. Give it once, with --repeats", loads[at])),
        None if axis == Axis::InputTokens && !args.work.workload.class.is_empty() => {
            Err("each --class has its own input length. Sweep the mix over --rate or --concurrency".into())
        }
        None => Ok((axis, loads)),
    }
}
