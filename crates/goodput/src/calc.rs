//! `goodput calc`.

use std::path::PathBuf;
use std::process::ExitCode;

use import::Reader;
use ledger::{Batch, InputTokens, Nanos, OutputTokens};

use crate::exit::Failure;
use crate::output::Format;
use crate::sheet::ReadingArgs;
use crate::values::{some_time, whole};

/// Work out the token rates of a static batch, or of a table of them
#[derive(clap::Args)]
#[command(allow_negative_numbers = true)]
#[command(after_help = "Examples:
  goodput calc --batch 8 --input-tokens 128 --output-tokens 64 --total 1s --first 120ms --per-token 13ms
  goodput calc performance.csv")]
pub struct Args {
    /// A table from MindIE's ModelTest, llama-batched-bench or Splitwise, or one with these flags as its columns
    #[arg(conflicts_with_all = ["batch", "input_tokens", "output_tokens", "total", "first", "per_token"])]
    file: Option<PathBuf>,
    /// Prompts in the batch (B)
    #[arg(long, value_name = "N", default_value = "1", value_parser = whole::<1, 1_000_000>)]
    batch: u32,
    /// Tokens in each prompt (In)
    #[arg(long, value_name = "N", required_unless_present = "file", value_parser = whole::<0, 1_000_000_000>)]
    input_tokens: Option<u32>,
    /// Tokens generated for each prompt (Out)
    #[arg(long, value_name = "N", required_unless_present = "file", value_parser = whole::<1, 1_000_000_000>)]
    output_tokens: Option<u32>,
    /// The time for the whole batch (T)
    #[arg(long, value_name = "TIME", required_unless_present = "file", value_parser = some_time)]
    total: Option<Nanos>,
    /// The time to the first token (F)
    #[arg(long, value_name = "TIME")]
    first: Option<Nanos>,
    /// The stated time for each later token (D)
    #[arg(long, value_name = "TIME", value_parser = some_time)]
    per_token: Option<Nanos>,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    reading: ReadingArgs,
}

pub fn execute(args: Args) -> Result<ExitCode, Failure> {
    let (batches, findings) = match &args.file {
        Some(file) => Reader::new(args.reading.options()).batches(file)?,
        None => {
            let batch = Batch {
                batch: args.batch,
                input_tokens: InputTokens(args.input_tokens.unwrap_or_default()),
                output_tokens: OutputTokens(args.output_tokens.unwrap_or_default()),
                total_ns: args.total.unwrap_or_default(),
                first_ns: args.first,
                per_token_ns: args.per_token,
                ..Batch::default()
            };
            batch
                .contradiction()
                .map_or(Ok((vec![batch], Vec::new())), |problem| Err(Failure::usage(problem)))?
        }
    };
    args.format.print(&audit::calculate(batches, findings), render::batches)?;
    Ok(ExitCode::SUCCESS)
}
