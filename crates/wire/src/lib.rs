//! HTTP, event streams, the API dialects and Prometheus text. Internal to `goodput`: no API here is stable.
//!
//! Bytes go in and events come out. Nothing here opens a socket or reads a clock.

mod calls;
mod decoder;
mod dialect;
mod endpoint;
mod event_shape;
mod framing;
mod http;
mod http2;
mod multipart;
mod prometheus;
mod refusal;
mod reply;
mod request;
mod secrets;
mod sse;
mod template;
mod text;
mod think_tags;
mod transcript;
mod translate;
mod vocabulary;

pub use decoder::ReplyDecoder;
pub use dialect::pooled::{Asked, Pooled, wrong_dimensions};
pub use dialect::{Usage, error_message};
pub use endpoint::{AzureSettings, Endpoint, Provider, Redirect};
pub use http::{Head, MAX_HEADERS, Part, ResponseParser, RetryAfter, check_uncompressed};
pub use http2::Http2;
pub use multipart::File;
pub use prometheus::{Sample, parse_samples};
pub use refusal::redirect_target;
pub use reply::{Progress, Read, Reply};
pub use request::{Headers, Request};
pub use secrets::{MASK, Secrets, mask_urls};
pub use template::{Fields, Inserts, Prompt, RequestParts, RequestTemplate};
pub use text::RawText;
pub use transcript::{Capture, for_storing, shown_request};
pub use translate::FOR_ANTHROPIC;
pub use vocabulary::{Rule, Vocabulary};
