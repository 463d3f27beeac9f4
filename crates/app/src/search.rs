//! Finding the highest load that meets the SLO.

use audit::{Observation, Search};
use ledger::{Axis, Counted, Design, Nanos, Purpose, SearchTerms, StopRule};
use words::live as say;

use crate::driver::Driver;
use crate::run::dry_run;
use crate::spec::{PatternSpec, values};
use crate::{Context, Options, Outcome, Result, RunSpec, Spec};

const DEFAULT_CEILING: f64 = 10_000.0;
/// The share of sessions that is required where the SLO has a turnaround, and the user gives no share.
const DEFAULT_SESSIONS: f64 = 0.95;

/// A run whose rate or concurrency is to be searched, and the search's limits.
pub struct SearchSpec {
    pub(crate) run: RunSpec,
    pub(crate) axis: Axis,
    pub(crate) terms: SearchTerms,
}

impl Spec for SearchSpec {
    fn read(options: &mut Options) -> Result<Self> {
        let is_of_agents =
            options.has_agent_trace() || options.clone().text("preset").is_some_and(|name| name == "agent");
        if is_of_agents && !options.has("concurrency") && !options.has("rate") {
            options.add("concurrency", PatternSpec::DEFAULT_CONCURRENCY.into());
        }
        let axis = if options.has("concurrency") { Axis::Concurrency } else { Axis::Rate };
        if axis == Axis::Rate && !options.has("rate") {
            options.add("rate", 1.into());
        }
        // The search sets the rate, so the first must be a number.
        options.clone().get("rate", values::single(values::rate))?;
        let budget_ns = options.get("budget", values::some_time)?.unwrap_or(Nanos::from_secs(3600));
        let up_to = options.get("up-to", values::rate)?.unwrap_or(DEFAULT_CEILING);
        let ceiling = if axis == Axis::Rate { up_to } else { up_to.floor().max(1.0) };
        let mut run = RunSpec::read_unsharded(options)?;
        let require = run.workload.default_requirement(run.record.slo.as_ref());
        let (load, record) = (&run.workload.load, &mut run.record);
        if record.slo.as_ref().is_some_and(|slo| slo.turnaround().is_some()) {
            record.require_sessions.get_or_insert(record.require.unwrap_or(DEFAULT_SESSIONS));
        }
        let given = load.pattern.rate().or(load.pattern.concurrency().map(f64::from));
        let terms = SearchTerms {
            require,
            counted: Counted::Requests,
            start: given.expect("it has a rate or a concurrency").min(ceiling),
            ceiling,
            budget_ns,
            is_fixed: load.stop.is_some(),
            duration_ns: load.duration(),
            is_aimed: load.stop.is_none(),
        };
        let terms = terms.requiring(record.required());
        [record.require, record.require_sessions] = terms.required();
        Ok(Self { run, axis, terms })
    }
}

/// Finds the highest rate or concurrency at which the required share of requests or sessions meets the SLO.
pub fn search(spec: &SearchSpec, context: &Context) -> Result<Outcome> {
    let &SearchSpec { ref run, axis, terms } = spec;
    if run.workload.dry_run {
        context.note(say::dry_search());
        return dry_run(run, &[(None, run.workload.at(axis, terms.start))], context);
    }
    let mut driver = Driver::open(run, axis, Design::Search(terms), &[terms.start], context)?;
    let share = format!("{}%", (terms.require * 1e8).round() / 1e6);
    let counted =
        if terms.counted == Counted::Requests { say::of_requests(share) } else { say::of_sessions(share) };
    let budget = (!terms.is_fixed).then(|| say::may_take(terms.budget_ns.to_string()));
    context.note(words::sentences([Some(say::searching(counted)), budget]));
    let mut search = Search::new(axis, terms);
    for (run, report) in driver.runs.iter().filter(|(_, report)| report.is_settled()) {
        search.record(run.load, run.purpose, Observation::of(report));
    }
    while !driver.is_stopped()
        && let Some(trial) = search.next()
    {
        let number = driver.runs.len() as u64;
        let stop = (!terms.is_fixed).then_some(StopRule::Duration(trial.length));
        let title = say::trial(number + 1, render::purpose(trial.purpose));
        let report = driver.run(title, trial.load, trial.purpose, number, stop, 0.0)?;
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
