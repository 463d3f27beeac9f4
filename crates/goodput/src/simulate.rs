//! `goodput simulate`.

mod records;

use std::path::PathBuf;
use std::process::ExitCode;

use audit::Demand;
use fleet::{Fates, Fitted, Fleet, History, LARGEST_FLEET, Request, Sample};
use ledger::{
    Manifest, Nanos, Needed, Pattern, RunFolder, Server, Simulation, Slo, Stamps, StopRule, Target,
};
use serde_json::json;

use crate::exit::{self, Failure};
use crate::model::{FleetArgs, Offered, hide_live_flags};
use crate::output::{self, Format};
use crate::run::{self, WorkArgs};
use crate::{declared, sheet, values};

/// Beyond this, a ledger holds only each task's first and last token, and no gaps.
const MOST_TOKEN_TIMES: u64 = 10_000_000;
const USUAL_REQUIRE: f64 = 0.99;

/// Play traffic through a fleet of fitted replicas on virtual time, and write its ledger
#[derive(clap::Args)]
#[command(allow_negative_numbers = true, mut_args = hide_live_flags)]
#[command(after_help = "Examples:
  goodput simulate --profile profile.json --trace traffic.csv --replicas 4 --slo ttft=1s,tpot=50ms
  goodput simulate --profile profile.json --daily 2..20 --preset chat --hpa hpa.yaml --model-load 2m
  goodput simulate --profile profile.json --rate 4 --preset chat --demand 100tasks/s --derate 0.7")]
pub struct Args {
    /// The size of a fixed fleet, or the one that an autoscaler starts from [default: 1, or its minimum]
    #[arg(long, value_name = "N", value_parser = values::whole::<1, LARGEST_FLEET>)]
    replicas: Option<u32>,
    /// Limits that a good task meets, all at once: ttft, answer, tpot, stall, e2e [default: ttft=2s,tpot=100ms]
    #[arg(long, value_name = "KEY=TIME,...")]
    slo: Option<Slo>,
    /// The attainment to be shown with 95% confidence, and that --demand is sized for [default for that: 99%]
    #[arg(long, value_name = "SHARE", value_parser = values::required_share)]
    require: Option<f64>,
    /// Find the fixed fleet for this traffic at another rate: output tokens a second, or tasks as in 40tasks/s
    #[arg(long, value_name = "RATE", value_parser = values::spelled(values::demand), conflicts_with = "hpa")]
    demand: Option<String>,
    /// The derating of the plain scenario that stands beside it [default: 1]
    #[arg(long, value_name = "SHARE", value_parser = values::spelled(values::derating))]
    derate: Option<String>,
    /// The rent of one replica, such as 2.50/h
    #[arg(long, value_name = "PRICE/PERIOD", value_parser = values::spelled(values::rent))]
    rent: Option<String>,
    /// The folder for the ledger and the reports [default: a new one in goodput-runs]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Declare checkpoint, precision, hardware or any setting; may be repeated
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    fleet: FleetArgs,
    #[command(flatten)]
    work: WorkArgs,
}

pub fn execute(args: &Args) -> Result<ExitCode, Failure> {
    let (fitted, autoscaler) = args.fleet.read()?;
    let offered = Offered::all(&args.work, fitted.replica, 1)?.remove(0);
    let out = offered.variation.folder(args.out.as_ref());
    RunFolder::check_free(&out)?;
    let replicas = args.replicas.or(autoscaler.as_ref().map(|it| it.spec.min_replicas)).unwrap_or(1);
    let fleet =
        Fleet { profile: fitted.replica, platform: args.fleet.platform.platform(), replicas, autoscaler };
    let (sample, history, fates) = play::<false>(&fleet, &offered)?;
    let manifest = manifest(
        args,
        &fitted,
        &fleet,
        &offered,
        simulation(args, &fitted, &fleet, &offered, (&sample, &history))?,
    )?;
    if sample.requests.iter().map(|request| u64::from(request.output.0)).sum::<u64>() <= MOST_TOKEN_TIMES {
        records::write(&out, &manifest, &sample, play::<true>(&fleet, &offered)?.2)?;
    } else {
        output::note("note: with over ten million tokens, the ledger leaves out the gaps between them.");
        records::write(&out, &manifest, &sample, fates)?;
    }

    let mut flags = sheet::requiring(args.require);
    let planning = [("demand", &args.demand), ("derate", &args.derate), ("rent", &args.rent)];
    flags.extend(planning.into_iter().filter_map(|(flag, value)| Some((flag.into(), vec![value.clone()?]))));
    let sheet = sheet::save(&out, &flags, args.format)?;
    output::note("");
    args.format.print(&sheet, render::worksheet)?;
    output::saved(&out);
    Ok(exit::required(&sheet))
}

fn play<const EVERY_TOKEN: bool>(
    fleet: &Fleet,
    offered: &Offered,
) -> Result<(Sample, History, Fates<EVERY_TOKEN>), Failure> {
    let (load, [start, end, until]) = (&offered.sending.load, offered.span());
    let (Pattern::Closed { concurrency }, None) = (load.pattern, &fleet.autoscaler) else {
        let sample = offered.sample()?;
        let mut fates = Fates::new(sample.requests.len());
        let history = fleet.play(&sample.requests, sample.window, sample.seed, &mut fates);
        return Ok((sample, history, fates));
    };
    // How many tasks a closed loop gets through is known only afterwards.
    let mut count =
        if let StopRule::Requests(count) = load.stop { count as usize } else { 64 * concurrency as usize };
    loop {
        let (mut requests, mut fates) =
            (offered.requests(std::iter::repeat_n(Nanos::ZERO, count))?, Fates::new(count));
        let peaks = fleet.play_closed(&mut requests, concurrency, until, &mut fates);
        if until == Nanos::MAX
            || requests.iter().rev().take(concurrency as usize).all(|request| request.due == Nanos::MAX)
        {
            let end = if end < Nanos::MAX {
                end
            } else {
                fates.served.iter().filter_map(|it| it.last_token).max().unwrap_or(start) + Nanos(1)
            };
            let history = History {
                replica_seconds: f64::from(fleet.replicas) * (end - start).secs(),
                peaks,
                ..History::default()
            };
            return Ok((
                Sample { requests, window: [start, end], seed: offered.variation.seed },
                history,
                fates,
            ));
        }
        count *= 2;
    }
}

fn simulation(
    args: &Args,
    fitted: &Fitted,
    fleet: &Fleet,
    offered: &Offered,
    (sample, history): (&Sample, &History),
) -> Result<Simulation, Failure> {
    let [start, end] = sample.window;
    let entered: Vec<Request> =
        sample.requests.iter().filter(|it| (start..end).contains(&it.due)).copied().collect();
    let (seconds, count) = ((end - start).secs(), entered.len() as f64);
    let mut replicas = vec![(
        0.0,
        history.moments.iter().rfind(|it| it.at_s <= 0.0).map_or(fleet.replicas, |it| it.replicas),
    )];
    replicas.extend(
        history
            .moments
            .iter()
            .filter(|it| it.at_s > 0.0 && it.at_s < seconds)
            .map(|it| (it.at_s, it.replicas)),
    );
    replicas.dedup_by_key(|change| change.1);

    let demand = args.demand.as_deref().map(values::demand).transpose().map_err(Failure::usage)?;
    let wanted = demand.map(|demand| match demand {
        Demand::GoodTasksPerS(rate) => rate,
        Demand::GoodTokensPerS(rate) => {
            rate * count / entered.iter().map(|it| f64::from(it.output.0)).sum::<f64>()
        }
    });
    let needed = wanted.filter(|_| count > 0.0).map(|tasks_per_s| {
        let (scaled, require) = (
            offered.scaled(sample, count / seconds, tasks_per_s * seconds / count)?,
            args.require.unwrap_or(USUAL_REQUIRE),
        );
        let promises = offered.promises(args.slo.as_ref());
        promises.check_idle(&fleet.profile, &sample.requests, require).map_err(Failure::usage)?;
        Ok::<_, Failure>(Needed {
            tasks_per_s,
            require,
            replicas: fleet::smallest_fleet(fleet, &[&scaled], &promises, require, LARGEST_FLEET),
        })
    });
    Ok(Simulation {
        replica_hours: history.replica_seconds / 3600.0,
        mean_replicas: history.replica_seconds / seconds,
        replicas,
        peak_memory: fleet.profile.memory_at(history.peaks.tokens),
        needed: needed.transpose()?,
        beyond: fitted.beyond(&entered, history.peaks),
    })
}

fn manifest(
    args: &Args,
    fitted: &Fitted,
    fleet: &Fleet,
    offered: &Offered,
    simulation: Simulation,
) -> Result<Manifest, Failure> {
    let mut declared = declared::of_run(&args.set, &mut wire::Secrets::default()).map_err(Failure::usage)?;
    declared.insert("replicas".into(), Some((simulation.mean_replicas - 1e-9).ceil().max(1.0).to_string()));
    let details = [
        ("profile", json!(fleet.profile)),
        ("platform", json!(fleet.platform)),
        ("autoscaler", json!(fleet.autoscaler.as_ref().map(|it| &it.spec))),
    ];
    Ok(Manifest {
        format: ledger::FORMAT,
        run_id: offered.variation.run_id.clone(),
        started_at: format!("{:.3}", jiff::Timestamp::now()),
        target: Target {
            url: "virtual time".into(),
            model: fitted.model.clone().unwrap_or(Target::UNNAMED.into()),
            ..Target::default()
        },
        server: Server {
            software: Some(simserver::OWNER.into()),
            simulated: true,
            slots: fleet.profile.slots,
            details: details.into_iter().map(|(key, value)| (key.into(), value)).collect(),
            ..Server::default()
        },
        declared,
        workload: offered.sending.traffic.record(args.work.workload.tokenizer.clone()),
        load: offered.sending.load.clone(),
        slo: args.slo.clone(),
        client: run::client(1, Stamps::Virtual),
        simulation: Some(simulation),
        shard: None,
        merged: None,
    })
}
