//! Production records: OpenTelemetry spans, and the logs of gateways and tracing tools.
//!
//! ```text
//! a line, a row or an OTLP body ─► Decoder ─► Record ─► Joiner ─► Request ─► Task
//! ```
//!
//! - A [`Decoder`] knows each record's format by its keys. It skips prompts without copying them, never fails, and
//!   keeps [`Counts`] of what it could not use.
//! - A [`Record`] is one attempt at a model call, or a span that links others. It holds no prompt, and an address or
//!   a user's name only if [`Options::by`](crate::Options) asks for it. It can be stored with serde, and added later.
//! - A [`Joiner`] holds records until [`Joiner::settle`]. It then drops repeats,
//!   counts nested spans once and joins retries. Its [`Survey`] says what the records cannot show.
//! - A [`Request`] has an identity that is the same in every process, and becomes a `Task` with its labels.
//!
//! All times are from the Unix epoch. A file is read by the same steps, and settled once, at its end. A
//! [`LiveJoiner`] settles a stream as it goes.
//!
//! ```
//! use goodput_import::{Options, production::{Decoder, Joiner}};
//!
//! let options = Options { by: vec!["model".into()], ..Options::default() };
//! let (mut decoder, mut joiner) = (Decoder::new(&options), Joiner::new(&options));
//! let (mut records, mut tasks) = (Vec::new(), Vec::new());
//! let line = br#"{"call_type": "acompletion", "model": "m", "startTime": 1.7e9, "endTime": 1700000002}"#;
//! decoder.line(line, &mut records);
//! joiner.add(&mut records);
//! joiner.settle(|request| tasks.push(request.task()));
//! assert_eq!(tasks[0].labels, [Some("m".into())]);
//! assert_eq!(joiner.survey().log(decoder.counts()).format, "LiteLLM");
//! ```

mod batch;
mod calls;
mod containers;
mod counted;
mod decoder;
mod files;
mod formats;
mod forms;
mod frames;
mod jaeger;
mod join;
mod keys;
mod layout;
mod live;
mod masks;
mod otlp_json;
mod otlp_proto;
mod precedent;
mod record;
mod request;
mod retries;
mod saved;
mod scan;
mod spans;
mod survey;
mod suspects;
#[cfg(test)]
mod tests;
mod times;
mod traces;
mod usage;
mod wrappers;

pub use self::decoder::{Counts, Decoder};
pub(crate) use self::files::Records;
pub use self::join::Joiner;
pub use self::live::{LiveJoiner, Settled};
pub use self::record::Record;
pub use self::request::Request;
pub use self::saved::Saved;
pub use self::survey::{Assumption, Sampling, Survey};
