//! Merges the ledgers of a run's shards into one, request by request, on the wall clock that they share.

mod clocks;
mod joined;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use self::clocks::Dates;
use self::joined::Joined;
use crate::{
    Error, LedgerSummary, LedgerWriter, METRICS_FILE, Manifest, Merged, Metrics, Nanos, Part, Pattern,
    Record, Result, Role, RunFolder, Shard, Source, StopReason, StoredRun, Unreachable,
};

/// A process that ran one shard, and what a first reading of its ledger shows.
struct Execution {
    folder: PathBuf,
    manifest: Manifest,
    shard: Shard,
    /// The origin of its ledger. This, `start` and `end` count from the Unix epoch.
    epoch: Nanos,
    start: Option<Nanos>,
    end: Nanos,
    closing: LedgerSummary,
    tasks: u64,
    attempts: u64,
    role: Role,
    dates: Dates,
}

/// Merges one or more shards' folders into a new run at `out`. Nothing is written unless all are of one run.
pub fn merge(folders: &[PathBuf], out: &Path) -> Result<()> {
    RunFolder::check_free(out)?;
    let mut all = folders.iter().map(|folder| Execution::read(folder)).collect::<Result<Vec<_>, _>>()?;
    // Between a ledger and a copy that was taken while it grew, the longer one is kept.
    all.sort_by_key(|it| {
        (it.shard.index, it.epoch, std::cmp::Reverse((it.end, it.attempts, it.stop().is_some())))
    });
    all.chunk_by_mut(|a, b| a.shard == b.shard).for_each(assign_roles);
    let kept: Vec<_> = all.iter().filter(|it| it.role != Role::Repeat).collect();
    // This execution's clock and manifest become the merged run's.
    let lead = kept.iter().max_by_key(|it| (it.closing.join.is_some(), it.end - it.epoch));
    let lead = *lead.expect("a shard's first execution is kept");
    all.iter().try_for_each(|other| other.check_against(lead))?;

    let (manifest, start) = describe(&all, &kept, lead);
    let merged = manifest.merged.as_ref().expect("it was just made");
    let is_complete = merged.missing().is_empty() && merged.unfinished().next().is_none();
    let (_folder, mut ledger) = RunFolder::create(out, &manifest)?;
    if let Some(start) = start {
        ledger.append(&Record::Start { at_ns: start - lead.epoch })?;
    }
    for executions in kept.chunk_by(|a, b| a.shard == b.shard) {
        write_shard(executions, lead.epoch, &mut ledger)?;
    }
    let end = kept.iter().map(|it| it.end).fold(lead.end, Nanos::max);
    let reason = if is_complete { StopReason::Complete } else { StopReason::Interrupted };
    ledger.close(end - lead.epoch, reason)?;
    match join_scrapes(&kept, lead.epoch)? {
        Some(metrics) => metrics.save(&out.join(METRICS_FILE)),
        None => Ok(()),
    }
}

/// Writes the requests of one shard's executions. A request that several sent is one request, scheduled when the
/// first would have sent it. The exception is a closed loop that runs for a time: it has no fixed list of
/// requests, so each execution's are its own.
fn write_shard(executions: &[&Execution], epoch: Nanos, ledger: &mut LedgerWriter) -> Result<()> {
    let first = executions[0];
    let first_zero = executions.iter().find_map(|it| it.zero());
    let has_fixed_tasks = first.is_open_loop() || first.manifest.window().is_none();
    let mut held = BTreeMap::<String, Joined>::new();
    for (place, execution) in (1..).zip(executions) {
        let mut run = StoredRun::open(&execution.folder)?;
        let shift = execution.epoch - epoch;
        let behind = match execution.zero().zip(first_zero) {
            Some((own, first_zero)) if first.is_open_loop() => (own - first_zero).max(Nanos::ZERO),
            _ => Nanos::ZERO,
        };
        // No more than the first reading saw, should the ledger still be growing.
        for _ in 0..execution.tasks {
            let Some(task) = run.next_task()? else { break };
            let mut later = Joined::new(task, &first.manifest.run_id, shift, behind);
            // This execution plays each session anew, and may get further in it than an earlier one did.
            if let Some(session) = &mut later.task.origin.session
                && !has_fixed_tasks
                && place > 1
            {
                session.id += &format!("~{place}");
            }
            let joined = match held.remove(&later.task.id) {
                Some(earlier) if has_fixed_tasks => earlier.followed_by(later),
                Some(earlier) => {
                    held.insert(earlier.task.id.clone(), earlier);
                    later.into_separate(place)
                }
                None => later,
            };
            if place < executions.len() {
                held.insert(joined.task.id.clone(), joined);
            } else {
                ledger.append_task(joined.task, joined.request_ids)?;
            }
        }
        for &[at, by_ns] in &execution.closing.clock_steps {
            ledger.append(&Record::ClockStep { at_ns: at + shift, by_ns })?;
        }
        for &check in &execution.closing.unreachable {
            ledger.append(&Record::Unreachable(Unreachable { at_ns: check.at_ns + shift, ..check }))?;
        }
    }
    held.into_values().try_for_each(|joined| ledger.append_task(joined.task, joined.request_ids))
}

/// Shard 0's scrapes, with those that other shards took before its first or after its last.
fn join_scrapes(kept: &[&Execution], epoch: Nanos) -> Result<Option<Metrics>> {
    let mut joined = None::<Metrics>;
    for execution in kept.iter().filter(|it| it.folder.join(METRICS_FILE).exists()) {
        let mut own = Metrics::open(&execution.folder.join(METRICS_FILE))?;
        let scrapes = own.sources.iter_mut().flat_map(|source| &mut source.scrapes);
        scrapes.for_each(|scrape| scrape.at_ns = scrape.at_ns + execution.epoch - epoch);
        let Some(joined) = &mut joined else {
            joined = (execution.shard.index == 0).then_some(own);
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
        let is_copy = at > 0 && *epoch == executions[at - 1].epoch;
        let joins = closing.join.is_some();
        let is_followed = executions[at..].iter().any(|later| later.epoch > *epoch);
        executions[at].role = if is_done || is_copy {
            Role::Repeat
        } else if has_joined {
            Role::Restart
        } else if !joins && is_followed {
            Role::Prelude
        } else {
            Role::First
        };
        has_joined |= joins;
        is_done |= !is_copy && executions[at].stop() == Some(StopReason::Complete);
    }
}

/// The merged run's manifest, and the end of its warm-up.
fn describe(all: &[Execution], kept: &[&Execution], lead: &Execution) -> (Manifest, Option<Nanos>) {
    let zero = kept.iter().filter_map(|it| it.zero()).min();
    let part = |it: &Execution| Part {
        folder: it.folder.display().to_string(),
        shard: it.shard.index,
        role: it.role,
        late_ns: it.closing.join.zip(zero).map(|(join, zero)| it.epoch + join.at_ns - zero),
        clock_ahead_ns: match it.dates.ahead_of(&lead.dates) {
            Some(_) if std::ptr::eq(it, lead) => Some([Nanos::ZERO; 2]),
            ahead => ahead,
        },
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
    if kept.iter().any(|it| it.manifest.client.timestamps == crate::TimestampSource::Read) {
        manifest.client.timestamps = crate::TimestampSource::Read;
    }
    (manifest, starts().min())
}

impl Execution {
    fn read(folder: &Path) -> Result<Self> {
        let refuse = |problem: &str| Error::Unmergeable { path: folder.into(), problem: problem.into() };
        let mut run = StoredRun::open(folder)?;
        let shard = run.manifest.shard.ok_or_else(|| {
            refuse("it is a whole run, not a shard. Give the folders that `goodput run --shard` wrote")
        })?;
        let epoch = run.manifest.epoch().ok_or_else(|| {
            refuse("its manifest's started_at is not a time. Restore the file as the run wrote it")
        })?;
        let (mut tasks, mut attempts, mut end) = (0, 0, Nanos::ZERO);
        let mut dates = Dates::default();
        while let Some(task) = run.next_task()? {
            dates.add(&task, epoch);
            tasks += 1;
            attempts += task.attempts.len() as u64;
            end = end.max(task.last_seen());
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
            dates,
        })
    }

    fn stop(&self) -> Option<StopReason> {
        self.closing.stop.as_ref().map(|stop| stop.reason)
    }

    /// The start of its schedule, from the Unix epoch.
    fn zero(&self) -> Option<Nanos> {
        Some(self.epoch + self.closing.join?.zero_ns)
    }

    fn is_open_loop(&self) -> bool {
        matches!(self.manifest.load.pattern, Pattern::Open { .. })
    }

    fn check_against(&self, lead: &Self) -> Result<()> {
        let (own, leading) = (self.settings(), lead.settings());
        // Until it joins, a shard may still be learning which fields the server accepts.
        let is_settled = self.closing.join.is_some();
        let names = own.keys().chain(leading.keys()).map(String::as_str);
        let mut fields = ["run id", "number of shards"].into_iter().chain(names);
        let differs =
            |field: &&str| own.get(*field) != leading.get(*field) && (is_settled || *field != "request");
        let Some(field) = fields.find(differs) else { return Ok(()) };
        let [here, there] = [&own, &leading].map(|settings| settings.get(field).map_or("unknown", |it| it));
        let advice = "Merge the shards of one run, sent with the same flags";
        let problem =
            format!("its {field} is {here}, and that of {} is {there}. {advice}", lead.folder.display());
        Err(Error::Unmergeable { path: self.folder.clone(), problem })
    }

    /// The settings that all shards of one run must agree on.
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
