//! The flags that bear on a worksheet's figures. They are stored in it as they were given, and read back by the same code.

use std::collections::BTreeMap;
use std::path::PathBuf;

use audit::{Demand, Interval, Rent};
use clap::{ArgMatches, Args, Command, FromArgMatches, ValueEnum};
use import::{DateOrder, DecimalMark, Options, Reader};
use ledger::{Nanos, Slo};

use crate::exit::Failure;
use crate::values;

#[derive(Args)]
pub struct Parameters {
    #[command(flatten)]
    pub judging: Judging,
    #[command(flatten)]
    pub evidence: EvidenceArgs,
    #[command(flatten)]
    pub planning: PlanningArgs,
    #[command(flatten)]
    pub reading: ReadingArgs,
}

#[derive(Args)]
pub struct Judging {
    /// Limits that a good task meets, all at once: ttft, answer, tpot, stall, e2e [default: the run's own]
    #[arg(long, value_name = "KEY=TIME,...")]
    pub slo: Option<Slo>,
    /// The stretch to report on, from the end of warm-up or a log's first submit [default: the run's own]
    #[arg(long, value_name = "START..END", allow_hyphen_values = true)]
    pub window: Option<Interval>,
    /// Declare model, checkpoint, precision, hardware, devices, server, tokenizer, quality_gate or any setting; may be repeated
    #[arg(long, value_name = "KEY=VALUE")]
    pub set: Vec<String>,
}

#[derive(Args)]
#[command(next_help_heading = "Verdicts")]
pub struct EvidenceArgs {
    /// The attainment to be shown with 95% confidence. Exits 1 unless it is
    #[arg(long, value_name = "SHARE", value_parser = values::required_share)]
    pub require: Option<f64>,
    /// A table of task_id and quality (pass or fail), from an outside evaluator
    #[arg(long, value_name = "FILE")]
    pub quality: Option<PathBuf>,
    /// Series that --prometheus saved, or a metrics.jsonl, to lay over the requests
    #[arg(long, value_name = "FILE")]
    pub server_metrics: Option<PathBuf>,
    /// Figures to hold against the records: a file, or pairs such as output_tokens_per_s=900,ttft_p95=800ms
    #[arg(long, value_name = "FILE|PAIRS")]
    pub claim: Option<String>,
    /// Another run that a claimed figure may have come from; may be repeated
    #[arg(long, value_name = "PATH", requires = "claim")]
    pub other_run: Vec<PathBuf>,
}

#[derive(Args)]
#[command(next_help_heading = "Scenario, cost and energy")]
pub struct PlanningArgs {
    /// Plan for this many replicas
    #[arg(long, value_name = "N", value_parser = values::whole::<1, 1_000_000>)]
    pub replicas: Option<u32>,
    /// The share of the measured goodput to plan on, such as 0.7 [default: 1]
    #[arg(long, value_name = "SHARE", value_parser = values::derating)]
    pub derate: Option<f64>,
    /// Find the replicas for this demand: good output tokens a second, or tasks as in 40tasks/s
    #[arg(long, value_name = "RATE", value_parser = values::demand)]
    pub demand: Option<Demand>,
    /// The rent of one replica, such as 2.50/h or '$1800/month'
    #[arg(long, value_name = "PRICE/PERIOD", value_parser = values::rent)]
    pub rent: Option<Rent>,
    /// A run of this configuration on several replicas, which gives the real scaling efficiency
    #[arg(long, value_name = "PATH")]
    pub fleet: Option<PathBuf>,
    /// As --quality, for that run
    #[arg(long, value_name = "FILE", requires = "fleet")]
    pub fleet_quality: Option<PathBuf>,
    /// The energy metered over the window, such as 1.2kWh or 350kJ
    #[arg(long, value_name = "ENERGY", value_parser = values::energy, aliases = ["power", "watts", "tdp"], conflicts_with = "power_log")]
    pub energy: Option<f64>,
    /// A table of time and watts that covers the window
    #[arg(long, value_name = "FILE")]
    pub power_log: Option<PathBuf>,
    /// What the meter covers, such as 'whole server, at the wall'
    #[arg(long, value_name = "TEXT")]
    pub energy_boundary: Option<String>,
}

#[derive(Args)]
#[command(next_help_heading = "Reading a table")]
pub struct ReadingArgs {
    /// Name its columns, as in ttft_ms=first,output_tokens=n, or its values, as in status.DONE=completed
    #[arg(long, value_name = "FIELD=COLUMN,...", value_delimiter = ',', value_parser = values::pair)]
    map: Vec<(String, String)>,
    /// Its text encoding [default: by its byte-order mark, else UTF-8, else a guess]
    #[arg(long, value_name = "NAME", value_parser = |name: &str| import::encoding_named(name).map(|_| name.to_owned()))]
    encoding: Option<String>,
    /// Its decimal mark, where 1,234 could be either
    #[arg(long)]
    decimal: Option<Decimal>,
    /// The order of its dates, where 01/02/2026 could be either
    #[arg(long)]
    dates: Option<Dates>,
    /// The zone of date-times that name none [default: UTC]
    #[arg(long, value_name = "+HH:MM", allow_hyphen_values = true, value_parser = Reader::utc_offset)]
    utc_offset: Option<Nanos>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Decimal {
    Point,
    Comma,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Dates {
    Dmy,
    Mdy,
}

impl ReadingArgs {
    pub fn options(&self) -> Options {
        Options {
            map: self.map.clone(),
            encoding: self.encoding.as_ref().and_then(|name| import::encoding_named(name).ok()),
            decimal: self
                .decimal
                .map(|mark| if mark == Decimal::Comma { DecimalMark::Comma } else { DecimalMark::Point }),
            dates: self
                .dates
                .map(|order| if order == Dates::Dmy { DateOrder::DayFirst } else { DateOrder::MonthFirst }),
            utc_offset: self.utc_offset.unwrap_or_default(),
        }
    }
}

/// A group of flags, with the text that each was given.
pub struct Given<T> {
    pub values: T,
    pub raw: BTreeMap<String, Vec<String>>,
}

impl<T: Args> Given<T> {
    fn command() -> Command {
        T::augment_args(Command::new("goodput").no_binary_name(true).disable_help_flag(true))
    }

    pub fn parse(raw: &BTreeMap<String, Vec<String>>) -> Result<Self, Failure> {
        let flags =
            raw.iter().flat_map(|(flag, values)| values.iter().map(move |value| format!("--{flag}={value}")));
        let parsed =
            Self::command().try_get_matches_from(flags).and_then(|matches| Self::from_arg_matches(&matches));
        parsed.map_err(|error| {
            let message = error.to_string();
            let cause = message.lines().next().unwrap_or_default().trim_start_matches("error: ");
            Failure::usage(format!(
                "the report's parameters cannot be used ({cause}). If a newer goodput wrote them, upgrade"
            ))
        })
    }
}

impl<T: Args> FromArgMatches for Given<T> {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let command = Self::command();
        let raw = command.get_arguments().filter_map(|arg| {
            let values =
                matches.get_raw(arg.get_id().as_str())?.map(|value| value.to_string_lossy().into_owned());
            Some((arg.get_long()?.to_owned(), values.collect()))
        });
        Ok(Self { values: T::from_arg_matches(matches)?, raw: raw.collect() })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|parsed| *self = parsed)
    }
}

impl<T: Args> Args for Given<T> {
    fn augment_args(command: Command) -> Command {
        T::augment_args(command)
    }

    fn augment_args_for_update(command: Command) -> Command {
        T::augment_args_for_update(command)
    }
}
