//! One run as a Kubernetes Indexed Job or a Slurm array. The scheduler is the only coordinator.

mod kubernetes;
mod shared;
mod slurm;

use jiff::{SignedDuration, Timestamp};
use ledger::{Nanos, Shard};

use self::kubernetes::PodSpec;
use self::shared::Job;
use crate::options::required;
use crate::spec::values::{self, whole};
use crate::{Choices, Context, Options, Outcome, Report, Result, RunSpec};

pub const JOB_FORMATS: Choices<JobFormat> =
    &[("kubernetes", JobFormat::Kubernetes), ("slurm", JobFormat::Slurm), ("k8s", JobFormat::Kubernetes)];

/// The options of a run that the job sets or cannot use, and what to do instead.
const NOT_PASSED: [(&str, &str); 7] = [
    ("shard", "give --shards N before it"),
    ("out", "each shard has its own folder under --runs"),
    ("start-at", "give it before the --"),
    ("require", "give it to `goodput merge`, since it applies to the whole run"),
    ("require-sessions", "give it to `goodput merge`, since it applies to the whole run"),
    ("api-key-env", "give --secret before the --, or for Slurm export GOODPUT_API_KEY"),
    ("dry-run", "try that with `goodput run`"),
];

/// The scheduler that a job is written for.
#[derive(Clone, Copy, PartialEq)]
pub enum JobFormat {
    Kubernetes,
    Slurm,
}

/// A run, how many machines share it, and the scheduler that starts them.
pub struct JobSpec {
    job: Job,
    /// `None` for Slurm.
    pods: Option<PodSpec>,
}

impl JobSpec {
    /// Reads the job's own options and those of its run. `typed` is the run's flags as the user typed them, if they
    /// did. A config file is on this machine alone, so its options go into the job as flags too.
    pub fn new(mut options: Options, mut run: Options, typed: Option<Vec<String>>) -> Result<Self> {
        if let Some((name, advice)) = NOT_PASSED.into_iter().find(|(name, _)| run.has(name)) {
            refuse!("--{name} is among the flags of the run. Leave it out: {advice}");
        }
        let has_run_id = run.has("run-id");
        // These two only say how each shard prints its report.
        run.switch("json")?;
        run.switch("full")?;
        Context::quiet().read(&mut run)?;
        let spec = run.read_all(RunSpec::read_unsharded)?;
        if spec.server.has_written_secret {
            refuse!(
                "the flags of the run hold a secret, which anyone who can read the job would see. \
                 Give it with --secret or --secret-header, or for Slurm export GOODPUT_API_KEY"
            );
        }
        let run_id = &spec.workload.run_id;
        let mut flags = run.as_flags(true);
        flags.extend(typed.unwrap_or_else(|| run.as_flags(false)));
        if !has_run_id {
            flags.push(format!("--run-id={run_id}"));
        }
        options.read_all(|options| {
            let start_at = start_at(options)?;
            flags.push(format!("--start-at={start_at}"));
            let bytes = options.get("memory", values::bytes)?;
            let job = Job {
                cores: options.get("cores", whole::<1, 256>)?.unwrap_or(2),
                mebibytes: bytes.map_or(2048, |bytes| (bytes / f64::from(1 << 20)).ceil() as u64),
                runs: options.text("runs"),
                shards: required("--shards", options.get("shards", whole::<1, { Shard::MAX_COUNT }>)?)?,
                run_id: run_id.clone(),
                start_at,
                flags,
            };
            spec.check_divisible(job.shards)?;
            let pods = match options.choice("format", JOB_FORMATS)? {
                Some(JobFormat::Slurm) if PodSpec::OPTIONS.iter().any(|name| options.has(name)) => refuse!(
                    "--image, --namespace, --volume and the secrets are for Kubernetes. \
                     For Slurm, put goodput on the path and export GOODPUT_API_KEY before sbatch"
                ),
                Some(JobFormat::Slurm) => None,
                _ => Some(PodSpec::read(options, &job)?),
            };
            Ok(Self { job, pods })
        })
    }
}

fn start_at(options: &mut Options) -> Result<Timestamp> {
    let now = Timestamp::from_second(Timestamp::now().as_second()).expect("now is a time");
    let wait = options.value("start-in")?.unwrap_or(Nanos::from_secs(180));
    match options.get("start-at", values::instant)? {
        Some(at) if at < now => {
            refuse!("--start-at is in the past, so the shards would not start together. Give a later time")
        }
        Some(at) => Ok(at),
        None => values::soon(now + SignedDuration::from_secs(wait.secs().ceil() as i64))
            .map_err(|fix| invalid!("--start-in: {fix}")),
    }
}

/// Writes the manifest or the script that sends one run from many machines.
pub fn job(JobSpec { job, pods }: &JobSpec, _: &Context) -> Result<Outcome> {
    let script = pods.as_ref().map_or_else(|| slurm::script(job), |pods| kubernetes::manifest(job, pods));
    let (run_id, start_at) = (job.run_id.clone(), job.start_at.to_string());
    let notes = vec![format!("Run {run_id} begins at {start_at}. Submit it well before then.")];
    Ok(Outcome { notes, ..Report::Job { script, run_id, start_at }.into() })
}
