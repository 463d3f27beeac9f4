//! Learning what a server is and what it accepts.

mod body;
mod discover;
mod exporters;
mod form;
mod refusal;
mod software;
mod wait;

pub use self::body::Body;
pub use self::discover::{Discovered, discover};
pub use self::exporters::exporters;
pub use self::form::RequestForm;
pub use self::refusal::explain;
pub use self::wait::Wait;
pub use wait::NOT_READY;
