//! Whether simulated requests meet their SLO. A search asks this of millions, without writing a ledger.

use audit::{Latency, Quality, Verdict};
use ledger::{Metric, Nanos, Slo};

use crate::percentiles::PercentileTotals;
use crate::{Error, Fleet, Played, Profile, Request, Result, Sample, Served};

/// The SLO of each class of traffic. Simulated requests are judged against it by the audit's rule.
#[derive(Clone, Debug)]
pub struct Slos {
    pub(crate) by_class: Vec<Slo>,
    /// The same thresholds as flat lists, since a search judges millions of requests.
    limits: Vec<Vec<(Metric, Nanos)>>,
    /// Whether each class's SLO is its own, so that its percentiles are of that class alone.
    is_own: Vec<bool>,
    timeout: Nanos,
}

impl Slos {
    /// A request that takes longer than `timeout` misses whatever its SLO says.
    pub fn new(slos: impl IntoIterator<Item = Slo>, timeout: Nanos) -> Self {
        let by_class: Vec<_> = slos.into_iter().collect();
        let limits = by_class.iter().map(|slo| slo.limits().chain([(Metric::E2e, timeout)]).collect());
        Self { limits: limits.collect(), is_own: vec![false; by_class.len()], by_class, timeout }
    }

    /// Says of each class whether its SLO is its own, and not the run's.
    pub fn owned_by(self, is_own: impl IntoIterator<Item = bool>) -> Self {
        Self { is_own: is_own.into_iter().collect(), ..self }
    }

    /// What one sample's window says of the SLOs' percentiles.
    pub(crate) fn percentiles(&self, played: &Played) -> PercentileTotals {
        let mut totals = PercentileTotals::new(&self.by_class, &self.is_own, self.timeout);
        totals.add(played, &self.is_own);
        totals
    }

    /// Fails if too many requests miss their SLO even with a replica to themselves, since then no fleet helps.
    pub(crate) fn check_idle(&self, profile: &Profile, sample: &Sample, require: f64) -> Result<()> {
        // A request alone finds the cache empty, and a session's first is not like its others.
        if profile.prefix_cache || sample.has_sessions() {
            return Ok(());
        }
        let requests = &sample.requests;
        let tried = requests.iter().step_by(requests.len().div_ceil(2000).max(1));
        let miss_alone = |request: &Request| {
            let request = Request { due: Nanos::ZERO, ..*request };
            let played = Fleet::alone(*profile).play(&Sample::of(vec![request], None));
            self.judge(&request, &played.served[0]).first_missed()
        };
        let misses: Vec<_> = tried.clone().filter_map(miss_alone).collect();
        let share = misses.len() as f64 / tried.len() as f64;
        let count = |metric: &Metric| misses.iter().filter(|missed| *missed == metric).count();
        if share > 1.0 - require + 1e-9
            && let Some(commonest) = Metric::ALL.into_iter().max_by_key(count)
        {
            return Err(Error::Infeasible(format!(
                "even on an idle replica {} of requests miss the SLO, most of them on {}, so no number of \
                 replicas is enough. Relax that threshold or --require",
                words::percent(share),
                commonest.key()
            )));
        }
        Ok(())
    }

    /// How many of the requests in the window are good, and how many there are.
    pub(crate) fn count_good(&self, played: &Played) -> [usize; 2] {
        let add = |[good, all]: [usize; 2], (request, served)| {
            [good + usize::from(self.is_good(request, served)), all + 1]
        };
        played.measured().fold([0, 0], add)
    }

    pub(crate) fn is_good(&self, request: &Request, served: &Served) -> bool {
        self.judge(request, served).is_good() == Some(true)
    }

    fn judge(&self, request: &Request, served: &Served) -> Verdict {
        let latency = |metric| served.latency(request, metric).map_or(Latency::Never, Latency::Known);
        Verdict::new(self.limits[usize::from(request.class)].iter().copied(), latency, Quality::NoGate)
    }
}
