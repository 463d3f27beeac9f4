//! The reasons for which a run stops early.

use std::io;

use ledger::{Ending, Overload, StopReason};

/// Why a run stopped early.
#[derive(Clone, Debug)]
pub enum Halt {
    Interrupted,
    /// The server refused all of the first requests. This is the last refusal, and its message is not
    /// redacted.
    /// The number is the index of the class whose request that was.
    Refused(Box<Ending>, usize),
    /// The load generator itself cannot go on. The message gives the cause and the fix.
    Client(String),
    /// The caller saw that the server cannot keep up.
    Overloaded(Overload),
    /// The caller saw that the server has gone away.
    ServerGone,
    /// The caller saw that the server no longer accepts the key.
    Unauthorized,
}

impl From<io::Error> for Halt {
    fn from(error: io::Error) -> Self {
        Self::Client(explain_exhaustion(&error))
    }
}

/// Explains an error that comes from this machine's lack of descriptors or ports, and how to fix it.
pub fn explain_exhaustion(error: &io::Error) -> String {
    let fix = match error.kind() {
        io::ErrorKind::AddrNotAvailable => "Widen its range of ports (net.ipv4.ip_local_port_range)",
        _ => "Raise its limit on open files (ulimit -n)",
    };
    format!(
        "this machine, not the server, ran out of resources ({error}). {fix}, or lower the load, as with --max-in-flight"
    )
}

impl Halt {
    /// The reason as the ledger records it.
    pub fn reason(&self) -> StopReason {
        match self {
            Self::Interrupted => StopReason::Interrupted,
            Self::Refused(..) => StopReason::Refused,
            Self::Client(_) => StopReason::ClientError,
            Self::Overloaded(overload) => StopReason::Overloaded(*overload),
            Self::ServerGone => StopReason::ServerGone,
            Self::Unauthorized => StopReason::Unauthorized,
        }
    }
}
