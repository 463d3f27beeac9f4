//! A server in a few numbers: requests wait in order for a slot and for memory, each prefill holds up decoding, and a decode step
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
#[derive(Clone, Copy, Debug, PartialEq)]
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
    /// The tokens that are prefilled in each decode step. It is infinite if decoding waits for the whole prompt.
    pub chunk: f64,
    pub slots: f64,
    /// The most context that the batch may hold.
    pub memory: f64,
}

/// The requests that are being decoded, and the timings of all so far.
#[derive(Default)]
struct Batch<'a> {
    jobs: &'a [Job],
    timings: Vec<Timing>,
    now: f64,
    /// The steps taken so far, in fractions too.
    steps: f64,
    context: f64,
    /// The step in which each ends, as bits that sort as the number does, and its place among the jobs.
    ends: BinaryHeap<Reverse<(u64, usize)>>,
}

impl Batch<'_> {
    fn next_last_step(&self) -> Option<f64> {
        self.ends.peek().map(|Reverse((step, _))| f64::from_bits(*step))
    }
}

impl Job {
    /// Its mean context while it is decoded.
    pub fn context(self) -> f64 {
        self.input + self.output / 2.0
    }
}

impl Queue {
    /// It has no limits, and nothing takes any time.
    pub const UNLIMITED: Self = Self {
        step: 0.0,
        per_sequence: 0.0,
        per_context: 0.0,
        prefill: 0.0,
        per_input: 0.0,
        delay: 0.0,
        delay_per_input: 0.0,
        chunk: f64::INFINITY,
        slots: f64::INFINITY,
        memory: f64::INFINITY,
    };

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
        let mut batch = Batch { jobs, timings: Vec::with_capacity(jobs.len()), ..Batch::default() };
        for (place, job) in jobs.iter().enumerate() {
            while self.next_end(&batch, 0.0).is_some_and(|end| end <= job.due)
                || !batch.ends.is_empty() && !self.has_room(&batch, *job)
            {
                self.end_one(&mut batch, 0.0);
            }
            if batch.now < job.due {
                if !batch.ends.is_empty() {
                    batch.steps += (job.due - batch.now) / self.step_of(&batch);
                }
                batch.now = job.due;
            }
            self.prefill(&mut batch, *job);
            batch.context += job.context();
            batch.ends.push(Reverse(((batch.steps + (job.output - 1.0).max(0.0)).to_bits(), place)));
            batch.timings.push(Timing { ttft: batch.now - job.due + self.delay_of(*job), e2e: 0.0 });
        }
        while !batch.ends.is_empty() {
            self.end_one(&mut batch, 0.0);
        }
        batch.timings
    }

    fn has_room(&self, batch: &Batch, job: Job) -> bool {
        (batch.ends.len() as f64) < self.slots && batch.context + job.context() <= self.memory
    }

    /// Its work is spread over the decode steps that carry its chunks, if any do.
    fn prefill(&self, batch: &mut Batch, job: Job) {
        let (work, chunks) = (self.prefill + self.per_input * job.input, job.input / self.chunk);
        if chunks == 0.0 {
            batch.now += work;
            return;
        }
        let last_step = batch.steps + chunks;
        while batch.next_last_step().is_some_and(|step| step <= last_step) {
            self.end_one(batch, work / chunks);
        }
        batch.now += (last_step - batch.steps) * (self.step_of(batch) + work / chunks);
        batch.steps = last_step;
    }

    /// When the next request ends, if each step takes `extra` seconds more than decoding does.
    fn next_end(&self, batch: &Batch, extra: f64) -> Option<f64> {
        Some(batch.now + (batch.next_last_step()? - batch.steps) * (self.step_of(batch) + extra))
    }

    /// Decodes until then.
    fn end_one(&self, batch: &mut Batch, extra: f64) {
        let Some((end, Reverse((step, place)))) = self.next_end(batch, extra).zip(batch.ends.pop()) else {
            return;
        };
        let job = batch.jobs[place];
        (batch.now, batch.steps, batch.context) = (end, f64::from_bits(step), batch.context - job.context());
        batch.timings[place].e2e = end - job.due + self.delay_of(job);
    }

    fn step_of(&self, batch: &Batch) -> f64 {
        self.step + self.per_sequence * batch.ends.len() as f64 + self.per_context * batch.context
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
        let queue = Queue { step: 1.0, per_sequence: 1.0, per_input: 0.1, slots: 2.0, ..Queue::UNLIMITED };
        let job = |due, output| Job { due, input: 10.0, output };
        let timings = queue.play(&[job(0.0, 4.0), job(3.0, 4.0), job(5.0, 1.0)]);
        // The first has one step alone by 3 s, and two shared from 4 s to 10 s. The third then has its slot, until 11 s.
        let expected = [(1.0, 10.0), (1.0, 10.0), (6.0, 6.0)].map(|(ttft, e2e)| Timing { ttft, e2e });
        assert_eq!(timings, expected);
    }
}
