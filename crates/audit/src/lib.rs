//! Every figure, computed once from tasks. Internal to `goodput`: no API here is stable.
//!
//! This crate does no I/O and knows nothing of how a task was read, or how a figure is shown.

mod batches;
mod checklist;
mod claim;
mod client;
mod compare;
mod energy;
mod explain;
mod figure;
mod findings;
mod flow;
mod forecast;
mod good;
mod group;
mod histogram;
mod latency;
mod lengths;
mod live;
mod overload;
mod pictures;
mod provenance;
mod require;
mod row;
mod rows;
mod samples;
mod scenario;
mod screen;
mod search;
mod server;
mod statistics;
mod study;
mod summary;
mod sweep;
mod tally;
mod tokens;
mod window;
mod worksheet;

pub use batches::{BatchFigures, BatchGroup, BatchRow, BatchSheet, Formulas, calculate};
pub use checklist::{Check, Item, Status};
pub use claim::{ClaimCheck, ClaimVerdict};
pub use client::ClientReport;
pub use compare::{Change, Comparison, Difference, Gate, Outcome as ComparisonVerdict, Side, Terms, compare};
pub use energy::{Energy, Meter};
pub use explain::Cause;
pub use figure::{Evidence, Figure};
pub use flow::Flow;
pub use forecast::{ClassForecast, Forecast, Forecaster, Sides, Spending};
pub use good::{Latency, Quality, Verdict};
pub use group::{Group, Part};
pub use histogram::Histogram;
pub use lengths::{LengthReport, Lengths};
pub use live::{Live, LiveFigures};
pub use overload::Watch;
pub use pictures::{Bins, Timeline, WhatIf};
pub use provenance::{FileDigest, Mismatch, Provenance, mismatches};
pub use require::{RequireVerdict, Requirement};
pub use rows::{Keep, Standing, TaskRow};
pub use samples::{Distribution, Views};
pub use scenario::{Cost, Demand, MeasuredFleet, Plan, Rent, Scenario, Sensitivity};
pub use screen::Screen;
pub use search::{Bracket, Observation, Search, SearchReport, Trial, TrialBrief};
pub use server::{
    Agreement, CountCheck, Gauge, Limit, LimitName, Line, ServerReport, SourceReport, Spread, TtftSplit,
    joined_metrics,
};
pub use study::{Audited, Common, RunBrief, counted};
pub use summary::ToolFigure;
pub use sweep::{Signal, Signals, Stage, StageState, Sweep};
pub use tally::{Audit, Question, Subject};
pub use window::{Design, Interval, Place, WindowReport};
pub use worksheet::{
    Figures, Latencies, Misses, Promise, Reason, RunSummary, Scope, SloSource, State, Tasks, Tokens,
    Worksheet,
};
