//! Vectors and scores that were given under load, held until the idle server has answered the same requests.

use std::collections::{BTreeMap, HashMap};

use ledger::{Record, TaskKind};
use workload::compare_results;

use crate::checker::SAMPLE;
use crate::graders::GradeJob;
use crate::results::Results;

/// The most numbers that are held, which take 512 MiB.
const MAX_VALUES: usize = 128 << 20;

/// The replies that may still be compared, by the hash that decides whether a prompt is in the idle sample.
#[derive(Default)]
pub(crate) struct HeldResults {
    loaded: BTreeMap<u64, (GradeJob, Results)>,
    values: usize,
    /// The idle server's first replies. Its second ones show how much it differs from itself.
    idle: HashMap<u64, Results>,
}

impl HeldResults {
    /// Takes a reply, and returns the `grade` record of each request that need be held no longer.
    pub fn add(&mut self, mut job: GradeJob, results: Results, is_measured: bool) -> Vec<Record> {
        let Some(hash) = job.checked.take().map(|checked| checked.hash()) else { return vec![ungraded(job)] };
        let compare = |other: &Results| {
            Some(compare_results(results.expected.asked.api, &results.values, &other.values))
        };
        let mut done = Vec::new();
        if job.factory.kind == TaskKind::Idle {
            job.check = self.idle.get(&hash).and_then(compare);
            if let Some((mut loaded, earlier)) = self.loaded.remove(&hash) {
                loaded.check = compare(&earlier);
                done.push(loaded);
                self.idle.insert(hash, results);
            }
            done.push(job);
        } else if is_measured {
            self.values += size(&results);
            done.extend(self.loaded.insert(hash, (job, results)).map(|(job, _)| job));
            while (self.loaded.len() > SAMPLE || self.values > MAX_VALUES)
                && let Some((_, (job, results))) = self.loaded.pop_last()
            {
                self.values -= size(&results);
                done.push(job);
            }
        } else {
            done.push(job);
        }
        done.into_iter().map(ungraded).collect()
    }

    /// The records of the requests that the idle server was never asked again.
    pub fn into_records(self) -> impl Iterator<Item = Record> {
        self.loaded.into_values().map(|(job, _)| ungraded(job))
    }
}

fn size(results: &Results) -> usize {
    results.values.iter().map(Vec::len).sum()
}

fn ungraded(job: GradeJob) -> Record {
    job.into_record(None, None, None)
}
