//! How a command ends.

use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use signal_hook::consts::{SIGINT, SIGTERM, SIGXFSZ};
use signal_hook::flag;

pub const INTERRUPTED: u8 = 130;

/// One message, which names the cause and the fix.
pub struct Failure {
    pub code: ExitCode,
    pub message: String,
}

impl Failure {
    pub fn usage(message: impl ToString) -> Self {
        Self { code: ExitCode::from(2), message: message.to_string() }
    }

    /// The server could not be measured.
    pub fn unmeasured(message: impl ToString) -> Self {
        Self { code: ExitCode::from(3), message: message.to_string() }
    }
}

impl From<ledger::Error> for Failure {
    fn from(error: ledger::Error) -> Self {
        Self::usage(error)
    }
}

impl From<import::Error> for Failure {
    fn from(error: import::Error) -> Self {
        Self::usage(error)
    }
}

/// 1 where what was asked for is not shown to hold.
pub fn shown(holds: bool) -> ExitCode {
    ExitCode::from(u8::from(!holds))
}

pub fn required(sheet: &audit::Worksheet) -> ExitCode {
    shown(sheet.answers.require.as_ref().is_none_or(|require| require.verdict == audit::RequireVerdict::Pass))
}

/// A flag that Ctrl-C or a `kill` sets. A second Ctrl-C ends the process at once.
pub fn interrupt_flag() -> Arc<AtomicBool> {
    let interrupt = Arc::default();
    flag::register_conditional_shutdown(SIGINT, INTERRUPTED.into(), Arc::clone(&interrupt))
        .and_then(|_| flag::register(SIGINT, Arc::clone(&interrupt)))
        .and_then(|_| flag::register(SIGTERM, Arc::clone(&interrupt)))
        // A limit on the size of files is then a write that fails, as on a full disk.
        .and_then(|_| flag::register(SIGXFSZ, Arc::default()))
        .expect("these signals can be caught");
    interrupt
}
