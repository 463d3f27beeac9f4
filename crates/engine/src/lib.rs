//! Sockets, TLS, timestamps and pacing. Internal to `goodput`: no API here is stable.
//!
//! The engine sends what it is given, when it is due, and writes down what happened. It judges nothing.
//!
//! Only the workers are timed. A feeder thread makes requests ahead of need, a recorder thread
//! tokenizes and writes the ledger, and others grade. Decisions live in modules that take the time as an
//! argument (`pacer`, `retry`, `gear`, `acks`, `timeline`), so that they are tested without waiting.

mod acks;
mod address;
mod client;
mod clock;
mod engine;
mod feeder;
mod flight;
mod gear;
mod graders;
mod link;
mod metrics_server;
mod pacer;

mod platform;
mod poller;
mod pool;
mod recorder;
mod refusal;
mod retry;
mod reuse;
mod scraper;
mod script;
mod stage;
mod timeline;
mod tls;
mod worker;

pub use address::ServerAddress;
pub use client::{HttpClient, HttpError, HttpResponse};
pub use engine::{Engine, Halt, Settings, exhaustion};
pub use metrics_server::MetricsServer;
pub use pacer::Course;
pub use platform::{Receiving, reserve_descriptors};
pub use recorder::{Observer, Progress};
pub use refusal::is_refusal;
pub use retry::RetryPolicy;
pub use scraper::{Exporter, Scraper};
pub use script::Script;
pub use stage::Stage;
