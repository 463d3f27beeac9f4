//! The latencies of the requests in the window.

use ledger::Metric;

use crate::good::PerMetric;
use crate::latency::{Reading, Timing};
use crate::samples::Samples;
use crate::{Bins, Evidence, Latencies, Latency};

#[derive(Default)]
pub(crate) struct LatencyTally {
    metrics: PerMetric<Samples>,
    ttft_from_send: Samples,
    gaps: Samples,
}

impl LatencyTally {
    /// `None` is a request that did not complete.
    pub fn add(&mut self, timing: Option<Timing>) {
        for metric in Metric::ALL {
            push(&mut self.metrics[metric], timing.map_or(Reading::NEVER, |timing| timing.read(metric)));
        }
        push(&mut self.ttft_from_send, timing.map_or(Reading::NEVER, Timing::ttft_from_send));
        match timing {
            Some(timing) => {
                timing.gaps().for_each(|(least, most)| push(&mut self.gaps, Reading::between(least, most)))
            }
            None => push(&mut self.gaps, Reading::NEVER),
        }
    }

    pub fn gap_bins(&self) -> Option<Bins> {
        Bins::of(self.gaps.millis().map(|gap| (gap, 1)), None, 0.0)
    }

    pub fn report(self, evidence: Evidence) -> Latencies {
        // Sorting is most of the work, so a second thread takes half of it.
        let Self { metrics: PerMetric([ttft, answer, tpot, stall, e2e]), ttft_from_send, gaps } = self;
        let ([ttft, answer, stall, itl, ttft_from_send], [tpot, e2e]) = std::thread::scope(|scope| {
            let half = scope.spawn(|| [ttft, answer, stall, gaps, ttft_from_send].map(Samples::views));
            let rest = [tpot, e2e].map(Samples::views);
            (half.join().expect("sorting does not panic"), rest)
        });
        Latencies { evidence, ttft, ttft_from_send, answer, tpot, itl, stall, e2e }
    }
}

fn push(samples: &mut Samples, Reading { latency, least }: Reading) {
    match latency {
        Latency::Known(value) => {
            samples.push(value);
            samples.upper_bounds += u64::from(least < value);
        }
        Latency::Never | Latency::Unknown => samples.missing += 1,
        Latency::Undefined => {}
    }
}
