//! The columns that put a table's rows into sessions.

use std::collections::{HashMap, HashSet};

use ledger::{InputTokens, SessionLink, Task, Trigger};

use crate::rows::{Sparse, Texts};
use crate::table::{Cells, Column, Header, Row, look_up};
use crate::{Error, Result};

const TRIGGERS: &[(Trigger, &str)] = &[
    (Trigger::Person, "person user human usermessage userinput userprompt 用户 人"),
    (Trigger::Tool, "tool tools toolresult toolcall function agent subagent assistant 工具 智能体"),
];
/// What a column of agents calls the main one.
const MAIN_AGENT: &[((), &str)] = &[((), "0 main root default primary parent 主智能体")];

/// The columns of a table that has sessions, and what its rows hold in them.
#[derive(Default)]
pub(crate) struct SessionRows {
    columns: Columns,
    session_names: Names,
    agent_names: Names,
    /// The parent of each session that is a subagent's or a continuation, and otherwise the session itself.
    parents: Vec<u32>,
    /// The roots at which a cycle of parents closed.
    cycles: HashSet<u32>,
    sessions: Sparse<u32>,
    agents: Sparse<u32>,
    turns: Sparse<u32>,
    steps: Sparse<u32>,
    lengths: Sparse<u32>,
    triggers: Vec<Option<Trigger>>,
    after: Texts,
    ideal: Sparse<u32>,
    /// Some row names a session, or another row as its parent.
    has_sessions: bool,
}

#[derive(Default)]
struct Columns {
    /// A row's own id, if rows name each other as parents and have no session.
    session: Option<Column>,
    parent: Option<Column>,
    /// `session` is the rows' ids.
    is_tree: bool,
    agent: Option<Column>,
    turn: Option<Column>,
    step: Option<Column>,
    length: Option<Column>,
    after: Option<Column>,
    trigger: Option<Column>,
    ideal: Option<Column>,
}

/// Numbers names from 0, as they first appear.
#[derive(Default)]
struct Names {
    numbers: HashMap<Box<str>, u32>,
    names: Texts,
}

impl Names {
    /// `None` if there is no room.
    fn number(&mut self, name: &str) -> Option<u32> {
        if let Some(&number) = self.numbers.get(name) {
            return Some(number);
        }
        let number = self.numbers.len();
        self.names.set(number, Some(name))?;
        self.numbers.insert(name.into(), number as u32);
        Some(number as u32)
    }
}

impl SessionRows {
    /// `None` if the table has no column of sessions, parents or ideal hits.
    pub fn find(header: &Header) -> Option<Self> {
        let (session, parent, is_tree) = match (header.get("session_id"), header.get("parent_id")) {
            (None, Some(parent)) => (header.get("task_id"), Some(parent), true),
            (session, _) => (session, header.get("parent_session_id"), false),
        };
        let ideal = header.get("ideal_cached_tokens");
        session.or(ideal)?;
        let columns = Columns {
            session,
            parent,
            is_tree,
            agent: header.get("agent"),
            turn: header.get("turn"),
            step: header.get("session_step"),
            length: header.get("session_steps"),
            after: header.get("after_steps"),
            trigger: header.get("trigger"),
            ideal,
        };
        Some(Self { columns, ..Self::default() })
    }

    /// Reads the row that has the index `at`.
    pub fn read(&mut self, at: usize, row: &Row, cells: &Cells) -> Result<()> {
        let too_large = || Error::new(&cells.file, "it has more than 4 GiB of session ids. Split it");
        self.ideal.set(at, cells.count(row, self.columns.ideal)?);
        let Some(name) = row.text(self.columns.session) else { return Ok(()) };
        let session = self.session(name).ok_or_else(too_large)?;
        self.sessions.set(at, Some(session));
        // -1 stands for no parent.
        if let Some(parent) = row.text(self.columns.parent).filter(|&parent| parent != "-1") {
            let parent = self.session(parent).ok_or_else(too_large)?;
            let (own_root, parent_root) = (self.root(session), self.root(parent));
            if parent_root == session && parent != session {
                self.cycles.insert(session);
            }
            self.parents[own_root as usize] = parent_root;
        }
        if let Some(name) = row.text(self.columns.agent).filter(|name| look_up(MAIN_AGENT, name).is_none()) {
            self.agents.set(at, Some(self.agent_names.number(name).ok_or_else(too_large)? + 1));
        }
        // A turn that is no number marks nothing, and changes no request's result.
        self.turns.set(at, cells.count(row, self.columns.turn).ok().flatten());
        self.steps.set(at, cells.count(row, self.columns.step)?);
        self.lengths.set(at, cells.count(row, self.columns.length)?);
        let after = row.text(self.columns.after);
        if let Some((column, steps)) = self.columns.after.zip(after)
            && steps.split_whitespace().any(|step| step.parse::<u32>().is_err())
        {
            return Err(cells.error(row, column, "is not a list of steps. Write their numbers, as in `3 7`"));
        }
        self.after.set(at, after).ok_or_else(too_large)?;
        if let Some(trigger) = row.text(self.columns.trigger).and_then(|word| look_up(TRIGGERS, word)) {
            self.triggers.resize(at, None);
            self.triggers.push(Some(trigger));
        }
        Ok(())
    }

    fn session(&mut self, name: &str) -> Option<u32> {
        let number = self.session_names.number(name)?;
        if number as usize == self.parents.len() {
            self.parents.push(number);
        }
        Some(number)
    }

    /// Only roots are ever joined, so parents that form a cycle are simply one session.
    fn root(&mut self, mut session: u32) -> u32 {
        while self.parents[session as usize] != session {
            let grandparent = self.parents[self.parents[session as usize] as usize];
            self.parents[session as usize] = grandparent;
            session = grandparent;
        }
        session
    }

    /// Ends the reading. Ids of parents make sessions only if some row is another's parent, since a tracing system's
    /// name spans that are no requests.
    pub fn finish(&mut self, rows: usize) {
        // A cycle has no top, so the first of it to be named is taken as the main agent's.
        for session in 0..self.parents.len() as u32 {
            let root = self.root(session);
            if self.cycles.remove(&root) {
                (self.parents[root as usize], self.parents[session as usize]) = (session, session);
            }
        }
        let mut has_row = vec![false; self.parents.len()];
        (0..rows).filter_map(|at| self.sessions.get(at)).for_each(|session| has_row[session as usize] = true);
        for session in 0..self.parents.len() {
            let root = self.root(session as u32) as usize;
            self.parents[session] = root as u32;
            self.has_sessions |=
                has_row[session] && (!self.columns.is_tree || root != session && has_row[root]);
        }
        self.session_names.numbers = HashMap::new();
    }

    /// Gives a request the session of its first row. A row that names none is a session by itself.
    pub fn describe(&self, at: usize, task: &mut Task) {
        task.origin.ideal_cached_tokens = self.ideal.get(at).map(InputTokens);
        if !self.has_sessions {
            return;
        }
        task.origin.turn = self.turns.get(at);
        let link = task.origin.session.get_or_insert_default();
        let Some(session) = self.sessions.get(at) else {
            **link = SessionLink::alone(&task.id);
            return;
        };
        let root = self.parents[session as usize];
        self.session_names.names.get(root as usize).clone_into(&mut link.id);
        let is_subagent = root != session && !self.columns.is_tree;
        let subagent = is_subagent.then(|| self.agent_names.numbers.len() as u32 + 1 + session);
        link.agent = self.agents.get(at).or(subagent).unwrap_or(0);
        (link.step, link.steps) = (self.steps.get(at), self.lengths.get(at));
        link.after.clear();
        link.after.extend(self.after.get(at).split_whitespace().filter_map(|step| step.parse::<u32>().ok()));
        link.trigger = self.triggers.get(at).copied().flatten();
    }
}
