//! A trace's rows as conversations, where a turn is sent after the answer before it and has no time of its own.

use std::collections::HashMap;

use ledger::Nanos;
use workload::TraceRow;

/// So many later turns must each have room for their history, for the lengths alone to show that they include it.
const TELLING_TURNS: usize = 5;

/// What a row says of its place in a session.
pub(super) struct Link {
    /// A row with none is a session by itself.
    pub session: Option<String>,
    pub turn: Option<u32>,
    pub delay: Option<Nanos>,
    pub has_time: bool,
}

/// The rows of a trace, by session.
pub(super) struct Sessions {
    links: Vec<Link>,
    /// The indices of each session's rows, in the order of its turns.
    members: Vec<Vec<usize>>,
}

/// Sessions in the form that a [`workload::Trace`] holds.
#[derive(Default)]
pub(super) struct Conversations {
    pub openings: Vec<TraceRow>,
    pub turns: Vec<TraceRow>,
    /// The turns whose recorded prompt is shorter than their history.
    pub shrunk: u64,
}

impl Sessions {
    pub fn new(links: Vec<Link>) -> Self {
        let (mut places, mut members) = (HashMap::new(), Vec::<Vec<usize>>::new());
        for (index, link) in links.iter().enumerate() {
            let new = members.len();
            let place = link.session.as_deref().map_or(new, |id| *places.entry(id).or_insert(new));
            if place == new {
                members.push(Vec::new());
            }
            members[place].push(index);
        }
        for rows in members.iter_mut().filter(|rows| rows.iter().all(|&row| links[row].turn.is_some())) {
            rows.sort_by_key(|&row| links[row].turn);
        }
        Self { links, members }
    }

    /// The indices of each later turn and of the turn before it.
    fn steps(&self) -> impl Iterator<Item = (usize, usize)> {
        self.members.iter().flat_map(|rows| rows.windows(2).map(|pair| (pair[0], pair[1])))
    }

    /// The first row that opens a session and has no time.
    pub fn untimed_opening(&self) -> Option<usize> {
        self.members.iter().map(|rows| rows[0]).find(|&row| !self.links[row].has_time)
    }

    pub fn has_untimed_turns(&self) -> bool {
        self.steps().any(|(_, turn)| !self.links[turn].has_time)
    }

    /// Whether any later turn has a time that is not merely its session's.
    pub fn has_timed_turns(&self, rows: &[TraceRow]) -> bool {
        self.steps().any(|(before, turn)| self.links[turn].has_time && rows[turn].at != rows[before].at)
    }

    pub fn has_turns(&self) -> bool {
        self.steps().next().is_some()
    }

    /// Whether the lengths show that each input includes its history.
    pub fn inputs_hold_history(&self, rows: &[TraceRow]) -> bool {
        let has_room = |(before, turn): (usize, usize)| rows[turn].input > Some(held(&rows[before]));
        self.steps().count() >= TELLING_TURNS && self.steps().all(has_room)
    }

    /// Whether a delay follows its row, as in GenAI-Perf, whose last turns have none. In AIPerf it precedes its row.
    pub fn delays_follow(&self) -> bool {
        let with_delay = |end: fn(&[usize]) -> Option<&usize>| {
            let ends = self.members.iter().filter(|rows| rows.len() > 1).filter_map(|rows| end(rows));
            ends.filter(|&&row| self.links[row].delay > Some(Nanos::ZERO)).count()
        };
        with_delay(<[usize]>::first) > with_delay(<[usize]>::last)
    }

    pub fn conversations(
        &self,
        rows: &[TraceRow],
        holds_history: bool,
        delays_follow: bool,
    ) -> Conversations {
        let mut all = Conversations::default();
        for members in &self.members {
            let first = all.turns.len() as u32;
            let mut history = held(&rows[members[0]]);
            for pair in members.windows(2) {
                let mut turn = rows[pair[1]].clone();
                turn.at = self.links[pair[usize::from(!delays_follow)]].delay.unwrap_or_default();
                if holds_history && let Some(whole) = turn.input {
                    // A reply loses a few tokens when it is sent back, which is no reset.
                    all.shrunk += u64::from(whole < history - history / 10);
                    turn.input = Some(whole.saturating_sub(history).max(1));
                }
                history = history.saturating_add(held(&turn));
                all.turns.push(turn);
            }
            all.openings.push(TraceRow { turns: first..all.turns.len() as u32, ..rows[members[0]].clone() });
        }
        all
    }
}

/// The tokens that a row and its answer leave in the conversation.
fn held(row: &TraceRow) -> u32 {
    row.input.unwrap_or(0).saturating_add(row.output.unwrap_or(0))
}
