//! The Slurm array.

use super::{Job, PodArgs};

const RUNS: &str = "goodput-runs";

pub(super) fn script(job: &Job) -> Result<String, String> {
    let PodArgs { image, namespace, volume, secret, secret_header } = &job.args.pods;
    if [image, namespace, volume, secret].iter().any(|given| given.is_some()) || !secret_header.is_empty() {
        return Err(
            "--image, --namespace, --volume and the secrets are for Kubernetes. For Slurm, put goodput on the path and export GOODPUT_API_KEY before sbatch".into(),
        );
    }
    let (shards, folder) = (job.args.shards, job.folder(RUNS));
    Ok(format!(
        "#!/bin/bash
#SBATCH --job-name=goodput-{}
#SBATCH --array=0-{}
#SBATCH --cpus-per-task={}
#SBATCH --mem={}M
{}exec goodput run {} \\
  --shard=\"$SLURM_ARRAY_TASK_ID/{shards}\" \\
  --out={}/\"shard-$SLURM_ARRAY_TASK_ID-job-$SLURM_JOB_ID-${{SLURM_RESTART_COUNT:-0}}\"
",
        job.run_id,
        shards - 1,
        job.args.cores,
        job.mebibytes(),
        job.advice(RUNS),
        shell_words::join(&job.flags),
        shell_words::quote(&folder),
    ))
}
