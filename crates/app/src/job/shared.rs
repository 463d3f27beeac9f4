//! What a Kubernetes Job and a Slurm array have in common.

use jiff::Timestamp;

/// The run that each shard sends, and what each is given for it.
pub struct Job {
    pub shards: u32,
    pub cores: u32,
    pub mebibytes: u64,
    /// Where every shard sees the shared storage.
    pub runs: Option<String>,
    pub run_id: String,
    pub start_at: Timestamp,
    /// The flags of `goodput run`, but for the shard's number and its folder.
    pub flags: Vec<String>,
}

impl Job {
    /// The folder that holds one for each execution of a shard.
    pub fn folder(&self, default_runs: &str) -> String {
        format!("{}/{}", self.runs.as_deref().unwrap_or(default_runs).trim_end_matches('/'), self.run_id)
    }

    /// The opening comment. The folder is made printable, since a line break would end the comment.
    pub fn comment(&self, default_runs: &str) -> String {
        let folder = render::printable(&shell_words::quote(&self.folder(default_runs)));
        format!(
            "# Written by goodput job. The load begins at {}.\n\
             # Afterwards: goodput merge {folder} --out {folder}/merged\n",
            self.start_at
        )
    }
}
