//! Reports for people. Internal to `goodput`: no API here is stable.
//!
//! This crate lays out the figures of a worksheet, and computes none. Its words come from the catalogue.

mod batches;
mod comparison;
mod describe;
mod document;
mod figures;
mod forecast;
mod study;
mod terminal;
mod text;
mod worksheet;

pub use batches::batches;
pub use comparison::comparison;
pub use describe::{class, load, server};
pub use document::Document;
pub use forecast::forecasts;
pub use study::{in_brief, purpose, search, sweep};
pub use text::printable;
pub use worksheet::worksheet;
