//! The token rates of static batches.

use std::path::{Path, PathBuf};

use import::Reader;
use ledger::{Batch, InputTokens, OutputTokens};

use crate::files::{self, FilesSpec, Form};
use crate::options::required;
use crate::spec::reading;
use crate::spec::values::{some_time, whole};
use crate::{Context, Error, Options, Outcome, Report, Result, Spec};

/// The batches, and the reports to write.
pub struct CalcSpec {
    batches: Batches,
    reports: FilesSpec,
    /// The command that works them out again.
    command: String,
}

/// One batch, or a table of them.
enum Batches {
    One(Box<Batch>),
    Table(PathBuf, import::Options),
}

impl Spec for CalcSpec {
    fn read(options: &mut Options) -> Result<Self> {
        let reports = FilesSpec::read(options, &[Form::Markdown])?;
        let (batches, mut flags) = options.record(Batches::read)?;
        flags.remove("file");
        let command = files::command("calc", batches.file().as_slice(), &flags);
        Ok(Self { batches, reports, command })
    }
}

impl Batches {
    fn file(&self) -> Option<&Path> {
        if let Self::Table(file, _) = self { Some(file) } else { None }
    }

    fn read(options: &mut Options) -> Result<Self> {
        let reading = reading(options)?;
        if let Some(file) = options.path("file")? {
            return Ok(Self::Table(file, reading));
        }
        let input = options.get("input-tokens", whole::<0, 1_000_000_000>)?;
        let output = options.get("output-tokens", whole::<1, 1_000_000_000>)?;
        let batch = Batch {
            batch: options.get("batch", whole::<1, 1_000_000>)?.unwrap_or(1),
            first_ns: options.value("first")?,
            per_token_ns: options.get("per-token", some_time)?,
            total_ns: required("--total or a table", options.get("total", some_time)?)?,
            input_tokens: InputTokens(required("--input-tokens", input)?),
            output_tokens: OutputTokens(required("--output-tokens", output)?),
            ..Batch::default()
        };
        match batch.contradiction() {
            Some(problem) => Err(Error::invalid(problem)),
            None => Ok(Self::One(Box::new(batch))),
        }
    }
}

/// Works out the token rates of a static batch, or of a table of them.
pub fn calc(spec: &CalcSpec, context: &Context) -> Result<Outcome> {
    let (batches, findings) = match &spec.batches {
        Batches::One(batch) => (vec![(**batch).clone()], Vec::new()),
        Batches::Table(file, reading) => Reader::new(reading.clone()).batches(file)?,
    };
    let (report, file) = (audit::calculate(batches, findings), spec.batches.file());
    spec.reports.write_markdown(|| render::batches(&report), &spec.command, file.as_slice(), context)?;
    Ok(Report::Batches(report.into()).into())
}
