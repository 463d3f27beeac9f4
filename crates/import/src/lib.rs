//! Readers for the files that users bring. Internal to `goodput`: no API here is stable.
//!
//! A reader gives the same result for a file however it was saved, or stops with the place and the fix.
//! It guesses only where it says so, and drops no row silently. It computes no metric.

mod batches;
mod claim;
mod columns;
mod dataset;
mod dates;
mod error;
mod faults;
mod folder;
mod groups;
mod imported;
mod input;
mod json;
mod labels;
mod limits;
mod loads;
mod manifests;
mod mapping;
mod number;
mod power;
pub mod production;
mod reader;
mod recognise;
mod requests;
mod rows;
mod stream;
mod summaries;
mod system;
mod table;
mod tools;
mod trace;
mod verdicts;

pub use dataset::{Grading, STARTER_TASKS};
pub use dates::DateOrder;
pub use error::Error;
use error::Result;
pub use imported::Imported;
use input::Input;
pub use input::encoding_named;
pub use labels::{Filter, Labels};
pub use loads::{LoadRow, loads_in_name};
pub use number::DecimalMark;
pub use reader::{Options, Reader};
pub use trace::is_agent_trace;
pub use verdicts::Verdicts;
