//! Results go to standard output, and everything else to standard error.

use std::io::{self, Write};
use std::path::Path;

use clap::ValueEnum;
use render::Document;
use serde::Serialize;
use words::Language;

use crate::exit::Failure;

const PAGE_FILE: &str = "report.html";

#[derive(Clone, Copy, clap::Args)]
pub struct Format {
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
    /// The language of the report. JSON is always in English
    #[arg(long, default_value = "en")]
    lang: Lang,
}

#[derive(Clone, Copy, ValueEnum)]
enum Lang {
    En,
    Zh,
}

impl Format {
    pub fn language(self) -> Language {
        match self.lang {
            Lang::En => Language::English,
            Lang::Zh => Language::Chinese,
        }
    }

    /// The reports that lie beside a run, a sweep or a search.
    pub fn save<T: Serialize>(
        self,
        folder: &Path,
        figures: &T,
        lay_out: fn(&T) -> Document,
        page: &str,
    ) -> Result<(), Failure> {
        ledger::save(&folder.join(PAGE_FILE), page)?;
        ledger::save(&folder.join("report.json"), json(figures))?;
        Ok(ledger::save(&folder.join("report.txt"), lay_out(figures).terminal(self.language()))?)
    }

    pub fn print<T: Serialize>(self, figures: &T, lay_out: fn(&T) -> Document) -> Result<(), Failure> {
        result(&if self.json { json(figures) } else { lay_out(figures).terminal(self.language()) })
    }
}

pub fn json(figures: &impl Serialize) -> String {
    serde_json::to_string_pretty(figures).expect("a report has only string keys") + "\n"
}

/// Nothing is folded over lines, where it would be hard to read and to search for.
pub fn yaml(documents: &[serde_json::Value]) -> String {
    let options = serde_saphyr::ser_options! { prefer_block_scalars: false };
    serde_saphyr::to_string_multiple_with_options(documents, options).expect("it has only string keys")
}

/// A reader that has gone away, as `head` does, is no error.
pub fn result(text: &str) -> Result<(), Failure> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Failure::usage(format!("cannot write to standard output: {error}")))
        }
        _ => Ok(()),
    }
}

/// One line, which may hold a server's text. A run goes on whether or not anyone can see it.
pub fn note(line: &str) {
    let _ = writeln!(io::stderr(), "{}", render::printable(line));
}

pub fn page(folder: &Path) {
    note("");
    note(&format!("The page to read or forward: {}", folder.join(PAGE_FILE).display()));
}

pub fn saved(folder: &Path) {
    page(folder);
    note(&format!(
        "Saved in {0}. For another promise: goodput report {0} --slo ttft=1s,e2e=12s",
        folder.display()
    ));
}
