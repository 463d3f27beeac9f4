//! The user's own grader. It reads one case as JSON, and prints `pass`, `fail` or a score.
//!
//! An exit code is never a verdict: an interpreter that crashes exits with 1, as a failed check would.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::os::unix::process::CommandExt;
use std::process::ExitStatus;
use std::time::{Duration, Instant};

use ledger::{Grade, Nanos};
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use serde_json::Value;
use sha2::{Digest, Sha256};

/// A grade, or why the grader gave none.
pub type Verdict = Result<Grade, String>;

const TAIL_BYTES: u64 = 4096;
const SCRIPTS: [&str; 12] = ["py", "sh", "bash", "js", "mjs", "ts", "rb", "pl", "lua", "r", "jq", "awk"];
const MAX_SCRIPT_BYTES: u64 = 16 << 20;

/// A shell command that grades answers.
#[derive(Clone)]
pub struct Command {
    /// The command line, for `/bin/sh`.
    pub line: String,
    pub timeout: Nanos,
    pub(super) digest: String,
}

impl Command {
    /// The digest covers the line and any script that it names, so that runs with an edited script differ.
    pub fn new(line: String, timeout: Nanos) -> Self {
        let words = line.split(|c: char| c.is_whitespace() || "\"';&|()<>=".contains(c));
        let is_small = |path: &&str| {
            std::fs::metadata(path).is_ok_and(|file| file.is_file() && file.len() < MAX_SCRIPT_BYTES)
        };
        // Only scripts count: a log that the command writes to is not part of it.
        let scripts = words.filter(is_small).filter_map(|path| {
            let is_named_so = path.rsplit_once('.').is_some_and(|(_, ending)| SCRIPTS.contains(&ending));
            std::fs::read_to_string(path).ok().filter(|text| is_named_so || text.starts_with("#!"))
        });
        let digest = scripts.fold(Sha256::new().chain_update(&line), Digest::chain_update).finalize();
        Self { digest: digest[..6].iter().map(|byte| format!("{byte:02x}")).collect(), line, timeout }
    }

    /// Runs the command on one case. Its output is not shortened here, since a cut could leave half a key
    /// unmasked.
    pub(crate) fn grade(&self, case: &Value, threshold: f64, is_cancelled: &dyn Fn() -> bool) -> Verdict {
        let (status, [said, complaint]) = self.run(case, is_cancelled).map_err(|error| error.to_string())?;
        let word = said.to_lowercase();
        let passes = match (&*word, word.parse::<f64>()) {
            ("fail" | "false", _) => false,
            _ if !status.success() => {
                let status = status.to_string().replace(": ", " ");
                return Err(format!("it ended with {status}: {complaint}")
                    .trim_end_matches([':', ' '])
                    .into());
            }
            ("pass" | "true", _) => true,
            (_, Ok(score)) if score.is_finite() => score >= threshold,
            _ => return Err(format!("it printed no pass, fail or score, but `{said}`")),
        };
        Ok(if passes { Grade::Pass } else { Grade::Fail })
    }

    /// The exit status, and the last lines of stdout and stderr. Files are used in place of pipes, which
    /// would block on a child that does not read.
    fn run(&self, case: &Value, is_cancelled: &dyn Fn() -> bool) -> io::Result<(ExitStatus, [String; 2])> {
        const INTERRUPTED: &str = "the run was interrupted first";
        if is_cancelled() {
            return Err(io::Error::other(INTERRUPTED));
        }
        let (mut input, output, errors) =
            (tempfile::tempfile()?, tempfile::tempfile()?, tempfile::tempfile()?);
        input.write_all(format!("{case}\n").as_bytes())?;
        input.rewind()?;
        let mut shell = std::process::Command::new("/bin/sh");
        shell.args(["-c", &self.line]).stdin(input).stdout(output.try_clone()?).stderr(errors.try_clone()?);
        let mut child = shell.process_group(0).spawn()?;
        let began = Instant::now();
        loop {
            if let Some(status) = child.try_wait()? {
                return Ok((status, [last_line(output)?, last_line(errors)?]));
            }
            let is_late = began.elapsed() > self.timeout.to_duration();
            if is_late || is_cancelled() {
                killpg(Pid::from_raw(child.id() as i32), Signal::SIGKILL)?;
                child.wait()?;
                let cause =
                    if is_late { &format!("it took more than {}", self.timeout) } else { INTERRUPTED };
                return Err(io::Error::other(cause));
            }
            let pause = (began.elapsed() / 10).clamp(Duration::from_millis(1), Duration::from_millis(50));
            std::thread::sleep(pause);
        }
    }
}

fn last_line(mut file: File) -> io::Result<String> {
    let mut tail = Vec::new();
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(TAIL_BYTES)))?;
    file.take(TAIL_BYTES).read_to_end(&mut tail)?;
    Ok(String::from_utf8_lossy(&tail).trim().lines().last().unwrap_or_default().trim().to_owned())
}
