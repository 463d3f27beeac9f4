//! Findings about a run that lost its server, its key or its disk. They displace those that only follow from that.

use ledger::{LedgerSummary, Manifest, Nanos, StopReason};
use words::{Code, Text, finding, mishap as say, sentences};

use crate::mishap::{Absence, Lapse, Mishaps};
use crate::{Bottleneck, Outage, RunReport};

/// A finding describes this many outages, and counts the rest.
const MAX_DESCRIBED: usize = 3;

/// What is raised by any run in which requests suddenly fail or stop.
const OF_ANY_MISHAP: [Code; 11] = [
    Code::Overloaded,
    Code::CutOff,
    Code::NoTasks,
    Code::PercentilesPass,
    Code::GrowingBacklog,
    Code::UnsteadyWindow,
    Code::CarriedInDiffer,
    Code::LittlesLaw,
    Code::OpeningWave,
    Code::ClassMisses,
    Code::SplitOfOtherTasks,
];

/// What is raised by broken connections, and by counters that stop or start again.
const OF_AN_OUTAGE: [Code; 7] = [
    Code::ForcedLengthErrors,
    Code::ReplicaMisses,
    Code::StaleConnections,
    Code::SlotWait,
    Code::CounterReset,
    Code::OtherTraffic,
    Code::ServerCountsLess,
];

impl RunReport {
    /// Call it once all other findings are in. `asked` is the stretch of the ledger that `--window` asks about.
    pub(crate) fn add_mishaps(
        &mut self,
        mut seen: Mishaps,
        closing: &LedgerSummary,
        asked: Option<[Nanos; 2]>,
    ) {
        let Some(manifest) = self.source.manifest.clone().filter(|it| it.simulation.is_none()) else {
            return;
        };
        let stop = self.run.stop;
        let [start, end] = asked.unwrap_or([Nanos(i64::MIN), Nanos::MAX]);

        closing.unreachable.iter().for_each(|&check| seen.outages.add_check(check));
        let was_up = matches!(stop, Some(StopReason::ServerGone | StopReason::Overloaded(_)));
        let mut outages = seen.outages.find(was_up, Nanos::MAX);
        outages.retain(|outage| outage.from < end && outage.back.is_none_or(|back| back > start));
        let lapse =
            if stop == Some(StopReason::Unauthorized) { seen.denials.latest() } else { seen.denials.lapse() };
        let lapse = lapse.filter(|lapse| lapse.from < end);

        if !outages.is_empty() {
            self.add_outages(&outages, &manifest);
        }
        if let Some(Lapse { from, denied, status }) = lapse {
            let (requests, status) = (words::requests(denied), u32::from(status));
            self.findings.push(finding::key_rejected(when(from, &manifest), requests, status));
        }
        if !outages.is_empty() || lapse.is_some() {
            let is_why_it_stopped = matches!(stop, Some(StopReason::ServerGone | StopReason::Unauthorized));
            self.findings.retain(|it| !OF_ANY_MISHAP.contains(&it.code));
            self.findings.retain(|it| !(is_why_it_stopped && it.code == Code::Interrupted));
        }
        self.findings.extend(closing.unrecorded.map(words::requests).map(finding::unrecorded_requests));
    }

    fn add_outages(&mut self, outages: &[Absence], manifest: &Manifest) {
        let replica = |outage: &Absence| manifest.target.replicas.get(outage.replica as usize);
        let outage = |it: &Absence| Outage {
            url: replica(it).unwrap_or(&manifest.target.url).clone(),
            from_s: it.from.secs(),
            to_s: it.back.map(Nanos::secs),
        };
        self.run.outages = outages.iter().map(outage).collect();

        let describe = |outage: &Absence| {
            let who = replica(outage).map_or_else(say::the_server, say::the_replica);
            match outage.back {
                Some(back) => say::came_back(who, when(outage.from, manifest), tenths(back)),
                None => say::never_came_back(who, when(outage.from, manifest)),
            }
        };
        // Those that never ended matter most.
        let mut described = outages.to_vec();
        described.sort_by_key(|outage| outage.back.is_some());
        described.truncate(MAX_DESCRIBED);
        described.sort_by_key(|outage| outage.from);
        let more = (outages.len() > MAX_DESCRIBED).then(|| say::more_outages(outages.len() - MAX_DESCRIBED));
        self.findings.push(finding::server_gone(sentences(described.iter().map(describe).chain(more))));

        let origin = self.origin();
        let is_explained = |&[from, to]: &[f64; 2]| {
            let [from, to] = [from, to].map(|seconds| origin + Nanos::from_secs_f64(seconds));
            outages.iter().any(|outage| outage.from <= to && outage.back.is_none_or(|back| back >= from))
        };
        let sources = self.server.iter().flat_map(|server| &server.sources);
        let explains_gaps = sources.flat_map(|source| &source.gaps_s).all(is_explained);
        self.findings
            .retain(|it| !(OF_AN_OUTAGE.contains(&it.code) || explains_gaps && it.code == Code::ScrapeGaps));
        if let Some(server) = &mut self.server {
            server.limit = Bottleneck { name: None, evidence: say::no_bottleneck() };
        }
    }
}

/// The time from the run's start, and the time of day, by which to find it in the server's log.
fn when(at: Nanos, manifest: &Manifest) -> Text {
    let into_the_run = say::into_the_run(tenths(at));
    let Some(epoch) = manifest.epoch() else { return into_the_run };
    let second = ((epoch + at).0 / 1_000_000_000).rem_euclid(86_400);
    say::at_utc(into_the_run, format!("{:02}:{:02}:{:02}", second / 3600, second / 60 % 60, second % 60))
}

fn tenths(at: Nanos) -> String {
    format!("{:.1}", at.secs())
}
