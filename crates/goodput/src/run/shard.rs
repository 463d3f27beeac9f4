//! `--shard` and `--start-at`: one machine's part of a run, and when all the parts begin.

use jiff::Timestamp;
use ledger::{Api, Deal, Nanos, Pattern, Shard, StopRule, Warmup};
use wire::{Endpoint, Headers, Secrets};
use workload::Schedule;

use super::access::Access;
use super::args::{Args, WorkArgs};
use super::{Sending, Variation, load};
use crate::values;

#[derive(Clone, Copy, Default, clap::Args)]
#[command(next_help_heading = "Many machines")]
pub struct ShardArgs {
    /// Send this part of the run, as in 0/4 to 3/4. The other flags describe the whole, and `goodput merge` joins the parts
    #[arg(long, value_name = "I/N")]
    pub shard: Option<Shard>,
    /// When the load begins, in Unix seconds or as in YYYY-MM-DDT09:00:00Z [default: at once]
    #[arg(long, value_name = "TIME", value_parser = values::instant)]
    pub start_at: Option<Timestamp>,
}

impl ShardArgs {
    pub fn own(self) -> Shard {
        self.shard.unwrap_or(Shard::WHOLE)
    }

    /// Refuses what cannot be divided.
    pub fn check(self, args: &WorkArgs) -> Result<(), String> {
        let Some(Shard { count, .. }) = self.shard else { return Ok(()) };
        if args.workload.run_id.is_none() {
            return Err(
                "--shard needs --run-id, the same on every machine, since it salts the prompts. Add one"
                    .into(),
            );
        }
        check_divisible(args, count)
    }
}

fn check_divisible(args: &WorkArgs, shards: u32) -> Result<(), String> {
    let load = &args.load;
    let is_open = load.rate.is_some()
        || load.trace.is_some()
        || load.steps.is_some()
        || load.ramp.or(load.daily).is_some();
    let usual = (!is_open).then_some(load::USUAL_CONCURRENCY);
    let totals = [
        ("--concurrency", load.concurrency.as_ref().map(|list| list.0[0]).or(usual)),
        ("--max-in-flight", load.max_in_flight),
        ("--requests", load.requests),
    ];
    let short =
        totals.into_iter().find_map(|(flag, total)| Some((flag, total.filter(|&total| total < shards)?)));
    short.map_or(Ok(()), |(flag, total)| {
        let usual = if flag == "--concurrency" && load.concurrency.is_none() { ", the default," } else { "" };
Err(format!("{flag} {total}{usual} is for all {shards} shards together, and leaves some with none. Raise it, or use fewer shards"))
    })
}

/// A window must open at one instant on every machine, which a count of a closed loop's tasks would not give.
pub fn time_warmup(Sending { load, defaults, .. }: &mut Sending) {
    if let (Pattern::Closed { .. }, StopRule::Duration(length)) = (load.pattern, load.stop) {
        defaults.0.retain(|said| !said.starts_with("--warmup"));
        load.warmup = Warmup::Duration(defaults.or("--warmup", None, load::usual_warmup(length)));
    }
}

/// This shard's part of the warm-up that flows into a window, as a time where it can be one.
pub fn flowing_warmup(warmup: Warmup, schedule: Option<&Schedule>, deal: Deal) -> Warmup {
    match (warmup, schedule) {
        (Warmup::NONE, _) => Warmup::Duration(Nanos::ZERO),
        (Warmup::Requests(tasks), Some(schedule)) => {
            schedule.arrivals().nth(tasks as usize).map_or(warmup, Warmup::Duration)
        }
        _ => own_warmup(warmup, deal),
    }
}

pub fn own_warmup(warmup: Warmup, deal: Deal) -> Warmup {
    if let Warmup::Requests(tasks) = warmup { Warmup::Requests(deal.among(tasks)) } else { warmup }
}

/// The flags of a job's run are sound, as far as is known without its files, and hold no secret.
pub fn check_for_job(args: &Args, shards: u32) -> Result<(), String> {
    super::check_single(&args.work)?;
    load::check(&args.work.load, &Variation::of(&args.work))?;
    check_divisible(&args.work, shards)?;
    Access::all(&args.server)?;
    let mut secrets = Secrets::default();
    super::setup::given_fields(args, &mut secrets)?;
    let urls =
        args.server.url.iter().chain(&args.server.proxy).filter_map(|url| Endpoint::parse("", url).ok());
    for endpoint in urls.chain(args.metrics.endpoints()?) {
        secrets.add_all(&Headers::new(&endpoint, Api::Chat, None, &args.server.header)?.secrets);
    }
    if !secrets.is_empty() {
        return Err(
            "the flags of the run hold a secret, which anyone who can read the job would see. Give it with --secret or --secret-header, or for Slurm export GOODPUT_API_KEY".into(),
        );
    }
    Ok(())
}
