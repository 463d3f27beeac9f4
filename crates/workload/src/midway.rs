//! Starting agents part-way through their sessions, so that a short run is steady from its first second.
//!
//! Agents that have worked for hours are spread evenly over the time that all sessions take: more are in long sessions
//! than in short ones, and most are waiting. The first agents of a run are placed so.

use ledger::Nanos;
use rand::RngExt;
use rand_chacha::ChaCha8Rng;

use crate::plan::{due_times, select};
use crate::{Turn, Wait};

/// A longer wait counts as this long, so that no agent sleeps through the run.
const LONGEST_WAIT: Nanos = Nanos::from_secs(60);
/// The speed of an ordinary server. It only weighs the time that replies take against the waits.
const USUAL_TTFT: Nanos = Nanos::from_millis(500);
const USUAL_TPOT: Nanos = Nanos::from_millis(20);

/// Where one of the first agents starts.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Start {
    /// The place of its session among those that are played.
    pub session: usize,
    /// How many other agents start in the same session before it.
    pub copy: u64,
    /// The share of the session's time that has passed.
    pub passed: f64,
}

/// A session, cut at an instant.
pub(crate) struct Cut {
    /// The turns that were sent before it, by their place, in order of time. There is at least one.
    pub past: Vec<usize>,
    /// The rest. Those that wait for no other have what is left of their wait.
    pub rest: Vec<Turn>,
}

/// The time from a session's first request to its last, on an ordinary server.
pub(crate) fn length(turns: &[Turn]) -> Nanos {
    let times = timeline(turns);
    times.iter().max().map_or(Nanos::ZERO, |&last| last - times[0])
}

/// Gives each agent an instant in its own equal part of all the sessions' time. None if they take no time.
pub(crate) fn spread(lengths: &[Nanos], agents: usize, random: &mut ChaCha8Rng) -> Vec<Start> {
    let total: f64 = lengths.iter().map(|length| length.secs()).sum();
    let mut instants =
        (0..agents).map(|agent| (agent as f64 + random.random::<f64>()) / agents as f64 * total).peekable();
    let (mut starts, mut begin) = (Vec::new(), 0.0);
    for (session, length) in lengths.iter().map(|length| length.secs()).enumerate() {
        let inside = std::iter::from_fn(|| instants.next_if(|&at| at < begin + length));
        starts.extend((0..).zip(inside).map(|(copy, at)| Start {
            session,
            copy,
            passed: (at - begin) / length,
        }));
        begin += length;
    }
    starts
}

/// Cuts a session after a share of its time. `None` if nothing would be left.
pub(crate) fn cut(turns: &[Turn], passed: f64) -> Option<Cut> {
    let times = timeline(turns);
    let now = times[0] + length(turns).scaled(passed);
    let mut order: Vec<_> = (0..turns.len()).collect();
    order.sort_by_key(|&place| times[place]);
    let (past, future) = order.split_at(order.partition_point(|&place| times[place] <= now));
    let mut rest = select(turns, future);
    for (turn, &place) in rest.iter_mut().zip(future).filter(|(turn, _)| turn.after.is_empty()) {
        // No reply is in flight yet, so the agents that would await one are spread over the wait that follows it.
        let since =
            turns[place].after.iter().map(|&earlier| times[earlier as usize]).max().unwrap_or(times[0]);
        let left = (times[place] - now).secs() / (times[place] - since).secs();
        turn.wait = Wait::AfterReply(turn.wait.length().min(LONGEST_WAIT).scaled(left));
    }
    (!rest.is_empty()).then(|| Cut { past: past.into(), rest })
}

/// When each turn would be due on an ordinary server.
fn timeline(turns: &[Turn]) -> Vec<Nanos> {
    let capped = turns.iter().cloned().map(|mut turn| {
        turn.change_wait(|wait| wait.min(LONGEST_WAIT));
        turn
    });
    due_times(capped, |turn| USUAL_TTFT + USUAL_TPOT.scaled(turn.output.into()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::session::tests::{s, turns};

    #[test]
    fn a_session_three_times_as_long_gets_three_times_the_agents() {
        let starts = spread(&[s(10), s(0), s(30)], 400, &mut crate::seeded(0, ""));
        let count = |session| starts.iter().filter(|start| start.session == session).count();
        assert_eq!([count(0), count(1), count(2)], [100, 0, 300]);
        assert_eq!(starts[399].copy, 299);
        let early = starts.iter().filter(|start| start.passed < 0.5).count();
        assert_eq!(early, 200);
        assert!(spread(&[s(0)], 4, &mut crate::seeded(0, "")).is_empty());
    }

    /// Each reply takes a second, so the turns are due at 0, 5, 3, 14 and 20 s. At 4 s, a fifth of one gap is left, and
    /// ten elevenths of another.
    #[test]
    fn a_cut_leaves_each_agent_the_rest_of_its_wait() {
        let all = turns(&[(&[], 0), (&[0], 4), (&[0], 2), (&[2], 10), (&[1, 3], 5)]);
        let Cut { past, rest } = cut(&all, 0.2).unwrap();
        assert_eq!(past, [0, 2]);
        let rest: Vec<_> =
            rest.into_iter().map(|turn| (turn.step, turn.after, turn.wait.length().secs())).collect();
        assert_eq!(rest, [(1, vec![], 0.8), (3, vec![], 9.090909091), (4, vec![0, 1], 5.0)]);
    }

    #[test]
    fn no_agent_starts_with_a_wait_of_hours() {
        let all = turns(&[(&[], 0), (&[0], 7200)]);
        assert_eq!(length(&all), s(61));
        assert_eq!(cut(&all, 0.0).unwrap().rest[0].wait.length(), s(60));
    }
}
