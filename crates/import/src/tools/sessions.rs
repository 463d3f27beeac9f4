//! The sessions of a tool's log.

use std::collections::{HashMap, HashSet};

use ledger::SessionLink;

use super::Draft;

/// The number of each subagent, from 1, by its name.
#[derive(Default)]
pub(super) struct Agents(HashMap<String, u32>);

impl Draft {
    /// Puts the request that was added last into a session, if the log names one.
    pub(super) fn join_session(&mut self, id: Option<String>, subagent: Option<String>) {
        let (Some(id), Some(task)) = (id, self.tasks.last_mut()) else { return };
        let next = self.agents.0.len() as u32 + 1;
        let agent = subagent.map_or(0, |name| *self.agents.0.entry(name).or_insert(next));
        task.origin.session = Some(Box::new(SessionLink { id, agent, ..SessionLink::default() }));
    }

    /// Tools give an id to every request, so a log has sessions only if some id repeats. A request whose session is
    /// then unknown is one by itself, so that it stays in the denominator.
    pub(super) fn settle_sessions(&mut self) {
        let mut seen = HashSet::new();
        let mut ids = self.tasks.iter().filter_map(|task| task.origin.session.as_ref());
        let has_sessions = ids.any(|session| !seen.insert(&session.id));
        for task in &mut self.tasks {
            if has_sessions {
                task.origin.session.get_or_insert_with(|| Box::new(SessionLink::alone(&task.id)));
            } else {
                (task.origin.session, task.origin.turn) = (None, None);
            }
        }
    }
}
