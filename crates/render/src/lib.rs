//! Reports for people. Internal to `goodput`: no API here is stable.
//!
//! This crate lays out the figures of a report, and computes none. Its words come from `words`. Most reports are
//! built as a [`Document`], which is then written for a terminal or as Markdown, and whose blocks the HTML page and
//! the workbook reuse.

mod answer;
mod badge;
mod batches;
mod command;
mod comparison;
mod context;
mod curl;
mod describe;
mod document;
mod figures;
mod forecast;
mod inspect;
mod live;
mod markdown;
mod page;
mod percentiles;
mod prometheus;
mod run;
mod scaling;
mod server;
mod study;
mod table;
mod terminal;
mod text;
mod tuning;
mod verification;
mod warnings;
mod workbook;

pub use batches::batches;
pub use comparison::comparison;
pub use context::Context;
pub use curl::curl;
pub use describe::{class, load, server};
pub use document::Document;
pub use forecast::forecasts;
pub use inspect::inspection;
pub use live::{Panel, Remark, TableRow, live_line, result_line, result_row};
pub use page::{comparison_page, run_page, search_page, sweep_page, tuning_page};
pub use prometheus::prometheus;
pub use run::run_report;
pub use scaling::{checked, fit, replay, what_if};
pub use study::{purpose, search, sweep};
pub use table::plain_table;
pub use terminal::View;
pub use text::printable;
pub use tuning::tuning;
pub use verification::verification;
pub use workbook::{MAX_WORKBOOK_TASKS, workbook};
