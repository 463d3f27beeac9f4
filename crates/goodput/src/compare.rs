//! `goodput compare`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use audit::{Terms, Worksheet};
use render::Context;

use crate::exit::{self, Failure};
use crate::files::{self, Readable};
use crate::output::Format;
use crate::sheet::{self, Given, Judging, ReadingArgs};
use crate::values;
use crate::verify::Saved;

/// Compare two runs or logs, or refuse if they are not alike
#[derive(clap::Args)]
#[command(allow_negative_numbers = true)]
#[command(after_help = "Examples:
  goodput compare runs/a100 runs/h100 --vary hardware
  goodput compare runs/main runs/candidate --vary server --max-regression 5%")]
pub struct Args {
    /// The baseline: a run, a log, or a worksheet that `report --json` wrote
    a: PathBuf,
    /// What is compared with it
    b: PathBuf,
    /// A field in which the two are meant to differ, such as hardware, precision, server or concurrency; may be repeated
    #[arg(long, value_name = "FIELD", value_delimiter = ',')]
    vary: Vec<String>,
    /// Exit 1 if B's goodput or attainment is lower by more than this share, and beyond the noise
    #[arg(long, value_name = "SHARE", value_parser = values::share)]
    max_regression: Option<f64>,
    #[command(flatten)]
    judging: Given<Judging>,
    /// As --set, for A alone
    #[arg(long, value_name = "KEY=VALUE")]
    set_a: Vec<String>,
    /// As --set, for B alone
    #[arg(long, value_name = "KEY=VALUE")]
    set_b: Vec<String>,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    files: Readable,
    #[command(flatten)]
    reading: Given<ReadingArgs>,
}

pub fn execute(args: Args) -> Result<ExitCode, Failure> {
    let (a, b) = (side(&args, &args.a, &args.set_a)?, side(&args, &args.b, &args.set_b)?);
    let terms = Terms { vary: args.vary.clone(), max_regression: args.max_regression };
    let comparison = audit::compare(&a, &b, &terms).map_err(Failure::usage)?;
    let command = command(&args, [&a, &b]);
    let context = Context { language: args.format.language(), command: &command };
    files::check_distinct(&args.files, None)?;
    args.files.write(
        context,
        &[&a, &b],
        || render::comparison_page(&comparison, [&a, &b], context),
        || render::comparison(&comparison),
    )?;
    args.format.print(&comparison, render::comparison)?;
    Ok(exit::shown(comparison.passes()))
}

fn command(args: &Args, sheets: [&Worksheet; 2]) -> String {
    let mut flags: BTreeMap<_, _> =
        args.judging.raw.clone().into_iter().chain(args.reading.raw.clone()).collect();
    flags.remove("set");
    // Each side's own record of its settings has the secrets masked.
    for (flag, sheet) in ["set-a", "set-b"].into_iter().zip(sheets) {
        flags.extend(
            sheet
                .source
                .provenance
                .iter()
                .filter_map(|it| Some((flag.to_owned(), it.parameters.get("set")?.clone()))),
        );
    }
    flags.insert("vary".into(), args.vary.clone());
    flags.insert("max-regression".into(), args.max_regression.iter().map(f64::to_string).collect());
    files::command("compare", &[&args.a, &args.b], &flags)
}

/// A worksheet is recomputed from its files, with the command's flags over its own.
fn side(args: &Args, path: &Path, own: &[String]) -> Result<Worksheet, Failure> {
    let saved = Saved::open(path, None).ok();
    if let Some(problem) = saved.as_ref().and_then(|saved| saved.changed_files().next()) {
        return Err(Failure::usage(format!("{} no longer describes its files: {problem}", path.display())));
    }
    let mut raw: BTreeMap<_, _> =
        saved.as_ref().map(|saved| saved.provenance.parameters.clone()).unwrap_or_default();
    let mut set = raw.remove("set").unwrap_or_default();
    raw.extend(args.judging.raw.clone().into_iter().chain(args.reading.raw.clone()));
    set.extend(args.judging.values.set.iter().chain(own).cloned());
    raw.insert("set".into(), set);
    match saved {
        Some(saved) => saved.recompute(&Given::parse(&raw)?, args.files.keep()),
        None => sheet::compute(path, &Given::parse(&raw)?, &Path::to_path_buf, args.files.keep()),
    }
}
