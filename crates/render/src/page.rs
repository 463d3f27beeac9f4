//! Reports as one self-contained HTML page each.

mod chart;
mod comparison;
mod layout;
mod requests;
mod run;
mod scale;
mod signals;
mod study;
mod timeline;
mod tuning;

pub use self::comparison::comparison_page;
pub use self::run::run_page;
pub use self::study::{search_page, sweep_page};
pub use self::tuning::tuning_page;
