//! Every figure, finding and verdict, computed once from the records. Internal to `goodput`: no API here is stable.
//!
//! This crate does no I/O, and knows nothing of how a record was read or how a figure is shown. [`Audit`] makes a
//! report, whose types are in `report`; the other modules add to one, or compare several.
//!
//! A *task* is a request with all its attempts, as the stored format calls it. It is *due* at its scheduled send time,
//! and has *entered* if that lies in the measurement window.

mod anomalies;
mod auditor;
mod batches;
mod bill;
mod bins;
mod charts;
mod checklist;
mod claim;
mod client;
mod compare;
mod corruption;
mod criteria;
mod digest;
mod energy;
mod explain;
mod figure;
mod findings;
mod flow;
mod forecast;
mod good;
mod headroom;
mod histogram;
mod inspect;
mod keys;
mod latency;
mod lengths;
mod level;
mod live;
mod load_unit;
mod margins;
mod mishap;
mod options;
mod overload;
mod payload;
mod percentiles;
mod provenance;
mod ranking;
mod report;
mod require;
mod rows;
mod samples;
mod scenario;
mod screen;
mod search;
mod server;
mod sessions;
mod slices;
mod statistics;
mod study;
mod sweep;
mod tally;
mod token_sum;
mod tool_summary;
mod verification;
mod what_if;
mod window;
mod work;

pub use auditor::Audit;
pub use batches::{BatchFigures, BatchReport, BatchRow, calculate};
pub use bill::{Bill, BilledTokens, HOURS_A_MONTH, Price};
pub use bins::Bins;
pub use charts::Timeline;
pub use client::ClientReport;
pub use compare::{
    Change, CompareOptions, Comparison, ComparisonVerdict, MaxRegression, RegressionGate, RegressionLimit,
    Side, compare,
};
pub use corruption::{CheckedAnswers, OutputReport, VectorReport, corruption_kinds};
pub use energy::Meter;
pub use figure::{Evidence, Figure};
pub use forecast::{Forecast, Forecaster, LengthPair, PlannedRequest, SessionShape};
pub use good::{Latency, Quality, Verdict};
pub use inspect::{AttemptSummary, Inspection, RequestList, RequestSummary, WholeRequest};
pub use lengths::{LengthReport, Lengths};
pub use level::{Holds, Level, Pricing};
pub use live::*;
pub use load_unit::LoadUnit;
pub use mishap::{MishapWatch, is_gateway_error};
pub use options::{AuditOptions, Subject};
pub use overload::OverloadDetector;
pub use payload::Payload;
pub use provenance::{FileDigest, Mismatch, Provenance, mismatches};
pub use ranking::{Entrant, Obstacle, RankedBy, RankedSide, Ranking, SideKind, Undecided};
pub use report::*;
pub use rows::{Keep, RequestStatus, TaskRow};
pub use samples::{Distribution, LatencyViews};
pub use scenario::ScenarioInputs;
pub use screen::Screen;
pub use search::estimate::{Estimate, EstimateMethod};
pub use search::report::{SearchReport, SearchState, Stopped};
pub use search::{Observation, Search};
pub use server::joined_metrics;
pub use slices::{Every, GroupName, Grouping, MAX_PERIODS, Zone};
pub use study::{AuditedRun, RunBrief, StudySettings, counted, rough_time};
pub use sweep::{Grid, GridSweep, Signals, Stage, StageState, Sweep};
pub use verification::Verification;
pub use what_if::WhatIf;
pub use window::{Interval, WindowDesign, WindowPlace};
pub use work::steps_in;
