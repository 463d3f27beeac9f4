//! HTTP/1.1, server-sent events and the API dialects. Internal to `goodput`: no API here is stable.
//!
//! Bytes go in and events come out. Nothing here opens a socket or reads a clock.

mod endpoint;
mod http;
mod openai;
mod reply;
mod request;
mod secrets;
mod shape;
mod sse;

pub use endpoint::Endpoint;
pub use http::{Head, Part, ResponseParser, RetryAfter};
pub use openai::{Usage, error_message};
pub use reply::{Progress, RawText, Read, Reply, ReplyDecoder};
pub use request::{Ask, Fields, Headers, Prompt, Request, RequestTemplate};
pub use secrets::Secrets;
