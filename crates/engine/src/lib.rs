//! Sockets, TLS, timestamps and pacing. Internal to `goodput`: no API here is stable.
//!
//! The engine sends each request at its scheduled time and records what happened. It computes no metrics.
//!
//! Only the workers are timed. A feeder thread builds requests ahead of need, a recorder thread tokenizes and
//! writes the ledger, and other threads check, grade and scrape. Decisions live in modules that take the time as an
//! argument (`pacer`, `retry`, `read_mode`, `acks`, `timeline`), so that their tests never wait. Workers
//! never write to the debug log.

mod acks;
mod address;
mod checker;
mod client;
mod clock;
mod dial_limit;
mod engine;
mod failure;
mod feeder;
mod flight;
mod graders;
mod halt;
mod held_results;
mod lock;

mod pacer;
mod read_mode;
mod settings;
mod shared;
mod transport;

mod keep_alive;
mod platform;
mod poller;
mod pool;
mod recorder;
mod refusal;
mod requests;
mod results;
mod scraper;
mod stage;
mod timeline;
mod tls;
mod worker;

pub use address::ServerAddress;
pub use client::{HttpClient, HttpError, HttpResponse};
pub use engine::{Ended, Engine};
pub use halt::{Halt, explain_exhaustion};

pub use pacer::StagePlan;
pub use platform::{Timestamping, reserve_descriptors};
pub use recorder::{Observer, Progress};
pub use refusal::is_refusal;
pub use requests::{Destination, RequestFactory};
pub use results::Backlog;
pub use scraper::{Exporter, Scraper};
pub use settings::Settings;
pub use stage::Stage;
