//! A session in progress: which of its requests become due as others end. It reads no clock.

use std::sync::{Mutex, PoisonError};

use ledger::Nanos;

use crate::{Plan, Turn};

/// A session that is being played. Its subagents' requests may end on different threads.
pub struct Session {
    /// Its number in the whole run.
    pub index: u64,
    pub plan: Plan,
    /// When each turn was due and when it ended, once it has.
    times: Mutex<Vec<Option<[Nanos; 2]>>>,
}

/// What follows the end of a request.
#[derive(Debug, PartialEq)]
pub enum Next {
    /// These turns, each with the time at which it is due. There are none while a join waits for other requests.
    Turns(Vec<(u32, Nanos)>),
    SessionEnds,
}

impl Session {
    pub fn new(index: u64, plan: Plan) -> Self {
        Self { index, times: Mutex::new(vec![None; plan.turns.len()]), plan }
    }

    /// The other turns that wait for no request, each with the time at which it is due.
    pub fn beside_first(&self, first_due: Nanos) -> impl Iterator<Item = (u32, Nanos)> {
        let start = first_due - self.plan.turns[0].wait.length();
        let others = self.turns().skip(1).filter(|(_, turn)| turn.after.is_empty());
        others.map(move |(place, turn)| (place, first_due.max(start + turn.wait.length())))
    }

    /// A request has ended, well or badly. A failure cancels nothing, so that no request leaves a denominator.
    pub fn end(&self, ended: u32, due: Nanos, at: Nanos) -> Next {
        let mut times = self.times.lock().unwrap_or_else(PoisonError::into_inner);
        times[ended as usize] = Some([due, at]);
        if times.iter().rev().all(Option::is_some) {
            return Next::SessionEnds;
        }
        let is_free = |turn: &Turn| {
            turn.after.contains(&ended) && turn.after.iter().all(|&other| times[other as usize].is_some())
        };
        let due = |turn: &Turn| turn.due(at, |other| times[other as usize].unwrap_or_default());
        let free = self.turns().skip(ended as usize).filter(|(_, turn)| is_free(turn));
        Next::Turns(free.map(|(place, turn)| (place, due(turn))).collect())
    }

    /// The turns whose prompts are to be made once this one is sent, or else once it is answered.
    pub fn children(&self, parent: u32, is_answered: bool) -> impl Iterator<Item = u32> {
        let is_child = move |turn: &Turn| {
            turn.after.first().copied().unwrap_or(0) == parent && turn.needs_reply() == is_answered
        };
        self.turns().skip(parent as usize + 1).filter(move |(_, turn)| is_child(turn)).map(|(place, _)| place)
    }

    fn turns(&self) -> impl Iterator<Item = (u32, &Turn)> {
        (0..).zip(&self.plan.turns)
    }
}

#[cfg(test)]
pub(crate) mod tests {
    use super::*;
    use crate::Wait;
    use crate::plan::select;

    pub const fn s(seconds: i64) -> Nanos {
        Nanos::from_secs(seconds)
    }

    /// Turns that each wait for these others, and then for so many seconds.
    pub fn turns(waits: &[(&[u32], i64)]) -> Vec<Turn> {
        let turn = |(step, &(after, seconds)): (u32, &(&[u32], i64))| Turn {
            step,
            input: 100,
            appended: None,
            output: 25,
            after: after.into(),
            wait: Wait::AfterReply(s(seconds)),
        };
        (0..).zip(waits).map(turn).collect()
    }

    fn session(turns: Vec<Turn>) -> Session {
        Session::new(0, Plan { turns, ..Plan::default() })
    }

    #[test]
    fn subagents_start_together_and_the_join_waits_for_the_slower() {
        let session = session(turns(&[(&[], 0), (&[0], 1), (&[0], 2), (&[0, 1, 2], 5)]));
        assert_eq!(session.end(0, s(0), s(10)), Next::Turns(vec![(1, s(11)), (2, s(12))]));
        // The slower one's end is read first, as it may be on another thread.
        assert_eq!(session.end(1, s(11), s(30)), Next::Turns(vec![]));
        assert_eq!(session.end(2, s(12), s(20)), Next::Turns(vec![(3, s(35))]));
        assert_eq!(session.end(3, s(35), s(40)), Next::SessionEnds);
    }

    #[test]
    fn a_session_lasts_until_a_subagent_that_is_never_joined_has_ended() {
        let session = session(turns(&[(&[], 0), (&[0], 0), (&[0], 0)]));
        session.end(0, s(0), s(1));
        assert_eq!(session.end(2, s(1), s(2)), Next::Turns(vec![]));
        assert_eq!(session.end(1, s(1), s(9)), Next::SessionEnds);
    }

    #[test]
    fn a_recorded_send_time_is_kept_unless_the_reply_comes_later() {
        for (ended, due) in [(3, 11), (15, 15)] {
            let mut turns = turns(&[(&[], 0), (&[0], 0)]);
            turns[1].wait = Wait::AfterSend(s(10));
            assert_eq!(session(turns).end(0, s(1), s(ended)), Next::Turns(vec![(1, s(due))]));
        }
    }

    #[test]
    fn turns_that_wait_for_nothing_count_from_the_start() {
        let session = session(turns(&[(&[], 2), (&[0], 1), (&[], 7)]));
        assert_eq!(session.beside_first(s(100)).collect::<Vec<_>>(), [(2, s(105))]);
        assert_eq!(session.children(0, false).collect::<Vec<_>>(), [1, 2]);
    }

    #[test]
    fn a_turn_that_is_left_out_hands_on_what_it_waited_for() {
        let all = turns(&[(&[], 0), (&[0], 1), (&[0], 2), (&[1, 2], 3), (&[3], 4)]);
        let kept: Vec<_> = select(&all, &[0, 2, 4]).into_iter().map(|it| (it.step, it.after)).collect();
        assert_eq!(kept, [(0, vec![]), (2, vec![0]), (4, vec![0, 1])]);
    }
}
