//! What the ledger records of a request when it is due: its lengths, its session, and what a cache could serve of it.

use std::collections::HashMap;

use ledger::{InputTokens, Origin, OutputTokens, SessionLink, TaskKind, Trigger};

use crate::filler::mix;
use crate::{Plan, Prompt, Script, Traffic, Turn};

/// Describes a run's requests, which it must be given in the order in which they are due.
#[derive(Default)]
pub struct Describer {
    /// The plan of each session that is under way, and how many of its requests are still to come.
    plans: HashMap<u64, (Plan, usize)>,
    cache: IdealCache,
}

/// One prefix cache that starts empty and never evicts.
#[derive(Default)]
struct IdealCache {
    /// How many tokens of each text have been sent, by a hash of its name and of all that stood before it.
    sent: HashMap<u64, u32>,
}

impl IdealCache {
    /// Takes a prompt, as the first so many tokens of each of some named texts, and returns the tokens that it had.
    fn serve(&mut self, parts: impl Iterator<Item = (u64, u32)>) -> u32 {
        let (mut before, mut served, mut is_whole) = (0, 0u32, true);
        for (name, tokens) in parts {
            let key = mix(before, name);
            let sent = self.sent.entry(key).or_default();
            if is_whole {
                served = served.saturating_add(tokens.min(*sent));
                is_whole = *sent >= tokens;
            }
            *sent = tokens.max(*sent);
            before = mix(key, tokens.into());
        }
        served
    }
}

impl Describer {
    /// Forgets the sessions of a stage that has ended. What they left in the cache stays.
    pub fn next_stage(&mut self) {
        self.plans.clear();
    }

    /// A request's target lengths and its origin. A prompt that has real text, replies or images in it has no target.
    pub fn describe(
        &mut self,
        traffic: &Traffic,
        index: u64,
        turn: u32,
        has_turns: bool,
    ) -> (Option<InputTokens>, Option<OutputTokens>, Origin) {
        let (plan, left) = self.plans.remove(&index).unwrap_or_else(|| {
            let plan = traffic.plan(index);
            let turns = plan.turns.len();
            (plan, turns)
        });
        let class = &traffic.classes[plan.class];
        let origin = Origin {
            class: class.name.clone(),
            row: plan.row,
            repeated: plan.repeated,
            unsampled: traffic.kind == TaskKind::Load && !plan.is_sampled,
            ..Origin::default()
        };
        if !class.is_generation() {
            let (input, origin) = traffic.describe_inputs(&plan, origin);
            return (input, None, origin);
        }
        let (turn, script) = (&plan.turns[turn as usize], traffic.script(&plan));
        let step = script.map(|script| &script.steps[turn.step as usize]);
        let is_drawn = turn.after.is_empty() && plan.item.is_none();
        let shared = match step.map(|step| &step.prompt) {
            Some(&Prompt::Synthetic(prompt)) => Some(traffic.pieces(&plan, prompt, turn.input).collect()),
            Some(Prompt::Appended { messages, .. }) if !messages.is_empty() => None,
            Some(Prompt::Recorded { messages, fields }) => {
                Some(traffic.recorded_parts(&plan, messages, fields))
            }
            _ if is_drawn && traffic.system.as_ref().is_none_or(|system| system.is_counted) => {
                Some(traffic.shared_parts(index, &plan))
            }
            _ => None,
        };
        let planned =
            shared.as_ref().map(|_| InputTokens(turn.input.saturating_add(traffic.system_tokens())));
        let is_real = step.is_some_and(|step| matches!(step.prompt, Prompt::Recorded { .. }));
        let images = Some(traffic.images_in(&plan, turn.step)).filter(|&count| count > 0);
        let (input, estimated_input_tokens) =
            if is_real || images.is_some() { (None, planned) } else { (planned, None) };
        let system = traffic.system.as_ref().map(|system| (0, system.tokens));
        let is_labelled = traffic.row_label(index).is_some();
        let shared: Option<Vec<_>> =
            shared.filter(|parts| !parts.is_empty() || system.is_some() || is_labelled);
        let id = || traffic.session_id(index, &plan);
        let session = match (has_turns, is_labelled) {
            (true, _) => Some(link(id(), &plan, turn, script)),
            (false, true) => Some(SessionLink { id: id(), ..SessionLink::default() }),
            (false, false) => None,
        };
        let is_conversation = script.is_none() || turn.appended.is_some();
        let origin = Origin {
            turn: (has_turns && is_conversation).then_some(turn.step + 1),
            row: step.map(|step| step.row).or(plan.row),
            session: session.map(Into::into),
            ideal_cached_tokens: shared
                .map(|parts| InputTokens(self.cache.serve(system.into_iter().chain(parts)))),
            estimated_input_tokens,
            images,
            ..origin
        };
        let output = Some(OutputTokens(turn.output));
        if left > 1 {
            self.plans.insert(index, (plan, left - 1));
        }
        (input, output, origin)
    }
}

fn link(id: String, plan: &Plan, turn: &Turn, script: Option<&Script>) -> SessionLink {
    let conversation = SessionLink::turn(id, turn.step + 1, Some(plan.steps));
    let Some(Script { steps, .. }) = script else { return conversation };
    let step = &steps[turn.step as usize];
    let launcher = || steps.iter().find(|first| first.agent == step.agent)?.after.first();
    SessionLink {
        agent: step.agent,
        parent: if step.agent > 0 { launcher().map(|step| step + 1) } else { None },
        after: turn.after.iter().map(|&earlier| plan.turns[earlier as usize].step + 1).collect(),
        trigger: Some(if step.is_from_person { Trigger::Person } else { Trigger::Tool }),
        ..conversation
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_cache_serves_only_a_prefix_that_it_was_sent() {
        let mut cache = IdealCache::default();
        let mut serve = |parts: &[(u64, u32)]| cache.serve(parts.iter().copied());
        assert_eq!(serve(&[(1, 100), (2, 50)]), 0);
        assert_eq!(serve(&[(1, 100), (2, 80), (3, 10)]), 150);
        assert_eq!(serve(&[(1, 40), (2, 50)]), 40);
        assert_eq!(serve(&[(2, 50)]), 0);
        assert_eq!(serve(&[(1, 100), (2, 80), (3, 10)]), 190);
    }
}
