//! A table's rows by session, and what they show of how its turns are written.

use std::collections::HashSet;

use ledger::Nanos;
use workload::TraceRow;

use super::blocks;
use crate::groups::{self, Forest};

/// So many later turns must each have room for their history, for the lengths alone to show that they include it.
const TELLING_TURNS: usize = 5;

/// What a row says of its place in a session.
pub(super) struct Link {
    /// A row with none is a session by itself. Where rows name their parents, this is the row's own id.
    pub session: Option<String>,
    pub parent: Option<String>,
    pub turn: Option<u32>,
    pub delay: Option<Nanos>,
    pub has_time: bool,
}

/// The rows of a trace, by session.
pub(super) struct Sessions {
    pub links: Vec<Link>,
    /// The indices of each session's rows, every one after its parent.
    pub members: Vec<Vec<usize>>,
    /// The row that each row follows.
    pub parents: Vec<Option<usize>>,
    /// The rows that name a parent which the file lacks.
    pub orphans: Vec<usize>,
}

impl Sessions {
    /// A session's rows are in the order of their turns if each has its own number, and else of their times unless
    /// `is_in_order`. The error is a row's index and its problem.
    pub fn new(
        links: Vec<Link>,
        rows: &[TraceRow],
        is_in_order: bool,
    ) -> Result<Self, (usize, &'static str)> {
        if links.iter().any(|link| link.parent.as_ref().is_some_and(|id| id != "-1")) {
            let ids: Vec<_> =
                links.iter().map(|link| (link.session.as_deref(), link.parent.as_deref())).collect();
            let mut seen = HashSet::new();
            if let Some(row) = ids.iter().position(|(id, _)| id.is_some() && !seen.insert(id)) {
                return Err((
                    row,
                    "an earlier row has the same id, so a row that names it has two parents. Give each request its own id",
                ));
            }
            let cycle =
                "its parents form a cycle that leads back to it. Give the session's first turn the parent -1";
            let Forest { parents, orphans, trees } = Forest::new(&ids).map_err(|row| (row, cycle))?;
            return Ok(Self { links, members: trees, parents, orphans });
        }
        let mut members = groups::by_key(links.iter().map(|link| link.session.as_deref()).zip(0usize..));
        let mut parents = vec![None; links.len()];
        for own in &mut members {
            if !is_in_order && own.iter().all(|&row| links[row].has_time) {
                own.sort_by_key(|&row| rows[row].at);
            }
            // Numbers that repeat, as when a user begins several conversations under one id, give no order.
            let mut seen = HashSet::new();
            if own.iter().all(|&row| links[row].turn.is_some_and(|turn| seen.insert(turn))) {
                own.sort_by_key(|&row| links[row].turn);
            }
            own.windows(2).for_each(|pair| parents[pair[1]] = Some(pair[0]));
        }
        Ok(Self { links, members, parents, orphans: Vec::new() })
    }

    /// The indices of the parent of each later turn, and of that turn.
    pub fn steps(&self) -> impl Iterator<Item = (usize, usize)> {
        self.parents.iter().enumerate().filter_map(|(row, parent)| Some(((*parent)?, row)))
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

    /// Whether the ids are of what each turn adds, as AIPerf takes them: no turn begins as the one before it does.
    pub fn ids_are_of_additions(&self, rows: &[TraceRow], ids: &[u64]) -> bool {
        let first = |row: usize| blocks::of(&rows[row], ids).first();
        // The id of a prompt's only block changes as that block fills.
        let mut telling = self.steps().filter(|&(before, _)| rows[before].blocks.len() > 1).peekable();
        telling.peek().is_some() && telling.all(|(before, turn)| first(before) != first(turn))
    }

    /// Whether a delay follows its row, as in GenAI-Perf, whose last turns have none. In AIPerf it precedes its row.
    pub fn delays_follow(&self) -> bool {
        let with_delay = |end: fn(&[usize]) -> Option<&usize>| {
            let ends = self.members.iter().filter(|rows| rows.len() > 1).filter_map(|rows| end(rows));
            ends.filter(|&&row| self.links[row].delay > Some(Nanos::ZERO)).count()
        };
        with_delay(<[usize]>::first) > with_delay(<[usize]>::last)
    }
}

/// The tokens that a row and its answer leave in the conversation.
fn held(row: &TraceRow) -> u32 {
    row.input.unwrap_or(0).saturating_add(row.output.unwrap_or(0))
}
