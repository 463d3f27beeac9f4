//! Which recorded session each of a run's sessions plays, and from where.

use std::sync::Arc;

use ledger::{Nanos, SourceFile, TaskKind};
use sha2::{Digest, Sha256};

use crate::midway::{self, Cut, Start};
use crate::{
    Class, Plan, Prompt, Replay, Script, Scripts, Trace, TraceRow, Traffic, Turn, Wait, agent_preset, seeded,
};

impl Trace {
    /// Sessions as arrivals: a row for each, whose number is the session's, with its start and its first lengths.
    pub fn of_sessions(file: SourceFile, scripts: Arc<Scripts>) -> Self {
        let row = |(number, script): (u32, &Script)| TraceRow {
            number,
            at: script.start.unwrap_or_default(),
            input: Some(script.steps[0].input).filter(|&input| input > 0),
            output: script.steps[0].output,
            ..TraceRow::default()
        };
        Self {
            rows: (1..).zip(&scripts.sessions).map(row).collect(),
            is_timed: scripts.sessions.iter().all(|script| script.start.is_some()),
            blocks: Vec::new(),
            block_tokens: 0,
            scripts: Some(scripts),
            session_of_row: Vec::new(),
            file,
        }
    }

    /// The sessions of `--preset agent`. They are identified by the context that they were fitted to.
    pub fn of_agent_preset(seed: u64, context: Option<u32>) -> Self {
        let digest = Sha256::digest(format!("agent preset {context:?}"));
        let sha256 = digest.iter().map(|byte| format!("{byte:02x}")).collect();
        let file = SourceFile { path: "--preset agent".into(), sha256, tasks_sha256: None, rows: 0 };
        Self::of_sessions(file, agent_preset(seed, context).into())
    }
}

impl Scripts {
    /// Whether any prompt is as it was recorded, and not made of the server's replies.
    pub fn has_own_prefixes(&self) -> bool {
        self.steps().any(|step| !matches!(step.prompt, Prompt::Appended { .. }))
    }
}

impl TraceRow {
    /// The index of its session, in a trace that [`Trace::of_sessions`] made.
    pub fn script(&self) -> usize {
        self.number as usize - 1
    }
}

impl Traffic {
    pub fn plays_scripts(&self) -> bool {
        self.classes.iter().any(|class| class.sessions.is_some())
    }

    /// How many of the first sessions it takes to play each recorded one. 0 if there are none.
    pub fn one_pass(&self) -> u64 {
        let reach = |(at, class): (usize, &Class)| {
            let share = if self.trace.is_some() { 1.0 } else { self.share(at) };
            Some((class.sessions.as_ref()?.rows.len() as f64 / share) as u64)
        };
        self.classes.iter().enumerate().filter_map(reach).max().unwrap_or(0)
    }

    /// The recorded session that a plan plays, if any.
    pub fn script(&self, plan: &Plan) -> Option<&Script> {
        Some(&self.classes[plan.class].scripts()?.sessions[plan.replay?.script])
    }

    /// The id of a session in the ledger. The requests that warm an agent's cache have the agent's.
    pub fn session_id(&self, index: u64, plan: &Plan) -> String {
        let letter = if self.kind == TaskKind::Load || plan.replay.is_some() { 't' } else { 'w' };
        self.row_label(index).map_or_else(|| format!("{letter}{index}"), |session| format!("s{session}"))
    }

    /// The session that a table names for a request which is sent at its own time.
    pub fn row_label(&self, index: u64) -> Option<u32> {
        let trace =
            self.trace.as_ref().filter(|it| self.kind == TaskKind::Load && !it.session_of_row.is_empty())?;
        let row = &trace.rows[(index % trace.rows.len() as u64) as usize];
        trace.session_of_row.get(row.number as usize).copied().filter(|_| !self.has_turns())
    }

    /// Starts the first `agents` sessions part-way through. One that carries live replies has to start at its beginning.
    pub fn start_midway(&mut self, agents: u32) {
        let mut starts = vec![None; agents as usize];
        for (number, class) in self.classes.iter().enumerate() {
            let (Some(sessions), Some(scripts)) = (&class.sessions, class.scripts()) else { continue };
            if scripts.steps().any(|step| matches!(step.prompt, Prompt::Appended { .. })) {
                continue;
            }
            let lengths = (0..).zip(&sessions.rows).map(|(index, row)| {
                let replay = Replay { script: row.script(), pass: 0 };
                midway::length(&self.whole_plan(index, (number, 0), Some(replay), false).turns)
            });
            let own: Vec<_> =
                (0..agents.into()).filter(|index| self.class_of(self.first + index).0 == number).collect();
            let mut random = seeded(self.seed, &format!("starts {number}"));
            for (&index, start) in
                own.iter().zip(midway::spread(&lengths.collect::<Vec<_>>(), own.len(), &mut random))
            {
                starts[index as usize] = Some(start);
            }
        }
        if starts.iter().any(Option::is_some) {
            self.starts = starts.into();
        }
    }

    /// How many of the first sessions are those of agents that start part-way.
    pub fn midway(&self) -> u64 {
        self.starts.len() as u64
    }

    pub(crate) fn start_of(&self, index: u64) -> Option<Start> {
        *self.starts.get(index as usize)?
    }

    /// Sessions are played in turn, pass after pass. `ordinal` is this one's number within its class.
    pub(crate) fn replay_of(&self, index: u64, (class, ordinal): (usize, u64)) -> Option<Replay> {
        let rows = &self.classes[class].sessions.as_ref()?.rows;
        if let Some(Start { session, copy, .. }) = self.start_of(index) {
            return Some(Replay { script: rows[session].script(), pass: copy });
        }
        let (number, count) = (if self.trace.is_some() { index } else { ordinal }, rows.len() as u64);
        Some(Replay {
            script: rows[(number % count) as usize].script(),
            pass: self.midway() + number / count,
        })
    }

    /// What is left of a session that starts part-way. In warm-up, the requests that fill its cache instead: the latest
    /// of each of its agents that goes on, one after another and for one token each.
    pub(crate) fn turns_from(&self, plan: &Plan, start: Start) -> Option<Vec<Turn>> {
        let Cut { past, rest } = midway::cut(&plan.turns, start.passed)?;
        if self.kind == TaskKind::Load {
            return Some(rest);
        }
        let steps = &self.script(plan)?.steps;
        let agent = |turn: &Turn| steps[turn.step as usize].agent;
        let mut agents: Vec<_> = rest.iter().map(agent).chain([0]).collect();
        agents.sort_unstable();
        agents.dedup();
        let sent = || past.iter().rev().map(|&place| &plan.turns[place]);
        let latest = agents.into_iter().filter_map(|one| sent().find(|turn| agent(turn) == one));
        let warming = (0u32..).zip(latest).map(|(place, turn)| Turn {
            output: 1,
            after: place.checked_sub(1).into_iter().collect(),
            wait: Wait::AfterReply(Nanos::ZERO),
            ..turn.clone()
        });
        Some(warming.collect::<Vec<_>>()).filter(|turns| !turns.is_empty())
    }
}
