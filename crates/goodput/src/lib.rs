//! How much of an LLM server's output meets a latency and quality SLO.
//!
//! Most of `goodput` is its command line. In this library, [`Audit`] audits a stored run or a log, as `goodput report`
//! does:
//!
//! ```
//! # let path = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/logs/worked-example.csv");
//! let sheet = goodput::Audit::of(path).slo("ttft=1s,e2e=12s").window("0s..500s").run()?;
//! assert_eq!(sheet.tasks("good"), Some(930));
//! assert_eq!(sheet.figure("goodput_tokens_per_s"), Some(372.0));
//! assert_eq!(sheet.evidence("goodput_tokens_per_s"), "measured");
//! # Ok::<(), goodput::Error>(())
//! ```
//!
//! [`Load`] loads a server, as `goodput run` does:
//!
//! ```no_run
//! let load = goodput::Load::against("http://localhost:8000").flag("rate", "4").flag("duration", "30s");
//! println!("{:?}", load.slo("ttft=1s").run("runs/first")?.figure("attainment"));
//! # Ok::<(), goodput::Error>(())
//! ```

mod cli;
mod config;
mod flags;
mod jobs;
mod library;
mod python;
mod supervise;
mod terminal;

/// The binary's entry point, and no part of the library.
#[doc(hidden)]
pub use crate::cli::main;
pub use crate::library::{Audit, Error, Load, Worksheet};
