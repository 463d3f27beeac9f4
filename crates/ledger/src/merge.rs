//! Joining the ledgers of a run's shards into one, task by task, on the wall clock that they share.

mod joined;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use self::joined::Joined;
use crate::{
    Closing, Error, Manifest, Merged, Nanos, Part, Record, Role, RunFolder, Shard, StopReason, StopRule,
    StoredRun,
};

/// A process that ran one shard, and what a first reading of its ledger shows.
struct Execution {
    folder: PathBuf,
    manifest: Manifest,
    shard: Shard,
    /// These three are from the Unix epoch.
    epoch: Nanos,
    start: Option<Nanos>,
    end: Nanos,
    closing: Closing,
    tasks: u64,
    attempts: u64,
    role: Role,
}

/// The folders are at least one. Nothing is written unless they are all of one run.
pub fn merge(folders: &[PathBuf], out: &Path) -> Result<(), Error> {
    RunFolder::check_free(out)?;
    let mut all = folders.iter().map(|folder| Execution::read(folder)).collect::<Result<Vec<_>, _>>()?;
    // Of a ledger and a copy that was taken while it grew, the longer stands.
    all.sort_by_key(|it| {
        (it.shard.index, it.epoch, std::cmp::Reverse((it.end, it.attempts, it.stop().is_some())))
    });
    all.chunk_by_mut(|a, b| a.shard == b.shard).for_each(assign_roles);
    let kept: Vec<_> = all.iter().filter(|it| it.role != Role::Repeat).collect();
    // Its clock becomes the run's, so that its scrapes hold as they are.
    let lead = *kept.iter().max_by_key(|it| it.rank()).expect("a shard's first execution is kept");
    all.iter().try_for_each(|other| other.check_against(lead))?;

    let (manifest, start) = describe(&all, &kept, lead);
    let merged = manifest.merged.as_ref().expect("it was just made");
    let is_complete = merged.missing().is_empty() && merged.unfinished().next().is_none();
    let (_, mut ledger) = RunFolder::create(out, &manifest)?;
    start.iter().try_for_each(|&start| ledger.append(&Record::Start { at_ns: start - lead.epoch }))?;
    for executions in kept.chunk_by(|a, b| a.shard == b.shard) {
        let mut held = BTreeMap::<String, Joined>::new();
        for (place, execution) in (1..).zip(executions) {
            let (mut run, shift) = (StoredRun::open(&execution.folder)?, execution.epoch - lead.epoch);
            // No more than the first reading saw, should the ledger still be growing.
            for _ in 0..execution.tasks {
                let Some(task) = run.next_task()? else { break };
                let (id, later) = (task.id.clone(), Joined::new(task, shift));
                let joined = match held.remove(&id) {
                    Some(earlier) => earlier.then(later),
                    None => later,
                };
                if place < executions.len() {
                    held.insert(id, joined);
                } else {
                    joined.write(&manifest.run_id, &mut ledger)?;
                }
            }
            for &[at, by_ns] in &execution.closing.clock_steps {
                ledger.append(&Record::ClockStep { at_ns: at + shift, by_ns })?;
            }
        }
        held.into_values().try_for_each(|joined| joined.write(&manifest.run_id, &mut ledger))?;
    }
    let end = kept.iter().map(|it| it.end).fold(lead.end, Nanos::max);
    ledger
        .close(end - lead.epoch, if is_complete { StopReason::Complete } else { StopReason::Interrupted })?;
    if let Ok(scrapes) = std::fs::read(lead.metrics()) {
        crate::save(&out.join(crate::METRICS_FILE), scrapes)?;
    }
    Ok(())
}

fn assign_roles(executions: &mut [Execution]) {
    let mut is_done = executions[0].stop() == Some(StopReason::Complete);
    for at in 1..executions.len() {
        let is_copy = executions[at].epoch == executions[at - 1].epoch;
        executions[at].role = if is_done || is_copy { Role::Repeat } else { Role::Restart };
        is_done |= !is_copy && executions[at].stop() == Some(StopReason::Complete);
    }
}

/// The manifest, and the end of warm-up.
fn describe(all: &[Execution], kept: &[&Execution], lead: &Execution) -> (Manifest, Option<Nanos>) {
    let zero = kept.iter().filter_map(|it| Some(it.epoch + it.closing.join?.zero_ns)).min();
    let part = |it: &Execution| Part {
        folder: it.folder.display().to_string(),
        shard: it.shard.index,
        role: it.role,
        late_ns: it.closing.join.zip(zero).map(|(join, zero)| it.epoch + join.at_ns - zero),
        stop: it.stop(),
        tasks: it.tasks,
        attempts: it.attempts,
    };
    let merged = Merged { shards: lead.shard.count, parts: all.iter().map(part).collect() };
    let mut manifest = Manifest { shard: None, merged: Some(merged), ..lead.manifest.clone() };
    let starts = || kept.iter().filter_map(|it| it.start);
    if let (StopRule::Duration(length), Some((first, last))) =
        (&mut manifest.load.stop, starts().min().zip(starts().max()))
    {
        // Windows that do not coincide are covered by one, so that no task drops out and no rate is flattered.
        *length = *length + (last - first);
    }
    if kept.iter().any(|it| it.manifest.client.timestamps == crate::Stamps::Read) {
        manifest.client.timestamps = crate::Stamps::Read;
    }
    (manifest, starts().min())
}

impl Execution {
    fn read(folder: &Path) -> Result<Self, Error> {
        let refuse = |problem: &str| Error::Unmergeable { path: folder.into(), problem: problem.into() };
        let mut run = StoredRun::open(folder)?;
        let shard = run.manifest.shard.ok_or_else(|| {
            refuse("it is a whole run, not a shard. Give the folders that `goodput run --shard` wrote")
        })?;
        let epoch = run.manifest.epoch().ok_or_else(|| {
            refuse("its manifest's started_at is not a time. Restore the file as the run wrote it")
        })?;
        let (mut tasks, mut attempts, mut end) = (0, 0, Nanos::ZERO);
        while let Some(task) = run.next_task()? {
            (tasks, attempts, end) =
                (tasks + 1, attempts + task.attempts.len() as u64, end.max(task.last_seen()));
        }
        Ok(Self {
            folder: run.files()[0].parent().unwrap_or(folder).into(),
            shard,
            epoch,
            start: run.start.map(|start| epoch + start),
            end: epoch + run.closing.stop.as_ref().map_or(end, |stop| stop.at_ns),
            manifest: run.manifest,
            closing: run.closing,
            tasks,
            attempts,
            role: Role::First,
        })
    }

    fn stop(&self) -> Option<StopReason> {
        self.closing.stop.as_ref().map(|stop| stop.reason)
    }

    fn metrics(&self) -> PathBuf {
        self.folder.join(crate::METRICS_FILE)
    }

    fn rank(&self) -> impl Ord + use<> {
        (self.closing.join.is_some(), self.metrics().exists(), self.end - self.epoch)
    }

    fn check_against(&self, lead: &Self) -> Result<(), Error> {
        let (own, leading) = (self.settings(), lead.settings());
        // Until it joins, a shard may still be learning which fields the server accepts.
        let is_settled = self.closing.join.is_some();
        let mut fields = ["run id", "number of shards"]
            .into_iter()
            .chain(own.keys().chain(leading.keys()).map(|it| &**it));
        let differs =
            |field: &&str| own.get(*field) != leading.get(*field) && (is_settled || *field != "request");
        let Some(field) = fields.find(differs) else { return Ok(()) };
        let [here, there] = [&own, &leading].map(|settings| settings.get(field).map_or("unknown", |it| it));
        Err(Error::Unmergeable {
            path: self.folder.clone(),
            problem: format!(
                "its {field} is {here}, and that of {} is {there}. Merge the shards of one run, sent with the same flags",
                lead.folder.display()
            ),
        })
    }

    /// What the shards of one run agree on.
    fn settings(&self) -> BTreeMap<String, String> {
        let Manifest { run_id, workload, load, slo, .. } = &self.manifest;
        let configuration = self.manifest.configuration();
        let shared =
            configuration.fields().filter(|(field, _)| !matches!(*field, "shard" | "server_details"));
        let others = [
            ("run id", Some(run_id.clone())),
            ("number of shards", Some(self.shard.count.to_string())),
            ("seed", Some(workload.seed.to_string())),
            ("length", serde_json::to_string(&load.stop).ok()),
            ("warm-up", serde_json::to_string(&load.warmup).ok()),
            ("SLO", slo.as_ref().map(ToString::to_string)),
        ];
        let all = shared.map(|(field, value)| (field, value.map(str::to_owned))).chain(others);
        all.filter_map(|(field, value)| Some((field.to_owned(), value?))).collect()
    }
}
