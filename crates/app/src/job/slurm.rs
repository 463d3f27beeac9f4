//! The Slurm array.

use super::shared::Job;

const RUNS: &str = "goodput-runs";

pub fn script(job: &Job) -> String {
    let (shards, folder) = (job.shards, job.folder(RUNS));
    format!(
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
        job.cores,
        job.mebibytes,
        job.comment(RUNS),
        shell_words::join(&job.flags),
        shell_words::quote(&folder),
    )
}
