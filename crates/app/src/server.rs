//! Learning what a server is and what it accepts.

mod body;
mod discover;
mod exporters;
mod refusal;
mod software;

pub use self::body::Body;
pub use self::discover::{Discovered, discover};
pub use self::exporters::exporters;
pub use self::refusal::explain;
