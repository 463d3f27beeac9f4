//! Reports for people. Internal to `goodput`: no API here is stable.
//!
//! This crate lays out the figures of a worksheet, and computes none. Its words come from the catalogue.

mod batches;
mod comparison;
mod describe;
mod document;
mod figures;
mod forecast;
mod markdown;
mod page;
mod prometheus;
mod scaling;
mod server;
mod study;
mod table;
mod terminal;
mod text;
mod tuning;
mod workbook;
mod worksheet;

pub use batches::batches;
pub use comparison::comparison;
pub use describe::{class, load, server};
pub use document::Document;
pub use forecast::forecasts;
pub use page::{Context, comparison_page, search_page, sweep_page, tuning_page, worksheet_page};
pub use prometheus::prometheus;
pub use scaling::{checked, fit, replay};
pub use study::{in_brief, purpose, search, sweep};
pub use table::plain_table;
pub use text::printable;
pub use tuning::tuning;
pub use workbook::{MOST_WORKBOOK_TASKS, workbook};
pub use worksheet::worksheet;
