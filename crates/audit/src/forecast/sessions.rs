//! The sessions that a run would play, as `--dry-run` describes them.

use std::collections::{HashMap, HashSet};

use ledger::Nanos;
use serde::Serialize;

use crate::Lengths;
use crate::histogram::Histogram;

/// What sessions of several requests are like. The counts are of the sessions that were looked at.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct SessionShape {
    pub sessions: u64,
    pub subagents: u64,
    pub subagent_requests: u64,
    /// The requests that keep under half of their agent's previous prompt.
    pub resets: u64,
    /// The later requests that follow a person's message, and those that follow a tool's result.
    pub after_person: u64,
    pub after_tool: u64,
    /// A session's requests, with those of its subagents.
    pub requests: Lengths,
    pub first_input: Lengths,
    /// How much longer a prompt is than its agent's previous one, resets apart.
    pub growth: Lengths,
    pub think_ms: Lengths,
    pub tool_ms: Lengths,
}

/// A request as its session has it.
#[derive(Clone, Copy)]
pub struct PlannedRequest {
    /// 0 is the main agent.
    pub agent: u32,
    pub input: u32,
    /// The part of `input` that an ideal cache would serve, if anything says.
    pub ideal_cached: Option<u32>,
    pub wait: Nanos,
    pub is_from_person: bool,
    pub is_reset: bool,
    /// Its reply was recorded as empty, and the least that a request can ask for is one token.
    pub has_empty_reply: bool,
}

/// Collects a [`SessionShape`], and the ideal cache's hits.
#[derive(Default)]
pub(super) struct SessionTally {
    pub count: u64,
    pub empty_replies: u64,
    labels: HashSet<u32>,
    input: u64,
    ideal_cached: Option<u64>,
    subagents: u64,
    subagent_requests: u64,
    resets: u64,
    requests: Histogram,
    first_input: Histogram,
    growth: Histogram,
    think_ms: Histogram,
    tool_ms: Histogram,
}

impl SessionTally {
    pub fn add(&mut self, session: &[PlannedRequest], label: Option<u32>) {
        self.count += u64::from(label.is_none_or(|label| self.labels.insert(label)));
        self.requests.add(session.len() as u32);
        session.iter().take(1).for_each(|first| self.first_input.add(first.input));
        let mut latest = HashMap::new();
        for request in session {
            self.input += u64::from(request.input);
            if let Some(cached) = request.ideal_cached {
                *self.ideal_cached.get_or_insert(0) += u64::from(cached);
            }
            self.empty_replies += u64::from(request.has_empty_reply);
            self.subagent_requests += u64::from(request.agent > 0);
            let Some(previous) = latest.insert(request.agent, request.input) else {
                self.subagents += u64::from(request.agent > 0);
                continue;
            };
            if request.is_reset {
                self.resets += 1;
            } else {
                self.growth.add(request.input.saturating_sub(previous));
            }
            let waits = if request.is_from_person { &mut self.think_ms } else { &mut self.tool_ms };
            waits.add(request.wait.millis().round() as u32);
        }
    }

    pub fn ideal_hit_share(&self) -> Option<f64> {
        Some(self.ideal_cached? as f64 / self.input as f64)
    }

    /// `None` if no session has a second request.
    pub fn shape(self) -> Option<SessionShape> {
        (self.requests.sum()? > self.requests.count()).then(|| SessionShape {
            sessions: self.requests.count(),
            subagents: self.subagents,
            subagent_requests: self.subagent_requests,
            resets: self.resets,
            after_person: self.think_ms.count(),
            after_tool: self.tool_ms.count(),
            requests: Lengths::of(self.requests),
            first_input: Lengths::of(self.first_input),
            growth: Lengths::of(self.growth),
            think_ms: Lengths::of(self.think_ms),
            tool_ms: Lengths::of(self.tool_ms),
        })
    }
}
