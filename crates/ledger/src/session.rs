//! A request's place in its session: one conversation, or one agent's job with its subagents.

use serde::{Deserialize, Serialize};

use crate::record::is_default;

/// Where a request stands in its session. Requests of one session refer to each other by their steps.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct SessionLink {
    /// The same for every request of the session. Each replay of a recorded session has its own.
    pub id: String,
    /// Its number among the session's requests, subagents' included, from 1. Another tool's log has none, and there
    /// the times show which request waited for which.
    #[serde(skip_serializing_if = "is_default")]
    pub step: Option<u32>,
    /// How many requests the whole session has, sent or not. With `step`, it shows a session that was cut short.
    #[serde(skip_serializing_if = "is_default")]
    pub steps: Option<u32>,
    /// The main agent is 0, and its subagents count from 1.
    #[serde(skip_serializing_if = "is_default")]
    pub agent: u32,
    /// In a subagent, the step whose reply launched it.
    #[serde(skip_serializing_if = "is_default")]
    pub parent: Option<u32>,
    /// The steps that had to end before it was due.
    #[serde(skip_serializing_if = "is_default")]
    pub after: Vec<u32>,
    /// `None` if the records do not say.
    #[serde(skip_serializing_if = "is_default")]
    pub trigger: Option<Trigger>,
}

/// What a request of a session answers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Trigger {
    /// A person's message, which begins a turnaround.
    Person,
    /// A tool's or a subagent's result, or the task that a subagent was given.
    Tool,
}

impl SessionLink {
    /// A turn, from 1, of a conversation in which a person writes each message.
    pub fn turn(id: String, turn: u32, turns: Option<u32>) -> Self {
        let after = if turn > 1 { vec![turn - 1] } else { Vec::new() };
        Self { id, step: Some(turn), steps: turns, after, trigger: Some(Trigger::Person), ..Self::default() }
    }

    /// A request that is a session by itself. The brackets keep its id apart from those of other sessions.
    pub fn alone(task: &str) -> Self {
        Self { id: format!("({task})"), ..Self::default() }
    }

    /// For a ledger that records only turns. There, `t7.2` is the second turn of `t7`, and `~2` after either
    /// marks the requests of a shard's second execution.
    pub(crate) fn from_task_id(task: &str, turn: u32) -> Self {
        Self::turn(task.replacen(&format!(".{turn}"), "", 1), turn, None)
    }
}
