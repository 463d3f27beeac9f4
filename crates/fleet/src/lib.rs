//! A model of an inference server, on virtual time. Internal to `goodput`: no API here is stable.
//!
//! It says how long each step takes and what the step yields. The caller owns the clock.

mod replica;

pub use replica::{Gauges, Profile, QueueFull, Replica, Token};
