//! `--dry-run`: what would be sent. A server, if there is one, is only asked for its context.

use std::process::ExitCode;

use audit::Forecast;
use serde::Serialize;

use super::access::Access;
use super::discover::discover;
use super::work::Work;
use super::{Args, Variation, load, progress};
use crate::exit::Failure;
use crate::output;

#[derive(Serialize)]
#[serde(untagged)]
enum Forecasts {
    Run(Box<Forecast>),
    Sweep { format: u32, stages: Vec<Forecast> },
}

/// A sweep's stages each have their load.
pub fn execute(args: &Args, runs: &[(Option<f64>, Variation)]) -> Result<ExitCode, Failure> {
    load::check(&args.work.load, &runs[0].1).map_err(Failure::usage)?;
    let mut work = Work::read(&args.work)?;
    let mut servers = Access::all(&args.server).map_err(Failure::usage)?;
    let found = (!servers.is_empty())
        .then(|| discover(&mut servers, &args.server, &work.models()))
        .transpose()
        .unwrap_or_else(|failure| {
            output::note(&format!(
                "warning: nothing is held against the server's context, since {}",
                failure.message
            ));
            None
        });
    work.fit(&args.work, found.and_then(|found| found.server.context_tokens))?;
    let mut stages = Vec::new();
    for (load, variation) in runs {
        let sending = work.plan(&args.work, variation)?;
        if stages.is_empty() {
            progress::describe(&sending, &sending.traffic.record(None), None);
            output::note("");
        }
        stages.push(Forecast { load: *load, ..sending.forecast });
    }
    let all = if runs[0].0.is_some() {
        Forecasts::Sweep { format: 1, stages }
    } else {
        Forecasts::Run(Box::new(stages.remove(0)))
    };
    args.record.format.print(&all, |all| match all {
        Forecasts::Run(only) => render::forecasts(std::slice::from_ref(only)),
        Forecasts::Sweep { stages, .. } => render::forecasts(stages),
    })?;
    Ok(ExitCode::SUCCESS)
}
