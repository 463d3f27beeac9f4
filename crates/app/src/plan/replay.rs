//! The part of a trace that is replayed, and the rules on its length that a run and a simulation share.

use import::Reader;
use ledger::{Arrival, Nanos};
use workload::{Schedule, Scripts, Trace, Traffic, Wait};

use crate::Result;
use crate::spec::{PatternSpec, ReplaySpeed, WorkloadSpec};

/// The longest replay or simulation: a month, with an hour for warm-up and a change of the clocks.
pub const LONGEST: Nanos = Nanos::from_secs(31 * 86_400 + 3600);

/// What a job takes of a trace that has sessions.
#[derive(Clone, Copy, PartialEq)]
pub enum Taken {
    Sessions,
    /// Each request at its recorded time, if it has one.
    TimedRequests,
    /// A dataset gives the prompts.
    Arrivals,
}

/// The run's trace within its slice, if it has one. It has `scripts` only if they are to be played.
pub fn read(spec: &WorkloadSpec, reader: &mut Reader, taken: Taken) -> Result<Option<Trace>> {
    let PatternSpec::Replay { trace: path, slice, speed } = &spec.load.pattern else { return Ok(None) };
    let (mut trace, name) = (reader.trace(path)?, path.display());
    let wants_agents = matches!(speed, ReplaySpeed::Agents(_)) || spec.max_think.is_some();
    let scripts = match (trace.scripts.take(), taken) {
        (Some(scripts), Taken::TimedRequests) if has_send_times(&scripts) => {
            let note = "each request arrives at its recorded time. Its session and its shared prefix are not simulated";
            reader.notes.push(format!("{name}: {note}"));
            None
        }
        (_, Taken::Arrivals) => None,
        (Some(scripts), _) if scripts.is_table_of_arrivals && !wants_agents => {
            let note = "each request is sent at its recorded time. To play its sessions, in which a request waits for \
                        the last reply, give --concurrency or --max-think";
            reader.notes.push(format!("{name}: {note}"));
            trace.label_rows(&scripts);
            None
        }
        (scripts, _) => scripts,
    };
    if let (ReplaySpeed::Agents(_), None) = (speed, &scripts) {
        refuse!(
            "--concurrency and --trace are two ways to set the load, unless the trace has sessions to play. Give one; \
             --max-in-flight caps a trace, and --lengths {name} takes only its lengths"
        );
    }
    if !trace.is_timed {
        if slice.is_some() {
            refuse!("{name}: it has no times for --slice to choose by. Give --requests instead");
        }
        let arrivals = Schedule::steady(1.0, Arrival::Poisson, spec.seed).arrivals();
        if let Some(scripts) = scripts {
            return Ok(Some(Trace::of_sessions(trace.file, scripts)));
        }
        trace.rows.iter_mut().zip(arrivals).for_each(|(row, at)| row.at = at);
        return Ok(Some(trace));
    }
    let is_kept = |at: Nanos| slice.is_none_or(|slice| (slice.start..slice.end).contains(&at));
    // No speed mends it: at a mean rate, all the other rows would be sent at one instant.
    if let Some((row, gap)) = trace.stray().filter(|(row, _)| is_kept(row.at)) {
        refuse!(
            "{name}, row {}: this time looks wrong: it is {:.0} days from the rest of the trace. Correct \
             it, remove the row, or leave it out with --slice",
            row.number,
            gap.secs() / 86_400.0
        );
    }
    if let Some(scripts) = scripts {
        trace = Trace::of_sessions(trace.file, scripts);
    }
    let length = trace.length();
    if slice.is_some() {
        trace.retain(|row| is_kept(row.at));
    }
    if trace.rows.is_empty() {
        refuse!("--slice selects no row of {name}, which lasts {length}. Widen it");
    }
    Ok(Some(trace))
}

fn has_send_times(scripts: &Scripts) -> bool {
    scripts.steps().any(|step| matches!(step.wait, Wait::AfterSend(_)))
}

/// When the last request is due of the sessions that begin at these times, if every reply comes at once.
pub fn last_due(traffic: &Traffic, starts: impl Iterator<Item = Nanos>) -> Option<Nanos> {
    if !traffic.plays_scripts() {
        return starts.last();
    }
    (0..).zip(starts).map(|(index, start)| start + traffic.plan(index).least_length()).max()
}

/// Refuses a replay that would take `seconds`, if that is too long.
pub fn check_length(trace: &Trace, seconds: f64) -> Result<()> {
    let widest = || trace.rows.windows(2).max_by_key(|pair| pair[1].at - pair[0].at);
    if seconds > LONGEST.secs()
        && let Some([before, after]) = widest()
    {
        refuse!(
            "{}: the replay would last {:.0} days, and 31 days is the most. Its longest pause is between row {} and \
             row {}. Check those for a stray time, or give --slice, --speed or --duration",
            trace.file.path,
            seconds / 86_400.0,
            before.number,
            after.number
        );
    }
    Ok(())
}
