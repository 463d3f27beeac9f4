//! Joining the ledgers of a run's shards into one, task by task, on the wall clock that they share.

mod joined;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use self::joined::Joined;
use crate::{
    Closing, Error, LedgerWriter, METRICS_FILE, Manifest, Merged, Metrics, Nanos, Part, Pattern, Record,
    Role, RunFolder, Shard, Source, StopReason, StoredRun,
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
    // Its clock and its manifest become the run's.
    let lead = *kept
        .iter()
        .max_by_key(|it| (it.closing.join.is_some(), it.end - it.epoch))
        .expect("a shard's first execution is kept");
    all.iter().try_for_each(|other| other.check_against(lead))?;

    let (manifest, start) = describe(&all, &kept, lead);
    let merged = manifest.merged.as_ref().expect("it was just made");
    let is_complete = merged.missing().is_empty() && merged.unfinished().next().is_none();
    let (_, mut ledger) = RunFolder::create(out, &manifest)?;
    start.iter().try_for_each(|&start| ledger.append(&Record::Start { at_ns: start - lead.epoch }))?;
    for executions in kept.chunk_by(|a, b| a.shard == b.shard) {
        write_shard(executions, lead.epoch, &mut ledger)?;
    }
    let end = kept.iter().map(|it| it.end).fold(lead.end, Nanos::max);
    ledger
        .close(end - lead.epoch, if is_complete { StopReason::Complete } else { StopReason::Interrupted })?;
    join_scrapes(&kept, lead.epoch)?.map_or(Ok(()), |metrics| metrics.save(&out.join(METRICS_FILE)))
}

/// A task that several executions sent is one task, due when the first would have sent it. Only a closed loop
/// that runs for a time has no such fixed tasks: each of its executions has its own.
fn write_shard(executions: &[&Execution], epoch: Nanos, ledger: &mut LedgerWriter) -> Result<(), Error> {
    let (first, first_zero) = (executions[0], executions.iter().find_map(|it| it.zero()));
    let has_fixed_tasks = first.is_open_loop() || first.manifest.window().is_none();
    let mut held = BTreeMap::<String, Joined>::new();
    for (place, execution) in (1..).zip(executions) {
        let (mut run, shift) = (StoredRun::open(&execution.folder)?, execution.epoch - epoch);
        let zeros = execution.zero().zip(first_zero).filter(|_| first.is_open_loop());
        let behind = zeros.map_or(Nanos::ZERO, |(own, first)| (own - first).max(Nanos::ZERO));
        // No more than the first reading saw, should the ledger still be growing.
        for _ in 0..execution.tasks {
            let Some(task) = run.next_task()? else { break };
            let later = Joined::new(task, &first.manifest.run_id, shift, behind);
            let joined = match held.remove(later.id()) {
                Some(earlier) if has_fixed_tasks => earlier.then(later),
                Some(earlier) => {
                    held.insert(earlier.id().into(), earlier);
                    later.apart(place)
                }
                None => later,
            };
            if place < executions.len() {
                held.insert(joined.id().into(), joined);
            } else {
                joined.write(ledger)?;
            }
        }
        for &[at, by_ns] in &execution.closing.clock_steps {
            ledger.append(&Record::ClockStep { at_ns: at + shift, by_ns })?;
        }
    }
    held.into_values().try_for_each(|joined| joined.write(ledger))
}

/// Shard 0's, between the first and the last that any shard took.
fn join_scrapes(kept: &[&Execution], epoch: Nanos) -> Result<Option<Metrics>, Error> {
    let mut joined = None::<Metrics>;
    for execution in kept.iter().filter(|it| it.folder.join(METRICS_FILE).exists()) {
        let mut own = Metrics::open(&execution.folder.join(METRICS_FILE))?;
        let scrapes = own.sources.iter_mut().flat_map(|source| &mut source.scrapes);
        scrapes.for_each(|scrape| scrape.at_ns = scrape.at_ns + execution.epoch - epoch);
        let Some(joined) = &mut joined else {
            joined = Some(own).filter(|_| execution.shard.index == 0);
            continue;
        };
        for Source { url, scrapes, .. } in own.sources {
            let Some(Source { scrapes: all, .. }) = joined.sources.iter_mut().find(|it| it.url == url) else {
                continue;
            };
            let (first, last) = (all.first().map(|it| it.at_ns), all.last().map(|it| it.at_ns));
            all.extend(scrapes.into_iter().filter(|it| Some(it.at_ns) < first || Some(it.at_ns) > last));
            all.sort_by_key(|scrape| scrape.at_ns);
        }
    }
    Ok(joined)
}

fn assign_roles(executions: &mut [Execution]) {
    let (mut has_joined, mut is_done) = (false, false);
    for at in 0..executions.len() {
        let Execution { epoch, closing, .. } = &executions[at];
        let (is_copy, joins) = (at > 0 && *epoch == executions[at - 1].epoch, closing.join.is_some());
        executions[at].role = match () {
            _ if is_done || is_copy => Role::Repeat,
            _ if has_joined => Role::Restart,
            _ if !joins && executions[at..].iter().any(|later| later.epoch > *epoch) => Role::Prelude,
            _ => Role::First,
        };
        has_joined |= joins;
        is_done |= !is_copy && executions[at].stop() == Some(StopReason::Complete);
    }
}

/// The manifest, and the end of warm-up.
fn describe(all: &[Execution], kept: &[&Execution], lead: &Execution) -> (Manifest, Option<Nanos>) {
    let zero = kept.iter().filter_map(|it| it.zero()).min();
    let part = |it: &Execution| Part {
        folder: it.folder.display().to_string(),
        shard: it.shard.index,
        role: it.role,
        late_ns: it.closing.join.zip(zero).map(|(join, zero)| it.epoch + join.at_ns - zero),
        stop: it.stop(),
        tasks: it.tasks,
        attempts: it.attempts,
    };
    // An open loop's restart is judged on the first schedule.
    let starts =
        || kept.iter().filter(|it| it.role != Role::Restart || !it.is_open_loop()).filter_map(|it| it.start);
    let spread = starts().max().zip(starts().min()).map_or(Nanos::ZERO, |(last, first)| last - first);
    let window_ns = lead.manifest.window().map(|length| length + spread);
    let merged = Merged { shards: lead.shard.count, window_ns, parts: all.iter().map(part).collect() };
    let mut manifest = Manifest { shard: None, merged: Some(merged), ..lead.manifest.clone() };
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

    /// Of its schedule, from the Unix epoch.
    fn zero(&self) -> Option<Nanos> {
        Some(self.epoch + self.closing.join?.zero_ns)
    }

    fn is_open_loop(&self) -> bool {
        matches!(self.manifest.load.pattern, Pattern::Open { .. })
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
