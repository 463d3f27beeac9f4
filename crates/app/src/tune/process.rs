//! The user's server while it runs.
//!
//! A supervisor starts it, and stops it and all that it started once our end of a pipe closes. So the server also goes
//! if this process is killed.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use super::launch::ServerCommand;

pub const POLL: Duration = Duration::from_millis(50);
const TAIL_BYTES: u64 = 16 << 10;
const TAIL_LINES: usize = 20;
const LONGEST_LINE: usize = 400;

pub struct ServerProcess {
    supervisor: Child,
}

impl ServerProcess {
    /// `supervisor` is the command that supervises the one in its further arguments. All output is added to `log`.
    pub fn start(supervisor: &[OsString], command: &ServerCommand, log: &Path) -> io::Result<Self> {
        let log = File::options().create(true).append(true).open(log)?;
        let mut process = Command::new(&supervisor[0]);
        process.args(&supervisor[1..]).args(&command.words).envs(command.variables.iter().cloned());
        // In a group of its own, it does not get the terminal's Ctrl-C while a run is still being saved.
        process.stdin(Stdio::piped()).stdout(log.try_clone()?).stderr(log).process_group(0);
        Ok(Self { supervisor: process.spawn()? })
    }

    /// The exit code of the server's command, once it has ended.
    pub fn exit_code(&mut self) -> Option<i32> {
        let status = self.supervisor.try_wait().ok()??;
        status.code().or(status.signal().map(|signal| 128 + signal))
    }

    /// Asks it to stop, and gives it the time that a large server needs, unless `hurry` is set meanwhile.
    pub fn stop(mut self, hurry: &AtomicBool) {
        let is_asked = self.supervisor.stdin.as_mut().is_some_and(|pipe| pipe.write_all(b"\n").is_ok());
        while is_asked && self.exit_code().is_none() && !hurry.load(Ordering::Relaxed) {
            std::thread::sleep(POLL);
        }
    }
}

impl Drop for ServerProcess {
    /// Waiting closes the pipe first.
    fn drop(&mut self) {
        let _ = self.supervisor.wait();
    }
}

/// The last lines of a log. A progress bar's last state stands for its line. `redact` masks secrets.
pub fn log_tail(log: &Path, redact: impl Fn(&str) -> String) -> io::Result<Vec<String>> {
    let (mut file, mut bytes) = (File::open(log)?, Vec::new());
    let start = file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(TAIL_BYTES)))?;
    file.take(TAIL_BYTES).read_to_end(&mut bytes)?;
    let text = redact(&console::strip_ansi_codes(&String::from_utf8_lossy(&bytes)));
    // The first line may have been cut, in the middle of a secret too.
    let lines = text
        .lines()
        .skip(usize::from(start > 0))
        .filter_map(|line| line.split('\r').rfind(|it| !it.trim().is_empty()));
    let lines: Vec<_> = lines.map(|line| format!("{:.LONGEST_LINE$}", line.trim_end())).collect();
    Ok(lines[lines.len().saturating_sub(TAIL_LINES)..].into())
}
