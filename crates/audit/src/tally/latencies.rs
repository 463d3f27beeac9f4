//! The latencies of the requests in the window.

use ledger::{Metric, Nanos, Statistic};

use crate::good::PerMetric;
use crate::latency::{Reading, Timing};
use crate::samples::Samples;
use crate::{Bins, ChosenPercentiles, Evidence, Latencies};

const WORTH_A_THREAD: u64 = 10_000;

#[derive(Default)]
pub(crate) struct LatencyTally {
    metrics: PerMetric<Samples>,
    ttft_from_send: Samples,
    gaps: Samples,
    upload: Samples,
}

impl LatencyTally {
    pub fn add_upload(&mut self, time: Nanos) {
        self.upload.push(time);
    }

    /// Adds a request whose tokens, if it has any, are not timed with the others'.
    pub fn add_end(&mut self, timing: Option<Timing>) {
        self.metrics[Metric::E2e].add(timing.map_or(Reading::NEVER, |timing| timing.read(Metric::E2e)));
    }

    /// `None` is a request that did not complete.
    pub fn add(&mut self, timing: Option<Timing>) {
        for metric in Metric::ALL {
            self.metrics[metric].add(timing.map_or(Reading::NEVER, |timing| timing.read(metric)));
        }
        self.ttft_from_send.add(timing.map_or(Reading::NEVER, Timing::ttft_from_send));
        match timing {
            Some(timing) => {
                timing.gaps().for_each(|(least, most)| self.gaps.add(Reading::between(least, most)))
            }
            None => self.gaps.add(Reading::NEVER),
        }
    }

    pub fn round(&mut self) {
        self.metrics.0.iter_mut().chain([&mut self.ttft_from_send, &mut self.gaps]).for_each(Samples::round);
    }

    pub fn is_rounded(&self) -> bool {
        self.gaps.is_rounded()
    }

    pub fn gap_bins(&self) -> Option<Bins> {
        Bins::of(self.gaps.millis().map(|gap| (gap, 1)), None, 0.0)
    }

    pub fn report(&mut self, evidence: Evidence) -> Latencies {
        let evidence = if self.is_rounded() { evidence.max(Evidence::Estimated) } else { evidence };
        let is_small = self.gaps.count() + self.metrics[Metric::E2e].count() < WORTH_A_THREAD;
        let Self { metrics: PerMetric([ttft, answer, tpot, stall, e2e]), ttft_from_send, gaps, upload } =
            self;
        let ([ttft, answer, stall, itl, ttft_from_send], [tpot, e2e]) = std::thread::scope(|scope| {
            let (half, rest) = ([ttft, answer, stall, gaps, ttft_from_send], [tpot, e2e]);
            if is_small {
                return (half.map(Samples::views), rest.map(Samples::views));
            }
            // Sorting is most of the work, so a second thread takes half of it.
            let half = scope.spawn(move || half.map(Samples::views));
            let rest = rest.map(Samples::views);
            (half.join().expect("sorting does not panic"), rest)
        });
        let upload = (upload.count() > 0).then(|| upload.views());
        Latencies { evidence, ttft, ttft_from_send, answer, tpot, itl, stall, e2e, upload }
    }

    /// Once reported, it gives these statistics of every latency, and each request's latencies in order.
    pub fn into_ranked(self, chosen: &[Statistic]) -> (ChosenPercentiles, PerMetric<Samples>) {
        let mut percentiles = ChosenPercentiles::new();
        if !chosen.is_empty() {
            let of_requests = Metric::ALL.map(|metric| (metric.key(), &self.metrics[metric]));
            let others = [("ttft_from_send", &self.ttft_from_send), ("itl", &self.gaps)];
            let others =
                others.into_iter().chain((self.upload.count() > 0).then_some(("upload", &self.upload)));
            percentiles.extend(
                of_requests.into_iter().chain(others).map(|(key, samples)| (key, samples.chosen(chosen))),
            );
        }
        (percentiles, self.metrics)
    }
}
