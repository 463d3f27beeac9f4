//! `goodput simulate`.

mod records;

use std::path::PathBuf;
use std::process::ExitCode;

use fleet::{ClosedLoop, Fitted, Fleet, LARGEST_FLEET, Simulated};
use ledger::{Manifest, Nanos, Pattern, RunFolder, Server, Simulation, Slo, Stamps, StopRule, Target};
use serde_json::json;

use crate::exit::{self, Failure};
use crate::model::{FleetArgs, Offered, hide_live_flags};
use crate::output::{self, Format};
use crate::run::{self, WorkArgs};
use crate::{declared, sheet, values};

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
    let simulated = play(&fleet, &offered)?;
    let mut simulation = simulated.summary(&fleet, &fitted);
    if let Some(demand) = args.demand.as_deref().map(values::demand).transpose().map_err(Failure::usage)? {
        let (slos, require) = (offered.slos(args.slo.as_ref()), args.require.unwrap_or(USUAL_REQUIRE));
        let scale = |rate, factor| offered.scaled(&simulated.sample, rate, factor);
        simulation.needed = fleet.needed(&simulated.sample, demand, &slos, require, &false.into(), &scale)?;
    }
    let manifest = manifest(args, &fitted, &fleet, &offered, simulation)?;
    if !simulated.has_token_times() {
        output::note("note: with over ten million tokens, the ledger leaves out the gaps between them.");
    }
    let mut responses = fleet::Fates::<false>::new(0);
    (responses.served, responses.token_times) = (simulated.served, simulated.token_times);
    records::write(&out, &manifest, &simulated.sample, responses)?;

    let mut flags = sheet::requiring(args.require);
    let planning = [("demand", &args.demand), ("derate", &args.derate), ("rent", &args.rent)];
    flags.extend(planning.into_iter().filter_map(|(flag, value)| Some((flag.into(), vec![value.clone()?]))));
    let sheet = sheet::save(&out, &flags, args.format)?;
    output::note("");
    args.format.print(&sheet, render::worksheet)?;
    output::saved(&out);
    Ok(exit::required(&sheet))
}

fn play(fleet: &Fleet, offered: &Offered) -> Result<Simulated, Failure> {
    let (load, [start, end, until]) = (&offered.sending.load, offered.span());
    let (Pattern::Closed { concurrency }, None) = (load.pattern, &fleet.autoscaler) else {
        return Ok(fleet.simulate_open(offered.sample()?));
    };
    let requests = if let StopRule::Requests(count) = load.stop { Some(count as usize) } else { None };
    let load =
        ClosedLoop { concurrency, requests, window: [start, end], until, seed: offered.variation.seed };
    fleet.simulate_closed(load, &|count| offered.requests(std::iter::repeat_n(Nanos::ZERO, count)))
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
