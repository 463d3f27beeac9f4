//! Reports for people. Internal to `goodput`: no API here is stable.
//!
//! This crate formats the figures of a worksheet, and computes none.

mod describe;
mod numbers;
mod terminal;
mod text;

pub use describe::{load, server};
pub use terminal::terminal;
pub use text::printable;
