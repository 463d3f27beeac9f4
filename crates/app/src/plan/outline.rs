//! Each session of a dry run, request by request: its waits, its resets, and what an ideal prefix cache would serve.

use audit::PlannedRequest;
use workload::{Describer, Plan, Traffic};

/// Outlines a run's sessions, which share one ideal cache.
#[derive(Default)]
pub struct Outliner {
    describer: Describer,
}

impl Outliner {
    /// `plan` is that of session number `index`.
    pub fn outline(&mut self, traffic: &Traffic, index: u64, plan: &Plan) -> Vec<PlannedRequest> {
        let (class, script) = (&traffic.classes[plan.class], traffic.script(plan));
        let mut requests = Vec::<PlannedRequest>::new();
        for (place, turn) in (0..).zip(&plan.turns) {
            let step = script.map(|script| &script.steps[turn.step as usize]);
            // The run's own ideal cache follows any text that is known beforehand. A turn that carries live replies is
            // taken to hit the history that it repeats.
            let known = match class.rows() {
                None => self.describer.describe(traffic, index, place, false).2.ideal_cached_tokens,
                Some(_) => None,
            };
            let history = requests.last().map(|previous| previous.input);
            let is_empty = step.is_some_and(|step| step.output == Some(0)) && !class.output_is_given;
            requests.push(PlannedRequest {
                agent: step.map_or(0, |step| step.agent),
                input: turn.input.saturating_add(traffic.system_tokens_of(plan)),
                ideal_cached: known.map(|tokens| tokens.0).or(history),
                wait: turn.wait.length(),
                is_from_person: step.is_none_or(|step| step.is_from_person),
                is_reset: step.is_some_and(|step| step.is_reset),
                has_empty_reply: is_empty,
            });
        }
        requests
    }
}
