//! A server in a few numbers: requests wait in order for a slot, each prefill holds up decoding, and a decode step
//! grows with the batch.
//!
//! It is far lighter than `fleet`'s replica, since a search plays a million requests before each trial. It need only
//! tell which requests are the slow ones: how many of those miss is learnt from the trials.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// A request as the model is given it. `due` is in seconds.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Job {
    pub due: f64,
    pub input: f64,
    pub output: f64,
}

/// How long a request took, in seconds from its scheduled send time.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Timing {
    pub ttft: f64,
    pub e2e: f64,
}

/// The model's numbers. Times are in seconds.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Queue {
    /// A decode step takes this, and the next two for each request in the batch and each token of its context.
    pub step: f64,
    pub per_sequence: f64,
    pub per_context: f64,
    /// A prefill holds up the others for this, and `per_input` for each token of its prompt.
    pub prefill: f64,
    pub per_input: f64,
    /// These two delay only the request itself, as the network does, or a prefill on another replica.
    pub delay: f64,
    pub delay_per_input: f64,
    pub slots: usize,
}

/// The requests that are being decoded.
#[derive(Default)]
struct Batch {
    now: f64,
    /// The steps taken so far, in fractions too.
    steps: f64,
    /// What the members add to a step.
    cost: f64,
    /// The step in which each ends, as bits that sort as the number does, and its place among the jobs.
    ends: BinaryHeap<Reverse<(u64, usize)>>,
}

impl Job {
    /// Its mean context while it is decoded.
    pub fn context(self) -> f64 {
        self.input + self.output / 2.0
    }
}

impl Queue {
    /// The same server, with each step and prefill this many times as long.
    pub fn slowed(self, factor: f64) -> Self {
        Self {
            step: self.step * factor,
            per_sequence: self.per_sequence * factor,
            per_context: self.per_context * factor,
            prefill: self.prefill * factor,
            per_input: self.per_input * factor,
            ..self
        }
    }

    /// The timing of each job. They are in the order of their send times.
    pub fn play(&self, jobs: &[Job]) -> Vec<Timing> {
        let (mut batch, mut timings) = (Batch::default(), Vec::with_capacity(jobs.len()));
        for (place, job) in jobs.iter().enumerate() {
            while self.end_one(&mut batch, job.due, jobs, &mut timings) {}
            if batch.ends.len() >= self.slots {
                self.end_one(&mut batch, f64::INFINITY, jobs, &mut timings);
            }
            if batch.now < job.due {
                if !batch.ends.is_empty() {
                    batch.steps += (job.due - batch.now) / (self.step + batch.cost);
                }
                batch.now = job.due;
            }
            batch.now += self.prefill + self.per_input * job.input;
            batch.cost += self.cost_of(*job);
            batch.ends.push(Reverse(((batch.steps + (job.output - 1.0).max(0.0)).to_bits(), place)));
            timings.push(Timing { ttft: batch.now - job.due + self.delay_of(*job), e2e: 0.0 });
        }
        while self.end_one(&mut batch, f64::INFINITY, jobs, &mut timings) {}
        timings
    }

    /// Decodes until the next request ends. False, with nothing done, if none ends by `until`.
    #[inline]
    fn end_one(&self, batch: &mut Batch, until: f64, jobs: &[Job], timings: &mut [Timing]) -> bool {
        let Some(&Reverse((last_step, place))) = batch.ends.peek() else { return false };
        let last_step = f64::from_bits(last_step);
        let end = batch.now + (last_step - batch.steps) * (self.step + batch.cost);
        if end > until {
            return false;
        }
        batch.ends.pop();
        (batch.now, batch.steps, batch.cost) = (end, last_step, batch.cost - self.cost_of(jobs[place]));
        timings[place].e2e = end - jobs[place].due + self.delay_of(jobs[place]);
        true
    }

    fn cost_of(&self, job: Job) -> f64 {
        self.per_sequence + self.per_context * job.context()
    }

    fn delay_of(&self, job: Job) -> f64 {
        self.delay + self.delay_per_input * job.input
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A prefill takes 1 s. A step takes 2 s for one request, and 3 s for two.
    #[test]
    fn requests_share_steps_and_wait_for_a_slot() {
        let queue = Queue { step: 1.0, per_sequence: 1.0, per_input: 0.1, slots: 2, ..Queue::default() };
        let job = |due, output| Job { due, input: 10.0, output };
        let timings = queue.play(&[job(0.0, 4.0), job(3.0, 4.0), job(5.0, 1.0)]);
        // The first has one step alone by 3 s, and two shared from 4 s to 10 s. The third then has its slot, until 11 s.
        let expected = [(1.0, 10.0), (1.0, 10.0), (6.0, 6.0)].map(|(ttft, e2e)| Timing { ttft, e2e });
        assert_eq!(timings, expected);
    }
}
