//! Sends a sample of the measured prompts again, one at a time, to learn how often the idle server corrupts them.
//!
//! It comes after the load, so it warms no cache for a request that is measured.

use std::sync::Arc;
use std::time::Instant;

use engine::{Halt, RequestFactory, Stage, StagePlan};
use ledger::{Nanos, Pattern, Warmup};
use words::{corruption as say, live};

use super::stages::ActiveRun;

/// Time for the server to drop the requests that the end of the load cut off.
const PAUSE: Nanos = Nanos::from_secs(1);

impl ActiveRun<'_> {
    /// `load` made the measured requests. Of a run in shards, only the first sends a sample, so that it is alone.
    pub fn send_idle_sample(&mut self, load: &RequestFactory, idle_time: Nanos) -> Result<(), Halt> {
        if idle_time == Nanos::ZERO || self.setup.spec.own_shard().index > 0 {
            return Ok(());
        }
        if let Some(scraper) = &self.scraper {
            scraper.scrape_at_rest();
        }
        std::thread::sleep(PAUSE.to_duration());
        let engine::Progress { checked, corrupted, .. } = self.engine.progress();
        let answers = if checked > 0 { sample_size(corrupted, checked) } else { 0 };
        let Some((factory, count)) = load.for_idle_sample(answers) else { return Ok(()) };
        let stage = Stage {
            factory: Arc::new(factory),
            pattern: Pattern::Closed { concurrency: 1 },
            schedule: None,
            plan: StagePlan::Warmup(Warmup::Requests(count)),
            timeout: self.manifest.load.timeout_ns,
            start_at: None,
            is_shared: false,
        };
        let (context, began) = (self.context, Instant::now());
        let halted = self.engine.run(&stage, &mut |progress| {
            let (spent, done) = (Nanos::from(began.elapsed()), progress.checked);
            let fraction = (done as f64 / count as f64).max(spent.secs() / idle_time.secs()).min(1.0);
            let left = live::at_most_left(live::clock((idle_time - spent).secs().max(0.0)));
            context.advance(say::sampling_idle(), Some(fraction), say::sampled(done, count, left));
            (spent >= idle_time).then_some(Halt::Interrupted)
        });
        match halted {
            // Its time ran out. The load itself was whole.
            Err(Halt::Interrupted) if !context.is_cancelled() => Ok(()),
            other => other.map(drop),
        }
    }
}

/// Enough requests that six would be corrupted if the load made no difference, so that none is a significant result.
/// With nothing corrupted there is nothing to explain, and a few will do.
fn sample_size(corrupted: u64, checked: u64) -> u64 {
    if corrupted == 0 { 5 } else { (6 * checked).div_ceil(corrupted).clamp(30, 300) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rarer_corruption_gets_a_larger_sample() {
        assert_eq!([0, 1, 50, 500].map(|corrupted| sample_size(corrupted, 1000)), [5, 300, 120, 30]);
    }
}
