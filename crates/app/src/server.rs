//! Learning what a server is and what it accepts.

mod body;
mod discover;
mod exporters;
mod form;
mod inputs;
mod refusal;
mod services;
mod software;
mod wait;

use self::body::Body;
pub use self::discover::{Discovered, discover};
pub use self::exporters::exporters;
pub use self::form::RequestForm;
pub use self::refusal::explain;
pub use self::services::{Forms, Services};
pub use self::wait::Wait;
pub use wait::NOT_READY;
