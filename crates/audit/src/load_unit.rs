//! What the load levels of a sweep or a search count, and how they are named.

use ledger::{Axis, Workload};
use words::{Text, agents, fragment, list, study as say};

/// The unit of a sweep's or a search's load.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LoadUnit {
    Concurrency,
    Agents,
    RequestRate,
    ConversationRate,
    SessionRate,
    InputTokens,
}

impl LoadUnit {
    pub(crate) fn of(axis: Axis, workload: Option<&Workload>) -> Self {
        let has_agents = workload.is_some_and(Workload::plays_sessions);
        let has_turns = workload.is_some_and(|it| it.classes.iter().any(|class| class.turns.is_some()));
        match axis {
            Axis::Concurrency if has_agents => Self::Agents,
            Axis::Concurrency => Self::Concurrency,
            Axis::Rate if has_agents => Self::SessionRate,
            Axis::Rate if has_turns => Self::ConversationRate,
            Axis::Rate => Self::RequestRate,
            Axis::InputTokens => Self::InputTokens,
        }
    }

    /// The heading of a column or an axis of loads.
    pub fn heading(self) -> Text {
        match self {
            Self::Concurrency => say::concurrency(),
            Self::Agents => say::agents(),
            Self::RequestRate => say::rate(),
            Self::ConversationRate => say::conversation_rate(),
            Self::SessionRate => say::session_rate(),
            Self::InputTokens => say::input_length(),
        }
    }

    /// One load level with its unit, as in "concurrency 4".
    pub fn at(self, load: f64) -> Text {
        self.name([load])
    }

    /// Load levels with their unit, as in "concurrency 4, 8". It is empty if there are none.
    pub fn name(self, loads: impl IntoIterator<Item = f64>) -> Text {
        let loads = list(loads.into_iter().map(|load| load.to_string()));
        match self {
            _ if loads.is_empty() => loads,
            Self::Concurrency => fragment::concurrency(loads),
            Self::Agents if loads == Text::plain("1") => agents::one_agent(),
            Self::Agents => say::so_many_agents(loads),
            Self::RequestRate => fragment::request_rate(loads),
            Self::ConversationRate => fragment::conversation_rate(loads),
            Self::SessionRate => say::so_many_sessions(loads),
            Self::InputTokens => fragment::input_length(loads),
        }
    }
}
