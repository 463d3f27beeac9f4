//! Finding the highest load that meets the SLO.

use audit::{Observation, Search};
use ledger::{Axis, Design, Nanos, Purpose, SearchTerms, StopRule};

use crate::driver::Driver;
use crate::run::dry_run;
use crate::spec::{DEFAULT_REQUIREMENT, values};
use crate::{Context, Options, Outcome, Result, RunSpec, Spec};

const DEFAULT_CEILING: f64 = 10_000.0;

/// A run whose rate or concurrency is to be searched, and the search's limits.
pub struct SearchSpec {
    run: RunSpec,
    axis: Axis,
    terms: SearchTerms,
    is_default_requirement: bool,
}

impl Spec for SearchSpec {
    fn read(options: &mut Options) -> Result<Self> {
        let axis = if options.has("concurrency") { Axis::Concurrency } else { Axis::Rate };
        if axis == Axis::Rate && !options.has("rate") {
            options.add("rate", 1.into());
        }
        let budget_ns = options.get("budget", values::some_time)?.unwrap_or(Nanos::from_secs(3600));
        let up_to = options.get("up-to", values::rate)?.unwrap_or(DEFAULT_CEILING);
        let ceiling = if axis == Axis::Rate { up_to } else { up_to.floor().max(1.0) };
        let mut run = RunSpec::read_unsharded(options)?;
        let (load, is_default_requirement) = (&run.workload.load, run.record.require.is_none());
        let given = load.pattern.rate().or(load.pattern.concurrency().map(f64::from));
        let terms = SearchTerms {
            require: *run.record.require.get_or_insert(DEFAULT_REQUIREMENT),
            start: given.expect("it has a rate or a concurrency").min(ceiling),
            ceiling,
            budget_ns,
            is_fixed: load.stop.is_some(),
            duration_ns: load.duration(),
        };
        Ok(Self { run, axis, terms, is_default_requirement })
    }
}

/// Finds the highest rate or concurrency at which the required share of requests meets the SLO.
pub fn search(spec: &SearchSpec, context: &Context) -> Result<Outcome> {
    let &SearchSpec { ref run, axis, terms, .. } = spec;
    if spec.is_default_requirement {
        context.note("Searching for 99% attainment; --require sets another.");
    }
    if run.workload.dry_run {
        context.note("A search's trials depend on the server. This is one run at its first load.");
        return dry_run(run, &[(None, run.workload.at(axis, terms.start))], context);
    }
    let mut driver = Driver::open(run, axis, Design::Search(terms), &[terms.start], context)?;
    if !terms.is_fixed {
        let budget = terms.budget_ns;
        context.note(format!(
            "A sure answer may take all of --budget {budget}. Ctrl-C reports the answer so far."
        ));
    }
    let mut search = Search::new(axis, terms);
    for (run, report) in driver.runs.iter().filter(|(_, report)| report.is_settled()) {
        search.record(run.load, run.purpose, Observation::of(report));
    }
    while !driver.is_stopped()
        && let Some(trial) = search.next()
    {
        let number = driver.runs.len() as u64;
        let stop = (!terms.is_fixed).then_some(StopRule::Duration(trial.length));
        let title = format!("Trial {} ({})", number + 1, render::purpose(trial.purpose));
        let report = driver.run(&title, trial.load, trial.purpose, number, stop)?;
        if !report.is_settled() {
            break;
        }
        search.record(trial.load, trial.purpose, Observation::of(report));
        if report.overload().is_some() && trial.purpose != Purpose::Alone {
            // The server needs a moment to drop the requests that were cancelled.
            std::thread::sleep(std::time::Duration::from_secs(1));
        }
    }
    driver.finish()
}
